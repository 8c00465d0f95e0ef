"""Many constraints on single points and clusters, held as one array."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from satclust.constraints.membership import InCluster, NotInCluster
from satclust.data.points import Data
from satclust.modelling.constraint import Constraint, Violation
from satclust.native import Bools, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Memberships(Constraint):
    """A constraint of one `kind` for each of some `cells`, which are a row and a cluster each."""

    cells: Ints
    kind: ClassVar[type[InCluster | NotInCluster]]
    separable = True

    def broken(self, at_cluster: Bools) -> Bools:
        """Which cells are broken, given those whose row is in their cluster."""
        raise NotImplementedError

    def _cited(self, data: Data, cells: Ints) -> Iterator[Constraint]:
        for row, cluster in cells.tolist():
            yield self.kind(data.name(row), data.cluster_name(cluster))

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        rows, clusters = self.cells.T
        for each in self._cited(data, self.cells[self.broken(labels[rows] == clusters)]):
            yield from each.violations(data, labels)

    def parts(self, data: Data, inside: Bools) -> Iterator[Constraint]:
        return self._cited(data, self.among(inside).cells)

    def among(self, inside: Bools) -> Self:
        """Those of the rows that are marked."""
        return type(self)(self.cells[inside[self.cells[:, 0]]])
