"""Iterative deepening on the number of moves, for a plan that needs only a few."""

from satclust import thresholds
from satclust.effort import Effort, GaveUp
from satclust.engine.whole import Programme
from satclust.exact.cpsat import BRIEF
from satclust.measures.chosen import PointCosts
from satclust.methods.base import Method, Problem
from satclust.methods.incumbent import Incumbent

_MOST_MOVES = 24
_SETTINGS = BRIEF | {"cp_model_presolve": False}
_SECONDS = 0.4  # CP-SAT's deterministic time for one limit at level 1


class Deepening(Method):
    """CP-SAT looks for labels within a few moves, and then within a few more.

    A low limit fixes nearly everything. Four moves in a school of 200 are proved fewest in about
    half a second, where CP-SAT without it has no labels after a second.
    """

    share = 0.6

    def applies(self, problem: Problem) -> bool:
        costs, rules = problem.objective, problem.rules
        if not isinstance(costs, PointCosts) or costs.table is not None or len(costs.homes) != 1:
            return False
        suited = rules.linear and rules.counting and problem.search.deciding.automatic
        return suited and not (rules.spatial or rules.lazy) and bool((costs.homes[0][1] == 1).all())

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search = problem.search
        contracted = search.problem(problem.rules, search.most)
        most_terms = thresholds.CP_SAT_TERMS * thresholds.CP_SAT_CELLS * budget.level
        while not incumbent.closed(problem.epsilon) and incumbent.bound < _MOST_MOVES:
            ceiling = min(max(1.3 * incumbent.bound // 1, incumbent.bound + 2), incumbent.value)
            try:
                programme = Programme(contracted, search.cuts, most_terms, problem.objective)
            except GaveUp:
                return
            search.cp_sat_calls += 1
            found = programme.solve(_SECONDS * budget.level, ceiling, _SETTINGS)
            if found.labels is not None:
                incumbent.offer(found.labels)
            incumbent.prove(min(found.bound, incumbent.value))
            if not found.finished:
                return
