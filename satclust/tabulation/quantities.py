"""The measures that a model and its objective use, each with a heading and its limits."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from satclust.constraints.barred import is_barred, tables_in
from satclust.constraints.counting import Distinct, Quota
from satclust.constraints.distances import MaxDiameter
from satclust.constraints.locks import SwitchedOff
from satclust.constraints.sizes import ClusterSize
from satclust.constraints.soft import Soft
from satclust.constraints.statement import Statement
from satclust.data.points import Data, value_codes
from satclust.expressions.node import Axis, Labelling
from satclust.measures.chosen import chosen
from satclust.measures.diameter import diameter
from satclust.measures.distinct import distinct
from satclust.measures.inertia import inertia
from satclust.measures.total import count, mean, total
from satclust.modelling.arguments import Column, Numbers
from satclust.modelling.compiled import Definitions
from satclust.modelling.constraint import Constraint, within
from satclust.modelling.expression import Condition, Measure
from satclust.modelling.logic import AllOf, AnyOf, AtLeast, AtMost, Not
from satclust.modelling.operations import GIVEN, LEAVES
from satclust.native import Floats, Ints, totals
from satclust.objectives.base import Objective
from satclust.objectives.distances import MinimizeDiameter
from satclust.objectives.imbalance import MinimizeImbalance
from satclust.objectives.inertia import MinimizeInertia
from satclust.objectives.points import MinimizeCost

#: For each measure: its heading around the name of its data, and its heading if that has none.
_HEADINGS = {
    "count": ("{}", "count"),
    "total": ("{}", "weight"),
    "mean": ("mean {}", "mean"),
    "largest": ("largest {}", "largest"),
    "smallest": ("smallest {}", "smallest"),
    "distinct": ("distinct {}", "distinct"),
    "within": ("{} within", "within"),
    "mates": ("{} met", "mates"),
    "chosen": ("{}", "chosen"),
}
_MOST_CATEGORIES = 100  # of a column that is balanced. The commonest are shown.


@dataclass(eq=False)
class Quantity:
    """A measure with an entry for each cluster or each point.

    Attributes
    ----------
    limits
        By "at least" or "at most", perhaps with " (soft)": pairs of an entry, or None for all, and
        a number or an array.
    senses
        1 if the model wants more of it somewhere, and -1 if it wants less.
    part_of
        For the count of a category, the name of its column.
    """

    measure: Measure
    heading: str
    limits: dict[str, list[tuple[int | None, Any]]] = field(default_factory=dict)
    senses: set[int] = field(default_factory=set)
    part_of: str | None = None
    _compiled: tuple[Data, Any] | None = None

    @property
    def axis(self) -> Axis:
        return self.measure._axis

    @property
    def by_distances(self) -> bool:
        """Whether it needs distances, which can take long."""
        return any(
            getattr(x, "operation", "") in ("diameter", "inertia") for x in within(self.measure)
        )

    def values(self, data: Data, labels: Ints, k: int) -> Floats:
        """The entries when labels are below k, with NaN for no value."""
        if self._compiled is None or self._compiled[0] is not data:
            self._compiled = data, self.measure.compile(Definitions(data), folded=False).in_domain()
        compiled, at = self._compiled[1], Labelling(labels, k)
        values = np.where(at.of(compiled.defined), at.of(compiled.value), np.nan)
        for table in tables_in([self.measure]) if self.axis is Axis.POINTS else ():
            values = np.where(is_barred(table, labels), np.nan, values)
        return values

    def tightest(self, size: int) -> dict[str, Floats]:
        """Each kind of limit for so many entries, with NaN for none."""
        found = {}
        for kind, limits in sorted(self.limits.items()):
            merged, tighter = np.full(size, np.nan), np.fmin if "most" in kind else np.fmax
            for entry, limit in limits:
                own = np.resize(limit, size)
                applies = np.isfinite(own) & (True if entry is None else np.arange(size) == entry)
                merged = tighter(merged, np.where(applies, own, np.nan))
            if not np.isnan(merged).all():
                found[kind] = merged
        return found


class _Deviation(Quantity):
    """The standard deviation, as of a population, of the column whose mean is the measure."""

    def values(self, data: Data, labels: Ints, k: int) -> Floats:
        values, means = self.measure.operands[0].by_row(data), super().values(data, labels, k)
        known = np.where(np.isnan(values), -1, labels)
        squares = totals(known, np.nan_to_num((values - means[labels]) ** 2), k)
        return np.where(np.isnan(means), np.nan, np.sqrt(squares / totals(known, k=k).clip(min=1)))


def quantities(statement: Statement, objective: Objective | None) -> list[Quantity]:
    """The size, and then the others as they come. No two on one axis have the same heading."""
    collector = _Collector(statement.data)
    collector.add(count())
    for constraint in statement.constraints:
        collector.constraint(constraint, soft=False)
    if objective is not None:
        for part in objective.for_model(statement).leaves():
            collector.objective(part)
    found, seen = list(collector.found.values()), Counter[Any]()
    for each in found:
        seen[each.axis, each.heading] += 1
        if (turn := seen[each.axis, each.heading]) > 1:
            each.heading += f" ({turn})"
    return found


class _Collector:
    def __init__(self, data: Data) -> None:
        self.data, self.found = data, dict[Any, Quantity]()

    def keep(self, new: Quantity) -> Quantity:
        """It, or an earlier one with the same measure and heading."""
        return self.found.setdefault((new.measure._structure(), new.heading), new)

    def add(self, measure: Measure) -> Quantity:
        return self.keep(Quantity(measure, _heading(measure)))

    def constraint(self, constraint: Constraint, soft: bool) -> None:
        """Its limits count where they must hold whatever else does."""
        match constraint:
            case Soft():
                self.constraint(constraint.constraint, soft=True)
            case SwitchedOff():
                self._leaves(constraint.constraint, 0)
            case AllOf():
                for each in constraint.constraints:
                    self.constraint(each, soft)
            case Condition(operation="all"):
                self.constraint(constraint.operands[0], soft)
            case Condition():
                self._limit(constraint, soft)
                self._leaves(constraint, 1)
            case _ if (condition := _as_condition(constraint)) is not None:
                self.constraint(condition, soft)
            case _:
                self._leaves(constraint, 1)

    def _limit(self, condition: Condition, soft: bool) -> None:
        measure, *limits = condition.operands
        operation, entry = condition.operation, None
        constant = all(isinstance(x, int | float | Numbers | Column) for x in limits)
        if not (isinstance(measure, Measure) and constant):
            return
        if measure.operation == "entry" and measure.operands[0]._axis is Axis.CLUSTERS:
            measure, entry = measure.operands[0], self.data.cluster(measure.operands[1])
        elif measure.operation == ("max" if operation in ("<=", "<") else "min"):
            measure = measure.operands[0] if operation in ("<=", "<", ">=", ">") else None
        if (
            not isinstance(measure, Measure)
            or measure._axis is Axis.SINGLE
            or measure.operation in GIVEN
        ):
            return
        quantity, step = self.add(measure), 0
        if operation in ("<", ">"):
            step = int(measure.by_definition(self.data).value.whole)
        sides = [
            ("at least", (">=", ">", "==", "between"), limits[0], 1),
            ("at most", ("<=", "<", "==", "between"), limits[-1], -1),
        ]
        for kind, operations, given, sign in sides:
            if operation in operations:
                limit = getattr(given, "values", given)
                limit = sign * (np.floor(sign * limit) + 1) if step else limit
                key = f"{kind} (soft)" if soft else kind
                quantity.limits.setdefault(key, []).append((entry, limit))

    def _leaves(self, part: Any, sense: int) -> None:
        """Add the measures in a value, of which more is better (1), worse (-1) or neither (0)."""
        if isinstance(part, Measure) and part.operation in GIVEN:
            return
        if isinstance(part, Measure) and part.operation in LEAVES:
            self.add(part).senses.add(sense)
        elif (condition := _as_condition(part)) is not None:
            self._leaves(condition, sense)
        else:
            for inner, own in _senses(part):
                self._leaves(inner, sense * own)

    def objective(self, objective: Objective) -> None:
        match objective:
            case MinimizeImbalance():
                for column in objective.columns:
                    self._balanced(column)
            case MinimizeCost():
                self.add(chosen(objective.costs, name="cost")).senses.add(-1)
            case MinimizeInertia(weights=None):
                self.add(inertia())
            case MinimizeDiameter():
                self.add(diameter(objective.dims, objective.metric))
            case _:
                for part in objective.subparts():
                    self._leaves(part, -objective.sign)

    def _balanced(self, column: Column) -> None:
        name, values = str(column.title), column.by_row(self.data)
        if isinstance(values, tuple):
            codes, categories = value_codes(values, self.data.n)
            commonest = np.argsort(-totals(codes), kind="stable")[:_MOST_CATEGORIES]
            if totals(codes).max(initial=0) < 2:  # it is a column of names or the like
                return
            masks = {
                str(categories[code]): codes == code
                for code in sorted(commonest, key=lambda code: str(categories[code]))
            }
            blank, whole = codes < 0, name
        else:
            average = self.add(mean(values, name=name)).measure
            self.keep(_Deviation(average, f"deviation of {name}"))
            masks, blank, whole = {}, np.isnan(values), None
        for category, mask in [*masks.items(), ("(blank)", blank)]:
            if mask.any():
                self.keep(Quantity(count(mask), f"{name}: {category}", part_of=whole))


def _heading(measure: Measure) -> str:
    if measure.operation == "count" and not measure.operands:
        return "size"
    if measure.operation not in _HEADINGS:
        return repr(measure).removesuffix("()")
    (named, plain), name = _HEADINGS[measure.operation], measure.operands[0].title
    return named.format(name) if name else plain


def _as_condition(constraint: Any) -> Constraint | None:
    """A named constraint on what clusters hold, written with measures."""
    high: float | None
    match constraint:
        case MaxDiameter():
            measure = diameter(constraint.dims, constraint.metric)
            low = None
            high = constraint.limit
        case ClusterSize() | Quota() | Distinct():
            measure, low, high = _counted(constraint), constraint.at_least, constraint.at_most
        case _:
            return None
    if constraint.cluster is not None:
        measure = measure[constraint.cluster]
    if low is None or getattr(constraint, "or_none", False):
        low = -np.inf
    return measure.between(low, np.inf if high is None else high)


def _counted(constraint: ClusterSize | Quota | Distinct) -> Measure:
    if isinstance(constraint, Quota):
        return count(constraint.points, name=constraint.name)
    if isinstance(constraint, Distinct):
        return distinct(constraint.values, name=constraint.name)
    return (
        count() if constraint.weights is None else total(constraint.weights, name=constraint.name)
    )


def _senses(part: Any) -> Iterator[tuple[Any, int]]:
    """The parts in a value, each with whether the value rises with it (1), falls (-1) or either."""
    operation = getattr(part, "operation", "")
    if not operation:
        rising = isinstance(part, AllOf | AnyOf | AtLeast | Soft) - isinstance(part, Not | AtMost)
        yield from ((each, rising) for each in part.subparts())
        return
    signs = [1] * len(part.operands)
    if operation in ("-", ">=", ">"):
        signs[1:] = [-1] * (len(signs) - 1)
    elif operation in ("negative", "<=", "<"):
        signs[0] = -1
    elif operation in ("*", "/"):
        factor = next(x for x in part.operands if not isinstance(x, Measure | Constraint))
        found = set(np.sign(np.ravel(getattr(factor, "values", factor)))) - {0}
        signs = [int(found.pop()) if len(found) == 1 else 0] * 2
    elif operation in ("abs", "square", "map", "==", "!=", "between"):
        signs = [0] * len(signs)
    stated = zip(part.operands, signs, strict=True)
    yield from ((each, sign) for each, sign in stated if isinstance(each, Measure | Constraint))
