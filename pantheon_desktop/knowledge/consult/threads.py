"""A thread is a session of its own kind, so it is stored, searched, synced and forgotten as any other."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from pantheon_desktop.capture.artifacts import keep_artifacts
from pantheon_desktop.clients.registry import CONSULT_CLIENT
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Fact, Session, Turn
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import one_line
from pantheon_desktop.storage.archive import Reader, Writer
from pantheon_desktop.storage.index.catalog import SessionRow


@dataclass(frozen=True, kw_only=True)
class ThreadView:
    id: str
    title: str
    space: str
    model: str | None
    turns: int
    turns_left: int
    state: Literal["live", "full", "expired"]
    updated: datetime | None


@dataclass(frozen=True)
class Thread:
    header: Session
    background: str = ""
    """What it was started from."""
    turns: Sequence[Turn] = ()
    copies: Sequence[Turn] = ()
    """Of its files, oldest first."""


def new_header(space: str, cwd: str) -> Session:
    native_id = secrets.token_hex(8)
    return Session(
        id=derive_id("session", CONSULT_CLIENT, "", native_id),
        client=CONSULT_CLIENT,
        native_id=native_id,
        space=space,
        cwd=cwd,
    )


def read(reader: Reader, row: SessionRow) -> Thread:
    """With every turn in order of time: if two machines continued it, neither's are dropped."""
    turns = [turn for _, turn in reader.turns.read(reader.turns.of_session(row.header.id))]
    said = [turn for turn in turns if not (turn.artifact or turn.echo)]
    return Thread(row.header, "".join(turn.text for turn in turns if turn.echo), said, [t for t in turns if t.artifact])


def view(reader: Reader, row: SessionRow, settings: Settings) -> ThreadView:
    turns = 2 * reader.turns.count_replies(row.header.id)
    left = max(0, int(_limit("MAX_CONVERSATION_TURNS", settings.threads.max_turns)) - turns)
    hours = _limit("CONVERSATION_TIMEOUT_HOURS", settings.threads.timeout_hours)
    is_expired = not row.updated or datetime.now(UTC) - row.updated > timedelta(hours=hours)
    return ThreadView(
        id=row.header.id,
        title=row.title or "Untitled",
        space=row.space,
        model=row.model,
        turns=turns,
        turns_left=left,
        state="full" if left < 2 else "expired" if is_expired else "live",
        updated=row.updated,
    )


def extend(writer: Writer, reader: Reader, thread: Thread, question: Turn, answer: Turn, copies: list[Turn]) -> None:
    header = thread.header
    head, clock = writer.catalog.end_of(header.id)
    background = [Turn(kind="injected", text=thread.background, echo=True)] * bool(thread.background and not head)
    new: list[Turn | Fact] = []
    for turn in (*background, question, answer):
        turn.time = datetime.now(UTC)
        clock = max(clock + 1, round(turn.time.timestamp() * 1000))
        turn.id, turn.seq, turn.parent = derive_id("turn", header.id, secrets.token_hex()), clock, head
        head = turn.id
        new.append(turn)
    facts = {"model": answer.tool} | (
        {} if thread.turns else {"title": one_line(question.text, 100), "mode": "background"}
    )
    new += [
        Fact(id=derive_id("fact", name, answer.id), seq=clock, name=name, value=value) for name, value in facts.items()
    ]
    writer.append(header, new)
    keep_artifacts(writer, reader, header, copies)


def _limit(variable: str, setting: int) -> float:
    try:
        if 0 < (value := float(os.environ.get(variable) or setting)) < 10**6:
            return value
    except ValueError:
        pass
    raise PantheonError(f"{variable} must be a number above 0.")
