"""The one interface to whatever makes vectors."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vectors = NDArray[np.float32]


class Provider(Protocol):
    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row of length 1 for each text. Raises PantheonError if it cannot."""


def unit_rows(rows: ArrayLike) -> Vectors:
    matrix = np.asarray(rows, np.float32)
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), np.float32(1e-9))
