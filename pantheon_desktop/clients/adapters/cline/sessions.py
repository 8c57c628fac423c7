"""The sessions of Cline's command line: one rewritten document each, beside a manifest."""

import re
from pathlib import Path

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    at,
    blocks_of,
    count,
    keeping_the_misshapen,
    moment,
    objects,
    parsed,
    string,
)
from pantheon_desktop.clients.parsing.documents import Document, json_in, optional_json
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import actions, block_turn
from pantheon_desktop.clients.protocol import Entry, Identity
from pantheon_desktop.core.records import Turn

_ACTIONS = actions(
    shell="run_commands", read="read_files", edit="apply_patch editor", agent="spawn_agent", ask="ask_question"
)
_TYPED = re.compile(r"<user_(?:input|command)\b[^>]*>(.*)</user_(?:input|command)>", re.DOTALL)


def read(path: Path) -> Document:
    document, folder = json_in(path), path.parent
    manifest = optional_json(folder / f"{folder.name}.json")
    parent = (
        None
        if document.get("agent", "lead") == "lead"
        else string(at(document, "origin", "parentThreadId")) or folder.name
    )
    identity = Identity(document["sessionId"], string(at(manifest, "cwd")), parent)
    entries = [_entry(message, by_agent=bool(parent)) for message in objects(document["messages"])]
    _add_answers([turn for entry in entries for turn in entry.turns])
    if not parent:
        # The messages stay whole, and this file has only the latest compaction.
        compaction = optional_json(folder / f"{folder.name}.compaction.json")
        for about in (message.get("metadata") for message in objects(at(compaction, "messages"))):
            if summary := string(at(about, "summary")):
                turn, time = Turn(kind="summary", text=summary, compaction=True), moment(at(about, "generatedAt"))
                entry = Entry(key=f"compaction/{at(about, 'generatedAt')}", content=summary, turns=[turn], time=time)
                entries.insert(count(compaction.get("source_message_count")), entry)
        title, branch = at(manifest, "metadata", "title"), at(manifest, "metadata", "git", "branch")
        entries.append(Entry(facts={"title": string(title), "branch": string(branch)}))
    return Document(identity, entries)


def _add_answers(turns: list[Turn]) -> None:
    """Mark the result of each question as its answer: it holds nothing else."""
    questions = {turn.call for turn in turns if turn.action == "ask"}
    for turn in turns:
        if turn.kind == "tool_result" and turn.call in questions and not turn.failed:
            turn.details = (details.answer("0", turn.text),)


def _entry(message: Json, *, by_agent: bool) -> Entry:
    entry = Entry(key=string(message.get("id")), content=message.get("content"), time=moment(message.get("ts")))
    with keeping_the_misshapen(message, entry):
        for block in blocks_of(message["content"]):
            turn = block_turn(_plain(block), "reply" if message["role"] == "assistant" else "injected", _ACTIONS, entry)
            if turn.kind == "injected" and not by_agent and (typed := _TYPED.search(turn.text)):
                entry.asides += filter(None, [_TYPED.sub("", turn.text).strip()])
                turn.kind, turn.text = "prompt", typed[1]
            entry.turns.append(turn)
        entry.facts = {
            "tokens": count(at(message, "metrics", "inputTokens")),
            "model": string(at(message, "modelInfo", "id")),
        }
    return entry


def _plain(block: Json) -> Json:
    """Its tools take and give lists, of commands or files and their outcomes."""
    if commands := at(block, "input", "commands"):
        return block | {
            "input": {"command": "\n".join(map(as_text, commands)) if isinstance(commands, list) else commands}
        }
    if len(files := objects(at(block, "input", "files"))) == 1:
        return block | {"input": files[0]}
    if block.get("type") == "tool_result":
        outcomes = blocks_of(parsed(block.get("content")))
        if outcomes and all("success" in outcome for outcome in outcomes):
            text = "\n".join(as_text(outcome.get("result") or outcome.get("error") or "") for outcome in outcomes)
            return block | {"content": text, "is_error": not all(outcome["success"] for outcome in outcomes)}
    return block
