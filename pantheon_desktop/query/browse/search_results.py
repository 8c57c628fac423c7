"""Turns what the search box finds into the rows of its list: sessions, exact hits and ranked passages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from pantheon_desktop.analysis.language.terms import terms
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.ids import ID_LENGTH, ID_PATTERN
from pantheon_desktop.core.text import ELLIPSIS, one_line
from pantheon_desktop.query.browse.matches import MATCHES_NOTHING
from pantheon_desktop.query.browse.timeline import TimelineEntry
from pantheon_desktop.query.browse.transcript import KIND_LABELS
from pantheon_desktop.query.views import Hit

# A citation with any punctuation around it, such as `[abcde23456#fghij]`. The turn's id may be a prefix.
_CITATION = re.compile(rf"\W*({ID_PATTERN}#[a-z2-7]{{1,{ID_LENGTH}}})\W*")

_MAX_TITLE_RESULTS = 4
_SEARCHED_BYTES = 2000  # How far into a text its first match is looked for.
_CHARACTERS_BEFORE_MATCH = 36
_MAX_SNIPPET_CHARACTERS = 240


@dataclass(frozen=True)
class SearchResult:
    """One row in the list of search results."""

    session: str
    turn: str | None
    """The id of the turn that was found, or None if the result is a whole session."""
    speaker: str
    """The row's label, such as "You", "Agent" or "Session"."""
    time: datetime | None
    text: str
    highlight_spans: tuple[tuple[int, int], ...]
    """The start and the end of each part of `text` to highlight."""
    transcript_highlight: str
    """The text to highlight in the transcript when the result is opened."""


def parse_citation_query(query: str) -> str | None:
    """Return the citation that a query consists of, or None if the query is anything else."""
    match = _CITATION.fullmatch(query.lower())
    return match[1] if match else None


def suits_ranked_search(query: str) -> bool:
    """Return whether a query is a question or has several words, so that ranked passages can help to answer it."""
    has_several_words = len(query.split()) > 1
    ends_in_question_mark = query.rstrip().endswith(("?", "？"))
    may_lack_spaces = not query.isascii()  # As between the words of Chinese or Japanese.
    return has_several_words or ends_in_question_mark or may_lack_spaces


def title_results(query: str, sessions: Mapping[str, TimelineEntry], space: str | None) -> list[SearchResult]:
    """Return the newest few sessions whose title contains the query, or whose id is the query.

    `space` is a space's name, or None for all spaces.
    """
    wanted = query.strip().lower()
    in_space = (session for session in sessions.values() if space in (None, session.space))
    matching = [session for session in in_space if wanted in session.title.lower() or wanted == session.id]
    matching.sort(key=lambda session: -session.updated_ms)

    results = []
    for session in matching[:_MAX_TITLE_RESULTS]:
        updated = datetime.fromtimestamp(session.updated_ms / 1000, UTC)
        results.append(_build_result(session.id, "Session", updated, session.title, phrases=[wanted]))
    return results


def hit_result(hit: Hit, query: str) -> SearchResult:
    """Return the result for a hit of an exact search."""
    speaker = KIND_LABELS[hit.kind]
    if hit.abandoned:
        speaker += ", rewound"
    query_on_one_line = " ".join(query.split())
    return _build_result(hit.citation, speaker, hit.time, hit.text, phrases=[query_on_one_line], in_transcript=query)


def passage_result(citation: str, speaker: str, time: datetime | None, text: str, question: str) -> SearchResult:
    """Return the result for a ranked passage. The words that the passage shares with the question are highlighted."""
    question_terms = terms(question)
    distinct_words = dict.fromkeys(re.findall(r"\w+", text))
    shared_words = [word for word in distinct_words if not question_terms.isdisjoint(terms(word))]
    first_shared_word = shared_words[0] if shared_words else ""

    label = "You" if speaker.lower() == "user" else speaker[:1].upper() + speaker[1:]
    return _build_result(citation, label, time, text, phrases=shared_words, in_transcript=first_shared_word)


def _build_result(
    citation: str, speaker: str, time: datetime | None, text: str, *, phrases: list[str], in_transcript: str = ""
) -> SearchResult:
    """Return a result that highlights `phrases` in its own text, and `in_transcript` once it is opened."""
    pattern = _any_of(phrases)
    snippet = _snippet(text, pattern)
    spans = tuple(match.span() for match in pattern.finditer(snippet))
    session_id, turn_id = Citation.parse(citation)
    return SearchResult(session_id, turn_id or None, speaker, time, snippet, spans, in_transcript)


def _any_of(phrases: list[str]) -> re.Pattern[str]:
    """Return a pattern that matches any of the phrases in either case, and prefers the longest."""
    longest_first = sorted(phrases, key=len, reverse=True)
    alternatives = "|".join(map(re.escape, longest_first))
    return re.compile(alternatives, re.IGNORECASE) if alternatives else MATCHES_NOTHING


def _snippet(text: str, pattern: re.Pattern[str]) -> str:
    """Return a line of the text that starts shortly before the first match, as a row has room for only two lines."""
    line = one_line(text, _SEARCHED_BYTES)
    match = pattern.search(line)
    if match and match.start() > _CHARACTERS_BEFORE_MATCH:
        start = match.start() - _CHARACTERS_BEFORE_MATCH
        next_space = line.find(" ", start, match.start())
        if next_space >= 0:
            start = next_space + 1
        line = ELLIPSIS + line[start:]
    return line[:_MAX_SNIPPET_CHARACTERS]
