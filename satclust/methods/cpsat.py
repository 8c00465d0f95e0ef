"""The whole model on CP-SAT: clause learning with a linear relaxation."""

import math

from satclust import thresholds
from satclust.effort import Effort, GaveUp
from satclust.engine.whole import Programme, relates_pairs
from satclust.exact.cpsat import RELAXATION_FIRST
from satclust.methods.base import Method, Problem
from satclust.methods.incumbent import Incumbent
from satclust.rules.penalty import Penalty
from satclust.tolerance import rounding

_NEAR_TIES = 10


class CpSat(Method):
    """The model has a linear form, so CP-SAT can search it and prove a bound.

    It gets larger models and more time where all sums are over points, since the linear relaxation
    is then strong.
    """

    share = 0.6

    def applies(self, problem: Problem) -> bool:
        return problem.objective.linear

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search, level = problem.search, budget.level
        strong = relaxes_well(problem)
        if search.deciding.cp_sat:
            cells, seconds, self.share = math.inf, thresholds.CP_SAT_SECONDS[0] * level, 1.0
        elif strong:
            cells = thresholds.CP_SAT_CELLS * level
            seconds = thresholds.CP_SAT_SECONDS[0 if usually_proves(problem) else 1] * level
        else:
            cells = thresholds.WEAK_RELAXATION_CELLS * level**0.5
            seconds = thresholds.CP_SAT_SECONDS[1] * level**0.75
        contracted = search.problem(problem.rules, search.most)
        if contracted.groups.n * contracted.k > cells:
            return
        try:
            most_terms = thresholds.CP_SAT_TERMS * max(cells, thresholds.CP_SAT_CELLS)
            programme = Programme(contracted, search.cuts, most_terms, problem.objective)
        except GaveUp:
            return
        tiny = contracted.groups.n * contracted.k <= thresholds.TINY_CELLS
        if programme.solver.widest > thresholds.CP_SAT_DOMAIN and not (
            tiny or search.deciding.cp_sat
        ):
            self.finished = True
            return
        # Where numbers were rounded, labels that CP-SAT cannot tell apart are tried in turn.
        for _ in range(int(_NEAR_TIES * level)):
            search.cp_sat_calls += 1
            found = programme.solve(
                seconds, float(incumbent.value), RELAXATION_FIRST if strong else None
            )
            if found.labels is not None:
                incumbent.offer(found.labels)
            met = found.optimal and incumbent.value - found.bound <= rounding(
                float(incumbent.value)
            )
            incumbent.prove(incumbent.value if met else min(found.bound, incumbent.value))
            if found.labels is None or not found.finished or incumbent.closed(problem.epsilon):
                self.finished = found.finished
                return
            programme.exclude(found.labels)


def usually_proves(problem: Problem) -> bool:
    """Whether the relaxation is strong. Interchangeable clusters would share every point in it."""
    return relaxes_well(problem) and not (problem.symmetric and problem.rules.symmetric)


def relaxes_well(problem: Problem) -> bool:
    """Whether nothing in the model relates pairs of points, as distances and maps do too."""
    objective = problem.objective
    if problem.rules.adjacency or problem.rules.fast.lower(1).far or problem.rules.lazy:
        return False
    if isinstance(objective, Penalty):
        return not len(objective.ends) and objective.everything.counting
    return not any(map(relates_pairs, [objective, *problem.rules.checked.batched]))
