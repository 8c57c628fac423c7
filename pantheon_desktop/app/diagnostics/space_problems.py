"""What the user should know or decide about exclusions, and about sessions that are held back or misplaced."""

from collections import defaultdict
from collections.abc import Iterator

from pantheon_desktop.app.diagnostics.problems import Problem
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.moves import likely_strays
from pantheon_desktop.projects.outgoing_gate import OutgoingGate
from pantheon_desktop.storage.archive import Reader

_NAMED = 10


def space_problems(reader: Reader, settings: Settings) -> Iterator[Problem]:
    """Yield each problem, with what to do about it."""
    for pattern in ArchiveGate(reader, settings.capture.exclude).unused_patterns():
        advice = "It names no folder here, and no project that Pantheon has seen. Compare it with `pantheon spaces`."
        yield Problem("warning", f"The exclusion “{one_line(pattern, 80)}” matches nothing", advice)
    yield from _of_held_sessions(reader, settings)
    yield from _of_strays(reader, settings)


def _of_held_sessions(reader: Reader, settings: Settings) -> Iterator[Problem]:
    held = OutgoingGate(reader, settings.capture.exclude).entangled if settings.vaults else {}
    rows = [row for row in map(reader.catalog.session, sorted(held)) if row.header.parent not in held]
    if rows:
        advice = "To send one all the same, confirm its space with `pantheon spaces --move SESSION SPACE`."
        details = [f"{row.header.id} in {row.space}, as {held[row.header.id]}" for row in rows[:_NAMED]]
        yield Problem("warning", f"Sync holds back {counted(len(rows), 'session')}", advice, details)


def _of_strays(reader: Reader, settings: Settings) -> Iterator[Problem]:
    projects: dict[str, set[str]] = defaultdict(set)
    for stray in likely_strays(reader, Masker(settings.capture.mask).mask):
        projects[reader.spaces.name_of(stray.space) or stray.space].add(stray.place.name)
    for space, names in projects.items():
        advice = f"It has sessions of {', '.join(sorted(names))}. Part them with `pantheon spaces --split`."
        yield Problem("warning", f"The space “{one_line(space, 60)}” may be more than one project", advice)
