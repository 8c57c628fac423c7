"""Finds problems with spaces: exclusions that match nothing, sessions that are held back, and misjoined projects."""

from collections import defaultdict
from collections.abc import Iterator

from pantheon_desktop.app.diagnostics.problems import MAX_SPACE_NAME_BYTES, Problem
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.moves import likely_strays
from pantheon_desktop.projects.outgoing_gate import OutgoingGate
from pantheon_desktop.storage.archive import Reader

_MAX_LISTED_SESSIONS = 10
_MAX_PATTERN_BYTES = 80


def find_space_problems(reader: Reader, settings: Settings) -> Iterator[Problem]:
    """Yield what the user should know or decide about their spaces and exclusions."""
    yield from _check_exclusions(reader, settings)
    yield from _check_held_sessions(reader, settings)
    yield from _check_joined_projects(reader, settings)


def _check_exclusions(reader: Reader, settings: Settings) -> Iterator[Problem]:
    for pattern in ArchiveGate(reader, settings.capture.exclude).unused_patterns():
        title = f"The exclusion “{one_line(pattern, _MAX_PATTERN_BYTES)}” matches nothing"
        advice = "It names no folder here, and no project that Pantheon has seen. Compare it with `pantheon spaces`."
        yield Problem("warning", title, advice)


def _check_held_sessions(reader: Reader, settings: Settings) -> Iterator[Problem]:
    """Report the sessions that sync holds back. A subagent that is held with its parent is not listed."""
    if not settings.vaults:
        return
    reasons = OutgoingGate(reader, settings.capture.exclude).entangled
    held_sessions = [reader.catalog.session(session_id) for session_id in sorted(reasons)]
    sessions = [session for session in held_sessions if session.header.parent not in reasons]
    if not sessions:
        return

    advice = "To send a session anyway, confirm its space with `pantheon spaces --move SESSION SPACE`."
    details = [
        f"{session.header.id} in {session.space}, as {reasons[session.header.id]}"
        for session in sessions[:_MAX_LISTED_SESSIONS]
    ]
    yield Problem("warning", f"Sync holds back {counted(len(sessions), 'session')}", advice, details)


def _check_joined_projects(reader: Reader, settings: Settings) -> Iterator[Problem]:
    """Report each space that has sessions which seem to belong to another project."""
    projects_by_space: dict[str, set[str]] = defaultdict(set)
    for stray in likely_strays(reader, Masker(settings.capture.mask).mask):
        space_name = reader.spaces.name_of(stray.space) or stray.space
        projects_by_space[space_name].add(stray.place.name)

    for space_name, projects in projects_by_space.items():
        title = f"The space “{one_line(space_name, MAX_SPACE_NAME_BYTES)}” may be more than one project"
        advice = (
            f"It has sessions of {', '.join(sorted(projects))}. "
            "Separate them in the window with Settings > Spaces > Split, or with `pantheon spaces --split`."
        )
        yield Problem("warning", title, advice)
