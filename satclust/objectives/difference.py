"""The least difference between two clusters' actual diameters.

Limits alone cannot say this, since a cluster may be narrower than its limit. So each test also
pins, in each cluster, the pair of points that is to set its diameter.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from satclust import clock
from satclust.data import extent
from satclust.data.points import Data
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.native import Floats, Ints, ints, pairs
from satclust.objectives.best import Best
from satclust.objectives.threshold import minimise
from satclust.objectives.tradeoff import TwoDiameters
from satclust.rules.base import Rules
from satclust.rules.diameter import Diameter
from satclust.rules.membership import Assigned
from satclust.tolerance import QUARTER, TOLERANCE, narrowed

MAX_POINTS = 3_000  # beyond this, pairs come from a sample and only a difference of 0 is proved


def _gap(wider: Floats, narrower: Floats) -> Floats:
    equal = np.isclose(wider, narrower, rtol=TOLERANCE, atol=0)
    equal &= np.isclose(wider, narrower, rtol=0, atol=QUARTER)
    return np.abs(np.where(equal, 0.0, wider) - np.where(equal, 0.0, narrower))


class MinimizeDiameterDifference(TwoDiameters):
    """The least absolute difference of the two clusters' diameters. Exact, for two clusters.

    It sorts all pairs of points, so it proves a difference above 0 only up to 3,000 points.
    """

    quantity = "difference of diameters"

    def evaluate(self, data: Data, labels: Ints) -> float:
        first, second = (np.array(measure.value(labels)) for measure in self._measures(data))
        return float(_gap(first, second))

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        widest = [extent.diameter(self.space(data), labels, cluster) for cluster in (0, 1)]
        pins = [(row, c) for c, pair in enumerate(widest) if pair.distance for row in pair[1:]]
        return super().holding(data, labels, value) + Assigned(pairs(pins))

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        data, space = search.data, self.space(search.data)
        best.prove(0.0)
        assert best.labels is not None
        least = Best(best.labels, Diameter(space).value(best.labels))
        minimise(search, Diameter(space), least, base)  # the wider cluster is at least this wide
        assert least.labels is not None
        best.offer(least.labels, self.evaluate(data, least.labels))
        rows = ints(np.sort(search.rng.permutation(data.n)[:MAX_POINTS]))
        batches = list(space.all_pairs(rows))
        ends, lengths, wides = _candidates(rows, batches, least.value)

        def attempt(side: int, wide: int, narrow: int | None) -> bool:
            """Have pair `wide` set the diameter of one side, and `narrow` that of the other."""
            rules = base + Diameter(space, side).at_most(lengths[wide])
            rules += Diameter(space, 1 - side).at_most(lengths[wide if narrow is None else narrow])
            chosen = [(wide, side)] + ([] if narrow is None else [(narrow, 1 - side)])
            pins = [(row, c) for at, c in chosen if lengths[at] > 0 for row in ends[at]]
            labels = search.ask(rules + Assigned(pairs(pins))).labels
            clock.check()
            if labels is None:
                return False
            best.offer(labels, self.evaluate(data, labels))
            return True

        sides = [0] if base.rules.symmetric else [0, 1]
        for gap in chain(_rising_gaps(lengths, wides, sides, attempt), [np.inf]):
            if data.n <= MAX_POINTS:
                best.prove(min(gap, best.value))
            if gap >= best.value or best.closed(epsilon):
                return


def _rising_gaps(
    lengths: Floats, wides: Ints, sides: list[int], attempt: Callable[[int, int, int | None], bool]
) -> Iterator[float]:
    """Try pairs of pairs by rising difference in length, yielding each difference beforehand.

    A wide pair is first tried alone. If it is possible, it meets ever shorter partners.
    """
    heap: list[tuple[float, int, int, int]] = []
    for upcoming in chain(wides, [None]):
        first = np.inf if upcoming is None else float(_gap(*lengths[[upcoming, upcoming - 1]]))
        while heap and heap[0][0] <= first:
            gap, wide, narrow, side = heapq.heappop(heap)
            yield gap
            if not attempt(side, wide, narrow) and narrow > 0:
                gap = float(_gap(lengths[wide], lengths[narrow - 1]))
                heapq.heappush(heap, (gap, wide, narrow - 1, side))
        if upcoming is not None:
            yield first
            for side in sides:
                if attempt(side, upcoming, None):
                    heapq.heappush(heap, (first, upcoming, upcoming - 1, side))


def _candidates(
    rows: Ints, batches: list[tuple[Ints, Floats]], least: float
) -> tuple[Ints, Floats, Ints]:
    """The pairs that could set a diameter, shortest first; the first stands for diameter 0.

    Also those long enough to be the wider of the two, the nearest to its predecessor first.
    """
    ends, lengths = (np.concatenate(each) for each in zip(*batches, strict=True))
    order = np.argsort(lengths)[np.count_nonzero(lengths == 0) :]
    clock.check()
    ends = np.concatenate([pairs([0, 0]), rows[ends[order]]])
    lengths = np.append(0.0, lengths[order])
    first = max(int(np.searchsorted(lengths, narrowed(narrowed(least)))), 1)
    gaps = _gap(lengths[first:], lengths[first - 1 : -1])
    clock.check()
    return ends, lengths, first + np.argsort(gaps, kind="stable")
