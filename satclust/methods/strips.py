"""Few clusters under limits on a few columns, by cutting the points into strips and cells."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from satclust import clock
from satclust.data.norms import NormSpace
from satclust.engine.problem import Contracted
from satclust.native import Floats, Ints, ints, kernel

_MOST_AXES = 3


def boxes(problem: Contracted) -> tuple[Floats, Floats] | None:
    """Columns, by row, and a side for each, such that any box with those sides obeys the limits."""
    spaces = [(far.space, far.cutoff) for far in problem.forms.far]
    found = [
        (space.x, space.box(cutoff)) for space, cutoff in spaces if isinstance(space, NormSpace)
    ]
    if not found or len(found) < len(spaces) or sum(x.shape[1] for x, _ in found) > _MOST_AXES:
        return None
    return np.hstack([x for x, _ in found]), np.concatenate([[s] * x.shape[1] for x, s in found])


def strips(problem: Contracted, weights: Floats, caps: Floats) -> Iterator[Ints]:
    """Cells for the groups, by their first rows, in the order of the sweep.

    Under limits on size, strips that hold a whole number of full cells are tried too.
    """
    if (found := boxes(problem)) is None:
        return
    x, sides = found[0][problem.groups.first], found[1]
    for axes in permutations(range(len(sides))):
        across = np.prod([max(np.ptp(x[:, a]) / (sides[a] or 1), 1) for a in axes[:-1]])
        full = int((weights.sum(axis=0) / np.maximum(caps, 1e-300)).max(initial=0) / across)
        for per_strip in [np.inf, *range(full, max(full - 4, 0), -1)]:
            cells = np.zeros(len(x), np.int32)
            for axis, room in zip(axes, [np.inf, per_strip, 1][-len(axes) :], strict=True):
                clock.check()
                order = ints(np.lexsort([x[:, axis], cells]))
                limits = np.maximum(caps, 1e-300) * room
                cells = _cut(order, cells, x[:, axis].astype(float), sides[axis], weights, limits)
            yield cells


@kernel
def _cut(order: Ints, cells: Ints, x: Floats, side: float, weights: Floats, caps: Floats) -> Ints:
    """Go through each cell in `order`, and start a new one whenever the next group does not fit."""
    new, load, count, first = np.empty_like(cells), np.zeros(len(caps)), 0, order[0]
    for v in order:
        full = cells[v] != cells[first] or x[v] - x[first] > side
        for kind in range(len(caps)):
            full |= v != first and load[kind] + weights[v, kind] > caps[kind]
        count, first = (count + 1, v) if full else (count, first)
        for kind in range(len(caps)):
            load[kind] = weights[v, kind] + (0.0 if full else load[kind])
        new[v] = count
    return new
