"""All sessions in brief, kept up to date from the ones that changed."""

import functools
from dataclasses import dataclass, field

import msgspec

from pantheon_desktop.analysis.health.verdict import Health, state_of
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.query.context_window import expected_window, widened, with_load
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index import health
from pantheon_desktop.storage.index.titles import LineageTitles

_SQL = """
SELECT s.id, s.client, s.space, coalesce(s.title, 'Untitled'), coalesce(s.branch, ''), s.parent,
       coalesce(nullif(s.continues, ''), CAST(s.header AS TEXT) ->> 'forked_from'), coalesce(s.updated, 0), s.turns,
       s.background, iif(s.compacted_since, NULL, s.tokens), s.model, s.peak, s.window,
       (SELECT findings FROM health WHERE session = s.row ORDER BY seq DESC LIMIT 1)
FROM sessions s WHERE s.touched > ?
"""


class TimelineEntry(msgspec.Struct, frozen=True, gc=False):
    id: str
    client: str
    space: str
    title: str
    branch: str
    parent: str | None
    continues: str | None
    """The session whose handoff it began with, or that it was forked from."""
    updated: int
    """In milliseconds, or 0."""
    turns: int
    background: bool
    share: float | None
    health: Health


@dataclass(frozen=True)
class Timeline:
    sessions: dict[str, TimelineEntry] = field(default_factory=dict)
    touched: int = 0
    basis: object = None
    """All else that the briefs depend on."""


def refreshed(reader: Reader, settings: Settings, before: Timeline) -> Timeline:
    """`before` itself, if nothing has changed."""
    names = dict(reader.db.execute("SELECT id, name FROM spaces"))
    count, latest = reader.db.execute("SELECT count(*), coalesce(max(touched), 0) FROM sessions").get
    basis = (names, settings.context_windows, settings.health)
    if basis != before.basis or latest < before.touched or count < len(before.sessions):
        before = Timeline()
    elif latest == before.touched:
        return before
    expected = functools.cache(functools.partial(expected_window, overrides=settings.context_windows))
    sessions = dict(before.sessions)
    for row in reader.db.execute(_SQL, (before.touched,)):
        session, client, space, title, branch, parent, continues, updated, turns, background, tokens = row[:11]
        model, peak, recorded, findings = row[11:]
        window = widened(expected(client, model or ""), recorded, peak)
        state = state_of(with_load(health.decode(findings), tokens, "", window, settings.health))
        sessions[session] = TimelineEntry(
            *(
                session,
                client,
                names.get(space, "unknown"),
                title,
                branch,
                parent,
                None if parent else continues,
            ),
            *(updated, turns, bool(background), tokens / window.tokens if tokens else None, state),
        )
    if len(sessions) > count:  # One was forgotten, and another came.
        return refreshed(reader, settings, Timeline())
    _give_lineages_titles(reader, sessions)
    return Timeline(sessions, latest, basis)


def _give_lineages_titles(reader: Reader, sessions: dict[str, TimelineEntry]) -> None:
    """Bring every continued session's title up to date, as it changes with an earlier session's."""
    titles = LineageTitles(reader.db)
    for brief in [brief for brief in sessions.values() if brief.continues]:
        title = titles.of(brief.id).text
        if title and title != brief.title:
            sessions[brief.id] = msgspec.structs.replace(brief, title=title)
