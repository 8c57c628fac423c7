"""Reads a rollout's records.

Codex writes a conversation twice: as the model sees it (`response_item`) and as the user does (`event_msg`). Which
comes first, and which is there at all, differs by version. So both are read, and the second of a pair is dropped.
"""

import re
from typing import Any, Literal

import msgspec

from pantheon_desktop.clients.adapters.codex import messages
from pantheon_desktop.clients.adapters.codex.calls import Calls
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    at,
    blocks_of,
    content_of,
    count,
    object_in,
    string,
    text_of,
    unknown_record,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Entry, Identity
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import DetailType, Kind, Turn

# State, and events that only repeat a response item.
_SILENT = {
    *("world_state", "token_usage_record", "inter_agent_communication_metadata", "thread_settings_applied", "state"),
    *("additional_tools", "ghost_snapshot", "context_compacted", "ContextCompaction", "item_started", "turn_diff"),
    *("agent_reasoning", "agent_reasoning_raw_content", "Reasoning", "SubAgentActivity", "CollabAgentToolCall"),
    *("exec_command_begin", "patch_apply_begin", "patch_apply_end", "mcp_tool_call_begin", "mcp_tool_call_end"),
    *("web_search_begin", "web_search_end", "view_image_tool_call", "collab_agent_spawn_end", "collab_close_end"),
    *("collab_agent_interaction_end", "collab_waiting_end"),
}
_TELLING_FIELDS = ("content", "message", "summary", "arguments", "input", "output", "aggregated_output", "changes")
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|Warning: (?:apply_patch was|The maximum number of unified exec)"
    r"|<(?:[a-z]+(?:[_ ][a-z]+)+|skill|INSTRUCTIONS)[ >])"
)
_IMAGE_WRAPPER = re.compile(r"</?image(?: name=.*)?>")
_UNPAIRED_KEPT = 8
_REPLAY_SECONDS = 1


class _State(msgspec.Struct, omit_defaults=True):
    scope: str = ""
    """The current task, or else the thread. Old records have no ids, and are numbered by type within it."""
    numbers: dict[str, int] = {}
    unpaired: list[str] = []
    """Digests of recent messages that have come one way and not yet the other."""
    total_tokens: int = 0
    has_header: bool = False
    replayed_at: float = 0
    """When a fork began writing its parent's history again, until that is over."""
    prompts: list[str] = []
    """The link just before each prompt, which is where an in-file rollback returns to."""
    task: Literal["over", "started", "under way"] = "over"
    """A prompt that comes once the agent has said or done something in a task was typed in mid-turn."""
    has_proposed_a_plan: bool = False
    """Whether it has done so since the user's last message."""
    goal: str = ""
    """A digest of the thread's goal, which is written again whenever its progress changes."""
    last_link: str = ""
    records: int = 0
    calls: Calls = msgspec.field(default_factory=Calls)


def _unwrap(record: Json) -> tuple[str, Json]:
    """A record's type and its fields. The first versions wrote bare items, and a header with no type."""
    payload = object_in(record, "payload")
    if payload.get("type") == "item_completed":
        payload = object_in(payload, "item")
    return string(payload.get("type") or record.get("type") or record.get("record_type")) or "session_meta", payload


def _ending(event: Json) -> list[Turn]:
    """Describe how a task ended, unless it simply finished."""
    if error := event.get("error"):
        return [_failure(error)]
    if reason := event.get("reason"):
        by_the_user = (details.INTERRUPTION,) if reason == "interrupted" else ()
        return [Turn(kind="other", text=f"Stopped: {as_text(reason)}", details=by_the_user)]
    return []


def _failure(error: Any) -> Turn:
    """Describe an error that ended a task."""
    message = string(at(error, "message")) or as_text(error)
    code = as_text(at(error, "codex_error_info") or "")
    return Turn(kind="other", text=f"Stopped: {message}", details=(details.failure(message, code),))


class RolloutParser:
    def __init__(self, identity: Identity, title: str, saved: bytes) -> None:
        self._identity = identity
        self._title = title
        self._state = msgspec.json.decode(saved, type=_State)
        self._state.scope = self._state.scope or identity.native_id

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def entry_for(self, record: Json) -> Entry:
        state = self._state
        kind, payload = _unwrap(record)
        number = state.numbers[kind] = state.numbers.get(kind, 0) + 1
        own_id = payload.get("id") or payload.get("call_id")
        state.records += 1
        return Entry(
            key=f"{kind}/{own_id or f'{state.scope}/{number}'}",
            content=content_of(payload, _TELLING_FIELDS, ("timestamp",)),
            link=f"{self._identity.native_id}/{record.get('ordinal', state.records - 1)}",
        )

    def interpret(self, record: Json, entry: Entry) -> None:
        state = self._state
        kind, payload = _unwrap(record)
        if state.replayed_at and entry.time and entry.time.timestamp() > state.replayed_at + _REPLAY_SECONDS:
            state.replayed_at = 0

        known = kind in _SILENT or self._conversation(kind, record, payload, entry)
        if not (known or state.calls.read(kind, payload, entry) or self._bookkeeping(kind, payload, entry)):
            entry.turns.append(unknown_record(record))
        if state.task == "started" and any(turn.kind in ("reply", "tool_call") for turn in entry.turns):
            state.task = "under way"
        if self._title:
            entry.facts["title"], self._title = self._title, ""
        state.last_link = entry.link

    def _conversation(self, kind: str, record: Json, payload: Json, entry: Entry) -> bool:
        content = payload.get("content") or payload.get("message") or payload.get("summary")
        if kind == "message":
            if not (record.get("metadata") or {}).get("compaction_output"):  # `compacted` repeats it.
                self._message(payload, entry)
        elif kind in ("user_message", "UserMessage"):
            if payload.get("kind", "plain") == "plain":
                self._once("prompt", "event", content, entry)
        elif kind == "AgentMessage" or (kind == "agent_message" and "message" in payload):
            self._once("reply", "event", content, entry)
        elif kind == "agent_message":  # From another agent.
            entry.turns.append(Turn(kind="injected", text=text_of(content, entry)))
        elif kind == "thread_goal_updated":
            entry.turns.append(self._goal(payload))
        elif kind == "Plan":  # The reply that follows holds it too, and has the detail.
            entry.turns.append(Turn(kind="other", text=payload["text"]))
        elif kind == "reasoning":
            thoughts = [*blocks_of(payload.get("summary")), *blocks_of(payload.get("content"))]
            entry.turns.append(Turn(kind="thinking", text=text_of(thoughts, entry)))
        elif kind == "compacted":
            summary = string(content)
            text = summary or "[Not archived: the summary of this compaction, which Codex keeps encrypted]"
            entry.turns.append(Turn(kind="summary", text=text, compaction=True, cut=not summary))
        else:
            return False
        return True

    def _message(self, payload: Json, entry: Entry) -> None:
        content = payload.get("content")
        if payload.get("role") == "assistant":
            self._once("reply", "item", content, entry)
            return
        blocks = [b for b in blocks_of(content) if not _IMAGE_WRAPPER.fullmatch(string(b.get("text")))]
        if kinds := (payload.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_kinds"):
            by_person = any(string(kind).startswith("user.") for kind in kinds)
        else:
            by_person = not (blocks and _INJECTED.match(string(blocks[0].get("text"))))
        if by_person and payload.get("role") == "user":
            self._once("prompt", "item", blocks, entry)
        else:
            entry.turns.append(messages.from_the_client(text_of(blocks, entry)))

    def _once(self, kind: Kind, channel: str, content: object, entry: Entry) -> None:
        words = "".join(string(block.get("text")) for block in blocks_of(content))
        digest = derive_id(kind, "".join(words.split()))
        twin = f"{'item' if channel == 'event' else 'event'}/{digest}"
        if twin in self._state.unpaired:
            self._state.unpaired.remove(twin)
            return
        self._state.unpaired = [*self._state.unpaired[1 - _UNPAIRED_KEPT :], f"{channel}/{digest}"]
        text = text_of(content, entry)
        if kind == "reply":
            entry.turns.append(self._reply(text))
        elif self._identity.parent:
            entry.turns.append(Turn(kind="injected", text=text))  # A parent agent's orders.
        else:
            entry.turns.append(self._user_message(text, entry))

    def _reply(self, text: str) -> Turn:
        reply = messages.from_the_model(text)
        if reply.detail(DetailType.PLAN):
            self._state.has_proposed_a_plan = True
        return reply

    def _user_message(self, text: str, entry: Entry) -> Turn:
        state = self._state
        turn = messages.from_the_user(text, entry, follows_a_plan=state.has_proposed_a_plan)
        if turn.kind == "prompt" and state.task == "under way":
            turn.details += (details.MID_TURN,)
        state.has_proposed_a_plan = False
        state.prompts = [*state.prompts[-199:], state.last_link]  # A rollback counts canned messages too.
        return turn

    def _goal(self, update: Json) -> Turn:
        """Read a change to the thread's goal. The objective that the user gives `/goal` is written nowhere else."""
        goal = update["goal"]
        objective = string(goal["objective"])
        digest = derive_id(objective, str(goal.get("createdAt")))
        is_new = digest != self._state.goal
        self._state.goal = digest
        is_by_an_agent = update.get("turnId") or self._identity.parent  # Its own tool sets one within a turn.
        if is_new and not is_by_an_agent:
            return Turn(kind="prompt", text=objective)
        return Turn(kind="other", text=f"Goal ({string(goal.get('status'))}): {objective}")

    def _bookkeeping(self, kind: str, payload: Json, entry: Entry) -> bool:
        state = self._state
        if kind == "session_meta" and "id" in payload:
            self._header(payload, entry)
        elif kind == "task_started":
            state.task = "started"
            if task := string(payload.get("turn_id")):
                state.scope, state.numbers = task, {}
            entry.facts["window"] = count(payload.get("model_context_window"))
        elif kind == "turn_context":
            entry.facts["model"], entry.cwd = string(payload.get("model")), string(payload.get("cwd"))
        elif kind == "token_count":
            self._usage(payload.get("info") or {}, entry)
        elif kind == "thread_name_updated":
            entry.facts["title"] = string(payload.get("thread_name"))
        elif kind == "thread_rolled_back":
            undone = min(count(payload.get("num_turns")), len(state.prompts))
            if undone:
                entry.follows, entry.rewinds = state.prompts[-undone], True
                del state.prompts[-undone:]
            entry.turns.append(Turn(kind="other", text="Conversation rewound"))
        elif kind in ("task_complete", "turn_aborted"):
            state.task = "over"
            entry.turns += _ending(payload)
        elif kind == "error":
            entry.turns.append(_failure(payload))
        else:
            return False
        return True

    def _header(self, header: Json, entry: Entry) -> None:
        state = self._state
        if state.has_header:
            if header["id"] != self._identity.native_id:
                # Numbered as in the parent's file, the replayed records get the ids that they have there.
                state.scope, state.numbers = string(header["id"]), {}
                state.replayed_at = entry.time.timestamp() if entry.time else 0
            return
        state.has_header = True
        if base := header.get("history_base"):
            thread = base["thread_id"] if self._identity.forked_from else self._identity.native_id
            entry.follows = f"{thread}/{base['end_ordinal_exclusive'] - 1}"
        source = header.get("source")
        scripted = source in ("exec", "mcp") or isinstance(source, dict)
        entry.facts["mode"] = "background" if scripted else "interactive"
        entry.facts["branch"] = string((header.get("git") or {}).get("branch"))

    def _usage(self, info: Json, entry: Entry) -> None:
        total = (info.get("total_token_usage") or {}).get("total_tokens")
        total = total if isinstance(total, int) else 0
        repeated = total and total == self._state.total_tokens
        self._state.total_tokens = total or self._state.total_tokens
        if not (repeated or self._state.replayed_at):
            entry.facts["tokens"] = count((info.get("last_token_usage") or {}).get("input_tokens"))
        entry.facts["window"] = count(info.get("model_context_window"))
