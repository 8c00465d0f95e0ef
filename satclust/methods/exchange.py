"""Iterated local search by full evaluation, for an objective that is known only by its value."""

from dataclasses import replace
from itertools import product

import numpy as np

from satclust import clock, thresholds
from satclust.costs.moves import NO_HOME, Moves
from satclust.costs.weighted import term_cost
from satclust.effort import Effort
from satclust.measures.dense import Closeness
from satclust.methods.base import Method, Problem
from satclust.methods.incumbent import Incumbent
from satclust.native import Ints, ints

_PARTNERS = 30  # that each move tries to swap with
_MOST_STARTS = 30
_SHAKEN = 0.3  # the part of the points that a new start moves


class Exchange(Method):
    """A term has no compiled form, so each move and swap is evaluated from its definition."""

    share = 0.9

    def applies(self, problem: Problem) -> bool:
        others = ((f, x) for f, x in problem.parts.others if not isinstance(x, Closeness))
        return not all(x.tracked or term_cost(f, x, problem.data) for f, x in others)

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        n, rng, self.finished = problem.data.n, problem.rng, True
        _descend(problem, incumbent, incumbent.labels)
        k = int(incumbent.labels.max()) + 1
        trials = 4 * n * (min(n, _PARTNERS * k) if _swaps(problem) else k)
        for _ in range(min(thresholds.EVALUATIONS // trials, _MOST_STARTS)):
            shaken = np.where(rng.random(n) < _SHAKEN, rng.integers(k, size=n), incumbent.labels)
            near = Moves(problem.data, ints(np.where(shaken < 0, NO_HOME, shaken)))
            query = replace(problem.query, cost=near, colours=k + 1, effort=Effort(proofs=False))
            if (start := problem.search.ask(query).labels) is not None:
                _descend(problem, incumbent, start)


def _swaps(problem: Problem) -> bool:
    """Whether the rules may leave few single moves."""
    return problem.rules.counting or bool(problem.data.outliers)


def _descend(problem: Problem, incumbent: Incumbent, labels: Ints) -> None:
    objective, rng, swaps = problem.objective, problem.rng, _swaps(problem)
    k = min(max(int(labels.max()), *problem.rules.named, 0) + 2, problem.search.most)
    groups = problem.search.problem(problem.rules.fast, k).groups
    movable = groups.containing(objective.rows) if objective.local else np.arange(groups.n)
    colours, value, improved = labels[groups.first], objective.value(labels), True
    incumbent.offer(labels, value)
    options = range(-1 if problem.data.outliers else 0, k)
    while improved and not incumbent.closed(problem.epsilon):
        improved = False
        for group, colour in product(rng.permutation(movable), options):
            if colours[group] == colour:
                continue
            for partner in None, *rng.permutation(np.flatnonzero(colours == colour))[:_PARTNERS]:
                clock.check()
                trial = colours.copy()
                trial[group] = colour
                if partner is not None:
                    trial[partner] = colours[group]
                labels = groups.labels(trial)
                lower = labels.max() >= 0 and (found := objective.value(labels)) < value
                if lower and problem.rules.hold(labels):
                    colours, value, improved = trial, found, True
                    incumbent.offer(labels, value)
                    break
                if not (swaps or lower) and partner is None:
                    break
