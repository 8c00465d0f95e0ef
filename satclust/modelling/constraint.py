"""The protocol: what a constraint must say about itself."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from satclust import catalog
from satclust.data.inputs import is_whole
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.expressions.node import Axis
from satclust.native import Bools, Ints, ints, read_only

MAX_DEPTH = 100  # of nesting. Each level takes several of Python's thousand frames.


@dataclasses.dataclass(frozen=True)
class Violation:
    """One way in which labels break a model.

    Attributes
    ----------
    constraint
        What is broken; None for the number of clusters.
    rows
        The rows of the points at fault, where there are particular ones.
    message
        A sentence for people.
    weight
        The cost of breaking it: infinite unless the constraint is soft.
    """

    constraint: Constraint | None
    rows: tuple[int, ...] = ()
    message: str = ""
    weight: float = math.inf

    @property
    def hard(self) -> bool:
        return self.weight == math.inf

    def __str__(self) -> str:
        if self.constraint is None:
            return self.message
        return f"{self.constraint!r}: {self.message or 'broken'}"


class Part:
    """A constraint, or a measure or some data inside one. It follows changes to the points."""

    #: Labels that it wants to stay near, with -1 for none. The search starts from their clusters.
    home: Ints | None = None

    def subparts(self) -> tuple[Part, ...]:
        """The parts that are directly inside it."""
        return ()

    def mapped(self, change: Callable[[Any], Any]) -> Any:
        """The same around what `change` makes of each of those."""
        return self

    def matched(self, data: Data) -> Any:
        """The same with its entries by row, if they came labelled by the ids of `data`."""
        return self.mapped(lambda inner: inner.matched(data))

    def extended(self, data: Data, weights: Any) -> Any:
        """The same for `data`, which has gained points; `weights` is what they weigh.

        Where parts need different things, it maps each, and its `id`, to its new entries.
        """
        return self.mapped(lambda inner: inner.extended(data, weights))

    def restricted(self, data: Data, kept: Ints) -> Any:
        """The same once all but the `kept` rows of `data` are removed."""
        return self

    def names_any_but(self, data: Data, kept: Ints) -> bool:
        """Whether it names a point that is not among the `kept` rows."""
        return False


class Constraint(Part):
    """Something that a clustering must obey. A new type is usually a function of measures.

    For what measures cannot say, subclass this and define `violations`, and one of `encode` and
    `refine`. It can then be made soft, is cited in conflicts and is checked before labels are
    returned. See docs/extending.md, and test it with `satclust.testing.check_constraint`.
    """

    #: Set to True if renaming the clusters never changes whether the constraint holds.
    symmetric = False

    #: True for a bundle of links that are softened, and blamed, one by one. See `parts`.
    separable = False

    #: False if it may be broken at a cost.
    is_hard = True
    _axis = Axis.SINGLE

    def __and__(self, other: Constraint) -> Constraint:
        return _combined("AllOf", self, other)

    def __or__(self, other: Constraint) -> Constraint:
        return _combined("AnyOf", self, other)

    def __invert__(self) -> Constraint:
        return catalog.find("Not", Constraint)(self)

    def __add__(self, other: Any) -> Any:
        return _arithmetic("+", self, other)

    def __radd__(self, other: Any) -> Any:
        return _arithmetic("+", other, self)

    def __sub__(self, other: Any) -> Any:
        return _arithmetic("-", self, other)

    def __rsub__(self, other: Any) -> Any:
        return _arithmetic("-", other, self)

    def __mul__(self, other: Any) -> Any:
        return _arithmetic("*", self, other)

    def __rmul__(self, other: Any) -> Any:
        return _arithmetic("*", other, self)

    def subparts(self) -> tuple[Part, ...]:
        """By default, those in an attribute `constraint` or `constraints`."""
        found = getattr(self, "constraint", None), *getattr(self, "constraints", ())
        return tuple(each for each in found if isinstance(each, Part))

    def implies(self, other: Constraint) -> Constraint:
        """If this holds, so does the other."""
        return ~self | other

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"{self!r} is neither true nor false, so `or`, `and`, `not` and `if` cannot be used "
            "on it. Combine constraints with |, & and ~, or compare one with None."
        )

    def violations(self, data: Data, labels: Ints) -> Iterable[Violation]:
        """Yield what `labels`, an array by row, breaks. This is the definition: use no SAT."""
        raise NotImplementedError

    def encode(self, enc: Any) -> None:
        """State the whole constraint once, through an `Encoder`."""

    def refine(self, enc: Any, labels: Ints) -> None:
        """State a part of the constraint that `labels`, which violates it, does not satisfy."""

    def times_broken(self, data: Data, labels: Ints) -> int:
        """How many times `labels` breaks it, for `Soft`: once at most, unless it is separable."""
        return int(not holds(self, data, labels))

    def check(self, data: Data, n_clusters: int) -> None:
        """Raise `InputError` if the constraint makes no sense with at most `n_clusters`."""

    def parts(self, data: Data, inside: Bools) -> Iterator[Constraint]:
        """The pieces that a conflict may cite, among those that bear on the rows marked inside."""
        yield self

    def without(self, data: Data, parts: Collection[Constraint]) -> Constraint | None:
        """What is left once some parts are dropped; `self` if none of them is its own."""
        return None if self in parts else self

    def describe(self, data: Data) -> str:
        """The constraint in words; by default, the first line of its class's docstring."""
        summary = (type(self).__doc__ or "").strip().split("\n")[0].rstrip(".")
        made_by_dataclass = summary.startswith(f"{type(self).__name__}(")
        return "it must hold" if made_by_dataclass or not summary else summary

    def with_limit(self, limit: float, cluster: int | None) -> Constraint | None:
        """A copy with another distance limit for `cluster`, for repairs to suggest."""
        return None

    def looser(self, data: Data) -> Iterator[tuple[range, Callable[[int], Constraint]]]:
        """Ways for repairs to loosen a count: its ever looser values, and the copy with one."""
        return iter(())

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        """The constraint once all but the `kept` rows of `data` are removed; None if it goes too.

        Unless the model has ids, the points that are left have new positions.
        """
        if data.ids is None and kept[-1] >= len(kept):
            raise InputError(
                f"removing points would shift any positions in {self!r}; give the model ids, "
                f"or define {type(self).__name__}.restricted(data, kept)"
            )
        return self

    def simplified(self, data: Data, kept: Ints) -> Constraint | bool:
        """Like `restricted`, inside logic: a removed point is with nobody and in no cluster.

        True or False stands for a constraint that then always holds, or never does.
        """
        left = self.restricted(data, kept)
        if left is not None:
            return left
        labels = np.full(data.n, -1, np.int32)
        labels[kept] = 0
        return holds(self, data, labels)

    @property
    def lazy(self) -> bool:
        """Whether the constraint is stated piece by piece, through `refine`."""
        return type(self).refine is not Constraint.refine


def _arithmetic(operation: str, *operands: Any) -> Any:
    """In arithmetic a constraint counts as 1 if it holds, and otherwise as 0."""
    return catalog.find("Measure", Part).of(operation, *operands)


def _combined(name: str, *sides: Any) -> Constraint:
    """`a | b | c` is one `AnyOf` of three."""
    kind = catalog.find(name, Constraint)
    return kind(
        *(each for side in sides for each in (side.constraints if type(side) is kind else [side]))
    )


def check_protocol(constraint: Any) -> None:
    """Raise `InputError` unless `constraint` is an instance that follows the protocol."""
    if isinstance(constraint, Part) and not isinstance(constraint, Constraint):
        raise InputError(
            f"{constraint!r} is a measure and not a constraint; compare it, as in >= 1"
        )
    if not isinstance(constraint, Constraint):
        raise InputError(f"{constraint!r} is not a constraint, such as MustLink(0, 1)")
    kind = type(constraint)
    if kind.violations is Constraint.violations:
        raise InputError(f"{kind.__name__} must define violations(data, labels)")
    if kind.encode is Constraint.encode and not constraint.lazy:
        raise InputError(f"{kind.__name__} must define encode(enc) or refine(enc, labels)")


def flatten(given: Iterable[Any]) -> tuple[Constraint, ...]:
    """Constraints, and lists of them, as one checked tuple."""
    flat = tuple(each for item in given for each in (item if _several(item) else [item]))
    for constraint in flat:
        check_protocol(constraint)
    return flat


def _several(item: Any) -> bool:
    return isinstance(item, list | tuple) and all(isinstance(each, Constraint) for each in item)


def violations_of(constraint: Constraint, data: Data, labels: Ints) -> Iterator[Violation]:
    """A constraint's violations, with a clear error if it gives something else."""
    given = constraint.violations(data, read_only(labels))
    for found in given if isinstance(given, Iterable) else [given]:
        if not isinstance(found, Violation):
            name = type(constraint).__name__
            raise InputError(f"{name}.violations must yield Violation objects, not {found!r}")
        yield found


def within(*parts: Any) -> Iterator[Any]:
    """Some constraints or measures, and all the parts that are nested in them."""
    for part in parts:
        yield part
        yield from within(*part.subparts())


def holds(constraint: Constraint, data: Data, labels: Ints) -> bool:
    """Whether the constraint has no hard violation. This stops at the first."""
    return not any(found.hard for found in violations_of(constraint, data, labels))


def faulty_rows(constraint: Constraint, data: Data, labels: Ints) -> Ints | None:
    """None if the constraint holds, and otherwise the rows that its violations name."""
    found = [each.rows for each in violations_of(constraint, data, labels) if each.hard]
    return ints([row for rows in found for row in rows]) if found else None


def as_written(value: Any, positional: int, **summaries: str | None) -> str:
    """A dataclass as the call that made it, without the arguments left at their defaults."""
    shown = []
    for index, field in enumerate(dataclasses.fields(value)):
        given = getattr(value, field.name)
        if isinstance(given, tuple | np.ndarray) and len(given) > 12:
            text = f"<{len(given):,} values>"
        else:
            many = isinstance(given, tuple) and field.name != "point"
            text = repr(
                given.tolist() if isinstance(given, np.ndarray) else list(given) if many else given
            )
        text = summaries.get(field.name) or text
        if index < positional:
            shown.append(text)
        elif isinstance(given, np.ndarray) or given != field.default:
            shown.append(f"{field.name}={text}")
    return f"{type(value).__name__}({', '.join(shown)})"


def require_amount(what: str, value: Any) -> None:
    """Refuse anything but a number from 0 upwards."""
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise InputError(f"{what} must be a number, 0 or more, not {value!r}")


def looser_counts(constraint: Any, most: int) -> Iterator[tuple[range, Callable[[int], Any]]]:
    """`Constraint.looser` for a dataclass with `at_least` and `at_most`, of up to `most` things."""
    low, high = constraint.at_least, constraint.at_most
    if low:
        yield (
            range(math.ceil(low) - 1, 0, -1),
            lambda to: dataclasses.replace(constraint, at_least=to),
        )
    if high is not None and high < most:
        yield range(int(high) + 1, most), lambda to: dataclasses.replace(constraint, at_most=to)


def range_in_words(low: float | None, high: float | None) -> str:
    """Such as "at least 2 and at most 5"."""
    if low == high:
        return f"exactly {low:.15g}"
    limits = {"at least": low, "at most": high}
    return " and ".join(f"{word} {v:.15g}" for word, v in limits.items() if v is not None)


def require_cluster(cluster: Any) -> None:
    """Refuse anything but the number or the name of a cluster."""
    if not isinstance(cluster, str) and (not is_whole(cluster) or cluster < 0):
        raise InputError(f"a cluster is named by a number from 0, or by text, not {cluster!r}")


def check_cluster(cluster: Any, data: Data, n_clusters: int) -> None:
    """Refuse anything but one of so many clusters, or None."""
    if cluster is not None:
        require_cluster(cluster)
        if data.cluster(cluster) >= n_clusters:
            raise InputError(f"there is no cluster {cluster}; they run from 0 to {n_clusters - 1}")
