"""Limits on the distances within and between clusters.

Each limit is inclusive, to a relative 1e-9. `dims` measures on one column or several, by position
or name, and `metric` replaces the model's metric.
"""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, fields, replace
from itertools import takewhile
from typing import Any

import numpy as np

from satclust.constraints.encoder import Encoder
from satclust.data import extent
from satclust.data.inputs import listing, plain
from satclust.data.metrics import Metric
from satclust.data.points import Data, Dims
from satclust.data.space import Space
from satclust.errors import InputError
from satclust.modelling.constraint import (
    Constraint,
    Violation,
    as_written,
    check_cluster,
    require_amount,
)
from satclust.native import Ints
from satclust.tolerance import narrowed


class Measured:
    """For a frozen dataclass with the fields `dims` and `metric`."""

    dims: Dims
    metric: Metric | None

    def __post_init__(self: Any) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            many = field.name == "dims" and np.iterable(value) and not isinstance(value, str)
            object.__setattr__(self, field.name, tuple(map(plain, value)) if many else plain(value))

    def __repr__(self: Any) -> str:
        return as_written(self, positional=sum(not field.kw_only for field in fields(self)))

    def space(self, data: Data) -> Space:
        """The distances that are meant."""
        return data.space(self.dims, self.metric)

    def _where(self, data: Data) -> str:
        if self.dims is None:
            return ""
        names = [data.columns[at] if data.columns else at for at in data.positions(self.dims)]
        noun = "columns" if len(names) > 1 else "column"
        return f" in {noun} {listing(names)}"


class DistanceLimit(Measured, Constraint):
    """What the limits on distances share."""

    def __post_init__(self: Any) -> None:
        super().__post_init__()
        for name in (field.name for field in fields(self) if not field.kw_only):
            what = "limit" if name == "limit" else f"{name} limit"
            require_amount(f"the {what} of {type(self).__name__}", getattr(self, name))

    def check(self, data: Data, n_clusters: int) -> None:
        self.space(data)

    def restricted(self, data: Data, kept: Ints) -> Constraint:
        return self

    def _at_most(self, data: Data, limit: float) -> float:
        """An upper limit that allows for the precision of the data."""
        return limit + self.space(data).slack(limit)

    def _violation(self, data: Data, pair: extent.Pair, relation: str) -> Violation:
        names = data.listed([pair.a, pair.b])
        message = f"{names} {relation} but are {pair.distance:.10g} apart{self._where(data)}"
        return Violation(self, (pair.a, pair.b), message)

    def _too_wide(
        self, data: Data, labels: Ints, limit: float, cluster: int | None
    ) -> Iterator[Violation]:
        for pair in extent.wide_pairs(
            self.space(data), labels, self._at_most(data, limit), cluster
        ):
            yield self._violation(data, pair, f"share {data.cluster_words(labels[pair.a])}")


@dataclass(frozen=True, repr=False)
class MaxDiameter(DistanceLimit):
    """No two points of a cluster, or of that one `cluster`, are more than `limit` apart."""

    limit: float
    _: KW_ONLY
    dims: Dims = None
    metric: Metric | None = None
    cluster: int | str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "symmetric", self.cluster is None)

    def check(self, data: Data, n_clusters: int) -> None:
        super().check(data, n_clusters)
        check_cluster(self.cluster, data, n_clusters)

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        named = None if self.cluster is None else data.cluster(self.cluster)
        return self._too_wide(data, labels, self.limit, named)

    def encode(self, enc: Encoder) -> None:
        enc.limit_diameter(self.space(enc.data), self._at_most(enc.data, self.limit), self.cluster)

    def describe(self, data: Data) -> str:
        which = "a cluster" if self.cluster is None else data.cluster_words(self.cluster)
        return f"the points of {which} may be at most {self.limit:.10g} apart{self._where(data)}"

    def with_limit(self, limit: float, cluster: int | None) -> Constraint:
        return replace(self, limit=limit)


@dataclass(frozen=True, repr=False)
class MinSeparation(DistanceLimit):
    """No two points of different clusters are less than `limit` apart."""

    limit: float
    _: KW_ONLY
    dims: Dims = None
    metric: Metric | None = None
    symmetric = True

    def _at_least(self, data: Data) -> float:
        return self.limit - self.space(data).slack(self.limit)

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        cut, least = extent.cut_pairs(self.space(data), labels), narrowed(self._at_least(data))
        for pair in takewhile(lambda pair: pair.distance < least, cut):
            yield self._violation(data, pair, "are in different clusters")

    def encode(self, enc: Encoder) -> None:
        enc.limit_separation(self.space(enc.data), self._at_least(enc.data))

    def describe(self, data: Data) -> str:
        return f"points less than {self.limit:.10g} apart{self._where(data)} must be together"

    def with_limit(self, limit: float, cluster: int | None) -> Constraint:
        return replace(self, limit=limit)


@dataclass(frozen=True, repr=False)
class TwoDiameter(DistanceLimit):
    """With two clusters, cluster 0 has diameter at most `first` and cluster 1 at most `second`."""

    first: float
    second: float
    _: KW_ONLY
    dims: Dims = None
    metric: Metric | None = None

    def check(self, data: Data, n_clusters: int) -> None:
        super().check(data, n_clusters)
        if n_clusters != 2:
            raise InputError(
                f"this needs two clusters, not {n_clusters}; use MaxDiameter(limit, cluster=...)"
            )

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        yield from self._too_wide(data, labels, self.first, 0)
        yield from self._too_wide(data, labels, self.second, 1)

    def encode(self, enc: Encoder) -> None:
        enc.limit_diameter(self.space(enc.data), self._at_most(enc.data, self.first), 0)
        enc.limit_diameter(self.space(enc.data), self._at_most(enc.data, self.second), 1)

    def describe(self, data: Data) -> str:
        first, second = map(data.cluster_words, (0, 1))
        return (
            f"the points of {first} may be at most {self.first:.10g} apart{self._where(data)}, "
            f"and those of {second} at most {self.second:.10g}"
        )

    def with_limit(self, limit: float, cluster: int | None) -> Constraint:
        return replace(self, second=limit) if cluster else replace(self, first=limit)
