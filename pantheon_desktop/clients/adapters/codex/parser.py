"""Reads the records of a Codex rollout.

Codex writes a conversation twice, as the model sees it and as the user does:

    {"type": "response_item", "payload": {"type": "message", "role": "user", "content": [{"text": "Hi"}]}}
    {"type": "event_msg", "payload": {"type": "user_message", "message": "Hi"}}

Which comes first, and which is there at all, differs by version. So both are read, and the second of a pair is dropped.
A task is all that the agent does in answer to one prompt. `calls.py` reads the records that are about tools.
"""

from typing import Literal

import msgspec

from pantheon_desktop.clients.adapters.codex import messages
from pantheon_desktop.clients.adapters.codex.calls import CallTracker
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    blocks_of,
    identifying_content,
    inner_object,
    is_count,
    str_or_empty,
    text_of,
    token_count,
    unknown_record_turn,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Entry, Identity
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import DetailType, Kind, Turn

# These two decide the turns' ids, and must never change.
_IDENTIFYING_FIELDS = ("content", "message", "summary", "arguments", "input", "output", "aggregated_output", "changes")
_VARYING_FIELDS = ("timestamp",)

# The client's own state, and events that only repeat a response item.
_IGNORED_TYPES = frozenset(
    """
    state world_state token_usage_record thread_settings_applied additional_tools ghost_snapshot
    context_compacted ContextCompaction item_started turn_diff
    agent_reasoning agent_reasoning_raw_content Reasoning
    exec_command_begin patch_apply_begin patch_apply_end mcp_tool_call_begin mcp_tool_call_end
    web_search_begin web_search_end view_image_tool_call
    inter_agent_communication_metadata SubAgentActivity CollabAgentToolCall
    collab_agent_spawn_end collab_close_end collab_agent_interaction_end collab_waiting_end
    """.split()
)
_ENCRYPTED_SUMMARY = "[Not archived: the summary of this compaction, which Codex keeps encrypted]"

_MAX_UNPAIRED_MESSAGES = 8
_MAX_UNDOABLE_PROMPTS = 200
_REPLAY_SECONDS = 1  # A fork writes its parent's history all at once, so a later record is the fork's own.

_Channel = Literal["item", "event"]
"""Which of its two copies a message is: the model's `response_item`, or the user's `event_msg`."""


class _State(msgspec.Struct, omit_defaults=True):
    """What the parser remembers between records. It is stored in bookmarks, so the encoded names must not change."""

    scope: str = ""
    """The id of the current task, or else of the thread. Records without ids are numbered by type within it."""
    count_by_type: dict[str, int] = msgspec.field(default_factory=dict, name="numbers")
    """How many records of each type the scope has had."""
    unpaired: list[str] = []
    """The recent messages of which only one copy has come, each as `CHANNEL/DIGEST`."""
    total_tokens: int = 0
    """The thread's running total of tokens, by which a repeated `token_count` is recognised."""
    has_header: bool = False
    replayed_at: float = 0
    """The time at which a fork began to write its parent's history again, or 0 once that is over."""
    links_before_prompts: list[str] = msgspec.field(default_factory=list, name="prompts")
    """The link just before each prompt, which is where a rollback within the file returns to."""
    task: Literal["over", "started", "under way"] = "over"
    """A task is under way once the agent has said or done something in it. A prompt is then typed in mid-turn."""
    has_proposed_a_plan: bool = False
    """Whether the agent has proposed a plan since the user's last message."""
    goal_digest: str = msgspec.field(default="", name="goal")
    """Identifies the thread's goal, which Codex writes again whenever its progress changes."""
    last_link: str = ""
    record_count: int = msgspec.field(default=0, name="records")
    calls: CallTracker = msgspec.field(default_factory=CallTracker)


class RolloutParser:
    """The `Parser` of one of Codex's files. `title` is the thread's title, which Codex keeps in another file."""

    def __init__(self, identity: Identity, title: str, saved: bytes) -> None:
        self._identity = identity
        self._unreported_title = title
        self._state = msgspec.json.decode(saved, type=_State)
        if not self._state.scope:
            self._state.scope = identity.native_id

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def entry_for(self, record: Json) -> Entry:
        state = self._state
        record_type, payload = _type_and_payload(record)

        number = state.count_by_type.get(record_type, 0) + 1
        state.count_by_type[record_type] = number
        record_id = payload.get("id") or payload.get("call_id")
        if not record_id:
            record_id = f"{state.scope}/{number}"

        ordinal = record.get("ordinal", state.record_count)
        state.record_count += 1
        return Entry(
            key=f"{record_type}/{record_id}",
            content=identifying_content(payload, _IDENTIFYING_FIELDS, _VARYING_FIELDS),
            link=f"{self._identity.native_id}/{ordinal}",
        )

    def interpret(self, record: Json, entry: Entry) -> None:
        state = self._state
        if state.replayed_at and entry.time and entry.time.timestamp() > state.replayed_at + _REPLAY_SECONDS:
            state.replayed_at = 0

        if not self._read_known_record(record, entry):
            entry.turns.append(unknown_record_turn(record))

        if state.task == "started" and any(turn.kind in ("reply", "tool_call") for turn in entry.turns):
            state.task = "under way"
        if self._unreported_title:
            entry.facts["title"] = self._unreported_title
            self._unreported_title = ""
        state.last_link = entry.link

    def _read_known_record(self, record: Json, entry: Entry) -> bool:
        """Offer a record to each reader in turn, and return whether one of them knew its type."""
        record_type, payload = _type_and_payload(record)
        if record_type in _IGNORED_TYPES:
            return True
        if self._read_conversation(record_type, record, payload, entry):
            return True
        if self._state.calls.read(record_type, payload, entry):
            return True
        return self._read_bookkeeping(record_type, payload, entry)

    # What was said

    def _read_conversation(self, record_type: str, record: Json, payload: Json, entry: Entry) -> bool:
        """Read a record of something that was said or thought. Return False for a record of any other type."""
        content = payload.get("content") or payload.get("message") or payload.get("summary")
        if record_type == "message":
            metadata = record.get("metadata") or {}
            if not metadata.get("compaction_output"):  # The `compacted` record repeats that message.
                self._read_message_item(payload, entry)
        elif record_type in ("user_message", "UserMessage"):
            if payload.get("kind", "plain") == "plain":
                self._read_user_message("event", content, entry)
        elif record_type == "AgentMessage" or (record_type == "agent_message" and "message" in payload):
            self._read_reply("event", content, entry)
        elif record_type == "agent_message":  # This one is from another agent.
            entry.turns.append(Turn(kind="injected", text=text_of(content, entry)))
        elif record_type == "thread_goal_updated":
            entry.turns.append(self._goal_turn(payload))
        elif record_type == "Plan":  # The reply that follows holds the plan too, and gets the detail.
            entry.turns.append(Turn(kind="other", text=payload["text"]))
        elif record_type == "reasoning":
            thoughts = blocks_of(payload.get("summary")) + blocks_of(payload.get("content"))
            entry.turns.append(Turn(kind="thinking", text=text_of(thoughts, entry)))
        elif record_type == "compacted":
            summary = str_or_empty(content)
            entry.turns.append(
                Turn(kind="summary", text=summary or _ENCRYPTED_SUMMARY, compaction=True, cut=not summary)
            )
        else:
            return False
        return True

    def _read_message_item(self, item: Json, entry: Entry) -> None:
        """Read a message as the model saw it. Codex sends its own context in the user's role too."""
        role = item.get("role")
        if role == "assistant":
            self._read_reply("item", item.get("content"), entry)
            return

        blocks = messages.without_image_tags(blocks_of(item.get("content")))
        if messages.is_typed(item, blocks) and role == "user":
            self._read_user_message("item", blocks, entry)
        else:
            entry.turns.append(messages.client_turn(text_of(blocks, entry)))

    def _read_reply(self, channel: _Channel, content: object, entry: Entry) -> None:
        if self._pair_up("reply", channel, content):
            return

        reply = messages.reply_turn(text_of(content, entry))
        if reply.detail(DetailType.PLAN):
            self._state.has_proposed_a_plan = True
        entry.turns.append(reply)

    def _read_user_message(self, channel: _Channel, content: object, entry: Entry) -> None:
        if self._pair_up("prompt", channel, content):
            return

        text = text_of(content, entry)
        if self._identity.parent:  # A subagent's messages are from its parent agent.
            entry.turns.append(Turn(kind="injected", text=text))
            return

        state = self._state
        turn = messages.user_turn(text, entry, follows_a_plan=state.has_proposed_a_plan)
        if turn.kind == "prompt" and state.task == "under way":
            turn.details += (details.MID_TURN,)
        entry.turns.append(turn)

        state.has_proposed_a_plan = False
        # A rollback also counts the messages that Codex wrote for the user, so this is not only for prompts.
        state.links_before_prompts.append(state.last_link)
        del state.links_before_prompts[:-_MAX_UNDOABLE_PROMPTS]

    def _pair_up(self, kind: Kind, channel: _Channel, content: object) -> bool:
        """Return whether a message is the second copy of a pair. If it is not, remember it as a first copy."""
        text = "".join(str_or_empty(block.get("text")) for block in blocks_of(content))
        digest = derive_id(kind, "".join(text.split()))
        other_channel = "item" if channel == "event" else "event"
        first_copy = f"{other_channel}/{digest}"

        unpaired = self._state.unpaired
        if first_copy in unpaired:
            unpaired.remove(first_copy)
            return True
        unpaired.append(f"{channel}/{digest}")
        del unpaired[:-_MAX_UNPAIRED_MESSAGES]
        return False

    def _goal_turn(self, update: Json) -> Turn:
        """Return the turn for a change to the thread's goal. What the user gives `/goal` is written nowhere else.

        {"type": "thread_goal_updated", "goal": {"objective": "Pass the tests.", "status": "active", "createdAt": 1}}
        """
        goal = update["goal"]
        objective = str_or_empty(goal["objective"])
        digest = derive_id(objective, str(goal.get("createdAt")))
        is_new = digest != self._state.goal_digest
        self._state.goal_digest = digest

        # The agent's own tool sets a goal within a task, and so the update has a "turnId".
        is_by_an_agent = update.get("turnId") or self._identity.parent
        if is_new and not is_by_an_agent:
            return Turn(kind="prompt", text=objective)
        return Turn(kind="other", text=f"Goal ({str_or_empty(goal.get('status'))}): {objective}")

    # What happened to the thread

    def _read_bookkeeping(self, record_type: str, payload: Json, entry: Entry) -> bool:
        """Read a record about the thread or its current task. Return False for a record of any other type."""
        if record_type == "session_meta" and "id" in payload:
            self._read_header(payload, entry)
        elif record_type == "task_started":
            self._start_task(payload, entry)
        elif record_type == "turn_context":
            entry.facts["model"] = str_or_empty(payload.get("model"))
            entry.cwd = str_or_empty(payload.get("cwd"))
        elif record_type == "token_count":
            self._read_usage(payload.get("info") or {}, entry)
        elif record_type == "thread_name_updated":
            entry.facts["title"] = str_or_empty(payload.get("thread_name"))
        elif record_type == "thread_rolled_back":
            self._roll_back(payload.get("num_turns"), entry)
        elif record_type in ("task_complete", "turn_aborted"):
            self._state.task = "over"
            entry.turns += messages.task_end_turns(payload)
        elif record_type == "error":
            entry.turns.append(messages.error_turn(payload))
        else:
            return False
        return True

    def _read_header(self, header: Json, entry: Entry) -> None:
        """Read a `session_meta` record. The header of a fork or a rewind says where its history ends in another file.

        {"id": "01a2…", "source": "cli", "history_base": {"thread_id": "019f…", "end_ordinal_exclusive": 156}}
        """
        if self._state.has_header:
            if header["id"] != self._identity.native_id:
                self._start_replay(str_or_empty(header["id"]), entry)
            return
        self._state.has_header = True

        base = header.get("history_base")
        if base:
            thread_id = base["thread_id"] if self._identity.forked_from else self._identity.native_id
            last_ordinal = base["end_ordinal_exclusive"] - 1
            entry.follows = f"{thread_id}/{last_ordinal}"

        source = header.get("source")
        is_scripted = source in ("exec", "mcp") or isinstance(source, dict)  # A subagent's source is an object.
        entry.facts["mode"] = "background" if is_scripted else "interactive"
        git = header.get("git") or {}
        entry.facts["branch"] = str_or_empty(git.get("branch"))

    def _start_replay(self, parent_id: str, entry: Entry) -> None:
        """Begin to read a fork's copy of its parent's history, which opens with the parent's header."""
        # Numbered as in the parent's file, the replayed records get the ids that they have there.
        self._start_scope(parent_id)
        self._state.replayed_at = entry.time.timestamp() if entry.time else 0

    def _start_task(self, event: Json, entry: Entry) -> None:
        self._state.task = "started"
        if task_id := str_or_empty(event.get("turn_id")):
            self._start_scope(task_id)
        entry.facts["window"] = token_count(event.get("model_context_window"))

    def _start_scope(self, scope: str) -> None:
        """Number the following records from 1 again, within a task or a thread with this id."""
        self._state.scope = scope
        self._state.count_by_type = {}

    def _roll_back(self, prompt_count: object, entry: Entry) -> None:
        """Go back to just before the last `prompt_count` of the user's messages."""
        links = self._state.links_before_prompts
        if links and is_count(prompt_count):
            undone = min(prompt_count, len(links))
            entry.follows = links[-undone]
            entry.rewinds = True
            del links[-undone:]
        entry.turns.append(Turn(kind="other", text="Conversation rewound"))

    def _read_usage(self, info: Json, entry: Entry) -> None:
        """Read the size of the last model call's context, unless the figure is a repeat or is the parent's.

        {"total_token_usage": {"total_tokens": 35825}, "last_token_usage": {"input_tokens": 12130}}
        """
        state = self._state
        total_usage = info.get("total_token_usage") or {}
        total = total_usage.get("total_tokens")
        is_repeated = False
        if total and isinstance(total, int):
            is_repeated = total == state.total_tokens
            state.total_tokens = total

        if not is_repeated and not state.replayed_at:
            last_usage = info.get("last_token_usage") or {}
            entry.facts["tokens"] = token_count(last_usage.get("input_tokens"))
        entry.facts["window"] = token_count(info.get("model_context_window"))


def _type_and_payload(record: Json) -> tuple[str, Json]:
    """Return a record's innermost type and the object that has its fields. There are three layouts:

    {"type": "event_msg", "payload": {"type": "item_completed", "item": {"type": "UserMessage", …}}}
    {"type": "event_msg", "payload": {"type": "user_message", …}}
    {"type": "message", …}, from the first versions, whose header has no type at all.
    """
    payload = inner_object(record, "payload")
    if payload.get("type") == "item_completed":
        payload = inner_object(payload, "item")

    record_type = str_or_empty(payload.get("type") or record.get("type") or record.get("record_type"))
    return record_type or "session_meta", payload
