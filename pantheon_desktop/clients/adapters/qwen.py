"""Reads Qwen Code's sessions, and describes how to connect and start Qwen Code.

A session is a file of JSON lines that only grows. Each record names the record before it, so a rewind starts a branch:

    {"uuid": "b2", "parentUuid": "a1", "sessionId": "s1", "timestamp": "2026-03-02T09:05:00Z", "cwd": "/work/shop",
     "type": "user", "message": {"role": "user", "parts": [{"text": "Use SQLite"}]}}

Qwen Code is a fork of Gemini CLI, and its messages have the same parts.

This is a full example of an adapter for appended JSON lines. `AppendingClient` does the reading and remembers
where it stopped. `Qwen` says where the files are, and `_RecordParser` says what each record means. For a client that
rewrites its files, see `aider.py`.
"""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from pantheon_desktop.clients.adapters.gemini import parts as gemini_parts
from pantheon_desktop.clients.folders import path_from_env, utf8_stem
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.append_log import AppendingClient
from pantheon_desktop.clients.parsing.content import (
    get_nested,
    identifying_content,
    inner_object,
    objects_in,
    str_or_empty,
    token_count,
    unknown_record_turn,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import tool_call_turn
from pantheon_desktop.clients.protocol import Client, Entry, Identity
from pantheon_desktop.clients.setup import (
    Change,
    PantheonCommand,
    Setting,
    Setup,
    hook_entries,
    mcp_entry,
    slash_command_files,
)
from pantheon_desktop.core.records import Turn

# Records of the client's own state, which say nothing about the conversation.
_IGNORED_SUBTYPES = {"ui_telemetry", "attribution_snapshot", "file_history_snapshot"}
# The fields that hold what a record says, and the fields that differ between a record and its copy in a fork.
_CONTENT_FIELDS = ("parts", "systemPayload")
_VARYING_FIELDS = ("parentUuid", "sessionId", "forkedFrom", "cwd", "gitBranch", "version")
# The values of `cause` with which a `goal_state` record holds a goal that the user has just typed.
_NEW_GOAL_CAUSES = ("create", "replace", "edit")
# How soon a custom command's body follows the command. A hook can block the command, and the body is then never
# written, so a later message is the user's own.
_COMMAND_BODY_SECONDS = 30


class Qwen(AppendingClient):
    """The adapter for Qwen Code."""

    name = "qwen"
    label = "Qwen Code"
    revision = 2
    folder_variables = ("QWEN_HOME", "QWEN_RUNTIME_DIR")
    mcp_names = ("qwen-cli-mcp-client",)
    program = "qwen"
    hooks = Hooks(
        {"SessionStart": "start", "UserPromptSubmit": "prompt", "PreCompact": "compacting", "Stop": "stop"},
        announces_compaction=False,
        keeps_start_context=False,
    )

    # Finding and reading

    def roots(self) -> list[Path]:
        return [path_from_env("QWEN_RUNTIME_DIR", _qwen_home()) / "projects"]

    def is_source(self, path: Path) -> bool:
        nearest_folders = path.parts[-3:-1]
        return path.suffix == ".jsonl" and ("chats" in nearest_folders or "subagents" in nearest_folders)

    def is_record(self, value: Json) -> bool:
        return "uuid" in value and "sessionId" in value

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        first = next((record for record in records if self.is_record(record)), None)
        if first is None:
            return None

        session_id = str_or_empty(first["sessionId"])
        cwd = str_or_empty(first.get("cwd"))
        if first.get("isSidechain"):  # A subagent's records carry its parent's session id.
            agent_id = str_or_empty(first.get("agentId")) or utf8_stem(path)
            return Identity(agent_id, cwd, parent=session_id)
        return Identity(session_id, cwd, forked_from=str_or_empty(get_nested(first, "forkedFrom", "sessionId")) or None)

    def parser(self, path: Path, identity: Identity, saved: bytes) -> "_RecordParser":
        return _RecordParser(identity, msgspec.json.decode(saved, type=_ParserState))

    def predecessors(self, path: Path) -> list[Path]:
        """Return the file that a fork was copied from, so that the text they share is stored with the original."""
        identity = self.identify(path, self.first_records(path))
        if identity and identity.forked_from:
            return [path.with_stem(identity.forked_from)]
        return []

    def companion_files(self, path: Path) -> list[Path]:
        return [path.with_suffix(".meta.json")]

    def importer_for(self, path: Path, head: str) -> Client | None:
        return self if '"parentUuid"' in head and '"parts"' in head else None

    # Connecting and starting

    def setup(self, pantheon: PantheonCommand) -> Setup:
        settings = _qwen_home() / "settings.json"
        changes: list[Change] = [
            mcp_entry(settings, pantheon),
            *hook_entries(settings, pantheon, self.name, self.hooks),
            *slash_command_files(_qwen_home() / "commands", "{{args}}"),
        ]
        return Setup(changes, off_switches=[Setting(settings, ("disableAllHooks",), True)])

    def skills_folder(self) -> Path | None:
        return _qwen_home() / "skills"

    def start_arguments(self, prompt: str) -> list[str]:
        return ["-i", prompt]

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--resume", native_id]


def _qwen_home() -> Path:
    return path_from_env("QWEN_HOME", Path.home() / ".qwen")


class _ParserState(msgspec.Struct, omit_defaults=True):
    """What the parser remembers between two passes over a file. It is stored unmasked, so it holds no text."""

    body_due_by: float = 0
    """The Unix time until which a user message is the body of the custom command before it, or 0."""


class _RecordParser:
    """Turns Qwen Code's records into entries. It implements `append_log.Parser`."""

    def __init__(self, identity: Identity, state: _ParserState) -> None:
        self._identity = identity
        self._state = state

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def entry_for(self, record: Json) -> Entry:
        # The key and the content decide the turns' ids, so neither may change in a later release.
        uuid = str_or_empty(record.get("uuid"))
        content = identifying_content(inner_object(record, "message"), _CONTENT_FIELDS, _VARYING_FIELDS)
        return Entry(key=uuid, content=content, link=self._link_for(uuid), cwd=str_or_empty(record.get("cwd")))

    def interpret(self, record: Json, entry: Entry) -> None:
        record_type = record.get("type")
        if record_type == "assistant":
            _read_reply(record, entry)
            return
        if record_type == "tool_result":
            _read_tool_results(record, entry)
            return

        if record_type == "user":
            entry.turns.append(self._user_turn(record, entry))
        else:
            self._read_system_record(record, entry)
        # After a rewind, the parent is not the previous record.
        entry.follows = self._link_for(str_or_empty(record.get("parentUuid"))) or None

    def _user_turn(self, record: Json, entry: Entry) -> Turn:
        """Return the turn for a `user` record, which is a prompt only if a person typed it."""
        text = "\n".join(gemini_parts.part_text(part, entry) for part in _message_parts(record))
        is_from_a_program = record.get("provenance", "real_user") != "real_user"
        if is_from_a_program or self._identity.parent:
            return Turn(kind="injected", text=text)

        turn = gemini_parts.prompt_turn(text, entry)
        if record.get("subtype") == "mid_turn_user_message":
            turn.text = str_or_empty(get_nested(record, "systemPayload", "displayText")) or turn.text
            turn.details = (details.MID_TURN,)
        elif entry.time and entry.time.timestamp() <= self._state.body_due_by:
            turn.kind = "injected"  # The body of a custom command, whose own record is the prompt.
        self._state.body_due_by = 0
        return turn

    def _read_system_record(self, record: Json, entry: Entry) -> None:
        """Add the meaning of a record that is not a message to `entry`.

        {"type": "system", "subtype": "custom_title", "systemPayload": {"customTitle": "Orders"}}
        """
        subtype = record.get("subtype")
        payload = record.get("systemPayload")
        if subtype in _IGNORED_SUBTYPES:
            return

        if subtype == "chat_compression":
            summary = record["systemPayload"]["compressedHistory"][0]["parts"][0]["text"]
            entry.turns.append(Turn(kind="summary", text=summary, compaction=True))
        elif subtype == "custom_title":
            entry.facts["name"] = str_or_empty(get_nested(payload, "customTitle"))
        elif subtype == "slash_command" and get_nested(payload, "sentToModel"):
            self._state.body_due_by = entry.time.timestamp() + _COMMAND_BODY_SECONDS if entry.time else 0
            entry.turns.append(Turn(kind="prompt", text=str_or_empty(get_nested(payload, "rawCommand"))))
        elif goal := _new_goal(record):
            entry.turns.append(Turn(kind="prompt", text=goal))
        elif recap := _recap_text(record):
            entry.turns.append(Turn(kind="other", text=recap, details=(details.recap(recap),)))
        else:
            entry.turns.append(_unknown_turn(record))

    def _link_for(self, uuid: str) -> str:
        """Return the `Entry.link` of the record with this uuid. A fork copies uuids, so the link names the session."""
        return f"{self._identity.native_id}/{uuid}" if uuid else ""


def _message_parts(record: Json) -> list[Json]:
    return objects_in(get_nested(record, "message", "parts"))


def _read_reply(record: Json, entry: Entry) -> None:
    """Add the thinking, the text and the tool calls of an `assistant` record to `entry`.

    {"type": "assistant", "model": "qwen3-coder", "usageMetadata": {"promptTokenCount": 9000},
     "message": {"parts": [{"text": "Hm", "thought": true}, {"text": "Building."}, {"functionCall": {...}}]}}
    """
    was_cut_short = "usageMetadata" not in record
    for part in _message_parts(record):
        if call := part.get("functionCall"):
            entry.turns.append(_call_turn(call))
        else:
            text = gemini_parts.part_text(part, entry)
            entry.turns.append(Turn(kind="thinking" if part.get("thought") else "reply", text=text, cut=was_cut_short))

    if tokens := token_count(get_nested(record, "usageMetadata", "promptTokenCount")):
        entry.facts["tokens"] = tokens
        entry.facts["window"] = token_count(record.get("contextWindowSize"))
        entry.facts["model"] = str_or_empty(record.get("model"))
        entry.facts["branch"] = str_or_empty(record.get("gitBranch"))


def _call_turn(call: Json) -> Turn:
    """Return the turn for a call such as `{"id": "c1", "name": "run_shell_command", "args": {"command": "make"}}`."""
    name = str_or_empty(call.get("name"))
    arguments = call.get("args")
    if name == "tool_call" and str_or_empty(get_nested(arguments, "name")):
        # A tool that the model had to search for is called through this wrapper.
        name = call["args"]["name"]
        arguments = call["args"].get("arguments")

    turn = tool_call_turn(name, gemini_parts.TOOL_ACTIONS.get(name, ""), str_or_empty(call.get("id")), arguments)
    if name == "exit_plan_mode" and (plan := str_or_empty(get_nested(arguments, "plan"))):
        turn.details = (details.plan(plan),)
    return turn


def _read_tool_results(record: Json, entry: Entry) -> None:
    """Add the results in a `tool_result` record to `entry`.

    {"type": "tool_result", "message": {"parts": [{"functionResponse": {"id": "c1", "response": {"output": "OK"}}}]},
     "toolCallResult": {"status": "success", "resultDisplay": "OK"}}
    """
    for part in _message_parts(record):
        if "functionResponse" in part:
            entry.turns.append(_result_turn(part["functionResponse"], record))


def _result_turn(response: Json, record: Json) -> Turn:
    """Return the turn for the response that the model got, completed from what the user was shown."""
    turn = gemini_parts.result_turn(response)
    if get_nested(record, "toolCallResult", "status") == "error":
        turn.failed = True

    display = get_nested(record, "toolCallResult", "resultDisplay")
    if get_nested(display, "type") == "ask_user_question_answers":
        turn.details = details.answered_questions(display.get("answers"))

    if turn.text.startswith("Tool output was too large"):
        displayed_text = str_or_empty(get_nested(display, "output") or display)
        turn.cut = len(displayed_text) <= len(turn.text) or "[CONTENT TRUNCATED]" in displayed_text
        turn.text = max(displayed_text, turn.text, key=len)
    return turn


def _new_goal(record: Json) -> str:
    """Return the goal that the user set in this record, or an empty string."""
    if record.get("subtype") == "goal_state" and get_nested(record, "systemPayload", "cause") in _NEW_GOAL_CAUSES:
        return str_or_empty(get_nested(record, "systemPayload", "snapshot", "goal", "objective"))
    return ""


def _recap_text(record: Json) -> str:
    """Return the recap that this record showed to a user who had been away, or an empty string."""
    for item in objects_in(get_nested(record, "systemPayload", "outputHistoryItems")):
        if item.get("type") == "away_recap" and (text := str_or_empty(item.get("text"))):
            return text
    return ""


def _unknown_turn(record: Json) -> Turn:
    """Keep a record that the parser does not know as text, without the ids and paths that every record has."""
    fields: Json = {name: record[name] for name in ("type", "subtype", "systemPayload", "message") if name in record}
    return unknown_record_turn(fields or record)
