"""The fewest clusters, and the default when there is no objective."""

import math
from dataclasses import dataclass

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
    best.prove(search.least)
    rules, turns = (
        search.rules(soft=base.budget is not None),
        rising_levels() if proofs else iter([1.0]),
    )
    if rules.symmetric and not rules.has_soft and search.method.shortcuts and not best.closed():
        problem = search.problem(base, 2 if rules.opaque else search.most).with_colours(search.most)
        best.prove(int(Loads(problem).counts[0]))
        if not best.closed() and (mates := possible_mates(problem)) is not None:
            parts = Parts(search, problem, mates, best)
            parts.report()
            for level in turns if parts.suits() else ():
                for step in (parts.shake, parts.search_exactly):
                    if best.closed(epsilon):
                        return
                    clock.check()
                    with clock.share(0.9):
                        step(level)
                    parts.report()
            if not best.closed(epsilon):
                parts.shake(1)
                parts.report()
    with search.fork() as finder:
        for turn, level in enumerate(turns):
            if not turn and not best.closed(epsilon):
                Count().gallop(search, best, base)
            if best.closed(epsilon):
                return
            if proofs or best.value < 50:  # with many colours, a test is too dear for a brief look
                narrow(search, finder, Count(), best, base, level, epsilon)
