"""Says where Pantheon's files are and what is wrong, and repairs the archive."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from pantheon_desktop.app.diagnostics import problems as diagnostics
from pantheon_desktop.app.diagnostics.space_problems import find_space_problems
from pantheon_desktop.app.services.archiving import WAIT_SECONDS
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import Settings, TeamSettings
from pantheon_desktop.storage.archive import Archive, Progress
from pantheon_desktop.storage.archive.repair import rebuild_index, retry_after_index_rebuild, verify_archive
from pantheon_desktop.storage.vault.verify import Verification

if TYPE_CHECKING:
    from pantheon_desktop.app.connections.service import Connections
    from pantheon_desktop.knowledge.memory.service import MemoryService
    from pantheon_desktop.knowledge.memory.views import Dashboard


class ServerHealth(NamedTuple):
    """Whether Pantheon can serve other machines."""

    status: Literal["ok", "degraded", "failing"]
    """`degraded`: one of memory's servers is down, or a writer has hung. `failing`: it cannot serve at all."""
    dashboard: "Dashboard | None"


class MaintenanceService:
    """Checks and repairs Pantheon on this machine."""

    def __init__(
        self,
        archive: Archive,
        settings: Callable[[], Settings],
        clients: Callable[[], "Connections"],
        memory: Callable[[], "MemoryService"],
    ) -> None:
        self._archive = archive
        self._locations = archive.locations
        self._settings = settings
        self._clients = clients
        self._memory = memory

    def paths(self) -> dict[str, list[Path]]:
        """Return Pantheon's own files and folders, then each client's session folders, by name."""
        locations = self._locations
        paths = {
            "settings": [locations.settings],
            "profiles": [locations.profiles],
            "vault": [locations.vault],
            "index": [locations.index],
            "originals": [locations.private_copies],
            "handoffs": [locations.handoffs],
            "layout": [locations.window_layout],
            "log": [locations.log],
        }
        for name, client in CLIENTS.items():
            if roots := client.roots():
                paths[name] = roots
        return paths

    def disk_use(self) -> dict[str, int]:
        """Return how many bytes each kind of Pantheon's files takes."""
        return diagnostics.disk_use(self._locations)

    @retry_after_index_rebuild
    def problems(self) -> list[diagnostics.Problem]:
        """Return what is wrong, worst first."""
        problems = diagnostics.find_problems(self._archive, self._locations, self._settings, self._clients().problems())
        # Whatever keeps the next two checks from running is among those problems already.
        with contextlib.suppress(PantheonError):
            if self._is_memory_in_use():
                dashboard = self._memory().dashboard()
                problems += diagnostics.memory_problems(dashboard.servers, dashboard.dead_letters)
        with contextlib.suppress(PantheonError, OSError), self._archive.reading() as reader:
            problems += find_space_problems(reader, self._settings())
        return sorted(problems, key=diagnostics.severity_rank)

    def server_health(self) -> ServerHealth:
        """Try the settings, memory's servers and the writers' lock. This can take as long as a server hangs."""
        try:
            self._settings()  # This raises if the file has a mistake.
            dashboard = self._memory().dashboard()
            is_degraded = any(dashboard.servers.values()) or not self._archive.is_writable(WAIT_SECONDS)
        except (PantheonError, OSError):
            return ServerHealth("failing", None)
        return ServerHealth("degraded" if is_degraded else "ok", dashboard)

    @retry_after_index_rebuild
    def verify(self, progress: Progress, *, restore: bool) -> Verification:
        """Check the index, the vault's files and git's history. With `restore`, repair what can be repaired."""
        return verify_archive(self._archive, progress, repair=restore)

    @retry_after_index_rebuild
    def reindex(self, progress: Progress) -> None:
        """Rebuild the index from the vault."""
        rebuild_index(self._archive, progress)

    def _is_memory_in_use(self) -> bool:
        return self._settings().team != TeamSettings() or self._locations.memory.exists()
