"""The best clustering that can be put together from the clusters of several: set partitioning.

Each run of annealing is good in some places and poor in others, and this keeps the good ones.
On u724_075 it ends 0.2% below annealing alone.
"""

from contextlib import suppress

import numpy as np

from satclust.effort import GaveUp
from satclust.exact.cpsat import choose
from satclust.expressions.node import Node
from satclust.native import Floats, Ints, ints
from satclust.rules.base import Rules

_KEPT = 24  # labellings
_MANY = 12  # clusters, below which two runs seldom have any in common


class ClusterPool:
    """For the sum of a measure of clusters that is never raised by taking a member away."""

    def __init__(self, measure: Node, rules: Rules) -> None:
        self.measure, self.rules, self._runs = measure, rules, dict[float, tuple[Ints, Floats]]()
        forms = rules.lower(1)
        upper = all(load.low <= 0 <= load.weights.min() for load in forms.loads)
        #: Whether a point may leave any cluster at no cost, so that those chosen may overlap.
        self._shedding = rules.lowered and upper and not len(forms.joins)

    def __len__(self) -> int:
        return len(self._runs)

    def add(self, labels: Ints) -> None:
        if labels.min() < 0 or labels.max() < _MANY or not self.rules.symmetric:
            return
        labels = ints(np.unique(labels, return_inverse=True)[1])
        costs = self.measure.evaluate(labels)
        self._runs[float(costs.sum())] = labels, costs
        self._runs = dict(sorted(self._runs.items())[:_KEPT])

    def combined(self, most: int, seconds: float) -> Ints | None:
        """Labels with up to `most` clusters from the pool. They may break a rule across those."""
        from scipy.sparse import csr_array

        if len(self._runs) < 2:
            return None
        runs, costs = zip(*self._runs.values(), strict=True)
        n, firsts = len(runs[0]), np.cumsum([0, *map(len, costs)])
        clusters = np.concatenate([each + first for each, first in zip(runs, firsts, strict=False)])
        members = csr_array((np.ones(len(clusters)), (clusters, np.tile(np.arange(n), len(runs)))))
        distinct = np.unique(members @ np.cos(np.arange(n)), return_index=True)[1]
        members, prices = members[distinct], np.concatenate(costs)[distinct]
        holders, (least, limit) = members.T.tocsr(), self.rules.counts
        by_row = np.split(holders.indices, holders.indptr[1:-1])
        rows = [(each, 1, None if self._shedding else 1) for each in by_row]
        rows.append((np.arange(len(prices)), least, min(limit, most)))
        with suppress(GaveUp):
            if (chosen := choose(prices, rows, seconds, distinct < firsts[1])) is not None:
                return ints(members[chosen].argmax(axis=0))
        return None
