"""The search shared by exact objectives: test thresholds until the value meets the bound."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial

import numpy as np

from satclust import clock
from satclust.data.points import Data
from satclust.effort import Effort
from satclust.engine.improve import restart
from satclust.engine.query import Answer, Query
from satclust.engine.search import Search
from satclust.native import Ints
from satclust.objectives.base import Cases, DistanceObjective
from satclust.objectives.best import Best
from satclust.rules.base import Rules
from satclust.rules.frame import ClusterCount, leaving_out
from satclust.rules.measure import Measure

FIRST_EFFORT = Effort(1.5)
_RESTARTS = 10
_TRIMMINGS = 4  # choices of outliers that are optimised in full, before bisection takes over


class ThresholdObjective(DistanceObjective):
    """An objective that is one `Measure`. A subclass gives that, and gets the exact search."""

    @abstractmethod
    def measure(self, data: Data, approximate: bool = False) -> Measure:
        """The value times `sign`, for a search that is exact or `approximate`."""

    def evaluate(self, data: Data, labels: Ints) -> float:
        return self.sign * self.measure(data).value(labels)

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        minimise(search, self.measure(search.data, epsilon > 0), best, base, epsilon)

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        return self.measure(data).at_most(self.sign * value)

    def at_most(self, data: Data, value: float, k: int, strictly: bool = False) -> Rules:
        measure = self.measure(data)
        rules = (measure.below if strictly else measure.at_most)(self.sign * value)
        return Rules(ClusterCount(most=0)) if rules is None else rules

    def beating(self, data: Data, value: float) -> Cases:
        return Cases.one(self.measure(data).below(self.sign * value))


def record(measure: Measure, best: Best, limit: float, answer: Answer) -> None:
    """Take in the answer to a test of `limit`."""
    if answer.refutation:
        best.prove(measure.next_above(limit, answer.refutation), answer.refutation.support)
    elif answer.labels is not None:
        best.offer(answer.labels, measure.value(answer.labels))


def minimise(search: Search, measure: Measure, best: Best, base: Query, epsilon: float = 0) -> None:
    """Close the gap in `best`, which has labels.

    The bound is tried first: it is usually right once the working set has grown a little, and
    then all the points are labelled only once. When that stalls, the gap is narrowed from both
    sides in turn, with more effort each time round.
    """
    least, most = base.rules.counts
    most = min(most, search.most) if not search.method.plain else 2**31
    trims = search.chooses_outliers(base.rules)
    bound, rows = measure.floor(least, most, search.data.outliers)
    best.prove(bound, lambda: rows)
    if rows is not None:
        search.working.add(rows)
    if trims and search.method.shortcuts:
        _minimise_the_rest(search, measure, best, base, epsilon)
    while not epsilon and not best.closed():
        refutation = try_limit(
            search, measure, best, base.within(FIRST_EFFORT), best.bound
        ).refutation
        local = refutation is not None and refutation.local
        if best.closed() or not local or not _climb(search, measure, best, base):
            break
    if best.closed(epsilon):
        return
    if base.rules.fast.lower(1).loads and search.method.shortcuts:
        # Sizes are met by moving whole clusters about, which the search for compact ones does best.
        with clock.share(0.25):
            for labels, _ in restart(search, base, _RESTARTS, 1e-4):
                best.offer(labels, measure.value(labels))
    with search.fork() as finder:
        for level in best.levels(search.patience, FIRST_EFFORT.level):
            narrow(search, finder, measure, best, base, level, epsilon)
            if best.closed(epsilon):
                return


def _minimise_the_rest(
    search: Search, measure: Measure, best: Best, base: Query, epsilon: float
) -> None:
    """Settle on the outliers and minimise without them; then ask whether any others do better."""
    assert best.labels is not None
    for _ in range(_TRIMMINGS):
        out = np.flatnonzero(best.labels < 0)
        if best.closed(epsilon) or (rest := measure.given(out)) is None:
            return
        inner = Best(best.labels, best.value)
        inner.changed = partial(_pass_on, inner, best)
        with clock.share(0.3), search.impatient():
            minimise(search, rest, inner, base.under(leaving_out(base.rules, out)), epsilon)
        if (better := measure.below(best.value)) is None:
            return
        answer = search.ask(replace(base + better, start=best.labels, effort=FIRST_EFFORT))
        if answer.refutation:
            best.prove(best.value, answer.refutation.support)
        if answer.labels is None:
            return
        best.offer(answer.labels, measure.value(answer.labels))


def _pass_on(inner: Best, best: Best) -> None:
    if inner.labels is not None:
        best.offer(inner.labels, inner.value)


def _climb(search: Search, measure: Measure, best: Best, base: Query) -> bool:
    """Raise the bound as far as the working set alone can. False if that is not quick."""
    limits = measure.steps(search.working.rows)
    if limits is None:
        return False
    limits = limits[(limits >= best.bound) & (limits < best.value)]
    step = 0  # the bound is often right already, and seldom far off, so gallop up from it
    while len(limits):
        at = min(step, len(limits) // 2)
        answer = search.relax(base + measure.at_most(float(limits[at])), FIRST_EFFORT)
        if answer is None:
            limits = limits[:at]
        elif answer.undecided:
            return False
        else:
            record(measure, best, float(limits[at]), answer)
            limits, step = limits[limits >= best.bound], 4 * step + 4
    return True


def narrow(
    prover: Search,
    finder: Search,
    measure: Measure,
    best: Best,
    base: Query,
    level: float,
    epsilon: float = 0,
) -> None:
    """Bisect with proofs, then with heuristics alone, each until it has failed three times.

    Two searches, because a proof wants a small working set and a heuristic a large one.
    """
    ceiling, failures = best.value, 0
    while failures < 3 and best.bound < ceiling and not best.closed(epsilon):
        limit, rows = measure.between(best.bound, min(ceiling, best.value)), prover.working.rows
        if try_limit(prover, measure, best, base.within(Effort(level)), limit).undecided:
            ceiling, failures, prover.working.rows = limit, failures + 1, rows
    floor, failures = best.bound, 0
    while failures < 3 and floor < best.value and not best.closed(epsilon):
        query = replace(base, start=best.labels, effort=Effort(level, proofs=False))
        limit = measure.within_reach(max(floor, best.bound), best.value)
        if try_limit(finder, measure, best, query, limit).undecided:
            floor, failures = limit, failures + 1


def try_limit(search: Search, measure: Measure, best: Best, query: Query, limit: float) -> Answer:
    """Try one threshold, and record what it shows."""
    answer = search.ask(query + measure.at_most(limit))
    record(measure, best, limit, answer)
    return answer
