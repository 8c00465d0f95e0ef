"""Bring the colours' loads within limits at least cost, by passing nodes along paths of colours.

With unit weights and no edges this is an exact minimum-cost flow, by successive shortest paths
on a graph with one node per colour. Otherwise it is a local search that checks each path.
"""

import numpy as np

from satclust import clock
from satclust.graph.colouring import ConflictGraph, blockers
from satclust.graph.moves import SizeTracker, excess, recolour, shift
from satclust.native import Floats, Ints, inlined, inner, kernel, leaf, stopped


def balance(conflicts: ConflictGraph, cost: Floats, colours: Ints, sizes: SizeTracker) -> None:
    """Lower first the excess and then the cost of a proper colouring."""
    span = float(np.ptp(cost)) or 1.0 if cost.size else 1.0
    work = 100 * (cost.size * cost.shape[1] + conflicts.work)
    for _ in range(50):  # a node moves once per round
        if not clock.run(_round, conflicts, cost, colours, sizes, span, work=work):
            return


@leaf
def _sift(heap: Ints, at: int, size: int, cost: Floats, a: int, b: int) -> None:
    """Restore a heap of nodes, keyed by what it costs to move them from a to b."""
    v = heap[at]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        u = heap[child]
        if child + 1 < size:
            w = heap[child + 1]
            if cost[w, b] - cost[w, a] < cost[u, b] - cost[u, a]:
                child, u = child + 1, w
        if cost[v, b] - cost[v, a] <= cost[u, b] - cost[u, a]:
            break
        heap[at], at = u, child
    heap[at] = v


@inlined
def _pop(heap: Ints, size: Ints, cost: Floats, a: int, b: int) -> None:
    size[a, b] -= 1
    heap[0] = heap[size[a, b]]
    _sift(heap, 0, size[a, b], cost, a, b)


@kernel
def _round(
    conflicts: ConflictGraph,
    cost: Floats,
    colours: Ints,
    sizes: SizeTracker,
    span: float,
    stop: Ints,
) -> bool:
    n, k = cost.shape
    blocked, first = blockers(conflicts, colours), np.zeros(k + 1, np.int64)
    for v in range(n):
        first[colours[v] + 1] += 1
    for a in range(k):
        first[a + 1] += first[a]
    heaps, size = np.empty((k, n), np.int32), np.zeros((k, k), np.int64)
    for v in range(n):
        for b in range(k):
            if b != colours[v] and not blocked[v, b]:
                heaps[b, first[colours[v]] + size[colours[v], b]] = v
                size[colours[v], b] += 1
    for a in range(k):
        for b in range(k):
            for at in range(0 if stopped(stop) else size[a, b] // 2, 0, -1):
                _sift(heaps[b, first[a] :], at - 1, size[a, b], cost, a, b)

    step, route, movers = np.empty((k, k)), np.empty(k + 1, np.int64), np.empty(k, np.int64)
    moved, failures = False, 0
    while failures < 30 * k and not stopped(stop):
        for a in range(k):
            for b in range(k):
                step[a, b] = np.inf
                while size[a, b]:
                    v = heaps[b, first[a]]
                    if colours[v] == a and not blocked[v, b]:
                        step[a, b] = cost[v, b] - cost[v, a]
                        break
                    _pop(heaps[b, first[a] :], size, cost, a, b)
        length = _best_route(step, sizes, span, route)
        if not length:
            break
        rise, price, heaviest = 0.0, 0.0, 0
        for i in range(length):  # the route is listed backwards
            movers[i] = heaps[route[i], first[route[i + 1]]]
            rise += shift(sizes, movers[i], route[i + 1], route[i])
            price += step[route[i + 1], route[i]]
            if sizes.weight[movers[i]].sum() > sizes.weight[movers[heaviest]].sum():
                heaviest = i
        if rise < -1e-12 or (rise <= 1e-12 and price < 0):
            for i in range(length):
                recolour(conflicts, blocked, colours, movers[i], route[i])
            moved = True
            continue
        for i in range(length):
            shift(sizes, movers[i], route[i], route[i + 1])
        a, b = route[heaviest + 1], route[heaviest]
        _pop(heaps[b, first[a] :], size, cost, a, b)
        failures += 1
    return moved


@inlined
def _slope(sizes: SizeTracker, colour: int, direction: float) -> float:
    """Whether a light node arriving (+1) or leaving (-1) lowers (-1) or raises (+1) the excess."""
    slope = 0.0
    for kind in range(sizes.load.shape[1]):
        load = sizes.load[colour, kind] + direction * 1e-7 * (1 + sizes.load[colour, kind])
        over, under = load > sizes.high[colour, kind], load < sizes.low[colour, kind]
        if over != under:
            slope += direction if over else -direction
    return slope if excess(sizes, colour) > 0 else max(slope, 0.0)


@inner
def _best_route(step: Floats, sizes: SizeTracker, span: float, route: Ints) -> int:
    """Bellman-Ford: write an improving cycle or path, last colour first, and return its length."""
    k = len(step)
    big_m, tiny = 4 * k * span, 1e-12 * k * span
    distance, previous = np.empty(k), np.full(k, -1)
    for a in range(k):
        distance[a] = big_m * _slope(sizes, a, -1.0)
    last = -1
    for _ in range(k):
        last = -1
        for a in range(k):
            for b in range(k):
                if distance[a] + step[a, b] < distance[b] - tiny:
                    distance[b], previous[b], last = distance[a] + step[a, b], a, b
        if last < 0:
            break
    if last >= 0:  # still falling, so there is a negative cycle: walk back into it
        for _ in range(k):
            last = previous[last] if previous[last] >= 0 else last
    else:
        best = -tiny
        for b in range(k):
            total = distance[b] + big_m * _slope(sizes, b, 1.0)
            if previous[b] >= 0 and total < best:
                best, last = total, b
    length, route[0] = 0, last
    while last >= 0 and length < k and previous[route[length]] >= 0:
        route[length + 1] = previous[route[length]]
        length += 1
        if route[length] == last:
            break
    return length
