"""The engine as objectives see it: ask for labels under extra rules, get them or a refutation."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from satclust import clock
from satclust.constraints.base import Constraint
from satclust.constraints.rules import Rules
from satclust.data.points import Data
from satclust.engine.colour import Painter
from satclust.engine.effort import Effort, rising_levels
from satclust.engine.formula import Found, plain_formula
from satclust.engine.guesses import guess
from satclust.engine.guide import Guide, fit_centres, seed_centres
from satclust.engine.problem import Problem
from satclust.engine.refutation import Refuted
from satclust.engine.rulebook import FEW, Rulebook
from satclust.engine.working_set import WorkingSet
from satclust.errors import SolverError, TooLargeError
from satclust.native import Floats, Ints, ints
from satclust.sat.backend import Backend, GaveUp
from satclust.sat.solvers import Solvers

NO_RULES = Rules()
_MANY = 64  # clusters beyond which guesses come first


@dataclass(frozen=True)
class Method:
    """How questions are decided.

    Attributes
    ----------
    shortcuts
        False to have the backend decide every working set, with no heuristic before it.
    plain
        True, with no shortcuts, to have it decide the clause-per-pair encoding of the whole model.
    """

    backend: str | Backend = "auto"
    shortcuts: bool = True
    plain: bool = False


class Search:
    """Everything that one call learns about one model. Close it to stop its solvers."""

    def __init__(
        self,
        data: Data,
        constraints: Sequence[Constraint],
        counts: tuple[int, int],
        method: Method,
        seed: int | np.random.Generator,
        n_jobs: int = 1,
    ) -> None:
        self.data, self.constraints, self.method, self.n_jobs = data, constraints, method, n_jobs
        self.least, self.most = counts
        self.book = Rulebook(data, constraints, *counts)
        self.solvers = Solvers(method.backend)
        self.rng = np.random.default_rng(seed)
        self.working = WorkingSet(data.n, Painter(self.solvers, self.rng, method.shortcuts))
        self.tests = 0
        self.tries = 3  # runs of k-means behind the centres
        self._make_guide: Callable[[Problem], Guide] | None = None
        self._first_count = 0
        self._problem: Problem | None = None
        self._guide: Guide | None = None
        self._centres: dict[int, Floats] = {}

    def __enter__(self) -> Search:
        return self

    def __exit__(self, *_: object) -> None:
        self.solvers.close()
        self._guide = None  # it holds arrays by row, and forks are many

    def fork(self) -> Search:
        """An independent search with what this one knows so far, and centres of its own."""
        other = copy.copy(self)
        other.solvers, other.rng = Solvers(self.method.backend), self.rng.spawn(1)[0]
        other.working = copy.copy(self.working)
        other.working.painter = Painter(other.solvers, other.rng, self.method.shortcuts)
        other.working.last = self.working.last.copy()
        other.book = self.book.copy()
        other._centres, other._guide, other._make_guide, other.tries = {}, None, None, 1
        return other

    def restated(self, constraints: Sequence[Constraint]) -> Search:
        """A search for other constraints, that shares the solvers, centres and working set."""
        other = copy.copy(self)
        other.constraints = constraints
        other.book = Rulebook(self.data, constraints, self.least, self.most)
        return other

    def aim(self, labels: Ints) -> None:
        """From now on, start from `labels` and their centres."""

        def around(problem: Problem) -> Guide:
            groups, k = problem.groups, problem.k
            if labels.max() >= k:
                return self._seeded(problem)
            centres = fit_centres(groups.means, groups.sizes, labels[groups.first], k)[0]
            return Guide(groups, centres)

        self.steer(around)
        self.working.last = labels.copy()

    def steer(self, make_guide: Callable[[Problem], Guide], colours: int = 0) -> None:
        """From now on, break ties by other costs, and try no fewer `colours` than this."""
        self._make_guide, self._guide, self._first_count = make_guide, None, colours

    def problem(self, extra: Rules, k: int) -> Problem:
        """The model's rules and `extra`, for `k` colours."""
        rules = self.book.plus(extra, k)
        known = self._problem
        make = known.restated if known else partial(Problem, self.data)
        self._problem = clock.aside(make, rules, k, work=len(rules.must) + len(rules.cannot))
        return self._problem

    def guide(self, problem: Problem) -> Guide:
        """The centres to steer by."""
        known = self._guide
        if not known or known.groups is not problem.groups or len(known.centres) != problem.k:
            known = self._guide = (self._make_guide or self._seeded)(problem)
        return known

    def _seeded(self, problem: Problem) -> Guide:
        k, pins = problem.k, problem.rules.pins
        if k not in self._centres:
            self._centres[k] = seed_centres(self.data.sketch, k, pins, self.rng, self.tries)
        return Guide(problem.groups, self._centres[k])

    def _colour_counts(self, extra: Rules) -> Iterator[int]:
        """The numbers of colours to try. Only the last can refute."""
        rules, needed = self.book.plus(extra), self.book.colours_needed(extra)
        k = max(self._first_count or FEW // 2, rules.least, max(rules.named, default=0) + 2)
        direct = rules.pairwise and self.method.shortcuts
        while k < needed and (self._first_count or (needed > FEW and not direct)):
            yield k
            k *= 2
        yield needed

    def find(
        self,
        extra: Rules = NO_RULES,
        effort: Effort | None = None,
        on_bound: Callable[[float], object] | None = None,
    ) -> Ints:
        """Labels that obey the model and `extra`. Raises `Refuted`, or `GaveUp` within `effort`.

        With a budget in `extra`, `on_bound` hears each lower bound on the penalty.
        """
        self.tests += 1
        if effort:
            return self._find(extra, effort, on_bound)
        for level in rising_levels():
            try:
                return self._find(extra, Effort(level), on_bound)
            except GaveUp:
                pass
            except TooLargeError:
                if level > 5:  # the heuristics have had their chance
                    raise
        raise AssertionError("the levels never end")

    def refute(self, extra: Rules = NO_RULES) -> Refuted | None:
        """The proof that no labels obey the model and `extra`, or None if some do."""
        try:
            self.find(extra)
        except Refuted as refuted:
            return refuted
        return None

    def _find(
        self, extra: Rules, effort: Effort, on_bound: Callable[[float], object] | None
    ) -> Ints:
        *smaller, needed = self._colour_counts(extra)
        rules = self.book.plus(extra)
        if needed > _MANY and self.method.shortcuts and not self._first_count and rules.symmetric:
            labels = guess(self.problem(extra, needed if rules.divisible else FEW), needed)
            if labels is not None:
                return labels
        for k in smaller:
            try:
                return self._find_lazily(extra, k, effort, None)
            except Refuted as refuted:
                if rules.anonymous and refuted.groups is not None and len(refuted.groups) == 1:
                    raise  # a group that fits no colour, not even a spare one, fits no others
            except GaveUp:
                pass
        return self._find_lazily(extra, needed, effort, on_bound)

    def _find_lazily(
        self, extra: Rules, k: int, effort: Effort, on_bound: Callable[[float], object] | None
    ) -> Ints:
        """Solve, let the lazy constraints object, and solve again with what they add."""
        seen = set()
        while True:
            clock.check()
            if self.method.plain:
                labels, kept = self._find_plainly(extra, k, on_bound)
            else:
                problem = self.problem(extra, k)
                labels, kept = self.working.find(problem, self.guide, effort, on_bound)
            objectors = self.book.refine(k, labels, kept)
            if not objectors:
                return labels
            if (key := hash((labels.tobytes(), *kept))) in seen:
                raise SolverError(
                    f"refine of {objectors[0]!r} did not rule out labels that violate it; "
                    "test it with satclust.testing.check_constraint"
                )
            seen.add(key)

    def _find_plainly(
        self, extra: Rules, k: int, on_bound: Callable[[float], object] | None
    ) -> Found:
        rules, n = self.book.plus(extra, k), self.data.n
        formula = plain_formula(n, rules, k)
        if rules.symmetric:
            formula.break_symmetry(np.arange(n), 0)
        found = formula.solve(self.solvers, None, None, rules.budget, on_bound)
        if found is None or rules.least > min(rules.most, k):
            raise Refuted(ints(np.arange(n)))
        return found

    def relax(self, extra: Rules, effort: Effort) -> None:
        """Decide on the working set alone. Raises `Refuted` or `GaveUp`; else nothing follows."""
        problem = self.problem(replace(extra, budget=None), self.book.colours_needed(extra))
        self.working.relax(problem, self.guide(problem), effort)

    def check_backend(self) -> None:
        """Refuse at once a 2SAT solver that the model is beyond."""
        if not self.solvers.ladder(narrow=True)[0].wide_clauses and self.method.backend != "auto":
            self.solvers.ladder(narrow=not self.book.beyond_2sat)
