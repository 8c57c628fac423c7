"""The exports of ChatGPT and Claude.ai, which keep no sessions on the user's machine."""

import re
import zipfile
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from pantheon_desktop.clients.parsing.content import (
    as_text,
    at,
    binary,
    blocks_of,
    fields_text,
    keeping_the_misshapen,
    moment,
    objects,
    string,
)
from pantheon_desktop.clients.parsing.documents import MAX_DOCUMENT_BYTES, Document, content_of_file, part
from pantheon_desktop.clients.parsing.jsonl import Json, loads
from pantheon_desktop.clients.parsing.tool_calls import block_turn, tool_call
from pantheon_desktop.clients.protocol import START, Client, Entry, Identity, Part
from pantheon_desktop.core.records import Kind, Turn

_CONVERSATIONS = re.compile(r"(?:[^/]+/)*conversations(?:-\d+)?\.json")


def members_of(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Only the conversations are ever opened. The other files hold the account's details."""
    members = [member for member in archive.infolist() if _CONVERSATIONS.fullmatch(member.filename)]
    if any(member.file_size > MAX_DOCUMENT_BYTES for member in members):
        raise ValueError(f"a file in it is over the limit of {MAX_DOCUMENT_BYTES // 10**6} MB")
    return members


class _Export(Client):
    sign: str

    def roots(self) -> list[Path]:
        return []

    def is_source(self, path: Path) -> bool:
        return False

    def holds_many(self, path: Path) -> bool:
        return True

    def importer(self, path: Path, head: str) -> Client | None:
        return self if re.search(rf'(?<!\\)"{self.sign}":\s*[\[{{]', head) and head.startswith(("[", "{")) else None

    def parts(self, path: Path) -> Iterator[Part]:
        for content in _contents(path):
            for number, conversation in enumerate(_conversations(content)):
                yield part(partial(self._read, conversation), str(number))

    def _read(self, conversation: Callable[[], Json]) -> Document | None:
        return self.document(found) if isinstance(found := conversation(), dict) else None

    @abstractmethod
    def document(self, conversation: Json) -> Document: ...


def _contents(path: Path) -> Iterator[bytes]:
    if not zipfile.is_zipfile(path):
        yield content_of_file(path)
        return
    with zipfile.ZipFile(path) as archive:
        yield from map(archive.read, members_of(archive))


def _conversations(content: bytes) -> Iterator[Callable[[], Json]]:
    """One at a time where it can: parsed whole, a large export would take gigabytes."""
    try:
        yield from (partial(loads, bytes(raw)) for raw in msgspec.json.decode(content, type=list[msgspec.Raw]))
    except ValueError:
        whole = loads(content)
        yield from (partial(dict, one) for one in objects(whole if isinstance(whole, list) else [whole]))


def _in_order(
    session: str, parents: dict[str, str], current: str, entry_for: Callable[[str], Entry]
) -> Iterator[Entry]:
    """A tree of edits and retries, with the branch that the user was on last."""
    live, node = set(), current
    while node in parents and node not in live:
        live.add(node)
        node = parents[node]
    children = defaultdict(list)
    for node in sorted(parents, key=live.__contains__):
        children[parents[node] if parents[node] in parents else START].append(node)
    pending, seen = children[START][::-1], set()
    while pending or (pending := [node for node in parents if node not in seen][:1]):  # Or a cycle is left.
        if (node := pending.pop()) not in seen:
            seen.add(node)
            entry = entry_for(node)
            entry.key, entry.link, entry.rewinds = node, f"{session}/{node}", True
            entry.follows = f"{session}/{parents[node]}" if parents[node] in parents else START
            yield entry
            pending += children[node][::-1]


class ChatGpt(_Export):
    name = "chatgpt"
    label = "ChatGPT"
    sign = "mapping"

    def document(self, conversation: Json) -> Document:
        session, nodes = (
            string(conversation.get("conversation_id") or conversation.get("id")),
            conversation.get("mapping") or {},
        )
        session = session or next(iter(nodes), "")
        parents = {name: string(at(node, "parent")) for name, node in nodes.items()}

        def entry_for(name: str) -> Entry:
            message = at(nodes[name], "message") or {}
            seconds = message.get("create_time") or conversation.get("create_time")
            entry = Entry(
                content=message.get("content"),
                time=moment(seconds * 1000 if isinstance(seconds, int | float) else None),
            )
            with keeping_the_misshapen(message, entry):
                entry.turns = [_chatgpt_turn(message, name, parents[name], entry)] if message else []
                entry.facts["model"] = string(at(message, "metadata", "model_slug"))
            return entry

        entries = _in_order(session, parents, string(conversation.get("current_node")), entry_for)
        return Document(Identity(session, ""), [*entries, Entry(facts={"title": string(conversation.get("title"))})])


def _chatgpt_turn(message: Json, name: str, parent: str, entry: Entry) -> Turn:
    role, content = message["author"]["role"], message.get("content") or {}
    pieces = (
        binary("image", entry) if at(one, "asset_pointer") else as_text(at(one, "text") or one or "")
        for one in content.get("parts") or ()
    )
    thoughts = (string(one.get("content")) for one in objects(content.get("thoughts")))
    text = (
        "\n".join([*pieces, *thoughts])
        if "parts" in content or "thoughts" in content
        else string(content.get("text") or content.get("result") or content.get("content"))
        or fields_text(content, "content_type", "language")
    )
    if content.get("content_type") in ("thoughts", "reasoning_recap"):
        return Turn(kind="thinking", text=text)
    if role == "system" or at(message, "metadata", "is_visually_hidden_from_conversation"):
        return Turn(kind="injected", text=text)
    if role == "tool":
        return Turn(kind="tool_result", text=text, call=parent if text else "")
    if role == "assistant" and (message.get("recipient") or "all") != "all":
        return tool_call(message["recipient"], "", name, text)
    return Turn(kind="prompt" if role == "user" else "reply", text=text)


class ClaudeAi(_Export):
    name = "claude-ai"
    label = "Claude.ai"
    sign = "chat_messages"

    def document(self, conversation: Json) -> Document:
        session, listed = string(conversation.get("uuid")), objects(conversation.get("chat_messages"))
        messages = {string(message.get("uuid")) or f"{session}/{at}": message for at, message in enumerate(listed)}
        before = dict(zip(messages, [START, *messages], strict=False))
        parents = {
            name: string(message.get("parent_message_uuid")) or before[name] for name, message in messages.items()
        }
        current = string(conversation.get("current_leaf_message_uuid")) or next(reversed(messages), "")
        entries = _in_order(session, parents, current, lambda name: _claude_entry(messages[name]))
        facts: dict[str, str | int] = {
            "title": string(conversation.get("name")),
            "model": string(conversation.get("model")),
        }
        return Document(Identity(session or current, ""), [*entries, Entry(facts=facts)])


def _claude_entry(message: Json) -> Entry:
    entry = Entry(content=message.get("sender"), time=moment(message.get("created_at")))  # An edit gets a new uuid.
    with keeping_the_misshapen(message, entry):
        said: Kind = "prompt" if message["sender"] == "human" else "reply"
        for block in blocks_of(message.get("content") or message.get("text") or None):
            turn = block_turn(block | {"type": "text"} if block.get("type") == "voice_note" else block, said, {}, entry)
            turn.text = turn.text.strip()
            entry.turns.append(turn)
        for file in objects(message.get("attachments")):
            entry.asides.append(
                f"<document name={file.get('file_name')!r}>\n{string(file.get('extracted_content'))}\n</document>"
            )
        entry.asides += [
            binary(string(file.get("file_name")) or "file", entry) for file in objects(message.get("files"))
        ]
    return entry
