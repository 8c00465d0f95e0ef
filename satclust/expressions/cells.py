"""Compiled incremental evaluation of a network of cells, with a trail to undo a rejected move.

A cell has two inputs, each a weighted sum of earlier cells, and a value that is a function of
those. So a change is passed on as a difference, and the order of the updates does not matter.

Most moves are rejected, so a trial updates only the cells that the guide or a penalty depends on.
The others, which serve the objective alone, follow when a move is kept.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from satclust.native import Floats, Ints, int64, scan, step

# NumPy integers, since each function that took a plain number would be compiled once for it.
_NUMBERS: Any = np.arange(13)
FIRST, SECOND, VALUE, LOW, HIGH, WEIGHT, OPERATION, SLOPE = _NUMBERS[:8]  # the columns of a cell
# A DIRECT cell is a leaf that feeds the guide alone, so that its own value need not be kept.
DIRECT, IDENTITY, EXCESS, HINGE, STEP, LARGER, PRODUCT, SQUARE = _NUMBERS[:8]
RAMP, QUOTIENT, ROOT, HARMONIC, LOOKUP = _NUMBERS[8:]
NOISE = 0.01  # a violation below this is the drift of a sum that is really 0
_SAVED, _QUEUED = 1, 2
_TRAIL, _HEAD, _TAIL = range(3)
RISE, PENALTY, GUIDE = range(3)


class Cells(NamedTuple):
    """A network. A root is a cell whose value is a violation, and whose `WEIGHT` is above 0.

    Attributes
    ----------
    table, lookups
        A row for each cell, and the tables that `LOOKUP` cells read.
    start, targets, factors
        The outputs of cell c: from `start[2 * c]` those that a trial updates, and from
        `start[2 * c + 1]` the others. A target is twice a cell's number, plus 1 for `SECOND`.
    marks, queue, trail, saved, cursors
        The cells that the present move has touched, and what they held before.
    roots, scopes, root_of
        The roots; for each cell that is one, its cluster, or k if it is on listed points, or else
        k + 1; and for each cell, a root that it feeds, or -1.
    faults, penalties
        By scope, the violated roots and their weighted violation. `faults` ends in a total.
    figures
        What the present move adds to the guide and to the weighted violation, and the guide before
        it. The guide is what the search lowers: the sum of the values, each times its `SLOPE`.
    sizes, objective
        The first of k cells for the sizes, or -1; and the objective's cell, or -1 for the guide.
    least_violation
        What any violation counts for, so that a tiny one is repaired too. It is above `NOISE`.
    curvature
        The factor on the square of an `EXCESS`, as in an augmented Lagrangian.
    """

    table: Floats
    lookups: Floats
    start: Ints
    targets: Ints
    factors: Floats
    marks: Ints
    queue: Ints
    trail: Ints
    saved: Floats
    cursors: Ints
    roots: Ints
    scopes: Ints
    root_of: Ints
    faults: Ints
    penalties: Floats
    figures: Floats
    sizes: int
    objective: int
    least_violation: float
    curvature: float = 0.0

    def fresh(self) -> "Cells":
        """A copy for a new run, which shares only the arrays that never change."""
        trial = "marks", "queue", "trail", "saved", "cursors"
        changing = "table", "faults", "penalties", "figures", *trial
        return self._replace(**{name: getattr(self, name).copy() for name in changing})


@step
def _value(cells: Cells, cell: int) -> float:
    table = cells.table
    operation, first = table[cell, OPERATION], table[cell, FIRST]
    if operation <= IDENTITY:
        return first
    second, low, high = table[cell, SECOND], table[cell, LOW], table[cell, HIGH]
    if operation == EXCESS:  # outside a range, but no more than it takes to empty the cluster
        excess = min(max(low - first, first - high), second)
        convex = excess * (1 + cells.curvature * excess)
        return convex + cells.least_violation if excess > 0 else 0.0
    if operation == HINGE:
        return first * high + cells.least_violation if first > 0 else 0.0
    if operation == STEP:
        return 1.0 if first <= 0 else 0.0
    if operation == LARGER:
        return max(first, second)
    if operation == PRODUCT:
        return first * second
    if operation == SQUARE:
        return first * first
    if operation == RAMP:  # the square of the positive part
        return first * first if first > 0 else 0.0
    if operation == QUOTIENT:
        return first / second if second > 0.5 else low
    if operation == ROOT:
        return math.sqrt(first) if first > NOISE else 0.0
    if operation == HARMONIC:
        return 2 * first * second / (first + second) if min(first, second) > NOISE else 0.0
    return cells.lookups[int(min(max(low + first + 0.5, low), high))]


@step
def _touch(cells: Cells, cell: int) -> None:
    if cells.marks[cell] == _QUEUED:
        return
    if not cells.marks[cell]:
        at = cells.cursors[_TRAIL]
        cells.trail[at], cells.cursors[_TRAIL] = cell, at + 1
        for column in range(3):
            cells.saved[at, column] = cells.table[cell, column]
    cells.marks[cell] = _QUEUED
    cells.queue[cells.cursors[_TAIL] & (len(cells.queue) - 1)] = cell
    cells.cursors[_TAIL] += 1


@step
def add(cells: Cells, cell: int, change: float) -> None:
    """Change the first input of a cell."""
    if cells.table[cell, OPERATION] == DIRECT:
        cells.figures[RISE] += cells.table[cell, SLOPE] * change
    elif change:
        _touch(cells, cell)
        cells.table[cell, FIRST] += change


@step
def assign(cells: Cells, cell: int, value: float) -> None:
    """Set the first input of a cell."""
    if value != cells.table[cell, FIRST]:
        _touch(cells, cell)
        cells.table[cell, FIRST] = value


@step
def _pass_on(cells: Cells, outputs: int, change: float) -> None:
    for at in range(cells.start[outputs], cells.start[outputs + 1]):
        target = int64(cells.targets[at])
        _touch(cells, target >> 1)
        cells.table[target >> 1, target & 1] += cells.factors[at] * change


@step
def propagate(cells: Cells) -> None:
    """Bring the guide and the violations up to date."""
    head = cells.cursors[_HEAD]
    while head < cells.cursors[_TAIL]:
        cell = int64(cells.queue[head & (len(cells.queue) - 1)])
        head, cells.marks[cell] = head + 1, _SAVED
        value = _value(cells, cell)
        change = value - cells.table[cell, VALUE]
        if change:
            cells.table[cell, VALUE] = value
            cells.figures[RISE] += cells.table[cell, SLOPE] * change
            cells.figures[PENALTY] += cells.table[cell, WEIGHT] * change
            _pass_on(cells, 2 * cell, change)
    cells.cursors[_HEAD] = head


@step
def objective(cells: Cells) -> float:
    """Its value, less a constant."""
    return cells.figures[GUIDE] if cells.objective < 0 else cells.table[cells.objective, VALUE]


@step
def _forget(cells: Cells) -> None:
    cells.cursors[_TRAIL] = cells.cursors[_HEAD] = cells.cursors[_TAIL] = 0
    cells.figures[RISE] = cells.figures[PENALTY] = 0.0


@step
def undo(cells: Cells) -> None:
    """Take back what has changed since the last `keep` or `undo`."""
    for at in range(cells.cursors[_TRAIL]):
        cell = cells.trail[at]
        cells.marks[cell] = 0
        for column in range(3):
            cells.table[cell, column] = cells.saved[at, column]
    _forget(cells)


@step
def keep(cells: Cells) -> None:
    """Accept what has changed."""
    if cells.objective >= 0:
        for at in range(cells.cursors[_TRAIL]):
            cell = int64(cells.trail[at])
            if cells.table[cell, VALUE] != cells.saved[at, VALUE]:
                _pass_on(cells, 2 * cell + 1, cells.table[cell, VALUE] - cells.saved[at, VALUE])
        propagate(cells)
    cells.figures[GUIDE] += cells.figures[RISE]
    for at in range(cells.cursors[_TRAIL]):
        cell = cells.trail[at]
        cells.marks[cell] = 0
        if cells.table[cell, WEIGHT]:
            old, new, scope = cells.saved[at, VALUE], cells.table[cell, VALUE], cells.scopes[cell]
            cells.faults[scope] += int(new > 0) - int(old > 0)
            cells.faults[-1] += int(new > 0) - int(old > 0)
            cells.penalties[scope] += cells.table[cell, WEIGHT] * (new - old)
    _forget(cells)


@scan
def settle(cells: Cells) -> None:
    """Compute every value from the constants, and find a root for each cell."""
    for cell in range(len(cells.table)):
        cells.table[cell, VALUE] = value = _value(cells, cell)
        cells.figures[GUIDE] += cells.table[cell, SLOPE] * value
        for at in range(cells.start[2 * cell], cells.start[2 * cell + 2]):
            target = cells.targets[at]
            cells.table[target >> 1, target & 1] += cells.factors[at] * value
        if cells.table[cell, WEIGHT] and value > 0:
            cells.faults[cells.scopes[cell]] += 1
            cells.faults[-1] += 1
    for cell in range(len(cells.table) - 1, -1, -1):
        for at in range(cells.start[2 * cell], cells.start[2 * cell + 2]):
            cells.root_of[cell] = max(cells.root_of[cell], cells.root_of[cells.targets[at] >> 1])
        if cells.table[cell, WEIGHT]:
            cells.root_of[cell] = cell
