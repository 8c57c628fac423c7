"""The `pantheon` command."""

import gc
import os
import sys


def collect_garbage_seldom() -> None:
    """Imports, scans and handoffs make many objects and few cycles. Python's own pace costs them a twentieth."""
    gc.set_threshold(20_000)


def main() -> None:
    """What other programs start and wait for is told apart here, so that it loads little: not even click."""
    collect_garbage_seldom()
    arguments = sys.argv[1:]
    if arguments[:1] == ["--home"] and arguments[2:] and arguments[1]:
        os.environ["PANTHEON_HOME"], *arguments = arguments[1:]
    match arguments:
        case ["hook", client, event]:
            from pantheon_desktop.server.hook import run_hook

            run_hook(client, event)
        case ["scan-share"]:
            from pantheon_desktop.capture.parallel_scan import work_a_share

            work_a_share()
        case _:
            from pantheon_desktop.cli.entry import run

            run()
