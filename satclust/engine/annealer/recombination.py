"""Iterated annealing for regions, which can neither jump nor pass through each other.

Two regions are dissolved and grown anew, and a short run on them and their neighbours follows.
"""

import numpy as np

from satclust import clock, thresholds
from satclust.data.extent import count_clusters
from satclust.engine.annealer.layout import Annealer
from satclust.engine.annealer.search import Heat
from satclust.native import Ints

_SWEEPS = 40  # over the groups, in a short run
_START_SWEEPS, _START_WORK = 15, 3e5  # making a start costs so many sweeps, and nanoseconds more
_STALE = 2  # failures for each region, after which any start is taken
_WANDER = 0.5  # the part of one region's cost by which a worse start is taken


def recombine(
    annealer: Annealer, colours: Ints, steps: float, heat: Heat, rng: np.random.Generator
) -> float:
    """As `Annealer.run`. Each colour must be in one piece. Large regions get a single run."""

    def run(start: Ints, near: Ints | None = None) -> float:
        length = int(sweeps * len(start if near is None else near))
        return annealer.run(start, heat.over(length), rng, near)

    sweeps, count = steps / len(colours), max(count_clusters(colours), 1)
    objective, regions = annealer.objective, annealer.regions
    assert regions is not None
    symmetric = annealer.problem.rules.symmetric and objective.symmetric
    if symmetric and sweeps > 2 * _SWEEPS and len(colours) < 2 * thresholds.LARGE_REGION * count:
        sweeps = _SWEEPS * (sweeps / _SWEEPS) ** 0.3
    value = best = run(colours)
    steps, current, stale = steps - sweeps * len(colours), colours.copy(), 0
    with clock.share(0.95):
        while steps > 1:
            steps -= _START_SWEEPS * len(colours) + _START_WORK / annealer.step_work
            if shaken := regions.shaken(current, annealer.moves, rng):
                found, steps = run(*shaken), steps - sweeps * len(shaken[1])
                stale = 0 if found < value else stale + 1
                if stale > _STALE * count and found < np.inf:
                    current, value, stale = shaken[0], found, 0
                elif found <= max(value, best + _WANDER * abs(best) / count):
                    current, value = shaken[0], found
                if found < best:
                    colours[:], best = shaken[0], found
    return best
