"""A conversation that was copied from a page, or saved as text. Labels say who is speaking."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pantheon_desktop.clients.parsing.documents import Document, content_of_file, part
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Kind, Turn

_PEOPLE = "user|human|you|me|prompt"
_AGENTS = "assistant|ai|agent|bot|model|chatgpt|gpt|claude|gemini|(?:github )?copilot|cursor|grok|response"
_NAME = rf"(?P<name>(?:(?P<person>{_PEOPLE})|{_AGENTS})(?: said| responded)?)"
# "User:", "**User:**", "**User**:", or on a line of its own "## User", "**User**" and "You said".
_LABEL = re.compile(
    rf"(?P<indent>[ \u200b]*)(?P<mark>#{{1,6}} *\*{{0,2}}|\*\*|__)?{_NAME}"
    r"(?:\*\*|__)?(?:[:：](?:\*\*|__)?\s*|(?(mark)|(?<=said))\s*$)",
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
        return (
            self if not head.startswith(("{", "[{")) and any(kind == "prompt" for kind, _ in messages(head)) else None
        )

    def parts(self, path: Path) -> Iterator[Part]:
        yield part(lambda: conversation(content_of_file(path).decode("utf-8-sig")))


def conversation(text: str, known_by: int = 2) -> Document | None:
    """It is known by its first messages, and each turn by the one before, so a longer copy adds only what is new."""
    turns = list(messages(text))
    said = [" ".join(words.split()) for kind, words in turns if kind != "other"]
    if not said:
        return None
    key = session = derive_id(*said[:known_by], *[""] * (known_by - max(2, len(said))))
    now, entries = datetime.now(UTC), []
    for kind, words in turns:
        content = " ".join(words.split())
        entries.append(Entry(key=key, content=content, turns=[Turn(kind=kind, text=words)], time=now))
        key = key if kind == "other" else derive_id(key, content)
    return Document(Identity(f"pasted-{session}", ""), entries)


def messages(text: str) -> Iterator[tuple[Kind, str]]:
    lines = re.split(r"\r\n?|\n", text.replace("\xa0", " "))
    labels = _labels(lines)
    for start, end in itertools.pairwise([-1, *labels, len(lines)]):
        label = labels.get(start)
        body = [label.string[label.end() :] if label else "", *lines[start + 1 : end]]
        if words := re.sub(r"\n+-{3,}$", "", "\n".join(body).strip()):
            yield "other" if not label else "prompt" if label["person"] else "reply", words


def _labels(lines: list[str]) -> dict[int, re.Match[str]]:
    """By line. Each side has one spelling, at the margin, so that a quoted `user: root` does not start a prompt."""
    code = _fenced(lines)
    found = {at: label for at, line in enumerate(lines) if at not in code and (label := _LABEL.match(line))}
    margin = min((len(label["indent"]) for label in found.values()), default=0) + 1
    found = {at: label for at, label in found.items() if len(label["indent"]) <= margin}
    person = next((label["name"] for label in found.values() if label["person"]), "")
    agents = Counter(label["name"] for label in found.values() if not label["person"])
    agent = max(agents, key=lambda name: (_style(name) == _style(person), agents[name]), default="")
    return {at: label for at, label in found.items() if label["name"] in (person, agent)}


def _style(name: str) -> tuple[bool, bool]:
    return name.islower(), name.endswith(("said", "responded"))


def _fenced(lines: list[str]) -> set[int]:
    """The lines inside a fence. One that is never closed holds nothing."""
    inside: set[int] = set()
    opened = None
    for at, line in enumerate(lines):
        label = _LABEL.match(line)
        words = line[label.end() if label else 0 :].strip()
        if opened is not None and words.endswith("```"):
            inside.update(range(opened + 1, at + 1))
            opened = None
        elif words.startswith("```") and words.count("```") == 1:
            opened = at
    return inside
