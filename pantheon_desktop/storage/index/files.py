"""Looks up the vault's files as the index knows them."""

import apsw

from pantheon_desktop.storage.vault.store import JOURNAL_FOLDER, SPACE_PREFIXES, session_stream, subject_of

IS_JOURNAL = f"path GLOB '{JOURNAL_FOLDER}/*'"
"""A condition on the table `files`: the file is a journal, and not a sealed chunk."""


class IndexedFiles:
    """The queries about chunks and journals. Paths are relative to the vault."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def has(self, path: str) -> bool:
        """Return whether a file is indexed."""
        return bool(self._db.execute("SELECT 1 FROM files WHERE path = ?", (path,)).get)

    def of_stream(self, stream: str) -> list[str]:
        """Return the sorted paths of a stream's files."""
        rows = self._db.execute("SELECT path FROM files WHERE stream = ? ORDER BY path", (stream,))
        return [path for (path,) in rows]

    def chunk_sizes(self) -> dict[str, int]:
        """Return the size in bytes that each sealed chunk had when it was indexed, by path."""
        return dict(self._db.execute(f"SELECT path, size FROM files WHERE NOT {IS_JOURNAL}"))

    def streams_with_text(self) -> dict[str, str]:
        """Return the id of the space of each stream that masking can change, by stream."""
        sessions = self._db.execute("SELECT id, space FROM sessions")
        spaces = {session_stream(session_id): space_id for session_id, space_id in sessions}
        for (stream,) in self._db.execute("SELECT DISTINCT stream FROM files"):
            if stream.startswith(SPACE_PREFIXES):
                spaces[stream] = subject_of(stream)
        return spaces
