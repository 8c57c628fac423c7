"""Works out which space, and which checkout, a command or an agent in a folder means."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pantheon_desktop.core.settings import Settings
from pantheon_desktop.projects import default_space, identity
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.outgoing_gate import OutgoingGate
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild
from pantheon_desktop.storage.index.space_catalog import NO_SPACE


class FolderScope(NamedTuple):
    """Where to look for the work that is done in a folder."""

    space: str | None
    """The `space` to give other calls. None means all spaces."""
    why_empty: str | None = None
    """A sentence that says why the folder's project has no sessions, if that project was chosen and has none."""
    checkout: Path | None = None
    """The `checkout` to give other calls, if it was asked for and the folder is in the space."""


class ScopeService:
    """Maps folders to spaces."""

    def __init__(self, archive: Archive, settings: Callable[[], Settings]) -> None:
        self._archive = archive
        self._settings = settings

    @retry_after_index_rebuild
    def space_at(self, folder: str | os.PathLike[str]) -> str | None:
        """Return the name of a folder's space, if any of that space's sessions are archived."""
        with self._archive.reading() as reader:
            return identity.space_at(reader, _absolute(folder))

    @retry_after_index_rebuild
    def scope_at(self, folder: str | os.PathLike[str]) -> str | None:
        """Return the name of a folder's space, an empty space's name if its project has none, or None if no project."""
        with self._archive.reading() as reader:
            return default_space.scope_at(reader, self._settings(), _absolute(folder))

    def choose(self, folder: Path, space: str | None, *, everywhere: bool) -> FolderScope:
        """Choose the named space, all spaces, or else the folder's space."""
        if space is not None or everywhere:
            return FolderScope(space)
        own_space = self.scope_at(folder)
        if own_space == NO_SPACE:
            return FolderScope(own_space, why_empty=self._explain_empty(folder))
        return FolderScope(own_space)

    def choose_with_checkout(self, folder: Path, space: str | None, *, everywhere: bool) -> FolderScope:
        """Choose a scope as `choose` does, and also the checkout whose sessions come first."""
        scope = self.choose(folder, space, everywhere=everywhere)
        return scope._replace(checkout=self.checkout_in(scope.space, folder))

    def checkout_in(self, space: str | None, folder: Path) -> Path | None:
        """Return the folder if it is in the space, because its checkout's sessions then come first."""
        if not space:
            return None
        own_space = self.space_at(folder)
        if own_space and own_space.lower() == space.strip().lower():
            return folder
        return None

    @retry_after_index_rebuild
    def restricts_any(self) -> bool:
        """Return whether any archived project is excluded, held back or kept out of the default vault."""
        with self._archive.reading() as reader:
            return OutgoingGate(reader, self._settings().capture.exclude).restricts_any

    @retry_after_index_rebuild
    def _explain_empty(self, folder: Path) -> str:
        with self._archive.reading() as reader:
            reason = ArchiveGate(reader, self._settings().capture.exclude).keeps_out(_absolute(folder))
        if reason:
            return f"{reason}."
        return "No session of this project is archived yet."


def _absolute(folder: str | os.PathLike[str]) -> str:
    return str(Path(folder).absolute())
