"""Annealing on a problem: its rules and an objective, laid out for the compiled search."""

from typing import Any

import numpy as np

from satclust import clock
from satclust.engine.annealer.objective import Parts, build
from satclust.engine.annealer.proposals import Neighbourhood
from satclust.engine.annealer.regions import Regions
from satclust.engine.annealer.search import BEST, TYPICAL, Schedule, State, anneal
from satclust.engine.loads import Loads
from satclust.engine.patch import Patch
from satclust.expressions.cells import EXCESS, OPERATION, RAMP, SLOPE
from satclust.expressions.network import Network
from satclust.expressions.node import Node
from satclust.expressions.operators import Constant, weighted_sum
from satclust.graph.colouring import ConflictGraph
from satclust.graph.contiguity import Contiguity
from satclust.graph.partition import Partition
from satclust.graph.sparse import Graph
from satclust.measures.total import Totals
from satclust.measures.tracking import Tracked, counts_anything
from satclust.native import Bools, Floats, Ints

FLAT = Constant(0.0)
_NEIGHBOURS = 10  # of each group, whose clusters it tries
_CHEAPEST = 4  # and its cheapest clusters, that it tries too
_SWAPPED = 60  # groups in a region, up to which two of them are likely to be able to swap
_SPREAD_OUT = 8, 12  # the clusters from which, and the columns up to which, neighbours pay


class Annealer:
    """Anneals the groups of a patch under the rules that are tracked. It ignores the others.

    `ties` is added to the objective, but suggests no moves. The guide is fitted to `colours`.
    """

    def __init__(
        self,
        loads: Loads,
        patch: Patch,
        held: Bools,
        colours: Ints,
        objective: Node,
        regions: Regions | None,
        ties: Node = FLAT,
    ) -> None:
        self.loads, self.problem, self.patch = loads, loads.problem, patch
        self.held, self.regions, self.objective, self.ties = held, regions, objective, ties
        problem = self.problem
        network = Network(
            problem.groups, problem.k, problem.shape._replace(least=int(loads.counts[0]))
        )
        self.parts = Parts.of(weighted_sum([(1.0, objective), (1.0, ties)]))
        outputs = build(network, self.parts, problem.groups.labels(colours))
        self._staged = not counts_anything(network)
        #: Whether it serves for a run from other colours too.
        self.reusable = outputs[0] is outputs[1] and len(patch.nodes) == len(colours)
        self._weights = [weights for weights, _ in network.tracked[Totals]]
        self._penalise(network)
        clock.check()
        self._counts = counts_anything(network)
        self._cells, self._measures = network.finish(*outputs), Tracked.of(network)
        clock.check()
        self.moves = self._neighbourhood()
        if not self.moves.swaps:  # which alone need each group's sum in its own cluster
            self._measures = self._measures._replace(
                dense=self._measures.dense._replace(own=np.zeros(0))
            )
        self._contiguity = regions.contiguity if regions else Contiguity.none()

    @property
    def mergeable(self) -> bool:
        """Whether larger groups would make a step quicker, and leave the objective as it is."""
        return not (len(self._measures.dense.feeds) or len(self._measures.service.firsts))

    def _penalise(self, network: Network) -> None:
        problem, needed = self.problem, self.loads.needed
        if needed.any():
            limits = 1.0 * needed, np.full(problem.k, np.inf)
            network.limit(Totals, np.ones(problem.groups.n), *limits, needed)
        for kind in self.loads.kinds:
            weights, low, high = (each / kind.unit for each in kind)
            network.limit(Totals, weights, low, high, needed)
        for rule in problem.rules.checked.batched:
            if rule.tracked:
                rule.penalise(network)

    @property
    def step_work(self) -> float:
        """About the nanoseconds that one step takes."""
        measures, n, k = self._measures, self.problem.groups.n, self.problem.k
        lists = (
            measures.totals.firsts,
            measures.values.firsts,
            measures.atoms.feeds,
            measures.inner.firsts,
        )
        cells = np.count_nonzero(self._cells.table[:, OPERATION] > EXCESS) / max(k, n / 2, 1)
        by_cluster = np.count_nonzero(self._cells.table[:, OPERATION] == RAMP) / k
        scans = len(self.patch.graph.neighbours) / max(len(self.patch.nodes), 1) / 4
        scans += len(measures.dense.own) + n * len(measures.dense.feeds) / 5
        scans += 6 * n / k * (len(measures.service.firsts) + len(measures.widths.firsts))
        work = 120 + 15 * sum(map(len, lists)) / n + 6 * measures.moments.sums.shape[1] + scans
        work += 15 * min(cells, 100) + 100 * min(by_cluster, 10)
        if self.regions:  # a step inside a region ends at once
            return 15 + work * min(1, 2 * (self.problem.most / n) ** 0.5)
        return work

    def run(self, colours: Ints, schedule: Schedule, seed: int, only: Ints | None = None) -> float:
        """Change `colours` to the best valid ones that it meets, and return their objective.

        If there are none, that is infinite and they are the last. It may visit `only` some groups.
        """
        moves = self.moves if only is None else self.moves._replace(movable=only)
        if not len(moves.movable):
            return np.inf
        state = self._search(moves, colours, schedule, seed)
        found = state.best if state.figures[BEST] < np.inf else state.partition.colours
        colours[:] = np.where(found == self.problem.k, -1, found)
        return float(state.figures[BEST])

    def typical_rise(self, colours: Ints) -> float:
        """About what a move that is worth trying changes in the objective."""
        if not len(self.moves.movable):
            return 1.0
        return float(self._search(self.moves, colours, Schedule(0, 1, 1), 1).figures[TYPICAL])

    def _search(self, moves: Neighbourhood, colours: Ints, schedule: Schedule, seed: int) -> State:
        groups = self.problem.groups
        state = State(
            Partition.unplaced(groups.sizes, self.problem.k),
            self._cells.fresh(),
            self._measures.fresh(),
            moves,
            self._contiguity,
            self._staged,
            self._counts,
            colours.copy(),
            np.zeros(groups.n + 1, np.int32),
            np.zeros(groups.n, np.bool_),
            np.array([np.inf, 0.0, 0.0, 0.0]),
            np.full(1, seed),
        )
        anneal(state, colours.astype(np.int64), schedule, self.step_work)
        return state

    def _hints(self) -> tuple[Ints, float]:
        """Pairs of a group and a group or a cluster that it may well join, and their share."""
        measures, problem = self._measures, self.problem
        if self.regions:
            fixed = self.loads.counts[0] == self.loads.counts[-1] and not problem.spare
            return self.regions.between, 0.999 if fixed else 0.9
        atoms, inner, moments = measures.atoms, measures.inner, measures.moments
        hints = [
            _listed(atoms.start, atoms.others)[self._attracting()],
            _listed(inner.start, inner.others),
        ]
        (many, flat), own = _SPREAD_OUT, self.ties is FLAT
        spatial = own and problem.k >= many and 0 < moments.sums.shape[1] <= flat
        if len(measures.service.firsts) or spatial:
            means = moments.moments / np.maximum(moments.mass[:1].T, 1e-300) if spatial else None
            hints.append(_nearest(means, measures.service.distances))
            return np.concatenate(hints), 0.7 if len(self.loads.kinds) > 2 else 0.95
        if own and len(measures.tables.feeds) and not len(measures.dense.feeds):
            hints.append(_cheapest(measures.tables.costs[0, :, :-1]))
        elif unequal := [each for each in self._weights if len(np.unique(each)) > 2]:
            # A swap of two groups with nearly equal weights makes a fine adjustment.
            scaled = np.column_stack([each / each.std() for each in unequal[:flat]])
            return np.concatenate([*hints, _nearest(scaled, None)]), 0.5
        return np.concatenate(hints), 0.7

    def _attracting(self) -> Bools:
        """The atoms that lower the objective by being true, or that add to some other sum."""
        atoms = self._measures.atoms
        slopes = self._cells.table[atoms.feeds, SLOPE]
        return np.where(slopes != 0, slopes, -1) * (atoms.joined - atoms.parted) < 0

    def _neighbourhood(self) -> Neighbourhood:
        problem, patch, held, n = self.problem, self.patch, self.held, self.problem.groups.n
        slot = np.full(n, -1, np.int32)
        slot[patch.nodes] = np.where(held[patch.nodes], -1, np.arange(len(patch.nodes)))
        allowed = patch.allowed if patch.allowed.strides[0] else patch.allowed[:0]
        any_pair = self.parts.pairs.any_pair if self.parts.pairs else 0.0
        swaps = bool(
            len(self._cells.roots) or problem.spare or (self.parts.others and not self._staged)
        )
        if self.regions and n > _SWAPPED * problem.most:
            swaps = False
        hints, guided = self._hints()
        if by_table := bool(len(self._measures.dense.feeds) and not self.regions):
            guided = 0.5 if swaps else 0.95
        start, order = Graph.by_key(hints[:, 0], n)
        return Neighbourhood(
            nodes=patch.nodes.astype(np.int64),
            slot=slot,
            conflicts=ConflictGraph.of(patch.graph, allowed, patch.own),
            movable=patch.nodes[~held[patch.nodes]].astype(np.int64),
            optional=problem.optional,
            start=start,
            hints=hints[order, 1].astype(np.int64),
            guided=guided,
            least=int(self.loads.counts[0]),
            most=int(self.loads.counts[-1]),
            spare=problem.spare,
            swaps=swaps,
            by_table=by_table,
            any_pair=float(any_pair),
            signature=self._signatures(),
            scratch=np.zeros(problem.k + 1),
        )

    def _signatures(self) -> Floats:
        totals, values, n = self._measures.totals, self._measures.values, self.problem.groups.n
        codes = np.cos(totals.firsts) * totals.weights, np.cos(0.618 * values.values) * values.rows
        owners = (_listed(each.start, each.firsts)[:, 0] for each in (totals, values))
        return np.sum(
            [np.bincount(*each, n) for each in zip(owners, codes, strict=True)], axis=0, dtype=float
        )


def _listed(start: Ints, items: Ints) -> Ints:
    """Lists by group, as pairs."""
    counts = np.diff(start)
    return np.column_stack([np.repeat(np.arange(len(counts)), counts), items])


def _nearest(x: Floats | None, distances: Any) -> Ints:
    from scipy.spatial import KDTree

    n = len(distances[0] if x is None else x)
    count = min(_NEIGHBOURS + 1, n)
    if x is None:
        near = np.argpartition(distances[0], count - 1)[:, :count]
    else:
        near = KDTree(x).query(x, range(1, count + 1))[1]
    listed = _listed(np.arange(n + 1) * count, near.ravel())
    return listed[listed[:, 0] != listed[:, 1]]


def _cheapest(table: Floats) -> Ints:
    count = min(_CHEAPEST, table.shape[1])
    colours = np.argpartition(table, count - 1)[:, :count]
    return _listed(np.arange(len(colours) + 1) * count, -1 - colours.ravel())
