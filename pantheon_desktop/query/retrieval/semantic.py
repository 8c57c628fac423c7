"""Embeds the passages of prompts and replies, and compares their vectors with a question's."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pantheon_desktop.query.embeddings.provider import Provider, Vectors, unit_rows
from pantheon_desktop.query.embeddings.store import PassageVectors
from pantheon_desktop.query.retrieval.passages import Passage, boundaries
from pantheon_desktop.query.retrieval.weights import SEEDS
from pantheon_desktop.storage.archive import Progress, Reader
from pantheon_desktop.storage.index.database import SPOKEN, Flag
from pantheon_desktop.storage.index.turns import IN_SPACE, Pointer

LAYOUT = 1
"""Raise this when passages are cut or mixed differently, so that they are embedded again."""

# A passage means little without its turn, and a turn without the turn that it answers. So this share of each of those
# two is mixed into the passage's stored vector.
_CONTEXT_SHARE = 0.2
_TEXTS_PER_REQUEST = 32
_MAX_PASSAGES_PER_TURN = 64  # A turn with more is a pasted log.
_TURNS_PER_BLOCK = 2000  # Vectors are compared in blocks, so that memory does not grow with the archive.
_BACKGROUND_RANK = 200  # The passage of this rank shows how near an unrelated passage can be.
_MIN_SIMILARITY_RANGE = 1e-6

_IS_EMBEDDABLE = f"t.row IN (SELECT row FROM turns WHERE {SPOKEN}) AND NOT t.flags & {Flag.ECHO | Flag.COPY}"

_PassageId = tuple[str, int]
"""A turn's id, and the offset at which the passage starts."""


def unembedded_turns(reader: Reader, store: PassageVectors) -> list[Pointer]:
    """Return the prompts and replies that have no vectors yet: the newest sessions first, and each in order."""
    embedded = store.turn_ids()
    turns = reader.turns.pointers(f"{_IS_EMBEDDABLE} ORDER BY s.updated DESC, s.row, t.seq")
    return [turn for turn in turns if turn.id not in embedded]


def embed_turns(
    reader: Reader, store: PassageVectors, provider: Provider, turns: list[Pointer], progress: Progress
) -> None:
    """Embed the passages of each turn, and store their vectors."""
    for done, (pointer, turn) in enumerate(reader.turns.read(turns), 1):
        edges = boundaries(turn.text, turn.kind)[: _MAX_PASSAGES_PER_TURN + 1]
        passage_vectors = _embed_passages(provider, turn.text, edges)
        turn_vector = passage_vectors.mean(axis=0)

        answered = _answered_turn(reader, pointer)
        answered_vector = store.turn_vector(answered.id) if answered else None
        context = turn_vector if answered_vector is None else turn_vector + answered_vector

        store.add(turn.id, edges[:-1], passage_vectors + _CONTEXT_SHARE * context, turn_vector)
        progress(done, len(turns))


def _embed_passages(provider: Provider, text: str, edges: list[int]) -> Vectors:
    """Return a vector for each passage between the edges. A blank passage is sent as a dash."""
    texts = [text[start:end].strip() or "-" for start, end in itertools.pairwise(edges)]
    requests = (texts[first : first + _TEXTS_PER_REQUEST] for first in range(0, len(texts), _TEXTS_PER_REQUEST))
    return np.concatenate([provider.embed(request) for request in requests])


def _answered_turn(reader: Reader, turn: Pointer) -> Pointer | None:
    """Return the last thing that the other side said before this turn."""
    condition = f"""t.row = (
        SELECT row FROM turns
        WHERE session = (SELECT row FROM sessions WHERE id = ?) AND {SPOKEN} AND seq < ? AND kind != ?
        ORDER BY seq DESC LIMIT 1
    )"""
    return next(iter(reader.turns.pointers(condition, turn.session, turn.seq, turn.kind)), None)


class SemanticSearch:
    """Measures how near each spoken passage in a space is to one question.

    `centre` is what all of the archive's vectors have in common, and is taken away before vectors are compared.
    """

    def __init__(
        self, reader: Reader, store: PassageVectors, centre: Vectors, question: Vectors, space: str | None
    ) -> None:
        self._store = store
        self._centre = centre
        # The centre is of vectors with two shares of context mixed in, which the question's vector lacks.
        [self._question] = unit_rows([question - centre / (1 + 2 * _CONTEXT_SHARE)])

        rows_by_id = _embeddable_rows(reader, space)
        nearest = heapq.nlargest(_BACKGROUND_RANK, self._similarities(list(rows_by_id)))
        self._best_similarity = nearest[0][0] if nearest else 0.0
        # In a small space even the last passage may be a good one.
        self._background_similarity = nearest[-1][0] if len(nearest) == _BACKGROUND_RANK else 0.0

        self.nearest_starts: dict[str, set[int]] = defaultdict(set)
        """The offsets of the nearest passages, by the id of their turn."""
        for similarity, (turn_id, start) in nearest[: SEEDS.by_meaning]:
            if similarity > self._background_similarity:
                self.nearest_starts[turn_id].add(start)
        self.nearest_turns = reader.turns.at_rows([rows_by_id[turn_id] for turn_id in self.nearest_starts])

    def vectors(self, passages: list[Passage]) -> Vectors:
        """Return each passage's vector, which is all zeros for a passage that was not embedded."""
        turn_ids = list({passage.turn.id for passage in passages})
        passage_ids, stored = self._store.centred_passages(turn_ids, self._centre)
        positions = {passage_id: index for index, passage_id in enumerate(passage_ids)}

        zeros = np.zeros((1, len(self._centre)), np.float32)
        stored_then_zeros = np.concatenate([stored, zeros])
        return stored_then_zeros[[positions.get((passage.turn.id, passage.start), -1) for passage in passages]]

    def nearness(self, vectors: Vectors) -> Vectors:
        """Return each vector's nearness to the question: 1 for the nearest passage, and 0 for an unrelated one."""
        similarity_range = max(self._best_similarity - self._background_similarity, _MIN_SIMILARITY_RANGE)
        return np.clip((vectors @ self._question - self._background_similarity) / similarity_range, 0, 1)

    def _similarities(self, turn_ids: list[str]) -> Iterator[tuple[float, _PassageId]]:
        for first in range(0, len(turn_ids), _TURNS_PER_BLOCK):
            passage_ids, vectors = self._store.centred_passages(
                turn_ids[first : first + _TURNS_PER_BLOCK], self._centre
            )
            yield from zip((vectors @ self._question).tolist(), passage_ids, strict=True)


def _embeddable_rows(reader: Reader, space: str | None) -> dict[str, int]:
    """Return the row of each prompt and reply in the space that can have vectors, by the turn's id."""
    sql = f"SELECT t.id, t.row FROM turns t JOIN sessions s ON s.row = t.session WHERE {IN_SPACE} AND {_IS_EMBEDDABLE}"
    return dict(reader.db.execute(sql, {"space": space}))
