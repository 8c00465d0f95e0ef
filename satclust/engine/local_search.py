"""Lloyd's method under rules: it changes colours to meet the sizes and to lower a priced cost.

Its operators are compiled loops that see only arrays: single moves, Kempe chains, cycles of moves
by flow, and moves and swaps under multipliers. Checked rules are asked after each round. What
those operators cannot repair goes to the annealer.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from satclust import clock, parallel, thresholds
from satclust.costs.base import Cost, Prices
from satclust.data.extent import count_clusters
from satclust.effort import Effort
from satclust.engine.annealer.layout import FLAT, Annealer
from satclust.engine.annealer.multilevel import Multilevel
from satclust.engine.annealer.regions import Regions
from satclust.engine.annealer.search import OPEN, Heat, Schedule
from satclust.engine.loads import Loads, split_until
from satclust.engine.patch import PATCH_POINTS, Patch, affordable, clashing, everyone, lift
from satclust.engine.problem import Contracted
from satclust.expressions.node import Node
from satclust.expressions.operators import Constant
from satclust.graph.colouring import ConflictGraph
from satclust.graph.flow import balance
from satclust.graph.moves import SizeTracker, descend
from satclust.graph.multipliers import Options, best_options, rebalance
from satclust.measures.chosen import PointCosts
from satclust.native import Bools, Floats, Ints, ints

_SMALL_TABLE = 300_000  # groups times colours, up to which one patch holds every group
_DENSE_TABLE = 5_000_000  # and up to which an operator may have every price at once
_FLOW_COLOURS = 32  # a step of flow costs their cube
_SHAPING = 1.5e5  # nanoseconds for each group, in which large regions get their first shape
# The last temperature of a repair, over the first. Fitting weights takes a low one, and gathering
# linked points a high one.
_COOLING, _GATHERING = 0.003, 0.4
_BRIEF_REPAIR = 100  # steps for each group in the first run of one, which is usually enough
_AFTER_GREEDY = 2e4  # nanoseconds for each group, to repair what a greedy start breaks
_OPTIONS = 12  # colours that each group considers under multipliers


class Subproblem(NamedTuple):
    """What an operator works on: some groups, while all the others stay where they are."""

    conflicts: ConflictGraph
    prices: Floats
    colours: Ints
    sizes: SizeTracker


class LocalSearch:
    """Moves the groups of a problem, but for the `held` ones, and never breaks a pairwise rule.

    `anchors` are groups that are known to block many moves.
    """

    def __init__(
        self,
        problem: Contracted,
        rng: np.random.Generator,
        held: Ints | None = None,
        anchors: Ints | None = None,
    ) -> None:
        self.problem, self.rng, self.loads = problem, rng, Loads(problem)
        self.anchors = ints([]) if anchors is None else anchors
        self.held = np.zeros(problem.groups.n, np.bool_)
        self.held[ints([]) if held is None else held] = True
        self._laid_out: Annealer | None = None
        self._slowness = 1.6  # the time that annealing takes, over the time that it should
        self._multipliers = np.zeros((problem.k, len(self.loads.kinds) + 1))

    @property
    def smoothed(self) -> bool:
        """Whether the last run of annealing followed stand-ins for flat terms."""
        return self._laid_out is not None and self._laid_out.smoothed

    def fork(self) -> "LocalSearch":
        """The same search with random numbers of its own, for another thread."""
        return LocalSearch(self.problem, self.rng.spawn(1)[0], np.flatnonzero(self.held))

    def _operate(
        self,
        patch: Patch,
        prices: Floats,
        colours: Ints,
        filled: Bools,
        *operators: Callable[..., None],
        usable: Bools | None = None,
    ) -> None:
        """Run operators on a patch, with sizes that keep just the `filled` colours in use."""
        conflicts = patch.conflicts if usable is None else patch.conflicts_for(usable)
        sizes = self.loads.tracker(colours, patch.nodes, filled)
        around = Subproblem(conflicts, prices, colours[patch.nodes], sizes)
        for operator in operators if len(patch.nodes) else ():
            operator(*around)
        colours[patch.nodes] = around.colours

    def _fits_flow(self, patch: Patch) -> bool:
        """Flow is exact for counts of rows, but needs every price, and few colours."""
        small = self.problem.k <= _FLOW_COLOURS and patch.allowed.size <= _DENSE_TABLE
        return small and (self.loads.counts_rows or not self.loads.kinds)

    def _rebalance(
        self,
        patch: Patch,
        table: Callable[[Ints], Floats],
        colours: Ints,
        filled: Bools,
        held: Bools,
        rounds: int,
    ) -> None:
        """Lower the cost and meet the sizes under multipliers, with a block of prices at a time."""
        nodes, k = patch.nodes, self.problem.k
        local, sizes, found = colours[nodes], self.loads.tracker(colours, nodes, filled), []
        for part in np.array_split(np.arange(len(nodes)), 1 + len(nodes) * k // _DENSE_TABLE):
            prices, own = table(nodes[part]), local[part]
            if held.any() or not filled.all() or patch.allowed.strides[0]:
                barred = ~(patch.allowed[part] & filled) | held[nodes[part], None]
                barred[np.arange(len(part)), own] = False
                prices[barred] = np.inf
            found.append(
                best_options(prices, own, sizes.weight[part], self._multipliers, min(_OPTIONS, k))
            )
        options = Options(*map(np.concatenate, zip(*found, strict=True)))
        conflicts = ConflictGraph.of(patch.graph, patch.allowed[:0], patch.own)
        rebalance(conflicts, options, local, sizes, self._multipliers, rounds, self._seed())
        colours[nodes] = local

    def _seed(self) -> int:
        return int(self.rng.integers(1, 2**31 - 1))

    @cached_property
    def _regions(self) -> Regions | None:
        return (
            Regions(self.problem, self.loads.tightest_weights())
            if self.problem.rules.adjacency
            else None
        )

    def _large_regions(self, colours: Ints) -> bool:
        return len(colours) >= thresholds.LARGE_REGION * count_clusters(colours)

    def _annealer(
        self, colours: Ints, objective: Node, first: Ints | None = None, ties: Node = FLAT
    ) -> Annealer:
        """On all groups or, if distances make that too many, on the `first` and some others."""
        problem, drawn = self.problem, self.rng.permutation(len(colours))
        if problem.forms.far and problem.data.n > PATCH_POINTS:
            drawn = self._regions.borders_first(colours, drawn) if self._regions else drawn
            ranked = drawn if first is None else np.append(first, drawn[~np.isin(drawn, first)])
            patch = lift(problem, affordable(problem, ranked), colours)
        else:
            patch = everyone(problem)
        return Annealer(self.loads, patch, self.held, colours, objective, self._regions, ties)

    def _suits_multipliers(self, prices: Prices) -> bool:
        """Under them a group considers only its few best colours, so the prices must rank those."""
        kinds, k, n = self.loads.kinds, self.problem.k, self.problem.groups.n
        if len(kinds) > thresholds.MULTIPLIER_KINDS:
            return False
        if prices.flat:
            return k <= _FLOW_COLOURS and (self.loads.counts_rows or not kinds)
        scarce = any(2 * np.count_nonzero(kind.weights) < n for kind in kinds)
        return not (scarce and len(kinds) > 1 and k > _OPTIONS)

    def meet_sizes(self, colours: Ints, prices: Prices, effort: Effort) -> bool:
        """Move groups until the sizes and the number of clusters fit. False if that fails."""
        problem, loads = self.problem, self.loads
        if not loads.kinds and count_clusters(colours) in loads.counts:
            return True
        if problem.forms.pairwise and not self.held.any():
            split_until(colours, problem.least, np.argsort(-prices.remoteness(), kind="stable"))
            return True
        filled, free = loads.to_fill(colours, self.held), np.flatnonzero(~self.held)
        excess, failures = loads.excess(colours, filled), 0
        if excess and not self._suits_multipliers(prices):
            return self.mend(colours, prices, effort)
        while excess and len(free) and failures < 3:
            # Any few groups can fill an empty cluster, while sizes may need them all.
            drawn = self.rng.permutation(free)[: None if loads.kinds else 100 + 4 * problem.k]
            nodes = affordable(problem, drawn)
            patch = (
                everyone(problem) if len(nodes) == len(colours) else lift(problem, nodes, colours)
            )
            if flow := self._fits_flow(patch):
                self._operate(patch, prices.table(nodes), colours, filled, balance)
            if len(nodes) and loads.excess(colours, filled):
                rounds = int(min(300 * effort.level, 3_000))
                self._rebalance(patch, prices.table, colours, filled, self.held, rounds)
            last = failures == 2 or (flow and len(nodes) == len(free))
            if last and loads.excess(colours, filled):
                return self.mend(colours, prices, effort)
            before, excess = excess, loads.excess(colours, filled)
            failures += 3 if last else excess > 0.7 * before
            prices = prices.refit(colours) if excess else prices  # centres follow their members
        return not excess

    def mend(self, colours: Ints, prices: Prices, effort: Effort) -> bool:
        """Anneal until the sizes and the tracked rules hold: at low cost, or else at any."""
        problem, (per_group, most) = self.problem, thresholds.REPAIR_WORK
        faulty = problem.rules.checked.broken(problem.groups.labels(colours))
        first = None if faulty is None else problem.groups.containing(faulty)
        stages: list[tuple[Node, float, float]] = [(FLAT, 1, 1)]
        if regions := self._regions:  # short borders keep the shapes sensible at any cost
            stages.insert(0, (regions.borders(1.0), 0.2, 0.5))
        if not isinstance(cost := prices.node(), Constant):
            stages.insert(0, (cost, 0.01, 0.2))
        for objective, heat, share in stages:
            annealer = self._annealer(colours, objective, first)
            if regions:
                if (joined := regions.joined(colours, annealer.moves, self.rng)) is None:
                    return False
                if not annealer.patch.allows(joined[annealer.patch.nodes]):
                    return False
                colours[:] = joined
                if self._large_regions(colours) and not isinstance(objective, PointCosts):
                    shaping = Multilevel(annealer, self.rng, smooth=not annealer.parts.pairs)
                    work = share * effort.level * _SHAPING * len(colours)
                    if shaping.run(colours, work, Heat(0.3, 0.02)) < np.inf:
                        return True
            work = share * effort.level * min(per_group * len(colours), most)
            if self._repair(annealer, colours, work, heat):
                return True
        return False

    def _repair(
        self, annealer: Annealer, colours: Ints, work: float, heat: float, order: Ints | None = None
    ) -> bool:
        """Anneal until nothing is violated. A run needs its whole length to cool, so runs grow."""
        left, steps = work / annealer.step_work, _BRIEF_REPAIR * len(colours)
        cold = heat * (_GATHERING if annealer.gathers else _COOLING)
        if annealer.regions or annealer.objective is not FLAT:
            cold = heat
        while left > 0:
            if 3 * steps > left or (cold == heat and steps * annealer.step_work > clock.BRIEF):
                steps = int(left) + 1
            if annealer.run(colours, Schedule(steps, heat, cold, True), self.rng, order) < np.inf:
                return True
            left, steps = left - steps, 4 * steps
        return False

    def completed(
        self,
        colours: Ints,
        order: Ints,
        work: float,
        objective: Node = FLAT,
        near: Ints | None = None,
    ) -> Ints | None:
        """Valid labels or None: the `OPEN` groups are placed greedily, in `order`, and repaired.

        The guide for an objective is fitted to the colours `near`.
        """
        annealer = self._annealer(colours if near is None else near, objective)
        colours, order = colours.copy(), order[np.isin(order, annealer.moves.movable)]
        heat = 1 if objective is FLAT else 0.01
        found = self._repair(annealer, colours, work, heat, order.astype(np.int64))
        labels = self.problem.groups.labels(colours)
        return labels if found and self.problem.rules.hold(labels) else None

    def constructed(
        self, order: Ints, objective: Node = FLAT, near: Ints | None = None
    ) -> Ints | None:
        """`completed` from nothing and with a brief repair, if there are not too many trials."""
        n = self.problem.groups.n
        if n * self.problem.k > thresholds.GREEDY_TRIALS:
            return None
        return self.completed(np.full(n, OPEN, np.int32), order, _AFTER_GREEDY * n, objective, near)

    def anneal(
        self,
        colours: Ints,
        objective: Node,
        work: float,
        heats: Sequence[Heat],
        ties: Node = FLAT,
        n_jobs: int = 1,
    ) -> list[Ints | None]:
        """For each heat, the best valid labels in a run from `colours`; None if it met none.

        Each run takes about `work` nanoseconds, and its result does not depend on `n_jobs`.
        """
        first, annealer = None, self._laid_out
        if annealer is None or annealer.objective is not objective or not annealer.reusable:
            if self.problem.forms.far and len(objective.rows):
                first = self.rng.permutation(self.problem.groups.containing(objective.rows))
            annealer = self._laid_out = self._annealer(colours, objective, first, ties)
        smooth = self._large_regions(colours) and len(self.loads.kinds) > 1
        smooth = smooth and not annealer.parts.pairs
        jobs = [
            partial(self._run, Multilevel(annealer, rng, smooth), colours.copy(), work, heat)
            for heat, rng in zip(heats, self.rng.spawn(len(heats)), strict=True)
        ]
        threaded = work >= thresholds.THREADED_WORK
        return parallel.run_all(jobs, n_jobs if threaded else 1, shared=True)

    def _run(self, annealing: Multilevel, colours: Ints, work: float, heat: Heat) -> Ints | None:
        """A run that is cut off ends hot, so one that would not fit the time left is shortened."""
        if work > (affordable_work := 0.85e9 * clock.left() / self._slowness):
            work = max(affordable_work, 0)
            clock.note_cut()
        started = clock.stopwatch.now()
        value = annealing.run(colours, work, heat)
        if work >= thresholds.THREADED_WORK:
            self._slowness = 1e9 * (clock.stopwatch.now() - started) / work
        labels = self.problem.groups.labels(colours)
        return labels if value < np.inf and self.problem.rules.hold(labels) else None

    def descend(self, colours: Ints, cost: Cost, tolerance: float) -> Iterator[tuple[Ints, float]]:
        """Yield valid colours and their cost less a constant, each better than the last.

        Centres and colours are fitted to each other in turn, as in Lloyd's algorithm, until a
        round gains less than `tolerance`. Cheap moves come first, and dearer ones when those stall.
        """
        problem = self.problem
        prices = cost.prices(problem.groups, problem.k, colours)
        if prices is None:
            return
        yield colours, prices.value
        patch, depth = self._lasting_patch(colours), 0
        # Without a lasting patch a round is dear, so it has to gain more.
        tolerance *= 1 if patch else 10
        for _ in range(300):
            if prices.value <= 0 or depth > 2:
                return
            moved = self._vetted(colours, partial(self._assign, colours, prices, patch, depth))
            refitted = prices.refit(moved)
            gain = prices.value - refitted.value
            if gain > 1e-12 * prices.value:
                colours, prices = moved, refitted
                yield colours, prices.value
            depth = 0 if gain > tolerance * prices.value else depth + (1 if patch else 3)

    def _lasting_patch(self, colours: Ints) -> Patch | None:
        """A patch that serves for every round, unless distances make that too large."""
        problem, forms, n = self.problem, self.problem.forms, self.problem.groups.n
        if forms.far and problem.data.n > PATCH_POINTS // (1 if forms.loads else 2):
            return None
        if forms.far or forms.loads or n * problem.k <= _SMALL_TABLE:
            return everyone(problem)
        return lift(problem, problem.linked, colours)

    def _vetted(self, colours: Ints, assign: Callable[[Bools], Ints]) -> Ints:
        """Assign, then hold the groups whose moves upset a checked rule, and try again."""
        groups, checked, held = self.problem.groups, self.problem.rules.checked, self.held.copy()
        for _ in range(20):
            new = assign(held)
            faulty = checked.broken(groups.labels(new)) if len(checked) else None
            if faulty is None:
                return new
            moved = np.flatnonzero(new != colours)
            blamed = np.intersect1d(moved, groups.of[faulty])
            held[blamed if len(blamed) else self.rng.permutation(moved)[::2]] = True
        return colours

    def _assign(
        self, old: Ints, prices: Prices, patch: Patch | None, depth: int, held: Bools
    ) -> Ints:
        if len(self.loads.kinds) > thresholds.MULTIPLIER_KINDS:
            return old
        colours, filled = old.copy(), np.bincount(old, minlength=self.problem.k) > 0
        if not (patch and len(patch.nodes) == len(colours)) and not self.loads.kinds:
            self._move_in_bulk(colours, prices, filled, held)
        chains = depth == 1 or not patch
        patch = patch or lift(self.problem, self._restless(colours, prices), colours)
        nodes = patch.nodes
        table = partial(prices.exact_table, colours=old) if depth == 2 else prices.table
        if len(nodes) and self.loads.kinds and not self._fits_flow(patch):
            self._rebalance(patch, table, colours, filled, held, rounds=200)
        elif len(nodes):
            moves = partial(descend, chains=chains)
            operators: list[Any] = [balance, moves] if self.loads.kinds else [moves]
            usable = filled & ~held[nodes, None]
            self._operate(patch, table(nodes), colours, filled, *operators, usable=usable)
        return old if len(nodes) and self.loads.excess(colours, filled) else colours

    def _move_in_bulk(self, colours: Ints, prices: Prices, filled: Bools, held: Bools) -> None:
        """Send each unlinked group to its cheapest colour, if it fits there whoever else moves."""
        problem, groups, target = self.problem, self.problem.groups, prices.cheapest
        moving = (target != colours) & ~held & filled[target]
        moving[problem.linked] = False
        if problem.forms.far:
            arrivals = problem.by_colour(groups.rows(np.flatnonzero(moving)), target)
            residents = problem.by_colour(None, colours)
            moving[groups.of[clashing(problem, arrivals, residents)]] = False
            arrivals = [rows[moving[groups.of[rows]]] for rows in arrivals]
            moving[groups.of[clashing(problem, arrivals, arrivals)]] = False
        movers, count = np.flatnonzero(moving), partial(np.bincount, minlength=problem.k)
        for emptied in np.flatnonzero(filled & (count(colours) == count(colours[movers]))):
            movers = np.delete(movers, np.argmax(colours[movers] == emptied))
        colours[movers] = target[movers]

    def _restless(self, colours: Ints, prices: Prices) -> Ints:
        """Groups for a patch: the anchors, then those that want to move."""
        wanting = self.rng.permutation(np.flatnonzero(prices.cheapest != colours))
        ranked = [self.anchors[:300], wanting[: PATCH_POINTS // 4 + 1]]
        if self.loads.kinds:
            ranked.append(self.rng.integers(len(colours), size=PATCH_POINTS // 2))
        return affordable(self.problem, np.unique(np.concatenate(ranked)))
