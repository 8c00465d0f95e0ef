"""The least difference between two clusters' actual diameters.

Limits alone cannot say this, since a cluster may be narrower than its limit. So each test also
pins, in each cluster, the pair of points that is to set its diameter.
"""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from satclust import clock
from satclust.data.space import Space
from satclust.effort import Effort
from satclust.expressions.node import Evaluated, Interval, Shape
from satclust.methods.base import Method, Problem
from satclust.methods.bisection import bisect
from satclust.methods.incumbent import Incumbent
from satclust.native import Floats, Ints, ints, pairs
from satclust.rules.diameter import Diameter
from satclust.rules.links import Assigned
from satclust.tolerance import QUARTER, TOLERANCE, narrowed

MAX_POINTS = 3_000  # beyond this, pairs come from a sample and only a difference of 0 is proved


def _gap(wider: Floats, narrower: Floats) -> Floats:
    equal = np.isclose(wider, narrower, rtol=TOLERANCE, atol=0)
    equal &= np.isclose(wider, narrower, rtol=0, atol=QUARTER)
    return np.abs(np.where(equal, 0.0, wider) - np.where(equal, 0.0, narrower))


@dataclass(frozen=True)
class DiameterDifference(Evaluated):
    space: Space

    name, anonymous = "difference of diameters", True

    def value(self, labels: Ints) -> float:
        first, second = (np.array(Diameter(self.space, at).value(labels)) for at in (0, 1))
        return float(_gap(first, second))

    def interval(self, shape: Shape) -> Interval:
        return 0.0, np.inf


class PairsOfPairs(Method):
    """Two pairs of points set the two diameters. They are tried by rising difference in length."""

    def applies(self, problem: Problem) -> bool:
        return isinstance(problem.objective, DiameterDifference)

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        assert isinstance(problem.objective, DiameterDifference)
        search, base, space = problem.search, problem.query, problem.objective.space
        data, self.finished = problem.data, True
        least = Incumbent.at(Diameter(space), incumbent.labels)
        bisect(search, least, base)  # the wider cluster is at least this wide
        incumbent.offer(least.labels)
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
            incumbent.offer(labels)
            return True

        sides = [0] if base.rules.symmetric else [0, 1]
        for gap in chain(_rising_gaps(lengths, wides, sides, attempt), [np.inf]):
            if data.n <= MAX_POINTS:
                incumbent.prove(min(gap, incumbent.value))
            if gap >= incumbent.value or incumbent.closed(problem.epsilon):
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
