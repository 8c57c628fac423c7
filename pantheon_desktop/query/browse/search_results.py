"""What the search box finds, in the form of a list."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from pantheon_desktop.analysis.language.terms import terms
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.ids import ID_PATTERN
from pantheon_desktop.core.text import ELLIPSIS, one_line
from pantheon_desktop.query.browse.timeline import TimelineEntry
from pantheon_desktop.query.browse.transcript import NAMES
from pantheon_desktop.query.views import Hit

_CITATION = re.compile(rf"\W*({ID_PATTERN}#[a-z2-7]{{1,10}})\W*")
_BEFORE_THE_MATCH = 36
_TITLES = 4


@dataclass(frozen=True)
class Result:
    session: str
    turn: str | None
    speaker: str
    time: datetime | None
    text: str
    marks: tuple[tuple[int, int], ...]
    """The start and the end of each part of the text to highlight."""
    seek: str
    """What to highlight in the transcript."""


def citation_in(query: str) -> str | None:
    match = _CITATION.fullmatch(query.lower())
    return match[1] if match else None


def is_a_question(query: str) -> bool:
    """Or at least more than one word, for which ranked passages can help where the exact text is nowhere."""
    return len(query.split()) > 1 or query.rstrip().endswith(("?", "？")) or not query.isascii()


def sessions_titled(query: str, sessions: Mapping[str, TimelineEntry], space: str | None) -> list[Result]:
    wanted = query.strip().lower()
    fitting = (
        b for b in sessions.values() if space in (None, b.space) and (wanted in b.title.lower() or wanted == b.id)
    )
    return [
        _result(f"{brief.id}#", "Session", datetime.fromtimestamp(brief.updated / 1000, UTC), brief.title, [wanted])
        for brief in sorted(fitting, key=lambda brief: -brief.updated)[:_TITLES]
    ]


def of_a_hit(hit: Hit, query: str) -> Result:
    speaker = NAMES[hit.kind] + ", rewound" * hit.abandoned
    return _result(hit.citation, speaker, hit.time, hit.text, [" ".join(query.split())], seek=query)


def of_a_passage(citation: str, speaker: str, time: datetime | None, text: str, question: str) -> Result:
    wanted = terms(question)
    words = [word for word in dict.fromkeys(re.findall(r"\w+", text)) if not wanted.isdisjoint(terms(word))]
    speaker = "You" if speaker.lower() == "user" else speaker[:1].upper() + speaker[1:]
    return _result(citation, speaker, time, text, words, seek="".join(words[:1]))


def _result(citation: str, speaker: str, time: datetime | None, text: str, words: list[str], seek: str = "") -> Result:
    """The text starts shortly before its first match, as only two lines of it are shown."""
    text = one_line(text, 2000)
    pattern = re.compile("|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)", re.IGNORECASE)
    first = pattern.search(text)
    if first and first.start() > _BEFORE_THE_MATCH:
        start = first.start() - _BEFORE_THE_MATCH
        text = ELLIPSIS + text[max(start, text.find(" ", start, first.start()) + 1) :]
    text = text[:240]
    session, turn = Citation.parse(citation)
    return Result(session, turn or None, speaker, time, text, tuple(m.span() for m in pattern.finditer(text)), seek)
