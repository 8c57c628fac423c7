"""Clears withdrawn text from everything that this machine keeps beside the vault."""

import contextlib
import shutil

from pantheon_desktop.capture.private_copies import PrivateCopies
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import SettingsFile
from pantheon_desktop.storage.archive import Archive

_KNOWLEDGE_FOLDERS = {"memories", "skills"}


def clear_caches(archive: Archive, locations: Locations) -> None:
    """Clear the caches, if the deletion log says that text was deleted from the vault since they were last cleared."""
    log_path = locations.deletion_log
    if not log_path.exists():
        return
    log = log_path.read_text(encoding="utf-8")
    # Deleting one memory or skill is no reason to lose all short-term memories.
    is_only_knowledge = bool(log) and _KNOWLEDGE_FOLDERS.issuperset(log.split())

    for folder in (locations.handoffs, locations.pending_handoffs):  # A saved handoff may quote anything.
        shutil.rmtree(folder, ignore_errors=True)
    PrivateCopies(archive, locations).delete_withdrawn()
    _clear_passage_vectors(archive, locations)
    is_memory_clear = _clear_memory_stores(archive, locations, clear_short_term=not is_only_knowledge)
    is_index_clear = archive.scrub_index()

    # The log goes last, and only if no writer added to it meanwhile. While it exists, the next call clears again.
    if is_memory_clear and is_index_clear and log_path.read_text(encoding="utf-8") == log:
        log_path.unlink()


def _clear_passage_vectors(archive: Archive, locations: Locations) -> None:
    """Delete the vectors of the turns that are gone or redacted."""
    if not locations.vectors.exists():
        return
    from pantheon_desktop.query.embeddings.store import PassageVectors  # It loads numpy.

    with archive.lock("embed"), archive.reading() as reader:
        PassageVectors.keep_only(locations.vectors, reader.turns.unredacted_spoken_ids())


def _clear_memory_stores(archive: Archive, locations: Locations, *, clear_short_term: bool) -> bool:
    """Delete stale vectors of memories, and short-term memory if asked. Return False if a store's server was down."""
    if not locations.memory.exists():
        return True
    from pantheon_desktop.knowledge.memory.consolidation import drop_stale_vectors
    from pantheon_desktop.knowledge.memory.store_set import StoreSet

    is_clear = True
    team = SettingsFile(locations.settings, locations.settings_note).load().team
    with contextlib.closing(StoreSet(locations, team, lambda: archive.machine)) as stores:
        short_term = stores.short_term if clear_short_term else None
        # The stores can be on different servers, so each is tried even if the other fails.
        try:
            drop_stale_vectors(archive, stores.vectors)
        except PantheonError:
            is_clear = False
        try:
            if short_term is not None:
                short_term.clear()
        except PantheonError:
            is_clear = False

    locations.consolidation_flag.touch()
    return is_clear
