"""Lists the spaces, and changes their names and which sessions belong to each."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from pantheon_desktop.app.services import space_naming
from pantheon_desktop.app.services.archiving import WAIT_SECONDS
from pantheon_desktop.capture.file_import import destination_named
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Naming
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects import identity
from pantheon_desktop.projects.moves import likely_strays, move_sessions
from pantheon_desktop.query.views import SpaceView
from pantheon_desktop.storage.archive import Archive, Reader
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild, unrepeatable_write


class SpaceService:
    """Renames, merges and splits spaces, and moves sessions between them. Nothing is committed here."""

    def __init__(self, archive: Archive, settings: Callable[[], Settings]) -> None:
        self._archive = archive
        self._settings = settings

    @retry_after_index_rebuild
    def all(self) -> list[SpaceView]:
        """Return the spaces."""
        with self._archive.reading() as reader:
            return space_naming.list_spaces(reader, self._archive.machine)

    def rename(self, space: str, name: str) -> None:
        """Rename a space. An empty name goes back to the name of its folder."""
        masked_name = self._masker().mask(name)
        namings = self._plan_namings(lambda reader: space_naming.plan_rename(reader, space, masked_name))
        self._store_namings(namings)

    def merge(self, space: str, into: str) -> None:
        """Make a space part of another."""
        namings = self._plan_namings(lambda reader: space_naming.plan_merge(reader, space, into, self._archive.machine))
        self._store_namings(namings)

    @retry_after_index_rebuild
    def split(self, space: str) -> None:
        """Undo the merges into a space, and move out the sessions that are likely to be another project's."""
        masker = self._masker()
        with self._archive.writing() as writer:
            reader = self._archive.reader_in(writer)
            members = reader.spaces.members(reader.spaces.resolve_name(space))
            namings = space_naming.plan_split(reader, space)
            strays = [stray for stray in likely_strays(reader, masker.mask) if stray.space in members]
            if not namings and not strays:
                raise PantheonError(
                    f"No space has been merged into {space!r}.\nTake one session out with `pantheon spaces --move`."
                )

            with unrepeatable_write(self._archive, "The split"):
                for naming in namings:
                    writer.add_naming(naming)
                for stray in strays:
                    writer.add_place(stray.place)
                    move_sessions(self._archive, writer, stray.sessions, stray.place.id)

    @retry_after_index_rebuild
    def move_session(self, session: str, space: str) -> list[str]:
        """Move a session to the space of that name, or to a new space. Returns the ids of all the moved sessions."""
        if not space.strip():
            raise PantheonError("Name the space to move the session to.")
        masker = self._masker()
        with self._archive.writing() as writer:
            reader = self._archive.reader_in(writer)
            session_id = reader.catalog.session(session).header.id
            space_id, new_place = destination_named(reader, space, masker)

            with unrepeatable_write(self._archive, "The move"):
                if new_place:
                    writer.add_place(new_place)
                return move_sessions(self._archive, writer, [session_id], space_id)

    @retry_after_index_rebuild
    def allow(self, folder: str | os.PathLike[str]) -> None:
        """Start a new space for a project that was forgotten. The project's earlier sessions stay out."""
        path = str(Path(folder).expanduser().absolute())
        masker = self._masker()

        def is_allowed(reader: Reader) -> bool:
            return not identity.is_forgotten(reader, identity.project_of(reader, path))

        with self._archive.writing() as writer:
            reader = self._archive.reader_in(writer)
            if is_allowed(reader):
                raise PantheonError(f"No forgotten project is in {path}.")
            place = identity.project_of(reader, path).place(masker.mask)
            now_ms = round(time.time() * 1000)

            with unrepeatable_write(self._archive, "The project's new space", is_stored=is_allowed):
                writer.add_place(replace(place, since=now_ms))

    @retry_after_index_rebuild
    def _plan_namings(self, plan: Callable[[Reader], list[Naming]]) -> list[Naming]:
        with self._archive.reading() as reader:
            return plan(reader)

    @retry_after_index_rebuild
    def _store_namings(self, namings: list[Naming]) -> None:
        """Store namings. This is safe to retry, because only a space's latest naming counts."""
        with self._archive.writing(wait=WAIT_SECONDS) as writer:
            for naming in namings:
                writer.add_naming(naming)

    def _masker(self) -> Masker:
        return Masker(self._settings().capture.mask)
