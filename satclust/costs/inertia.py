"""The k-means cost. It also breaks every other tie, in favour of compact clusters."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from satclust.costs.base import Cost, Prices
from satclust.data import centres as vectors
from satclust.data.kmeans import search_centres, seed_centres
from satclust.data.points import Data
from satclust.expressions.node import Node
from satclust.expressions.operators import Constant
from satclust.graph.groups import Groups
from satclust.measures.inertia import Inertia
from satclust.native import Floats, Ints, frozen, ints


class InertiaCost(Cost):
    """The sum of squared distances to the cluster means, each times the weight of its row.

    It measures in the data's embedding or, if `exact`, in the sparse vectors that it stands for.
    """

    def __init__(self, data: Data, weights: Floats | None = None, exact: bool = False) -> None:
        self.data, self.weights = data, weights
        self.measure = Inertia(data, weights, exact)
        self.exact = self.measure.sparse
        self._merged: tuple[Groups, Any, Floats] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InertiaCost) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        return id(self.data), id(self.weights), self.exact

    def merged(self, groups: Groups) -> tuple[Any, Floats]:
        """Each group's mean, and its weight."""
        x, known = self.measure.x, self._merged
        if groups.n == self.data.n:
            return x, groups.sizes if self.weights is None else self.weights
        if known is None or known[0] is not groups:
            if self.exact:
                weights = self.measure.by_row() * (groups.of >= 0)
                means = vectors.sparse_means(x, weights, np.maximum(groups.of, 0), groups.n)
            else:
                means, several = x[groups.first], ints(np.flatnonzero(groups.sizes > 1))
                rows, place = groups.rows(several), np.arange(len(several), dtype=np.int32)
                arrays = (
                    frozen(x[rows]),
                    self.measure.by_row()[rows],
                    np.repeat(place, groups.sizes[several]),
                )
                means[several] = vectors.centroids(*arrays, means[several].astype(float))[0]
                means = frozen(means)
            totals = groups.sizes if self.weights is None else groups.total(self.weights)
            self._merged = known = groups, means, totals
        return known[1:]

    def value(self, labels: Ints) -> float:
        return self.measure.total(labels)

    def prices(self, groups: Groups, k: int, colours: Ints) -> CentrePrices:
        return CentrePrices(self, groups, *vectors.fit_centres(*self.merged(groups), colours, k))

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> CentrePrices:
        weights = (
            self.measure.by_row() * (groups.of >= 0) if len(groups.out) else self.measure.by_row()
        )
        weights = weights if weights.any() else self.measure.by_row()
        centres = seed_centres(self.data.embedding, weights, k, pins, rng, starts)
        return self._for_centres(groups, centres)

    def _for_centres(self, groups: Groups, centres: Floats) -> CentrePrices:
        """Prices from centres in the embedding."""
        if not self.exact:
            return CentrePrices(self, groups, centres)
        colours = vectors.nearest(frozen(self.data.embedding[groups.first]), centres)
        return self.prices(groups, len(centres), colours)

    def searched(
        self, groups: Groups, colours: Ints, rng: np.random.Generator, starts: float
    ) -> Ints:
        """Better colours, with no regard for any rule, for the work of some `starts` of k-means."""
        rough = InertiaCost(self.data, self.weights) if self.exact else self
        centres = rough.prices(groups, int(colours.max()) + 1, colours).centres
        centres = search_centres(*rough.merged(groups), centres, rng, starts)
        return self._for_centres(groups, centres).cheapest


class CentrePrices(Prices):
    """A group pays its weight times the squared distance from its mean to the centre."""

    def __init__(
        self, cost: InertiaCost, groups: Groups, centres: Floats, value: float = np.inf
    ) -> None:
        self.cost, self.groups, self.centres, self.value = cost, groups, centres, value
        (self.means, self.weights), self.k = cost.merged(groups), len(centres)
        self.flat = not self.means.shape[1]

    def table(self, nodes: Ints) -> Floats:
        return vectors.cost_table(self.means, self.weights, nodes, self.centres)

    def refit(self, colours: Ints) -> CentrePrices:
        fitted = vectors.centroids(self.means, self.weights, colours, self.centres)
        return CentrePrices(self.cost, self.groups, *fitted)

    def regrouped(self, groups: Groups) -> CentrePrices:
        return CentrePrices(self.cost, groups, self.centres)

    @cached_property
    def cheapest(self) -> Ints:
        return vectors.nearest(self.means, self.centres)

    def remoteness(self, nodes: Ints | None = None) -> Floats:
        means = self.means if nodes is None else self.means[nodes]
        return vectors.remoteness(means if self.cost.exact else frozen(means), self.centres)

    def node(self) -> Node:
        measure = self.cost.measure
        if not measure.tracked:
            return super().node()
        return measure.summed() if self.means.shape[1] else Constant(0.0)

    def exact_table(self, nodes: Ints, colours: Ints) -> Floats:
        """Hartigan's costs."""
        held, own = np.bincount(colours, self.weights, self.k), self.weights[nodes, None]
        after = held + np.where(colours[nodes, None] == np.arange(self.k), -own, own)
        return self.table(nodes) * held / np.where(after > 1e-9 * held, after, np.inf)
