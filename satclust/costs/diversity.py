"""The sum of the distances within clusters, negated so that less is better."""

from functools import cached_property

import numpy as np

from satclust import clock
from satclust.costs.base import Cost, Terms
from satclust.costs.inertia import Inertia
from satclust.data import extent
from satclust.data.points import Data
from satclust.data.space import Space
from satclust.graph.groups import Groups
from satclust.native import Floats, Ints, ints

TABULATED = 12_000  # points up to which all distances are kept, in single precision
_SMALL = 24


class Diversity(Cost):
    """Beyond the size of a table, annealing spreads the clusters by their inertia instead."""

    heats = ((0.3, 0.01),)

    def __init__(self, data: Data, space: Space) -> None:
        self.data, self.space = data, space

    @cached_property
    def closeness(self) -> Floats:
        """The negated distances between all the points."""
        everyone = ints(np.arange(self.data.n))
        table = self.space.table(everyone, everyone, np.float32)
        return np.negative(table, out=table)

    def value(self, labels: Ints) -> float:
        order, starts = extent.by_cluster(labels)
        sizes, total = np.diff(starts), 0.0
        for size in np.unique(sizes[sizes <= _SMALL]):
            members = order[starts[:-1][sizes == size, None] + np.arange(size)]
            total += self.space.between(
                *(members[:, at].ravel() for at in np.triu_indices(size, 1))
            ).sum()
        for cluster in np.flatnonzero(sizes > _SMALL):
            rows = order[starts[cluster] : starts[cluster + 1]]
            for first in range(0, len(rows), step := max(1_000_000 // len(rows), 1)):
                clock.check()
                block = self.space.table(rows[first : first + step], rows[first:])
                total += block.sum() - block[:, :step].sum() / 2
        return -float(total)

    def terms(self, groups: Groups, k: int, colours: Ints) -> Terms | None:
        if self.data.n > TABULATED:
            means, weights = Inertia(self.data).merged(groups)
            spread = float(np.sqrt(2 * means[:: 1 + groups.n // 1_000].var(axis=0).sum())) or 1.0
            return Terms(points=(means, weights), squares=-self.data.n / k / (2 * spread))
        dense = self.closeness
        if groups.n < self.data.n:
            rows, starts = groups.rows(np.arange(groups.n)), np.cumsum(groups.sizes) - groups.sizes
            dense = np.add.reduceat(np.add.reduceat(dense[rows], starts)[:, rows], starts, axis=1)
            np.fill_diagonal(dense, 0)
        return Terms(dense=np.ascontiguousarray(dense))
