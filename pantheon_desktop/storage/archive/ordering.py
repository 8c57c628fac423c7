"""Keeps records in the order in which they were made, even after the clock has been put back.

Where two records conflict, the later record wins. So a new record is dated after the records that the archive already
has, whatever the clock says. A turn's time comes from its client and is never changed. Its session is given a
`typed_after` fact instead, which sorts the session as if it were later.

The index stores these times as milliseconds since the epoch, and the times of namings as microseconds.
"""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import apsw
from msgspec.structs import replace

from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Fact, Naming, Note, Packet, Record, Session, Turn

_LEEWAY_MS = 2 * 60_000
"""A clock that is out by less than this is taken to be right."""
_DAY_MS = 86_400_000
_EPOCH = datetime.fromtimestamp(0, UTC)
_SESSIONS_OF_THE_SPACE = (
    "SELECT row FROM sessions WHERE space = ?1 "
    "OR space IN (SELECT id FROM spaces WHERE canonical = (SELECT canonical FROM spaces WHERE id = ?1))"
)


def dated_note(db: apsw.Connection, header: Session, note: Note) -> Note:
    """Return a new note, dated after all notes of its space, since a note can override an earlier session's note."""
    sql = f"SELECT max(time) FROM notes WHERE session IN ({_SESSIONS_OF_THE_SPACE})"
    latest_ms = db.execute(sql, (header.space,)).get or 0
    earliest_allowed = _EPOCH + timedelta(milliseconds=latest_ms + 1)
    return replace(note, time=max(note.time, earliest_allowed))


def dated_packet(db: apsw.Connection, header: Session, packet: Packet) -> Packet:
    """Return a new packet, dated no earlier than the space's packets and prompts. Packets are dated to the second."""
    sql = f"SELECT max(time) FROM packets WHERE session IN ({_SESSIONS_OF_THE_SPACE})"
    last_packet_ms = db.execute(sql, (header.space,)).get or 0

    typed = "max(typed, typed_after)"
    sql = f"SELECT max({typed}) FROM sessions WHERE row IN ({_SESSIONS_OF_THE_SPACE}) AND {typed} BETWEEN ?2 AND ?3"
    last_future_prompt_ms = db.execute(sql, (header.space, *_near_future_ms())).get or 0

    latest_ms = max(last_packet_ms, last_future_prompt_ms)
    if packet.time.timestamp() * 1000 >= latest_ms:
        return packet
    return replace(packet, time=_EPOCH + timedelta(seconds=latest_ms // 1000 + 1))


def dated_naming(db: apsw.Connection, naming: Naming) -> Naming:
    """Return a new naming, dated after the namings of all spaces, since merged spaces share their namings."""
    latest_microseconds = db.execute("SELECT max(time) FROM namings").get or 0
    earliest_allowed = _EPOCH + timedelta(microseconds=latest_microseconds + 1)
    return replace(naming, time=max(naming.time, earliest_allowed))


def typed_after_fact(db: apsw.Connection, header: Session, new_records: Sequence[Record]) -> Fact | None:
    """Return the fact that makes a session the latest, or None if the session needs no such fact.

    A main session needs it if the user has just typed in it while a session or a packet is dated in the future.
    """
    prompt = _last_prompt(new_records)
    if header.parent or not prompt or not prompt.time:
        return None
    now_ms = time.time() * 1000
    typed_ms = prompt.time.timestamp() * 1000
    if not now_ms - _DAY_MS < typed_ms < now_ms + _LEEWAY_MS:
        return None

    sort_time_ms = max(_time_after_future_packets(db), _time_after_future_sessions(db, typed_ms, now_ms))
    if not sort_time_ms:
        return None
    return Fact(id=derive_id("fact", "typed_after", prompt.id), seq=prompt.seq, name="typed_after", value=sort_time_ms)


def _last_prompt(records: Sequence[Record]) -> Turn | None:
    for record in reversed(records):
        if isinstance(record, Turn) and record.kind == "prompt":
            return record
    return None


def _time_after_future_packets(db: apsw.Connection) -> int:
    """Return the time that sorts a prompt after the packets that are dated in the future, or 0 if there are none."""
    latest_ms = db.execute("SELECT max(time) FROM packets WHERE time BETWEEN ? AND ?", _near_future_ms()).get
    return latest_ms + 1 if latest_ms else 0


def _time_after_future_sessions(db: apsw.Connection, typed_ms: float, now_ms: float) -> int:
    """Return the time that sorts a prompt after the sessions that are dated in the future, or 0 if it needs none."""
    latest_session: tuple[int, int, int] | None = db.execute(
        "SELECT max(updated, typed_after), updated, touched / 1000 FROM sessions "
        "WHERE parent IS NULL AND max(updated, typed_after) BETWEEN ? AND ? ORDER BY 1 DESC, 2 DESC LIMIT 1",
        _near_future_ms(),
    ).get
    if not latest_session:
        return 0
    sort_time_ms, updated_ms, archived_ms = latest_session

    if typed_ms + _LEEWAY_MS < archived_ms <= now_ms + _LEEWAY_MS:
        return 0  # By the present clock the prompt is older than that session, and was only found late.
    if updated_ms > now_ms + _LEEWAY_MS:
        return sort_time_ms + 1
    # All sessions typed in since the clock changed share one sort time, and their own times order them.
    return sort_time_ms


def _near_future_ms() -> tuple[float, float]:
    """Return the start and end of the times that show that the clock was put back.

    A session that is dated later still is listed last, so nothing has to be sorted after it.
    """
    now_ms = time.time() * 1000
    return now_ms + _LEEWAY_MS, now_ms + _DAY_MS
