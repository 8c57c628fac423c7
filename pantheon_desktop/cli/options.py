"""What the commands share."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.progress import progress_line

if TYPE_CHECKING:
    from pantheon_desktop.app.archiving import Keeping
    from pantheon_desktop.app.pantheon import Pantheon

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
space_option = click.option("--space", metavar="NAME", help="Look in this space. The default is this folder's, if any.")
everywhere_option = click.option("--everywhere", is_flag=True, help="Look in all spaces, whatever this folder is.")


def open_app() -> "Pantheon":
    from pantheon_desktop.app.pantheon import Pantheon  # Late, so that `--help` and the relay start at once.

    return click.get_current_context().with_resource(contextlib.closing(Pantheon()))


def open_keeper() -> "Keeping":
    """For a command that only archives, and so need not load the rest."""
    from pantheon_desktop.app.archiving import Keeping

    return click.get_current_context().with_resource(contextlib.closing(Keeping()))


def copies_notice(app: "Keeping") -> list[str]:
    """What to say before the first copy is made."""
    from pantheon_desktop.capture.source_backups import COPIES_NOTICE
    from pantheon_desktop.storage.sync.synced_folders import MOVE_IT, synced_folder_around

    if synced := synced_folder_around(app.locations, app.settings()):
        return [f"Pantheon's folder is synced with {synced}, so it makes no copies of session files. {MOVE_IT}"]
    is_first = app.settings().copies.enabled and not app.locations.originals.exists()
    return [f"{COPIES_NOTICE} For none, set `enabled = false` under [copies] in {app.locations.settings}"] * is_first


def checkout_for(app: "Pantheon", scope: str | None) -> Path | None:
    """Return the current folder if it is in the space that a command looks in, as its checkout then comes first."""
    here = app.space_at(Path.cwd())
    return Path.cwd() if here and scope and here.lower() == scope.strip().lower() else None


def session_to_take(app: "Pantheon", session: str | None, space: str | None, everywhere: bool) -> str:
    """Return the session that was named, or else this checkout's. If it takes another checkout's, it says so."""
    if session:
        return session
    with progress_line("Archiving") as progress:
        app.catch_up(progress=progress)  # The folder's first session may be the one that is not archived yet.
    scope = scope_of(app, space, everywhere)
    current = app.current_session(scope, checkout=checkout_for(app, scope))
    if current.notice:
        click.echo(current.notice, err=True)
    return current.session.id


def scope_of(app: "Pantheon", space: str | None, everywhere: bool) -> str | None:
    if space is not None and everywhere:
        raise click.UsageError("Give a space or --everywhere, not both.")
    if space is not None or everywhere:
        return space
    if reason := app.why_nothing_is_at(Path.cwd()):
        click.echo(f"{reason} --everywhere looks in the others.", err=True)
    return app.scope_at(Path.cwd())
