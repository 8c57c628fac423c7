"""The part of the facade that is about clients: `Pantheon().clients`."""

import contextlib
import hashlib
import stat
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from pantheon_desktop.app.connections.edits import ClientFile
from pantheon_desktop.app.connections.ownership import file_names_any, names_any
from pantheon_desktop.app.connections.probe import why_it_fails
from pantheon_desktop.app.install import install_records
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.clients.registry import CLIENTS, client_named
from pantheon_desktop.clients.setup import Change, HookEntry, OwnFile, Setting, Setup
from pantheon_desktop.clients.slash_commands import RESUME
from pantheon_desktop.core import executable
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.locks import Lock


@dataclass(frozen=True, kw_only=True)
class ClientView:
    name: str
    label: str
    found: bool
    """It has sessions or a program on this machine."""
    state: Literal["connected", "disconnected", "broken", "unsupported"]
    problem: str | None
    gets: list[str]
    """What connecting adds."""
    continuation: bool | None
    """Whether Pantheon replaces its compaction. None where it cannot."""


@dataclass(frozen=True, kw_only=True)
class Changed:
    client: str
    files: list[Path]
    backups: list[Path]
    advice: str


class _Receipt(msgspec.Struct):
    """How to give a file back exactly as it was, for as long as nobody else changes it."""

    written: str
    backup: str | None


class Connections:
    def __init__(self, locations: Locations) -> None:
        self._locations = locations
        self._folder = locations.data / "backups"

    def all(self) -> list[ClientView]:
        return [self._view(client) for client in CLIENTS.values()]

    def connect(self, name: str, *, continuation: bool | None = None) -> Changed:
        """Add or update its MCP server, hooks and commands. With `continuation` None, that stays as it is."""
        client = client_named(name)
        setup = self._setup(client)
        if not setup.changes:
            raise PantheonError(
                f"{client.label} has no MCP or hooks to connect. Its sessions are archived all the same."
            )
        if continuation and not setup.continuation:
            raise PantheonError(f"Pantheon cannot replace the compaction of {client.label}.")
        if continuation is None:
            continuation = any(ClientFile(change.path).has(change) for change in setup.continuation)
        executable.require_a_lasting_place()
        install_records.leave(self._locations)
        add, drop = (setup.continuation, ()) if continuation else ((), setup.continuation)
        return self._change(client, [*setup.changes, *add], drop, setup.advice)

    def disconnect(self, name: str) -> Changed:
        setup = self._setup(client := client_named(name))
        return self._change(client, (), [*setup.changes, *setup.continuation], "")

    def withdraw(self, name: str) -> Changed:
        """Disconnect it from this installation only. What another one wrote stays."""
        setup = self._setup(client := client_named(name))
        programs, changes = executable.own_programs(self._locations), [*setup.changes, *setup.continuation]
        # Only these are parsed, so that a broken file which has nothing of ours is no failure.
        paths = {path for path in {change.path for change in changes} if file_names_any(path, programs)}
        files = {path: ClientFile(path) for path in paths}
        ours = [c for c in changes if c.path in files and names_any(files[c.path].commands_of(c), programs)]
        if not ours:
            return Changed(client=client.name, files=[], backups=[], advice="")
        # Slash commands name no program. They go with the server whose tools they call.
        neutral = [c for c in changes if isinstance(c, OwnFile) and not names_any(c.text, programs)]
        servers = [c for c in changes if isinstance(c, Setting) and not isinstance(c, HookEntry) and c not in ours]
        is_served = any(ClientFile(server.path).has(server) for server in servers)
        return self._change(client, (), ours if is_served else [*ours, *neutral], "")

    def problems(self) -> Iterator[tuple[str, str]]:
        """For each client whose connection does not work, its label and what to do. It runs the MCP server once."""
        command = tuple(executable.lasting_command(self._locations))
        for view in self.all():
            if view.state == "connected" and (reason := why_it_fails(command)):
                yield view.label, reason
            elif view.state == "broken" and view.problem:
                yield view.label, view.problem

    def _setup(self, client: Client) -> Setup:
        return client.setup(executable.lasting_command(self._locations))

    def _view(self, client: Client) -> ClientView:
        setup, continuation, problem, is_there = self._setup(client), False, None, False
        try:
            files = {
                path: ClientFile(path) for path in {change.path for change in (*setup.changes, *setup.continuation)}
            }
            opted = [change for change in setup.continuation if files[change.path].has(change)]
            continuation, is_there = bool(opted), any(files[change.path].has(change) for change in setup.changes)
            if stale := [
                change for change in (*setup.changes, *opted) if not files[change.path].has(change, exactly=True)
            ]:
                problem = (
                    f"Its entry in {stale[0].path} is missing or out of date. Run `pantheon connect {client.name}`."
                )
            for switch in setup.off_switches:
                if ClientFile(switch.path).has(switch, exactly=True):
                    problem = f"`{'.'.join(switch.keys)}` in {switch.path} switches its hooks off."
        except (PantheonError, OSError) as error:
            problem = str(error).partition("\n")[0]
            is_there = any(self._receipt_of(change.path).exists() for change in setup.changes)
        return ClientView(
            name=client.name,
            label=client.label,
            found=client.is_here(),
            state="unsupported"
            if not setup.changes
            else "disconnected"
            if not is_there
            else "broken"
            if problem
            else "connected",
            problem=problem if is_there else None,
            gets=["MCP"] * bool(setup.changes)
            + ["hooks"] * bool(client.hooks)
            + ["commands"] * any(RESUME.name in str(c.path) for c in setup.changes),
            continuation=continuation if setup.continuation else None,
        )

    def _change(self, client: Client, add: Sequence[Change], drop: Sequence[Change], advice: str) -> Changed:
        with Lock(self._locations.run, "connect").held():
            plan = []
            # All are checked before any is written.
            for path in dict.fromkeys(change.path for change in (*add, *drop)):
                file = ClientFile(path)
                added, dropped = ([one for one in changes if one.path == path] for changes in (add, drop))
                if (new := file.changed(added, dropped)) != file.content:
                    plan.append((file, new, added))
            backups = [self._write(*step) for step in plan]
        return Changed(
            client=client.name,
            files=[file.path for file, *_ in plan],
            backups=list(filter(None, backups)),
            advice=advice,
        )

    def _write(self, file: ClientFile, new: bytes | None, added: Sequence[Change]) -> Path | None:
        """Returns the backup."""
        path, receipt_file = file.path.resolve(), self._receipt_of(file.path)  # So that a link into dotfiles stays one.
        receipt = None
        with contextlib.suppress(OSError, ValueError):
            receipt = msgspec.json.decode(receipt_file.read_bytes(), type=_Receipt)
        is_untouched = receipt is not None and receipt.written == _digest(file.content)
        backup = None
        if file.content is not None and not is_untouched:
            backup = self._folder / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{_digest(file.content)[:6]}-{path.name}"
            write_atomic(backup, file.content)
        if receipt and is_untouched and not added:
            with contextlib.suppress(OSError):
                new = Path(receipt.backup).read_bytes() if receipt.backup else None
        if new is None:
            file.path.unlink()
            if file.path.name == "SKILL.md":
                with contextlib.suppress(OSError):
                    file.path.parent.rmdir()
        else:
            mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
            write_atomic(path, new)
            if mode is not None:
                path.chmod(mode)
        # A backup that already has Pantheon's entries is not what `disconnect` should give back.
        if added and (is_untouched or not any(map(file.has, added))):
            original = receipt.backup if receipt and is_untouched else str(backup) if backup else None
            write_atomic(receipt_file, msgspec.json.encode(_Receipt(_digest(new), original)))
        elif not added:
            receipt_file.unlink(missing_ok=True)
        return backup

    def _receipt_of(self, path: Path) -> Path:
        return self._folder / "receipts" / f"{derive_id(str(path))}.json"


def _digest(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()
