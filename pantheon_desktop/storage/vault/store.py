"""The vault's files. Paths are relative to the vault and use forward slashes, as git's do."""

import contextlib
import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from pantheon_desktop.core.atomic_write import TEMPORARY_SUFFIX, sync_file, write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import ID_PATTERN
from pantheon_desktop.core.locations import resource
from pantheon_desktop.core.records import Knowledge, Record, Skill, decode
from pantheon_desktop.storage.vault.git import Git, GitError

FORMAT = 1
CHUNK_BYTES = 1_000_000
# At six bytes of JSON a character at worst, a turn's line then always fits a chunk; at four of UTF-8, so does a part.
INLINE_CHARACTERS = 100_000
PART_CHARACTERS = 250_000

MANIFEST = "vault.json"
FIXED_FILES = (MANIFEST, "README.md", ".gitignore", ".gitattributes")
JOURNAL = "journal"
KNOWLEDGE = ("memories/", "skills/")
OF_A_SPACE = ("spaces/", *KNOWLEDGE)
WITHDRAWABLE = ("sessions/", *OF_A_SPACE)
GUARDS = ("placements/", "tombstones/")
"""The files that keep things from being sent."""
_FOLDERS = ("sessions", "spaces", "memories", "skills", "placements", "tombstones")
_HASH = "[0-9a-f]{16}"
_STREAM = rf"(?:sessions/[a-z2-7]{{2}}|spaces|memories|skills|placements|tombstones)/{ID_PATTERN}"
_CHUNK_PATH = re.compile(rf"{_STREAM}/(?:\d+-)?{_HASH}\.jsonl")
_JOURNAL_PATH = re.compile(rf"{JOURNAL}/{ID_PATTERN}-[0-9a-f]+\.jsonl")
_PART_PATH = re.compile(rf"{_STREAM}/{_HASH}\.txt")


class _Manifest(msgspec.Struct):
    format: int


class DamagedFileError(PantheonError):
    """A file no longer holds what was written to it, and git has no good copy."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} in the vault is missing or has changed, so it is not quoted.\n"
            "Run `pantheon scan` to archive it again from its client's file, then `pantheon verify`."
        )
        self.path = path


class Vault:
    def __init__(self, root: Path) -> None:
        self.root = root

    def exists(self) -> bool:
        """Raises PantheonError if it exists in a format that this release must leave alone."""
        if not (self.root / MANIFEST).exists():
            return False
        check_format(self.read(MANIFEST), str(self.root))
        return True

    def create(self) -> None:
        """Every machine writes these same bytes, so that vaults which began apart can merge."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.write(".gitignore", f"/{JOURNAL}/\n".encode())
        self.write(".gitattributes", b"* -text\n")
        self.write("README.md", resource("vault-readme.md").read_text(encoding="utf-8").encode())
        self.write(MANIFEST, f'{{"format": {FORMAT}}}\n'.encode())  # Last, as it marks the vault as made.

    def record_files(self) -> dict[str, int]:
        """The size of every chunk and journal."""
        found = self._walk(JOURNAL, *_FOLDERS)
        return {path: size for path, size in found if _CHUNK_PATH.fullmatch(path) or _JOURNAL_PATH.fullmatch(path)}

    def sealed_files(self, *streams: str) -> list[str]:
        """Chunks and parts, by default all of them."""
        return [path for path, _ in self._walk(*streams or _FOLDERS) if is_sealed(path)]

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def read_intact(self, path: str) -> bytes:
        """Return what was written to a file. A chunk or a part that has changed is first restored from git.

        Raises:
            DamagedFileError: it has changed, and git has no good copy.
        """
        content = self.read(path)
        if not is_sealed(path) or is_intact(path, content):
            return content
        with contextlib.suppress(GitError):
            content = Git(self.root).committed(path)
        if not is_intact(path, content):
            raise DamagedFileError(path)
        with contextlib.suppress(OSError):  # On a full disk, git is asked each time.
            if self.size(path) is not None:  # Unless it has just been forgotten.
                self.write(path, content)
        return content

    def is_beyond_repair(self, path: str) -> bool:
        """Say whether a file has changed, and git has no good copy."""
        try:
            self.read_intact(path)
        except DamagedFileError:
            return True
        return False

    def size(self, path: str) -> int | None:
        with contextlib.suppress(FileNotFoundError):
            return (self.root / path).stat().st_size
        return None

    def open(self, path: str) -> BinaryIO:
        return open(f"{self.root}/{path}", "rb", buffering=0)  # noqa: PTH123 - called for each turn, and Path is slow.

    def lines(self, path: str) -> Iterator[tuple[int, bytes]]:
        """Each finished line of a file, with its offset. A file that is beyond repair is given as it is."""
        try:
            return lines_of(self.read_intact(path))
        except DamagedFileError:
            return lines_of(self.read(path))

    def records(self, path: str) -> Iterator[tuple[Record, bytes, int]]:
        """Each record that this release knows, with its line and offset. A file that is beyond repair has none."""
        try:
            content = self.read_intact(path)
        except DamagedFileError:
            # What is left of a guard still keeps something back, and is never quoted.
            content = self.read(path) if path.startswith(GUARDS) else b""
        for offset, line in lines_of(content):
            with contextlib.suppress(ValueError):  # `verify` reports it. The lines around it are still good.
                if record := decode(line):
                    yield record, line, offset

    def write_chunk(self, stream: str, content: bytes, first_seq: int | None = None) -> str:
        order = "" if first_seq is None else f"{first_seq:013}-"
        path = f"{stream}/{order}{content_hash(content)}.jsonl"
        self.write(path, content)
        return path

    def read_parts(self, session_id: str, names: tuple[str, ...]) -> str:
        return "".join(self._read_part(part_path(session_id, name)) for name in names)

    def _read_part(self, path: str) -> str:
        if not is_sealed(path) or self.size(path) is None:
            return "[Missing from the vault]"
        try:
            return self.read_intact(path).decode(errors="replace")
        except DamagedFileError:
            return "[Damaged in the vault. Run `pantheon verify`.]"

    def new_journal(self, session_id: str) -> str:
        """A name is never used twice, so an offset into a journal cannot come to mean another line."""
        (self.root / JOURNAL).mkdir(exist_ok=True)
        return f"{JOURNAL}/{session_id}-{secrets.token_hex(4)}.jsonl"

    def append(self, journal: str, content: bytes) -> None:
        with (self.root / journal).open("ab") as file:
            file.write(content)

    def sync(self, journal: str) -> None:
        sync_file(self.root / journal)

    def seal(self, journal: str) -> str:
        """Copy a journal into a chunk, byte for byte. The journal stays until nothing points into it."""
        content = self.read(journal)
        first = decode(content.split(b"\n", 2)[1])
        return self.write_chunk(stream_of(journal), content, getattr(first, "seq", None))

    def mend(self, journal: str) -> None:
        """Drop what a crash left half written. Its source's bookmark was not advanced, so it will be read again."""
        whole = []
        for _, line in self.lines(journal):
            with contextlib.suppress(ValueError):
                decode(line)
                whole.append(line)
        if len(whole) < 2:
            self.remove(journal)
        elif (content := b"".join(whole)) != self.read(journal):
            self.write(journal, content)

    def remove(self, path: str) -> None:
        # Windows refuses while a reader has the file open. A journal left behind only overlaps its chunk.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            (self.root / path).unlink()

    def erase(self, path: str) -> None:
        """For what must not stay behind, so a failure is raised."""
        (self.root / path).unlink(missing_ok=True)
        if not is_journal(path):
            with contextlib.suppress(OSError):  # Unless it was the stream's last file.
                (self.root / path).parent.rmdir()

    def try_writing(self) -> None:
        """Write a file and remove it again. Raises OSError if the disk does not allow that."""
        path = f"{JOURNAL}/trial{TEMPORARY_SUFFIX}"
        self.write(path, bytes(4096))
        self.remove(path)

    def clear_scratch(self) -> None:
        for leftover in (self.root / JOURNAL).glob(f"*{TEMPORARY_SUFFIX}"):
            leftover.unlink(missing_ok=True)

    def write(self, path: str, content: bytes) -> None:
        scratch = self.root / JOURNAL  # Ignored by git, so an unfinished file is never committed.
        scratch.mkdir(exist_ok=True)
        write_atomic(self.root / path, content, scratch)

    def _walk(self, *folders: str) -> Iterator[tuple[str, int]]:
        pending = list(folders)
        while pending:
            folder = pending.pop()
            with contextlib.suppress(FileNotFoundError), os.scandir(self.root / folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(f"{folder}/{entry.name}")
                    elif entry.is_file(follow_symlinks=False):
                        yield f"{folder}/{entry.name}", entry.stat().st_size


def lines_of(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Each finished line, with its offset."""
    offset = 0
    for line in content.split(b"\n")[:-1]:
        yield offset, line + b"\n"
        offset += len(line) + 1


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def is_intact(path: str, content: bytes) -> bool:
    """Whether a chunk or a part holds what its name says."""
    return content_hash(content) in path.rpartition("/")[2]


def check_format(manifest: bytes, where: str) -> None:
    try:
        found = msgspec.json.decode(manifest, type=_Manifest).format
    except ValueError:
        raise PantheonError(f"{MANIFEST} in {where} is damaged. Restore it with git.") from None
    if found > FORMAT:
        raise PantheonError(
            f"The vault at {where} has format {found}, and this release reads up to {FORMAT}. Upgrade Pantheon."
        )


def subject_of(stream: str) -> str:
    """The session or the space that a stream is about."""
    return stream.rpartition("/")[2]


def session_stream(session_id: str) -> str:
    return f"sessions/{session_id[:2]}/{session_id}"


def knowledge_stream(record: Knowledge) -> str:
    return f"{'skills' if isinstance(record, Skill) else 'memories'}/{record.space}"


def part_path(session_id: str, name: str) -> str:
    return f"{session_stream(session_id)}/{name}.txt"


def stream_of(path: str) -> str:
    """The folder that a file's records belong in."""
    folder, _, name = path.rpartition("/")
    return session_stream(name.partition("-")[0]) if folder == JOURNAL else folder


def is_journal(path: str) -> bool:
    return path.startswith(f"{JOURNAL}/")


def is_sealed(path: str) -> bool:
    return bool(_CHUNK_PATH.fullmatch(path) or _PART_PATH.fullmatch(path))


def chunks(stream: str, lines: list[bytes]) -> Iterator[bytes]:
    """Lines within the size limit, each lot after the session's record if it is a session's."""
    header, body = (lines[0], lines[1:]) if stream.startswith("sessions/") else (b"", lines)
    chunk = bytearray()
    for line in body:
        if chunk and len(header) + len(chunk) + len(line) > CHUNK_BYTES:
            yield header + chunk
            chunk.clear()
        chunk += line
    if chunk:
        yield header + chunk
