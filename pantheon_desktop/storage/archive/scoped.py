"""Limits the archive to a paired caller's spaces, and shows no sign of the other spaces."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.storage.archive.archive import AccessScope, Archive, Reader
from pantheon_desktop.storage.archive.writer import Writer
from pantheon_desktop.storage.index import table_access

_WAIT_SECONDS = 5
"""The longest that a paired caller waits for the write lock."""


class ScopedArchive(Archive):
    """An archive whose readers see only some spaces, and whose writers add only to those.

    Reading is limited below every query, by the rules in `index/table_access.py`.
    """

    def __init__(self, locations: Locations, spaces: Collection[str], *, refusal: str, sees_files: bool) -> None:
        """Open the archive for the spaces with these ids, and for those that were merged into them.

        `refusal` is the message for an attempt to write, or "" if the caller may write. `sees_files` lets the caller
        read the spaces' checkouts on this machine.
        """
        super().__init__(locations)
        self._unscoped = Archive(locations)
        self._refusal = refusal
        self.may_write = not refusal

        self.space_names: dict[str, str] = {}
        """The names of the caller's spaces as users know them, by canonical id."""
        with self._unscoped.reading() as reader:
            canonical_ids = reader.spaces.canonical_ids()
            names = reader.spaces.names()

        members = set()
        for member, canonical in canonical_ids.items():
            if member in spaces or canonical in spaces:
                members.add(member)
                self.space_names[canonical] = names[member]
        space_ids = frozenset(members)
        checkouts = space_ids if sees_files else frozenset()
        self.scope: AccessScope = AccessScope(space_ids, checkouts)

    @property
    def unscoped(self) -> Archive:
        return self._unscoped

    @contextlib.contextmanager
    def reading(self) -> Iterator[Reader]:
        """Read one snapshot of the caller's spaces."""
        with self._unscoped.reading() as unscoped:
            table_access.limit_to(unscoped.db, self.scope.spaces)
            yield Reader(unscoped.db, self, self.scope)

    @contextlib.contextmanager
    def writing(self, **options: Any) -> Iterator[Writer]:
        """Begin a transaction that refuses records for other spaces.

        A writer has to keep the whole index in step, so its queries and those of `reader_in` see every space. Look up
        whatever the caller has named beforehand, with `reading`.
        """
        self.check_writing()
        options["wait"] = _WAIT_SECONDS
        # Recovery and tombstones can touch any space, so the transaction's own writer stays unchecked.
        with self._unscoped.writing(**options) as unchecked:
            yield Writer(unchecked.transaction, self.check_writing)

    def check_writing(self, *spaces: str) -> None:
        if self._refusal:
            raise PantheonError(self._refusal)
        if not self.scope.spaces.issuperset(spaces):
            raise PantheonError("This token can write only to its own spaces, and not to the user's namespace.")

    def seal_and_commit(self, message: str, *, idle_seconds: float = 0) -> int:
        return self._unscoped.seal_and_commit(message, idle_seconds=idle_seconds)
