"""Limits on how much a cluster holds."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from satclust.constraints.encoder import Encoder
from satclust.data.inputs import as_weights, plain
from satclust.data.labelled import note_names, with_rows_matched
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.expressions.conditions import between
from satclust.expressions.node import Labelling
from satclust.measures.total import Total
from satclust.modelling.constraint import (
    Constraint,
    Violation,
    as_written,
    check_cluster,
    looser_counts,
    range_in_words,
    require_amount,
    require_cluster,
    within,
)
from satclust.native import Floats, Ints


class PerRow(Constraint):
    """For a frozen dataclass, one of whose fields may have an entry for each row."""

    #: That field's name.
    per_row: str

    @property
    def entries(self) -> tuple[Any, ...] | None:
        """The entry for each row, or None if it needs none."""
        return getattr(self, self.per_row)

    def matched(self, data: Data) -> Constraint:
        return with_rows_matched(self, data)

    def check(self, data: Data, n_clusters: int) -> None:
        if self.entries is not None and len(self.entries) != data.n:
            what = "entries in the mask" if self.per_row == "points" else self.per_row
            raise InputError(f"there are {len(self.entries)} {what} for {data.n} points")

    def with_entries(self: Any, entries: Iterable[Any]) -> Constraint:
        """A copy for other rows."""
        return replace(self, **{self.per_row: tuple(entries)})

    def extended(self, data: Data, weights: Any) -> Constraint:
        if self.entries is None:
            return self
        new = weights.get(id(self)) if isinstance(weights, Mapping) else weights
        if new is None:
            argument = "weights" if self.per_row == "weights" else "values"
            raise InputError(f"{self!r} needs the {argument} of the new points: pass {argument}=")
        return self.with_entries((*self.entries, *new))

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        entries = self.entries
        return self if entries is None else self.with_entries(entries[row] for row in kept.tolist())


class InRange(PerRow):
    """For one with the fields `at_least`, `at_most` and `cluster` too."""

    at_least: float | None
    at_most: float | None
    cluster: int | str | None

    def _check_range(self, signed: bool = False) -> None:
        kind = type(self).__name__
        if self.at_least is None and self.at_most is None:
            raise InputError(f"{kind} needs at_least, at_most or both")
        for name in ("at_least", "at_most"):
            object.__setattr__(self, name, value := plain(getattr(self, name)))
            if value is not None and not (signed and isinstance(value, Real) and value < 0):
                require_amount(f"{name} of {kind}", value)
        if self.cluster is not None:
            require_cluster(self.cluster)
        vars(self).update(cluster=plain(self.cluster), symmetric=self.cluster is None)
        note_names(self, self.per_row)

    @property
    def _range(self) -> tuple[float, float]:
        low, high = self.at_least, self.at_most
        return -math.inf if low is None else low, math.inf if high is None else high

    def _number(self, data: Data) -> int | None:
        return None if self.cluster is None else data.cluster(self.cluster)

    def _must(self, data: Data, verb: str) -> str:
        which = "each cluster" if self.cluster is None else data.cluster_words(self.cluster)
        return f"{which} must {verb} {range_in_words(self.at_least, self.at_most)}"

    def check(self, data: Data, n_clusters: int) -> None:
        super().check(data, n_clusters)
        check_cluster(self.cluster, data, n_clusters)


@dataclass(frozen=True, repr=False)
class ClusterSize(InRange):
    """Every non-empty cluster, or that one `cluster`, has a size in range, bounds included.

    The size is the number of points, or the sum of their `weights`, one per row. Weights and their
    limits may be negative. A named cluster is held to its limits even when it is empty. `name` is
    what messages call the weights; a data frame's column lends its own.
    """

    at_least: float | None = None
    at_most: float | None = None
    _: KW_ONLY
    weights: Sequence[float] | None = None
    cluster: int | str | None = None
    name: str | None = field(default=None, compare=False)

    per_row = "weights"

    def __post_init__(self) -> None:
        self._check_range(signed=self.weights is not None)
        if self.name is None and isinstance(name := getattr(self.weights, "name", None), str):
            object.__setattr__(self, "name", name or None)
        if self.weights is not None:
            weights = as_weights(self.weights, "ClusterSize", signed=True)
            object.__setattr__(self, "weights", weights)

    def __repr__(self) -> str:
        return as_written(self, positional=0)

    def _weights(self, data: Data) -> Floats:
        return np.ones(data.n) if self.weights is None else np.array(self.weights)

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        sizes, named = Total(self._weights(data)), self._number(data)
        at = Labelling(labels, max(int(labels.max()), named or 0) + 1)
        judged = at.occupied if named is None else np.arange(at.k) == named
        for cluster in np.flatnonzero(judged & ~at.of(between(sizes, *self._range))).tolist():
            message = f"{data.cluster_words(cluster)} has size {at.of(sizes)[cluster]:.15g}"
            yield Violation(self, (), message)

    def encode(self, enc: Encoder) -> None:
        enc.limit_size(self._weights(enc.data), *self._range, self.cluster, name=self.name)

    def looser(self, data: Data) -> Iterator[tuple[range, Callable[[int], Constraint]]]:
        return looser_counts(self, data.n) if self.weights is None else iter(())

    def describe(self, data: Data) -> str:
        if self.weights is None:
            return f"{self._must(data, 'hold')} points"
        return (
            f"{self._must(data, 'hold')} of {self.name!r}"
            if self.name
            else self._must(data, "weigh")
        )


def limits_sizes(constraints: Iterable[Constraint]) -> bool:
    """Whether any of them speaks of a cluster's size, or of a total."""
    for part in within(*constraints):
        operation = getattr(part, "operation", "")
        counts_all = operation == "count" and not part.operands
        if counts_all or operation == "total" or isinstance(part, ClusterSize):
            return True
    return False
