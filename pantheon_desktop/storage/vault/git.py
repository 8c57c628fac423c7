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
"""The blob id of each regular file, by path."""

_CONFIG = {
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

_COMMON_VARIABLES = {
    "GIT_AUTHOR_NAME": "Pantheon",
    "GIT_AUTHOR_EMAIL": "pantheon@localhost",
    "GIT_COMMITTER_NAME": "Pantheon",
    "GIT_COMMITTER_EMAIL": "pantheon@localhost",
    "GIT_DEFAULT_HASH": "sha1",
    "LC_ALL": "C",
}
_OFFLINE_VARIABLES = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_ONLINE_VARIABLES = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "120",
}
_INHERITED_GIT_PREFIXES = (
    "GIT_SSH",
    "GIT_SSL",
    "GIT_PROXY",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
)
"""The user's GIT_* variables that reaching a remote may need.

The others are dropped: inside a git hook they name the user's own repository, and tracing would log a token.
"""

_REGULAR_FILE_MODES = ("100644", "100755")
_LOOSE_OBJECT_GLOB = "objects/??/" + "?" * 38
_MAX_LOOSE_OBJECTS = 2000
"""The repository is compacted once it has more loose objects than this."""
_MAX_PACKS = 30
"""The repository is compacted once it has more packs than this."""
_STALE_LOCK_SECONDS = 2
_LOCK_POLL_SECONDS = 0.02
_ERROR_CHARACTERS = 300

# Matches git's words for a damaged repository, as in "fatal: bad object HEAD" or "error: object file … is empty".
_DAMAGE_MESSAGE = re.compile(
    r"corrupt|is empty|inflate|bad (object|tree|config|signature|packed|index)|broken|invalid (object|sha1)"
    r"|not a (git repository|tree object|valid object)|unable to (read|unpack|resolve)|packed-refs|packfile|index file",
    re.IGNORECASE,
)
_DISK_FAULT_MESSAGE = re.compile("No space left|quota exceeded|File too large|Read-only file system|Permission denied")

_INSTALL_COMMANDS = {"win32": "`winget install Git.Git`", "darwin": "`xcode-select --install`"}


class GitError(PantheonError):
    """A git command failed."""

    def __init__(self, command: str, root: Path, stderr: str) -> None:
        summary = " ".join(stderr.split())[:_ERROR_CHARACTERS]
        super().__init__(f"git {command} failed in {root}: {summary}")
        self.stderr = stderr
        """All that git wrote to its standard error."""

    @property
    def is_disk_fault(self) -> bool:
        """Whether the disk refused a write, which is no sign that the repository is damaged."""
        return bool(_DISK_FAULT_MESSAGE.search(self.stderr))


def require_git() -> str:
    """Return the path of the git program. Raises PantheonError, which says how to install git, if there is none."""
    program = shutil.which("git")
    if not program:
        installer = _INSTALL_COMMANDS.get(sys.platform, "your package manager (`sudo apt install git`)")
        raise PantheonError(f"Pantheon keeps its vault in git, which is not installed.\nGet it with {installer}.")
    return program


class Git:
    """The git repository in a vault's folder. A command that fails raises GitError."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / ".git"
        self.suspect_marker = self.folder / "suspect"
        """A file that exists from when a command reports damage until the repository has been checked."""
        self._program = require_git()

    # Running commands

    def run(self, *arguments: str, stdin: str = "", index: Path | None = None) -> str:
        """Run a local command without the user's configuration, and return its output.

        `index` is a file to use in place of the repository's own index.
        """
        variables = _OFFLINE_VARIABLES | {"GIT_WORK_TREE": str(self.root)}
        if index:
            variables["GIT_INDEX_FILE"] = str(index)
        return _decode_output(self._run(arguments, os.fsencode(stdin), variables))

    def run_online(self, *arguments: str, config: Sequence[tuple[str, str]], timeout: float, stdin: str = "") -> str:
        """Run a command that may use the network, with the user's configuration but no prompts. Return its output.

        `config` has further settings as (name, value). They may hold a token, so they are passed in the environment,
        which other users cannot see as they can see arguments.
        """
        variables = _ONLINE_VARIABLES | {"GIT_CONFIG_COUNT": str(len(config))}
        for number, (name, value) in enumerate(config):
            variables[f"GIT_CONFIG_KEY_{number}"] = name
            variables[f"GIT_CONFIG_VALUE_{number}"] = value
        return _decode_output(self._run(arguments, stdin.encode(), variables, timeout))

    def _run(
        self, arguments: Sequence[str], stdin: bytes, variables: Mapping[str, str], timeout: float | None = None
    ) -> bytes:
        """Run git and return its raw output. A failure that reports damage marks the repository as suspect."""
        environment = {**_inherited_variables(), **_COMMON_VARIABLES, "GIT_DIR": str(self.folder), **variables}
        command = [self._program]
        for name, value in _CONFIG.items():
            command += ["-c", f"{name}={value}"]
        command += arguments

        result = processes.run(command, stdin, environment, self.root, timeout)
        if result.returncode == 0:
            return result.stdout

        stderr = result.stderr.decode(errors="replace")
        if _DAMAGE_MESSAGE.search(stderr):
            with contextlib.suppress(OSError):
                self.suspect_marker.touch()
        raise GitError(arguments[0], self.root, stderr)

    # Reading

    def refs(self, prefix: str) -> dict[str, str]:
        """Return the object id of each ref that is `prefix` or lies below it, by the ref's full name."""
        if not self.folder.exists():
            return {}
        refs = {}
        for line in self.run("for-each-ref", "--format=%(refname) %(objectname)", prefix).splitlines():
            name, _, object_id = line.partition(" ")
            refs[name] = object_id
        return refs

    def tree(self, commit: str) -> Tree:
        """Return the regular files of a commit."""
        tree = {}
        for entry in self.run("ls-tree", "-r", "-z", commit).split("\0"):
            if entry.startswith(_REGULAR_FILE_MODES):
                details, _, path = entry.partition("\t")
                _mode, _type, blob = details.split()
                tree[path] = blob
        return tree

    def trees_of_root_commits(self, commits: Iterable[str]) -> dict[str, Tree]:
        """Return the regular files of each of these parentless commits, using one git process for all of them."""
        trees: dict[str, Tree] = {commit: {} for commit in commits}
        output = self.run("diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames", stdin=_one_per_line(trees))

        # A commit's id is followed by two fields for each file: ":<modes> <blobs> <status>", and the path.
        fields = iter(output.split("\0"))
        tree: Tree = {}
        for field in fields:
            if field.startswith(":"):
                _old_mode, mode, _old_blob, blob, _status = field.split()
                path = next(fields)
                if mode in _REGULAR_FILE_MODES:
                    tree[path] = blob
            elif field:
                tree = trees[field]
        return trees

    def sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        """Return the size in bytes of each blob, by id. Blobs that the repository lacks are left out."""
        stdin = _one_per_line(set(blobs))
        if not stdin:
            return {}
        sizes = {}
        for line in self.run("cat-file", "--batch-check", stdin=stdin).splitlines():
            match line.split():
                case [blob, "blob", size]:
                    sizes[blob] = int(size)
        return sizes

    def contents(self, files: Tree) -> dict[str, bytes]:
        """Return the content of each file, by path. Files whose blob the repository lacks are left out.

        All of the contents are held in memory, so check their `sizes` first.
        """
        if not files:
            return {}
        output = self._run(["cat-file", "--batch"], _one_per_line(files.values()).encode(), _OFFLINE_VARIABLES)

        # Each answer is either "<id> missing\n" or "<id> <type> <size>\n<content>\n".
        contents = {}
        position = 0
        for path in files:
            header_end = output.index(b"\n", position) + 1
            header = output[position:header_end].split()
            if header[1] == b"missing":
                position = header_end
            else:
                content_end = header_end + int(header[2])
                contents[path] = output[header_end:content_end]
                position = content_end + 1
        return contents

    def read_committed(self, path: str) -> bytes:
        """Return one file as it was last committed."""
        return self._run(["cat-file", "blob", f"{BRANCH}:{path}"], b"", _OFFLINE_VARIABLES)

    # Writing

    def ensure_repository(self) -> None:
        """Create the repository, unless it already has its configuration and its folder of objects."""
        if (self.folder / "config").exists() and (self.folder / "objects").is_dir():
            return
        self.clear_stale_locks("config", "HEAD")
        self.run("init", "--quiet", "--template=", "--initial-branch=main")

    def commit(self, files: Tree, message: str, parent: str | None = None) -> str:
        """Make a commit of exactly these files, on no branch, and return its id.

        Git leaves out unsafe paths, such as `../x` or `.git/config`.
        """
        with tempfile.TemporaryDirectory() as folder:
            index = Path(folder) / "index"
            entries = "".join(f"100644 {blob}\t{path}\0" for path, blob in sorted(files.items()))
            self.run("update-index", "-z", "--index-info", stdin=entries, index=index)
            tree_id = self.run("write-tree", index=index)
        return self.commit_tree(tree_id, message, parent)

    def commit_tree(self, tree_id: str, message: str, parent: str | None) -> str:
        """Make a commit of a tree that the repository has, on no branch, and return the commit's id."""
        parent_option = ["-p", parent] if parent else []
        return self.run("commit-tree", "--no-gpg-sign", "-m", message, *parent_option, tree_id)

    def delete_refs(self, names: Iterable[str]) -> None:
        """Delete the refs with these full names."""
        self.run("update-ref", "--stdin", stdin=_one_per_line(f"delete {name}" for name in names))

    # Upkeep

    def compact(self) -> None:
        """Join loose objects and small packs, once there are many. This drops nothing, so it is safe at any time."""
        counts = dict(line.split(": ") for line in self.run("count-objects", "-v").splitlines())
        if int(counts["count"]) > _MAX_LOOSE_OBJECTS or int(counts["packs"]) > _MAX_PACKS:
            self.clear_stale_locks("packed-refs")
            self.run("repack", "-d", "-q", "-n", "--geometric=2", "--window=0")
            self.run("pack-refs", "--all")

    def drop_unreachable_in(self, bare_repository: Path) -> None:
        """Delete from another, bare repository the objects that none of its refs needs."""
        variables = _OFFLINE_VARIABLES | {"GIT_DIR": str(bare_repository)}
        # The reflog goes first, because `gc` keeps whatever it mentions.
        self._run(["reflog", "expire", "--expire-unreachable=now", "--all"], b"", variables)
        self._run(["gc", "--quiet", "--prune=now"], b"", variables)

    def has_empty_objects(self) -> bool:
        """Return whether a loose object is an empty file, as after a power cut.

        Git would take such a file for the object, and never write the object again.
        """
        for path in self.folder.glob(_LOOSE_OBJECT_GLOB):
            with contextlib.suppress(FileNotFoundError):
                if path.stat().st_size == 0:
                    return True
        return False

    def clear_stale_locks(self, *patterns: str) -> None:
        """Delete the locks that a killed git left on the files that match these glob patterns.

        A recent lock may belong to a git that is still running, so it is first given time to go away.
        """
        for pattern in patterns:
            for lock in self.folder.glob(f"{pattern}.lock"):
                with contextlib.suppress(FileNotFoundError):
                    while abs(time.time() - lock.stat().st_mtime) < _STALE_LOCK_SECONDS:
                        time.sleep(_LOCK_POLL_SECONDS)
                    lock.unlink()


def _inherited_variables() -> dict[str, str]:
    """Return the part of this process's environment that git may see."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_INHERITED_GIT_PREFIXES)
    }


def _one_per_line(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def _decode_output(output: bytes) -> str:
    return os.fsdecode(output).strip("\n")
