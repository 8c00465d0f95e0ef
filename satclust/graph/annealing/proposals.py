"""Which moves there are, and which to try."""

import math
from typing import NamedTuple

from satclust.graph.annealing.energy import Energy
from satclust.graph.annealing.partition import NOBODY, Partition, mate
from satclust.graph.colouring import ConflictGraph, rivals
from satclust.native import Bools, Floats, Ints, draw, leaf, scan, step


class Freedom(NamedTuple):
    """The moves that there are.

    Attributes
    ----------
    nodes, slot, conflicts
        The nodes of the patch, the place of each node among them or -1, and by those places the
        rivals and the allowed colours. An empty table allows every colour.
    movable, optional
        Those of them that are not held, and the nodes that may be left out.
    start, hints, guided
        For each node, nodes whose colours it may well want, or such a colour as `-1 - colour`; and
        the share of moves that follow these.
    least, most, spare
        The colours to use, and the rows that may be left out.
    swaps
        Whether swaps are worth trying.
    by_table
        Whether the guided moves are the best ones by the table, and not those of the hints.
    likeness, scratch
        Nodes with the same likeness count the same under every limit. And a number for each colour.
    """

    nodes: Ints
    slot: Ints
    conflicts: ConflictGraph
    movable: Ints
    optional: Bools
    start: Ints
    hints: Ints
    guided: float
    least: int
    most: int
    spare: int
    swaps: bool
    by_table: bool
    likeness: Floats
    scratch: Floats


@step
def blocker(freedom: Freedom, partition: Partition, v: int, b: int) -> int:
    """The one rival that keeps v out of a colour; -1 if nothing does, and -2 if more does."""
    found = -1
    if freedom.slot[v] < 0:
        return -2
    if b == len(partition.rank):
        return -1 if freedom.optional[v] else -2
    if len(freedom.conflicts.allowed) and not freedom.conflicts.allowed[freedom.slot[v], b]:
        return -2
    for at in rivals(freedom.conflicts, freedom.slot[v], b):
        if partition.colours[freedom.nodes[at]] == b:
            if found >= 0:
                return -2
            found = freedom.nodes[at]
    return found


@step
def propose(
    freedom: Freedom, partition: Partition, energy: Energy, v: int, choice: float, random: Ints
) -> tuple[int, int]:
    """A colour for v, and a node there to swap with or -1. A low `choice` is a good guess."""
    count, k, used = freedom.start[v + 1] - freedom.start[v], len(partition.rank), partition.used[0]
    if freedom.by_table and choice < freedom.guided:
        if not freedom.swaps:
            return _best_colour(partition, energy, v), NOBODY
        u = _best_partner(freedom, partition, energy, v)
        return partition.colours[u], u
    kind = (
        (choice - freedom.guided) / (1 - freedom.guided) if count or len(energy.dense) else choice
    )
    if count and choice < freedom.guided:
        u = freedom.hints[freedom.start[v] + int(draw(random) * count)]
        if u >= 0:
            return partition.colours[u], mate(partition, u, random) if freedom.swaps else u
        b = -1 - u
    elif kind < 0.55:
        u = freedom.movable[int(draw(random) * len(freedom.movable))]
        return partition.colours[u], u
    elif freedom.spare and kind > 0.9:
        b = k
    elif used < k and (kind < 0.75 or not used):
        b = partition.ranked[used + int(draw(random) * (k - used))]
    else:
        b = partition.ranked[int(draw(random) * used)]
    partition.first[b] = mate(partition, partition.first[b], random)
    return b, partition.first[b]


@step
def _best_colour(partition: Partition, energy: Energy, v: int) -> int:
    """The cheapest other colour for v, among those in use and one that is not."""
    own = best = partition.colours[v]
    least, spare = math.inf, partition.sizes[own] > partition.rows[v]
    for c in partition.ranked[: partition.used[0] + spare]:
        cost = energy.table[c, v] + energy.any_pair * partition.rows[v] * partition.sizes[c]
        if cost < least and c != own:
            best, least = c, cost
    return best


@leaf
def _best_partner(freedom: Freedom, partition: Partition, energy: Energy, v: int) -> int:
    """The node like v with which a swap gains most."""
    a, best, least, colours = partition.colours[v], v, math.inf, partition.colours
    for c in range(len(energy.table)):
        freedom.scratch[c] = energy.table[c, v] if c != a else math.inf
    here, pairs = energy.table[a], energy.dense[v]
    for u in range(len(colours)):
        rise = freedom.scratch[colours[u]] + here[u] - 2 * pairs[u] - energy.own[u]
        if rise < least and freedom.likeness[u] == freedom.likeness[v]:
            best, least = u, rise
    return best


@scan
def flood(freedom: Freedom, partition: Partition, queue: Ints, count: int) -> None:
    """Spread the colours of the first `count` in the queue, along the hints, to nodes of -2."""
    colours, head = partition.colours, 0
    while head < count:
        v, head = queue[head], head + 1
        for u in freedom.hints[freedom.start[v] : freedom.start[v + 1]]:
            if colours[u] == -2 and blocker(freedom, partition, u, colours[v]) == -1:
                colours[u], queue[count], count = colours[v], u, count + 1
