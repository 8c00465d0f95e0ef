"""Moves that make a proper colouring cheaper and keep it proper."""

from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.graph.colouring import ConflictGraph, blockers, conflicting
from satclust.native import Floats, Ints, inner, kernel, leaf, stopped

_LARGE = 5_000_000


class SizeTracker(NamedTuple):
    """Limits on the total weight of each colour, for several kinds of weight at once."""

    weight: Floats  # (nodes, kinds)
    low: Floats  # (colours, kinds)
    high: Floats
    load: Floats  # what each colour holds now, with the nodes that are not in the graph

    @classmethod
    def none(cls, n: int, k: int) -> "SizeTracker":
        return cls(np.zeros((n, 0)), np.zeros((k, 0)), np.zeros((k, 0)), np.zeros((k, 0)))


@leaf
def excess(sizes: SizeTracker, colour: int) -> float:
    """How far a colour's loads lie outside their limits."""
    total = 0.0
    for kind in range(sizes.load.shape[1]):
        load = sizes.load[colour, kind]
        total += max(sizes.low[colour, kind] - load, load - sizes.high[colour, kind], 0.0)
    return total


@leaf
def shift(sizes: SizeTracker, v: int, source: int, target: int) -> float:
    """Move v's weight between colours, and return the rise in excess."""
    before = excess(sizes, source) + excess(sizes, target)
    for kind in range(sizes.load.shape[1]):
        sizes.load[source, kind] -= sizes.weight[v, kind]
        sizes.load[target, kind] += sizes.weight[v, kind]
    return excess(sizes, source) + excess(sizes, target) - before


@leaf
def recolour(conflicts: ConflictGraph, blocked: Ints, colours: Ints, v: int, target: int) -> None:
    """Change v's colour and update the table of blockers."""
    for u in conflicting(conflicts, v, colours[v]):
        blocked[u, colours[v]] -= 1
    for u in conflicting(conflicts, v, target):
        blocked[u, target] += 1
    colours[v] = target


def descend(
    conflicts: ConflictGraph, cost: Floats, colours: Ints, sizes: SizeTracker, chains: bool
) -> None:
    """Make improving single-node moves, and with `chains` swap Kempe chains too.

    With two colours and no limits on sizes, the chains reach the cheapest colouring there is.
    """
    k = cost.shape[1]
    work = conflicts.work * (k if chains else 4)
    # On a large graph, a node with several blockers starts a long chain that seldom improves.
    most_blockers = 0 if not chains else len(colours) if k == 2 or work < _LARGE else 1
    clock.run(_descend, conflicts, cost, colours, sizes, most_blockers, work=work)


@kernel
def _descend(
    conflicts: ConflictGraph,
    cost: Floats,
    colours: Ints,
    sizes: SizeTracker,
    most_blockers: int,
    stop: Ints,
) -> None:
    n, k = cost.shape
    blocked = blockers(conflicts, colours)
    for _ in range(4):
        moved = False
        for v in range(n):
            own = best = colours[v]
            for c in range(k):
                if cost[v, c] < cost[v, best] and not blocked[v, c]:
                    best = c if shift(sizes, v, own, c) <= 0 else best
                    shift(sizes, v, c, own)
            if best != own:
                shift(sizes, v, own, best)
                recolour(conflicts, blocked, colours, v, best)
                moved = True
        if most_blockers:
            moved |= _swap_chains(conflicts, blocked, cost, colours, sizes, most_blockers, stop)
        if not moved or most_blockers == 1 or stopped(stop):
            return


@leaf
def _gather(
    conflicts: ConflictGraph, colours: Ints, a: int, b: int, chain: Ints, seen: Ints
) -> int:
    """Extend `chain` from its first node to all that must swap a and b with it."""
    size, head = 1, 0
    while head < size:
        other = a + b - colours[chain[head]]
        for u in conflicting(conflicts, chain[head], other):
            if colours[u] == other and seen[u] != seen[chain[0]]:
                seen[u], chain[size] = seen[chain[0]], u
                size += 1
        head += 1
    return size


@inner
def _swap_chains(
    conflicts: ConflictGraph,
    blocked: Ints,
    cost: Floats,
    colours: Ints,
    sizes: SizeTracker,
    most_blockers: int,
    stop: Ints,
) -> bool:
    n, k = cost.shape
    chain, seen = np.empty(n, np.int32), np.zeros(n, np.int64)
    tried, moved, turn = np.zeros((n, k), np.bool_), False, 0
    for first in range(n):
        for b in range(k):
            a = colours[first]
            if cost[first, b] >= cost[first, a] or tried[first, b] or stopped(stop):
                continue
            if blocked[first, b] > most_blockers:
                continue
            turn += 1
            chain[0], seen[first] = first, turn
            size = _gather(conflicts, colours, a, b, chain, seen)
            gain, rise = 0.0, 0.0
            for v in chain[:size]:
                other = a + b - colours[v]
                tried[v, other] = True
                gain += (
                    cost[v, colours[v]] - cost[v, other] if conflicts.allowed[v, other] else -np.inf
                )
                if conflicts.layer[a] != conflicts.layer[b]:  # nodes of a may conflict in b
                    for u in conflicting(conflicts, v, other):
                        if seen[u] == turn and colours[u] == colours[v]:
                            gain = -np.inf
            if not gain > 0:
                continue
            for v in chain[:size]:
                rise += shift(sizes, v, colours[v], a + b - colours[v])
            for v in chain[:size]:
                if rise > 1e-12:
                    shift(sizes, v, a + b - colours[v], colours[v])
                else:
                    recolour(conflicts, blocked, colours, v, a + b - colours[v])
                    moved = True
    return moved
