"""`count`, `total` and `mean`: sums of weights over each cluster's members."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust.data.points import Data
from satclust.exact.form import LinearForm
from satclust.expressions.affine import Affine
from satclust.expressions.cells import Cells, add
from satclust.expressions.conditions import TRUE, at_most
from satclust.expressions.network import Network
from satclust.expressions.node import (
    Axis,
    ClusterMeasure,
    Interval,
    Labelling,
    Node,
    Shape,
    smallest_size,
)
from satclust.expressions.operators import OCCUPIED, Quotient
from satclust.graph.partition import Partition
from satclust.graph.sparse import Graph
from satclust.measures.tracking import changes
from satclust.modelling.arguments import Column, Points, heading, is_mask, listed
from satclust.modelling.compiled import Compiled
from satclust.modelling.expression import Measure
from satclust.modelling.operations import defines
from satclust.native import Bools, Floats, Ints, read_only, totals
from satclust.tolerance import add_up_exactly, cancellation


def count(points: Any = None, *, name: str | None = None) -> Measure:
    """For each cluster, the number of its members, or of those among `points`.

    `points` names some points, or is a Boolean mask with an entry for each row.
    """
    if points is None:
        return Measure("count", ())
    given = listed(points, "count", "points")
    if not is_mask(given, "count"):
        return Measure("count", (Points(given, name or heading(points)),))
    return Measure("count", (Column.labelled(points, read_only(np.array(given)), name, "values"),))


def total(weights: Any, *, name: str | None = None) -> Measure:
    """For each cluster, the sum of its members' weights, which may be negative."""
    return Measure("total", (Column.of_numbers(weights, "total", name),))


def mean(values: Any, *, name: str | None = None) -> Measure:
    """For each cluster, the mean over the members that have a value. None and NaN are none."""
    return Measure("mean", (Column.of_numbers(values, "mean", name, blanks=True),))


@defines("count", Axis.CLUSTERS, "the number of members among {}", "the number of members")
def _count(data: Data, folded: bool, points: Column | Points | None = None) -> Compiled:
    if points is None:
        return Compiled(Total(np.ones(data.n)))
    if isinstance(points, Points):
        return Compiled(Total(1.0 * np.isin(np.arange(data.n), points.rows(data)), points.title))
    return Compiled(Total(1.0 * points.by_row(data), points.title))


@defines("total", Axis.CLUSTERS, "the total of {}")
def _total(data: Data, folded: bool, weights: Column) -> Compiled:
    return Compiled(Total(weights.by_row(data), weights.title))


@defines("mean", Axis.CLUSTERS, "the mean of {}")
def _mean(data: Data, folded: bool, column: Column) -> Compiled:
    values = column.by_row(data)
    known = values[has := ~np.isnan(values)]
    limits = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    node = Quotient(Total(np.nan_to_num(values)), Total(1.0 * has), limits)
    return Compiled(node, has_any(has, folded))


def has_any(marked: Bools, folded: bool) -> Node:
    """Whether each cluster has a marked member. In a fold, every cluster has some member."""
    if marked.all():
        return TRUE if folded else OCCUPIED
    return at_most(1.0, Total(1.0 * marked))


class Total(ClusterMeasure):
    """The sum of some weights, which are by row. `heading` is the user's name for them."""

    name, linear, tracked = "total", True, True

    def __init__(self, weights: Floats, heading: str | None = None) -> None:
        self.weights = self.column = weights
        self.heading = heading
        self.whole = add_up_exactly(weights)
        self.rounding = 0.0 if self.whole else cancellation(weights)
        self._range = float(weights[weights < 0].sum()), float(weights[weights > 0].sum())

    @cached_property
    def counts_everyone(self) -> bool:
        return bool((self.weights == 1).all())

    def parameters(self) -> tuple[Any, ...]:
        return (self.weights,)

    def values(self, at: Labelling) -> Floats:
        return totals(at.labels, self.weights, at.k)

    def interval(self, shape: Shape) -> Interval:
        return self._range

    def total_interval(self, shape: Shape) -> Interval:
        if shape.spare or not self.whole:
            spared = shape.spare * np.abs(self.weights).max() + 1e-12 * np.ptp(self._range)
            return sum(self._range) - spared, sum(self._range) + spared
        return sum(self._range), sum(self._range)

    @property
    def finest(self) -> float:
        return smallest_size(self.weights)

    def linear_form(self, form: LinearForm) -> Affine:
        by_node = np.bincount(form.nodes(), self.weights, len(form.member))
        return form.by_cluster(form.member[by_node != 0], by_node[by_node != 0])

    def track(self, network: Network) -> Affine:
        return network.leaves(Totals, network.groups.total(self.weights), np.zeros(network.k))


class Totals(NamedTuple):
    """For each group, from `start`: the first cell of each total that it adds to, and how much."""

    start: Ints
    firsts: Ints
    weights: Floats

    @classmethod
    def of(cls, instances: list[tuple[Floats, int]], n: int, k: int) -> "Totals":
        groups = [np.flatnonzero(weights) for weights, _ in instances]
        weights = [own[at] for (own, _), at in zip(instances, groups, strict=True)]
        firsts = np.repeat([first for _, first in instances], list(map(len, groups)))
        start, order = Graph.by_key(np.concatenate([[], *groups]), n)
        return cls(start, firsts[order].astype(np.int64), np.concatenate([[], *weights])[order])


@changes(Totals)
def change(state: Totals, cells: Cells, partition: Partition, v: int, u: int, b: int) -> None:
    a, k = partition.colours[v], len(partition.rank)
    mine, my_end = np.int64(state.start[v]), state.start[v + 1]
    theirs = np.int64(state.start[max(u, 0)])
    their_end = state.start[u + 1] if u >= 0 else 0
    while mine < my_end or theirs < their_end:  # both lists are sorted, so equal weights cancel
        first = state.firsts[mine] if mine < my_end else state.firsts[theirs]
        first = min(first, state.firsts[theirs]) if theirs < their_end else first
        moved = 0.0
        if mine < my_end and state.firsts[mine] == first:
            moved, mine = state.weights[mine], mine + 1
        if theirs < their_end and state.firsts[theirs] == first:
            moved, theirs = moved - state.weights[theirs], theirs + 1
        if a < k:
            add(cells, first + a, -moved)
        if b < k:
            add(cells, first + b, moved)
