"""The weight of the soft constraints that are broken, as an objective and as a limit."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust.errors import InputError
from satclust.exact.weights import whole_weights
from satclust.expressions.conditions import Comparison, at_most, negation
from satclust.expressions.node import Axis, Interval, Node, Shape
from satclust.expressions.operators import OCCUPIED, Constant, Sum, weighted_sum
from satclust.measures.pairs import PairCosts
from satclust.native import Floats, Ints, ints, shared
from satclust.rules.base import Holds, Rule, Rules
from satclust.rules.formula import Formula
from satclust.rules.links import Apart, Together
from satclust.rules.logic import holding, negated
from satclust.rules.threshold import Threshold
from satclust.tolerance import rounding, widened


class SoftRule(NamedTuple):
    """Rules that cost `weight` if they are broken: once, or for each false one of `entries`."""

    rules: Rules
    weight: float
    entries: Node | None = None

    def failures(self) -> Node:
        if self.entries is not None:
            holding(self.entries)  # it makes the negations that the linear form will ask for
            return Sum(negation(self.entries))
        negated(self.rules)  # the linear form will ask for it
        return negation(self.rules)

    def count(self, labels: Ints) -> int:
        if self.entries is None:
            return int(not self.rules.hold(labels))
        return int(self.failures().value(labels))


class Penalty(Threshold):
    """Soft links, which cost their weight if that is positive and they are joined, or else if they
    are not; and any other soft rules.

    Its value is an exact fraction, so that a light rule counts beside a heavy one. `units` is that
    times `scale`, which is a whole number.
    """

    name, bisected = "the penalty", False

    def __init__(self, n: int, ends: Ints, costs: Floats, others: Sequence[SoftRule]) -> None:
        self.n, self.ends, self.costs, self.others = n, ends, costs, others
        weights = np.append(np.abs(costs), [each.weight for each in others])
        if (weights / 1e308).sum() >= 1:
            raise InputError("the weights of the soft constraints must add up to less than 1e+308")
        distinct, self._weight_at = np.unique(weights, return_inverse=True)
        whole, self.scale = whole_weights(distinct.tolist())
        self._whole, self.lightest = np.array(whole, object), float(weights.min(initial=np.inf))
        self._heaviest, self._total = float(weights.max(initial=0)), float(weights.sum())
        rules = Rules(*(each.rules for each in others))
        for trait in "anonymous", "named", "linear", "tracked", "local", "lazy":
            setattr(self, trait, getattr(rules, trait))

    def __len__(self) -> int:
        return len(self._weight_at)

    @cached_property
    def links(self) -> PairCosts:
        wanted = np.maximum(-self.costs, 0)  # an outlier breaks a must-link too
        return PairCosts(self.n, self.ends, np.maximum(self.costs, 0), wanted, wanted)

    @cached_property
    def expression(self) -> Node:  # type: ignore[override]
        others = [(each.weight, each.failures()) for each in self.others]
        return weighted_sum(
            [(1.0, self.links), *others] if len(self.ends) or not others else others
        )

    @cached_property
    def everything(self) -> Rules:
        """All the soft rules as hard ones."""
        return self.failing_at_most(np.zeros(len(self), int), np.zeros(len(self), np.bool_))

    def interval(self, shape: Shape) -> Interval:
        return 0, np.inf

    def weights(self) -> list[int]:
        """The units of each link, and then of each other rule."""
        return self._whole[self._weight_at].tolist()

    def in_units(self, weight: float) -> float:
        """The most units that count as at most a weight."""
        if weight == np.inf or not len(self):
            return weight
        most = Fraction(weight) + (
            0 if isinstance(weight, Fraction) else Fraction(rounding(weight))
        )
        return math.floor(most * self.scale + Fraction(1, 2))

    def proved_by(self, bound: float, value: Any) -> Fraction:
        """The exact bound that follows from one in floats, where some labels have that `value`."""
        if self._heaviest < 1e4 * self.lightest and value <= widened(bound):
            return value
        return math.ceil(Fraction(bound - 1e-11 * self._total) * self.scale) / self.scale

    def failures(self, labels: Ints) -> Ints:
        """How often `labels` breaks each link, and then each other rule."""
        links = shared(labels, self.ends) != (self.costs < 0)
        return np.append(links, ints([each.count(labels) for each in self.others]))

    def keeping(self, labels: Ints) -> Rules:
        """Hard rules that keep the soft ones that `labels` keeps."""
        failures = self.failures(labels)
        return self.failing_at_most(failures, failures > 0)

    def failing_at_most(self, failures: Ints, broken: np.ndarray) -> Rules:
        """Those that are not marked `broken` hold, and the others fail at no more entries."""
        kept, found = ~broken[: len(self.ends)], list[Rule]()
        for at, each in enumerate(self.others, len(self.ends)):
            if not broken[at]:
                found.append(each.rules)
            elif each.entries is not None:
                found.append(Holds(at_most(each.failures(), float(failures[at]))))
        if kept.any():
            found += [
                Together(self.ends[kept & (self.costs < 0)]),
                Apart(self.ends[kept & (self.costs > 0)]),
            ]
        return Rules(*found)

    def units(self, labels: Ints) -> int:
        counts = np.bincount(self._weight_at, self.failures(labels), len(self._whole))
        return int(counts.astype(int).astype(object) @ self._whole) if len(self) else 0

    def value(self, labels: Ints) -> Any:
        return self.units(labels) / self.scale

    def at_most(self, limit: float) -> Rules:
        return Rules(Budget(self, self.in_units(limit), fixed=True))

    def below(self, value: float) -> Rules | None:
        return Rules(Budget(self, self.in_units(value) - 1, fixed=True)) if value else None


class Budget(Rule):
    """The penalty is at most `limit` units. A formula with this rule is solved for its least.

    If it is `fixed`, the limit is stated as a constraint instead.
    """

    relaxable = True

    def __init__(self, penalty: Penalty, limit: float, fixed: bool = False) -> None:
        self.penalty, self.limit, self.fixed = penalty, limit, fixed
        for trait in "anonymous", "named", "linear", "local", "lazy":
            setattr(self, trait, getattr(penalty, trait))
        self.tracked = penalty.tracked and fixed

    def parameters(self) -> tuple[Any, ...]:
        return (id(self),)

    @cached_property
    def expression(self) -> Node:
        """It may allow a little more, since floats can lose a light weight."""
        most = min(float((min(self.limit, 2**1000) + Fraction(1, 2)) / self.penalty.scale), 1e300)
        return Comparison(self.penalty.expression, Constant(most), 1e-14 * abs(most))

    @property
    def rows(self) -> Ints:
        return self.penalty.everything.rows

    def broken(self, labels: Ints) -> Ints | None:
        return ints([]) if self.penalty.units(labels) > self.limit else None

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        penalty, formula.narrow = self.penalty, False
        nodes, units = formula.nodes(penalty.ends), penalty.weights()
        inside = (nodes >= 0).all(axis=1)
        kept = formula.cnf.new_variables(len(nodes))
        kept[inside] = formula.links(nodes[inside], penalty.costs[inside] < 0)
        soft = list(zip(kept.tolist(), units, strict=False))
        for each, weight in zip(penalty.others, units[len(nodes) :], strict=True):
            soft += [(literal, weight) for literal in _switches(formula, each)]
        if self.fixed:
            return formula.limit_weight(soft, self.limit, unless)
        formula.soft += soft
        formula.budget = min(formula.budget, self.limit)

    def tightened(self, labels: Ints) -> Rules | None:
        return self.penalty.keeping(labels).tightened(labels)

    @property
    def approximate(self) -> bool:  # type: ignore[override]
        return any(each.entries is not None for each in self.penalty.others)


def _switches(formula: Formula, soft: SoftRule) -> list[int]:
    """For each way to break a soft rule, a literal that can be true only if it is not broken so."""
    if soft.entries is None:
        return [formula.switch(soft.rules)]
    formula.include(soft.rules)
    switches = formula.cnf.new_variables(formula.size(soft.entries))
    unless = -switches[:, None]
    if soft.entries.axis is Axis.CLUSTERS and formula.whole:
        unless = np.column_stack([unless, -formula.exactly(OCCUPIED)])
    formula.enforce(soft.entries, True, unless)
    return switches.tolist()
