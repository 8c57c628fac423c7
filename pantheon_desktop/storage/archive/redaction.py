"""Masks text throughout the archive, and tells other machines which text without saying it."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec

from pantheon_desktop.core.records import Spot
from pantheon_desktop.storage.archive.archive import Archive, Progress
from pantheon_desktop.storage.archive.record_masking import Redaction
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.vault.store import Vault, subject_of

SHORTEST_SECRET, LONGEST_SECRET = 6, 20_000


class Masked(NamedTuple):
    records: int
    sessions: list[str]


def redact(
    archive: Archive,
    mask: Callable[[str], str],
    progress: Progress,
    *,
    only: Callable[[str, str], bool] = lambda stream, space: True,
    drops_copies: bool = False,
) -> Masked:
    """Rewrite the files that a mask changes. It touches no history and no remote, and does not take the sync lock."""
    with archive.writing(check=True) as writer:
        writer.seal()
        streams = {stream: space for stream, space in writer.files.streams_with_text().items() if only(stream, space)}
    changed = {}
    for done, (stream, space) in enumerate(streams.items(), 1):
        with archive.writing() as writer:  # A turn for each, so that capture carries on.
            if records := Redaction(writer, archive.vault, mask).redact(stream, space):
                changed[stream] = records
                if drops_copies and stream.startswith("sessions/"):
                    Withdrawal(writer, archive.vault).bury(space, uncopied=(subject_of(stream),))
                archive.take_in(writer)
        progress(done, len(streams))
    return Masked(sum(changed.values()), [subject_of(stream) for stream in changed if stream.startswith("sessions/")])


def spots_of(secret: str, vault: Vault, streams: Mapping[str, str]) -> Iterator[tuple[str, Spot]]:
    """Yield one place of a secret in each sealed file that has it, with the file's space."""
    texts = (secret, json.dumps(secret, ensure_ascii=False)[1:-1])  # The second is how a tool's call has it.
    in_a_chunk = [msgspec.json.encode(text)[1:-1] for text in texts]
    for stream, space in streams.items():
        for path in vault.sealed_files(stream):
            content = vault.read(path)
            spellings = in_a_chunk if path.endswith(".jsonl") else [text.encode() for text in texts]
            if spelling := next((one for one in spellings if one in content), None):
                start = content.index(spelling)
                yield space, Spot(file=path, start=start, end=start + len(spelling))


def secrets_at(spots: Iterable[Spot], vault: Vault) -> set[str]:
    """Return the texts at these spots, in those of the files that this machine still has."""
    found = set()
    for spot in spots:
        with contextlib.suppress(FileNotFoundError, ValueError):
            raw = vault.read(spot.file)[spot.start : spot.end]
            found.add(msgspec.json.decode(b'"%s"' % raw, type=str) if spot.file.endswith(".jsonl") else raw.decode())
    return {text for text in found if SHORTEST_SECRET <= len(text.strip()) <= LONGEST_SECRET}
