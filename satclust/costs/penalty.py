"""The weight of the soft rules that are broken, as a cost and as a limit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from satclust.costs.base import Cost, PairCosts, Terms
from satclust.errors import InputError
from satclust.graph.groups import Groups
from satclust.native import Bools, Ints, ints, shared
from satclust.rules.base import Rule, Rules
from satclust.rules.formula import Formula
from satclust.rules.links import Apart, Together
from satclust.sat.counting import at_most
from satclust.sat.weights import whole_weights
from satclust.tolerance import rounding


class SoftRule(NamedTuple):
    """Rules that may be broken, as a whole, at a cost."""

    rules: Rules
    weight: float


class Penalty(Cost):
    """Soft links, whose weights are their pair costs, and any other soft rules.

    Values are integers, `scale` times the weight, so that a light rule counts beside a heavy one.
    """

    def __init__(self, links: PairCosts, others: Sequence[SoftRule]) -> None:
        self.pair_costs, self.others = links, others
        weights = np.append(np.abs(links.costs), [each.weight for each in others])
        if (weights / 1e308).sum() >= 1:
            raise InputError("the weights of the soft constraints must add up to less than 1e+308")
        distinct, self._weight_at = np.unique(weights, return_inverse=True)
        whole, self.scale = whole_weights(distinct.tolist())
        self._whole = np.array(whole, object)

    def __len__(self) -> int:
        return len(self._weight_at)

    @cached_property
    def everything(self) -> Rules:
        """All the soft rules as hard ones."""
        return self.keeping(np.ones(len(self), np.bool_))

    @cached_property
    def visible(self) -> tuple[Terms, Bools]:
        """What annealing can see of the penalty, and which of the soft rules that covers."""
        gates = [each.rules.gate() for each in self.others]
        priced = zip(gates, (each.weight for each in self.others), strict=True)
        seen = [True] * len(self.pair_costs.ends) + [gate is not None for gate in gates]
        known = tuple((gate, weight) for gate, weight in priced if gate is not None)
        return Terms(pairs=self.pair_costs, gates=known), np.array(seen, np.bool_)

    def weights(self) -> list[int]:
        """The integer weight of each link, and then of each other rule."""
        return self._whole[self._weight_at].tolist()

    def whole(self, weight: float) -> float:
        """The greatest integer penalty that counts as at most a weight in the user's units."""
        if weight == np.inf or not len(self):
            return weight
        most = Fraction(weight) + Fraction(rounding(weight))
        return math.floor(most * self.scale + Fraction(1, 2))

    def kept(self, labels: Ints) -> Bools:
        """Which of the links, and then of the other rules, `labels` obeys."""
        ends, costs = self.pair_costs
        links = shared(labels, ends) == (costs < 0)
        return np.append(links, [each.rules.hold(labels) for each in self.others]).astype(np.bool_)

    def keeping(self, kept: Bools) -> Rules:
        """Those that are marked `kept`, as hard rules."""
        ends, costs = self.pair_costs
        links, others = np.split(kept, [len(ends)])
        found: list[Rule] = [self.others[at].rules for at in np.flatnonzero(others).tolist()]
        if links.any():
            found += [Together(ends[links & (costs < 0)]), Apart(ends[links & (costs > 0)])]
        return Rules(*found)

    def value(self, labels: Ints) -> int:
        counts = np.bincount(self._weight_at[~self.kept(labels)], minlength=len(self._whole))
        return int(counts.astype(object) @ self._whole) if len(self) else 0


@dataclass(frozen=True, eq=False)
class Priced(Cost):
    """A penalty in the user's units, as one term of a sum."""

    penalty: Penalty

    def value(self, labels: Ints) -> float:
        return float(self.penalty.value(labels) / self.penalty.scale)

    def terms(self, groups: Groups, k: int, colours: Ints) -> Terms:
        return self.penalty.visible[0]

    def guarded(self, labels: Ints) -> Rules:
        return self.penalty.keeping(self.penalty.kept(labels) & ~self.penalty.visible[1])


class Budget(Rule):
    """The penalty is at most `limit`. A formula with this rule is solved for its least penalty.

    If it is `fixed`, the limit is stated in clauses instead.
    """

    relaxable = True

    def __init__(self, penalty: Penalty, limit: float, fixed: bool = False) -> None:
        self.penalty, self.limit, self.fixed = penalty, limit, fixed
        self.local, self.lazy = penalty.everything.local, penalty.everything.lazy
        self.anonymous, self.named = penalty.everything.anonymous, penalty.everything.named

    @property
    def rows(self) -> Ints:
        return self.penalty.everything.rows

    def broken(self, labels: Ints) -> Ints | None:
        return ints([]) if self.penalty.value(labels) > self.limit else None

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        ends, costs = self.penalty.pair_costs
        nodes = formula.nodes(ends)
        inside = (nodes >= 0).all(axis=1)
        kept = formula.cnf.new_variables(len(ends))
        kept[inside] = formula.links(nodes[inside], costs[inside] < 0)
        others = [formula.switch(each.rules) for each in self.penalty.others]
        literals, weights, formula.narrow = [*kept.tolist(), *others], self.penalty.weights(), False
        if self.fixed:
            return at_most(
                formula.cnf, -ints(literals), np.array(weights, object), self.limit, [*unless]
            )
        formula.soft += zip(literals, weights, strict=True)
        formula.budget = min(formula.budget, self.limit)

    def tightened(self, labels: Ints) -> Rules | None:
        return self.penalty.keeping(self.penalty.kept(labels)).tightened(labels)
