"""Reads and writes the files in which the copies of sources are stored.

The folder holds `list.json`, which describes every copy, and one Zstandard file with a random name for each copy.
Such a file starts with a label that names its original, so that a lost list can be rebuilt. The original's bytes
follow, with one more frame for each time that the original has grown.
"""

import contextlib
import hashlib
import os
import secrets
import shutil
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec
import zstandard

from pantheon_desktop.core.atomic_write import sync_file, write_atomic
from pantheon_desktop.core.errors import PantheonError

_BLOCK_BYTES = 2**20
_FINGERPRINTED_BYTES = 2**16  # At each end of the original.
_FINGERPRINT_CHARACTERS = 32
_SKIPPABLE_FRAME_MAGIC = 0x184D2A50
_LABEL_HEADER = struct.Struct("<II")  # The magic number, and the length of the label's JSON.


class PrivateCopy(msgspec.Struct):
    """Describes the copy of one of a client's files. It is stored as JSON, so its fields must keep their names."""

    path: str
    """The path of the original."""
    session: str
    is_transcript: bool
    """Whether the original is a source. Otherwise it is one of a source's side files."""
    modified: int = 0
    """The original's modification time when it was copied, in nanoseconds."""
    size: int = 0
    """How many bytes of the original the copy holds."""
    fingerprint: str = ""
    """A hash of both ends of those bytes, which tells an original that has grown from one that was rewritten."""
    file: str = ""
    """The name of the compressed file, or empty if none has been written yet."""
    stored: int = 0
    """How many bytes of `file` count. A crash can leave more."""
    revision: int = 1
    """A revision of the adapter that is known to have read the original, or this copy."""


class CopyFolder:
    """The folder of copies. Whoever changes it must hold the lock that `PrivateCopies` takes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._list_file = path / "list.json"

    def create(self) -> None:
        """Create the folder if need be, so that only the user can read it."""
        self._path.mkdir(mode=0o700, exist_ok=True)

    def read_list(self) -> dict[str, PrivateCopy]:
        """Return the copies by their originals' paths. A list that is lost or damaged is rebuilt from the labels."""
        try:
            return msgspec.json.decode(self._list_file.read_bytes(), type=dict[str, PrivateCopy])
        except (FileNotFoundError, ValueError):
            return {copy.path: copy for copy in self._read_labels()}

    def write_list(self, copies: dict[str, PrivateCopy]) -> None:
        """Store the list of copies, and delete the compressed files that it no longer names."""
        content = msgspec.json.encode(copies)
        if not self._list_file.exists() or self._list_file.read_bytes() != content:
            write_atomic(self._list_file, content)

        listed_names = {copy.file for copy in copies.values()}
        for file in list(self._path.glob("*.zst")):
            if file.name not in listed_names:
                file.unlink()

    def update(self, copy: PrivateCopy, status: os.stat_result) -> None:
        """Bring a copy up to date with its original, whose present status is given.

        An original that has only lost its end keeps the longer copy.
        """
        if (copy.modified, copy.size) == (status.st_mtime_ns, status.st_size):
            return
        if status.st_size < copy.size and self._starts_with_original(copy):
            return

        with Path(copy.path).open("rb") as original:
            if self._can_append(copy, original, status.st_size):
                name = copy.file
                original.seek(copy.size)
                stored_bytes = self._write_frame(name, original, kept_bytes=copy.stored)
            else:
                name = f"{secrets.token_hex(8)}.zst"
                original.seek(0)
                stored_bytes = self._write_frame(name, original, label=_label_for(copy))
            size = original.tell()
            copy.fingerprint = _fingerprint(original, size)

        copy.file = name
        copy.stored = stored_bytes
        copy.size = size
        copy.modified = status.st_mtime_ns

    def extract(self, copy: PrivateCopy, target: Path) -> bool:
        """Write a copy's bytes to a new file. Return False, and change nothing, if the target exists.

        The file gets today's date, or the client would clean it up again. Raises PantheonError for a damaged copy.
        """
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        temporary = target.with_name(f".{secrets.token_hex(4)}.tmp")
        try:
            temporary.touch(0o600)
            with self._open(copy) as stream, temporary.open("wb") as file:
                shutil.copyfileobj(stream, file)
            if temporary.stat().st_size != copy.size:
                raise zstandard.ZstdError
            sync_file(temporary)
            target.hardlink_to(temporary)  # Unlike a rename, this fails if the file has come back meanwhile.
        except FileExistsError:
            return False
        except (zstandard.ZstdError, FileNotFoundError):
            raise PantheonError(f"The copy of {target} is damaged. Hand the session off instead.") from None
        finally:
            temporary.unlink(missing_ok=True)
        return True

    def contains_any(self, copy: PrivateCopy, needles: Sequence[bytes]) -> bool:
        """Return whether the readable part of a copy holds any of these byte strings."""
        overlap_bytes = max(map(len, needles))  # A needle may lie across two blocks.
        window = b""
        with contextlib.suppress(zstandard.ZstdError, FileNotFoundError), self._open(copy) as stream:
            is_compressed_by_client = copy.path.endswith(".zst")
            content = _decompress(stream) if is_compressed_by_client else stream
            while block := content.read(_BLOCK_BYTES):
                window = window[-overlap_bytes:] + block
                if any(needle in window for needle in needles):
                    return True
        return False

    def _open(self, copy: PrivateCopy) -> zstandard.ZstdDecompressionReader:
        """Open a stream of the original's bytes."""
        return _decompress((self._path / copy.file).read_bytes()[: copy.stored])

    def _starts_with_original(self, copy: PrivateCopy) -> bool:
        """Return whether all that is left of the original is the start of its copy."""
        try:
            with Path(copy.path).open("rb") as original, self._open(copy) as stream:
                while block := original.read(_BLOCK_BYTES):
                    if stream.read(len(block)) != block:
                        return False
        except zstandard.ZstdError:
            return False
        return True

    def _can_append(self, copy: PrivateCopy, original: BinaryIO, size: int) -> bool:
        """Return whether the original is a log that has only grown, so that its new bytes can join the copy."""
        has_grown = 0 < copy.size < size and copy.fingerprint == _fingerprint(original, copy.size)
        return has_grown and copy.path.endswith(".jsonl") and (self._path / copy.file).is_file()

    def _write_frame(self, name: str, original: BinaryIO, *, kept_bytes: int = 0, label: bytes = b"") -> int:
        """Compress the rest of an original into a file, and return the file's new size.

        The frame goes after the file's first `kept_bytes`, or in a new file after the `label`.
        """
        compressor = zstandard.ZstdCompressor(write_checksum=True)
        with open(self._path / name, "ab", opener=_open_privately) as file:
            file.truncate(kept_bytes)
            file.write(label)
            _, frame_bytes = compressor.copy_stream(original, file, read_size=2 * _BLOCK_BYTES, write_size=_BLOCK_BYTES)
        return kept_bytes + len(label) + frame_bytes

    def _read_labels(self) -> Iterator[PrivateCopy]:
        """Yield a description of each compressed file that is intact, oldest first."""
        for file in sorted(self._path.glob("*.zst"), key=os.path.getmtime):
            with contextlib.suppress(struct.error, ValueError, zstandard.ZstdError):
                yield self._describe(file)

    def _describe(self, file: Path) -> PrivateCopy:
        """Work out a copy's entry in the list from its compressed file."""
        with file.open("rb") as compressed:
            _, label_bytes = _LABEL_HEADER.unpack(compressed.read(_LABEL_HEADER.size))
            copy = msgspec.json.decode(compressed.read(label_bytes), type=PrivateCopy)

        status = file.stat()
        copy.file = file.name
        copy.stored = status.st_size
        copy.modified = status.st_mtime_ns
        copy.size = 0
        with self._open(copy) as stream:
            while block := stream.read(_BLOCK_BYTES):
                copy.size += len(block)
        return copy


def _label_for(copy: PrivateCopy) -> bytes:
    """Return the label that starts a copy's file, as a frame that any Zstandard reader skips."""
    label = msgspec.json.encode(PrivateCopy(copy.path, copy.session, copy.is_transcript))
    return _LABEL_HEADER.pack(_SKIPPABLE_FRAME_MAGIC, len(label)) + label


def _decompress(compressed: bytes | BinaryIO) -> zstandard.ZstdDecompressionReader:
    return zstandard.ZstdDecompressor().stream_reader(compressed, read_across_frames=True)


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _fingerprint(file: BinaryIO, size: int) -> str:
    """Return a hash of both ends of a file's first `size` bytes. This moves the file's position."""
    digest = hashlib.sha256()
    length = min(size, _FINGERPRINTED_BYTES)
    for start in (0, size - length):
        file.seek(start)
        digest.update(file.read(length))
    return digest.hexdigest()[:_FINGERPRINT_CHARACTERS]
