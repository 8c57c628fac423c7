"""Redacts what the user names: shows what it would change, and takes it from the private copies too."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from pantheon_desktop.app.forget.history import Reach
from pantheon_desktop.capture.source_backups import SourceBackups
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Spot
from pantheon_desktop.masking import Masker, literal_masker
from pantheon_desktop.storage.archive import Archive, Progress, redaction
from pantheon_desktop.storage.archive.redaction import LONGEST_SECRET, SHORTEST_SECRET
from pantheon_desktop.storage.archive.tombstones import TEXT_FIELDS, Withdrawal, key_of
from pantheon_desktop.storage.vault.store import subject_of

_SPOTS_IN_A_TOMBSTONE = 2000


@dataclass(frozen=True)
class Redacted:
    """What a redaction changed, or would change."""

    records: int
    sessions: list[str]
    copies: list[str]
    """The sessions whose private copy goes, so that they can no longer be restored."""
    reach: Reach = field(default_factory=Reach)


def masker_for(secret: str | None, patterns: list[str]) -> Callable[[str], str]:
    """Return a mask for one secret, or with None for the built-in rules and the user's patterns."""
    return Masker(patterns).mask if secret is None else literal_masker(_checked(secret))


def plan_to_redact(
    archive: Archive, originals: SourceBackups, secret: str | None, patterns: list[str], progress: Progress
) -> Redacted:
    """Say what `redact_for_the_user` would change, and change nothing."""
    mask, records, sessions = masker_for(secret, patterns), 0, []
    with archive.reading() as reader:
        streams = reader.files.streams_with_text()
    for done, stream in enumerate(streams, 1):
        with archive.writing() as writer:  # So that no file is sealed or withdrawn meanwhile.
            touched = set(_records_to_mask(archive, Withdrawal(writer, archive.vault), stream, mask))
        records += len(touched)
        if touched and stream.startswith("sessions/"):
            sessions.append(subject_of(stream))
        progress(done, len(streams))
    return Redacted(records, sessions, sorted(_copies_with(originals, secret) | (originals.sessions() & {*sessions})))


def redact_for_the_user(
    archive: Archive, originals: SourceBackups, secret: str | None, patterns: list[str], progress: Progress
) -> Redacted:
    """Mask one secret or all that the rules find, and bar the private copies that have it."""
    mask = masker_for(secret, patterns)
    copied, holding = originals.sessions(), _copies_with(originals, secret)
    if secret is not None:
        _tell_other_machines(archive, _checked(secret), holding)
    masked = redaction.redact(archive, mask, progress, drops_copies=True)
    return Redacted(masked.records, masked.sessions, sorted(holding | (copied & {*masked.sessions})))


def _tell_other_machines(archive: Archive, secret: str, copies: set[str]) -> None:
    """Write tombstones that say where the secret is. A copy can have it where the archive had masked it already."""
    with archive.writing(check=True) as writer:
        writer.seal()
        withdrawal = Withdrawal(writer, archive.vault)
        spots: dict[tuple[str, str], list[Spot]] = defaultdict(list)
        for space, spot in redaction.spots_of(secret, archive.vault, writer.files.streams_with_text()):
            spots[space, spot.file.rpartition("/")[0]].append(spot)
        for (space, _), own in spots.items():
            withdrawal.bury(space, secrets=tuple(own[:_SPOTS_IN_A_TOMBSTONE]))
        for session, space in writer.catalog.spaces_by_session().items():
            if session in copies:
                withdrawal.bury(space, uncopied=(session,))
        archive.take_in(writer)


def _copies_with(originals: SourceBackups, secret: str | None) -> set[str]:
    return set() if secret is None else originals.holding(_checked(secret))


def _checked(secret: str) -> str:
    secret = secret.strip().removeprefix("\ufeff").replace("\r\n", "\n")
    if not SHORTEST_SECRET <= len(secret) <= LONGEST_SECRET:
        raise PantheonError(f"A secret has from {SHORTEST_SECRET} to {LONGEST_SECRET:,} characters.")
    return secret


def _records_to_mask(
    archive: Archive, withdrawal: Withdrawal, stream: str, mask: Callable[[str], str]
) -> Iterator[tuple[str, str]]:
    for path in withdrawal.files_of(stream):
        for version, line in withdrawal.versions(path):
            record = msgspec.json.decode(line) if version.type else {}
            if version.parts:
                record["text"] = record.get("text", "") + archive.vault.read_parts(subject_of(stream), version.parts)
            if any(mask(text) != text for text in _texts_in(record, is_text=False)):
                yield key_of(version)


def _texts_in(value: Any, *, is_text: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _texts_in(inner, is_text=name in TEXT_FIELDS)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts_in(inner, is_text=is_text)
    elif is_text and isinstance(value, str):
        yield value
