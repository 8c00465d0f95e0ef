"""Distances that the user computed: a square or condensed matrix, or a sparse one."""

import math
from typing import Any

import numpy as np

from satclust.data.space import Space
from satclust.errors import InputError
from satclust.native import Floats, Ints, pairs
from satclust.tolerance import TOLERANCE


class CondensedSpace(Space):
    """Every distance, stored once, in the order of `scipy.spatial.distance.pdist`."""

    def __init__(self, matrix: Floats, precision: float) -> None:
        if matrix.ndim == 2:
            matrix = _condense(matrix, precision)
        self.n = (1 + math.isqrt(1 + 8 * matrix.size)) // 2
        if matrix.ndim != 1 or self.n * (self.n - 1) // 2 != matrix.size:
            raise InputError(
                f"precomputed distances of shape {matrix.shape} are neither a square matrix "
                "nor a condensed one, which has n(n-1)/2 entries"
            )
        if not (matrix >= 0).all():
            at = int(np.argmin(matrix >= 0))
            raise InputError(f"condensed distance {at} is {matrix[at]}; it must be 0 or more")
        self.values = np.append(matrix, 0.0)  # the last entry stands for the diagonal

    def between(self, a: Ints, b: Ints) -> Floats:
        low, high = np.minimum(a, b).astype(np.int64), np.maximum(a, b)
        index = low * (2 * self.n - low - 3) // 2 + high - 1
        return self.values[np.where(low == high, -1, index)]

    def matrix(self) -> Floats:
        """The condensed matrix."""
        return self.values[:-1]


class SparseSpace(Space):
    """Some distances, in either triangle or both. Absent pairs are infinitely far apart."""

    def __init__(self, matrix: Any, precision: float) -> None:
        _require_square(matrix.shape)
        self.n = matrix.shape[0]
        entries = matrix.tocsr().tocoo()
        row, column, values = entries.row, entries.col, entries.data.astype(float)
        noise = _noise(values, precision)
        wrong = ~(values >= -noise) | ((row == column) & (values > _diagonal(values, precision)))
        if wrong.any():
            at = wrong.argmax()
            raise _bad_entry(row[at], column[at], values[at])
        keys = self._key(row, column)
        order = np.argsort(keys, kind="stable")
        order = order[(row != column)[order]]
        keys, values = keys[order], np.maximum(values[order], 0)
        repeat = np.diff(keys, prepend=-1) == 0
        clash = repeat & ~np.isclose(
            values, np.roll(values, 1), max(TOLERANCE, 4 * precision), noise
        )
        if clash.any():
            at = clash.argmax()
            raise _asymmetry(keys[at] // self.n, keys[at] % self.n, values[at - 1], values[at])
        self.keys = np.append(keys[~repeat], self.n**2)  # a sentinel that no search passes
        self.values = np.append(values[~repeat], np.inf)

    def _key(self, a: Ints, b: Ints) -> Ints:
        return np.minimum(a, b).astype(np.int64) * self.n + np.maximum(a, b)

    def between(self, a: Ints, b: Ints) -> Floats:
        return self.stored(a, b)

    def stored(self, a: Ints, b: Ints) -> Floats:
        """The matrix's entry for each pair."""
        keys = self._key(a, b)
        at = np.searchsorted(self.keys, keys)
        return np.where(a == b, 0.0, np.where(self.keys[at] == keys, self.values[at], np.inf))

    def matrix(self) -> Any:
        """The upper triangle, as a sparse array."""
        from scipy.sparse import coo_array

        ends = np.divmod(self.keys[:-1], self.n)
        return coo_array((self.values[:-1], ends), shape=(self.n, self.n))

    def close_pairs(self, cutoff: float, most: int) -> Ints | None:
        if cutoff == np.inf:
            return super().close_pairs(cutoff, most)
        keys = self.keys[self.values <= cutoff]
        return pairs(np.column_stack(np.divmod(keys, self.n))) if len(keys) <= most else None

    def _spanning_edges(self) -> Ints:
        from scipy.sparse import coo_array, csgraph

        # SciPy reads a weight of 0 as no edge, so it gets ranks in place of distances.
        ranks = np.argsort(np.argsort(self.values[:-1])) + 1.0
        a, b = (ends.astype(np.int32) for ends in np.divmod(self.keys[:-1], self.n))
        forest = csgraph.minimum_spanning_tree(coo_array((ranks, (a, b)), shape=(self.n, self.n)))
        roots = np.unique(csgraph.connected_components(forest)[1], return_index=True)[1]
        bridges = np.column_stack([roots[:-1], roots[1:]])
        return pairs(np.concatenate([np.column_stack(forest.nonzero()), bridges]))


def among(matrix: Any, rows: Ints) -> Any:
    """A condensed or sparse matrix cut down to some rows."""
    from scipy.spatial.distance import squareform

    return (matrix.tocsr() if hasattr(matrix, "tocsr") else squareform(matrix))[rows][:, rows]


def grown(matrix: Any, n: int, rows: Any) -> Any:
    """A condensed or sparse matrix grown to n points, by their `rows` of distances."""
    from scipy import sparse
    from scipy.spatial.distance import squareform

    if sparse.issparse(matrix):
        new = sparse.coo_array(rows) if sparse.issparse(rows) else _known(np.asarray(rows, float))
        ends = np.append(matrix.row, new.row + matrix.shape[0]), np.append(matrix.col, new.col)
        return sparse.coo_array((np.append(matrix.data, new.data), ends), shape=(n, n))
    square = squareform(matrix)
    return np.vstack([np.hstack([square, rows[:, : len(square)].T]), rows])


def _known(distances: Floats) -> Any:
    from scipy.sparse import coo_array

    ends = np.nonzero(distances != np.inf)
    return coo_array((distances[ends], ends), shape=distances.shape)


def _condense(matrix: Floats, precision: float) -> Floats:
    _require_square(matrix.shape)
    noise = _noise(matrix, precision)
    diagonal, upper = _diagonal(matrix, precision), []
    for row, distances in enumerate(matrix):
        wrong = ~(distances >= -noise)
        wrong[row] |= distances[row] > diagonal
        if wrong.any():
            raise _bad_entry(row, wrong.argmax(), distances[wrong.argmax()])
        upper.append(np.maximum(distances[row + 1 :], 0))
    for row, distances in enumerate(upper):
        clash = ~np.isclose(distances, matrix[row + 1 :, row], max(TOLERANCE, 4 * precision), noise)
        if clash.any():
            column = row + 1 + clash.argmax()
            raise _asymmetry(row, column, matrix[row, column], matrix[column, row])
    return np.concatenate(upper)


def _largest(values: Floats) -> float:
    return float(values.max(initial=0.0, where=np.isfinite(values)))


def _noise(values: Floats, precision: float) -> float:
    """How far rounding may have moved an entry from its mirror, or below 0."""
    return max(1e-12, 4 * precision) * _largest(values)


def _diagonal(values: Floats, precision: float) -> float:
    """How far rounding may have moved a 0. Distances by dot products lose half their digits."""
    return min(math.sqrt(4 * max(precision, 1e-15)), 0.005) * _largest(values)


def _require_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        raise InputError(f"a precomputed distance matrix must be square, not of shape {shape}")


def _bad_entry(row: Any, column: Any, value: float) -> InputError:
    rule = "the diagonal must be 0" if row == column else "a distance must be 0 or more"
    shown = "NaN" if np.isnan(value) else value
    return InputError(f"the distance at row {row}, column {column} is {shown}; {rule}")


def _asymmetry(row: Any, column: Any, one: float, other: float) -> InputError:
    return InputError(
        f"the distance matrix is not symmetric: row {row}, column {column} is {one}, "
        f"but row {column}, column {row} is {other}. If distances differ by direction, pass the "
        "larger, np.maximum(D, D.T); the mean, (D + D.T) / 2; or the smaller, np.minimum(D, D.T)"
    )
