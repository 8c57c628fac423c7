"""Builds the services behind `Pantheon`.

A service is imported and built when it is first used. A hook, a scan and an MCP server each need few of them, and
someone is waiting for each of those to start.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from pantheon_desktop.core.settings import Settings, SettingsFile
from pantheon_desktop.storage.archive import Archive

if TYPE_CHECKING:
    from pantheon_desktop.app.connections.service import Connections
    from pantheon_desktop.app.pairing.tokens import Tokens
    from pantheon_desktop.app.services.agents import AgentService
    from pantheon_desktop.app.services.archiving import ArchivingService
    from pantheon_desktop.app.services.continuation import ContinuationService
    from pantheon_desktop.app.services.embeddings import EmbeddingService
    from pantheon_desktop.app.services.follow_up import FollowUpService
    from pantheon_desktop.app.services.handoffs import HandoffService
    from pantheon_desktop.app.services.health import HealthService
    from pantheon_desktop.app.services.hooks import HookService
    from pantheon_desktop.app.services.installation import InstallationService
    from pantheon_desktop.app.services.maintenance import MaintenanceService
    from pantheon_desktop.app.services.removal import RemovalService
    from pantheon_desktop.app.services.resume import ResumeService
    from pantheon_desktop.app.services.scopes import ScopeService
    from pantheon_desktop.app.services.search import SearchService
    from pantheon_desktop.app.services.session_notes import SessionNoteService
    from pantheon_desktop.app.services.sessions import SessionService
    from pantheon_desktop.app.services.spaces import SpaceService
    from pantheon_desktop.app.services.vaults import Vaults
    from pantheon_desktop.app.services.working_state import WorkingStateService
    from pantheon_desktop.capture.private_copies import PrivateCopies
    from pantheon_desktop.knowledge.consult.service import ModelService
    from pantheon_desktop.knowledge.memory.service import MemoryService
    from pantheon_desktop.knowledge.memory.store_set import StoreSet
    from pantheon_desktop.knowledge.skills import SkillService
    from pantheon_desktop.query.browse.browser import Browser
    from pantheon_desktop.query.retrieval.service import RetrievalService


class Services:
    """The services of one archive. Each service's own class says what it does."""

    def __init__(self, archive: Archive, settings_file: SettingsFile) -> None:
        self.archive = archive
        self.locations = archive.locations
        self.settings_file = settings_file
        self.settings = settings_file.load

    def close(self) -> None:
        """End the embedding model's process and the connections to memory's servers, if they were started."""
        if "retrieval" in vars(self):
            self.retrieval.close()
        if "memory_stores" in vars(self):
            self.memory_stores.close()

    def preload(self) -> None:
        """Build the services that answer a click or a hook, so that the running app's first answer is quick too."""
        _ = self.handoffs, self.hooks

    # Archiving

    @cached_property
    def archiving(self) -> ArchivingService:
        from pantheon_desktop.app.services.archiving import ArchivingService

        return ArchivingService(self.archive, self.settings, self.copies)

    @cached_property
    def copies(self) -> PrivateCopies:
        from pantheon_desktop.capture.private_copies import PrivateCopies

        return PrivateCopies(self.archive, self.locations)

    @cached_property
    def follow_ups(self) -> FollowUpService:
        from pantheon_desktop.app.services.follow_up import FollowUpService

        return FollowUpService(self)

    # Reading

    @cached_property
    def sessions(self) -> SessionService:
        from pantheon_desktop.app.services.sessions import SessionService

        return SessionService(self.archive, self.settings)

    @cached_property
    def browser(self) -> Browser:
        from pantheon_desktop.query.browse.browser import Browser

        return Browser(self.archive, self.settings)

    @cached_property
    def search(self) -> SearchService:
        from pantheon_desktop.app.services.search import SearchService

        return SearchService(self.archive, self.settings, lambda: self.retrieval)

    @cached_property
    def retrieval(self) -> RetrievalService:
        from pantheon_desktop.query.retrieval.service import RetrievalService  # It loads numpy.

        return RetrievalService(self.archive, self.locations)

    @cached_property
    def embeddings(self) -> EmbeddingService:
        from pantheon_desktop.app.services.embeddings import EmbeddingService

        return EmbeddingService(self.settings_file, lambda: self.retrieval)

    @cached_property
    def health(self) -> HealthService:
        from pantheon_desktop.app.services.health import HealthService

        return HealthService(self.archive, self.settings, self.archiving.try_to_catch_up)

    # Handing off

    @cached_property
    def handoffs(self) -> HandoffService:
        from pantheon_desktop.app.services.handoffs import HandoffService

        return HandoffService(self.archive, self.settings, self.archiving.try_to_catch_up, lambda: self.models)

    @cached_property
    def working_state(self) -> WorkingStateService:
        from pantheon_desktop.app.services.working_state import WorkingStateService

        return WorkingStateService(self.archive, self.settings, self.archiving.try_to_catch_up)

    @cached_property
    def resume(self) -> ResumeService:
        from pantheon_desktop.app.services.resume import ResumeService

        return ResumeService(self.archive, self.settings, self.skills)

    @cached_property
    def continuation(self) -> ContinuationService:
        from pantheon_desktop.app.services.continuation import ContinuationService

        catch_up = self.archiving.try_to_catch_up
        return ContinuationService(self.archive, catch_up, self.copies, self.sessions, self.handoffs)

    # Organising

    @cached_property
    def session_notes(self) -> SessionNoteService:
        from pantheon_desktop.app.services.session_notes import SessionNoteService

        return SessionNoteService(self.archive, self.settings, self.archiving.try_to_catch_up)

    @cached_property
    def spaces(self) -> SpaceService:
        from pantheon_desktop.app.services.spaces import SpaceService

        return SpaceService(self.archive, self.settings)

    @cached_property
    def scopes(self) -> ScopeService:
        from pantheon_desktop.app.services.scopes import ScopeService

        return ScopeService(self.archive, self.settings)

    @cached_property
    def removal(self) -> RemovalService:
        from pantheon_desktop.app.services.removal import RemovalService

        return RemovalService(self.archive, self.settings, self.archiving.try_to_catch_up, self.copies, self.vaults)

    # Knowledge

    @cached_property
    def memory(self) -> MemoryService:
        return self.build_memory(self.archive, self.settings)

    def build_memory(self, archive: Archive, settings: Callable[[], Settings]) -> MemoryService:
        """Return a memory service for a view of the archive. All views share the stores and the embedding model."""
        from pantheon_desktop.knowledge.memory.service import MemoryService  # It loads numpy.

        return MemoryService(
            archive, self.locations, settings, lambda: self.embeddings.memory_embedder(settings()), self.memory_stores
        )

    @cached_property
    def memory_stores(self) -> StoreSet:
        from pantheon_desktop.knowledge.memory.store_set import StoreSet

        return StoreSet(self.locations, self.settings().team, lambda: self.archive.machine)

    @cached_property
    def skills(self) -> SkillService:
        from pantheon_desktop.knowledge.skills import SkillService

        return SkillService(self.archive, self.locations, self.settings)

    @cached_property
    def models(self) -> ModelService:
        from pantheon_desktop.knowledge.consult.service import ModelService

        return ModelService(self.archive, self.locations, self.settings_file)

    # Agents, clients and other machines

    @cached_property
    def agents(self) -> AgentService:
        from pantheon_desktop.app.services.agents import AgentService

        return AgentService(self)

    @cached_property
    def hooks(self) -> HookService:
        from pantheon_desktop.app.services.hooks import HookService

        return HookService(self.archive, self.settings, lambda: self.follow_ups.watcher)

    @cached_property
    def clients(self) -> Connections:
        from pantheon_desktop.app.connections.service import Connections

        return Connections(self.locations)

    @cached_property
    def vaults(self) -> Vaults:
        from pantheon_desktop.app.services.vaults import Vaults

        return Vaults(self.archive, self.settings_file, self.locations)

    @cached_property
    def tokens(self) -> Tokens:
        from pantheon_desktop.app.pairing.tokens import Tokens

        return Tokens(self.archive, self.locations)

    # This machine

    @cached_property
    def installation(self) -> InstallationService:
        from pantheon_desktop.app.services.installation import InstallationService

        return InstallationService(self.locations)

    @cached_property
    def maintenance(self) -> MaintenanceService:
        from pantheon_desktop.app.services.maintenance import MaintenanceService

        return MaintenanceService(self.archive, self.settings, lambda: self.clients, lambda: self.memory)
