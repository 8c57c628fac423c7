"""Defines the source of memories' vectors, which is the user's embedding model or else hashed features."""

import functools
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pantheon_desktop.analysis.language.features import features
from pantheon_desktop.query.embeddings.provider import Provider, Vectors, unit_rows

_DIMENSIONS = 256
_CACHED_TERMS = 4096
_SIGN_BIT = 1 << 31


class Embedder(NamedTuple):
    """A provider of vectors, with the name that identifies its vectors."""

    name: str
    """When the name changes, every memory is embedded again."""
    provider: Provider
    withheld_spaces: Callable[[], set[str]] = set
    """Returns the ids of the spaces whose text the provider may not be sent. Their memories match by words alone."""


class HashedFeatures:
    """A provider that needs no model.

    A term is represented by its runs of three characters, so a typo or another form of the term is still near it.
    """

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return a unit vector for each text."""
        return unit_rows([_text_vector(text) for text in texts])


MODEL_FREE_EMBEDDER = Embedder("hashed features 2", HashedFeatures())


def _text_vector(text: str) -> Vectors:
    vector = np.zeros(_DIMENSIONS, np.float32)
    for term in features(text):
        vector += _term_vector(term)
    return vector


@functools.lru_cache(maxsize=_CACHED_TERMS)
def _term_vector(term: str) -> Vectors:
    """Hash the whole term and each of its trigrams to a dimension and a sign, and return their scaled sum."""
    padded = f"^{term}$"
    trigrams = [padded[start : start + 3] for start in range(len(term))]
    pieces = [padded, *trigrams]

    vector = np.zeros(_DIMENSIONS, np.float32)
    for piece in pieces:
        digest = zlib.crc32(piece.encode())
        vector[digest % _DIMENSIONS] += 1 if digest & _SIGN_BIT else -1
    return vector / np.float32(np.sqrt(len(pieces)))
