"""A start for objectives that want every cluster to be like the others."""

import numpy as np

from satclust.costs.base import Cost, Prices
from satclust.costs.points import FixedCost
from satclust.graph.groups import Groups
from satclust.measures.chosen import PointCosts
from satclust.native import Floats, Ints, ints


class Dealing(Cost):
    """Prices that assign the rows round-robin in the order of some keys, forwards and backwards.

    Rows with equal keys come in a random order.
    """

    def __init__(self, keys: Floats) -> None:
        self.keys = keys

    def value(self, labels: Ints) -> float:
        return 0.0

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> Prices:
        turn = np.argsort(np.lexsort([rng.random(len(self.keys)), self.keys]))
        lap, place = np.divmod(turn, k)
        home = ints(np.where(lap % 2, k - 1 - place, place))
        costs = PointCosts(len(home), homes=((home, np.ones(len(home))),))
        return FixedCost(costs).first_prices(groups, k, pins, rng, starts)
