"""The engine as objectives see it: a query goes in, and an answer comes out."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from satclust import clock
from satclust.costs.base import Cost, Prices
from satclust.data.points import Data
from satclust.effort import Effort, GaveUp, rising_levels
from satclust.engine.attempt import Attempt, Lessons
from satclust.engine.colour import Colourer
from satclust.engine.detours import MANY_COLOURS, Detours
from satclust.engine.encoding import Decision
from satclust.engine.guesses import each_group_alone, guess
from satclust.engine.loads import Loads
from satclust.engine.plain import leading_rows, next_labels
from satclust.engine.problem import Problem
from satclust.engine.query import Answer, Query
from satclust.engine.refutation import Uncolourable
from satclust.engine.trimming import Trimming
from satclust.engine.working_set import WorkingSet
from satclust.errors import TooLargeError
from satclust.native import Ints, ints
from satclust.rules.base import Refuted, Rule, Rules
from satclust.rules.formula import Formula
from satclust.sat.backend import Backend
from satclust.sat.solvers import Solvers

_FEW = 16  # colours that are worth trying all at once
_VERY_MANY, _FLAT = 2_000, 8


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
    """Answers queries about some points, with labels below `most`. Close it to stop its solvers.

    It keeps no rules. What it remembers only makes later answers quicker: the working set, the
    centres, the cuts of lazy rules, and which checked rules have been in the way (`engaged`).
    """

    def __init__(
        self,
        data: Data,
        most: int,
        method: Method,
        seed: int | np.random.Generator,
        n_jobs: int = 1,
    ) -> None:
        self.data, self.most, self.method, self.n_jobs = data, most, method, n_jobs
        self.solvers, self.rng = Solvers(method.backend), np.random.default_rng(seed)
        self.working = WorkingSet(data.n, Colourer(self.solvers, self.rng, method.shortcuts))
        self.lessons, self.engaged = Lessons(), set[Rule]()
        self.trimming = Trimming()
        self.questions = 0
        #: The level of effort from which a search that gets nowhere may end.
        self.patience = np.inf
        self._starts = 1.0  # the work behind the centres, in runs of k-means
        self._problem: Problem | None = None
        self._prices: dict[tuple[Cost, int], Prices] = {}
        self._floor: float = 0

    def __enter__(self) -> Search:
        return self

    def __exit__(self, *_: object) -> None:
        self.solvers.close()
        self._prices = {}  # they hold arrays by row, and forks are many

    def fork(self) -> Search:
        """An independent search with what this one knows so far, and centres of its own."""
        other = copy.copy(self)
        other.solvers, other.rng = Solvers(self.method.backend), self.rng.spawn(1)[0]
        other.working = self.working.fork(Colourer(other.solvers, other.rng, self.method.shortcuts))
        other.lessons, other.engaged = Lessons(self.lessons), set(self.engaged)
        other.trimming = Trimming()
        other._prices, other._starts = {}, 0.0
        return other

    @contextmanager
    def impatient(self) -> Iterator[None]:
        """For a part of a search, which is to end as soon as it stalls."""
        patience, self.patience = self.patience, 0
        try:
            yield
        finally:
            self.patience = patience

    def problem(self, rules: Rules, k: int) -> Problem:
        """The rules as groups to be given `k` colours."""
        self._problem = Problem(self.data, rules, k, self._problem)
        return self._problem

    def prices(self, problem: Problem, query: Query) -> Prices:
        """What breaks ties: the query's cost, fitted to its start if it has one."""
        groups, k, start = problem.groups, problem.k, query.start
        found = None
        if start is not None and start.max() < k:  # rows that were left out do not count
            found = query.cost.prices(groups, k, start[groups.first])
        if found is None:
            found = self._prices.get((query.cost, k)) or query.cost.first_prices(
                groups, k, problem.forms.pins, self.rng, self._starts
            )
            assert found is not None, "a query's cost has prices"
            found = found if found.groups is groups else found.regrouped(groups)
            self._prices = {(query.cost, k): found}
        return found

    def ask(self, query: Query) -> Answer:
        """Labels or a refutation; or neither, if the query's effort is not enough."""
        self.questions, self._floor = self.questions + 1, 0
        for effort in [query.effort] if query.effort else map(Effort, rising_levels()):
            try:
                return Answer(self._find(query, effort), floor=self._floor)
            except Refuted as refutation:
                return Answer(refutation=refutation)
            except GaveUp:
                pass
            except TooLargeError:
                if not query.effort and effort.level > 5:  # the heuristics have had their chance
                    raise
            except clock.OutOfTime:
                if not self._floor:
                    raise
                break  # to hand over the floor. The caller's next step meets the deadline again.
        return Answer(floor=self._floor)

    def relax(self, query: Query, effort: Effort) -> Answer | None:
        """Decide on the working set alone. None if that can be coloured, which shows nothing."""
        if self.chooses_outliers(query.rules):
            return Answer()
        problem = self.problem(query.rules, self.colours_needed(query.rules))
        knowledge = self.working, self.lessons, self.engaged
        try:
            with Attempt(problem, self.prices(problem, query), *knowledge, effort) as attempt:
                attempt.relaxed()
        except Refuted as refutation:
            return Answer(refutation=refutation)
        except (GaveUp, TooLargeError):
            return Answer()
        return None

    def chooses_outliers(self, rules: Rules) -> bool:
        """Whether there may be outliers, and the rules do not say which."""
        return bool(self.data.outliers) and not rules.fast.lower(1).left_out

    def colours_needed(self, rules: Rules) -> int:
        """A number of colours with which, if there is any solution, there is one."""
        if not rules.anonymous:
            return self.most
        (least, most), forms = rules.counts, rules.fast.lower(1)
        local = rules.checked.local and not (forms.far or forms.loads)
        if most > _FEW and local and not (rules.lowered and forms.pairwise):
            most = min(most, max(least, len(np.unique(rules.rows)) + 1))
        # The clusters that pins fill count towards `most`, which leaves that many fewer unnamed.
        pinned = len(np.unique(forms.pins[:, 1]))
        return min(self.most, max(most - pinned, 0) + max(rules.named, default=-1) + 1)

    def _find(self, query: Query, effort: Effort) -> Ints:
        rules = query.rules
        if rules.counts[0] > min(rules.counts[1], self.most):
            raise Refuted()
        if self.method.plain:
            return self._find_plainly(rules)
        if self.chooses_outliers(rules):
            try:
                labels = self.trimming.find(self, self._find, query, effort)
            finally:
                self._floor = 0  # it was for one choice of outliers
            return self._find_plainly(rules, effort) if labels is None else labels
        detour = Detours(self, self._find, query, effort)
        if not self.method.shortcuts:
            self.engaged.update(rules.checked)
        elif not rules.lowered and (labels := detour.labels()) is not None:
            return labels
        *smaller, needed = self._colour_counts(query)
        if smaller and self._suits_guesses(query, needed):
            loads = Loads(self._consistent(rules, needed))
            if (labels := guess(loads)) is not None:
                return labels
        for k in smaller:
            try:
                return self._attempt(query, k, effort)
            except Uncolourable as refutation:
                if rules.anonymous and len(refutation.groups) == 1:
                    raise  # a group that fits no colour, not even a spare one, fits no others
            except (Refuted, GaveUp):
                self._floor = 0  # what holds for too few colours holds no further
        return self._attempt(query, needed, effort)

    def _suits_guesses(self, query: Query, k: int) -> bool:
        plain = query.rules.lowered and query.rules.symmetric and not query.colours
        return plain and k > MANY_COLOURS and self.method.shortcuts

    def _colour_counts(self, query: Query) -> Iterator[int]:
        """The numbers of colours to try. Only the last can refute."""
        rules, needed = query.rules, self.colours_needed(query.rules)
        k = max(query.colours or _FEW // 2, rules.counts[0], max(rules.named, default=0) + 2)
        direct = rules.lowered and rules.lower(1).pairwise and self.method.shortcuts
        while k < needed and (query.colours or (needed > _FEW and not direct)):
            yield k
            k *= 2
        yield needed

    def _consistent(self, rules: Rules, k: int) -> Problem:
        problem = self.problem(rules, k)
        for pair in problem.split_within[:1]:
            raise Uncolourable(problem=problem, groups=problem.groups.of[pair[:1]])
        return problem

    def _attempt(self, query: Query, k: int, effort: Effort) -> Ints:
        problem, rules = self._consistent(query.rules, k), query.rules
        loads, forms = Loads(problem), problem.forms
        if loads.crowding and rules.symmetric:  # sizes leave fewer colours, which a clique may beat
            try:
                return self._attempt(query, int(loads.counts[-1]), effort)
            except Uncolourable as refutation:
                raise replace(refutation, reason=loads.crowding) from None
        alone = forms.pairwise and problem.most >= max(problem.groups.n, 3)
        if alone and self.method.shortcuts and rules.lowered and not query.colours:
            return each_group_alone(problem)
        # Halving suits few columns. In many it is only a last resort.
        guesses = bool(forms.loads) and self._suits_guesses(query, k) and query.start is None
        flat = guesses and (self.data.embedding.shape[1] <= _FLAT or k > _VERY_MANY)
        if flat and (labels := guess(loads)) is not None:
            return labels
        problem.require_table(len(problem.linked))
        if query.start is not None:
            self.working.last = query.start.copy()
        prices = self.prices(problem, query)
        with Attempt(problem, prices, self.working, self.lessons, self.engaged, effort) as attempt:
            try:
                return attempt.run()
            except (GaveUp, TooLargeError):
                if guesses and not flat and (labels := guess(loads)) is not None:
                    return labels
                raise
            finally:
                self._floor = attempt.floor

    def _find_plainly(self, rules: Rules, effort: Effort | None = None) -> Ints:
        n, k = self.data.n, self.colours_needed(rules)
        if effort:
            pairwise = rules.lower(k).far or not rules.checked.local
            effort.afford(n * k * max(n / 8 * bool(pairwise), 20) if effort.proofs else np.inf)
        formula = Formula.plainly(self.data, k, lessons=self.lessons)
        formula.state(rules)
        if rules.symmetric:
            formula.number_in_order(leading_rows(rules, n))
        with Decision(formula, self.solvers) as decision:
            labels = next_labels(
                decision, rules, self.lessons, effort.conflicts if effort else None
            )
        if labels is None or rules.counts[0] > k:
            raise Refuted(ints(np.arange(n)))
        return labels
