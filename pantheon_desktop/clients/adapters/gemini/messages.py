"""Turns the messages of a Gemini CLI chat into entries."""

import re
from collections.abc import Iterator

from pantheon_desktop.clients.adapters.gemini.parts import TOOL_ACTIONS, content_text, prompt_turn, result_turn
from pantheon_desktop.clients.adapters.gemini.replay import is_summary, replay
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    blocks_of,
    get_nested,
    keep_if_malformed,
    objects_in,
    parse_time,
    str_or_empty,
    token_count,
    unknown_record_turn,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.plan_files import PlanFiles
from pantheon_desktop.clients.parsing.tool_calls import tool_call_turn
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Turn

# How the client tells the model of a `!` command: the command and its output, each in a code fence.
_USER_COMMAND = re.compile(
    r"I ran the following shell command:\n```sh\n(?P<command>.*?)\n```\n\n[^\n]*\n```\n(?P<output>.*)", re.DOTALL
)
_COMMAND_FAILURES = ("Command exited with code", "Command terminated by signal", "Command was cancelled")
# How the client wraps what the user types while the agent is working. The group is the user's text.
_STEERING = re.compile(
    r"User (?:steering update|hints):\n<user_input>\n(.*)\n</user_input>\s+Internal instruction:.*", re.DOTALL
)
_CANNED_PROMPTS = ("System: Potential loop detected.", "System: Please continue.", "Background execution update:\n")
_INTERRUPTIONS = ("Request cancelled.", "User cancelled the request.")
_FINISHED_STATUSES = ("success", "error", "cancelled")


def chat_entries(session_id: str, records: list[Json], *, is_subagent: bool) -> Iterator[Entry]:
    """Yield the entries for all of a chat's records, in order."""
    chat = replay(records)
    parser = _MessageParser(session_id, is_subagent=is_subagent)
    for record in chat.records:
        if target := str_or_empty(record.get("$rewindTo")):
            yield from parser.rewind_entries(target)
        else:
            message_id = str_or_empty(record.get("id"))
            is_copy = bool(message_id) and message_id in chat.copy_ids
            yield from parser.message_entries(record, is_copy=is_copy)


class _MessageParser:
    """Reads a chat's messages in order, and remembers what later messages depend on."""

    def __init__(self, session_id: str, *, is_subagent: bool) -> None:
        self._session_id = session_id
        self._is_subagent = is_subagent
        self._plan_files = PlanFiles()
        self._has_reply_since: dict[str, bool] = {}
        """Whether the model has replied since each user message, by the message's id."""
        self._calls_with_results: set[str] = set()

    def rewind_entries(self, message_id: str) -> Iterator[Entry]:
        """Yield the entry that goes back to just before a user message.

        If the model has not replied since that message, the client only took back a prompt that failed, and there is
        no entry.
        """
        if self._has_reply_since.get(message_id):
            yield Entry(follows=self._link_before(message_id), rewinds=True)

    def message_entries(self, message: Json, *, is_copy: bool) -> Iterator[Entry]:
        """Yield the entries for a message. A copy's turns are marked as injected, so that they do not count twice."""
        message_id = str_or_empty(message.get("id"))
        content = message.get("content") if message_id else message
        entry = Entry(key=message_id, content=content, time=parse_time(message.get("timestamp")))
        later_entries: list[Entry] = []

        with keep_if_malformed(message, entry):
            if message.get("type") == "gemini":
                self._has_reply_since = dict.fromkeys(self._has_reply_since, True)
                _read_reply(message, entry)
                later_entries = [_usage_entry(message, entry), *self._tool_entries(message, entry)]
            elif message.get("type") == "user":
                self._has_reply_since[message_id] = False
                yield Entry(link=self._link_before(message_id))  # An empty entry for a rewind to follow.
                entry.link = f"{self._session_id}/{message_id}"
                self._read_user_message(message, entry)
            elif message_id:
                entry.turns = [_notice_turn(message, entry)]
            else:
                entry.turns = [unknown_record_turn(message)]

        if is_copy:
            entry.turns = [Turn(kind="injected", text=turn.text) for turn in entry.turns]
        yield entry
        yield from later_entries

    def _link_before(self, message_id: str) -> str:
        return f"{self._session_id}/before/{message_id}"

    def _read_user_message(self, message: Json, entry: Entry) -> None:
        """Add a `user` message to `entry`. The client also sends results, summaries and `!` commands as the user.

        {"id": "m1", "type": "user", "content": [{"text": "Review the diff."}], "displayContent": [{"text": "/review"}]}
        """
        parts = blocks_of(message["content"])
        for part in parts:
            response = part.get("functionResponse")
            if response and response.get("id") not in self._calls_with_results:  # Most repeat a call's own result.
                entry.turns.append(result_turn(response))

        text = content_text([part for part in parts if "functionResponse" not in part], entry)
        if is_summary(text):
            entry.turns.append(Turn(kind="summary", text=text, compaction=True))
        elif text.startswith("I ran the following shell command"):
            entry.turns.append(_user_command_turn(text))
        elif self._is_subagent:
            entry.turns.append(Turn(kind="injected", text=text))
        else:
            entry.turns.append(_typed_turn(text, content_text(message.get("displayContent")), entry))

    def _tool_entries(self, message: Json, reply: Entry) -> list[Entry]:
        """Return the entries for a reply's tool calls, followed by those for their results.

        The client adds calls and results to a reply that it has already written, so each is an entry of its own.

            {"toolCalls": [{"id": "c1", "name": "read_file", "args": {...}, "status": "success", "result": [...]}]}
        """
        calls = []
        results = []
        for call in objects_in(message.get("toolCalls")):
            call_id = str_or_empty(call.get("id"))
            key = f"{reply.key}/{call_id}"
            calls.append(
                Entry(key=key, content=str_or_empty(call.get("name")), turns=[self._call_turn(call)], time=reply.time)
            )

            if call.get("result") or call.get("status") in _FINISHED_STATUSES:
                self._calls_with_results.add(call_id)
                time = parse_time(call.get("timestamp")) or reply.time
                results.append(Entry(key=f"{key}/result", turns=[_call_result_turn(call)], time=time))
        return calls + results

    def _call_turn(self, call: Json) -> Turn:
        """Return the turn for a tool call. A call that proposes a plan names only its file, so edits are followed."""
        name = str_or_empty(call.get("name"))
        arguments = call.get("args")
        turn = tool_call_turn(name, TOOL_ACTIONS.get(name, ""), str_or_empty(call.get("id")), arguments)

        if name == "exit_plan_mode":
            plan_file = str_or_empty(get_nested(arguments, "plan_filename") or get_nested(arguments, "plan_path"))
            turn.details = self._plan_files.plan(plan_file)
        elif call.get("status") == "success":
            self._plan_files.apply_call(turn, arguments)
        return turn


def _typed_turn(sent: str, displayed: str, entry: Entry) -> Turn:
    """Return the turn for what the person typed.

    `sent` went to the model. `displayed` is what the screen showed, and is empty unless the two differ.
    """
    turn = prompt_turn(sent, entry)
    is_custom_command = displayed.startswith("/") and not turn.text.startswith(displayed.split()[0])
    if is_custom_command:
        entry.asides.append(turn.text)  # The command's body.
        turn.text = displayed.strip()
    elif steering := _STEERING.fullmatch(turn.text):
        turn.text = steering[1]
        turn.details = (details.MID_TURN,)
    elif turn.text.startswith(_CANNED_PROMPTS):
        turn.kind = "injected"
    return turn


def _user_command_turn(text: str) -> Turn:
    """Return the turn for the client's report of a `!` command."""
    turn = Turn(kind="other", text=text)
    if report := _USER_COMMAND.match(text):
        # The client escapes backslashes and backticks for the code fence.
        command = re.sub(r"\\([\\`])", r"\1", report["command"])
        turn.details = (details.user_command(command),)
        turn.failed = report["output"].startswith(_COMMAND_FAILURES)
    return turn


def _notice_turn(message: Json, entry: Entry) -> Turn:
    """Return the turn for a notice such as `{"id": "m3", "type": "info", "content": "Request cancelled."}`."""
    turn = Turn(kind="other", text=content_text(message["content"], entry))
    if message.get("type") == "error":
        # Failures of hooks, extensions and commands are errors too, and do not stop the agent.
        if turn.text.startswith("[API Error"):
            turn.details = (details.failure(turn.text),)
    elif turn.text in _INTERRUPTIONS:
        turn.details = (details.INTERRUPTION,)
    return turn


def _read_reply(message: Json, entry: Entry) -> None:
    """Add the thinking and the text of a `gemini` message to `entry`.

    {"id": "m2", "type": "gemini", "content": "Done.", "thoughts": [{"subject": "Plan", "description": "..."}]}
    """
    thoughts = [
        f"{str_or_empty(thought.get('subject'))}\n{str_or_empty(thought.get('description'))}".strip()
        for thought in objects_in(message.get("thoughts"))
    ]
    entry.turns = [
        Turn(kind="thinking", text="\n\n".join(thoughts)),
        Turn(kind="reply", text=content_text(message.get("content"), entry)),
    ]


def _usage_entry(message: Json, reply: Entry) -> Entry:
    """Return the entry with a reply's model and the size of its context."""
    tokens = token_count(get_nested(message, "tokens", "input"))
    return Entry(key=reply.key, facts={"tokens": tokens, "model": str_or_empty(message.get("model"))}, time=reply.time)


def _call_result_turn(call: Json) -> Turn:
    """Return the turn for a finished call's result. What the user saw replaces a missing or shortened response."""
    parts = blocks_of(call.get("result"))
    responses = [result_turn(part["functionResponse"]) for part in parts if "functionResponse" in part]

    turn = Turn(kind="tool_result", call=str_or_empty(call.get("id")))
    turn.text = "\n".join(response.text for response in responses)
    turn.cut = turn.text.startswith("Output too large")
    turn.failed = call.get("status") == "error" or any(response.failed for response in responses)
    for response in responses:
        turn.details += response.details

    displayed = str_or_empty(call.get("resultDisplay"))
    if not turn.text or (turn.cut and len(displayed) > len(turn.text)):
        turn.text = displayed
        turn.cut = False
    return turn
