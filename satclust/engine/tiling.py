"""Labels for size limits with very many clusters, where a table of groups by colours is too big.

Halving the points again and again, in proportion to the clusters that each half is to get, makes
compact clusters of nearly equal weight. It ignores the other rules, so it is a guess to check.
"""

import numpy as np

from satclust import clock
from satclust.data import extent
from satclust.engine.loads import Loads
from satclust.engine.problem import Problem
from satclust.native import Floats, Ints


def tile(problem: Problem) -> Ints | None:
    """Valid labels with few clusters, if halving finds any. Raises `Refuted` if sizes cannot fit.

    For rules that are pairwise apart from sizes common to all clusters.
    """
    loads, groups = Loads(problem), problem.groups
    if len(problem.split_within):
        return None
    fewest, most = loads.counts[[0, -1]].tolist()
    tightest = max(loads.kinds, key=lambda kind: kind.weights.sum() / max(kind.high[0], 1e-300))
    edges = problem.graph.edges()
    for count in sorted({min(round(fewest * slack), most) for slack in (1, 1.1, 1.4, 3)} | {most}):
        colours = _halve(groups.means, tightest.weights, count)
        labels = colours.take(groups.of)
        wide = (
            pair
            for w in problem.rules.widths
            for pair in extent.wide_pairs(w.space, labels, w.limit)
        )
        if not (
            loads.excess(colours, np.arange(problem.k) < count)
            or (colours[edges[:, 0]] == colours[edges[:, 1]]).any()
            or any(wide)
        ):
            return labels
    return None


def _halve(x: Floats, weights: Floats, count: int) -> Ints:
    colours = np.zeros(len(x), np.int32)
    pending = [(np.arange(len(x)), 0, count)]
    while pending:
        clock.check()
        nodes, first, count = pending.pop()
        if count in (1, len(nodes)):
            colours[nodes] = first + np.arange(len(nodes)) * (count > 1)
            continue
        if x.shape[1]:
            nodes = nodes[np.argsort(x[nodes, np.ptp(x[nodes], axis=0).argmax()], kind="stable")]
        half, reached = count // 2, np.cumsum(weights[nodes])
        cut = int(np.abs(reached - reached[-1] * half / count).argmin()) + 1
        cut = min(max(cut, half), len(nodes) - (count - half))
        pending += [(nodes[:cut], first, half), (nodes[cut:], first + half, count - half)]
    return colours
