"""Joins the best passages in a graph, and spreads relevance along its edges.

Similarities and edges are square matrices, with a row and a column for each passage.
"""

from itertools import chain

import numpy as np

from pantheon_desktop.analysis.language.terms import STOP_WORDS, WORD
from pantheon_desktop.query.retrieval.neighbours import NeighbourLink
from pantheon_desktop.query.retrieval.passages import Passage
from pantheon_desktop.query.retrieval.postings import Floats
from pantheon_desktop.query.retrieval.weights import EPSILON, GRAPH, TIES


def lexical_similarity(passages: list[Passage]) -> Floats:
    """Return the cosines of the passages' sets of words, with each word weighted by how rare it is among them."""
    word_numbers: dict[str, int] = {}
    words_by_passage = []
    for passage in passages:
        words = set(WORD.findall(passage.text.lower())) - STOP_WORDS
        words_by_passage.append([word_numbers.setdefault(word, len(word_numbers)) for word in words])

    # A sparse matrix, with an entry for each word of each passage.
    passage_of_entry = np.repeat(np.arange(len(passages)), list(map(len, words_by_passage)))
    word_of_entry = np.fromiter(chain.from_iterable(words_by_passage), int)
    squared_rarity = np.log(1 + len(passages) / np.bincount(word_of_entry)) ** 2

    # The products are taken a passage at a time. A matrix product would wake a pool of threads, which then spin.
    dot_products = np.empty((len(passages), len(passages)))
    for index, own_words in enumerate(words_by_passage):
        weights = np.zeros(len(word_numbers))
        weights[own_words] = squared_rarity[own_words]
        dot_products[index] = np.bincount(passage_of_entry, weights[word_of_entry], len(passages))

    norms = np.maximum(np.sqrt(dot_products.diagonal()), EPSILON)
    return dot_products / norms / norms[:, None]


def sequential_edges(passages: list[Passage], links: list[NeighbourLink]) -> Floats:
    """Return edges between consecutive passages of a turn, and between the passages of directly linked turns."""
    rows = np.array([passage.turn.row for passage in passages])
    starts = np.array([passage.start for passage in passages])
    ends = np.array([passage.end for passage in passages])
    is_followed_by = (rows[:, None] == rows) & (ends[:, None] == starts)
    edges = is_followed_by.astype(float)

    present_rows = set(rows.tolist())
    for earlier, later, tie in links:
        if tie != TIES.next_but_one and earlier.row in present_rows and later.row in present_rows:
            edges[np.ix_(rows == earlier.row, rows == later.row)] = 1
    return np.maximum(edges, edges.T)


def nearest_edges(similarity: Floats) -> Floats:
    """Return edges to each passage's few most similar passages. Its copies would only vote for each other."""
    without_copies = np.where(similarity > GRAPH.copy_similarity, 0, similarity)
    neighbour_count = min(GRAPH.nearest_neighbours, len(similarity))
    thresholds = np.sort(without_copies, axis=1)[:, -neighbour_count]
    return np.where(without_copies >= thresholds[:, None], np.maximum(without_copies, 0), 0)


def propagate(scores: Floats, edges: Floats) -> Floats:
    """Return the scores, each raised towards its best neighbour's.

    No score falls, since a passage with no edges may be the answer.
    """
    for _ in range(GRAPH.steps):
        best_neighbour = (np.minimum(edges, 1) * scores).max(axis=1)
        scores = scores + GRAPH.spread / GRAPH.steps * np.maximum(best_neighbour - scores, 0)
    return scores
