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
from satclust.graph.partition import NOBODY, Partition
from satclust.measures.dense import PairTables
from satclust.measures.indicators import Atoms, implicated
from satclust.measures.tracking import Tracked, change_costs, change_counts, move
from satclust.native import Bools, Floats, Ints, draw, leaf, referring, step, stopped
from satclust.references import Calls, call_each

OPEN = -2  # the colour of a group that has yet to get one
_GROWTH = 25  # the logarithm of how far a penalty weight can rise in a run
# The least rise of a weight in a sweep, and its fall as a power of that: in optimising, where quick
# changes disturb the search like heat, and in repairing, where they end a deadlock.
_OPTIMISING, _REPAIRING = (1.001, 0.6), (1.03, 0.17)
_IDLE = 0.05  # the chance that a repair visits a group that is in no violation
_FLOOR = 5  # times the temperature: the least weight
_SETTLING = 0.85  # the part of a run after which weights no longer fall
_QUENCH = 0.93  # and after which the temperature falls to nearly 0
_SWEEP = 300  # the fewest steps between two changes of weights
_FROZEN = 0.15  # the temperature, as a part of the smallest rise, at which no rise is accepted
_ZERO = NOBODY + 1
BEST, COUNT_WEIGHT, TYPICAL, SMALLEST = range(4)


class State(NamedTuple):
    """All that a run changes.

    Attributes
    ----------
    vetoes
        Checks on a move that is about to be made. One that forbids it makes its penalty infinite.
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
    dense: PairTables
    atoms: Atoms
    moves: Neighbourhood
    vetoes: Calls
    staged: bool
    counts: bool
    best: Ints
    stale: Ints
    is_stale: Bools
    figures: Floats
    random: Ints


class Schedule(NamedTuple):
    """The temperature falls from `hot` to `cold`, in units of a typical move's cost.

    A `cold` of 0 is where even the smallest rise is rejected. With `first_valid`, the search stops
    when there are no violations, and the least penalty weight does not fall with the temperature.
    `rigour` multiplies that least weight, which can keep a valid start nearly valid.
    """

    steps: int
    hot: float
    cold: float
    first_valid: bool = False
    rigour: float = 1.0


class Heat(NamedTuple):
    """A `Schedule` of any length."""

    hot: float
    cold: float
    rigour: float = 1.0

    def over(self, steps: float) -> Schedule:
        return Schedule(int(steps), self.hot, self.cold, rigour=self.rigour)

    def times(self, factor: float) -> "Heat":
        return Heat(factor * self.hot, factor * self.cold, self.rigour)


def anneal(state: State, colours: Ints, schedule: Schedule, step_work: float) -> None:
    """Search from `colours`, given a `state` in which every group is left out."""
    steps, hot, cold, first_valid, rigour = schedule
    trials = len(colours) + np.count_nonzero(colours == OPEN) * len(state.partition.rank)
    arguments = state, colours, int(steps), float(hot), float(cold), first_valid, float(rigour)
    clock.run(_anneal, *arguments, work=(steps + trials) * step_work)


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
    return faults[k] > 0 and implicated(state.atoms, state.cells, v)


@leaf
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
        if accepted:
            call_each(state.vetoes, (state.cells, partition, v, partner, b))
        if accepted and state.cells.figures[PENALTY] < math.inf:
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
def _place(state: State, v: int, b: int) -> None:
    _affordable(state, v, NOBODY, b, math.inf)
    keep(state.cells)
    _move(state, v, b)


@step
def _greedy_colour(state: State, v: int, waiting: int) -> int:
    """The first cluster in which v adds least to the violations, and then least to the guide."""
    partition, moves, figures = state.partition, state.moves, state.cells.figures
    best, least_penalty, least_rise, used = NOBODY, math.inf, math.inf, partition.used[0]
    for c in range(len(partition.rank)):
        opens = not partition.sizes[c]
        counted = used < moves.most if opens else waiting > moves.least - used
        if counted and blocker(moves, partition, v, c) == -1:
            _affordable(state, v, NOBODY, c, math.inf)
            relief = least_penalty - figures[PENALTY]
            if relief > 1e-9 or (relief > -1e-9 and figures[RISE] < least_rise):
                best, least_penalty, least_rise = c, figures[PENALTY], figures[RISE]
            undo(state.cells)
    return best


@step
def _begin(state: State, colours: Ints, stop: Ints) -> None:
    """Place the groups. The open ones are placed greedily, in the order in which sweeps go."""
    waiting = 0
    for v in range(len(colours)):
        state.best[v], waiting = len(state.partition.rank), waiting + int(colours[v] == OPEN)
        if colours[v] >= 0:
            _place(state, v, colours[v])
    for v in state.moves.movable:
        if colours[v] == OPEN and not stopped(stop):
            b, waiting = _greedy_colour(state, v, waiting), waiting - 1
            if b >= 0:
                _place(state, v, b)


@step
def _sample(state: State, finely: bool) -> None:
    """Measure what some moves would change in the guide."""
    partition, moves, random = state.partition, state.moves, state.random
    total, count, smallest = 0.0, 0, math.inf
    for turn in range(min(20_000, (40 if finely else 10) * len(partition.colours))):
        v = moves.movable[int(draw(random) * len(moves.movable))]
        b, u = propose(moves, partition, state.dense, v, 0.5 * draw(random), random)
        if b == partition.colours[v]:
            continue
        swapped = len(state.dense.feeds) or (finely and turn % 2)
        _affordable(state, v, u if swapped else NOBODY, b, math.inf)
        rise = abs(state.cells.figures[RISE])
        undo(state.cells)
        if rise > 1e-10 * total / max(count, 1):
            total, count, smallest = total + rise, count + 1, min(smallest, rise)
        if count >= (1_000 if finely else 100):
            break
    state.figures[TYPICAL] = total / count if count else 1.0
    state.figures[SMALLEST] = smallest if count else 1.0


@referring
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
    _begin(state, colours, stop)
    _sample(state, not cold)
    unit = state.figures[TYPICAL]
    cold = cold or min(_FROZEN * state.figures[SMALLEST] / unit, hot / 10)
    _reweight(state, (0.0, 0.0), rigour * hot * unit)
    length, tiny, turn = max(len(nodes), _SWEEP), min(1e-9, 1e-3 * cold) * unit, 0
    sweeps = max(steps // length, 2)
    rise, fall = _REPAIRING if first_valid else _OPTIMISING
    rise = max(rise, math.exp(_GROWTH / sweeps))
    if not steps or (first_valid and _record(state, tiny)):
        return
    conflicts = length
    for sweep in range(sweeps):
        done = sweep / (sweeps - 1)
        heat = unit * hot * (cold / hot) ** done
        if done > _QUENCH and not first_valid:
            heat *= (1 - done) / (1 - _QUENCH) + 0.01
        # The fewer the violations, the more tries each gets. A run that has just begun is not
        # recorded, or one that ends a little above its start would be lost to the caller.
        tries, conflicts = 1 + length // (4 * conflicts + 40) if first_valid else 1, 0
        recording = first_valid or 4 * sweep >= sweeps
        if stopped(stop) or (recording and _record(state, tiny) and first_valid):
            return
        for _ in range(length):
            node, turn = nodes[turn], turn + 1 if turn + 1 < len(nodes) else 0
            if first_valid and not _in_conflict(state, node):
                if draw(random) > _IDLE:
                    continue
            else:
                conflicts += 1
            for _ in range(0 if stopped(stop) else tries):
                v = node
                b, u = propose(state.moves, partition, state.dense, v, draw(random), random)
                if b == partition.colours[v]:
                    continue
                if first_valid and u >= 0 and draw(random) < 0.3:  # a cluster may need members
                    v, u, b = u, v, partition.colours[v]
                if _try(state, v, b, u, -heat * math.log(draw(random))):
                    if recording and _record(state, tiny) and first_valid:
                        return
                    break
                if tries > 1 and not _in_conflict(state, node):
                    break
        floor = rigour * (unit * hot if first_valid else heat)
        if done > _SETTLING:
            _reweight(state, (rise**2, 1.0), floor)
        else:
            _reweight(state, (rise, rise ** -(fall * (1 - done**3))), floor)
