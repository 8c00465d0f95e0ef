"""Large neighbourhood search (Shaw, 1998): CP-SAT places a few points again, and the rest stay.

It applies to any model with a linear form that is small enough to be presolved many times.
"""

import numpy as np

from satclust import thresholds
from satclust.effort import Effort, GaveUp
from satclust.engine.whole import Programme
from satclust.methods.base import Method, Problem
from satclust.methods.incumbent import Incumbent
from satclust.native import Bools, Ints

_SECONDS = 0.01  # CP-SAT's deterministic time for one neighbourhood
_FAILURES = 5  # neighbourhoods in a row with no gain, which end a call at level 1
_MOST_TURNS = 30  # neighbourhoods in a call at level 1, so that other methods get their turn
_GROWTH, _SHRINKAGE = 1.15, 0.8  # of a neighbourhood, if the last was solved in time and if not


class LargeNeighbourhoods(Method):
    """CP-SAT solves a few clusters, or a few points, exactly while all the others stay.

    That makes the changes of many points at once which tight rules and flat objectives need.
    """

    share = 0.6

    def __init__(self) -> None:
        # The groups in each kind of neighbourhood. The first ones are solved in milliseconds.
        self._sizes = {_few_clusters: 24.0, _few_groups: 16.0}

    def applies(self, problem: Problem) -> bool:
        rules = problem.rules
        linear = problem.objective.linear and rules.linear
        return linear and problem.search.deciding.automatic and not (rules.spatial or rules.lazy)

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search, scale = problem.search, budget.level**0.5
        contracted = search.problem(problem.rules, search.most)
        most_terms = thresholds.NEIGHBOURHOOD_TERMS * scale
        try:
            programme = Programme(
                contracted, search.cuts, most_terms, problem.objective, breaks_symmetry=False
            )
        except GaveUp:
            return
        if programme.solver.widest > thresholds.CP_SAT_DOMAIN:
            self.finished = True
            return
        failures, kinds = 0, list(self._sizes)
        for turn in range(round(_MOST_TURNS * scale)):
            if failures >= _FAILURES * scale or incumbent.closed(problem.epsilon):
                return
            kind, before = kinds[turn % len(kinds)], incumbent.value
            colours = incumbent.labels[contracted.groups.first]
            allowed = kind(colours, contracted.k, int(self._sizes[kind]), problem.rng)
            labels, solved = programme.improve(colours, allowed, _SECONDS, float(before))
            size = self._sizes[kind] * (_GROWTH if solved else _SHRINKAGE)
            self._sizes[kind] = min(max(size, 4), len(colours))
            if labels is not None:
                incumbent.offer(labels)
            failures = 0 if incumbent.value < before else failures + 1


def _few_clusters(colours: Ints, k: int, size: int, rng: np.random.Generator) -> Bools:
    """`size` groups may change places, within just enough clusters to hold them, and two at least.

    The outliers count as cluster k.
    """
    clusters, order = np.where(colours < 0, k, colours), rng.permutation(k + 1)
    members = np.bincount(clusters, minlength=k + 1)[order]
    second = np.flatnonzero(members)[:2].max()
    chosen = order[: max(np.searchsorted(members.cumsum(), size), second) + 1]
    groups = rng.permutation(np.flatnonzero(np.isin(clusters, chosen)))[:size]
    allowed = np.zeros((len(colours), k + 1), np.bool_)
    allowed[np.ix_(groups, chosen)] = True
    return allowed


def _few_groups(colours: Ints, k: int, size: int, rng: np.random.Generator) -> Bools:
    """`size` groups may go anywhere."""
    allowed = np.zeros((len(colours), k + 1), np.bool_)
    allowed[rng.permutation(len(colours))[:size]] = True
    return allowed
