"""Aider: one Markdown file in each project, with all of its sessions. Nothing in it is escaped."""

import itertools
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.documents import Document, content_of_file, part
from pantheon_desktop.clients.parsing.tool_calls import tool_call
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Kind, Turn

_START = re.compile(r"^# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)$", re.MULTILINE)
_OWN_COMMAND = re.compile(r"!|/(?!(?:ask|code|architect|context)\s+\S)[a-z-]+(?:\s|$)|<blank>$")
_SHELL_COMMAND = re.compile(r"(?:!|/run |/test |/(?=git ))\s*(\S.*)", re.DOTALL)
_MODEL_ERROR = re.compile(r"(?:\w+Error: )?litellm\.\w+Error: ")
_TOKENS = re.compile(r"^Tokens: ([\d.,]+)(k?) sent", re.MULTILINE)
_MODEL = re.compile(r"^(?:Main model|Models?): (\S+)", re.MULTILINE)
_APPLIED = re.compile(r"^Applied edit to (.+)$", re.MULTILINE)


class Aider(Client):
    name = "aider"
    label = "Aider"
    revision = 2
    folder_variables = ("AIDER_CHAT_HISTORY_FILE",)
    has_tools = False
    project_files = (".aider.chat.history.md",)

    def roots(self) -> list[Path]:
        return [moved.parent] if (moved := _moved()).is_absolute() else []

    def enters(self, folder: Path) -> bool:
        return False

    def is_source(self, path: Path) -> bool:
        return path.name in (*self.project_files, _moved().name)

    def holds_many(self, path: Path) -> bool:
        return True

    def parts(self, path: Path) -> Iterator[Part]:
        _, *pieces = _START.split(content_of_file(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n"))
        for started, text in reversed(list(zip(pieces[::2], pieces[1::2], strict=True))):
            if first := re.search("^#### (.*)", text, re.MULTILINE):  # Many launches have no input at all.
                name = f"{started.replace(' ', 'T')}-{derive_id(first[1].strip())[:4]}"
                yield part(
                    partial(_read, Identity(name, str(path.parent)), started, text), name, derive_id(text.strip())
                )

    def importer(self, path: Path, head: str) -> Client | None:
        return self if head.startswith("# aider chat started at ") else None


def _moved() -> Path:
    return Path(os.environ.get("AIDER_CHAT_HISTORY_FILE", "")).expanduser()


def _read(identity: Identity, started: str, text: str) -> Document:
    time = datetime.fromisoformat(started).astimezone(UTC)  # It is local, and the only time in the session.
    entries = []
    for number, (kind, words) in enumerate(_blocks(text)):
        entry = Entry(key=f"{identity.native_id}/{number}", content=words, time=time)
        entry.turns = [Turn(kind="other" if kind == "prompt" and _OWN_COMMAND.match(words) else kind, text=words)]
        entry.turns[0].details = _details_of(kind, words)
        if kind == "other":
            edits = enumerate(_APPLIED.findall(words))
            entry.turns += [tool_call("edit", "edit", f"{entry.key}/{at}", {"path": path}) for at, path in edits]
            if model := _MODEL.search(words):
                entry.facts["model"] = model[1]
            if sent := _TOKENS.search(words):
                entry.facts["tokens"] = round(float(sent[1].replace(",", "")) * (1000 if sent[2] else 1))
        entries.append(entry)
    return Document(identity, entries)


def _details_of(kind: Kind, words: str) -> details.Details:
    if kind == "prompt" and (command := _SHELL_COMMAND.match(words)):
        return (details.user_command(command[1]),)
    if kind == "other" and _MODEL_ERROR.match(words):
        return (details.failure(words),)
    if kind == "other" and words.startswith("^C"):
        return (details.INTERRUPTION,)
    return ()


def _blocks(text: str) -> Iterator[tuple[Kind, str]]:
    """Aider's own lines end in two spaces, which tells them from a heading or a quotation of the model's."""
    is_marked = "  \n" in text  # An editor may have stripped them.

    def speaker(line: str) -> Kind:
        is_own = line.endswith("  ") or not is_marked
        return (
            "prompt" if is_own and line.startswith("####") else "other" if is_own and line.startswith(">") else "reply"
        )

    for kind, lines in itertools.groupby(text.split("\n"), speaker):
        prefix = {"prompt": "^#### ?", "other": "^> ?"}.get(kind)
        bare = [re.sub(prefix, "", line).rstrip() if prefix else line for line in lines]
        # Notices come one by one, with pauses for the user's answer, and a turn must not change once it is read.
        yield from (
            (kind, words) for text in (bare if kind == "other" else ["\n".join(bare)]) if (words := text.strip())
        )
