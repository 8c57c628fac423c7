"""Checks a vault against its format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pantheon_desktop import records
from pantheon_desktop.errors import PantheonError
from pantheon_desktop.vault.history import History
from pantheon_desktop.vault.store import Vault, content_hash, is_sealed, part_path, session_stream, stream_of


@dataclass(frozen=True)
class Fault:
    path: str
    problem: str


@dataclass(frozen=True)
class Verification:
    files: int
    faults: list[Fault]


def verify(vault: Vault, is_withdrawn: Callable[[str], bool], progress: Callable[[int, int], None]) -> Verification:
    paths = sorted({*vault.sealed_files(), *vault.record_files()})
    present = set(paths)
    faults = []
    for done, path in enumerate(paths, 1):
        if problem := next(_problems(vault, path, present), None):
            faults.append(Fault(path, problem))
        progress(done, len(paths))
    try:
        history = History(vault.root)
        history.check()
        missing = (path for path in history.committed_files() if is_sealed(path) and path not in present)
        faults += [Fault(path, "is committed, but missing") for path in missing if not is_withdrawn(path)]
    except PantheonError as error:
        faults.append(Fault(".git", str(error)))
    return Verification(len(paths), faults)


def _problems(vault: Vault, path: str, present: set[str]) -> Iterator[str]:
    if is_sealed(path) and content_hash(vault.read(path)) not in path.rpartition("/")[2]:
        yield "has changed since it was written"
    if not path.endswith(".jsonl"):
        return
    stream = stream_of(path)
    session_id = stream.rpartition("/")[2]
    for number, (_, line) in enumerate(vault.lines(path), 1):
        try:
            record = records.decode(line)
        except ValueError as error:
            yield f"has a damaged record on line {number}: {error}"
            continue
        is_header = isinstance(record, records.Session) and record.id == session_id
        if number == 1 and stream == session_stream(session_id) and not is_header:
            yield "does not start with its session's record"
        if isinstance(record, records.Turn) and any(part_path(session_id, n) not in present for n in record.parts):
            yield f"lacks part of the text of turn {record.id}"
