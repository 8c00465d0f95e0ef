"""`largest` and `smallest`: the extreme value among each cluster's members."""

from typing import Any, NamedTuple

import numpy as np

from satclust.data.points import Data
from satclust.exact.form import LinearForm
from satclust.expressions.affine import Affine
from satclust.expressions.cells import FIRST, Cells, assign
from satclust.expressions.network import Network
from satclust.expressions.node import (
    Axis,
    ClusterMeasure,
    Interval,
    Labelling,
    Shape,
    smallest_size,
)
from satclust.expressions.operators import Linear
from satclust.graph.partition import Partition, exchange
from satclust.measures.total import has_any
from satclust.measures.tracking import changes
from satclust.modelling.arguments import Column
from satclust.modelling.compiled import Compiled
from satclust.modelling.expression import Measure
from satclust.modelling.operations import defines
from satclust.native import Floats, Ints
from satclust.tolerance import add_up_exactly


def largest(values: Any, *, name: str | None = None) -> Measure:
    """For each cluster, the largest value among the members that have one."""
    return Measure("largest", (Column.of_numbers(values, "largest", name, blanks=True),))


def smallest(values: Any, *, name: str | None = None) -> Measure:
    """For each cluster, the smallest value among the members that have one."""
    return Measure("smallest", (Column.of_numbers(values, "smallest", name, blanks=True),))


@defines("largest", Axis.CLUSTERS, "the largest of {}")
def _largest(data: Data, folded: bool, column: Column) -> Compiled:
    values = column.by_row(data)
    return Compiled(Largest(values), has_any(~np.isnan(values), folded))


@defines("smallest", Axis.CLUSTERS, "the smallest of {}")
def _smallest(data: Data, folded: bool, column: Column) -> Compiled:
    values = column.by_row(data)
    return Compiled(Linear([Largest(-values)], [-1]), has_any(~np.isnan(values), folded))


class Largest(ClusterMeasure):
    """A blank, and an empty cluster, count as the least value that there is."""

    name = "largest"
    linear = tracked = likes_runs = True

    def __init__(self, values: Floats) -> None:
        known = values[~np.isnan(values)]
        self.empty = float(known.min()) if len(known) else 0.0
        self.column = np.nan_to_num(values, nan=self.empty)
        self.whole = add_up_exactly(np.unique(self.column))

    def parameters(self) -> tuple[Any, ...]:
        return (self.column,)

    def values(self, at: Labelling) -> Floats:
        return self._greatest(at.labels, at.k)

    def _greatest(self, owners: Ints, count: int) -> Floats:
        found = np.full(count + 1, self.empty)
        np.maximum.at(found, owners, self.column)
        return found[:-1]

    def interval(self, shape: Shape) -> Interval:
        return self.empty, float(self.column.max())

    @property
    def finest(self) -> float:
        return smallest_size(self.column)

    def linear_form(self, form: LinearForm) -> Affine:
        return form.largest(form.member, self._greatest(form.nodes(), len(form.member)), self.empty)

    def track(self, network: Network) -> Affine:
        by_group = self._greatest(network.groups.of, network.groups.n)
        return network.leaves(Maxima, (by_group, self.empty), np.full(network.k, self.empty))


class Maxima(NamedTuple):
    """For each instance: its first cell, the value of an empty cluster, and that of each group."""

    firsts: Ints
    floors: Floats
    values: Floats

    @classmethod
    def of(cls, instances: list[tuple[Any, int]], n: int, k: int) -> "Maxima":
        firsts = np.array([first for _, first in instances], np.int64)
        floors = np.array([floor for (_, floor), _ in instances], float)
        return cls(firsts, floors, np.array([own for (own, _), _ in instances]).reshape(-1, n))


@changes(Maxima)
def change(state: Maxima, cells: Cells, partition: Partition, v: int, u: int, b: int) -> None:
    for at in range(len(state.firsts)):
        for side in range(2):
            c, comes, goes = exchange(partition, v, u, b, side)
            if c == len(partition.rank):
                continue
            new = old = cells.table[state.firsts[at] + c, FIRST]
            if goes >= 0 and state.values[at, goes] >= old:
                new, w = state.floors[at], partition.first[c]
                for _ in range(partition.members[c]):
                    if w != goes:
                        new = max(new, state.values[at, w])
                    if new >= old:
                        break
                    w = partition.after[w]
            if comes >= 0:
                new = max(new, state.values[at, comes])
            assign(cells, state.firsts[at] + c, new)
