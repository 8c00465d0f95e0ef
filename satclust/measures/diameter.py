"""`diameter`: the largest distance within each cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust import thresholds
from satclust.data import extent
from satclust.data.inputs import plain
from satclust.data.metrics import Metric
from satclust.data.points import Data, Dims
from satclust.data.space import Space
from satclust.data.tables import SparseSpace
from satclust.exact.form import LinearForm
from satclust.expressions.affine import Affine
from satclust.expressions.cells import FIRST, Cells, assign
from satclust.expressions.network import Network
from satclust.expressions.node import Axis, ClusterMeasure, Interval, Labelling, Shape
from satclust.graph.partition import Partition, exchange
from satclust.measures.tracking import changes
from satclust.modelling.arguments import Argument
from satclust.modelling.compiled import Compiled
from satclust.modelling.expression import Measure
from satclust.modelling.operations import defines
from satclust.native import Floats, Ints, ints, pairs, step


def diameter(dims: Dims = None, metric: Metric | None = None) -> Measure:
    """For each cluster, the largest distance between two members.

    `dims` measures on one column or several, and `metric` replaces the model's metric.
    """
    several = np.iterable(dims) and not isinstance(dims, str)
    columns: Any = dims
    return Measure(
        "diameter", (Distances(tuple(map(plain, columns)) if several else plain(dims), metric),)
    )


@dataclass(frozen=True, eq=False, repr=False)
class Distances(Argument):
    dims: Any
    metric: Metric | None

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in vars(self).items() if value is not None)
        return ", ".join(given)

    def content(self) -> Any:
        return self.dims, self.metric


@defines("diameter", Axis.CLUSTERS, "the diameter on {}", "the diameter")
def _diameter(data: Data, folded: bool, distances: Distances) -> Compiled:
    return Compiled(Diameters(data.space(distances.dims, distances.metric)))


class Diameters(ClusterMeasure):
    name = "diameter"

    def __init__(self, space: Space) -> None:
        self.space = space
        self.linear = not isinstance(space, SparseSpace)  # whose distances may be infinite
        self.tracked = self.linear and space.n <= thresholds.TRACKED_DIAMETERS

    def parameters(self) -> tuple[Any, ...]:
        return (self.space,)

    def values(self, at: Labelling) -> Floats:
        found = np.zeros(at.k)
        for pair in extent.widest_pairs(self.space, at.labels):
            found[at.labels[pair.a]] = pair.distance
        return found

    @cached_property
    def _most(self) -> float:
        return extent.diameter(self.space, np.zeros(self.space.n, np.int32)).distance

    def interval(self, shape: Shape) -> Interval:
        return 0.0, self._most

    def linear_form(self, form: LinearForm) -> Affine:
        form.cnf.make_room(3 * self.space.n**2 * form.k)
        ends = pairs(np.column_stack(np.triu_indices(self.space.n, 1)))
        inside = form.both(*form.member[form.nodes(ends).T])
        return form.largest(inside, self.space.between(ends[:, 0], ends[:, 1]), 0.0)

    def track(self, network: Network) -> Affine:
        groups = network.groups
        rows, starts = groups.rows(np.arange(groups.n)), np.cumsum(groups.sizes) - groups.sizes
        table = self.space.table(ints(rows), ints(rows))
        if groups.n < len(rows):
            table = np.maximum.reduceat(np.maximum.reduceat(table, starts), starts, axis=1)
        return network.leaves(Widths, table, np.zeros(network.k))


class Widths(NamedTuple):
    """For each instance, its first cell and the largest distance between each two groups."""

    firsts: Ints
    distances: Floats

    @classmethod
    def of(cls, instances: list[tuple[Floats, int]], n: int, k: int) -> "Widths":
        tables = np.array([table for table, _ in instances], float).reshape(len(instances), n, n)
        return cls(np.array([first for _, first in instances], np.int64), tables)


@step
def _farthest(state: Widths, partition: Partition, at: int, v: int, c: int, but: int) -> float:
    """The distance from v to the farthest of itself and the members of a cluster but one."""
    found, w = state.distances[at, v, v], partition.first[c]
    for _ in range(partition.members[c]):
        if w != but:
            found = max(found, state.distances[at, v, w])
        w = partition.after[w]
    return found


@changes(Widths)
def change(state: Widths, cells: Cells, partition: Partition, v: int, u: int, b: int) -> None:
    for at in range(len(state.firsts)):
        for side in range(2):
            c, comes, goes = exchange(partition, v, u, b, side)
            if c == len(partition.rank):
                continue
            new = old = cells.table[state.firsts[at] + c, FIRST]
            if goes >= 0 and _farthest(state, partition, at, goes, c, goes) >= old:
                new, w = 0.0, partition.first[c]
                for _ in range(partition.members[c]):
                    if w != goes and new < old:
                        new = max(new, _farthest(state, partition, at, w, c, goes))
                    w = partition.after[w]
            if comes >= 0:
                new = max(new, _farthest(state, partition, at, comes, c, goes))
            assign(cells, state.firsts[at] + c, new)
