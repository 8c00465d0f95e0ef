"""Objectives that trade one measure against another, by walking the staircase between them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from satclust import clock
from satclust.data import extent
from satclust.data.points import Data
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.errors import InputError, TooLargeError
from satclust.native import Ints, ints
from satclust.objectives.base import Cases, DistanceObjective
from satclust.objectives.best import Best
from satclust.objectives.threshold import minimise
from satclust.rules.base import Rules
from satclust.rules.diameter import Diameter
from satclust.rules.measure import Measure
from satclust.rules.separation import closeness
from satclust.tolerance import just_below

_MOST_CASES = 5_000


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
    first: Measure
    second: Measure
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
        across = Best(self._note(labels), self.first.value(labels), self.floor, check=self._note)
        try:
            minimise(self.search, self.first, across, base)
        finally:
            self.floor = min(across.bound, across.value)
        assert across.labels is not None
        down = Best(across.labels, self.second.value(across.labels), check=self._note)
        minimise(self.search, self.second, down, self.base + self.first.at_most(across.value))
        assert down.labels is not None
        return down.labels, across.value, down.value

    def walk(
        self, useful: Callable[[float], float] | None = None
    ) -> Iterator[tuple[Ints, float, float]]:
        """Each step in turn, skipping those whose second measure is not below `useful(floor)`."""
        below = useful(self.floor) if useful else None
        while found := self.step(below):
            yield found
            below = min(found[2], useful(self.floor)) if useful else found[2]


def _require_few(data: Data) -> None:
    if data.n > _MOST_CASES:
        raise TooLargeError(f"the pairs of over {_MOST_CASES:,} points are too many to list")


class MinimizeRatio(DistanceObjective):
    """The least diameter divided by separation, which is infinite when the separation is 0.

    Exact, with two clusters or more. It costs part of the Pareto front.
    """

    quantity, least = "ratio", 2

    def evaluate(self, data: Data, labels: Ints) -> float:
        space = self.space(data)
        diameter, separation = Diameter(space).value(labels), extent.separation(space, labels)
        return diameter / separation if separation > 0 and diameter < math.inf else math.inf

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        data, space = search.data, self.space(search.data)
        apart = closeness(space, data.outliers)
        widest = -apart.floor(*base.rules.counts, data.outliers)[0]
        stairs = Staircase(search, base, Diameter(space), apart)
        stairs.seen = lambda labels: best.offer(labels, self.evaluate(data, labels))
        best.prove(0.0)
        try:
            for _ in stairs.walk(
                lambda floor: -floor / best.value if floor < math.inf and best.value else -math.inf
            ):
                best.prove(min(best.value, stairs.floor / widest))
                if best.closed(epsilon):
                    return
            best.prove(best.value)
        finally:
            if 0 < widest < math.inf:
                best.prove(min(best.value, stairs.floor / widest))

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        measures = Diameter(self.space(data)), closeness(self.space(data), data.outliers)
        return measures[0].at_most(measures[0].value(labels)) + measures[1].at_most(
            measures[1].value(labels)
        )

    def beating(self, data: Data, value: float) -> Cases:
        """A case for each possible separation, which leaves room for a certain diameter."""
        space = self.space(data)
        if data.outliers:
            _require_few(data)
        apart = closeness(space, data.outliers)
        gaps = [gap for gap in np.unique(apart.lengths()).tolist() if gap]

        def rules(first: int, last: int) -> Rules:
            narrow = Diameter(space).at_most(just_below(value * gaps[last]))
            return narrow + apart.at_most(-gaps[first])

        return Cases(len(gaps) if value else 0, rules)


class TwoDiameters(DistanceObjective):
    """For objectives on the actual diameters of exactly two clusters."""

    def check(self, data: Data, least: int, most: int) -> None:
        super().check(data, least, most)
        if not least == most == 2:
            raise InputError(f"{type(self).__name__} needs exactly two clusters: n_clusters=2")

    def _measures(self, data: Data) -> tuple[Diameter, Diameter]:
        return Diameter(self.space(data), 0), Diameter(self.space(data), 1)

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        first, second = (each.at_most(each.value(labels)) for each in self._measures(data))
        return first + second


class MinimizeDiameterSum(TwoDiameters):
    """The least sum of the two clusters' diameters. Exact, for two clusters."""

    quantity = "sum of diameters"

    def evaluate(self, data: Data, labels: Ints) -> float:
        return sum(measure.value(labels) for measure in self._measures(data))

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        data = search.data

        def seen(labels: Ints) -> Ints:
            best.offer(labels, self.evaluate(data, labels))
            return labels

        assert best.labels is not None
        larger = Diameter(self.space(data))
        least = Best(best.labels, larger.value(best.labels), check=seen)
        least.changed = lambda: best.prove(min(least.bound, best.value))
        minimise(search, larger, least, base)
        # Cluster 0 is the wider one, and so no narrower than the least diameter. Unless the
        # clusters are interchangeable, cluster 1 gets its turn as well.
        symmetric = base.rules.symmetric
        for first, second in [self._measures(data), self._measures(data)[::-1]][: 2 - symmetric]:
            stairs = Staircase(search, base, first, second, seen, floor=least.value)
            for _ in stairs.walk(lambda floor: best.value - floor if floor < math.inf else 0.0):
                if symmetric:
                    best.prove(min(best.value, stairs.floor))
                if best.closed(epsilon):
                    return
        best.prove(best.value)

    def beating(self, data: Data, value: float) -> Cases:
        """A case for each possible diameter of cluster 0, which leaves the rest to cluster 1."""
        _require_few(data)
        first, second = self._measures(data)
        batches = self.space(data).all_pairs(ints(np.arange(data.n)))
        widths = np.unique(np.concatenate([[0.0], *(distances for _, distances in batches)]))
        reach = just_below(just_below(value))  # each of the two limits has a margin of its own
        widths = widths[widths <= reach]
        return Cases(
            len(widths), lambda i, j: first.at_most(widths[j]) + second.at_most(reach - widths[i])
        )
