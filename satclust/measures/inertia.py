"""`inertia`: each cluster's sum of squared distances to its mean."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust import thresholds
from satclust.data import centres
from satclust.data.extent import clusters
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.expressions.affine import Affine
from satclust.expressions.cells import Cells, add
from satclust.expressions.network import Network
from satclust.expressions.node import Axis, ClusterMeasure, Interval, Labelling, Shape
from satclust.expressions.operators import Sum
from satclust.graph.partition import Partition, exchange
from satclust.measures.tracking import changes, commits
from satclust.modelling.compiled import Compiled
from satclust.modelling.expression import Measure
from satclust.modelling.operations import defines
from satclust.native import Floats, Ints, frozen, ints


def inertia() -> Measure:
    """For each cluster, the sum of squared distances to its mean, as in `MinimizeInertia`."""
    return Measure("inertia", ())


@defines("inertia", Axis.CLUSTERS, "the inertia")
def _inertia(data: Data, folded: bool) -> Compiled:
    if data.coordinates is None:
        raise InputError("inertia needs coordinates; with distances try diameter")
    return Compiled(Inertia(data))


class Inertia(ClusterMeasure):
    """With a weight for each row, by default 1. Sparse vectors are measured as they are."""

    name = "inertia"

    def __init__(self, data: Data, weights: Floats | None = None, exact: bool = True) -> None:
        """Unless it is `exact`, it measures in the data's embedding."""
        self.data, self.weights = data, weights
        self.sparse = exact and centres.is_sparse(data.coordinates)

    @property
    def tracked(self) -> bool:  # type: ignore[override]
        return not self.sparse and self.x.shape[1] <= thresholds.TRACKED_COLUMNS

    def parameters(self) -> tuple[Any, ...]:
        return id(self.data), self.weights, self.sparse

    @property
    def x(self) -> Any:
        return self.data.space().vectors if self.sparse else self.data.embedding

    def by_row(self) -> Floats:
        return np.ones(self.data.n, np.int32) if self.weights is None else self.weights

    def total(self, labels: Ints) -> float:
        found = centres.fit_centres(self.x, self.by_row(), ints(labels), int(labels.max()) + 1)
        return max(found[1], 0.0)

    def values(self, at: Labelling) -> Floats:
        found, weights = np.zeros(at.k), self.by_row()
        for rows in clusters(at.labels):
            x = self.x[rows] if self.sparse else frozen(self.x[rows])
            found[at.labels[rows[0]]] = centres.fit_centres(x, weights[rows], 0 * rows, 1)[1]
        return found.clip(min=0)

    def summed(self) -> "TotalInertia":
        return TotalInertia(self)

    @cached_property
    def _most(self) -> float:
        return self.total(np.zeros(self.data.n, np.int32))

    def interval(self, shape: Shape) -> Interval:
        return 0.0, self._most * (1 + 1e-9)

    def track(self, network: Network) -> Affine:
        groups, weights = network.groups, 1.0 * self.by_row()
        x = self.x - self.x.mean(axis=0, dtype=float)
        moments = np.array([groups.total(weights * column) for column in x.T]).reshape(-1, groups.n)
        squares = groups.total(weights * np.einsum("ij,ij->i", x, x))
        instance = groups.total(weights), squares, moments.T
        return network.leaves(Moments, instance, np.zeros(network.k))


class TotalInertia(Sum):
    """The sum over the clusters, which one pass computes."""

    operand: Inertia
    #: How many starts of k-means a search for its least is worth.
    starts = 10

    def value(self, labels: Ints) -> float:
        return self.operand.total(labels)

    def values(self, at: Labelling) -> Floats:
        if at.labels.ndim == 2:
            return super().values(at)
        return np.array([self.operand.total(at.labels)])


class Moments(NamedTuple):
    """Each instance has its first cell, and some columns of `moments` and `sums`, from `start`.

    Attributes
    ----------
    mass, squares, moments
        Each group's weight, and its weighted sums of squared lengths and of coordinates.
    masses, sums, slight
        The first and the last of those by cluster, and a mass that is only rounding.
    """

    firsts: Ints
    start: Ints
    mass: Floats
    squares: Floats
    moments: Floats
    masses: Floats
    sums: Floats
    slight: Floats

    @classmethod
    def of(cls, instances: list[tuple[Any, int]], n: int, k: int) -> "Moments":
        mass, squares = (np.reshape([each[at] for each, _ in instances], (-1, n)) for at in (0, 1))
        blocks = [np.zeros((n, 0)), *(each[2] for each, _ in instances)]
        moments = np.ascontiguousarray(np.hstack(blocks))
        firsts = np.array([first for _, first in instances], np.int64)
        start = np.cumsum([block.shape[1] for block in blocks])
        by_cluster = np.zeros((len(mass), k)), np.zeros((k, moments.shape[1]))
        return cls(firsts, start, mass, squares, moments, *by_cluster, 1e-9 * mass.mean(axis=1))

    def fresh(self) -> "Moments":
        return self._replace(masses=self.masses.copy(), sums=self.sums.copy())


@changes(Moments, cost=True)
def change(state: Moments, cells: Cells, partition: Partition, v: int, u: int, b: int) -> None:
    for at in range(len(state.firsts)):
        for side in range(2):
            c = exchange(partition, v, u, b, side)[0]
            if c == len(partition.rank):
                continue
            mine = 1.0 if side else -1.0
            theirs, w = -mine if u >= 0 else 0.0, max(u, 0)
            old = new = 0.0
            for d in range(state.start[at], state.start[at + 1]):
                total = state.sums[c, d]
                old += total * total
                new += (total + mine * state.moments[v, d] + theirs * state.moments[w, d]) ** 2
            before = state.masses[at, c]
            after = before + mine * state.mass[at, v] + theirs * state.mass[at, w]
            rise = mine * state.squares[at, v] + theirs * state.squares[at, w]
            rise += old / before if before > state.slight[at] else 0.0
            rise -= new / after if after > state.slight[at] else 0.0
            add(cells, state.firsts[at] + c, rise)


@commits(Moments)
def commit(state: Moments, partition: Partition, v: int, c: int, sign: int) -> None:
    for at in range(len(state.firsts)):
        state.masses[at, c] += sign * state.mass[at, v]
    for d in range(state.moments.shape[1]):
        state.sums[c, d] += sign * state.moments[v, d]
