"""Forgets sessions and spaces, masks what was missed, and clears both from the caches."""

import contextlib
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from pantheon_desktop.archive import Archive, Progress, Reader
from pantheon_desktop.archive.redaction import Redaction
from pantheon_desktop.archive.withdrawal import Withdrawal
from pantheon_desktop.capture.originals import Originals
from pantheon_desktop.errors import PantheonError
from pantheon_desktop.index.database import SPOKEN, Flag
from pantheon_desktop.index.placement import Placements
from pantheon_desktop.locations import Locations
from pantheon_desktop.masking import Masker, literal_masker
from pantheon_desktop.settings import SettingsFile
from pantheon_desktop.vault.store import OF_A_SPACE, session_stream, subject_of

_SHORTEST_SECRET, _LONGEST_SECRET = 6, 20_000


@dataclass(frozen=True)
class Forgotten:
    sessions: list[str]
    """With their subagents."""
    space: str | None
    vaults: list[str]
    """Those through which other machines learn of it, or `local`."""


@dataclass(frozen=True)
class Redacted:
    records: int
    sessions: list[str]


def forget(archive: Archive, session: str | None, space: str | None) -> Forgotten:
    if (session is None) == (space is None):
        raise PantheonError("Name either a session or a space to forget.")
    with archive.writing() as writer:
        reader, withdrawal = archive.reader_in(writer), Withdrawal(writer, archive.vault)
        homes: dict[str, str] = dict(reader.db.execute("SELECT id, space FROM sessions"))
        placements = Placements(reader.db, archive.machine)
        whole = placements.members(reader.catalog.space_named(space)) if space else []
        named = (
            [name for name in homes if homes[name] in whole]
            if whole
            else [reader.catalog.session(session or "").header.id]
        )
        sessions = _with_subagents(reader, named)
        by_space: dict[str, list[str]] = defaultdict(list, {member: [] for member in whole})
        for name in sessions:
            by_space[homes[name]].append(name)
        for home, names in by_space.items():
            withdrawal.forget(home, names, whole_space=home in whole)
        archive.take_in(writer)
    return Forgotten(sessions, space, sorted(set(map(placements.vault_of, by_space))))


def _with_subagents(reader: Reader, sessions: list[str]) -> list[str]:
    found, seen = list(sessions), set(sessions)
    for session in found:  # It grows meanwhile.
        found += [child for child in reader.catalog.children(session) if child not in seen]
        seen.update(found[len(seen) :])
    return found


def masker_for(secret: str | None, patterns: list[str]) -> Callable[[str], str]:
    """For one secret, or with None for the built-in rules and the user's patterns."""
    if secret is None:
        return Masker(patterns).mask
    secret = secret.strip().removeprefix("\ufeff").replace("\r\n", "\n")
    if not _SHORTEST_SECRET <= len(secret) <= _LONGEST_SECRET:
        raise PantheonError(f"A secret has from {_SHORTEST_SECRET} to {_LONGEST_SECRET:,} characters.")
    return literal_masker(secret)


def redact(archive: Archive, mask: Callable[[str], str], progress: Progress) -> Redacted:
    with archive.writing(check=True) as writer:
        writer.seal()
        streams = {session_stream(name): space for name, space in writer.db.execute("SELECT id, space FROM sessions")}
        others = (stream for (stream,) in writer.db.execute("SELECT DISTINCT stream FROM files"))
        streams |= {stream: subject_of(stream) for stream in others if stream.startswith(OF_A_SPACE)}
    changed = {}
    for done, (stream, space) in enumerate(streams.items(), 1):
        with archive.writing() as writer:  # A turn for each, so that capture carries on.
            if records := Redaction(writer, archive.vault, mask).redact(stream, space):
                changed[stream] = records
                archive.take_in(writer)
        progress(done, len(streams))
    return Redacted(sum(changed.values()), [subject_of(stream) for stream in changed if stream.startswith("sessions/")])


def clear_residue(archive: Archive, locations: Locations) -> None:
    """Deleting rows leaves their text in a database's file, and a saved handoff may quote anything."""
    if not locations.residue.exists():
        return
    noted = locations.residue.stat().st_mtime_ns
    for folder in (locations.handoffs, locations.waiting):
        shutil.rmtree(folder, ignore_errors=True)
    Originals(archive, locations).drop_the_forgotten()
    if locations.vectors.exists():
        from pantheon_desktop.embeddings.store import VectorStore  # It loads numpy.

        with archive.lock("embed"), archive.reading() as reader:
            kept = reader.db.execute(f"SELECT id FROM turns WHERE {SPOKEN} AND NOT flags & {Flag.REDACTED | Flag.COPY}")
            VectorStore.keep_only(locations.vectors, {turn for (turn,) in kept})
    is_done = all([_clear_memory(archive, locations), archive.scrub_index()])
    if is_done and locations.residue.stat().st_mtime_ns == noted:
        locations.residue.unlink()


def _clear_memory(archive: Archive, locations: Locations) -> bool:
    """Returns False if a server was down, so that it is tried again."""
    if not locations.memory.exists():
        return True
    from pantheon_desktop.memory.backing import Backing
    from pantheon_desktop.memory.consolidation import drop_stale_vectors

    failures = 0
    team = SettingsFile(locations.settings, locations.settings_note).load().team
    with contextlib.closing(Backing(locations, team, lambda: archive.machine)) as stores:
        for clear in (lambda: drop_stale_vectors(archive, stores.vectors), stores.short.clear):
            try:
                clear()
            except PantheonError:
                failures += 1
    locations.unconsolidated.touch()
    return not failures
