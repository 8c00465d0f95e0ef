"""The formulas whose refutation proves a result. `verify` solves them, and `export_proof` too."""

from typing import NamedTuple

import numpy as np

from satclust.data.points import Data
from satclust.engine.whole import leading_rows
from satclust.native import Ints
from satclust.rules.base import Rules
from satclust.rules.formula import Cuts, Formula


class Obligation(NamedTuple):
    """The `rules` cannot hold with `k` colours: on some `rows` alone or, with None, on all.

    `first` is rows that are likely to differ. Numbering the colours along them shortens proofs.
    """

    claim: str
    rules: Rules
    k: int
    rows: Ints | None = None
    first: Ints | None = None

    def formula(self, data: Data, cuts: Cuts) -> Formula:
        """The plain encoding, with the cuts that lazy rules have made."""
        formula = Formula.plainly(data, self.k, self.rows, cuts)
        formula.whole = self.rows is None  # even all the rows may be given too few colours
        formula.state(self.rules)
        if self.rules.symmetric and self.rows is None:
            order = leading_rows(self.rules, data.n)
            first = order[:0] if self.first is None else self.first
            formula.number_in_order(np.append(first, order[~np.isin(order, first)]))
        elif self.rules.symmetric and len(formula.groups):
            formula.number_in_order(np.arange(len(formula.groups)))
        return formula
