"""Local search that swaps one centre for another (FasterPAM: Schubert and Rousseeuw, 2021).

Each local optimum is then perturbed by moving a few centres at random, as in the variable
neighbourhood search of Hansen and Mladenovic (1997).
"""

import numpy as np

from satclust import clock
from satclust.native import Floats, Ints, draw, kernel, leaf, stopped


def swap_centres(
    distances: Floats, weights: Floats, centres: Ints, steps: float, seed: int
) -> tuple[Ints, float]:
    """Better centres and their cost: the nearest local optimum, and then more for some `steps`."""
    best, cost = np.array(centres, np.int64), np.full(1, np.inf)
    with clock.share(0.9):  # `best` is kept up to date
        work = steps + 5 * distances.size
        clock.run(_search, distances, weights, best, cost, float(steps), seed, work=work)
    return best, float(weights @ distances[best].min(axis=0))


@leaf
def _serve(distances: Floats, centres: Ints, i: int, near: Ints, gaps: Floats) -> None:
    """Find the nearest two centres of point i."""
    gaps[0, i] = gaps[1, i] = np.inf
    for c in range(len(centres)):
        _consider(distances[i, centres[c]], c, i, near, gaps)


@leaf
def _consider(distance: float, c: int, i: int, near: Ints, gaps: Floats) -> None:
    if distance < gaps[0, i]:
        near[1, i], gaps[1, i], near[0, i], gaps[0, i] = near[0, i], gaps[0, i], c, distance
    elif distance < gaps[1, i]:
        near[1, i], gaps[1, i] = c, distance


@leaf
def _replace(distances: Floats, centres: Ints, c: int, new: int, near: Ints, gaps: Floats) -> None:
    centres[c] = new
    for i in range(len(distances)):
        if near[0, i] == c or near[1, i] == c:
            _serve(distances, centres, i, near, gaps)
        else:
            _consider(distances[new, i], c, i, near, gaps)


@kernel
def _search(
    distances: Floats,
    weights: Floats,
    best: Ints,
    least: Floats,
    steps: float,
    seed: int,
    stop: Ints,
) -> None:
    n, k, random, centres = len(distances), len(best), np.full(1, seed), best.copy()
    near, gaps = np.zeros((2, n), np.int64), np.empty((2, n))
    losses, changes, new, kicks = np.empty(k), np.empty(k), 0, 0
    for i in range(n):
        _serve(distances, centres, i, near, gaps)
    while True:
        quiet = 0
        while quiet < n and not stopped(stop):
            if not quiet:
                losses[:], cost = 0.0, 0.0
                for i in range(n):
                    losses[near[0, i]] += weights[i] * (gaps[1, i] - gaps[0, i])
                    cost += weights[i] * gaps[0, i]
            quiet, new, gain, steps = quiet + 1, (new + 1) % n, 0.0, steps - n - k
            changes[:] = losses
            for i in range(n):
                if distances[new, i] < gaps[1, i]:
                    gain += weights[i] * max(gaps[0, i] - distances[new, i], 0.0)
                    changes[near[0, i]] -= weights[i] * (
                        gaps[1, i] - max(distances[new, i], gaps[0, i])
                    )
            c = int(changes.argmin())
            if changes[c] - gain < -1e-12 * (cost + losses[c]):  # or rounding could cycle
                _replace(distances, centres, c, new, near, gaps)
                quiet = 0
        cost = (weights * gaps[0]).sum()
        if cost <= least[0]:
            best[:], least[0] = centres, cost
        if steps < 0 or stopped(stop):
            return
        for c in range(k):
            if centres[c] != best[c]:
                _replace(distances, centres, c, best[c], near, gaps)
        kicks = kicks % min(k, 12) + 1
        for _ in range(kicks):
            i = int(draw(random) * n)
            if gaps[0, i] > 0:
                _replace(distances, centres, int(draw(random) * k), i, near, gaps)
