"""Reads and writes threads, which are conversations with other models.

A thread is a session of a client of its own, so it is stored, searched, synced and forgotten like any other session.
"""

import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from pantheon_desktop.capture.artifacts import store_artifacts
from pantheon_desktop.clients.registry import CONSULT_CLIENT
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Fact, Session, Turn
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import one_line
from pantheon_desktop.storage.archive import Reader, Writer
from pantheon_desktop.storage.index.catalog import SessionRow

ThreadState = Literal["live", "full", "expired"]

# These two documented variables override the settings, and have no PANTHEON_ prefix.
_MAX_TURNS_VARIABLE = "MAX_CONVERSATION_TURNS"
_TIMEOUT_HOURS_VARIABLE = "CONVERSATION_TIMEOUT_HOURS"
_LIMIT_CEILING = 1_000_000
"""Both limits must be below this number, which keeps the arithmetic on them from overflowing."""

_TURNS_PER_EXCHANGE = 2
_MAX_TITLE_CHARACTERS = 100


@dataclass(frozen=True, kw_only=True)
class ThreadView:
    """A thread as a listing shows it. Questions and answers both count as turns."""

    id: str
    title: str
    space: str
    model: str | None
    turns: int
    turns_left: int
    state: ThreadState
    updated: datetime | None


@dataclass(frozen=True)
class Thread:
    """The contents of a thread."""

    header: Session
    background: str = ""
    """The handoff of the session that the thread was started from, or the text of an earlier thread."""
    turns: Sequence[Turn] = ()
    """The questions and answers."""
    file_copies: Sequence[Turn] = ()
    """The archived copies of the thread's files, oldest first."""


def new_header(space_id: str, cwd: str) -> Session:
    """Return the header of a new thread, with a random id."""
    native_id = secrets.token_hex(8)
    return Session(
        id=derive_id("session", CONSULT_CLIENT, "", native_id),
        client=CONSULT_CLIENT,
        native_id=native_id,
        space=space_id,
        cwd=cwd,
    )


def read_thread(reader: Reader, row: SessionRow) -> Thread:
    """Return a thread with every turn in order of time. If two machines continued it, both branches are included."""
    turns = [turn for _, turn in reader.turns.read(reader.turns.of_session(row.header.id))]
    return Thread(
        header=row.header,
        background="".join(turn.text for turn in turns if turn.echo),
        turns=[turn for turn in turns if not turn.artifact and not turn.echo],
        file_copies=[turn for turn in turns if turn.artifact],
    )


def describe_thread(reader: Reader, row: SessionRow, settings: Settings) -> ThreadView:
    """Return the view of a thread, which says whether the thread can be continued."""
    max_turns = int(_read_limit(_MAX_TURNS_VARIABLE, settings.threads.max_turns))
    timeout = timedelta(hours=_read_limit(_TIMEOUT_HOURS_VARIABLE, settings.threads.timeout_hours))
    turn_count = _TURNS_PER_EXCHANGE * reader.turns.count_replies(row.header.id)
    turns_left = max(0, max_turns - turn_count)

    state: ThreadState
    if turns_left < _TURNS_PER_EXCHANGE:
        state = "full"
    elif not row.updated or datetime.now(UTC) - row.updated > timeout:
        state = "expired"
    else:
        state = "live"

    return ThreadView(
        id=row.header.id,
        title=row.title or "Untitled",
        space=row.space,
        model=row.model,
        turns=turn_count,
        turns_left=turns_left,
        state=state,
        updated=row.updated,
    )


def append_exchange(
    writer: Writer, reader: Reader, thread: Thread, question: Turn, answer: Turn, file_copies: list[Turn]
) -> None:
    """Store a question, its files and its answer at the end of a thread. Sets the ids and times of both turns."""
    header = thread.header
    parent, clock = writer.catalog.end_of(header.id)
    turns = [question, answer]
    if thread.background and not parent:
        turns.insert(0, Turn(kind="injected", text=thread.background, echo=True))

    for turn in turns:
        turn.time = datetime.now(UTC)
        clock = max(clock + 1, round(turn.time.timestamp() * 1000))
        turn.id = derive_id("turn", header.id, secrets.token_hex())
        turn.seq = clock
        turn.parent = parent
        parent = turn.id

    values = {"model": answer.tool}
    if not thread.turns:
        values["title"] = one_line(question.text, _MAX_TITLE_CHARACTERS)
        values["mode"] = "background"
    facts = [
        Fact(id=derive_id("fact", name, answer.id), seq=clock, name=name, value=value) for name, value in values.items()
    ]

    writer.append(header, [*turns, *facts])
    store_artifacts(writer, reader, header, file_copies)


def _read_limit(variable: str, default: int) -> float:
    """Return the number in an environment variable, or the default if the variable is not set."""
    problem = f"{variable} must be a number above 0 and below {_LIMIT_CEILING:,}."
    try:
        limit = float(os.environ.get(variable) or default)
    except ValueError:
        raise PantheonError(problem) from None
    if not 0 < limit < _LIMIT_CEILING:
        raise PantheonError(problem)
    return limit
