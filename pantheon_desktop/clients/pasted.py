"""A conversation that was copied from a page, or saved as text. Labels say who is speaking."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pantheon_desktop.clients.documents import Document, content_of_file, part
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.ids import derive_id
from pantheon_desktop.records import Kind, Turn

_PEOPLE = "user|human|you|me|prompt"
_AGENTS = "assistant|ai|agent|bot|model|chatgpt|gpt|claude|gemini|(?:github )?copilot|cursor|grok|response"
_NAME = rf"(?:(?P<person>{_PEOPLE})|{_AGENTS})(?: said| responded)?"
# "User:", "**User:**", "**User**:", or on a line of its own "## User", "**User**" and "You said".
_LABEL = re.compile(
    rf"(?:(?P<mark>#{{1,6}} *\*{{0,2}}|\*\*|__)?{_NAME}(?:\*\*|__)?(?:[:：](?:\*\*|__)?\s*|(?(mark)|(?<=said))\s*$))",
    re.IGNORECASE,
)


class Pasted(Client):
    name = "chat"
    label = "Pasted text"

    def roots(self) -> list[Path]:
        return []

    def is_source(self, path: Path) -> bool:
        return False

    def importer(self, path: Path, head: str) -> Client | None:
        return self if not head.startswith(("{", "[{")) and any(kind == "prompt" for kind, _ in _turns(head)) else None

    def parts(self, path: Path) -> Iterator[Part]:
        yield part(lambda: conversation(content_of_file(path).decode("utf-8-sig")))


def conversation(text: str) -> Document | None:
    """It is known by its first exchange, and each turn by the one before, so a longer copy adds only what is new."""
    turns = list(_turns(text))
    said = [" ".join(words.split()) for kind, words in turns if kind != "other"]
    if not said:
        return None
    key = session = derive_id(*said[:2])
    now, entries = datetime.now(UTC), []
    for kind, words in turns:
        content = " ".join(words.split())
        entries.append(Entry(key=key, content=content, turns=[Turn(kind=kind, text=words)], time=now))
        key = key if kind == "other" else derive_id(key, content)
    return Document(Identity(f"pasted-{session}", ""), entries)


def _turns(text: str) -> Iterator[tuple[Kind, str]]:
    kind: Kind = "other"
    lines: list[str] = []
    is_code = False
    for line in [*re.split(r"\r\n?|\n", text.replace("\xa0", " ")), None]:
        label = None if is_code or line is None else _LABEL.match(line.lstrip(" \u200b"))
        if label or line is None:
            if words := re.sub(r"\n+-{3,}$", "", "\n".join(lines).strip()):
                yield kind, words
            kind, lines = "prompt" if label and label["person"] else "reply", []
        if line is not None:
            lines.append(label.string[label.end() :] if label else line)
            is_code ^= lines[-1].lstrip().startswith("```") and lines[-1].count("```") == 1
