"""Runs git on the vault's repository. No hook runs, and the user's own git set-up applies only to the network."""

import contextlib
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pantheon_desktop.core import processes
from pantheon_desktop.core.errors import PantheonError

BRANCH = "refs/heads/main"

Tree = dict[str, str]
"""The blob of each regular file, by path."""

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.attributesFile": os.devnull,
    "core.fsmonitor": "false",
    "core.autocrlf": "false",
    "core.fsync": "all",
    "core.looseCompression": "1",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "fetch.unpackLimit": "1",
    "init.defaultBranch": "main",
}
_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Pantheon"), ("EMAIL", "pantheon@localhost"))
}
# The rest are dropped. Inside a git hook they name the user's own repository, and tracing would log a token.
_NETWORK_VARIABLES = (
    "GIT_SSH",
    "GIT_SSL",
    "GIT_PROXY",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
)
_ONLINE = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "120",
}
_OFFLINE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_REGULAR_MODES = ("100644", "100755")
_STALE_LOCK_SECONDS = 2
_LOOSE_OBJECTS, _PACKS = 2000, 30
_SIGNS_OF_DAMAGE = re.compile(
    r"corrupt|is empty|inflate|bad (object|tree|config|signature|packed|index)|broken|invalid (object|sha1)"
    r"|not a (git repository|tree object|valid object)|unable to (read|unpack|resolve)|packed-refs|packfile|index file",
    re.IGNORECASE,
)
_FAULTS_OF_THE_DISK = re.compile("No space left|quota exceeded|File too large|Read-only file system|Permission denied")


class GitError(PantheonError):
    def __init__(self, command: str, root: Path, said: str) -> None:
        super().__init__(f"git {command} failed in {root}: {' '.join(said.split())[:300]}")
        self.said = said

    @property
    def blames_the_disk(self) -> bool:
        return bool(_FAULTS_OF_THE_DISK.search(self.said))


def require_git() -> str:
    if program := shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE", "git")):
        return program
    how = {"win32": "`winget install Git.Git`", "darwin": "`xcode-select --install`"}.get(
        sys.platform, "your package manager (`sudo apt install git`)"
    )
    raise PantheonError(f"Pantheon keeps its vault in git, which is not installed.\nGet it with {how}.")


class Git:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / ".git"
        self.suspicion = self.folder / "suspect"
        """It exists from when a command fails as it would on a damaged repository, until that has been checked."""
        self._program = require_git()

    def ensure(self) -> None:
        if not (self.folder / "config").exists() or not (self.folder / "objects").is_dir():
            self.clear_stale_locks("config", "HEAD")
            self.run("init", "--quiet", "--template=", "--initial-branch=main")

    def run(self, *arguments: str, stdin: str = "", index: Path | None = None) -> str:
        variables = {**_OFFLINE, "GIT_WORK_TREE": str(self.root), **({"GIT_INDEX_FILE": str(index)} if index else {})}
        return _text(self._run(arguments, os.fsencode(stdin), variables))

    def online(self, *arguments: str, config: Sequence[tuple[str, str]], timeout: float, stdin: str = "") -> str:
        """`config` goes by way of the environment, where other users cannot see it as they can see arguments."""
        variables = _ONLINE | {"GIT_CONFIG_COUNT": str(len(config))}
        for number, (name, value) in enumerate(config):
            variables |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
        return _text(self._run(arguments, stdin.encode(), variables, timeout))

    def refs(self, prefix: str) -> dict[str, str]:
        listed = self.run("for-each-ref", "--format=%(refname) %(objectname)", prefix) if self.folder.exists() else ""
        return dict(line.partition(" ")[::2] for line in listed.splitlines())

    def delete_refs(self, names: Iterable[str]) -> None:
        self.run("update-ref", "--stdin", stdin="".join(f"delete {name}\n" for name in names))

    def drop_unreachable_in(self, bare: Path) -> None:
        """Delete the objects that no branch needs from another repository, which has no working tree."""
        variables = _OFFLINE | {"GIT_DIR": str(bare)}
        self._run(["reflog", "expire", "--expire-unreachable=now", "--all"], b"", variables)
        self._run(["gc", "--quiet", "--prune=now"], b"", variables)

    def tree(self, commit: str) -> Tree:
        entries = (entry.partition("\t") for entry in self.run("ls-tree", "-r", "-z", commit).split("\0") if entry)
        return {path: about.split()[2] for about, _, path in entries if about.startswith(_REGULAR_MODES)}

    def trees_of_roots(self, commits: Iterable[str]) -> dict[str, Tree]:
        """For commits with no parent, however many, in one process."""
        trees: dict[str, Tree] = {commit: {} for commit in commits}
        stdin = "".join(f"{commit}\n" for commit in trees)
        words = iter(self.run("diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames", stdin=stdin).split("\0"))
        tree: Tree = {}
        for word in words:
            if word.startswith(":"):
                (_, mode, _, blob, _), path = word.split(), next(words)
                if mode in _REGULAR_MODES:
                    tree[path] = blob
            elif word:
                tree = trees[word]
        return trees

    def sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        """Of those that the repository has."""
        stdin = "".join(f"{blob}\n" for blob in set(blobs))
        lines = self.run("cat-file", "--batch-check", stdin=stdin).splitlines() if stdin else []
        return {words[0]: int(words[2]) for words in map(str.split, lines) if words[1] == "blob"}

    def contents(self, files: Tree) -> dict[str, bytes]:
        """By path. They are all held in memory, so see their `sizes` first."""
        stdin = "".join(f"{blob}\n" for blob in files.values()).encode()
        output, at, found = self._run(["cat-file", "--batch"], stdin, _OFFLINE) if files else b"", 0, {}
        for path in files:
            start = output.index(b"\n", at) + 1
            words, at = output[at:start].split(), start
            if words[1] != b"missing":
                found[path] = output[start : start + int(words[2])]
                at += int(words[2]) + 1
        return found

    def committed(self, path: str) -> bytes:
        """Return one file as it was last committed."""
        return self._run(["cat-file", "blob", f"{BRANCH}:{path}"], b"", _OFFLINE)

    def has_empty_objects(self) -> bool:
        """Look for what a power cut leaves. Git would take such a file for the object, and never write it again."""
        for path in self.folder.glob("objects/??/" + "?" * 38):
            with contextlib.suppress(FileNotFoundError):
                if not path.stat().st_size:
                    return True
        return False

    def commit(self, files: Tree, message: str, parent: str | None = None) -> str:
        """A commit of exactly these files, on no branch. Git leaves out a path such as `../x` or `.git/config`."""
        with tempfile.TemporaryDirectory() as folder:
            index = Path(folder) / "index"
            entries = "".join(f"100644 {blob}\t{path}\0" for path, blob in sorted(files.items()))
            self.run("update-index", "-z", "--index-info", stdin=entries, index=index)
            tree = self.run("write-tree", index=index)
        return self.run("commit-tree", "--no-gpg-sign", "-m", message, *(["-p", parent] if parent else []), tree)

    def compact(self) -> None:
        """Join loose objects and small packs, once there are many. It drops nothing, so it is safe at any time."""
        counts = dict(line.split(": ") for line in self.run("count-objects", "-v").splitlines())
        if int(counts["count"]) > _LOOSE_OBJECTS or int(counts["packs"]) > _PACKS:
            self.clear_stale_locks("packed-refs")
            self.run("repack", "-d", "-q", "-n", "--geometric=2", "--window=0")
            self.run("pack-refs", "--all")

    def clear_stale_locks(self, *names: str) -> None:
        """A git that was killed leaves its lock behind. One that is still running soon finishes."""
        for lock in (lock for name in names for lock in self.folder.glob(f"{name}.lock")):
            with contextlib.suppress(FileNotFoundError):
                while abs(time.time() - lock.stat().st_mtime) < _STALE_LOCK_SECONDS:
                    time.sleep(0.02)
                lock.unlink()

    def _run(
        self, arguments: Sequence[str], stdin: bytes, variables: Mapping[str, str], timeout: float | None = None
    ) -> bytes:
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_NETWORK_VARIABLES)
        }
        environment |= {
            **_IDENTITY,
            "GIT_DIR": str(self.folder),
            "GIT_DEFAULT_HASH": "sha1",
            "LC_ALL": "C",
            **variables,
        }
        options = [word for name, value in _SETTINGS.items() for word in ("-c", f"{name}={value}")]
        result = processes.run([self._program, *options, *arguments], stdin, environment, self.root, timeout)
        if result.returncode:
            said = result.stderr.decode(errors="replace")
            if _SIGNS_OF_DAMAGE.search(said):
                with contextlib.suppress(OSError):
                    self.suspicion.touch()
            raise GitError(arguments[0], self.root, said)
        return result.stdout


def _text(output: bytes) -> str:
    return os.fsdecode(output).strip("\n")
