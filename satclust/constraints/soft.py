"""Constraints that may be broken at a cost."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from satclust.constraints.encoder import Encoder
from satclust.constraints.links import Links
from satclust.data.edges import pair_numbers
from satclust.data.inputs import plain
from satclust.data.points import Data
from satclust.errors import InputError, first_true
from satclust.expressions.node import Axis
from satclust.modelling.constraint import Constraint, Violation, as_written, check_protocol
from satclust.native import Bools, Ints


@dataclass(frozen=True, repr=False, eq=False)
class Soft(Constraint):
    """`constraint` may be broken at the cost `weight`: once in all, or once for each part.

    The parts are the entries of a condition on measures, and the pairs of `Links`. For those it may
    be an array: the must-links' weights, and then the cannot-links'. The total broken
    weight is minimised before the objective, unless that names `MinimizePenalty`.
    """

    constraint: Constraint
    weight: Any = 1

    is_hard = False

    def __post_init__(self) -> None:
        check_protocol(self.constraint)
        weight, links = plain(self.weight), self.constraint
        if isinstance(links, Links) and np.ndim(weight):
            weight = pair_numbers("weights", weight, len(links.must) + len(links.cannot))
            if (at := first_true(weight <= 0)) is not None:
                raise InputError(f"the weight of {links.link(at)!r} is {weight[at]}, not above 0")
        elif (
            isinstance(weight, bool)
            or not isinstance(weight, Real)
            or not 0 < float(weight) < math.inf
        ):
            raise InputError(
                f"the weight of Soft({self.constraint!r}) must be a finite number above 0, "
                f"not {weight!r}"
            )
        if isinstance(self.constraint, Soft):
            raise InputError(f"{self.constraint!r} is soft already")
        object.__setattr__(self, "weight", weight)
        object.__setattr__(self, "symmetric", self.constraint.symmetric)

    def __repr__(self) -> str:
        return as_written(self, positional=1)

    def __eq__(self, other: object) -> bool:
        same = isinstance(other, Soft) and self.constraint == other.constraint
        return same and np.array_equal(self.weight, other.weight)  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash(self.constraint)

    @property
    def _links(self) -> Links | None:
        """The links, if each has a weight of its own."""
        inner = self.constraint
        return inner if isinstance(inner, Links) and np.ndim(self.weight) else None

    def check(self, data: Data, n_clusters: int) -> None:
        self.constraint.check(data, n_clusters)

    def pieces(self, data: Data) -> Iterator["Soft"]:
        """Each thing that can be broken on its own."""
        if (links := self._links) is not None:
            return (Soft(links.link(at), weight) for at, weight in enumerate(self.weight))
        parts = self.constraint.parts(data, np.ones(data.n, np.bool_))
        return (
            (Soft(part, self.weight) for part in parts)
            if self.constraint.separable
            else iter([self])
        )

    def paid(self, data: Data, labels: Ints) -> float:
        """The weight that `labels` breaks."""
        if (links := self._links) is not None:
            return math.fsum(self.weight[links.broken(data, labels)])
        return self.weight * self.constraint.times_broken(data, labels)

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        separable, links = self.constraint.separable, self._links
        weights = None if links is None else iter(self.weight[links.broken(data, labels)].tolist())
        several = separable or self.constraint._axis is not Axis.SINGLE
        for found in islice(self.constraint.violations(data, labels), None if several else 1):
            part = found.constraint if separable else None
            weight = next(weights) if weights else self.weight
            yield replace(
                found, constraint=self if part is None else Soft(part, weight), weight=weight
            )

    def encode(self, enc: Encoder) -> None:
        enc.prefer(self.constraint, self.weight)

    def parts(self, data: Data, inside: Bools) -> Iterator[Constraint]:
        return iter(())  # what may be broken is never to blame

    def without(self, data: Data, parts: Collection[Constraint]) -> Constraint | None:
        if self in parts:
            return None
        single = [part for part in parts if isinstance(part, Soft) and part._links is None]
        if (links := self._links) is not None:
            found = np.zeros(len(self.weight), np.bool_)
            for weight in {part.weight for part in single}:
                own = [part.constraint for part in single if part.weight == weight]
                found |= links.among(data, own) & (self.weight == weight)
            return self.only(~found)
        left = self.constraint.without(
            data, [p.constraint for p in single if p.weight == self.weight]
        )
        if left is None:
            return None
        return self if left is self.constraint else Soft(left, self.weight)

    def only(self, kept: Bools) -> "Soft | None":
        """For soft `Links`: those that are marked, if any."""
        assert isinstance(self.constraint, Links)
        if kept.all() or not kept.any():
            return self if kept.all() else None
        return Soft(
            self.constraint.only(kept), self.weight[kept] if np.ndim(self.weight) else self.weight
        )

    def mapped(self, change: Callable[[Constraint], Constraint]) -> Constraint:
        inner = change(self.constraint)
        return self if inner is self.constraint else Soft(inner, self.weight)

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        inner, links = self.constraint.restricted(data, kept), self._links
        if inner is None:
            return None
        return Soft(
            inner, self.weight if links is None else self.weight[links.surviving(data, kept)]
        )

    def describe(self, data: Data) -> str:
        cost = f"{self.weight:g}" if self._links is None else "its weight"
        return f"{self.constraint.describe(data)}, or it costs {cost}"
