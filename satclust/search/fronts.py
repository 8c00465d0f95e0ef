"""The Pareto front of two objectives of any kind, by the epsilon-constraint method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from satclust import clock
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.engine.solutions import all_if_few
from satclust.expressions.operators import Terms, weighted_sum
from satclust.methods.base import Problem
from satclust.methods.enumeration import enumerable
from satclust.methods.incumbent import Incumbent
from satclust.native import Ints
from satclust.rules.penalty import Penalty
from satclust.rules.recognise import as_good_as
from satclust.rules.sizes import Count
from satclust.rules.threshold import Threshold
from satclust.search.stages import Rank, Stage, beats, in_turn, minimised, outranks, rank

_STEPS = 8  # evenly spaced trade-offs that are found before any gap is filled


@dataclass
class TradeOffs:
    """Labellings that no other beats on one objective without losing on the other.

    Each objective is its stages, of which the last is its value.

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
    first: Sequence[Stage]
    second: Sequence[Stage]
    found: list[tuple[Rank, Rank, Ints]] = field(default_factory=list)
    complete: bool = False
    bounds: tuple[float, float] = (-np.inf, -np.inf)

    def _note(self, labels: Ints) -> Ints:
        a, b = rank(self.first, labels), rank(self.second, labels)
        if all(outranks(a, x) or outranks(b, y) for x, y, _ in self.found):
            kept = [each for each in self.found if outranks(each[0], a) or outranks(each[1], b)]
            self.found = sorted([*kept, (a, b, labels)], key=lambda each: each[0])
        return labels

    def _in_turn(self, base: Query, side: int, labels: Ints, share: float) -> list[Incumbent]:
        """The results of all stages, with those of one side first."""
        stages = [*self.second, *self.first] if side else [*self.first, *self.second]
        return [found for found, _ in in_turn(self.search, base, stages, labels, share)]

    def walk(self, labels: Ints) -> Iterator[Ints]:
        """Yield labellings as they are met: the two ends, some between, and then all the rest."""
        search, pair = self.search, (self.first, self.second)
        limitable = [len(stages) == 1 and stages[0].limitable for stages in pair]
        both = weighted_sum([(1.0, stage.node) for stages in pair for stage in stages])
        if not all(limitable) and (every := all_if_few(search, self.base, both)) is not None:
            for labels in every:
                self._note(labels)
            self.complete = True
            yield from (labels for *_, labels in self.found)
            return
        if enumerable(Problem(search, self.base, both)):
            limitable = [len(stages) == 1 for stages in pair]
        ends, bounds, proved = [], [], True
        for side in 0, 1:
            steps = self._in_turn(self.base, side, labels, 0.2)
            ends.append(self._note(steps[-1].labels))
            bounds.append(float(min((own := steps[len(pair[side]) - 1]).bound, own.value)))
            proved &= all(step.closed() for step in steps)
        self.bounds = bounds[0], bounds[1]
        yield from ends
        if not any(limitable):
            yield from self._by_weights()
            return
        side = int(limitable[1])  # the objective that is limited, while the other is optimised
        high, low = (pair[side][0].node.value(ends[at]) for at in (1 - side, side))
        if low < high < np.inf and (not proved or search.data.n > _STEPS**2):
            for turn, limit in enumerate(np.linspace(float(low), float(high), _STEPS + 2)[1:-1]):
                yield self._step(side, limit, False, 1 / (_STEPS + 1 - turn))[0]
        while proved and beats(low, high):
            labels, proved = self._step(side, high, True, 0.9)
            yield labels
            high = pair[side][0].node.value(labels)
        self.complete = proved

    def _step(self, side: int, limit: float, strictly: bool, share: float) -> tuple[Ints, bool]:
        """The best labels with one objective within a limit, which some that are known meet."""
        limited = (self.second if side else self.first)[0].node
        rules = as_good_as(limited, limit, self.search.data, strictly)
        known = sorted(self.found, key=lambda each: each[1 - side])
        start = next((labels for *_, labels in known if rules.hold(labels)), None)
        if start is None:
            return known[-1][2], False
        steps = self._in_turn(replace(self.base + rules, start=start), 1 - side, start, share)
        return self._note(steps[-1].labels), all(step.closed() for step in steps)

    def _by_weights(self) -> Iterator[Ints]:
        """Where neither can be limited: the sum that levels the widest gap, again and again."""
        tried, (first, second) = set[tuple[float, float]](), (self.first[-1], self.second[-1])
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
            both = weighted_sum([(1.0, first.node), ((b[0] - a[0]) / (a[1] - b[1]), second.node)])
            problem = Stage("weighted sum", both).problem(self.search, self.base)
            yield self._note(minimised(problem, a[2], 1 / (_STEPS + 1 - turn)).labels)


def split_for_front(problem: Problem) -> list[tuple[float, Stage]] | None:
    """A sum as a `Threshold` and the rest, each with its factor, if its best is to be sought on
    their front.

    Single moves seldom change a diameter or the like, whereas a limit on it is quickly decided.
    """
    terms = Terms.of(problem.objective).weighted
    if len(terms) < 2 or (problem.search.deciding.automatic and enumerable(problem)):
        return None
    for at, (factor, node) in enumerate(terms):
        if not isinstance(node, Threshold) or isinstance(node, Penalty):
            continue
        if isinstance(node, Count):
            if problem.objective.linear:
                continue
        elif factor < 0:
            continue
        rest = terms[:at] + terms[at + 1 :]
        scale = abs(rest[0][0]) if len(rest) == 1 else 1.0
        others = weighted_sum([(weight / scale, each) for weight, each in rest])
        limited = weighted_sum([(np.sign(factor), node)])
        return [(scale, Stage(problem.goal, others)), (abs(factor), Stage(node.name, limited))]
    return None


def along_the_front(
    problem: Problem, incumbent: Incumbent, split: list[tuple[float, Stage]]
) -> None:
    """Minimise a sum that `split_for_front` has split."""
    (first_factor, first), (second_factor, second) = split
    front = TradeOffs(problem.search, problem.query, [first], [second])
    offset = Terms.of(problem.objective).offset
    for labels in front.walk(incumbent.labels):
        incumbent.offer(labels)
        bound = offset + first_factor * front.bounds[0] + second_factor * front.bounds[1]
        incumbent.prove(min(bound, incumbent.value))
    if front.complete:
        incumbent.prove(incumbent.value)
