"""Why a result does not grant a wish: the rules that forbid it, or what granting it would cost."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.constraints.barred import tables_in, with_bars
from satclust.constraints.soft import Soft
from satclust.constraints.statement import Statement
from satclust.costs.moves import Moves
from satclust.diagnose.conflict import find_conflict
from satclust.errors import InputError, counted, first_few
from satclust.expressions.node import Axis
from satclust.modelling.constraint import Constraint
from satclust.modelling.wording import phrase, reworded
from satclust.native import Ints, read_only
from satclust.objectives.base import Objective
from satclust.result import Conflict
from satclust.search.nearest import nearer
from satclust.search.stages import Stage, beats
from satclust.solving import Settings, suited
from satclust.tabulation.tables import Tables, in_figures
from satclust.templating import fragment

_SHOWN = 20  # moves, and losses


class Loss(NamedTuple):
    """Something that gets worse: for some `points`, or for the whole if there are none."""

    points: tuple[Hashable, ...]
    sentence: str

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True, eq=False)
class WhyNot:
    """The report of `Model.why_not`. It prints as sentences. If time ran out, it has only those.

    Attributes
    ----------
    conflict
        The few rules that forbid the wish, if any do.
    labels, moved
        Otherwise, valid labels that grant it, and the points whose cluster differs in them.
    minimal
        Whether it is proved that no fewer moves will do.
    worse
        What those labels lose: for single points, among the soft constraints, and in the objective.
    """

    wish: Constraint
    explanation: str
    conflict: Conflict | None = None
    labels: np.ndarray | None = None
    moved: list[Hashable] = field(default_factory=list)
    minimal: bool = False
    worse: list[Loss] = field(default_factory=list)

    def __str__(self) -> str:
        return self.explanation

    def _repr_html_(self) -> str:
        return fragment(self)


def why_not(
    statement: Statement, wish: Constraint, labels: Ints, objective: Objective, settings: Settings
) -> WhyNot:
    """Among the labels with the fewest moves, it prefers a low penalty and then the objective."""
    objective = objective.for_model(statement)
    statement, data = suited(statement, objective), statement.data
    if violation := next(statement.hard_violations(labels), None):
        raise InputError(f"why_not needs valid labels, but these break {violation}")
    subject = f"The wish that {reworded(wish.describe(data), 'must ', '')}"
    granting = statement.of_only(with_bars([*statement.constraints, wish], tables_in([wish])))
    if granting.allows(labels):
        unchanged = read_only(labels.astype(np.int64))
        return WhyNot(wish, f"{subject} is granted already.", labels=unchanged, minimal=True)
    found, minimal = None, False
    search = settings.search(granting)
    with search, clock.limit(settings.time_limit), suppress(clock.OutOfTime):
        near = replace(granting.query, cost=Moves(data, labels), start=labels)
        answer = search.ask(replace(near, colours=int(labels.max()) + 2))
        if answer.refutation:
            others = granting.of_only([x for x in granting.constraints if x is not wish])
            conflict = find_conflict(search, others, answer.refutation, wish)
            return WhyNot(wish, _refusal(subject, conflict), conflict)
        found = answer.labels
        if found is not None:
            ties = list(objective.as_stages(granting)) if objective.quantity else []
            if len(granting.penalty) and not objective.prices_soft:
                ties.insert(0, Stage("penalty", granting.penalty))
            for better in nearer(search, granting.query, ties, labels, found):
                found, minimal = better
    if found is None:
        return WhyNot(wish, f"{subject} was not settled in time.")
    found = granting.checked(found)
    rows = np.flatnonzero(found != labels)
    worse = list(_losses(statement, objective, labels, found))
    minimal = minimal or len(rows) == 1
    fewest = "and no fewer" if minimal else "and perhaps fewer"
    lines = [f"{subject} can be granted by moving {counted(len(rows), 'point')}, {fewest}:"]
    lines += _listed([_move(statement, row, labels[row], found[row]) for row in rows.tolist()])
    lines += (
        ["That has a price:", *_listed(worse)]
        if worse
        else ["Nothing that the model counts gets worse."]
    )
    moved, granted = list(map(data.name, rows.tolist())), read_only(found.astype(np.int64))
    return WhyNot(wish, "\n".join(lines), None, granted, moved, minimal, worse)


def _refusal(subject: str, conflict: Conflict) -> str:
    if not conflict.constraints:
        return "\n".join([f"{subject} cannot be granted.", *conflict.reasons])
    these = "this rule" if len(conflict.rules) == 1 else "these rules"
    opening = f"{subject} cannot be granted, because of {these}:"
    return "\n".join([opening, *(f"  {each}" for each in conflict.rules), *conflict.reasons])


def _move(statement: Statement, row: int, old: int, new: int) -> str:
    data = statement.data
    source, target = (data.cluster_words(x) if x >= 0 else "the outliers" for x in (old, new))
    return f"{data.called(row)} from {source} to {target}"


def _listed(items: list) -> list[str]:
    return [f"  {each}" for each in first_few(items, _SHOWN)]


def _losses(statement: Statement, objective: Objective, old: Ints, new: Ints) -> Iterator[Loss]:
    data = statement.data
    for row in np.flatnonzero((new < 0) & (old >= 0)).tolist():
        yield Loss((data.name(row),), f"{data.called(row)} is left out of every cluster")
    before, after = (Tables(statement, objective, x).readings(Axis.POINTS) for x in (old, new))
    for was, now in zip(before, after, strict=True):
        senses, what = was.quantity.senses - {0}, phrase(was.quantity.measure, data)
        for sense in senses if len(senses) == 1 else ():
            rows = np.flatnonzero(sense * now.values < sense * was.values)
            for row in rows[np.argsort(sense * now.values[rows], kind="stable")]:
                change = _change(was.values[row], now.values[row])
                yield Loss((data.name(row),), f"for {data.called(row)}, {what} {change}")
    yield from _soft_losses(statement, old, new)
    if objective.sizes is not None and objective.sizes.value(new) > objective.sizes.value(old):
        yield Loss((), "the sizes of the clusters are farther from those that were wanted")
    for part in objective.leaves():
        first, second = part.evaluate(data, old), part.evaluate(data, new)
        if beats(part.sign * first, part.sign * second):
            yield Loss((), f"{part.in_words(data)} {_change(first, second)}")


def _soft_losses(statement: Statement, old: Ints, new: Ints) -> Iterator[Loss]:
    """Each link or point that is newly at fault, and each other rule that now costs more."""
    data = statement.data
    for soft in (each for each in statement.constraints if isinstance(each, Soft)):
        itemised = soft.constraint.separable or soft.constraint._axis is Axis.POINTS
        if not itemised and soft.paid(data, new) <= soft.paid(data, old):
            continue
        known = {x.rows if itemised else x.message for x in soft.violations(data, old)}
        for each in soft.violations(data, new):
            if (each.rows if itemised else each.message) not in known:
                assert isinstance(each.constraint, Soft)
                rule = reworded(each.constraint.constraint.describe(data), "must ", "")
                sentence = f"the wish that {rule} is no longer met: {each.message}"
                yield Loss(tuple(map(data.name, each.rows)), sentence)


def _change(before: float, after: float) -> str:
    verb = "rises" if after > before else "falls"
    return f"{verb} from {in_figures(before)} to {in_figures(after)}"
