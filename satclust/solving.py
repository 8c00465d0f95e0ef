"""One call of `solve` or `pareto_front`, stage by stage: labels, penalty, objective, compaction."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from satclust import clock
from satclust.constraints.base import Constraint
from satclust.constraints.rules import Rules
from satclust.data.points import Data
from satclust.engine.best import Best
from satclust.engine.check import final_check, total_cost, violations
from satclust.engine.improve import compact
from satclust.engine.penalty import least_penalty, penalty
from satclust.engine.refutation import Refuted
from satclust.engine.search import NO_RULES, Search
from satclust.errors import SolverError
from satclust.native import Ints
from satclust.objectives.base import DistanceObjective, Objective
from satclust.objectives.diameter import Diameter
from satclust.objectives.separation import Closeness
from satclust.objectives.tradeoff import Staircase
from satclust.proof.conflict import find_conflict, parts_within
from satclust.result import (
    Certificate,
    Conflict,
    LazyList,
    ParetoFront,
    Progress,
    Result,
    Stats,
    Status,
)

GRACE = 0.5  # seconds past the limit, in which the best labels are made compact and described


class Run:
    """The state of one call. Whatever stage the deadline interrupts, `best` holds valid labels."""

    def __init__(
        self,
        search: Search,
        objective: Objective,
        time_limit: float | None,
        progress: Callable[[Progress], object] | None = None,
    ) -> None:
        self.search, self.objective, self.progress = search, objective, progress
        self.started = clock.stopwatch.now()
        self.deadline = clock.Deadline.after(time_limit)
        check = partial(final_check, search, objective.symmetric)
        self.best = Best(check=check, changed=self._report)
        self.soft = replace(self.best)  # the same for the penalty
        self.conflict: Conflict | None = None
        self.timed_out = False
        self._valued = False  # whether best.value belongs to best.labels
        self._bounded = True  # whether best.bound holds for the model as the user gave it

    @contextmanager
    def _stage(self, share: float = 1, grace: float = 0) -> Iterator[None]:
        try:
            with clock.limit((self.deadline.left() + grace) * share):
                yield
        except clock.OutOfTime:
            self.timed_out = True

    def solve(self, epsilon: float = 0, start: Ints | None = None) -> Result:
        """Optimise the objective, from the valid labels `start` if there are some."""
        best, search = self.best, self.search
        if self._begin(start):
            with self._stage():
                self._optimise(epsilon)
        if best.labels is None:
            status = Status.UNKNOWN if self.conflict is None else Status.INFEASIBLE
            return Result(status, self._stats(), conflict=self.conflict, objective=self._named())
        optimal = self._bounded and self.objective.exact and best.closed()
        certificate = Certificate() if optimal else None
        with self._stage(grace=GRACE):
            certificate = self._certificate() if optimal else None
            value = self.objective.sign * best.value
            rules = self.objective.holding(search.data, best.labels, value)
            if rules is not None and self._valued:
                labels = self._compact(best.labels, rules)
                if labels is not best.labels:
                    best.replace(labels, self._evaluate(labels))
        return replace(self._describe(best.labels, optimal), certificate=certificate)

    def front(self, objective: DistanceObjective) -> ParetoFront:
        """Walk the staircase of diameter and separation."""
        found, complete, space = [], False, objective.space(self.search.data)
        diameter, closeness = Diameter(space), Closeness(space)
        if self._begin(None) and self.soft.closed():
            base = Rules(budget=self.soft.value) if self.soft.value else NO_RULES
            with self._stage():
                self.search.book.keep(None if self.soft.value else self.best.labels)
                for labels, width, gap in Staircase(self.search, base, diameter, closeness).walk():
                    labels = self._compact(labels, diameter.at_most(width) + closeness.at_most(gap))
                    self.best.replace(labels, width)
                    assert self.best.labels is not None
                    result = self._describe(self.best.labels, optimal=True)
                    found.append(replace(result, diameter=width, separation=-gap))
                    self.search.book.keep(None if self.soft.value else labels)
                complete = True
        return ParetoFront(tuple(found), complete or bool(self.conflict), self.conflict)

    def _begin(self, start: Ints | None) -> bool:
        """Find valid labels that break the least soft weight, or else a conflict."""
        search, best, soft = self.search, self.best, self.soft
        refuted = None
        with self._stage():
            try:
                labels = search.find() if start is None else start
                soft.offer(labels, penalty(search, labels))
            except Refuted as proof:
                refuted = proof
        if refuted:
            with self._stage(grace=GRACE):
                self.conflict = find_conflict(search, refuted)
                self.timed_out = not self.conflict.minimal
        if soft.labels is None:
            return False
        soft.prove(0.0)
        if soft.value:
            with self._stage(share=0.8):
                least_penalty(search, soft)
        best.labels, self._bounded = soft.labels, not soft.value
        search.book.keep(soft.labels)
        with self._stage(grace=GRACE / 2):
            best.value, self._valued = self._evaluate(soft.labels), True
        self._report()
        return self._valued

    def _optimise(self, epsilon: float) -> None:
        """First keep the very soft constraints that are kept now; then any that weigh as much."""
        self.search.tests = 0
        self.objective.optimise(self.search, self.best, NO_RULES, epsilon)
        if self.soft.value and self.soft.closed() and self.objective.exact:
            self.search.book.keep(None)
            self.best.bound, self.best.witness, self._bounded = -math.inf, None, True
            self.objective.optimise(self.search, self.best, Rules(budget=self.soft.value), epsilon)

    def _evaluate(self, labels: Ints) -> float:
        return self.objective.sign * self.objective.evaluate(self.search.data, labels)

    def _compact(self, labels: Ints, rules: Rules) -> Ints:
        self.search.book.keep(labels)
        with clock.share(0.5):
            labels = compact(self.search, rules, labels)
        return labels

    def _named(self) -> Objective | None:
        return self.objective if self.objective.quantity else None

    def _value_and_bound(self) -> tuple[float | None, float | None]:
        if not self._valued or not self._named():
            return None, None
        best, sign = self.best, self.objective.sign
        known = self._bounded and best.bound > -math.inf
        return sign * best.value, sign * min(best.bound, best.value) if known else None

    def _describe(self, labels: Ints, optimal: bool) -> Result:
        value, bound = self._value_and_bound()
        by_thresholds = self.objective.beating(self.search.data, 1) is not None
        if bound is not None and by_thresholds and self.best.contradicts_bound():
            raise SolverError("the backend refuted a threshold that valid labels then met")
        data, soft = self.search.data, [c for c in self.search.constraints if not c.is_hard]
        with clock.suspended():  # labels are never returned without this
            paid = total_cost(data, soft, labels)
        return Result(
            Status.OPTIMAL if optimal else Status.FEASIBLE,
            self._stats(),
            _read_only(labels),
            value,
            value if optimal else bound,
            broken=LazyList(partial(_given_up, data, soft, labels)) if paid else [],
            penalty=paid,
            penalty_bound=paid if self.soft.closed() else min(paid, self.soft.bound),
            certificate=Certificate() if optimal else None,
            objective=self._named(),
        )

    def _certificate(self) -> Certificate:
        data, witness = self.search.data, self.best.witness
        tree = self.objective.tree(data)
        rows = witness() if witness and self.objective.beating(data, 1) else None
        if rows is None or self.search.book.has_soft:
            return Certificate(tree=tree)
        constraints = parts_within(self.search.constraints, data, rows) if len(rows) else ()
        return Certificate(tuple(map(data.name, rows.tolist())), tuple(constraints), tree)

    def _stats(self) -> Stats:
        search = self.search
        return Stats(
            backend=search.solvers.busiest(two_clusters=search.most <= 2),
            seconds=clock.stopwatch.now() - self.started,
            sat_calls=search.solvers.calls.total(),
            threshold_tests=search.tests,
            working_set=len(search.working.rows),
            timed_out=self.timed_out or self.deadline.left() < 0,
        )

    def _report(self) -> None:
        if self.progress:
            labels = self.soft.labels if self.best.labels is None else self.best.labels
            seconds = clock.stopwatch.now() - self.started
            shown = None if labels is None else _read_only(labels)
            broken = None if labels is None else self.soft.value
            self.progress(Progress(seconds, shown, *self._value_and_bound(), broken))


def _given_up(data: Data, soft: list[Constraint], labels: Ints) -> list[Constraint | None]:
    with clock.suspended():
        return [found.constraint for found in violations(data, soft, labels)]


def _read_only(labels: Ints) -> np.ndarray:
    array = labels.astype(np.int64)
    array.flags.writeable = False
    return array
