"""The archive as a paired caller has it: some spaces, and no sign of the rest.

It is enforced below every query. Each reading connection gets temporary views with the names of the index's tables, and
SQLite looks there first. A turn is only ever reached through its session, so a new query is fenced without knowing it.
"""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.storage.archive.archive import AccessScope, Archive, Reader
from pantheon_desktop.storage.archive.writer import Writer

_WAIT_SECONDS = 5
_SPACE_COLUMNS = {"spaces": "id"} | dict.fromkeys(
    ("sessions", "places", "memories", "memory_versions", "skills"), "space"
)


class ScopedArchive(Archive):
    def __init__(self, locations: Locations, spaces: Collection[str], *, refusal: str, sees_files: bool) -> None:
        """`refusal` is why it may not write, if it may not. A space takes in those that were merged into it."""
        super().__init__(locations)
        self._whole, self._refusal, self.may_write = Archive(locations), refusal, not refusal
        with self._whole.reading() as reader:
            known = reader.db.execute("SELECT id, canonical, name FROM spaces")
            own = [(one, whole, name) for one, whole, name in known if one in spaces or whole in spaces]
        ids = frozenset(one for one, _, _ in own)
        self.fence: AccessScope = AccessScope(ids, ids if sees_files else frozenset())
        self.wholes: dict[str, str] = {whole: name for _, whole, name in own}
        """Its spaces as users know them: names, by id."""

    @contextlib.contextmanager
    def reading(self) -> Iterator[Reader]:
        within = ", ".join("'" + space.replace("'", "''") + "'" for space in self.fence.spaces)  # A view binds none.
        with self._whole.reading() as reader:
            reader.db.pragma("temp_store", "memory")
            for table, column in _SPACE_COLUMNS.items():
                reader.db.execute(
                    f"CREATE TEMP VIEW {table} AS SELECT * FROM main.{table} WHERE +{column} IN ({within})"
                )
            reader.fence = self.fence
            yield reader

    @contextlib.contextmanager
    def writing(self, **options: Any) -> Iterator[Writer]:
        """A writer's own connection sees everything, so whatever a caller names is looked up before, by reading."""
        self.check_writing()
        options["wait"] = _WAIT_SECONDS
        with self._whole.writing(**options) as writer:
            usual, writer.check = writer.check, self.check_writing
            try:
                yield writer
            finally:
                writer.check = usual

    def check_writing(self, *spaces: str) -> None:
        if self._refusal:
            raise PantheonError(self._refusal)
        if not self.fence.spaces.issuperset(spaces):
            raise PantheonError("This token can write only to its own spaces, and has no user's namespace.")

    def seal_and_commit(self, message: str, *, idle_seconds: float = 0) -> int:
        return self._whole.seal_and_commit(message, idle_seconds=idle_seconds)
