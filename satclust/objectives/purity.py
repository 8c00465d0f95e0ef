"""Agreement with classes that are known for some of the points."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satclust.data.inputs import is_missing, plain
from satclust.data.labelled import note_names
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.expressions.node import Node
from satclust.native import Ints, ints
from satclust.objectives.base import Defined, Objective


@dataclass(frozen=True, init=False, repr=False)
class MaximizePurity(Objective):
    """The share of labelled points that are in a cluster where their class is the most common.

    `classes` has one entry per row, with -1 or None where the class is unknown. Rows that are
    added later count as unknown.
    """

    classes: tuple[Hashable, ...]

    quantity, sign, symmetric = "purity", -1, True

    def __init__(self, classes: Iterable[Hashable]) -> None:
        known = (None if is_missing(each) or each == -1 else each for each in map(plain, classes))
        vars(self).update(classes=classes)
        note_names(self, "classes")
        vars(self).update(classes=tuple(known))

    def __repr__(self) -> str:
        return f"MaximizePurity(<{len(self._known[0]):,} known classes>)"

    @cached_property
    def _known(self) -> tuple[Ints, Ints]:
        rows = [row for row, name in enumerate(self.classes) if name is not None]
        codes: dict[Hashable, int] = {}
        return ints(rows), ints([codes.setdefault(self.classes[row], len(codes)) for row in rows])

    def check(self, data: Data, least: int, most: int) -> None:
        if not data.fitted <= len(self.classes) <= data.n:
            raise InputError(f"there are {len(self.classes)} classes for {data.n} points")
        if not len(self._known[0]):
            raise InputError("purity needs at least one known class")

    def _node(self, data: Data) -> Node:
        return Defined(self, data, self._known[0])

    def restricted(self, data: Data, kept: Ints) -> Objective:
        return MaximizePurity(self.classes[row] for row in kept[kept < len(self.classes)])

    def evaluate(self, data: Data, labels: Ints) -> float:
        rows, codes = self._known
        rows, codes = rows[labels[rows] >= 0], codes[labels[rows] >= 0]
        if not len(rows):
            return 0.0
        counts = np.zeros((labels[rows].max() + 1, codes.max() + 1))
        np.add.at(counts, (labels[rows], codes), 1)
        return float(counts.max(axis=1).sum() / len(rows))
