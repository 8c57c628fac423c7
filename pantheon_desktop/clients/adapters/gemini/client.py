"""Finds Gemini CLI's chat files, and describes how to connect and start Gemini CLI.

A chat is in `~/.gemini/tmp/PROJECT/chats/`, and a subagent's chat is in a folder there that is named after its parent.
"""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pantheon_desktop.clients.adapters.gemini.messages import chat_entries
from pantheon_desktop.clients.adapters.gemini.parts import content_text
from pantheon_desktop.clients.folders import path_from_env, utf8_stem
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing.content import as_text, get_nested, objects_in, str_or_empty
from pantheon_desktop.clients.parsing.documents import (
    Document,
    document_part,
    read_json,
    read_json_lines,
    read_optional_json,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.clients.setup import (
    Change,
    PantheonCommand,
    Setting,
    Setup,
    hook_entries,
    mcp_entry,
    slash_command_files,
)

_CONTEXT_WINDOW_TOKENS = 1_048_576
_HOOK_CONTEXT_BYTES = 16_000
_HOOK_TIMEOUT_MS = 30_000
_HEADER_CHARACTERS = 500
_RECORDS_SEARCHED_FOR_PATHS = 200
# A JSON string that is an absolute path, such as "/work/shop/store.py".
_QUOTED_PATH = re.compile(r'"(/[^"\\\n]{3,300})"')
# The list in a chat's opening context, where the group is the indented lines:
#     - **Workspace Directories:**
#       - /work/shop
_WORKSPACE_LIST = re.compile(r"\*\*Workspace Directories:\*\*((?:\n +- .+)+)")


class Gemini(Client):
    """The adapter for Gemini CLI."""

    name = "gemini"
    label = "Gemini CLI"
    revision = 2
    folder_variables = ("GEMINI_CLI_HOME",)
    mcp_names = ("gemini-cli-mcp-client",)
    program = "gemini"
    # SessionStart is not used. In a headless run its context is joined to the prompt, and the next resume drops both.
    hooks = Hooks(
        {"BeforeAgent": "prompt", "PreCompress": "compacting"},
        max_context_bytes=_HOOK_CONTEXT_BYTES,
        announces_compaction=False,
        timeout=_HOOK_TIMEOUT_MS,
    )

    def roots(self) -> list[Path]:
        return [_gemini_home() / "tmp"]

    def may_hold_sources(self, folder: Path) -> bool:
        return folder.parent.name == "tmp" or "chats" in folder.parts[-2:]

    def is_source(self, path: Path) -> bool:
        return path.suffix in (".json", ".jsonl") and "chats" in path.parts[-3:-1]

    def parts(self, path: Path) -> Iterator[Part]:
        yield document_part(lambda: _read_chat(path))

    def companion_files(self, path: Path) -> list[Path]:
        return [_project_root_file(path)]

    def importer_for(self, path: Path, head: str) -> Client | None:
        return self if '"projectHash"' in head[:_HEADER_CHARACTERS] else None

    def guess_context_window(self, model: str) -> int:
        return _CONTEXT_WINDOW_TOKENS

    def setup(self, pantheon: PantheonCommand) -> Setup:
        settings = _gemini_home() / "settings.json"
        changes: list[Change] = [
            mcp_entry(settings, pantheon),
            *hook_entries(settings, pantheon, self.name, self.hooks),
            *slash_command_files(_gemini_home() / "commands", "{{args}}", ".toml"),
        ]
        return Setup(changes, off_switches=[Setting(settings, ("hooksConfig", "enabled"), False)])

    def skills_folder(self) -> Path | None:
        return _gemini_home() / "skills"

    def start_arguments(self, prompt: str) -> list[str]:
        return ["-i", prompt]

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--resume", native_id]


def _gemini_home() -> Path:
    return path_from_env("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _project_root_file(chat: Path) -> Path:
    """Return the file, beside the `chats` folder, in which Gemini CLI notes the project's path."""
    for folder in chat.parents[:2]:
        if folder.name == "chats":
            return folder.parent / ".project_root"
    return chat.parent / ".project_root"


def _read_chat(path: Path) -> Document | None:
    """Read a chat file of either format. Return None while the file is empty.

    The header is the log's first record, or the older format's whole document:

        {"sessionId": "4e8f7d00-...", "projectHash": "9f86d081...", "kind": "main"}
    """
    closing_entry = Entry()  # Carries the title, and any report of damage.
    if path.suffix == ".json":
        header = read_json(path)
        records = [{"$set": {"summary": header.get("summary")}}, *objects_in(header.get("messages"))]
    else:
        records = list(read_json_lines(path, _is_message, closing_entry))
        header = next((record for record in records if "projectHash" in record), {})
    if not records:
        return None

    session_id = str_or_empty(header.get("sessionId")) or utf8_stem(path)
    parent = utf8_stem(path.parent) if path.parent.parent.name == "chats" else None
    identity = Identity(session_id, _find_cwd(path, header, records), parent)

    is_subagent = header.get("kind") == "subagent"
    if not is_subagent:
        closing_entry.facts["title"] = _latest_title(records)
    return Document(identity, [*chat_entries(session_id, records, is_subagent=is_subagent), closing_entry])


def _is_message(record: Json) -> bool:
    return "type" in record and "id" in record


def _latest_title(records: list[Json]) -> str:
    for record in reversed(records):
        if title := str_or_empty(get_nested(record, "$set", "summary")):
            return title
    return ""


def _find_cwd(path: Path, header: Json, records: list[Json]) -> str:
    """Return the folder that a chat worked in, or an empty string if that is unknown.

    The header has only the SHA-256 of the folder's path. Without a `.project_root` file, likely paths are tried
    against that hash.
    """
    with contextlib.suppress(OSError, ValueError):
        return _project_root_file(path).read_text(encoding="utf-8").strip()

    for folder in _candidate_folders(records):
        if hashlib.sha256(folder.encode()).hexdigest() == header.get("projectHash"):
            return folder
    return ""


def _candidate_folders(records: list[Json]) -> Iterator[str]:
    """Yield the projects that Gemini CLI knows, the chat's workspace, and the folders of paths that it mentions."""
    yield from get_nested(read_optional_json(_gemini_home() / "projects.json"), "projects") or ()

    for record in records[:_RECORDS_SEARCHED_FOR_PATHS]:
        yield from _workspace_folders(record)
        for mention in _QUOTED_PATH.findall(as_text(record)):
            path = PurePosixPath(mention)
            yield str(path)
            yield from map(str, path.parents)


def _workspace_folders(record: Json) -> Iterator[str]:
    """Yield the folders that the opening context lists, if a record holds that message or a `$set` with it."""
    for message in [record, *objects_in(get_nested(record, "$set", "messages"))]:
        if listing := _WORKSPACE_LIST.search(content_text(message.get("content"))):
            for line in listing[1].strip().splitlines():
                yield line.strip().removeprefix("- ")
