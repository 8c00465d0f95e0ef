"""The valid labels nearest to given ones: recolouring first, then MaxSAT on a neighbourhood."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from satclust import clock
from satclust.constraints.rules import Rules
from satclust.data.tolerance import widened
from satclust.engine.best import Best
from satclust.engine.check import is_valid
from satclust.engine.formula import Found, patch_formula
from satclust.engine.guide import Guide, centroids, nearest, seed_centres
from satclust.engine.patch import PATCH_POINTS, clashing, lift, relax
from satclust.engine.penalty import least_penalty, penalty
from satclust.engine.problem import Groups, Problem
from satclust.engine.search import NO_RULES, Search
from satclust.errors import TooLargeError
from satclust.graph.colouring import dsatur
from satclust.native import Floats, Ints, frozen, ints, pairs
from satclust.sat.counting import at_most
from satclust.sat.maxsat import MaxSAT

MAX_TIES = 300
_SMALL = 40
_COUNTABLE = 3_000  # groups times clusters, beyond which MaxSAT gets nowhere with sizes


class Homing(Guide):
    """Costs that count the points that leave their `home` cluster; distance only breaks ties."""

    def __init__(self, groups: Groups, centres: Floats, home: Ints) -> None:
        super().__init__(groups, centres)
        self.home = home

    def votes(self, nodes: Ints) -> Floats:
        """For each group and colour, the points that would stay at home."""
        k, home = len(self.centres), self.home[self.groups.rows(nodes)]
        cells = np.repeat(np.arange(len(nodes)), self.groups.sizes[nodes]) * k + home
        return np.bincount(cells[(home >= 0) & (home < k)], minlength=len(nodes) * k).reshape(-1, k)

    def cost(self, nodes: Ints) -> Floats:
        distances = super().cost(nodes)
        return distances / (4 * distances.max(axis=1, initial=0).sum() or 1) - self.votes(nodes)

    @cached_property
    def nearest(self) -> Ints:
        colours = nearest(self.groups.means, self.centres)
        housed = (self.home >= 0) & (self.home < len(self.centres))
        colours[self.groups.of[housed]] = self.home[housed]
        merged = ints(np.flatnonzero(self.groups.sizes > 1))
        colours[merged] = self.cost(merged).argmin(axis=1)
        return colours


def steer_home(search: Search, home: Ints) -> None:
    """Make the search prefer, for each row, its label in `home`; -1 is no preference."""
    x = search.data.sketch

    def guide(problem: Problem) -> Guide:
        housed = (home >= 0) & (home < problem.k)
        seeds = seed_centres(x, problem.k, pairs(), search.rng, 1)
        centres = centroids(
            frozen(x[housed]), np.ones(housed.sum(), np.int32), home[housed], seeds
        )[0]
        return Homing(problem.groups, centres, home)

    search.steer(guide, colours=int(home.max()) + 2)


def count_moves(home: Ints, labels: Ints) -> int:
    """The points that have a home and are not in it."""
    return int(np.count_nonzero((home != labels) & (home >= 0)))


class Repair:
    """The search for the fewest moves from `home`, with a penalty within `budget` if possible.

    Attributes
    ----------
    labels, method, proved
        The best repair so far, how it was found, and whether it is known to be the smallest.
    """

    def __init__(self, search: Search, home: Ints, budget: float) -> None:
        self.search, self.home, self.budget = search, home, budget
        self.labels: Ints | None = None
        self.method, self.proved = "recolouring", False

    def run(self, key: Callable[[Ints], tuple[float, float]]) -> None:
        """Raises `Refuted` if no labels are valid. Ties go to the least `key`."""
        search = self.search
        steer_home(search, self.home)
        self.labels = self._recolour()
        moves = count_moves(self.home, self.labels)
        k = search.book.colours_needed(NO_RULES)
        if search.book.rules(soft=True).anonymous:  # each new cluster takes a move, or a new point
            taken = max(int(self.home.max()), int(self.labels.max()), *search.book.named)
            k = min(k, taken + 1 + moves + int((self.home < 0).sum()))
        self.proved = moves == 0 or (search.data.n > _SMALL and moves == self._forced_by_sizes(k))
        if self.proved:
            return
        try:
            self._grow(k, key)
        except TooLargeError:
            return

    def _recolour(self) -> Ints:
        search = self.search
        labels = self._place_newcomers()
        self.labels = labels = search.find() if labels is None else labels
        if penalty(search, labels) > widened(self.budget):
            best = Best(labels, penalty(search, labels))
            with clock.share(0.5):
                least_penalty(search, best, enough=self.budget)
            assert best.labels is not None
            labels, self.budget = best.labels, max(self.budget, best.value)
        return labels

    def _place_newcomers(self) -> Ints | None:
        """Labels in which only the points with no home are placed, if greedy placing finds any."""
        search, homeless = self.search, self.home < 0
        k = min(search.most, max(int(self.home.max()) + 1 + int(homeless.sum()), search.least))
        if not homeless.any() or self.home.max() >= k or homeless.sum() > PATCH_POINTS:
            return None
        problem = search.problem(NO_RULES, k)
        guide, nodes = search.guide(problem), ints(np.unique(problem.groups.of[homeless]))
        colours, cost = guide.nearest.copy(), guide.cost(nodes)
        cost[:, np.bincount(self.home[~homeless], minlength=k) == 0] += 1  # new clusters come last
        colours[nodes] = dsatur(lift(problem, nodes, colours).board, cost)
        labels = colours[problem.groups.of]
        return labels if labels.min() >= 0 and is_valid(search, labels, self.budget) else None

    def _forced_by_sizes(self, k: int) -> float:
        """Moves that the size limits force, whatever else holds."""
        problem, forced = self.search.problem(NO_RULES, k), 0.0
        if (self.home < 0).any() or self.home.max() >= k:
            return forced
        for load in problem.rules.loads:
            held = np.bincount(self.home, load.weights, k)
            where = slice(None) if load.cluster is None else [load.cluster]
            over = np.maximum(held[where] - widened(load.high), 0)
            under = np.maximum(load.low / widened(1) - held[where], 0) * (problem.least == k)
            needs = np.ceil(np.array([over, under]) / (load.weights.max() or 1))
            forced = max(forced, needs.sum(axis=1).max())
        return forced

    def _grow(self, k: int, key: Callable[[Ints], tuple[float, float]]) -> None:
        """Solve with the outside ignored, which can only need fewer moves, until that is valid."""
        search = self.search
        assert self.labels is not None
        homeless = (self.home < 0) | (self.home >= k)
        base, rows = np.where(homeless, self.labels, self.home), ints(np.flatnonzero(homeless))
        rows = np.union1d(rows, self._culprits(base, k))
        while True:
            problem = search.problem(
                NO_RULES if not search.book.has_soft else Rules(budget=np.inf), k
            )
            nodes = ints(np.union1d(problem.groups.of[rows], np.flatnonzero(problem.held)))
            if problem.rules.loads and len(nodes) == problem.groups.n > _COUNTABLE / k:
                return
            known = search.book.rules(k, soft=True)
            rows = self._try(problem, nodes, base, key, rows)
            if self.proved:
                return
            learnt = search.book.rules(k, soft=True) is not known
            if not learnt and np.isin(problem.groups.of[rows], nodes).all():
                rows = np.arange(search.data.n)  # a size or a count is at fault: anyone may move

    def _try(
        self,
        problem: Problem,
        nodes: Ints,
        base: Ints,
        key: Callable[[Ints], tuple[float, float]],
        rows: Ints,
    ) -> Ints:
        """Take the best valid one of the cheapest repairs. Returns `rows` and those at fault."""
        search, k, failures, fewest = self.search, problem.k, 0, 0
        valid: list[tuple[tuple[float, float], int, Ints]] = []
        for labels, kept in islice(self._cheapest(problem, nodes, base), MAX_TIES):
            fewest, known = count_moves(self.home, labels), len(rows)
            if not search.book.refine(k, labels, kept) and is_valid(search, labels, self.budget):
                valid.append((key(labels), len(valid), labels))
                self.labels, self.method, self.proved = min(valid)[2], "SAT", True
                continue
            rows, failures = np.union1d(rows, self._culprits(labels, k)), failures + 1
            if failures > 3 and not valid and (len(rows) > known or problem.rules.opaque):
                return rows
        assert self.labels is not None and (valid or failures), "a relaxation has a solution"
        # Every repair of that size has failed, so one move more is the least. Small models go on,
        # to compare the ties.
        exhausted = failures < MAX_TIES and search.data.n > _SMALL
        self.proved |= exhausted and count_moves(self.home, self.labels) == fewest + 1
        return rows

    def _culprits(self, labels: Ints, k: int) -> Ints:
        """The rows of the links, memberships and diameters that `labels` breaks."""
        problem = self.search.problem(NO_RULES, k)
        rules, joins = problem.rules, problem.groups.joins
        found = [
            joins[labels[joins[:, 0]] != labels[joins[:, 1]]].ravel(),
            rules.cannot[labels[rules.cannot[:, 0]] == labels[rules.cannot[:, 1]]].ravel(),
            rules.pins[labels[rules.pins[:, 0]] != rules.pins[:, 1], 0],
            rules.bans[labels[rules.bans[:, 0]] == rules.bans[:, 1], 0],
        ]
        parts = [
            ints(np.flatnonzero(labels == colour)) for colour in range(k if rules.widths else 0)
        ]
        return np.concatenate([*found, clashing(problem, parts, parts)] if parts else found)

    def _cheapest(self, problem: Problem, nodes: Ints, base: Ints) -> Iterator[Found]:
        """Every way to colour `nodes` with the fewest moves, as labels for all the rows."""
        rows = problem.groups.rows(nodes)
        formula = patch_formula(problem, relax(problem, nodes, rows), rows)
        guide = self.search.guide(problem)
        assert isinstance(guide, Homing) and self.labels is not None
        cnf, votes = formula.cnf, guide.votes(nodes)
        if cnf.soft:
            selectors, weights = zip(*cnf.soft, strict=True)
            at_most(cnf, -ints(selectors), np.array(weights), widened(self.budget), [])
        cnf.soft = list(
            zip(formula.member[votes > 0].tolist(), votes[votes > 0].tolist(), strict=True)
        )
        phases = formula.phases(self.labels[problem.groups.first[nodes]])
        with self.search.solvers.open(cnf, narrow=False) as session:
            optimiser = MaxSAT(session)
            *_, values = None, *optimiser.steps(phases, None)
            while values is not None:
                colours, kept = formula.read(values)
                labels = ints(base).copy()
                labels[rows] = np.repeat(colours, problem.groups.sizes[nodes])
                yield Found(labels, kept)
                cnf.extend([(-formula.member[np.arange(len(nodes)), colours]).tolist()])
                values = session.solve(list(optimiser.weights), phases).values
