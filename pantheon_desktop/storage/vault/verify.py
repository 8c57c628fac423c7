"""Checks a vault against its format."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from pantheon_desktop.core import records
from pantheon_desktop.storage.vault.store import (
    Vault,
    is_intact,
    is_sealed,
    lines_of,
    part_path,
    session_stream,
    stream_of,
)


@dataclass(frozen=True)
class Fault:
    path: str
    problem: str


@dataclass
class Verification:
    files: int
    faults: list[Fault]
    """What is still wrong."""
    repaired: list[Fault] = field(default_factory=list)


def verify(
    vault: Vault, committed: Iterable[str], is_withdrawn: Callable[[str], bool], progress: Callable[[int, int], None]
) -> Verification:
    paths = sorted({*vault.sealed_files(), *vault.record_files()})
    present = set(paths)
    faults = []
    for done, path in enumerate(paths, 1):
        if problem := next(_problems(vault, path, lambda part: part in present or is_withdrawn(part)), None):
            faults.append(Fault(path, problem))
        progress(done, len(paths))
    missing = (path for path in committed if is_sealed(path) and path not in present and not is_withdrawn(path))
    return Verification(len(paths), faults + [Fault(path, "is committed, but missing") for path in missing])


def _problems(vault: Vault, path: str, is_accounted_for: Callable[[str], bool]) -> Iterator[str]:
    content = vault.read(path)
    if is_sealed(path) and not is_intact(path, content):
        yield "has changed since it was written"
    if not path.endswith(".jsonl"):
        return
    stream = stream_of(path)
    session_id = stream.rpartition("/")[2]
    for number, (_, line) in enumerate(lines_of(content), 1):
        try:
            record = records.decode(line)
        except ValueError as error:
            yield f"has a damaged record on line {number}: {error}"
            continue
        is_header = isinstance(record, records.Session) and record.id == session_id
        if number == 1 and stream == session_stream(session_id) and not is_header:
            yield "does not start with its session's record"
        parts = record.parts if isinstance(record, records.Turn) else ()
        if not all(is_accounted_for(part_path(session_id, name)) for name in parts):
            yield f"lacks part of the text of the turn on line {number}"
