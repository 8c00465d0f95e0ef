"""The number of clusters, as a threshold to search on."""

from contextlib import suppress

from satclust.constraints.rules import Rules
from satclust.data.extent import count_clusters
from satclust.engine.best import Best
from satclust.engine.effort import Effort
from satclust.engine.refutation import Refuted
from satclust.engine.search import Search
from satclust.errors import TooLargeError
from satclust.native import Ints
from satclust.objectives.threshold import Measure
from satclust.sat.backend import GaveUp


class Count(Measure):
    """The number of non-empty clusters."""

    def value(self, labels: Ints) -> float:
        return count_clusters(labels)

    def at_most(self, limit: float) -> Rules:
        return Rules(most=int(limit))

    def next_above(self, limit: float, refuted: Refuted) -> float:
        return limit + 1

    def between(self, low: float, high: float) -> float:
        return (low + high) // 2

    def within_reach(self, low: float, high: float) -> float:
        return high - max(1, (high - low) // 8)

    def gallop(self, search: Search, best: Best, base: Rules) -> None:
        """Double the count until labels come easily, so that no test has needlessly many."""
        limit = max(search.least, int(best.bound))
        while limit < best.value:
            with suppress(GaveUp, TooLargeError):
                try:
                    labels = search.find(base + self.at_most(limit), Effort())
                    best.offer(labels, self.value(labels))
                except Refuted as refuted:
                    self.learn(best, limit, refuted)
            limit *= 2
