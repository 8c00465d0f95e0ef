"""The one local search: it changes colours to meet the sizes and to lower any cost.

Compaction, inertia, soft links, sizes and a user's own objective are all uses of it. Its operators
are compiled loops that see only arrays: single moves, Kempe chains, cycles of moves by flow, and
annealing with moves and swaps. Rules that do not lower are asked after each round.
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
from satclust.engine.patch import PATCH_POINTS, Patch, affordable, clashing, lift
from satclust.engine.problem import Problem
from satclust.graph.annealing import anneal
from satclust.graph.colouring import ConflictGraph
from satclust.graph.flow import balance
from satclust.graph.moves import SizeTracker, descend
from satclust.graph.sparse import locate
from satclust.native import Bools, Floats, Ints, ints, pairs

_SMALL_TABLE = 300_000  # groups times colours, up to which one patch holds every group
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

    def _annealing(
        self, links: PairCosts, heat: tuple[float, float], steps: int
    ) -> Callable[..., None]:
        return partial(
            anneal, links=links, heat=heat, steps=steps, seed=int(self.rng.integers(2**31))
        )

    def meet_sizes(self, colours: Ints, prices: Prices, effort: Effort) -> bool:
        """Move groups until the sizes and the number of clusters fit. False if that fails."""
        problem, loads = self.problem, self.loads
        if not loads.kinds and count_clusters(colours) in loads.counts:
            return True
        if problem.forms.pairwise and not self.held.any():
            split_until(colours, problem.least, np.argsort(-prices.remoteness(), kind="stable"))
            return True
        filled, free = loads.to_fill(colours, self.held), np.flatnonzero(~self.held)
        excess = loads.excess(colours, filled)
        while excess and len(free):
            # Any few groups can fill an empty cluster, while sizes may need them all.
            drawn = self.rng.permutation(free)[: None if loads.kinds else 100 + 4 * problem.k]
            patch = lift(problem, affordable(problem, drawn), colours)
            table = prices.table(patch.nodes)
            self._operate(patch, table, colours, filled, balance)
            if loads.excess(colours, filled):
                steps = min(effort.steps // 10, int(200 * effort.level * table.size))
                shake = self._annealing(PairCosts(pairs(), np.zeros(0)), (1.0, 1e-3), steps)
                self._operate(patch, 0 * table, colours, filled, shake)
                self._operate(patch, table, colours, filled, balance)
            before, excess = excess, loads.excess(colours, filled)
            if len(patch.nodes) == len(free) or excess >= before:
                break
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
        if forms.far and problem.data.n > PATCH_POINTS // 2:
            return None
        everyone = forms.far or forms.loads or n * problem.k <= _SMALL_TABLE
        return lift(problem, ints(np.arange(n)) if everyone else problem.linked, colours)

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
        if len(nodes):
            table = prices.exact_table(nodes, colours) if depth == 2 else prices.table(nodes)
            operators = [balance] * bool(self.loads.kinds) + [partial(descend, chains=chains)]
            self._operate(
                patch, table, colours, filled, *operators, usable=filled & ~held[nodes, None]
            )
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
