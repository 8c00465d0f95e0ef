"""The number of points that leave the cluster where they were."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satclust.costs.base import Cost, Prices
from satclust.costs.inertia import CentrePrices, InertiaCost
from satclust.data.centres import centroids
from satclust.data.points import Data
from satclust.graph.groups import Groups
from satclust.native import Floats, Ints, ints

NO_HOME = -2


@dataclass(frozen=True, eq=False)
class Moves(Cost):
    """Counts the rows whose label is not `home[row]`. A row with `NO_HOME` is free."""

    data: Data
    home: Ints

    def value(self, labels: Ints) -> int:
        return int(np.count_nonzero((self.home != labels) & (self.home != NO_HOME)))

    def votes(self, groups: Groups, nodes: Ints, k: int) -> Ints:
        """For each of some groups and each colour, the points that would stay at home."""
        home = self.home[groups.rows(nodes)]
        cells = np.repeat(np.arange(len(nodes)), groups.sizes[nodes]) * k + home
        return np.bincount(cells[(home >= 0) & (home < k)], minlength=len(nodes) * k).reshape(-1, k)

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> Prices:
        x, housed = self.data.embedding, (self.home >= 0) & (self.home < k)
        ties = InertiaCost(self.data)
        if len(np.unique(self.home[housed])) < k:
            seeds = ties.first_prices(groups, k, pins, rng, 0).centres
        else:
            seeds = np.repeat(x[:1].astype(float), k, axis=0)
        centres = centroids(x, ints(housed), ints(self.home * housed), seeds)[0]
        return HomePrices(self, CentrePrices(ties, groups, centres))


class HomePrices(Prices):
    """A group earns 1 for each point that stays at home. Distances only break ties."""

    def __init__(self, moves: Moves, ties: Prices) -> None:
        self.moves, self.ties, self.groups, self.k = moves, ties, ties.groups, ties.k

    def table(self, nodes: Ints) -> Floats:
        distances = self.ties.table(nodes)
        faint = distances / (4 * distances.max(axis=1, initial=0).sum() or 1)
        return faint - self.moves.votes(self.groups, nodes, self.k)

    def refit(self, colours: Ints) -> Prices:
        return self

    def regrouped(self, groups: Groups) -> Prices:
        return HomePrices(self.moves, self.ties.regrouped(groups))

    @cached_property
    def cheapest(self) -> Ints:
        colours, home = self.ties.cheapest.copy(), self.moves.home
        housed = (home >= 0) & (home < self.k) & (self.groups.of >= 0)
        colours[self.groups.of[housed]] = home[housed]
        merged = ints(np.flatnonzero(self.groups.sizes > 1))
        colours[merged] = self.table(merged).argmin(axis=1)
        return colours

    def remoteness(self, nodes: Ints | None = None) -> Floats:
        return self.ties.remoteness(nodes)
