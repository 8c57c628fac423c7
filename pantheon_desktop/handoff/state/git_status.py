"""The repository as it is now, which beats the conversation's account of it."""

import contextlib
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pantheon_desktop.core.processes import NO_CONSOLE
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.items import STATE, Ranked, item
from pantheon_desktop.projects.detection import branch_at, checkout_of

_TIMEOUT_SECONDS = 2
_FILES_NAMED = 12
_BRANCH_LINE = re.compile(r"## .*?(?P<upstream>\.\.\.\S+)?(?: \[(?:ahead (?P<ahead>\d+))?(?P<rest>.*)\])?")
_KINDS_OF_CHANGE = {"?": " (new)", "A": " (new)", "D": " (deleted)"}


@dataclass
class Checkout:
    """What git says of a checkout now. Its texts are masked."""

    branch: str
    changed: list[str] | None = None
    """None if git could not say."""
    last_commit: str = ""
    pushed: str = ""

    def items(self) -> Iterator[Ranked]:
        """Yield it as items, which have no turn to cite."""
        yield item(STATE, "branch", "Branch now (from git)", self.branch or "detached HEAD", None, claims.BRANCH)
        if self.changed is None:
            label = "Unknown: which files are uncommitted, as this failed"
            yield item(STATE, "branch", label, "git status", None, claims.GIT_FAILURE)
            return
        if self.last_commit:
            label = f"Last commit now (from git; {self.pushed})"
            yield item(STATE, "branch", label, self.last_commit, None, claims.LAST_COMMIT)
        names = ", ".join(one_line(name, 100) for name in self.changed[:_FILES_NAMED]) or "nothing"
        if len(self.changed) > _FILES_NAMED:
            names += f", and {len(self.changed) - _FILES_NAMED:,} more"
        yield item(STATE, "branch", "Uncommitted now (from git)", names, None, claims.UNCOMMITTED_FILES)


def checkout_at(cwd: str, mask: Callable[[str], str]) -> Checkout | None:
    """Ask git about a folder. Returns None if it is not a checkout on this machine."""
    root = checkout_of(cwd)
    if not root or not (root / ".git").exists():
        return None
    checkout = Checkout(mask(branch_at(cwd)))
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        branch_line, *entries = _status(root)
        checkout.changed = [mask(entry[3:]) + _KINDS_OF_CHANGE.get(entry[:2].strip()[-1:], "") for entry in entries]
        checkout.pushed = _how_far_pushed(branch_line)
        # This fails in a repository with no commit yet.
        checkout.last_commit = one_line(mask(_git(root, "log", "-1", "--no-show-signature", "--format=%h %s")), 140)
    return checkout


def _status(root: Path) -> list[str]:
    # A repository's own settings can name programs for `status` to run. None of them is.
    filters = _git(root, "config", "--name-only", "--list", "-z").split("\0")
    disarmed = {"core.fsmonitor": "false"} | {
        name: "false" if name.endswith(".required") else "" for name in filters if name.startswith("filter.")
    }
    options = ("--porcelain", "--branch", "-z", "--no-renames", "--ignore-submodules=all")
    return list(filter(None, _git(root, "status", *options, settings=disarmed).split("\0")))


def _how_far_pushed(branch_line: str) -> str:
    tracking = _BRANCH_LINE.fullmatch(branch_line)
    if not (tracking and tracking["upstream"]):
        return "the branch has no upstream"
    if tracking["rest"] == "gone":
        return "the branch's upstream is gone"
    return f"{counted(int(tracking['ahead']), 'commit')} not pushed" if tracking["ahead"] else "pushed"


def _git(root: Path, *arguments: str, settings: dict[str, str] | None = None) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # Without the first, `status` takes the index's lock, and the user's own git command can fail on it.
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_CONFIG_COUNT": str(len(settings or {}))}
    for number, (name, value) in enumerate((settings or {}).items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return subprocess.run(
        [os.environ.get("GIT_PYTHON_GIT_EXECUTABLE", "git"), "-C", str(root), *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_TIMEOUT_SECONDS,
        check=True,
        creationflags=NO_CONSOLE,
    ).stdout
