"""`chosen`, and the sum over points that it comes to when it is summed."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust import thresholds
from satclust.data.points import Data
from satclust.exact.form import LinearForm
from satclust.expressions.affine import Affine
from satclust.expressions.cells import Cells, add
from satclust.expressions.conditions import TRUE, at_most
from satclust.expressions.network import Network
from satclust.expressions.node import Axis, Interval, Labelling, Node, Shape, smallest_size
from satclust.graph.groups import Groups
from satclust.graph.partition import Partition
from satclust.measures.indicators import Indicators, memberships
from satclust.measures.tracking import changes
from satclust.modelling.arguments import Column
from satclust.modelling.compiled import Compiled
from satclust.modelling.expression import Measure
from satclust.modelling.operations import defines
from satclust.native import Floats, Ints, pairs
from satclust.tolerance import add_up_exactly, net


def chosen(table: Any, *, name: str | None = None) -> Measure:
    """For each point, `table[point, its cluster]`. An outlier has no entry.

    An entry that is infinite or NaN bars that cluster to that point, as `NotInCluster` does.
    """
    return Measure("chosen", (Column.of_table(table, "chosen", name),))


def without_bars(table: Floats) -> Floats:
    """The table with the greatest number of its row in each barred cell, which no labels use."""
    if (known := np.isfinite(table)).all():
        return table
    greatest = np.where(known, table, table[known].min(initial=0)).max(axis=1, keepdims=True)
    return np.where(known, table, greatest)


@defines("chosen", Axis.POINTS, "the entry in {}", symmetric=False)
def _chosen(data: Data, folded: bool, table: Column) -> Compiled:
    node = Chosen(without_bars(table.by_row(data)))
    if not data.outliers:
        return Compiled(node, TRUE)
    rows = np.arange(data.n)
    placed = Indicators(pairs(np.repeat(rows, 2)), entries=rows, length=data.n, axis=Axis.POINTS)
    return Compiled(node, at_most(1.0, placed))


class Chosen(Node):
    """An outlier's entry is 0."""

    name, axis = "chosen", Axis.POINTS
    linear = tracked = vectorised = by_point = True

    def __init__(self, table: Floats) -> None:
        self.table, self.length = table, len(table)
        self.whole = _whole(table)

    def parameters(self) -> tuple[Any, ...]:
        return (self.table,)

    def values(self, at: Labelling) -> Floats:
        return np.where(at.labels >= 0, self.table[np.arange(self.length), at.labels], 0.0)

    def summed(self) -> Node:
        return PointCosts(self.length, self.table)

    def interval(self, shape: Shape) -> Interval:
        return min(float(self.table.min()), 0), max(float(self.table.max()), 0)

    @property
    def finest(self) -> float:
        return smallest_size(self.table)

    def linear_form(self, form: LinearForm) -> Affine:
        literals = form.member[form.nodes()]
        cells = np.nonzero(literals != form.false)
        return Affine(np.zeros(self.length), cells[0], literals[cells], self.table[cells])

    def track(self, network: Network) -> Affine:
        rows, clusters = np.nonzero(self.table[:, : network.k])
        atoms, weights = memberships(rows, clusters), self.table[rows, clusters]
        return Indicators(atoms, weights, entries=rows, length=self.length).track(network)


class PointCosts(Node):
    """A sum over the n rows. Such sums add up to one of their own kind.

    Attributes
    ----------
    table
        What each label costs each row. An outlier pays nothing here.
    homes
        Pairs of arrays by row: a label or -1, and what it costs to have any other, or none.
    """

    name = "a sum over points"
    linear = tracked = vectorised = True

    def __init__(
        self, n: int, table: Floats | None = None, homes: tuple[tuple[Ints, Floats], ...] = ()
    ) -> None:
        self.n, self.table, self.homes = n, table, homes
        self.whole = (table is None or _whole(table)) and all(add_up_exactly(w) for _, w in homes)
        self.anonymous = table is None
        self.named = frozenset(each for home, _ in homes for each in np.unique(home).tolist()) - {
            -1
        }

    def scaled(self, factor: float) -> "PointCosts":
        if factor == 1:
            return self
        homes = tuple((home, factor * weights) for home, weights in self.homes)
        return PointCosts(self.n, None if self.table is None else factor * self.table, homes)

    def __add__(self, other: "PointCosts") -> "PointCosts":
        tables = [each.table for each in (self, other) if each.table is not None]
        return PointCosts(
            self.n, np.sum(tables, axis=0) if tables else None, self.homes + other.homes
        )

    def values(self, at: Labelling) -> Floats:
        labels = at.labels
        paid = [
            np.where((labels != home) & (home >= 0), weights, 0.0) for home, weights in self.homes
        ]
        if self.table is not None:
            paid.append(np.where(labels >= 0, self.table[np.arange(self.n), labels], 0.0))
        terms = np.concatenate(paid, axis=-1)
        return np.array([net(terms)]) if labels.ndim == 1 else terms.sum(axis=1, keepdims=True)

    def by_label(self, k: int) -> Floats:
        """What each of `k` labels costs each row, and in a last column what -1 does."""
        costs = np.zeros((self.n, k + 1))
        if self.table is not None:
            costs[:, :k] = self.table[:, :k]
        for home, weights in self.homes:
            away = np.append(np.arange(k), -1) != home[:, None]
            costs += away * np.where(home >= 0, weights, 0)[:, None]
        return costs

    def by_group(self, groups: Groups, chosen: Ints, k: int) -> Floats:
        """What each label costs some groups, beyond what it costs to leave them out."""
        rows, sizes = groups.rows(chosen), groups.sizes[chosen]
        table = np.zeros((len(rows), k)) if self.table is None else self.table[rows, :k]
        for home, weights in self.homes:
            housed = np.flatnonzero((home[rows] >= 0) & (home[rows] < k))
            table[housed, home[rows[housed]]] -= weights[rows[housed]]
        return (
            table if len(rows) == len(chosen) else np.add.reduceat(table, np.cumsum(sizes) - sizes)
        )

    @cached_property
    def _extremes(self) -> tuple[Floats, Floats]:
        table = np.zeros((self.n, 1)) if self.table is None else self.table
        return table.min(axis=1), table.max(axis=1)

    def interval(self, shape: Shape) -> Interval:
        low, high = self._extremes
        low, high = (low.clip(max=0), high.clip(min=0)) if shape.spare else (low, high)
        moved = np.concatenate([[], *(weights[home >= 0] for home, weights in self.homes)])
        return net(np.append(low, moved.clip(max=0))), net(np.append(high, moved.clip(min=0)))

    @property
    def finest(self) -> float:
        return smallest_size(0.0 if self.table is None else self.table, *(w for _, w in self.homes))

    def linear_form(self, form: LinearForm) -> Affine:
        """Each row pays its least cost in any case. One outside the form pays only that."""
        costs, nodes = self.by_label(form.k), form.nodes()
        optional = np.where(nodes >= 0, form.out[nodes] != 0, bool(form.shape.spare))
        costs[~optional, -1] = np.inf
        least, extra = costs.min(axis=1), np.zeros((len(form.member), form.k + 1))
        np.add.at(extra, nodes[nodes >= 0], (costs - least[:, None])[nodes >= 0])
        literals = np.column_stack([form.member, form.out])
        used = (extra > 0) & (extra < np.inf) & (literals != form.false)
        return (Affine.of(literals[used]) * extra[used]).total() + net(least)

    def track(self, network: Network) -> Affine:
        groups, k = network.groups, network.k
        if self.table is None and groups.n * k > thresholds.TABLE_CELLS:
            rows = [np.flatnonzero(home >= 0) for home, _ in self.homes]
            moved = zip(self.homes, rows, strict=True)
            sums = [Indicators(memberships(at, home[at]), 0.0, w[at]) for (home, w), at in moved]
            return Affine.sum([each.track(network) for each in sums])
        table = self.by_group(groups, np.arange(groups.n), k)
        return network.leaves(Tables, table, [self.value(np.full(self.n, -1))])


class Tables(NamedTuple):
    """For each instance, its cell and what each cluster costs each group. Cluster k is none."""

    feeds: Ints
    costs: Floats

    @classmethod
    def of(cls, instances: list[tuple[Floats, int]], n: int, k: int) -> "Tables":
        costs = np.zeros((len(instances), n, k + 1))
        for at, (table, _) in enumerate(instances):
            costs[at, :, :k] = table
        return cls(np.array([cell for _, cell in instances], np.int64), costs)


@changes(Tables, cost=True)
def change(state: Tables, cells: Cells, partition: Partition, v: int, u: int, b: int) -> None:
    a = partition.colours[v]
    for at in range(len(state.feeds)):
        rise = state.costs[at, v, b] - state.costs[at, v, a]
        if u >= 0:
            rise += state.costs[at, u, a] - state.costs[at, u, b]
        add(cells, state.feeds[at], rise)


def _whole(table: Floats) -> bool:
    return bool((table == np.round(table)).all()) and add_up_exactly(np.abs(table).max(axis=1))
