"""Fits a thread to a model's window: gathered newest first, and shown in order."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Turn
from pantheon_desktop.core.text import counted, size
from pantheon_desktop.knowledge.consult.providers import Message

_FOR_FILES, _FOR_THE_BACKGROUND, _FOR_ONE_TURN = 0.4, 0.25, 0.25
_ROOM_FOR_NOTES = 300


class Request(NamedTuple):
    messages: list[Message]
    left_out: list[str]
    """Each as a phrase for the asker."""


def request(background: str, turns: Sequence[Turn], files: Mapping[str, str], room: int, model: str) -> Request:
    """The last turn is the new question. `files` has each file's latest copy, and `model` is who will answer."""
    *earlier, question = turns
    if size(question.text) > room - _ROOM_FOR_NOTES:
        raise PantheonError(f"The prompt is too long for {model}, which takes about {room // 3:,} tokens of it.")
    room -= size(question.text) + _ROOM_FOR_NOTES
    background = _shortened(background, int(room * _FOR_THE_BACKGROUND))
    attached, unsent = _files_by_turn(turns, files, int(room * _FOR_FILES))
    if too_large := [name for name in question.files if name in unsent]:
        raise PantheonError(f"{too_large[0]} does not fit the window of {model}, so nothing was sent.")
    room -= size(background) + sum(size(block) for blocks in attached.values() for block in blocks)
    texts = [_spoken(turn, model) for turn in earlier]
    if sum(map(size, texts)) > room:  # So that one huge turn does not hide those before it.
        texts = [_shortened(text, int(room * _FOR_ONE_TURN)) for text in texts]
    first = len(texts)
    while first and size(texts[first - 1]) <= room:
        first -= 1
        room -= size(texts[first]) + 2
    left_out = [counted(first, "earlier turn")] * bool(first) + unsent
    opening = [background, f"[Left out for room: {', '.join(left_out)[:200]}]" * bool(left_out)]
    opening += [block for at in range(first) for block in attached.get(at, ())]
    messages = [Message("user", "\n\n".join(filter(None, opening)))]
    for at, text in list(enumerate([*texts, question.text]))[first:]:
        messages.append(
            Message("assistant" if turns[at].kind == "reply" else "user", "\n\n".join([*attached.get(at, ()), text]))
        )
    return Request(_alternating(messages), left_out)


def _files_by_turn(
    turns: Sequence[Turn], files: Mapping[str, str], room: int
) -> tuple[dict[int, list[str]], list[str]]:
    """Each once, at its newest reference. One that does not fit leaves the room to others."""
    attached: dict[int, list[str]] = {}
    seen, unsent = set(), []
    references = [(at, name) for at in reversed(range(len(turns))) for name in turns[at].files]
    for at, name in references:
        if name not in seen:
            seen.add(name)
            block = f"<file path={name!r}>\n{files.get(name)}\n</file>"
            if name in files and size(block) <= room:
                attached.setdefault(at, []).append(block)
                room -= size(block) + 2
            else:
                unsent.append(name)
    return attached, unsent


def _spoken(turn: Turn, model: str) -> str:
    return f"[Answered by {turn.tool}]\n{turn.text}" if turn.kind == "reply" and turn.tool != model else turn.text


def _shortened(text: str, limit: int) -> str:
    """Its start and its end."""
    data, half = text.encode(), max(0, limit - 40) // 2
    if len(data) <= limit:
        return text
    ends = (piece.decode(errors="ignore") for piece in (data[:half], data[len(data) - half :]))
    return f"\n[… {len(data) - 2 * half:,} bytes left out …]\n".join(ends)


def _alternating(messages: list[Message]) -> list[Message]:
    """Some APIs refuse two messages of one role in a row."""
    joined: list[Message] = []
    for message in (message for message in messages if message.text):
        if joined and joined[-1].role == message.role:
            message = Message(message.role, f"{joined.pop().text}\n\n{message.text}")
        joined.append(message)
    return joined
