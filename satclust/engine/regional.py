"""Annealing where each cluster is a region, which can neither jump nor pass through another.

Small regions are drawn anew, two at a time, for many short runs. Large ones are annealed in blocks,
and then in ever smaller ones, since a border takes too long to travel a point at a time.
"""

from dataclasses import dataclass

import numpy as np

from satclust import clock
from satclust.data.extent import count_clusters
from satclust.engine.annealing import Annealing
from satclust.engine.loads import Loads
from satclust.engine.patch import everyone
from satclust.engine.regions import Regions
from satclust.graph.annealing.search import Schedule
from satclust.native import Ints
from satclust.rules.base import Refuted

LARGE_REGION = 250  # groups in one, from which they are merged in blocks
_SWEEPS, _SHAKING = 40, 15  # over the groups: in a short run, and what a new start is worth
_RIGOUR = 10.0  # under stiffer prices borders barely move, and under weaker ones they fray
_STALE = 2  # failures for each region, after which any start is taken
_WANDER = 0.5  # the part of one region's cost by which a worse start is taken


@dataclass
class RegionalAnnealing:
    """If it is `smooth`, borders have a price as well, so that they do not grow ragged."""

    annealing: Annealing
    rng: np.random.Generator
    smooth: bool = False

    def run(self, colours: Ints, work: float, heat: tuple[float, float]) -> float:
        """As `Annealing.run`, for about so many nanoseconds. Each colour must be in one piece."""
        annealing, (hot, cold) = self.annealing, heat
        if coarse := self._coarser(colours):
            blocks = coarse.annealing.problem.groups
            merged = annealing.problem.groups.labels(colours, blocks.first)
            coarse.run(merged, 0.7 * work, heat)
            colours[:] = blocks.labels(merged, annealing.problem.groups.first)
            work, hot = 0.3 * work, max(hot / 3, cold)
        if self.smooth:
            terms = self._regions.smoothed(annealing.terms, colours)
            annealing = Annealing(
                annealing.loads, annealing.patch, annealing.held, terms, self._regions
            )
        return self._recombine(annealing, colours, work / annealing.step_work, (hot, cold))

    @property
    def _regions(self) -> Regions:
        assert self.annealing.regions is not None
        return self.annealing.regions

    def _coarser(self, colours: Ints) -> "RegionalAnnealing | None":
        own, fine = self.annealing, self.annealing.problem
        if len(colours) < LARGE_REGION * count_clusters(colours) or fine.forms.far:
            return None
        problem = self._regions.coarser(colours, own.held, self.rng)
        terms = own.terms.merged(problem.groups.of[fine.groups.first])
        if terms is None or problem.groups.n > 0.7 * len(colours):
            return None
        try:
            loads = Loads(problem)
        except Refuted:  # of these blocks alone
            return None
        held, regions = (
            own.held[fine.groups.of[problem.groups.first]],
            Regions(problem, loads.tightest_weights()),
        )
        return RegionalAnnealing(
            Annealing(loads, everyone(problem), held, terms, regions), self.rng, self.smooth
        )

    def _recombine(
        self, annealing: Annealing, colours: Ints, steps: float, heat: tuple[float, float]
    ) -> float:
        def run(start: Ints, near: Ints | None = None) -> float:
            schedule = Schedule(
                int(sweeps * len(start if near is None else near)),
                *heat,
                rigour=_RIGOUR if self.smooth else 1.0,
            )
            return annealing.run(start, schedule, int(self.rng.integers(1, 2**31 - 1)), near)

        sweeps, count = steps / len(colours), max(count_clusters(colours), 1)
        nameless = annealing.problem.rules.symmetric and annealing.terms.table is None
        if (
            nameless
            and sweeps > 2 * _SWEEPS
            and len(colours) < 2 * LARGE_REGION * count
            and not self.smooth
        ):
            sweeps = _SWEEPS * (sweeps / _SWEEPS) ** 0.3
        value = best = run(colours)
        steps, current, stale = steps - sweeps * len(colours), colours.copy(), 0
        with clock.share(0.95):
            while steps > 1:
                steps -= _SHAKING * len(colours) + 3e5 / annealing.step_work
                if shaken := self._regions.shaken(current, annealing.freedom, self.rng):
                    found, steps = run(*shaken), steps - sweeps * len(shaken[1])
                    stale = 0 if found < value else stale + 1
                    leave = stale > _STALE * count and found < np.inf
                    if leave or found <= max(value, best + _WANDER * abs(best) / count):
                        stale *= not leave
                        current, value = shaken[0], found
                    if found < best:
                        colours[:], best = shaken[0], found
        return best
