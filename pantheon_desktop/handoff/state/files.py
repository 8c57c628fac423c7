"""The files that a lineage edited, followed through moves and removals, and those that it only read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pantheon_desktop.analysis.language import shell
from pantheon_desktop.core.text import one_line
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.exchanges import Conversation, ToolCall
from pantheon_desktop.handoff.state.items import ARTIFACTS, Ranked, item
from pantheon_desktop.storage.index.turns import Pointer

SCRATCH = re.compile(r"(?i)^(?:/private)?/(?:tmp|var/folders)(?:/|$)|/(?:Temp|\.claude/(?:plans|projects)|\.codex)/")
"""Matches a path that is no part of a project."""
_DELETED_BY_PATCH = re.compile(r"(?m)^\*\*\* (?:Delete File: (.+)|Update File: (.+)\n\*\*\* Move to)")
_ADDRESS = re.compile(r"https?://[^\s\"'<>)\]]+")
_WEB_TOOL = re.compile(r"(?i)fetch|web|brows")
_MOST_FILES = 150
_MOST_SOURCES = 20
_CALLS_SEARCHED_FOR_SOURCES = 300


@dataclass
class _File:
    last_edit: Pointer
    edits: int = 1


class Files:
    """Follows the calls of a lineage and of its subagents, which are given in order."""

    def __init__(self, thread: Conversation, calls: list[ToolCall]) -> None:
        self._thread, self._calls = thread, calls
        self._files: dict[str, _File] = {}
        for call in calls:
            self._follow(call)

    def items(self, last_commit: Pointer | None) -> list[Ranked]:
        """Return the edited files, the latest first, and then what was read."""
        return [*self._edited(last_commit), *self._sources()]

    def edited_after(self, turn: Pointer) -> list[str]:
        """Return the project's files whose last edit came after a turn."""
        return [
            path for path, file in self._files.items() if file.last_edit.seq > turn.seq and not SCRATCH.search(path)
        ]

    def _follow(self, call: ToolCall) -> None:
        if call.edits:
            for path in map(self._thread.relative, call.turn.files):
                known = self._files.pop(path, None)
                self._files[path] = _File(call.pointer, known.edits + 1 if known else 1)
            if "patch" in call.turn.tool.lower() or call.turn.subject != "".join(call.turn.files[:1]):
                for paths in _DELETED_BY_PATCH.findall(self._thread.text(call.pointer)):
                    self._move(self._thread.relative("".join(paths).strip()), "", call)
        elif call.ran and not call.failed and ("rm " in call.turn.subject or "mv " in call.turn.subject):
            for path, target in shell.removals(call.turn.subject):
                self._move(self._thread.relative(path), target and self._thread.relative(target), call)

    def _move(self, path: str, target: str, call: ToolCall) -> None:
        """Move a file or a folder, or with no target remove it. The command may have run below the project's folder."""
        for known in [known for known in self._files if f"/{path}/" in f"/{known}/"]:
            file = self._files.pop(known)
            if target:
                self._files[f"/{known}".replace(f"/{path}", f"/{target}", 1)[1:]] = _File(call.pointer, file.edits)

    def _edited(self, last_commit: Pointer | None) -> Iterator[Ranked]:
        uncommitted = set(self.edited_after(last_commit)) if last_commit else set()
        for rank, (path, file) in enumerate(list(reversed(self._files.items()))[:_MOST_FILES]):
            said_since = self._thread.requests_since(file.last_edit)
            emphasis = 1.5 if file.edits > 2 else 1
            if SCRATCH.search(path):
                emphasis /= 1 if path.endswith(".md") else 10  # A plan or a report can be kept anywhere.
            elif last_commit and path not in uncommitted:  # Git knows about it.
                emphasis /= 2
            wanted = claims.edited_file(rank, said_since, emphasis, is_uncommitted=path in uncommitted)
            label = "Edited since the last commit" if path in uncommitted else ""
            yield item(ARTIFACTS, "file", label, path, file.last_edit, wanted)

    def _sources(self) -> Iterator[Ranked]:
        read: dict[str, Pointer] = {}
        for call in self._calls[-_CALLS_SEARCHED_FOR_SOURCES:]:
            if call.failed:
                continue
            if call.turn.action == "read":
                read |= dict.fromkeys(map(self._thread.relative, call.turn.files), call.pointer)
            elif not call.turn.action and _WEB_TOOL.search(call.turn.tool):
                read |= dict.fromkeys(_ADDRESS.findall(self._thread.text(call.pointer)[:2000])[:1], call.pointer)
        unchanged = [name for name in reversed(read) if name not in self._files]
        for rank, name in enumerate(unchanged[:_MOST_SOURCES]):
            wanted = claims.source(rank, has_edits=bool(self._files))
            yield item(ARTIFACTS, "source", "Read", one_line(name, 200), read[name], wanted)
