"""The command that lists the spaces and changes which sessions belong to each."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import json_option, open_app
from pantheon_desktop.cli.output import NO_SESSIONS, print_result
from pantheon_desktop.core.text import counted, printable

if TYPE_CHECKING:
    from pantheon_desktop.query.views import SpaceView


@click.command()
@click.option(
    "--rename",
    metavar="SPACE NAME",
    type=(str, str),
    help="Rename SPACE. An empty NAME goes back to its folder's name.",
)
@click.option(
    "--merge", metavar="SPACE INTO", type=(str, str), help="Make SPACE, with its later sessions too, part of INTO."
)
@click.option(
    "--split", metavar="SPACE", help="Undo the merges into SPACE, and take out projects that joined it by mistake."
)
@click.option(
    "--move", metavar="SESSION SPACE", type=(str, str), help="Move SESSION to SPACE, which is created if need be."
)
@click.option("--allow", metavar="FOLDER", help="Archive the forgotten project in FOLDER again, from now on.")
@json_option
def spaces(
    rename: tuple[str, str] | None,
    merge: tuple[str, str] | None,
    split: str | None,
    move: tuple[str, str] | None,
    allow: str | None,
    as_json: bool,
) -> None:
    """List the spaces, or change which sessions are in one.

    A space is one project, across clients, worktrees and machines.
    """
    app = open_app()
    if rename:
        app.rename_space(*rename)
    if merge:
        app.merge_space(*merge)
    if split:
        app.split_space(split)
    if move:
        app.move_session(*move)
    if allow:
        app.allow(allow)
    if rename or merge or split or move or allow:
        app.commit()

    views = app.spaces()
    print_result(views, _describe_spaces(views), as_json=as_json)


def _describe_spaces(views: "list[SpaceView]") -> Iterator[str]:
    if not views:
        yield NO_SESSIONS
    for space in views:
        sessions = counted(space.sessions, "session")
        yield printable(f"{space.name:<24} {sessions:>14}  {space.vault:<10} {', '.join(space.folders)}")


COMMANDS = [spaces]
