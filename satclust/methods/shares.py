"""Bounds on diversity, from the share of all the distances that a cluster can hold."""

from collections.abc import Iterator

import numpy as np

from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.measures.dense import Closeness
from satclust.methods.relaxation import Relaxation
from satclust.native import Ints


class EvenShares(Relaxation):
    """For distances of negative type, no cluster has more than its share of all the distances."""

    quick = "EvenShares", "No cluster holds more than its share of all the distances."

    def __init__(self, search: Search, base: Query, cost: Closeness) -> None:
        self.search, self.rules, self.cost = search, base.rules, cost

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        n, cost = len(labels), self.cost
        if self.bound > -np.inf or not cost.tracked:
            return
        sums, (least, most) = -np.sort(cost.table.sum(axis=1, dtype=float)), self.rules.counts
        if not 1e-30 < sums[0] < 1e30:  # single precision cannot hold the distances
            return
        counted = (
            x
            for x in self.rules.fast.lower(1).loads
            if x.cluster is None and (x.weights == 1).all()
        )
        ranges = [(1, n), *((load.low, load.high) for load in counted)]
        low, high = np.ceil(max(r[0] for r in ranges)), np.floor(min(r[1] for r in ranges))
        total = sums.sum() / 2
        if (
            cost.space.negative_type
            and not self.search.data.outliers
            and least == most
            and high - low <= 1
        ):
            # With s the sizes and r the sums by row, the value is at most this, which is greatest
            # when the remotest rows are in the larger clusters.
            sizes = n // most + (np.arange(most) < n % most)
            total = np.repeat(sizes, sizes) @ sums / n - (sizes @ sizes) * total / n**2
        elif high < n:
            widest = (
                np.partition(row, int(high) - 1)[: int(high) - 1].sum(dtype=float)
                for row in cost.table
            )
            total = -sum(widest) / 2
        self.bound = -total * (1 + 2e-7)  # the table is in single precision
        yield None
