"""Learned vectors in retrieval: made for spoken passages, and compared with a question's."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pantheon_desktop.query.embeddings.provider import Provider, Vectors, unit_rows
from pantheon_desktop.query.embeddings.store import PassageVectors
from pantheon_desktop.query.retrieval.passages import Passage, boundaries
from pantheon_desktop.storage.archive import Progress, Reader
from pantheon_desktop.storage.index.database import SPOKEN, Flag
from pantheon_desktop.storage.index.turns import IN_SPACE, Pointer

LAYOUT = 1
"""Raised when passages are cut or mixed differently, so that they are embedded again."""

_EMBEDDED = f"t.row IN (SELECT row FROM turns WHERE {SPOKEN}) AND NOT t.flags & {Flag.ECHO | Flag.COPY}"
_CONTEXT_SHARE = 0.2
_TEXTS_A_REQUEST = 32
_MOST_PASSAGES_A_TURN = 64  # More than this is a pasted log.
_TURNS_A_BLOCK = 2000
_SEEDS = 80
_BACKGROUND_RANK = 200


def unembedded(reader: Reader, store: PassageVectors) -> list[Pointer]:
    """Newest sessions first, each in order."""
    done = store.turn_ids()
    turns = reader.turns.pointers(f"{_EMBEDDED} ORDER BY s.updated DESC, s.row, t.seq")
    return [turn for turn in turns if turn.id not in done]


def embed(reader: Reader, store: PassageVectors, provider: Provider, turns: list[Pointer], progress: Progress) -> None:
    for done, (pointer, turn) in enumerate(reader.turns.read(turns), 1):
        edges = boundaries(turn.text, turn.kind)[: _MOST_PASSAGES_A_TURN + 1]
        texts = [turn.text[start:end].strip() or "-" for start, end in itertools.pairwise(edges)]
        requests = (texts[at : at + _TEXTS_A_REQUEST] for at in range(0, len(texts), _TEXTS_A_REQUEST))
        passages = np.concatenate([provider.embed(request) for request in requests])
        whole = passages.mean(axis=0)
        # A passage means little without its turn, and a turn without the one that it answers.
        answered = _answered(reader, pointer)
        before = store.whole(answered.id) if answered else None
        context = whole if before is None else whole + before
        store.add(turn.id, edges[:-1], passages + _CONTEXT_SHARE * context, whole)
        progress(done, len(turns))


def _answered(reader: Reader, turn: Pointer) -> Pointer | None:
    rows = f"SELECT row FROM turns WHERE session = (SELECT row FROM sessions WHERE id = ?) AND {SPOKEN} AND seq < ?"
    latest = f"t.row = ({rows} AND kind != ? ORDER BY seq DESC LIMIT 1)"
    return next(iter(reader.turns.pointers(latest, turn.session, turn.seq, turn.kind)), None)


class SemanticSearch:
    """How near each spoken passage in a space is to one question."""

    def __init__(
        self, reader: Reader, store: PassageVectors, centre: Vectors, question: Vectors, space: str | None
    ) -> None:
        self._store = store
        self._centre = centre
        self._question = unit_rows([question - centre / (1 + 2 * _CONTEXT_SHARE)])[0]
        scope = f"SELECT t.id, t.row FROM turns t JOIN sessions s ON s.row = t.session WHERE {IN_SPACE} AND {_EMBEDDED}"
        rows = dict(reader.db.execute(scope, {"space": space}))
        nearest = heapq.nlargest(_BACKGROUND_RANK, self._similarities(list(rows)))
        self.best = nearest[0][0] if nearest else 0.0
        # In a small space even the last passage may be a good one.
        self._background = nearest[-1][0] if len(nearest) == _BACKGROUND_RANK else 0.0
        self.starts: dict[str, set[int]] = defaultdict(set)
        """The offsets of the nearest passages, by turn."""
        for similarity, (turn_id, start) in nearest[:_SEEDS]:
            if similarity > self._background:
                self.starts[turn_id].add(start)
        self.turns = reader.turns.at_rows([rows[turn_id] for turn_id in self.starts])

    def vectors(self, passages: list[Passage]) -> Vectors:
        """All zeros for a passage that has none."""
        keys, matrix = self._store.passages(list({passage.turn.id for passage in passages}), self._centre)
        position = {key: at for at, key in enumerate(keys)}
        with_none = np.concatenate([matrix, np.zeros((1, len(self._centre)), np.float32)])
        return with_none[[position.get((passage.turn.id, passage.start), -1) for passage in passages]]

    def nearness(self, vectors: Vectors) -> Vectors:
        """From 0, no nearer than the run of the archive, to 1, the nearest."""
        spread = max(self.best - self._background, 1e-6)
        return np.clip((vectors @ self._question - self._background) / spread, 0, 1)

    def _similarities(self, turn_ids: list[str]) -> Iterator[tuple[float, tuple[str, int]]]:
        for at in range(0, len(turn_ids), _TURNS_A_BLOCK):  # In blocks, so that memory does not grow with the archive.
            keys, matrix = self._store.passages(turn_ids[at : at + _TURNS_A_BLOCK], self._centre)
            yield from zip((matrix @ self._question).tolist(), keys, strict=True)
