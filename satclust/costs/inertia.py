"""The k-means cost. It also breaks every other tie, in favour of compact clusters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satclust.costs.base import Cost, Prices
from satclust.data import centres as vectors
from satclust.data.points import Data
from satclust.graph.groups import Groups
from satclust.native import Floats, Ints, frozen, ints


@dataclass(frozen=True)
class Inertia(Cost):
    """The sum of squared distances to the cluster means, in the data's embedding."""

    data: Data

    def value(self, labels: Ints) -> float:
        ones, k = np.ones(self.data.n, np.int32), int(labels.max()) + 1
        return max(vectors.fit_centres(self.data.embedding, ones, ints(labels), k)[1], 0.0)

    def prices(self, groups: Groups, k: int, colours: Ints) -> CentrePrices:
        x = self.data.embedding
        return CentrePrices(
            x, groups, *vectors.fit_centres(groups.means(x), groups.sizes, colours, k)
        )

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, tries: int
    ) -> CentrePrices:
        x = self.data.embedding
        return CentrePrices(x, groups, vectors.seed_centres(x, k, pins, rng, tries))


class CentrePrices(Prices):
    """A group pays its size times the squared distance from its mean to the centre."""

    def __init__(self, x: Floats, groups: Groups, centres: Floats, value: float = np.inf) -> None:
        self.x, self.groups, self.centres, self.value = x, groups, centres, value
        self.means, self.k = groups.means(x), len(centres)

    def table(self, nodes: Ints) -> Floats:
        return vectors.cost_table(self.means, self.groups.sizes, nodes, self.centres)

    def refit(self, colours: Ints) -> CentrePrices:
        fitted = vectors.centroids(self.means, self.groups.sizes, colours, self.centres)
        return CentrePrices(self.x, self.groups, *fitted)

    def regrouped(self, groups: Groups) -> CentrePrices:
        return CentrePrices(self.x, groups, self.centres)

    @cached_property
    def cheapest(self) -> Ints:
        return vectors.nearest(self.means, self.centres)

    def remoteness(self, nodes: Ints | None = None) -> Floats:
        means = self.means if nodes is None else frozen(self.means[nodes])
        return vectors.remoteness(means, self.centres)

    def exact_table(self, nodes: Ints, colours: Ints) -> Floats:
        """Hartigan's costs."""
        sizes = self.groups.sizes
        held = np.bincount(colours, sizes, self.k)
        change = np.where(colours[nodes, None] == np.arange(self.k), -1, 1) * sizes[nodes, None]
        return self.table(nodes) * held / np.maximum(held + change, 1)
