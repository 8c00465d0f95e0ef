"""The search for a cost of single points and of pairs."""

from functools import partial

from satclust.costs.linear import LinearCost
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.objectives.best import Best
from satclust.objectives.sums.assignment import AssignmentRelaxation
from satclust.objectives.sums.cuts import CutRelaxation
from satclust.objectives.sums.search import Relaxation, SumSearch
from satclust.objectives.sums.signed import SignedRelaxation


def linear_relaxations(search: Search, base: Query, cost: LinearCost) -> list[Relaxation]:
    """One for the points and one for the pairs, whose bounds add up."""
    found: list[Relaxation] = []
    if cost.by_point:
        found.append(AssignmentRelaxation(search, base, cost.points))
    if cost.by_pair and CutRelaxation.suits(search, base, cost):
        found.append(CutRelaxation(search, base, cost.pairs))
    elif cost.by_pair or not found:
        found.append(SignedRelaxation(search, base, cost.pairs))
    return found


def minimise_linear(
    search: Search, best: Best, base: Query, cost: LinearCost, epsilon: float
) -> None:
    best.whole = cost.whole
    relaxations = [(1.0, each) for each in linear_relaxations(search, base, cost)]
    better = partial(cost.at_most, k=search.most, strictly=True)
    SumSearch(search, best, base, cost, relaxations, better, not cost.by_point).run(epsilon)
