"""Puts sessions in the order in which the timeline shows them: by day, in chains, with subagents below."""

import os.path
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

import msgspec

from pantheon_desktop.core.text import ELLIPSIS, one_line
from pantheon_desktop.query.browse.timeline import TimelineEntry

_ALIKE = 28
"""Titles that agree for this many characters look the same in a narrow list."""


@dataclass(frozen=True)
class Filter:
    space: str | None = None
    client: str | None = None
    health: str | None = None

    def admits(self, brief: TimelineEntry) -> bool:
        return (
            self.space in (None, brief.space)
            and self.client in (None, brief.client)
            and self.health in (None, brief.health)
        )


class Row(msgspec.Struct, gc=False):
    """A session, or without one the heading of a day."""

    day: date | None
    session: TimelineEntry | None = None
    title: str = ""
    depth: int = 0
    subagents: int = 0
    is_open: bool = False
    joins_above: bool = False
    joins_below: bool = False
    """Whether the chain's line runs on from this row."""


@dataclass(frozen=True)
class Arrangement:
    rows: list[Row] = field(default_factory=list)
    position: dict[str, int] = field(default_factory=dict)
    days: dict[date | None, int] = field(default_factory=dict)
    """The row of each day's heading."""
    activity: Counter[date] = field(default_factory=Counter)
    spaces: list[str] = field(default_factory=list)
    clients: list[str] = field(default_factory=list)
    total: int = 0
    """Main sessions, before the filter."""


def arrange(sessions: Mapping[str, TimelineEntry], wanted: Filter, opened: frozenset[str]) -> Arrangement:
    """A lineage stays together, under the day of its newest session."""
    main: list[TimelineEntry] = []
    children: dict[str, list[TimelineEntry]] = defaultdict(list)
    for brief in sorted(sessions.values(), key=lambda brief: -brief.updated):
        (children[brief.parent or ""] if brief.parent in sessions else main).append(brief)
    titles, roots = _telling_titles(main), _roots(sessions)
    chains: dict[str, list[TimelineEntry]] = defaultdict(list)
    for brief in filter(wanted.admits, main):
        chains[roots.get(brief.id, brief.id)].append(brief)

    def nested(brief: TimelineEntry, day: date | None, depth: int, above: bool, below: bool) -> Iterator[Row]:
        subagents, is_open = children.get(brief.id, ()), brief.id in opened
        yield Row(day, brief, titles.get(brief.id, brief.title), depth, len(subagents), is_open, above, below)
        for child in reversed(subagents) if is_open else ():
            yield from nested(child, day, depth + 1, below, below)

    rows: list[Row] = []
    days: dict[date | None, int] = {}
    for chain in chains.values():
        day = day_of(chain[0])
        if day not in days:
            days[day] = len(rows)
            rows.append(Row(day))
        for at, brief in enumerate(chain):
            rows += nested(brief, day, 0, at > 0, at < len(chain) - 1)
    return Arrangement(
        rows,
        {row.session.id: at for at, row in enumerate(rows) if row.session},
        days,
        Counter(row.day for row in rows if row.session and row.day and not row.depth),
        sorted({brief.space for brief in main}, key=str.lower),
        sorted({brief.client for brief in main}),
        len(main),
    )


def day_of(brief: TimelineEntry) -> date | None:
    return datetime.fromtimestamp(brief.updated / 1000, UTC).astimezone().date() if brief.updated else None


def _roots(sessions: Mapping[str, TimelineEntry]) -> dict[str, str]:
    """The first session of each one's lineage."""
    roots: dict[str, str] = {}
    for start in (brief for brief in sessions.values() if brief.continues):
        path, brief = {start.id}, start
        while brief.id not in roots and brief.continues in sessions and brief.continues not in path:
            brief = sessions[brief.continues or ""]
            path.add(brief.id)
        roots |= dict.fromkeys(path, roots.get(brief.id, brief.id))
    return roots


def _telling_titles(briefs: Iterable[TimelineEntry]) -> dict[str, str]:
    """Shorten the shared start of titles that look alike in one space, so that a narrow row shows where they differ."""
    groups: dict[tuple[str, str], list[TimelineEntry]] = defaultdict(list)
    for brief in briefs:
        groups[brief.space, brief.title[:_ALIKE].lower()].append(brief)
    titles = {}
    for group in (group for group in groups.values() if len(group) > 1):
        common = len(os.path.commonprefix([brief.title for brief in group]).rpartition(" ")[0])  # noqa: RUF071
        times = Counter(brief.title for brief in group)
        for brief in group:
            start = one_line(brief.title, 20)
            if times[brief.title] == 1 and common > len(start):
                titles[brief.id] = f"{start.removesuffix(ELLIPSIS)}{ELLIPSIS}{brief.title[common:]}"
    return titles
