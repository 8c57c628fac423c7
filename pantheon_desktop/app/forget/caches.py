"""Clears what was withdrawn from everything that this machine keeps beside the vault."""

import contextlib
import shutil
from collections.abc import Callable

from pantheon_desktop.capture.source_backups import SourceBackups
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import SettingsFile
from pantheon_desktop.storage.archive import Archive

_KNOWLEDGE = {"memories", "skills"}


def clear_residue(archive: Archive, locations: Locations) -> None:
    """Deleting rows leaves their text in a database's file, and a saved handoff may quote anything."""
    if not locations.residue.exists():
        return
    noted = locations.residue.read_text(encoding="utf-8")
    # Deleting one memory is no reason to lose all short-term ones.
    is_only_knowledge = bool(noted) and _KNOWLEDGE.issuperset(noted.split())
    for folder in (locations.handoffs, locations.waiting):
        shutil.rmtree(folder, ignore_errors=True)
    SourceBackups(archive, locations).drop_the_forgotten()
    if locations.vectors.exists():
        from pantheon_desktop.query.embeddings.store import PassageVectors  # It loads numpy.

        with archive.lock("embed"), archive.reading() as reader:
            PassageVectors.keep_only(locations.vectors, reader.turns.unredacted_spoken_ids())
    is_done = all([_clear_memory(archive, locations, short_term_too=not is_only_knowledge), archive.scrub_index()])
    if is_done and locations.residue.read_text(encoding="utf-8") == noted:
        locations.residue.unlink()


def _clear_memory(archive: Archive, locations: Locations, *, short_term_too: bool) -> bool:
    """Returns False if a server was down, so that it is tried again."""
    if not locations.memory.exists():
        return True
    from pantheon_desktop.knowledge.memory.consolidation import drop_stale_vectors
    from pantheon_desktop.knowledge.memory.store_set import StoreSet

    failures = 0
    team = SettingsFile(locations.settings, locations.settings_note).load().team
    with contextlib.closing(StoreSet(locations, team, lambda: archive.machine)) as stores:
        steps: list[Callable[[], object]] = [lambda: drop_stale_vectors(archive, stores.vectors)]
        if short_term_too:
            steps.append(stores.short.clear)
        for clear in steps:
            try:
                clear()
            except PantheonError:
                failures += 1
    locations.unconsolidated.touch()
    return not failures
