"""The valid labels nearest to given ones: recolouring first, then MaxSAT on a neighbourhood."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np

from satclust import clock
from satclust.constraints.statement import Statement
from satclust.costs.moves import NO_HOME, Moves
from satclust.engine.annealer.search import Heat
from satclust.engine.cuts import stuck
from satclust.engine.encoding import Decision, Encoding
from satclust.engine.improve import annealed
from satclust.engine.loads import Loads
from satclust.engine.patch import PATCH_POINTS, clashing, lift, relax
from satclust.engine.problem import Contracted
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.errors import TooLargeError
from satclust.graph.colouring import dsatur
from satclust.measures.chosen import PointCosts
from satclust.methods.base import Problem
from satclust.methods.incumbent import Incumbent
from satclust.native import Ints, ints, totals
from satclust.objectives.base import Objective
from satclust.rules.base import Rules
from satclust.rules.frame import OutlierLimit
from satclust.search.nearest import nearer
from satclust.search.plan import minimise

MAX_TIES = 300
_SMALL = 40
_FEW = 4  # moves
_TIED_POINTS = 5_000
_ANNEALING_WORK = 2e8  # nanoseconds of annealing under connectivity, which is too hard for MaxSAT
_COUNTABLE = 3_000  # groups times clusters, beyond which MaxSAT is too slow under size limits


def with_move_cost(query: Query, moves: Moves) -> Query:
    """The query, with a preference for the labels that the points have now."""
    start = np.where(moves.home == NO_HOME, 0, moves.home) if moves.data.outliers else None
    return replace(query, cost=moves, start=start, colours=int(moves.home.max()) + 2)


class FewestMoves:
    """The search for the fewest moves from `home`, with a penalty within `budget` if possible.

    Attributes
    ----------
    labels, method, proved
        The best repair so far, how it was found, and whether it is known to be the smallest.
    """

    def __init__(
        self,
        search: Search,
        statement: Statement,
        home: Ints,
        budget: float,
        key: Callable[[Ints], tuple[float, ...]],
        costs: PointCosts | None = None,
    ) -> None:
        """Ties go to the least `key`. New points go where any `costs` are least."""
        self.costs = costs
        self.search, self.statement, self.home, self.key = search, statement, home, key
        self.moves, self.weight = Moves(statement.data, home), budget
        self.labels: Ints | None = None
        self.method, self.proved = "recolouring", False

    def run(self, quick: bool = False) -> None:
        """Raises `Refuted` if no labels are valid. A `quick` search is content with few moves."""
        search, statement = self.search, self.statement
        self.budget = statement.penalty.in_units(self.weight)
        self.labels = self._recolour()
        if (
            statement.rules.adjacency
            and statement.data.n > _SMALL
            and self.moves.value(self.labels)
        ):
            near = replace(statement.keeping(self.labels), cost=self.moves)
            fewer = annealed(search, near, self.labels, _ANNEALING_WORK, Heat(0.3, 0.03))[0]
            self.labels = min(self.labels, fewer, key=self.moves.value)
        rules, moves = statement.within(self.budget).rules, self.moves.value(self.labels)
        k = search.colours_needed(rules)
        if rules.anonymous:  # each new cluster takes a move, or a new point
            taken = max(int(self.home.max()), int(self.labels.max()), *rules.named)
            k = min(search.most, taken + 1 + moves + int((self.home == NO_HOME).sum()))
        countable = not statement.data.outliers and statement.data.n > _SMALL
        countable = countable and 0 <= self.home.min() <= self.home.max() < k
        self.proved = not moves or (
            countable and moves == Loads(search.problem(rules, k)).forced_moves(self.home)
        )
        try:
            if not self.proved and not ((quick or rules.adjacency) and statement.data.n > _SMALL):
                self._grow(search.problem(rules, k))
        except TooLargeError:
            return

    def polish(self, objective: Objective) -> None:
        """Where MaxSAT was out of reach: the general methods, on the moves and then on the ties.

        They take seconds, so they leave alone a few moves that have gone to the nearest centres.
        """
        assert self.labels is not None
        data, moves = self.statement.data, self.moves.value(self.labels)
        if self.method == "SAT" or not moves:
            return
        many = moves > _FEW and not self.proved and not self.statement.rules.adjacency
        untied = objective.quantity and not data.has_distances and data.n <= _TIED_POINTS
        ties = objective.as_stages(self.statement) if untied else []
        if not (many or ties):
            return
        self.search.hurried, query = True, self.statement.within(self.budget)
        with clock.share(0.3):
            for labels, fewest in nearer(self.search, query, ties, self.home, self.labels):
                self.labels, self.method, self.proved = labels, "search", self.proved or fewest

    def _recolour(self) -> Ints:
        query, penalty = with_move_cost(self.statement.query, self.moves), self.statement.penalty
        labels = self._place_new_points(query)
        if labels is None:
            answer = self.search.ask(query)
            if answer.labels is None:
                raise answer.refutation or clock.OutOfTime
            labels = answer.labels
        self.labels = labels
        if penalty.units(labels) > self.budget:
            # With the budget as its bound, the search stops as soon as it is within the budget.
            best = Incumbent.at(penalty, labels, bound=self.budget / penalty.scale)
            with clock.share(0.5):
                minimise(Problem(self.search, query, penalty), best)
            labels, self.budget = best.labels, max(self.budget, penalty.units(best.labels))
        return labels

    def _valid(self, labels: Ints) -> bool:
        return self.statement.penalty.units(labels) <= self.budget and self.statement.allows(labels)

    def _place_new_points(self, query: Query) -> Ints | None:
        """Labels in which only the points with no home are placed, if greedy placing finds any."""
        search, unplaced, least = self.search, self.home == NO_HOME, query.rules.counts[0]
        k = min(search.most, max(int(self.home.max()) + 1 + int(unplaced.sum()), least))
        if not unplaced.any() or self.home.max() >= k or unplaced.sum() > PATCH_POINTS:
            return None
        problem = search.problem(query.rules, k)
        prices, nodes = search.prices(problem, query), ints(np.unique(problem.groups.of[unplaced]))
        colours, table = prices.cheapest.copy(), prices.table(nodes)
        colours[problem.groups.of[self.home == -1]] = -1
        table[:, totals(self.home, k=k) == 0] += 1  # new clusters come last
        if self.costs is not None and self.costs.table is not None:
            table = self.costs.by_group(problem.groups, nodes, k)
        colours[nodes] = dsatur(lift(problem, nodes, colours).conflicts, table)
        labels = colours[problem.groups.of]
        return labels if self._valid(labels) else None

    def _grow(self, problem: Contracted) -> None:
        """Solve the relaxation on a growing neighbourhood, until its optimum is valid for all."""
        assert self.labels is not None
        groups, unplaced = problem.groups, (self.home == NO_HOME) | (self.home >= problem.k)
        base = ints(np.where(unplaced, self.labels, self.home))
        rows = np.union1d(np.flatnonzero(unplaced), self._violating_rows(problem, base))
        while not self.proved:
            nodes = ints(
                np.unique(groups.of[np.append(rows, problem.rules.checked.rows).astype(int)])
            )
            whole, rows = len(nodes) == groups.n, groups.rows(nodes)
            if problem.forms.loads and whole and groups.n > _COUNTABLE / problem.k:
                return
            encoding = Encoding(problem, relax(problem, nodes, rows), rows, self.search.cuts, whole)
            encoding.state(problem.rules.checked)
            if len(encoding.groups) > len(nodes):  # earlier cuts reach further
                rows = groups.rows(encoding.groups)
                continue
            faulty, learnt = self._try(problem, encoding, base)
            if not (self.proved or learnt) and np.isin(faulty, rows).all():
                if whole:
                    raise stuck()
                faulty = np.arange(len(base))  # a size or a count is at fault: free every row
            rows = np.union1d(rows, faulty)

    def _try(self, problem: Contracted, encoding: Encoding, base: Ints) -> tuple[Ints, bool]:
        """Take the best valid one of the cheapest repairs.

        Returns the rows at fault in the others, and whether a lazy rule has made a cut.
        """
        assert self.labels is not None
        groups, nodes, rows = problem.groups, encoding.groups, encoding.measured
        self._price_moves(encoding)
        phases = encoding.phases(self.labels[groups.first[nodes]])
        valid: list[tuple[tuple[float, ...], int, Ints]] = []
        faulty, failures, fewest, learnt = ints([]), 0, 0, False
        with Decision(encoding, self.search.solvers) as decision:
            for values in islice(decision.ties(phases), MAX_TIES):
                labels = base.copy()
                labels[rows] = np.repeat(encoding.read(values), groups.sizes[nodes])
                fewest = self.moves.value(labels)
                if self._valid(labels):
                    valid.append((self.key(labels), len(valid), labels))
                    self.labels, self.method, self.proved = min(valid)[2], "SAT", True
                    continue
                in_force = [each.rule for each in encoding.in_force(values)]
                learnt |= self.search.cuts.note(encoding, in_force, labels)
                faulty = np.union1d(faulty, self._violating_rows(problem, labels))
                failures = failures + 1
                if failures > 3 and not valid and (learnt or not np.isin(faulty, rows).all()):
                    return faulty, learnt
        assert valid or failures, "a relaxation has a solution"
        # Every repair of that size has failed, so one move more is the least. Small models go on,
        # to compare the ties.
        exhausted = failures < MAX_TIES and len(base) > _SMALL
        self.proved |= exhausted and self.moves.value(self.labels) == fewest + 1
        return faulty, learnt

    def _price_moves(self, encoding: Encoding) -> None:
        """Make the penalty a limit, and the moves the cost."""
        encoding.limit_penalty()
        groups = encoding.problem.groups
        votes = self.moves.votes(groups, encoding.groups, encoding.k)
        literals, weights = encoding.member[votes > 0].tolist(), votes[votes > 0].tolist()
        encoding.soft = list(zip(literals, weights, strict=True))
        if spare := encoding.problem.spare:
            outliers = encoding.out[self.home[groups.first[encoding.groups]] == -1]
            encoding.soft += [(literal, 1) for literal in outliers.tolist()]
            encoding.state(OutlierLimit(spare))
        encoding.narrow = False

    def _violating_rows(self, problem: Contracted, labels: Ints) -> Ints:
        """The rows of the links, memberships and diameters that `labels` breaks."""
        broken = Rules(*(rule for rule in problem.rules.fast if rule.local)).broken(labels)
        colours = range(problem.k if problem.forms.far else 0)
        parts = [ints(np.flatnonzero(labels == colour)) for colour in colours]
        wide = clashing(problem, parts, parts) if parts else ints([])
        return wide if broken is None else np.append(broken, wide)
