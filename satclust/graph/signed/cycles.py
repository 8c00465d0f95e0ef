"""A lower bound for large parts, by packing conflicted cycles.

In a cycle with exactly one negative edge, every partition disagrees with some edge. Such cycles are
packed greedily, with the absolute weights as capacities. The bound can be tight only if each cycle
has a single disagreement, so the search starts from the disagreements of a good partition. If all
of those are saturated, that partition is optimal.
"""

import numpy as np

from satclust import clock
from satclust.graph.signed.graph import SignedGraph
from satclust.native import Bools, Floats, Ints, int64, ints, kernel, leaf, pairs, stopped

_REACH = 150  # nodes that are searched from each end of an edge
_MOST_WEDGES = 20_000_000


def pack_cycles(graph: SignedGraph, colours: Ints, wanted: Bools) -> Floats:
    """For each of the `wanted` nodes, the weight of the cycles that were packed from it."""
    from scipy.sparse import csr_array

    graph, n = _with_unlisted(graph, wanted), len(colours)
    places = csr_array((np.arange(len(graph.others)), graph.others, graph.start), shape=(n, n))
    reverse, packed = ints(places.tocsc().data), np.zeros(n)
    arrays = reverse, np.abs(graph.weights), ints(colours), wanted, packed
    clock.run(_pack, graph, *arrays, work=1_000 * len(reverse))
    return packed


def _with_unlisted(graph: SignedGraph, wanted: Bools) -> SignedGraph:
    """List the pairs that have a common positive neighbour, if they repel and are not too many."""
    from scipy.sparse import csr_array, triu

    if not graph.unlisted:
        return graph
    (ends, weights), n = graph.edges(), len(wanted)
    positive = ends[(weights > 0) & wanted[ends[:, 0]]]
    if (np.bincount(positive.ravel()) ** 2.0).sum() > _MOST_WEDGES:
        return graph
    adjacency = csr_array((np.ones(len(positive)), tuple(positive.T)), shape=(n, n))
    wedges = pairs(
        np.column_stack(triu((adjacency + adjacency.T) @ (adjacency + adjacency.T), 1).nonzero())
    )
    weights = weights + graph.unlisted * graph.rows[ends[:, 0]] * graph.rows[ends[:, 1]]
    listed = np.concatenate([ends, wedges]), np.append(weights, np.zeros(len(wedges)))
    found = SignedGraph.of(graph.rows, *listed, graph.unlisted, pairs())
    return found._replace(held=graph.held, values=graph.values)


@leaf
def _explore(
    graph: SignedGraph, residual: Floats, colours: Ints, v: int, turn: int, tree: Ints
) -> int:
    """Search from v within its cluster. `tree` has the order, the turn, the parent and its edge."""
    order, seen, parent, edge = tree[0], tree[1], tree[2], tree[3]
    order[0], seen[v], parent[v], count, head = v, turn, -1, 1, 0
    while head < count < _REACH:
        u, head = order[head], head + 1
        for at in range(graph.start[u], graph.start[u + 1]):
            w = graph.others[at]
            if (
                graph.weights[at] > 0
                and residual[at] > 0
                and colours[w] == colours[v]
                and seen[w] != turn
            ):
                order[count], seen[w], parent[w], edge[w] = w, turn, u, at
                count += 1
    return count


@leaf
def _close(
    graph: SignedGraph,
    residual: Floats,
    trees: Ints,
    counts: tuple[int, int],
    holder: Ints,
    meet: bool,
) -> tuple[int, int, int]:
    """A node of each tree that completes the cycle, and any negative edge between them."""
    turn = trees[0, 1, trees[0, 0, 0]]
    for a in trees[0, 0, : counts[0]][::-1]:
        for value in graph.values[graph.held[a] : graph.held[a + 1]]:
            holder[0, value], holder[1, value] = turn, a
    for b in trees[1, 0, : counts[1]]:
        if trees[0, 1, b] == turn:
            return b, b, -1
        for value in graph.values[graph.held[b] : graph.held[b + 1]]:
            if holder[0, value] == turn and not meet:
                return holder[1, value], b, -1
        for at in range(graph.start[b], 0 if meet else graph.start[b + 1]):
            if graph.weights[at] < 0 and residual[at] > 0 and trees[0, 1, graph.others[at]] == turn:
                return int64(graph.others[at]), b, at
    return -1, -1, -1


@kernel
def _pack(
    graph: SignedGraph,
    reverse: Ints,
    residual: Floats,
    colours: Ints,
    wanted: Bools,
    packed: Floats,
    stop: Ints,
) -> None:
    n, turn = len(colours), 0
    trees, cycle = np.zeros((2, 4, n), np.int64), np.empty(2 * n + 2, np.int64)
    holder = np.zeros((2, graph.values.max() + 1 if len(graph.values) else 0), np.int64)
    for share in (0.3, 0.5, 1.0):  # of the residual capacity, so that no edge saturates early
        for v in range(n):
            for at in range(graph.start[v], graph.start[v + 1] if wanted[v] else 0):
                u, negative = int64(graph.others[at]), graph.weights[at] < 0
                if u < v or (colours[u] == colours[v]) != negative or stopped(stop):
                    continue
                for _ in range(1 if share < 1 else 30):
                    if not residual[at] > 0:
                        break
                    turn += 1
                    near = _explore(graph, residual, colours, v, turn, trees[0])
                    far = _explore(graph, residual, colours, u, turn, trees[1])
                    a, b, cycle[0] = _close(graph, residual, trees, (near, far), holder, negative)
                    if a < 0:
                        break
                    length, flow = int(cycle[0] >= 0), residual[at]
                    for side in range(2):
                        w = b if side else a
                        while trees[side, 2, w] >= 0:
                            cycle[length] = trees[side, 3, w]
                            length = length + 1
                            w = trees[side, 2, w]
                    for edge in cycle[:length]:
                        flow = min(flow, share * residual[edge])
                    cycle[length] = at
                    for edge in cycle[: length + 1]:
                        residual[edge] = residual[reverse[edge]] = residual[edge] - flow
                    packed[v] += flow
