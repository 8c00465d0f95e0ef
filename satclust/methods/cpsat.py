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
_LONGER = 8  # times the usual seconds, for a search that is near a proof. Each call starts anew.


class CpSat(Method):
    """The model has a linear form, so CP-SAT can search it and prove a bound.

    It gets larger models and more time where all sums are over points, since the linear relaxation
    is then strong.
    """

    share = 0.6

    def applies(self, problem: Problem) -> bool:
        return problem.objective.linear

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search, (cells, seconds) = problem.search, _allowance(problem, budget.level)
        contracted = search.problem(problem.rules, search.most)
        if contracted.choices() > cells:
            return
        try:
            most_terms = thresholds.CP_SAT_TERMS * max(cells, thresholds.CP_SAT_CELLS)
            programme = Programme(contracted, search.cuts, most_terms, problem.objective)
        except GaveUp:
            return
        tiny = contracted.groups.n * contracted.k <= thresholds.TINY_CELLS
        if search.deciding.cp_sat:
            self.share = 1.0
        elif programme.solver.widest > thresholds.CP_SAT_DOMAIN and not tiny:
            self.finished = True
            return
        before = incumbent.value - incumbent.bound
        self._search(programme, problem, incumbent, seconds, budget.level)
        gap = incumbent.value - incumbent.bound
        nearly_proved = gap < min(before / 2, thresholds.NEARLY_PROVED * abs(incumbent.value))
        if nearly_proved and not (self.finished or incumbent.closed(problem.epsilon)):
            self._search(programme, problem, incumbent, _LONGER * seconds, budget.level)

    def _search(
        self, programme: Programme, problem: Problem, best: Incumbent, seconds: float, level: float
    ) -> None:
        """Where numbers were rounded, labels that CP-SAT cannot tell apart are tried in turn."""
        settings = RELAXATION_FIRST if relaxes_well(problem) else None
        for _ in range(int(_NEAR_TIES * level)):
            problem.search.cp_sat_calls += 1
            found = programme.solve(seconds, float(best.value), settings)
            if found.labels is not None:
                best.offer(found.labels)
            met = found.optimal and best.value - found.bound <= rounding(float(best.value))
            best.prove(best.value if met else min(found.bound, best.value))
            if found.labels is None or not found.finished or best.closed(problem.epsilon):
                self.finished = found.finished and (found.labels is None or best.closed())
                return
            programme.exclude(found.labels)


def _allowance(problem: Problem, level: float) -> tuple[float, float]:
    """The most groups times clusters, and the deterministic seconds."""
    strong, weak = thresholds.CP_SAT_SECONDS
    if problem.search.deciding.cp_sat:
        return math.inf, _LONGER * strong * level
    if not relaxes_well(problem):
        # It seldom gains here, so its share shrinks, unless the user waits for the proof.
        growth = level if problem.search.patience == math.inf else level**0.5
        return thresholds.WEAK_RELAXATION_CELLS * level**0.5, weak * growth
    return thresholds.CP_SAT_CELLS * level, (strong if usually_proves(problem) else weak) * level


def usually_proves(problem: Problem) -> bool:
    """Whether the relaxation is strong. Interchangeable clusters would share every point in it."""
    return relaxes_well(problem) and not (problem.objective.symmetric and problem.rules.symmetric)


def relaxes_well(problem: Problem) -> bool:
    """Whether nothing in the model relates pairs of points, as distances and maps do too."""
    objective = problem.objective
    if problem.rules.spatial or problem.rules.lazy:
        return False
    if isinstance(objective, Penalty):
        return not len(objective.ends) and objective.everything.counting
    return not any(map(relates_pairs, [objective, *problem.rules.checked.batched]))
