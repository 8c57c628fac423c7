"""Reads which turns hold which terms. That is enough to weigh the terms, and to choose the turns worth reading."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import apsw
import numpy as np
from numpy.typing import NDArray

from pantheon_desktop.query.retrieval.terms import QueryTerm
from pantheon_desktop.query.retrieval.weights import EPSILON, POSTINGS
from pantheon_desktop.storage.index.database import SPOKEN
from pantheon_desktop.storage.index.turns import IN_SPACE

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
ExchangeId = tuple[str, int]
"""A session's id, and the number of one of its exchanges."""

_MAX_POSTINGS = 10_000  # A commoner word says next to nothing, so only its latest uses are read.
_EXCHANGE_BITS = 32  # An exchange's key is one number: its session's row, above this many bits for the exchange.

# A hit is one turn that holds one term. Hits are the rows of an array with these columns.
_ROW = 0
_SESSION = 1
_EXCHANGE = 2
_LENGTH = 3
_IS_SPOKEN = 4
_TIME = 5
_COLUMN_COUNT = 6


class ScoreTable:
    """Scores for some sorted keys, scaled so that the best is 1. Any other key scores 0."""

    def __init__(self, keys: Integers, scores: Floats) -> None:
        # An extra entry answers for keys that sort after all the others.
        self._keys = np.append(keys, -1)
        self._scores = np.append(scaled_to_one(scores), 0)

    def of(self, keys: Integers) -> Floats:
        """Return the score of each key."""
        positions = np.searchsorted(self._keys[:-1], keys)
        return np.where(self._keys[positions] == keys, self._scores[positions], 0.0)


@dataclass(frozen=True)
class Postings:
    """What the index says of a question's terms."""

    idf: Floats
    """The weighted rarity of each term. A term that is not in the space counts as the rarest."""

    # These have one entry for each turn with any of the terms.
    rows: Integers
    scores: Floats
    is_spoken: NDArray[np.bool_]
    times: Floats
    exchange_keys: Integers

    session_rows: dict[str, int]
    """The row of each session in the space, by id."""
    session_scores: ScoreTable
    """By the session's row."""
    exchange_scores: ScoreTable
    """By the exchange's key."""

    def keys_of(self, exchanges: Iterable[ExchangeId]) -> Integers:
        """Return the key of each exchange."""
        rows = self.session_rows
        return np.array([rows.get(session, 0) << _EXCHANGE_BITS | exchange for session, exchange in exchanges])


def session_rows_of(exchange_keys: Integers) -> Integers:
    """Return the row of each exchange's session."""
    return exchange_keys >> _EXCHANGE_BITS


def scaled_to_one(scores: Floats) -> Floats:
    """Return the scores divided by the best of them."""
    return scores / scores.max(initial=EPSILON)


def read_postings(db: apsw.Connection, terms: list[QueryTerm], space: str | None) -> Postings:
    """Return the postings of the terms in one space, or with None in all spaces. There must be at least one term."""
    sessions = list(db.execute(f"SELECT row, id, turns FROM sessions s WHERE {IN_SPACE}", {"space": space}))
    turn_counts = {row: turn_count for row, _, turn_count in sessions}

    hits_by_term = [_read_hits(db, term, space, _MAX_POSTINGS) for term in terms]
    frequencies = np.array([len(hits) for hits in hits_by_term])
    total_turns = max(1, sum(turn_counts.values()))
    idf = _idf(np.maximum(frequencies, 1), total_turns) * [term.weight for term in terms]

    hits = np.concatenate(hits_by_term)
    term_of_hit = np.repeat(np.arange(len(terms)), frequencies)
    rows, first_hit_of_turn, turn_of_hit = np.unique(hits[:, _ROW], return_index=True, return_inverse=True)
    turns = hits[first_hit_of_turn]
    rarity_of_turn = np.bincount(turn_of_hit, idf[term_of_hit], len(rows))

    return Postings(
        idf=idf,
        rows=rows,
        scores=rarity_of_turn / (1 + POSTINGS.turn_length_penalty * _log_length(turns)),
        is_spoken=turns[:, _IS_SPOKEN].astype(bool),
        times=turns[:, _TIME].astype(float),
        exchange_keys=_exchange_keys(turns),
        session_rows={session_id: row for row, session_id, _ in sessions},
        session_scores=_score_sessions(hits, term_of_hit, len(terms), turn_counts),
        exchange_scores=_score_exchanges(hits, term_of_hit, idf),
    )


def turns_with_phrase(db: apsw.Connection, phrase: str, space: str | None, limit: int) -> list[int]:
    """Return the rows of the latest turns that have the phrase.

    Common words in an uncommon order say as much as a rare word, but no single term's postings show them.
    """
    quotable = phrase.replace('"', " ").replace("\0", " ")
    return _read_hits(db, QueryTerm((quotable,)), space, limit)[:, _ROW].tolist()


def _read_hits(db: apsw.Connection, term: QueryTerm, space: str | None, limit: int) -> Integers:
    """Return the latest hits of a term."""
    sql = (
        f"SELECT t.row, t.session, t.exchange, t.length, {SPOKEN}, coalesce(t.time, 0) "
        "FROM words CROSS JOIN turns t ON t.row = words.rowid WHERE words MATCH :query "
        f"AND +t.session IN (SELECT row FROM sessions s WHERE {IN_SPACE}) "
        f"ORDER BY words.rowid DESC LIMIT {limit}"
    )
    rows = db.execute(sql, {"query": term.query, "space": space}) if term.forms else ()
    return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, _COLUMN_COUNT)


def _idf(frequencies: Floats | Integers, total: int) -> Floats:
    """Return BM25's inverse document frequency."""
    return np.log(1 + (total - frequencies + 0.5) / (frequencies + 0.5))


def _log_length(hits: Integers) -> Floats:
    return np.log1p(hits[:, _LENGTH] / POSTINGS.typical_turn_bytes)


def _speech_weights(hits: Integers) -> Floats:
    return np.where(hits[:, _IS_SPOKEN], 1, POSTINGS.tool_turn)


def _exchange_keys(hits: Integers) -> Integers:
    return hits[:, _SESSION] << _EXCHANGE_BITS | hits[:, _EXCHANGE]


def _score_sessions(hits: Integers, term_of_hit: Integers, term_count: int, turn_counts: dict[int, int]) -> ScoreTable:
    """Score the sessions by BM25, with a whole session as the document. `turn_counts` is by the session's row."""
    sessions, session_of_hit = np.unique(hits[:, _SESSION], return_inverse=True)
    counts = np.zeros((len(sessions), term_count))
    np.add.at(counts, (session_of_hit, term_of_hit), _speech_weights(hits))

    lengths = np.array([turn_counts[session] for session in sessions.tolist()])
    relative_lengths = lengths * len(lengths) / max(1, lengths.sum())
    saturation = POSTINGS.session_saturation + POSTINGS.session_saturation_by_length * relative_lengths

    sessions_with_term = np.minimum(counts, 1).sum(axis=0)
    idf = _idf(sessions_with_term, len(turn_counts))
    return ScoreTable(sessions, (idf * counts / (counts + saturation[:, None])).sum(axis=1))


def _score_exchanges(hits: Integers, term_of_hit: Integers, idf: Floats) -> ScoreTable:
    """Score each exchange by how much of the question it covers, between all of its turns."""
    keys, exchange_of_hit = np.unique(_exchange_keys(hits), return_inverse=True)
    strengths = _speech_weights(hits) / (1 + POSTINGS.exchange_length_penalty * _log_length(hits))

    best_strengths = np.zeros((len(keys), len(idf)))
    np.maximum.at(best_strengths, (exchange_of_hit, term_of_hit), strengths)
    return ScoreTable(keys, best_strengths @ idf)
