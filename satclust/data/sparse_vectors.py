"""Sparse coordinates, such as TF-IDF, which are never made dense as a whole."""

from functools import cached_property
from typing import Any

import numpy as np

from satclust import clock
from satclust.data.centres import squared_lengths
from satclust.data.norms import Scale
from satclust.data.space import Space
from satclust.native import Floats, Ints, frozen

_COMPONENTS = 100
_BATCH = 50_000  # pairs whose rows are gathered at a time


class SparseVectorSpace(Space):
    """Euclidean distances between the rows of a sparse matrix, shown through a `Scale`."""

    def __init__(self, x: Any, scale: Scale) -> None:
        self.n, self.x, self.scale, self._lengths = x.shape[0], x, scale, squared_lengths(x)

    @property
    def vectors(self) -> Any:
        return self.x

    @cached_property
    def embedding(self) -> Floats:
        """The leading singular directions, as in latent semantic analysis."""
        if self.x.shape[1] <= _COMPONENTS:
            return frozen(self.x.toarray())
        # Subspace iteration (Halko, Martinsson and Tropp, 2011), with the clock read between steps.
        left = np.random.default_rng(0).normal(size=(self.n, min(_COMPONENTS + 10, self.n)))
        for _ in range(5):
            clock.check()
            right = _orthonormal(self.x.T @ left)
            clock.check()
            left = self.x @ right
        axes = np.linalg.eigh(left.T @ left)[1]
        return frozen(left @ axes[:, ::-1][:, :_COMPONENTS])

    def _squares(self, a: Ints, b: Ints) -> Floats:
        squares = np.empty(len(a))
        for first in range(0, len(a), _BATCH):
            clock.check()
            part = slice(first, first + _BATCH)
            squares[part] = squared_lengths(self.x[a[part]] - self.x[b[part]])
        return squares

    def between(self, a: Ints, b: Ints) -> Floats:
        return self.scale.to_distance(np.sqrt(self._squares(a, b)))

    def block(self, rows: Ints, others: Ints) -> Floats:
        both = self._lengths[rows, None] + self._lengths[others]
        squares = both - 2 * (self.x[rows] @ self.x[others].T).toarray()
        i, j = np.nonzero(squares < 1e-3 * both)  # where the products have lost digits
        squares[i, j] = self._squares(rows[i], others[j])
        return self.scale.to_distance(np.sqrt(squares))


def _orthonormal(vectors: Floats) -> Floats:
    """A basis of the span of a few long columns."""
    values, axes = np.linalg.eigh(vectors.T @ vectors)
    kept = values >= 1e-12 * values[-1]
    return vectors @ (axes[:, kept] / np.sqrt(np.maximum(values[kept], 1e-300)))
