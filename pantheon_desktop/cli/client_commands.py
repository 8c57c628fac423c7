"""The commands that add Pantheon to a client's settings and remove it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import json_option, open_app
from pantheon_desktop.cli.output import print_result
from pantheon_desktop.core.text import counted

if TYPE_CHECKING:
    from pantheon_desktop.app.connections.service import ClientView, ConnectionChanges

_STATE_LABELS = {
    "connected": "connected",
    "disconnected": "not connected",
    "broken": "broken",
    "unsupported": "only archived",
}


@click.command()
@click.argument("client", required=False)
@click.option(
    "--continuation/--no-continuation",
    default=None,
    help="For Pi: start a fresh session from a handoff when the context is full, instead of compacting.",
)
@json_option
def connect(client: str | None, continuation: bool | None, as_json: bool) -> None:
    """Add Pantheon's tools, hooks and commands to a client.

    The client's settings are backed up first. Without CLIENT, list the clients and say which are connected. A client's
    sessions are archived whether or not it is connected.
    """
    clients = open_app().clients
    if client is None:
        views = clients.all()
        print_result(views, _describe_clients(views), as_json=as_json)
    else:
        changed = clients.connect(client, continuation=continuation)
        outcome = "is connected. That takes effect in its next session."
        print_result(changed, _describe_changes(changed, outcome), as_json=as_json)


@click.command()
@click.argument("client")
@json_option
def disconnect(client: str, as_json: bool) -> None:
    """Remove Pantheon from a client's settings.

    The sessions of CLIENT are still archived.
    """
    changed = open_app().clients.disconnect(client)
    print_result(changed, _describe_changes(changed, "is not connected."), as_json=as_json)


def _describe_clients(clients: "list[ClientView]") -> Iterator[str]:
    for client in clients:
        notes = []
        if client.continuation:
            notes.append("replaces compaction")
        if not client.found:
            notes.append("not found here")
        state = _STATE_LABELS[client.state]
        yield f"{client.name:<15} {state:<14} {', '.join(client.gets):<21} {', '.join(notes)}".rstrip()
        if client.problem:
            yield f"  {client.problem}"


def _describe_changes(changed: "ConnectionChanges", outcome: str) -> Iterator[str]:
    """List the changed files. `outcome` ends a sentence that starts with the client's name."""
    from pantheon_desktop.clients.registry import label_of  # Late, so that `--help` starts at once.

    for file in changed.files:
        yield f"Wrote {file}" if file.exists() else f"Removed {file}"
    if changed.backups:
        yield f"Kept {counted(len(changed.backups), 'backup')} in {changed.backups[0].parent}"
    summary = f"{label_of(changed.client)} {outcome}"
    yield summary if changed.files else f"{summary} Nothing needed changing."
    if changed.advice:
        yield changed.advice


COMMANDS = [connect, disconnect]
