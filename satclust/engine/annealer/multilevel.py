"""Multilevel annealing: merge groups into blocks, anneal those, and then refine (a V-cycle).

Single moves cannot take a heavy pair to another cluster, and are slow to shift a long border. The
blocks follow the graph of `Connected` or, without one, the pairs that the objective attracts, or
else the values that it counts.
"""

from dataclasses import dataclass, replace

import numpy as np

from satclust import thresholds
from satclust.data.extent import count_clusters
from satclust.engine.annealer.layout import Annealer
from satclust.engine.annealer.recombination import recombine
from satclust.engine.annealer.regions import Regions
from satclust.engine.annealer.search import Heat
from satclust.engine.guesses import measures_in
from satclust.engine.loads import Loads
from satclust.engine.patch import everyone
from satclust.engine.problem import Contracted
from satclust.expressions.operators import weighted_sum
from satclust.graph.pieces import depths
from satclust.measures.distinct import Distinct
from satclust.native import Floats, Ints, pairs
from satclust.rules.base import Refuted

_COARSE_SHARE = 0.7  # of the work, for the coarser levels
# The factor on penalties at the finest level of smooth regions, which has to end valid. On the
# coarser levels it would keep the borders from moving.
_RIGOUR = 10.0
_SMOOTHING = 0.7  # the price of a border, in what it costs to cross one
_BAND = 5  # the steps from a border within which a cut is refined


@dataclass
class Multilevel:
    """If it is `smooth`, the borders of regions have a price too, so that they do not fray."""

    annealer: Annealer
    rng: np.random.Generator
    smooth: bool = False
    finest: bool = True

    def run(self, colours: Ints, work: float, heat: Heat) -> float:
        """As `Annealer.run`, for about so many nanoseconds."""
        groups = self.annealer.problem.groups
        arcs, weights = self._attraction()
        merging = self._to_merge(colours, arcs, weights)
        joins = _stars(len(colours), merging, self.rng) if len(merging) else self._alike(colours)
        coarse = self._coarser(colours, joins)
        if coarse is None:
            return self._run_level(colours, work, heat, arcs)
        blocks = coarse.problem.groups
        merged = groups.labels(colours, blocks.first)
        coarse_heat, fine_heat = self._heats(heat, coarse, colours, merged)
        replace(self, annealer=coarse, finest=False).run(merged, _COARSE_SHARE * work, coarse_heat)
        colours[:] = blocks.labels(merged, groups.first)
        return self._run_level(colours, (1 - _COARSE_SHARE) * work, fine_heat, arcs)

    def _heats(
        self, heat: Heat, coarse: Annealer, colours: Ints, merged: Ints
    ) -> tuple[Heat, Heat]:
        """For the coarse level and for this one. Each is relative to that level's typical move.

        Blocks are dearer to move, and at the same relative heat they would lose the whole plan.
        Where heavy pairs are merged, it is the coarse level that has the finer costs.
        """
        if self.annealer.regions:
            return heat, heat._replace(hot=max(heat.hot / 3, heat.cold))
        ratio = coarse.typical_rise(merged) / self.annealer.typical_rise(colours)
        return heat.times(min(ratio**-0.5, 1)), heat.times(min(ratio, 1))

    def _run_level(self, colours: Ints, work: float, heat: Heat, arcs: Ints) -> float:
        annealer, regions = self.annealer, self.annealer.regions
        if regions and self.smooth:
            borders = regions.borders(_SMOOTHING * annealer.typical_rise(colours))
            ties = weighted_sum([(1, annealer.ties), (1, borders)])
            parts = annealer.loads, annealer.patch, annealer.held, colours, annealer.objective
            annealer = Annealer(*parts, regions, ties)
            if self.finest:
                heat = heat._replace(rigour=_RIGOUR)
        elif regions:
            return recombine(annealer, colours, work / annealer.step_work, heat, self.rng)
        near = None
        if len(arcs) and not (regions or annealer.parts.points or annealer.parts.others):
            movable = annealer.moves.movable
            near = movable[depths(arcs, colours, _BAND)[movable] < _BAND]
            near = near if 0 < 2 * len(near) < len(movable) else None
        return annealer.run(colours, heat.over(work / annealer.step_work), self.rng, near)

    def _attraction(self) -> tuple[Ints, Floats]:
        """Pairs of groups, in both directions, with what it costs to part them."""
        from scipy.sparse import coo_array

        annealer = self.annealer
        groups = self.annealer.problem.groups
        costs = self.annealer.parts.pairs
        if annealer.regions:
            return annealer.regions.between, np.ones(len(annealer.regions.between))
        if costs is None or not annealer.mergeable or len(costs.ends) > thresholds.COARSENED_PAIRS:
            return pairs(), np.zeros(0)
        ends = groups.of[costs.ends]
        kept = (ends >= 0).all(axis=1) & (ends[:, 0] != ends[:, 1])
        graph = coo_array((costs.attraction[kept], ends[kept].T), (groups.n,) * 2)
        graph = (graph + graph.T).tocoo()
        return np.column_stack(graph.coords)[graph.data > 0], graph.data[graph.data > 0]

    def _to_merge(self, colours: Ints, arcs: Ints, weights: Floats) -> Ints:
        """The arcs along which blocks are to form."""
        annealer, count = self.annealer, count_clusters(colours)
        if not len(arcs) or annealer.problem.forms.far or not annealer.mergeable:
            return arcs[:0]
        (a, b), loose = arcs.T, ~annealer.held & (colours >= 0)
        if annealer.regions:
            loose &= ~annealer.regions.anchors
            wanted = len(colours) >= thresholds.LARGE_REGION * count
        elif len(colours) >= thresholds.LARGE_PART * count:
            sizes = annealer.problem.groups.sizes
            rating, best = weights / sizes[a] / sizes[b], np.zeros(len(colours))
            np.maximum.at(best, a, rating)
            wanted = 2 * rating > np.maximum(best[a], best[b])
        else:
            wanted = self.finest & (weights >= thresholds.HEAVY_PAIR * np.median(weights))
        return arcs[wanted & loose[a] & loose[b] & (colours[a] == colours[b])]

    def _alike(self, colours: Ints) -> Ints:
        """In half the runs, joins between the members of a cluster that share a counted value."""
        annealer, groups = self.annealer, self.annealer.problem.groups
        counted = [x for x in measures_in(annealer.objective) if isinstance(x, Distinct)]
        spatial = annealer.regions or annealer.problem.forms.far or not annealer.mergeable
        if spatial or not (self.finest and counted) or self.rng.random() < 0.5:
            return pairs()
        values = counted[self.rng.integers(len(counted))].codes[groups.first]
        loose = np.flatnonzero(~annealer.held & (colours >= 0) & (values >= 0))
        keys = values[loose].astype(np.int64) * annealer.problem.k + colours[loose]
        _, first, block = np.unique(keys, return_index=True, return_inverse=True)
        joins = np.column_stack([loose, loose[first[block]]])
        return joins[joins[:, 0] != joins[:, 1]]

    def _coarser(self, colours: Ints, added: Ints) -> Annealer | None:
        """The annealer with some pairs of groups joined, unless that gains too little."""
        own, fine = self.annealer, self.annealer.problem
        if len(added) < (0.02 if self.finest and not own.regions else 0.3) * len(colours):
            return None
        joins = pairs(np.concatenate([fine.forms.joins, fine.groups.first[added]]))
        problem = Contracted(fine.data, fine.rules, fine.k, joins=joins)
        try:
            loads = Loads(problem)
        except Refuted:  # of these blocks alone
            return None
        regions = Regions(problem, loads.tightest_weights()) if own.regions else None
        held = own.held[fine.groups.of[problem.groups.first]]
        merged = fine.groups.labels(colours, problem.groups.first)
        return Annealer(loads, everyone(problem), held, merged, own.objective, regions, own.ties)


def _stars(n: int, arcs: Ints, rng: np.random.Generator) -> Ints:
    """Pairs of a node and the leader of its block. A leader takes all of its free neighbours."""
    (a, b), priority, leader = arcs.T, rng.permutation(n), np.full(n, -1)
    for _ in range(3):
        free, leads = (leader[a] < 0) & (leader[b] < 0), leader < 0
        leads[a[free & (priority[a] < priority[b])]] = False
        leader[leads] = np.flatnonzero(leads)
        leader[a[free & leads[b]]] = b[free & leads[b]]
    alone = np.bincount(leader + 1)[leader + 1] * (leader >= 0) < 2
    leader[a[alone[a] & ~alone[b]]] = leader[b[alone[a] & ~alone[b]]]
    merged = np.flatnonzero((leader >= 0) & (leader != np.arange(n)))
    return np.column_stack([merged, leader[merged]])
