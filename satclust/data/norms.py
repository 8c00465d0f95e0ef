"""Distances that rise with a norm, where the triangle inequality lets scans skip most pairs."""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple

import numpy as np

from satclust import clock
from satclust.data import kdtree
from satclust.data.centres import WIDE, squared_lengths
from satclust.data.kdtree import norm
from satclust.data.space import Space
from satclust.native import Bools, Floats, Ints, frozen, ints, kernel, pairs, scan, stopped
from satclust.tolerance import margin

_SCOUTS = 64
_CROWDED = 500  # pairs left for each point, from which a scan is split in two
_TILE = 2_048  # rows on each side of one matrix product
_MANY_PAIRS = 100_000
_BATCH = 200_000  # members whose coordinates are gathered at a time
_UNPRUNED = 1_000_000  # steps of a scan that cost less than setting up the pruning


class Scale(NamedTuple):
    """A rising map from the norm to the user's distance, and its inverse."""

    to_distance: Callable[[Any], Any] = np.asarray
    to_norm: Callable[[Any], Any] = np.asarray
    triangular: bool = True


class NormSpace(Space):
    """Coordinates under a norm `p`, shown through a `Scale`.

    Distances come from differences, so an offset costs no accuracy.
    """

    def __init__(self, coordinates: Floats, p: int, scale: Scale) -> None:
        self.n, self.p, self.scale = len(coordinates), p, scale
        self.x = frozen(coordinates)
        self.triangular, self.negative_type = scale.triangular, p != kdtree.CHEBYSHEV
        self.euclidean = self.x if p == kdtree.EUCLIDEAN and scale == Scale() else None

    @cached_property
    def embedding(self) -> Floats:
        return self.x

    @cached_property
    def _rounding_error(self) -> float:
        """What the rounding of the coordinates can add to a norm. Whole numbers are exact."""
        largest = max(-self.x.min(), self.x.max())
        sample = self.x[:: 1 + self.n // 1_000]
        exact = largest < 2**53 and (sample == np.round(sample)).all()
        return 0.0 if exact else float(np.spacing(float(largest))) * self.x.shape[1]

    def slack(self, limit: float) -> float:
        if not 0 < limit < np.inf or self._rounding_error <= margin(self._cutoff(limit)):
            return super().slack(limit)
        # Far from the origin, 0.1 and 0.4 are not 0.3 apart. The extra slack is capped at 0.1%.
        widening = float(self.scale.to_distance(self._cutoff(limit) + self._rounding_error)) - limit
        return super().slack(limit) + min(max(widening, 0.0), 1e-3 * limit)

    def _norms(self, a: Ints, other: Floats, b: Ints) -> Floats:
        """Norms of `x[a] - other[b]`, where `b` may be a single row."""
        out = np.empty(len(a))
        work = 4 * len(a) * self.x.shape[1]
        clock.spread(_norms, self.x, ints(a), other, ints(b), self.p, out, work=work)
        return out

    def _cutoff(self, distance: float) -> float:
        return float(self.scale.to_norm(distance))

    def box(self, cutoff: float) -> float:
        """The side of the largest cube in which no two points are more than `cutoff` apart."""
        width = self.x.shape[1]
        diagonal = {kdtree.EUCLIDEAN: width**0.5, kdtree.CITYBLOCK: width, kdtree.CHEBYSHEV: 1}
        return self._cutoff(cutoff) / diagonal[self.p] * (1 - 1e-12)

    def among(self, rows: Ints) -> Space:
        return NormSpace(self.x[rows], self.p, self.scale)

    def between(self, a: Ints, b: Ints) -> Floats:
        return self.scale.to_distance(self._norms(a, self.x, b))

    def block(self, rows: Ints, others: Ints) -> Floats:
        if min(len(rows), len(others)) != 1:
            return super().block(rows, others)
        many, one = (rows, others) if len(others) == 1 else (others, rows)
        return self.between(many, one).reshape(len(rows), len(others))

    def table(self, rows: Ints, others: Ints, dtype: type = float) -> Floats:
        table: Floats = np.empty((len(rows), len(others)), dtype)
        x = self.x[others].T.astype(float, "C")
        arrays = self.x[rows].astype(float), x, self.p, table
        clock.spread(_fill, *arrays, work=table.size * len(x))
        for first in range(0, 0 if self.scale == Scale() else len(rows), 256):
            clock.check()
            table[first : first + 256] = self.scale.to_distance(table[first : first + 256])
        return table

    def far_pairs(self, rows: Ints, cutoff: float) -> Ints:
        if self._by_products(len(rows) ** 2):
            far = np.tril(self._exceeds(rows, rows, self._cutoff(cutoff)), -1)
        else:
            far, x = np.zeros((len(rows), len(rows)), np.bool_), frozen(self.x[rows])
            clock.spread(_mark_far, x, self.p, self._cutoff(cutoff), far, work=x.size * len(x))
        return _marked(far, int(np.count_nonzero(far)))

    def close_pairs(self, cutoff: float, most: int) -> Ints | None:
        if not self._by_products(self.n**2):
            close = kdtree.close_pairs(self.x, self.p, self._cutoff(cutoff), most)
            return None if close is None else pairs(close)
        found, tiles = [pairs()], np.split(ints(np.arange(self.n)), range(_TILE, self.n, _TILE))
        for rows, others in combinations_with_replacement(tiles, 2):
            at = np.flatnonzero(~self._exceeds(rows, others, self._cutoff(cutoff)))
            ends = np.column_stack([rows[at // len(others)], others[at % len(others)]])
            found.append(ends[ends[:, 0] < ends[:, 1]])
            if (most := most - len(found[-1])) < 0:
                return None
        return np.concatenate(found)

    def _by_products(self, count: int) -> bool:
        """Whether matrix products are the quicker way to compare that many pairs with a cutoff."""
        return self.p == kdtree.EUCLIDEAN and self.x.shape[1] >= WIDE and count >= _MANY_PAIRS

    def _exceeds(self, rows: Ints, others: Ints, cutoff: float) -> Bools:
        """Which norms from `rows` to `others` exceed the cutoff.

        Products in single precision settle most pairs. Those that rounding leaves in doubt are
        measured exactly.
        """
        clock.check()
        middle = self.x[rows[:64]].mean(axis=0)
        a, b = self.x[rows] - middle, self.x[others] - middle
        unit = float(max(-a.min(), a.max(), -b.min(), b.max())) or 1.0
        a, b = (np.divide(each, unit, out=each).astype(np.float32, copy=False) for each in (a, b))
        first, second = squared_lengths(a), squared_lengths(b)
        limit = np.sign(cutoff) * min(abs(cutoff) / unit, 1e9) ** 2
        doubt = 2e-7 * (a.shape[1] + 8) * float(first.max() + second.max() + abs(limit))
        excess = (-2 * a) @ b.T
        excess += second
        excess += (first - np.float32(limit))[:, None]
        far = excess > 0
        i, j = np.divmod(np.flatnonzero(np.abs(excess, out=excess) <= doubt), len(others))
        far[i, j] = self._norms(rows[i], self.x, others[j]) > cutoff
        return far

    def _spanning_edges(self) -> Ints:
        return kdtree.spanning_edges(self.x, self.p)

    def beyond(self, rows: Ints, members: Ints, cutoff: float) -> Ints:
        partner = np.full(len(rows), -1, np.int32)
        if not len(rows) or not len(members):
            return partner
        cutoff = self._cutoff(cutoff)
        if len(rows) * len(members) * (self.x.shape[1] + 8) < _UNPRUNED:
            return self._scan(
                rows, np.full(len(rows), -1.0), members, np.zeros(len(members)), cutoff
            )
        # The pruning is best around the middle of the larger side.
        return self._pruned(rows, members, cutoff, rows if len(rows) > len(members) else members)

    def _pruned(self, rows: Ints, members: Ints, cutoff: float, crowd: Ints) -> Ints:
        """`beyond` in the norm, pruned by the triangle inequality about the centre of `crowd`."""
        partner, safe = np.full(len(rows), -1, np.int32), cutoff * (1 - 1e-12)
        centre = frozen(self.x[crowd[:: 1 + len(crowd) // 512]].mean(axis=0, keepdims=True))
        reach = self._norms(members, centre, ints([0]))
        radius = reach if rows is members else self._norms(rows, centre, ints([0]))
        open_ = np.flatnonzero(radius + reach.max() > safe)
        # The outermost members decide most rows, which avoids sorting the other members.
        for most in (_SCOUTS, len(members)) if len(members) > 50 * _SCOUTS else (len(members),):
            if not len(open_):
                break
            outer = ints(np.flatnonzero(reach > safe - radius[open_].max()))
            if len(outer) > most:
                outer = outer[np.argpartition(reach[outer], -most)[-most:]]
            outer = outer[np.argsort(reach[outer])[::-1]]
            work = np.searchsorted(-reach[outer], radius[open_[::16]] - safe).sum() * 16
            crowded = len(open_) > 1 and work > _CROWDED * (len(open_) + len(outer))
            if crowded and self.x.shape[1] < WIDE:
                # Radii prune poorly in an elongated cluster, so it is split in two.
                x = self.x[rows[open_]]
                for half in np.array_split(open_[np.argsort(x[:, x.var(axis=0).argmax()])], 2):
                    partner[half] = self._pruned(rows[half], members[outer], cutoff, rows[half])
                break
            for batch in np.split(outer, range(_BATCH, len(outer), _BATCH)):
                needed = safe - radius[open_]
                partner[open_] = self._scan(
                    rows[open_], needed, members[batch], reach[batch], cutoff
                )
                open_ = open_[partner[open_] < 0]
        return partner

    def _scan(
        self, rows: Ints, needed: Floats, members: Ints, reach: Floats, cutoff: float
    ) -> Ints:
        found = np.full(len(rows), -1, np.int32)
        count = len(rows) * len(members)
        many = min(len(rows), len(members)) >= _SCOUTS and self._by_products(count)
        # Matrix products compute every pair, so the loop is quicker if pruning leaves few.
        if many and np.searchsorted(-reach, -needed).sum() * self.x.shape[1] >= WIDE * count:
            for first, start in product(range(0, len(members), _TILE), range(0, len(rows), _TILE)):
                at = np.arange(start, min(start + _TILE, len(rows)))
                if len(at := at[(found[at] < 0) & (needed[at] < reach[first])]):
                    far = self._exceeds(rows[at], members[first : first + _TILE], cutoff)
                    found[at] = np.where(far.any(axis=1), first + far.argmax(axis=1), -1)
            return np.append(members, -1)[found]
        y = frozen(self.x[members])
        arrays = (self.x, ints(rows), needed, y, reach)
        clock.spread(_first_beyond, *arrays, self.p, cutoff, found, work=len(rows) * y.size)
        return np.append(members, -1)[found]


@scan
def _norms(
    x: Floats, a: Ints, y: Floats, b: Ints, p: int, out: Floats, part: int, parts: int, stop: Ints
) -> None:
    step = 1 if len(b) > 1 else 0
    for i in range(len(a) * part // parts, len(a) * (part + 1) // parts):
        out[i] = norm(x, a[i], y, b[i * step], p)
        if stopped(stop):
            return


@scan
def _mark_far(
    x: Floats, p: int, cutoff: float, far: Bools, part: int, parts: int, stop: Ints
) -> None:
    for i in range(part, len(x), parts):
        if stopped(stop):
            return
        for j in range(i):
            far[i, j] = norm(x, i, x, j, p) > cutoff


@kernel
def _marked(far: Bools, count: int) -> Ints:
    out, at = np.empty((count + 1, 2), np.int32), 0
    for i in range(len(far)):
        for j in range(i):
            out[at, 0], out[at, 1] = j, i
            at += far[i, j]
    return out[:count]


@scan
def _first_beyond(
    x: Floats,
    rows: Ints,
    needed: Floats,
    y: Floats,
    reach: Floats,
    p: int,
    cutoff: float,
    found: Ints,
    part: int,
    parts: int,
    stop: Ints,
) -> None:
    """Scan `y`, by falling `reach`, while that exceeds what a row needs to be far from it."""
    for first in range(64 * part, len(rows), 64 * parts):
        for i in range(first, min(first + 64, len(rows))):
            if stopped(stop):
                return
            for j in range(len(y)):
                if reach[j] <= needed[i]:
                    break
                if norm(x, rows[i], y, j, p) > cutoff:
                    found[i] = j
                    break


@kernel
def _fill(
    x: Floats, columns: Floats, p: int, out: Floats, part: int, parts: int, stop: Ints
) -> None:
    """The norm from each row of `x` to each of some points, whose `columns` are given."""
    sums = np.empty(out.shape[1])
    for i in range(len(x) * part // parts, len(x) * (part + 1) // parts):
        if stopped(stop):
            return
        sums[:] = 0.0
        for d in range(len(columns)):
            value, column = x[i, d], columns[d]
            if p == kdtree.EUCLIDEAN:
                for j in range(len(sums)):
                    sums[j] += (value - column[j]) ** 2
            else:
                for j in range(len(sums)):
                    gap = abs(value - column[j])
                    sums[j] = sums[j] + gap if p == kdtree.CITYBLOCK else max(sums[j], gap)
        for j in range(len(sums)):
            out[i, j] = np.sqrt(sums[j]) if p == kdtree.EUCLIDEAN else sums[j]
