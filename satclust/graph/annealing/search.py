"""The annealing loop. It never joins rivals or uses a barred colour, and is fined for all else.

Each limit has a price of its own, which rises while it is broken and sinks while it holds (the
breakout method of Morris, 1993). So the search crosses invalid ground, and is driven off it again.
"""

import math
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.graph.annealing.circuit import (
    COST,
    FAULTS,
    Circuit,
    feed,
    foresee,
    implicated,
    switch,
)
from satclust.graph.annealing.energy import Energy, change, commit
from satclust.graph.annealing.limits import Limits, assess, carry, excess, weigh
from satclust.graph.annealing.partition import NOBODY, Partition, mate, place
from satclust.graph.colouring import ConflictGraph, rivals
from satclust.native import Bools, Floats, Ints, draw, leaf, scan, step, stopped

_RISE, _SINK = 1.03, 0.995  # of a limit's price, in each sweep
_GROWTH = 25  # the logarithm of how far a price can rise in a run, however short
_FLOOR = 5  # times the temperature: the least price
_SETTLING = 0.85  # the part of a run after which prices no longer sink
_NONE = NOBODY + 1
_SWEEP = 300  # the fewest steps between two changes of prices


class Freedom(NamedTuple):
    """Which moves there are.

    Attributes
    ----------
    nodes, slot, conflicts
        The nodes that may move, the place of each node among them or -1, and by those places the
        rivals and the allowed colours. An empty table allows every colour.
    optional
        The nodes that may be left out.
    start, hints
        For each node, nodes whose colours it may well want; or such a colour, as `-1 - colour`.
    least, most, spare
        The colours to use, and the rows that may be left out.
    swaps
        Whether swaps are worth trying.
    """

    nodes: Ints
    slot: Ints
    conflicts: ConflictGraph
    optional: Bools
    start: Ints
    hints: Ints
    least: int
    most: int
    spare: int
    swaps: bool


class State(NamedTuple):
    """All that a run changes.

    Attributes
    ----------
    best, stale, is_stale
        The best valid colours, and a stack of the nodes moved since, with its height last.
    figures
        The energy now, the least cost of valid colours, and the price of a wrong count of colours.
    """

    partition: Partition
    limits: Limits
    circuit: Circuit
    energy: Energy
    freedom: Freedom
    best: Ints
    stale: Ints
    is_stale: Bools
    figures: Floats
    random: Ints


NOW, BEST, COUNT_PRICE = range(3)


class Schedule(NamedTuple):
    """The temperature falls from `hot` to `cold`, in units of a typical move's cost.

    With `first_valid`, the search works on the faults alone, and stops when there are none.
    """

    steps: int
    hot: float
    cold: float
    first_valid: bool = False


def anneal(state: State, colours: Ints, schedule: Schedule, step_work: float) -> None:
    """Search from `colours`, given a `state` in which every node is left out."""
    steps, hot, cold, first_valid = schedule
    work = (steps + len(colours)) * step_work
    clock.run(_anneal, state, colours, int(steps), float(hot), float(cold), first_valid, work=work)


@step
def _miscount(state: State, more: int) -> int:
    used, freedom = state.partition.used[0] + more, state.freedom
    return max(freedom.least - used, used - freedom.most, 0)


@leaf
def _move(state: State, v: int, b: int) -> None:
    a, partition = state.partition.colours[v], state.partition
    carry(state.limits, partition, v, b)
    place(partition, v, b)
    switch(state.circuit, partition, v, a, b)
    commit(state.energy, len(partition.rank), v, a, b)
    if not state.is_stale[v]:
        state.is_stale[v], state.stale[state.stale[-1]] = True, v
        state.stale[-1] += 1


@step
def _record(state: State, tiny: float) -> bool:
    """Keep the colours if they are valid and the best so far."""
    cost = state.figures[NOW] + state.circuit.totals[COST]
    if cost >= state.figures[BEST] - tiny or state.limits.faults[0] or state.circuit.totals[FAULTS]:
        return False
    if _miscount(state, _NONE) or state.partition.sizes[-1] > state.freedom.spare:
        return False
    for at in range(state.stale[-1]):
        v = state.stale[at]
        state.best[v], state.is_stale[v] = state.partition.colours[v], False
    state.figures[BEST], state.stale[-1] = cost, 0
    return True


@step
def _blocker(state: State, v: int, b: int) -> int:
    """The one rival that keeps v out of a colour; -1 if nothing does, and -2 if more does."""
    freedom, found = state.freedom, -1
    if freedom.slot[v] < 0:
        return -2
    if b == len(state.partition.rank):
        return -1 if freedom.optional[v] else -2
    if len(freedom.conflicts.allowed) and not freedom.conflicts.allowed[freedom.slot[v], b]:
        return -2
    for at in rivals(freedom.conflicts, freedom.slot[v], b):
        if state.partition.colours[freedom.nodes[at]] == b:
            if found >= 0:
                return -2
            found = freedom.nodes[at]
    return found


@step
def _propose(state: State, v: int) -> tuple[int, int]:
    """A colour for v, and a node of that colour to swap with, or -1."""
    freedom, partition, random = state.freedom, state.partition, state.random
    choice, count, k = draw(random), freedom.start[v + 1] - freedom.start[v], len(partition.rank)
    if count and choice < 0.7:
        u = freedom.hints[freedom.start[v] + int(draw(random) * count)]
        if u >= 0:
            return partition.colours[u], mate(partition, u, random) if freedom.swaps else -1
        b = -1 - u
    elif 0.75 <= choice < 0.9 or choice < 0.5:
        u = freedom.nodes[int(draw(random) * len(freedom.nodes))]
        return partition.colours[u], u
    elif freedom.spare and choice > 0.97:
        b = k
    elif partition.used[0] < k and (0.7 <= choice < 0.75 or not partition.used[0]):
        b = partition.ranked[partition.used[0] + int(draw(random) * (k - partition.used[0]))]
    else:
        b = partition.ranked[int(draw(random) * partition.used[0])]
    partition.first[b] = mate(partition, partition.first[b], random)
    return b, partition.first[b]


@step
def _troubled(state: State, v: int) -> bool:
    fined = state.limits.fine[state.partition.colours[v]] > 0
    return fined or _miscount(state, _NONE) > 0 or implicated(state.circuit, v)


@step
def _try(state: State, v: int, b: int, u: int, allowance: float) -> bool:
    """Move v to colour b, or else swap it with u, if that costs no more than the `allowance`."""
    partition, limits, freedom = state.partition, state.limits, state.freedom
    a, k, rows = partition.colours[v], len(partition.rank), partition.rows[v]
    blocker = _blocker(state, v, b)
    if blocker == -2:
        return False
    u = blocker if blocker >= 0 else u if freedom.swaps else NOBODY
    alone, both = foresee(state.circuit, partition, v, u, b)
    more = int(b < k and not partition.sizes[b]) - int(a < k and partition.sizes[a] == rows)
    alone += state.figures[COUNT_PRICE] * (_miscount(state, more) - _miscount(state, _NONE))
    first = int(blocker >= 0 or (b == k and partition.sizes[k] + rows > freedom.spare))
    for swap in range(first, 2 if u >= 0 else 1):
        partner = u if swap else NOBODY
        rise = change(state.energy, partition, v, partner, b)
        room = allowance - rise - (both if swap else alone)
        if room + limits.fine[a] + limits.fine[b] < 0:
            continue
        if len(limits.or_none) and weigh(limits, partition, v, partner, b) > room:
            continue
        blocker = _blocker(state, u, a) if swap else -1
        if blocker == -1 or blocker == v:
            for turn in range(swap + 1):
                _move(state, u if turn else v, a if turn else b)
            state.figures[NOW] += rise
            return True
    return False


@step
def _repriced(price: float, broken: bool, rates: tuple[float, float], heat: float) -> float:
    return min(max(price * (rates[0] if broken else rates[1]), _FLOOR * heat), 1e12 * heat)


@leaf
def _reprice(state: State, rates: tuple[float, float], heat: float) -> None:
    limits, circuit, sizes = state.limits, state.circuit, state.partition.sizes
    for c in range(len(limits.needed) if len(limits.or_none) else 0):
        for kind in range(len(limits.or_none)):
            broken = limits.fine[c] > 0 and excess(limits, c, kind, sizes[c], 0.0) > 0
            limits.strain[c, kind] = _repriced(limits.strain[c, kind], broken, rates, heat)
        if limits.fine[c] > 0 or limits.needed[c]:
            assess(limits, c, sizes[c])
    for gate in range(len(circuit.hard)):
        if circuit.hard[gate]:
            circuit.price[gate] = _repriced(
                circuit.price[gate], circuit.slack[gate] < 0, rates, heat
            )
    price = state.figures[COUNT_PRICE]
    state.figures[COUNT_PRICE] = _repriced(price, _miscount(state, _NONE) > 0, rates, 4 * heat)


@leaf
def _begin(state: State, colours: Ints) -> float:
    """Place the nodes. Returns the size of a typical move's cost."""
    circuit, partition = state.circuit, state.partition
    soft = total = count = 0.0
    for gate in range(len(circuit.slack) - 1, -1, -1):  # a parent comes before its children
        if circuit.parent[gate] >= 0:
            circuit.slack[circuit.parent[gate]] += circuit.share[gate] * (circuit.slack[gate] >= 0)
            continue
        slack, circuit.slack[gate] = circuit.slack[gate], 0.0
        feed(circuit, gate, slack)
        if not circuit.hard[gate]:
            soft, count = soft + math.log(circuit.price[gate]), count + 1
    for v in range(len(colours)):
        state.best[v] = len(partition.rank)
        if colours[v] >= 0:
            _move(state, v, colours[v])
    soft, count = math.exp(soft / count) if count else 0.0, 0.0
    for _ in range(min(300, 5 * len(colours))):
        v = state.freedom.nodes[int(draw(state.random) * len(state.freedom.nodes))]
        b = _propose(state, v)[0]
        if b != partition.colours[v]:
            rise = abs(change(state.energy, partition, v, NOBODY, b))
            total, count = total + rise, count + (rise > 0)
    return max(soft, total / max(count, 1.0)) or 1.0


@scan
def _anneal(
    state: State, colours: Ints, steps: int, hot: float, cold: float, first_valid: bool, stop: Ints
) -> None:
    partition, nodes, random = state.partition, state.freedom.nodes, state.random
    unit = _begin(state, colours)
    _reprice(state, (0.0, 0.0), hot * unit)  # every price starts from the least
    length, tiny, turn = max(len(nodes), _SWEEP), 1e-9 * unit, 0
    sweeps = max(steps // length, 2)
    rise = max(_RISE, math.exp(_GROWTH / sweeps))
    if _record(state, tiny) and first_valid:
        return
    for sweep in range(sweeps):
        heat = unit * hot * (cold / hot) ** (sweep / (sweeps - 1))
        for _ in range(length):
            v, turn = nodes[turn], turn + 1 if turn + 1 < len(nodes) else 0
            if first_valid and not _troubled(state, v) and draw(random) > 0.01:
                continue
            if stopped(stop):
                return
            b, u = _propose(state, v)
            if b == partition.colours[v]:
                continue
            if first_valid and u >= 0 and draw(random) < 0.3:  # a colour may be short of members
                v, u, b = u, v, partition.colours[v]
            allowance = -heat * np.log(draw(random))
            if _try(state, v, b, u, allowance) and _record(state, tiny) and first_valid:
                return
        settling = sweep > _SETTLING * sweeps and not first_valid
        _reprice(state, (rise**2, 1.0) if settling else (rise, _SINK), heat)
