"""All sessions in brief, kept up to date from the ones that changed."""

import functools
from dataclasses import dataclass, field

import msgspec

from pantheon_desktop.analysis.health.verdict import Health, health_state
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.query.context_window import expected_window, widened, with_load
from pantheon_desktop.storage.archive import Reader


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
    """Return the timeline as it is now, which is `before` itself if nothing has changed."""
    space_names = reader.spaces.names()
    revision = reader.catalog.revision()
    basis = (space_names, settings.context_windows, settings.health)
    if basis != before.basis or revision.touched < before.touched or revision.sessions < len(before.sessions):
        before = Timeline()
    elif revision.touched == before.touched:
        return before

    expected = functools.cache(functools.partial(expected_window, overrides=settings.context_windows))
    sessions = dict(before.sessions)
    for brief in reader.catalog.changed_since(before.touched):
        window = widened(expected(brief.client, brief.model or ""), brief.window, brief.peak)
        sessions[brief.id] = TimelineEntry(
            id=brief.id,
            client=brief.client,
            space=space_names.get(brief.space_id, "unknown"),
            title="Untitled" if brief.title is None else brief.title,
            branch=brief.branch or "",
            parent=brief.origins.parent,
            continues=brief.origins.predecessor,
            updated=brief.updated_ms or 0,
            turns=brief.turns,
            background=bool(brief.background),
            share=brief.tokens / window.tokens if brief.tokens else None,
            health=health_state(with_load(brief.findings, brief.tokens, "", window, settings.health)),
        )
    if len(sessions) > revision.sessions:  # One was forgotten, and another came.
        return refreshed(reader, settings, Timeline())
    _give_lineages_titles(reader, sessions)
    return Timeline(sessions, revision.touched, basis)


def _give_lineages_titles(reader: Reader, sessions: dict[str, TimelineEntry]) -> None:
    """Bring every continued session's title up to date, as it changes with an earlier session's."""
    lineages = reader.lineages
    for brief in [brief for brief in sessions.values() if brief.continues]:
        title = lineages.title(brief.id).text
        if title and title != brief.title:
            sessions[brief.id] = msgspec.structs.replace(brief, title=title)
