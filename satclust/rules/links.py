"""Pairs of rows that share a cluster, or do not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from satclust.effort import Effort
from satclust.native import Ints, pairs, shared
from satclust.rules.base import Rule, Rules, any_rows
from satclust.rules.forms import Forms
from satclust.rules.formula import Formula
from satclust.rules.tallies import Gate

_MANY = 100  # pairs from which one is picked to be tried first, in place of clauses for all


@dataclass(frozen=True, eq=False)
class _Pairs(Rule):
    ends: Ints

    lowered = local = anonymous = binary = True

    @property
    def rows(self) -> Ints:
        return self.ends.ravel()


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
        return self.ends[shared(labels, self.ends) == self.together]

    def broken(self, labels: Ints) -> Ints | None:
        return None if len(self._witnesses(labels)) else self.rows

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        nodes, formula.narrow = formula.nodes(self.ends), False
        if (nodes >= 0).all():
            formula.add(formula.links(nodes, np.full(len(nodes), self.together))[None], unless)

    def gate(self) -> Gate:
        return Gate.counting(self.ends, self.together, 1)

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
        return any_rows(self.ends[np.flatnonzero(~shared(labels, self.ends))])

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.together(formula.within(self.ends), unless)

    def lower(self, k: int) -> Forms:
        return Forms(joins=self.ends)

    def gate(self) -> Gate:
        return Gate.counting(self.ends, True, len(self.ends))

    def negation(self) -> Rule:
        return Apart(self.ends) if len(self.ends) == 1 else _SomePair(self.ends, False)


class Apart(_Pairs):
    """No pair shares a cluster."""

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self.ends[np.flatnonzero(shared(labels, self.ends))])

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.apart(formula.within(self.ends), unless=unless)

    def lower(self, k: int) -> Forms:
        return Forms(splits=self.ends)

    def gate(self) -> Gate:
        return Gate.counting(self.ends, False, len(self.ends))

    def negation(self) -> Rule:
        return Together(self.ends) if len(self.ends) == 1 else _SomePair(self.ends, True)


def links_among(rules: Rules) -> Rules:
    """Those of some rules that are listed pairs."""
    return Rules(*(rule for rule in rules if isinstance(rule, _Pairs)))
