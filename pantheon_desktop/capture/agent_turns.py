"""Archives the turns that an agent supplies when its transcript cannot be found."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from pantheon_desktop.capture import sanitize
from pantheon_desktop.capture.callers import Caller
from pantheon_desktop.capture.cursors import Links, Position
from pantheon_desktop.capture.file_import import destination_named
from pantheon_desktop.capture.recorder import Recorder
from pantheon_desktop.capture.source_import import session_id_of
from pantheon_desktop.capture.turn_alignment import KindAndText, TurnAlignment, align_turns
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.handoff_marker import parse_marker, split_handoffs
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Kind, Session, Turn
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.detection import Project
from pantheon_desktop.projects.identity import place_of, project_of
from pantheon_desktop.storage.archive import AccessScope, Reader, Writer
from pantheon_desktop.storage.index.catalog import SessionRow

MAX_TURNS = 2000
MAX_CHARACTERS = 2_000_000
_MAX_SESSIONS_COMPARED = 10
_MAX_CLIENT_NAME_CHARACTERS = 40
_GAP_TEXT = "[Not archived: whatever came before these turns, which the agent supplied from its context]"


@dataclass(frozen=True)
class SuppliedTurnArchiver:
    """Archives supplied turns within one transaction. `reader` must be the writer's own view."""

    reader: Reader
    writer: Writer
    masker: Masker
    exclude: Sequence[str]
    """The user's patterns for the projects that are never archived."""
    scope: AccessScope | None
    """What a paired token may reach, or None for the archive's owner."""

    def archive(
        self, turns: Sequence[KindAndText], caller: Caller, session: SessionRow | None, space: str | None
    ) -> str:
        """Archive the turns that are new, and return their session's id.

        Without `session`, the turns go to the session that they continue, or else to a new session in `space`.
        """
        turns = _validate(turns, has_session=session is not None)
        project = project_of(self.reader, caller.cwd)
        ArchiveGate(self.reader, self.exclude).refuse_if_kept_out(caller.cwd, "nothing was archived")
        client = self._client_name(caller)
        if self.scope and session and session.header.client != client:
            raise PantheonError("A token adds turns only to its own sessions. Send the turns without `session`.")

        normalised = [self._normalise(kind, text) for kind, text in turns]
        if session:
            already_stored = self._align(session, normalised).already_stored
            header = session.header
        else:
            space_id = self._ensure_space(space, project)
            session, already_stored = self._find_continued_session(client, space_id, normalised)
            header = session.header if session else self._new_header(client, caller.cwd, space_id)

        if self.writer.loader.is_forgotten(header):
            raise PantheonError("The user has had this project forgotten, so nothing was archived.")
        self._record(header, turns[already_stored:], after_gap=not already_stored)
        return header.id

    def _client_name(self, caller: Caller) -> str:
        """Return the name under which a caller's sessions are archived."""
        if self.scope:
            return caller.program
        if recognised := caller.identify_client():
            client, _ = recognised
            return client
        slug = re.sub(r"[^a-z0-9]+", "-", caller.program.lower())[:_MAX_CLIENT_NAME_CHARACTERS].strip("-")
        return slug or "agent"

    def _ensure_space(self, name: str | None, project: Project) -> str:
        """Return the id of the named space, else of the caller's project, else of the inbox. Create it if need be."""
        if name or project.folder in ("", "/"):
            space_id, place = destination_named(self.reader, name, self.masker)
        else:
            space_id = project.space_id
            place = place_of(self.reader, project, self.masker.mask)
        if place:
            self.writer.add_place(place)
        return space_id

    def _find_continued_session(
        self, client: str, space_id: str, turns: list[KindAndText]
    ) -> tuple[SessionRow | None, int]:
        """Return the recent session that the turns continue, if any, and how many of the turns it has already."""
        sessions = self.reader.catalog.sessions(self.reader.spaces.canonical(space_id), subagents=False)
        candidates = [session for session in sessions if session.partial and session.header.client == client]
        for session in candidates[:_MAX_SESSIONS_COMPARED]:
            alignment = self._align(session, turns)
            if alignment.continues:
                return session, alignment.already_stored
        return None, 0

    def _align(self, session: SessionRow, turns: list[KindAndText]) -> TurnAlignment:
        """Line up normalised turns with a session's history."""
        history = self.reader.turns.read(self.reader.turns.history(session.header.id))
        stored = [(turn.kind, _collapse_spaces(turn.text)) for _, turn in history if not (turn.gap or turn.echo)]

        # A turn that is nothing but a pasted handoff has no words to compare.
        indexes_with_text = [index for index, (_, text) in enumerate(turns) if text]
        if not indexes_with_text:
            return TurnAlignment()

        alignment = align_turns(stored, [turns[index] for index in indexes_with_text])
        if not alignment.already_stored:
            return alignment
        last_stored_index = indexes_with_text[alignment.already_stored - 1]
        return alignment._replace(already_stored=last_stored_index + 1)

    def _normalise(self, kind: Kind, text: str) -> KindAndText:
        """Return a supplied turn in the form in which it is compared: masked, and without the handoffs in it."""
        remainder, _ = split_handoffs(text)
        turn = Turn(kind=kind, text=remainder)
        sanitize.mask_turn(turn, self.masker)
        return kind, _collapse_spaces(turn.text)

    def _new_header(self, client: str, cwd: str, space_id: str) -> Session:
        native_id = str(uuid.uuid4())
        session_id = session_id_of(client, native_id)
        return Session(id=session_id, client=client, native_id=native_id, space=space_id, cwd=self.masker.mask(cwd))

    def _record(self, header: Session, turns: Sequence[KindAndText], *, after_gap: bool) -> None:
        """Append turns to a session. With `after_gap`, a note that earlier turns are missing goes before them."""
        now = datetime.now(UTC)
        end = self.reader.catalog.end_of(header.id)
        position = Position(last=end.head, clock=end.clock)
        links = Links(self.writer.db, source_row=0, sessions=())
        recorder = Recorder(self.reader, header, position, links, self.masker)

        if after_gap:
            gap = Turn(kind="other", text=_GAP_TEXT, gap=True)
            recorder.add(Entry(key=f"{header.id}/{end.head}", turns=[gap], time=now, facts={"capture": "partial"}))
        for kind, text in turns:
            # No other scan captures these turns, so their ids need say nothing of their text.
            content = str(uuid.uuid4())
            turn = Turn(kind=kind, text=text)
            recorder.add(Entry(key=f"{header.id}/{position.last}", content=content, turns=[turn], time=now))

        recorder.deduplicate(self.writer.db)
        if self.scope:
            for record in recorder.records:
                if isinstance(record, Turn):
                    self._unlink_from_other_spaces(record, self.scope)
        self.writer.append(header, recorder.records)

    def _unlink_from_other_spaces(self, turn: Turn, scope: AccessScope) -> None:
        """Replace the ids in a turn's handoff marker that name a session or a packet outside a token's spaces.

        Otherwise the owner's next handoff of this session would follow the marker, and store another space's words
        where the token can read them.
        """
        marker = parse_marker(turn.text)
        if not marker:
            return
        sql = "SELECT space FROM sessions WHERE id = ?1 OR row = (SELECT session FROM packets WHERE id = ?1)"
        for cited_id in (marker.session, marker.packet):
            if cited_id and self.writer.db.execute(sql, (cited_id,)).get not in scope.spaces:
                replacement = derive_id("elsewhere", cited_id)
                turn.text = re.sub(re.escape(cited_id), replacement, turn.text, flags=re.IGNORECASE)


def _validate(turns: Sequence[KindAndText], *, has_session: bool) -> list[KindAndText]:
    """Return the turns that are not blank. Raise PantheonError if they are too many, or make no conversation."""
    if len(turns) > MAX_TURNS or sum(len(text) for _, text in turns) > MAX_CHARACTERS:
        raise PantheonError(f"Send at most {MAX_TURNS:,} turns and {MAX_CHARACTERS:,} characters in one call.")

    with_text = [(kind, text) for kind, text in turns if text.strip()]
    has_dialogue = any(kind in ("prompt", "reply") for kind, _ in with_text)
    if not with_text or not (has_session or has_dialogue):
        raise PantheonError("Send the conversation's turns with their text, including the user's and your own.")
    return with_text


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())
