"""The places that store bundles: a folder that another program syncs, or an rclone remote."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import msgspec

from pantheon_desktop.core import processes
from pantheon_desktop.core.atomic_write import sync_file
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import one_line
from pantheon_desktop.masking import Masker
from pantheon_desktop.storage.sync.remote import UnreachableError

_BUNDLE_GLOB = "*.bundle*"
_MAX_DEPTH = 3  # A bundle's path is MACHINE/MONTH/NAME.bundle.
_RCLONE_OPTIONS = ("--ask-password=false", "--retries=1", "--low-level-retries=3", "--quiet")
_RCLONE_NOT_FOUND_CODES = (3, 4)  # The exit codes for a missing folder and a missing file.
_RCLONE_TIMEOUT_SECONDS = 3600
_MAX_QUOTED_BYTES = 300


class BundleStore(Protocol):
    """A tree of bundle files. Paths are relative to its root, and use forward slashes."""

    def prepare(self) -> None:
        """Create the root if it is missing. Raises PantheonError if the place cannot hold bundles."""

    def sizes(self) -> dict[str, int]:
        """Return the size in bytes of each bundle, by its path."""

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each path with its content, leaving out the files that cannot be read just now."""

    def put(self, file: Path, path: str) -> None:
        """Copy a local file into the store, at `path`."""

    def remove(self, paths: Sequence[str]) -> None:
        """Delete files from the store. A file that is already gone is no error."""


class FolderStore:
    """A `BundleStore` in a folder on this machine."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def prepare(self) -> None:
        if (self._root / ".git").exists():
            raise PantheonError(f"{self._root} is a git checkout.\nGive a plain folder, or a bare repository.")
        if self._root.is_file():
            raise PantheonError(f"{self._root} is a file. Give a folder.")
        if not self._root.exists() and self._root.suffix == ".git":
            raise PantheonError(f"There is no repository at {self._root}.\nMake it with `git init --bare`.")
        if not self._root.parent.is_dir():
            raise PantheonError(
                f"There is no folder {self._root.parent}.\nCheck the path, and that its drive is connected."
            )
        self._root.mkdir(exist_ok=True)

    def sizes(self) -> dict[str, int]:
        if not self._root.is_dir():
            raise UnreachableError(f"{self._root} cannot be reached: the folder is missing. Is its drive connected?")

        sizes = {}
        for depth in range(_MAX_DEPTH):
            for file in self._root.glob("*/" * depth + _BUNDLE_GLOB):
                with contextlib.suppress(FileNotFoundError):
                    if file.is_file() and not file.is_symlink():
                        sizes[file.relative_to(self._root).as_posix()] = file.stat().st_size
        return sizes

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for path in paths:
            try:
                content = (self._root / path).read_bytes()
            except OSError:  # It may be a placeholder for a file that is still in the cloud.
                continue
            yield path, content

    def put(self, file: Path, path: str) -> None:
        target = self._root / path
        month_folder = target.parent
        machine_folder = month_folder.parent
        # The root is never created here, as that would hide a drive that is not connected.
        machine_folder.mkdir(exist_ok=True)
        month_folder.mkdir(exist_ok=True)

        unfinished = machine_folder / "unfinished.tmp"
        try:
            shutil.copyfile(file, unfinished)
            sync_file(unfinished)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)

    def remove(self, paths: Sequence[str]) -> None:
        for path in paths:
            (self._root / path).unlink(missing_ok=True)


class _RcloneEntry(msgspec.Struct, rename="pascal"):
    """A file in the output of `rclone lsjson`."""

    path: str
    size: int


class RcloneStore:
    """A `BundleStore` that is reached through rclone. Its root has the form REMOTE:PATH."""

    def __init__(self, root: str) -> None:
        self._root = root

    def prepare(self) -> None:
        self._run("mkdir", self._root)

    def sizes(self) -> dict[str, int]:
        output = self._run(
            "lsjson",
            "--recursive",
            "--files-only",
            "--no-modtime",
            "--no-mimetype",
            f"--max-depth={_MAX_DEPTH}",
            f"--include={_BUNDLE_GLOB}",
            self._root,
        )
        entries = msgspec.json.decode(output or b"[]", type=list[_RcloneEntry])
        return {entry.path: entry.size for entry in entries}

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        with tempfile.TemporaryDirectory() as folder:
            self._run_on_files(paths, "copy", self._root, folder)
            yield from FolderStore(Path(folder)).read(paths)

    def put(self, file: Path, path: str) -> None:
        separator = "" if self._root.endswith(":") else "/"
        self._run("copyto", str(file), f"{self._root}{separator}{path}")

    def remove(self, paths: Sequence[str]) -> None:
        self._run_on_files(paths, "delete", self._root)

    def _run_on_files(self, paths: Sequence[str], *arguments: str) -> None:
        """Run a single command for all the files, because rclone logs in again each time it starts."""
        file_list = "".join(f"{path}\n" for path in paths)
        self._run(*arguments, "--files-from-raw=-", stdin=file_list.encode())

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Run rclone and return its output, which is empty if the file or folder does not exist."""
        program = shutil.which("rclone")
        if not program:
            raise PantheonError("rclone is not installed.\nInstall it, and set the remote up with `rclone config`.")

        result = processes.run([program, *_RCLONE_OPTIONS, *arguments], stdin, timeout=_RCLONE_TIMEOUT_SECONDS)
        if result.returncode in _RCLONE_NOT_FOUND_CODES:
            return b""
        if result.returncode:
            raise self._explain_failure(result.stderr.decode(errors="replace"))
        return result.stdout

    def _explain_failure(self, stderr: str) -> PantheonError:
        last_line = stderr.strip().rpartition("\n")[2]
        remote = self._root.partition(":")[0]
        if "didn't find section" in last_line:
            return PantheonError(f"rclone has no remote called {remote}.\nSet it up with `rclone config`.")
        if "token" in last_line:
            return PantheonError(f"rclone's token for {remote} has expired.\nRun `rclone config reconnect {remote}:`.")
        quote = one_line(Masker().mask(last_line), _MAX_QUOTED_BYTES)
        return UnreachableError(f"{self._root} cannot be reached. rclone says: {quote}")
