"""Constructive starts: greedy insertion, and runs of points that are sorted by a column."""

from satclust.effort import Effort
from satclust.engine.guesses import in_runs, measures_in, orders
from satclust.engine.local_search import LocalSearch
from satclust.methods.base import Method, Problem, repaired
from satclust.methods.incumbent import Incumbent
from satclust.rules.base import annealable

_REFITS = 3  # insertions in one order, each with the guide fitted to the last


class Greedy(Method):
    """Points are inserted in the order of a column, each where it adds least to the objective.

    Single moves seldom change an extreme or a number of values, so annealing needs such a start.
    """

    share = 0.3

    def applies(self, problem: Problem) -> bool:
        followed = problem.objective.tracked and all(map(annealable, problem.rules))
        return followed and not problem.rules.spatial and any(measures_in(problem.objective))

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search, objective, self.finished = problem.search, problem.objective, True
        contracted = search.problem(problem.rules, search.most)
        groups, local = contracted.groups, LocalSearch(contracted, search.rng)
        ordered = orders(groups, objective, *problem.rules.checked.batched)
        for order in ordered:
            for _ in range(_REFITS):
                before = incumbent.value
                labels = local.constructed(order, objective, incumbent.labels[groups.first])
                if labels is not None:
                    incumbent.offer(labels)
                if incumbent.value >= before:
                    break
        runs = min((x for own in ordered for x in in_runs(local.loads, own)), key=problem.value)
        if problem.value(runs) < incumbent.value:
            labels = repaired(problem, runs)
            if labels is not None:
                incumbent.offer(labels)
