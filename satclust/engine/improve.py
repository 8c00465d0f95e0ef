"""Lower the inertia of valid labels by moves that keep them valid.

This is both the k-means objective and the compaction of every exact answer.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from satclust import clock, parallel
from satclust.constraints.rules import Rules
from satclust.data.extent import count_clusters
from satclust.engine.effort import Effort
from satclust.engine.guide import Guide, centroids, fit_centres
from satclust.engine.loads import Loads
from satclust.engine.patch import PATCH_POINTS, Patch, affordable, clashing, lift
from satclust.engine.problem import Problem
from satclust.engine.refutation import Refuted
from satclust.engine.search import Search
from satclust.errors import TooLargeError
from satclust.graph.flow import balance
from satclust.graph.moves import descend
from satclust.native import Bools, Floats, Ints, ints
from satclust.sat.backend import GaveUp

_SMALL_TABLE = 300_000  # groups times clusters, up to which every group is kept on the board
_MAX_TABLE = 50_000_000
_MAX_FLOW = 200  # a step of flow costs the square of the clusters
_COMPACT = 1e-3  # the relative gain at which compaction stops


def improve(search: Search, extra: Rules, labels: Ints, tolerance: float) -> tuple[Ints, float]:
    """Descend from `labels` until a round gains less than `tolerance` of the inertia.

    Returns the labels, and their inertia less a constant. When time runs out it returns the
    last labels that it reached.
    """
    k = max(int(labels.max()), *search.book.rules().named, *extra.named, 0) + 1
    problem = search.problem(extra, k)
    last, rules = (labels[problem.groups.first], np.inf), problem.rules
    if problem.groups.n * k <= _MAX_TABLE or not (rules.widths or rules.loads):
        with clock.share(1):
            for reached in _Descent(problem, last[0], search).rounds(tolerance):
                last = reached
    return last[0][problem.groups.of], last[1]


def restart(search: Search, extra: Rules, count: int, tolerance: float) -> list[tuple[Ints, float]]:
    """`improve` from `count` fresh sets of centres. Starts that prove hard are left out."""
    jobs = [partial(_from_new_centres, search.fork(), extra, tolerance) for _ in range(count)]
    return [run for run in parallel.run_all(jobs, search.n_jobs) if run]


def compact(search: Search, extra: Rules, labels: Ints) -> Ints:
    """Labels that obey `extra` as `labels` does, with clusters as round as a short search finds.

    Most points do not affect a diameter, so without this they could be anywhere.
    """
    count = count_clusters(labels)
    if not search.data.sketch.shape[1] or (count > _MAX_FLOW and search.book.rules().loads):
        return labels
    runs = [improve(search, extra, labels, _COMPACT)]
    if len(labels) * count <= _SMALL_TABLE // 100 and search.method.shortcuts:
        runs += restart(search, extra + Rules(least=count, most=count), 2, _COMPACT)
    best = min(runs, key=lambda run: run[1])[0]
    return labels if np.array_equal(best, labels) else best


def _from_new_centres(search: Search, extra: Rules, tolerance: float) -> tuple[Ints, float] | None:
    with search:
        try:
            return improve(search, extra, search.find(extra, Effort(proofs=False)), tolerance)
        except (GaveUp, Refuted, TooLargeError):
            return None


class _Descent:
    """Lloyd's algorithm, with an assignment step that obeys the rules."""

    def __init__(self, problem: Problem, colours: Ints, search: Search) -> None:
        self.problem, self.colours = problem, colours
        self.rng, self.anchors = search.rng, problem.groups.of[search.working.rows]
        self.loads = Loads(problem)
        self.filled = np.bincount(colours, minlength=problem.k) > 0
        self.patch: Patch | None = None  # one that serves every round
        n, rules = problem.groups.n, problem.rules
        if not rules.widths or problem.data.n <= PATCH_POINTS // 2:
            everyone = rules.widths or rules.loads or n * problem.k <= _SMALL_TABLE
            self.patch = lift(problem, ints(np.arange(n)) if everyone else problem.linked, colours)

    def rounds(self, tolerance: float) -> Iterator[tuple[Ints, float]]:
        """Yield ever better colours. Cheap moves come first, and dearer ones when those stall."""
        groups = self.problem.groups
        centres, inertia = fit_centres(groups.means, groups.sizes, self.colours, self.problem.k)
        yield self.colours, inertia
        depth = 0
        for _ in range(300):
            if inertia <= 0 or depth > 2:
                return
            colours = self._vetted(Guide(groups, centres), depth)
            moved, value = centroids(groups.means, groups.sizes, colours, centres)
            gain = inertia - value
            if gain > 1e-12 * inertia:
                self.colours, centres, inertia = colours, moved, value
                yield colours, inertia
            depth = 0 if gain > tolerance * inertia else depth + (1 if self.patch else 3)

    def _vetted(self, guide: Guide, depth: int) -> Ints:
        """Assign, then freeze the groups whose moves upset a user's constraint, and try again."""
        problem, groups = self.problem, self.problem.groups
        frozen = np.zeros(groups.n, np.bool_)
        for _ in range(20):
            colours = self._assign(guide, frozen, depth)
            labels = colours[groups.of] if problem.rules.opaque else colours
            found = [v for c in problem.rules.opaque for v in c.violations(problem.data, labels)]
            if not found:
                return colours
            moved = np.flatnonzero(colours != self.colours)
            blamed = np.intersect1d(moved, groups.of[ints([row for v in found for row in v.rows])])
            frozen[blamed if len(blamed) else self.rng.permutation(moved)[::2]] = True
        return self.colours

    def _assign(self, guide: Guide, frozen: Bools, depth: int) -> Ints:
        colours, patch = self.colours.copy(), self.patch
        if not (patch and len(patch.nodes) == len(colours)) and not self.problem.rules.loads:
            self._move_in_bulk(guide, colours, frozen)
        patch = patch or lift(self.problem, self._restless(guide, colours), colours)
        if not len(patch.nodes):
            return colours
        cost, local = guide.cost(patch.nodes), colours[patch.nodes]
        if depth == 2:
            cost = self._with_moving_centres(cost, patch.nodes, colours)
        board = patch.board_for(self.filled & ~frozen[patch.nodes, None])
        scales = self.loads.scales(colours, patch.nodes, self.filled)
        if self.loads.kinds:
            balance(board, cost, local, scales)
        descend(board, cost, local, scales, chains=depth == 1 or not self.patch)
        colours[patch.nodes] = local
        return colours if not self.loads.excess(colours, self.filled) else self.colours

    def _with_moving_centres(self, cost: Floats, nodes: Ints, colours: Ints) -> Floats:
        """Hartigan's costs, which allow for the shift of the centres that a move causes."""
        sizes = self.problem.groups.sizes
        held = np.bincount(colours, sizes, self.problem.k)
        change = np.where(colours[nodes, None] == np.arange(len(held)), -1, 1) * sizes[nodes, None]
        return cost * held / np.maximum(held + change, 1)

    def _move_in_bulk(self, guide: Guide, colours: Ints, frozen: Bools) -> None:
        """Send each unlinked group to its nearest centre, if it fits there whoever else moves."""
        problem, groups, target = self.problem, self.problem.groups, guide.nearest
        moving = (target != colours) & ~frozen & self.filled[target]
        moving[problem.linked] = False
        if problem.rules.widths:
            arrivals = problem.by_colour(groups.rows(np.flatnonzero(moving)), target)
            residents = problem.by_colour(None, colours)
            moving[groups.of[clashing(problem, arrivals, residents)]] = False
            arrivals = [rows[moving[groups.of[rows]]] for rows in arrivals]
            moving[groups.of[clashing(problem, arrivals, arrivals)]] = False
        movers = np.flatnonzero(moving)
        left = np.bincount(colours, minlength=problem.k) - np.bincount(
            colours[movers], minlength=problem.k
        )
        for emptied in np.flatnonzero(self.filled & (left == 0)):
            movers = np.delete(movers, np.argmax(colours[movers] == emptied))
        colours[movers] = target[movers]

    def _restless(self, guide: Guide, colours: Ints) -> Ints:
        """Groups for a patch: the working set, which blocks moves, then those that want to move."""
        wanting = self.rng.permutation(np.flatnonzero(guide.nearest != colours))
        ranked = [self.anchors[:300], wanting[: PATCH_POINTS // 4]]
        if self.problem.rules.loads:
            ranked.append(self.rng.integers(len(colours), size=PATCH_POINTS // 2))
        return affordable(self.problem, np.unique(np.concatenate(ranked)))
