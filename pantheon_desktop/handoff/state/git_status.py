"""Asks git about a checkout as it is now, which is more reliable than what the conversation says of it."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pantheon_desktop.core import processes
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.items import STATE, RankedItem, make_item
from pantheon_desktop.projects.detection import branch_at, checkout_of
from pantheon_desktop.storage.vault.git import require_git

_TIMEOUT_SECONDS = 2
_MAX_FILES_NAMED = 12
_FILE_NAME_BYTES = 100
_COMMIT_BYTES = 140
_SUFFIX_BY_STATUS_CODE = {"?": " (new)", "A": " (new)", "D": " (deleted)"}

# "## main", "## main...origin/main [ahead 2, behind 1]" or "## main...origin/main [gone]"
_BRANCH_LINE = re.compile(r"## .*?(?P<upstream>\.\.\.\S+)?(?: \[(?:ahead (?P<ahead>\d+))?(?P<rest>.*)\])?")


@dataclass
class GitStatus:
    """What git says of a checkout now. The texts are masked."""

    branch: str
    changed_files: list[str] | None = None
    """None if `git status` failed."""
    last_commit: str = ""
    push_status: str = ""
    """A phrase such as "2 commits not pushed"."""

    def items(self) -> Iterator[RankedItem]:
        """Yield the branch, the last commit and the uncommitted files. These items cite no turn."""
        yield make_item(STATE, "branch", "Branch now (from git)", self.branch or "detached HEAD", None, claims.BRANCH)
        if self.changed_files is None:
            label = "Unknown: which files are uncommitted, as this failed"
            yield make_item(STATE, "branch", label, "git status", None, claims.GIT_FAILURE)
            return

        if self.last_commit:
            label = f"Last commit now (from git; {self.push_status})"
            yield make_item(STATE, "branch", label, self.last_commit, None, claims.LAST_COMMIT)
        names = _list_files(self.changed_files)
        yield make_item(STATE, "branch", "Uncommitted now (from git)", names, None, claims.UNCOMMITTED_FILES)


def read_git_status(folder: str, mask: Callable[[str], str]) -> GitStatus | None:
    """Ask git about a folder. Return None if the folder is not in a checkout on this machine."""
    root = checkout_of(folder)
    if not root or not (root / ".git").exists():
        return None

    status = GitStatus(mask(branch_at(folder)))
    with contextlib.suppress(OSError, PantheonError):
        branch_line, *entries = _status_entries(root)
        status.changed_files = [_describe_change(entry, mask) for entry in entries]
        status.push_status = _describe_push_status(branch_line)
        # This comes last, because it fails in a repository that has no commit yet.
        last_commit = _git(root, "log", "-1", "--no-show-signature", "--format=%h %s")
        status.last_commit = one_line(mask(last_commit), _COMMIT_BYTES)
    return status


def _list_files(names: list[str]) -> str:
    text = ", ".join(one_line(name, _FILE_NAME_BYTES) for name in names[:_MAX_FILES_NAMED]) or "nothing"
    if len(names) > _MAX_FILES_NAMED:
        text += f", and {len(names) - _MAX_FILES_NAMED:,} more"
    return text


def _describe_change(entry: str, mask: Callable[[str], str]) -> str:
    """Turn an entry such as "?? notes.md" into "notes.md (new)"."""
    status_code = entry[:2].strip()[-1:]
    path = entry[3:]
    return mask(path) + _SUFFIX_BY_STATUS_CODE.get(status_code, "")


def _describe_push_status(branch_line: str) -> str:
    tracking = _BRANCH_LINE.fullmatch(branch_line)
    if not tracking or not tracking["upstream"]:
        return "the branch has no upstream"
    if tracking["rest"] == "gone":
        return "the branch's upstream is gone"
    if tracking["ahead"]:
        return f"{counted(int(tracking['ahead']), 'commit')} not pushed"
    return "pushed"


def _status_entries(root: Path) -> list[str]:
    """Return the entries of `git status`: the branch line, and then an entry for each changed file."""
    options = ("--porcelain", "--branch", "-z", "--no-renames", "--ignore-submodules=all")
    output = _git(root, "status", *options, settings=_settings_that_run_no_programs(root))
    return [entry for entry in output.split("\0") if entry]


def _settings_that_run_no_programs(root: Path) -> dict[str, str]:
    """Return settings that turn off each program that a repository's own settings would have `git status` run."""
    settings = {"core.fsmonitor": "false"}
    for name in _git(root, "config", "--name-only", "--list", "-z").split("\0"):
        if name.startswith("filter."):
            settings[name] = "false" if name.endswith(".required") else ""
    return settings


def _git(root: Path, *arguments: str, settings: Mapping[str, str] | None = None) -> str:
    """Run git in a checkout, and return its output.

    Raises:
        PantheonError: git is not installed, failed or timed out.
    """
    command = [require_git(), "-C", str(root), *arguments]
    result = processes.run(command, environment=_environment(settings or {}), timeout=_TIMEOUT_SECONDS)
    if result.returncode != 0:
        raise PantheonError(f"`git {arguments[0]}` failed in {root}.")
    return result.stdout.decode(errors="replace")


def _environment(settings: Mapping[str, str]) -> dict[str, str]:
    """Return an environment in which git locks nothing, fetches nothing, and has these settings."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment["GIT_OPTIONAL_LOCKS"] = "0"  # The user's own git command could fail on a lock that `status` holds.
    environment["GIT_NO_LAZY_FETCH"] = "1"
    environment["GIT_CONFIG_COUNT"] = str(len(settings))
    for number, (name, value) in enumerate(settings.items()):
        environment[f"GIT_CONFIG_KEY_{number}"] = name
        environment[f"GIT_CONFIG_VALUE_{number}"] = value
    return environment
