"""The parts of `MinimizeImbalance` as goals of their own, so that others can rank between them."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from satclust.constraints.statement import Statement
from satclust.data.points import Data, value_codes
from satclust.expressions.node import Node
from satclust.expressions.operators import Absolute, Constant, Linear, Positive, Sum
from satclust.measures.total import Total
from satclust.native import Ints, totals
from satclust.objectives.base import Objective
from satclust.objectives.imbalance import MinimizeImbalance, even_sizes
from satclust.search.stages import Stage

NEAR_MEAN = 0.1  # in deviations


@dataclass(frozen=True)
class EvenSizes(Objective):
    """As the last of a `Lexicographic`, it puts even sizes before all the others."""

    quantity, symmetric, sizes_lead = "range of sizes", True, True

    def for_model(self, statement: Statement) -> Objective:
        bound = copy.copy(self)
        vars(bound).update(sizes=even_sizes(statement))
        return bound

    def evaluate(self, data: Data, labels: Ints) -> float:
        sizes = totals(labels)
        return int(np.ptp(sizes[sizes > 0]))

    def _node(self, data: Data) -> Node:
        return Constant(0.0)

    def as_stages(self, statement: Statement) -> list[Stage]:
        return []


class ImbalanceAtAnySize(MinimizeImbalance):
    """The imbalance, with the sizes left to the rules and to the other goals."""

    sizes_lead = False

    def for_model(self, statement: Statement) -> Objective:
        return self.mapped(lambda column: column.matched(statement.data))


class ExcessImbalance(ImbalanceAtAnySize):
    """How far the clusters are from being alike enough, in points.

    That is when each count is within one of its share of the cluster, and each mean within a tenth
    of a deviation of the whole's.
    """

    quantity = "shortfall from good balance"

    def in_words(self, data: Data) -> str:
        return "the number of points by which the balance falls short of good enough"

    def _node(self, data: Data) -> Node:
        terms = [term for column in self.columns for term in _excesses(column.by_row(data), data.n)]
        if not terms:
            return Constant(0.0)
        return Linear([Sum(Positive(node)) for _, node in terms], [factor for factor, _ in terms])


def _excesses(values: Any, n: int) -> Iterator[tuple[float, Node]]:
    """For one column, each amount that should not be above 0, with its factor."""
    if isinstance(values, tuple):
        codes = value_codes(values, n)[0] + 1
    else:
        known = ~np.isnan(values)
        codes = known.astype(int)
        if known.any() and (deviation := np.nanstd(values)):
            scores = np.where(known, values - np.nanmean(values), 0) / deviation
            yield from ((1, Total(side * scores - NEAR_MEAN * known)) for side in (1, -1))
    counts = np.bincount(codes)
    shared = np.flatnonzero((counts > 1) & (counts < n))
    for code in shared[:1] if np.count_nonzero(counts) == 2 else shared:
        beyond_share = Total(n * (codes == code) - float(counts[code]))  # times n, to be whole
        yield 1 / n, Linear([Absolute(beyond_share), Constant(n)], [1, -1])
