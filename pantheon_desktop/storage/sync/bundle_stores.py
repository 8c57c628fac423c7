"""The places that hold bundles: a folder that another program syncs, or an rclone remote."""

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

_DEPTH = 3  # The machine, the month and the bundle.
_RCLONE_NOT_FOUND = (3, 4)
_RCLONE_SECONDS = 3600


class BundleStore(Protocol):
    """Paths are relative, with forward slashes."""

    def prepare(self) -> None: ...

    def list(self) -> dict[str, int]:
        """The size of each bundle."""

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Each path with its content, leaving out those that cannot be had just now."""

    def put(self, file: Path, path: str) -> None: ...

    def remove(self, paths: Sequence[str]) -> None: ...


class Folder:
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
            raise PantheonError(f"There is no folder {self._root.parent}.\nCheck the path, and that its drive is on.")
        self._root.mkdir(exist_ok=True)

    def list(self) -> dict[str, int]:
        if not self._root.is_dir():
            raise UnreachableError(f"{self._root} cannot be reached: there is no such folder now. Is its drive on?")
        sizes = {}
        for file in (file for depth in range(_DEPTH) for file in self._root.glob(f"{'*/' * depth}*.bundle*")):
            with contextlib.suppress(FileNotFoundError):
                if file.is_file() and not file.is_symlink():
                    sizes[file.relative_to(self._root).as_posix()] = file.stat().st_size
        return sizes

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for path in paths:
            try:
                content = (self._root / path).read_bytes()
            except OSError:  # Such as a placeholder for a file that is still in the cloud.
                continue
            yield path, content

    def put(self, file: Path, path: str) -> None:
        target = self._root / path
        for folder in (target.parent.parent, target.parent):  # Never the root, which would hide a drive that is off.
            folder.mkdir(exist_ok=True)
        unfinished = target.parent.parent / "unfinished.tmp"
        try:
            shutil.copyfile(file, unfinished)
            sync_file(unfinished)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)

    def remove(self, paths: Sequence[str]) -> None:
        for path in paths:
            (self._root / path).unlink(missing_ok=True)


class _Listed(msgspec.Struct, rename="pascal"):
    path: str
    size: int


class Rclone:
    def __init__(self, root: str) -> None:
        self._root = root

    def prepare(self) -> None:
        self._run("mkdir", self._root)

    def list(self) -> dict[str, int]:
        options = ("--recursive", "--files-only", "--no-modtime", "--no-mimetype", f"--max-depth={_DEPTH}")
        listed = self._run("lsjson", *options, "--include=*.bundle*", self._root)
        return {entry.path: entry.size for entry in msgspec.json.decode(listed or b"[]", type=list[_Listed])}

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        with tempfile.TemporaryDirectory() as folder:
            self._run_on(paths, "copy", self._root, folder)
            yield from Folder(Path(folder)).read(paths)

    def put(self, file: Path, path: str) -> None:
        self._run("copyto", str(file), self._at(path))

    def remove(self, paths: Sequence[str]) -> None:
        self._run_on(paths, "delete", self._root)

    def _at(self, path: str) -> str:
        return self._root + ("" if self._root.endswith(":") else "/") + path

    def _run_on(self, paths: Sequence[str], *arguments: str) -> None:
        """Run one command for all these files, as each start of rclone logs in anew."""
        self._run(*arguments, "--files-from-raw=-", stdin="".join(f"{path}\n" for path in paths).encode())

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Nothing, for what is not there."""
        if not (program := shutil.which("rclone")):
            raise PantheonError("rclone is not installed.\nInstall it, and set the remote up with `rclone config`.")
        command = [program, "--ask-password=false", "--retries=1", "--low-level-retries=3", "--quiet", *arguments]
        result = processes.run(command, stdin, timeout=_RCLONE_SECONDS)
        if result.returncode in (0, *_RCLONE_NOT_FOUND):
            return b"" if result.returncode else result.stdout
        said = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        remote = self._root.partition(":")[0]
        if "didn't find section" in said:
            raise PantheonError(f"rclone has no remote called {remote}.\nSet it up with `rclone config`.")
        if "token" in said:
            raise PantheonError(f"rclone's token for {remote} has expired.\nRun `rclone config reconnect {remote}:`.")
        raise UnreachableError(f"{self._root} cannot be reached. rclone says: {one_line(Masker().mask(said), 300)}")
