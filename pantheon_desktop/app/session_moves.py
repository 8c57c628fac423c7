"""Puts sessions in the right space at the user's word, and lets a forgotten project in again."""

import time

from msgspec.structs import replace

from pantheon_desktop.app import spaces
from pantheon_desktop.capture.file_import import destination
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects import identity
from pantheon_desktop.projects.moves import likely_strays, move_sessions
from pantheon_desktop.storage.archive import Archive


def move(archive: Archive, session: str, space: str, masker: Masker) -> list[str]:
    """Move a session to the space of that name, or to a new one. Returns all the sessions that were moved."""
    if not space.strip():
        raise PantheonError("Name the space to move it to.")
    with archive.writing() as writer:
        reader = archive.reader_in(writer)
        header = reader.catalog.session(session).header
        target, place = destination(reader, space, masker)
        if place:
            writer.add_place(place)
        return move_sessions(archive, writer, [header.id], target)


def split(archive: Archive, space: str, masker: Masker) -> None:
    """Undo the merges into a space, and move out the sessions that are likely to be another project's."""
    with archive.writing() as writer:
        reader = archive.reader_in(writer)
        members = reader.catalog.members(reader.catalog.space_named(space))
        namings = spaces.splitting(reader, space)
        strays = [stray for stray in likely_strays(reader, masker.mask) if stray.space in members]
        if not (namings or strays):
            raise PantheonError(
                f"No space has been merged into {space!r}.\nTake one session out with `pantheon spaces --move`."
            )
        for record in namings:
            writer.add_naming(record)
        for stray in strays:
            writer.add_place(stray.place)
            move_sessions(archive, writer, stray.sessions, stray.place.id)


def allow(archive: Archive, folder: str, masker: Masker) -> None:
    """Start a new space for a project that was forgotten. Its earlier sessions stay out."""
    with archive.writing() as writer:
        reader = archive.reader_in(writer)
        project = identity.project_of(reader, folder)
        if not identity.is_forgotten(reader, project):
            raise PantheonError(f"No forgotten project is in {folder}.")
        writer.add_place(replace(project.place(masker.mask), since=round(time.time() * 1000)))
