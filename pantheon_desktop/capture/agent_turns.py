"""Archives the turns that an agent supplies when its transcript cannot be found."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from pantheon_desktop.capture import sanitize
from pantheon_desktop.capture.callers import Caller
from pantheon_desktop.capture.cursors import Links, Position
from pantheon_desktop.capture.file_import import destination
from pantheon_desktop.capture.recorder import Recorder
from pantheon_desktop.capture.source_import import session_id_of
from pantheon_desktop.capture.turn_alignment import Said, TurnAlignment, overlap
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.handoff_marker import marker_of, split_handoffs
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
_SESSIONS_COMPARED = 10
_GAP = "[Not archived: whatever came before these turns, which the agent supplied from its context]"


@dataclass(frozen=True)
class AgentTurns:
    reader: Reader
    writer: Writer
    masker: Masker
    exclude: Sequence[str]
    fence: AccessScope | None

    def archive(self, turns: Sequence[Said], caller: Caller, session: SessionRow | None, space: str | None) -> str:
        """Add those that are new to `session`, or to the one that they continue, or to a new one. Returns its id."""
        if len(turns) > MAX_TURNS or sum(len(text) for _, text in turns) > MAX_CHARACTERS:
            raise PantheonError(f"Send at most {MAX_TURNS:,} turns and {MAX_CHARACTERS:,} characters in one call.")
        turns = [(kind, text) for kind, text in turns if text.strip()]
        if not turns or not (session or any(kind in ("prompt", "reply") for kind, _ in turns)):
            raise PantheonError("Send the conversation's turns with their text, the user's and your own among them.")
        project = project_of(self.reader, caller.cwd)
        ArchiveGate(self.reader, self.exclude).refuse_if_kept_out(caller.cwd, "nothing was archived")
        known = caller.recognised()
        client = known[0] if known else re.sub(r"[^a-z0-9]+", "-", caller.program.lower())[:40].strip("-") or "agent"
        client = caller.program if self.fence else client
        if self.fence and session and session.header.client != client:
            raise PantheonError("A token adds turns only to its own sessions. Send them without `session`.")
        comparable = [self._comparable(kind, text) for kind, text in turns]
        if session:
            stored = self._overlap(session, comparable).turns
            header = session.header
        else:
            space_id = self._space(space, project)
            session, stored = self._continued(client, space_id, comparable)
            header = session.header if session else self._new_header(client, caller.cwd, space_id)
        if self.writer.loader.is_forgotten(header):
            raise PantheonError("The user has had this project forgotten, so nothing was archived.")
        self._record(header, session.head if session else None, turns[stored:], after_gap=not stored)
        return header.id

    def _space(self, name: str | None, project: Project) -> str:
        """The space of that name, made if need be; else the caller's project; else the inbox."""
        if name or project.folder in ("", "/"):
            space, place = destination(self.reader, name, self.masker)
        else:
            space, place = project.space_id, place_of(self.reader, project, self.masker.mask)
        if place:
            self.writer.add_place(place)
        return space

    def _continued(self, client: str, space: str, turns: list[Said]) -> tuple[SessionRow | None, int]:
        rows = self.reader.catalog.sessions(self.reader.spaces.canonical(space), subagents=False)
        for row in [row for row in rows if row.partial and row.header.client == client][:_SESSIONS_COMPARED]:
            if (found := self._overlap(row, turns)).continues:
                return row, found.turns
        return None, 0

    def _overlap(self, session: SessionRow, turns: list[Said]) -> TurnAlignment:
        kept = self.reader.turns.read(self.reader.turns.history(session.header.id))
        stored = [(turn.kind, " ".join(turn.text.split())) for _, turn in kept if not (turn.gap or turn.echo)]
        found = overlap(stored, [turn for turn in turns if turn[1]] or turns)
        # A turn that is nothing but a pasted handoff has no words to compare.
        positions = [at for at, (_, text) in enumerate(turns) if text]
        return found._replace(turns=positions[found.turns - 1] + 1 if found.turns else 0)

    def _comparable(self, kind: Kind, text: str) -> Said:
        turn = Turn(kind=kind, text=split_handoffs(text)[0])
        sanitize.mask(turn, self.masker)
        return kind, " ".join(turn.text.split())

    def _new_header(self, client: str, cwd: str, space: str) -> Session:
        native_id = str(uuid.uuid4())
        session_id = session_id_of(client, native_id)
        return Session(id=session_id, client=client, native_id=native_id, space=space, cwd=self.masker.mask(cwd))

    def _record(self, header: Session, head: str | None, turns: Sequence[Said], *, after_gap: bool) -> None:
        db, now = self.writer.db, datetime.now(UTC)
        position = Position(
            last=head, clock=db.execute("SELECT clock FROM sessions WHERE id = ?", (header.id,)).get or 0
        )
        recorder = Recorder(self.reader, header, position, Links(db, 0, ()), self.masker)
        if after_gap:
            gap = Turn(kind="other", text=_GAP, gap=True)
            recorder.add(Entry(key=f"{header.id}/{head}", turns=[gap], time=now, facts={"capture": "partial"}))
        for kind, text in turns:  # Nothing else captures these, so their ids need say nothing of their text.
            recorder.add(
                Entry(
                    key=f"{header.id}/{position.last}",
                    content=str(uuid.uuid4()),
                    turns=[Turn(kind=kind, text=text)],
                    time=now,
                )
            )
        recorder.leave_out_copies(db)
        for record in recorder.records:
            if self.fence and isinstance(record, Turn):
                self._cut_loose(record, self.fence)
        self.writer.append(header, recorder.records)

    def _cut_loose(self, turn: Turn, fence: AccessScope) -> None:
        """Or the owner's next handoff of this session would follow its marker, and store another space's words here."""
        if marker := marker_of(turn.text):
            sql = "SELECT space FROM sessions WHERE id = ?1 OR row = (SELECT session FROM packets WHERE id = ?1)"
            for name in filter(None, (marker.session, marker.packet)):
                if self.writer.db.execute(sql, (name,)).get not in fence.spaces:
                    turn.text = re.sub(re.escape(name), derive_id("elsewhere", name), turn.text, flags=re.IGNORECASE)
