"""Keeps the history of each session's health findings, and looks that history up.

A tracer reads a session's turns in order and reports findings. Its state is saved in checkpoints, so that only new
turns have to be read.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import apsw
import msgspec

from pantheon_desktop.analysis.health.signals import Finding
from pantheon_desktop.core.records import Turn
from pantheon_desktop.storage.index.database import ARTIFACT, Flag
from pantheon_desktop.storage.index.turns import SESSION_ROW, TurnStore

_TURNS_BETWEEN_CHECKPOINTS = 1000
"""Besides the latest checkpoint, one is kept for about this many turns, so that a rewind need not start from zero."""

_findings_decoder = msgspec.msgpack.Decoder(list[Finding])


class StoredHealthPoint(NamedTuple):
    """A session's findings and the size of its context, as of one turn."""

    turn: str
    time: int | None
    """The Unix time in milliseconds."""
    tokens: int | None
    """The size of the context. None before the first model call, and between a compaction and the next call."""
    findings: list[Finding]


class TurnMarks(NamedTuple):
    """Whether a turn compacted the context, and whether the user corrected the agent in it."""

    turn: str
    is_compaction: bool
    is_correction: bool


class Trace(NamedTuple):
    """The result of feeding some turns to a tracer."""

    start_state: bytes | None
    """The saved state that the tracer began with. None is the start of a session."""
    turn_ids: list[str]
    findings: dict[str, list[Finding]]
    """The findings by turn id, for the turns at which the tracer reported."""
    corrections: list[str]
    """The ids of the turns in which the user corrected the agent."""
    end_state: bytes


class _Checkpoint(NamedTuple):
    """A row of the table `tracers`."""

    seq: int
    turn_id: str
    turn_count: int
    state: bytes | None


class _PendingTurn(NamedTuple):
    """A turn that the tracer has yet to read."""

    seq: int
    id: str
    row: int


_START_OF_SESSION = _Checkpoint(seq=-1, turn_id="", turn_count=0, state=None)


def decode_findings(encoded: bytes | None) -> list[Finding]:
    """Return the findings in a value of the column `health.findings`. NULL stands for no findings."""
    return _findings_decoder.decode(encoded) if encoded else []


def trace_ahead(db: apsw.Connection, session_id: str, new_turns: Iterable[Turn]) -> Trace:
    """Return the trace that `update` will need if these turns simply follow the session's last turn."""
    sql = f"SELECT state FROM tracers WHERE session = {SESSION_ROW} ORDER BY seq DESC LIMIT 1"
    return _trace(db.execute(sql, (session_id,)).get, new_turns)


def update(
    db: apsw.Connection,
    turns: TurnStore,
    session_row: int,
    since_seq: int,
    new_turns: Mapping[str, Turn],
    precomputed: Trace | None = None,
) -> None:
    """Bring a session's health up to date, after its turns have changed from `since_seq` on.

    `new_turns` has, by id, the turns that need not be read back from the vault. `precomputed` is a result of
    `trace_ahead`, and is used only if it was made from the right state and the right turns.
    """
    checkpoint = _rewind_to_checkpoint(db, session_row, since_seq)
    pending = _live_turns_after(db, session_row, checkpoint)
    with_text = {turn.id: turn for turn in new_turns.values() if not turn.copy}

    if precomputed and _is_reusable(precomputed, checkpoint, pending, with_text):
        trace = precomputed
    else:
        trace = _trace(checkpoint.state, _read_turns(turns, pending, with_text))

    _store_findings(db, session_row, pending, trace)
    corrections = [(turn_id, session_row) for turn_id in trace.corrections]
    db.executemany("UPDATE turns SET corrects = 1 WHERE id = ? AND session = ?", corrections)

    checkpoint = checkpoint._replace(turn_count=checkpoint.turn_count + len(pending), state=trace.end_state)
    if pending:
        checkpoint = checkpoint._replace(seq=pending[-1].seq, turn_id=pending[-1].id)
    db.execute("INSERT INTO tracers VALUES (?, ?, ?, ?, ?)", (session_row, *checkpoint))


def _rewind_to_checkpoint(db: apsw.Connection, session_row: int, before_seq: int) -> _Checkpoint:
    """Return the last checkpoint before a `seq` that is not rewound, and delete the findings and checkpoints after it.

    The checkpoint's own row is deleted too, unless it is far enough from the checkpoint before to be worth keeping.
    """
    sql = """
        SELECT c.seq, c.turn, c.turns, c.state
        FROM tracers c
        CROSS JOIN turns t ON (t.id, t.session) = (c.turn, ?1)
        WHERE c.session = ?1 AND c.seq < ?2 AND NOT t.abandoned
        ORDER BY c.seq DESC
        LIMIT 2
    """
    saved = list(map(_Checkpoint._make, db.execute(sql, (session_row, before_seq))))
    checkpoint = saved[0] if saved else _START_OF_SESSION
    previous = saved[1] if len(saved) > 1 else _START_OF_SESSION

    is_worth_keeping = checkpoint.turn_count - previous.turn_count >= _TURNS_BETWEEN_CHECKPOINTS
    comparison = ">" if is_worth_keeping else ">="
    position = (session_row, checkpoint.seq, checkpoint.turn_id)
    db.execute(f"DELETE FROM tracers WHERE session = ? AND (seq, turn) {comparison} (?, ?)", position)
    db.execute("DELETE FROM health WHERE session = ? AND (seq, turn) > (?, ?)", position)
    return checkpoint


def _live_turns_after(db: apsw.Connection, session_row: int, checkpoint: _Checkpoint) -> list[_PendingTurn]:
    sql = f"""
        SELECT seq, id, row
        FROM turns
        WHERE session = ? AND (seq, id) > (?, ?) AND NOT abandoned AND NOT {ARTIFACT}
        ORDER BY seq, id
    """
    return list(map(_PendingTurn._make, db.execute(sql, (session_row, checkpoint.seq, checkpoint.turn_id))))


def _is_reusable(
    trace: Trace, checkpoint: _Checkpoint, pending: list[_PendingTurn], with_text: Mapping[str, Turn]
) -> bool:
    """Return whether a trace starts at the checkpoint and has read just the pending turns, each with its own text."""
    return (
        trace.start_state == checkpoint.state
        and trace.turn_ids == [turn.id for turn in pending]
        and with_text.keys() >= set(trace.turn_ids)
    )


def _read_turns(turns: TurnStore, pending: list[_PendingTurn], with_text: Mapping[str, Turn]) -> Iterator[Turn]:
    """Yield each pending turn, from `with_text` if it is there and otherwise from the vault."""
    for turn in pending:
        if turn.id in with_text:
            yield with_text[turn.id]
        else:
            [pointer] = turns.at_rows([turn.row])
            yield turns.read_start(pointer)


def _trace(start_state: bytes | None, turns: Iterable[Turn]) -> Trace:
    """Feed turns to a tracer that starts from a saved state."""
    from pantheon_desktop.analysis.health.tracer import Tracer

    tracer = Tracer(start_state)
    turn_ids = []
    findings_by_turn = {}
    corrections = []
    for turn in turns:
        turn_ids.append(turn.id)
        findings = tracer.feed(turn)
        if findings is None:
            continue
        findings_by_turn[turn.id] = findings
        if tracer.is_a_correction(turn.id):
            corrections.append(turn.id)
    return Trace(start_state, turn_ids, findings_by_turn, corrections, tracer.save())


def _store_findings(db: apsw.Connection, session_row: int, pending: list[_PendingTurn], trace: Trace) -> None:
    """Add a row to the table `health` for each turn at which the findings change."""
    sql = "SELECT findings FROM health WHERE session = ? ORDER BY seq DESC LIMIT 1"
    latest = decode_findings(db.execute(sql, (session_row,)).get)
    for turn in pending:
        findings = trace.findings.get(turn.id, latest)
        if findings != latest:
            latest = findings
            encoded = msgspec.msgpack.encode(findings)
            db.execute("INSERT INTO health VALUES (?, ?, ?, ?)", (session_row, turn.seq, turn.id, encoded))


class HealthHistory:
    """The queries about how a session's health has developed, on the branch that was carried on."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def timeline(self, session_id: str, until: str | None = None) -> list[StoredHealthPoint]:
        """Return a point wherever the findings or the size of the context change, up to the turn `until`."""
        points: list[StoredHealthPoint] = []
        for point in self._all_points(session_id, until):
            if not points:
                points.append(point)
            elif point.turn == points[-1].turn:
                points[-1] = point
            elif point.tokens != points[-1].tokens or point.findings != points[-1].findings:
                points.append(point)
        return points

    def _all_points(self, session_id: str, until: str | None) -> Iterator[StoredHealthPoint]:
        """Yield a point for each turn that is not rewound, and again for each context size recorded with the turn."""
        session_row = self._db.execute("SELECT row FROM sessions WHERE id = ?", (session_id,)).get
        changes = dict(self._db.execute("SELECT turn, findings FROM health WHERE session = ?", (session_row,)))
        turns_and_sizes = f"""
            SELECT seq, id, time, flags, abandoned, NULL FROM turns WHERE session = ?1 AND NOT {ARTIFACT}
            UNION ALL
            SELECT seq, NULL, NULL, 0, 0, value FROM facts WHERE session = ?1 AND name = 'tokens'
            ORDER BY seq, id
        """

        point = StoredHealthPoint(turn="", time=None, tokens=None, findings=[])
        is_live = False
        for _, turn_id, time, flags, abandoned, recorded_tokens in self._db.execute(turns_and_sizes, (session_row,)):
            if turn_id:
                if until and point.turn == until:
                    return
                is_live = not abandoned
            if not is_live:
                continue

            if turn_id:
                tokens = None if flags & Flag.COMPACTION else point.tokens
                findings = decode_findings(changes[turn_id]) if turn_id in changes else point.findings
                point = StoredHealthPoint(turn_id, time, tokens, findings)
            else:  # A model call's size is recorded just after the turn that the call produced.
                point = point._replace(tokens=recorded_tokens)
            yield point

    def turn_marks(self, session_id: str) -> Iterator[TurnMarks]:
        """Yield the marks of each of the session's turns, in order. Artifacts are left out."""
        sql = f"""
            SELECT id, flags & {Flag.COMPACTION}, corrects
            FROM turns
            WHERE session = {SESSION_ROW} AND NOT abandoned AND NOT {ARTIFACT}
            ORDER BY seq, id
        """
        for turn_id, is_compaction, is_correction in self._db.execute(sql, (session_id,)):
            yield TurnMarks(turn_id, bool(is_compaction), bool(is_correction))
