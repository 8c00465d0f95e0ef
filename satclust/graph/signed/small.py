"""Small parts, solved exactly by Russian doll search (Verfaillie, Lemaitre and Schiex, 1996).

The last two nodes are solved, then the last three, and so on. Each optimum bounds the next search.
"""

import numpy as np

from satclust import clock
from satclust.graph.signed.graph import SignedGraph, fill, never_worth
from satclust.graph.sparse import Graph
from satclust.native import Floats, Ints, ints, kernel, leaf, stopped

LARGEST = 48


def solve_small(
    graph: SignedGraph, members: Graph, parts: Ints, colours: Ints, steps: int
) -> tuple[Ints, Ints, Floats]:
    """Improve on `colours` in some parts, each for so many `steps` at most.

    Returns their nodes, a node of the same cluster for each, and a bound for each part.
    """
    nodes = members.around(parts)[1]
    starts = ints(np.append(0, np.cumsum(members.degrees[parts])))
    leaders, bounds = nodes.copy(), np.zeros(len(parts))
    work = float((np.diff(starts) ** 4.0).sum())
    clock.run(_solve, graph, nodes, starts, ints(colours[nodes]), leaders, bounds, steps, work=work)
    return nodes, leaders, bounds


@kernel
def _solve(
    graph: SignedGraph,
    nodes: Ints,
    starts: Ints,
    colours: Ints,
    leaders: Ints,
    bounds: Floats,
    steps: int,
    stop: Ints,
) -> None:
    most = (starts[1:] - starts[:-1]).max()
    table, weights = np.empty((most, most)), np.empty((most, most))
    sums, figures = np.zeros((most + 1, most)), np.zeros((2, most + 1))
    labels = np.zeros((4, most + 1), np.int64)
    for part in range(len(bounds)):
        if stopped(stop):
            return
        first, own = starts[part], nodes[starts[part] : starts[part + 1]]
        fill(graph, own, table, never_worth(graph, own))
        order, m = np.argsort(colours[first : first + len(own)]), len(own)
        for i in range(m):
            labels[0, i] = colours[first + order[i]]
            for j in range(m):
                weights[i, j] = table[order[i], order[j]]
        left, optimum = steps, figures[0]
        optimum[m - 1] = optimum[m] = 0.0
        for head in range(m - 2, -1, -1):
            left = _search(weights, head, m, labels, sums, figures, left)
            if left < 0:
                break
            bounds[part] = optimum[head]
        for i in range(m):
            for j in range(m):
                if labels[0, i] == labels[0, j]:
                    leaders[first + order[i]] = own[order[j]]


@leaf
def _search(
    weights: Floats, head: int, m: int, labels: Ints, sums: Floats, figures: Floats, steps: int
) -> int:
    """Find the optimum from `head` on, and return the steps left. `labels[0]` keeps the best.

    `sums[c, j]` is the weight from node j to cluster c; its last row, j's attraction to all placed.
    """
    best, trial, used = labels[0], labels[1], labels[2]
    optimum, paid, least = figures[0], figures[1], 0.0
    for i in range(head, m):
        for j in range(i + 1, m):
            least += max(-weights[i, j] if best[i] == best[j] else weights[i, j], 0.0)
    for j in range(head, m):
        sums[-1, j] = 0.0
        for c in range(m - head):
            sums[c, j] = 0.0
    i, trial[head], used[head], paid[head] = head, -1, 0, 0.0
    while i >= head and steps >= 0 and _less(optimum[head + 1], least):
        c = trial[i]
        for j in range(i + 1, m if c >= 0 else 0):
            sums[c, j] -= weights[i, j]
            sums[-1, j] -= max(weights[i, j], 0.0)
        c = trial[i] = c + 1
        if c > used[i]:
            i -= 1
            continue
        paid[i + 1], used[i + 1] = paid[i] + sums[-1, i] - sums[c, i], max(used[i], c + 1)
        floor, steps = paid[i + 1] + optimum[i + 1], steps - (m - i) * used[i + 1]
        for j in range(i + 1, m):
            sums[c, j] += weights[i, j]
            sums[-1, j] += max(weights[i, j], 0.0)
            gain = 0.0
            for other in range(used[i + 1] if floor < least else 0):
                gain = max(gain, sums[other, j])
            floor += sums[-1, j] - gain
        if _less(floor, least) and i + 1 < m:
            i += 1
            trial[i] = -1
        elif _less(floor, least):
            least = floor
            for j in range(head, m if head == 0 else 0):
                best[j] = trial[j]
    optimum[head] = max(least, 0.0)
    return steps


@leaf
def _less(a: float, b: float) -> bool:
    """Whether `a` is below `b` by more than rounding. A whole unit always counts."""
    return a < b - min(1e-12 * b, 1e-4)
