"""Reads the sessions of Cline's command line. Each has a folder, whose files the client rewrites:

ID/ID.messages.json      {"sessionId": "...", "agent": "lead", "messages": [...]}
ID/ID.json               The manifest: {"cwd": "/work/shop", "metadata": {"title": "Orders", "git": {...}}}
ID/ID.compaction.json    The latest compaction. The messages stay whole.
"""

import re
from pathlib import Path

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    blocks_of,
    decode_if_json,
    get_nested,
    keep_if_malformed,
    objects_in,
    parse_time,
    str_or_empty,
    token_count,
)
from pantheon_desktop.clients.parsing.documents import Document, read_json, read_optional_json
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import action_table, block_turn
from pantheon_desktop.clients.protocol import Entry, Identity
from pantheon_desktop.core.records import Kind, Turn

_TOOL_ACTIONS = action_table(
    shell="run_commands",
    read="read_files",
    edit="apply_patch editor",
    agent="spawn_agent",
    ask="ask_question",
)
# <user_input mode="act">Use SQLite</user_input>
_TYPED_TEXT = re.compile(r"<user_(?:input|command)\b[^>]*>(.*)</user_(?:input|command)>", re.DOTALL)


def read_session(path: Path) -> Document:
    """Read a `.messages.json` file, with the manifest and the compaction beside it."""
    session = read_json(path)
    folder = path.parent
    manifest = read_optional_json(folder / f"{folder.name}.json")

    parent = None
    if session.get("agent", "lead") != "lead":  # A subagent's file is in its parent's folder.
        parent = str_or_empty(get_nested(session, "origin", "parentThreadId")) or folder.name
    identity = Identity(session["sessionId"], str_or_empty(get_nested(manifest, "cwd")), parent)

    entries = [_message_entry(message, is_subagent=bool(parent)) for message in objects_in(session["messages"])]
    _mark_answers(entries)
    if parent:
        return Document(identity, entries)

    _insert_compaction(entries, folder / f"{folder.name}.compaction.json")
    title = str_or_empty(get_nested(manifest, "metadata", "title"))
    branch = str_or_empty(get_nested(manifest, "metadata", "git", "branch"))
    return Document(identity, [*entries, Entry(facts={"title": title, "branch": branch})])


def _message_entry(message: Json, *, is_subagent: bool) -> Entry:
    """Return the entry for a message, whose content has the blocks of Anthropic's API.

    {"id": "m2", "role": "assistant", "ts": 1772442000000, "content": [{"type": "text", "text": "Building."}],
     "metrics": {"inputTokens": 9000}, "modelInfo": {"id": "gpt-5"}}
    """
    entry = Entry(
        key=str_or_empty(message.get("id")), content=message.get("content"), time=parse_time(message.get("ts"))
    )
    with keep_if_malformed(message, entry):
        for block in blocks_of(message["content"]):
            text_kind: Kind = "reply" if message["role"] == "assistant" else "injected"
            turn = block_turn(_flatten_lists(block), text_kind, _TOOL_ACTIONS, entry)
            if turn.kind == "injected" and not is_subagent:
                _extract_prompt(turn, entry)
            entry.turns.append(turn)

        entry.facts["tokens"] = token_count(get_nested(message, "metrics", "inputTokens"))
        entry.facts["model"] = str_or_empty(get_nested(message, "modelInfo", "id"))
    return entry


def _extract_prompt(turn: Turn, entry: Entry) -> None:
    """Make a turn a prompt if it holds text that the user typed. The text around that becomes an aside."""
    typed = _TYPED_TEXT.search(turn.text)
    if not typed:
        return
    if context := _TYPED_TEXT.sub("", turn.text).strip():
        entry.asides.append(context)
    turn.kind = "prompt"
    turn.text = typed[1]


def _flatten_lists(block: Json) -> Json:
    """Rewrite a call or a result in the shape that other clients use. Cline's tools take and return lists.

    {"type": "tool_use", "input": {"commands": ["make"]}}
    {"type": "tool_use", "input": {"files": [{"path": "store.py"}]}}
    {"type": "tool_result", "content": [{"success": true, "result": "OK"}]}
    """
    if commands := get_nested(block, "input", "commands"):
        script = "\n".join(map(as_text, commands)) if isinstance(commands, list) else commands
        return block | {"input": {"command": script}}

    files = objects_in(get_nested(block, "input", "files"))
    if len(files) == 1:
        return block | {"input": files[0]}

    if block.get("type") == "tool_result":
        outcomes = blocks_of(decode_if_json(block.get("content")))
        if outcomes and all("success" in outcome for outcome in outcomes):
            text = "\n".join(as_text(outcome.get("result") or outcome.get("error") or "") for outcome in outcomes)
            succeeded = all(outcome["success"] for outcome in outcomes)
            return block | {"content": text, "is_error": not succeeded}
    return block


def _mark_answers(entries: list[Entry]) -> None:
    """Mark the result of each question as the user's answer, which is all that such a result holds."""
    turns = [turn for entry in entries for turn in entry.turns]
    question_calls = {turn.call for turn in turns if turn.action == "ask"}
    for turn in turns:
        if turn.kind == "tool_result" and turn.call in question_calls and not turn.failed:
            turn.details = (details.answer("0", turn.text),)


def _insert_compaction(entries: list[Entry], path: Path) -> None:
    """Insert the summary in a compaction file, if there is one, after the messages that it covers.

    {"source_message_count": 12, "messages": [{"metadata": {"summary": "...", "generatedAt": 1772442000000}}]}
    """
    compaction = read_optional_json(path)
    for message in objects_in(get_nested(compaction, "messages")):
        summary = str_or_empty(get_nested(message, "metadata", "summary"))
        if not summary:
            continue
        generated_at = get_nested(message, "metadata", "generatedAt")
        turn = Turn(kind="summary", text=summary, compaction=True)
        entry = Entry(key=f"compaction/{generated_at}", content=summary, turns=[turn], time=parse_time(generated_at))
        entries.insert(token_count(compaction.get("source_message_count")), entry)
