"""Limits on what a cluster holds, and the number of clusters as a measure."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

import numpy as np

from satclust.data import extent
from satclust.effort import Effort
from satclust.native import Floats, Ints, ints, totals
from satclust.rules.base import Negation, Refuted, Rule, Rules
from satclust.rules.forms import Forms, Load
from satclust.rules.formula import Formula
from satclust.rules.frame import ClusterCount
from satclust.rules.measure import Measure
from satclust.rules.tallies import Tallies
from satclust.tolerance import (
    QUARTER,
    add_up_exactly,
    cancellation,
    margin,
    narrowed,
    widened,
)


class AmountLimit(Rule):
    """Every non-empty cluster, or that one, holds from `low` to `high` of something."""

    anonymous = True
    #: Whether 0 is allowed too.
    or_none = False

    def __init__(self, low: float, high: float, cluster: int | None) -> None:
        self.low, self.high, self.cluster = low, high, cluster
        self.named = frozenset(() if cluster is None else [cluster])

    @abstractmethod
    def amounts(self, labels: Ints, k: int) -> Floats:
        """What each of `k` clusters holds."""

    @abstractmethod
    def amount(self, formula: Formula, colour: int) -> tuple[Ints, Floats]:
        """Literals with weights that add up to what a colour holds."""

    def misfits(self, labels: Ints) -> tuple[Ints, Floats]:
        """The clusters that are out of range, and what they hold."""
        held = self.amounts(labels, max(int(labels.max()), self.cluster or 0) + 1)
        judged = np.flatnonzero(totals(labels)) if self.cluster is None else ints([self.cluster])
        wrong = judged[(held[judged] < self.low) | (held[judged] > self.high)]
        wrong = wrong[held[wrong] != 0] if self.or_none else wrong
        return wrong, held[wrong]

    def broken(self, labels: Ints) -> Ints | None:
        return ints([]) if len(self.misfits(labels)[0]) else None

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        amount = partial(self.amount, formula)
        formula.limit_clusters(amount, self.low, self.high, self.cluster, unless)

    def negation(self) -> Rule:
        return _Misfit(self)


class _Misfit(Negation):
    """Some non-empty cluster, or that one, is out of range."""

    rule: AmountLimit

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        limit, ways = self.rule, []
        under = 0.5 if limit.or_none else -np.inf, np.nextafter(limit.low, -np.inf)
        over = np.nextafter(limit.high, np.inf), np.inf
        sides = [under] * (limit.low > -np.inf) + [over] * (limit.high < np.inf)
        for colour in range(formula.k) if limit.cluster is None else [limit.cluster]:
            for low, high in sides:
                ways.append(way := formula.new_variable())
                formula.limit_clusters(partial(limit.amount, formula), low, high, colour, [-way])
                if limit.cluster is None:
                    formula.add(formula.member[None, :, colour], [-way])
        formula.add(ints(ways)[None], unless)


class SizeLimit(AmountLimit):
    """A limit on the total weight. It applies the tolerance."""

    lowered = True

    def __init__(
        self, weights: Floats, low: float, high: float, cluster: int | None = None
    ) -> None:
        signed, exact = bool((weights < 0).any()), add_up_exactly(weights)
        low = low if signed or low > 0 else -np.inf
        if not exact or max(margin(low), margin(high)) <= QUARTER:
            low, high = narrowed(low), widened(high)
        if signed and not exact:
            low, high = low - cancellation(weights), high + cancellation(weights)
        super().__init__(low, high, cluster)
        self.load = Load(weights, low, high, cluster)

    def amounts(self, labels: Ints, k: int) -> Floats:
        return totals(labels, self.load.weights, k)

    def amount(self, formula: Formula, colour: int) -> tuple[Ints, Floats]:
        return formula.weigh(self.load.weights, colour)

    def lower(self, k: int) -> Forms:
        return Forms(loads=(self.load,))


class SizeOrNone(SizeLimit):
    """The same, or else none at all, for weights of 0 and 1 of which `spare` may be left out."""

    lowered, or_none = False, True

    def __init__(
        self, weights: Floats, low: float, high: float, cluster: int | None, spare: int
    ) -> None:
        super().__init__(weights, low, high, cluster)
        self.spare = spare

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        for colour in range(formula.k):
            if self.cluster in (None, colour):
                literals, weights = self.amount(formula, colour)
                formula.either(ints([-(none := formula.new_variable())]), -literals)
                formula.bound_sum(literals, weights, self.low, self.high, [*unless, none])

    def lower(self, k: int) -> Forms:
        return Forms(loads=(self.load._replace(low=-np.inf),) * (self.high < np.inf))

    def tallies(self, k: int) -> Tallies:
        return Tallies(or_none=(self.load,))

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        total = int(self.load.weights.sum())
        holders = min(total // math.ceil(max(self.low, 1)), most)
        if self.cluster is None and total - self.spare > holders * math.floor(
            min(self.high, total)
        ):
            reason = f"There are {total:,} of those points, which do not divide into such numbers."
            raise Refuted(reason=reason.replace("are 1 ", "is 1 "), suspects=ints([]))
        return None


class Count(Measure):
    """The number of non-empty clusters."""

    def value(self, labels: Ints) -> float:
        return extent.count_clusters(labels)

    def at_most(self, limit: float) -> Rules:
        return Rules(ClusterCount(most=int(limit)))

    def below(self, value: float) -> Rules | None:
        return self.at_most(round(value) - 1) if value > 1 else None

    def floor(self, least: int, most: int, spare: int) -> tuple[float, Ints | None]:
        return least, None

    def next_above(self, limit: float, refuted: Refuted) -> float:
        return limit + 1

    def between(self, low: float, high: float) -> float:
        return (low + high) // 2

    def within_reach(self, low: float, high: float) -> float:
        return high - max(1, (high - low) // 8)
