"""Answers a client's hooks."""

import contextlib
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from pantheon_desktop.capture.discovery import source_at
from pantheon_desktop.capture.scanner import Scanner
from pantheon_desktop.capture.source_import import session_id_of
from pantheon_desktop.clients.hooks import HookCall, Hooks
from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.core import handoff_marker
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.records import Fact
from pantheon_desktop.core.settings import MIN_BUDGET, Settings
from pantheon_desktop.core.text import BYTES_PER_TOKEN, one_line
from pantheon_desktop.handoff.continuation.pending import PendingHandoffs
from pantheon_desktop.handoff.drafter import Draft, Drafter, store
from pantheon_desktop.handoff.targets import CONTINUATION
from pantheon_desktop.projects.default_space import scope_at
from pantheon_desktop.projects.detection import checkout_of
from pantheon_desktop.query.monitoring import is_monitored
from pantheon_desktop.query.views import session_view
from pantheon_desktop.storage.archive import Archive, BusyError, Reader
from pantheon_desktop.storage.index.catalog import SessionRow

_ROOM_FOR_WORDS = 600  # Bytes, for what goes around a handoff.
_BRIEF_WAIT, _LONG_WAIT = 0.1, 10
_LONGEST_COMPACTION = 600
_QUICK_DOCUMENT_BYTES = 400_000
_COMPACTED = "Your context was compacted. Pantheon's record of this session follows."


def budget_of(hooks: Hooks) -> int:
    """Return the most tokens of a handoff that a client's hooks pass on whole."""
    return (hooks.max_context_bytes - _ROOM_FOR_WORDS) // BYTES_PER_TOKEN


class HookAnswer(NamedTuple):
    context: str
    """For the model."""
    message: str
    """For the user."""


class _Told(msgspec.Struct):
    """What a session's agent has been told already."""

    compactions: int = 0
    is_warned: bool = False


class Drafts:
    """What to say after a compaction takes longer as a session grows. The app drafts it during the compaction."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "drafts")
        self._latest: tuple[tuple[str, datetime | None], float, Future[Draft]] | None = None

    def begin(self, row: SessionRow, work: Callable[[SessionRow], Draft]) -> None:
        self._latest = (row.header.id, row.typed), time.monotonic(), self._worker.submit(work, row)

    def take(self, row: SessionRow) -> Draft | None:
        """Unless the user has typed since."""
        latest, self._latest = self._latest, None
        if latest and latest[0] == (row.header.id, row.typed) and time.monotonic() - latest[1] < _LONGEST_COMPACTION:
            return latest[2].result()
        return None


class HookHandler:
    def __init__(
        self,
        archive: Archive,
        locations: Locations,
        settings: Settings,
        client: Client,
        call: HookCall,
        drafts: Drafts | None,
    ) -> None:
        assert client.hooks
        self._drafts, hooks = drafts, client.hooks
        self._archive, self._locations, self._settings = archive, locations, settings
        self._client, self._hooks, self._call = client, hooks, call
        self._session = session_id_of(client.name, call.native_id)

    def answer(self, *, may_archive: bool) -> HookAnswer | None:
        moment = self._call.moment
        is_current = may_archive and moment not in ("start", "resumed") and self._catch_up()
        with self._archive.reading() as reader:
            row = next(iter(reader.catalog.find(self._session)), None)
        if row and may_archive:
            self._note_the_window(row)
        is_kept = moment == "prompt" or self._hooks.keeps_start_context
        if moment in ("start", "prompt") and is_kept and (delivery := self._deliver(row)):
            return delivery
        if not row or row.header.parent:
            return None
        if moment == "fresh":  # A pointer that lacks the last steps is worse than the client's own summary.
            return self._pointer(row) if is_current else None
        if moment == "compacting" and self._drafts and self._hooks.announces_compaction:
            self._drafts.begin(row, self._draft)
        if moment == "compacted":
            return self._brief(row, is_kept=is_kept)
        if moment == "prompt":
            is_unbriefed = not self._hooks.announces_compaction and row.compactions > self._told().compactions
            return self._brief(row, is_kept=True) if is_unbriefed else self._warn(row)
        return None

    def _catch_up(self) -> bool:
        """A prompt waits neither for another writer nor for a long backlog. A compaction does."""
        scanner, path = Scanner(self._archive, self._settings), Path(self._call.transcript)
        is_urgent = self._call.moment in ("compacting", "compacted", "fresh")
        if self._call.transcript and self._client.is_source(path):
            sources = list(filter(None, [source_at(self._client, path)]))
        else:
            found = scanner.discover(self._client)
            sources = [
                one
                for one in found
                if self._call.native_id in str(one.path) or self._client.holds_many_sessions(one.path)
            ]
        sources = scanner.changed(sources)
        is_slow = self._client.is_read_whole and sum(source.size for source in sources) > _QUICK_DOCUMENT_BYTES
        is_left_to_the_app = is_slow and self._drafts is not None
        if is_urgent or (not is_left_to_the_app and scanner.unread_bytes(sources) < 2**24):
            with contextlib.suppress(BusyError, OSError):
                scanner.read(sources, wait=_LONG_WAIT if is_urgent else _BRIEF_WAIT)
                return True
        return False

    def _note_the_window(self, row: SessionRow) -> None:
        if (window := self._call.context_window) and window != row.window:
            with contextlib.suppress(BusyError, OSError), self._archive.writing(wait=_BRIEF_WAIT) as writer:
                seq = writer.catalog.end_of(self._session).clock
                fact = Fact(id=derive_id("fact", "window", str(window), row.head), seq=seq, name="window", value=window)
                writer.append(row.header, [fact])

    def _deliver(self, row: SessionRow | None) -> HookAnswer | None:
        room = PendingHandoffs(self._locations)
        if room.is_empty(self._client.name) or not self._call.cwd:
            return None
        checkout = checkout_of(self._call.cwd) or Path(self._call.cwd)
        with self._archive.reading() as reader:
            if row and (row.header.parent or _has_begun(reader, row)):
                return None
            space = scope_at(reader, self._settings, self._call.cwd)
            waiting = space and room.take(self._client.name, space, checkout, unless_from=self._session)
            sources = reader.catalog.find(waiting.session) if waiting else []
        if not (waiting and sources) or waiting.packet in self._call.prompt:  # Or the user has pasted it.
            return None
        title = one_line(sources[0].title or "Untitled", 60)
        return HookAnswer(
            f"{handoff_marker.DELIVERED}\n{waiting.text}", f"Pantheon gave this session your handoff of “{title}”."
        )

    def _brief(self, row: SessionRow, *, is_kept: bool) -> HookAnswer:
        text = ((self._drafts and self._drafts.take(row)) or self._draft(row)).text
        if is_kept:
            self._remember(_Told(row.compactions))
        return HookAnswer(
            f"{_COMPACTED}\n{text}", "Pantheon gave the agent your task and rules back after the compaction."
        )

    def _pointer(self, row: SessionRow) -> HookAnswer:
        draft = self._draft(row)
        store(self._archive, row.header, draft, [], self._settings, _LONG_WAIT)
        self._remember(_Told(row.compactions + 1))
        return HookAnswer(
            f"{handoff_marker.DELIVERED}\n{draft.text}", "Pantheon carried the work on into this fresh session."
        )

    def _draft(self, row: SessionRow) -> Draft:
        budget = max(MIN_BUDGET, min(budget_of(self._hooks), self._settings.handoff.budget))
        with self._archive.reading() as reader:
            return Drafter(self._settings, self._locations.profiles, CONTINUATION.name, budget).draft(reader, row)

    def _warn(self, row: SessionRow) -> HookAnswer | None:
        view, told = session_view(row, self._settings, []), self._told()
        if told.is_warned or view.health != "handoff":
            return None
        with self._archive.reading() as reader:
            if not is_monitored(reader, self._session, by_default=self._settings.health.monitoring):
                return None
        self._remember(_Told(told.compactions, is_warned=True))
        reasons = "; ".join(one_line(reason.text, 150) for reason in view.reasons[:3])
        advice = "Do what the user asks, then tell them once that /pantheon-handoff would give a fresh start."
        return HookAnswer(
            f"Pantheon's health check says that this context has gone bad: {reasons}. {advice}",
            "Pantheon: this session is due for a handoff.",
        )

    def _told(self) -> _Told:
        with contextlib.suppress(OSError, ValueError):
            return msgspec.json.decode(self._memory.read_bytes(), type=_Told)
        return _Told()

    def _remember(self, told: _Told) -> None:
        with contextlib.suppress(OSError):
            write_atomic(self._memory, msgspec.json.encode(told))

    @property
    def _memory(self) -> Path:
        return self._locations.run / "told" / f"{self._session}.json"


def _has_begun(reader: Reader, row: SessionRow) -> bool:
    """Return whether the agent has said or done anything in a session."""
    return reader.turns.has_any(row.header.id, ("reply", "tool_call"))
