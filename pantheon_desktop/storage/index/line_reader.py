"""Reads single lines of the vault's files, and checks each against the checksum that the index has."""

import contextlib
import zlib
from typing import BinaryIO, NamedTuple

import apsw

from pantheon_desktop.storage.vault.store import DamagedFileError, Vault, is_journal, stream_of

_BLOCK_BYTES = 32 * 2**10


class _Block(NamedTuple):
    """A stretch of a file."""

    path: str
    start: int
    content: bytes

    def cut(self, offset: int, length: int) -> bytes:
        """Return as much as the block has of the file's bytes from `offset`, which must not be before its start."""
        start = offset - self.start
        return self.content[start : start + length]


class LineReader:
    """Reads lines by their offsets. It keeps the last block that it read, as the next line is usually in that block."""

    def __init__(self, connection: apsw.Connection, vault: Vault) -> None:
        self._db = connection
        self._vault = vault
        self._last_block = _Block("", 0, b"")

    def read_line(self, path: str, offset: int, length: int, checksum: int) -> bytes:
        """Return a line as it was when it was indexed, from git's copy if the file has changed.

        Raises:
            DamagedFileError: neither the file nor git has the line.
        """
        block = self._last_block
        if block.path == path and offset >= block.start:
            line = block.cut(offset, length)
            if len(line) == length and zlib.crc32(line) == checksum:
                return line

        with contextlib.suppress(FileNotFoundError):
            self._last_block = block = self._read_block(path, offset, length)
            line = block.cut(offset, length)
            if zlib.crc32(line) == checksum:
                return line

            line = self._vault.read_intact(path)[offset : offset + length]
            if zlib.crc32(line) == checksum:
                return line
        raise DamagedFileError(path)

    def read_unchecked(self, path: str) -> bytes:
        """Return a whole file as it is now."""
        with self._open(path) as file:
            return file.read()

    def _read_block(self, path: str, offset: int, length: int) -> _Block:
        """Read the aligned block in which a line starts, and as much more as the line needs."""
        start = offset - offset % _BLOCK_BYTES
        size = max(_BLOCK_BYTES, offset + length - start)
        with self._open(path) as file:
            file.seek(start)
            return _Block(path, start, file.read(size))

    def _open(self, path: str) -> BinaryIO:
        try:
            return self._vault.open(path)
        except FileNotFoundError:
            if not is_journal(path):
                raise
        # Readers take no lock, so the journal may just have been sealed. Its row now names the chunk.
        return self._vault.open(self._current_path(path))

    def _current_path(self, journal: str) -> str:
        """Return the path that a journal's row has now. This takes a new connection, as a reader has a snapshot."""
        file_row = self._db.execute("SELECT row FROM files WHERE path = ?", (journal,)).get
        with contextlib.closing(apsw.Connection(self._db.filename)) as latest:
            sql = "SELECT path FROM files WHERE row = ? AND stream = ?"
            path = latest.execute(sql, (file_row, stream_of(journal))).get
        return str(path or journal)
