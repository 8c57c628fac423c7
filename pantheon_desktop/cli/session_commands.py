"""The commands that list and show sessions, and that change a session's title or lineage."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import everywhere_option, json_option, open_app, resolve_space, space_option
from pantheon_desktop.cli.output import NO_SESSIONS, TITLE_BYTES, local_time, print_result, session_table
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.text import counted, one_line, printable

if TYPE_CHECKING:
    from pantheon_desktop.query.views import SessionView, Transcript, TurnView


@click.command()
@space_option
@everywhere_option
@click.option("--all", "subagents", is_flag=True, help="List subagents' sessions too.")
@json_option
def sessions(space: str | None, everywhere: bool, subagents: bool, as_json: bool) -> None:
    """List the archived sessions, newest first."""
    app = open_app()
    chosen_space = resolve_space(app, space, everywhere)
    views = app.sessions(chosen_space, subagents=subagents)
    print_result(views, _describe_sessions(views, chosen_space, is_named=space is not None), as_json=as_json)


@click.command()
@click.argument("reference", metavar="SESSION[#TURN]")
@click.option(
    "--around",
    type=click.IntRange(min=0),
    default=2,
    show_default=True,
    metavar="N",
    help="Show N turns on each side of a cited turn.",
)
@click.option("--markdown", is_flag=True, help="Print the whole session as Markdown.")
@json_option
def show(reference: str, around: int, markdown: bool, as_json: bool) -> None:
    """Show a whole session, or a turn with its neighbours.

    SESSION is a session's id, its client's own id, or a unique prefix of either.
    """
    if markdown and as_json:
        raise click.UsageError("Give --markdown or --json, not both.")
    app = open_app()
    if markdown:
        for piece in app.export(Citation.parse(reference).session):
            click.echo(piece, nl=False)
    else:
        transcript = app.show(reference, around=around)
        print_result(transcript, _describe_transcript(transcript), as_json=as_json)


@click.command()
@click.argument("session")
@click.argument("title")
@json_option
def rename(session: str, title: str, as_json: bool) -> None:
    """Give a session a title.

    The sessions that continue SESSION share the title. An empty TITLE goes back to the title that the session had.
    """
    app = open_app()
    renamed = app.rename(session, title)
    app.commit()
    print_result(renamed, [printable(f"Session {renamed.id} is now called “{renamed.title}”.")], as_json=as_json)


@click.command()
@click.argument("session")
@click.option("--undo", is_flag=True, help="Join the session to the earlier sessions again.")
@json_option
def detach(session: str, undo: bool, as_json: bool) -> None:
    """Detach a session from the handoff that it began with.

    The handoffs, title, monitoring and memories of SESSION then no longer draw on any earlier session.
    """
    app = open_app()
    changed = app.detach(session, undo=undo)
    app.commit()
    if undo:
        message = f"Session {changed.id} is in its lineage again."
    else:
        message = f"Session {changed.id} now stands alone. `pantheon detach {changed.id} --undo` joins it again."
    print_result(changed, [message], as_json=as_json)


def _describe_sessions(views: "list[SessionView]", space: str | None, *, is_named: bool) -> Iterator[str]:
    if views:
        yield from session_table(views)
    elif not space:
        yield NO_SESSIONS
    elif is_named:
        yield f"The space {one_line(space, TITLE_BYTES)} has no sessions. Use --everywhere to look in all spaces."
    else:
        yield "This project has no sessions."


def _describe_transcript(transcript: "Transcript") -> Iterator[str]:
    session = transcript.session
    yield click.style(printable(session.title), bold=True)
    yield printable(f"{session.id} · {session.client} · {session.space} · {counted(session.turns, 'turn')}")
    if session.forked_from:
        yield f"Forked from {session.forked_from}"
    if session.continues:
        yield printable(f"Continues {session.continues}")

    for turn in transcript.turns:
        is_cited = turn.id == transcript.focus
        heading = f"▶ {_turn_heading(turn)}" if is_cited else _turn_heading(turn)
        yield ""
        yield click.style(heading, fg="cyan", bold=is_cited or turn.kind == "prompt")
        yield "  " + printable(turn.text).replace("\n", "\n  ")


def _turn_heading(turn: "TurnView") -> str:
    notes: list[str] = [turn.kind]
    if turn.tool:
        notes.append(turn.tool)
    if turn.time:
        notes.append(local_time(turn.time))
    if turn.abandoned:
        notes.append("rewound")
    if turn.failed:
        notes.append("failed")
    if turn.cut:
        notes.append("cut short by the client")
    return printable(f"{turn.citation}  {' · '.join(notes)}")


COMMANDS = [sessions, show, rename, detach]
