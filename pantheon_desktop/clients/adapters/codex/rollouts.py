"""Finds Codex's rollouts, and says which thread each belongs to."""

import contextlib
import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from pantheon_desktop.clients.adapters.codex.parser import RolloutParser
from pantheon_desktop.clients.folders import folder_from, stem_of
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.parsing.append_log import AppendingClient
from pantheon_desktop.clients.parsing.content import as_text, string
from pantheon_desktop.clients.parsing.jsonl import Json, Records
from pantheon_desktop.clients.protocol import CallerClue, Client, Identity
from pantheon_desktop.clients.setup import Launcher, Setup, hook_entries, mcp_entry, skills

_THREAD_IN_NAME = re.compile(r"rollout-(?:[\d-]{10}T[\d-]{8}-)?([^_.]+)")
_CWD = re.compile(r'<cwd>([^<\n]*)</cwd>|Current working directory: ([^\n"]*)')


class Codex(AppendingClient):
    name = "codex"
    label = "Codex"
    revision = 2
    folder_variables: tuple[str, ...] = ("CODEX_HOME",)
    forks_need_their_source = True
    program = "codex"
    hooks = Hooks({"SessionStart": "start", "UserPromptSubmit": "prompt", "PreCompact": "compacting"})

    def roots(self) -> list[Path]:
        return [self._folder() / "sessions", self._folder() / "archived_sessions"]

    def is_source(self, path: Path) -> bool:
        return path.name.startswith("rollout-") and path.name.endswith((".jsonl", ".jsonl.zst"))

    def is_record(self, value: Json) -> bool:
        return "type" in value and "payload" in value

    def identify(self, path: Path, records: Iterator[Json]) -> Identity | None:
        for record in records:
            payload = record.get("payload", record)
            if not isinstance(payload, dict):
                continue
            if record.get("type") == "session_meta":
                return _identity(payload, _thread_in(path))
            # The first versions wrote no folder in the header, and any header can be damaged.
            if record.get("type") == "turn_context":
                return Identity(_thread_in(path), string(payload.get("cwd")))
            if payload.get("role") in ("user", "assistant"):
                blocks = payload.get("content")
                first = blocks[0] if isinstance(blocks, list) and blocks else None
                cwd = _CWD.search(as_text(first.get("text") if isinstance(first, dict) else first))
                return Identity(_thread_in(path), cwd[1] or cwd[2] or "" if cwd else "")
        return None

    def predecessors(self, path: Path) -> list[Path]:
        """A fork or a rewind holds none of its history: it points into an earlier file."""
        header = next(self.first_records(path), {}).get("payload")
        if not isinstance(header, dict) or not (header.get("history_base") or header.get("forked_from_id")):
            return []
        rollouts = [other for root in self.roots() for other in root.rglob("rollout-*") if self.is_source(other)]
        rollouts.sort(key=_rewind_in)
        forked = [other for other in rollouts if _thread_in(other) == header.get("forked_from_id")]
        same_thread = [other for other in rollouts if _thread_in(other) == _thread_in(path)]
        return forked + [other for other in same_thread if _rewind_in(other) < _rewind_in(path)]

    def caller(self, program: str, meta: Mapping[str, object]) -> CallerClue | None:
        return CallerClue(native_id=string(meta.get("threadId"))) if program == "codex-mcp-client" else None

    def parser(self, path: Path, identity: Identity, saved: bytes) -> RolloutParser:
        return RolloutParser(identity, self._title(identity.native_id), saved)

    def importer(self, path: Path, head: str) -> Client | None:
        return self if '"session_meta"' in head or self.is_source(path) else None

    def setup(self, pantheon: Launcher) -> Setup:
        folder = self._folder()
        # It gives a server none of its own environment, which says where Pantheon and the desktop are.
        passed = ["CODEX_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DISPLAY", "WAYLAND_DISPLAY"]
        server = mcp_entry(folder / "config.toml", pantheon, "mcp_servers", env_vars=passed)
        return Setup(
            [server, *hook_entries(folder / "hooks.json", pantheon, self.name, self.hooks), *skills(folder / "skills")],
            advice="Codex runs no hook until you trust it: open /hooks there once.",
        )

    def skills_folder(self) -> Path | None:
        return self._folder() / "skills"

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["resume", native_id]

    def _title(self, thread: str) -> str:
        index = self._folder() / "session_index.jsonl"
        with contextlib.suppress(OSError):
            return _titles(index, index.stat().st_mtime_ns).get(thread, "")
        return ""

    def _folder(self) -> Path:
        return folder_from("CODEX_HOME", Path.home() / ".codex")


def _identity(header: Json, thread_in_name: str) -> Identity:
    parent = header.get("parent_thread_id")
    with contextlib.suppress(LookupError, TypeError):
        parent = parent or header["source"]["subagent"]["thread_spawn"]["parent_thread_id"]
    git = header.get("git")
    return Identity(
        native_id=string(header.get("id")) or thread_in_name,
        cwd=string(header.get("cwd")),
        parent=string(parent) or None,
        forked_from=string(header.get("forked_from_id")) or None,
        remote=string(git.get("repository_url")) if isinstance(git, dict) else "",
    )


def _thread_in(path: Path) -> str:
    match = _THREAD_IN_NAME.match(stem_of(path))
    return match[1] if match else stem_of(path)


def _rewind_in(path: Path) -> str:
    """The id that a rewind adds to the name. It sorts by UTC; the time in the name is local, and can go back."""
    return path.name.partition(".")[0].partition("_")[2]


@functools.lru_cache(maxsize=1)
def _titles(index: Path, _modified: int) -> dict[str, str]:
    with index.open("rb") as file:
        rows = [row for row in Records(file, 0, lambda row: "id" in row) if isinstance(row, dict)]
    return {string(row.get("id")): string(row.get("thread_name")) for row in rows}
