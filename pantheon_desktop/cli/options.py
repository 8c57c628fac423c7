"""What the commands share."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pantheon_desktop.facade import Pantheon

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
space_option = click.option("--space", metavar="NAME", help="Look in this space. The default is this folder's, if any.")
everywhere_option = click.option("--everywhere", is_flag=True, help="Look in all spaces, whatever this folder is.")


def open_app() -> "Pantheon":
    from pantheon_desktop.facade import Pantheon  # Late, so that `--help` and the relay start at once.

    return click.get_current_context().with_resource(contextlib.closing(Pantheon()))


def scope_of(app: "Pantheon", space: str | None, everywhere: bool) -> str | None:
    if space is not None and everywhere:
        raise click.UsageError("Give a space or --everywhere, not both.")
    return space if space is not None or everywhere else app.space_at(Path.cwd())
