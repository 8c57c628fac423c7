"""Cursor. A chat can be in three stores, and is read from the fullest: the editor's, a transcript, or the CLI's."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pantheon_desktop.clients.adapters.cursor import agent, editor
from pantheon_desktop.clients.folders import APP_VARIABLES, app_folder, stem_of
from pantheon_desktop.clients.parsing.documents import NOTHING, Document, part
from pantheon_desktop.clients.protocol import Client, Part
from pantheon_desktop.clients.setup import Launcher, Setup, mcp_entry, skills

_EDITOR, _CLI, _TRANSCRIPTS = "state.vscdb", "store.db", "agent-transcripts"


class Cursor(Client):
    name = "cursor"
    label = "Cursor"
    revision = 2
    folder_variables = APP_VARIABLES
    program = "cursor-agent"

    def roots(self) -> list[Path]:
        return [_editor_store().parent, _folder() / "projects", _folder() / "chats"]

    def enters(self, folder: Path) -> bool:
        return folder.parent.name == "projects" or _TRANSCRIPTS in folder.parts or "chats" in folder.parts[-3:-1]

    def is_source(self, path: Path) -> bool:
        return path.name in (_EDITOR, _CLI) or (_TRANSCRIPTS in path.parts and path.suffix in (".jsonl", ".txt"))

    def holds_many(self, path: Path) -> bool:
        return path.name in (_EDITOR, _CLI)  # The CLI's holds one, but like any database it is never copied.

    def parts(self, path: Path) -> Iterator[Part]:
        if path.name == _EDITOR:
            yield from editor.chats(path)
        elif path.name == _CLI:
            chat = stem_of(path.parent)
            if not any(_folder().glob(f"projects/*/{_TRANSCRIPTS}/**/{chat}.*")):
                yield part(partial(agent.from_the_store, path), chat, agent.version_of(path))
        else:
            yield part(lambda: self._transcript(path))

    def importer(self, path: Path, head: str) -> Client | None:
        is_transcript = "<user_query>" in head and head.startswith(('{"role"', "user:"))
        return self if is_transcript or self.holds_many(path) else None

    def setup(self, pantheon: Launcher) -> Setup:
        return Setup([mcp_entry(_folder() / "mcp.json", pantheon), *skills(_folder() / "skills")])

    def skills_folder(self) -> Path | None:
        return _folder() / "skills"

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--resume", native_id]

    def _transcript(self, path: Path) -> Document:
        is_superseded = path.suffix == ".txt" and path.with_suffix(".jsonl").exists()
        if is_superseded or (_editor_store().is_file() and editor.has_chat(_editor_store(), stem_of(path))):
            return NOTHING
        return agent.from_a_transcript(path)


def _folder() -> Path:
    return Path.home() / ".cursor"


def _editor_store() -> Path:
    return app_folder("Cursor") / "User" / "globalStorage" / _EDITOR
