"""Annealing on a problem: its rules and an objective, laid out for the compiled search."""

from functools import cached_property
from typing import Any

import numpy as np

from satclust import clock
from satclust.engine.annealer.objective import Parts, build
from satclust.engine.annealer.proposals import Neighbourhood
from satclust.engine.annealer.regions import Regions, keep_connected
from satclust.engine.annealer.search import BEST, TYPICAL, Schedule, State, anneal
from satclust.engine.loads import Loads
from satclust.engine.patch import Patch
from satclust.engine.problem import Contracted
from satclust.expressions.cells import EXCESS, OPERATION, RAMP, SLOPE
from satclust.expressions.network import Network
from satclust.expressions.node import Node
from satclust.expressions.operators import Constant, weighted_sum
from satclust.graph.colouring import ConflictGraph
from satclust.graph.partition import Partition
from satclust.graph.sparse import Graph
from satclust.measures.chosen import Tables
from satclust.measures.dense import Closeness, PairTables
from satclust.measures.diameter import Widths
from satclust.measures.distinct import ValueCounts
from satclust.measures.indicators import Atoms
from satclust.measures.inertia import Moments
from satclust.measures.medoids import Service
from satclust.measures.pairs import InnerPairs
from satclust.measures.total import Totals
from satclust.measures.tracking import Measures, counts_anything
from satclust.native import Bools, Floats, Ints, pairs
from satclust.references import Calls

FLAT = Constant(0.0)
_NEIGHBOURS = 10  # of each group, whose clusters it tries
_CHEAPEST = 4  # and its cheapest clusters, that it tries too
_SWAPPED = 60  # groups in a region, up to which two of them are likely to be able to swap
# What any violation counts for, in typical moves. A small amount lets weights act as prices.
# Regions can pass a surplus only to their neighbours, and do better with few violations.
_LEAST_VIOLATION, _LEAST_ON_A_MAP = 0.03, 0.3
_MOST_WEIGHTS = 12  # kinds of weight by which partners for swaps are chosen
_ALIKE = 60  # groups that are most like each, with which a swap changes an imbalance least
_COMPARED = 1e8  # pairs of groups times features, up to which those are found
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
        outputs = build(network, self.parts, problem.groups.labels(colours.clip(min=-1)))
        self._staged = not counts_anything(network)
        #: Whether the guide has stand-ins.
        self.smoothed = outputs[0] is not outputs[1]
        #: Whether the annealer serves for a run from other colours too.
        self.reusable = not self.smoothed and len(patch.nodes) == len(colours)
        self._penalise(network)
        totals = {weights.tobytes(): weights for weights, _ in network.tracked[Totals]}
        self._unequal = [each for each in totals.values() if len(np.unique(each)) > 3]
        clock.check()
        self._counts = counts_anything(network)
        self._cells = network.finish(*outputs, _LEAST_ON_A_MAP if regions else _LEAST_VIOLATION)
        self._measures = Measures(network)
        clock.check()
        self.moves = self._neighbourhood()
        if not (self.moves.swaps and self.moves.by_table):  # which alone need `own`
            self._measures[PairTables] = self._measures[PairTables]._replace(own=np.zeros(0))

    @property
    def mergeable(self) -> bool:
        """Whether larger groups would make a step quicker, and leave the objective as it is."""
        dense = any(isinstance(leaf, Closeness) for leaf in self.objective.leaves())
        return not (dense or Service in self._measures.used)

    @property
    def gathers(self) -> bool:
        """Whether most groups are under a rule that wants them with some other."""
        atoms = self._measures[Atoms]
        ruled = self._cells.root_of[atoms.feeds] >= 0
        return bool(np.count_nonzero(ruled & (atoms.others >= 0)) > 2 * self.problem.groups.n)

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

    @cached_property
    def step_work(self) -> float:
        """About the nanoseconds that one step takes."""
        measures, n, k = self._measures, self.problem.groups.n, self.problem.k
        lists = (
            measures[Totals].firsts,
            measures[ValueCounts].firsts,
            measures[Atoms].feeds,
            measures[InnerPairs].firsts,
        )
        cells = np.count_nonzero(self._cells.table[:, OPERATION] > EXCESS) / max(k, n / 2, 1)
        by_cluster = np.count_nonzero(self._cells.table[:, OPERATION] == RAMP) / k
        scans = len(self.patch.graph.neighbours) / max(len(self.patch.nodes), 1) / 4
        scans += len(measures[PairTables].own)
        scans += n * len(measures[PairTables].feeds) / (5 if self.moves.by_table else 15)
        scans += 6 * n / k * (len(measures[Service].firsts) + len(measures[Widths].firsts))
        work = 120 + 15 * sum(map(len, lists)) / n + 6 * measures[Moments].sums.shape[1] + scans
        work += 15 * min(cells, 100) + 100 * min(by_cluster, 10)
        if self.regions:  # a step inside a region ends at once
            return 15 + work * min(1, 2 * (self.problem.most / n) ** 0.5)
        return work

    def run(
        self, colours: Ints, schedule: Schedule, rng: np.random.Generator, only: Ints | None = None
    ) -> float:
        """Change `colours` to the best valid ones that it meets, and return their objective.

        If there are none, that is infinite and they are the last. It may visit `only` some groups.
        Those that are `OPEN` are first placed greedily, in that order.
        """
        moves = self.moves if only is None else self.moves._replace(movable=only)
        if not len(moves.movable):
            return np.inf
        state = self._search(moves, colours, schedule, int(rng.integers(1, 2**31 - 1)))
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
        partition, cells = Partition.unplaced(groups.sizes, self.problem.k), self._cells.fresh()
        if PairTables in self._measures.used and not schedule.first_valid:
            # A sum over all pairs grows with the square of a size, and would outrun a linear
            # penalty. The square gains 0.9% on CCPLIB's instance RanReal480.
            cells = cells._replace(curvature=1.0)
        tracked, states = self._measures.fresh(cells, partition)
        vetoes = [(keep_connected, self.regions.contiguity.fresh())] if self.regions else []
        state = State(
            partition,
            cells,
            tracked,
            states.get(PairTables, self._measures[PairTables]),
            self._measures[Atoms],
            moves._replace(scratch=moves.scratch.copy()),
            Calls(vetoes, cells, partition, 0, 0, 0),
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
        atoms, inner, moments = measures[Atoms], measures[InnerPairs], measures[Moments]
        hints = [
            _listed(atoms.start, atoms.others)[self._attracting()],
            _listed(inner.start, inner.others),
        ]
        (many, flat), own = _SPREAD_OUT, self.ties is FLAT
        spatial = own and problem.k >= many and 0 < moments.sums.shape[1] <= flat
        spatial = spatial and not self._balances
        if len(measures[Service].firsts) or spatial:
            means = moments.moments / np.maximum(moments.mass[:1].T, 1e-300) if spatial else None
            hints.append(_nearest(means, measures[Service].distances))
            return np.concatenate(hints), 0.7 if len(self.loads.kinds) > 2 else 0.95
        priced = own and len(measures[Tables].feeds) and not len(measures[PairTables].feeds)
        costs = measures[Tables].costs[0, :, :-1] if priced else None
        if 2 * problem.choices() < problem.groups.n * problem.k:  # most random moves are barred
            return np.concatenate([*hints, _allowed(problem, costs)]), 0.9
        if costs is not None:
            hints.append(_cheapest(costs, _CHEAPEST))
        return np.concatenate(hints), 0.7

    @property
    def _balances(self) -> bool:
        """Whether its moments are those of an imbalance, and not of an inertia."""
        return Moments in self._measures.used and not self._measures[Moments].squares.any()

    def _partners(self) -> Ints:
        """Pairs of groups of nearly equal weights, whose swap makes a fine adjustment."""
        unequal, moments = self._unequal[:_MOST_WEIGHTS], self._measures[Moments]
        if self._balances and moments.moments.size * len(moments.moments) <= _COMPARED:
            from scipy.spatial.distance import cdist

            distances = cdist(moments.moments, moments.moments)
            return _nearest(None, distances[None], _ALIKE)
        if len(unequal) == 1:
            return _near_in_rank(unequal[0])
        if not unequal:
            return pairs()
        return _nearest(np.column_stack([each / each.std() for each in unequal]), None)

    def _attracting(self) -> Bools:
        """The atoms that lower the objective by being true, or that add to some other sum."""
        atoms = self._measures[Atoms]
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
        # The best swap takes a scan of all the groups, which pays only if it can keep the limits.
        by_table = PairTables in self._measures.used and not (self.regions or self._unequal)
        if by_table:
            guided = 0.5 if swaps else 0.95
        partners = pairs() if self.regions or len(hints) >= 2 * n else self._partners()
        guided, hints = 0.5 if len(partners) else guided, np.concatenate([partners, hints])
        start, order = Graph.by_key(hints[:, 0], n)
        return Neighbourhood(
            nodes=patch.nodes.astype(np.int64),
            slot=slot,
            conflicts=ConflictGraph.of(patch.graph, allowed, patch.own),
            movable=patch.nodes[~held[patch.nodes]].astype(np.int64),
            optional=problem.optional,
            start=start,
            hints=hints[order, 1].astype(np.int64),
            partners=order < len(partners),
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
        totals = self._measures[Totals]
        values = self._measures[ValueCounts]
        n = self.problem.groups.n
        codes = np.cos(totals.firsts) * totals.weights, np.cos(0.618 * values.values) * values.rows
        owners = (_listed(each.start, each.firsts)[:, 0] for each in (totals, values))
        return np.sum(
            [np.bincount(*each, n) for each in zip(owners, codes, strict=True)], axis=0, dtype=float
        )


def _listed(start: Ints, items: Ints) -> Ints:
    """Lists by group, as pairs."""
    counts = np.diff(start)
    return np.column_stack([np.repeat(np.arange(len(counts)), counts), items])


def _nearest(x: Floats | None, distances: Any, count: int = _NEIGHBOURS) -> Ints:
    from scipy.spatial import KDTree

    n = len(distances[0] if x is None else x)
    count = min(count + 1, n)
    if x is None:
        near = np.argpartition(distances[0], count - 1)[:, :count]
    else:
        near = KDTree(x).query(x, range(1, count + 1))[1]
    listed = _listed(np.arange(n + 1) * count, near.ravel())
    return listed[listed[:, 0] != listed[:, 1]]


def _near_in_rank(weights: Floats) -> Ints:
    """For each group, some that are lighter and some that are heavier, by ever more."""
    order, rng = np.argsort(weights, kind="stable"), np.random.default_rng(0)
    ranked, n = weights[order], len(weights)
    below, above = (np.searchsorted(ranked, weights, side)[:, None] for side in ("left", "right"))
    ties = np.maximum(above - below, 1)
    reach = ties * (np.maximum(n / 4 / ties, 2) ** np.linspace(0, 1, _NEIGHBOURS))
    steps = (reach * rng.random(reach.shape)).astype(int)
    near = order[np.hstack([below - 1 - steps, above + steps]).clip(0, n - 1)]
    return _listed(np.arange(n + 1) * near.shape[1], near.ravel())


def _cheapest(table: Floats, count: int) -> Ints:
    count = min(count, table.shape[1])
    colours = np.argpartition(table, count - 1)[:, :count]
    return _listed(np.arange(len(colours) + 1) * count, -1 - colours.ravel())


def _allowed(problem: Contracted, costs: Floats | None) -> Ints:
    """The clusters that each group may have, with those that `costs` favour once more."""
    allowed = problem.allowed(np.arange(problem.groups.n))
    groups, colours = np.nonzero(allowed)
    found = np.column_stack([groups, -1 - colours])
    if costs is None:
        return found
    cheap = _cheapest(np.where(allowed, costs, np.inf), _CHEAPEST)
    return np.concatenate([found, cheap[allowed[cheap[:, 0], -1 - cheap[:, 1]]]])
