"""Any logic over "these nodes share a colour" and "this node has that colour", kept up to date."""

from typing import NamedTuple

from satclust.graph.annealing.partition import Partition
from satclust.native import Bools, Floats, Ints, step

COST, FAULTS = range(2)


class Circuit(NamedTuple):
    """A forest of threshold gates. A gate is true when its `slack` is 0 or more.

    Attributes
    ----------
    start, gates, others, weights
        Each node's facts. While it is with the other node, or has the colour `-1 - other`, the
        weight is added to the slack of the gate.
    parent, share
        A true gate adds its share to the slack of its parent. A root has the parent -1.
    hard, price
        A false root costs its price: once if it is soft, and per unit of shortfall if it is hard.
    totals
        The cost of the false soft roots, and the number of false hard ones.
    """

    start: Ints
    gates: Ints
    others: Ints
    weights: Floats
    slack: Floats
    parent: Ints
    share: Floats
    hard: Bools
    price: Floats
    totals: Floats


@step
def feed(circuit: Circuit, gate: int, change: float) -> float:
    """Change a gate's slack and follow that to its root. Returns the rise in cost or in fine."""
    while True:
        old = circuit.slack[gate]
        new = circuit.slack[gate] = old + change
        failed = int(new < 0) - int(old < 0)
        if circuit.parent[gate] < 0:
            break
        if not failed:
            return 0.0
        gate, change = circuit.parent[gate], -failed * circuit.share[gate]
    if circuit.hard[gate]:
        circuit.totals[FAULTS] += failed
        return circuit.price[gate] * (0.5 * failed + min(old, 0.0) - min(new, 0.0))
    circuit.totals[COST] += failed * circuit.price[gate]
    return failed * circuit.price[gate]


@step
def switch(circuit: Circuit, partition: Partition, v: int, a: int, b: int) -> float:
    """Note that v has gone from colour a to b. Returns the rise in cost and fines."""
    rise, k = 0.0, len(partition.rank)
    for at in range(circuit.start[v], circuit.start[v + 1]):
        u = circuit.others[at]
        c = -1 - u if u < 0 else partition.colours[u]
        change = int(b < k and c == b) - int(a < k and (c == a or u == v))
        if change:
            rise += feed(circuit, circuit.gates[at], change * circuit.weights[at])
    return rise


@step
def foresee(circuit: Circuit, partition: Partition, v: int, u: int, b: int) -> tuple[float, float]:
    """The rise if v goes to colour b, and if u, unless it is -1, then takes its place."""
    a, alone, both = partition.colours[v], 0.0, 0.0
    if circuit.start[v] == circuit.start[v + 1] and (
        u < 0 or circuit.start[u] == circuit.start[u + 1]
    ):
        return alone, both
    for turn in range(4):  # there, and back
        node, target = u if turn == 1 or turn == 2 else v, a if turn % 2 else b
        if node >= 0:
            partition.colours[node] = target
            rise = switch(circuit, partition, node, a + b - target, target)
            alone, both = alone + rise * (turn == 0), both + rise * (turn < 2)
    return alone, both


@step
def implicated(circuit: Circuit, v: int) -> bool:
    """Whether v has a fact under a false root."""
    for at in range(circuit.start[v], circuit.start[v + 1]):
        gate = circuit.gates[at]
        while circuit.parent[gate] >= 0:
            gate = circuit.parent[gate]
        if circuit.slack[gate] < 0:
            return True
    return False
