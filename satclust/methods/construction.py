"""Constructive starts: greedy insertion, and runs of points that are sorted by a column."""

from collections.abc import Iterator

import numpy as np

from satclust import thresholds
from satclust.effort import Effort
from satclust.engine.annealer.search import OPEN
from satclust.engine.guesses import by_sorting, columns_of
from satclust.engine.local_search import LocalSearch
from satclust.engine.problem import Contracted
from satclust.measures.distinct import Distinct
from satclust.measures.largest import Largest
from satclust.methods.base import Method, Problem, repaired
from satclust.methods.incumbent import Incumbent
from satclust.native import Ints, ints
from satclust.rules.base import annealable

_REPAIR = 2e4  # nanoseconds for each group, in which what a greedy start breaks is repaired


class Greedy(Method):
    """Points are inserted in the order of a column, each where it adds least to the objective.

    Single moves seldom change an extreme or a number of values, so annealing needs such a start.
    """

    share = 0.3

    def applies(self, problem: Problem) -> bool:
        followed = problem.objective.tracked and all(map(annealable, problem.rules))
        flat = any(term.linear for _, term in problem.parts.others)
        spatial = problem.rules.adjacency or problem.rules.fast.lower(1).far
        return followed and flat and not spatial and bool(columns_of(problem.objective))

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search, self.finished = problem.search, True
        contracted = search.problem(problem.rules, search.most)
        if any(isinstance(leaf, Largest | Distinct) for leaf in problem.objective.leaves()):
            runs = min(by_sorting(contracted, problem.objective), key=problem.value)
            if (labels := repaired(problem, runs)) is not None:
                incumbent.offer(labels)
        if contracted.groups.n * contracted.k > thresholds.GREEDY_TRIALS:
            return
        local, n = LocalSearch(contracted, search.rng), contracted.groups.n
        for order in _orders(problem, contracted):
            labels = local.completed(
                np.full(n, OPEN, np.int32), order, problem.objective, _REPAIR * n
            )
            if labels is not None:
                incumbent.offer(labels)


def _orders(problem: Problem, contracted: Contracted) -> Iterator[Ints]:
    for column in columns_of(problem.objective):
        yield ints(np.argsort(-column[contracted.groups.first], kind="stable"))
