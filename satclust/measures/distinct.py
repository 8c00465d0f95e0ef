"""`distinct`: the number of different values in each cluster."""

import math
from typing import Any, NamedTuple

import numpy as np

from satclust.data.points import Data, value_codes
from satclust.exact.form import LinearForm
from satclust.expressions.affine import Affine
from satclust.expressions.cells import Cells, add
from satclust.expressions.network import Network
from satclust.expressions.node import Axis, ClusterMeasure, Interval, Labelling, Shape
from satclust.graph.groups import Groups
from satclust.graph.partition import Partition, exchange
from satclust.graph.sparse import Graph
from satclust.measures.tracking import changes, commits
from satclust.modelling.arguments import Column
from satclust.modelling.compiled import Compiled
from satclust.modelling.expression import Measure
from satclust.modelling.operations import defines
from satclust.native import Floats, Ints, step

# What a value that a cluster has so many times adds: 1, all but 1, or the square root.
_PRESENT, _REPEATS, _ROOTS = range(3)


def distinct(values: Any, *, name: str | None = None) -> Measure:
    """For each cluster, the number of different values. None and NaN are not counted."""
    return Measure("distinct", (Column.of_values(values, "distinct", name),))


@defines("distinct", Axis.CLUSTERS, "the number of different values in {}")
def _distinct(data: Data, folded: bool, column: Column) -> Compiled:
    return Compiled(Distinct(value_codes(column.by_row(data), data.n)[0]))


class Distinct(ClusterMeasure):
    """The different `codes`, which are numbers from 0 by row, with -1 for none.

    With `repeats`, it counts the rows beyond the first with each code instead.
    """

    name, finest = "distinct", 1.0
    whole = linear = tracked = True

    def __init__(self, codes: Ints, repeats: bool = False) -> None:
        self.codes = self.column = codes
        self.repeats, self.likes_runs = repeats, not repeats

    def parameters(self) -> tuple[Any, ...]:
        return self.codes, self.repeats

    def _holdings(self, owners: Ints) -> tuple[Ints, Ints, Ints]:
        """Each owner and code that occur together, with their number of rows."""
        rows, n = np.flatnonzero((self.codes >= 0) & (owners >= 0)), len(owners)
        keys, counts = np.unique(
            owners[rows].astype(np.int64) * n + self.codes[rows], return_counts=True
        )
        return keys // n, keys % n, counts

    def values(self, at: Labelling) -> Floats:
        clusters, _, counts = self._holdings(at.labels)
        return np.bincount(clusters, counts - 1 if self.repeats else None, at.k)

    def interval(self, shape: Shape) -> Interval:
        return 0, shape.n if self.repeats else int(self.codes.max()) + 1

    def linear_form(self, form: LinearForm) -> Affine:
        nodes, codes, counts = self._holdings(form.nodes())
        present = form.cnf.new_variables((int(self.codes.max()) + 1) * form.k).reshape(-1, form.k)
        form.define_any(present, form.member[nodes], codes)
        different = form.by_cluster(present, np.ones(len(present)))
        return (
            form.by_cluster(form.member[nodes], 1.0 * counts) - different
            if self.repeats
            else different
        )

    def by_group(self, groups: Groups) -> tuple[Any, ...]:
        return *self._holdings(groups.of), _REPEATS if self.repeats else _PRESENT

    def track(self, network: Network) -> Affine:
        return network.leaves(ValueCounts, self.by_group(network.groups), np.zeros(network.k))

    def track_slope(self, network: Network) -> Affine | None:
        instance = *self._holdings(network.groups.of), _ROOTS
        return None if self.repeats else network.leaves(ValueCounts, instance, np.zeros(network.k))


class ValueCounts(NamedTuple):
    """How often each cluster has each value, in a hash table with linear probing.

    Attributes
    ----------
    start, firsts, values, rows, modes
        Each group's values: the first cell of the instance, the value, its number of rows, and
        what it adds.
    """

    start: Ints
    firsts: Ints
    values: Ints
    rows: Ints
    modes: Ints
    keys: Ints
    counts: Ints

    @classmethod
    def of(cls, instances: list[tuple[Any, int]], n: int, k: int) -> "ValueCounts":
        table, taken = [np.zeros((5, 0), np.int64)], 0
        for (groups, codes, rows, mode), first in instances:
            table.append(np.stack(np.broadcast_arrays(groups, first, codes + taken, rows, mode)))
            taken += int(codes.max(initial=0)) + 1
        groups, *columns = np.concatenate(table, axis=1)
        start, order = Graph.by_key(groups, n)
        slots = 4 << len(order).bit_length()
        counted = np.zeros(slots, np.int64), np.zeros(slots, np.int32)
        return cls._make([start, *(each[order] for each in columns), *counted])

    def fresh(self) -> "ValueCounts":
        return self._replace(keys=self.keys.copy(), counts=self.counts.copy())


@changes(ValueCounts)
def change(state: ValueCounts, cells: Cells, partition: Partition, v: int, u: int, b: int) -> None:
    k = len(partition.rank)
    for turn in range(2 if u >= 0 else 1):
        node, other = (u, v) if turn else (v, u)
        for at in range(state.start[node], state.start[node + 1]):
            value, returned = state.values[at], _rows_with(state, other, state.values[at])
            if turn and returned:  # the first turn has dealt with a value that both have
                continue
            for side in range(2):
                c = exchange(partition, v, u, b, side)[0]
                comes = (state.rows[at] - returned) * (1 if side != turn else -1)
                if c < k and comes:
                    old = state.counts[_slot(state, value * k + c)]
                    rise = _added(state.modes[at], old + comes) - _added(state.modes[at], old)
                    add(cells, state.firsts[at] + c, rise)


@step
def _added(mode: int, count: int) -> float:
    if mode == _ROOTS:
        return math.sqrt(count)
    return float(min(count, 1) if mode == _PRESENT else max(count - 1, 0))


@commits(ValueCounts)
def commit(state: ValueCounts, partition: Partition, v: int, c: int, sign: int) -> None:
    """Note that v has entered or, with a sign of -1, left cluster c."""
    keys, counts, mask = state.keys, state.counts, len(state.keys) - 1
    for entry in range(state.start[v], state.start[v + 1]):
        key = state.values[entry] * len(partition.rank) + c
        at = _slot(state, key)
        keys[at] = key
        counts[at] += sign * state.rows[entry]
        later = at + 1 & mask
        while counts[later] and not counts[at]:  # close the gap, so that no later key is cut off
            if later - _home(keys[later], mask) & mask >= later - at & mask:
                keys[at], counts[at], counts[later] = keys[later], counts[later], 0
                at = later
            later = later + 1 & mask


@step
def _rows_with(state: ValueCounts, v: int, value: int) -> int:
    for at in range(state.start[v], state.start[v + 1] if v >= 0 else 0):
        if state.values[at] == value:
            return state.rows[at]
    return 0


@step
def _home(key: int, mask: int) -> int:
    return ((key ^ key >> 29) & 0x7FFFFFFF) * 2_654_435_761 >> 20 & mask


@step
def _slot(state: ValueCounts, key: int) -> int:
    """The slot of a key, or the empty one where it would go."""
    mask = len(state.keys) - 1
    at = _home(key, mask)
    while state.counts[at] and state.keys[at] != key:
        at = at + 1 & mask
    return at
