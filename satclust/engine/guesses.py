"""Constructive heuristics: recursive bisection, first fit decreasing, and sorting by a column.

Each guess ignores some rules, so it is checked, and a failure proves nothing.
"""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from satclust import clock
from satclust.data import extent
from satclust.data.centres import halve
from satclust.engine.loads import Loads, split_until
from satclust.engine.problem import Contracted
from satclust.engine.refutation import Uncolourable
from satclust.expressions.node import ClusterMeasure, Node
from satclust.graph.groups import Groups
from satclust.native import Floats, Ints, ints, kernel

_MOST_FITTING = 5e8  # groups times clusters times capacities
_MOST_MEASURES, _MOST_ORDERS = 12, 3


def each_group_alone(problem: Contracted) -> Ints:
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


def _proposals(problem: Contracted, loads: Loads) -> Iterator[Ints]:
    """Even clusters by halving, the fewest first; at the last, as many as are allowed."""
    fewest, most = loads.counts[[0, -1]].tolist()
    means, weights = problem.data.embedding[problem.groups.first], loads.tightest_weights()
    if not problem.data.has_distances:
        yield from packed(loads)
    for count in sorted({min(round(fewest * slack), most) for slack in (1, 1.1, 1.4, 3)} | {most}):
        yield _separated(halve(means, weights, count), weights, problem.graph.edges())
    if problem.data.has_distances:
        yield from packed(loads)


def packed(loads: Loads) -> Iterator[Ints]:
    """Colours by first fit decreasing, if there are capacities on unequal weights."""
    problem, (weights, caps) = loads.problem, loads.capacities()
    if loads.counts_rows or not len(caps) or weights.size * loads.counts[0] > _MOST_FITTING:
        return
    shares = weights / np.maximum(caps, 1e-300)
    for sizes in [shares.max(axis=1), shares.sum(axis=1)][: len(caps)]:
        order = ints(np.argsort(-sizes, kind="stable"))
        colours = _first_fit(order, weights, caps, *problem.graph)
        if colours.max() < problem.most:
            split_until(colours, problem.least, order)
            yield colours


@kernel
def _first_fit(order: Ints, weights: Floats, caps: Floats, start: Ints, conflicts: Ints) -> Ints:
    n, used = len(order), 0
    colours = np.full(n, -1, np.int32)
    held = np.zeros((n + 1, len(caps)))
    barred = np.full(n + 1, -1)
    for v in order:
        for u in conflicts[start[v] : start[v + 1]]:
            barred[colours[u]] = v
        c = kind = 0
        while c < used and kind < len(caps):
            fits = held[c, kind] + weights[v, kind] <= caps[kind] and barred[c] != v
            c, kind = (c, kind + 1) if fits else (c + 1, 0)
        held[c] += weights[v]
        colours[v], used = c, max(used, c + 1)
    return colours


def measures_in(node: Node) -> Iterator[ClusterMeasure]:
    """The measures that read a column of unequal values, also within rules and penalties."""
    for leaf in node.leaves():
        if isinstance(leaf, ClusterMeasure):
            if leaf.column is not None and np.ptp(leaf.column):
                yield leaf
        elif (inner := getattr(leaf, "expression", None)) is not None:
            yield from measures_in(inner)


def orders(groups: Groups, *nodes: Node) -> list[Ints]:
    """Orders of the groups for constructive methods, from the columns that some nodes read.

    The first is by all the measures that like runs, with the fewest values as the leading key. The
    others are by one falling column each.
    """
    measures = list(islice(chain.from_iterable(map(measures_in, nodes)), _MOST_MEASURES))
    runs = [each.column[groups.first] for each in measures if each.likes_runs]
    keys = [[each.column[groups.first]] for each in measures]
    if len(runs) > 1:
        keys.insert(0, sorted(runs, key=lambda column: -len(np.unique(column))))
    found = (ints(np.lexsort([-column for column in own])) for own in keys)
    return list({order.tobytes(): order for order in found}.values())[:_MOST_ORDERS]


def in_runs(loads: Loads, order: Ints) -> Iterator[Ints]:
    """Labels that cut an order of the groups into even runs, and labels that deal it out.

    Each comes with the most and with the fewest clusters that the sizes allow. If each cluster has
    a size of its own, the order is also dealt out in proportion to those.
    """
    groups, turn = loads.problem.groups, np.argsort(order)
    for k in dict.fromkeys(loads.counts[[-1, 0]].tolist()):
        yield groups.labels(ints(turn * k // groups.n))
        lap, place = np.divmod(turn, k)
        yield groups.labels(ints(np.where(lap % 2, k - 1 - place, place)))
    for weights, low, high in loads.kinds:
        if np.array_equal(weights, groups.sizes) and np.isfinite(high).all() and np.ptp(high):
            middles = (low + high).clip(min=0)
            sizes = groups.n * middles / middles.sum()
            counts = np.diff(np.round(np.cumsum(sizes)), prepend=0).astype(int)
            moments = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
            dealt = np.repeat(np.arange(len(counts)), counts)[np.argsort(moments, kind="stable")]
            yield groups.labels(ints(dealt[turn]))


def _separated(colours: Ints, weights: Floats, edges: Ints) -> Ints:
    """Swap each group that breaks a cannot-link with one as heavy, from an ever farther colour."""
    rng, n = np.random.default_rng(0), len(colours)
    order, size = np.lexsort([colours, weights]), n / (colours.max() + 1)
    place = np.argsort(order)
    for spread in range(1, 40):
        clock.check()
        clashing = edges[colours[edges[:, 0]] == colours[edges[:, 1]], 0]
        if not len(clashing):
            break
        steps = np.round(rng.normal(0, 2 * spread * size, len(clashing))).astype(int)
        swaps = np.column_stack([clashing, order[(place[clashing] + steps).clip(0, n - 1)]])
        once = np.zeros(swaps.size, np.bool_)
        once[np.unique(swaps, return_index=True)[1]] = True
        swaps = swaps[once.reshape(-1, 2).all(axis=1) & (np.ptp(weights[swaps], axis=1) == 0)]
        colours[swaps] = colours[swaps[:, ::-1]]
    return colours
