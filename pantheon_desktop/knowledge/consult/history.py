"""Fits a thread into a model's context window. The newest turns and files are kept, and are sent in order."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Turn
from pantheon_desktop.core.text import counted, size_in_bytes
from pantheon_desktop.knowledge.consult.providers import REQUEST_BYTES_PER_TOKEN, Message

# The largest shares of the room that is left beside the question.
_FILES_SHARE = 0.4
_BACKGROUND_SHARE = 0.25
_SINGLE_TURN_SHARE = 0.25

_OMISSION_NOTE_BYTES = 300
"""The room that is reserved for telling the model what was left out."""
_MAX_OMISSION_LIST_CHARACTERS = 200
_CUT_MARKER_BYTES = 40
_SEPARATOR = "\n\n"


class Request(NamedTuple):
    """The messages to send to a model, and what did not fit in them."""

    messages: list[Message]
    left_out: list[str]
    """Phrases for the asker, such as "3 earlier turns" or a file's name."""


class _Attachments(NamedTuple):
    """The files of a thread, divided into those that fit and those that do not."""

    blocks_by_turn: dict[int, list[str]]
    """The quoted files to send with each turn, by the turn's index."""
    left_out: list[str]

    @property
    def total_bytes(self) -> int:
        return sum(size_in_bytes(block) for blocks in self.blocks_by_turn.values() for block in blocks)


def build_request(
    background: str, turns: Sequence[Turn], files: Mapping[str, str], max_bytes: int, model_label: str
) -> Request:
    """Return the request that asks a thread's last turn, with as much of the thread as fits.

    `files` has the latest text of each file, by name. Raises PantheonError if the question, or a file that the
    question refers to, does not fit.
    """
    *earlier_turns, question = turns
    room = max_bytes - size_in_bytes(question.text) - _OMISSION_NOTE_BYTES
    if room < 0:
        max_tokens = max_bytes // REQUEST_BYTES_PER_TOKEN
        raise PantheonError(f"The prompt is too long for {model_label}, which accepts about {max_tokens:,} tokens.")

    background = _cut_middle(background, int(room * _BACKGROUND_SHARE))
    attachments = _attach_files(turns, files, int(room * _FILES_SHARE))
    for name in question.files:
        if name in attachments.left_out:
            raise PantheonError(f"{name} does not fit the window of {model_label}, so nothing was sent.")
    room -= size_in_bytes(background) + attachments.total_bytes

    earlier_texts = [_attributed_text(turn, model_label) for turn in earlier_turns]
    kept_texts = _newest_that_fit(earlier_texts, room)
    dropped_count = len(earlier_texts) - len(kept_texts)
    left_out = list(attachments.left_out)
    if dropped_count:
        left_out.insert(0, counted(dropped_count, "earlier turn"))

    messages = [_opening_message(background, left_out, attachments, dropped_count)]
    for index, text in enumerate([*kept_texts, question.text], start=dropped_count):
        blocks = attachments.blocks_by_turn.get(index, [])
        is_reply = turns[index].kind == "reply"
        messages.append(Message("assistant" if is_reply else "user", _SEPARATOR.join([*blocks, text])))
    return Request(_merge_repeated_roles(messages), left_out)


def _attach_files(turns: Sequence[Turn], files: Mapping[str, str], room: int) -> _Attachments:
    """Attach each file once, to the newest turn that refers to it. A file that does not fit uses no room."""
    attachments = _Attachments({}, [])
    for name, index in _newest_references(turns).items():
        block = f"<file path={name!r}>\n{files.get(name)}\n</file>"
        if name in files and size_in_bytes(block) <= room:
            attachments.blocks_by_turn.setdefault(index, []).append(block)
            room -= size_in_bytes(block) + len(_SEPARATOR)
        else:
            attachments.left_out.append(name)
    return attachments


def _newest_references(turns: Sequence[Turn]) -> dict[str, int]:
    """Return the index of the newest turn that refers to each file, newest first."""
    references: dict[str, int] = {}
    for index in reversed(range(len(turns))):
        for name in turns[index].files:
            references.setdefault(name, index)
    return references


def _attributed_text(turn: Turn, model_label: str) -> str:
    """Return a turn's text, headed by its author if another model wrote it."""
    if turn.kind == "reply" and turn.tool != model_label:
        return f"[Answered by {turn.tool}]\n{turn.text}"
    return turn.text


def _newest_that_fit(texts: list[str], room: int) -> list[str]:
    """Return the last texts that fit in `room` bytes, in order."""
    if sum(size_in_bytes(text) for text in texts) > room:
        # Otherwise one huge turn would crowd out all the turns before it.
        texts = [_cut_middle(text, int(room * _SINGLE_TURN_SHARE)) for text in texts]

    kept = []
    for text in reversed(texts):
        if size_in_bytes(text) > room:
            break
        kept.append(text)
        room -= size_in_bytes(text) + len(_SEPARATOR)
    return kept[::-1]


def _opening_message(background: str, left_out: list[str], attachments: _Attachments, dropped_count: int) -> Message:
    """Return a message with the background, a note of what was left out, and the files of the dropped turns."""
    parts = []
    if background:
        parts.append(background)
    if left_out:
        listing = ", ".join(left_out)[:_MAX_OMISSION_LIST_CHARACTERS]
        parts.append(f"[Left out for room: {listing}]")
    for index in range(dropped_count):
        parts += attachments.blocks_by_turn.get(index, [])
    return Message("user", _SEPARATOR.join(parts))


def _cut_middle(text: str, max_bytes: int) -> str:
    """Return a text that fits as it is. Otherwise return its start and its end, around a marker."""
    data = text.encode()
    if len(data) <= max_bytes:
        return text

    half = max(0, max_bytes - _CUT_MARKER_BYTES) // 2
    start = data[:half].decode(errors="ignore")
    end = data[len(data) - half :].decode(errors="ignore")
    return f"{start}\n[… {len(data) - 2 * half:,} bytes left out …]\n{end}"


def _merge_repeated_roles(messages: list[Message]) -> list[Message]:
    """Drop empty messages and join neighbours of the same role, since some APIs require the roles to alternate."""
    merged: list[Message] = []
    for message in messages:
        if not message.text:
            continue
        if merged and merged[-1].role == message.role:
            merged[-1] = Message(message.role, merged[-1].text + _SEPARATOR + message.text)
        else:
            merged.append(message)
    return merged
