"""Which turns hold which terms. That is enough to weigh the terms, and to choose the turns worth reading."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import apsw
import numpy as np
from numpy.typing import NDArray

from pantheon_desktop.query.retrieval.terms import QueryTerm
from pantheon_desktop.storage.index.database import SPOKEN
from pantheon_desktop.storage.index.turns import IN_SPACE

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Place = tuple[str, int]
"""A session and one of its exchanges."""

_MOST_POSTINGS = 10_000  # A commoner word says next to nothing, so only its latest uses are read.
_TYPICAL_TURN_BYTES = 1500
_OUTPUT_SHARE = 0.35  # What was said in a session tells more about it than what its tools printed.
_ROW, _SESSION, _EXCHANGE, _LENGTH, _SPOKEN, _TIME = _COLUMNS = range(6)


class Scores:
    """From 0 to 1, by sorted keys."""

    def __init__(self, keys: Integers, scores: Floats) -> None:
        self._keys, self._scores = np.append(keys, -1), np.append(scores / scores.max(initial=1e-9), 0)

    def of(self, keys: Integers) -> Floats:
        at = np.searchsorted(self._keys[:-1], keys)
        return self._scores[at] * (self._keys[at] == keys)


@dataclass(frozen=True)
class Postings:
    idf: Floats
    """By term. One that is not in the space counts as the rarest."""
    rows: Integers
    """The turns with any term. The next four fields are in this order."""
    scores: Floats
    spoken: NDArray[np.bool_]
    times: Floats
    places: Integers
    """Each as one number, with its session's row in the upper half."""
    session_rows: dict[str, int]
    session_scores: Scores
    exchange_scores: Scores

    def numbered(self, places: Iterable[Place]) -> Integers:
        return np.array([self.session_rows.get(session, 0) << 32 | exchange for session, exchange in places])


def session_of(places: Integers) -> Integers:
    return places >> 32


def read_postings(db: apsw.Connection, terms: list[QueryTerm], space: str | None) -> Postings:
    scope = list(db.execute(f"SELECT row, id, turns FROM sessions s WHERE {IN_SPACE}", {"space": space}))
    sizes = {row: turns for row, _, turns in scope}
    lists = [_hits(db, term, space, _MOST_POSTINGS) for term in terms]
    frequency = np.array([len(hits) for hits in lists])
    idf = _idf(np.maximum(frequency, 1), max(1, sum(sizes.values()))) * [term.weight for term in terms]

    hits, term_of_hit = np.concatenate(lists), np.repeat(np.arange(len(terms)), frequency)
    rows, first, turn_of_hit = np.unique(hits[:, _ROW], return_index=True, return_inverse=True)
    turns = hits[first]
    # A long turn holds many words by chance. Gently, as one deep line of it may be all that is wanted.
    scores = np.bincount(turn_of_hit, idf[term_of_hit], len(rows)) / (1 + 0.15 * _bulk(turns))
    return Postings(
        idf=idf,
        rows=rows,
        scores=scores,
        spoken=turns[:, _SPOKEN].astype(bool),
        times=turns[:, _TIME].astype(float),
        places=_places(turns),
        session_rows={name: row for row, name, _ in scope},
        session_scores=_session_scores(hits, term_of_hit, idf, sizes),
        exchange_scores=_exchange_scores(hits, term_of_hit, idf),
    )


def turns_with_phrase(db: apsw.Connection, phrase: str, space: str | None, limit: int) -> list[int]:
    """Common words in an uncommon order are as telling as a rare word, but no one term's postings show it."""
    return _hits(db, QueryTerm((phrase.replace('"', " ").replace("\0", " "),)), space, limit)[:, _ROW].tolist()


def _hits(db: apsw.Connection, term: QueryTerm, space: str | None, limit: int) -> Integers:
    sql = (
        f"SELECT t.row, t.session, t.exchange, t.length, {SPOKEN}, coalesce(t.time, 0) "
        "FROM words CROSS JOIN turns t ON t.row = words.rowid WHERE words MATCH :query "
        f"AND +t.session IN (SELECT row FROM sessions s WHERE {IN_SPACE}) "
        f"ORDER BY words.rowid DESC LIMIT {limit}"
    )
    found = db.execute(sql, {"query": term.query, "space": space}) if term.forms else ()
    return np.fromiter(chain.from_iterable(found), np.int64).reshape(-1, len(_COLUMNS))


def _idf(frequency: Floats | Integers, total: int) -> Floats:
    return np.log(1 + (total - frequency + 0.5) / (frequency + 0.5))


def _bulk(hits: Integers) -> Floats:
    return np.log1p(hits[:, _LENGTH] / _TYPICAL_TURN_BYTES)


def _session_scores(hits: Integers, term_of_hit: Integers, idf: Floats, sizes: dict[int, int]) -> Scores:
    """BM25 with a whole session as the document."""
    sessions, session_of_hit = np.unique(hits[:, _SESSION], return_inverse=True)
    counts = np.zeros((len(sessions), len(idf)))
    np.add.at(counts, (session_of_hit, term_of_hit), np.where(hits[:, _SPOKEN], 1, _OUTPUT_SHARE))
    turns = np.array([sizes[session] for session in sessions.tolist()])
    saturation = 0.6 + 0.6 * turns * len(turns) / max(1, turns.sum())
    rarity = _idf(np.minimum(counts, 1).sum(axis=0), len(sizes))
    return Scores(sessions, (rarity * counts / (counts + saturation[:, None])).sum(axis=1))


def _exchange_scores(hits: Integers, term_of_hit: Integers, idf: Floats) -> Scores:
    """How much of the question an exchange covers, between all of its turns."""
    keys, exchange_of_hit = np.unique(_places(hits), return_inverse=True)
    best = np.zeros((len(keys), len(idf)))
    strength = np.where(hits[:, _SPOKEN], 1, _OUTPUT_SHARE) / (1 + 0.3 * _bulk(hits))
    np.maximum.at(best, (exchange_of_hit, term_of_hit), strength)
    return Scores(keys, best @ idf)


def _places(hits: Integers) -> Integers:
    return hits[:, _SESSION] << 32 | hits[:, _EXCHANGE]
