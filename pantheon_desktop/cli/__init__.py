"""The `pantheon` command. `group.py` lists its subcommands, each of which calls the facade and prints the result."""

import gc
import os
import sys

_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


def reduce_garbage_collection() -> None:
    """Make Python look for reference cycles less often.

    Imports, scans and handoffs make many objects and few cycles, and Python's default pace costs them about 5%.
    """
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


def main() -> None:
    """Run the command that the arguments name.

    The commands that another program starts and waits for are recognised here, so that they do not even load click.
    """
    reduce_garbage_collection()
    arguments = sys.argv[1:]
    match arguments:
        case ["--home", home, *command] if home and command:
            os.environ["PANTHEON_HOME"] = home
            arguments = command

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
