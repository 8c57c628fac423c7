"""The vault's git history. Nothing in the user's own git set-up applies to it."""

import contextlib
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from pantheon_desktop.errors import PantheonError
from pantheon_desktop.vault.store import is_sealed

BRANCH = "refs/heads/main"
_FIXED_FILES = {"vault.json", "README.md", ".gitignore", ".gitattributes"}
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.attributesFile": os.devnull,
    "core.fsmonitor": "false",
    "core.autocrlf": "false",
    "core.fsync": "all",
    "core.looseCompression": "1",
}
_STALE_LOCK_SECONDS = 2


def require_git() -> None:
    if not shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE", "git")):
        how = {"win32": "`winget install Git.Git`", "darwin": "`xcode-select --install`"}.get(
            sys.platform, "your package manager (`sudo apt install git`)"
        )
        raise PantheonError(f"Pantheon keeps its vault in git, which is not installed.\nGet it with {how}.")


class History:
    """Callers hold the commit lock."""

    def __init__(self, root: Path) -> None:
        require_git()
        self._root = root

    def commit(self, message: str) -> bool:
        """Commit new files. A changed or deleted one is damage, and is left out so that history keeps the good copy."""
        if not (self._root / ".git" / "config").exists() or not (self._root / ".git" / "objects").is_dir():
            self._git("init", "--quiet", "--template=", "--initial-branch=main")
        self._clear_stale_locks()
        others = self._git("ls-files", "--others", "-z").split("\0")
        if new := [path for path in others if is_sealed(path) or path in _FIXED_FILES]:
            self._git("update-index", "--add", "-z", "--stdin", stdin="\0".join(new))
        tree = self._git("write-tree")
        head, _, head_tree = self._git("for-each-ref", "--format=%(objectname) %(tree)", BRANCH).partition(" ")
        if tree == head_tree:
            return False
        commit = self._git("commit-tree", "--no-gpg-sign", "-m", message, *(["-p", head] if head else []), tree)
        self._git("update-ref", BRANCH, commit, head)
        return True

    def committed_files(self) -> list[str]:
        if not (self._root / ".git").exists() or not self._git("for-each-ref", BRANCH):
            return []
        return self._git("ls-tree", "-r", "-z", "--name-only", BRANCH).strip("\0").split("\0")

    def check(self) -> None:
        if (self._root / ".git").exists():
            self._git("fsck", "--no-dangling", "--no-progress")

    def _clear_stale_locks(self) -> None:
        """A git that was killed leaves its lock behind. One that is still running soon finishes."""
        folder = self._root / ".git"
        for lock in (folder / "index.lock", folder / "HEAD.lock", folder / f"{BRANCH}.lock"):
            with contextlib.suppress(FileNotFoundError):
                time.sleep(max(0, _STALE_LOCK_SECONDS - abs(time.time() - lock.stat().st_mtime)))
                lock.unlink()

    def _environment(self) -> dict[str, str]:
        """Overrides what the caller may have set: inside a git hook, these name the user's own repository."""
        folder = self._root / ".git"
        return {
            **{f"GIT_{role}_NAME": "Pantheon" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "pantheon@localhost" for role in ("AUTHOR", "COMMITTER")},
            "GIT_DIR": str(folder),
            "GIT_COMMON_DIR": str(folder),
            "GIT_WORK_TREE": str(self._root),
            "GIT_INDEX_FILE": str(folder / "index"),
            "GIT_OBJECT_DIRECTORY": str(folder / "objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": "",
            "GIT_DEFAULT_HASH": "sha1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "0",
            "GIT_CONFIG_PARAMETERS": "",
        }

    def _git(self, *arguments: str, stdin: str = "") -> str:
        import git  # Slow to import, and it raises if git is missing.

        options = [word for name, value in _SETTINGS.items() for word in ("-c", f"{name}={value}")]
        with tempfile.TemporaryFile() as input_file:
            input_file.write(stdin.encode())
            input_file.seek(0)
            command = [str(git.Git.GIT_PYTHON_GIT_EXECUTABLE), *options, *arguments]
            try:
                return str(git.Git(self._root).execute(command, istream=input_file, env=self._environment()))
            except git.GitCommandError as error:
                reason = " ".join(str(error.stderr).split()).removeprefix("stderr: ").strip("'")[:300]
                raise PantheonError(f"git {arguments[0]} failed in {self._root}: {reason}") from error
