"""OpenCode: rows of one SQLite database, which also holds the user's logins; or a session's export."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pantheon_desktop.clients.content import (
    as_text,
    at,
    binary,
    count,
    keeping_the_misshapen,
    moment,
    objects,
    parsed,
    side_file,
    string,
    unknown_record,
)
from pantheon_desktop.clients.documents import Document, FormatError, database, json_in, part
from pantheon_desktop.clients.folders import folder_from
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.jsonl import Json
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.clients.setup import Launcher, Setting, Setup, commands, script
from pantheon_desktop.clients.tools import actions, tool_call
from pantheon_desktop.records import Kind, Turn

_ACTIONS = actions(
    shell="bash",
    read="read",
    edit="edit write multiedit apply_patch patch",
    plan="todowrite",
    agent="task",
    ask="question",
)
_SILENT_PARTS = {"step-start", "step-finish", "patch", "snapshot", "compaction"}
_VERSIONS = """
SELECT id, concat_ws('/', time_updated,
    (SELECT count(*) || '/' || max(time_updated) FROM message WHERE session_id = s.id),
    (SELECT count(*) || '/' || max(time_updated) FROM part WHERE session_id = s.id))
FROM session s ORDER BY time_updated DESC
"""


class OpenCode(Client):
    name = "opencode"
    label = "OpenCode"
    folder_variables = ("OPENCODE_DB", "XDG_DATA_HOME", "XDG_CONFIG_HOME")
    mcp_names = ("opencode",)
    program = "opencode"
    hooks = Hooks(
        {"start": "start", "prompt": "prompt"}, limit=16_000, announces_compaction=False, keeps_start_context=False
    )

    def roots(self) -> list[Path]:
        return [_database().parent]

    def enters(self, folder: Path) -> bool:
        return False

    def is_source(self, path: Path) -> bool:
        return path.name == _database().name or path.match("opencode*.db")  # Each release channel has its own.

    def holds_many(self, path: Path) -> bool:
        return path.suffix != ".json"

    def parts(self, path: Path) -> Iterator[Part]:
        if not self.holds_many(path):
            yield part(lambda: _document(path, json_in(path)))
            return
        with database(path) as db:
            versions = list(db.execute(_VERSIONS))
            has_moved = not db.execute("SELECT 1 FROM message LIMIT 1").get and db.table_exists(None, "session_message")
            if has_moved and db.execute("SELECT 1 FROM session_message LIMIT 1").get:
                raise FormatError("its messages are in another table")
        for session, version in versions:
            yield part(partial(_from_the_database, path, session), session, version)

    def importer(self, path: Path, head: str) -> Client | None:
        is_export = path.suffix == ".json" and re.match(r'\{\s*"info":\s*\{\s*"id":\s*"ses_', head)
        return self if is_export or path.match("opencode*.db") else None

    def setup(self, pantheon: Launcher) -> Setup:
        folder = _configuration()
        config = commented if (commented := folder / "opencode.jsonc").exists() else folder / "opencode.json"
        return Setup(
            [
                Setting(config, ("mcp", "pantheon"), {"type": "local", "command": [*pantheon, "mcp"]}),
                script(folder / "plugins" / "pantheon.js", "opencode.js", pantheon),
                *commands(folder / "commands", "$ARGUMENTS"),
            ]
        )

    def start_arguments(self, prompt: str) -> list[str]:
        return ["--prompt", prompt]

    def skills_folder(self) -> Path | None:
        return _configuration() / "skills"

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--session", native_id]


def _configuration() -> Path:
    return folder_from("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"


def _database() -> Path:
    folder = folder_from("XDG_DATA_HOME", Path.home() / ".local" / "share") / "opencode"
    return folder / folder_from("OPENCODE_DB", Path("opencode.db"))


def _from_the_database(path: Path, session: str) -> Document | None:
    with database(path) as db:
        row = db.execute("SELECT parent_id, directory, title FROM session WHERE id = ?", (session,)).get
        sql = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        messages = list(db.execute(sql, (session,)))
        rows = list(db.execute("SELECT message_id, id, data FROM part WHERE session_id = ? ORDER BY id", (session,)))
    parts = defaultdict(list)
    for message, name, data in rows:
        parts[message].append(_row(name, data))
    info = dict(zip(("parentID", "directory", "title"), row or (), strict=False), id=session)
    export = [{"info": _row(name, data), "parts": parts[name]} for name, data in messages]
    return _document(path, {"info": info, "messages": export}) if row else None


def _row(name: str, data: str) -> Json:
    value = parsed(data)
    return (value if isinstance(value, dict) else {"data": data}) | {"id": name}


def _document(path: Path, export: Json) -> Document:
    info = export["info"]
    identity = Identity(info["id"], string(info.get("directory")), string(info.get("parentID")) or None)
    title = string(info.get("title"))
    named = Entry(facts={} if title.startswith(("New session - ", "Child session - ")) else {"title": title})
    return Document(identity, [*_entries(path, objects(export["messages"]), by_agent=bool(identity.parent)), named])


def _entries(path: Path, messages: list[Json], *, by_agent: bool) -> Iterator[Entry]:
    for message in messages:
        info = message["info"]
        time = moment(at(info, "time", "created"))
        is_open = message is messages[-1] and info.get("role") == "assistant" and not at(info, "time", "completed")
        said: Kind = "injected" if by_agent else "prompt"
        if info.get("role") != "user":
            said = "summary" if info.get("summary") is True else "reply"
        results = []
        for piece in objects(message.get("parts")):
            status = at(piece, "state", "status")
            if is_open and (status == "pending" or (at(piece, "time", "start") and not at(piece, "time", "end"))):
                return  # It is still being streamed.
            entry = Entry(key=string(piece.get("id")), content=piece.get("text"), time=time)
            with keeping_the_misshapen(piece, entry):
                entry.turns = _turns(piece, said, entry, cut=said == "reply" and not (is_open or info.get("finish")))
            yield entry
            if status in ("completed", "error"):
                results.append(_result(path, piece))
        yield from results[: None if not is_open or len(results) == _calls_in(message) else 0]
        if error := info.get("error"):
            text = string(at(error, "data", "message")) or as_text(error)
            yield Entry(key=f"{info.get('id')}/error", turns=[Turn(kind="other", text=text)], time=time)
        elif said == "reply":
            tokens = count(
                at(info, "tokens", "input"), *(at(info, "tokens", "cache", way) for way in ("read", "write"))
            )
            yield Entry(
                key=string(info.get("id")), facts={"tokens": tokens, "model": string(info.get("modelID"))}, time=time
            )


def _calls_in(message: Json) -> int:
    """Parallel calls end in any order. Their results wait for each other, so that the order is the same everywhere."""
    return sum(piece.get("type") == "tool" for piece in objects(message.get("parts")))


def _turns(piece: Json, said: Kind, entry: Entry, *, cut: bool) -> list[Turn]:
    match piece.get("type"):
        case "text":
            kind = "injected" if piece.get("synthetic") and said == "prompt" else said
            return [Turn(kind=kind, text=piece["text"], compaction=kind == "summary", cut=cut)]
        case "reasoning":
            return [Turn(kind="thinking", text=piece["text"])]
        case "tool":
            name = string(piece.get("tool"))
            return [tool_call(name, _ACTIONS.get(name, ""), string(piece.get("callID")), piece["state"].get("input"))]
        case "file":  # A text file's content follows as a part of its own.
            name, is_inline = string(piece.get("filename")), string(piece.get("url")).startswith("data:")
            return [Turn(kind="other", text=binary(name or "attachment", entry) if is_inline else f"Attached {name}")]
        case kind:
            return [] if kind in _SILENT_PARTS else [unknown_record(piece)]


def _result(path: Path, piece: Json) -> Entry:
    state = piece["state"]
    entry = Entry(key=f"{piece.get('id')}/result", time=moment(at(state, "time", "end")))
    text, cut = as_text(state.get("output") or state.get("error") or ""), bool(at(state, "metadata", "outputPath"))
    # Found from the database's own place: the recorded path may be another machine's, or anything at all.
    saved = re.search(r"tool_\w+$", string(at(state, "metadata", "outputPath")))
    if saved and (whole := side_file(path.parent / "tool-output" / saved[0], entry)) is not None:
        text, cut = whole, False
    failed = state["status"] == "error" or bool(at(state, "metadata", "exit"))
    entry.turns = [Turn(kind="tool_result", text=text, call=string(piece.get("callID")), failed=failed, cut=cut)]
    return entry
