"""The tasks of the Cline and Roo extensions. What the user was shown tells their words from the client's."""

import re
from collections.abc import Iterator
from pathlib import Path

from pantheon_desktop.clients.folders import stem_of
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    at,
    binary,
    blocks_of,
    count,
    keeping_the_misshapen,
    moment,
    objects,
    parsed,
    string,
    text_of,
)
from pantheon_desktop.clients.parsing.documents import Document, json_in, optional_json
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import actions, tool_call
from pantheon_desktop.clients.protocol import Entry, Identity
from pantheon_desktop.core.records import Kind, Turn

_ACTIONS = actions(
    read="readFile",
    edit="editedExistingFile newFileCreated appliedDiff insertContent searchAndReplace",
    plan="updateTodoList",
)
_SILENT = {"api_req_finished", "checkpoint_created", "checkpoint_saved", "resume_task", "resume_completed_task"}
_COMPACTIONS = ("condense_context", "sliding_window_truncation", "compaction")
_CHECKLIST_ITEM = re.compile(r"^\s*- \[([ xX])\] (.+)$", re.MULTILINE)
_RESULT = re.compile(r"\[[^\n]*\] Result:")


def read(path: Path) -> Document | None:
    messages, task = objects(json_in(path)), stem_of(path.parent)
    if not messages:
        return None
    listed = objects(optional_json(path.parents[2] / "state" / "taskHistory.json")) if len(path.parents) > 2 else []
    about = optional_json(path.with_name("history_item.json")) or next((t for t in listed if t.get("id") == task), None)
    is_in_place = bool(about) or path.parent.parent.name == "tasks"
    identity = Identity(
        task if is_in_place else str(messages[0].get("ts")),
        string(at(about, "workspace") or at(about, "cwdOnTaskInitialization")),
        string(at(about, "parentTaskId")) or None,
    )
    if messages[-1].get("partial") or messages[-1].get("say") == "command_output":  # It is still growing.
        messages = messages[:-1]
    shown = [entry for message in messages for entry in _entries(message, message is messages[0], identity)]
    sent = list(_results_sent(path.with_name("api_conversation_history.json")))
    if sent and all(entry.time for entry in shown):
        shown = sorted([*(e for e in shown if not e.key.endswith("/request")), *sent], key=lambda e: e.time or 0)
    return Document(identity, [*shown, Entry(facts={"model": string(at(about, "modelId"))})])


def _entries(message: Json, is_first: bool, identity: Identity) -> Iterator[Entry]:
    subtype, text = string(message.get(string(message.get("type")))), string(message.get("text"))
    key, time, fields = f"{identity.native_id}/{message.get('ts')}/{subtype}", moment(message.get("ts")), parsed(text)
    if subtype == "api_req_started":  # Its text gains the token counts later.
        request = string(at(fields, "request")).partition("<environment_details>")[0].removesuffix("Loading...").strip()
        if _RESULT.match(request):
            yield Entry(key=f"{key}/request", turns=[Turn(kind="tool_result", text=request)], time=time)
        tokens, cached = count(at(fields, "tokensIn")), count(at(fields, "cacheReads"), at(fields, "cacheWrites"))
        # Roo, which names the protocol, has the cache in `tokensIn` already.
        yield Entry(key=key, facts={"tokens": tokens + (0 if at(fields, "apiProtocol") else cached)}, time=time)
        return
    entry = Entry(key=key, content=text, time=time)
    with keeping_the_misshapen(message, entry):
        if is_first or subtype == "user_feedback":
            images = [binary("image", entry) for _ in message.get("images") or ()]
            kind: Kind = "injected" if is_first and identity.parent else "prompt"
            entry.turns = [Turn(kind=kind, text="\n".join([text, *images]))]
        elif subtype not in _SILENT:
            entry.turns = [_turn(message, subtype, key)]
    yield entry


def _turn(message: Json, subtype: str, key: str) -> Turn:
    text = string(message.get("text"))
    fields = parsed(text)
    match subtype:
        case "text" | "completion_result" | "plan_mode_respond":
            return Turn(kind="reply", text=string(at(fields, "response")) or text)
        case "followup":  # The answer is the user's next message.
            question = string(at(fields, "question")) or text
            options = at(fields, "options") or [one.get("answer") for one in objects(at(fields, "suggest"))]
            return Turn(kind="reply", text=question, details=details.question("0", question, map(string, options)))
        case "task_progress":
            return Turn(kind="other", text=text, details=_checklist(text))
        case "api_req_failed":
            return Turn(kind="other", text=text, details=(details.failure(string(at(fields, "message")) or text),))
        case "reasoning":
            return Turn(kind="thinking", text=text)
        case "command":
            command = text.partition("\nOutput:")[0].removesuffix("REQ_APP")
            return tool_call("execute_command", "shell", key, {"command": command})
        case "tool":
            return tool_call(fields["tool"], _ACTIONS.get(fields["tool"], ""), key, fields)
        case "use_mcp_server":
            return tool_call(
                f"{fields['serverName']}__{fields.get('toolName')}", "", key, parsed(fields.get("arguments"))
            )
        case "command_output" | "mcp_server_response":
            return Turn(kind="tool_result", text=text)
        case _ if subtype in _COMPACTIONS:
            summary = string(at(message, "contextCondense", "summary")) or text
            return Turn(kind="summary", text=summary, compaction=True)
        case _:
            return Turn(kind="other", text=text)


def _checklist(text: str) -> details.Details:
    """Read Cline's to-do list, which it keeps as Markdown."""
    items = _CHECKLIST_ITEM.findall(text)
    steps = [{"content": words, "status": "pending" if mark == " " else "done"} for mark, words in items]
    return details.todo_list(steps) if steps else ()


def _results_sent(history: Path) -> Iterator[Entry]:
    """Roo shows the user no file that it reads. It dates what it sends the model, so that can be put in its place."""
    for message in objects(optional_json(history)):
        if message.get("role") == "user" and (time := moment(message.get("ts"))):
            entry = Entry(key=f"sent/{message['ts']}", content=message.get("content"), time=time)
            results = (block for block in blocks_of(message.get("content")) if block.get("type") == "tool_result")
            entry.turns = [Turn(kind="tool_result", text=text_of(block.get("content"), entry)) for block in results]
            text = text_of([b for b in blocks_of(message.get("content")) if b.get("type") == "text"], entry)
            if _RESULT.match(text):
                entry.turns.append(Turn(kind="tool_result", text=text.partition("<environment_details>")[0].strip()))
            yield entry
