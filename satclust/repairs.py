"""The least changes that make an infeasible model feasible."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from satclust import catalog, clock
from satclust.constraints.barred import Barred
from satclust.constraints.soft import Soft
from satclust.constraints.statement import Statement
from satclust.diagnose.explain import by_kind
from satclust.effort import Effort
from satclust.errors import InputError, counted
from satclust.methods.bisection import bisect
from satclust.methods.incumbent import Incumbent
from satclust.modelling.constraint import Constraint, holds, within
from satclust.modelling.expression import Condition, Measure
from satclust.modelling.logic import as_single
from satclust.native import ints
from satclust.objectives.base import Objective
from satclust.objectives.clusters import AnyClustering, MinimizeClusters
from satclust.objectives.measured import Minimize
from satclust.result import Conflict, Result, Status
from satclust.rules.threshold import Threshold
from satclust.solving import Run, Settings


@dataclass(frozen=True)
class Change:
    """A `Repair` without its model. `arguments` are those of `Model` that change."""

    kind: str
    description: str
    minimal: bool
    dropped: tuple[Constraint, ...] = ()
    added: tuple[Constraint, ...] = ()
    arguments: dict[str, Any] = field(default_factory=dict)


def find_repairs(statement: Statement, settings: Settings) -> list[Change]:
    """Each kind of repair that works, with an equal share of the time for each."""
    found: list[Change] = []
    with clock.limit(settings.time_limit), suppress(clock.OutOfTime):
        hard = statement.of_only(statement.hard)
        repairer = _Repairer(statement, hard, settings)
        conflict = repairer.solve(hard, AnyClustering(), share=0.5).conflict
        searches = list(repairer.searches(conflict)) if conflict else []
        for done, search in enumerate(searches):
            with clock.share(1 / (len(searches) - done)):
                found += filter(None, [search()])
    return found


@dataclass
class _Repairer:
    whole: Statement
    hard: Statement
    settings: Settings
    recounted: bool = False  # whether another number of clusters is a way out

    def solve(self, statement: Statement, objective: Objective, share: float = 0.9) -> Result:
        settings = replace(self.settings, time_limit=max(clock.left() * share, 0))
        return Run(statement, objective, settings).solve()

    def feasible(self, statement: Statement, effort: Effort | None = None) -> bool | None:
        """None if the effort is not enough to tell."""
        with self.settings.search(statement) as search:
            answer = search.ask(replace(statement.query, effort=effort))
        return None if answer.undecided else answer.labels is not None

    def swapped(self, old: Constraint, new: Sequence[Constraint]) -> Statement:
        found = (new if each == old else [each] for each in self.hard.constraints)
        return self.hard.of_only([each for several in found for each in several])

    def searches(self, conflict: Conflict) -> Iterator[Callable[[], Change | None]]:
        yield partial(self.drop, conflict)
        yield self.recount
        yield self.trim
        for constraint in conflict.constraints:  # a limit outside the conflict cannot resolve it
            for counts, with_count in constraint.looser(self.hard.data):
                yield partial(self.relax, constraint, counts, with_count)
            if isinstance(constraint, Condition):
                for side in constraint.sides():
                    yield partial(self.shift, constraint, *side)
            if type(constraint).with_limit is not Constraint.with_limit:
                rules = self.hard.encoded([constraint]).rules()
                for measure in filter(None, (rule.threshold() for rule in rules)):
                    yield partial(self.loosen, constraint, measure)

    def drop(self, conflict: Conflict) -> Change | None:
        dropped, minimal, data = None, True, self.hard.data
        with clock.share(0.3):
            for part in conflict.constraints[::-1][:20]:
                left = [each.without(data, [part]) for each in self.hard.constraints]
                if all(map(operator.is_, left, self.hard.constraints)):
                    continue  # it is a bar in some costs
                if self.feasible(self.hard.of_only([each for each in left if each is not None])):
                    dropped = [part]
                    break
        if dropped is None:
            bars = [each for each in self.hard.constraints if isinstance(each, Barred)]
            # Dropping a constraint drops its copies too.
            distinct = tuple(x for x in self.hard.constraints if not isinstance(x, Barred))
            with suppress(TypeError):  # a user's constraint need not be hashable
                distinct = tuple(dict.fromkeys(distinct))
            # A condition with entries is dropped whole, so it is charged once.
            wholes = list(map(as_single, distinct))
            result = self.solve(self.hard.of_only([*map(Soft, wholes), *bars]), AnyClustering())
            if result.labels is None:
                return None
            own = {id(whole): each for whole, each in zip(wholes, distinct, strict=True)}
            broken = (each.constraint for each in result.broken if isinstance(each, Soft))
            dropped = [own.get(id(each), each) for each in broken]
            minimal = result.penalty == result.penalty_bound
        if len(dropped) == 1:
            text = f"Drop the rule that {dropped[0].describe(data)} [{dropped[0]!r}]"
        else:
            rules = (f"{words} [{code}]" for words, code in by_kind(dropped, data))
            text = f"Drop these {len(dropped):,} rules: {'; '.join(rules)}"
        return Change("drop", text, minimal, tuple(dropped))

    def _suits(self, statement: Statement, most: int) -> bool:
        """Whether the constraints allow that many clusters at all."""
        try:
            for constraint in statement.constraints:
                constraint.check(statement.data, most)
        except InputError:
            return False
        return True

    def recount(self) -> Change | None:
        data = self.hard.data
        n_labels = data.n_labels(data.n)
        if not self._suits(self.hard, n_labels):
            return None
        with suppress(InputError):  # a table may be too short for fewer clusters
            free = replace(self.hard, counts=(1, min(data.n, n_labels)))
            result = self.solve(free, MinimizeClusters())
            if result.labels is None:
                return None
            count, slots = len(result.sizes), data.n_labels(int(result.labels.max()) + 1)
            if self._suits(self.whole, slots):
                n_clusters = count if count == slots or data.cluster_names else (count, slots)
                text = f"Make {counted(count, 'cluster')} [n_clusters={n_clusters}]"
                proved, self.recounted = result.status is Status.OPTIMAL, True
                return Change("n_clusters", text, proved, arguments={"n_clusters": n_clusters})
        return None

    def first_feasible(
        self, counts: range, stated: Callable[[int], Statement], effort: Effort | None = None
    ) -> tuple[int | None, bool]:
        """The first of ever looser models that is feasible, and whether all before it are not."""
        low, high, step, proved = 0, len(counts), 1, True
        while low < high and clock.left() > 0:
            at, verdict = min(low + step - 1, (low + high) // 2), None
            with clock.share(0.4):
                verdict = self.feasible(stated(counts[at]), effort)
            low, high = (low, at) if verdict else (at + 1, high)
            step, proved = 2 * step, proved if verdict else verdict is not None
        return counts[high] if high < len(counts) else None, proved and low == high

    def trim(self) -> Change | None:
        """A model that has no outliers is offered a few, if no number of clusters will do."""
        data = self.hard.data
        counts, effort = range(data.outliers + 1, data.n - self.hard.counts[0] + 1), None
        if not data.outliers:
            # A user's own constraint need not know of the label -1.
            parts = within(*self.whole.constraints)
            kinds = {type(each) for each in parts if isinstance(each, Constraint)} - {Barred}
            if self.recounted or any(catalog.find(k.__name__, Constraint) is not k for k in kinds):
                return None
            counts, effort = counts[: max(data.n // 10, 3)], Effort()
        count, proved = self.first_feasible(
            counts, lambda spare: replace(self.hard, data=data.with_outliers(spare)), effort
        )
        if count is None:
            return None
        text = f"Leave {counted(count, 'point')} out of every cluster [outliers={count}]"
        return Change("outliers", text, proved, arguments={"outliers": count})

    def relax(
        self, constraint: Constraint, counts: range, with_count: Callable[[int], Constraint]
    ) -> Change | None:
        count, proved = self.first_feasible(
            counts, lambda to: self.swapped(constraint, [with_count(to)])
        )
        return None if count is None else self._changing(constraint, with_count(count), proved)

    def shift(
        self,
        constraint: Condition,
        excess: Measure,
        others: list[Condition],
        shifted: Callable[[float], Condition],
    ) -> Change | None:
        """The limit moves by the least that its measure can exceed it."""
        with suppress(InputError):  # a table may be too short without the limit
            result = self.solve(self.swapped(constraint, others), Minimize(excess))
            if result.labels is not None and result.value is not None and result.value > 0:
                new = shifted(result.value)
                if holds(new, self.hard.data, ints(result.labels)):
                    return self._changing(constraint, new, result.status is Status.OPTIMAL)
        return None

    def loosen(self, constraint: Constraint, measure: Threshold) -> Change | None:
        def with_limit(limit: float) -> Constraint:
            new = constraint.with_limit(limit, measure.cluster)
            assert new is not None
            return new

        best, free = Incumbent(measure), self.swapped(constraint, [with_limit(measure.loosest)])
        with self.settings.search(free) as search, clock.share(0.9):
            if (labels := search.ask(free.query).labels) is not None:
                best.offer(labels)
                bisect(search, best, free.query)
        if best.labels is None:
            return None
        return self._changing(constraint, with_limit(abs(best.value)), best.closed())

    def _changing(self, old: Constraint, new: Constraint, proved: bool) -> Change:
        text = f"Loosen a rule, so that {new.describe(self.hard.data)} [{old!r} to {new!r}]"
        return Change("limit", text, proved, (old,), (new,))
