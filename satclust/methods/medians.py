"""Distances to medoids with no rule but the number of clusters, and at most one capacity."""

from collections.abc import Iterator

import numpy as np

from satclust.costs.medoids import MedoidCost, MedoidPrices
from satclust.data.medoids import medoids
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.graph.groups import Groups
from satclust.graph.medians.bound import MedianBound, Medians
from satclust.graph.medians.swaps import swap_centres
from satclust.measures.medoids import finite
from satclust.methods.relaxation import Relaxation
from satclust.native import Floats, Ints, ints, pairs

_SAMPLE = 2_500  # points that stand for a large data set
_STEPS = 1e8  # of swapping at level 1
_NARROW_GAP = 0.05  # the relative gap within which branching is likely to close it
_WORK = 3e8  # nanoseconds for the bound at level 1


class MedianRelaxation(Relaxation):
    """Large data has no bound, and its centres are chosen on a new sample each time.

    It proves pmed23 in 0.5 s, where the general methods end 2% above it after 6 s.
    """

    bound = 0.0
    quick = "PAM", "Swaps of medoids, with no other rule, suggest the centres."
    slow = "MedianBound", "Lagrangian branch and bound on the p-median problem gives a bound."

    def __init__(self, search: Search, base: Query, cost: MedoidCost) -> None:
        self.search, self.cost, n = search, cost, search.data.n
        self.k = min(base.rules.counts[1], search.most)
        loads = base.rules.fast.lower(1).loads
        capped = [x for x in loads if x.cluster is None and x.weights.min() >= 0 < x.high < np.inf]
        tightest = max(capped, key=lambda load: load.weights.sum() / load.high, default=None)
        self.capacity = (
            (np.zeros(n), np.inf) if tightest is None else (tightest.weights, tightest.high)
        )
        self._branching: MedianBound | None = None
        self._least = np.inf

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        cost, rng, n = self.cost, self.search.rng, len(labels)
        if self.k >= n - cost.data.outliers:
            yield ints(
                np.arange(n) % self.k
                if self.k >= n
                else np.where(np.arange(n) < self.k, np.arange(n), -1)
            )
            return
        centres = medoids(cost.space, labels, cost.weights)[0]
        others = rng.permutation(n)
        centres = ints(np.append(centres, others[~np.isin(others, centres)])[: self.k])
        if not cost.measure.tracked:
            for _ in range(int(level**0.5) if 4 * self.k <= _SAMPLE else 0):
                rows = ints(np.union1d(centres, rng.choice(n, _SAMPLE, replace=False)))
                table, start = finite(cost.space.table(rows, rows)), np.searchsorted(rows, centres)
                yield self._labels(
                    rows[self._swapped(table, cost.weights[rows], start, level**0.5)[0]]
                )
            return
        if level == 1 or self._free:
            yield self._offer(centres, level * min(1, (n / 300) ** 3))

    def tighten(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        cost, n = self.cost, len(labels)
        if not cost.measure.tracked or self.k >= n - cost.data.outliers:
            return
        centres, sums = medoids(cost.space, labels, cost.weights)
        if self._branching is None:
            problem = Medians(
                cost.measure.distances, cost.weights, self.k, cost.data.outliers, *self.capacity
            )
            self._branching = MedianBound(problem, self._first_prices(centres), np.inf)
        # Branching is hopeless from a wide gap, and the search needs the time.
        promising = (
            self.bound > (1 - _NARROW_GAP / (1 if self._free else max(n / 100, 1))) * sums.sum()
        )
        for _ in range(int((level if promising else 1) * (1 + n // 1_000))):
            self._branching.advance(
                _WORK * min(1, n / 300),
                min(float(sums.sum()), self._least if self._free else np.inf),
            )
            self.bound = max(self.bound, self._branching.bound)
            picked, self._branching.suggestions = self._branching.suggestions, []
            values = [
                cost.weights @ cost.measure.distances[each].min(axis=0)
                if len(each) == self.k
                else np.inf
                for each in picked
            ]
            for at in np.argsort(values)[:3]:
                if values[at] < np.inf:
                    yield self._offer(picked[at], 0) if self._free else None
            yield None

    @property
    def _free(self) -> bool:
        """Whether the best centres without rules are a solution of this relaxation."""
        return self.capacity[1] == np.inf

    def _first_prices(self, centres: Ints) -> Floats:
        """A little more than each point pays now."""
        nearest = np.sort(self.cost.measure.distances[centres], axis=0)[:2]
        return self.cost.weights * nearest.mean(axis=0)

    def _swapped(
        self, table: Floats, weights: Floats, centres: Ints, level: float
    ) -> tuple[Ints, float]:
        if self.k == 1:
            return ints([(sums := table @ weights).argmin()]), float(sums.min())
        seed = int(self.search.rng.integers(1, 2**31 - 1))
        return swap_centres(table, weights, centres, level * _STEPS, seed)

    def _offer(self, centres: Ints, level: float) -> Ints | None:
        centres, value = self._swapped(
            self.cost.measure.distances, self.cost.weights, centres, level
        )
        if value >= self._least:
            return None
        self._least = value
        return self._labels(centres)

    def _labels(self, centres: Ints) -> Ints:
        """Each point goes to its nearest centre, but for the dearest if there may be outliers."""
        data = self.cost.data
        prices = MedoidPrices(self.cost, Groups(data.n, pairs()), ints(centres))
        labels = prices.cheapest.copy()
        if data.outliers:
            labels[np.argsort(-prices.remoteness(), kind="stable")[: data.outliers]] = -1
        labels[centres] = np.arange(len(centres))
        return labels
