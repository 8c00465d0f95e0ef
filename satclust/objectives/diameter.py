"""The least diameter."""

import math
from dataclasses import dataclass

import numpy as np

from satclust.constraints.rules import Rules, Width
from satclust.data import extent
from satclust.data.points import Data
from satclust.data.space import Space
from satclust.data.tolerance import just_below, widened
from satclust.engine.best import Best
from satclust.engine.refutation import Refuted
from satclust.engine.search import Search
from satclust.native import Ints
from satclust.objectives.base import DistanceObjective
from satclust.objectives.threshold import FIRST_EFFORT, Measure, minimise
from satclust.sat.backend import GaveUp


@dataclass(frozen=True)
class Diameter(Measure):
    """The largest diameter of any cluster, or the diameter of one."""

    space: Space
    cluster: int | None = None

    def value(self, labels: Ints) -> float:
        return extent.diameter(self.space, labels, self.cluster).distance

    def at_most(self, limit: float) -> Rules:
        return Rules(widths=(Width(self.space, limit, self.cluster),))

    def below(self, value: float) -> Rules | None:
        """Rules that hold when the diameter is less than `value`; None if it cannot be."""
        return self.at_most(just_below(value)) if value > 0 else None

    def next_above(self, limit: float, refuted: Refuted) -> float:
        """The proof stands until the limit admits one of the pairs that it uses."""
        batches = self.space.all_pairs(refuted.rows)
        return min(
            (float(d[d > widened(limit)].min(initial=np.inf)) for _, d in batches), default=np.inf
        )

    def between(self, low: float, high: float) -> float:
        if low == 0:  # the optimum can be 0, which no geometric step would reach
            return 0.0
        return max(low, min(math.sqrt(low) * math.sqrt(high), just_below(high)))

    def climb(self, search: Search, best: Best, base: Rules) -> bool:
        """Bisect the working set's own distances."""
        batches = self.space.all_pairs(search.working.rows)
        limits = np.unique(np.concatenate([[], *(distances for _, distances in batches)]))
        limits = limits[(limits >= best.bound) & (limits < best.value)]
        step = 0  # the bound is often right already, and seldom far off, so gallop up from it
        while len(limits):
            at = min(step, len(limits) // 2)
            try:
                search.relax(base + self.at_most(float(limits[at])), FIRST_EFFORT)
            except Refuted as refuted:
                self.learn(best, float(limits[at]), refuted)
                limits, step = limits[limits >= best.bound], 4 * step + 4
            except GaveUp:
                return False
            else:
                limits = limits[:at]
        return True

    def minimise(self, search: Search, best: Best, base: Rules, epsilon: float = 0) -> None:
        """Bound the diameter by k+1 points that lie far apart, then search."""
        best.prove(0.0)
        k = min(search.most, base.most)
        affordable = k < min(self.space.n, 2_500, 2e8 / self.space.n)
        if affordable and self.cluster is None and best.bound == 0 and not search.method.plain:
            rows = search.working.seed(self.space, k + 1)
            best.prove(self.next_above(-1, Refuted(rows)), lambda: rows)
        minimise(search, self, best, base, epsilon)


class MinimizeDiameter(DistanceObjective):
    """The least possible largest distance between two points of one cluster.

    Exact. It is NP-hard from three clusters up, yet real data usually needs only a few dozen
    points in the proof, and then costs about as much as k-means.
    """

    quantity = "diameter"

    def evaluate(self, data: Data, labels: Ints) -> float:
        return Diameter(self.space(data)).value(labels)

    def optimise(self, search: Search, best: Best, base: Rules, epsilon: float) -> None:
        Diameter(self.space(search.data)).minimise(search, best, base, epsilon)

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        return Diameter(self.space(data)).at_most(value)

    def beating(self, data: Data, value: float) -> Rules:
        return Diameter(self.space(data)).at_most(just_below(value))
