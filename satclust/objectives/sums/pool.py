"""The best clustering that can be put together from the clusters of several: set partitioning.

Each run of annealing is lucky in some places and unlucky in others, and this keeps the luck.
"""

from contextlib import suppress

import numpy as np

from satclust.costs.base import Cost
from satclust.effort import GaveUp
from satclust.native import Floats, Ints, ints
from satclust.programme import Programme
from satclust.rules.base import Rules

_KEPT = 24  # labellings
_MANY = 12  # clusters, below which two runs seldom have any in common


class ClusterPool:
    """For a cost that adds up over the clusters, whatever they are called."""

    def __init__(self, cost: Cost, rules: Rules) -> None:
        self.cost, self.rules, self._runs = cost, rules, dict[float, tuple[Ints, Floats]]()
        forms = rules.lower(1)
        upper = all(load.low <= 0 <= load.weights.min() for load in forms.loads)
        #: Whether a point may leave any cluster at no cost, so that those chosen may overlap.
        self._shedding = cost.priced and rules.lowered and upper and not len(forms.joins)

    def __len__(self) -> int:
        return len(self._runs)

    def add(self, labels: Ints) -> None:
        if labels.min() < 0 or labels.max() < _MANY or not self.rules.symmetric:
            return
        labels = ints(np.unique(labels, return_inverse=True)[1])
        if (costs := self.cost.by_cluster(labels)) is not None:
            self._runs[float(costs.sum())] = labels, costs
            self._runs = dict(sorted(self._runs.items())[:_KEPT])

    def combined(self, most: int, work: float) -> Ints | None:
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
        programme = Programme(prices)
        programme.add(members.T, low=1, high=np.inf if self._shedding else 1)
        programme.add(
            np.ones((1, len(prices))), self.rules.counts[0], min(self.rules.counts[1], most)
        )
        programme.start_from(distinct < firsts[1])
        with suppress(GaveUp):
            if (chosen := programme.solve(work)) is not None:
                return ints(members[chosen].argmax(axis=0))
        return None
