"""VS Code's Copilot Chat: one document a session, or a log of patches that builds it."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from pantheon_desktop.clients.folders import APP_VARIABLES, EDITORS, app_folder, existing_or_first
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    at,
    count,
    keeping_the_misshapen,
    moment,
    objects,
    parsed,
    string,
    unknown_record,
)
from pantheon_desktop.clients.parsing.documents import NOTHING, Document, json_in, optional_json, part, records_in
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import actions, tool_call
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.clients.setup import Launcher, Setup, commands, mcp_entry
from pantheon_desktop.core.records import Turn

_ACTIONS = actions(
    shell="run_in_terminal",
    read="read_file",
    edit="create_file replace_string_in_file multi_replace_string_in_file insert_edit_into_file apply_patch",
    plan="manage_todo_list",
    agent="runSubagent",
)
_FOLDERS = ("chatSessions", "emptyWindowChatSessions", "transferredChatSessions")
_BOOKKEEPING = {
    *("undoStop", "codeblockUri", "prepareToolInvocation", "progressTaskSerialized", "progressTask"),
    *("progressMessage", "mcpServersStarting"),
}
_PENDING, _CANCELLED, _NEEDS_INPUT = 0, 2, 4
_PLAN_APPROVAL = "Start implementation"  # What the button under the Plan agent's reply sends.


class VsCode(Client):
    name = "vscode"
    label = "VS Code Copilot Chat"
    revision = 2
    folder_variables = APP_VARIABLES

    def roots(self) -> list[Path]:
        places = ("workspaceStorage", *(f"globalStorage/{name}" for name in _FOLDERS[1:]))
        return [app_folder(editor) / "User" / place for editor in EDITORS for place in places]

    def enters(self, folder: Path) -> bool:
        return folder.parent.name == "workspaceStorage" or folder.name in _FOLDERS

    def is_source(self, path: Path) -> bool:
        return path.parent.name in _FOLDERS and path.suffix in (".json", ".jsonl")

    def parts(self, path: Path) -> Iterator[Part]:
        yield part(lambda: _read(path))

    def importer(self, path: Path, head: str) -> Client | None:
        is_log = re.match(r'\{"kind": ?0,', head)
        return self if is_log or '"responderUsername"' in head[:2000] or '"initialLocation"' in head[:2000] else None

    def setup(self, pantheon: Launcher) -> Setup:
        users = [folder / "User" for folder in existing_or_first([*map(app_folder, EDITORS)])]
        servers = [mcp_entry(user / "mcp.json", pantheon, "servers", type="stdio") for user in users]
        prompts = [file for user in users for file in commands(user / "prompts", "see my message", ".prompt.md")]
        return Setup([*servers, *prompts])


def workspace_folder(storage: Path) -> str:
    """The folder that one of an editor's `workspaceStorage` entries stands for."""
    about = optional_json(storage / "workspace.json")
    folder, file = (unquote(urlsplit(string(at(about, name))).path) for name in ("folder", "workspace"))
    return re.sub("^/(?=[a-zA-Z]:)", "", folder or (file and str(PurePosixPath(file).parent)))


def _read(path: Path) -> Document | None:
    last = Entry()
    session = _replayed(path, last) if path.suffix == ".jsonl" else json_in(path)
    if not (requests := objects(session["requests"])):
        return NOTHING
    # An export has no id of its own.
    name = string(session.get("sessionId")) or (path.stem if path.parent.name in _FOLDERS else requests[0]["requestId"])
    last.facts["name"] = string(session.get("customTitle"))
    entries = [entry for request in requests for entry in _entries(request, is_last=request is requests[-1])]
    _mark_approved_plans(entries)
    return Document(Identity(name, workspace_folder(path.parent.parent)), [*entries, last])


def _mark_approved_plans(entries: list[Entry]) -> None:
    """Mark each approval, and the reply before it. Nothing else tells a plan from any other reply."""
    for response, request in itertools.pairwise(entries):
        replies = [turn for turn in response.turns if turn.kind == "reply" and turn.text]
        for turn in request.turns:
            if replies and turn.kind == "prompt" and turn.text == _PLAN_APPROVAL:
                turn.kind, turn.details = "injected", (details.APPROVAL,)
                replies[-1].details = (details.plan(replies[-1].text),)


def _replayed(path: Path, damage: Entry) -> Any:
    state: Any = None
    for patch in records_in(path, lambda line: type(line.get("kind")) is int, damage):
        if patch.get("kind") == 0:
            state = patch["v"]
            continue
        with contextlib.suppress(LookupError, TypeError, AttributeError, ValueError):  # It builds on a damaged line.
            *above, key = patch["k"]
            owner = state
            for step in above:
                owner = owner[step]
            if patch["kind"] == 1:
                owner[key] = patch.get("v")
            elif patch["kind"] == 2:
                before = owner[key] if isinstance(owner, list) else owner.get(key) or []
                owner[key] = before[: patch.get("i")] + (patch.get("v") or [])
            elif patch["kind"] == 3:
                owner[key] = None
    return state


def _entries(request: Json, *, is_last: bool) -> Iterator[Entry]:
    key, time, text = (
        string(request.get("requestId")),
        moment(request.get("timestamp")),
        string(at(request, "message", "text")),
    )
    is_a_button = bool(request.get("confirmation") or request.get("isSystemInitiated"))
    yield Entry(key=key, content=text, turns=[Turn(kind="other" if is_a_button else "prompt", text=text)], time=time)
    state = at(request, "modelState", "value")
    is_unfinished = state in (_PENDING, _NEEDS_INPUT) or not (
        state or request.get("result") or request.get("isCanceled")
    )
    if is_last and is_unfinished:
        return
    about, shown = at(request, "result", "metadata"), objects(request.get("response"))
    rounds = objects(at(about, "toolCallRounds"))
    entry = Entry(key=f"{key}/response", content=request.get("responseId"), time=time)
    with keeping_the_misshapen(request, entry):
        # The rounds have the tools' arguments and results, but only the display has all of a failed request.
        calls = sum(len(objects(one.get("toolCalls"))) for one in rounds)
        is_complete = calls and calls >= sum(piece.get("kind") == "toolInvocationSerialized" for piece in shown)
        entry.turns = list(_as_sent(rounds, about, shown) if is_complete else _as_shown(shown))
        entry.turns.append(_stop(request))
        if summary := string(at(about, "summary", "text")):
            entry.turns.append(Turn(kind="summary", text=summary, compaction=True))
        model = string(at(about, "resolvedModel") or request.get("modelId")).removeprefix("copilot/")
        entry.facts = {"tokens": count(at(about, "promptTokens")), "model": model}
    yield entry


def _stop(request: Json) -> Turn:
    """Describe the error or the interrupt that ended a response. The turn is empty if there was none."""
    error = at(request, "result", "errorDetails")
    turn = Turn(kind="other", text=string(at(error, "message")))
    if request.get("isCanceled") or at(request, "modelState", "value") == _CANCELLED:
        turn.text, turn.details = turn.text or "Canceled", (details.INTERRUPTION,)
    elif turn.text:
        is_a_limit = at(error, "isRateLimited") or at(error, "isQuotaExceeded")
        turn.details = (details.failure(turn.text, "rate limit" if is_a_limit else ""),)
    return turn


def _as_sent(rounds: list[Json], about: Json, shown: list[Json]) -> Iterator[Turn]:
    yield from (turn for turn in _as_shown(shown) if turn.kind == "thinking")
    # Only the display has exit codes, and it does not share the calls' ids.
    runs = [piece["toolSpecificData"] for piece in shown if at(piece, "toolSpecificData", "commandLine", "original")]
    for one in rounds:
        yield Turn(kind="reply", text=string(one.get("response")).strip())
        for call in objects(one.get("toolCalls")):
            name, call_id = string(call.get("name")), string(call.get("id"))
            turn = tool_call(name, _ACTIONS.get(name, ""), call_id, parsed(call.get("arguments")))
            failed = turn.action == "shell" and _take_exit_code(runs, turn.subject) != 0
            yield turn
            if result := at(about, "toolCallResults", call_id):
                yield Turn(kind="tool_result", text="".join(_texts_in(result)), call=call_id, failed=failed)


def _take_exit_code(runs: list[Json], command: str) -> object:
    """Remove the first run of a command from the list, and return its exit code, or 0 if that is unknown."""
    for run in runs:
        if run["commandLine"]["original"] == command:
            runs.remove(run)
            return at(run, "terminalCommandState", "exitCode") or 0
    return 0


def _texts_in(node: Any) -> Iterator[str]:
    """A result is a tree of prompt elements."""
    if isinstance(node, str):
        yield node
    for child in node if isinstance(node, list) else ():
        yield from _texts_in(child)
    for field in ("content", "value", "node", "children", "text") if isinstance(node, dict) else ():
        yield from _texts_in(node.get(field))


def _as_shown(response: list[Json]) -> Iterator[Turn]:
    words: list[str] = []
    for piece in response:
        kind = piece.get("kind")
        if kind in (None, "markdownContent"):
            words.append(string(piece.get("value") or at(piece, "content", "value")))
        elif kind == "inlineReference":  # A name in the middle of a sentence.
            target = piece["inlineReference"]
            path = string(at(target, "path") or at(target, "uri", "path"))
            words.append(f"`{piece.get('name') or at(target, 'name') or PurePosixPath(path).name}`")
        elif kind not in _BOOKKEEPING:
            yield Turn(
                kind="reply",
                text=re.sub(r"^\s*```\s*\n|\n```\s*$", "", "".join(words)).strip()
                if kind == "textEditGroup"
                else "".join(words).strip(),
            )
            words = []
            yield from _deed(piece)
    yield Turn(kind="reply", text="".join(words).strip())


def _deed(piece: Json) -> Iterator[Turn]:
    call = string(piece.get("toolCallId"))
    if piece["kind"] == "thinking":
        value = piece.get("value") or ""
        yield Turn(kind="thinking", text="\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value))
    elif piece["kind"] == "textEditGroup":
        content = "".join(string(edit.get("text")) for group in piece["edits"] for edit in objects(group))
        path = string(at(piece, "uri", "fsPath") or at(piece, "uri", "path"))
        yield tool_call("edit", "edit", f"{path}/{len(content)}", {"path": path, "content": content})
    elif command := at(piece, "toolSpecificData", "commandLine", "original"):
        yield tool_call(string(piece.get("toolId")), "shell", call, {"command": command})
        output, status = (
            at(piece, "toolSpecificData", *keys)
            for keys in (("terminalCommandOutput", "text"), ("terminalCommandState", "exitCode"))
        )
        yield Turn(kind="tool_result", text=string(output), call=call, failed=bool(status))
    elif piece["kind"] == "toolInvocationSerialized":
        message = piece.get("invocationMessage")
        yield tool_call(string(piece.get("toolId")), "", call, at(message, "value") or message)
    else:
        yield unknown_record(piece)
