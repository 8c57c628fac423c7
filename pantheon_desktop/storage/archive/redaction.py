"""Redacts text throughout the archive, and tells other machines where a secret was without repeating the secret."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import msgspec

from pantheon_desktop.core.records import ByteRange
from pantheon_desktop.storage.archive.archive import Archive, Progress
from pantheon_desktop.storage.archive.record_masking import Mask, StreamMasker
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.vault.store import Vault, holds_records, is_session_stream, subject_of

MIN_SECRET_CHARACTERS = 6
MAX_SECRET_CHARACTERS = 20_000


class RedactionResult(NamedTuple):
    """What a redaction changed."""

    record_count: int
    session_ids: list[str]


def redact(
    archive: Archive,
    mask: Mask,
    progress: Progress,
    *,
    only: Callable[[str, str], bool] = lambda stream, space: True,
    drops_copies: bool = False,
) -> RedactionResult:
    """Rewrite the files that a mask changes. This touches no git history and no remote, and takes no sync lock.

    `only` is given each stream and its space's id, and says whether to redact the stream. `drops_copies` also withdraws
    the private copy of each session that changes.
    """
    with archive.writing(check=True) as writer:
        writer.seal()
        streams = {stream: space for stream, space in writer.files.streams_with_text().items() if only(stream, space)}

    record_count = 0
    session_ids = []
    for done, (stream, space) in enumerate(streams.items(), 1):
        with archive.writing() as writer:  # Each stream has its own transaction, so that capture carries on.
            changed_count = StreamMasker(writer, mask).redact(stream, space)
            if changed_count:
                record_count += changed_count
                if is_session_stream(stream):
                    session_ids.append(subject_of(stream))
                    if drops_copies:
                        Withdrawal(writer, archive.vault).withdraw_private_copy(space, subject_of(stream))
                archive.reconcile(writer)
        progress(done, len(streams))
    return RedactionResult(record_count, session_ids)


def find_spots(secret: str, vault: Vault, streams: Iterable[str]) -> Iterator[ByteRange]:
    """Yield one position of a secret for each sealed file of these streams that has the secret."""
    as_in_a_tool_call = json.dumps(secret, ensure_ascii=False)[1:-1]  # A tool call's text is itself JSON.
    texts = (secret, as_in_a_tool_call)
    spellings_in_parts = [text.encode() for text in texts]
    spellings_in_chunks = [msgspec.json.encode(text)[1:-1] for text in texts]

    for stream in streams:
        for path in vault.sealed_files(stream):
            content = vault.read(path)
            spellings = spellings_in_chunks if holds_records(path) else spellings_in_parts
            for spelling in spellings:
                start = content.find(spelling)
                if start >= 0:
                    yield ByteRange(file=path, start=start, end=start + len(spelling))
                    break


def secrets_at(spots: Iterable[ByteRange], vault: Vault) -> set[str]:
    """Return the secrets at these spots, in the files that this machine still has.

    Spots come from other machines, so a text that is too short or too long to be a secret is left out.
    """
    secrets = set()
    for spot in spots:
        with contextlib.suppress(FileNotFoundError, ValueError):
            text = _text_at(spot, vault)
            if MIN_SECRET_CHARACTERS <= len(text.strip()) <= MAX_SECRET_CHARACTERS:
                secrets.add(text)
    return secrets


def _text_at(spot: ByteRange, vault: Vault) -> str:
    content = vault.read(spot.file)[spot.start : spot.end]
    if holds_records(spot.file):  # The spot lies inside a JSON string.
        return msgspec.json.decode(b'"%s"' % content, type=str)
    return content.decode()
