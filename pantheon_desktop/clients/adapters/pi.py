"""Reads Pi's sessions. Each is one appended file: a header, and then a tree of records.

    {"type": "session", "id": "01a2…", "timestamp": "…", "cwd": "/work/shop"}
    {"type": "message", "id": "b7", "parentId": null, "timestamp": "…", "message": {"role": "user", "content": "Hi"}}

The records of Pi's first format have no ids, and are a plain list.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath

import msgspec

from pantheon_desktop.clients.folders import path_from_env, utf8_stem
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.append_log import AppendingClient, Parser
from pantheon_desktop.clients.parsing.content import (
    as_text,
    blocks_of,
    fields_text,
    identifying_content,
    inner_object,
    read_side_file,
    str_or_empty,
    text_of,
    token_count,
    unknown_record_turn,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import action_table, tool_call_turn, user_command_turn
from pantheon_desktop.clients.protocol import START, CallerClue, Client, Entry, Identity
from pantheon_desktop.clients.setup import PantheonCommand, Setup, extension_file, mcp_entry, slash_command_files
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Turn

# These two decide the turns' ids, and must never change.
_IDENTIFYING_FIELDS = ("content", "toolCallId", "command", "summary", "errorMessage")
_VARYING_FIELDS = ("id", "parentId")

_IGNORED_TYPES = {"session", "model_change", "thinking_level_change", "usage"}
_ACTIONS = action_table(shell="bash", read="read", edit="edit write")
_HEADER_START = re.compile(r'\{"type": ?"session",')
_OUTPUT_FILE_NAME = re.compile(r"pi-[a-z]+-[0-9a-z]+\.\w+")  # pi-bash-0a1b.log
_SKILL = re.compile(r'<skill name="(?P<name>[^"\n]+)".*?</skill>', re.DOTALL)


class Pi(AppendingClient):
    """The adapter for Pi."""

    name = "pi"
    label = "Pi"
    revision = 2
    folder_variables: tuple[str, ...] = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
    program = "pi"
    # The events are sent by the extensions that `setup` installs.
    hooks = Hooks(
        {"start": "start", "prompt": "prompt", "compacting": "compacting", "fresh": "fresh"},
        max_context_bytes=16_000,
        announces_compaction=False,
    )

    def roots(self) -> list[Path]:
        usual = _config_folder() / "sessions"
        chosen = path_from_env("PI_CODING_AGENT_SESSION_DIR", usual)
        return [usual] if chosen == usual else [chosen, usual]

    def is_source(self, path: Path) -> bool:
        return path.suffix == ".jsonl"

    def is_record(self, value: Json) -> bool:
        return "type" in value and "timestamp" in value

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        id_in_name = _session_id_in(utf8_stem(path))
        for record in records:
            if record.get("type") == "session":
                native_id = str_or_empty(record.get("id")) or id_in_name
                return Identity(native_id, str_or_empty(record.get("cwd")), forked_from=_forked_from(record))
            if record.get("type") == "message":  # The header is damaged.
                return Identity(id_in_name, cwd="")
        return None

    def parser(self, path: Path, identity: Identity, saved: bytes) -> Parser:
        return _RecordParser(identity.native_id, saved)

    def importer_for(self, path: Path, head: str) -> Client | None:
        return self if _HEADER_START.match(head) else None

    def identify_caller(self, program: str, meta: Mapping[str, object]) -> CallerClue | None:
        return CallerClue() if program == "pi" else None

    def setup(self, pantheon: PantheonCommand) -> Setup:
        folder = _config_folder()
        # Without direct exposure, the model would not see the tools.
        server = mcp_entry(folder / "mcp.json", pantheon, exposure="direct")
        extension = extension_file(folder / "extensions" / "pantheon.js", "pi.js", pantheon)
        prompts = slash_command_files(folder / "prompts", "$ARGUMENTS")
        fresh_start = extension_file(folder / "extensions" / "pantheon-fresh.js", "pi-fresh.js", pantheon)
        return Setup([server, extension, *prompts], continuation=[fresh_start])

    def skills_folder(self) -> Path | None:
        return _config_folder() / "skills"

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--session", native_id]


def _config_folder() -> Path:
    return path_from_env("PI_CODING_AGENT_DIR", Path.home() / ".pi" / "agent")


def _session_id_in(file_stem: str) -> str:
    """Return the id in the name of a session's file, which is `TIME_ID`."""
    return file_stem.split("_", 1)[-1]


def _forked_from(header: Json) -> str | None:
    """Return the id of the session that a fork came from. The header gives the path of that session's file."""
    source = str_or_empty(header.get("parentSession") or header.get("branchedFrom"))
    return _session_id_in(PureWindowsPath(source).stem) or None  # This class accepts both kinds of separator.


class _State(msgspec.Struct, omit_defaults=True):
    """What the parser remembers between records. It is stored in bookmarks, so the encoded names must not change."""

    previous_had_parent: bool = msgspec.field(default=False, name="linked")
    """Whether the previous record named a parent. If so, a record that names none starts the conversation again."""
    time_digest: str = msgspec.field(default="", name="time")
    """A digest of the previous record's timestamp."""
    repeats: dict[str, int] = msgspec.field(default_factory=dict, name="said_at_that_time")
    """How many records with that timestamp have had each content, by the content's digest."""


class _RecordParser:
    """The `Parser` of one of Pi's files."""

    def __init__(self, session_id: str, saved: bytes) -> None:
        self._session_id = session_id
        self._state = msgspec.json.decode(saved, type=_State)

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def entry_for(self, record: Json) -> Entry:
        content = identifying_content(inner_object(record, "message"), _IDENTIFYING_FIELDS, _VARYING_FIELDS)
        entry = Entry(key=self._next_key(record, content), content=content)
        if "id" in record and record.get("type") != "session":
            entry.link = f"{self._session_id}/{record['id']}"
        return entry

    def interpret(self, record: Json, entry: Entry) -> None:
        record_type = record.get("type")
        if record_type == "message":
            _read_message(record["message"], entry)
        elif record_type in ("compaction", "branch_summary"):
            summary = str_or_empty(record.get("summary"))
            entry.turns.append(Turn(kind="summary", text=summary, compaction=record_type == "compaction"))
        elif record_type == "custom_message":
            entry.turns.append(Turn(kind="injected", text=text_of(record.get("content"), entry)))
        elif record_type == "session_info":
            entry.facts["name"] = str_or_empty(record.get("name"))
        elif record_type not in _IGNORED_TYPES:
            entry.turns.append(unknown_record_turn(record))

        if entry.link:
            self._link_to_parent(record, entry)

    def _next_key(self, record: Json, content: object) -> str:
        """Return a record's key: a digest of its time, and a number that tells equal records of that time apart.

        The record's own id would not last, because Pi gives an old file's records random ids when it opens the file.
        """
        state = self._state
        time_digest = derive_id(str(record.get("timestamp") or self._session_id))
        if time_digest != state.time_digest:
            state.time_digest = time_digest
            state.repeats = {}

        content_digest = derive_id(as_text(content))
        number = state.repeats.get(content_digest, 0) + 1
        state.repeats[content_digest] = number
        return f"{time_digest}/{number}"

    def _link_to_parent(self, record: Json, entry: Entry) -> None:
        parent_id = record.get("parentId")
        if parent_id:
            entry.follows = f"{self._session_id}/{parent_id}"
        elif self._state.previous_had_parent:
            entry.follows = START
        self._state.previous_had_parent = bool(parent_id)


def _read_message(message: Json, entry: Entry) -> None:
    role = message.get("role")
    if role == "user":
        entry.turns.append(_prompt_turn(text_of(message["content"], entry), entry))
    elif role == "assistant":
        _read_assistant_message(message, entry)
    elif role == "toolResult":
        entry.turns.append(_result_turn(message, entry))
    elif role == "bashExecution":
        entry.turns.append(_shell_turn(message, entry))
    elif role == "system":
        text = text_of(message.get("content"), entry) or fields_text(message.get("sections") or {})
        entry.turns.append(Turn(kind="injected", text=text))
    elif role in ("custom", "hookMessage"):
        entry.turns.append(Turn(kind="injected", text=text_of(message.get("content"), entry)))
    else:
        entry.turns.append(Turn(kind="other", text=fields_text(message)))


def _prompt_turn(text: str, entry: Entry) -> Turn:
    """Return a prompt as it was typed. Pi expands `/skill:name` into the skill's whole text, which becomes an aside."""
    skill = _SKILL.match(text)
    if not skill:
        return Turn(kind="prompt", text=text)

    entry.asides.append(skill[0])
    request = text[skill.end() :].strip()
    return Turn(kind="prompt", text=f"/skill:{skill['name']} {request}".strip())


def _read_assistant_message(message: Json, entry: Entry) -> None:
    """Add the turns of a model call, and then either why it stopped early or the size of its context.

    {"role": "assistant", "content": [{"type": "text", "text": "Done."}], "stopReason": "stop", "usage": {"input": 9}}
    """
    stop_reason = message.get("stopReason")
    stopped_early = stop_reason in ("error", "aborted")
    entry.turns += [_assistant_turn(block, entry, cut=stopped_early) for block in blocks_of(message["content"])]

    if stopped_early:
        error = str_or_empty(message.get("errorMessage"))
        detail = details.INTERRUPTION if stop_reason == "aborted" else details.failure(error)
        entry.turns.append(Turn(kind="other", text=error, details=(detail,)))
        return

    usage = message.get("usage") or {}
    tokens = token_count(usage.get("input"), usage.get("cacheRead"), usage.get("cacheWrite"))
    if tokens:
        entry.facts["model"] = str_or_empty(message.get("model"))
        entry.facts["tokens"] = tokens


def _assistant_turn(block: Json, entry: Entry, *, cut: bool) -> Turn:
    block_type = block.get("type")
    if block_type == "toolCall":
        name = str_or_empty(block.get("name"))
        call = tool_call_turn(name, _ACTIONS.get(name, ""), str_or_empty(block.get("id")), block.get("arguments"))
        call.cut = cut
        return call
    if block_type == "thinking":
        return Turn(kind="thinking", text=str_or_empty(block.get("thinking")))
    return Turn(kind="reply" if block_type == "text" else "other", text=text_of(block, entry), cut=cut)


def _result_turn(message: Json, entry: Entry) -> Turn:
    """Return the turn for a tool's result, with the full output if Pi's file of it is still there.

    {"role": "toolResult", "toolCallId": "c1", "content": […], "details": {"fullOutputPath": "/tmp/pi-bash-0a1b.log"}}
    """
    shown = text_of(message.get("content"), entry)
    failed = bool(message.get("isError"))
    result = Turn(kind="tool_result", text=shown, call=str_or_empty(message.get("toolCallId")), failed=failed)

    output_fields = message.get("details")
    if not isinstance(output_fields, dict):
        return result

    full_output = _full_output(output_fields, entry)
    if full_output is None:
        result.cut = _is_truncated(output_fields)
    elif failed:
        exit_status = shown.rpartition("\n")[2]  # The file does not have this line.
        result.text = f"{full_output}\n{exit_status}"
    else:
        result.text = full_output
    return result


def _shell_turn(message: Json, entry: Entry) -> Turn:
    """Return the turn for a shell command that the user ran.

    {"role": "bashExecution", "command": "make", "output": "No rule", "exitCode": 2}
    """
    command = str_or_empty(message.get("command"))
    failed = bool(message.get("exitCode") or message.get("cancelled"))
    full_output = _full_output(message, entry)
    if full_output is None:
        return user_command_turn(
            command, str_or_empty(message.get("output")), failed=failed, cut=_is_truncated(message)
        )
    return user_command_turn(command, full_output, failed=failed)


def _full_output(fields: Json, entry: Entry) -> str | None:
    """Read the file of a command's full output, or return None if there is no such file.

    A transcript can name any path, so a file is read only if it is named as Pi names its own.
    """
    path = Path(str_or_empty(fields.get("fullOutputPath")))
    if not _OUTPUT_FILE_NAME.fullmatch(path.name):
        return None
    return read_side_file(path, entry)


def _is_truncated(fields: Json) -> bool:
    return any(fields.get(name) for name in ("fullOutputPath", "truncated", "truncation"))
