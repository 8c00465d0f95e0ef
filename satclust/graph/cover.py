"""Cover a sparse graph with few cliques: colouring, when nearly all pairs must be apart.

Here an edge joins two nodes that may share a cluster. Every loop costs about the number of edges,
however many clusters there are.
"""

import heapq

import numpy as np

from satclust import clock
from satclust.graph.sparse import Graph
from satclust.native import Floats, Ints, draw, inlined, ints, kernel, stopped


def dominated(graph: Graph) -> Ints:
    """Rows (node, host): the node can join whatever cluster its host ends up in.

    Removing these nodes leaves the fewest clusters unchanged. Put them back in reverse order.
    """
    return clock.run(_dominated, *graph, work=100 * len(graph.neighbours))


@kernel
def _dominated(start: Ints, neighbours: Ints, stop: Ints) -> Ints:
    n = len(start) - 1
    gone, mark = np.zeros(n, np.bool_), np.full(n, -1)
    found, count, before = np.empty((n, 2), np.int32), 0, -len(neighbours)
    while count - before > len(neighbours) // 100_000:  # stop once a pass removes too few nodes
        before = count
        for v in range(n):
            if gone[v] or stopped(stop):
                continue
            mark[v] = v
            for u in neighbours[start[v] : start[v + 1]]:
                mark[u] = v
            for host in neighbours[start[v] : start[v + 1]]:
                covered = not gone[host]
                for u in neighbours[start[host] : start[host + 1] if covered else start[host]]:
                    if mark[u] != v and not gone[u]:
                        covered = False
                        break
                if covered:
                    gone[v], found[count, 0], found[count, 1] = True, v, host
                    count += 1
                    break
    return found[:count]


def complete_linkage(n: int, edges: Ints, lengths: Floats) -> Ints:
    """Take the edges shortest first, and merge two clusters at the last edge between them."""

    ordered = edges[np.argsort(lengths)]
    clock.check()
    a, b = ordered.T
    keys = np.minimum(a, b).astype(np.int64) * n + np.maximum(a, b)
    rank = np.argsort(keys)
    return clock.run(_complete_linkage, n, ordered, keys[rank], rank, work=1_000 * len(edges))


@kernel
def _complete_linkage(n: int, edges: Ints, keys: Ints, rank: Ints, stop: Ints) -> Ints:
    cluster, following = np.arange(n).astype(np.int32), np.full(n, -1)
    for now in range(len(edges)):
        a, b = cluster[edges[now, 0]], cluster[edges[now, 1]]
        p, complete = a, a != b and not stopped(stop)
        while p >= 0 and complete:
            q = b
            while q >= 0 and complete:
                key = min(p, q) * np.int64(n) + max(p, q)
                at = np.searchsorted(keys, key)
                complete, q = at < len(keys) and keys[at] == key and rank[at] <= now, following[q]
            p = following[p]
        if complete:
            q = b
            while following[q] >= 0:
                cluster[q], q = a, following[q]
            cluster[q], following[q], following[a] = a, following[a], b
    return cluster


@inlined
def _first_fit(around: Ints, cluster: Ints, size: Ints, tally: Ints, count: int) -> int:
    """The lowest cluster that lies wholly among the neighbours `around`, or else `count`."""
    best = count
    for u in around:
        if cluster[u] >= 0:
            tally[cluster[u]] += 1
            if tally[cluster[u]] == size[cluster[u]]:
                best = min(best, cluster[u])
    for u in around:
        tally[cluster[u]] = 0
    return best


def dsatur_cover(graph: Graph) -> Ints:
    """DSATUR on the complement: place first the node that fits the fewest clusters."""
    order = ints(np.argsort(graph.degrees, kind="stable"))
    return clock.run(_dsatur_cover, *graph, order, work=50 * len(graph.neighbours) + 50 * graph.n)


@kernel
def _dsatur_cover(start: Ints, neighbours: Ints, order: Ints, stop: Ints) -> Ints:
    n, count = len(order), 0
    cluster, size, tally = np.full(n, -1, np.int32), np.zeros(n, np.int32), np.zeros(n, np.int32)
    key, mark = np.zeros(n, np.int64), np.full(n, -1)
    # Cluster c can still take candidates[first[c]:end[c]], initially its first node's neighbours.
    candidates, first, end = neighbours.copy(), np.zeros(n, np.int64), np.zeros(n, np.int64)
    for rank in range(n):
        key[order[rank]] = rank
    heap = list(np.arange(n))
    while heap and not stopped(stop):
        popped = heapq.heappop(heap)
        v = order[popped % n]
        if cluster[v] >= 0 or popped != key[v]:
            continue
        around = neighbours[start[v] : start[v + 1]]
        c = _first_fit(around, cluster, size, tally, count)
        cluster[v], size[c] = c, size[c] + 1
        for u in around:
            mark[u] = v
        if c == count:
            first[c], end[c], count = start[v], start[v + 1], count + 1
        kept = first[c]
        for u in candidates[first[c] : end[c]]:
            if cluster[u] < 0 and (size[c] == 1 or mark[u] != v):
                key[u] += n if size[c] == 1 else -n
                heapq.heappush(heap, key[u])
            if mark[u] == v:
                candidates[kept], kept = u, kept + 1
        end[c] = kept
    return cluster


def first_fit(graph: Graph, order: Ints, weights: Floats, caps: Floats) -> Ints:
    """Put each node in turn in the first cluster that it fits, by edges and by weights."""
    return clock.run(_in_order, *graph, ints(order), weights, caps, work=4 * len(graph.neighbours))


@kernel
def _in_order(
    start: Ints, neighbours: Ints, order: Ints, weights: Floats, caps: Floats, stop: Ints
) -> Ints:
    n, count, load = len(order), 0, np.zeros(weights.shape)
    cluster, size, tally = np.full(n, -1, np.int32), np.zeros(n, np.int32), np.zeros(n, np.int32)
    for v in order:
        around = neighbours[start[v] : start[v + 1]]
        for kind in range(len(caps)):
            for u in around:  # a tally that starts this low never reaches the cluster's size
                if cluster[u] >= 0 and load[cluster[u], kind] + weights[v, kind] > caps[kind]:
                    tally[cluster[u]] = -1
        c = _first_fit(around, cluster, size, tally, count)
        cluster[v], size[c], count = c, size[c] + 1, max(count, c + 1)
        for kind in range(len(caps)):
            load[c, kind] += weights[v, kind]
    return cluster


def independent_set(graph: Graph, steps: int, seed: int) -> Ints:
    """Nodes of which no two may share a cluster: greedy, then a random walk of (1,1)-swaps."""
    order = ints(np.argsort(graph.degrees, kind="stable"))
    work = 9 * steps + len(graph.neighbours)
    return np.flatnonzero(clock.run(_independent_set, *graph, order, steps, seed, work=work))


@kernel
def _independent_set(
    start: Ints, neighbours: Ints, order: Ints, steps: int, seed: int, stop: Ints
) -> Ints:
    random = np.full(1, 1 + seed % 2_147_483_646)
    n, step = len(order), 0
    chosen, blockers = np.zeros(n, np.int32), np.zeros(n, np.int32)
    while (step < n or steps > 0) and not stopped(stop):
        v = order[step] if step < n else int(draw(random) * n)
        step, steps = step + 1, steps - 1
        if chosen[v] or blockers[v] > (step > n):
            continue
        steps -= start[v + 1] - start[v]
        for u in neighbours[start[v] : start[v + 1]]:
            blockers[u] += 1
            if chosen[u]:
                chosen[u] = 0
                for w in neighbours[start[u] : start[u + 1]]:
                    blockers[w] -= 1
        chosen[v] = 1
    return chosen
