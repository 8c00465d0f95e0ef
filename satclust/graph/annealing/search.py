"""The annealing loop. It never joins rivals, uses a barred colour or breaks a region in two.

It is fined for all else. Each limit has a price of its own, which rises while it is broken and
sinks while it holds (the breakout method of Morris, 1993). So the search crosses invalid ground,
and is driven off it again.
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
from satclust.graph.annealing.contiguity import Contiguity, stays_whole
from satclust.graph.annealing.energy import Energy, change, commit
from satclust.graph.annealing.limits import Limits, assess, carry, excess, weigh
from satclust.graph.annealing.partition import NOBODY, Partition, place
from satclust.graph.annealing.proposals import Freedom, blocker, propose
from satclust.native import Bools, Floats, Ints, draw, leaf, scan, step, stopped

_RISE, _SINK = 1.03, 0.995  # of a limit's price, in each sweep
_GROWTH = 25  # the logarithm of how far a price can rise in a run, however short
_FLOOR = 5  # times the temperature: the least price
_SETTLING = 0.85  # the part of a run after which prices no longer sink
_NONE = NOBODY + 1
_SWEEP = 300  # the fewest steps between two changes of prices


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
    contiguity: Contiguity
    best: Ints
    stale: Ints
    is_stale: Bools
    figures: Floats
    random: Ints


NOW, BEST, COUNT_PRICE = range(3)


class Schedule(NamedTuple):
    """The temperature falls from `hot` to `cold`, in units of a typical move's cost.

    With `first_valid`, the search works on the faults alone, and stops when there are none. The
    prices of limits start at `rigour` times their least, which can keep a valid start near valid.
    """

    steps: int
    hot: float
    cold: float
    first_valid: bool = False
    rigour: float = 1.0


def anneal(state: State, colours: Ints, schedule: Schedule, step_work: float) -> None:
    """Search from `colours`, given a `state` in which every node is left out."""
    steps, hot, cold, first_valid, rigour = schedule
    work = (steps + len(colours)) * step_work
    clock.run(
        _anneal, state, colours, int(steps), float(hot), float(cold), first_valid, rigour, work=work
    )


@step
def _miscount(state: State, more: int, out: int) -> int:
    """How far the numbers of colours and of outliers would be off, with so many more of each."""
    used, freedom = state.partition.used[0] + more, state.freedom
    surplus = max(state.partition.sizes[-1] + out - freedom.spare, 0)
    return max(freedom.least - used, used - freedom.most, 0) + surplus


@leaf
def _move(state: State, v: int, b: int) -> None:
    a, partition = state.partition.colours[v], state.partition
    carry(state.limits, partition, v, b)
    place(partition, v, b)
    switch(state.circuit, partition, v, a, b)
    commit(state.energy, partition, v, a, b)
    if not state.is_stale[v]:
        state.is_stale[v], state.stale[state.stale[-1]] = True, v
        state.stale[-1] += 1


@step
def _record(state: State, tiny: float) -> bool:
    """Keep the colours if they are valid and the best so far."""
    cost = state.figures[NOW] + state.circuit.totals[COST]
    if cost >= state.figures[BEST] - tiny or state.limits.faults[0] or state.circuit.totals[FAULTS]:
        return False
    if _miscount(state, _NONE, _NONE):
        return False
    for at in range(state.stale[-1]):
        v = state.stale[at]
        state.best[v], state.is_stale[v] = state.partition.colours[v], False
    state.figures[BEST], state.stale[-1] = cost, 0
    return True


@step
def _troubled(state: State, v: int) -> bool:
    fined = state.limits.fine[state.partition.colours[v]] > 0
    return fined or _miscount(state, _NONE, _NONE) > 0 or implicated(state.circuit, v)


@step
def _try(state: State, v: int, b: int, u: int, allowance: float) -> bool:
    """Move v to colour b, or else swap it with u, if that costs no more than the `allowance`."""
    partition, limits, freedom = state.partition, state.limits, state.freedom
    a, k, rows = partition.colours[v], len(partition.rank), partition.rows[v]
    rival = blocker(freedom, partition, v, b)
    if rival == -2:
        return False
    u = rival if rival >= 0 else u if freedom.swaps else NOBODY
    alone, both = foresee(state.circuit, partition, v, u, b)
    more = int(b < k and not partition.sizes[b]) - int(a < k and partition.sizes[a] == rows)
    alone += state.figures[COUNT_PRICE] * (
        _miscount(state, more, -rows * int(a == k)) - _miscount(state, _NONE, _NONE)
    )
    first = int(rival >= 0 or (b == k and partition.sizes[k] + rows > freedom.spare))
    for swap in range(first, 2 if u >= 0 else 1):
        partner = u if swap else NOBODY
        rise = change(state.energy, partition, v, partner, b)
        room = allowance - rise - (both if swap else alone)
        if room + limits.fine[a] + limits.fine[b] < 0:
            continue
        if len(limits.or_none) and weigh(limits, partition, v, partner, b) > room:
            continue
        rival = blocker(freedom, partition, u, a) if swap else -1
        if rival != -1 and rival != v:
            continue
        if not len(state.contiguity.start) or stays_whole(
            state.contiguity, partition, v, partner, b
        ):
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
    state.figures[COUNT_PRICE] = _repriced(
        price, _miscount(state, _NONE, _NONE) > 0, rates, 4 * heat
    )


@leaf
def _rise(state: State, v: int, u: int, b: int) -> float:
    return change(state.energy, state.partition, v, u, b)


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
            state.figures[NOW] += _rise(state, v, NOBODY, colours[v])
            _move(state, v, colours[v])
    soft, count = math.exp(soft / count) if count else 0.0, 0.0
    for _ in range(min(20_000, 10 * len(colours))):
        if count >= 100:
            break
        v = state.freedom.movable[int(draw(state.random) * len(state.freedom.movable))]
        b, u = propose(
            state.freedom, partition, state.energy, v, 0.5 * draw(state.random), state.random
        )
        u = u if len(state.energy.dense) else NOBODY
        if b != partition.colours[v]:
            rise = abs(_rise(state, v, u, b))
            total, count = total + rise, count + (rise > 0)
    return max(soft, total / max(count, 1.0)) or 1.0


@scan
def _anneal(
    state: State,
    colours: Ints,
    steps: int,
    hot: float,
    cold: float,
    first_valid: bool,
    rigour: float,
    stop: Ints,
) -> None:
    partition, nodes, random = state.partition, state.freedom.movable, state.random
    unit = _begin(state, colours)
    _reprice(state, (0.0, 0.0), rigour * hot * unit)
    length, tiny, turn = max(len(nodes), _SWEEP), 1e-9 * unit, 0
    sweeps = max(steps // length, 2)
    rise = max(_RISE, math.exp(_GROWTH / sweeps))
    if first_valid and _record(state, tiny):
        return
    troubled = length
    for sweep in range(sweeps):
        heat = unit * hot * (cold / hot) ** (sweep / (sweeps - 1))
        # The fewer the faults, the more tries each gets. A run that has just begun is not recorded,
        # or one that ends a little above its start would be lost to the caller.
        tries, troubled = 1 + length // (4 * troubled + 40) if first_valid else 1, 0
        recording = first_valid or 4 * sweep >= sweeps
        if stopped(stop) or (recording and _record(state, tiny) and first_valid):
            return
        for _ in range(length):
            node, turn = nodes[turn], turn + 1 if turn + 1 < len(nodes) else 0
            if first_valid and not _troubled(state, node):
                if draw(random) > 0.01:
                    continue
            else:
                troubled += 1
            for _ in range(0 if stopped(stop) else tries):
                v = node
                b, u = propose(state.freedom, partition, state.energy, v, draw(random), random)
                if b == partition.colours[v]:
                    continue
                if (
                    first_valid and u >= 0 and draw(random) < 0.3
                ):  # a colour may be short of members
                    v, u, b = u, v, partition.colours[v]
                if _try(state, v, b, u, -heat * np.log(draw(random))):
                    if recording and _record(state, tiny) and first_valid:
                        return
                    break
                if tries > 1 and not _troubled(state, node):
                    break
        settling = sweep > _SETTLING * sweeps and not first_valid
        _reprice(state, (rise**2, 1.0) if settling else (rise, _SINK), heat)
