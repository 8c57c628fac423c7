"""Finds Cursor's chats, and describes how to connect Cursor and resume a chat.

The same chat can be in three places, and is read only from the fullest. From the fullest down, they are:

1. The editor's database, `state.vscdb`, which holds all of the editor's chats (see `editor.py`).
2. A transcript in `~/.cursor/projects/PROJECT/agent-transcripts/` (see `transcripts.py`).
3. The command line's database for that chat, `~/.cursor/chats/*/ID/store.db` (see `cli_store.py`).
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pantheon_desktop.clients.adapters.cursor import cli_store, editor
from pantheon_desktop.clients.adapters.cursor.transcripts import TRANSCRIPTS_FOLDER, read_transcript
from pantheon_desktop.clients.folders import APP_FOLDER_VARIABLES, app_folder, utf8_stem
from pantheon_desktop.clients.parsing.documents import NO_SESSION, Document, document_part
from pantheon_desktop.clients.protocol import Client, Part
from pantheon_desktop.clients.setup import PantheonCommand, Setup, mcp_entry, skill_files

_EDITOR_DATABASE = "state.vscdb"
_CLI_DATABASE = "store.db"


class Cursor(Client):
    """The adapter for Cursor's editor and its command line."""

    name = "cursor"
    label = "Cursor"
    revision = 2
    folder_variables = APP_FOLDER_VARIABLES
    program = "cursor-agent"

    def roots(self) -> list[Path]:
        return [_editor_database().parent, _cursor_home() / "projects", _cursor_home() / "chats"]

    def may_hold_sources(self, folder: Path) -> bool:
        may_hold_transcripts = folder.parent.name == "projects" or TRANSCRIPTS_FOLDER in folder.parts
        may_hold_cli_databases = "chats" in folder.parts[-3:-1]
        return may_hold_transcripts or may_hold_cli_databases

    def is_source(self, path: Path) -> bool:
        is_transcript = TRANSCRIPTS_FOLDER in path.parts and path.suffix in (".jsonl", ".txt")
        return is_transcript or path.name in (_EDITOR_DATABASE, _CLI_DATABASE)

    def holds_many_sessions(self, path: Path) -> bool:
        # The command line's database holds one chat, but it counts here so that, like any database, it is never copied.
        return path.name in (_EDITOR_DATABASE, _CLI_DATABASE)

    def parts(self, path: Path) -> Iterator[Part]:
        if path.name == _EDITOR_DATABASE:
            yield from editor.list_chats(path)
        elif path.name == _CLI_DATABASE:
            chat_id = utf8_stem(path.parent)
            if not _has_transcript(chat_id):
                yield document_part(partial(cli_store.read_chat, path), chat_id, cli_store.chat_version(path))
        else:
            yield document_part(partial(_read_transcript_if_fullest, path))

    def importer_for(self, path: Path, head: str) -> Client | None:
        is_transcript = "<user_query>" in head and head.startswith(('{"role"', "user:"))
        return self if is_transcript or self.holds_many_sessions(path) else None

    def setup(self, pantheon: PantheonCommand) -> Setup:
        return Setup([mcp_entry(_cursor_home() / "mcp.json", pantheon), *skill_files(_cursor_home() / "skills")])

    def skills_folder(self) -> Path | None:
        return _cursor_home() / "skills"

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--resume", native_id]


def _cursor_home() -> Path:
    return Path.home() / ".cursor"


def _editor_database() -> Path:
    return app_folder("Cursor") / "User" / "globalStorage" / _EDITOR_DATABASE


def _has_transcript(chat_id: str) -> bool:
    return any(_cursor_home().glob(f"projects/*/{TRANSCRIPTS_FOLDER}/**/{chat_id}.*"))


def _read_transcript_if_fullest(path: Path) -> Document:
    """Read a transcript, unless a JSON transcript beside it or the editor's database has the same chat."""
    if path.suffix == ".txt" and path.with_suffix(".jsonl").exists():
        return NO_SESSION
    if _editor_database().is_file() and editor.has_chat(_editor_database(), utf8_stem(path)):
        return NO_SESSION
    return read_transcript(path)
