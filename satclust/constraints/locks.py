"""What a person does to a model by hand: locking points, and switching a rule off."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from satclust.constraints.encoder import Encoder
from satclust.constraints.membership import InCluster
from satclust.constraints.memberships import Memberships
from satclust.data.points import Data
from satclust.errors import counted
from satclust.modelling.constraint import Constraint, Violation
from satclust.native import Bools, Ints, pairs
from satclust.rules.links import Assigned


class Locked(Memberships):
    """An `InCluster` for each of some `cells`, which are pairs of a row and a cluster."""

    kind = InCluster

    @classmethod
    def at(cls, rows: Ints, labels: Ints) -> "Locked":
        return cls(pairs(np.column_stack([rows, labels[rows]])))

    def __repr__(self) -> str:
        return f"<{counted(len(self.cells), 'locked point')}>"

    def broken(self, at_cluster: Bools) -> Bools:
        return ~at_cluster

    def encode(self, enc: Encoder) -> None:
        enc.add_rule(Assigned(pairs(self.cells)))

    def describe(self, data: Data) -> str:
        return f"{counted(len(self.cells), 'locked point')} must not move"

    def _only(self, cells: Ints) -> "Locked | None":
        return Locked(pairs(cells)) if len(cells) else None

    def without(self, data: Data, parts: Collection[Constraint]) -> Constraint | None:
        if self in parts:
            return None
        named = [x for x in parts if isinstance(x, InCluster)]
        cells = pairs([(data.row(x.point), data.cluster(x.cluster)) for x in named])
        place = np.array([1, data.n], np.int64)
        found = np.isin(self.cells @ place, cells @ place)
        return self._only(self.cells[~found]) if found.any() else self

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        rows, clusters = self.cells[np.isin(self.cells[:, 0], kept)].T
        return self._only(np.column_stack([np.searchsorted(kept, rows), clusters]))


@dataclass(frozen=True, repr=False)
class SwitchedOff(Constraint):
    """It always holds. It keeps a constraint up to date with the points, for later use."""

    constraint: Constraint
    symmetric = True

    def __repr__(self) -> str:
        return f"SwitchedOff({self.constraint!r})"

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        return iter(())

    def encode(self, enc: Encoder) -> None:
        """It asks nothing."""

    def parts(self, data: Data, inside: Bools) -> Iterator[Constraint]:
        return iter(())

    def describe(self, data: Data) -> str:
        return f"switched off: {self.constraint.describe(data)}"

    def mapped(self, change: Callable[[Any], Any]) -> Constraint:
        inner = change(self.constraint)
        return self if inner is self.constraint else SwitchedOff(inner)

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        inner = self.constraint.restricted(data, kept)
        return None if inner is None else SwitchedOff(inner)
