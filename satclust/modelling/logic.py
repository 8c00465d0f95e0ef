"""Constraints about constraints. They nest, and take any constraint but a soft one.

On conditions that have several entries they work entry by entry.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from satclust.data.inputs import is_whole
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.expressions.node import Axis
from satclust.modelling.compiled import Compiled, Context
from satclust.modelling.constraint import (
    Constraint,
    Violation,
    check_protocol,
    faulty_rows,
    flatten,
    holds,
    violations_of,
)
from satclust.modelling.expression import Composed, Condition, compiled, nesting
from satclust.modelling.operations import bracketed
from satclust.modelling.wording import everywhere
from satclust.native import Ints

_SHOWN = 6  # operands in words
PRINTED_OPERANDS = 50  # in code


class _Logic(Composed):
    """What all logic shares. It is `_measured` if there is a `Condition` in it."""

    _measured: bool

    def _nest(self, inner: Sequence[Constraint]) -> None:
        owner = type(self).__name__
        for each in inner:
            check_protocol(each)
            if not each.is_hard:
                raise InputError(
                    f"Soft goes outermost: write Soft({owner}(...)), not {each!r} in it"
                )
        axes = {each._axis for each in inner} - {Axis.SINGLE}
        if len(axes) > 1:
            raise InputError(
                f"{owner} cannot combine a condition for each cluster with one for each point; "
                "list them separately, or fold one with .all() or .any()"
            )
        vars(self).update(
            _axis=next(iter(axes), Axis.SINGLE),
            _depth=nesting(inner),
            _measured=any(
                isinstance(x, Condition) or getattr(x, "_measured", False) for x in inner
            ),
            symmetric=all(each.symmetric for each in inner),
        )

    def check(self, data: Data, n_clusters: int) -> None:
        for each in self.subparts():
            each.check(data, n_clusters)  # type: ignore[attr-defined]

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        left = self.simplified(data, kept)
        return None if isinstance(left, bool) else left


def as_single(constraint: Constraint) -> Constraint:
    """What a constraint means in a model's list: all of its entries, if it has several."""
    several = isinstance(constraint, Composed) and constraint._axis is not Axis.SINGLE
    return Condition("all", (constraint,)) if several else constraint


def conjunction(constraints: Sequence[Constraint]) -> Constraint:
    """What some constraints mean in a model's list, as one."""
    return constraints[0] if len(constraints) == 1 else AllOf(*map(as_single, constraints))


@dataclass(frozen=True, repr=False)
class Not(_Logic):
    """The constraint does not hold. `~a` is `Not(a)`."""

    constraint: Constraint

    def __post_init__(self) -> None:
        self._nest([self.constraint])

    @property
    def _prefix(self) -> bool:
        return self._measured

    def __repr__(self) -> str:
        return f"~{bracketed(self.constraint)}" if self._measured else f"Not({self.constraint!r})"

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        if self._measured:
            yield from super().violations(data, labels)
        elif holds(self.constraint, data, labels):
            yield Violation(self, (), f"{self.constraint!r} holds")

    def compile(self, context: Context, folded: bool = True) -> Compiled:
        return compiled(self.constraint, context, folded).negated()

    def describe(self, data: Data) -> str:
        inner = self.constraint.describe(data).removeprefix(everywhere(self._axis))
        return f"{everywhere(self._axis)}it is not so that {inner}"

    def mapped(self, change: Callable[[Any], Any]) -> Constraint:
        inner = change(self.constraint)
        return self if inner is self.constraint else Not(inner)

    def simplified(self, data: Data, kept: Ints) -> Constraint | bool:
        inner = self.constraint.simplified(data, kept)
        if isinstance(inner, bool):
            return inner if isinstance(self.constraint, Condition) else not inner
        return Not(inner)


class _Several(_Logic):
    """From `least` to `most` of the `constraints` hold."""

    constraints: tuple[Constraint, ...]
    _leading: tuple[int, ...] = ()  # the arguments that come before the constraints
    _symbol = ""

    def __init__(self, *constraints: Constraint) -> None:
        object.__setattr__(self, "constraints", flatten(constraints))
        self._nest(self.constraints)

    def _range(self) -> tuple[int, int]:
        raise NotImplementedError

    @property
    def _infix(self) -> bool:
        return bool(
            self._measured and self._symbol and 1 < len(self.constraints) <= PRINTED_OPERANDS
        )

    def __repr__(self) -> str:
        if self._infix:
            return self._symbol.join(map(bracketed, self.constraints))
        most = _SHOWN if len(self.constraints) > PRINTED_OPERANDS else PRINTED_OPERANDS
        shown = [*map(repr, [*self._leading, *self.constraints[:most]])]
        if len(self.constraints) > most:
            shown.append("...")
        return f"{type(self).__name__}({', '.join(shown)})"

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        if self._measured:
            yield from super().violations(data, labels)
            return
        found = (faulty_rows(each, data, labels) for each in self.constraints)
        faults = [each for each in found if each is not None]
        (least, most), count = self._range(), len(self.constraints) - len(faults)
        if not least <= count <= most:
            rows = tuple(row for each in faults for row in each.tolist()) if count < least else ()
            yield Violation(self, rows, f"{count or 'none'} of them hold{'s' if count < 2 else ''}")

    def compile(self, context: Context, folded: bool = True) -> Compiled:
        (least, most), inner = self._range(), self.constraints
        operands = [compiled(each, context, folded) for each in inner]
        if most < len(inner):
            least, operands = len(inner) - most, [each.negated() for each in operands]
        return Compiled.enough(least, operands)

    def describe(self, data: Data) -> str:
        (least, most), count = self._range(), len(self.constraints)
        opening = everywhere(self._axis)
        parts = [x.describe(data).removeprefix(opening) for x in self.constraints[:_SHOWN]]
        if count > _SHOWN:
            parts.append(f"{count - _SHOWN:,} more")
        if least == count > 0:
            return opening + "; and ".join(parts)
        if least == 1 < count == most:
            return f"{opening}either {'; or '.join(parts)}"
        how_many = f"at least {least}" if least else f"at most {most}"
        return f"{opening}{how_many} of these must hold ({'; '.join(parts)})"

    def mapped(self, change: Callable[[Any], Any]) -> Constraint:
        changed = list(map(change, self.constraints))
        if all(map(operator.is_, changed, self.constraints)):
            return self
        return self._of(changed, 0)

    def _of(self, constraints: Sequence[Constraint], settled: int) -> Constraint:
        """The same kind on other constraints, beside so many that are known to hold."""
        kind: Any = type(self)
        return kind(*(count - settled for count in self._leading), *constraints)

    def simplified(self, data: Data, kept: Ints) -> Constraint | bool:
        found = [each.simplified(data, kept) for each in self.constraints]
        left = [each for each in found if not isinstance(each, bool)]
        if len(left) == len(found):
            return self._of(left, 0)
        true = sum(each is True for each in found)
        least, most = (limit - true for limit in self._range())
        if least > len(left) or most < 0:
            return False
        if least <= 0 and most >= len(left):
            return True
        return left[0] if len(left) == least == 1 else self._of(left, true)


@dataclass(frozen=True, init=False, repr=False)
class AllOf(_Several):
    """All of the constraints hold. `a & b` is `AllOf(a, b)`."""

    constraints: tuple[Constraint, ...]

    _symbol = " & "

    def _range(self) -> tuple[int, int]:
        return len(self.constraints), len(self.constraints)

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        """Outermost, it is only a list of constraints, and each is kept as far as it can be."""
        found = (each.restricted(data, kept) for each in self.constraints)
        left = [each for each in found if each is not None]
        return AllOf(*left) if left else None

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        if self._measured:
            yield from super().violations(data, labels)
            return
        for each in self.constraints:
            yield from (
                Violation(self, v.rows, v.message) for v in violations_of(each, data, labels)
            )


@dataclass(frozen=True, init=False, repr=False)
class AnyOf(_Several):
    """One or more of the constraints hold. `a | b` is `AnyOf(a, b)`."""

    constraints: tuple[Constraint, ...]

    _symbol = " | "

    def _range(self) -> tuple[int, int]:
        return 1, len(self.constraints)


@dataclass(frozen=True, init=False, repr=False)
class _Counted(_Several):
    count: int
    constraints: tuple[Constraint, ...]

    def __init__(self, count: int, *constraints: Constraint) -> None:
        if not is_whole(count) or count < 0:
            raise InputError(f"{type(self).__name__} first takes a count from 0, not {count!r}")
        super().__init__(*constraints)
        vars(self).update(count=int(count), _leading=(int(count),))


class AtLeast(_Counted):
    """At least `count` of the constraints hold."""

    def _range(self) -> tuple[int, int]:
        return self.count, len(self.constraints)

    def looser(self, data: Data) -> Iterator[tuple[range, Callable[[int], Constraint]]]:
        yield range(self.count - 1, 0, -1), lambda count: AtLeast(count, *self.constraints)


class AtMost(_Counted):
    """At most `count` of the constraints hold."""

    def _range(self) -> tuple[int, int]:
        return 0, self.count

    def looser(self, data: Data) -> Iterator[tuple[range, Callable[[int], Constraint]]]:
        counts = range(self.count + 1, len(self.constraints))
        yield counts, lambda count: AtMost(count, *self.constraints)
