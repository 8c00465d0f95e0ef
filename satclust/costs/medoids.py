"""The k-medoids cost: each point's distance to the best member of its cluster."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from satclust.costs.base import Cost, Prices, Terms
from satclust.costs.inertia import Inertia
from satclust.data.medoids import medoids
from satclust.data.points import Data
from satclust.data.space import Space
from satclust.graph.groups import Groups
from satclust.native import Floats, Ints, ints

TABULATED = 4_000  # points up to which all distances are kept
_FOLLOWED = 150  # points in a cluster up to which annealing follows the medoids exactly


def finite(distances: Floats) -> Floats:
    """The same table, in which being out of reach costs more than all else."""
    if np.isinf(distances).any():
        reached = np.isfinite(distances)
        distances[~reached] = 10 * len(distances) * (distances[reached].max(initial=0) or 1)
    return distances


class MedoidDistance(Cost):
    """Distances in a `space`, each times the weight of its row."""

    priced, grain, heats = True, 3e-4, ((0.3, 0.03), (0.9, 0.05))

    def __init__(self, data: Data, space: Space, weights: Floats) -> None:
        self.data, self.space, self.weights = data, space, weights

    @cached_property
    def distances(self) -> Floats:
        """Between all the points, if they are few."""
        everyone = ints(np.arange(self.data.n))
        return finite(self.space.table(everyone, everyone))

    def value(self, labels: Ints) -> float:
        return float(medoids(self.space, labels, self.weights)[1].sum())

    def by_cluster(self, labels: Ints) -> Floats:
        return medoids(self.space, labels, self.weights)[1]

    def prices(self, groups: Groups, k: int, colours: Ints) -> Prices:
        spread = self.space.farthest_first(min(k, 20))
        return MedoidPrices(self, groups, ints(np.resize(spread, k))).refit(colours)

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> Prices:
        means = Inertia(self.data, self.weights).first_prices(groups, k, pins, rng, starts)
        return self.prices(groups, k, means.cheapest)

    def terms(self, groups: Groups, k: int, colours: Ints) -> Terms | None:
        if self.data.n > min(TABULATED, _FOLLOWED * k):
            return super().terms(groups, k, colours)
        distances = self.distances  # a group stands at its first row
        distances = (
            distances if groups.n == self.data.n else distances[np.ix_(groups.first, groups.first)]
        )
        return Terms(medoids=(distances, groups.total(self.weights)))


class MedoidPrices(Prices):
    """A group pays for each row's distance to the row at the centre of the colour."""

    def __init__(self, cost: MedoidDistance, groups: Groups, centres: Ints, value: float = np.inf):
        self.cost, self.groups, self.centres, self.value = cost, groups, centres, value
        self.k = len(centres)

    def table(self, nodes: Ints) -> Floats:
        cost, rows, sizes = self.cost, self.groups.rows(nodes), self.groups.sizes[nodes]
        if cost.data.n <= TABULATED:
            table = cost.distances[np.ix_(rows, self.centres)]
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
