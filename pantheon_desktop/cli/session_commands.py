"""The commands that put right a session's title or its lineage."""

import click

from pantheon_desktop.cli import output
from pantheon_desktop.cli.options import json_option, open_app
from pantheon_desktop.core.text import printable


@click.command()
@click.argument("session")
@click.argument("title")
@json_option
def rename(session: str, title: str, as_json: bool) -> None:
    """Give SESSION a title, which the sessions that continue it share.

    An empty TITLE goes back to the one that it had.
    """
    app = open_app()
    renamed = app.rename(session, title)
    app.commit()
    output.emit(renamed, as_json, lambda _: [printable(f"Session {renamed.id} is now called “{renamed.title}”.")])


@click.command()
@click.argument("session")
@click.option("--undo", is_flag=True, help="Join it to its lineage again.")
@json_option
def detach(session: str, undo: bool, as_json: bool) -> None:
    """Part SESSION from the handoff that it began with.

    Its handoffs, title, monitoring and memories then draw on no earlier session.
    """
    app = open_app()
    changed = app.detach(session, undo=undo)
    app.commit()
    if undo:
        message = f"Session {changed.id} is in its lineage again."
    else:
        message = f"Session {changed.id} now stands alone. `pantheon detach {changed.id} --undo` joins it again."
    output.emit(changed, as_json, lambda _: [message])


COMMANDS = [rename, detach]
