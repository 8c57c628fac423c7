"""Reads what the exports of ChatGPT and Claude.ai have in common.

An export is a `conversations.json`, alone or in a ZIP file. It holds a list of conversations, each of which is a tree
of messages: editing a prompt or retrying a reply starts a branch.
"""

import re
import zipfile
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from pantheon_desktop.clients.parsing.content import objects_in
from pantheon_desktop.clients.parsing.documents import (
    MAX_DOCUMENT_BYTES,
    MAX_DOCUMENT_MB,
    Document,
    document_part,
    read_whole_file,
)
from pantheon_desktop.clients.parsing.jsonl import Json, loads
from pantheon_desktop.clients.protocol import START, Client, Entry, Part

# conversations.json, or export/conversations-001.json
_CONVERSATIONS_FILE = re.compile(r"(?:[^/]+/)*conversations(?:-\d+)?\.json")


class ChatExport(Client):
    """The base of a client whose sessions come only from an export that the user imports."""

    messages_field: str
    """The field of a conversation that holds its messages. An export is recognised by this name."""

    @abstractmethod
    def document(self, conversation: Json) -> Document:
        """Read one conversation of the export."""

    def roots(self) -> list[Path]:
        return []

    def is_source(self, path: Path) -> bool:
        return False

    def holds_many_sessions(self, path: Path) -> bool:
        return True

    def importer_for(self, path: Path, head: str) -> Client | None:
        if not head.startswith(("[", "{")):
            return None
        # `"mapping": {`, but not with an escaped quote, as it would have inside a message.
        has_messages = re.search(rf'(?<!\\)"{self.messages_field}":\s*[\[{{]', head)
        return self if has_messages else None

    def parts(self, path: Path) -> Iterator[Part]:
        for content in _read_conversation_files(path):
            for index, load in enumerate(_conversation_loaders(content)):
                yield document_part(partial(self._load_document, load), name=str(index))

    def _load_document(self, load: Callable[[], object]) -> Document | None:
        conversation = load()
        if not isinstance(conversation, dict):
            return None
        return self.document(conversation)


def conversation_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Return the files of an export that hold conversations. Raises ValueError if one is over the size limit.

    The other files hold the account's details, and are never opened.
    """
    members = [member for member in archive.infolist() if _CONVERSATIONS_FILE.fullmatch(member.filename)]
    if any(member.file_size > MAX_DOCUMENT_BYTES for member in members):
        raise ValueError(f"a file in it is over the limit of {MAX_DOCUMENT_MB} MB")
    return members


def _read_conversation_files(path: Path) -> Iterator[bytes]:
    if not zipfile.is_zipfile(path):
        yield read_whole_file(path)
        return

    with zipfile.ZipFile(path) as archive:
        for member in conversation_files(archive):
            yield archive.read(member)


def _conversation_loaders(content: bytes) -> Iterator[Callable[[], object]]:
    """Yield a function for each conversation in a file, which returns that conversation.

    Conversations are parsed one at a time where possible. Parsed whole, a large export would take gigabytes.
    """
    try:
        raw_conversations = msgspec.json.decode(content, type=list[msgspec.Raw])
    except ValueError:  # The file holds a single conversation, or has characters that need mending.
        value = loads(content)
        conversations = value if isinstance(value, list) else [value]
        for conversation in objects_in(conversations):
            yield conversation.copy
    else:
        for raw in raw_conversations:
            yield partial(loads, bytes(raw))


def tree_entries(
    session_id: str, parents: dict[str, str], current: str, entry_for: Callable[[str], Entry]
) -> list[Entry]:
    """Return the linked entries of a tree of messages, with the branch that the user was on last.

    `parents` gives the id of each message's parent, by the message's id. `current` is the id of the message at which
    the user left the conversation, and `entry_for` reads the message with an id.
    """
    entries = []
    for message_id in _depth_first(parents, last_branch=_branch_to(current, parents)):
        parent_id = parents[message_id]
        entry = entry_for(message_id)
        entry.key = message_id
        entry.link = f"{session_id}/{message_id}"
        entry.follows = f"{session_id}/{parent_id}" if parent_id in parents else START
        entry.rewinds = True
        entries.append(entry)
    return entries


def _branch_to(message_id: str, parents: dict[str, str]) -> set[str]:
    """Return the ids of a message and of all its ancestors."""
    branch = set()
    while message_id in parents and message_id not in branch:
        branch.add(message_id)
        message_id = parents[message_id]
    return branch


def _depth_first(parents: dict[str, str], last_branch: set[str]) -> Iterator[str]:
    """Yield each message's id once, depth first. A message on `last_branch` comes after its siblings."""
    children = defaultdict(list)
    for message_id in sorted(parents, key=lambda message_id: message_id in last_branch):
        parent_id = parents[message_id]
        children[parent_id if parent_id in parents else START].append(message_id)

    # No root leads to messages whose parents form a cycle, so every message is tried as a start after the roots.
    starts = [*children[START], *parents]
    stack = list(reversed(starts))
    seen = set()
    while stack:
        message_id = stack.pop()
        if message_id not in seen:
            seen.add(message_id)
            yield message_id
            stack.extend(reversed(children[message_id]))
