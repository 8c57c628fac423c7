"""What the commands share."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pantheon_desktop.facade.keeping import Keeping
    from pantheon_desktop.facade.whole import Pantheon

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
space_option = click.option("--space", metavar="NAME", help="Look in this space. The default is this folder's, if any.")
everywhere_option = click.option("--everywhere", is_flag=True, help="Look in all spaces, whatever this folder is.")


def open_app() -> "Pantheon":
    from pantheon_desktop.facade.whole import Pantheon  # Late, so that `--help` and the relay start at once.

    return click.get_current_context().with_resource(contextlib.closing(Pantheon()))


def open_keeper() -> "Keeping":
    """For a command that only archives, and so need not load the rest."""
    from pantheon_desktop.facade.keeping import Keeping

    return click.get_current_context().with_resource(contextlib.closing(Keeping()))


def copies_notice(app: "Keeping") -> list[str]:
    """What to say before the first copy is made."""
    from pantheon_desktop.capture.originals import COPIES_NOTICE

    is_first = app.settings().copies.enabled and not app.locations.originals.exists()
    return [f"{COPIES_NOTICE} For none, set `enabled = false` under [copies] in {app.locations.settings}"] * is_first


def scope_of(app: "Pantheon", space: str | None, everywhere: bool) -> str | None:
    if space is not None and everywhere:
        raise click.UsageError("Give a space or --everywhere, not both.")
    return space if space is not None or everywhere else app.space_at(Path.cwd())
