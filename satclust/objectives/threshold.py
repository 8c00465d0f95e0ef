"""The search shared by exact objectives: test thresholds until the value meets the bound."""

from abc import ABC, abstractmethod

from satclust.constraints.rules import Rules
from satclust.engine.best import Best
from satclust.engine.effort import Effort, rising_levels
from satclust.engine.refutation import Refuted
from satclust.engine.search import Search
from satclust.errors import TooLargeError
from satclust.native import Ints
from satclust.sat.backend import GaveUp

FIRST_EFFORT = Effort(1.5)


class Measure(ABC):
    """A quantity to minimise, for which "at most this much" can be put as rules."""

    @abstractmethod
    def value(self, labels: Ints) -> float:
        """The quantity for some labels."""

    @abstractmethod
    def at_most(self, limit: float) -> Rules:
        """Rules that hold when the quantity is at most `limit`."""

    @abstractmethod
    def next_above(self, limit: float, refuted: Refuted) -> float:
        """The least that the quantity can be, given a refutation of `limit`."""

    @abstractmethod
    def between(self, low: float, high: float) -> float:
        """A limit about halfway, from `low` up to but not including `high`."""

    def climb(self, search: Search, best: Best, base: Rules) -> bool:
        """Raise the bound as far as the working set alone can, if that is quick."""
        return False

    def within_reach(self, low: float, high: float) -> float:
        """A limit for a heuristic to try, when it has met `high` and cannot meet `low`."""
        return self.between(low, high)

    def learn(self, best: Best, limit: float, refuted: Refuted) -> None:
        """Record a refutation of `limit`."""
        best.prove(self.next_above(limit, refuted), refuted.support)


def minimise(search: Search, measure: Measure, best: Best, base: Rules, epsilon: float = 0) -> None:
    """Close the gap in `best`, which has labels and a bound.

    The bound is tried first: it is usually right once the working set has grown a little, and
    then all the points are labelled only once. When that stalls, the gap is narrowed from both
    sides in turn, with more effort each time round.
    """
    while not epsilon and not best.closed():
        outcome = _test(search, measure, best, base, best.bound, FIRST_EFFORT)
        local = isinstance(outcome, Refuted) and outcome.groups is not None
        if best.closed() or not local or not measure.climb(search, best, base):
            break
    if best.closed(epsilon):
        return
    with search.fork() as finder:
        for level in rising_levels(FIRST_EFFORT.level):
            narrow(search, finder, measure, best, base, level, epsilon)
            if best.closed(epsilon):
                return


def narrow(
    prover: Search,
    finder: Search,
    measure: Measure,
    best: Best,
    base: Rules,
    level: float,
    epsilon: float = 0,
) -> None:
    """Bisect with proofs, then with heuristics alone, each until it has failed three times.

    Two searches, because a proof wants a small working set and a heuristic a large one.
    """
    ceiling, failures = best.value, 0
    while failures < 3 and best.bound < ceiling and not best.closed(epsilon):
        limit, rows = measure.between(best.bound, min(ceiling, best.value)), prover.working.rows
        if _test(prover, measure, best, base, limit, Effort(level)) is None:
            ceiling, failures, prover.working.rows = limit, failures + 1, rows
    floor, failures = best.bound, 0
    while failures < 3 and floor < best.value and not best.closed(epsilon):
        assert best.labels is not None
        finder.aim(best.labels)
        limit = measure.within_reach(max(floor, best.bound), best.value)
        if _test(finder, measure, best, base, limit, Effort(level, proofs=False)) is None:
            floor, failures = limit, failures + 1


def _test(
    search: Search, measure: Measure, best: Best, base: Rules, limit: float, effort: Effort
) -> Ints | Refuted | None:
    """Try one threshold and record what it shows. None means that it showed nothing."""
    try:
        labels = search.find(base + measure.at_most(limit), effort)
    except Refuted as refuted:
        measure.learn(best, limit, refuted)
        return refuted
    except (GaveUp, TooLargeError):
        return None
    best.offer(labels, measure.value(labels))
    return labels
