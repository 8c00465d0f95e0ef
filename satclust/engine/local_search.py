"""The one local search: it changes colours to meet the sizes and to lower any cost.

Compaction, inertia, soft links, sizes and a user's own objective are all uses of it. Its operators
are compiled loops that see only arrays: single moves, Kempe chains, cycles of moves by flow, moves
and swaps under tolls, and annealing. Rules that do not lower are asked after each round.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.costs.base import Cost, PairCosts, Prices
from satclust.data.extent import count_clusters
from satclust.effort import Effort
from satclust.engine.loads import Loads, split_until
from satclust.engine.patch import PATCH_POINTS, Patch, affordable, clashing, everyone, lift
from satclust.engine.problem import Problem
from satclust.graph.annealing import anneal
from satclust.graph.colouring import ConflictGraph
from satclust.graph.flow import balance
from satclust.graph.moves import SizeTracker, descend
from satclust.graph.sparse import locate
from satclust.graph.tolls import Options, best_options, rebalance
from satclust.native import Bools, Floats, Ints, ints, pairs

_SMALL_TABLE = 300_000  # groups times colours, up to which one patch holds every group
_DENSE_TABLE = 5_000_000  # and up to which an operator may have every price at once
_FLOW_COLOURS = 32  # a step of flow costs their cube
_OPTIONS = 12  # colours that each group considers under tolls
_PARTNERS = 30  # groups with which each is tried in a swap, when moves are evaluated in full


class Neighbourhood(NamedTuple):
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
        problem: Problem,
        rng: np.random.Generator,
        held: Ints | None = None,
        anchors: Ints | None = None,
    ) -> None:
        self.problem, self.rng, self.loads = problem, rng, Loads(problem)
        self.anchors = ints([]) if anchors is None else anchors
        self.held = np.zeros(problem.groups.n, np.bool_)
        self.held[ints([]) if held is None else held] = True
        self._tolls = np.zeros((problem.k, len(self.loads.kinds) + 1))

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
        around = Neighbourhood(conflicts, prices, colours[patch.nodes], sizes)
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
        """Lower the cost and meet the sizes under tolls, with a block of prices at a time."""
        nodes, k = patch.nodes, self.problem.k
        local, sizes, found = colours[nodes], self.loads.tracker(colours, nodes, filled), []
        for part in np.array_split(np.arange(len(nodes)), 1 + len(nodes) * k // _DENSE_TABLE):
            prices, own = table(nodes[part]), local[part]
            if held.any() or not filled.all() or patch.allowed.strides[0]:
                barred = ~(patch.allowed[part] & filled) | held[nodes[part], None]
                barred[np.arange(len(part)), own] = False
                prices[barred] = np.inf
            found.append(
                best_options(prices, own, sizes.weight[part], self._tolls, min(_OPTIONS, k))
            )
        options = Options(*map(np.concatenate, zip(*found, strict=True)))
        conflicts = ConflictGraph.of(patch.graph, patch.allowed[:0], patch.own)
        rebalance(conflicts, options, local, sizes, self._tolls, rounds, self._seed())
        colours[nodes] = local

    def _seed(self) -> int:
        return int(self.rng.integers(1, 2**31 - 1))

    def _annealing(
        self, links: PairCosts, heat: tuple[float, float], steps: int
    ) -> Callable[..., None]:
        return partial(anneal, links=links, heat=heat, steps=steps, seed=self._seed())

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
            if last and loads.excess(colours, filled) and patch.allowed.size <= _DENSE_TABLE:
                steps = min(effort.steps // 10, int(200 * effort.level * patch.allowed.size))
                shake = self._annealing(PairCosts(pairs(), np.zeros(0)), (1.0, 1e-3), steps)
                self._operate(patch, np.zeros(patch.allowed.shape), colours, filled, shake)
            before, excess = excess, loads.excess(colours, filled)
            failures += 3 if last else excess > 0.7 * before
            prices = prices.refit(colours) if excess else prices  # centres follow their members
        return not excess

    def anneal(
        self, colours: Ints, links: PairCosts, ties: Prices, effort: Effort, heat: float
    ) -> bool:
        """Lower pair costs, from a `heat` in units of their weight. False if that breaks a rule."""
        problem, loads = self.problem, self.loads
        ends, weights = problem.groups.of[links.ends], np.abs(links.costs)
        wanted = np.arange(problem.groups.n) if loads.kinds else np.unique(ends)
        nodes = affordable(problem, self.rng.permutation(wanted[~self.held[wanted]]))
        table, place = ties.table(nodes), locate(nodes, ends)
        table *= 0.05 * weights.min() / (table.sum() / max(table.size, 1) or 1)
        for end in (0, 1):  # a link to a group that stays put is a price for the other end alone
            half = (place[:, end] >= 0) & (place[:, 1 - end] < 0)
            np.add.at(table, (place[half, end], colours[ends[half, 1 - end]]), links.costs[half])
        inner = (place >= 0).all(axis=1) & (place[:, 0] != place[:, 1])
        operator = self._annealing(
            PairCosts(ints(place[inner]), links.costs[inner]),
            (heat * float(np.quantile(weights, 0.9)), float(weights.min()) / 50),
            int(effort.level * min(200 * table.size, 2e7)) + 1,
        )
        if not loads.kinds:  # only the number of clusters matters, and that is met afterwards
            operator = partial(_without_sizes, operator)
        filled = loads.to_fill(colours, self.held)
        self._operate(lift(problem, nodes, colours), table, colours, filled, operator)
        clock.check()
        met = self.meet_sizes(colours, ties, effort)
        return met and problem.rules.checked.hold(colours[problem.groups.of])

    def descend(self, colours: Ints, cost: Cost, tolerance: float) -> Iterator[tuple[Ints, float]]:
        """Yield valid colours and their cost less a constant, each better than the last.

        Centres and colours are fitted to each other in turn, as in Lloyd's algorithm, until a
        round gains less than `tolerance`. Cheap moves come first, and dearer ones when those stall.
        """
        problem = self.problem
        prices = cost.prices(problem.groups, problem.k, colours)
        if prices is None:
            yield from self._try_each_move(colours, cost)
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
        of, checked, held = self.problem.groups.of, self.problem.rules.checked, self.held.copy()
        for _ in range(20):
            new = assign(held)
            faulty = checked.broken(new[of]) if len(checked) else None
            if faulty is None:
                return new
            moved = np.flatnonzero(new != colours)
            blamed = np.intersect1d(moved, of[faulty])
            held[blamed if len(blamed) else self.rng.permutation(moved)[::2]] = True
        return colours

    def _assign(
        self, old: Ints, prices: Prices, patch: Patch | None, depth: int, held: Bools
    ) -> Ints:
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
            operators = [balance] * bool(self.loads.kinds) + [partial(descend, chains=chains)]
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

    def _try_each_move(self, colours: Ints, cost: Cost) -> Iterator[tuple[Ints, float]]:
        """For a cost that has only a value: evaluate each move, and under sizes some swaps."""
        problem, of = self.problem, self.problem.groups.of
        value, improved = cost.value(colours[of]), True
        movable = np.arange(len(colours)) if cost.rows is None else np.unique(of[cost.rows])
        yield colours, value
        while improved:
            improved = False
            for group, colour in product(self.rng.permutation(movable), range(problem.k)):
                if colours[group] == colour:
                    continue
                mates = np.flatnonzero(colours == colour)
                for partner in (None, *self.rng.permutation(mates)[:_PARTNERS]):
                    clock.check()
                    trial = colours.copy()
                    trial[group] = colour
                    if partner is not None:
                        trial[partner] = colours[group]
                    lower = (found := cost.value(trial[of])) < value
                    if lower and problem.rules.hold(trial[of]):
                        colours, value, improved = trial, found, True
                        yield colours, value
                        break
                    if not self.loads.kinds and partner is None and not lower:
                        break


def _without_sizes(operator: Callable[..., None], *given: object) -> None:
    around = Neighbourhood(*given)  # type: ignore[arg-type]
    operator(*around._replace(sizes=SizeTracker.none(*around.prices.shape)))
