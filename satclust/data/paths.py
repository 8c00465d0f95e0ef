"""A graph as data: the distance between two nodes is the length of a shortest path."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from satclust import clock
from satclust.data.space import Tree
from satclust.data.tables import SparseSpace
from satclust.errors import InputError
from satclust.native import Floats, Ints, ints, pairs

SHORTEST_PATH = "shortest_path"
_REMEMBERED = 1_500  # nodes up to which all the distances are kept
_BATCH = 1_000_000  # distances found between two checks of the time limit


def is_graph(data: object) -> bool:
    """Whether `data` is a networkx graph. This does not import networkx, which is slow."""
    return hasattr(data, "is_multigraph") and hasattr(data, "edges")


def edge_lengths(graph: Any, nodes: Sequence[Hashable]) -> Any:
    """A sparse matrix of each edge's `weight`, or 1. Of parallel edges, the shortest counts."""
    from scipy.sparse import coo_array

    row, lengths = {node: at for at, node in enumerate(nodes)}, dict[tuple[int, int], float]()
    for a, b, weight in graph.edges(data="weight", default=1):
        if not isinstance(weight, Real) or not float(weight) >= 0:
            raise InputError(f"edge {a!r} to {b!r} has weight {weight!r}; it must be 0 or more")
        ends = (row[a], row[b]) if graph.is_directed() or row[a] < row[b] else (row[b], row[a])
        if a != b:
            lengths[ends] = min(float(weight), lengths.get(ends, np.inf))
    for (a, b), length in lengths.items() if graph.is_directed() else ():
        if lengths.get((b, a)) != length:
            raise InputError(
                f"the edge from {nodes[a]!r} to {nodes[b]!r} has no equal in the other direction, "
                "but distances are symmetric; pass graph.to_undirected()"
            )
    values = np.array(list(lengths.values()), float)
    return coo_array((values, tuple(pairs(list(lengths)).T)), shape=(len(nodes), len(nodes)))


class PathSpace(SparseSpace):
    """Shortest paths over the edges in a sparse matrix, found by Dijkstra's method as needed."""

    triangular = True

    @cached_property
    def _edges(self) -> Any:
        from scipy.sparse import csr_array

        upper = self.matrix()
        ends = ints(np.append(upper.row, upper.col)), ints(np.append(upper.col, upper.row))
        return csr_array((np.tile(upper.data, 2), ends), shape=upper.shape)

    @cached_property
    def _all(self) -> Floats:
        from scipy.sparse.csgraph import dijkstra

        return dijkstra(self._edges)

    def _from(self, sources: Ints, limit: float = np.inf) -> Iterator[tuple[int, Floats]]:
        """Batches of distances to all nodes, each with the position of its first source."""
        from scipy.sparse.csgraph import dijkstra

        step = max(1, _BATCH // self.n)
        for first in range(0, len(sources), step):
            clock.check()
            yield first, dijkstra(self._edges, indices=sources[first : first + step], limit=limit)

    def between(self, a: Ints, b: Ints) -> Floats:
        if self.n <= _REMEMBERED:
            return self._all[np.minimum(a, b), np.maximum(a, b)]
        a, b = sorted([a, b], key=lambda ends: len(np.unique(ends)))
        sources, source = np.unique(a, return_inverse=True)
        out = np.empty(len(a))
        for first, distances in self._from(sources):
            own = (source >= first) & (source < first + len(distances))
            out[own] = distances[source[own] - first, b[own]]
        return out

    def close_pairs(self, cutoff: float, most: int) -> Ints | None:
        found = [pairs()]
        for first, distances in self._from(np.arange(self.n), max(cutoff, 0)):
            a, b = np.nonzero(distances <= cutoff)
            found.append(pairs(np.column_stack([a + first, b])[a + first < b]))
            if sum(map(len, found)) > most:
                return None
        return np.concatenate(found)

    @cached_property
    def tree(self) -> Tree:
        """An edge of the graph's own spanning tree is a shortest path, so it needs no search."""
        edges = self._spanning_edges()
        return Tree.of(edges, self.stored(edges[:, 0], edges[:, 1]))
