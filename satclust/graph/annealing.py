"""Simulated annealing among proper colourings, for soft links and for awkward weights."""

import numpy as np

from satclust import clock
from satclust.graph.colouring import ConflictGraph, blockers
from satclust.graph.moves import SizeTracker, recolour, shift
from satclust.native import Floats, Ints, draw, inlined, ints, kernel, leaf, stopped


def anneal(
    conflicts: ConflictGraph,
    cost: Floats,
    colours: Ints,
    sizes: SizeTracker,
    links: tuple[Ints, Floats],
    heat: tuple[float, float],
    steps: int,
    seed: int,
) -> None:
    """Lower the sum of `cost`, of the links within a colour, and of the excess in sizes.

    `links` is pairs of nodes with the cost of each pair sharing a colour: negative to draw them
    together. The temperature falls through the range `heat`.
    """
    ends, weights = links
    order = np.argsort(ends.ravel(), kind="stable")
    start = ints(np.searchsorted(ends.ravel()[order], np.arange(len(colours) + 1)))
    soft = (start, ints(ends[:, ::-1].ravel()[order]), np.repeat(weights, 2)[order])
    work = steps * (20 + (conflicts.work + len(order)) // max(len(colours), 1))
    clock.run(_anneal, conflicts, cost.copy(), colours, sizes, soft, *heat, steps, seed, work=work)


@inlined
def _pull(soft: tuple[Ints, Ints, Floats], field: Floats, v: int, colour: int, sign: int) -> None:
    start, others, weights = soft
    for at in range(start[v], start[v + 1]):
        field[others[at], colour] += sign * weights[at]


@leaf
def _move(
    conflicts: ConflictGraph,
    blocked: Ints,
    colours: Ints,
    soft: tuple[Ints, Ints, Floats],
    field: Floats,
    v: int,
    target: int,
) -> None:
    _pull(soft, field, v, colours[v], -1)
    _pull(soft, field, v, target, 1)
    recolour(conflicts, blocked, colours, v, target)


@kernel
def _anneal(
    conflicts: ConflictGraph,
    field: Floats,
    colours: Ints,
    sizes: SizeTracker,
    soft: tuple[Ints, Ints, Floats],
    hot: float,
    cold: float,
    steps: int,
    seed: int,
    stop: Ints,
) -> None:
    random = np.full(1, 1 + seed % 2_147_483_646)
    (n, k), blocked = field.shape, blockers(conflicts, colours)
    for v in range(n):
        _pull(soft, field, v, colours[v], 1)
    strain = 4 * hot  # the price of a unit of excess
    heat, cooling = hot, (cold / hot) ** (1 / steps)
    for step in range(steps):
        if stopped(stop):
            return
        heat *= cooling
        v, u = step % n, int(draw(random) * n)
        # A move that upsets the loads may be half of a swap that does not.
        a, b = colours[v], colours[u] if step // n % 2 else int(draw(random) * k)
        if a == b or blocked[v, b]:
            continue
        allowance = -heat * np.log(1 - draw(random))
        upset = shift(sizes, v, a, b)
        rise = field[v, b] - field[v, a] + strain * upset
        if rise <= allowance:
            _move(conflicts, blocked, colours, soft, field, v, b)
            continue
        if upset > 0 and colours[u] == b:
            _move(conflicts, blocked, colours, soft, field, v, b)
            rise += field[u, a] - field[u, b] + strain * shift(sizes, u, b, a)
            if rise <= allowance and not blocked[u, a]:
                _move(conflicts, blocked, colours, soft, field, u, a)
                continue
            shift(sizes, u, a, b)
            _move(conflicts, blocked, colours, soft, field, v, a)
        shift(sizes, v, b, a)
