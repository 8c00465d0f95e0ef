"""The few points on which a question is solved exactly, and their extension to all the others.

The few points are a true relaxation, so their refutation is a proof for the whole problem.
"""

from __future__ import annotations

import copy

import numpy as np

from satclust.costs.base import Prices
from satclust.data.centres import remoteness
from satclust.data.space import Space
from satclust.effort import Effort
from satclust.engine.colour import Colourer, NoColouring
from satclust.engine.extend import Extension
from satclust.engine.patch import Patch, relax
from satclust.engine.problem import Contracted
from satclust.engine.refutation import Uncolourable
from satclust.graph.sparse import locate
from satclust.native import Bools, Ints, frozen, ints

_POOL = 1_500  # points of each kind on which an extension is rehearsed
_BATCH = 8  # the fewest misfits to add at a time
_REHEARSED = 12_000  # points from which that is worth it


class WorkingSet:
    """The points that have proved to matter. They carry over from one question to the next.

    Attributes
    ----------
    rows
        The working points, in rising order.
    last
        By row, the colour that it had most recently, or -1.
    """

    def __init__(self, n: int, colourer: Colourer) -> None:
        self.colourer = colourer
        self.rows = ints([])
        self.last = np.full(n, -1, np.int32)
        self.sizes_have_failed = False  # whether an extension has failed to meet the sizes
        self._pool = ints([])
        self._seeded: tuple[Space, ...] = ()

    def fork(self, colourer: Colourer) -> WorkingSet:
        """The same points, to be changed independently."""
        other = copy.copy(self)
        other.colourer, other.last = colourer, self.last.copy()
        return other

    def add(self, rows: Ints) -> None:
        self.rows = ints(np.union1d(self.rows, rows))

    def prepare(self, problem: Contracted) -> None:
        """Add points that lie far apart, for each kind of distance that is new to it."""
        spare = problem.data.outliers
        for far in problem.forms.far:
            if far.space not in self._seeded:
                self.add(far.space.farthest_first(min(problem.most, 100) + min(spare, 100) + 1))
                self._seeded += (far.space,)
        if len(out := problem.groups.out):
            self.rows, self._pool = (np.setdiff1d(rows, out) for rows in (self.rows, self._pool))

    def colour(self, problem: Contracted, prices: Prices, effort: Effort) -> tuple[Patch, Ints]:
        """Colour the linked groups and the working rows, or raise `Uncolourable`."""
        of = problem.groups.of
        patch = relax(problem, ints(np.union1d(problem.linked, of[self.rows])), self.rows)
        firsts = problem.groups.first[patch.nodes]
        warm = self.last[firsts]
        warm[warm >= problem.k] = -1
        try:
            colours = self.colourer.colour(patch, prices.table(patch.nodes), warm, effort)
        except NoColouring as core:
            rows = self.rows[locate(np.sort(core.groups), of[self.rows]) >= 0]
            raise Uncolourable(rows, problem=problem, groups=core.groups) from None
        self.last[firsts] = colours
        return patch, colours

    def extend(
        self, problem: Contracted, prices: Prices, colours: Ints, usable: Bools, held: Ints
    ) -> Ints:
        """Mend `colours` so that no cluster is too wide, or return rows that do not fit."""
        if not problem.forms.far:
            return ints([])
        extension = Extension(problem, prices, colours, self.rows, usable, held)
        if problem.data.n > _REHEARSED:
            misfits = extension.misfits(self._rehearsal(problem, prices), self.colourer.seed())
            if len(misfits):
                return misfits
        misfits = extension.misfits(None, self.colourer.seed())
        if len(self._pool):
            self._pool = np.union1d(self._pool, self._sample(misfits, _POOL // 3 + 1))
        return misfits

    def _rehearsal(self, problem: Contracted, prices: Prices) -> Ints:
        """Rows that are quick to extend to and likely to fail: remote ones, and a random few."""
        if not len(self._pool):
            squares = prices.remoteness()
            remote = np.argpartition(squares, -min(_POOL, len(squares)))[-_POOL:]
            drawn = self.colourer.rng.integers(problem.data.n, size=_POOL)
            drawn = drawn[problem.groups.of[drawn] >= 0]
            self._pool = np.union1d(problem.groups.first[remote], drawn)
        return ints(np.union1d(self._pool, self.rows))

    def _sample(self, rows: Ints, count: int) -> Ints:
        return rows if len(rows) <= count else self.colourer.rng.choice(rows, count, replace=False)

    def grow(self, problem: Contracted, misfits: Ints, effort: Effort) -> None:
        """Add misfits that are unlike the working rows and each other."""
        misfits = self._sample(misfits[locate(self.rows, misfits) < 0], 2_000)
        assert len(misfits), "the working rows always fit each other"
        count = max(problem.most, _BATCH, len(self.rows) // (8 if effort.proofs else 3))
        if len(misfits) > count:
            x = frozen(problem.data.embedding[misfits])
            known = problem.data.embedding[self.rows] if len(self.rows) else x[:1]
            centre = known.mean(axis=0, keepdims=True, dtype=float)
            gap, chosen = remoteness(x, centre), []
            for _ in range(count):
                chosen.append(gap.argmax())
                gap = np.minimum(gap, remoteness(x, x[chosen[-1:]].astype(float)))
                gap[chosen[-1]] = -1
            misfits = misfits[chosen]
        self.add(misfits)
