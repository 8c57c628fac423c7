"""Defines the options that many commands take, and opens the facade and resolves those options through it."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.progress import progress_line

if TYPE_CHECKING:
    from pantheon_desktop.app.pantheon import Pantheon
    from pantheon_desktop.app.services.scopes import FolderScope

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
space_option = click.option(
    "--space",
    metavar="NAME",
    help="Look in this space. The default is the current folder's space, or all spaces outside a project.",
)
everywhere_option = click.option("--everywhere", is_flag=True, help="Look in all spaces, even from inside a project.")
progress_lines_option = click.option(
    "--progress-lines", is_flag=True, hidden=True, help="Report progress in lines, for the running app to read."
)
optional_session_argument = click.argument("session", metavar="[SESSION[#TURN]]", required=False)
target_option = click.option(
    "--for",
    "target",
    metavar="TARGET",
    help="Shape the handoff for a client or a profile, such as codex, chatgpt, research or pointer.",
)
budget_option = click.option(
    "--budget",
    type=int,
    metavar="TOKENS",
    help="Keep the handoff within this many tokens. The default depends on the target.",
)


def open_app() -> "Pantheon":
    """Return the facade, which is closed when the command ends."""
    from pantheon_desktop.app.pantheon import Pantheon  # Late, so that `--help` and the MCP relay start at once.

    return click.get_current_context().with_resource(contextlib.closing(Pantheon()))


def resolve_space(app: "Pantheon", space: str | None, everywhere: bool = False) -> str | None:
    """Return the space that `--space`, `--everywhere` and the current folder choose. None means all spaces."""
    _refuse_both(space, everywhere)
    scope = app.choose_scope(Path.cwd(), space, everywhere=everywhere)
    _warn_if_empty(scope)
    return scope.space


def locate_work(app: "Pantheon", space: str | None, everywhere: bool) -> "FolderScope":
    """Archive what is new, and return the space and the checkout that the options and the current folder choose."""
    _refuse_both(space, everywhere)
    with progress_line("Archiving") as progress:
        scope = app.locate_work(Path.cwd(), space, everywhere=everywhere, progress=progress)
    _warn_if_empty(scope)
    return scope


def resolve_session(app: "Pantheon", session: str | None, space: str | None, everywhere: bool = False) -> str:
    """Return the named session, or else the current one. A notice about that choice goes to standard error."""
    if session:
        return session
    scope = locate_work(app, space, everywhere)
    current = app.current_session(scope.space, checkout=scope.checkout)
    if current.notice:
        click.echo(current.notice, err=True)
    return current.session.id


def _refuse_both(space: str | None, everywhere: bool) -> None:
    if space is not None and everywhere:
        raise click.UsageError("Give a space or --everywhere, not both.")


def _warn_if_empty(scope: "FolderScope") -> None:
    if scope.why_empty:
        click.echo(f"{scope.why_empty} Add --everywhere to look in the other projects.", err=True)
