"""Reads a conversation that was copied from a page, or saved as text. A label at a line's start says who is speaking.

For example:

    User: Name it.
    Assistant: Try "tides".
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pantheon_desktop.clients.parsing.documents import Document, document_part, read_whole_file
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Kind, Turn

# "User:", "**User:**", "**User**:", or on a line of its own "## User", "**User**" and "You said".
_LABEL = re.compile(
    r"""
    (?P<indent>[ \u200b]*)
    (?P<markup>\#{1,6}[ ]*\*{0,2}|\*\*|__)?     # A heading, or bold type.
    (?P<name>
        (?:
            (?P<person>user|human|you|me|prompt)
          | assistant|ai|agent|bot|model|chatgpt|gpt|claude|gemini|(?:github[ ])?copilot|cursor|grok|response
        )
        (?:[ ]said|[ ]responded)?
    )
    (?:\*\*|__)?
    (?:
        [:：](?:\*\*|__)?\s*                    # A colon,
      | (?(markup)|(?<=said))\s*$               # or the line's end, if there was markup or "said".
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LINE_BREAK = re.compile(r"\r\n?|\n")
_TRAILING_RULE = re.compile(r"\n+-{3,}$")  # The "---" between two messages.
_CODE_FENCE = "```"
_OPENING_MESSAGES = 2
_MARGIN_TOLERANCE_CHARACTERS = 1


class Pasted(Client):
    """The importer of conversations in plain text."""

    name = "chat"
    label = "Pasted text"

    def roots(self) -> list[Path]:
        return []

    def is_source(self, path: Path) -> bool:
        return False

    def importer_for(self, path: Path, head: str) -> Client | None:
        if head.startswith(("{", "[{")):
            return None
        has_a_prompt = any(kind == "prompt" for kind, _ in split_messages(head))
        return self if has_a_prompt else None

    def parts(self, path: Path) -> Iterator[Part]:
        yield document_part(lambda: read_conversation(read_whole_file(path).decode("utf-8-sig")))


def read_conversation(text: str, known_by: int = _OPENING_MESSAGES) -> Document | None:
    """Read a conversation as a session, or return None if it has no labelled message.

    The text has no ids. So the session's id is derived from its first `known_by` messages, and each entry's key from
    the messages before it. A longer copy of the same conversation then adds only what is new.
    """
    all_messages = list(split_messages(text))
    labelled = [_collapse_spaces(words) for kind, words in all_messages if kind != "other"]
    if not labelled:
        return None

    # The padding gives each `known_by` another id, even when the conversation has no more messages to add.
    padding = [""] * (known_by - max(_OPENING_MESSAGES, len(labelled)))
    session_id = derive_id(*labelled[:known_by], *padding)

    now = datetime.now(UTC)
    entries = []
    key = session_id
    for kind, words in all_messages:
        content = _collapse_spaces(words)
        entries.append(Entry(key=key, content=content, turns=[Turn(kind=kind, text=words)], time=now))
        if kind != "other":
            key = derive_id(key, content)
    return Document(Identity(f"pasted-{session_id}", cwd=""), entries)


def split_messages(text: str) -> Iterator[tuple[Kind, str]]:
    """Yield the kind and the text of each message that is not empty. Text before the first label is "other"."""
    lines = _LINE_BREAK.split(text.replace("\xa0", " "))
    labels = _find_labels(lines)
    boundaries = [*labels, len(lines)]

    if preamble := _message_text(lines[: boundaries[0]]):
        yield "other", preamble

    for start, end in itertools.pairwise(boundaries):
        label = labels[start]
        first_line = lines[start][label.end() :]
        kind: Kind = "prompt" if label["person"] else "reply"
        if words := _message_text([first_line, *lines[start + 1 : end]]):
            yield kind, words


def _message_text(lines: list[str]) -> str:
    return _TRAILING_RULE.sub("", "\n".join(lines).strip())


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def _find_labels(lines: list[str]) -> dict[int, re.Match[str]]:
    """Return the labels that start a message, by the index of their line.

    A label counts only outside code, at the margin, and in its speaker's one spelling. So a quoted `user: root` does
    not start a prompt.
    """
    code_lines = _fenced_lines(lines)
    candidates = {}
    for index, line in enumerate(lines):
        label = _LABEL.match(line)
        if label and index not in code_lines:
            candidates[index] = label

    margin = min((len(label["indent"]) for label in candidates.values()), default=0)
    max_indent = margin + _MARGIN_TOLERANCE_CHARACTERS
    at_margin = {index: label for index, label in candidates.items() if len(label["indent"]) <= max_indent}

    speakers = _speaker_names(list(at_margin.values()))
    return {index: label for index, label in at_margin.items() if label["name"] in speakers}


def _speaker_names(labels: list[re.Match[str]]) -> tuple[str, str]:
    """Return how the person's label and the agent's label are spelled.

    The person's is the first that appears. The agent's is the commonest, preferring a name in the person's style.
    """
    person = next((label["name"] for label in labels if label["person"]), "")
    agent_counts = Counter(label["name"] for label in labels if not label["person"])

    def rank(name: str) -> tuple[bool, int]:
        return _have_same_style(name, person), agent_counts[name]

    return person, max(agent_counts, key=rank, default="")


def _have_same_style(name: str, other: str) -> bool:
    """Return whether two labels are written alike, as "You said" and "ChatGPT said" are."""
    verbs = ("said", "responded")
    return name.islower() == other.islower() and name.endswith(verbs) == other.endswith(verbs)


def _fenced_lines(lines: list[str]) -> set[int]:
    """Return the indexes of the lines inside code fences. A fence that is never closed holds no lines."""
    fenced: set[int] = set()
    opening_index = None
    for index, line in enumerate(lines):
        label = _LABEL.match(line)
        after_label = line[label.end() :] if label else line
        words = after_label.strip()

        if opening_index is not None and words.endswith(_CODE_FENCE):
            fenced.update(range(opening_index + 1, index + 1))
            opening_index = None
        elif words.startswith(_CODE_FENCE) and words.count(_CODE_FENCE) == 1:
            opening_index = index
    return fenced
