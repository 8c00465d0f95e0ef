"""Constraints that may be broken at a cost."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Real
from typing import Any

from satclust.constraints.base import Constraint, Violation, as_written, check_protocol
from satclust.constraints.encoder import Encoder
from satclust.data.inputs import plain
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.native import Bools, Ints


@dataclass(frozen=True, repr=False)
class Soft(Constraint):
    """`constraint` may be broken at the cost `weight`: once in all, or once per pair of `Links`.

    The total broken weight is minimised first, and the objective second.
    """

    constraint: Constraint
    weight: float = 1
    is_hard = False

    def __post_init__(self) -> None:
        check_protocol(self.constraint)
        weight = plain(self.weight)
        if (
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

    def check(self, data: Data, n_clusters: int) -> None:
        self.constraint.check(data, n_clusters)

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        separable = self.constraint.separable
        for found in islice(self.constraint.violations(data, labels), None if separable else 1):
            part = found.constraint if separable else None
            broken = self if part is None else Soft(part, self.weight)
            yield replace(found, constraint=broken, weight=self.weight)

    def encode(self, enc: Encoder) -> None:
        enc.prefer(self.constraint, self.weight)

    def parts(self, data: Data, inside: Bools) -> Iterator[Constraint]:
        return iter(())  # what may be broken is never to blame

    def without(self, data: Data, parts: Collection[Constraint]) -> Constraint | None:
        own = [p.constraint for p in parts if isinstance(p, Soft) and p.weight == self.weight]
        left = self.constraint.without(data, own)
        if left is None:
            return None
        return self if left is self.constraint else Soft(left, self.weight)

    def extended(self, data: Data, weights: Any) -> Constraint:
        inner = self.constraint.extended(data, weights)
        return self if inner is self.constraint else Soft(inner, self.weight)

    def describe(self, data: Data) -> str:
        return f"{self.constraint.describe(data)}, or it costs {self.weight:g}"
