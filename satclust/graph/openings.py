"""Choose which values each colour admits, given a limit on the distinct values in a colour.

This is a facility location problem, solved by local search. Each colour in turn admits the values
that save most by it. Values then exchange colours by linear assignment, which also works when every
colour is at its limit.
"""

import numpy as np

from satclust import clock
from satclust.native import Bools, Floats, Ints

_ROUNDS = 6
_ASSIGNMENT_SIZE = 400  # values in one assignment


def open_colours(
    values: Ints, prices: Floats, colours: Ints, room: Ints, rng: np.random.Generator
) -> Bools:
    """A table by value and colour, with at most `room` for each colour. A value of -1 is free.

    `prices` is by row and colour. It starts from the rows' `colours`, as far as there is room.
    """
    from scipy.sparse import csr_array

    rows = np.flatnonzero(values >= 0)
    values, prices, (count, k) = (
        values[rows],
        prices[rows],
        (int(values.max()) + 1, prices.shape[1]),
    )
    by_value = csr_array((np.ones(len(rows)), (values, np.arange(len(rows)))), (count, len(rows)))
    opened, by_colour = np.zeros((count, k), np.bool_), prices.T.copy()
    opened[values, colours[rows]] = True
    opened[:, opened.sum(axis=0) > room] = False
    # A value with no colour costs more than any other choice, however few rows it has.
    unassigned_cost = (2 * prices.sum() + 1) / np.bincount(values)[values]

    def cheapest() -> Floats:
        return np.minimum(
            np.where(opened.T[:, values], by_colour, np.inf).min(axis=0), unassigned_cost
        )

    cost = np.inf
    for _ in range(_ROUNDS):
        for colour in (
            rng.permutation(k)[: 1 + int(3e7 / prices.size)] if opened.any() else range(k)
        ):
            clock.check()
            opened[:, colour] = False
            gains = by_value @ np.maximum(cheapest() - prices[:, colour], 0)
            # Among values that have no colour yet, the ones that suit this colour best come first.
            unassigned = ~opened.any(axis=1) & (gains > 0)
            gains[unassigned] = (
                2 * prices.sum() + 1 + by_value @ (prices.mean(axis=1) - prices[:, colour])
            )[unassigned]
            opened[np.argsort(-gains, kind="stable")[: room[colour]], colour] = True
        movers = rng.permutation(np.flatnonzero(opened.any(axis=1)))
        slots = (opened[movers] * (0.5 + rng.random((len(movers), k)))).argmax(axis=1)
        opened[movers, slots] = False
        _reassign(opened, movers, slots, by_value @ np.minimum(prices, cheapest()[:, None]))
        cost, last = cheapest().sum(), cost
        if cost > 0.999 * last and opened.any(axis=1).all():
            break
    return opened


def _reassign(opened: Bools, movers: Ints, slots: Ints, costs: Floats) -> None:
    """Reassign the `slots`, one colour each, to the `movers`. `costs` is by value and colour."""
    from scipy.optimize import linear_sum_assignment

    for part in np.array_split(np.arange(len(movers)), 1 + len(movers) // _ASSIGNMENT_SIZE):
        clock.check()
        chosen = linear_sum_assignment(costs[np.ix_(movers[part], slots[part])])[1]
        opened[movers[part], slots[part][chosen]] = True
