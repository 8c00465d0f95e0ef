"""A flat objective as a sequence of repairs: each puts a limit just below the best value.

Under a limit, every cluster or point that is above it counts, so the search has a slope to follow.
"""

import math
from dataclasses import replace

import numpy as np

from satclust.effort import Effort
from satclust.engine.annealer.search import OPEN
from satclust.engine.local_search import LocalSearch
from satclust.expressions.conditions import at_most, every
from satclust.expressions.operators import Maximum, Terms
from satclust.methods.base import Method, Problem, annealing_work
from satclust.methods.cpsat import usually_proves
from satclust.methods.incumbent import Incumbent
from satclust.native import Ints, ints
from satclust.rules.base import Refuted, annealable
from satclust.rules.frame import ClusterCount
from satclust.rules.recognise import rules_of
from satclust.rules.sizes import Count


class Emptying(Method):
    """The lightest clusters are emptied into the others, and annealing repairs the overflow."""

    def applies(self, problem: Problem) -> bool:
        rules, search = problem.rules, problem.search
        plain = rules.symmetric and not rules.spatial
        followed = rules.counting and all(map(annealable, rules)) and search.deciding.shortcuts
        return isinstance(problem.objective, Count) and plain and followed

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        work, step = budget.level * annealing_work(problem.data.n), math.inf
        while not incumbent.closed(problem.epsilon):
            step = max(min(step, (incumbent.value - incumbent.bound) // 3), 1)
            count = int(incumbent.value - step)
            try:
                labels = _emptied(problem, incumbent.labels, count, work)
            except Refuted:
                incumbent.prove(count + 1)
                continue
            if labels is not None:
                incumbent.offer(labels)
            elif step == 1:
                return
            else:
                step //= 3


def _emptied(problem: Problem, labels: Ints, count: int, work: float) -> Ints | None:
    """Valid labels with so many clusters, or None. Raises `Refuted` if the sizes rule them out."""
    contracted = problem.search.problem(problem.rules + ClusterCount(most=count), count)
    local = LocalSearch(contracted, problem.rng)
    weights, old = local.loads.tightest_weights(), labels[contracted.groups.first]
    loads = np.bincount(old[old >= 0], weights[old >= 0] + 1e-9)
    kept = np.argsort(-loads, kind="stable")[:count]
    names = np.append(np.full(len(loads), OPEN), -1)
    names[kept] = np.arange(len(kept))
    return local.completed(ints(names[old]), np.argsort(-weights, kind="stable"), work)


class Tightening(Method):
    """Every entry is limited to less than the best maximum, and the engine decides that rule."""

    share = 0.4

    def applies(self, problem: Problem) -> bool:
        terms = Terms.of(problem.objective).weighted
        if len(terms) != 1 or terms[0][0] <= 0 or not problem.search.deciding.shortcuts:
            return False
        term = terms[0][1]
        return isinstance(term, Maximum) and term.present is None and term.whole and term.tracked

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        ((factor, maximum),), offset, _ = Terms.of(problem.objective)
        assert isinstance(maximum, Maximum)
        floor, failures = (incumbent.bound - offset) / factor, 0
        while failures < 2 and not incumbent.closed(problem.epsilon):
            best = maximum.value(incumbent.labels)
            if floor > best - 1:
                return
            limit = math.floor(best - max((best - floor) / 4, 1)) if not failures else best - 1
            rules = rules_of(every(at_most(maximum.operand, float(limit))), problem.data)
            # A limit on single points bars clusters, so that CP-SAT's model is small as well.
            decisive = limit == best - 1 and not maximum.by_cluster and usually_proves(problem)
            effort = Effort(budget.level) if decisive else Effort(budget.level / 10, proofs=False)
            query = (problem.query + rules).within(effort)
            answer = problem.search.ask(replace(query, start=incumbent.labels))
            if answer.labels is not None:
                incumbent.offer(answer.labels)
                continue
            if answer.refutation:
                incumbent.prove(factor * (limit + 1) + offset)
            floor, failures = limit + 1, failures + answer.undecided
