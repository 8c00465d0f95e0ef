"""A limit on the distances between clusters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from satclust.data import extent
from satclust.data.space import Space
from satclust.effort import Effort
from satclust.native import Floats, Ints, ints, pairs
from satclust.rules.base import Negation, Refuted, Rule, Rules, any_rows
from satclust.rules.clauses import clause
from satclust.rules.forms import Forms
from satclust.rules.formula import Formula
from satclust.rules.frame import ClusterCount, LeftOut
from satclust.rules.links import Apart, Together
from satclust.rules.logic import negated
from satclust.rules.threshold import Threshold
from satclust.tolerance import just_above, narrowed


def separation_limit(space: Space, limit: float, spare: int) -> Rule:
    """The rule for a model in which `spare` points may be outliers."""
    return KeptSeparation(space, limit, spare) if spare else SeparationLimit(space, limit)


def narrowness(space: Space, spare: int, geometric: bool = False) -> "Narrowness":
    """The measure for such a model."""
    return KeptNarrowness(space, spare) if spare else Narrowness(space, geometric)


def _close_pairs(space: Space, limit: float, formula: Formula) -> Ints:
    """Every two nodes that are less than `limit` apart."""
    formula.require_few_pairs()
    batches = space.all_pairs(formula.measured)
    close = np.concatenate([pairs(), *(ends[d < narrowed(limit)] for ends, d in batches)])
    return formula.nodes(formula.measured[close])


@dataclass(frozen=True, eq=False)
class SeparationLimit(Rule):
    """Points less than `limit` apart share a cluster, but for rows known to be `out`."""

    space: Space
    limit: float
    out: Ints = field(default_factory=lambda: ints([]))

    lowered = local = anonymous = binary = tracked = True

    @cached_property
    def expression(self) -> Rule:
        return Together(self.joins)

    @cached_property
    def joins(self) -> Ints:
        """Must-links with the same effect: the short edges of the spanning tree."""
        edges, lengths = self.space.tree_without(self.out)
        return pairs(edges[: np.searchsorted(lengths, narrowed(self.limit))])

    @property
    def rows(self) -> Ints:
        return self.joins.ravel()

    def broken(self, labels: Ints) -> Ints | None:
        return Together(self.joins).broken(labels)

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        if formula.plain:
            return formula.together(_close_pairs(self.space, self.limit, formula), unless)
        formula.together(formula.within(self.joins), unless)

    def lower(self, k: int) -> Forms:
        return Forms(joins=self.joins)

    def negation(self) -> Rule:
        return negated(self.expression)

    def threshold(self) -> Threshold:
        return Narrowness(self.space)


@dataclass(frozen=True, eq=False)
class KeptSeparation(Rule):
    """The same where any `spare` points may be outliers, which can break any chain."""

    space: Space
    limit: float
    spare: int

    relaxable = anonymous = True

    def _parted(self, labels: Ints) -> Ints:
        joins = self.given(np.flatnonzero(labels < 0)).joins
        return joins[labels[joins[:, 0]] != labels[joins[:, 1]]]

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self._parted(labels))

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        if not formula.plain:
            return
        first, second = _close_pairs(self.space, self.limit, formula).T
        formula.cnf.make_room(len(first) * formula.k)
        excused = formula.out[second, None]
        formula.either(-formula.member[first], formula.member[second], excused, unless=unless)

    def cuts(self, labels: Ints, k: int) -> Rules:
        found = self._parted(labels).tolist()
        return Rules(*(clause([(a, b)], [(a, a), (b, b)]) for a, b in found))

    def given(self, out: Ints) -> SeparationLimit:
        return SeparationLimit(self.space, self.limit, out)

    def tightened(self, labels: Ints) -> Rules:
        return self.given(out := np.flatnonzero(labels < 0)) + LeftOut(out)

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        """Widen the widest gaps that are still too narrow, by leaving out a point at each."""
        out, rounds = ints([]), min(self.spare, int(5 * effort.level))
        for turn in range(rounds + 1):
            edges, lengths = self.space.tree_without(out)
            short = edges[: np.searchsorted(lengths, narrowed(self.limit))]
            if len(edges) - len(short) + 1 >= least:
                return Rules(LeftOut(out))
            bridges = short[(np.bincount(short.ravel())[short] > 1).all(axis=1)][::-1, 0]
            out = np.union1d(out, bridges[: (self.spare - len(out)) // max(rounds - turn, 1)])
        return None

    def negation(self) -> Rule:
        return _TooClose(self)

    def threshold(self) -> Threshold:
        return KeptNarrowness(self.space, self.spare)


class _TooClose(Negation):
    """Two points of different clusters are less than the limit apart."""

    rule: KeptSeparation

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.require_few_pairs()
        batches = self.rule.space.all_pairs(ints(np.arange(self.rule.space.n)))
        close = [ends[distances < narrowed(self.rule.limit)] for ends, distances in batches]
        ends = formula.nodes(np.concatenate([pairs(), *close]))
        chosen, out = formula.links(ends, np.zeros(len(ends), np.bool_)), formula.out[ends]
        formula.either(-np.column_stack([chosen, chosen])[out != 0], -out[out != 0])
        formula.add(chosen[None], unless)

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        joins = SeparationLimit(self.rule.space, self.rule.limit).joins[-1:]
        if not len(joins):
            raise Refuted(reason="No two points are that close.", suspects=ints([]))
        return Apart(joins) + Together(pairs(np.repeat(joins, 2)))


@dataclass(frozen=True, eq=False)
class Narrowness(Threshold):
    """The separation, negated so that less is better. Only the tree's lengths can occur."""

    space: Space
    geometric: bool = False  # halve the ratio of the bounds, not the candidates between them
    out: Ints = field(default_factory=lambda: ints([]))

    name, loosest = "separation", 0.0

    def value(self, labels: Ints) -> float:
        return -extent.separation(self.space, labels)

    def lengths(self, rows: Ints | None = None) -> Floats:
        """The separations that can occur, in rising order; at least those among some rows."""
        return self.space.tree_without(self.out).lengths

    def at_most(self, limit: float) -> Rules:
        return SeparationLimit(self.space, -limit, self.out) + ClusterCount(least=2)

    def below(self, value: float) -> Rules | None:
        return self.at_most(-just_above(-value)) if value > -math.inf else None

    def next_above(self, limit: float, refuted: Refuted) -> float:
        lengths = self.lengths()
        shorter = np.searchsorted(lengths, narrowed(-limit))
        return -float(lengths[shorter - 1]) if shorter else math.inf

    def between(self, low: float, high: float) -> float:
        lengths = self.lengths()
        first = int(np.searchsorted(lengths, just_above(-high)))
        last = int(np.searchsorted(lengths, -low, side="right")) - 1
        if self.geometric:
            middle = math.sqrt(-high) * math.sqrt(-low) if high and low > -math.inf else 0
            return -float(lengths[min(max(int(np.searchsorted(lengths, middle)), first), last)])
        # The answer is usually among the longest edges, so halve the logarithm of their rank.
        ranks = len(lengths) - first, len(lengths) - last
        return -float(lengths[len(lengths) - max(math.isqrt(ranks[0] * ranks[1]), ranks[1])])

    def floor(self, least: int, most: int, spare: int) -> tuple[float, Ints | None]:
        """k clusters cut the spanning tree k-1 times."""
        return -float(self.lengths()[1 - max(least, 2)]), ints([])


class KeptNarrowness(Narrowness):
    """The same where `spare` points may be outliers, so that any distance can occur."""

    spare: int

    def __init__(self, space: Space, spare: int) -> None:
        super().__init__(space)
        object.__setattr__(self, "spare", spare)

    def lengths(self, rows: Ints | None = None) -> Floats:
        batches = self.space.all_pairs(ints(np.arange(self.space.n)) if rows is None else rows)
        return np.unique(np.concatenate([[], *(distances for _, distances in batches)]))

    def at_most(self, limit: float) -> Rules:
        return KeptSeparation(self.space, -limit, self.spare) + ClusterCount(least=2)

    def next_above(self, limit: float, refuted: Refuted) -> float:
        used = refuted.support()
        lengths = self.lengths(refuted.rows if used is None else used)
        return -float(lengths[lengths < narrowed(-limit)].max(initial=-math.inf))

    def between(self, low: float, high: float) -> float:
        return max(low, min((max(low, 4 * high or low) + high) / 2, -just_above(-high)))

    def floor(self, least: int, most: int, spare: int) -> tuple[float, Ints | None]:
        return -extent.diameter(self.space, np.zeros(self.space.n, np.int32)).distance, None

    def given(self, out: Ints) -> Threshold:
        return Narrowness(self.space, out=out)
