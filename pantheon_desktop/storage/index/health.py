"""Keeps each session's findings for every point of it, from new turns alone."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import apsw
import msgspec

from pantheon_desktop.analysis.health.signals import Finding
from pantheon_desktop.core.records import Turn
from pantheon_desktop.storage.index.database import ARTIFACT, Flag
from pantheon_desktop.storage.index.turns import TurnStore

_TURNS_BETWEEN_CHECKPOINTS = 1000
_decoder = msgspec.msgpack.Decoder(list[Finding])


class Point(NamedTuple):
    turn: str
    time: int | None
    tokens: int | None
    """None before the first model call, and between a compaction and the next one."""
    findings: list[Finding]


class TurnMarks(NamedTuple):
    """Whether a turn compacted the context, and whether the user corrected the agent in it."""

    turn: str
    is_compaction: bool
    is_correction: bool


def decode(findings: bytes | None) -> list[Finding]:
    return _decoder.decode(findings) if findings else []


class Trace(NamedTuple):
    """What a tracer made of some turns."""

    start: bytes | None
    turns: list[str]
    findings: dict[str, list[Finding]]
    corrections: list[str]
    end: bytes


def foresee(db: apsw.Connection, session_id: str, new: Iterable[Turn]) -> Trace:
    """What `update` will need if these turns simply follow the session's last."""
    sql = "SELECT state FROM tracers WHERE session = (SELECT row FROM sessions WHERE id = ?) ORDER BY seq DESC LIMIT 1"
    return _trace(db.execute(sql, (session_id,)).get, new)


def update(
    db: apsw.Connection,
    turns: TurnStore,
    session: int,
    since: int,
    fresh: Mapping[str, Turn],
    foreseen: Trace | None = None,
) -> None:
    """Carry on from the last saved tracer before `since`, which after a rewind is an earlier one.

    `fresh` has the turns that need not be read back from the vault.
    """
    checkpoints: list[Any] = db.execute(
        "SELECT m.seq, m.turn, m.turns, m.state FROM tracers m CROSS JOIN turns t ON (t.id, t.session) = (m.turn, ?1) "
        "WHERE m.session = ?1 AND m.seq < ?2 AND NOT t.abandoned ORDER BY m.seq DESC LIMIT 2",
        (session, since),
    ).fetchall()
    seq, turn_id, count, saved = checkpoints[0] if checkpoints else (-1, "", 0, None)
    after = (session, seq, turn_id)
    is_a_landing = count - (checkpoints[1][2] if checkpoints[1:] else 0) >= _TURNS_BETWEEN_CHECKPOINTS
    db.execute(f"DELETE FROM tracers WHERE session = ? AND (seq, turn) {'>' if is_a_landing else '>='} (?, ?)", after)
    db.execute("DELETE FROM health WHERE session = ? AND (seq, turn) > (?, ?)", after)
    live = f"session = ? AND (seq, id) > (?, ?) AND NOT abandoned AND NOT {ARTIFACT}"
    rows: list[Any] = db.execute(f"SELECT seq, id, row FROM turns WHERE {live} ORDER BY seq, id", after).fetchall()
    whole = {turn.id: turn for turn in fresh.values() if not turn.copy}
    if foreseen and foreseen[:2] == (saved, [row[1] for row in rows]) and whole.keys() >= set(foreseen.turns):
        trace = foreseen
    else:
        trace = _trace(saved, (whole.get(name) or turns.beginning(turns.at_rows([row])[0]) for _, name, row in rows))
    latest = decode(
        db.execute("SELECT findings FROM health WHERE session = ? ORDER BY seq DESC LIMIT 1", (session,)).get
    )
    for seq, turn_id, _ in rows:
        if (findings := trace.findings.get(turn_id, latest)) != latest:
            latest = findings
            db.execute(
                "INSERT INTO health VALUES (?, ?, ?, ?)", (session, seq, turn_id, msgspec.msgpack.encode(latest))
            )
    corrections = [(name, session) for name in trace.corrections]
    db.executemany("UPDATE turns SET corrects = 1 WHERE id = ? AND session = ?", corrections)
    db.execute("INSERT INTO tracers VALUES (?, ?, ?, ?, ?)", (session, seq, turn_id, count + len(rows), trace.end))


def _trace(start: bytes | None, turns: Iterable[Turn]) -> Trace:
    from pantheon_desktop.analysis.health.tracer import Tracer

    tracer, trace = Tracer(start), Trace(start, [], {}, [], b"")
    for turn in turns:
        trace.turns.append(turn.id)
        if (findings := tracer.feed(turn)) is not None:
            trace.findings[turn.id] = findings
            trace.corrections.extend([turn.id] * tracer.is_a_correction(turn.id))
    return trace._replace(end=tracer.save())


class HealthHistory:
    """The queries about how a session's health has developed, on the branch that was carried on."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def timeline(self, session_id: str, until: str | None = None) -> list[Point]:
        """Return a point wherever the findings or the size of the context change, up to the turn `until`."""
        session = self._db.execute("SELECT row FROM sessions WHERE id = ?", (session_id,)).get
        changes = dict(self._db.execute("SELECT turn, findings FROM health WHERE session = ?", (session,)))
        rows = self._db.execute(
            f"SELECT seq, id, time, flags, abandoned, NULL FROM turns WHERE session = ?1 AND NOT {ARTIFACT} UNION ALL "
            "SELECT seq, NULL, NULL, 0, 0, value FROM facts WHERE session = ?1 AND name = 'tokens' ORDER BY 1, 2",
            (session,),
        )
        points: list[Point] = []
        now, is_live = Point("", None, None, []), False
        for _, turn, time, flags, abandoned, tokens in rows:
            if turn and until and now.turn == until:
                break
            is_live = not abandoned if turn else is_live
            if is_live and turn:
                size = None if flags & Flag.COMPACTION else now.tokens
                now = Point(turn, time, size, decode(changes[turn]) if turn in changes else now.findings)
            elif is_live:  # A model call's size is recorded just after the turn that it produced.
                now = now._replace(tokens=tokens)
            if points and points[-1].turn == now.turn:
                points[-1] = now
            elif is_live and (not points or points[-1][2:] != now[2:]):
                points.append(now)
        return points

    def turn_marks(self, session_id: str) -> Iterator[TurnMarks]:
        """Yield the marks of each of the session's turns, in order. Kept files are left out."""
        sql = (
            f"SELECT id, flags & {Flag.COMPACTION}, corrects FROM turns "
            f"WHERE session = (SELECT row FROM sessions WHERE id = ?) AND NOT abandoned AND NOT {ARTIFACT} "
            "ORDER BY seq, id"
        )
        for turn_id, is_compaction, is_correction in self._db.execute(sql, (session_id,)):
            yield TurnMarks(turn_id, bool(is_compaction), bool(is_correction))
