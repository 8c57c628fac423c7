"""Gathers the index's named queries, by subject."""

import apsw

from pantheon_desktop.storage.index.catalog import Catalog
from pantheon_desktop.storage.index.dependents import Dependents
from pantheon_desktop.storage.index.files import IndexedFiles
from pantheon_desktop.storage.index.health import HealthHistory
from pantheon_desktop.storage.index.lineage import Lineages
from pantheon_desktop.storage.index.memories import Memories
from pantheon_desktop.storage.index.placement import PlacementRecords
from pantheon_desktop.storage.index.relations import SessionRelations
from pantheon_desktop.storage.index.sources import Sources
from pantheon_desktop.storage.index.space_catalog import SpaceCatalog
from pantheon_desktop.storage.index.turns import TurnStore
from pantheon_desktop.storage.vault.store import Vault


class Queries:
    """The questions that can be asked of the index over one connection. `Reader` and `Writer` both have them."""

    def __init__(self, connection: apsw.Connection, vault: Vault, *, is_scoped: bool = False) -> None:
        """`is_scoped` says that the connection is limited to a paired caller's spaces."""
        self.db = connection
        """The connection, for storage and the hot paths of capture and retrieval only. Other code adds a query."""
        self.turns = TurnStore(connection, vault)
        self.catalog = Catalog(connection, self.turns)
        self.health = HealthHistory(connection)
        self.dependents = Dependents(connection, self.turns)
        self.relations = SessionRelations(connection, self.turns)
        self.spaces = SpaceCatalog(connection)
        self.placements = PlacementRecords(connection)
        self.memories = Memories(connection, is_scoped=is_scoped)
        self.files = IndexedFiles(connection)
        self.sources = Sources(connection)

    @property
    def lineages(self) -> Lineages:
        """The queries about lineage. Each use gives a new instance, so that a writer sees what it has written."""
        return Lineages(self.db, self.turns)
