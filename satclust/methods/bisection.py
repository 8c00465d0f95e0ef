"""Bisection on a limit, with a working set of points: for diameters, separation and radius."""

from dataclasses import replace
from functools import partial

import numpy as np

from satclust import clock, thresholds
from satclust.effort import Effort
from satclust.engine.improve import restart
from satclust.engine.query import Answer, Query
from satclust.engine.search import Search
from satclust.methods.base import Method, Problem, run_methods
from satclust.methods.incumbent import Incumbent
from satclust.rules.frame import leaving_out
from satclust.rules.threshold import Threshold
from satclust.thresholds import Stopping

FIRST_EFFORT = Effort(thresholds.BISECTION.first)
_RESTARTS = 10
_TRIMMINGS = 4  # choices of outliers that are optimised in full, before bisection takes over


class Bisection(Method):
    """Each limit on this value is a rule that the engine decides on a few of the points.

    The bound is tried first: it is usually right once the working set has grown a little, and
    then all the points are labelled only once. It proves yeast's least diameter in 0.05 s, where
    the general methods end 40% above it after 6 s (docs/benchmarks/composed.md).
    """

    _finder: Search | None = None

    def applies(self, problem: Problem) -> bool:
        return isinstance(problem.objective, Threshold) and problem.objective.bisected

    def stopping(self, problem: Problem) -> Stopping:
        return thresholds.BISECTION

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search, measure, epsilon = problem.search, problem.objective, problem.epsilon
        assert isinstance(measure, Threshold)
        if self._finder is None:
            _try_the_bound(search, measure, incumbent, problem.query, epsilon)
            if incumbent.closed(epsilon):
                return
            self._finder = search.fork()
        with self._finder as finder:
            narrow(search, finder, measure, incumbent, problem.query, budget.level, epsilon)


def bisect(search: Search, best: Incumbent, base: Query, epsilon: float = 0) -> None:
    """Minimise a `Threshold` for another method."""
    run_methods([Bisection()], Problem(search, base, best.objective, epsilon), best)


def record(measure: Threshold, best: Incumbent, limit: float, answer: Answer) -> None:
    """Take in the answer to a test of `limit`."""
    if answer.refutation:
        best.prove(measure.next_above(limit, answer.refutation), answer.refutation.support)
    elif answer.labels is not None:
        best.offer(answer.labels, measure.value(answer.labels))


def _try_the_bound(
    search: Search, measure: Threshold, best: Incumbent, base: Query, epsilon: float
) -> None:
    least, most = base.rules.counts
    most = min(most, search.most) if not search.deciding.plain else 2**31
    trims = search.chooses_outliers(base.rules)
    bound, rows = measure.floor(least, most, search.data.outliers)
    best.prove(bound, lambda: rows)
    if rows is not None:
        search.working.add(rows)
    if trims and search.deciding.shortcuts:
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
    if base.rules.fast.lower(1).loads and search.deciding.shortcuts:
        # Sizes are met by moving whole clusters about, which the search for compact ones does best.
        with clock.share(0.25):
            for labels, _ in restart(search, base, _RESTARTS, 1e-4):
                best.offer(labels, measure.value(labels))


def _minimise_the_rest(
    search: Search, measure: Threshold, best: Incumbent, base: Query, epsilon: float
) -> None:
    """Settle on the outliers and minimise without them; then ask whether any others do better."""
    assert best.labels is not None
    for _ in range(_TRIMMINGS):
        out = np.flatnonzero(best.labels < 0)
        if best.closed(epsilon) or (rest := measure.given(out)) is None:
            return
        inner = Incumbent(rest, best.labels, best.value)
        inner.changed = partial(_pass_on, inner, best)
        with clock.share(0.3), search.impatient():
            bisect(search, inner, base.under(leaving_out(base.rules, out)), epsilon)
        if (better := measure.below(best.value)) is None:
            return
        answer = search.ask(replace(base + better, start=best.labels, effort=FIRST_EFFORT))
        if answer.refutation:
            best.prove(best.value, answer.refutation.support)
        if answer.labels is None:
            return
        best.offer(answer.labels, measure.value(answer.labels))


def _pass_on(inner: Incumbent, best: Incumbent) -> None:
    if inner.labels is not None:
        best.offer(inner.labels, inner.value)


def _climb(search: Search, measure: Threshold, best: Incumbent, base: Query) -> bool:
    """Raise the bound as far as the working set alone can. False if that is not quick.

    Labels that are first found at the optimum are more compact than those that bisection ends
    with: on the wine data, their inertia is 5% lower.
    """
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
    measure: Threshold,
    best: Incumbent,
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


def try_limit(
    search: Search, measure: Threshold, best: Incumbent, query: Query, limit: float
) -> Answer:
    """Try one threshold, and record what it shows."""
    answer = search.ask(query + measure.at_most(limit))
    record(measure, best, limit, answer)
    return answer
