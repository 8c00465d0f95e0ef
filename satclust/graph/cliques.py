"""Cliques: k+1 nodes that must all be apart refute k clusters faster than any SAT solver."""

import numpy as np

from satclust import clock
from satclust.graph.sparse import Graph, inductive_order
from satclust.native import Ints, inlined, inner, ints, kernel, stopped, trailing_zeros

_ONE = np.uint64(1)


def large_clique(graph: Graph, enough: int, steps: int) -> Ints:
    """The largest clique found in about `steps` steps, stopping at one of size `enough`.

    Branch and bound with a colouring bound (Tomita and Seki, 2003), on each node's later
    neighbours in the inductive order, so a large sparse graph costs little.
    """
    order = inductive_order(graph)[0][::-1]
    enough = min(enough, graph.n)
    work = min(steps, 10 * len(graph.neighbours) ** 2)
    renumbered = graph.subgraph(ints(order))
    # Rebuilding from the edges sorts each node's earlier neighbours, densest first.
    renumbered = Graph.from_edges(graph.n, renumbered.edges())
    return order[clock.run(_search, *renumbered, enough, steps, work=work)]


@kernel
def _search(start: Ints, neighbours: Ints, enough: int, steps: int, stop: Ints) -> Ints:
    n = len(start) - 1
    best, size = np.zeros(enough + 1, np.int32), min(n, 1)
    place, nodes = np.full(n, -1, np.int32), np.empty(n, np.int32)
    for v in range(n):
        if size >= enough or steps <= 0 or stopped(stop):
            break
        count = 0
        for u in neighbours[start[v] : start[v + 1]]:
            if u < v:
                place[u], nodes[count] = count, u
                count += 1
        if count >= size:
            adjacent = np.zeros((count, (count + 63) // 64), np.uint64)
            for i in range(count):
                steps -= start[nodes[i] + 1] - start[nodes[i]]
                for u in neighbours[start[nodes[i]] : start[nodes[i] + 1]]:
                    if place[u] >= 0:
                        adjacent[i, place[u] >> 6] |= _bit(place[u])
            found = np.zeros(enough, np.int32)
            grown, steps = _grow(adjacent, size - 1, enough - 1, found, steps, stop)
            if grown >= size:
                for i in range(grown):
                    best[i] = nodes[found[i]]
                best[grown], size = v, grown + 1
        for u in neighbours[start[v] : start[v + 1]]:
            place[u] = -1
    return best[:size]


@inlined
def _bit(index: int) -> np.uint64:
    return _ONE << np.uint64(index & 63)


@inner
def _grow(
    adjacent: Ints, size: int, enough: int, found: Ints, steps: int, stop: Ints
) -> tuple[int, int]:
    """Seek a clique above `size` in a bit matrix. Returns the best size and the steps left."""
    n, words = adjacent.shape
    levels = min(enough, n) + 1
    candidates = np.zeros((levels, words), np.uint64)
    queue, bound = np.empty((levels, n), np.int32), np.empty((levels, n), np.int32)
    left, path = np.zeros(levels, np.int64), np.zeros(levels, np.int32)
    uncoloured, free = np.empty(words, np.uint64), np.empty(words, np.uint64)
    for v in range(n):
        candidates[0, v >> 6] |= _bit(v)
    depth, fresh = 0, True
    while depth >= 0 and steps > 0 and not stopped(stop):
        if fresh:  # colour the candidates greedily: a clique takes one node of each colour
            if depth > size:
                size = depth
                for i in range(depth):
                    found[i] = path[i]
                if size >= enough:
                    break
            for w in range(words):
                uncoloured[w] = candidates[depth, w]
            count, colour, before = 0, 0, -1
            while count > before:
                before, colour = count, colour + 1
                for w in range(words):
                    free[w] = uncoloured[w]
                for w in range(words):
                    while free[w]:
                        v = 64 * w + int(np.int64(trailing_zeros(free[w])))
                        uncoloured[w] ^= _bit(v)
                        free[w] ^= _bit(v)
                        for later in range(w, words):
                            free[later] &= ~adjacent[v, later]
                        queue[depth, count], bound[depth, count] = v, colour
                        count += 1
            left[depth], steps = count, steps - (count + colour) * (words + 2)
        left[depth] -= 1
        fresh = left[depth] >= 0 and depth + bound[depth, left[depth]] > size
        if not fresh:
            depth -= 1
            continue
        v = path[depth] = queue[depth, left[depth]]
        candidates[depth, v >> 6] ^= _bit(v)
        for w in range(words):
            candidates[depth + 1, w] = candidates[depth, w] & adjacent[v, w]
        depth += 1
    return size, steps
