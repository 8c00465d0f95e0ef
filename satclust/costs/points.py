"""Costs of single points, whose prices never change."""

import numpy as np

from satclust.costs.base import Cost, Prices
from satclust.expressions.node import Node
from satclust.graph.groups import Groups
from satclust.measures.chosen import PointCosts
from satclust.native import Floats, Ints, ints

_MOST_RENAMED = 2_000  # clusters, for which an assignment problem is quick


class FixedCost(Cost):
    def __init__(self, costs: PointCosts) -> None:
        self.costs = costs

    def value(self, labels: Ints) -> float:
        return self.costs.value(labels)

    def prices(self, groups: Groups, k: int, colours: Ints) -> Prices:
        return _FixedPrices(self.costs, groups, k).refit(colours)

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> Prices:
        return _FixedPrices(self.costs, groups, k)


class _FixedPrices(Prices):
    def __init__(self, costs: PointCosts, groups: Groups, k: int) -> None:
        self.costs, self.groups, self.k = costs, groups, k

    def table(self, nodes: Ints) -> Floats:
        return self.costs.by_group(self.groups, nodes, self.k)

    def refit(self, colours: Ints) -> Prices:
        fitted, table = _FixedPrices(self.costs, self.groups, self.k), self.costs.table
        least = 0 if table is None else np.minimum(table.min(axis=1), 0).sum()
        fitted.value = self.costs.value(self.groups.labels(colours)) - least
        return fitted

    def regrouped(self, groups: Groups) -> Prices:
        return _FixedPrices(self.costs, groups, self.k)

    def node(self) -> Node:
        return self.costs


def renamed(costs: PointCosts | None, labels: Ints, k: int) -> Ints:
    """The same clusters, under the cheapest names below `k`."""
    from scipy.optimize import linear_sum_assignment

    if costs is None:
        return labels
    if costs.table is None:
        k = min(k, max(2 * int(labels.max()) + 2, max(costs.named, default=0) + 1))
    if not labels.max() < k <= _MOST_RENAMED:
        return labels
    table, kept = np.zeros((int(labels.max()) + 1, k)), labels >= 0
    if costs.table is not None:
        np.add.at(table, labels[kept], costs.table[kept, :k])
    for home, weights in costs.homes:
        housed = kept & (home >= 0) & (home < k)
        np.add.at(table, (labels[housed], home[housed]), -weights[housed])
    return ints(np.append(linear_sum_assignment(table)[1], -1))[labels]
