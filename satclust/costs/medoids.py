"""The k-medoids cost: each point's distance to the best member of its cluster."""

from __future__ import annotations

import numpy as np

from satclust import thresholds
from satclust.costs.base import Cost, Prices
from satclust.costs.inertia import InertiaCost
from satclust.data.medoids import medoids
from satclust.data.points import Data
from satclust.expressions.node import Node
from satclust.expressions.operators import Sum
from satclust.graph.groups import Groups
from satclust.measures.medoids import MedoidDistances, finite
from satclust.native import Floats, Ints, ints


class MedoidCost(Cost):
    def __init__(self, data: Data, measure: MedoidDistances) -> None:
        self.data, self.measure = data, measure
        self.space, self.weights = measure.space, measure.weights

    def value(self, labels: Ints) -> float:
        return float(medoids(self.space, labels, self.weights)[1].sum())

    def prices(self, groups: Groups, k: int, colours: Ints) -> Prices:
        spread = self.space.farthest_first(min(k, 20))
        return MedoidPrices(self, groups, ints(np.resize(spread, k))).refit(colours)

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> Prices:
        means = InertiaCost(self.data, self.weights).first_prices(groups, k, pins, rng, starts)
        return self.prices(groups, k, means.cheapest)


class MedoidPrices(Prices):
    """A group pays for each row's distance to the row at the centre of the colour."""

    def __init__(self, cost: MedoidCost, groups: Groups, centres: Ints, value: float = np.inf):
        self.cost, self.groups, self.centres, self.value = cost, groups, centres, value
        self.k = len(centres)

    def table(self, nodes: Ints) -> Floats:
        cost, rows, sizes = self.cost, self.groups.rows(nodes), self.groups.sizes[nodes]
        if cost.measure.tracked:
            table = cost.measure.distances[np.ix_(rows, self.centres)]
        else:
            table = finite(cost.space.table(rows, self.centres))
        table *= cost.weights[rows, None]
        return (
            table if len(rows) == len(nodes) else np.add.reduceat(table, np.cumsum(sizes) - sizes)
        )

    def refit(self, colours: Ints) -> Prices:
        labels, centres = self.groups.labels(colours), self.centres.copy()
        found, sums = medoids(self.cost.space, labels, self.cost.weights)
        centres[labels[found]] = found
        return MedoidPrices(self.cost, self.groups, centres, float(sums.sum()))

    def regrouped(self, groups: Groups) -> Prices:
        return MedoidPrices(self.cost, groups, self.centres)

    def node(self) -> Node:
        small = self.cost.data.n <= thresholds.TRACKED_MEDOIDS * self.k
        return Sum(self.cost.measure) if small and self.cost.measure.tracked else super().node()
