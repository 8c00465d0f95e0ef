"""Annealing where each cluster is a region, which can neither jump nor pass through another.

Small regions are drawn anew, two at a time, for many short runs. Large ones are annealed in blocks,
and then in ever smaller ones, since a border takes too long to travel a point at a time.
"""

from dataclasses import dataclass

import numpy as np

from satclust import clock
from satclust.data.extent import count_clusters
from satclust.engine.annealer.layout import Annealer
from satclust.engine.annealer.regions import Regions
from satclust.engine.annealer.search import Schedule
from satclust.engine.loads import Loads
from satclust.engine.patch import everyone
from satclust.expressions.operators import weighted_sum
from satclust.native import Ints
from satclust.rules.base import Refuted

LARGE_REGION = 250  # groups in one, from which they are merged in blocks
_SWEEPS, _SHAKING = 40, 15  # over the groups: in a short run, and what a new start is worth
_RIGOUR = 10.0  # under stiffer prices borders barely move, and under weaker ones they fray
_SMOOTHING = 0.7  # the price of a border, in what it costs to cross one
_STALE = 2  # failures for each region, after which any start is taken
_WANDER = 0.5  # the part of one region's cost by which a worse start is taken


@dataclass
class RegionalAnnealing:
    """If it is `smooth`, borders have a price as well, so that they do not grow ragged."""

    annealer: Annealer
    rng: np.random.Generator
    smooth: bool = False

    def run(self, colours: Ints, work: float, heat: tuple[float, float]) -> float:
        """As `Annealer.run`, for about so many nanoseconds. Each colour must be in one piece."""
        annealer, (hot, cold) = self.annealer, heat
        if coarse := self._coarser(colours):
            blocks = coarse.annealer.problem.groups
            merged = annealer.problem.groups.labels(colours, blocks.first)
            coarse.run(merged, 0.7 * work, heat)
            colours[:] = blocks.labels(merged, annealer.problem.groups.first)
            work, hot = 0.3 * work, max(hot / 3, cold)
        if self.smooth:
            borders = self._regions.borders(_SMOOTHING * annealer.typical_rise(colours))
            parts = annealer.loads, annealer.patch, annealer.held, colours, annealer.objective
            annealer = Annealer(
                *parts, self._regions, weighted_sum([(1, annealer.ties), (1, borders)])
            )
        return self._recombine(annealer, colours, work / annealer.step_work, (hot, cold))

    @property
    def _regions(self) -> Regions:
        assert self.annealer.regions is not None
        return self.annealer.regions

    def _coarser(self, colours: Ints) -> "RegionalAnnealing | None":
        own, fine = self.annealer, self.annealer.problem
        if len(colours) < LARGE_REGION * count_clusters(colours) or fine.forms.far:
            return None
        problem = self._regions.coarser(colours, own.held, self.rng)
        if not own.mergeable or problem.groups.n > 0.7 * len(colours):
            return None
        try:
            loads = Loads(problem)
        except Refuted:  # of these blocks alone
            return None
        held, regions = (
            own.held[fine.groups.of[problem.groups.first]],
            Regions(problem, loads.tightest_weights()),
        )
        merged = fine.groups.labels(colours, problem.groups.first)
        return RegionalAnnealing(
            Annealer(loads, everyone(problem), held, merged, own.objective, regions, own.ties),
            self.rng,
            self.smooth,
        )

    def _recombine(
        self, annealer: Annealer, colours: Ints, steps: float, heat: tuple[float, float]
    ) -> float:
        def run(start: Ints, near: Ints | None = None) -> float:
            schedule = Schedule(
                int(sweeps * len(start if near is None else near)),
                *heat,
                rigour=_RIGOUR if self.smooth else 1.0,
            )
            return annealer.run(start, schedule, int(self.rng.integers(1, 2**31 - 1)), near)

        sweeps, count = steps / len(colours), max(count_clusters(colours), 1)
        objective = annealer.objective
        nameless = annealer.problem.rules.symmetric and objective.anonymous and not objective.named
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
                steps -= _SHAKING * len(colours) + 3e5 / annealer.step_work
                if shaken := self._regions.shaken(current, annealer.moves, self.rng):
                    found, steps = run(*shaken), steps - sweeps * len(shaken[1])
                    stale = 0 if found < value else stale + 1
                    leave = stale > _STALE * count and found < np.inf
                    if leave or found <= max(value, best + _WANDER * abs(best) / count):
                        stale *= not leave
                        current, value = shaken[0], found
                    if found < best:
                        colours[:], best = shaken[0], found
        return best
