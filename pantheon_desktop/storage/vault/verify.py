"""Checks a vault's files against the vault format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pantheon_desktop.core import records
from pantheon_desktop.storage.vault.store import (
    Vault,
    holds_records,
    is_intact,
    is_sealed,
    lines_with_offsets,
    part_path,
    session_stream,
    stream_of,
    subject_of,
)


@dataclass(frozen=True)
class Fault:
    """Something that is wrong with one file."""

    path: str
    problem: str
    """The rest of a sentence that starts with the path, such as "is committed, but missing"."""


@dataclass
class Verification:
    """The result of checking a vault."""

    files: int
    """The number of files that were checked."""
    faults: list[Fault]
    """The faults that remain."""
    repaired: list[Fault] = field(default_factory=list)
    """The faults that were found and repaired."""


def verify(
    vault: Vault, committed: Iterable[str], is_withdrawn: Callable[[str], bool], progress: Callable[[int, int], None]
) -> Verification:
    """Check every chunk, part and journal, and that each `committed` path is either present or withdrawn."""
    present = {*vault.sealed_files(), *vault.record_files()}

    def is_accounted_for(path: str) -> bool:
        return path in present or is_withdrawn(path)

    faults = []
    for done, path in enumerate(sorted(present), 1):
        problem = _first_problem(vault, path, is_accounted_for)
        if problem:
            faults.append(Fault(path, problem))
        progress(done, len(present))

    for path in committed:
        if is_sealed(path) and not is_accounted_for(path):
            faults.append(Fault(path, "is committed, but missing"))
    return Verification(len(present), faults)


def _first_problem(vault: Vault, path: str, is_accounted_for: Callable[[str], bool]) -> str | None:
    """Return the first thing that is wrong with a file, or None if the file is sound."""
    content = vault.read(path)
    if is_sealed(path) and not is_intact(path, content):
        return "has changed since it was written"
    if not holds_records(path):
        return None

    stream = stream_of(path)
    session_id = subject_of(stream)
    needs_header = stream == session_stream(session_id)
    for number, (_, line) in enumerate(lines_with_offsets(content), 1):
        try:
            record = records.decode(line)
        except ValueError as error:
            return f"has a damaged record on line {number}: {error}"

        is_header = isinstance(record, records.Session) and record.id == session_id
        if number == 1 and needs_header and not is_header:
            return "does not start with its session's record"

        parts = record.parts if isinstance(record, records.Turn) else ()
        if not all(is_accounted_for(part_path(session_id, name)) for name in parts):
            return f"lacks part of the text of the turn on line {number}"
    return None
