"""Anticlustering: groups that are each as mixed as the whole."""

import copy
from collections.abc import Iterator

import numpy as np

from satclust.constraints.base import within
from satclust.constraints.sizes import ClusterSize
from satclust.constraints.statement import Statement
from satclust.costs.base import Cost, Prices
from satclust.costs.diversity import TABULATED, Diversity
from satclust.costs.linear import LinearCost
from satclust.data.points import Data
from satclust.data.tables import SparseSpace
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.errors import InputError
from satclust.graph.groups import Groups
from satclust.native import Ints, ints
from satclust.objectives.base import DistanceObjective, Objective
from satclust.objectives.best import Best
from satclust.objectives.sums.search import Relaxation, SumSearch

_BRIEF = 2_000  # points


class MaximizeDiversity(DistanceObjective):
    """The sum of the distances over pairs within clusters.

    Unless the model has a `ClusterSize`, even sizes rank just above that sum: the largest and the
    smallest cluster differ by at most 1, or else by as little as the constraints allow.
    """

    quantity, sign, adds_up = "diversity", -1, True

    def check(self, data: Data, least: int, most: int) -> None:
        space = self.space(data)
        if (
            isinstance(space, SparseSpace)
            and np.isinf(space.tree.lengths if space.triangular else space.from_rows([0])).any()
        ):
            raise InputError("MaximizeDiversity needs every distance, but some are infinite")

    def cost(self, data: Data) -> Diversity:
        return Diversity(data, self.space(data))

    def tie_break(self, data: Data) -> Cost:
        return _Dealing(data)

    def for_model(self, statement: Statement) -> Objective:
        inner = (each for constraint in statement.constraints for each in within(constraint))
        bound = copy.copy(self)
        vars(bound).update(even_first=not any(isinstance(each, ClusterSize) for each in inner))
        return bound

    def relaxations(self, search: Search, base: Query, cost: Cost) -> list[Relaxation]:
        assert isinstance(cost, Diversity)
        return [_EvenShares(search, base, cost)]

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        cost = self.cost(search.data)
        relaxations = [(1.0, each) for each in self.relaxations(search, base, cost)]
        loop = SumSearch(search, best, base, cost, relaxations, symmetric=True)
        if search.data.n <= _BRIEF:  # its bound makes no guesses, and a brief run is already good
            loop.anneal(0.03)
        loop.run(epsilon)


class _EvenShares(Relaxation):
    """For distances of negative type, no cluster has more than its share of all the distances."""

    def __init__(self, search: Search, base: Query, cost: Diversity) -> None:
        self.search, self.rules, self.cost = search, base.rules, cost

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        n, cost = len(labels), self.cost
        if level > 1 or n > TABULATED:
            return
        sums, (least, most) = -np.sort(cost.closeness.sum(axis=1, dtype=float)), self.rules.counts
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
            and not cost.data.outliers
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
                for row in cost.closeness
            )
            total = -sum(widest) / 2
        self.bound = -total * (1 + 2e-7)  # the table is in single precision
        yield None


class _Dealing(Cost):
    """Prices that deal the points out like cards, in their order along the widest column."""

    def __init__(self, data: Data) -> None:
        x = data.embedding
        self.data, self.turn = (
            data,
            np.argsort(
                np.argsort(
                    x[:, x.var(axis=0).argmax()] if x.size else np.zeros(data.n), kind="stable"
                )
            ),
        )

    def value(self, labels: Ints) -> float:
        return 0.0

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> Prices | None:
        lap, place = np.divmod(self.turn, k)
        home = ints(np.where(lap % 2, k - 1 - place, place))
        return LinearCost(self.data, homes=((home, np.ones(len(home))),)).first_prices(
            groups, k, pins, rng, starts
        )
