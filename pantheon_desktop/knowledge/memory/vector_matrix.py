"""Searches vectors exactly, in a matrix in memory. At 100,000 rows that is quicker than loading a graph index."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from pantheon_desktop.query.embeddings.provider import Vectors

_REMOVED = 0
"""The scope number of a row whose vector was removed or replaced. Real scopes are numbered from 1."""
_GROWTH_SHARE = 1 / 8
_MIN_SPARE_ROWS = 64


class VectorMatrix:
    """Vectors with their keys and scopes. Rows are only appended, and a removed row stays in place, marked."""

    def __init__(self) -> None:
        self._keys: list[str] = []
        self._row_by_key: dict[str, int] = {}
        self._scope_numbers: dict[str, int] = {}
        # Both arrays have spare rows after the first len(self._keys).
        self._vectors = np.zeros((0, 0), np.float32)
        self._row_scopes = np.zeros(0, np.int32)

    def remove(self, keys: Iterable[str]) -> None:
        """Leave these keys' vectors out of every search. Unknown keys are ignored."""
        rows = [self._row_by_key[key] for key in keys if key in self._row_by_key]
        self._row_scopes[rows] = _REMOVED

    def append(self, keys: Sequence[str], scopes: Sequence[str], vectors: NDArray[np.float16]) -> None:
        """Add a row for each key. The caller must first remove any earlier vector of these keys."""
        start = len(self._keys)
        end = start + len(keys)
        if end > len(self._vectors):
            self._grow(end, width=vectors.shape[1])

        numbers = self._scope_numbers
        self._vectors[start:end] = vectors
        self._row_scopes[start:end] = [numbers.setdefault(scope, len(numbers) + 1) for scope in scopes]
        self._keys += keys
        self._row_by_key.update(zip(keys, range(start, end), strict=True))

    def nearest(self, vector: Vectors, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        """Return the keys and cosines of the nearest vectors, best first. With `scopes` None, search every scope."""
        count = len(self._keys)
        if not count or self._vectors.shape[1] != len(vector):
            return []

        row_scopes = self._row_scopes[:count]
        if scopes is None:
            is_wanted = row_scopes != _REMOVED
        else:
            numbers = [self._scope_numbers[scope] for scope in scopes if scope in self._scope_numbers]
            is_wanted = np.isin(row_scopes, numbers)

        cosines = np.where(is_wanted, self._vectors[:count] @ vector, -np.inf)
        best_rows = np.argpartition(-cosines, min(limit, count) - 1)[:limit]
        ranked_rows = best_rows[np.argsort(-cosines[best_rows])]
        return [(self._keys[row], float(cosines[row])) for row in ranked_rows if is_wanted[row]]

    def _grow(self, row_count: int, width: int) -> None:
        """Make room for `row_count` rows, and for some more, so that most appends copy nothing."""
        capacity = row_count + int(row_count * _GROWTH_SHARE) + _MIN_SPARE_ROWS
        vectors = np.zeros((capacity, width), np.float32)
        used = len(self._keys)
        if used:
            vectors[:used] = self._vectors[:used]
        self._vectors = vectors
        self._row_scopes = np.resize(self._row_scopes, capacity)
