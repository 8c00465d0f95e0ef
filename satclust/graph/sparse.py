"""An undirected graph as arrays, and the linear-time facts about it.

The engine builds thousands of small graphs and a few with millions of edges. networkx is too
slow for the large ones, and SciPy's checks and import too slow for the small: see
docs/benchmarks/links.md.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from satclust.native import Ints, ints, kernel, pairs, root


class Graph(NamedTuple):
    """The neighbours of node v are `neighbours[start[v]:start[v + 1]]`."""

    start: Ints
    neighbours: Ints

    @classmethod
    def from_edges(cls, n: int, edges: Ints) -> "Graph":
        """Loops and repeated edges are dropped."""
        if not len(edges):
            return cls(np.zeros(n + 1, np.int32), ints([]))  # untouched pages cost no memory
        return cls(*_from_edges(n, pairs(edges)))

    @classmethod
    def by_key(cls, keys: Ints, n_keys: int) -> "Graph":
        """The graph from each key to the positions at which it stands."""
        return cls(*_by_key(ints(keys), n_keys))

    @property
    def n(self) -> int:
        return len(self.start) - 1

    @property
    def degrees(self) -> Ints:
        return self.start[1:] - self.start[:-1]

    def around(self, nodes: Ints) -> tuple[Ints, Ints]:
        """The edges that leave `nodes`, as positions in `nodes` and the nodes at the far end."""
        return _around(self.start, self.neighbours, ints(nodes))

    def edges(self) -> Ints:
        """Each edge once."""
        a, b = self.around(np.arange(self.n))
        return np.column_stack([a, b])[a < b]

    def subgraph(self, nodes: Ints) -> "Graph":
        """The graph on `nodes`, renumbered by their positions."""
        return Graph(*_subgraph(self.start, self.neighbours, ints(nodes)))


def locate(ordered: Ints, values: Ints) -> Ints:
    """The position of each value in a sorted array, or -1."""
    if not len(ordered):
        return np.full(np.shape(values), -1, np.int32)
    at = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return np.where(ordered[at] == values, at, -1).astype(np.int32)


@kernel
def _by_key(keys: Ints, n_keys: int) -> tuple[Ints, Ints]:
    start, order = np.zeros(n_keys + 2, np.int32), np.empty(len(keys), np.int32)
    for key in keys:
        start[key + 2] += 1
    for key in range(n_keys):
        start[key + 2] += start[key + 1]
    for at in range(len(keys)):
        order[start[keys[at] + 1]] = at
        start[keys[at] + 1] += 1
    return start[: n_keys + 1], order


@kernel
def _from_edges(n: int, edges: Ints) -> tuple[Ints, Ints]:
    start = np.zeros(n + 2, np.int32)
    for i in range(len(edges)):
        start[edges[i, 0] + 2] += 1
        start[edges[i, 1] + 2] += 1
    for v in range(n):
        start[v + 2] += start[v + 1]
    neighbours = np.empty(2 * len(edges), np.int32)
    for i in range(len(edges)):
        for end in range(2):
            neighbours[start[edges[i, end] + 1]] = edges[i, 1 - end]
            start[edges[i, end] + 1] += 1
    seen, kept, first = np.zeros(n, np.int32), 0, 0
    for v in range(n):
        for at in range(first, start[v + 1]):
            u = neighbours[at]
            if u != v and seen[u] != v + 1:
                seen[u], neighbours[kept] = v + 1, u
                kept += 1
        first, start[v + 1] = start[v + 1], kept
    return start[: n + 1], neighbours[:kept]


@kernel
def _around(start: Ints, neighbours: Ints, nodes: Ints) -> tuple[Ints, Ints]:
    total = 0
    for v in nodes:
        total += start[v + 1] - start[v]
    near, far, count = np.empty(total, np.int32), np.empty(total, np.int32), 0
    for i in range(len(nodes)):
        for at in range(start[nodes[i]], start[nodes[i] + 1]):
            near[count], far[count] = i, neighbours[at]
            count += 1
    return near, far


@kernel
def _subgraph(start: Ints, neighbours: Ints, nodes: Ints) -> tuple[Ints, Ints]:
    total = 0
    for v in nodes:
        total += start[v + 1] - start[v]
    place = np.zeros(len(start) if total else 0, np.int32)
    for i in range(len(nodes) if total else 0):
        place[nodes[i]] = i + 1
    new_start, kept, count = np.zeros(len(nodes) + 1, np.int32), np.empty(total, np.int32), 0
    for i in range(len(nodes)):
        for at in range(start[nodes[i]], start[nodes[i] + 1]):
            kept[count] = place[neighbours[at]] - 1
            count += kept[count] >= 0
        new_start[i + 1] = count
    return new_start, kept[:count]


@kernel
def components(n: int, edges: Ints) -> Ints:
    """Each node's connected component, numbered in order of first appearance."""
    parent = np.empty(n, np.int32)
    for v in range(n):
        parent[v] = v
    for i in range(len(edges)):
        a, b = root(parent, edges[i, 0]), root(parent, edges[i, 1])
        parent[max(a, b)] = min(a, b)
    count = 0
    for v in range(n):  # a parent comes before its child, so it holds its final number by now
        if parent[v] == v:
            parent[v] = count
            count += 1
        else:
            parent[v] = parent[parent[v]]
    return parent


def inductive_order(graph: Graph, room: Ints | int = 0) -> tuple[Ints, Ints]:
    """Remove, again and again, the node with the fewest neighbours left beyond its `room`.

    Returns the nodes in order of removal, and for each a rising level: it has at most
    `room + level` neighbours later in the order. With no room, the last level is the graph's
    inductiveness. With `room` free colours, nodes below level 0 can always be coloured last.
    """
    excess = graph.degrees - room
    least = int(excess.min(initial=0))
    level = ints(excess - least)
    order = ints(np.argsort(level, kind="stable"))
    _peel(graph.start, graph.neighbours, level, order, np.cumsum(np.bincount(level + 1)))
    return order, level[order] + least


@kernel
def _peel(start: Ints, neighbours: Ints, level: Ints, order: Ints, first: Ints) -> None:
    """The bucket algorithm of Batagelj and Zaversnik (2003); `first` locates each level."""
    place = np.empty(len(order), np.int32)
    for i in range(len(order)):
        place[order[i]] = i
    for i in range(len(order)):
        v = order[i]
        for at in range(start[v], start[v + 1]):
            u = neighbours[at]
            if level[u] > level[v]:
                front = first[level[u]]
                order[place[u]], place[order[front]] = order[front], place[u]
                order[front], place[u] = u, front
                first[level[u]] += 1
                level[u] -= 1


@kernel
def breadth_first(start: Ints, neighbours: Ints, roots: Ints) -> tuple[Ints, Ints]:
    """Parents and depths in a search from each root not yet reached; -1 where none reaches."""
    n = len(start) - 1
    parent, depth = np.full(n, -1, np.int32), np.full(n, -1, np.int32)
    queue, head, tail = np.empty(n, np.int32), 0, 0
    for v in roots:
        if depth[v] < 0:
            depth[v], queue[tail] = 0, v
            tail += 1
        while head < tail:
            v = queue[head]
            head += 1
            for at in range(start[v], start[v + 1]):
                u = neighbours[at]
                if depth[u] < 0:
                    parent[u], depth[u], queue[tail] = v, depth[v] + 1, u
                    tail += 1
    return parent, depth


def connect(graph: Graph, terminals: Ints) -> list[tuple[int, int]]:
    """Short paths that join the terminals within each component, as edges in walking order."""
    parent = breadth_first(*graph, ints(terminals))[0]
    seen, edges = set[int](), list[tuple[int, int]]()
    for node in terminals.tolist():
        path = [node]
        while path[-1] not in seen and parent[path[-1]] >= 0:
            seen.add(path[-1])
            path.append(int(parent[path[-1]]))
        edges += pairwise(reversed(path))
    return edges


def odd_cycle(graph: Graph) -> Ints | None:
    """The nodes of a short cycle of odd length, in order; None if the graph is bipartite."""
    edges, roots, cycle = graph.edges(), np.arange(graph.n), None
    for _ in range(2):  # a second search, from a node of the first cycle, finds a shorter one
        parent, depth = breadth_first(*graph, ints(roots))
        ends = depth[edges]
        level = np.flatnonzero((ends[:, 0] == ends[:, 1]) & (ends[:, 0] >= 0))
        if not len(level):
            return None
        left, right = ([node] for node in edges[level[ends[level, 0].argmin()]])
        while left[-1] != right[-1]:
            left.append(parent[left[-1]])
            right.append(parent[right[-1]])
        cycle, roots = ints(left[::-1] + right[:-1]), np.array(left[:1])
    return cycle
