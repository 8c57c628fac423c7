"""Keeps a short entry for every session, and brings the entries up to date by reading only the changed sessions."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from pantheon_desktop.analysis.health.verdict import Health, health_state
from pantheon_desktop.core.settings import HealthSettings, Settings
from pantheon_desktop.query.context_window import ContextWindow, expected_window, resolve_window, with_load_finding
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.catalog import SessionBrief


class TimelineEntry(msgspec.Struct, frozen=True, gc=False):
    """The few facts about a session that the timeline shows."""

    id: str
    client: str
    space: str
    """The name of the session's space."""
    title: str
    branch: str
    parent: str | None
    """The id of the session that this session is a subagent of."""
    continues: str | None
    """The id of the session whose handoff this session began with, or that it was forked from."""
    updated_ms: int
    """When the session was last updated, in milliseconds since 1970, or 0 if that is not known."""
    turns: int
    background: bool
    context_share: float | None
    """The share of the window that the context fills, where 1 is full, or None if that is not known."""
    health: Health


class _Inputs(NamedTuple):
    """All that the entries depend on, apart from the sessions themselves."""

    space_names: dict[str, str]
    context_windows: dict[str, int]
    health: HealthSettings


@dataclass(frozen=True)
class Timeline:
    """The entries of all sessions at one moment. `Timeline()` is the empty timeline from which to start."""

    sessions: dict[str, TimelineEntry] = field(default_factory=dict)
    """The entries, by session id."""
    change_stamp: int = 0
    """The index's stamp of the latest change to a session that the entries include."""
    inputs: _Inputs | None = None


def refresh_timeline(reader: Reader, settings: Settings, previous: Timeline) -> Timeline:
    """Return the timeline as it is now, which is `previous` itself if nothing has changed."""
    inputs = _Inputs(reader.spaces.names(), settings.context_windows, settings.health)
    revision = reader.catalog.revision()
    stamp_went_back = revision.touched < previous.change_stamp
    has_fewer_sessions = revision.sessions < len(previous.sessions)
    if inputs != previous.inputs or stamp_went_back or has_fewer_sessions:
        previous = Timeline()
    elif revision.touched == previous.change_stamp:
        return previous

    # Thousands of sessions share a few clients and models.
    cached_expected_window = functools.cache(functools.partial(expected_window, overrides=inputs.context_windows))
    entries = dict(previous.sessions)
    for session in reader.catalog.changed_since(previous.change_stamp):
        expected = cached_expected_window(session.client, session.model or "")
        entries[session.id] = _build_entry(session, expected, inputs)

    if len(entries) > revision.sessions:  # A session was forgotten, and a new session hid that from the count.
        return refresh_timeline(reader, settings, Timeline())
    _update_lineage_titles(reader, entries)
    return Timeline(entries, revision.touched, inputs)


def _build_entry(session: SessionBrief, expected: ContextWindow, inputs: _Inputs) -> TimelineEntry:
    window = resolve_window(expected, session.window, session.peak)
    findings = with_load_finding(session.findings, session.tokens, turn_id="", window=window, limits=inputs.health)
    return TimelineEntry(
        id=session.id,
        client=session.client,
        space=inputs.space_names.get(session.space_id, "unknown"),
        title="Untitled" if session.title is None else session.title,
        branch=session.branch or "",
        parent=session.origins.parent,
        continues=session.origins.predecessor,
        updated_ms=session.updated_ms or 0,
        turns=session.turns,
        background=bool(session.background),
        context_share=session.tokens / window.tokens if session.tokens else None,
        health=health_state(findings),
    )


def _update_lineage_titles(reader: Reader, entries: dict[str, TimelineEntry]) -> None:
    """Update the title of each session that continues another, as the title can change with an earlier session's."""
    lineages = reader.lineages
    continuing = [entry for entry in entries.values() if entry.continues]
    for entry in continuing:
        title = lineages.title(entry.id).text
        if title and title != entry.title:
            entries[entry.id] = msgspec.structs.replace(entry, title=title)
