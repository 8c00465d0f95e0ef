"""The fewest clusters, and the default when there is no objective."""

import math
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from satclust import clock
from satclust.data.points import Data
from satclust.effort import Effort
from satclust.engine.loads import Loads
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.native import Ints, ints
from satclust.objectives.base import Cases, Objective
from satclust.objectives.best import Best
from satclust.objectives.parts import Parts, possible_mates
from satclust.objectives.strips import strips
from satclust.objectives.threshold import narrow, try_limit
from satclust.rules.base import Rules
from satclust.rules.frame import leaving_out
from satclust.rules.sizes import Count


@dataclass(frozen=True)
class MinimizeClusters(Objective):
    """The fewest clusters that obey the constraints, within the model's `n_clusters`.

    Exact. This is graph colouring, so a hard instance ends with labels and a bound.
    """

    quantity, symmetric = "clusters", True

    def evaluate(self, data: Data, labels: Ints) -> float:
        return Count().value(labels)

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        _fewest(search, best, base, epsilon, proofs=True)

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        return Rules()

    def at_most(self, data: Data, value: float, k: int, strictly: bool = False) -> Rules:
        return Count().at_most(math.ceil(value) - 1 if strictly else value)

    def beating(self, data: Data, value: float) -> Cases:
        return Cases.one(Count().below(value))


@dataclass(frozen=True)
class AnyClustering(Objective):
    """No objective. Where any number of clusters is allowed, it still looks briefly for few."""

    quantity = ""
    exact, symmetric = False, True

    def evaluate(self, data: Data, labels: Ints) -> float:
        return math.inf

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        if base.rules.counts[0] < base.rules.counts[1] == search.data.n:
            assert best.labels is not None
            few = Best(best.labels, Count().value(best.labels))
            with clock.share(0.9):
                _fewest(search, few, base, 0, proofs=False)
            assert few.labels is not None
            best.replace(few.labels, math.inf)

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        return Rules()


def _fewest(search: Search, best: Best, base: Query, epsilon: float, proofs: bool) -> None:
    """Lower the count, part by part if that suits; without `proofs`, for one round only."""
    best.prove(base.rules.counts[0])
    patience = search.patience / max(
        search.data.n / 1_000, 1
    )  # a level takes longer on more points
    levels = best.levels(patience) if proofs else iter([1.0])
    if search.chooses_outliers(base.rules) and search.method.shortcuts and not best.closed():
        _fewest_for_the_rest(search, best, base)
    parts = _split(search, best, base)
    if parts and parts.suits():
        for level in takewhile(lambda _: not best.closed(epsilon), levels):
            parts.improve(level, epsilon)
        return
    with search.fork() as finder:
        for turn, level in enumerate(levels):
            if not turn and not best.closed(epsilon):
                _gallop(search, best, base)
            if best.closed(epsilon):
                return
            if proofs or best.value < 50:  # with many colours, a test is too dear for a brief look
                narrow(search, finder, Count(), best, base, level, epsilon)


def _fewest_for_the_rest(search: Search, best: Best, base: Query) -> None:
    """Cover all the points, and then leave out the smallest clusters."""
    everyone = base.under(leaving_out(base.rules, ints([])))
    if (labels := search.ask(everyone.within(Effort(proofs=False))).labels) is None:
        return
    cover = Best(labels, Count().value(labels))
    with clock.share(0.5), search.fork() as other:
        _fewest(other, cover, everyone, 0, proofs=False)
    assert cover.labels is not None
    sizes = np.bincount(cover.labels)
    smallest = np.argsort(sizes, kind="stable")[: len(sizes) - base.rules.counts[0]]
    dropped = smallest[np.cumsum(sizes[smallest]) <= search.data.outliers]
    for labels in (
        cover.labels,
        np.where(np.isin(cover.labels, dropped), np.int32(-1), cover.labels),
    ):
        if base.rules.hold(labels):
            best.offer(labels, Count().value(labels))


def _gallop(search: Search, best: Best, base: Query) -> None:
    """Double the count until labels come easily, so that no test has needlessly many."""
    limit = int(best.bound)
    while limit < best.value:
        try_limit(search, Count(), best, base.within(Effort()), limit)
        limit *= 2


def _split(search: Search, best: Best, base: Query) -> Parts | None:
    """The independent parts, with a first cover and bound in `best`, where the rules allow it."""
    if not base.rules.symmetric or not search.method.shortcuts or best.closed():
        return None
    if search.chooses_outliers(base.rules):  # the parts would compete for them
        return None
    problem = search.problem(base.rules.fast, search.most)
    if len(problem.groups.out):
        return None
    best.prove(int((loads := Loads(problem)).counts[0]))
    with clock.share(0.3):
        covers = sorted(strips(problem, *loads.capacities()), key=lambda cells: cells.max())
        for labels in (cells[problem.groups.of] for cells in covers[:3]):
            if labels.max() + 1 < best.value and base.rules.hold(labels):
                best.offer(labels, int(labels.max()) + 1)
    mates = None if best.closed() else possible_mates(problem, base.rules)
    if mates is None:
        return None
    parts = Parts(search, base, problem, mates, best)
    parts.report()
    if not parts.suits() and not best.closed():
        parts.shake(1)
        parts.report()
    return parts
