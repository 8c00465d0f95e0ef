"""The questions that the engine asks about distances, answered for any dissimilarity."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust import clock
from satclust.native import Floats, Ints, frozen, ints, pairs
from satclust.tolerance import QUARTER

_BLOCK = 500_000  # distances computed between two checks of the time limit
_LANDMARKS = 32


class Tree(NamedTuple):
    """A minimum spanning tree, shortest edge first."""

    edges: Ints
    lengths: Floats

    @classmethod
    def of(cls, edges: Ints, lengths: Floats) -> "Tree":
        order = np.argsort(lengths)
        return cls(edges[order], lengths[order])


class Space(ABC):
    """Distances between the points, which are named by row.

    A subclass supplies `between`. The scans here assume no triangle inequality and hold only a
    block of distances at a time. Their `cutoff` is exact: callers apply the tolerance.
    """

    n: int
    #: The relative precision of the numbers that the user gave, if it is less than a double's.
    precision = 0.0
    #: Whether the triangle inequality is known to hold.
    triangular = False
    #: Whether the distances are of negative type: their roots are Euclidean.
    negative_type = False
    #: Coordinates in which they are the Euclidean distances, if they are that.
    euclidean: Floats | None = None
    _farthest = ints([])
    _partial_tree: tuple[bytes, Tree] | None = None

    def slack(self, limit: float) -> float:
        """How far the rounding of the input may have moved a distance that was meant as `limit`."""
        return min(self.precision * limit, QUARTER) if limit < np.inf else 0.0

    @abstractmethod
    def between(self, a: Ints, b: Ints) -> Floats:
        """The distance from each row of `a` to the matching row of `b`."""

    def distance(self, a: int, b: int) -> float:
        """The distance between two rows."""
        return float(self.between(ints([a]), ints([b]))[0])

    def block(self, rows: Ints, others: Ints) -> Floats:
        """All distances from `rows` to `others`, of shape (len(rows), len(others))."""
        a, b = np.repeat(rows, len(others)), np.tile(others, len(rows))
        return self.between(a, b).reshape(len(rows), len(others))

    def table(self, rows: Ints, others: Ints, dtype: type = float) -> Floats:
        """Like `block`, for one of any size."""
        table: Floats = np.empty((len(rows), len(others)), dtype)
        step = max(_BLOCK // len(others), 1)
        for first in range(0, len(rows), step):
            clock.check()
            table[first : first + step] = self.block(rows[first : first + step], others)
        return table

    def from_rows(self, rows: Any) -> Floats:
        """The distances from each of a few rows to all, of shape (len(rows), n)."""
        everyone, table = np.arange(self.n, dtype=np.int32), np.empty((len(rows), self.n))
        for at, row in enumerate(rows):
            clock.check()
            table[at] = self.block(ints([row]), everyone)[0]
        return table

    def all_pairs(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Every pair of positions in `rows` with its distance, in batches."""
        step = max(1, _BLOCK // max(len(rows), 1))
        for first in range(0, len(rows), step):
            clock.check()
            block = self.block(rows[first : first + step], rows[first:])
            a, b = np.triu_indices(len(block), 1, block.shape[1])
            yield pairs(np.column_stack([a, b]) + first), block[a, b]

    def far_pairs(self, rows: Ints, cutoff: float) -> Ints:
        """The pairs of positions in `rows` that are more than `cutoff` apart."""
        return np.concatenate([pairs(), *(ends[d > cutoff] for ends, d in self.all_pairs(rows))])

    def close_pairs(self, cutoff: float, most: int) -> Ints | None:
        """The pairs at most `cutoff` apart, or None if there are more than `most`."""
        found, count = [pairs()], 0
        for ends, distances in self.all_pairs(ints(np.arange(self.n))):
            found.append(ends[distances <= cutoff])
            count += len(found[-1])
            if count > most:
                return None
        return np.concatenate(found)

    def beyond(self, rows: Ints, members: Ints, cutoff: float) -> Ints:
        """For each of `rows`, one of `members` more than `cutoff` away, or -1."""
        partner = np.full(len(rows), -1, np.int32)
        open_, first = np.arange(len(rows)), 0
        while len(open_) and first < len(members):
            clock.check()
            batch = members[first : first + max(1, _BLOCK // len(open_))]
            block = self.block(rows[open_], batch)
            far = block.max(axis=1) > cutoff
            partner[open_[far]] = batch[block.argmax(axis=1)[far]]
            open_, first = open_[~far], first + len(batch)
        return partner

    def farthest_first(self, count: int) -> Ints:
        """Rows that lie far apart: each is the farthest from those before it (Gonzalez, 1985)."""
        if len(self._farthest) >= min(count, self.n):
            return self._farthest[:count]
        everyone = np.arange(self.n, dtype=np.int32)
        gap, chosen = self.block(everyone, everyone[:1])[:, 0], []
        for turn in range(min(count, self.n)):
            clock.check()
            chosen.append(gap.argmax())
            distances = self.block(everyone, ints(chosen[-1:]))[:, 0]
            gap = np.minimum(gap, distances, out=gap) if turn else distances
            gap[chosen[-1]] = -1
        self._farthest = ints(chosen)
        return self._farthest

    @cached_property
    def tree(self) -> Tree:
        """A minimum spanning tree. Its lengths are the only possible separations."""
        edges = self._spanning_edges()
        return Tree.of(edges, self.between(edges[:, 0], edges[:, 1]))

    def tree_without(self, rows: Ints) -> Tree:
        """The tree of all the other rows. The last one is remembered."""
        if not len(rows):
            return self.tree
        known = self._partial_tree
        if known is None or known[0] != ints(rows).tobytes():
            kept = ints(np.delete(np.arange(self.n), rows))
            edges, lengths = self.among(kept).tree if len(kept) > 1 else (pairs(), np.zeros(0))
            known = self._partial_tree = ints(rows).tobytes(), Tree(kept[edges], lengths)
        return known[1]

    def among(self, rows: Ints) -> "Space":
        """The distances between some of the points, which are numbered afresh."""
        return _Subspace(self, rows)

    def _spanning_edges(self) -> Ints:
        """Prim's algorithm: quadratic time, linear memory."""
        outside = ints(np.arange(1, self.n))
        nearest, gap = np.zeros_like(outside), np.full(len(outside), np.inf)
        edges, newest = [], 0
        while len(outside):
            clock.check()
            distances = self.block(ints([newest]), outside)[0]
            nearest[distances < gap] = newest
            at = np.minimum(gap, distances, out=gap).argmin()
            newest = outside[at]
            edges.append((nearest[at], newest))
            outside, nearest, gap = (np.delete(array, at) for array in (outside, nearest, gap))
        return pairs(edges)

    @property
    def vectors(self) -> Any:
        """The coordinates in which inertia is measured: `embedding`, unless they are sparse."""
        return self.embedding

    @cached_property
    def embedding(self) -> Floats:
        """Coordinates that roughly keep the distances. They guide compaction, never a proof.

        This is landmark multidimensional scaling, on landmarks picked farthest first.
        """
        everyone = ints(np.arange(self.n))
        landmarks, columns, gap = [], [], np.full(self.n, np.inf)
        for _ in range(min(self.n, _LANDMARKS)):
            clock.check()
            landmarks.append(int(gap.argmax()))
            columns.append(self.block(ints(landmarks[-1:]), everyone)[0])
            gap = np.minimum(gap, columns[-1])
        distances = np.column_stack(columns)
        scale = distances[np.isfinite(distances)].max() or 1.0
        squares = np.minimum(distances / scale, 2.0) ** 2
        squares -= squares[landmarks].mean(axis=0)
        squares -= squares.mean(axis=1, keepdims=True)
        values, vectors = np.linalg.eigh(-squares[landmarks] / 2)
        keep = values > 1e-6 * max(values[-1], 1e-12)
        return frozen(-squares @ (vectors[:, keep] / np.sqrt(values[keep])) / 2)


class _Subspace(Space):
    def __init__(self, whole: Space, rows: Ints) -> None:
        self.whole, self.rows, self.n = whole, rows, len(rows)

    def between(self, a: Ints, b: Ints) -> Floats:
        return self.whole.between(self.rows[a], self.rows[b])

    def block(self, rows: Ints, others: Ints) -> Floats:
        return self.whole.block(self.rows[rows], self.rows[others])
