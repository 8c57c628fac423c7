"""Defines the interface that every source of embeddings has."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vectors = NDArray[np.float32]
"""One vector, or a matrix with a vector in each row."""

_MIN_LENGTH = np.float32(1e-9)  # Keeps a row of zeros from being divided by zero.


class Provider(Protocol):
    """Turns texts into vectors."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return a matrix with a vector of length 1 for each text, or raise PantheonError."""


def unit_rows(rows: ArrayLike) -> Vectors:
    """Return a matrix with each row scaled to length 1. A row of zeros stays as it is."""
    matrix = np.asarray(rows, np.float32)
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / np.maximum(lengths, _MIN_LENGTH)
