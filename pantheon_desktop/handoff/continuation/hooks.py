"""Decides what a client's hook does: archive the latest turns, and give the agent a handoff or a warning."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pantheon_desktop.capture.discovery import Source, source_at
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
from pantheon_desktop.handoff.targets import CONTINUATION
from pantheon_desktop.projects.default_space import scope_at
from pantheon_desktop.projects.detection import checkout_of
from pantheon_desktop.query.monitoring import is_monitored
from pantheon_desktop.query.views import session_view
from pantheon_desktop.storage.archive import Archive, BusyError, Reader
from pantheon_desktop.storage.index.catalog import SessionRow

if TYPE_CHECKING:
    from pantheon_desktop.handoff.drafter import Draft

_INTRODUCTION_BYTES = 600  # The room for the words that a hook puts around a handoff.
_SHORT_WAIT_SECONDS = 0.1
_LONG_WAIT_SECONDS = 10
_MAX_COMPACTION_SECONDS = 600

# A hook that is not urgent reads no more than this.
_MAX_QUICK_BACKLOG_BYTES = 16 * 1024 * 1024
_MAX_QUICK_DOCUMENT_BYTES = 400_000  # For a transcript that must be read whole, while the app runs to do that.

_TITLE_BYTES = 60
_MAX_REASONS = 3
_REASON_BYTES = 150


def max_handoff_tokens(hooks: Hooks) -> int:
    """Return the most tokens of a handoff that a client's hooks pass on whole."""
    return (hooks.max_context_bytes - _INTRODUCTION_BYTES) // BYTES_PER_TOKEN


class HookAnswer(NamedTuple):
    """What a hook says: `context` is added for the model, and `message` is shown to the user."""

    context: str
    message: str


class _Notified(msgspec.Struct):
    """What a session's agent has been told already."""

    compactions: int = 0
    """The number of compactions that the session had when the agent was last given its task back."""
    is_warned: bool = False


class _StartedDraft(NamedTuple):
    session_id: str
    last_typed: datetime | None
    started: float
    """A reading of `time.monotonic`."""
    future: Future[Draft]


class BackgroundDrafter:
    """Drafts a handoff in the background while a client compacts, because drafting slows as a session grows."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="drafts")
        self._latest: _StartedDraft | None = None

    def start(self, row: SessionRow, make_draft: Callable[[SessionRow], Draft]) -> None:
        """Start drafting a session's handoff, in the place of any earlier draft."""
        future = self._executor.submit(make_draft, row)
        self._latest = _StartedDraft(row.header.id, row.typed, time.monotonic(), future)

    def take(self, row: SessionRow) -> Draft | None:
        """Wait for a session's draft, and return it. Return None if there is none, or if it is out of date."""
        latest = self._latest
        self._latest = None
        if not latest or latest.session_id != row.header.id:
            return None

        has_typed_since = latest.last_typed != row.typed
        is_expired = time.monotonic() - latest.started >= _MAX_COMPACTION_SECONDS
        if has_typed_since or is_expired:
            return None
        return latest.future.result()


class HookHandler:
    """Handles one call of a hook."""

    def __init__(
        self,
        archive: Archive,
        locations: Locations,
        settings: Settings,
        client: Client,
        call: HookCall,
        drafts: BackgroundDrafter | None,
    ) -> None:
        """Take a call from a client that has hooks. `drafts` is None unless the app is running."""
        assert client.hooks
        self._archive = archive
        self._locations = locations
        self._settings = settings
        self._client = client
        self._hooks = client.hooks
        self._call = call
        self._drafts = drafts
        self._session_id = session_id_of(client.name, call.native_id)

    def answer(self, *, may_archive: bool) -> HookAnswer | None:
        """Archive the session's latest turns if that is allowed, and return what there is to say, if anything."""
        moment = self._call.moment
        is_caught_up = False
        if may_archive and moment not in ("start", "resumed"):
            is_caught_up = self._catch_up()

        with self._archive.reading() as reader:
            rows = reader.catalog.find(self._session_id)
        row = rows[0] if rows else None
        if row and may_archive:
            self._record_context_window(row)

        may_deliver = moment == "prompt" or (moment == "start" and self._hooks.keeps_start_context)
        if may_deliver and (delivery := self._deliver_pending_handoff(row)):
            return delivery
        if not row or row.header.parent:
            return None
        return self._answer_for_session(row, is_caught_up=is_caught_up)

    def _answer_for_session(self, row: SessionRow, *, is_caught_up: bool) -> HookAnswer | None:
        """Answer for an archived main session, when no pending handoff was delivered."""
        moment = self._call.moment
        if moment == "fresh":
            # A handoff that lacks the last steps is worse than the client's own summary.
            return self._hand_off_to_fresh_session(row) if is_caught_up else None
        if moment == "compacted":
            return self._restore_after_compaction(row, enters_transcript=self._hooks.keeps_start_context)
        if moment == "prompt":
            if self._has_unannounced_compaction(row):
                return self._restore_after_compaction(row, enters_transcript=True)
            return self._warn_if_unhealthy(row)
        if moment == "compacting" and self._drafts and self._hooks.announces_compaction:
            self._drafts.start(row, self._draft)
        return None

    def _catch_up(self) -> bool:
        """Archive the session's new turns, and return whether that was done.

        Only a hook around a compaction waits for another writer, or reads a long backlog.
        """
        scanner = Scanner(self._archive, self._settings)
        sources = scanner.changed_sources(self._find_sources(scanner))
        is_urgent = self._call.moment in ("compacting", "compacted", "fresh")
        if not is_urgent and self._is_slow_to_read(scanner, sources):
            return False

        try:
            scanner.read(sources, wait=_LONG_WAIT_SECONDS if is_urgent else _SHORT_WAIT_SECONDS)
        except (BusyError, OSError):
            return False
        return True

    def _find_sources(self, scanner: Scanner) -> list[Source]:
        """Return the transcript that the call names, or else each of the client's files that may hold the session."""
        transcript = Path(self._call.transcript)
        if self._call.transcript and self._client.is_source(transcript):
            source = source_at(self._client, transcript)
            return [source] if source else []
        return [
            source
            for source in scanner.discover(self._client)
            if self._call.native_id in str(source.path) or self._client.holds_many_sessions(source.path)
        ]

    def _is_slow_to_read(self, scanner: Scanner, sources: list[Source]) -> bool:
        is_app_running = self._drafts is not None
        total_bytes = sum(source.size for source in sources)
        if is_app_running and self._client.is_read_whole and total_bytes > _MAX_QUICK_DOCUMENT_BYTES:
            return True
        return scanner.unread_bytes(sources) >= _MAX_QUICK_BACKLOG_BYTES

    def _record_context_window(self, row: SessionRow) -> None:
        """Store the size of the context window, if the call gives a new size and the archive is free."""
        window = self._call.context_window
        if not window or window == row.window:
            return
        with contextlib.suppress(BusyError, OSError), self._archive.writing(wait=_SHORT_WAIT_SECONDS) as writer:
            seq = writer.catalog.end_of(self._session_id).clock
            fact = Fact(id=derive_id("fact", "window", str(window), row.head), seq=seq, name="window", value=window)
            writer.append(row.header, [fact])

    def _deliver_pending_handoff(self, row: SessionRow | None) -> HookAnswer | None:
        """Give a main session that has done nothing yet the handoff that waits in its checkout."""
        pending = PendingHandoffs(self._locations)
        cwd = self._call.cwd
        if not cwd or not pending.has_any(self._client.name):
            return None

        checkout = checkout_of(cwd) or Path(cwd)
        with self._archive.reading() as reader:
            if row and (row.header.parent or _has_begun(reader, row)):
                return None
            space = scope_at(reader, self._settings, cwd)
            if not space:
                return None
            handoff = pending.take(self._client.name, space, checkout, unless_from=self._session_id)
            if not handoff:
                return None
            origins = reader.catalog.find(handoff.session)

        is_forgotten = not origins
        is_pasted_already = handoff.packet in self._call.prompt
        if is_forgotten or is_pasted_already:
            return None

        title = one_line(origins[0].title or "Untitled", _TITLE_BYTES)
        return HookAnswer(
            context=f"{handoff_marker.DELIVERY_NOTICE}\n{handoff.text}",
            message=f"Pantheon gave this session your handoff of “{title}”.",
        )

    def _has_unannounced_compaction(self, row: SessionRow) -> bool:
        """Return whether the transcript shows a new compaction, in a client that calls no hook after compacting."""
        return not self._hooks.announces_compaction and row.compactions > self._load_notified().compactions

    def _restore_after_compaction(self, row: SessionRow, *, enters_transcript: bool) -> HookAnswer:
        """Give the agent its own session's handoff. That counts as done only if the answer enters the transcript."""
        draft = self._drafts.take(row) if self._drafts else None
        if not draft:
            draft = self._draft(row)
        if enters_transcript:
            self._save_notified(_Notified(row.compactions))
        return HookAnswer(
            context=f"Your context was compacted. Pantheon's record of this session follows.\n{draft.text}",
            message="Pantheon gave the agent your task and rules back after the compaction.",
        )

    def _hand_off_to_fresh_session(self, row: SessionRow) -> HookAnswer:
        """Make and store the handoff that the client asks for in the place of a compaction."""
        from pantheon_desktop.handoff.drafter import store_handoff

        draft = self._draft(row)
        store_handoff(
            self._archive, row.header, draft, artifacts=[], settings=self._settings, wait_seconds=_LONG_WAIT_SECONDS
        )
        self._save_notified(_Notified(row.compactions + 1))
        return HookAnswer(
            context=f"{handoff_marker.DELIVERY_NOTICE}\n{draft.text}",
            message="Pantheon carried the work on into this fresh session.",
        )

    def _draft(self, row: SessionRow) -> Draft:
        from pantheon_desktop.handoff.drafter import Drafter  # Most hooks draft nothing, and it is slow to load.

        budget = max(MIN_BUDGET, min(max_handoff_tokens(self._hooks), self._settings.handoff.budget))
        drafter = Drafter(self._settings, self._locations.profiles, CONTINUATION.name, budget)
        with self._archive.reading() as reader:
            return drafter.draft(reader, row)

    def _warn_if_unhealthy(self, row: SessionRow) -> HookAnswer | None:
        """Tell the agent once that its session is due for a handoff, if the session is monitored."""
        view = session_view(row, self._settings, [])
        notified = self._load_notified()
        if notified.is_warned or view.health != "handoff":
            return None
        with self._archive.reading() as reader:
            if not is_monitored(reader, self._session_id, by_default=self._settings.health.monitoring):
                return None

        self._save_notified(_Notified(notified.compactions, is_warned=True))
        reasons = "; ".join(one_line(reason.text, _REASON_BYTES) for reason in view.reasons[:_MAX_REASONS])
        advice = "Do what the user asks, then tell them once that /pantheon-handoff would give a fresh start."
        return HookAnswer(
            context=f"Pantheon's health check says that this context has gone bad: {reasons}. {advice}",
            message="Pantheon: this session is due for a handoff.",
        )

    def _load_notified(self) -> _Notified:
        try:
            return msgspec.json.decode(self._notified_file.read_bytes(), type=_Notified)
        except (OSError, ValueError):
            return _Notified()

    def _save_notified(self, notified: _Notified) -> None:
        with contextlib.suppress(OSError):
            write_atomic(self._notified_file, msgspec.json.encode(notified))

    @property
    def _notified_file(self) -> Path:
        return self._locations.run / "told" / f"{self._session_id}.json"


def _has_begun(reader: Reader, row: SessionRow) -> bool:
    """Return whether the agent has said or done anything in a session."""
    return reader.turns.has_any(row.header.id, ("reply", "tool_call"))
