"""The fewest clusters, and the default when there is no objective."""

import math
from dataclasses import dataclass
from itertools import takewhile

from satclust import clock
from satclust.constraints.rules import Rules
from satclust.data.points import Data
from satclust.engine.best import Best
from satclust.engine.effort import rising_levels
from satclust.engine.loads import Loads
from satclust.engine.search import Search
from satclust.native import Ints
from satclust.objectives.base import Objective
from satclust.objectives.count import Count
from satclust.objectives.parts import Parts, possible_mates
from satclust.objectives.threshold import narrow


@dataclass(frozen=True)
class MinimizeClusters(Objective):
    """The fewest clusters that obey the constraints, within the model's `n_clusters`.

    Exact. This is graph colouring, so a hard instance ends with labels and a bound.
    """

    quantity = "clusters"

    def evaluate(self, data: Data, labels: Ints) -> float:
        return Count().value(labels)

    def optimise(self, search: Search, best: Best, base: Rules, epsilon: float) -> None:
        _fewest(search, best, base, epsilon, proofs=True)

    def beating(self, data: Data, value: float) -> Rules:
        return Count().at_most(round(value) - 1)


@dataclass(frozen=True)
class AnyClustering(Objective):
    """No objective. Where any number of clusters is allowed, it still looks briefly for few."""

    quantity = ""
    exact = False

    def evaluate(self, data: Data, labels: Ints) -> float:
        return math.inf

    def optimise(self, search: Search, best: Best, base: Rules, epsilon: float) -> None:
        if search.least < search.most == search.data.n:
            assert best.labels is not None
            few = Best(best.labels, Count().value(best.labels))
            with clock.share(0.9):
                _fewest(search, few, base, 0, proofs=False)
            assert few.labels is not None
            best.replace(few.labels, math.inf)


def _fewest(search: Search, best: Best, base: Rules, epsilon: float, proofs: bool) -> None:
    """Lower the count, part by part if that suits; without `proofs`, for one round only."""
    best.prove(search.least)
    levels = rising_levels() if proofs else iter([1.0])
    parts = _split(search, best, base)
    if parts and parts.suits():
        for level in takewhile(lambda _: not best.closed(epsilon), levels):
            parts.improve(level, epsilon)
        return
    with search.fork() as finder:
        for turn, level in enumerate(levels):
            if not turn and not best.closed(epsilon):
                Count().gallop(search, best, base)
            if best.closed(epsilon):
                return
            if proofs or best.value < 50:  # with many colours, a test is too dear for a brief look
                narrow(search, finder, Count(), best, base, level, epsilon)


def _split(search: Search, best: Best, base: Rules) -> Parts | None:
    """The independent parts, with a first cover and bound in `best`, where the rules allow it."""
    rules = search.book.plus(base)
    if not rules.symmetric or rules.has_soft or not search.method.shortcuts or best.closed():
        return None
    problem = search.problem(base, 2 if rules.opaque else search.most).with_colours(search.most)
    best.prove(int(Loads(problem).counts[0]))
    mates = None if best.closed() else possible_mates(problem)
    if mates is None:
        return None
    parts = Parts(search, problem, mates, best)
    parts.report()
    if not parts.suits() and not best.closed():
        parts.shake(1)
        parts.report()
    return parts
