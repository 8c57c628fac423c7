"""OpenCode: rows of one SQLite database, which also holds the user's logins; or a session's export."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pantheon_desktop.clients.adapters.opencode.messages import entries
from pantheon_desktop.clients.folders import folder_from
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing.content import objects, parsed, string
from pantheon_desktop.clients.parsing.documents import Document, FormatError, database, json_in, part
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.clients.setup import Launcher, Setting, Setup, commands, script

_VERSIONS = """
SELECT id, concat_ws('/', time_updated,
    (SELECT count(*) || '/' || max(time_updated) FROM message WHERE session_id = s.id),
    (SELECT count(*) || '/' || max(time_updated) FROM part WHERE session_id = s.id))
FROM session s ORDER BY time_updated DESC
"""


class OpenCode(Client):
    name = "opencode"
    label = "OpenCode"
    revision = 2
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
    return Document(identity, [*entries(path, objects(export["messages"]), by_agent=bool(identity.parent)), named])
