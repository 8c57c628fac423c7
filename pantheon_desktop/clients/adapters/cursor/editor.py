"""Reads the chats in the database of Cursor's editor.

The database also holds the user's login, so only the keys of chats are read. Cursor calls a chat a composer, and a
message a bubble. The table `cursorDiskKV` has a row of JSON for each:

    composerData:CHAT       {"name": "Orders", "fullConversationHeadersOnly": [{"bubbleId": "b1"}]}
    bubbleId:CHAT:BUBBLE    {"bubbleId": "b1", "type": 1, "text": "Build it"}
"""

import contextlib
import itertools
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from pantheon_desktop.clients.adapters.cursor.editor_projects import ProjectFinder, decode_value
from pantheon_desktop.clients.adapters.cursor.turns import TOOL_ACTIONS, add_plan_details, user_turn
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    decode_if_json,
    get_nested,
    keep_if_malformed,
    objects_in,
    parse_time,
    str_or_empty,
    token_count,
)
from pantheon_desktop.clients.parsing.documents import Document, FormatError, document_part, open_client_database
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import tool_call_turn
from pantheon_desktop.clients.protocol import Entry, Identity, Part
from pantheon_desktop.core.records import Turn

# The database is often gigabytes, so a prefix is matched as a range of keys, which uses the index. ";" follows ":".
_FROM_BUBBLES = "FROM cursorDiskKV WHERE key >= 'bubbleId:' || {chat} || ':' AND key < 'bubbleId:' || {chat} || ';'"
_CHAT_ID = "substr(c.key, length('composerData:') + 1)"
_SELECT_VERSIONS = f"""
SELECT {_CHAT_ID}, concat_ws('/', c.rowid, octet_length(c.value),
    (SELECT concat_ws('/', count(*), max(rowid), total(octet_length(value))) {_FROM_BUBBLES.format(chat=_CHAT_ID)}))
FROM cursorDiskKV c WHERE c.key >= 'composerData:' AND c.key < 'composerData;' ORDER BY c.rowid DESC
"""
_SELECT_CHAT = "SELECT value FROM cursorDiskKV WHERE key = 'composerData:' || ?1"
_SELECT_BUBBLES = f"SELECT key, value {_FROM_BUBBLES.format(chat='?1')}"
_SELECT_ANY_BUBBLE = f"SELECT 1 {_FROM_BUBBLES.format(chat='?1')} LIMIT 1"

_USER_BUBBLE_TYPE = 1


def list_chats(path: Path) -> Iterator[Part]:
    """Yield each chat in the database, the last written first."""
    with open_client_database(path) as db:
        versions = list(db.execute(_SELECT_VERSIONS))

    projects = ProjectFinder(path)
    for chat_id, version in versions:
        yield document_part(partial(_read_chat, path, chat_id, projects), chat_id, version)


def has_chat(path: Path, chat_id: str) -> bool:
    """Return whether the database holds any message of a chat."""
    with contextlib.suppress(FormatError), open_client_database(path) as db:
        return bool(db.execute(_SELECT_ANY_BUBBLE, (chat_id,)).get)
    return False


def _read_chat(path: Path, chat_id: str, projects: ProjectFinder) -> Document | None:
    """Read a chat. Return None while it has no finished message."""
    with open_client_database(path) as db:
        chat = decode_value(db.execute(_SELECT_CHAT, (chat_id,)).get)
        bubble_rows = list(db.execute(_SELECT_BUBBLES, (chat_id,)))

    bubbles_by_id = {key.rpartition(":")[2]: decode_value(value) for key, value in bubble_rows}
    bubbles = _finished_bubbles(chat, bubbles_by_id)
    if not bubbles:
        return None

    chat_start = parse_time(get_nested(chat, "createdAt"))
    entries: list[Entry] = []
    for bubble in bubbles:
        entries += _bubble_entries(bubble, chat_start)

    closing_entry = Entry()
    closing_entry.facts["title"] = str_or_empty(get_nested(chat, "name"))
    closing_entry.facts["tokens"] = token_count(get_nested(chat, "contextTokensUsed"))
    closing_entry.facts["window"] = token_count(get_nested(chat, "contextTokenLimit"))

    identity = Identity(chat_id, cwd=projects.find_folder(chat_id, chat, bubbles))
    return Document(identity, [*entries, closing_entry])


def _finished_bubbles(chat: Json | None, bubbles_by_id: dict[str, Json | None]) -> list[Json]:
    """Return a chat's bubbles in order, up to the first that is still being generated.

    Raises FormatError if the chat has bubbles, but no list of them that is understood.
    """
    headers = get_nested(chat, "fullConversationHeadersOnly")
    bubble_ids = [str_or_empty(header.get("bubbleId")) for header in objects_in(headers)]
    has_list = bool(bubble_ids) or headers == []
    if bubbles_by_id and chat is not None and not has_list:
        raise FormatError("a chat does not list its messages")

    bubbles = objects_in([bubbles_by_id.get(bubble_id) for bubble_id in bubble_ids])
    if not bubbles:  # Older versions keep the bubbles in the chat's own row.
        bubbles = objects_in(get_nested(chat, "conversation"))

    generating_ids = get_nested(chat, "generatingBubbleIds") or ()
    return list(itertools.takewhile(lambda bubble: bubble.get("bubbleId") not in generating_ids, bubbles))


def _bubble_entries(bubble: Json, chat_start: datetime | None) -> Iterator[Entry]:
    """Yield the entry for a bubble's thinking and text, and then the entry for its tool call, if that has ended."""
    bubble_id = str_or_empty(bubble.get("bubbleId"))
    time = parse_time(bubble.get("createdAt")) or chat_start
    thought = str_or_empty(get_nested(bubble, "thinking", "text"))
    text = str_or_empty(bubble.get("text") or bubble.get("rawText"))

    text_turn = user_turn(text) if bubble.get("type") == _USER_BUBBLE_TYPE else Turn(kind="reply", text=text)
    yield Entry(
        key=bubble_id,
        content=[thought, text],
        turns=[Turn(kind="thinking", text=thought), text_turn],
        time=time,
        facts={"model": str_or_empty(get_nested(bubble, "modelInfo", "modelName"))},
    )

    tool = bubble.get("toolFormerData") or {}
    tool_name = str_or_empty(get_nested(tool, "name"))
    is_running = get_nested(tool, "status") == "loading" and not get_nested(tool, "result")
    if tool_name and not is_running:
        entry = Entry(key=f"{bubble_id}/tool", content=tool_name, time=time)
        with keep_if_malformed(tool, entry):
            entry.turns = list(_tool_turns(tool, call_id=bubble_id))
        yield entry


def _tool_turns(tool: Json, call_id: str) -> Iterator[Turn]:
    """Yield a bubble's tool call, and its result if it has one. The arguments and the result are JSON in strings.

    {"name": "run_terminal_cmd", "status": "completed", "params": "{...}", "result": "{...}"}
    """
    name = tool["name"]
    arguments = decode_if_json(tool.get("rawArgs") or tool.get("params"))
    call = tool_call_turn(name, TOOL_ACTIONS.get(name, ""), call_id, arguments)
    add_plan_details(call, arguments)
    yield call

    result = decode_if_json(tool.get("result"))
    output = as_text(
        get_nested(result, "output") or get_nested(result, "contents") or result or tool.get("error") or ""
    )
    failed = tool.get("status") == "error" or bool(get_nested(result, "exitCodeV2") or get_nested(result, "exitCode"))
    if tool.get("userDecision") == "rejected":
        yield Turn(kind="tool_result", text=output, call=call_id, failed=True, details=(details.refusal(),))
    elif output or failed:
        yield Turn(kind="tool_result", text=output, call=call_id, failed=failed)
