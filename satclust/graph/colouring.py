"""Heuristics that colour a graph. They may fail, and a failure proves nothing."""

import heapq
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.graph.sparse import Graph
from satclust.native import Bools, Floats, Ints, draw, inlined, inner, ints, kernel, stopped


class ConflictGraph(NamedTuple):
    """A list-colouring problem in which a colour may have edges of its own.

    The nodes that v excludes from colour c are row `layer[c] + v` of a `Graph`. Colours with no
    edges of their own share the first layer. In a colouring, -1 means no colour yet.
    """

    start: Ints
    neighbours: Ints
    layer: Ints
    allowed: Bools

    @classmethod
    def of(
        cls, graph: Graph, allowed: Bools, own: Mapping[int, Ints] | None = None
    ) -> "ConflictGraph":
        start, neighbours = graph
        layer = np.zeros(allowed.shape[1], np.int32)
        for colour, edges in (own or {}).items():
            extra = Graph.from_edges(graph.n, np.concatenate([graph.edges(), edges]))
            layer[colour] = len(start) - 1
            start = np.concatenate([start, extra.start[1:] + start[-1]])
            neighbours = np.concatenate([neighbours, extra.neighbours])
        return cls(start, neighbours, layer, np.require(allowed, requirements=["C", "W"]))

    @property
    def work(self) -> int:
        """The steps in one pass over the graph."""
        return len(self.neighbours) + self.allowed.size


@inlined
def conflicting(conflicts: ConflictGraph, v: int, colour: int) -> Ints:
    """The nodes that cannot share `colour` with v."""
    row = conflicts.layer[colour] + v
    return conflicts.neighbours[conflicts.start[row] : conflicts.start[row + 1]]


@inner
def blockers(conflicts: ConflictGraph, colours: Ints) -> Ints:
    """For each node and colour, the number of reasons why it cannot take that colour now."""
    blocked = np.empty(conflicts.allowed.shape, np.int32)
    for v in range(len(colours)):
        for c in range(len(conflicts.layer)):
            blocked[v, c] = not conflicts.allowed[v, c]
    for v in range(len(colours)):
        if colours[v] >= 0:
            for u in conflicting(conflicts, v, colours[v]):
                blocked[u, colours[v]] += 1
    return blocked


@inlined
def _cheapest(blocked: Ints, cost: Floats, v: int) -> int:
    best = -1
    for c in range(cost.shape[1]):
        if not blocked[v, c] and (best < 0 or cost[v, c] < cost[v, best]):
            best = c
    return best


def colour_in_order(conflicts: ConflictGraph, cost: Floats, colours: Ints, order: Ints) -> None:
    """Give each node in turn its cheapest free colour."""
    clock.run(_in_order, conflicts, cost, colours, ints(order), work=conflicts.work)


@kernel
def _in_order(
    conflicts: ConflictGraph, cost: Floats, colours: Ints, order: Ints, stop: Ints
) -> None:
    blocked = blockers(conflicts, colours)
    for v in order:
        colours[v] = c = _cheapest(blocked, cost, v)
        if c >= 0:
            for u in conflicting(conflicts, v, c):
                blocked[u, c] += 1


def dsatur(conflicts: ConflictGraph, cost: Floats) -> Ints:
    """Colour first the node with the fewest colours left (Brelaz, 1979), each at least cost."""
    colours = np.full(len(cost), -1, np.int32)
    by_degree = ints(np.argsort(-np.diff(conflicts.start[: len(cost) + 1]), kind="stable"))
    clock.run(_dsatur, conflicts, cost, colours, by_degree, work=10 * conflicts.work)
    return colours


@kernel
def _dsatur(
    conflicts: ConflictGraph, cost: Floats, colours: Ints, by_degree: Ints, stop: Ints
) -> None:
    n, blocked = len(colours), blockers(conflicts, colours)
    key = np.zeros(n, np.int64)  # free colours, then rank by degree; -1 once done
    for rank in range(n):
        key[by_degree[rank]] = rank
        for c in range(cost.shape[1]):
            key[by_degree[rank]] += n * conflicts.allowed[by_degree[rank], c]
    heap = list(key)
    heapq.heapify(heap)
    while heap and not stopped(stop):
        v = by_degree[heapq.heappop(heap) % n]
        if key[v] < 0:
            continue
        key[v] = -1
        colours[v] = c = _cheapest(blocked, cost, v)
        if c >= 0:
            for u in conflicting(conflicts, v, c):
                if key[u] >= 0 and not blocked[u, c]:
                    key[u] -= n
                    heapq.heappush(heap, key[u])
                blocked[u, c] += 1


def evict_and_place(conflicts: ConflictGraph, colours: Ints, steps: int, seed: int) -> bool:
    """Complete a colouring by local search, after clearing any clashes in it.

    An uncoloured node takes the colour where it evicts the least weight, and a node gains weight
    each time it is evicted, so nodes that are hard to colour keep their colours. This is the
    conflict optimiser of Crombez, da Fonseca, Gerard and Gonzalez-Lorenzo (2022).
    """
    clock.run(_evict_and_place, conflicts, colours, steps, seed, work=steps + conflicts.work)
    return bool((colours >= 0).all())


@kernel
def _evict_and_place(
    conflicts: ConflictGraph, colours: Ints, steps: int, seed: int, stop: Ints
) -> None:
    random = np.full(1, 1 + seed % 2_147_483_646)
    n, k = conflicts.allowed.shape
    weight, price = np.ones(n, np.int32), np.zeros((k, n), np.int32)
    queue, head, tail = np.empty(n + 1, np.int32), 0, 0
    for v in range(n):
        c = colours[v]
        if c >= 0 and conflicts.allowed[v, c] and not price[c, v]:
            for u in conflicting(conflicts, v, c):
                price[c, u] += 1
        else:
            colours[v], queue[tail] = -1, v
            tail += 1
    while head != tail and steps > 0 and not stopped(stop):
        v, head = queue[head], (head + 1) % (n + 1)
        best, least = -1, np.inf
        for c in range(k):
            if conflicts.allowed[v, c] and price[c, v] < least:
                noisy = price[c, v] * (1 + 0.3 * draw(random))
                if noisy < least:
                    best, least = c, noisy
        if best < 0:
            continue
        around = conflicting(conflicts, v, best)
        steps -= len(around) + 4 * k
        for u in around:
            price[best, u] += weight[v]
            if colours[u] == best:
                steps -= len(conflicting(conflicts, u, best))
                for w in conflicting(conflicts, u, best):
                    price[best, w] -= weight[u]
                weight[u] = min(weight[u] + 1, 100_000)
                colours[u], queue[tail], tail = -1, u, (tail + 1) % (n + 1)
        colours[v] = best
