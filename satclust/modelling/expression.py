"""Measures and conditions as users write them: a tree of operations that is plain data."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from satclust import catalog
from satclust.data.inputs import MAX_AMOUNT, is_whole, plain
from satclust.data.points import Data
from satclust.errors import InputError, TooLargeError
from satclust.expressions.node import Axis
from satclust.modelling.arguments import (
    Column,
    Numbers,
    Points,
    checked_numbers,
    heading,
    require_entries,
)
from satclust.modelling.compiled import Compiled, Context, Definitions
from satclust.modelling.constraint import (
    MAX_DEPTH,
    Constraint,
    Part,
    Violation,
    check_cluster,
    check_protocol,
    require_cluster,
    within,
)
from satclust.modelling.operations import COMPARISONS, LEAVES, OPERATIONS, show
from satclust.modelling.wording import phrase, place, requirement
from satclust.native import Ints


class Vector:
    """The arithmetic and the folds that measures and conditions share."""

    _axis: Axis
    _depth: int
    symmetric: bool
    __array_ufunc__, __pandas_priority__ = None, 5_000  # so an array on the left gives way

    def compile(self, context: Context, folded: bool = True) -> Compiled:
        """The nodes. If it is to be `folded`, its entries for empty clusters may be anything."""
        raise NotImplementedError

    def by_definition(self, data: Data) -> Compiled:
        """The nodes for evaluating it. The last ones are remembered."""
        known = vars(self).get("_known")
        if known is None or known[0] is not data:
            known = vars(self)["_known"] = data, self.compile(Definitions(data))
        return known[1]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_known"}

    def __add__(self, other: Any) -> "Measure":
        return Measure.of("+", self, other)

    def __radd__(self, other: Any) -> Any:
        return (
            self
            if is_whole(other) and other == 0 and isinstance(self, Measure)
            else Measure.of("+", other, self)
        )

    def __sub__(self, other: Any) -> "Measure":
        return Measure.of("-", self, other)

    def __rsub__(self, other: Any) -> "Measure":
        return Measure.of("-", other, self)

    def __mul__(self, other: Any) -> "Measure":
        return Measure.of("*", self, other)

    def __rmul__(self, other: Any) -> "Measure":
        return Measure.of("*", other, self)

    def __truediv__(self, other: Any) -> "Measure":
        return Measure.of("/", self, other)

    def __rtruediv__(self, other: Any) -> "Measure":
        return Measure.of("/", other, self)

    def __neg__(self) -> "Measure":
        return Measure("negative", (self,))

    def __abs__(self) -> "Measure":
        return Measure("abs", (self,))

    def __pow__(self, exponent: Any) -> "Measure":
        if not isinstance(exponent, Real) or exponent != 2:
            raise InputError("the only power of a measure is ** 2; for others use .map(table)")
        return Measure("square", (self,))

    def __le__(self, other: Any) -> "Condition":
        return Condition.of("<=", self, other)

    def __ge__(self, other: Any) -> "Condition":
        return Condition.of(">=", self, other)

    def __lt__(self, other: Any) -> "Condition":
        return Condition.of("<", self, other)

    def __gt__(self, other: Any) -> "Condition":
        return Condition.of(">", self, other)

    def between(self, low: Any, high: Any) -> "Condition":
        """The entry is from `low` to `high`, both included."""
        return Condition.of("between", self, low, high)

    def map(self, table: Any, *, name: str | None = None) -> "Measure":
        """`table[entry]`, for a measure of whole numbers: any function of a size or a total."""
        numbers = checked_numbers(table if np.ndim(table) else [[]], "the table of map")
        if numbers.ndim != 1 or not len(numbers):
            raise InputError("map takes a list of numbers, of which the first is for the value 0")
        return Measure("map", (self, Numbers(numbers, name or heading(table))))

    def sum(self) -> "Measure":
        """The sum of the entries, without empty clusters and entries that have no value."""
        return Measure("sum", (self,))

    def max(self) -> "Measure":
        """The greatest of those entries; 0 if there is none."""
        return Measure("max", (self,))

    def min(self) -> "Measure":
        """The least of those entries; 0 if there is none."""
        return Measure("min", (self,))

    def all(self) -> "Condition":
        """Each of those entries holds or, for a measure, is other than 0."""
        return Condition("all", (self != 0 if isinstance(self, Measure) else self,))

    def any(self) -> "Condition":
        """One or more of those entries hold or, for a measure, are other than 0."""
        return Condition("any", (self != 0 if isinstance(self, Measure) else self,))

    def __getitem__(self, key: Any) -> Any:
        """The entry of one cluster, even if it is empty, or of one point."""
        if self._axis is Axis.SINGLE:
            raise InputError(f"{self!r} is a single value, so it has no entry {key!r}")
        if self._axis is Axis.CLUSTERS:
            require_cluster(key)
        elif not isinstance(key, Hashable) or isinstance(key, slice):
            raise InputError(f"an entry is of one point, not of {key!r}")
        index = plain(key) if self._axis is Axis.CLUSTERS else Points((plain(key),))
        return (Measure if isinstance(self, Measure) else Condition)("entry", (self, index))

    def __iter__(self) -> NoReturn:
        raise TypeError(
            f"{self!r} has no entries until there are labels, so it cannot be iterated over. "
            "Use its .sum(), .max(), .min(), .all() or .any(), or [cluster] for one entry."
        )


@dataclass(frozen=True, eq=False, repr=False)
class _Operation(Vector, Part):
    operation: str
    operands: tuple[Any, ...]

    @classmethod
    def of(cls, operation: str, *given: Any) -> Any:
        """An operation entry by entry, whose operands may be constants."""
        stated = [each for each in given if isinstance(each, Vector | Constraint)]
        axes = {each._axis for each in stated} - {Axis.SINGLE}
        if len(axes) > 1:
            raise InputError(
                f"{stated[0]!r} and {stated[-1]!r} cannot be combined, since one has an entry for "
                "each cluster and the other for each point; fold one, as with .sum() or .max()"
            )
        if (operation == "*" and len(stated) > 1) or (operation == "/" and given[1] is stated[-1]):
            raise InputError(
                f"a product or a quotient of measures cannot be solved: {given[0]!r} {operation} "
                f"{given[1]!r}. Multiply by constants only, or use mean, ** 2 or .map(table)."
            )
        axis, infinite = next(iter(axes), Axis.SINGLE), operation in COMPARISONS
        operands = [_operand(each, axis, infinite) for each in given]
        if operation == "/" and not np.all(getattr(operands[1], "values", operands[1])):
            raise InputError(f"{given[0]!r} is divided by 0")
        if (
            operation == "+"
            and isinstance(first := operands[0], Measure)
            and first.operation == "+"
        ):
            operands[:1] = first.operands
        return cls(operation, tuple(operands))

    def __post_init__(self) -> None:
        inner = [each for each in self.operands if isinstance(each, Vector | Constraint)]
        axes = [each._axis for each in inner if each._axis is not Axis.SINGLE]
        if self.operation not in OPERATIONS:
            catalog.load(self.operation)  # a saved measure may be read before its module is
        if self.operation in LEAVES:
            axis, symmetric = LEAVES[self.operation].axis, LEAVES[self.operation].symmetric
        else:
            single = not axes or OPERATIONS[self.operation].single
            by_cluster = any(isinstance(each, Numbers) for each in self.operands)
            named = self.operation == "entry" and axes == [Axis.CLUSTERS]
            axis = Axis.SINGLE if single else axes[0]
            symmetric = not (named or (by_cluster and self.operation != "map"))
        symmetric = symmetric and all(each.symmetric for each in inner)
        vars(self).update(_axis=axis, _depth=nesting(inner), symmetric=symmetric)

    def __repr__(self) -> str:
        return show(self.operation, self.operands)

    def _structure(self) -> tuple[Any, ...]:
        inner = (x._structure() if isinstance(x, _Operation) else x for x in self.operands)
        return self.operation, *inner

    def __hash__(self) -> int:
        return hash(self._structure())

    def subparts(self) -> tuple[Part, ...]:
        return tuple(each for each in self.operands if isinstance(each, Part))

    def mapped(self, change: Callable[[Any], Any]) -> Any:
        changed = [change(each) if isinstance(each, Part) else each for each in self.operands]
        if all(new is old for new, old in zip(changed, self.operands, strict=True)):
            return self
        return replace(self, operands=tuple(changed))

    def restricted(self, data: Data, kept: Ints) -> Any:
        """An ordinary constraint inside it is simplified, as it is in logic."""

        def restrict(part: Any) -> Any:
            if not isinstance(part, Constraint):
                return part.restricted(data, kept)
            left = part.simplified(data, kept)
            return Condition("==", (1, int(left))) if isinstance(left, bool) else left

        return self.mapped(restrict)

    def compile(self, context: Context, folded: bool = True) -> Compiled:
        if self.operation in LEAVES:
            return LEAVES[self.operation].compile(context.data, folded, *self.operands)
        operation = OPERATIONS[self.operation]
        folded = self.operation != "entry" if operation.single else folded
        operands = (compiled(x, context, folded) if _is_stated(x) else x for x in self.operands)
        return operation.compile(context.data, *operands)

    def check(self, data: Data, n_clusters: int) -> None:
        """Raise `InputError` if it makes no sense for these points, in so many clusters."""
        for each in filter(_is_stated, self.operands):
            each.check(data, n_clusters)
        if self.operation in LEAVES:
            self.by_definition(data)
        elif self.operation == "entry" and not isinstance(index := self.operands[1], Points):
            check_cluster(index, data, n_clusters)
        elif self.operation == "entry":
            self.operands[1].rows(data)
        elif self.operation == "map":
            self.by_definition(data)
        for each in self.operands if self.operation != "map" else ():
            if isinstance(each, Column):
                each.by_row(data)
            if isinstance(each, Numbers) or (
                isinstance(each, Column) and self.operation == "chosen"
            ):
                require_entries(each, each.values.shape[-1], data, n_clusters)


@dataclass(frozen=True, eq=False, repr=False)
class Measure(_Operation):
    """A value that depends on the labels: a single one, or one for each cluster or each point.

    `count`, `total` and the other measures make one, and so does arithmetic on them. Comparing one
    gives a `Condition`. See docs/constraints.md.
    """

    __hash__ = _Operation.__hash__

    def __eq__(self, other: Any) -> "Condition":  # type: ignore[override]
        return Condition.of("==", self, other)

    def __ne__(self, other: Any) -> "Condition":  # type: ignore[override]
        return Condition.of("!=", self, other)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"{self!r} is a measure, so it is neither true nor false. Compare it, as in "
            "count() >= 3, and combine the conditions with |, & and ~."
        )

    def __and__(self, other: Any) -> NoReturn:
        raise InputError(
            f"{self!r} is a measure and not a condition. Put each comparison in brackets, as in "
            "(count() == 0) | (count() >= 3)."
        )

    __or__ = __rand__ = __ror__ = __and__


class Composed(Vector, Constraint):
    """A condition that may have several entries. In a model's list, all of them must hold."""

    def encode(self, enc: Any) -> None:
        enc.state(self.compile(enc).all())

    def times_broken(self, data: Data, labels: Ints) -> int:
        return len(self._failing(data, labels))

    def _failing(self, data: Data, labels: Ints) -> list[int]:
        node = self.by_definition(data).failures()
        at = node.labelling(labels)
        size = {Axis.CLUSTERS: at.k, Axis.POINTS: data.n}.get(self._axis, 1)
        failing = np.broadcast_to(at.of(node), size)
        return np.flatnonzero(
            failing & at.occupied if self._axis is Axis.CLUSTERS else failing
        ).tolist()

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        if not (failing := self._failing(data, labels)):
            return
        shown = [(x, x.by_definition(data).value.evaluate(labels)) for x in _measures(self)]
        for at in failing:
            values = ((phrase(x, data), v[min(at, len(v) - 1)]) for x, v in shown)
            text = " and ".join(f"{x} is {v:,.10g}" for x, v in values) or "it does not hold"
            if self._axis is not Axis.SINGLE:
                text = f"{place(data, self._axis, at)}, {text}"
            yield Violation(self, (at,) if self._axis is Axis.POINTS else (), text)


@dataclass(frozen=True, eq=False, repr=False)
class Condition(_Operation, Composed):
    """A comparison of measures, for each entry. It is a constraint, and in arithmetic 1 or 0."""

    __hash__ = _Operation.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Condition) and self._structure() == other._structure()

    def simplified(self, data: Data, kept: Ints) -> Constraint | bool:
        """A comparison on the entry of a removed point has no value, and so holds."""
        entries = (x for x in (self, *self.operands) if getattr(x, "operation", "") == "entry")
        points = (x.operands[1] for x in entries if isinstance(x.operands[1], Points))
        if any(each.names_any_but(data, kept) for each in points):
            return True
        return _Operation.restricted(self, data, kept)

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        left = self.simplified(data, kept)
        return None if isinstance(left, bool) else left

    def describe(self, data: Data) -> str:
        return requirement(self, data)

    def sides(self) -> Iterator[tuple[Measure, list["Condition"], Callable[[float], "Condition"]]]:
        """For repairs, each limit in it: by how much it is exceeded at worst, the other limit if
        there is one, and the condition with this limit looser by some amount."""
        if self.operation not in ("<=", ">=", "==", "between"):
            return
        value, *limits = self.operands
        low = None if self.operation == "<=" else limits[0]
        high = None if self.operation == ">=" else limits[-1]

        def limited(low: Any, high: Any) -> Condition:
            if low is None or high is None:
                return (
                    Condition("<=", (value, high)) if low is None else Condition(">=", (value, low))
                )
            return Condition("between", (value, low, high))

        if high is not None:
            others = [] if low is None else [limited(low, None)]
            excess = Measure("-", (value, high)).max()
            yield excess, others, lambda amount: limited(low, _shifted(high, amount))
        if low is not None:
            others = [] if high is None else [limited(None, high)]
            excess = Measure("-", (low, value)).max()
            yield excess, others, lambda amount: limited(_shifted(low, -amount), high)


def compiled(stated: Any, context: Context, folded: bool = True) -> Compiled:
    """The nodes of a measure, a condition or any other constraint."""
    if isinstance(stated, Vector):
        return stated.compile(context, folded)
    return Compiled.condition(context.compiled(stated))


def nesting(inner: Any) -> int:
    """How many levels there are in an operation on these, which is refused past the limit."""
    depth = 1 + max((getattr(each, "_depth", 0) for each in inner), default=0)
    if depth > MAX_DEPTH:
        raise TooLargeError(
            f"logic is limited to {MAX_DEPTH} levels of nesting, as is arithmetic; AllOf, AnyOf "
            "and sum take any number of operands on one level"
        )
    return depth


def _is_stated(operand: Any) -> bool:
    return isinstance(operand, Vector | Constraint)


def _operand(given: Any, axis: Axis, infinite: bool) -> Any:
    if isinstance(given, Vector | Numbers | Column):
        return given
    if isinstance(given, Constraint):
        check_protocol(given)
        if not given.is_hard:
            raise InputError(f"Soft goes outermost, so {given!r} cannot be part of an expression")
        return given
    if isinstance(number := plain(given), Real):
        if not (abs(number) < MAX_AMOUNT or (infinite and math.isinf(number))):  # type: ignore[operator]
            raise InputError(f"a measure takes finite numbers below {MAX_AMOUNT}, not {number!r}")
        return number if type(number) is int else float(number)
    if isinstance(given, Mapping) and axis is Axis.CLUSTERS:
        return Numbers.by_cluster(given, "a mapping in an expression", infinite)
    if isinstance(given, str) or np.ndim(given) != 1:
        raise InputError(f"{given!r} is neither a measure, a number nor a list of numbers")
    if axis is Axis.SINGLE:
        raise InputError("a single value takes a number, and not an array; did you mean no fold?")
    if axis is Axis.CLUSTERS:
        return Numbers.by_cluster(given, "an array in an expression", infinite)
    values = checked_numbers(given, "an array in an expression", infinite=infinite)
    return Column.labelled(given, values, None, "values")


def _measures(condition: Any) -> list[Measure]:
    """The first few measures that a condition compares."""
    comparisons = (
        x for x in within(condition) if isinstance(x, Condition) and x._axis is condition._axis
    )
    found = (x for each in comparisons for x in each.operands if isinstance(x, Measure))
    return list({repr(each): each for each in found}.values())[:3]


def _shifted(limit: Any, amount: float) -> Any:
    if isinstance(limit, Column | Numbers):
        name = limit.name and f"{limit.name} {'+' if amount > 0 else '-'} {abs(amount):.12g}"
        return replace(limit, values=limit.values + amount, name=name)
    if _is_stated(limit):
        return limit + _shifted(0, amount)
    shifted = float(f"{limit + amount:.12g}") if (limit + amount) % 1 else limit + amount
    return int(shifted) if shifted % 1 == 0 else shifted
