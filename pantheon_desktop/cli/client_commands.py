"""The commands that connect clients, bring sessions in or back, and start a client on one."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli import output
from pantheon_desktop.cli.options import json_option, open_app, session_to_take, space_option
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.cli.prompts import has_terminal
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.text import counted, printable

if TYPE_CHECKING:
    from pantheon_desktop.app.connections.service import Changed, ClientView
    from pantheon_desktop.capture.file_import import Imported

_LONGEST_INPUT = 20_000_001


@click.command()
@click.argument("client", required=False)
@click.option("--continuation/--no-continuation", default=None, help="Pi: replace compaction by a fresh session.")
@json_option
def connect(client: str | None, continuation: bool | None, as_json: bool) -> None:
    """Add Pantheon's MCP server, hooks and commands to CLIENT, or list the clients."""
    clients = open_app().clients
    if client is None:
        output.emit(clients.all(), as_json, _clients)
    else:
        changed = clients.connect(client, continuation=continuation)
        output.emit(changed, as_json, lambda _: _changes(changed, "is connected. It takes effect in its next session"))


@click.command()
@click.argument("client")
@json_option
def disconnect(client: str, as_json: bool) -> None:
    """Take Pantheon out of CLIENT's settings. Its sessions are still archived."""
    changed = open_app().clients.disconnect(client)
    output.emit(changed, as_json, lambda _: _changes(changed, "is not connected"))


@click.command("import")
@click.argument("file")
@click.option("--space", metavar="NAME", help="Where new sessions go. The default is the inbox.")
@json_option
def import_(file: str, space: str | None, as_json: bool) -> None:
    """Archive a ChatGPT or Claude.ai export, a client's session file, or a conversation as text.

    With - as FILE, that text is read from standard input.
    """
    app = open_app()
    with progress_line("Importing") as progress:
        imported = app.import_text(_standard_input(), space) if file == "-" else app.import_file(file, space, progress)
    output.emit(imported, as_json, _imported)


@click.command()
@click.argument("session", required=False)
@json_option
def restore(session: str | None, as_json: bool) -> None:
    """Put back a SESSION that its client deleted, or list those that can be."""
    app = open_app()
    if session is None:
        found = app.restorable()
        output.emit(found, as_json, output.sessions if found else lambda _: ["No deleted session has a copy here."])
        return
    files = app.restore(session)
    lines = [printable(f"Restored {file}") for file in files] or ["Its files are all there, so nothing was written."]
    output.emit({"files": files}, as_json, lambda _: [*lines, f"To resume it: pantheon continue {session} --resume"])


@click.command("continue")
@click.argument("session", required=False)
@click.option("--in", "client", metavar="CLIENT", help="Start this client, with the handoff as its first prompt.")
@click.option("--resume", is_flag=True, help="Instead, have the session's own client resume it.")
@click.option("--folder", type=click.Path(exists=True, file_okay=False), help="Where the project is on this machine.")
@click.option("--window", is_flag=True, help="Open a new terminal, even from a terminal.")
@space_option
@click.option("--ticket", hidden=True)
def continue_(
    session: str | None,
    client: str | None,
    resume: bool,
    folder: str | None,
    window: bool,
    space: str | None,
    ticket: str | None,
) -> int:
    """Carry on from SESSION, or from this checkout's latest, in a client in the session's folder."""
    from pantheon_desktop.app.desktop import terminal

    locations = Locations.find()
    if ticket:
        try:
            return terminal.run_here(terminal.redeem(Path(ticket)), locations)
        except (PantheonError, OSError) as error:
            click.pause(f"{error}\nPress any key to close this terminal.")
            return 1
    if bool(client) == resume:
        raise click.UsageError("Give --in CLIENT or --resume.")
    app = open_app()
    start = app.continuation(session_to_take(app, session, space, everywhere=False), client, folder=folder)
    if has_terminal() and not window:
        return terminal.run_here(start, locations)
    terminal.open_terminal(start, locations)
    click.echo(printable(f"Opened {start.arguments[0]} in {start.folder}"))
    return 0


def _standard_input() -> str:
    try:
        return io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8").read(_LONGEST_INPUT)
    except UnicodeDecodeError:
        raise PantheonError("Standard input is not UTF-8 text.") from None


def _clients(clients: "list[ClientView]") -> Iterator[str]:
    for client in clients:
        state = {"disconnected": "not connected", "unsupported": "only archived"}.get(client.state, client.state)
        notes = ["replaces compaction"] * bool(client.continuation) + ["not found here"] * (not client.found)
        yield f"{client.name:<15} {state:<14} {', '.join(client.gets):<21} {', '.join(notes)}".rstrip()
        yield from (f"  {problem}" for problem in filter(None, [client.problem]))


def _changes(changed: "Changed", outcome: str) -> Iterator[str]:
    from pantheon_desktop.clients.registry import label_of

    yield from (f"{'Wrote' if file.exists() else 'Removed'} {file}" for file in changed.files)
    if changed.backups:
        yield f"Kept {counted(len(changed.backups), 'backup')} in {changed.backups[0].parent}"
    yield f"{label_of(changed.client)} {outcome}.{'' if changed.files else ' Nothing needed changing.'}"
    yield from filter(None, [changed.advice])


def _imported(imported: "Imported") -> Iterator[str]:
    yield printable(imported.summary)
    yield from output.skips(imported.skipped)


COMMANDS = [connect, disconnect, import_, restore, continue_]
