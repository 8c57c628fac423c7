"""Reads the rows of a Claude Code session.

    {"type": "user", "uuid": "u1", "parentUuid": null, "cwd": "/work/shop", "message": {"content": "Add retries."}}
    {"type": "assistant", "uuid": "u2", "parentUuid": "u1", "message": {"content": [{"type": "text", "text": "Done"}]}}

This module follows the state that runs from row to row. `messages.py` makes the turns of what has the user's role,
and `agent_turns.py` makes the turns of the model and its tools.
"""

from pathlib import Path

import msgspec

from pantheon_desktop.clients.adapters.claude_code import agent_turns, messages
from pantheon_desktop.clients.adapters.claude_code.queue import MessageQueue
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    blocks_of,
    fields_text,
    identifying_content,
    inner_object,
    str_or_empty,
    text_of,
    token_count,
    unknown_record_turn,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import START, Entry, Identity
from pantheon_desktop.core.records import Turn

# These two decide the turns' ids, and must never change.
_IDENTIFYING_FIELDS = ("content", "attachment")
_VARYING_FIELDS = ("parentUuid", "logicalParentUuid", "sessionId", "cwd", "gitBranch", "version", "slug", "usage")

# Copies of what other rows hold, and the client's own state.
_IGNORED_ROWS = {
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "call-started",
    "cost-state",
    "file-history-delta",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "progress",
    "tools-used",
}
_IGNORED_ATTACHMENTS = {"prompt_snapshot", "deferred_tools_record"}

_SUMMARY_OPENING = "This session is being continued from a previous conversation"
_CAVEAT_OPENINGS = ("<local-command-caveat>", "Caveat: ")
_TOOL_LOADED = "Tool loaded."
_RECAP_FOOTER = "(disable recaps in /config)"

_MAX_SIDECHAIN_ROWS = 200
_MAX_RECENT_ROWS = 8


class _State(msgspec.Struct, omit_defaults=True):
    """What the parser remembers between rows. It is stored in bookmarks, so the encoded names must not change."""

    counted_call: str = msgspec.field(default="", name="reply")
    """The last model call whose usage was counted. Each block of a reply has its own row, which repeats the usage."""
    previous_had_parent: bool = msgspec.field(default=False, name="linked")
    """Whether the previous row named a parent. If so, a prompt that names none starts the conversation again."""
    after_caveat: bool = False
    """Whether the last user row was the caveat that comes before a command which the client runs by itself."""
    after_boundary: bool = False
    """Whether a boundary row has marked a compaction whose summary is still to come."""
    sidechains: dict[str, str] = {}
    """The subagent of each recent row, by the row's uuid, for versions that kept subagents in the main file."""
    recent_rows: list[str] = []
    """The uuids of the session's last few rows."""
    queue: MessageQueue = msgspec.field(default_factory=MessageQueue)


class RowParser:
    """The `Parser` of one of Claude Code's files."""

    def __init__(self, path: Path, project_folder: Path, identity: Identity, saved: bytes) -> None:
        self._path = path
        self._project_folder = project_folder
        self._link_prefix = f"{identity.parent or ''}/{identity.native_id}"
        self._is_subagent_file = identity.parent is not None
        self._state = msgspec.json.decode(saved, type=_State)

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def entry_for(self, record: Json) -> Entry:
        uuid = str_or_empty(record.get("uuid"))
        return Entry(
            key=uuid or str_or_empty(record.get("timestamp")),
            content=identifying_content(inner_object(record, "message"), _IDENTIFYING_FIELDS, _VARYING_FIELDS),
            link=f"{self._link_prefix}/{uuid}" if uuid else "",
            cwd=str_or_empty(record.get("cwd")),
            subagent=self._inline_subagent(record, uuid),
        )

    def interpret(self, record: Json, entry: Entry) -> None:
        row_type = record.get("type")
        queue = self._state.queue
        if row_type in _IGNORED_ROWS:
            pass
        elif row_type == "assistant":
            self._read_assistant(record, entry)
        elif row_type == "user":
            self._read_user(record, entry)
        elif row_type == "attachment":
            self._read_attachment(record, entry)
        elif row_type == "system":
            self._read_system(record, entry)
        elif row_type == "queue-operation":
            queue.read_operation(record, entry)
        else:
            self._read_metadata(record, entry)

        has_left_the_queue = queue.removed or queue.dequeued
        if has_left_the_queue and not self._is_in_a_subagent(entry) and _is_next_step(record, entry):
            entry.earlier = queue.recover_prompts(self._path, entry.time)
        if entry.link and not entry.subagent:
            self._link_to_parent(record, entry)

    def _inline_subagent(self, row: Json, uuid: str) -> str:
        """Return the id of the subagent that a row in the main file belongs to, or an empty string.

        Where the rows have no `agentId`, a subagent is known by the uuid of its first row.
        """
        if self._is_subagent_file or not uuid or not row.get("isSidechain"):
            return ""

        sidechains = self._state.sidechains
        parent_uuid = str_or_empty(row.get("parentUuid"))
        agent_id = str_or_empty(row.get("agentId")) or sidechains.get(parent_uuid, uuid)
        sidechains[uuid] = agent_id
        if len(sidechains) > _MAX_SIDECHAIN_ROWS:
            oldest = next(iter(sidechains))
            del sidechains[oldest]
        return f"agent-{agent_id}"

    def _is_in_a_subagent(self, entry: Entry) -> bool:
        """Return whether an entry is a subagent's. What has the user's role there was written by the parent agent."""
        return self._is_subagent_file or bool(entry.subagent)

    def _link_to_parent(self, row: Json, entry: Entry) -> None:
        state = self._state
        parent_uuid = str_or_empty(row.get("parentUuid") or row.get("logicalParentUuid"))
        if parent_uuid:
            # Parallel calls and background work attach their output to older rows. That is not a rewind.
            if not _is_agent_output(row, entry):
                entry.follows = f"{self._link_prefix}/{parent_uuid}"
        elif state.previous_had_parent and (_has_a_prompt(entry) or "planContent" in row):
            entry.follows = START

        state.previous_had_parent = bool(parent_uuid)
        state.recent_rows.append(entry.key)
        del state.recent_rows[:-_MAX_RECENT_ROWS]

    def _read_assistant(self, row: Json, entry: Entry) -> None:
        """Read a model's reply, and the size of its context.

        {"message": {"id": "msg_1", "model": "claude-opus-5", "content": […], "usage": {"input_tokens": 9}}}
        """
        message = row["message"]
        model = str_or_empty(message.get("model"))
        by_model = model != "<synthetic>" and not row.get("isApiErrorMessage")
        for block in blocks_of(message["content"]):
            entry.turns.append(agent_turns.assistant_turn(block, row, entry, by_model=by_model))

        tokens = _context_tokens(message.get("usage") or {})
        model_call = f"{message.get('id') or entry.key}/{tokens}"
        if by_model and tokens and model_call != self._state.counted_call:
            self._state.counted_call = model_call
            entry.facts["model"] = model
            entry.facts["tokens"] = tokens
        entry.facts["branch"] = str_or_empty(row.get("gitBranch"))

    def _read_user(self, row: Json, entry: Entry) -> None:
        """Read a row with the user's role, which can hold tools' results, a message, or both."""
        state = self._state
        message_blocks = []
        for block in blocks_of(row["message"]["content"]):
            if block.get("type") == "tool_result":
                entry.turns.append(agent_turns.result_turn(block, row, entry, self._project_folder))
            else:
                message_blocks.append(block)
        has_results = bool(entry.turns)
        text = text_of(message_blocks, entry)

        if row.get("isCompactSummary") or text.startswith(_SUMMARY_OPENING):
            entry.turns.append(Turn(kind="summary", text=text, compaction=not state.after_boundary))
            state.after_boundary = False
            state.queue.has_compacted = True
            return

        entry.turns += self._message_turns(row, text, entry, has_results=has_results)
        state.after_caveat = text.startswith(_CAVEAT_OPENINGS)

        has_a_prompt = _has_a_prompt(entry)
        if text and not self._is_in_a_subagent(entry):
            state.queue.note_user_row(text, starts_a_turn=has_a_prompt and not has_results)
        if has_a_prompt:
            is_scripted = str_or_empty(row.get("entrypoint")).startswith("sdk") and not row.get("origin")
            entry.facts["mode"] = "background" if is_scripted else "interactive"
            entry.facts["branch"] = str_or_empty(row.get("gitBranch"))

    def _message_turns(self, row: Json, text: str, entry: Entry, *, has_results: bool) -> list[Turn]:
        """Return the turns for the text of a user row. `has_results` says that the row also holds tools' results."""
        is_tool_notice = has_results and text == _TOOL_LOADED
        if self._is_in_a_subagent(entry) or not messages.may_be_typed(row) or is_tool_notice:
            return [messages.injected_turn(text)]

        if plan_turns := messages.approved_plan_turns(row, text):
            return plan_turns

        is_local = self._state.after_caveat or row.get("rowSource") == "local"
        turn = messages.typed_turn(text, entry, is_local=is_local)
        if has_results and turn.kind == "prompt":  # The user typed it while allowing the call.
            turn.details = (details.MID_TURN,)
        return [turn]

    def _read_attachment(self, row: Json, entry: Entry) -> None:
        """Read what the client gave the model in mid-turn: context of its own, or a message from the queue."""
        attachment = row["attachment"]
        attachment_type = attachment.get("type")
        if attachment_type == "queued_command":
            self._read_queued_message(attachment, entry)
            return
        if attachment_type in _IGNORED_ATTACHMENTS or attachment.get("itemCount") == 0:
            return

        rendered = "\n".join(text_of(block.get("content"), entry) for block in blocks_of(row.get("rendered")))
        entry.turns.append(Turn(kind="injected", text=rendered or fields_text(attachment)))

    def _read_queued_message(self, attachment: Json, entry: Entry) -> None:
        """Read the attachment that repeats a message from the queue.

        {"type": "queued_command", "prompt": "No, the other file", "commandMode": "prompt"}
        """
        text = text_of(attachment.get("prompt"), entry)
        is_typed = attachment.get("commandMode", "prompt") == "prompt" and messages.may_be_typed(attachment)
        if is_typed and not self._is_in_a_subagent(entry):
            entry.turns.append(messages.mid_turn_message(text, entry))
        else:
            entry.turns.append(messages.injected_turn(text))
        self._state.queue.mark_seen(text)

    def _read_system(self, row: Json, entry: Entry) -> None:
        subtype = row.get("subtype")
        if subtype == "compact_boundary":
            self._state.after_boundary = True
            entry.turns.append(Turn(kind="other", text="Conversation compacted", compaction=True))
        elif subtype == "stop_hook_summary":
            entry.turns.append(Turn(kind="other", text=text_of(row.get("hookErrors"), entry)))
        elif subtype == "away_summary":
            text = str_or_empty(row.get("content"))
            recap = details.recap(text.removesuffix(_RECAP_FOOTER).strip())
            entry.turns.append(Turn(kind="other", text=text, details=(recap,)))
        elif subtype == "api_error":
            entry.turns.append(agent_turns.api_error_turn(row))
        elif subtype != "turn_duration":
            entry.turns.append(Turn(kind="other", text=as_text(row.get("content") or row)))

    def _read_metadata(self, row: Json, entry: Entry) -> None:
        """Read a row about the session as a whole, such as its title. Keep a row of an unknown type as it is."""
        row_type = row.get("type")
        if row_type == "ai-title":
            entry.facts["title"] = str_or_empty(row.get("aiTitle"))
        elif row_type == "agent-name":
            entry.facts["title"] = str_or_empty(row.get("agentName"))
        elif row_type == "custom-title":
            entry.facts["name"] = str_or_empty(row.get("customTitle"))
        elif row_type == "pr-link":
            url = str_or_empty(row["prUrl"])
            entry.turns.append(Turn(kind="other", text=f"Pull request: {url}", details=(details.pull_request(url),)))
        elif row_type == "summary":
            title = str_or_empty(row["summary"])
            entry.turns.append(Turn(kind="other", text=f"A conversation's title: {title}"))
            if row.get("leafUuid") in self._state.recent_rows:  # Most are about other sessions of the project.
                entry.facts["title"] = title
        else:
            entry.turns.append(unknown_record_turn(row))


def _context_tokens(usage: Json) -> int:
    return token_count(
        usage.get("input_tokens"),
        usage.get("cache_creation_input_tokens"),
        usage.get("cache_read_input_tokens"),
    )


def _has_a_prompt(entry: Entry) -> bool:
    return any(turn.kind == "prompt" and turn.text for turn in entry.turns)


def _is_agent_output(row: Json, entry: Entry) -> bool:
    if row.get("type") in ("assistant", "progress"):
        return True
    return any(turn.kind == "tool_result" for turn in entry.turns)


def _is_next_step(row: Json, entry: Entry) -> bool:
    """Return whether a row moves the conversation on, so that no attachment can still come for a queued message."""
    if row.get("type") != "user":
        return row.get("type") == "assistant"
    if row.get("isMeta"):
        return False
    return not any(turn.kind in ("tool_result", "summary") for turn in entry.turns)
