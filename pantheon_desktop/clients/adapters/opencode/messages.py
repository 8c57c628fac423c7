"""Turns OpenCode's messages and their parts into entries."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    at,
    binary,
    count,
    keeping_the_misshapen,
    moment,
    objects,
    side_file,
    string,
    unknown_record,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.plan_files import PlanFiles
from pantheon_desktop.clients.parsing.tool_calls import actions, tool_call, user_command
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Kind, Turn

_ACTIONS = actions(
    shell="bash",
    read="read",
    edit="edit write multiedit apply_patch patch",
    plan="todowrite",
    agent="task",
    ask="question",
)
_SILENT_PARTS = {"step-start", "step-finish", "patch", "snapshot", "compaction"}
_USER_COMMAND = "The following tool was executed by the user"
_REFUSED = re.compile(
    r"(?:Error: )?The user (?:dismissed this question"
    r"|rejected permission to use this specific tool call(?: with the following feedback: (.*))?)",
    re.DOTALL,
)


def entries(path: Path, messages: list[Json], *, by_agent: bool) -> Iterator[Entry]:
    """Yield a session's entries in order, up to what is still being streamed."""
    plan_files = PlanFiles()
    for before, message in itertools.pairwise([{}, *messages]):
        info = message["info"]
        time = moment(at(info, "time", "created"))
        is_open = message is messages[-1] and info.get("role") == "assistant" and not at(info, "time", "completed")
        said: Kind = "injected" if by_agent else "prompt"
        if info.get("role") != "user":
            said = "summary" if info.get("summary") is True else "reply"
        is_run_by_the_user = _announces_a_user_command(before)
        results = []
        for piece in objects(message.get("parts")):
            status = at(piece, "state", "status")
            if is_open and (status == "pending" or (at(piece, "time", "start") and not at(piece, "time", "end"))):
                return  # It is still being streamed.
            entry = Entry(key=string(piece.get("id")), content=piece.get("text"), time=time)
            with keeping_the_misshapen(piece, entry):
                entry.turns = _turns(piece, said, entry, cut=said == "reply" and not (is_open or info.get("finish")))
            for turn in entry.turns:
                _add_details(turn, piece, plan_files, is_mid_turn=_was_sent_during(before, message))
            command = string(at(piece, "state", "input", "command")) if is_run_by_the_user else ""
            if command:
                entry.turns = [Turn(kind="other", text=f"! {command}")]
            yield entry
            if status in ("completed", "error"):
                results.append(_result(path, piece, command))
        yield from results[: None if not is_open or len(results) == _calls_in(message) else 0]
        if error := info.get("error"):
            yield Entry(key=f"{info.get('id')}/error", turns=[_stop(error)], time=time)
        elif said == "reply":
            tokens = count(
                at(info, "tokens", "input"), *(at(info, "tokens", "cache", way) for way in ("read", "write"))
            )
            yield Entry(
                key=string(info.get("id")), facts={"tokens": tokens, "model": string(info.get("modelID"))}, time=time
            )


def _add_details(turn: Turn, piece: Json, plan_files: PlanFiles, *, is_mid_turn: bool) -> None:
    """Add the details that depend on earlier messages."""
    if turn.kind == "prompt" and is_mid_turn:
        turn.details = (details.MID_TURN,)
    elif turn.tool == "plan_exit":
        turn.details = plan_files.plan()
    elif at(piece, "state", "status") == "completed":
        plan_files.note(turn, at(piece, "state", "input"))


def _announces_a_user_command(message: Json) -> bool:
    """Say whether the next message holds a `!` command, which is stored as if the agent had run it."""
    return any(piece.get("synthetic") and piece.get("text") == _USER_COMMAND for piece in objects(message.get("parts")))


def _was_sent_during(reply: Json, message: Json) -> bool:
    sent = moment(at(message, "info", "time", "created"))
    completed = moment(at(reply, "info", "time", "completed"))
    return bool(sent and completed and sent < completed)


def _stop(error: Json) -> Turn:
    """Describe the error or the interrupt that ended a reply."""
    text = string(at(error, "data", "message")) or as_text(error)
    if at(error, "name") == "MessageAbortedError":
        return Turn(kind="other", text=text, details=(details.INTERRUPTION,))
    return Turn(kind="other", text=text, details=(details.failure(text, str(at(error, "data", "statusCode"))),))


def _calls_in(message: Json) -> int:
    """Parallel calls end in any order. Their results wait for each other, so that the order is the same everywhere."""
    return sum(piece.get("type") == "tool" for piece in objects(message.get("parts")))


def _turns(piece: Json, said: Kind, entry: Entry, *, cut: bool) -> list[Turn]:
    match piece.get("type"):
        case "text":
            is_from_a_program = piece.get("synthetic") or piece.get("ignored")  # Plug-ins' notices are `ignored`.
            kind = "injected" if is_from_a_program and said == "prompt" else said
            return [Turn(kind=kind, text=piece["text"], compaction=kind == "summary", cut=cut)]
        case "reasoning":
            return [Turn(kind="thinking", text=piece["text"])]
        case "tool":
            name = string(piece.get("tool"))
            return [tool_call(name, _ACTIONS.get(name, ""), string(piece.get("callID")), piece["state"].get("input"))]
        case "subtask" if said == "prompt" and piece.get("command"):  # A custom command that a subagent carries out.
            entry.asides.append(string(piece.get("prompt")))
            return [Turn(kind="prompt", text=f"/{piece['command']}")]
        case "file":  # A text file's content follows as a part of its own.
            name, is_inline = string(piece.get("filename")), string(piece.get("url")).startswith("data:")
            return [Turn(kind="other", text=binary(name or "attachment", entry) if is_inline else f"Attached {name}")]
        case kind:
            return [] if kind in _SILENT_PARTS else [unknown_record(piece)]


def _result(path: Path, piece: Json, users_command: str) -> Entry:
    state = piece["state"]
    entry = Entry(key=f"{piece.get('id')}/result", time=moment(at(state, "time", "end")))
    text, cut = as_text(state.get("output") or state.get("error") or ""), bool(at(state, "metadata", "outputPath"))
    # Found from the database's own place: the recorded path may be another machine's, or anything at all.
    saved = re.search(r"tool_\w+$", string(at(state, "metadata", "outputPath")))
    if saved and (whole := side_file(path.parent / "tool-output" / saved[0], entry)) is not None:
        text, cut = whole, False
    failed = state["status"] == "error" or bool(at(state, "metadata", "exit"))
    if users_command:
        entry.turns = [user_command(users_command, text, failed=failed, cut=cut)]
    else:
        call, decision = string(piece.get("callID")), _decision(string(piece.get("tool")), state)
        entry.turns = [Turn(kind="tool_result", text=text, call=call, failed=failed, cut=cut, details=decision)]
    return entry


def _decision(tool: str, state: Json) -> details.Details:
    """Read what the user decided about a finished call."""
    if refused := _REFUSED.match(string(state.get("error"))):
        return (details.refusal(refused[1] or ""),)
    if tool == "plan_exit" and state["status"] == "completed":
        return (details.APPROVAL,)
    answers = at(state, "metadata", "answers")
    if tool != "question" or not isinstance(answers, list):
        return ()
    return tuple(
        details.answer(str(position), ", ".join(map(as_text, choices)))
        for position, choices in enumerate(answers)
        if choices and isinstance(choices, list)
    )
