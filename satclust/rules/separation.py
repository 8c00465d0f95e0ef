"""A limit on the distances between clusters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satclust.data import extent
from satclust.data.space import Space
from satclust.data.tolerance import just_above, narrowed
from satclust.native import Ints, ints, pairs
from satclust.rules.base import Refuted, Rule, Rules, any_rows
from satclust.rules.forms import Forms
from satclust.rules.formula import Formula
from satclust.rules.links import Together
from satclust.rules.measure import Measure
from satclust.rules.sizes import ClusterCount


@dataclass(frozen=True, eq=False)
class SeparationLimit(Rule):
    """Points less than `limit` apart share a cluster."""

    space: Space
    limit: float

    lowered = local = anonymous = binary = True

    @cached_property
    def joins(self) -> Ints:
        """Must-links with the same effect: the short edges of the spanning tree."""
        edges, lengths = self.space.tree
        return pairs(edges[: np.searchsorted(lengths, narrowed(self.limit))])

    @property
    def rows(self) -> Ints:
        return self.joins.ravel()

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self.joins[labels[self.joins[:, 0]] != labels[self.joins[:, 1]]])

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        if not formula.plain:
            return formula.together(formula.within(self.joins), unless)
        formula.require_few_pairs()
        for ends, distances in self.space.all_pairs(formula.measured):
            close = formula.measured[ends[distances < narrowed(self.limit)]]
            formula.together(formula.nodes(close), unless)

    def lower(self, k: int) -> Forms:
        return Forms(joins=self.joins)

    def negation(self) -> Rule:
        return Together(self.joins).negation()

    def measure(self) -> Measure:
        return Closeness(self.space)


@dataclass(frozen=True)
class Closeness(Measure):
    """The separation, negated so that less is better. Only the tree's lengths can occur."""

    space: Space
    geometric: bool = False  # halve the ratio of the bounds, not the candidates between them
    loosest = 0.0

    def value(self, labels: Ints) -> float:
        return -extent.separation(self.space, labels)

    def at_most(self, limit: float) -> Rules:
        return SeparationLimit(self.space, -limit) + ClusterCount(least=2)

    def below(self, value: float) -> Rules | None:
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

    def floor(self, least: int, most: int) -> tuple[float, Ints | None]:
        """k clusters cut the spanning tree k-1 times."""
        return -float(self.space.tree.lengths[1 - max(least, 2)]), ints([])
