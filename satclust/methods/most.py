"""The most clusters: with a least size and `Connected`, the max-p regions problem."""

import math
from dataclasses import replace

from satclust import thresholds
from satclust.effort import Effort
from satclust.engine.loads import Loads
from satclust.methods.base import Method, Problem
from satclust.methods.incumbent import Incumbent
from satclust.rules.frame import ClusterCount
from satclust.rules.sizes import Count
from satclust.thresholds import Stopping

_SMALL = 200  # points times clusters, up to which a count is worth trying to refute


class MostClusters(Method):
    """The number of clusters is bisected from the top down, with a run of annealing for each.

    It finds 72 regions in Utah, where the general methods find 56.
    """

    def applies(self, problem: Problem) -> bool:
        return problem.only_term() == (-1, Count())

    def stopping(self, problem: Problem) -> Stopping:
        return thresholds.MOST_CLUSTERS

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        """A count that stays undecided waits for the next level."""
        search, level = problem.search, budget.level
        incumbent.prove(-int(Loads(search.problem(problem.rules.fast, search.most)).counts[-1]))
        ceiling = int(-incumbent.bound)
        count = ceiling if level < 1 else int(-incumbent.value) + 1
        while -incumbent.value < count and not incumbent.closed(problem.epsilon):
            small = search.data.n * count <= _SMALL * max(level, 1) ** 0.5
            effort = Effort(level, proofs=small or (level > 1 and search.patience == math.inf))
            most = count if count < -incumbent.bound and not effort.proofs else search.most
            query = problem.query + ClusterCount(count, most)
            answer = search.ask(replace(query, start=incumbent.labels, effort=effort))
            if answer.labels is not None:
                incumbent.offer(answer.labels)
            else:
                ceiling = count - 1
            if answer.refutation and most == search.most:
                incumbent.prove(1 - count)
            step = (ceiling + int(incumbent.value) + 1) // 2
            count = min(int(-incumbent.value) + (step if level < 1 else (step + 3) // 4), ceiling)
