"""Pairs of rows that share a cluster, or do not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from satclust.native import Bools, Ints
from satclust.rules.base import Rule, Rules, any_rows
from satclust.rules.forms import Forms
from satclust.rules.formula import Formula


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


class Together(_Pairs):
    """Each pair shares a cluster."""

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self.ends[np.flatnonzero(~self._shared(labels))])

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.together(formula.within(self.ends), unless)

    def lower(self, k: int) -> Forms:
        return Forms(joins=self.ends)


class Apart(_Pairs):
    """No pair shares a cluster."""

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self.ends[np.flatnonzero(self._shared(labels))])

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.apart(formula.within(self.ends), unless=unless)

    def lower(self, k: int) -> Forms:
        return Forms(splits=self.ends)


def links_among(rules: Rules) -> Rules:
    """Those of some rules that are listed pairs."""
    return Rules(*(rule for rule in rules if isinstance(rule, _Pairs)))
