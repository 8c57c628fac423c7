"""Gemini CLI: a log of edits to a list of messages, or in older versions one JSON document."""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pantheon_desktop.clients.adapters.gemini.messages import entries
from pantheon_desktop.clients.folders import folder_from, stem_of
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing.content import as_text, at, objects, string
from pantheon_desktop.clients.parsing.documents import Document, json_in, optional_json, part, records_in
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.clients.setup import Launcher, Setting, Setup, commands, hook_entries, mcp_entry

_PATH = re.compile(r'"(/[^"\\\n]{3,300})"')


class Gemini(Client):
    name = "gemini"
    label = "Gemini CLI"
    revision = 2
    folder_variables = ("GEMINI_CLI_HOME",)
    mcp_names = ("gemini-cli-mcp-client",)
    program = "gemini"
    # Not SessionStart: headless, its context is glued to the prompt, and the next resume drops both.
    hooks = Hooks(
        {"BeforeAgent": "prompt", "PreCompress": "compacting"}, 16_000, announces_compaction=False, timeout=30_000
    )

    def roots(self) -> list[Path]:
        return [_folder() / "tmp"]

    def enters(self, folder: Path) -> bool:
        return folder.parent.name == "tmp" or "chats" in folder.parts[-2:]

    def is_source(self, path: Path) -> bool:
        return path.suffix in (".json", ".jsonl") and "chats" in path.parts[-3:-1]

    def parts(self, path: Path) -> Iterator[Part]:
        yield part(lambda: _read(path))

    def companions(self, path: Path) -> list[Path]:
        return [_project_folder(path) / ".project_root"]

    def importer(self, path: Path, head: str) -> Client | None:
        return self if '"projectHash"' in head[:500] else None

    def likely_window(self, model: str) -> int:
        return 1_048_576

    def setup(self, pantheon: Launcher) -> Setup:
        settings = _folder() / "settings.json"
        hooks = hook_entries(settings, pantheon, self.name, self.hooks)
        return Setup(
            [mcp_entry(settings, pantheon), *hooks, *commands(_folder() / "commands", "{{args}}", ".toml")],
            off_switches=[Setting(settings, ("hooksConfig", "enabled"), False)],
        )

    def start_arguments(self, prompt: str) -> list[str]:
        return ["-i", prompt]

    def skills_folder(self) -> Path | None:
        return _folder() / "skills"

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--resume", native_id]


def _folder() -> Path:
    return folder_from("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _project_folder(path: Path) -> Path:
    return next((folder.parent for folder in path.parents[:2] if folder.name == "chats"), path.parent)


def _read(path: Path) -> Document | None:
    last = Entry()
    if path.suffix == ".json":
        header = json_in(path)
        lines = [{"$set": {"summary": header.get("summary")}}, *objects(header.get("messages"))]
    else:
        lines = list(records_in(path, lambda line: "type" in line and "id" in line, last))
        header = next((line for line in lines if "projectHash" in line), {})
    if not lines:
        return None
    parent = stem_of(path.parent) if path.parent.parent.name == "chats" else None
    identity = Identity(string(header.get("sessionId")) or stem_of(path), _cwd(path, header, lines), parent)
    by_agent = header.get("kind") == "subagent"
    if not by_agent:
        titles = (string(at(line, "$set", "summary")) for line in reversed(lines))
        last.facts["title"] = next(filter(None, titles), "")
    return Document(identity, [*entries(identity.native_id, lines, by_agent=by_agent), last])


def _cwd(path: Path, header: Json, lines: list[Json]) -> str:
    """The file has only a hash of it."""
    with contextlib.suppress(OSError, ValueError):
        return (_project_folder(path) / ".project_root").read_text(encoding="utf-8").strip()
    known = at(optional_json(_folder() / "projects.json"), "projects") or ()
    mentioned = (PurePosixPath(found) for line in lines[:200] for found in _PATH.findall(as_text(line)))
    guesses = [*known, *(str(folder) for file in mentioned for folder in (file, *file.parents))]
    return next((g for g in guesses if hashlib.sha256(g.encode()).hexdigest() == header.get("projectHash")), "")
