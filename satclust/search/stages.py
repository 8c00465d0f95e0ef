"""Lexicographic optimisation: each objective in turn, with the earlier ones held by rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.costs.points import renamed
from satclust.costs.weighted import tie_break
from satclust.engine.annealer.objective import Parts
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.expressions.node import Node
from satclust.methods.base import Problem
from satclust.methods.enumeration import enumerable
from satclust.methods.incumbent import Incumbent
from satclust.native import Ints
from satclust.rules.recognise import as_good_as
from satclust.rules.threshold import Threshold
from satclust.search.plan import minimise
from satclust.tolerance import clearly_less, rounding

Rank = tuple[float, ...]


class Stage(NamedTuple):
    """A value to minimise, and what it is called."""

    goal: str
    node: Node

    @property
    def limitable(self) -> bool:
        """Whether the engine can decide a limit on it."""
        return isinstance(self.node, Threshold) or self.node.linear

    def problem(self, search: Search, query: Query, epsilon: float = 0) -> Problem:
        priced = replace(query, cost=tie_break(self.node, search.data))
        return Problem(search, priced, self.node, epsilon, self.goal)


def rank(stages: Sequence[Stage], labels: Ints) -> Rank:
    return tuple(float(stage.node.value(labels)) for stage in stages)


def no_worse(new: Sequence[float], old: Sequence[float]) -> bool:
    """Whether none of some values has risen, but for rounding."""
    return not any(a > b + rounding(b) for a, b in zip(new, old, strict=True))


def beats(a: float, b: float) -> bool:
    """Whether `a` is less than `b`, by more than the tolerance unless both are whole."""
    return a < b and (b == np.inf or a % 1 == b % 1 == 0 or clearly_less(a, b))


def outranks(a: Rank, b: Rank) -> bool:
    """Whether `a` is better in the first figure in which two ranks differ."""
    for first, second in zip(a, b, strict=True):
        if beats(first, second) or beats(second, first):
            return first < second
    return False


def minimised(problem: Problem, labels: Ints, share: float) -> Incumbent:
    """A search from valid labels, for a share of the time or until it stalls."""
    found = Incumbent.at(problem.objective, labels)
    with clock.share(share), problem.search.impatient():
        minimise(problem, found)
    return found


def in_turn(
    search: Search, query: Query, stages: Sequence[Stage], labels: Ints, share: float = 1
) -> Iterator[tuple[Incumbent, Query]]:
    """Minimise each stage, and yield its result with the query that holds it there.

    Once one cannot be held by a rule, as inertia cannot on many points, a later one keeps only
    what costs that nothing.
    """
    for turn, stage in enumerate(stages):
        earlier, problem = stages[:turn], stage.problem(search, query)
        cheaper = renamed(Parts.of(stage.node).points, labels, search.most)
        start = cheaper if _costs_nothing(query, earlier, labels, cheaper) else labels
        found = minimised(problem, start, share / (len(stages) - turn) ** 0.5)
        if not _costs_nothing(query, earlier, start, found.labels):
            found = Incumbent.at(stage.node, start)
        labels = found.labels
        if stage.limitable or enumerable(problem):
            rules = as_good_as(stage.node, found.value, search.data)
            query = replace(query + rules, start=labels) if rules.hold(labels) else query
        yield found, query


def _costs_nothing(query: Query, stages: Sequence[Stage], old: Ints, new: Ints) -> bool:
    if new is old:
        return True
    values = zip(rank(stages, old), rank(stages, new), strict=True)
    return query.rules.hold(new) and not any(beats(before, after) for before, after in values)
