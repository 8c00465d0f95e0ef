"""A graph whose edges attract or repel, its independent parts, and greedy merging."""

from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.graph.sparse import Graph, components
from satclust.native import Floats, Ints, int32, ints, kernel, leaf, pairs, root, stopped


class SignedGraph(NamedTuple):
    """A positive edge costs its weight if it is cut, and a negative one if it is not.

    Attributes
    ----------
    start, others, weights
        Each node's edges, in rising order. A weight of minus infinity must be cut.
    rows, unlisted
        Two nodes with no edge repel by `unlisted` times the rows of both.
    held, values
        Node v has the values from `held[v]` up to `held[v + 1]`. Two that share one must part.
    """

    start: Ints
    others: Ints
    weights: Floats
    rows: Ints
    unlisted: float
    held: Ints
    values: Ints

    @classmethod
    def of(
        cls, rows: Ints, ends: Ints, weights: Floats, unlisted: float, values: Ints
    ) -> "SignedGraph":
        """The `weights` add to what pairs repel by without an edge. `values` is (node, value)."""
        from scipy.sparse import coo_array

        n, apart = len(rows), ends[:, 0] != ends[:, 1]
        if len(values):  # an attraction that can never be met is no part of the search
            has = coo_array(
                (np.ones(len(values)), tuple(values.T)), shape=(n, values[:, 1].max() + 1)
            ).tocsr()
            at, weights = np.flatnonzero(weights > 0), weights.copy()
            weights[at[has[ends[at, 0]].multiply(has[ends[at, 1]]).sum(axis=1) > 0]] = -np.inf
        clock.check()
        both = np.concatenate([ends[apart], ends[apart, ::-1]]).T
        table = coo_array((np.tile(weights[apart], 2), tuple(both)), shape=(n, n)).tocsr()
        if unlisted:
            table.data -= unlisted * np.repeat(rows, np.diff(table.indptr)) * rows[table.indices]
        held, order = Graph.by_key(values[:, 0], n)
        edges = ints(table.indptr), ints(table.indices), table.data
        return cls(*edges, ints(rows), float(unlisted), held, ints(values[order, 1]))

    def edges(self) -> tuple[Ints, Floats]:
        """Each edge once, and its weight."""
        clock.check()
        first = np.repeat(np.arange(len(self.rows), dtype=np.int32), np.diff(self.start))
        once = first < self.others
        return pairs(np.column_stack([first[once], self.others[once]])), self.weights[once]

    def pieces(self, colours: Ints | None = None) -> Ints:
        """The components of the positive edges; or of those that lie within a colour."""
        ends, weights = self.edges()
        within = True if colours is None else colours[ends[:, 0]] == colours[ends[:, 1]]
        return components(len(self.rows), pairs(ends[(weights > 0) & within]))

    def disagreement(self, colours: Ints, part: Ints) -> Floats:
        """The cost of each part, for colours of which none spans two parts."""
        (ends, weights), count = self.edges(), int(part.max()) + 1
        joined = colours[ends[:, 0]] == colours[ends[:, 1]]
        wrong = np.where(joined, np.maximum(-weights, 0), np.maximum(weights, 0))
        if not self.unlisted:
            return np.bincount(part[ends[:, 0]], wrong, count)
        wrong -= self.unlisted * joined * self.rows[ends[:, 0]] * self.rows[ends[:, 1]]
        mates = self.rows * (np.bincount(colours, self.rows)[colours] - self.rows) / 2
        return np.bincount(part[ends[:, 0]], wrong, count) + self.unlisted * np.bincount(
            part, mates
        )

    def magnitudes(self, part: Ints) -> Floats:
        """For each part, the size of the terms that its searches add and subtract."""
        (ends, weights), count = self.edges(), int(part.max()) + 1
        inside = (part[ends[:, 0]] == part[ends[:, 1]]) & np.isfinite(weights)
        listed = np.bincount(part[ends[inside, 0]], np.abs(weights[inside]), count)
        return listed + self.unlisted * np.bincount(part, self.rows) ** 2 / 2

    def merged(self, colours: Ints) -> Ints:
        """Join clusters along the strongest edges first, wherever that lowers the cost."""
        ends, weights = self.edges()
        cut = (weights > 0) & (colours[ends[:, 0]] != colours[ends[:, 1]])
        order = pairs(ends[cut][np.argsort(-weights[cut], kind="stable")])
        steps = 200 * len(self.others) + 1_000_000
        return clock.run(_merge, self, ints(colours), order, steps, work=steps / 10)


@leaf
def fill(graph: SignedGraph, nodes: Ints, table: Floats, never: float) -> None:
    """Write the weights among some nodes, in rising order, with `never` where they must part."""
    for i in range(len(nodes)):
        v, at = nodes[i], graph.start[nodes[i]]
        for j in range(len(nodes)):
            u = nodes[j]
            while at < graph.start[v + 1] and graph.others[at] < u:
                at += 1
            listed = at < graph.start[v + 1] and graph.others[at] == u
            weight = (
                graph.weights[at] if listed else -graph.unlisted * graph.rows[v] * graph.rows[u]
            )
            for mine in graph.values[graph.held[v] : graph.held[v + 1]]:
                for theirs in graph.values[graph.held[u] : graph.held[u + 1]]:
                    weight = never if mine == theirs else weight
            table[i, j] = max(weight, never) if i != j else 0.0


@leaf
def never_worth(graph: SignedGraph, nodes: Ints) -> float:
    """A big-M negative weight, which outweighs all the positive edges of some nodes."""
    total = 0.0
    for v in nodes:
        for at in range(graph.start[v], graph.start[v + 1]):
            total += max(graph.weights[at], 0.0)
    return -total


@kernel
def _merge(graph: SignedGraph, colours: Ints, order: Ints, steps: int, stop: Ints) -> Ints:
    n = len(colours)
    parent, after, size = np.empty(n, np.int32), np.arange(n), np.zeros(n)
    count = np.zeros(n, np.int64)
    leader, seen = np.full(n, -1), np.full(graph.values.max() + 1 if len(graph.values) else 0, -1)
    for v in range(n):  # each cluster is a ring, and a tree with its first node as root
        leader[colours[v]] = leader[colours[v]] if leader[colours[v]] >= 0 else v
        first = parent[v] = leader[colours[v]]
        after[v], after[first] = after[first], after[v]
        size[first], count[first] = size[first] + graph.rows[v], count[first] + 1
    for turn in range(2 * len(order)):
        a, b = root(parent, order[turn % len(order), 0]), root(parent, order[turn % len(order), 1])
        if a == b or steps < 0 or stopped(stop):
            continue
        a, b = (a, b) if size[a] < size[b] else (b, a)
        gain, member = -graph.unlisted * size[a] * size[b], after[a]
        for _ in range(count[a]):
            steps -= graph.start[member + 1] - graph.start[member]
            for at in range(graph.start[member], graph.start[member + 1]):
                other = graph.others[at]
                if root(parent, other) == b:
                    gain += (
                        graph.weights[at] + graph.unlisted * graph.rows[member] * graph.rows[other]
                    )
            for at in range(graph.held[member], graph.held[member + 1]):
                seen[graph.values[at]] = turn
            member = after[member]
        member = after[b]
        for _ in range(count[b] if gain > 0 and len(seen) else 0):
            for at in range(graph.held[member], graph.held[member + 1]):
                gain = 0.0 if seen[graph.values[at]] == turn else gain
            member = after[member]
        if gain > 0:
            after[a], after[b] = after[b], after[a]
            parent[a], size[b], count[b] = b, size[a] + size[b], count[a] + count[b]
    for v in range(n):
        parent[v] = root(parent, int32(v))
    return parent
