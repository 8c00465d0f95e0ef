"""The greatest separation."""

import math
from dataclasses import dataclass

import numpy as np

from satclust.constraints.rules import Gap, Rules
from satclust.data import extent
from satclust.data.points import Data
from satclust.data.space import Space
from satclust.data.tolerance import just_above, narrowed
from satclust.engine.best import Best
from satclust.engine.refutation import Refuted
from satclust.engine.search import Search
from satclust.native import Ints, ints
from satclust.objectives.base import DistanceObjective
from satclust.objectives.threshold import Measure, minimise


@dataclass(frozen=True)
class Closeness(Measure):
    """The separation, negated so that less is better. Only the tree's lengths can occur."""

    space: Space
    geometric: bool = False  # halve the ratio of the bounds, not the candidates between them

    def value(self, labels: Ints) -> float:
        return -extent.separation(self.space, labels)

    def at_most(self, limit: float) -> Rules:
        return Rules(gaps=(Gap(self.space, -limit),), least=2)

    def below(self, value: float) -> Rules | None:
        """Rules that hold when the closeness is less than `value`; None if it cannot be."""
        return self.at_most(-just_above(-value)) if value > -math.inf else None

    def next_above(self, limit: float, refuted: Refuted) -> float:
        lengths = self.space.tree.lengths
        shorter = np.searchsorted(lengths, narrowed(-limit))
        return -float(lengths[shorter - 1]) if shorter else math.inf

    def between(self, low: float, high: float) -> float:
        lengths = self.space.tree.lengths
        first = int(np.searchsorted(lengths, just_above(-high)))
        last = int(np.searchsorted(lengths, -low, side="right")) - 1
        if self.geometric:
            middle = math.sqrt(-high) * math.sqrt(-low) if high and low > -math.inf else 0
            return -float(lengths[min(max(int(np.searchsorted(lengths, middle)), first), last)])
        # The answer is usually among the longest edges, so halve the logarithm of their rank.
        ranks = len(lengths) - first, len(lengths) - last
        return -float(lengths[len(lengths) - max(math.isqrt(ranks[0] * ranks[1]), ranks[1])])

    def minimise(self, search: Search, best: Best, base: Rules, epsilon: float = 0) -> None:
        """Bound the separation by the tree, which k clusters must cut k-1 times, then search."""
        least = max(search.least, base.least, 2)
        best.prove(-float(self.space.tree.lengths[1 - least]), lambda: ints([]))
        minimise(search, self, best, base, epsilon)


class MaximizeSeparation(DistanceObjective):
    """The greatest possible least distance between points of different clusters.

    Exact, with two clusters or more. It costs one minimum spanning tree, in linear memory.
    """

    quantity, sign, least = "separation", -1, 2

    def evaluate(self, data: Data, labels: Ints) -> float:
        return extent.separation(self.space(data), labels)

    def optimise(self, search: Search, best: Best, base: Rules, epsilon: float) -> None:
        Closeness(self.space(search.data), epsilon > 0).minimise(search, best, base, epsilon)

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        return Closeness(self.space(data)).at_most(-value)

    def tree(self, data: Data) -> Ints:
        return self.space(data).tree.edges.copy()

    def beating(self, data: Data, value: float) -> Rules:
        return Closeness(self.space(data)).at_most(-just_above(value))
