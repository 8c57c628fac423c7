"""Lists the files that a lineage edited, following moves and removals, and the files and pages that it only read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pantheon_desktop.analysis.language import shell
from pantheon_desktop.core.text import one_line
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.exchanges import ToolCall
from pantheon_desktop.handoff.state.items import ARTIFACTS, RankedItem, make_item
from pantheon_desktop.storage.index.turns import Pointer

SCRATCH_PATH = re.compile(
    r"""
      ^(?:/private)?/(?:tmp|var/folders)(?:/|$)          # a temporary folder of Linux or macOS
    | /(?:Temp|\.claude/(?:plans|projects)|\.codex)/     # that of Windows, or a client's own folder
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""Matches a path that is no part of a project."""

# "*** Delete File: a.py", or "*** Update File: a.py" with "*** Move to" on the next line.
_REMOVED_BY_PATCH = re.compile(r"(?m)^\*\*\* (?:Delete File: (.+)|Update File: (.+)\n\*\*\* Move to)")
_URL = re.compile(r"https?://[^\s\"'<>)\]]+")
_WEB_TOOL = re.compile(r"(?i)fetch|web|brows")

_MAX_EDITED_FILES = 150
_MAX_SOURCES = 20
_SOURCE_NAME_BYTES = 200
_CALLS_SEARCHED_FOR_SOURCES = 300
_CHARACTERS_SEARCHED_FOR_A_URL = 2000

_MIN_EDITS_FOR_EMPHASIS = 3
_OFTEN_EDITED_EMPHASIS = 1.5
_SCRATCH_DIVISOR = 10
_COMMITTED_DIVISOR = 2  # Git can tell the next agent about a committed file.


@dataclass
class _EditedFile:
    last_edit: Pointer
    edit_count: int


class FileTracker:
    """Works out which files a lineage and its subagents edited and read, from their calls in order."""

    def __init__(self, conversation: Conversation, calls: list[ToolCall]) -> None:
        self._conversation = conversation
        self._calls = calls
        self._files: dict[str, _EditedFile] = {}
        """The edited files by path, with the most recently edited last."""
        for call in calls:
            if call.is_edit:
                self._track_edit(call)
            elif call.ran_in_shell and not call.failed:
                self._track_command(call)

    def items(self, last_commit: Pointer | None) -> list[RankedItem]:
        """Return the edited files, the latest first, and then what was only read."""
        return [*self._edited_file_items(last_commit), *self._source_items()]

    def edited_after(self, turn: Pointer) -> list[str]:
        """Return the project's files whose last edit came after a turn."""
        paths = [path for path, file in self._files.items() if file.last_edit.seq > turn.seq]
        return [path for path in paths if not SCRATCH_PATH.search(path)]

    def _track_edit(self, call: ToolCall) -> None:
        for path in map(self._conversation.relative_path, call.turn.files):
            earlier = self._files.pop(path, None)
            edit_count = earlier.edit_count + 1 if earlier else 1
            self._files[path] = _EditedFile(call.pointer, edit_count)

        first_file = call.turn.files[0] if call.turn.files else ""
        may_be_patch = "patch" in call.turn.tool.lower() or call.turn.subject != first_file
        if may_be_patch:
            for deleted, moved in _REMOVED_BY_PATCH.findall(self._conversation.text(call.pointer)):
                self._remove(self._conversation.relative_path((deleted or moved).strip()))

    def _track_command(self, call: ToolCall) -> None:
        command = call.turn.subject
        if "rm " not in command and "mv " not in command:
            return
        for source, target in shell.removals(command):
            path = self._conversation.relative_path(source)
            if target:
                self._move(path, self._conversation.relative_path(target), call.pointer)
            else:
                self._remove(path)

    def _remove(self, path: str) -> None:
        for tracked_path in self._tracked_paths_under(path):
            del self._files[tracked_path]

    def _move(self, path: str, target: str, turn: Pointer) -> None:
        for old_path in self._tracked_paths_under(path):
            file = self._files.pop(old_path)
            new_path = f"/{old_path}".replace(f"/{path}", f"/{target}", 1).removeprefix("/")
            self._files[new_path] = _EditedFile(turn, file.edit_count)

    def _tracked_paths_under(self, path: str) -> list[str]:
        """Return the edited files that a command means by a file's or a folder's path.

        The path may match at any depth, because the command may have run below the project's folder.
        """
        return [tracked_path for tracked_path in self._files if f"/{path}/" in f"/{tracked_path}/"]

    def _edited_file_items(self, last_commit: Pointer | None) -> Iterator[RankedItem]:
        uncommitted = set(self.edited_after(last_commit)) if last_commit else set()
        latest_first = list(reversed(self._files.items()))
        for rank, (path, file) in enumerate(latest_first[:_MAX_EDITED_FILES]):
            is_uncommitted = path in uncommitted
            emphasis = _emphasis(path, file, is_committed=last_commit is not None and not is_uncommitted)
            later_requests = self._conversation.requests_since(file.last_edit)
            file_claims = claims.edited_file(rank, later_requests, emphasis, is_uncommitted=is_uncommitted)
            label = "Edited since the last commit" if is_uncommitted else ""
            yield make_item(ARTIFACTS, "file", label, path, file.last_edit, file_claims)

    def _source_items(self) -> Iterator[RankedItem]:
        last_reads: dict[str, Pointer] = {}
        for call in self._calls[-_CALLS_SEARCHED_FOR_SOURCES:]:
            for name in self._sources_read_by(call):
                last_reads[name] = call.pointer

        unedited = [name for name in reversed(last_reads) if name not in self._files]
        for rank, name in enumerate(unedited[:_MAX_SOURCES]):
            text = one_line(name, _SOURCE_NAME_BYTES)
            source_claims = claims.source(rank, has_edits=bool(self._files))
            yield make_item(ARTIFACTS, "source", "Read", text, last_reads[name], source_claims)

    def _sources_read_by(self, call: ToolCall) -> list[str]:
        """Return the paths of the files that a call read, or the URL of the page that it fetched."""
        if call.failed:
            return []
        if call.turn.action == "read":
            return [self._conversation.relative_path(path) for path in call.turn.files]
        if not call.turn.action and _WEB_TOOL.search(call.turn.tool):
            arguments = self._conversation.text(call.pointer)[:_CHARACTERS_SEARCHED_FOR_A_URL]
            return _URL.findall(arguments)[:1]
        return []


def _emphasis(path: str, file: _EditedFile, *, is_committed: bool) -> float:
    """Return the factor by which an edited file matters more or less than usual."""
    emphasis = _OFTEN_EDITED_EMPHASIS if file.edit_count >= _MIN_EDITS_FOR_EMPHASIS else 1
    if SCRATCH_PATH.search(path):
        is_document = path.endswith(".md")  # A plan or a report can be kept anywhere.
        return emphasis if is_document else emphasis / _SCRATCH_DIVISOR
    return emphasis / _COMMITTED_DIVISOR if is_committed else emphasis
