"""The edges that connected clusters of limited size cut: an exact search on small graphs."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from satclust.effort import GaveUp
from satclust.engine.islands import bands
from satclust.engine.loads import Loads
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.graph import carving
from satclust.measures.pairs import PairCosts
from satclust.methods.relaxation import Relaxation
from satclust.native import Ints
from satclust.tolerance import nearly, net

_STEPS = 5e8  # at level 1
_GROWTH = 1.1  # of the budget
_COUNTS = 4  # numbers of clusters that are tried in turn


class CutRelaxation(Relaxation):
    """Shows that no plan is within ever larger budgets. It knows of one kind of size.

    It proves West Virginia's counties in 0.2 s, where the general methods give no bound.
    """

    slow = "Carving", "On a small map, a search over whole regions proves the least cut."

    def __init__(self, search: Search, base: Query, cost: PairCosts) -> None:
        self.cost, edges, n = cost, base.rules.adjacency[0].edges(), search.data.n
        self.counts = (
            Loads(search.problem(base.rules.fast, search.most)).counts[: _COUNTS + 1].tolist()
        )
        self.bound = self._base = net(cost.joined)
        ends = np.concatenate([edges, cost.ends])
        lengths = np.append(np.zeros(len(edges)), cost.parted - cost.joined)
        band = (*bands(base.rules), (np.ones(n), 1, n))[0]
        self._search = carving.Carving.of(
            ends[apart := ends[:, 0] != ends[:, 1]], lengths[apart], *band
        )
        self._unit = 1.0 if cost.whole else 0.0
        self._least = np.inf

    @staticmethod
    def suits(search: Search, base: Query, cost: PairCosts) -> bool:
        plain = not (cost.any_pair or search.data.outliers) and (cost.parted >= cost.joined).all()
        return bool(plain and base.rules.adjacency and search.data.n <= carving.LARGEST)

    def tighten(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        self._least, self._search.steps = min(self._least, self.cost.value(labels)), level * _STEPS
        with suppress(GaveUp):
            while self.bound < nearly(nearly(self._least)) and len(self.counts) <= _COUNTS:
                beating = (self._least - 1 if self._unit else nearly(self._least)) - self._base
                proved = self.bound - self._base
                budget = min(max(_GROWTH * proved + self._unit, beating / 3), beating)
                budget = np.floor(budget) if self._unit else budget
                plans = (self._search.plan(count, budget) for count in self.counts)
                if plan := next(filter(None, plans), None):
                    self._least = self._base + plan[1]
                else:
                    self.bound = self._base + budget + self._unit
                yield plan[0] if plan else None
