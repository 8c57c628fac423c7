"""Reads the tasks of the Cline and Roo Code extensions.

A task is read from `ui_messages.json`, which lists what the user was shown, because only that file tells the user's
words from the client's. A message's `type` names the field that has its subtype, and its text may be JSON:

    {"ts": 1772442000000, "type": "say", "say": "user_feedback", "text": "Use SQLite"}
    {"ts": 1772442000010, "type": "ask", "ask": "command", "text": "make"}
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pantheon_desktop.clients.folders import utf8_stem
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    blocks_of,
    decode_if_json,
    get_nested,
    keep_if_malformed,
    objects_in,
    parse_time,
    skip_binary,
    str_or_empty,
    text_of,
    token_count,
)
from pantheon_desktop.clients.parsing.documents import Document, read_json, read_optional_json
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import action_table, tool_call_turn
from pantheon_desktop.clients.protocol import Entry, Identity
from pantheon_desktop.core.records import Turn

_TOOL_ACTIONS = action_table(
    read="readFile",
    edit="editedExistingFile newFileCreated appliedDiff insertContent searchAndReplace",
    plan="updateTodoList",
)
_IGNORED_SUBTYPES = {
    "api_req_finished",
    "checkpoint_created",
    "checkpoint_saved",
    "resume_task",
    "resume_completed_task",
}
# - [x] Build it
_CHECKLIST_ITEM = re.compile(r"^\s*- \[([ xX])\] (.+)$", re.MULTILINE)
# [read_file for 'store.py'] Result:
_RESULT_HEADING = re.compile(r"\[[^\n]*\] Result:")
_ENVIRONMENT_TAG = "<environment_details>"
_REQUEST_KEY_SUFFIX = "/request"


def read_task(path: Path) -> Document | None:
    """Read a task's `ui_messages.json`, with the files around it. Return None while the task has no messages."""
    messages = objects_in(read_json(path))
    if not messages:
        return None

    history_item = _find_history_item(path)
    identity = _identify(path, history_item, messages[0])

    is_still_growing = messages[-1].get("partial") or messages[-1].get("say") == "command_output"
    if is_still_growing:
        messages = messages[:-1]

    entries: list[Entry] = []
    for index, message in enumerate(messages):
        entries += _message_entries(message, identity, is_first=index == 0)
    entries = _merge_sent_results(entries, path.with_name("api_conversation_history.json"))
    return Document(identity, [*entries, Entry(facts={"model": str_or_empty(get_nested(history_item, "modelId"))})])


def _find_history_item(path: Path) -> Any:
    """Return what the extension's history says of a task, or None. Roo has a file for each task, and Cline a list."""
    if item := read_optional_json(path.with_name("history_item.json")):
        return item
    if len(path.parents) < 3:
        return None

    storage = path.parents[2]  # STORAGE/tasks/ID/ui_messages.json
    items = objects_in(read_optional_json(storage / "state" / "taskHistory.json"))
    return next((item for item in items if item.get("id") == utf8_stem(path.parent)), None)


def _identify(path: Path, history_item: Any, first_message: Json) -> Identity:
    """Return a task's identity. Its id is its folder's name, or its start time if the file was moved elsewhere."""
    is_in_task_folder = bool(history_item) or path.parent.parent.name == "tasks"
    task_id = utf8_stem(path.parent) if is_in_task_folder else str(first_message.get("ts"))
    cwd = str_or_empty(get_nested(history_item, "workspace") or get_nested(history_item, "cwdOnTaskInitialization"))
    return Identity(task_id, cwd, parent=str_or_empty(get_nested(history_item, "parentTaskId")) or None)


def _message_entries(message: Json, identity: Identity, *, is_first: bool) -> list[Entry]:
    """Return the entries for a message. The first message states the task, whatever its subtype."""
    subtype = str_or_empty(message.get(str_or_empty(message.get("type"))))
    key = f"{identity.native_id}/{message.get('ts')}/{subtype}"
    if subtype == "api_req_started":
        return list(_request_entries(message, key))

    text = str_or_empty(message.get("text"))
    entry = Entry(key=key, content=text, time=parse_time(message.get("ts")))
    with keep_if_malformed(message, entry):
        if is_first or subtype == "user_feedback":
            images = [skip_binary("image", entry) for _ in message.get("images") or ()]
            is_from_parent = is_first and identity.parent
            entry.turns = [Turn(kind="injected" if is_from_parent else "prompt", text="\n".join([text, *images]))]
        elif subtype not in _IGNORED_SUBTYPES:
            entry.turns = [_message_turn(message, subtype, key)]
    return [entry]


def _request_entries(message: Json, key: str) -> Iterator[Entry]:
    """Yield the tool result that a request to the model carries, if any, and then the request's token count.

    The message's text gains the counts later, so the text is no entry's `content`. It is JSON:

        {"request": "[read_file for 'store.py'] Result: ...", "tokensIn": 100, "cacheReads": 900}
    """
    fields = decode_if_json(str_or_empty(message.get("text")))
    time = parse_time(message.get("ts"))

    request = (
        str_or_empty(get_nested(fields, "request")).partition(_ENVIRONMENT_TAG)[0].removesuffix("Loading...").strip()
    )
    if _RESULT_HEADING.match(request):
        yield Entry(key=key + _REQUEST_KEY_SUFFIX, turns=[Turn(kind="tool_result", text=request)], time=time)

    tokens = token_count(get_nested(fields, "tokensIn"))
    if not get_nested(fields, "apiProtocol"):  # Roo names the protocol, and its `tokensIn` already includes the cache.
        tokens += token_count(get_nested(fields, "cacheReads"), get_nested(fields, "cacheWrites"))
    yield Entry(key=key, facts={"tokens": tokens}, time=time)


def _message_turn(message: Json, subtype: str, key: str) -> Turn:
    """Return the turn for a message that is not the user's. Calls have no ids, so the entry's `key` serves as one."""
    text = str_or_empty(message.get("text"))
    fields = decode_if_json(text)
    match subtype:
        case "text" | "completion_result" | "plan_mode_respond":
            return Turn(kind="reply", text=str_or_empty(get_nested(fields, "response")) or text)
        case "reasoning":
            return Turn(kind="thinking", text=text)
        case "followup":
            return _question_turn(text)
        case "command":
            command = text.partition("\nOutput:")[0].removesuffix("REQ_APP")
            return tool_call_turn("execute_command", "shell", key, {"command": command})
        case "tool":
            return tool_call_turn(fields["tool"], _TOOL_ACTIONS.get(fields["tool"], ""), key, fields)
        case "use_mcp_server":
            name = f"{fields['serverName']}__{fields.get('toolName')}"
            return tool_call_turn(name, "", key, decode_if_json(fields.get("arguments")))
        case "command_output" | "mcp_server_response":
            return Turn(kind="tool_result", text=text)
        case "task_progress":
            return Turn(kind="other", text=text, details=_checklist_details(text))
        case "api_req_failed":
            error = str_or_empty(get_nested(fields, "message")) or text
            return Turn(kind="other", text=text, details=(details.failure(error),))
        case "condense_context" | "sliding_window_truncation" | "compaction":
            summary = str_or_empty(get_nested(message, "contextCondense", "summary")) or text
            return Turn(kind="summary", text=summary, compaction=True)
        case _:
            return Turn(kind="other", text=text)


def _question_turn(text: str) -> Turn:
    """Return the turn for a question to the user, whose next message is the answer.

    {"question": "Which store?", "options": ["SQLite"]}
    {"question": "Which store?", "suggest": [{"answer": "SQLite"}]}
    """
    fields = decode_if_json(text)
    question = str_or_empty(get_nested(fields, "question")) or text
    options = get_nested(fields, "options") or [
        suggestion.get("answer") for suggestion in objects_in(get_nested(fields, "suggest"))
    ]
    return Turn(kind="reply", text=question, details=details.question("0", question, map(str_or_empty, options)))


def _checklist_details(markdown: str) -> details.Details:
    """Read Cline's to-do list, which it keeps as a Markdown checklist."""
    steps = [
        {"content": text, "status": "pending" if mark == " " else "done"}
        for mark, text in _CHECKLIST_ITEM.findall(markdown)
    ]
    return details.todo_list(steps) if steps else ()


def _merge_sent_results(entries: list[Entry], api_history: Path) -> list[Entry]:
    """Merge in the tool results that were sent to the model, by time. They replace those quoted in requests.

    Roo does not show the user the files that it reads. It does date each message to the model, so a result can be put
    in its place. Without those times, the entries are returned as they are.
    """
    sent_results = list(_sent_result_entries(api_history))
    if not sent_results or not all(entry.time for entry in entries):
        return entries

    shown = [entry for entry in entries if not entry.key.endswith(_REQUEST_KEY_SUFFIX)]
    return sorted(shown + sent_results, key=lambda entry: entry.time or 0)


def _sent_result_entries(api_history: Path) -> Iterator[Entry]:
    """Yield an entry with the tool results in each dated message to the model.

    {"role": "user", "ts": 1772442000015, "content": [{"type": "tool_result", "content": "BACKEND = 1"}]}
    """
    for message in objects_in(read_optional_json(api_history)):
        time = parse_time(message.get("ts"))
        if message.get("role") != "user" or not time:
            continue

        entry = Entry(key=f"sent/{message['ts']}", content=message.get("content"), time=time)
        blocks = blocks_of(message.get("content"))
        for block in blocks:
            if block.get("type") == "tool_result":
                entry.turns.append(Turn(kind="tool_result", text=text_of(block.get("content"), entry)))

        # A result may also be sent as plain text, under a heading.
        text = text_of([block for block in blocks if block.get("type") == "text"], entry)
        if _RESULT_HEADING.match(text):
            entry.turns.append(Turn(kind="tool_result", text=text.partition(_ENVIRONMENT_TAG)[0].strip()))
        yield entry
