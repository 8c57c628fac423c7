"""Reads the conversations of a ChatGPT export.

A conversation maps the id of each node to its parent and its message:

    {"id": "c1", "title": "Naming", "current_node": "m1", "mapping": {
        "root": {"parent": null, "message": null},
        "m1": {"parent": "root", "message": {"author": {"role": "user"}, "content": {"parts": ["Name it"]}}}}}
"""

from datetime import datetime
from typing import Any

from pantheon_desktop.clients.chats.exports import ChatExport, tree_entries
from pantheon_desktop.clients.parsing.content import (
    as_text,
    fields_text,
    get_nested,
    keep_if_malformed,
    objects_in,
    parse_time,
    skip_binary,
    str_or_empty,
)
from pantheon_desktop.clients.parsing.documents import Document
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import tool_call_turn
from pantheon_desktop.clients.protocol import Entry, Identity
from pantheon_desktop.core.records import Turn


class ChatGpt(ChatExport):
    """The importer of ChatGPT's exports."""

    name = "chatgpt"
    label = "ChatGPT"
    messages_field = "mapping"

    def document(self, conversation: Json) -> Document:
        nodes = conversation.get("mapping") or {}
        session_id = str_or_empty(conversation.get("conversation_id") or conversation.get("id"))
        if not session_id:
            session_id = next(iter(nodes), "")
        parents = {node_id: str_or_empty(get_nested(node, "parent")) for node_id, node in nodes.items()}

        def entry_for(node_id: str) -> Entry:
            message = get_nested(nodes[node_id], "message") or {}
            entry = Entry(content=message.get("content"), time=_time_of(message, conversation))
            with keep_if_malformed(message, entry):
                if message:
                    entry.turns.append(_message_turn(message, node_id, parents[node_id], entry))
                entry.facts["model"] = str_or_empty(get_nested(message, "metadata", "model_slug"))
            return entry

        entries = tree_entries(session_id, parents, str_or_empty(conversation.get("current_node")), entry_for)
        entries.append(Entry(facts={"title": str_or_empty(conversation.get("title"))}))
        return Document(Identity(session_id, cwd=""), entries)


def _time_of(message: Json, conversation: Json) -> datetime | None:
    seconds = message.get("create_time") or conversation.get("create_time")
    if not isinstance(seconds, int | float):
        return None
    return parse_time(seconds * 1000)


def _message_turn(message: Json, node_id: str, parent_id: str, entry: Entry) -> Turn:
    """Return a message's turn. A tool call is known by the id of its node, which is the parent of its result."""
    role = message["author"]["role"]
    content = message.get("content") or {}
    text = _content_text(content, entry)

    if content.get("content_type") in ("thoughts", "reasoning_recap"):
        return Turn(kind="thinking", text=text)
    if role == "system" or get_nested(message, "metadata", "is_visually_hidden_from_conversation"):
        return Turn(kind="injected", text=text)
    if role == "tool":
        return Turn(kind="tool_result", text=text, call=parent_id if text else "")
    if role == "user":
        return Turn(kind="prompt", text=text)

    recipient = message.get("recipient") or "all"  # Anything else is the name of a tool.
    if role == "assistant" and recipient != "all":
        return tool_call_turn(recipient, action="", call=node_id, arguments=text)
    return Turn(kind="reply", text=text)


def _content_text(content: Json, entry: Entry) -> str:
    """Return the text of a message's content, which is in different fields for each `content_type`."""
    if "parts" in content or "thoughts" in content:
        texts = [_part_text(item, entry) for item in content.get("parts") or ()]
        texts += [str_or_empty(thought.get("content")) for thought in objects_in(content.get("thoughts"))]
        return "\n".join(texts)

    text = str_or_empty(content.get("text") or content.get("result") or content.get("content"))
    return text or fields_text(content, "content_type", "language")


def _part_text(item: Any, entry: Entry) -> str:
    """Return the text of an item of "parts", which is a string, an object with a text, or a pointer to an image."""
    if get_nested(item, "asset_pointer"):
        return skip_binary("image", entry)
    return as_text(get_nested(item, "text") or item or "")
