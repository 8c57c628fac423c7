"""Pi: one appended tree of entries a session. The first format had no ids, and is a plain list."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath

import msgspec

from pantheon_desktop.clients.folders import folder_from, stem_of
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.append_log import AppendingClient
from pantheon_desktop.clients.parsing.content import (
    as_text,
    blocks_of,
    content_of,
    count,
    fields_text,
    object_in,
    side_file,
    string,
    text_of,
    unknown_record,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import tool_call, user_command
from pantheon_desktop.clients.protocol import START, CallerClue, Client, Entry, Identity
from pantheon_desktop.clients.setup import Launcher, Setup, commands, mcp_entry, script
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Turn

_SILENT_ENTRIES = {"session", "model_change", "thinking_level_change", "usage"}
_ACTIONS = {"bash": "shell", "read": "read", "edit": "edit", "write": "edit"}
_OUTPUT_FILE = re.compile(r"pi-[a-z]+-[0-9a-z]+\.\w+")
_SKILL = re.compile(r'<skill name="([^"\n]+)".*?</skill>', re.DOTALL)


class Pi(AppendingClient):
    name = "pi"
    label = "Pi"
    revision = 2
    folder_variables: tuple[str, ...] = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
    program = "pi"
    hooks = Hooks(
        {"start": "start", "prompt": "prompt", "compacting": "compacting", "fresh": "fresh"},
        limit=16_000,
        announces_compaction=False,
    )

    def roots(self) -> list[Path]:
        usual = _folder() / "sessions"
        return list(dict.fromkeys([folder_from("PI_CODING_AGENT_SESSION_DIR", usual), usual]))

    def is_source(self, path: Path) -> bool:
        return path.suffix == ".jsonl"

    def is_record(self, value: Json) -> bool:
        return "type" in value and "timestamp" in value

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        for record in records:
            if record.get("type") == "session":
                source = PureWindowsPath(string(record.get("parentSession") or record.get("branchedFrom")))
                native_id = string(record.get("id")) or _id_in(stem_of(path))
                return Identity(native_id, string(record.get("cwd")), forked_from=_id_in(source.stem) or None)
            if record.get("type") == "message":  # The header is damaged.
                return Identity(_id_in(stem_of(path)), "")
        return None

    def caller(self, program: str, meta: Mapping[str, object]) -> CallerClue | None:
        return CallerClue() if program == "pi" else None

    def parser(self, path: Path, identity: Identity, saved: bytes) -> "_Parser":
        return _Parser(identity.native_id, msgspec.json.decode(saved, type=_State))

    def importer(self, path: Path, head: str) -> Client | None:
        return self if re.match(r'\{"type": ?"session",', head) else None

    def setup(self, pantheon: Launcher) -> Setup:
        folder = _folder()
        return Setup(
            [
                mcp_entry(folder / "mcp.json", pantheon, exposure="direct"),  # Or the model would not see the tools.
                script(folder / "extensions" / "pantheon.js", "pi.js", pantheon),
                *commands(folder / "prompts", "$ARGUMENTS"),
            ],
            continuation=[script(folder / "extensions" / "pantheon-fresh.js", "pi-fresh.js", pantheon)],
        )

    def skills_folder(self) -> Path | None:
        return _folder() / "skills"

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--session", native_id]


def _folder() -> Path:
    return folder_from("PI_CODING_AGENT_DIR", Path.home() / ".pi" / "agent")


def _id_in(file_stem: str) -> str:
    return file_stem.split("_", 1)[-1]


class _State(msgspec.Struct, omit_defaults=True):
    linked: bool = False
    time: str = ""
    said_at_that_time: dict[str, int] = {}


class _Parser:
    def __init__(self, session: str, state: _State) -> None:
        self._session = session
        self._state = state

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def entry_for(self, record: Json) -> Entry:
        telling = ("content", "toolCallId", "command", "summary", "errorMessage")
        content = content_of(object_in(record, "message"), telling, ("id", "parentId"))
        link = f"{self._session}/{record['id']}" if "id" in record and record.get("type") != "session" else ""
        return Entry(key=self._key(record, content), content=content, link=link)

    def interpret(self, record: Json, entry: Entry) -> None:
        kind = record.get("type")
        if kind in _SILENT_ENTRIES:
            pass
        elif kind == "message":
            self._message(record["message"], entry)
        elif kind in ("compaction", "branch_summary"):
            entry.turns.append(
                Turn(kind="summary", text=string(record.get("summary")), compaction=kind == "compaction")
            )
        elif kind == "custom_message":
            entry.turns.append(Turn(kind="injected", text=text_of(record.get("content"), entry)))
        elif kind == "session_info":
            entry.facts["name"] = string(record.get("name"))
        else:
            entry.turns.append(unknown_record(record))
        if entry.link:
            self._link(record, entry)

    def _key(self, record: Json, content: object) -> str:
        """Pi gives an old file's entries random ids when it opens the file, so their times are the lasting identity."""
        time = derive_id(str(record.get("timestamp") or self._session))
        state = self._state
        if time != state.time:
            state.time, state.said_at_that_time = time, {}
        said = derive_id(as_text(content))
        number = state.said_at_that_time[said] = state.said_at_that_time.get(said, 0) + 1
        return f"{time}/{number}"

    def _link(self, record: Json, entry: Entry) -> None:
        if parent := record.get("parentId"):
            entry.follows = f"{self._session}/{parent}"
        elif self._state.linked:
            entry.follows = START
        self._state.linked = bool(parent)

    def _message(self, message: Json, entry: Entry) -> None:
        role = message.get("role")
        if role == "user":
            entry.turns.append(_typed(text_of(message["content"], entry), entry))
        elif role == "assistant":
            self._assistant(message, entry)
        elif role == "toolResult":
            entry.turns.append(_result(message, entry))
        elif role == "bashExecution":
            output, cut = _whole_output(string(message.get("output")), message, entry)
            failed = bool(message.get("exitCode") or message.get("cancelled"))
            entry.turns.append(user_command(string(message.get("command")), output, failed=failed, cut=cut))
        elif role == "system":
            text = text_of(message.get("content"), entry) or fields_text(message.get("sections") or {})
            entry.turns.append(Turn(kind="injected", text=text))
        elif role in ("custom", "hookMessage"):
            entry.turns.append(Turn(kind="injected", text=text_of(message.get("content"), entry)))
        else:
            entry.turns.append(Turn(kind="other", text=fields_text(message)))

    def _assistant(self, message: Json, entry: Entry) -> None:
        stopped = message.get("stopReason") in ("error", "aborted")
        for block in blocks_of(message["content"]):
            kind = block.get("type")
            if kind == "toolCall":
                name = string(block.get("name"))
                call = tool_call(name, _ACTIONS.get(name, ""), string(block.get("id")), block.get("arguments"))
                call.cut = stopped
                entry.turns.append(call)
            elif kind == "thinking":
                entry.turns.append(Turn(kind="thinking", text=string(block.get("thinking"))))
            else:
                entry.turns.append(
                    Turn(kind="reply" if kind == "text" else "other", text=text_of(block, entry), cut=stopped)
                )
        if stopped:
            reason = string(message.get("errorMessage"))
            stop = details.INTERRUPTION if message["stopReason"] == "aborted" else details.failure(reason)
            entry.turns.append(Turn(kind="other", text=reason, details=(stop,)))
        elif tokens := count(*map((message.get("usage") or {}).get, ("input", "cacheRead", "cacheWrite"))):
            entry.facts |= {"model": string(message.get("model")), "tokens": tokens}


def _typed(text: str, entry: Entry) -> Turn:
    """Pi expands `/skill:name` into the skill's whole text, ahead of what the person added."""
    if skill := _SKILL.match(text):
        entry.asides.append(skill[0])
        text = f"/skill:{skill[1]} {text[skill.end() :].strip()}".strip()
    return Turn(kind="prompt", text=text)


def _result(message: Json, entry: Entry) -> Turn:
    about = message.get("details")
    shown = text_of(message.get("content"), entry)
    text, cut = _whole_output(shown, about if isinstance(about, dict) else {}, entry)
    failed = bool(message.get("isError"))
    if failed and text is not shown:
        text += "\n" + shown.rpartition("\n")[2]  # The exit status is not in the file.
    return Turn(kind="tool_result", text=text, call=string(message.get("toolCallId")), failed=failed, cut=cut)


def _whole_output(shown: str, about: Json, entry: Entry) -> tuple[str, bool]:
    """The output, and whether it is cut. A transcript may name any path, so only files named as Pi's own are read."""
    path = Path(string(about.get("fullOutputPath")))
    whole = side_file(path, entry) if _OUTPUT_FILE.fullmatch(path.name) else None
    if whole is not None:
        return whole, False
    return shown, any(about.get(field) for field in ("fullOutputPath", "truncated", "truncation"))
