"""Generates the archive and the session files that the window's benchmark runs on."""

import itertools
import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.records import Fact, Session, Space, Turn
from pantheon_desktop.storage.archive import Archive

LONG_SESSION_ID = derive_id("session", "0")

_SPACES = 40
_CLIENTS = ("claude-code", "codex", "pi")
_HOURS_BETWEEN_SESSIONS = 1.7
_SHORT_SESSION_TURNS = 6
_MAX_CALLS_PER_EXCHANGE = 9
_MAX_TURNS_PER_EXCHANGE = 2 + 2 * _MAX_CALLS_PER_EXCHANGE  # A prompt, a reply, and each call with its result.

# The context grows with each turn, and drops back whenever it has grown by the range.
_MIN_CONTEXT_TOKENS = 20_000
_CONTEXT_RANGE_TOKENS = 160_000
_TOKENS_PER_TURN = 37

_STEMS = ("cart", "tax", "mail", "auth", "feed", "log", "pay", "ship", "user", "order")
_SUFFIXES = ("", "s", "_id", "Job", "Queue")
_NAMES = [stem + suffix for stem, suffix in itertools.product(_STEMS, _SUFFIXES)]
_COMMON_WORDS = ("the", "is", "now", "and")
_SHARE_OF_NAMES = 0.4

_SESSION_FILE_BYTES = 1_000_000
_SESSION_FILES_SEED = 2


def build_archive(locations: Locations, session_count: int, long_session_turns: int) -> None:
    """Write sessions straight into the archive, since scanning is another benchmark's subject.

    The newest session is the long one.
    """
    archive = Archive(locations)
    now = datetime.now(UTC)
    with archive.writing() as writer:
        for number in range(_SPACES):
            writer.add_place(Space(id=derive_id("space", str(number)), name=f"app-{number}", folder=f"/work/{number}"))

        for number in range(session_count):
            header = Session(
                id=derive_id("session", str(number)),
                client=_CLIENTS[number % len(_CLIENTS)],
                native_id=f"native-{number}",
                space=derive_id("space", str(number % _SPACES)),
                cwd="/work",
            )
            turn_count = long_session_turns if number == 0 else _SHORT_SESSION_TURNS
            end = now - timedelta(hours=number * _HOURS_BETWEEN_SESSIONS)
            writer.append(header, _session_records(number, turn_count, end))
    archive.seal_and_commit("The benchmark's sessions")


def write_hidden_sessions(home: Path, megabytes: int) -> Path:
    """Write session files of 1 MB each where the tray does not look, and return the folder to rename to `.claude`."""
    rng = random.Random(_SESSION_FILES_SEED)
    other_home = home / "hidden"
    for number in range(megabytes):
        name = str(time.time())  # The sessions must also be new to an archive that is kept from an earlier run.
        session = ClaudeTranscript(other_home, f"/work/{number}", name, datetime.now(UTC) - timedelta(days=1))
        while session.path.stat().st_size < _SESSION_FILE_BYTES:
            session.prompt(_prose(rng, words=20))
            session.run("make test", _prose(rng, words=3000))
    return other_home / ".claude"


def _session_records(number: int, turn_count: int, end: datetime) -> list[Turn | Fact]:
    """Return about `turn_count` turns, one second apart, with the context's size after each of the agent's turns."""
    rng = random.Random(number)
    exchange_count = max(1, turn_count // _MAX_TURNS_PER_EXCHANGE)
    call_count = min(_MAX_CALLS_PER_EXCHANGE, turn_count // 2 - 1)
    turns: list[Turn] = []
    for _ in range(exchange_count):
        turns += _exchange(rng, call_count)

    records: list[Turn | Fact] = []
    for index, turn in enumerate(turns):
        turn.id = derive_id(str(number), str(index))
        turn.parent = turns[index - 1].id if index else None
        turn.time = end - timedelta(seconds=len(turns) - index)
        turn.seq = round(turn.time.timestamp() * 1000)
        records.append(turn)
        if turn.kind in ("tool_call", "reply"):
            tokens = _MIN_CONTEXT_TOKENS + (index * _TOKENS_PER_TURN) % _CONTEXT_RANGE_TOKENS
            records.append(Fact(id=turn.id, seq=turn.seq + 1, name="tokens", value=tokens))
    return records


def _exchange(rng: random.Random, call_count: int) -> Iterator[Turn]:
    """Yield a prompt, some edits with their results, and a reply in Markdown."""
    yield Turn(kind="prompt", text=f"Fix {_prose(rng, words=20)}.")
    for _ in range(call_count):
        yield from _edit(rng)

    functions = [f"def {rng.choice(_NAMES)}(x):\n    return x + {number}" for number in range(rng.randint(1, 12))]
    code = "\n".join(functions)
    paragraph = _prose(rng, words=60)
    bullet = _prose(rng, words=12)
    yield Turn(kind="reply", text=f"**Done.** {paragraph}\n\n- {bullet}\n\n```python\n{code}\n```")


def _edit(rng: random.Random) -> Iterator[Turn]:
    """Yield a call that edits one line of a file, and the call's result."""
    call_id = derive_id(str(rng.random()))
    path = f"src/{rng.choice(_NAMES)}.py"
    diff = f"{path}\n@@\n-{_prose(rng, words=9)}\n+{_prose(rng, words=9)}"
    yield Turn(kind="tool_call", tool="Edit", action="edit", subject=path, files=(path,), call=call_id, text=diff)

    lines = [_prose(rng, words=10) for _ in range(rng.randint(1, 20))]
    yield Turn(kind="tool_result", call=call_id, text="\n".join(lines))


def _prose(rng: random.Random, *, words: int) -> str:
    return " ".join(_word(rng) for _ in range(words))


def _word(rng: random.Random) -> str:
    is_name = rng.random() < _SHARE_OF_NAMES
    return rng.choice(_NAMES if is_name else _COMMON_WORDS)
