"""Whether a move leaves both of its colours connected, given that they were."""

from typing import NamedTuple

import numpy as np

from satclust.graph.groups import Groups
from satclust.graph.partition import Partition
from satclust.graph.sparse import Graph
from satclust.native import Ints, ints, leaf

_REACH = 120  # rows searched for a connecting path. A move that needs more is refused.


class Contiguity(NamedTuple):
    """A graph on the rows, since the rows of one node need not touch.

    Attributes
    ----------
    start, others
        The neighbours of each row.
    of, first, rows
        Each row's node, and the rows of each node, from `first[v]` up to `first[v + 1]`.
    seen, queue
        For the search. The last cell of `seen` has the mark that was used last.
    """

    start: Ints
    others: Ints
    of: Ints
    first: Ints
    rows: Ints
    seen: Ints
    queue: Ints

    def fresh(self) -> "Contiguity":
        return self._replace(seen=self.seen.copy(), queue=self.queue.copy())

    @classmethod
    def on(cls, graph: Graph, groups: Groups) -> "Contiguity":
        first, rows = np.append(0, np.cumsum(groups.sizes)), groups.rows(np.arange(groups.n))
        arrays = map(ints, (*graph, groups.of, first, rows))
        return cls._make([*arrays, np.zeros(graph.n + 1, np.int64), np.zeros(graph.n, np.int32)])


@leaf
def stays_whole(graph: Contiguity, partition: Partition, v: int, u: int, b: int) -> bool:
    """Whether v may go to colour b and u, unless it is -1, take its place."""
    colours, a, whole = partition.colours, partition.colours[v], True
    colours[v] = b
    if u >= 0:
        colours[u] = a
    for side in range(2):
        c, comes, goes = (a, u, v) if side else (b, v, u)
        if whole and c < len(partition.rank):
            others = partition.sizes[c] > (partition.rows[goes] if goes >= 0 else 0)
            whole = _in_one_piece(graph, colours, c, comes, goes, others)
    colours[v] = a
    if u >= 0:
        colours[u] = b
    return whole


@leaf
def _in_one_piece(
    graph: Contiguity, colours: Ints, c: int, comes: int, goes: int, others: bool
) -> bool:
    """Whether colour c is connected after the move. Only rows next to the change need a check."""
    start, seen, queue, of = graph.start, graph.seen, graph.queue, graph.of
    seen[-1] += 2
    wanted, reached, count, touches = seen[-1], seen[-1] + 1, 0, False
    for node in (goes, comes):
        for at in range(graph.first[node] if node >= 0 else 0, graph.first[node + 1]):
            row = graph.rows[at]
            for edge in range(start[row], start[row + 1] + 1):  # and at the last, the row itself
                other = graph.others[edge] if edge < start[row + 1] else row
                if of[other] >= 0 and colours[of[other]] == c and seen[other] != wanted:
                    seen[other], count, queue[0] = wanted, count + 1, other
                    touches |= of[other] != comes
    if count <= 1 or (others and not touches):
        return touches or not others
    seen[queue[0]], head, tail, limit = reached, 0, 1, _REACH + 4 * count
    while head < tail < limit:
        for edge in range(start[queue[head]], start[queue[head] + 1]):
            other = graph.others[edge]
            if seen[other] != reached and of[other] >= 0 and colours[of[other]] == c:
                count -= seen[other] == wanted
                seen[other], queue[tail], tail = reached, other, tail + 1
        if count == 1:
            return True
        head += 1
    return False
