"""Connects clients to Pantheon, disconnects them, and reports on their connections: `Pantheon().clients`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pantheon_desktop.app.connections.backups import BackupStore, FileEdit
from pantheon_desktop.app.connections.client_file import ClientFile
from pantheon_desktop.app.connections.ownership import owned_changes
from pantheon_desktop.app.connections.probe import find_server_problem
from pantheon_desktop.app.install import install_records
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.clients.registry import CLIENTS, client_named
from pantheon_desktop.clients.setup import Change, Setup
from pantheon_desktop.clients.slash_commands import RESUME
from pantheon_desktop.core import executable
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.locks import Lock

ConnectionState = Literal["connected", "disconnected", "broken", "unsupported"]


@dataclass(frozen=True, kw_only=True)
class ClientView:
    """A client and the state of its connection, as the front ends show them."""

    name: str
    label: str
    found: bool
    """Whether the client has sessions or a program on this machine."""
    state: ConnectionState
    problem: str | None
    """What is wrong with a broken connection."""
    gets: list[str]
    """What connecting adds to the client: any of "MCP", "hooks" and "commands"."""
    continuation: bool | None
    """Whether Pantheon replaces the client's compaction, or None if Pantheon cannot."""


@dataclass(frozen=True, kw_only=True)
class ConnectionChanges:
    """The outcome of connecting or disconnecting a client."""

    client: str
    files: list[Path]
    """The files that were written or deleted."""
    backups: list[Path]
    advice: str
    """What is left for the user to do."""


class _Status(NamedTuple):
    """What a client's files say about its connection."""

    state: ConnectionState
    problem: str | None = None
    has_continuation: bool = False


class Connections:
    """Manages Pantheon's entries in the clients' settings.

    A method that takes a client's `name` also accepts its label or its program.
    """

    def __init__(self, locations: Locations) -> None:
        self._locations = locations
        self._backups = BackupStore(locations.data / "backups")

    def all(self) -> list[ClientView]:
        """Return every client that Pantheon knows, whether or not it is installed."""
        return [self._view(client) for client in CLIENTS.values()]

    def connect(self, name: str, *, continuation: bool | None = None) -> ConnectionChanges:
        """Add Pantheon's MCP server, hooks and commands to a client, or bring them up to date.

        `continuation` says whether Pantheon replaces the client's compaction. None keeps the present choice.
        """
        client = client_named(name)
        setup = self._setup_of(client)
        if not setup.changes:
            raise PantheonError(f"{client.label} has no MCP or hooks to connect. Pantheon still archives its sessions.")
        if continuation and not setup.continuation:
            raise PantheonError(f"Pantheon cannot replace the compaction of {client.label}.")
        if continuation is None:
            continuation = any(ClientFile(change.path).has(change) for change in setup.continuation)

        executable.require_permanent_location()
        install_records.record_environment(self._locations)
        if continuation:
            return self._apply(client, add=[*setup.changes, *setup.continuation], advice=setup.advice)
        return self._apply(client, add=setup.changes, remove=setup.continuation, advice=setup.advice)

    def disconnect(self, name: str) -> ConnectionChanges:
        """Remove Pantheon's entries from a client, whichever installation wrote them."""
        client = client_named(name)
        setup = self._setup_of(client)
        return self._apply(client, remove=[*setup.changes, *setup.continuation])

    def disconnect_this_installation(self, name: str) -> ConnectionChanges:
        """Remove this installation's entries from a client. The entries of another installation stay."""
        client = client_named(name)
        setup = self._setup_of(client)
        owned = owned_changes([*setup.changes, *setup.continuation], executable.own_programs(self._locations))
        if not owned:  # Taking the lock would create Pantheon's folders for a user who never ran it.
            return ConnectionChanges(client=client.name, files=[], backups=[], advice="")
        return self._apply(client, remove=owned)

    def problems(self) -> Iterator[tuple[str, str]]:
        """Yield the label of each client whose connection does not work, with what is wrong and what to do.

        If any client is connected, this starts the MCP server to see that it answers.
        """
        command = tuple(executable.permanent_command(self._locations))
        for view in self.all():
            problem = find_server_problem(command) if view.state == "connected" else view.problem
            if problem:
                yield view.label, problem

    def _setup_of(self, client: Client) -> Setup:
        return client.setup(executable.permanent_command(self._locations))

    def _view(self, client: Client) -> ClientView:
        setup = self._setup_of(client)
        status = self._status(client, setup)
        return ClientView(
            name=client.name,
            label=client.label,
            found=client.is_installed(),
            state=status.state,
            problem=status.problem,
            gets=_features(client, setup),
            continuation=status.has_continuation if setup.continuation else None,
        )

    def _status(self, client: Client, setup: Setup) -> _Status:
        if not setup.changes:
            return _Status("unsupported")
        try:
            return _read_status(client, setup)
        except (PantheonError, OSError) as error:
            # A file that cannot be read is a problem only if the client was connected.
            if any(self._backups.has_receipt(change.path) for change in setup.changes):
                return _Status("broken", problem=str(error).partition("\n")[0])
            return _Status("disconnected")

    def _apply(
        self, client: Client, *, add: Sequence[Change] = (), remove: Sequence[Change] = (), advice: str = ""
    ) -> ConnectionChanges:
        """Add and remove entries in a client's files. Every file is checked before any is written."""
        backups = []
        with Lock(self._locations.run, "connect").hold():
            edits = _plan_edits(add, remove)
            for edit in edits:
                if backup := self._backups.apply(edit):
                    backups.append(backup)
        return ConnectionChanges(
            client=client.name, files=[edit.file.path for edit in edits], backups=backups, advice=advice
        )


def _plan_edits(add: Sequence[Change], remove: Sequence[Change]) -> list[FileEdit]:
    """Return an edit for each file that the changes would alter."""
    edits = []
    for path in dict.fromkeys(change.path for change in (*add, *remove)):
        file = ClientFile(path)
        additions = [change for change in add if change.path == path]
        removals = [change for change in remove if change.path == path]
        content = file.edited_content(additions, removals)
        if content != file.content:
            edits.append(FileEdit(file, content, additions))
    return edits


def _read_status(client: Client, setup: Setup) -> _Status:
    """Compare a client's files with its setup. Raises PantheonError or OSError if a file cannot be read."""
    paths = {change.path for change in (*setup.changes, *setup.continuation)}
    files = {path: ClientFile(path) for path in paths}

    continuation = [change for change in setup.continuation if files[change.path].has(change)]
    has_continuation = bool(continuation)
    is_connected = any(files[change.path].has(change) for change in setup.changes)
    outdated = [change for change in (*setup.changes, *continuation) if not files[change.path].has_exactly(change)]
    switches = [switch for switch in setup.off_switches if ClientFile(switch.path).has_exactly(switch)]

    if not is_connected:
        return _Status("disconnected", has_continuation=has_continuation)
    if switches:
        switch = switches[-1]
        problem = f"`{'.'.join(switch.keys)}` in {switch.path} switches hooks off. Remove that setting."
        return _Status("broken", problem, has_continuation)
    if outdated:
        path = outdated[0].path
        problem = f"Pantheon's entry in {path} is missing or out of date. Run `pantheon connect {client.name}`."
        return _Status("broken", problem, has_continuation)
    return _Status("connected", has_continuation=has_continuation)


def _features(client: Client, setup: Setup) -> list[str]:
    """Return the names of what connecting adds to a client."""
    features = []
    if setup.changes:
        features.append("MCP")
    if client.hooks:
        features.append("hooks")
    if any(RESUME.name in str(change.path) for change in setup.changes):
        features.append("commands")
    return features
