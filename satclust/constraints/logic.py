"""Constraints about constraints. They nest, and take any constraint but a soft one."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from satclust.constraints.base import (
    Constraint,
    Violation,
    check_protocol,
    faulty_rows,
    flatten,
    holds,
    violations_of,
)
from satclust.constraints.encoder import Encoder
from satclust.data.inputs import is_whole
from satclust.data.points import Data
from satclust.errors import InputError, TooLargeError
from satclust.native import Ints
from satclust.rules.base import Rules
from satclust.rules.logic import Enough, negated

MAX_DEPTH = 100  # of nesting. Each level takes several of Python's thousand frames.
_SHOWN = 6


def _require_hard(constraint: Constraint, owner: str) -> None:
    check_protocol(constraint)
    if not constraint.is_hard:
        raise InputError(f"Soft goes outermost: write Soft({owner}(...)), not {constraint!r} in it")


class _Logic(Constraint):
    """What all logic shares. `_depth` is how many levels of it there are, with this one."""

    _depth: int

    def _nest(self, inner: Sequence[Constraint]) -> None:
        for each in inner:
            _require_hard(each, type(self).__name__)
        depth = 1 + max((each._depth for each in inner if isinstance(each, _Logic)), default=0)
        if depth > MAX_DEPTH:
            raise TooLargeError(
                f"logic is limited to {MAX_DEPTH} levels of nesting; AllOf and AnyOf take any "
                "number of constraints on one level"
            )
        vars(self).update(_depth=depth, symmetric=all(each.symmetric for each in inner))

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        left = self.simplified(data, kept)
        return None if isinstance(left, bool) else left


@dataclass(frozen=True, repr=False)
class Not(_Logic):
    """The constraint does not hold. `~a` is `Not(a)`."""

    constraint: Constraint

    def __post_init__(self) -> None:
        self._nest([self.constraint])

    def __repr__(self) -> str:
        return f"Not({self.constraint!r})"

    def check(self, data: Data, n_clusters: int) -> None:
        self.constraint.check(data, n_clusters)

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        if holds(self.constraint, data, labels):
            yield Violation(self, (), f"{self.constraint!r} holds")

    def encode(self, enc: Encoder) -> None:
        enc.add_rule(negated(enc.compiled(self.constraint)))

    def describe(self, data: Data) -> str:
        return f"it is not so that {self.constraint.describe(data)}"

    def mapped(self, change: Callable[[Constraint], Constraint]) -> Constraint:
        inner = change(self.constraint)
        return self if inner is self.constraint else Not(inner)

    def simplified(self, data: Data, kept: Ints) -> Constraint | bool:
        inner = self.constraint.simplified(data, kept)
        return not inner if isinstance(inner, bool) else Not(inner)


class _Several(_Logic):
    """From `least` to `most` of the `constraints` hold."""

    constraints: tuple[Constraint, ...]
    _leading: tuple[int, ...] = ()  # the arguments that come before the constraints

    def __init__(self, *constraints: Constraint) -> None:
        object.__setattr__(self, "constraints", flatten(constraints))
        self._nest(self.constraints)

    def _range(self) -> tuple[int, int]:
        raise NotImplementedError

    def __repr__(self) -> str:
        shown = [*map(repr, [*self._leading, *self.constraints[:_SHOWN]])]
        shown += ["..."] * (len(self.constraints) > _SHOWN)
        return f"{type(self).__name__}({', '.join(shown)})"

    def check(self, data: Data, n_clusters: int) -> None:
        for each in self.constraints:
            each.check(data, n_clusters)

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        found = (faulty_rows(each, data, labels) for each in self.constraints)
        faults = [each for each in found if each is not None]
        (least, most), count = self._range(), len(self.constraints) - len(faults)
        if not least <= count <= most:
            rows = tuple(row for each in faults for row in each.tolist()) if count < least else ()
            yield Violation(self, rows, f"{count or 'none'} of them hold{'s' * (count < 2)}")

    def encode(self, enc: Encoder) -> None:
        (least, most), options = self._range(), [enc.compiled(each) for each in self.constraints]
        if least == len(options):
            enc.add_rule(Rules(*options))
        elif least > 0:
            enc.add_rule(Enough(least, options))
        if most < len(options):
            enc.add_rule(Enough(len(options) - most, [negated(each) for each in options]))

    def describe(self, data: Data) -> str:
        (least, most), count = self._range(), len(self.constraints)
        how_many = (
            "all" if least == count > 1 else f"at least {least}" if least else f"at most {most}"
        )
        parts = [each.describe(data) for each in self.constraints[:_SHOWN]]
        parts += ["..."] * (count > _SHOWN)
        return f"{how_many} of these ({'; '.join(parts)})"

    def mapped(self, change: Callable[[Constraint], Constraint]) -> Constraint:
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

    def _range(self) -> tuple[int, int]:
        return len(self.constraints), len(self.constraints)

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        """Outermost, it is only a list of constraints, and each is kept as far as it can be."""
        found = (each.restricted(data, kept) for each in self.constraints)
        left = [each for each in found if each is not None]
        return AllOf(*left) if left else None

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        for each in self.constraints:
            yield from (
                Violation(self, v.rows, v.message) for v in violations_of(each, data, labels)
            )


@dataclass(frozen=True, init=False, repr=False)
class AnyOf(_Several):
    """One or more of the constraints hold. `a | b` is `AnyOf(a, b)`."""

    constraints: tuple[Constraint, ...]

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
