"""Pairs of rows that share a cluster, or do not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from satclust.effort import Effort
from satclust.native import Bools, Ints, pairs
from satclust.rules.base import Rule, Rules, any_rows
from satclust.rules.forms import Forms
from satclust.rules.formula import Formula

_MANY = 100  # pairs from which one is picked to be tried first, in place of clauses for all


@dataclass(frozen=True, eq=False)
class _Pairs(Rule):
    ends: Ints

    lowered = local = anonymous = binary = True

    @property
    def rows(self) -> Ints:
        return self.ends.ravel()

    def _shared(self, labels: Ints) -> Bools:
        taken = labels.take(self.ends)
        return taken[:, 0] == taken[:, 1]


@dataclass(frozen=True, eq=False)
class _SomePair(Rule):
    """At least one pair shares a cluster or, if not `together`, at least one does not."""

    ends: Ints
    together: bool

    local = anonymous = True

    @property
    def rows(self) -> Ints:
        return self.ends.ravel()

    def _witnesses(self, labels: Ints) -> Ints:
        return self.ends[(labels[self.ends[:, 0]] == labels[self.ends[:, 1]]) == self.together]

    def broken(self, labels: Ints) -> Ints | None:
        return None if len(self._witnesses(labels)) else self.rows

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        nodes, formula.narrow = formula.nodes(self.ends), False
        if (nodes >= 0).all():
            formula.cnf.make_room(len(nodes) * formula.k)
            chosen, sign = formula.cnf.new_variables(len(nodes)), 1 if self.together else -1
            first, second = formula.member[nodes[:, 0]], formula.member[nodes[:, 1]]
            formula.either(-first, sign * second, -chosen[:, None])
            formula.add(chosen[None], unless)

    def _as_link(self, ends: Ints) -> Rules:
        return Rules((Together if self.together else Apart)(pairs(ends)))

    def tightened(self, labels: Ints) -> Rules:
        return self._as_link(self._witnesses(labels)[-1])

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        return self._as_link(self.ends[-1]) if len(self.ends) > _MANY else None

    def negation(self) -> Rule:
        return (Apart if self.together else Together)(self.ends)


class Together(_Pairs):
    """Each pair shares a cluster."""

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self.ends[np.flatnonzero(~self._shared(labels))])

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.together(formula.within(self.ends), unless)

    def lower(self, k: int) -> Forms:
        return Forms(joins=self.ends)

    def negation(self) -> Rule:
        return Apart(self.ends) if len(self.ends) == 1 else _SomePair(self.ends, False)


class Apart(_Pairs):
    """No pair shares a cluster."""

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self.ends[np.flatnonzero(self._shared(labels))])

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.apart(formula.within(self.ends), unless=unless)

    def lower(self, k: int) -> Forms:
        return Forms(splits=self.ends)

    def negation(self) -> Rule:
        return Together(self.ends) if len(self.ends) == 1 else _SomePair(self.ends, True)


def links_among(rules: Rules) -> Rules:
    """Those of some rules that are listed pairs."""
    return Rules(*(rule for rule in rules if isinstance(rule, _Pairs)))
