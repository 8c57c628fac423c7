"""Redacts a secret that the user names, or all that the masking rules match, and previews what that would change."""

from collections import defaultdict
from dataclasses import dataclass, field

from pantheon_desktop.app.forget.history import Reach
from pantheon_desktop.capture.private_copies import PrivateCopies
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import ByteRange
from pantheon_desktop.masking import Masker, literal_masker
from pantheon_desktop.storage.archive import Archive, Progress, redaction
from pantheon_desktop.storage.archive.record_masking import Mask, StreamMasker
from pantheon_desktop.storage.archive.redaction import MAX_SECRET_CHARACTERS, MIN_SECRET_CHARACTERS
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.vault.store import is_session_stream, stream_of, subject_of

_SPOTS_PER_TOMBSTONE = 2000
"""A tombstone has to fit a chunk. Further spots are left out: another machine needs to find only one."""


@dataclass(frozen=True)
class Redacted:
    """What a redaction changed, or would change."""

    records: int
    """The number of records that are masked."""
    sessions: list[str]
    """The ids of the sessions that have such records."""
    copies: list[str]
    """The ids of the sessions whose private copy is deleted, so that they can no longer be restored."""
    reach: Reach = field(default_factory=Reach)


def plan_to_redact(
    archive: Archive, copies: PrivateCopies, secret: str | None, patterns: list[str], progress: Progress
) -> Redacted:
    """Return what `redact_text` would change, and change nothing."""
    secret = _validated(secret)
    mask = _mask_for(secret, patterns)
    with archive.reading() as reader:
        streams = reader.files.streams_with_text()

    record_count = 0
    session_ids = []
    for done, stream in enumerate(streams, 1):
        with archive.writing() as writer:  # The lock keeps files from being sealed or withdrawn meanwhile.
            count = StreamMasker(writer, mask).count_records_to_mask(stream)
        record_count += count
        if count and is_session_stream(stream):
            session_ids.append(subject_of(stream))
        progress(done, len(streams))

    lost_copies = _copies_with(copies, secret) | copies.sessions().intersection(session_ids)
    return Redacted(record_count, session_ids, sorted(lost_copies))


def redact_text(
    archive: Archive, copies: PrivateCopies, secret: str | None, patterns: list[str], progress: Progress
) -> Redacted:
    """Mask a secret in the vault and the index, and withdraw the private copies that have it.

    If `secret` is None, this masks all that the built-in rules and the user's `patterns` match.
    """
    secret = _validated(secret)
    mask = _mask_for(secret, patterns)
    sessions_with_copies = copies.sessions()
    copies_with_secret = _copies_with(copies, secret)

    # The tombstones point into the unmasked files, so they are written before those files are replaced.
    if secret is not None:
        _write_tombstones_for_secret(archive, secret, copies_with_secret)
    result = redaction.redact(archive, mask, progress, drops_copies=True)

    lost_copies = copies_with_secret | sessions_with_copies.intersection(result.session_ids)
    return Redacted(result.record_count, result.session_ids, sorted(lost_copies))


def _write_tombstones_for_secret(archive: Archive, secret: str, copies_with_secret: set[str]) -> None:
    """Write the tombstones that tell other machines where a secret is, and that withdraw private copies which have it.

    A private copy can have the secret even where the archive had masked it already.
    """
    with archive.writing(check=True) as writer:
        writer.seal()  # Only a sealed file has the same path on other machines.
        withdrawal = Withdrawal(writer, archive.vault)

        streams = writer.files.streams_with_text()
        spots_by_stream: dict[str, list[ByteRange]] = defaultdict(list)
        for spot in redaction.find_spots(secret, archive.vault, streams):
            spots_by_stream[stream_of(spot.file)].append(spot)
        for stream, spots in spots_by_stream.items():
            withdrawal.write_tombstone(streams[stream], secrets=tuple(spots[:_SPOTS_PER_TOMBSTONE]))

        for session_id, space in writer.catalog.spaces_by_session().items():
            if session_id in copies_with_secret:
                withdrawal.withdraw_private_copy(space, session_id)
        archive.reconcile(writer)


def _validated(secret: str | None) -> str | None:
    """Return a secret without what pasting or piping adds to it. Raises PantheonError if its length is out of range."""
    if secret is None:
        return None
    secret = secret.strip().removeprefix("\ufeff").replace("\r\n", "\n")
    if not MIN_SECRET_CHARACTERS <= len(secret) <= MAX_SECRET_CHARACTERS:
        raise PantheonError(f"A secret must have from {MIN_SECRET_CHARACTERS} to {MAX_SECRET_CHARACTERS:,} characters.")
    return secret


def _mask_for(secret: str | None, patterns: list[str]) -> Mask:
    if secret is None:
        return Masker(patterns).mask
    return literal_masker(secret)


def _copies_with(copies: PrivateCopies, secret: str | None) -> set[str]:
    """Return the ids of the sessions whose private copy has the secret."""
    if secret is None:
        return set()
    return copies.sessions_containing(secret)
