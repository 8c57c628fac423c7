"""Keeps things in the order in which they happened, also when the clock has been put back.

Of two records the later one holds. So a new record is dated after those that the archive has already, whatever the
clock says. A turn's time is its client's, and is never changed: its session is given a fact instead.
"""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import apsw
from msgspec.structs import replace

from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Fact, Naming, Note, Packet, Record, Session, Turn

_LEEWAY = 2 * 60_000
"""In milliseconds, as are the times in the index. A clock that is out by less is taken to be right."""
_DAY = 86_400_000
_EPOCH = datetime.fromtimestamp(0, UTC)
_SESSIONS_OF_THE_SPACE = (
    "SELECT row FROM sessions WHERE space = ?1 "
    "OR space IN (SELECT id FROM spaces WHERE canonical = (SELECT canonical FROM spaces WHERE id = ?1))"
)


def dated_note(db: apsw.Connection, header: Session, note: Note) -> Note:
    """Return a new note, dated after those of its space, since a note can override one of an earlier session."""
    sql = f"SELECT max(time) FROM notes WHERE session IN ({_SESSIONS_OF_THE_SPACE})"
    latest = db.execute(sql, (header.space,)).get or 0
    return replace(note, time=max(note.time, _EPOCH + timedelta(milliseconds=latest + 1)))


def dated_packet(db: apsw.Connection, header: Session, packet: Packet) -> Packet:
    """Return a new packet, dated no earlier than the space's packets and prompts. Packets are dated to the second."""
    sql = f"SELECT max(time) FROM packets WHERE session IN ({_SESSIONS_OF_THE_SPACE})"
    handed_off = db.execute(sql, (header.space,)).get or 0
    typed = "max(typed, typed_after)"
    sql = f"SELECT max({typed}) FROM sessions WHERE row IN ({_SESSIONS_OF_THE_SPACE}) AND {typed} BETWEEN ?2 AND ?3"
    latest = max(handed_off, db.execute(sql, (header.space, *_the_future())).get or 0)
    if packet.time.timestamp() * 1000 >= latest:
        return packet
    return replace(packet, time=_EPOCH + timedelta(seconds=latest // 1000 + 1))


def dated_naming(db: apsw.Connection, naming: Naming) -> Naming:
    """Return a new naming, dated after all others, since spaces that are joined share theirs."""
    latest = db.execute("SELECT max(time) FROM namings").get or 0
    return replace(naming, time=max(naming.time, _EPOCH + timedelta(microseconds=latest + 1)))


def typed_after(db: apsw.Connection, header: Session, new: Sequence[Record]) -> Fact | None:
    """Return the fact that puts a session first, if it was just typed in while something is dated in the future."""
    prompts = (record for record in reversed(new) if isinstance(record, Turn) and record.kind == "prompt")
    prompt = next(prompts, None)
    if header.parent or not prompt or not prompt.time:
        return None
    now, typed = time.time() * 1000, prompt.time.timestamp() * 1000
    if not now - _DAY < typed < now + _LEEWAY:
        return None
    handed_off = db.execute("SELECT max(time) FROM packets WHERE time BETWEEN ? AND ?", _the_future()).get
    after = max(_place_after_the_sessions(db, typed, now), handed_off + 1 if handed_off else 0)
    if not after:
        return None
    return Fact(id=derive_id("fact", "typed_after", prompt.id), seq=prompt.seq, name="typed_after", value=after)


def _place_after_the_sessions(db: apsw.Connection, typed: float, now: float) -> int:
    """Return the time that puts a prompt after the sessions that are dated in the future, or 0 if it needs none."""
    leader: tuple[int, int, int] | None = db.execute(
        "SELECT max(updated, typed_after), updated, touched / 1000 FROM sessions "
        "WHERE parent IS NULL AND max(updated, typed_after) BETWEEN ? AND ? ORDER BY 1 DESC, 2 DESC LIMIT 1",
        _the_future(),
    ).get
    if not leader:
        return 0
    place, updated, archived = leader
    if typed + _LEEWAY < archived <= now + _LEEWAY:  # By the present clock it was typed first, and only found late.
        return 0
    # Sessions typed in since the clock changed share one place, and their own times order them.
    return place + 1 if updated > now + _LEEWAY else place


def _the_future() -> tuple[float, float]:
    """Return the span of times that show the clock to be behind. A session dated later still is listed last."""
    now = time.time() * 1000
    return now + _LEEWAY, now + _DAY
