"""What a method is given, what it must do, and the one loop that runs them all."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust import clock, thresholds
from satclust.costs.base import Cost
from satclust.costs.moves import NO_HOME, Moves
from satclust.data.points import Data
from satclust.effort import Effort, rising_levels
from satclust.engine.annealer.objective import Parts
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.expressions.node import Node, Shape
from satclust.expressions.operators import Terms
from satclust.methods.incumbent import Incumbent
from satclust.native import Ints, ints
from satclust.rules.base import Rules
from satclust.thresholds import Stopping


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise an `objective` under the rules of a `query`, to within a factor of `1 + epsilon`.

    `search` is the engine, which finds labels for a query or refutes it.
    """

    search: Search
    query: Query
    objective: Node
    epsilon: float = 0
    #: What plans and statistics call the objective.
    goal: str = "objective"

    @property
    def data(self) -> Data:
        """The points."""
        return self.search.data

    @property
    def rules(self) -> Rules:
        return self.query.rules

    @property
    def rng(self) -> np.random.Generator:
        """The source of all randomness, so that results repeat."""
        return self.search.rng

    @property
    def shape(self) -> Shape:
        """The number of points, the least and the most clusters, and the most outliers."""
        least, most = self.rules.counts
        return Shape(self.data.n, least, min(most, self.search.most), self.data.outliers)

    def allows(self, labels: Any) -> bool:
        """Whether labels obey every rule."""
        return max(labels) < self.search.most and self.rules.hold(ints(labels))

    def value(self, labels: Any) -> float:
        """What is minimised."""
        return self.objective.value(ints(labels))

    @cached_property
    def parts(self) -> Parts:
        return Parts.of(self.objective)

    def only_term(self) -> tuple[float, Node]:
        """The factor and the node, if the objective is a multiple of one; or else 1 and itself."""
        terms, offset, _ = Terms.of(self.objective)
        return terms[0] if len(terms) == 1 and not offset else (1.0, self.objective)


class Method:
    """A way to improve labels, or to raise the bound. See docs/extending.md.

    The first paragraph of a subclass's docstring is the reason that `Model.plan` gives.
    """

    #: The part of the time left that one call may take.
    share = 1.0
    #: A method sets this when more effort would gain nothing.
    finished = False

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def reason(self) -> str:
        return " ".join((inspect.getdoc(self) or "").split("\n\n")[0].split())

    def applies(self, problem: Problem) -> bool:
        """Whether it is of use for a problem."""
        return True

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        """Work in proportion to `budget.level`, and call `incumbent.offer` or `incumbent.prove`."""
        raise NotImplementedError

    def stopping(self, problem: Problem) -> Stopping | None:
        """When a search with it ends. The first method of a plan that says so decides."""
        return None


class GoodEnough(Exception):
    """A method raises this to end a search whose gap is not worth more work."""


class MethodRun(NamedTuple):
    """What one method did for one goal, in all its calls.

    `gain` is how far it lowered the value, and `bound_gain` how far it raised the bound. That is
    infinite for the first bound.
    """

    goal: str
    name: str
    seconds: float
    gain: float
    bound_gain: float


def run_methods(
    methods: Sequence[Method], problem: Problem, incumbent: Incumbent, goal: str | None = None
) -> None:
    """Run each method in turn, with three times the effort in each round, until the gap closes.

    A method that has gained nothing in two rounds in which another did gets a third of the effort.
    With the name of a `goal`, the calls are logged.
    """
    stoppings = (method.stopping(problem) for method in methods)
    stopping, idle = next(filter(None, stoppings), thresholds.SUMS), [0] * len(methods)
    for level in _levels(incumbent, stopping, problem):
        gained = [False] * len(methods)
        for at, method in enumerate(methods):
            if incumbent.closed(problem.epsilon):
                return
            if not method.finished:
                budget = Effort(level / 3 if idle[at] > 1 else level)
                try:
                    gained[at] = _call(method, problem, incumbent, budget, goal)
                except GoodEnough:
                    return
        if incumbent.closed(problem.epsilon) or all(method.finished for method in methods):
            return
        if any(gained):
            idle = [0 if own else count + 1 for own, count in zip(gained, idle, strict=True)]


def _call(
    method: Method, problem: Problem, incumbent: Incumbent, budget: Effort, goal: str | None
) -> bool:
    """Returns whether the method has gained anything."""
    started, value, bound = clock.stopwatch.now(), incumbent.value, incumbent.bound
    try:
        clock.check()
        with clock.share(method.share):
            method.run(problem, incumbent, budget)
    finally:
        gains = (
            float(value - incumbent.value) if incumbent.value < value else 0.0,
            float(incumbent.bound - bound) if incumbent.bound > bound else 0.0,
        )
        if goal is not None:
            seconds = clock.stopwatch.now() - started
            problem.search.log.append(MethodRun(goal, method.name, seconds, *gains))
    return any(gains)


def annealing_work(n: int) -> float:
    """The nanoseconds that annealing takes on so many points at level 1."""
    per_point, most = thresholds.ANNEALING_WORK
    return min(per_point * n, most)


def _levels(incumbent: Incumbent, stopping: Stopping, problem: Problem) -> Iterator[float]:
    """Rising levels of effort, until `stopping` ends the search."""
    search, work = problem.search, annealing_work(problem.data.n)
    patience, hurried = search.patience, search.hurried
    if not stopping.provable:
        patience, hurried = min(patience, thresholds.DEFAULT_SECONDS), True
    last_patient = 2 * stopping.patience * patience
    if stopping.settles and not hurried:
        last_patient *= thresholds.ANNEALING_WORK[1] / work
    history: list[tuple[float, float]] = []

    def has_stalled(since: tuple[float, float], gain: float) -> bool:
        gained = since[0] - value > gain * max(abs(value), stopping.scale)
        closing = (
            max(stopping.enough * abs(value), stopping.scale)
            < gap
            < (1 - stopping.closing) * since[1]
        )
        return not (gained or closing or gap <= stopping.near * abs(value))

    for level in rising_levels(stopping.first):
        clock.check()
        if level > search.last_level:
            return
        value, gap = float(incumbent.value), float(incumbent.value - incumbent.bound)
        if len(history) > 1:
            if level > last_patient and has_stalled(history[-2], stopping.gain):
                return
            long = stopping.settles and hurried and level * work > 3 * thresholds.LONG_LEVEL
            if long and has_stalled(history[-1], thresholds.LITTLE_GAIN):
                return
        history.append((value, gap))
        yield level


def valid_labels(problem: Problem, rules: Rules, budget: Effort, start: Ints | None = None) -> Any:
    """Labels that obey some more rules as well, if the engine finds any within the budget."""
    query = replace(problem.query + rules, effort=budget)
    return problem.search.ask(query if start is None else replace(query, start=start)).labels


def repaired(problem: Problem, guess: Ints, cost: Cost | None = None) -> Ints | None:
    """Valid labels near a guess, if heuristics find any. By default they move few points."""
    if problem.allows(guess):
        return guess
    near = cost or Moves(problem.data, ints(np.where(guess < 0, NO_HOME, guess)))
    query = replace(problem.query, cost=near, start=guess, effort=Effort(proofs=False))
    return problem.search.ask(query).labels
