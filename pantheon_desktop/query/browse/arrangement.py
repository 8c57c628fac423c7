"""Puts sessions in the order in which the timeline shows them: by day, in lineages, with subagents below."""

import os.path
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

import msgspec

from pantheon_desktop.core.text import ELLIPSIS, one_line
from pantheon_desktop.query.browse.timeline import TimelineEntry

_LOOKALIKE_CHARACTERS = 28  # Titles that agree for this long look the same in a narrow list.
_TITLE_START_BYTES = 20  # How much of their shared start such titles keep.


@dataclass(frozen=True)
class SessionFilter:
    """The sessions that the user wants to see. A field that is None admits every session."""

    space: str | None = None
    client: str | None = None
    health: str | None = None

    def admits(self, session: TimelineEntry) -> bool:
        """Return whether a session passes the filter."""
        return (
            self.space in (None, session.space)
            and self.client in (None, session.client)
            and self.health in (None, session.health)
        )


class TimelineRow(msgspec.Struct, gc=False):
    """A row of the timeline: a session, or the heading of a day."""

    day: date | None
    """The day that the row is listed under. It is None for sessions that have no time."""
    session: TimelineEntry | None = None
    """The row's session, or None for a heading."""
    title: str = ""
    """The session's title, shortened if it looks like another session's."""
    depth: int = 0
    """0 for a main session, 1 for its subagents, and so on."""
    subagent_count: int = 0
    """How many subagents the session has."""
    is_open: bool = False
    """Whether the session's subagents are listed below it."""
    joins_above: bool = False
    """Whether the line that joins a lineage's sessions runs up from this row."""
    joins_below: bool = False
    """Whether that line runs down from this row."""


@dataclass(frozen=True)
class Arrangement:
    """The timeline's rows under one filter, with the figures that are shown around them."""

    rows: list[TimelineRow] = field(default_factory=list)
    index_by_session: dict[str, int] = field(default_factory=dict)
    """The index of each session's row, by the session's id."""
    index_by_day: dict[date | None, int] = field(default_factory=dict)
    """The index of each day's heading."""
    activity: Counter[date] = field(default_factory=Counter)
    """How many main sessions are listed under each day."""
    spaces: list[str] = field(default_factory=list)
    """The names of the spaces that the filter can choose from."""
    clients: list[str] = field(default_factory=list)
    """The clients that the filter can choose from."""
    total: int = 0
    """How many main sessions there are before filtering."""


def arrange(
    sessions: Mapping[str, TimelineEntry], session_filter: SessionFilter, open_ids: frozenset[str]
) -> Arrangement:
    """Lay out the sessions that pass a filter, newest first. `open_ids` are the sessions whose subagents are listed.

    A lineage stays together, under the day of its newest session.
    """
    main_sessions, subagents_by_parent = _separate_subagents(sessions)

    first_ids = _first_of_each_lineage(sessions)
    lineages: dict[str, list[TimelineEntry]] = defaultdict(list)
    for session in main_sessions:
        if session_filter.admits(session):
            lineages[first_ids.get(session.id, session.id)].append(session)

    builder = _RowBuilder(subagents_by_parent, _shorten_lookalike_titles(main_sessions), open_ids)
    for lineage in lineages.values():
        builder.add_lineage(lineage)

    rows = builder.rows
    return Arrangement(
        rows=rows,
        index_by_session={row.session.id: index for index, row in enumerate(rows) if row.session},
        index_by_day=builder.heading_indexes,
        activity=Counter(row.day for row in rows if row.session and row.day and row.depth == 0),
        spaces=sorted({session.space for session in main_sessions}, key=str.lower),
        clients=sorted({session.client for session in main_sessions}),
        total=len(main_sessions),
    )


def day_of(session: TimelineEntry) -> date | None:
    """Return the local date on which a session was last updated, or None if the session has no time."""
    if not session.updated_ms:
        return None
    return datetime.fromtimestamp(session.updated_ms / 1000, UTC).astimezone().date()


class _RowBuilder:
    """Collects the rows of lineages, which must be added newest first."""

    def __init__(
        self, subagents_by_parent: dict[str, list[TimelineEntry]], titles: dict[str, str], open_ids: frozenset[str]
    ) -> None:
        self.rows: list[TimelineRow] = []
        self.heading_indexes: dict[date | None, int] = {}
        self._subagents_by_parent = subagents_by_parent
        self._titles = titles
        self._open_ids = open_ids

    def add_lineage(self, lineage: list[TimelineEntry]) -> None:
        """Add a lineage's sessions, which are given newest first, and a heading if they are the first of their day."""
        day = day_of(lineage[0])
        if day not in self.heading_indexes:
            self.heading_indexes[day] = len(self.rows)
            self.rows.append(TimelineRow(day))

        last_index = len(lineage) - 1
        for index, session in enumerate(lineage):
            self._add_session(session, day, depth=0, joins_above=index > 0, joins_below=index < last_index)

    def _add_session(
        self, session: TimelineEntry, day: date | None, *, depth: int, joins_above: bool, joins_below: bool
    ) -> None:
        subagents = self._subagents_by_parent.get(session.id, ())
        row = TimelineRow(
            day=day,
            session=session,
            title=self._titles.get(session.id, session.title),
            depth=depth,
            subagent_count=len(subagents),
            is_open=session.id in self._open_ids,
            joins_above=joins_above,
            joins_below=joins_below,
        )
        self.rows.append(row)

        if row.is_open:
            # Subagents are listed oldest first. A lineage's line that runs down from their parent passes them by.
            for subagent in reversed(subagents):
                self._add_session(subagent, day, depth=depth + 1, joins_above=joins_below, joins_below=joins_below)


def _separate_subagents(
    sessions: Mapping[str, TimelineEntry],
) -> tuple[list[TimelineEntry], dict[str, list[TimelineEntry]]]:
    """Return the main sessions, and the subagents by their parent's id, all newest first.

    A subagent whose parent is not in the archive counts as a main session.
    """
    main_sessions = []
    subagents_by_parent = defaultdict(list)
    for session in sorted(sessions.values(), key=lambda session: -session.updated_ms):
        if session.parent and session.parent in sessions:
            subagents_by_parent[session.parent].append(session)
        else:
            main_sessions.append(session)
    return main_sessions, subagents_by_parent


def _first_of_each_lineage(sessions: Mapping[str, TimelineEntry]) -> dict[str, str]:
    """Return the id of each lineage's first session, by the ids of its members. Lone sessions are left out."""
    first_ids: dict[str, str] = {}
    for session in sessions.values():
        if not session.continues:
            continue

        # Walk back to a session whose lineage is known, or to the start. `visited` also stops a cycle.
        visited = {session.id}
        earliest = session
        while earliest.id not in first_ids:
            previous = sessions.get(earliest.continues or "")
            if previous is None or previous.id in visited:
                break
            earliest = previous
            visited.add(earliest.id)

        first_id = first_ids.get(earliest.id, earliest.id)
        first_ids |= dict.fromkeys(visited, first_id)
    return first_ids


def _shorten_lookalike_titles(sessions: Iterable[TimelineEntry]) -> dict[str, str]:
    """Return shorter titles, by session id, for sessions of one space whose titles start alike.

    Most of the shared start is left out, so that a narrow row shows where the titles differ.
    """
    groups: dict[tuple[str, str], list[TimelineEntry]] = defaultdict(list)
    for session in sessions:
        groups[session.space, session.title[:_LOOKALIKE_CHARACTERS].lower()].append(session)

    titles: dict[str, str] = {}
    for group in groups.values():
        if len(group) > 1:
            titles |= _shorten_shared_start(group)
    return titles


def _shorten_shared_start(sessions: list[TimelineEntry]) -> dict[str, str]:
    """Return the sessions' titles without most of the words that they all start with. Equal titles are left out."""
    full_titles = [session.title for session in sessions]
    shared_start = os.path.commonprefix(full_titles)  # noqa: RUF071 - titles are compared by character.
    shared_words, _, _ = shared_start.rpartition(" ")
    occurrences = Counter(full_titles)

    titles = {}
    for session in sessions:
        start = one_line(session.title, _TITLE_START_BYTES)
        if occurrences[session.title] == 1 and len(shared_words) > len(start):
            rest = session.title[len(shared_words) :]
            titles[session.id] = f"{start.removesuffix(ELLIPSIS)}{ELLIPSIS}{rest}"
    return titles
