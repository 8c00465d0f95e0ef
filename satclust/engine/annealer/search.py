"""The annealing loop. It never joins a split pair, uses a barred cluster or breaks a region in two.

Every other rule is a penalty. Each has a weight of its own, which rises while it is broken and
falls while it holds (the breakout method of Morris, 1993). So the search can cross infeasible
labellings, and is driven back to feasible ones.
"""

import math
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.engine.annealer.proposals import Neighbourhood, blocker, propose
from satclust.expressions.cells import (
    PENALTY,
    RISE,
    VALUE,
    WEIGHT,
    Cells,
    keep,
    objective,
    propagate,
    undo,
)
from satclust.graph.contiguity import Contiguity, stays_whole
from satclust.graph.partition import NOBODY, Partition
from satclust.measures.indicators import implicated
from satclust.measures.tracking import Tracked, change_costs, change_counts, move
from satclust.native import Bools, Floats, Ints, draw, leaf, scan, step, stopped

_RISE, _FALL = 1.03, 0.995  # of a penalty weight, in each sweep
_GROWTH = 25  # the logarithm of how far a weight can rise in a run, however short
_FLOOR = 5  # times the temperature: the least weight
_SETTLING = 0.85  # the part of a run after which weights no longer fall
_SWEEP = 300  # the fewest steps between two changes of weights
_FROZEN = 0.15  # the temperature, as a part of the smallest rise, at which no rise is accepted
_ZERO = NOBODY + 1
BEST, COUNT_WEIGHT, TYPICAL, SMALLEST = range(4)


class State(NamedTuple):
    """All that a run changes.

    Attributes
    ----------
    staged, counts
        Whether the objective is settled by `change_costs` alone, and whether `change_counts` has
        anything to follow.
    best, stale, is_stale
        The best valid colours, and a stack of the groups moved since, with its height last.
    figures
        The objective of those colours, the penalty weight on a wrong number of clusters or of
        outliers, and the typical and the smallest change in the guide.
    """

    partition: Partition
    cells: Cells
    measures: Tracked
    moves: Neighbourhood
    contiguity: Contiguity
    staged: bool
    counts: bool
    best: Ints
    stale: Ints
    is_stale: Bools
    figures: Floats
    random: Ints


class Schedule(NamedTuple):
    """The temperature falls from `hot` to `cold`, in units of a typical move's cost.

    A `cold` of 0 is where even the smallest rise is rejected. With `first_valid`, the search works
    on the violations alone, and stops when there are none. Penalty weights start at `rigour` times
    their least, which can keep a valid start nearly valid.
    """

    steps: int
    hot: float
    cold: float
    first_valid: bool = False
    rigour: float = 1.0


def anneal(state: State, colours: Ints, schedule: Schedule, step_work: float) -> None:
    """Search from `colours`, given a `state` in which every group is left out."""
    steps, hot, cold, first_valid, rigour = schedule
    work = (steps + len(colours)) * step_work
    clock.run(
        _anneal, state, colours, int(steps), float(hot), float(cold), first_valid, rigour, work=work
    )


@step
def _miscount(state: State, more: int, out: int) -> int:
    """How far the numbers of clusters and of outliers would be off, with so many more of each."""
    used, moves = state.partition.used[0] + more, state.moves
    surplus = max(state.partition.sizes[-1] + out - moves.spare, 0)
    return max(moves.least - used, used - moves.most, 0) + surplus


@step
def _move(state: State, v: int, b: int) -> None:
    move(state.measures, state.partition, v, b)
    if not state.is_stale[v]:
        state.is_stale[v], state.stale[state.stale[-1]] = True, v
        state.stale[-1] += 1


@step
def _record(state: State, tiny: float) -> bool:
    """Keep the colours if they are valid and the best so far."""
    cost = objective(state.cells)
    if (
        cost >= state.figures[BEST] - tiny
        or state.cells.faults[-1]
        or _miscount(state, _ZERO, _ZERO)
    ):
        return False
    for at in range(state.stale[-1]):
        v = state.stale[at]
        state.best[v], state.is_stale[v] = state.partition.colours[v], False
    state.figures[BEST], state.stale[-1] = cost, 0
    return True


@step
def _in_conflict(state: State, v: int) -> bool:
    """Whether moving v might repair something."""
    faults, c, k = state.cells.faults, state.partition.colours[v], len(state.partition.rank)
    if (c < k and faults[c]) or faults[k + 1] or _miscount(state, _ZERO, _ZERO):
        return True
    return faults[k] > 0 and implicated(state.measures.atoms, state.cells, v)


@step
def _affordable(state: State, v: int, u: int, b: int, allowance: float) -> bool:
    """Put a move into the cells. False as soon as it is sure to cost more than the allowance."""
    cells, partition = state.cells, state.partition
    for stage in range(2):
        if stage:
            change_counts(state.measures, cells, partition, v, u, b)
        else:
            change_costs(state.measures, cells, partition, v, u, b)
        propagate(cells)
        excess = cells.figures[RISE] + cells.figures[PENALTY] - allowance
        if stage or not state.counts:
            return excess <= 0
        relief = cells.penalties[partition.colours[v]] + cells.penalties[b] + cells.penalties[-1]
        if state.staged and excess > relief:
            return False
    return False


@step
def _try(state: State, v: int, b: int, u: int, allowance: float) -> bool:
    """Move v to colour b, or else swap it with u, if that costs no more than the `allowance`."""
    partition, moves = state.partition, state.moves
    a, k, rows = partition.colours[v], len(partition.rank), partition.rows[v]
    conflict = blocker(moves, partition, v, b)
    if conflict == -2:
        return False
    u = conflict if conflict >= 0 else u if moves.swaps else NOBODY
    more = int(b < k and not partition.sizes[b]) - int(a < k and partition.sizes[a] == rows)
    miscount = _miscount(state, more, -rows * int(a == k)) - _miscount(state, _ZERO, _ZERO)
    first = int(conflict >= 0 or (b == k and partition.sizes[k] + rows > moves.spare))
    for swap in range(first, 2 if u >= 0 else 1):
        partner = u if swap else NOBODY
        room = allowance if swap else allowance - miscount * state.figures[COUNT_WEIGHT]
        accepted = _affordable(state, v, partner, b, room)
        if accepted and swap:
            conflict = blocker(moves, partition, u, a)
            accepted = conflict == -1 or conflict == v
        if accepted and len(state.contiguity.start):
            accepted = stays_whole(state.contiguity, partition, v, partner, b)
        if accepted:
            keep(state.cells)
            for turn in range(swap + 1):
                _move(state, u if turn else v, a if turn else b)
            return True
        undo(state.cells)
    return False


@step
def _reweighted(weight: float, broken: bool, rates: tuple[float, float], heat: float) -> float:
    return min(max(weight * (rates[0] if broken else rates[1]), _FLOOR * heat), 1e12 * heat)


@leaf
def _reweight(state: State, rates: tuple[float, float], heat: float) -> None:
    cells = state.cells
    for scope in range(len(cells.penalties)):
        cells.penalties[scope] = 0.0
    for root in cells.roots:
        violation = cells.table[root, VALUE]
        cells.table[root, WEIGHT] = _reweighted(
            cells.table[root, WEIGHT], violation > 0, rates, heat
        )
        cells.penalties[cells.scopes[root]] += cells.table[root, WEIGHT] * violation
    wrong = _miscount(state, _ZERO, _ZERO) > 0
    state.figures[COUNT_WEIGHT] = _reweighted(state.figures[COUNT_WEIGHT], wrong, rates, 4 * heat)


@leaf
def _begin(state: State, colours: Ints, finely: bool) -> None:
    """Place the groups, and measure what some moves would change in the guide."""
    partition, moves, random = state.partition, state.moves, state.random
    n, total, count, smallest = len(colours), 0.0, 0, math.inf
    for turn in range(n + min(20_000, (40 if finely else 10) * n)):
        if turn < n:
            v, u, b = turn, NOBODY, colours[turn]
            state.best[v] = len(partition.rank)
        else:
            v = moves.movable[int(draw(random) * len(moves.movable))]
            b, u = propose(moves, partition, state.measures.dense, v, 0.5 * draw(random), random)
            u = u if len(state.measures.dense.feeds) or (finely and turn % 2) else NOBODY
        if b < 0 or b == partition.colours[v]:
            continue
        _affordable(state, v, u, b, math.inf)
        if turn < n:
            keep(state.cells)
            _move(state, v, b)
            continue
        rise = abs(state.cells.figures[RISE])
        undo(state.cells)
        if rise > 1e-10 * total / max(count, 1):
            total, count, smallest = total + rise, count + 1, min(smallest, rise)
        if count >= (1_000 if finely else 100):
            break
    state.figures[TYPICAL] = total / count if count else 1.0
    state.figures[SMALLEST] = smallest if count else 1.0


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
    partition, nodes, random = state.partition, state.moves.movable, state.random
    _begin(state, colours, not cold)
    unit = state.figures[TYPICAL]
    cold = cold or min(_FROZEN * state.figures[SMALLEST] / unit, hot / 10)
    _reweight(state, (0.0, 0.0), rigour * hot * unit)
    length, tiny, turn = max(len(nodes), _SWEEP), min(1e-9, 1e-3 * cold) * unit, 0
    sweeps = max(steps // length, 2)
    rise = max(_RISE, math.exp(_GROWTH / sweeps))
    if not steps or (first_valid and _record(state, tiny)):
        return
    conflicts = length
    for sweep in range(sweeps):
        heat = unit * hot * (cold / hot) ** (sweep / (sweeps - 1))
        # The fewer the violations, the more tries each gets. A run that has just begun is not
        # recorded, or one that ends a little above its start would be lost to the caller.
        tries, conflicts = 1 + length // (4 * conflicts + 40) if first_valid else 1, 0
        recording = first_valid or 4 * sweep >= sweeps
        if stopped(stop) or (recording and _record(state, tiny) and first_valid):
            return
        for _ in range(length):
            node, turn = nodes[turn], turn + 1 if turn + 1 < len(nodes) else 0
            if first_valid and not _in_conflict(state, node):
                if draw(random) > 0.01:
                    continue
            else:
                conflicts += 1
            for _ in range(0 if stopped(stop) else tries):
                v = node
                b, u = propose(
                    state.moves, partition, state.measures.dense, v, draw(random), random
                )
                if b == partition.colours[v]:
                    continue
                if first_valid and u >= 0 and draw(random) < 0.3:  # a cluster may need members
                    v, u, b = u, v, partition.colours[v]
                if _try(state, v, b, u, -heat * np.log(draw(random))):
                    if recording and _record(state, tiny) and first_valid:
                        return
                    break
                if tries > 1 and not _in_conflict(state, node):
                    break
        settling = sweep > _SETTLING * sweeps and not first_valid
        _reweight(state, (rise**2, 1.0) if settling else (rise, _FALL), heat)
