"""The soft constraints as an objective, so that they can be priced against another."""

import copy
from dataclasses import dataclass

from satclust.constraints.statement import Statement
from satclust.costs.base import Cost, PairCosts
from satclust.costs.linear import LinearCost
from satclust.costs.penalty import Budget, Penalty, Priced
from satclust.costs.weighted import WeightedCost
from satclust.data.points import Data
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.errors import InputError
from satclust.native import Ints
from satclust.objectives.base import Objective
from satclust.objectives.best import Best
from satclust.objectives.sums.penalty import least_penalty, link_costs
from satclust.rules.base import Rules


@dataclass(frozen=True)
class MinimizePenalty(Objective):
    """The weight of the soft constraints that are broken.

    In a sum or a `Lexicographic` it says what they are worth, and they no longer come first.
    """

    quantity, floor = "penalty", 0.0
    adds_up = prices_soft = True

    def for_model(self, statement: Statement) -> Objective:
        bound = copy.copy(self)
        vars(bound).update(_statement=statement, symmetric=statement.penalty.everything.symmetric)
        return bound

    @property
    def _model(self) -> Statement:
        if "_statement" not in vars(self):
            raise InputError("MinimizePenalty has a value only in a model: use result.objective")
        return vars(self)["_statement"]

    def evaluate(self, data: Data, labels: Ints) -> float:
        return self._model.broken_weight(labels)

    def cost(self, data: Data) -> Cost:
        penalty = self._model.penalty
        links: LinearCost = link_costs(data, penalty)
        if not penalty.others:
            return links
        no_links = PairCosts(links.ends[:0], links.joined[:0])
        return WeightedCost([(1.0, links), (1.0, Priced(Penalty(no_links, penalty.others)))])

    def at_most(self, data: Data, value: float, k: int, strictly: bool = False) -> Rules:
        penalty = self._model.penalty
        return Rules(Budget(penalty, penalty.whole(value) - strictly, fixed=True))

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        penalty = self._model.penalty
        assert best.labels is not None
        whole = Best(best.labels, penalty.value(best.labels))

        def pass_on() -> None:
            assert whole.labels is not None
            best.offer(whole.labels, self.evaluate(search.data, whole.labels))
            best.prove(best.value if whole.closed() else float(whole.bound / penalty.scale))

        whole.bound, whole.changed = 0, pass_on
        pass_on()
        least_penalty(search, penalty, whole, base)
