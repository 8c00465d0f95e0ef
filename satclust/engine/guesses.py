"""Labels for very many clusters, where a table of groups by colours would be too large.

Each guess ignores some rules, so it is checked, and a failure proves nothing.
"""

from collections.abc import Iterator

import numpy as np

from satclust import clock
from satclust.constraints.base import holds
from satclust.data import extent
from satclust.engine.guide import halve
from satclust.engine.loads import Loads
from satclust.engine.problem import Problem
from satclust.native import Floats, Ints


def guess(problem: Problem, k: int) -> Ints | None:
    """Valid labels below `k`, for symmetric rules. Raises `Refuted` if sizes cannot add up."""
    rules = problem.rules
    if rules.pairwise or rules.has_soft or len(problem.split_within):
        return None
    problem = problem.with_colours(k)
    loads, edges = Loads(problem), problem.graph.edges()
    for colours in _proposals(problem, loads, edges):
        labels = colours[problem.groups.of]
        wide = (pair for w in rules.widths for pair in extent.wide_pairs(w.space, labels, w.limit))
        if not (
            loads.excess(colours, np.arange(k) <= colours.max())
            or (colours[edges[:, 0]] == colours[edges[:, 1]]).any()
            or any(wide)
        ) and all(holds(constraint, problem.data, labels) for constraint in rules.opaque):
            return labels
    loads.refute_loners()
    return None


def _proposals(problem: Problem, loads: Loads, edges: Ints) -> Iterator[Ints]:
    """Even clusters by halving, the fewest first; at the last, as many as are allowed."""
    fewest, most = loads.counts[[0, -1]].tolist()
    kinds = sorted(loads.kinds, key=lambda kind: kind.high[0] / (kind.weights.sum() or 1))
    weights = kinds[0].weights if kinds else problem.groups.sizes
    for count in sorted({min(round(fewest * slack), most) for slack in (1, 1.1, 1.4, 3)} | {most}):
        yield _part_rivals(halve(problem.groups.means, weights, count), weights, edges)


def _part_rivals(colours: Ints, weights: Floats, edges: Ints) -> Ints:
    """Shake cannot-linked groups into nearby colours, trading places with groups as heavy."""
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
