"""Reads the conversations of a Claude.ai export.

A conversation lists its messages, whose content is in the blocks of Anthropic's API or is plain text:

    {"uuid": "c2", "name": "Minutes", "chat_messages": [
        {"uuid": "m1", "sender": "human", "text": "Sum up", "attachments": [{"extracted_content": "…"}]},
        {"uuid": "m2", "sender": "assistant", "content": [{"type": "text", "text": "In short…"}]}]}
"""

from pantheon_desktop.clients.chats.exports import ChatExport, tree_entries
from pantheon_desktop.clients.parsing.content import (
    blocks_of,
    keep_if_malformed,
    objects_in,
    parse_time,
    skip_binary,
    str_or_empty,
)
from pantheon_desktop.clients.parsing.documents import Document
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import block_turn
from pantheon_desktop.clients.protocol import START, Entry, Identity
from pantheon_desktop.core.records import Kind


class ClaudeAi(ChatExport):
    """The importer of Claude.ai's exports."""

    name = "claude-ai"
    label = "Claude.ai"
    messages_field = "chat_messages"

    def document(self, conversation: Json) -> Document:
        session_id = str_or_empty(conversation.get("uuid"))
        messages = {}
        for index, message in enumerate(objects_in(conversation.get("chat_messages"))):
            message_id = str_or_empty(message.get("uuid")) or f"{session_id}/{index}"
            messages[message_id] = message

        last_id = next(reversed(messages), "")
        current_id = str_or_empty(conversation.get("current_leaf_message_uuid")) or last_id
        entries = tree_entries(
            session_id, _parents_of(messages), current_id, lambda message_id: _message_entry(messages[message_id])
        )

        title = str_or_empty(conversation.get("name"))
        model = str_or_empty(conversation.get("model"))
        entries.append(Entry(facts={"title": title, "model": model}))
        return Document(Identity(session_id or current_id, cwd=""), entries)


def _parents_of(messages: dict[str, Json]) -> dict[str, str]:
    """Return the id of each message's parent. A message that names no parent follows the message before it."""
    parents = {}
    previous_id = START
    for message_id, message in messages.items():
        parents[message_id] = str_or_empty(message.get("parent_message_uuid")) or previous_id
        previous_id = message_id
    return parents


def _message_entry(message: Json) -> Entry:
    # An edited message gets a new uuid, so the text need not be part of the turns' ids.
    entry = Entry(content=message.get("sender"), time=parse_time(message.get("created_at")))
    with keep_if_malformed(message, entry):
        _add_turns(message, entry)
        _add_attachments(message, entry)
    return entry


def _add_turns(message: Json, entry: Entry) -> None:
    text_kind: Kind = "prompt" if message["sender"] == "human" else "reply"
    content = message.get("content") or message.get("text")
    if not content:
        return

    for block in blocks_of(content):
        if block.get("type") == "voice_note":
            block = block | {"type": "text"}
        turn = block_turn(block, text_kind, action_by_tool={}, entry=entry)
        turn.text = turn.text.strip()
        entry.turns.append(turn)


def _add_attachments(message: Json, entry: Entry) -> None:
    """Add an aside for each attachment, whose text the export has, and for each file, of which it has only the name."""
    for attachment in objects_in(message.get("attachments")):
        text = str_or_empty(attachment.get("extracted_content"))
        entry.asides.append(f"<document name={attachment.get('file_name')!r}>\n{text}\n</document>")

    for file in objects_in(message.get("files")):
        name = str_or_empty(file.get("file_name")) or "file"
        entry.asides.append(skip_binary(name, entry))
