"""Where memories' vectors come from: the user's embedding model, or else hashed features."""

import functools
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pantheon_desktop.analysis.language.features import features
from pantheon_desktop.query.embeddings.provider import Provider, Vectors, unit_rows

_DIMENSIONS = 256


class Embedder(NamedTuple):
    name: str
    """When it changes, every memory is embedded again."""
    provider: Provider
    barred: Callable[[], set[str]] = set
    """It gives the spaces of which the provider may be sent nothing. Their memories are matched by words alone."""


class HashedFeatures:
    """Each term counts by its runs of three characters, so that a typo or another form of it is still near."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        return unit_rows([sum(map(_of_a_term, features(text)), np.zeros(_DIMENSIONS, np.float32)) for text in texts])


MODEL_FREE = Embedder("hashed features 2", HashedFeatures())


@functools.lru_cache(maxsize=4096)
def _of_a_term(term: str) -> Vectors:
    vector, padded = np.zeros(_DIMENSIONS, np.float32), f"^{term}$"
    for piece in (padded, *(padded[at : at + 3] for at in range(len(term)))):
        digest = zlib.crc32(piece.encode())
        vector[digest % _DIMENSIONS] += 1 if digest >> 31 else -1
    return vector / np.float32(np.sqrt(len(term) + 1))
