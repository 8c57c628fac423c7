"""A graph of the best passages, over which relevance spreads."""

from itertools import chain

import numpy as np

from pantheon_desktop.query.retrieval.neighbours import NEXT_BUT_ONE, NeighbourLink
from pantheon_desktop.query.retrieval.passages import Passage
from pantheon_desktop.query.retrieval.postings import Floats
from pantheon_desktop.query.retrieval.question import STOP_WORDS, WORD

_NEAREST = 3
_STEPS = 3
_SPREAD = 0.15


def lexical_similarity(passages: list[Passage]) -> Floats:
    """The cosine of their sets of words, weighted by how rare each is among them."""
    columns: dict[str, int] = {}
    words = [
        [columns.setdefault(word, len(columns)) for word in set(WORD.findall(passage.text.lower())) - STOP_WORDS]
        for passage in passages
    ]
    row = np.repeat(np.arange(len(words)), list(map(len, words)))
    column = np.fromiter(chain.from_iterable(words), int)
    squares = np.log(1 + len(passages) / np.bincount(column)) ** 2
    # Sparse, a passage at a time. A matrix product would wake a pool of threads, which then spin.
    products = np.empty((len(words), len(words)))
    for at, own in enumerate(words):
        weights = np.zeros(len(columns))
        weights[own] = squares[own]
        products[at] = np.bincount(row, weights[column], len(words))
    lengths = np.maximum(np.sqrt(products.diagonal()), 1e-9)
    return products / lengths / lengths[:, None]


def sequential_edges(passages: list[Passage], links: list[NeighbourLink]) -> Floats:
    rows = np.array([passage.turn.row for passage in passages])
    starts, ends = np.array([(passage.start, passage.end) for passage in passages]).T
    edges = ((rows[:, None] == rows) & (ends[:, None] == starts)).astype(float)
    present = set(rows.tolist())
    for earlier, later, tie in links:
        if tie != NEXT_BUT_ONE and earlier.row in present and later.row in present:
            edges[np.ix_(rows == earlier.row, rows == later.row)] = 1
    return np.maximum(edges, edges.T)


def nearest_edges(similarity: Floats) -> Floats:
    """Each passage's few most similar ones, apart from its own copies, which would only vote for each other."""
    others = np.where(similarity > 0.9, 0, similarity)
    threshold = np.sort(others, axis=1)[:, -min(_NEAREST, len(others))]
    return np.where(others >= threshold[:, None], np.maximum(others, 0), 0)


def propagate(scores: Floats, edges: Floats) -> Floats:
    """A passage rises towards the best that it is joined to, and never falls: one with no edges may be the answer."""
    for _ in range(_STEPS):
        best_neighbour = (np.minimum(edges, 1) * scores).max(axis=1)
        scores = scores + _SPREAD / _STEPS * np.maximum(best_neighbour - scores, 0)
    return scores
