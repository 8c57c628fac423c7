"""Remembers the projects and sessions that are kept out of the archive.

None of this may be in the vault, and it must outlast a rebuild of the index, because a deleted checkout can no longer
say which project it was. No word of a session is stored here.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.projects.exclusions import ProjectNames


class KeptOut:
    """A folder of small files. Each is written atomically, so several scans can use the folder at once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self, *key: str) -> ProjectNames:
        """Return the names that were remembered for a session, a folder, a repository, or a folder of a session."""
        return _read(self._file("names", *key))

    def all_names(self) -> Iterator[ProjectNames]:
        """Yield everything that is remembered."""
        return map(_read, self._folder.glob("names-*.json"))

    def remember(self, names: ProjectNames, *key: str) -> None:
        """Keep the names of an excluded project under a key."""
        if self.names(*key) != names:
            write_atomic(self._file("names", *key), msgspec.json.encode(names))

    def note_forgotten_repository(self, birth: str) -> None:
        """Remember that a repository's space was forgotten, so that it is known under a new name or remote."""
        write_atomic(self._file("forgotten-repository", birth), b"true")

    def is_forgotten_repository(self, birth: str) -> bool:
        """Return whether `note_forgotten_repository` was called for a repository."""
        return bool(birth) and self._file("forgotten-repository", birth).exists()

    def note_use_of_the_forgotten(self, space_id: str, milliseconds: int) -> None:
        """Keep the time at which a forgotten session of a space was last written to."""
        if milliseconds > self.last_use_of_the_forgotten(space_id):
            write_atomic(self._file("forgotten", space_id), str(milliseconds).encode())

    def last_use_of_the_forgotten(self, space_id: str) -> int:
        """Return when a forgotten session of a space was last written to, in milliseconds, or else 0."""
        with contextlib.suppress(OSError, ValueError):
            return int(self._file("forgotten", space_id).read_bytes())
        return 0

    def _file(self, kind: str, *key: str) -> Path:
        return self._folder / f"{kind}-{derive_id(*key)}{derive_id(kind, *key)}.json"


def _read(file: Path) -> ProjectNames:
    try:
        return msgspec.json.decode(file.read_bytes(), type=ProjectNames)
    except FileNotFoundError:
        return ProjectNames()
    except ValueError:
        raise PantheonError(
            f"{file} is damaged, so Pantheon cannot tell what you excluded.\nRestore it from a backup, or delete it."
        ) from None
