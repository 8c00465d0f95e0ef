"""Labels for very many clusters, where a table of groups by colours would be too large.

Each guess ignores some rules, so it is checked, and a failure proves nothing.
"""

from collections.abc import Iterator

import numpy as np

from satclust import clock
from satclust.data import extent
from satclust.data.centres import halve
from satclust.engine.loads import Loads
from satclust.engine.problem import Problem
from satclust.engine.refutation import Uncolourable
from satclust.native import Floats, Ints, ints


def each_group_alone(problem: Problem) -> Ints:
    """With a cluster for every group and pairwise rules, only a group's own width can fail."""
    of = problem.groups.of
    for space, cutoff, _ in problem.forms.far:
        distance, a, b = extent.diameter(space, of)
        if distance > cutoff:
            raise Uncolourable(ints([a, b]), problem=problem, groups=of[[a]])
    return of.copy()


def guess(loads: Loads) -> Ints | None:
    """Valid labels for a problem with symmetric rules, by cutting the points into even parts."""
    problem = loads.problem
    for colours in _proposals(problem, loads):
        if problem.rules.hold(labels := problem.groups.labels(colours)):
            return labels
    loads.refute_loners()
    return None


def _proposals(problem: Problem, loads: Loads) -> Iterator[Ints]:
    """Even clusters by halving, the fewest first; at the last, as many as are allowed."""
    fewest, most = loads.counts[[0, -1]].tolist()
    means, weights = problem.data.embedding[problem.groups.first], loads.tightest_weights()
    for count in sorted({min(round(fewest * slack), most) for slack in (1, 1.1, 1.4, 3)} | {most}):
        yield _part_rivals(halve(means, weights, count), weights, problem.graph.edges())


def _part_rivals(colours: Ints, weights: Floats, edges: Ints) -> Ints:
    """Shake groups that must part into nearby colours, trading places with groups as heavy."""
    rng, slots = np.random.default_rng(0), colours[np.lexsort([colours, weights])]
    for spread in range(1, 40):
        clock.check()
        clashing = edges[colours[edges[:, 0]] == colours[edges[:, 1]], 0]
        if not len(clashing):
            break
        place = colours.astype(float)
        place[clashing] += rng.normal(0, 2 * spread, len(clashing))
        colours[np.lexsort([place, weights])] = slots
    return colours
