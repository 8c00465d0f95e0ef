"""The nearest feasible models to an infeasible one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from satclust import catalog, clock
from satclust.constraints.base import Constraint, within
from satclust.constraints.soft import Soft
from satclust.constraints.statement import Statement
from satclust.effort import Effort
from satclust.errors import InputError
from satclust.objectives.best import Best
from satclust.objectives.fewest import MinimizeClusters
from satclust.objectives.threshold import minimise
from satclust.result import Conflict, Result, Status
from satclust.rules.measure import Measure
from satclust.solving import Settings

#: A `satclust.Model`, which is built on this module.
Model = Any


@dataclass(frozen=True)
class Repair:
    """One way out of an infeasible model. It prints as a sentence.

    Attributes
    ----------
    kind
        "drop", "n_clusters", "outliers" or "limit".
    model
        The repaired model, which is feasible.
    minimal
        Whether no smaller change of this kind works. False if time ran out before that was shown.
    dropped, added
        The constraints that `model` has lost, and gained.
    """

    kind: str
    description: str
    model: Model
    minimal: bool
    dropped: tuple[Constraint, ...] = ()
    added: tuple[Constraint, ...] = ()

    def __str__(self) -> str:
        return self.description + ("." if self.minimal else " (a smaller change may do).")


def find_repairs(model: Model, time_limit: float | None, random_state: Any) -> list[Repair]:
    """Each kind of repair that works, with an equal share of the time for each."""
    found: list[Repair] = []
    settings = Settings(time_limit, random_state)
    with clock.limit(time_limit), suppress(clock.OutOfTime):
        hard = [each for each in model.constraints if each.is_hard]
        repairer = _Repairer(model, model.replace(constraints=hard), settings)
        conflict = repairer.solve(repairer.hard, share=0.5).conflict
        searches = list(repairer.searches(conflict)) if conflict else []
        for done, search in enumerate(searches):
            with clock.share(1 / (len(searches) - done)):
                found += filter(None, [search()])
    return found


@dataclass
class _Repairer:
    model: Model
    hard: Model
    settings: Settings
    recounted: bool = False  # whether another number of clusters is a way out

    def solve(self, model: Model, objective: Any = None, share: float = 0.9) -> Result:
        limit = max(clock.left() * share, 0)
        return model.solve(objective, time_limit=limit, random_state=self.settings.random_state)

    def feasible(self, model: Model, effort: Effort | None = None) -> bool | None:
        """None if the effort is not enough to tell."""
        with self.settings.search(statement := Statement.of(model)) as search:
            answer = search.ask(replace(statement.query, effort=effort))
        return None if answer.undecided else answer.labels is not None

    def searches(self, conflict: Conflict) -> Iterator[Callable[[], Repair | None]]:
        yield partial(self.drop, conflict)
        yield self.recount
        yield self.trim
        for constraint in conflict.constraints:  # a limit outside the conflict cannot resolve it
            for counts, with_count in constraint.looser(self.model.data):
                yield partial(self.relax, constraint, counts, with_count)
            if type(constraint).with_limit is not Constraint.with_limit:
                rules = Statement.of(self.model).encoded([constraint]).rules()
                for measure in filter(None, (rule.measure() for rule in rules)):
                    yield partial(self.loosen, constraint, measure)

    def drop(self, conflict: Conflict) -> Repair | None:
        dropped, minimal = None, True
        with clock.share(0.3):
            for part in conflict.constraints[::-1][:20]:
                if self.feasible(self.hard.without_constraints(part)):
                    dropped = [part]
                    break
        if dropped is None:
            distinct = self.hard.constraints  # dropping a constraint drops its copies too
            with suppress(TypeError):  # a user's constraint need not be hashable
                distinct = tuple(dict.fromkeys(distinct))
            result = self.solve(self.hard.replace(constraints=map(Soft, distinct)))
            if result.labels is None:
                return None
            dropped = [each.constraint for each in result.broken if isinstance(each, Soft)]
            minimal = result.penalty == result.penalty_bound
        shown = ", ".join(map(repr, dropped[:8])) + f" and {len(dropped) - 8:,} more" * (
            len(dropped) > 8
        )
        repaired = self.model.without_constraints(*dropped)
        return Repair("drop", f"Drop {shown}", repaired, minimal, tuple(dropped))

    def recount(self) -> Repair | None:
        with suppress(InputError):  # some constraints fix the number of clusters
            result = self.solve(self.hard.replace(n_clusters=None), MinimizeClusters())
            if result.labels is not None:
                count, slots = len(result.sizes), int(result.labels.max()) + 1
                n_clusters = count if count == slots else (count, slots)
                repaired = self.model.replace(n_clusters=n_clusters)
                proved, self.recounted = result.status is Status.OPTIMAL, True
                return Repair("n_clusters", f"Use n_clusters={n_clusters}", repaired, proved)
        return None

    def first_feasible(
        self, counts: range, model: Callable[[int], Model], effort: Effort | None = None
    ) -> tuple[int | None, bool]:
        """The first of ever looser models that is feasible, and whether all before it are not."""
        low, high, step, proved = 0, len(counts), 1, True
        while low < high and clock.left() > 0:
            at, verdict = min(low + step - 1, (low + high) // 2), None
            with clock.share(0.4):
                verdict = self.feasible(model(counts[at]), effort)
            low, high = (low, at) if verdict else (at + 1, high)
            step, proved = 2 * step, proved if verdict else verdict is not None
        return counts[high] if high < len(counts) else None, proved and low == high

    def trim(self) -> Repair | None:
        """A model that has no outliers is offered a few, if no number of clusters will do."""
        allowed, n = self.model.outliers, self.model.data.n
        counts, effort = range(allowed + 1, n - self.model.counts[0] + 1), None
        if not allowed:
            # A user's own constraint need not know of the label -1.
            kinds = {type(each) for whole in self.model.constraints for each in within(whole)}
            if self.recounted or any(catalog.find(k.__name__, Constraint) is not k for k in kinds):
                return None
            counts, effort = counts[: max(n // 10, 3)], Effort()
        count, proved = self.first_feasible(counts, lambda m: self.hard.replace(outliers=m), effort)
        if count is None:
            return None
        return Repair(
            "outliers", f"Use outliers={count}", self.model.replace(outliers=count), proved
        )

    def relax(
        self, constraint: Constraint, counts: range, with_count: Callable[[int], Constraint]
    ) -> Repair | None:
        def changed(count: int) -> Model:
            return _swapped(self.hard, constraint, with_count(count))

        count, proved = self.first_feasible(counts, changed)
        return None if count is None else self.changing(constraint, with_count(count), proved)

    def changing(self, old: Constraint, new: Constraint, proved: bool) -> Repair:
        repaired = _swapped(self.model, old, new)
        return Repair("limit", f"Change {old!r} to {new!r}", repaired, proved, (old,), (new,))

    def loosen(self, constraint: Constraint, measure: Measure) -> Repair | None:
        def with_limit(limit: float) -> Constraint:
            new = constraint.with_limit(limit, measure.cluster)
            assert new is not None
            return new

        best = Best()
        free = Statement.of(_swapped(self.hard, constraint, with_limit(measure.loosest)))
        with self.settings.search(free) as search, clock.share(0.9):
            if (labels := search.ask(free.query).labels) is not None:
                best.offer(labels, measure.value(labels))
                minimise(search, measure, best, free.query)
        if best.labels is None:
            return None
        return self.changing(constraint, with_limit(abs(best.value)), best.closed())


def _swapped(model: Model, old: Constraint, new: Constraint) -> Model:
    return model.replace(constraints=[new if each == old else each for each in model.constraints])
