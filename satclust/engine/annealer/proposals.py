"""Which moves there are, and which to try."""

import math
from typing import NamedTuple

from satclust.graph.colouring import ConflictGraph, conflicting
from satclust.graph.partition import NOBODY, Partition, mate
from satclust.measures.dense import PairTables
from satclust.native import Bools, Floats, Ints, draw, leaf, scan, step


class Neighbourhood(NamedTuple):
    """The moves that there are.

    Attributes
    ----------
    nodes, slot, conflicts
        The nodes of the patch, the place of each node among them or -1, and by those places the
        conflicting and the allowed colours. An empty table allows every colour.
    movable, optional
        Those of them that are not held, and the nodes that may be left out.
    start, hints, partners, guided
        For each node, nodes whose colours it may well want, or such a colour as `-1 - colour`;
        which of those nodes are to be swapped with themselves, and not one of their cluster-mates;
        and the share of moves that follow these.
    least, most, spare
        The colours to use, and the rows that may be left out.
    swaps
        Whether swaps are worth trying.
    by_table, any_pair
        Whether the guided moves are the best ones by the table of pairs, and not those of the
        hints; and what any two rows in a cluster cost besides.
    signature, scratch
        Nodes with the same signature count the same under every limit; and space for a sum.
    """

    nodes: Ints
    slot: Ints
    conflicts: ConflictGraph
    movable: Ints
    optional: Bools
    start: Ints
    hints: Ints
    partners: Bools
    guided: float
    least: int
    most: int
    spare: int
    swaps: bool
    by_table: bool
    any_pair: float
    signature: Floats
    scratch: Floats


@step
def blocker(moves: Neighbourhood, partition: Partition, v: int, b: int) -> int:
    """The one conflict that keeps v out of a colour; -1 if nothing does, and -2 if more does."""
    found = -1
    if moves.slot[v] < 0:
        return -2
    if b == len(partition.rank):
        return -1 if moves.optional[v] else -2
    if len(moves.conflicts.allowed) and not moves.conflicts.allowed[moves.slot[v], b]:
        return -2
    for at in conflicting(moves.conflicts, moves.slot[v], b):
        if partition.colours[moves.nodes[at]] == b:
            if found >= 0:
                return -2
            found = moves.nodes[at]
    return found


@step
def propose(
    moves: Neighbourhood,
    partition: Partition,
    dense: PairTables,
    v: int,
    choice: float,
    random: Ints,
) -> tuple[int, int]:
    """A colour for v, and a node there to swap with or -1. A low `choice` is a good guess."""
    count, k, used = moves.start[v + 1] - moves.start[v], len(partition.rank), partition.used[0]
    if moves.by_table and choice < moves.guided:
        if not moves.swaps:
            return _best_colour(moves, partition, dense, v), NOBODY
        u = _best_partner(moves, partition, dense, v)
        return partition.colours[u], u
    kind = (choice - moves.guided) / (1 - moves.guided) if count or moves.by_table else choice
    if count and choice < moves.guided:
        at = moves.start[v] + int(draw(random) * count)
        u = moves.hints[at]
        if u >= 0:
            direct = moves.partners[at] or not moves.swaps
            return partition.colours[u], u if direct else mate(partition, u, random)
        b = -1 - u
    elif kind < 0.55:
        u = moves.movable[int(draw(random) * len(moves.movable))]
        return partition.colours[u], u
    elif moves.spare and kind > 0.9:
        b = k
    elif used < k and (kind < 0.75 or not used):
        b = partition.ranked[used + int(draw(random) * (k - used))]
    else:
        b = partition.ranked[int(draw(random) * used)]
    partition.first[b] = mate(partition, partition.first[b], random)
    return b, partition.first[b]


@step
def _best_colour(moves: Neighbourhood, partition: Partition, dense: PairTables, v: int) -> int:
    """The cheapest other colour for v, among those in use and one that is not."""
    own = best = partition.colours[v]
    least, spare = math.inf, partition.sizes[own] > partition.rows[v]
    for c in partition.ranked[: partition.used[0] + spare]:
        cost = dense.sums[0, c, v] + moves.any_pair * partition.rows[v] * partition.sizes[c]
        if cost < least and c != own:
            best, least = c, cost
    return best


@leaf
def _best_partner(moves: Neighbourhood, partition: Partition, dense: PairTables, v: int) -> int:
    """The node like v with which a swap gains most."""
    a, best, least, colours = partition.colours[v], v, math.inf, partition.colours
    for c in range(len(moves.scratch)):
        moves.scratch[c] = dense.sums[0, c, v] if c != a else math.inf
    here, pairs = dense.sums[0, a], dense.pairs[0, v]
    for u in range(len(colours)):
        rise = moves.scratch[colours[u]] + here[u] - 2 * pairs[u] - dense.own[u]
        if rise < least and moves.signature[u] == moves.signature[v]:
            best, least = u, rise
    return best


@scan
def flood(moves: Neighbourhood, partition: Partition, queue: Ints, count: int) -> None:
    """Spread the colours of the first `count` in the queue, along the hints, to nodes of -2."""
    colours, head = partition.colours, 0
    while head < count:
        v, head = queue[head], head + 1
        for u in moves.hints[moves.start[v] : moves.start[v + 1]]:
            if colours[u] == -2 and blocker(moves, partition, u, colours[v]) == -1:
                colours[u], queue[count], count = colours[v], u, count + 1
