"""Two or more objectives of any kind: one after another, and the trade-offs between two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from satclust import clock
from satclust.data.points import Data
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.engine.solutions import all_if_few
from satclust.native import Ints
from satclust.objectives.base import Objective, optimised, signed_value
from satclust.objectives.best import Best
from satclust.tolerance import clearly_less, rounding

Rank = tuple[float, ...]
_STEPS = 8  # evenly spaced trade-offs that are found before any gap is filled


def ranked(objective: Objective, data: Data, labellings: list[Ints]) -> list[Ints]:
    """The labellings that are best by each figure of the rank in turn, to within rounding."""
    found = [(objective.rank(data, labels), labels) for labels in labellings]
    for at in range(len(found[0][0])):
        least = min(rank[at] for rank, _ in found)
        found = [each for each in found if not _beats(least, each[0][at])]
    return [labels for _, labels in found]


def no_worse(new: Sequence[float], old: Sequence[float]) -> bool:
    """Whether none of some signed values has risen, but for rounding."""
    return not any(a > b + rounding(b) for a, b in zip(new, old, strict=True))


def _beats(a: float, b: float) -> bool:
    """Whether `a` is less than `b`, by more than the tolerance unless both are whole."""
    return a < b and (b == np.inf or a % 1 == b % 1 == 0 or clearly_less(a, b))


def outranks(a: Rank, b: Rank) -> bool:
    """Whether `a` is better in the first figure in which two ranks differ."""
    for first, second in zip(a, b, strict=True):
        if _beats(first, second) or _beats(second, first):
            return first < second
    return False


def in_turn(
    search: Search, base: Query, objectives: Sequence[Objective], labels: Ints, share: float = 1
) -> Iterator[Best]:
    """Optimise each objective, and hold it there by a rule while the next is optimised.

    Once one cannot be held so, as inertia cannot, a later one keeps only what costs nothing.
    """
    data = search.data
    for turn, objective in enumerate(objectives):
        left = share / (len(objectives) - turn) ** 0.5
        earlier = objectives[:turn]
        renamed = objective.cost(data).renamed(labels, search.most)
        start = renamed if _costs_nothing(search, base, earlier, labels, renamed) else labels
        found = optimised(objective, search, base, start, left)
        assert found.labels is not None
        if not _costs_nothing(search, base, earlier, start, found.labels):
            found = Best(start, signed_value(objective, data, start))
        assert found.labels is not None
        yield found
        labels = found.labels
        rule = objective.at_most(data, objective.sign * found.value, search.most)
        if rule is not None and rule.hold(labels):
            base = replace(base + rule, start=labels)


def _costs_nothing(
    search: Search, base: Query, objectives: Sequence[Objective], old: Ints, new: Ints
) -> bool:
    ranks = ((each.rank(search.data, x) for x in (old, new)) for each in objectives)
    return new is old or (base.rules.hold(new) and not any(outranks(*both) for both in ranks))


@dataclass
class TradeOffs:
    """Labellings that no other beats on one objective without losing on the other.

    Attributes
    ----------
    found
        Those that none found so far beats, with their ranks by both, in order of the first.
    complete
        Whether they are proved to be the whole front.
    bounds
        On each objective alone.
    """

    search: Search
    base: Query
    first: Objective
    second: Objective
    found: list[tuple[Rank, Rank, Ints]] = field(default_factory=list)
    complete: bool = False
    bounds: tuple[float, float] = (-np.inf, -np.inf)

    def _note(self, labels: Ints) -> Ints:
        a, b = (each.rank(self.search.data, labels) for each in (self.first, self.second))
        if all(outranks(a, x) or outranks(b, y) for x, y, _ in self.found):
            kept = [each for each in self.found if outranks(each[0], a) or outranks(each[1], b)]
            self.found = sorted([*kept, (a, b, labels)], key=lambda each: each[0])
        return labels

    def walk(self, labels: Ints) -> Iterator[Ints]:
        """Yield labellings as they are met: the two ends, some between, and then all the rest."""
        search, data, pair = self.search, self.search.data, (self.first, self.second)
        limitable = [each.limitable(data, search.most) for each in pair]
        if not (all(limitable) and all(each.exact for each in pair)):
            every = all_if_few(search, self.base, all(each.symmetric for each in pair))
            if every is not None:
                for labels in every:
                    self._note(labels)
                self.complete = True
                yield from (labels for *_, labels in self.found)
                return
        ends, proved = [], True
        for order in pair, pair[::-1]:
            steps = list(in_turn(search, self.base, order, labels, 0.2))
            assert steps[1].labels is not None
            ends.append((self._note(steps[1].labels), min(steps[0].bound, steps[0].value)))
            proved &= all(step.optimal for step in steps)
        self.bounds = ends[0][1], ends[1][1]
        yield from (end for end, _ in ends)
        if not any(limitable):
            yield from self._by_weights()
            return
        side = int(limitable[1])  # the objective that is limited, while the other is optimised
        high, low = (signed_value(pair[side], data, ends[at][0]) for at in (1 - side, side))
        for turn, limit in enumerate(
            np.linspace(low, high, _STEPS + 2)[1:-1] if low < high < np.inf else ()
        ):
            if not proved or data.n > _STEPS**2:
                yield self._step(side, limit, False, 1 / (_STEPS + 1 - turn))[0]
        while proved and _beats(low, high):
            labels, proved = self._step(side, high, True, 0.9)
            yield labels
            high = signed_value(pair[side], data, labels)
        self.complete = proved

    def _step(self, side: int, limit: float, strictly: bool, share: float) -> tuple[Ints, bool]:
        """The best labels with one objective within a limit, which some that are known meet."""
        search, pair = self.search, (self.first, self.second)
        rule = pair[side].at_most(search.data, pair[side].sign * limit, search.most, strictly)
        known = sorted(self.found, key=lambda each: each[1 - side])
        start = next((labels for *_, labels in known if rule and rule.hold(labels)), None)
        if rule is None or start is None:
            return known[-1][2], False
        base = replace(self.base + rule, start=start)
        steps = list(in_turn(search, base, (pair[1 - side], pair[side]), start, share))
        assert steps[1].labels is not None
        return self._note(steps[1].labels), all(step.optimal for step in steps)

    def _by_weights(self) -> Iterator[Ints]:
        """Where neither can be limited: the sum that levels the widest gap, again and again."""
        tried = set[tuple[float, float]]()
        for turn in range(_STEPS):
            clock.check()
            values = [(a[-1], b[-1], labels) for a, b, labels in self.found]
            gaps = [
                ((b[0] - a[0]) * (a[1] - b[1]), a, b)
                for a, b in pairwise(values)
                if (a[0], b[0]) not in tried
                and 0 < b[0] - a[0] < np.inf
                and 0 < a[1] - b[1] < np.inf
            ]
            if not gaps:
                return
            _, a, b = max(gaps, key=lambda gap: gap[0])
            tried.add((a[0], b[0]))
            both = self.first + (b[0] - a[0]) / (a[1] - b[1]) * self.second
            found = optimised(both, self.search, self.base, a[2], 1 / (_STEPS + 1 - turn))
            assert found.labels is not None
            yield self._note(found.labels)
