"""Constructive heuristics: recursive bisection, first fit decreasing, and sorting by a column.

Each guess ignores some rules, so it is checked, and a failure proves nothing.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from satclust import clock
from satclust.data import extent
from satclust.data.centres import halve
from satclust.engine.loads import Loads, split_until
from satclust.engine.problem import Contracted
from satclust.engine.refutation import Uncolourable
from satclust.expressions.node import Node
from satclust.measures.distinct import Distinct
from satclust.measures.largest import Largest
from satclust.measures.total import Total
from satclust.native import Floats, Ints, ints, kernel

_MOST_FITTING = 5e8  # groups times clusters times capacities
_MOST_COLUMNS = 3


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
    colours, held, barred = (
        np.full(n, -1, np.int32),
        np.zeros((n + 1, len(caps))),
        np.full(n + 1, -1),
    )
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


def columns_of(node: Node) -> list[Floats]:
    """The first few columns that the measures in a node read, by row."""
    fields = {Largest: "by_row", Distinct: "codes", Total: "weights"}
    columns = (getattr(x, fields[type(x)]) for x in node.leaves() if type(x) in fields)
    varied = {each.tobytes(): each for each in islice(filter(np.ptp, columns), 4 * _MOST_COLUMNS)}
    return list(varied.values())[:_MOST_COLUMNS]


def by_sorting(problem: Contracted, node: Node) -> Iterator[Ints]:
    """For each of those columns: labels that cut it into runs, and labels that deal it out."""
    groups, k = problem.groups, min(problem.most, problem.groups.n)
    for column in columns_of(node):
        turn = np.argsort(np.argsort(column[groups.first], kind="stable"))
        yield groups.labels(ints(turn * k // groups.n))
        yield groups.labels(ints(turn % k))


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
