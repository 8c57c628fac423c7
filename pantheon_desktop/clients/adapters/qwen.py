"""Qwen Code: an appended tree of rows, whose messages have Gemini's parts."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from pantheon_desktop.clients.adapters.gemini import parts as gemini
from pantheon_desktop.clients.folders import folder_from, stem_of
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.append_log import AppendingClient
from pantheon_desktop.clients.parsing.content import at, content_of, count, object_in, objects, string, unknown_record
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import tool_call
from pantheon_desktop.clients.protocol import Client, Entry, Identity
from pantheon_desktop.clients.setup import Launcher, Setting, Setup, commands, hook_entries, mcp_entry
from pantheon_desktop.core.records import Turn

_SILENT = {"ui_telemetry", "attribution_snapshot", "file_history_snapshot"}
_NEW_GOAL = ("create", "replace", "edit")
# A hook can block a command, and its body is then never written. A message that comes later is the user's own.
_BODY_SECONDS = 30


class Qwen(AppendingClient):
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

    def roots(self) -> list[Path]:
        return [folder_from("QWEN_RUNTIME_DIR", _folder()) / "projects"]

    def is_source(self, path: Path) -> bool:
        return path.suffix == ".jsonl" and not {"chats", "subagents"}.isdisjoint(path.parts[-3:-1])

    def is_record(self, value: Json) -> bool:
        return "uuid" in value and "sessionId" in value

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        if not (row := next(filter(self.is_record, records), None)):
            return None
        session, cwd = string(row["sessionId"]), string(row.get("cwd"))
        if row.get("isSidechain"):
            return Identity(string(row.get("agentId")) or stem_of(path), cwd, session)
        return Identity(session, cwd, forked_from=string(at(row, "forkedFrom", "sessionId")) or None)

    def parser(self, path: Path, identity: Identity, saved: bytes) -> "_Parser":
        return _Parser(identity, msgspec.json.decode(saved, type=_State))

    def predecessors(self, path: Path) -> list[Path]:
        """So that the text which a fork shares is stored with its source."""
        identity = self.identify(path, self.first_records(path))
        return [path.with_stem(identity.forked_from)] if identity and identity.forked_from else []

    def companions(self, path: Path) -> list[Path]:
        return [path.with_suffix(".meta.json")]

    def importer(self, path: Path, head: str) -> Client | None:
        return self if '"parentUuid"' in head and '"parts"' in head else None

    def setup(self, pantheon: Launcher) -> Setup:
        settings = _folder() / "settings.json"
        hooks = hook_entries(settings, pantheon, self.name, self.hooks)
        return Setup(
            [mcp_entry(settings, pantheon), *hooks, *commands(_folder() / "commands", "{{args}}")],
            off_switches=[Setting(settings, ("disableAllHooks",), True)],
        )

    def start_arguments(self, prompt: str) -> list[str]:
        return ["-i", prompt]

    def skills_folder(self) -> Path | None:
        return _folder() / "skills"

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--resume", native_id]


def _folder() -> Path:
    return folder_from("QWEN_HOME", Path.home() / ".qwen")


class _State(msgspec.Struct, omit_defaults=True):
    body_due_by: float = 0
    """Until when a message is the body of the custom command that was just recorded."""


class _Parser:
    def __init__(self, identity: Identity, state: _State) -> None:
        self._identity = identity
        self._state = state

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def entry_for(self, record: Json) -> Entry:
        uuid = string(record.get("uuid"))
        varying = ("parentUuid", "sessionId", "forkedFrom", "cwd", "gitBranch", "version")
        content = content_of(object_in(record, "message"), ("parts", "systemPayload"), varying)
        return Entry(key=uuid, content=content, link=self._link(uuid), cwd=string(record.get("cwd")))

    def interpret(self, record: Json, entry: Entry) -> None:
        kind, subtype, parts = record.get("type"), record.get("subtype"), objects(at(record, "message", "parts"))
        if kind == "user":
            text = "\n".join(gemini.text_of_part(one, entry) for one in parts)
            entry.turns.append(self._user(record, text, entry))
        elif kind == "assistant":
            entry.turns += [_said(one, entry, cut="usageMetadata" not in record) for one in parts]
            if tokens := count(at(record, "usageMetadata", "promptTokenCount")):
                entry.facts |= {"tokens": tokens, "window": count(record.get("contextWindowSize"))}
                entry.facts |= {"model": string(record.get("model")), "branch": string(record.get("gitBranch"))}
        elif kind == "tool_result":
            entry.turns += [_result(one["functionResponse"], record) for one in parts if "functionResponse" in one]
        elif subtype == "chat_compression":
            summary = record["systemPayload"]["compressedHistory"][0]["parts"][0]["text"]
            entry.turns.append(Turn(kind="summary", text=summary, compaction=True))
        elif subtype == "custom_title":
            entry.facts["name"] = string(at(record, "systemPayload", "customTitle"))
        elif subtype not in _SILENT:
            entry.turns.append(self._system(record, entry))
        if kind not in ("assistant", "tool_result"):
            entry.follows = self._link(string(record.get("parentUuid"))) or None

    def _user(self, row: Json, text: str, entry: Entry) -> Turn:
        if row.get("provenance", "real_user") != "real_user" or self._identity.parent:
            return Turn(kind="injected", text=text)
        turn = gemini.typed(text, entry)
        if row.get("subtype") == "mid_turn_user_message":
            turn.text = string(at(row, "systemPayload", "displayText")) or turn.text
            turn.details = (details.MID_TURN,)
        elif entry.time and entry.time.timestamp() <= self._state.body_due_by:
            turn.kind = "injected"
        self._state.body_due_by = 0
        return turn

    def _system(self, row: Json, entry: Entry) -> Turn:
        """Read a custom command, a goal or a recap, and keep any other row as it is."""
        subtype, payload = row.get("subtype"), row.get("systemPayload")
        if subtype == "slash_command" and at(payload, "sentToModel"):
            self._state.body_due_by = entry.time.timestamp() + _BODY_SECONDS if entry.time else 0
            return Turn(kind="prompt", text=string(at(payload, "rawCommand")))
        objective = string(at(payload, "snapshot", "goal", "objective"))
        if subtype == "goal_state" and objective and at(payload, "cause") in _NEW_GOAL:
            return Turn(kind="prompt", text=objective)
        for item in objects(at(payload, "outputHistoryItems")):
            if item.get("type") == "away_recap" and (text := string(item.get("text"))):
                return Turn(kind="other", text=text, details=(details.recap(text),))
        telling: Json = {name: row[name] for name in ("type", "subtype", "systemPayload", "message") if name in row}
        return unknown_record(telling or row)

    def _link(self, uuid: str) -> str:
        return uuid and f"{self._identity.native_id}/{uuid}"


def _said(one: Json, entry: Entry, *, cut: bool) -> Turn:
    if call := one.get("functionCall"):
        name, arguments = string(call.get("name")), call.get("args")
        if name == "tool_call" and string(at(arguments, "name")):  # How it reaches a tool that it had to search for.
            name, arguments = arguments["name"], arguments.get("arguments")
        turn = tool_call(name, gemini.ACTIONS.get(name, ""), string(call.get("id")), arguments)
        if name == "exit_plan_mode" and (plan := string(at(arguments, "plan"))):
            turn.details = (details.plan(plan),)
        return turn
    return Turn(kind="thinking" if one.get("thought") else "reply", text=gemini.text_of_part(one, entry), cut=cut)


def _result(response: Json, row: Json) -> Turn:
    turn = gemini.result_of(response)
    turn.failed = turn.failed or at(row, "toolCallResult", "status") == "error"
    shown = at(row, "toolCallResult", "resultDisplay")
    if at(shown, "type") == "ask_user_question_answers":
        turn.details = details.answered_questions(shown.get("answers"))
    if turn.text.startswith("Tool output was too large"):
        whole = string(at(shown, "output") or shown)
        turn.cut = len(whole) <= len(turn.text) or "[CONTENT TRUNCATED]" in whole
        turn.text = max(whole, turn.text, key=len)
    return turn
