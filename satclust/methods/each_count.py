"""For the silhouette: constrained k-means with each number of clusters in turn."""

from dataclasses import replace

import numpy as np

from satclust import clock
from satclust.costs.inertia import InertiaCost
from satclust.data.extent import count_clusters
from satclust.data.points import Data
from satclust.effort import Effort
from satclust.engine.improve import improve
from satclust.measures.silhouette import Silhouette
from satclust.methods.annealing import Annealing
from satclust.methods.base import Method, Problem, run_methods
from satclust.methods.incumbent import Incumbent
from satclust.methods.lloyd import Lloyd
from satclust.methods.relaxation import Relaxations
from satclust.native import Ints
from satclust.rules.frame import ClusterCount

_BEYOND = 10  # numbers of clusters that are tried past the best one, or else half as many again
# On many points each number gets one descent, to this relative gain, and the best a full search.
_MANY_POINTS, _ROUGH = 10_000, 1e-2
_REASSIGNMENTS = 10


class EachCount(Method):
    """The most compact clusters are found for each number in turn, and the best are kept."""

    share = 0.95

    def applies(self, problem: Problem) -> bool:
        return any(isinstance(term, Silhouette) for _, term in problem.parts.others)

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        self.finished, (n, count, most, spare) = True, problem.shape
        silhouette = next(x for _, x in problem.parts.others if isinstance(x, Silhouette))
        cost = InertiaCost(Data(silhouette.space.embedding, outliers=spare))
        best, last, rough = np.inf, most, n > _MANY_POINTS
        while count <= min(last, most):
            with clock.share(1 / min(most - count + 1, _BEYOND) ** 0.5):
                labels = _compact(problem, cost, count, rough)
                if labels is not None:
                    value = problem.value(labels)
                    incumbent.offer(labels, value)
                    if value < best:
                        best, last = value, count + max(_BEYOND, count // 2)
            clock.check()
            count += 1
        if rough:
            labels = _compact(problem, cost, count_clusters(incumbent.labels), rough=False)
            incumbent.offer(incumbent.labels if labels is None else labels)
        _reassign(problem, incumbent, silhouette)


def _compact(problem: Problem, cost: InertiaCost, count: int, rough: bool) -> Ints | None:
    search = problem.search
    query = replace(problem.query + ClusterCount(count, count), cost=cost, start=None)
    labels = search.ask(query.within(Effort())).labels
    if labels is None:
        return None
    found = Incumbent.at(cost.measure.summed(), labels)
    method = Annealing(Relaxations([], [])) if query.rules.adjacency else Lloyd()
    with clock.share(0.8), search.up_to(1):
        if rough:
            found.offer(*improve(search, query.rules, cost, labels, _ROUGH))
        else:
            run_methods([method], Problem(search, query, found.objective), found)
    return found.labels


def _reassign(problem: Problem, incumbent: Incumbent, silhouette: Silhouette) -> None:
    """Move the points that are nearer to another cluster, while that is valid and gains."""
    for _ in range(_REASSIGNMENTS):
        labels, before = incumbent.labels.copy(), incumbent.value
        rows, scores, nearest = silhouette.by_row(labels)
        labels[rows[scores < 0]] = nearest[scores < 0]
        if (scores < 0).any() and problem.allows(labels):
            incumbent.offer(labels)
        if incumbent.value == before:
            return
