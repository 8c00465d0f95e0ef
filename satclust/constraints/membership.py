"""Points whose label is given, or ruled out."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from satclust.constraints.encoder import Encoder
from satclust.data.inputs import plain
from satclust.data.points import Data
from satclust.modelling.constraint import (
    Constraint,
    Violation,
    as_written,
    check_cluster,
    require_cluster,
)
from satclust.native import Bools, Ints


@dataclass(frozen=True, repr=False)
class _Membership(Constraint):
    point: Hashable
    cluster: int | str

    def __post_init__(self) -> None:
        require_cluster(self.cluster)
        object.__setattr__(self, "point", plain(self.point))
        object.__setattr__(self, "cluster", plain(self.cluster))

    def __repr__(self) -> str:
        return as_written(self, positional=2)

    def check(self, data: Data, n_clusters: int) -> None:
        data.row(self.point)
        check_cluster(self.cluster, data, n_clusters)

    def parts(self, data: Data, inside: Bools) -> Iterator[Constraint]:
        if inside[data.row(self.point)]:
            yield self

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        left = data.names_left([data.row(self.point)], kept)
        return type(self)(left[0], self.cluster) if left else None

    def names_any_but(self, data: Data, kept: Ints) -> bool:
        return data.row(self.point) not in kept

    def _in_words(self, data: Data, must: str) -> str:
        who = data.called(data.row(self.point))
        return f"{who} {must} be in {data.cluster_words(self.cluster)}"

    def _violations(self, data: Data, labels: Ints, wanted: bool) -> Iterator[Violation]:
        row = data.row(self.point)
        if (labels[row] == data.cluster(self.cluster)) != wanted:
            where = f"in {data.cluster_words(labels[row])}" if labels[row] >= 0 else "an outlier"
            yield Violation(self, (row,), f"{data.called(row)} is {where}")


class InCluster(_Membership):
    """The point has this label."""

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        return self._violations(data, labels, wanted=True)

    def encode(self, enc: Encoder) -> None:
        enc.assign(enc.data.row(self.point), self.cluster)

    def describe(self, data: Data) -> str:
        return self._in_words(data, "must")


class NotInCluster(_Membership):
    """The point does not have this label."""

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        return self._violations(data, labels, wanted=False)

    def encode(self, enc: Encoder) -> None:
        enc.exclude(enc.data.row(self.point), self.cluster)

    def describe(self, data: Data) -> str:
        return self._in_words(data, "must not")
