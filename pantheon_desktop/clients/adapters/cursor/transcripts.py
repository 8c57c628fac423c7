"""Reads the transcripts that Cursor's agent writes, which are JSON lines or plain text.

A `.jsonl` transcript has a line for each message:

    {"role": "assistant", "message": {"content": [{"type": "text", "text": "Building."}]}}

A `.txt` transcript looks like this:

    user:
    <user_query>Build it</user_query>

    assistant:
    Building.
    [Tool call] Shell
      command: make
"""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from pantheon_desktop.clients.adapters.cursor.agent_messages import message_entries
from pantheon_desktop.clients.folders import utf8_stem
from pantheon_desktop.clients.parsing.content import get_nested
from pantheon_desktop.clients.parsing.documents import Document, read_json_lines, read_whole_file
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Entry, Identity

TRANSCRIPTS_FOLDER = "agent-transcripts"

_ROLE_HEADING = re.compile(r"^(user|assistant):[ \t]*$\n?", re.MULTILINE)
# A label in brackets. Its body is the rest of the line, and the indented lines after it.
_LABELLED_BLOCK = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?(.*(?:\n[ \t].*|\n(?=\n[ \t]))*)", re.MULTILINE)
# "  name: value", where the value runs until the next argument.
_ARGUMENT = re.compile(r"^  (\w+): (.*(?:\n(?!  \w+: ).*)*)", re.MULTILINE)
# The "c-" in "c-work-shop".
_DRIVE_IN_SLUG = re.compile(r"([a-zA-Z])-+")


def read_transcript(path: Path) -> Document:
    """Read a transcript of either format."""
    closing_entry = Entry()  # Carries any report of damage.
    messages = _text_messages(path) if path.suffix == ".txt" else _json_messages(path, closing_entry)

    parent = utf8_stem(path.parent.parent) if path.parent.name == "subagents" else None
    identity = Identity(utf8_stem(path), _find_cwd(path), parent)
    return Document(identity, [*message_entries(identity, list(messages), path), closing_entry])


def _json_messages(path: Path, damage: Entry) -> Iterator[Json]:
    for record in read_json_lines(path, _is_message, damage):
        if _is_message(record):
            yield {"role": record["role"], "content": get_nested(record, "message", "content")}


def _is_message(record: Json) -> bool:
    return "role" in record


def _text_messages(path: Path) -> Iterator[Json]:
    """Yield the messages of a plain-text transcript, in the shape that a JSON transcript has."""
    transcript = read_whole_file(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    _preamble, *pieces = _ROLE_HEADING.split(transcript)
    for role, text in zip(pieces[::2], pieces[1::2], strict=True):
        blocks = _assistant_blocks(text) if role == "assistant" else [_text_block(text)]
        yield {"role": role, "content": blocks}


def _assistant_blocks(text: str) -> list[Json]:
    """Split an assistant's message into its labelled blocks and the text around them."""
    blocks = []
    position = 0
    for labelled in _LABELLED_BLOCK.finditer(text):
        blocks.append(_text_block(text[position : labelled.start()]))
        blocks.append(_labelled_block(label=labelled[1], body=labelled[2]))
        position = labelled.end()
    blocks.append(_text_block(text[position:]))
    return blocks


def _text_block(text: str) -> Json:
    return {"type": "text", "text": text.strip()}


def _labelled_block(label: str, body: str) -> Json:
    if label == "Thinking":
        return {"type": "thinking", "thinking": body}
    if label == "Tool result":
        return {"type": "tool_result", "content": body}

    name, _, argument_lines = body.partition("\n")
    arguments = dict(_ARGUMENT.findall(argument_lines))
    return {"type": "tool_use", "name": name.strip(), "input": arguments or argument_lines}


def _find_cwd(transcript: Path) -> str:
    """Return the project folder of a transcript in `SLUG/agent-transcripts/`, and otherwise an empty string."""
    for folder in transcript.parents:
        if folder.name == TRANSCRIPTS_FOLDER:
            return _resolve_slug(folder.parent.name)
    return ""


def _resolve_slug(slug: str) -> str:
    """Return the folder that a slug such as `work-my-shop` stands for, or `/SLUG` if this machine has no such folder.

    A slug has a dash for each path separator, and for some other characters too, so only the disk can tell
    `/work/my-shop` from `/work/my/shop`. The search descends into each folder whose name fits the rest of the slug.
    """
    drive = _DRIVE_IN_SLUG.match(slug) if os.name == "nt" else None
    root = Path(f"{drive[1]}:/") if drive else Path("/")
    below_root = slug[drive.end() :] if drive else slug

    candidates = [(root, below_root.lower())]
    while candidates:
        folder, rest = candidates.pop()
        if not rest:
            return str(folder)
        with contextlib.suppress(OSError):
            for child in folder.iterdir():
                child_slug = re.sub(r"[^a-z0-9]+", "-", child.name.lower()).strip("-")
                if child_slug and f"{rest}-".startswith(f"{child_slug}-") and child.is_dir():
                    candidates.append((child, rest.removeprefix(child_slug).lstrip("-")))
    return f"/{slug}"
