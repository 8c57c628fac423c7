"""All sessions in brief, kept up to date from the ones that changed."""

import functools
import re
from dataclasses import dataclass, field

import msgspec

from pantheon_desktop.archive import Reader
from pantheon_desktop.context import expected_window, widened, with_load
from pantheon_desktop.health.verdict import Health, state_of
from pantheon_desktop.index import health
from pantheon_desktop.settings import Settings

_SQL = """
SELECT s.id, s.client, s.space, coalesce(s.title, 'Untitled'), coalesce(s.latest, ''), s.parent,
       coalesce(s.continues, CAST(s.header AS TEXT) ->> 'forked_from'), coalesce(s.updated, 0), s.turns,
       s.background, iif(s.compacted_since, NULL, s.tokens), s.model, s.peak, s.window,
       (SELECT findings FROM health WHERE session = s.row ORDER BY seq DESC LIMIT 1)
FROM sessions s WHERE s.touched > ?
"""


_PREAMBLE = re.compile(
    r"(?i)^(?:/[\w:-]+ +(?=.{20}))?(?:(?:ok(?:ay)?|alright|so|hey|hi|now|and|please|(?:can|could|would) you|help me"
    r"|i(?:'d like| want| need)(?: you)? to)[,.!]? +)*"
)
_FOLDERS = re.compile(r"(?<!\S)[@'\"]?[\w.~-]*(?:/[\w.-]+)+/(?=[\w-]+\.\w)")


class Brief(msgspec.Struct, frozen=True, gc=False):
    id: str
    client: str
    space: str
    title: str
    latest: str
    """The start of its last prompt."""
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
    sessions: dict[str, Brief] = field(default_factory=dict)
    touched: int = 0
    basis: object = None
    """All else that the briefs depend on."""


@functools.lru_cache(maxsize=1000)
def headline(title: str) -> str:
    """A prompt as a title: without "ok, can you", and with files by their names, so that what differs comes early."""
    short = _FOLDERS.sub("", _PREAMBLE.sub("", title, count=1)) if title else ""
    first = short.partition(" ")[0]
    return (short[0].upper() + short[1:] if first.isalpha() and first.islower() else short) or title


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
        session, client, space, title, last, parent, continues, updated, turns, background, tokens = row[:11]
        model, peak, recorded, findings = row[11:]
        window = widened(expected(client, model or ""), recorded, peak)
        state = state_of(with_load(health.decode(findings), tokens, "", window, settings.health))
        sessions[session] = Brief(
            *(
                session,
                client,
                names.get(space, "unknown"),
                headline(title),
                headline(last),
                parent,
                None if parent else continues,
            ),
            *(updated, turns, bool(background), tokens / window.tokens if tokens else None, state),
        )
    if len(sessions) > count:  # One was forgotten, and another came.
        return refreshed(reader, settings, Timeline())
    return Timeline(sessions, latest, basis)
