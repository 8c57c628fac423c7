"""Reads and writes the vault's files.

- A *stream* is the folder of one session's records, or of one kind of a space's records.
- A *chunk* is a file of records in a stream, one JSON object a line. A session's chunks start with its *header*.
- A *part* is a file with a piece of a turn's text that is too long for a line.
- Chunks and parts are *sealed*: each is named by the hash of its content, and never changes.
- A *journal* collects a session's new records until it is sealed as a chunk. Git ignores journals.

Paths are relative to the vault and use forward slashes, as git's do.
"""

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
INLINE_CHARACTERS = 100_000
"""The most text in a turn's line. A character takes at most six bytes of JSON, so the line always fits a chunk."""
PART_CHARACTERS = 250_000
"""The most text in a part. A character takes at most four bytes of UTF-8, so a part is never larger than a chunk."""

MANIFEST = "vault.json"
FIXED_FILES = (MANIFEST, "README.md", ".gitignore", ".gitattributes")
JOURNAL_FOLDER = "journal"
KNOWLEDGE_PREFIXES = ("memories/", "skills/")
"""The path prefixes of memories and skills."""
SPACE_PREFIXES = ("spaces/", *KNOWLEDGE_PREFIXES)
"""The path prefixes of the streams that hold a space's own content."""
WITHDRAWABLE_PREFIXES = ("sessions/", *SPACE_PREFIXES)
"""The path prefixes of the files that a tombstone can withdraw."""
GUARD_PREFIXES = ("placements/", "tombstones/")
"""The path prefixes of the guards, which are the files that keep other files from being sent."""

_TOP_FOLDERS = ("sessions", "spaces", "memories", "skills", "placements", "tombstones")
_HASH_HEX_DIGITS = 16
_TRIAL_FILE_BYTES = 4096

_HASH = f"[0-9a-f]{{{_HASH_HEX_DIGITS}}}"
# sessions/7n/7nbp3jsq7j, or memories/fxsz25e4ug
_STREAM = rf"(?:sessions/[a-z2-7]{{2}}|spaces|memories|skills|placements|tombstones)/{ID_PATTERN}"
# sessions/7n/7nbp3jsq7j/0000000000042-0123456789abcdef.jsonl, with or without the leading number
_CHUNK_PATH = re.compile(rf"{_STREAM}/(?:\d+-)?{_HASH}\.jsonl")
# journal/7nbp3jsq7j-89abcdef.jsonl
_JOURNAL_PATH = re.compile(rf"{JOURNAL_FOLDER}/{ID_PATTERN}-[0-9a-f]+\.jsonl")
# sessions/7n/7nbp3jsq7j/0123456789abcdef.txt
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
    """The files of one vault. It takes no locks, and does not update the index."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def exists(self) -> bool:
        """Return whether the vault has been created. Raises PantheonError if this release cannot read its format."""
        if not (self.root / MANIFEST).exists():
            return False
        check_format(self.read(MANIFEST), str(self.root))
        return True

    def create(self) -> None:
        """Write the fixed files. Every machine writes the same bytes, so that vaults which began apart can merge."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.write(".gitignore", f"/{JOURNAL_FOLDER}/\n".encode())
        self.write(".gitattributes", b"* -text\n")
        self.write("README.md", resource("vault-readme.md").read_text(encoding="utf-8").encode())
        # The manifest marks the vault as created, so it comes last: an interrupted creation starts again.
        self.write(MANIFEST, f'{{"format": {FORMAT}}}\n'.encode())

    # Listing

    def record_files(self) -> dict[str, int]:
        """Return the size in bytes of every chunk and journal, by path."""
        files = self._walk(JOURNAL_FOLDER, *_TOP_FOLDERS)
        return {path: size for path, size in files if _CHUNK_PATH.fullmatch(path) or _JOURNAL_PATH.fullmatch(path)}

    def sealed_files(self, *folders: str) -> list[str]:
        """Return the paths of the chunks and parts below these folders, or in the whole vault if none is given."""
        return [path for path, _ in self._walk(*(folders or _TOP_FOLDERS)) if is_sealed(path)]

    def size(self, path: str) -> int | None:
        """Return a file's size in bytes, or None if the file does not exist."""
        with contextlib.suppress(FileNotFoundError):
            return (self.root / path).stat().st_size
        return None

    def _walk(self, *folders: str) -> Iterator[tuple[str, int]]:
        """Yield the path and size of each regular file below these folders, without following links."""
        pending = list(folders)
        while pending:
            folder = pending.pop()
            with contextlib.suppress(FileNotFoundError), os.scandir(self.root / folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(f"{folder}/{entry.name}")
                    elif entry.is_file(follow_symlinks=False):
                        yield f"{folder}/{entry.name}", entry.stat().st_size

    # Reading

    def open(self, path: str) -> BinaryIO:
        """Open a file for unbuffered reading, without checking its content."""
        return open(f"{self.root}/{path}", "rb", buffering=0)  # noqa: PTH123 - called for each turn, and Path is slow.

    def read(self, path: str) -> bytes:
        """Return a file's content, without checking it."""
        return (self.root / path).read_bytes()

    def read_intact(self, path: str) -> bytes:
        """Return what was written to a file. A sealed file that has changed is first restored from git.

        Raises DamagedFileError if git has no good copy.
        """
        content = self.read(path)
        if not is_sealed(path) or is_intact(path, content):
            return content

        with contextlib.suppress(GitError):
            content = Git(self.root).read_committed(path)
        if not is_intact(path, content):
            raise DamagedFileError(path)

        with contextlib.suppress(OSError):  # On a full disk, every read asks git again.
            if self.size(path) is not None:  # A file that was withdrawn meanwhile must not come back.
                self.write(path, content)
        return content

    def is_beyond_repair(self, path: str) -> bool:
        """Return whether a file has changed and git has no good copy. If git has a good copy, it is restored."""
        try:
            self.read_intact(path)
        except DamagedFileError:
            return True
        return False

    def lines(self, path: str) -> Iterator[tuple[int, bytes]]:
        """Iterate over the offset and bytes of each complete line. A file that is beyond repair is read as it is."""
        try:
            return lines_with_offsets(self.read_intact(path))
        except DamagedFileError:
            return lines_with_offsets(self.read(path))

    def records(self, path: str) -> Iterator[tuple[Record, bytes, int]]:
        """Yield (record, line, offset) for each record of a type that this release knows.

        A file that is beyond repair yields nothing, unless it is a guard.
        """
        try:
            content = self.read_intact(path)
        except DamagedFileError:
            if not path.startswith(GUARD_PREFIXES):
                return
            content = self.read(path)  # What is left of a guard still holds something back, and is never quoted.

        for offset, line in lines_with_offsets(content):
            with contextlib.suppress(ValueError):  # `verify` reports a damaged line. The other lines are still good.
                if record := decode(line):
                    yield record, line, offset

    def read_parts(self, session_id: str, names: tuple[str, ...]) -> str:
        """Return the joined text of a turn's parts, with a notice in place of any that is missing or damaged."""
        return "".join(self._read_part(part_path(session_id, name)) for name in names)

    def _read_part(self, path: str) -> str:
        if not is_sealed(path) or self.size(path) is None:
            return "[Missing from the vault]"
        try:
            return self.read_intact(path).decode(errors="replace")
        except DamagedFileError:
            return "[Damaged in the vault. Run `pantheon verify`.]"

    # Writing

    def write(self, path: str, content: bytes) -> None:
        """Write a whole file atomically and durably."""
        temporary_folder = self.root / JOURNAL_FOLDER  # Git ignores it, so an unfinished file is never committed.
        temporary_folder.mkdir(exist_ok=True)
        write_atomic(self.root / path, content, temporary_folder)

    def write_chunk(self, stream: str, content: bytes, first_seq: int | None = None) -> str:
        """Write a chunk and return its path. `first_seq` starts the name, so that a session's chunks sort in order."""
        prefix = "" if first_seq is None else f"{first_seq:013}-"
        path = f"{stream}/{prefix}{content_hash(content)}.jsonl"
        self.write(path, content)
        return path

    def try_writing(self) -> None:
        """Write a file and remove it again. Raises OSError if the disk does not allow that."""
        path = f"{JOURNAL_FOLDER}/trial{TEMPORARY_SUFFIX}"
        self.write(path, bytes(_TRIAL_FILE_BYTES))
        self.delete_if_possible(path)

    # Journals

    def new_journal_path(self, session_id: str) -> str:
        """Return the path for a new journal. No path is used twice, so an offset cannot come to mean another line."""
        (self.root / JOURNAL_FOLDER).mkdir(exist_ok=True)
        return f"{JOURNAL_FOLDER}/{session_id}-{secrets.token_hex(4)}.jsonl"

    def append(self, journal: str, content: bytes) -> None:
        """Add bytes to the end of a journal. They are not durable until `flush_to_disk`."""
        with (self.root / journal).open("ab") as file:
            file.write(content)

    def flush_to_disk(self, journal: str) -> None:
        """Make all that was appended to a journal durable."""
        sync_file(self.root / journal)

    def seal(self, journal: str) -> str:
        """Copy a journal into a chunk, byte for byte, and return the chunk's path.

        The journal is left in place, because the index still points into it.
        """
        content = self.read(journal)
        line_after_header = content.split(b"\n", 2)[1]
        first_seq = getattr(decode(line_after_header), "seq", None)
        return self.write_chunk(stream_of(journal), content, first_seq)

    def mend_journal(self, journal: str) -> None:
        """Drop the lines that a crash left half written, or the whole journal if no more than its header is left.

        Nothing is lost: the cursor into the session's source was not advanced, so those records are read again.
        """
        good_lines = []
        for _, line in self.lines(journal):
            with contextlib.suppress(ValueError):
                decode(line)
                good_lines.append(line)

        if len(good_lines) < 2:
            self.delete_if_possible(journal)
            return
        content = b"".join(good_lines)
        if content != self.read(journal):
            self.write(journal, content)

    # Deleting

    def delete(self, path: str) -> None:
        """Delete a file that must not stay behind, and its stream's folder if that is then empty."""
        (self.root / path).unlink(missing_ok=True)
        if not is_journal(path):
            with contextlib.suppress(OSError):  # The folder has other files.
                (self.root / path).parent.rmdir()

    def delete_if_possible(self, path: str) -> None:
        """Delete a file that does no harm if it stays, such as a journal that only repeats its chunk."""
        with contextlib.suppress(FileNotFoundError, PermissionError):  # Windows refuses while a reader has it open.
            (self.root / path).unlink()

    def delete_temporary_files(self) -> None:
        """Delete the unfinished files of writes that were interrupted."""
        for path in (self.root / JOURNAL_FOLDER).glob(f"*{TEMPORARY_SUFFIX}"):
            path.unlink(missing_ok=True)


# Content


def check_format(manifest: bytes, location: str) -> None:
    """Raise PantheonError if a manifest is damaged or from a newer release. `location` names the vault for the user."""
    try:
        vault_format = msgspec.json.decode(manifest, type=_Manifest).format
    except ValueError:
        raise PantheonError(f"{MANIFEST} in {location} is damaged. Restore it with git.") from None
    if vault_format > FORMAT:
        raise PantheonError(
            f"The vault at {location} has format {vault_format}, and this release reads up to {FORMAT}. "
            "Upgrade Pantheon."
        )


def content_hash(content: bytes) -> str:
    """Return the hash that names a sealed file with this content."""
    return hashlib.sha256(content).hexdigest()[:_HASH_HEX_DIGITS]


def is_intact(path: str, content: bytes) -> bool:
    """Return whether a sealed file's content matches the hash in its name."""
    return content_hash(content) in path.rpartition("/")[2]


def lines_with_offsets(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and bytes of each line, with its newline. An unfinished last line is left out."""
    offset = 0
    for line in content.split(b"\n")[:-1]:
        yield offset, line + b"\n"
        offset += len(line) + 1


def split_into_chunks(stream: str, lines: list[bytes]) -> Iterator[bytes]:
    """Yield the contents of the chunks that hold these lines. A session's header, its first line, starts each chunk."""
    header = b""
    if is_session_stream(stream):
        header = lines[0]
        lines = lines[1:]

    body = bytearray()
    for line in lines:
        if body and len(header) + len(body) + len(line) > CHUNK_BYTES:
            yield header + body
            body.clear()
        body += line
    if body:
        yield header + body


# Paths


def session_stream(session_id: str) -> str:
    """Return the stream of a session's records."""
    return f"sessions/{session_id[:2]}/{session_id}"


def knowledge_stream(record: Knowledge) -> str:
    """Return the stream in which a record of a memory or a skill belongs."""
    folder = "skills" if isinstance(record, Skill) else "memories"
    return f"{folder}/{record.space}"


def part_path(session_id: str, name: str) -> str:
    """Return the path of one of a session's parts, given the part's hash."""
    return f"{session_stream(session_id)}/{name}.txt"


def stream_of(path: str) -> str:
    """Return the stream that a file belongs to. A journal belongs to its session's stream."""
    folder, _, name = path.rpartition("/")
    if folder == JOURNAL_FOLDER:
        return session_stream(name.partition("-")[0])
    return folder


def subject_of(stream: str) -> str:
    """Return the id of the session or the space that a stream is about."""
    return stream.rpartition("/")[2]


def is_session_stream(stream: str) -> bool:
    """Return whether a stream is about a session, and not about a space."""
    return stream.startswith("sessions/")


def is_journal(path: str) -> bool:
    """Return whether a path is in the journals' folder."""
    return path.startswith(f"{JOURNAL_FOLDER}/")


def is_sealed(path: str) -> bool:
    """Return whether a path is a well-formed path of a chunk or a part."""
    return bool(_CHUNK_PATH.fullmatch(path) or _PART_PATH.fullmatch(path))


def holds_records(path: str) -> bool:
    """Return whether a file of a stream is a chunk or a journal, and not a part."""
    return path.endswith(".jsonl")
