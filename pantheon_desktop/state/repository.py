"""The repository as it is now, which beats the conversation's account of it."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from pantheon_desktop.capture.projects import branch_at, checkout_of
from pantheon_desktop.processes import NO_CONSOLE
from pantheon_desktop.state.items import STATE, Ranked, item
from pantheon_desktop.text import one_line

_TIMEOUT_SECONDS = 2
_FILES_NAMED = 12


def live_items(cwd: str, mask: Callable[[str], str]) -> Iterator[Ranked]:
    """Nothing, if the folder is not a checkout on this machine. These items have no turn to cite."""
    root = checkout_of(cwd)
    if not root or not (root / ".git").exists():
        return
    yield item(STATE, "branch", "Branch now (from git)", mask(branch_at(cwd)) or "detached HEAD", None, 13)
    try:
        changed = _changed_files(root)
    except (OSError, subprocess.SubprocessError):
        yield item(STATE, "branch", "Unknown: which files are uncommitted, as this failed", "git status", None, 6)
        return
    names = ", ".join(one_line(mask(name), 100) for name in changed[:_FILES_NAMED])
    more = f", and {len(changed) - _FILES_NAMED:,} more" * (len(changed) > _FILES_NAMED)
    yield item(STATE, "branch", "Uncommitted now (from git)", names + more or "nothing", None, 12)


def _changed_files(root: Path) -> list[str]:
    # A repository's own settings can name programs for `status` to run. None of them is.
    filters = _git(root, "config", "--name-only", "--list", "-z").split("\0")
    disarmed = {"core.fsmonitor": "false"} | {
        name: "false" if name.endswith(".required") else "" for name in filters if name.startswith("filter.")
    }
    status = _git(root, "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", settings=disarmed)
    notes = {"?": " (new)", "A": " (new)", "D": " (deleted)"}
    return [entry[3:] + notes.get(entry[:2].strip()[-1:], "") for entry in status.split("\0") if entry]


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
