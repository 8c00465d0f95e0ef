"""The cost that annealing lowers, and what a move or a swap does to it."""

import math
from typing import NamedTuple

from satclust.graph.annealing.partition import Partition
from satclust.native import Floats, Ints, step


class Energy(NamedTuple):
    """A sum of terms, any of which may be empty. A node that is left out is in no pair.

    Attributes
    ----------
    table
        The cost of each colour for each node. It includes the node's pairs in `dense`.
    dense, own
        What it costs for any two nodes to share a colour, and each node's entry in `table` now.
    start, others, joined, parted
        Listed pairs by node, with what they cost in one colour and in two.
    any_pair
        What any two rows in one colour cost besides.
    x, mass, sums, masses, squares
        Nodes as weighted points, their totals by colour, and the factor on their inertia.
    distances, demand, served, medoid_cost
        For sums of distances to medoids: each node's weight, what its colour would cost with it as
        the medoid, and the least of that in each colour.
    """

    table: Floats
    dense: Floats
    own: Floats
    start: Ints
    others: Ints
    joined: Floats
    parted: Floats
    any_pair: float
    x: Floats
    mass: Floats
    sums: Floats
    masses: Floats
    squares: float
    distances: Floats
    demand: Floats
    served: Floats
    medoid_cost: Floats


@step
def change(energy: Energy, partition: Partition, v: int, u: int, b: int) -> float:
    """The rise in cost if v goes to colour b and u, unless it is -1, takes its place."""
    a, k = partition.colours[v], len(partition.rank)
    rise = _alone(energy, partition, v, u, a, b)
    if u >= 0:
        rise += _alone(energy, partition, u, v, b, a)
        if len(energy.dense):
            rise -= float(energy.dense[v, u]) * (int(a < k) + int(b < k))
    net = float(partition.rows[v] - (partition.rows[u] if u >= 0 else 0))
    for side in range(2 if energy.any_pair or energy.squares or len(energy.demand) else 0):
        c, sign = (b, 1.0) if side else (a, -1.0)
        if c < k:
            rise += energy.any_pair * sign * net * (partition.sizes[c] + (sign * net - 1) / 2)
            rise += energy.squares * _inertia(energy, v, u, c, sign) if energy.squares else 0.0
            if len(energy.demand):
                comes, goes = (v, u) if side else (u, v)
                rise += _medoid_cost(energy, partition, c, comes, goes) - energy.medoid_cost[c]
    return rise


@step
def _medoid_cost(energy: Energy, partition: Partition, c: int, comes: int, goes: int) -> float:
    """What a colour would cost if one node came and another went; -1 is no node."""
    arriving, leaving = energy.distances[max(comes, 0)], energy.distances[max(goes, 0)]
    more, less = energy.demand[comes] * (comes >= 0), energy.demand[goes] * (goes >= 0)
    least, newcomer, w = math.inf, 0.0, partition.first[c]
    while w >= 0:
        if w != goes:
            least = min(least, energy.served[w] + more * arriving[w] - less * leaving[w])
            newcomer += energy.demand[w] * arriving[w]
        w = partition.after[w] if partition.after[w] != partition.first[c] else -1
    return min(least, newcomer) if comes >= 0 or least == math.inf else least


@step
def _alone(energy: Energy, partition: Partition, v: int, partner: int, a: int, b: int) -> float:
    rise, k = (
        energy.table[b, v] - energy.table[a, v] if len(energy.table) else 0.0,
        len(partition.rank),
    )
    for at in range(energy.start[v], energy.start[v + 1]):
        c = partition.colours[energy.others[at]]
        if c < k and energy.others[at] != partner:
            rise += energy.joined[at] * (int(c == b) - int(c == a))
            rise += energy.parted[at] * (int(c != b and b < k) - int(c != a and a < k))
    return rise


@step
def _inertia(energy: Energy, v: int, u: int, c: int, sign: float) -> float:
    """The rise in a colour's inertia if v comes and u goes or, with a `sign` of -1, the reverse."""
    comes, goes = sign * energy.mass[v], sign * energy.mass[u] if u >= 0 else 0.0
    squares = old = new = 0.0
    for d in range(energy.x.shape[1]):
        first, second, total = energy.x[v, d], energy.x[max(u, 0), d], energy.sums[c, d]
        squares += comes * first * first - goes * second * second
        old += total * total
        new += (total + comes * first - goes * second) ** 2
    before, after = energy.masses[c], energy.masses[c] + comes - goes
    return (
        squares + (old / before if before > 1e-9 else 0.0) - (new / after if after > 1e-9 else 0.0)
    )


@step
def commit(energy: Energy, partition: Partition, v: int, a: int, b: int) -> None:
    """Note that v has gone from colour a to b."""
    for side in range(2):
        c, sign = (b, 1.0) if side else (a, -1.0)
        if c < len(partition.rank):
            if len(energy.demand):
                _serve(energy, partition, v, c, sign)
            for u in range(len(energy.dense)):
                energy.table[c, u] += sign * energy.dense[v, u]
            u = partition.first[c] if len(energy.own) else -1
            while u >= 0:
                energy.own[u] = energy.table[c, u]
                u = partition.after[u] if partition.after[u] != partition.first[c] else -1
            if energy.squares:
                energy.masses[c] += sign * energy.mass[v]
                for d in range(energy.x.shape[1]):
                    energy.sums[c, d] += sign * energy.mass[v] * energy.x[v, d]


@step
def _serve(energy: Energy, partition: Partition, v: int, c: int, sign: float) -> None:
    least, own, w = math.inf, 0.0, partition.first[c]
    while w >= 0:
        if w != v:
            energy.served[w] += sign * energy.demand[v] * energy.distances[v, w]
            least, own = (
                min(least, energy.served[w]),
                own + energy.demand[w] * energy.distances[v, w],
            )
        w = partition.after[w] if partition.after[w] != partition.first[c] else -1
    energy.served[v] = own
    energy.medoid_cost[c] = min(least, own) if sign > 0 or least == math.inf else least
