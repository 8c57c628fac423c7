"""Asks git whether it ignores a file. That is how a project says which files are not to be shared."""

import os
import subprocess
import tempfile
from pathlib import Path

from pantheon_desktop.core import processes
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.storage.vault.git import require_git

_TIMEOUT_SECONDS = 20
_CANNOT_SAY = "git cannot say whether it ignores it"


def is_ignored(path: Path, root: Path) -> bool:
    """Return whether git ignores a file of the project at `root`. Only the last part of its path may be a link.

    Raises:
        PantheonError: git cannot say.
    """
    for folder in path.parents:
        is_inside = folder != root and folder.is_relative_to(root)
        if not is_inside and Path.home().resolve().is_relative_to(folder):
            break  # A repository of dotfiles often ignores everything else in the home folder.
        if os.path.lexists(folder / ".git"):
            if _check_ignore(folder, path):
                return True
            if not is_inside:
                return False
            path = folder  # The project may ignore the whole of a repository inside it.
    return _would_be_ignored(path, root)


def _would_be_ignored(path: Path, root: Path) -> bool:
    """Apply the ignore files of a folder that is no repository, by lending it an empty one."""
    with tempfile.TemporaryDirectory() as empty:
        _git(root, "init", "--quiet", "--bare", "--template=", empty)
        return _check_ignore(root, path, f"--git-dir={empty}", f"--work-tree={root}")


def _check_ignore(top: Path, path: Path, *options: str) -> bool:
    """Ask the repository at `top` whether it ignores a path."""
    name = f"./{path.relative_to(top).as_posix()}"  # The dot keeps a leading colon from having a meaning.
    result = _git(top, *options, "check-ignore", "--quiet", "--", name)
    if result.returncode == 0:
        return True
    if result.returncode != 1 or result.stderr:  # An ignore file that cannot be read gives only a warning.
        raise PantheonError(_CANNOT_SAY)
    return False


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    """Run git with the user's own settings, which may name a global ignore file, on no repository above `folder`."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
    }
    environment["GIT_CEILING_DIRECTORIES"] = str(folder.parent)
    try:
        command = [require_git(), "-c", "core.fsmonitor=false", *arguments]
        return processes.run(command, environment=environment, folder=folder, timeout=_TIMEOUT_SECONDS)
    except (PantheonError, OSError):
        raise PantheonError(_CANNOT_SAY) from None
