"""Rows whose cluster is given, or ruled out."""

from collections.abc import Sequence

import numpy as np

from satclust.native import Ints, pairs
from satclust.rules.base import Rule, any_rows
from satclust.rules.forms import Forms
from satclust.rules.formula import Formula
from satclust.rules.tallies import Gate


class _Memberships(Rule):
    """`facts` is pairs (row, cluster)."""

    lowered = local = anonymous = binary = True

    def __init__(self, facts: Ints) -> None:
        self.facts, self.named = facts, frozenset(np.unique(facts[:, 1]).tolist())

    @property
    def rows(self) -> Ints:
        return self.facts[:, 0]

    def conjuncts(self) -> Sequence[Rule]:
        return [type(self)(fact[None]) for fact in self.facts]

    def _gate(self, wanted: bool) -> Gate:
        facts = pairs(np.column_stack([self.rows, -1 - self.facts[:, 1]]))
        return Gate.counting(facts, wanted, len(facts))

    def _literals(self, formula: Formula) -> tuple[Ints, bool]:
        """The facts within the formula, and whether any of those names a colour past its last."""
        nodes, clusters = formula.nodes(self.rows), self.facts[:, 1]
        known = (nodes >= 0) & (clusters < formula.k)
        return formula.member[nodes[known], clusters[known]], bool(((nodes >= 0) & ~known).any())


class Assigned(_Memberships):
    """Each row has its label."""

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self.rows[labels[self.rows] != self.facts[:, 1]])

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        literals, impossible = self._literals(formula)
        formula.either(literals, unless=unless)
        formula.cnf.extend([unless] * impossible)

    def lower(self, k: int) -> Forms:
        return Forms(pins=self.facts)

    def gate(self) -> Gate:
        return self._gate(True)

    def negation(self) -> Rule | None:
        return Excluded(self.facts) if len(self.facts) == 1 else None


class Excluded(_Memberships):
    """No row has its label."""

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self.rows[labels[self.rows] == self.facts[:, 1]])

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.either(-self._literals(formula)[0], unless=unless)

    def lower(self, k: int) -> Forms:
        return Forms(bans=self.facts)

    def gate(self) -> Gate:
        return self._gate(False)

    def negation(self) -> Rule | None:
        return Assigned(self.facts) if len(self.facts) == 1 else None
