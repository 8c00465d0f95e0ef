"""The epsilon-constraint method on two thresholds, and the two objectives that lie on its front."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from satclust import clock
from satclust.data import extent
from satclust.data.space import Space
from satclust.effort import Effort
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.expressions.node import Evaluated, Interval, Shape
from satclust.expressions.operators import Sum
from satclust.measures.diameter import Diameters
from satclust.methods.base import Method, Problem
from satclust.methods.bisection import bisect
from satclust.methods.incumbent import Incumbent
from satclust.native import Ints
from satclust.rules.diameter import Diameter
from satclust.rules.separation import narrowness
from satclust.rules.threshold import Threshold


@dataclass
class Staircase:
    """The Pareto front of two measures, by rising `first` and falling `second`.

    Each step minimises the first measure among labels that beat the last step on the second,
    and then the second measure at that value of the first.

    Attributes
    ----------
    floor
        No step still to come has a first measure below this.
    seen
        Hears of all the labels met on the way.
    """

    search: Search
    base: Query
    first: Threshold
    second: Threshold
    seen: Callable[[Ints], object] = lambda labels: None
    floor: float = 0.0

    def _note(self, labels: Ints) -> Ints:
        self.seen(labels)
        return labels

    def step(self, below: float | None) -> tuple[Ints, float, float] | None:
        """The next step whose second measure is less than `below`: labels and both measures."""
        base = self.base
        if below is not None:
            better = self.second.below(below)
            if better is None:
                return None
            base += better
        labels = self.search.ask(base).labels
        clock.check()
        if labels is None:
            return None
        across = Incumbent.at(self.first, self._note(labels), bound=self.floor, check=self._note)
        try:
            bisect(self.search, across, base)
        finally:
            self.floor = min(across.bound, across.value)
        down = Incumbent.at(self.second, across.labels, check=self._note)
        bisect(self.search, down, self.base + self.first.at_most(across.value))
        return down.labels, across.value, down.value

    def walk(
        self, useful: Callable[[float], float] | None = None
    ) -> Iterator[tuple[Ints, float, float]]:
        """Each step in turn, skipping those whose second measure is not below `useful(floor)`."""
        below = useful(self.floor) if useful else None
        while found := self.step(below):
            yield found
            below = min(found[2], useful(self.floor)) if useful else found[2]


@dataclass(frozen=True)
class Ratio(Evaluated):
    """The diameter over the separation, which is infinite when the separation is 0."""

    space: Space

    name, anonymous = "ratio", True

    def value(self, labels: Ints) -> float:
        diameter = Diameter(self.space).value(labels)
        separation = extent.separation(self.space, labels)
        return diameter / separation if separation > 0 and diameter < math.inf else math.inf

    def interval(self, shape: Shape) -> Interval:
        return 0.0, math.inf


class RatioFront(Method):
    """The least ratio is on the front of diameter and separation, of which a part is walked.

    It proves 3.6 on glass in 0.1 s, where the general methods end at 18.
    """

    def applies(self, problem: Problem) -> bool:
        return isinstance(problem.objective, Ratio)

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        assert isinstance(problem.objective, Ratio)
        space, spare, self.finished = problem.objective.space, problem.data.outliers, True
        apart = narrowness(space, spare)
        widest = -apart.floor(*problem.rules.counts, spare)[0]
        stairs = Staircase(problem.search, problem.query, Diameter(space), apart, incumbent.offer)

        def useful(floor: float) -> float:
            return -floor / incumbent.value if floor < math.inf and incumbent.value else -math.inf

        try:
            for _ in stairs.walk(useful):
                incumbent.prove(min(incumbent.value, stairs.floor / widest))
                if incumbent.closed(problem.epsilon):
                    return
            incumbent.prove(incumbent.value)
        finally:
            if 0 < widest < math.inf:
                incumbent.prove(min(incumbent.value, stairs.floor / widest))


class DiameterSumFront(Method):
    """The least sum of two diameters is on their front, each step of which is a 2SAT problem.

    It proves wdbc in under a second, where the general methods give no bound.
    """

    def applies(self, problem: Problem) -> bool:
        summed = isinstance(problem.objective, Sum) and problem.objective.operand
        return isinstance(summed, Diameters) and problem.shape.least == problem.search.most == 2

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search, base, self.finished = problem.search, problem.query, True
        space = problem.objective.operand.space  # type: ignore[attr-defined]

        def seen(labels: Ints) -> Ints:
            incumbent.offer(labels)
            return labels

        least = Incumbent.at(Diameter(space), incumbent.labels, check=seen)
        least.changed = lambda: incumbent.prove(min(least.bound, incumbent.value))
        bisect(search, least, base)
        # Cluster 0 is the wider one, and so no narrower than the least diameter. Unless the
        # clusters are interchangeable, cluster 1 gets its turn as well.
        for wider in [0] if base.rules.symmetric else [0, 1]:
            first, second = Diameter(space, wider), Diameter(space, 1 - wider)
            stairs = Staircase(search, base, first, second, seen, floor=least.value)
            for _ in stairs.walk(lambda floor: incumbent.value - floor if floor < math.inf else 0):
                if base.rules.symmetric:
                    incumbent.prove(min(incumbent.value, stairs.floor))
                if incumbent.closed(problem.epsilon):
                    return
        incumbent.prove(incumbent.value)
