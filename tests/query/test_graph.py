import numpy as np

from pantheon_desktop.query.retrieval import graph


def test_relevance_spreads_along_edges_and_nothing_falls():
    scores = np.array([1.0, 0.1, 0.1])
    edges = np.zeros((3, 3))
    edges[0, 1] = edges[1, 0] = 1
    best, joined, alone = graph.propagate(scores, edges)
    assert (best, alone) == (1.0, 0.1)
    assert 0.1 < joined < 1.0


def test_copies_do_not_vote_for_each_other():
    similarity = np.array([[1, 0.99, 0.4], [0.99, 1, 0.4], [0.4, 0.4, 1]])
    assert graph.nearest_edges(similarity)[0].tolist() == [0, 0, 0.4]
