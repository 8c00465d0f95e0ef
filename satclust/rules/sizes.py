"""Limits on what a cluster holds, and on the number of clusters."""

from collections.abc import Sequence

import numpy as np

from satclust.data import extent
from satclust.data.tolerance import QUARTER, margin, narrowed, widened
from satclust.native import Floats, Ints, ints
from satclust.rules.base import Refuted, Rule, Rules
from satclust.rules.forms import Forms, Load
from satclust.rules.formula import Formula
from satclust.rules.measure import Measure


def _add_up_exactly(weights: Floats) -> bool:
    return bool(weights.sum() < 2**53 and (weights == np.round(weights)).all())


class SizeLimit(Rule):
    """Every non-empty cluster, or that one cluster, has a total weight from `low` to `high`."""

    lowered = anonymous = True

    def __init__(
        self, weights: Floats, low: float, high: float, cluster: int | None = None
    ) -> None:
        self.load = Load(weights, narrowed(low), widened(high), cluster)
        if max(margin(low), margin(high)) > QUARTER and _add_up_exactly(weights):
            self.load = Load(weights, low, high, cluster)
        self.named = frozenset(() if cluster is None else [cluster])

    def misfits(self, labels: Ints) -> tuple[Ints, Floats]:
        """The clusters whose sizes are out of range, and those sizes."""
        weights, low, high, cluster = self.load
        sizes = np.bincount(labels, weights, minlength=(cluster or 0) + 1)
        judged = np.flatnonzero(np.bincount(labels)) if cluster is None else ints([cluster])
        wrong = judged[(sizes[judged] < low) | (sizes[judged] > high)]
        return wrong, sizes[wrong]

    def broken(self, labels: Ints) -> Ints | None:
        return ints([]) if len(self.misfits(labels)[0]) else None

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.limit_load(self.load, unless)

    def lower(self, k: int) -> Forms:
        return Forms(loads=(self.load,))

    def negation(self) -> Rule:
        return _Misfit(self)


class _Misfit(Rule):
    """Some non-empty cluster, or that one, has a size out of range."""

    anonymous = True

    def __init__(self, limit: SizeLimit) -> None:
        self.limit, self.named = limit, limit.named

    def broken(self, labels: Ints) -> Ints | None:
        return ints([]) if self.limit.broken(labels) is None else None

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        (weights, low, high, cluster), ways = self.limit.load, []
        for colour in range(formula.k) if cluster is None else [cluster]:
            for under in [True] * (low > 0) + [False] * (high < np.inf):
                ways.append(way := formula.new_variable())
                ends = (0, np.nextafter(low, 0)) if under else (np.nextafter(high, np.inf), np.inf)
                formula.limit_load(Load(weights, ends[0], ends[1], colour), [-way])
                if cluster is None:
                    formula.add(formula.member[None, :, colour], [-way])
        formula.add(ints(ways)[None], unless)

    def negation(self) -> Rule:
        return self.limit


class ClusterCount(Rule):
    """From `least` to `most` clusters are non-empty. The engine reads this from `counts`."""

    lowered = relaxable = anonymous = binary = True

    def __init__(self, least: int = 1, most: int = Rule.counts[1]) -> None:
        self.counts = least, most

    def broken(self, labels: Ints) -> Ints | None:
        least, most = self.counts
        return None if least <= extent.count_clusters(labels) <= most else ints([])

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        assert not unless, "the number of clusters is never optional"
        formula.use_at_least(self.counts[0] if formula.whole else 1)
        formula.use_at_most(self.counts[1])


class Count(Measure):
    """The number of non-empty clusters."""

    def value(self, labels: Ints) -> float:
        return extent.count_clusters(labels)

    def at_most(self, limit: float) -> Rules:
        return Rules(ClusterCount(most=int(limit)))

    def below(self, value: float) -> Rules | None:
        return self.at_most(round(value) - 1) if value > 1 else None

    def floor(self, least: int, most: int) -> tuple[float, Ints | None]:
        return least, None

    def next_above(self, limit: float, refuted: Refuted) -> float:
        return limit + 1

    def between(self, low: float, high: float) -> float:
        return (low + high) // 2

    def within_reach(self, low: float, high: float) -> float:
        return high - max(1, (high - low) // 8)
