"""The rules that the engine itself states: how many clusters there are, and who is in none."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from satclust.data.extent import count_clusters
from satclust.expressions.conditions import between
from satclust.expressions.node import Node
from satclust.expressions.operators import OCCUPIED, Sum
from satclust.native import Ints, ints
from satclust.rules.base import Rule, Rules, any_rows
from satclust.rules.forms import Forms
from satclust.rules.formula import Formula


class ClusterCount(Rule):
    """From `least` to `most` clusters are non-empty. The engine reads this from `counts`."""

    lowered = relaxable = anonymous = binary = tracked = True

    def __init__(self, least: int = 1, most: int = Rule.counts[1]) -> None:
        self.counts = least, most

    @cached_property
    def expression(self) -> Node:
        return between(Sum(OCCUPIED), *self.counts)

    def broken(self, labels: Ints) -> Ints | None:
        least, most = self.counts
        return None if least <= count_clusters(labels) <= most else ints([])

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        if unless:
            return super().clauses(formula, unless)
        formula.use_at_least(self.counts[0] if formula.whole else 0)
        formula.use_at_most(self.counts[1])


class OutlierLimit(Rule):
    """At most `count` rows have the label -1."""

    lowered = relaxable = anonymous = True

    def __init__(self, count: int) -> None:
        self.count = count

    def broken(self, labels: Ints) -> Ints | None:
        return ints([]) if np.count_nonzero(labels < 0) > self.count else None

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        out = formula.out[formula.out != 0]
        formula.count_at_most(out, self.count, unless)


class LeftOut(Rule):
    """Just these rows have the label -1. The engine then sees a problem with no outliers."""

    lowered = relaxable = anonymous = True

    def __init__(self, out: Ints) -> None:
        self.out = ints(np.unique(out))

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(np.setxor1d(self.out, np.flatnonzero(labels < 0)))

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        nodes = formula.nodes(self.out)
        formula.either(formula.out[nodes[nodes >= 0]], unless=unless)
        formula.placed(np.setdiff1d(np.arange(len(formula.out)), nodes), unless)

    def lower(self, k: int) -> Forms:
        return Forms(left_out=(self.out,))


def leaving_out(rules: Rules, out: Ints) -> Rules:
    """The rules, with just these rows as outliers."""
    return rules.given(out) + LeftOut(out)
