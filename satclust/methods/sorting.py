"""Constructive starts for an objective on columns."""

from dataclasses import replace

import numpy as np

from satclust.costs.moves import NO_HOME, Moves
from satclust.effort import Effort
from satclust.engine.guesses import by_sorting
from satclust.measures.distinct import Distinct
from satclust.measures.largest import Largest
from satclust.methods.base import Method, Problem
from satclust.methods.incumbent import Incumbent
from satclust.native import ints


class Sorting(Method):
    """Single moves seldom change an extreme or a number of values, so sorted starts are tried."""

    share = 0.3

    def applies(self, problem: Problem) -> bool:
        leaves = problem.objective.leaves()
        return not problem.rules.adjacency and any(
            isinstance(x, Largest | Distinct) for x in leaves
        )

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search, self.finished = problem.search, True
        contracted = search.problem(problem.rules.fast, search.most)
        best = min(by_sorting(contracted, problem.objective), key=problem.value, default=None)
        if best is not None and not problem.allows(best):
            near = Moves(problem.data, ints(np.where(best < 0, NO_HOME, best)))
            best = search.ask(replace(problem.query, cost=near, effort=Effort(proofs=False))).labels
        if best is not None:
            incumbent.offer(best)
