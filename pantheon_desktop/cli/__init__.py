"""The `pantheon` command."""

import os
import sys


def main() -> None:
    match sys.argv[1:]:
        case ["--home", home, "hook", client, event]:
            os.environ["PANTHEON_HOME"] = home
        case ["hook", client, event]:
            pass
        case _:
            from pantheon_desktop.cli.entry import run

            return run()
    from pantheon_desktop.server.hook import run_hook  # A client is waiting, so not even click is loaded.

    return run_hook(client, event)
