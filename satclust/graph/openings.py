"""Open each colour to a few values, so that rows find cheap colours that are open to theirs.

It is a facility location problem. Each colour in turn takes the values that gain most by it, and
then values trade places by linear assignment, which also works when no colour has room to spare.
"""

import numpy as np

from satclust import clock
from satclust.native import Bools, Floats, Ints

_ROUNDS = 6
_TRADERS = 400  # values in one assignment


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
    homeless = (2 * prices.sum() + 1) / np.bincount(values)[values]

    def cheapest() -> Floats:
        return np.minimum(np.where(opened.T[:, values], by_colour, np.inf).min(axis=0), homeless)

    cost = np.inf
    for _ in range(_ROUNDS):
        for colour in (
            rng.permutation(k)[: 1 + int(3e7 / prices.size)] if opened.any() else range(k)
        ):
            clock.check()
            opened[:, colour] = False
            gains = by_value @ np.maximum(cheapest() - prices[:, colour], 0)
            # Among values that have no colour yet, the ones that suit this colour best come first.
            lost = ~opened.any(axis=1) & (gains > 0)
            gains[lost] = (
                2 * prices.sum() + 1 + by_value @ (prices.mean(axis=1) - prices[:, colour])
            )[lost]
            opened[np.argsort(-gains, kind="stable")[: room[colour]], colour] = True
        traders = rng.permutation(np.flatnonzero(opened.any(axis=1)))
        places = (opened[traders] * (0.5 + rng.random((len(traders), k)))).argmax(axis=1)
        opened[traders, places] = False
        _trade(opened, traders, places, by_value @ np.minimum(prices, cheapest()[:, None]))
        cost, last = cheapest().sum(), cost
        if cost > 0.999 * last and opened.any(axis=1).all():
            break
    return opened


def _trade(opened: Bools, traders: Ints, places: Ints, costs: Floats) -> None:
    """Share out the places that the traders have given up, at least cost by value and colour."""
    from scipy.optimize import linear_sum_assignment

    for part in np.array_split(np.arange(len(traders)), 1 + len(traders) // _TRADERS):
        clock.check()
        chosen = linear_sum_assignment(costs[np.ix_(traders[part], places[part])])[1]
        opened[traders[part], places[part][chosen]] = True
