"""Methods for the weight of broken soft constraints: all of them as hard ones, and MaxSAT."""

import math

import numpy as np

from satclust import clock, thresholds
from satclust.effort import Effort
from satclust.methods.base import Method, Problem, valid_labels
from satclust.methods.incumbent import Incumbent
from satclust.rules.penalty import Budget, Penalty
from satclust.thresholds import Stopping

_HOPELESS = 10_000  # the level of effort past which a formula that is still too large stays so


class _OnPenalty(Method):
    def applies(self, problem: Problem) -> bool:
        return isinstance(problem.objective, Penalty)

    def stopping(self, problem: Problem) -> Stopping:
        return thresholds.PENALTY


class KeepAll(_OnPenalty):
    """Often every soft constraint can be kept, so they are first tried as hard ones."""

    share = 0.3

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        assert isinstance(problem.objective, Penalty)
        everything, self.finished = problem.objective.everything, True
        sized = problem.rules.lower(1).loads or everything.counting
        effort = Effort(0.1, proofs=not everything.counting) if sized else Effort(1)
        if (labels := valid_labels(problem, everything, effort)) is not None:
            incumbent.offer(labels)


class KeepMore(_OnPenalty):
    """Each soft rule that annealing cannot follow is tried on top of all those that are kept."""

    def applies(self, problem: Problem) -> bool:
        shortcuts = problem.search.deciding.shortcuts
        return super().applies(problem) and not problem.objective.tracked and shortcuts

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        penalty = problem.objective
        assert isinstance(penalty, Penalty)
        unseen = (each for each in penalty.others if not each.rules.tracked)
        for soft in sorted(unseen, key=lambda each: -each.weight)[: int(20 * budget.level)]:
            if not soft.rules.hold(incumbent.labels):
                rules = penalty.keeping(incumbent.labels) + soft.rules
                labels = valid_labels(problem, rules, Effort(budget.level, proofs=False))
                if labels is not None:
                    incumbent.offer(labels)


class MaxSat(_OnPenalty):
    """Unsatisfiable cores of soft constraints raise the bound, on a working set of the points."""

    _called = False

    def applies(self, problem: Problem) -> bool:
        return super().applies(problem) and problem.objective.linear and problem.rules.linear

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        penalty, search = problem.objective, problem.search
        assert isinstance(penalty, Penalty)
        broken = np.count_nonzero(penalty.failures(incumbent.labels))
        far = 2 * incumbent.bound < incumbent.value and broken > thresholds.FEW_SOFT_LINKS
        futile, self._called = far and self._called and search.patience < math.inf, True
        self.finished = budget.level > _HOPELESS
        while not (futile or self.finished or incumbent.closed()):
            lighter = Budget(penalty, penalty.in_units(incumbent.value) - 1)
            answer = search.ask(problem.query.within(budget) + lighter)
            floor = int(answer.floor) / penalty.scale
            incumbent.prove(incumbent.value if answer.refutation else min(floor, incumbent.value))
            clock.check()
            if answer.labels is None:
                return
            incumbent.offer(answer.labels)
