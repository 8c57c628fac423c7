"""Finds Codex's rollouts, says which thread each belongs to, and describes how to connect the client."""

import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pantheon_desktop.clients.adapters.codex.parser import RolloutParser
from pantheon_desktop.clients.folders import path_from_env, utf8_stem
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing.append_log import AppendingClient
from pantheon_desktop.clients.parsing.content import as_text, get_nested, str_or_empty
from pantheon_desktop.clients.parsing.jsonl import Json, RecordReader
from pantheon_desktop.clients.protocol import CallerClue, Client, Identity
from pantheon_desktop.clients.setup import PantheonCommand, Setup, hook_entries, mcp_entry, skill_files

# rollout-2026-03-02T09-00-00-THREAD
_ROLLOUT_NAME = re.compile(r"rollout-(?:[\d-]{10}T[\d-]{8}-)?(?P<thread>[^_.]+)")
_CWD_IN_MESSAGE = re.compile(r'<cwd>(?P<tagged>[^<\n]*)</cwd>|Current working directory: (?P<labelled>[^\n"]*)')
# Codex passes a variable on to an MCP server only if asked to. These say where Pantheon and the desktop are.
_SERVER_VARIABLES = ("CODEX_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DISPLAY", "WAYLAND_DISPLAY")


class Codex(AppendingClient):
    """The adapter for Codex."""

    name = "codex"
    label = "Codex"
    revision = 2
    folder_variables: tuple[str, ...] = ("CODEX_HOME",)
    forks_need_their_source = True
    program = "codex"
    hooks = Hooks({"SessionStart": "start", "UserPromptSubmit": "prompt", "PreCompact": "compacting"})

    def roots(self) -> list[Path]:
        return [_config_folder() / "sessions", _config_folder() / "archived_sessions"]

    def is_source(self, path: Path) -> bool:
        return path.name.startswith("rollout-") and path.name.endswith((".jsonl", ".jsonl.zst"))

    def is_record(self, value: Json) -> bool:
        return "type" in value and "payload" in value

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        thread_in_name = _thread_id_in(path)
        for record in records:
            payload = record.get("payload", record)
            if not isinstance(payload, dict):
                continue
            if record.get("type") == "session_meta":
                return _identity_in_header(payload, thread_in_name)

            # The first versions wrote no folder in the header, and any header can be damaged.
            if record.get("type") == "turn_context":
                return Identity(thread_in_name, str_or_empty(payload.get("cwd")))
            if payload.get("role") in ("user", "assistant"):
                return Identity(thread_in_name, _cwd_in_message(payload.get("content")))
        return None

    def parser(self, path: Path, identity: Identity, saved: bytes) -> RolloutParser:
        return RolloutParser(identity, _thread_title(identity.native_id), saved)

    def predecessors(self, path: Path) -> list[Path]:
        """Return the rollouts that a fork or a rewind points into. It holds none of their history itself."""
        header = next(self.first_records(path), {}).get("payload")
        forked_from = get_nested(header, "forked_from_id")
        if not forked_from and not get_nested(header, "history_base"):
            return []

        rollouts = sorted(self._all_rollouts(), key=_rewind_id_in)
        of_the_source = [other for other in rollouts if _thread_id_in(other) == forked_from]
        of_this_thread = [other for other in rollouts if _thread_id_in(other) == _thread_id_in(path)]
        before_this_rewind = [other for other in of_this_thread if _rewind_id_in(other) < _rewind_id_in(path)]
        return of_the_source + before_this_rewind

    def importer_for(self, path: Path, head: str) -> Client | None:
        if '"session_meta"' in head or self.is_source(path):
            return self
        return None

    def identify_caller(self, program: str, meta: Mapping[str, object]) -> CallerClue | None:
        if program != "codex-mcp-client":
            return None
        return CallerClue(native_id=str_or_empty(meta.get("threadId")))

    def setup(self, pantheon: PantheonCommand) -> Setup:
        folder = _config_folder()
        server = mcp_entry(folder / "config.toml", pantheon, table="mcp_servers", env_vars=list(_SERVER_VARIABLES))
        hooks = hook_entries(folder / "hooks.json", pantheon, self.name, self.hooks)
        return Setup(
            [server, *hooks, *skill_files(folder / "skills")],
            advice="Codex runs no hook until you trust it: open /hooks there once.",
        )

    def skills_folder(self) -> Path | None:
        return _config_folder() / "skills"

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["resume", native_id]

    def _all_rollouts(self) -> Iterator[Path]:
        for root in self.roots():
            yield from filter(self.is_source, root.rglob("rollout-*"))


def _config_folder() -> Path:
    return path_from_env("CODEX_HOME", Path.home() / ".codex")


def _identity_in_header(header: Json, thread_in_name: str) -> Identity:
    """Read the payload of a `session_meta` record.

    {"id": "01a2…", "cwd": "/work/shop", "forked_from_id": null, "git": {"repository_url": "…"}}
    """
    parent = header.get("parent_thread_id") or get_nested(
        header, "source", "subagent", "thread_spawn", "parent_thread_id"
    )
    return Identity(
        native_id=str_or_empty(header.get("id")) or thread_in_name,
        cwd=str_or_empty(header.get("cwd")),
        parent=str_or_empty(parent) or None,
        forked_from=str_or_empty(header.get("forked_from_id")) or None,
        remote=str_or_empty(get_nested(header, "git", "repository_url")),
    )


def _cwd_in_message(content: Any) -> str:
    """Return the working folder that Codex names in the first block of a thread's first message, if it does."""
    if not isinstance(content, list) or not content:
        return ""

    block = content[0]
    text = block.get("text") if isinstance(block, dict) else block
    match = _CWD_IN_MESSAGE.search(as_text(text))
    if not match:
        return ""
    return match["tagged"] or match["labelled"] or ""


def _thread_id_in(path: Path) -> str:
    """Return the thread's id in a rollout's name, or the whole stem of a file that is named otherwise."""
    stem = utf8_stem(path)
    match = _ROLLOUT_NAME.match(stem)
    return match["thread"] if match else stem


def _rewind_id_in(path: Path) -> str:
    """Return the id that a rewind adds to a rollout's name, or an empty string for a thread's first rollout.

    These ids sort by their time in UTC. The time in the name does not: it is local, and can go back.
    """
    name_without_suffixes = path.name.partition(".")[0]
    return name_without_suffixes.partition("_")[2]


def _thread_title(thread_id: str) -> str:
    """Return a thread's title from Codex's index of sessions, or an empty string."""
    index = _config_folder() / "session_index.jsonl"
    try:
        titles = _read_titles(index, index.stat().st_mtime_ns)
    except OSError:
        return ""
    return titles.get(thread_id, "")


@functools.lru_cache(maxsize=1)
def _read_titles(index: Path, _modified: int) -> dict[str, str]:
    """Return each thread's title by its id. `_modified` is only there to make the cache miss when the file changes."""
    with index.open("rb") as file:
        rows = RecordReader(file, 0, lambda row: "id" in row).intact()
        return {str_or_empty(row.get("id")): str_or_empty(row.get("thread_name")) for row in rows}
