"""Turns OpenCode's messages and their parts into entries.

A message has an `info` object and a list of parts. A tool's call and its result are one part:

    {"info": {"id": "msg_2", "role": "assistant", "finish": "stop", "time": {"created": 1, "completed": 2}},
     "parts": [{"id": "prt_2", "type": "text", "text": "Building."},
               {"id": "prt_3", "type": "tool", "tool": "bash", "callID": "c1",
                "state": {"status": "completed", "input": {"command": "make"}, "output": "OK"}}]}
"""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    get_nested,
    keep_if_malformed,
    objects_in,
    parse_time,
    read_side_file,
    skip_binary,
    str_or_empty,
    token_count,
    unknown_record_turn,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.plan_files import PlanFiles
from pantheon_desktop.clients.parsing.tool_calls import action_table, tool_call_turn, user_command_turn
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Kind, Turn

_TOOL_ACTIONS = action_table(
    shell="bash",
    read="read",
    edit="edit write multiedit apply_patch patch",
    plan="todowrite",
    agent="task",
    ask="question",
)
_IGNORED_PART_TYPES = {"step-start", "step-finish", "patch", "snapshot", "compaction"}
_USER_COMMAND_NOTICE = "The following tool was executed by the user"
# The error of a call that the user refused. The group is the reason that they typed.
_REFUSED = re.compile(
    r"(?:Error: )?The user (?:dismissed this question"
    r"|rejected permission to use this specific tool call(?: with the following feedback: (.*))?)",
    re.DOTALL,
)
# The file name at the end of ".../opencode/tool-output/tool_a1b2".
_SAVED_OUTPUT_NAME = re.compile(r"tool_\w+$")


def session_entries(source: Path, messages: list[Json], *, is_subagent: bool) -> Iterator[Entry]:
    """Yield a session's entries in order, up to the first part that is still being streamed.

    `source` is the database or the export that the messages came from.
    """
    plan_files = PlanFiles()
    for previous, message in itertools.pairwise([{}, *messages]):
        parser = _MessageParser(message, previous, plan_files, is_last=message is messages[-1], is_subagent=is_subagent)
        yield from parser.entries(source.parent / "tool-output")


class _MessageParser:
    """Reads one message. Some of its meaning depends on the previous message, and on the plans written so far."""

    def __init__(
        self, message: Json, previous: Json, plan_files: PlanFiles, *, is_last: bool, is_subagent: bool
    ) -> None:
        self._info = message["info"]
        self._parts = objects_in(message.get("parts"))
        self._plan_files = plan_files
        self._time = parse_time(get_nested(self._info, "time", "created"))
        self._text_kind = _text_kind(self._info, is_subagent=is_subagent)

        is_completed = bool(get_nested(self._info, "time", "completed"))
        self._is_in_progress = is_last and self._info.get("role") == "assistant" and not is_completed
        self._was_cut_short = self._text_kind == "reply" and not self._is_in_progress and not self._info.get("finish")

        previous_end = parse_time(get_nested(previous, "info", "time", "completed"))
        self._was_sent_mid_turn = bool(self._time and previous_end and self._time < previous_end)
        self._holds_user_command = _announces_user_command(previous)

    def entries(self, output_folder: Path) -> Iterator[Entry]:
        """Yield the entries for the parts, then for the tools' results, then for how the message ended.

        `output_folder` is where the client saves tool output that is too long for a message.
        """
        results = []
        for part in self._parts:
            if self._is_in_progress and _is_streaming(part):
                return
            yield self._part_entry(part)
            if get_nested(part, "state", "status") in ("completed", "error"):
                results.append(_result_entry(part, output_folder, self._user_command_in(part)))

        # Parallel calls end in any order. Their results wait for each other, so that the order is the same everywhere.
        calls = [part for part in self._parts if part.get("type") == "tool"]
        if not self._is_in_progress or len(results) == len(calls):
            yield from results

        if error := self._info.get("error"):
            yield Entry(key=f"{self._info.get('id')}/error", turns=[_stop_turn(error)], time=self._time)
        elif self._text_kind == "reply":
            yield self._usage_entry()

    def _part_entry(self, part: Json) -> Entry:
        entry = Entry(key=str_or_empty(part.get("id")), content=part.get("text"), time=self._time)
        with keep_if_malformed(part, entry):
            if turn := self._part_turn(part, entry):
                entry.turns.append(turn)
        for turn in entry.turns:
            self._add_details(turn, part)

        if command := self._user_command_in(part):
            entry.turns = [Turn(kind="other", text=f"! {command}")]
        return entry

    def _part_turn(self, part: Json, entry: Entry) -> Turn | None:
        """Return the turn for a part, or None if the part holds only the client's own state."""
        match part.get("type"):
            case "text":
                is_from_a_program = part.get("synthetic") or part.get("ignored")  # Plug-ins' notices are `ignored`.
                kind = "injected" if is_from_a_program and self._text_kind == "prompt" else self._text_kind
                return Turn(kind=kind, text=part["text"], compaction=kind == "summary", cut=self._was_cut_short)
            case "reasoning":
                return Turn(kind="thinking", text=part["text"])
            case "tool":
                name = str_or_empty(part.get("tool"))
                arguments = part["state"].get("input")
                return tool_call_turn(name, _TOOL_ACTIONS.get(name, ""), str_or_empty(part.get("callID")), arguments)
            case "subtask" if self._text_kind == "prompt" and part.get("command"):
                # A custom command that a subagent carries out.
                entry.asides.append(str_or_empty(part.get("prompt")))
                return Turn(kind="prompt", text=f"/{part['command']}")
            case "file":
                return _attachment_turn(part, entry)
            case part_type if part_type in _IGNORED_PART_TYPES:
                return None
            case _:
                return unknown_record_turn(part)

    def _add_details(self, turn: Turn, part: Json) -> None:
        """Add the details that depend on earlier messages, and follow edits to plan files for later messages."""
        if turn.kind == "prompt" and self._was_sent_mid_turn:
            turn.details = (details.MID_TURN,)
        elif turn.tool == "plan_exit":
            turn.details = self._plan_files.plan()
        elif get_nested(part, "state", "status") == "completed":
            self._plan_files.apply_call(turn, get_nested(part, "state", "input"))

    def _user_command_in(self, part: Json) -> str:
        """Return the `!` command that a part holds, or an empty string."""
        return str_or_empty(get_nested(part, "state", "input", "command")) if self._holds_user_command else ""

    def _usage_entry(self) -> Entry:
        """Return the entry with a reply's model and the size of its context."""
        usage = self._info.get("tokens")
        tokens = token_count(
            get_nested(usage, "input"), get_nested(usage, "cache", "read"), get_nested(usage, "cache", "write")
        )
        model = str_or_empty(self._info.get("modelID"))
        return Entry(key=str_or_empty(self._info.get("id")), facts={"tokens": tokens, "model": model}, time=self._time)


def _text_kind(info: Json, *, is_subagent: bool) -> Kind:
    """Return the kind of turn that a message's text parts become."""
    if info.get("role") == "user":
        return "injected" if is_subagent else "prompt"
    return "summary" if info.get("summary") is True else "reply"


def _announces_user_command(message: Json) -> bool:
    """Return whether the next message holds a `!` command, which is stored as if the agent had run it."""
    parts = objects_in(message.get("parts"))
    return any(part.get("synthetic") and part.get("text") == _USER_COMMAND_NOTICE for part in parts)


def _is_streaming(part: Json) -> bool:
    if get_nested(part, "state", "status") == "pending":
        return True
    return bool(get_nested(part, "time", "start")) and not get_nested(part, "time", "end")


def _attachment_turn(part: Json, entry: Entry) -> Turn:
    """Return the turn that names an attached file. A text file's content follows as a part of its own."""
    name = str_or_empty(part.get("filename"))
    if str_or_empty(part.get("url")).startswith("data:"):
        return Turn(kind="other", text=skip_binary(name or "attachment", entry))
    return Turn(kind="other", text=f"Attached {name}")


def _stop_turn(error: Json) -> Turn:
    """Return the turn for the error or the interrupt that ended a reply.

    {"name": "APIError", "data": {"message": "Too many requests", "statusCode": 429}}
    """
    text = str_or_empty(get_nested(error, "data", "message")) or as_text(error)
    if get_nested(error, "name") == "MessageAbortedError":
        return Turn(kind="other", text=text, details=(details.INTERRUPTION,))
    status_code = str(get_nested(error, "data", "statusCode"))
    return Turn(kind="other", text=text, details=(details.failure(text, status_code),))


def _result_entry(part: Json, output_folder: Path, typed_command: str) -> Entry:
    """Return the entry for a finished call's result. `typed_command` is empty unless the user ran the call with `!`."""
    state = part["state"]
    entry = Entry(key=f"{part.get('id')}/result", time=parse_time(get_nested(state, "time", "end")))
    text, cut = _tool_output(state, output_folder, entry)
    failed = state["status"] == "error" or bool(get_nested(state, "metadata", "exit"))

    if typed_command:
        entry.turns = [user_command_turn(typed_command, text, failed=failed, cut=cut)]
    else:
        call_id = str_or_empty(part.get("callID"))
        decision = _user_decision(str_or_empty(part.get("tool")), state)
        entry.turns = [Turn(kind="tool_result", text=text, call=call_id, failed=failed, cut=cut, details=decision)]
    return entry


def _tool_output(state: Json, output_folder: Path, entry: Entry) -> tuple[str, bool]:
    """Return a call's output, from the file that the client saved if possible, and whether the output is cut short."""
    saved_path = get_nested(state, "metadata", "outputPath")
    # Only the file's name is used. The recorded path may be another machine's, or anything at all.
    if name := _SAVED_OUTPUT_NAME.search(str_or_empty(saved_path)):
        full_output = read_side_file(output_folder / name[0], entry)
        if full_output is not None:
            return full_output, False
    return as_text(state.get("output") or state.get("error") or ""), bool(saved_path)


def _user_decision(tool: str, state: Json) -> details.Details:
    """Read what the user decided about a finished call."""
    if refused := _REFUSED.match(str_or_empty(state.get("error"))):
        return (details.refusal(refused[1] or ""),)
    if tool == "plan_exit" and state["status"] == "completed":
        return (details.APPROVAL,)

    answers = get_nested(state, "metadata", "answers")  # A list of choices for each question: [["SQLite"], []]
    if tool != "question" or not isinstance(answers, list):
        return ()
    return tuple(
        details.answer(str(position), ", ".join(map(as_text, choices)))
        for position, choices in enumerate(answers)
        if choices and isinstance(choices, list)
    )
