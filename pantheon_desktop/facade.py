"""Everything that Pantheon can do. The command line and the tray are thin layers over this."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pantheon_desktop.archive import Archive, BusyError, Progress, Reader, no_progress
from pantheon_desktop.capture.cursors import Cursors
from pantheon_desktop.capture.projects import project_at
from pantheon_desktop.capture.report import ScanReport, Status
from pantheon_desktop.capture.scanner import Scanner
from pantheon_desktop.clients import CLIENTS, label_of
from pantheon_desktop.errors import PantheonError
from pantheon_desktop.handoff.packets import build_packet
from pantheon_desktop.handoff.render import Origin, render
from pantheon_desktop.handoff.targets import target_named
from pantheon_desktop.index.catalog import SessionRow
from pantheon_desktop.index.search import matches
from pantheon_desktop.index.turns import Pointer
from pantheon_desktop.locations import Locations
from pantheon_desktop.masking import Masker
from pantheon_desktop.settings import MAX_BUDGET, MIN_BUDGET, SettingsFile
from pantheon_desktop.text import counted, tokens
from pantheon_desktop.vault.verify import Verification
from pantheon_desktop.views import Handoff, Hits, SessionView, Transcript, hit_view, session_view, turn_view

if TYPE_CHECKING:
    from pantheon_desktop.capture.watcher import Watcher

MAX_SEARCH_CHARACTERS = 2000
_WAIT_SECONDS = 5


class Pantheon:
    """One user's archive. Safe to use from several threads and processes at once.

    Methods raise `PantheonError` for what the user can put right, and `OSError` where the disk fails.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        """`home` holds all of Pantheon's own state, as `$PANTHEON_HOME` does."""
        self._locations = Locations.find(home)
        self._locations.create()
        self._settings = SettingsFile(self._locations.settings)
        self._archive = Archive(self._locations)

    def scan(self, progress: Progress = no_progress) -> ScanReport:
        """Archive, index and commit all that is new."""
        scanner = Scanner(self._archive, self._settings.load())
        with self._archive.writing(check=True, progress=progress):
            pass
        scanner.read(scanner.changed(scanner.discover(), retry=True), progress)
        report = scanner.report
        self._archive.seal_and_commit(
            f"Archive {counted(report.turns, 'turn')}" if report.turns else "Archive new turns"
        )
        return report

    def catch_up(self, session: str | None = None, progress: Progress = no_progress) -> ScanReport:
        """Archive what is new in one session, or in all. It is durable and can be read at once, but not committed."""
        scanner = Scanner(self._archive, self._settings.load())
        with self._archive.reading() as reader:
            known = reader.catalog.find(session) if session else []
            own = Cursors(reader.db).keys_of(known[0].header.id) if len(known) == 1 else set()
        sources = scanner.discover()
        if len(known) == 1:  # A client may have moved on to a new file, which then has the session's id in its path.
            sources = [s for s in sources if s.key in own or known[0].header.native_id in str(s.path)]
        scanner.read(scanner.changed(sources), progress, wait=_WAIT_SECONDS)
        return scanner.report

    def watch(self, on_change: Callable[[Status], None]) -> "Watcher":
        """Once started, it archives turns as they are written, and calls `on_change` on its own thread."""
        from pantheon_desktop.capture.watcher import Watcher

        return Watcher(self._archive, self._settings, self._locations, on_change)

    def sessions(self, space: str | None = None, *, subagents: bool = False) -> list[SessionView]:
        """Newest first."""
        with self._archive.reading() as reader:
            return self._views(reader, reader.catalog.sessions(_space_id(reader, space), subagents=subagents))

    def recent_sessions(self, space: str | None = None, *, limit: int | None = None) -> list[SessionView]:
        """Starting with the session that a person last typed in. Background runs come last, and subagents never."""
        limit = limit or self._settings.load().sessions
        with self._archive.reading() as reader:
            return self._views(reader, reader.catalog.typed_in(_space_id(reader, space), limit))

    def space_at(self, folder: str | os.PathLike[str]) -> str | None:
        """The name of the space that a folder belongs to, if any of its sessions are archived."""
        project = project_at(str(Path(folder).absolute()))
        with self._archive.reading() as reader:
            return reader.catalog.space_at(project.space_id, project.folder)

    def show(self, reference: str, *, around: int = 2) -> Transcript:
        """A whole session, or for `SESSION#TURN` that turn with `around` more on each side."""
        name, cites_a_turn, turn_id = reference.strip().strip("[]").partition("#")
        with self._archive.reading() as reader:
            session = reader.catalog.session(name)
            pointers = reader.turns.of_session(session.header.id)
            focus = None
            if cites_a_turn:
                at = _position(pointers, turn_id.lower(), session.header.id)
                focus, pointers = pointers[at].id, pointers[max(0, at - around) : at + around + 1]
            turns = [turn_view(*pair) for pair in reader.turns.read(pointers)]
            return Transcript(session=self._views(reader, [session])[0], turns=turns, focus=focus)

    def search(self, text: str, space: str | None = None, *, limit: int = 50) -> Hits:
        """The turns that contain `text` exactly, in either case, newest first."""
        if not text.strip() or len(text) > MAX_SEARCH_CHARACTERS:
            raise PantheonError(f"Give some text to search for, of at most {MAX_SEARCH_CHARACTERS:,} characters.")
        with self._archive.reading() as reader:
            found = matches(reader.db, reader.turns, text, _space_id(reader, space))
            with contextlib.closing(found):
                hits = [hit_view(pointer, turn, text) for pointer, turn in itertools.islice(found, limit + 1)]
        return Hits(hits=hits[:limit], more=len(hits) > limit)

    def handoff(
        self,
        session: str | None = None,
        *,
        space: str | None = None,
        target: str | None = None,
        budget: int | None = None,
        commit: bool = True,
    ) -> Handoff:
        """Catch up on a session, store its packet and return its handoff.

        Without `session`, it is the one in `space` that a person last typed in. With `commit=False` the packet is
        durable but waits for the next commit, which keeps git off the path to the clipboard.
        """
        settings = self._settings.load()
        budget = settings.budget if budget is None else budget
        if not MIN_BUDGET <= budget <= MAX_BUDGET:
            raise PantheonError(f"A budget is from {MIN_BUDGET} to {MAX_BUDGET:,} tokens.")
        warning = None
        try:
            self.catch_up(session)
        except (BusyError, OSError) as error:
            warning = f"It may lack the latest turns, which could not be archived: {error}"

        masker = Masker(settings.mask)
        with self._archive.reading() as reader:
            row = reader.catalog.session(session) if session else _last_typed(reader, space)
            packet = build_packet(reader, row, masker)
            [view] = self._views(reader, [row])
        if not packet.items:
            raise PantheonError(f"Nothing has been said in session {view.id} yet, so there is nothing to hand off.")
        when = f"{view.updated:%Y-%m-%d %H:%M} UTC" if view.updated else "at an unknown time"
        origin = Origin(view.id, label_of(view.client), masker.mask(view.space), masker.mask(view.cwd), when)
        chosen = target_named(target)
        text = render(packet, origin, chosen, budget)
        try:
            with self._archive.writing(wait=_WAIT_SECONDS) as writer:
                writer.add_packet(row.header, packet)
            if commit:
                self._archive.seal_and_commit(f"Hand off {view.id}")
        except (PantheonError, OSError) as error:
            warning = warning or f"It could not be stored in the vault: {error}"
        return Handoff(
            text=text, tokens=tokens(text), packet=packet.id, target=chosen.name, session=view, warning=warning
        )

    def set_context_window(self, name: str, size: int | None) -> None:
        """Replace the guess for a model or a client, in the settings file. None goes back to guessing."""
        self._settings.set_context_window(name, size)

    def paths(self) -> dict[str, list[Path]]:
        """Where Pantheon keeps its own files, and where it looks for each client's."""
        own = {name: [getattr(self._locations, name)] for name in ("settings", "vault", "index", "handoffs", "log")}
        return own | {name: client.roots() for name, client in CLIENTS.items()}

    def verify(self, progress: Progress = no_progress) -> Verification:
        """Check every file of the vault against its name, its format and git's history."""
        return self._archive.verify(progress)

    def reindex(self, progress: Progress = no_progress) -> None:
        """Build the index anew from the vault."""
        with self._archive.writing(rebuild=True, progress=progress):
            pass

    def _views(self, reader: Reader, rows: Iterable[SessionRow]) -> list[SessionView]:
        overrides = self._settings.load().context_windows
        return [session_view(row, overrides, reader.catalog.files_edited(row.header.id)) for row in rows]


def _space_id(reader: Reader, name: str | None) -> str | None:
    return None if name is None else reader.catalog.space_named(name)


def _last_typed(reader: Reader, space: str | None) -> SessionRow:
    if rows := reader.catalog.typed_in(_space_id(reader, space), 1):
        return rows[0]
    raise PantheonError("There is no session to hand off yet. Start one in a coding agent, then try again.")


def _position(pointers: list[Pointer], turn_id: str, session_id: str) -> int:
    found = [at for at, pointer in enumerate(pointers) if turn_id and pointer.id.startswith(turn_id)]
    if len(found) != 1:
        problem = "more than one turn that starts with" if found else "no turn"
        raise PantheonError(f"Session {session_id} has {problem} {turn_id!r}. `pantheon show {session_id}` lists them.")
    return found[0]
