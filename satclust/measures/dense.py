"""Sums over all pairs within clusters, which annealing follows in a table of partial sums."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust import clock, thresholds
from satclust.data import extent
from satclust.data.space import Space
from satclust.exact.form import LinearForm
from satclust.expressions.affine import Affine
from satclust.expressions.cells import Cells, add
from satclust.expressions.network import Network
from satclust.expressions.node import Interval, Labelling, Node, Shape
from satclust.graph.partition import Partition
from satclust.measures.indicators import Indicators
from satclust.measures.tracking import changes, commits
from satclust.native import Floats, Ints, ints, pairs

_SMALL = 24  # clusters up to this size are measured all at once


class Closeness(Node):
    """Minus the sum of the distances within clusters."""

    name, anonymous, linear = "diversity", True, True

    def __init__(self, space: Space) -> None:
        self.space, self.tracked = space, space.n <= thresholds.DENSE_POINTS
        self.vectorised = space.n <= _SMALL

    def parameters(self) -> tuple[Any, ...]:
        return (self.space,)

    @cached_property
    def table(self) -> Floats:
        """The negated distances, in single precision."""
        everyone = ints(np.arange(self.space.n))
        table = self.space.table(everyone, everyone, np.float32)
        return np.negative(table, out=table)

    @cached_property
    def _listed(self) -> Indicators:
        ends = pairs(np.column_stack(np.triu_indices(self.space.n, 1)))
        return Indicators(ends, -self.space.between(ends[:, 0], ends[:, 1]))

    def values(self, at: Labelling) -> Floats:
        if self.vectorised:
            return at.of(self._listed)
        order, starts = extent.by_cluster(at.labels)
        sizes, total = np.diff(starts), 0.0
        for size in np.unique(sizes[sizes <= _SMALL]):
            members = order[starts[:-1][sizes == size, None] + np.arange(size)]
            ends = (members[:, each].ravel() for each in np.triu_indices(size, 1))
            total += self.space.between(*ends).sum()
        for cluster in np.flatnonzero(sizes > _SMALL):
            rows = order[starts[cluster] : starts[cluster + 1]]
            for first in range(0, len(rows), batch := max(1_000_000 // len(rows), 1)):
                clock.check()
                block = self.space.table(rows[first : first + batch], rows[first:])
                total += block.sum() - block[:, :batch].sum() / 2
        return np.array([-total])

    def interval(self, shape: Shape) -> Interval:
        return -np.inf, 0

    def linear_form(self, form: LinearForm) -> Affine:
        form.cnf.make_room(self.space.n**2 * form.k)
        return self._listed.linear_form(form)

    def track(self, network: Network) -> Affine:
        table, groups = self.table, network.groups
        if groups.n < self.space.n:
            rows, starts = groups.rows(np.arange(groups.n)), np.cumsum(groups.sizes) - groups.sizes
            table = np.add.reduceat(np.add.reduceat(table[rows], starts)[:, rows], starts, axis=1)
        return tracked_pairs(network, table)


def tracked_pairs(network: Network, table: Floats) -> Affine:
    """A cell for the sum of what each two groups cost in one cluster.

    The diagonal has twice what a group costs on its own, as it does in a sum over rows.
    """
    return network.leaves(PairTables, np.asarray(table, np.float32), [0.0])


class PairTables(NamedTuple):
    """For each instance: its cell, the table by two groups, and its sums by cluster and group.

    `own` has each group's sum in its own cluster, for the first instance.
    """

    feeds: Ints
    pairs: Floats
    sums: Floats
    own: Floats

    @classmethod
    def of(cls, instances: list[tuple[Floats, int]], n: int, k: int) -> "PairTables":
        tables = [table for table, _ in instances]
        stacked = tables[0][None] if len(tables) == 1 else np.array(tables, np.float32)
        stacked = np.ascontiguousarray(stacked.reshape(len(tables), n, n))
        feeds = np.array([cell for _, cell in instances], np.int64)
        return cls(feeds, stacked, np.zeros((len(tables), k + 1, n)), np.zeros(n if tables else 0))

    def fresh(self) -> "PairTables":
        return self._replace(sums=self.sums.copy(), own=self.own.copy())


@changes(PairTables, cost=True)
def change(state: PairTables, cells: Cells, partition: Partition, v: int, u: int, b: int) -> None:
    a, k = partition.colours[v], len(partition.rank)
    placed = int(b < k) - int(a < k)
    for at in range(len(state.feeds)):
        rise = state.sums[at, b, v] - state.sums[at, a, v] + placed * state.pairs[at, v, v] / 2
        if u >= 0:
            rise += state.sums[at, a, u] - state.sums[at, b, u] - placed * state.pairs[at, u, u] / 2
            rise -= float(state.pairs[at, v, u]) * (int(a < k) + int(b < k))
        add(cells, state.feeds[at], rise)


@commits(PairTables)
def commit(state: PairTables, partition: Partition, v: int, c: int, sign: int) -> None:
    for at in range(len(state.feeds)):
        sums, costs = state.sums[at, c], state.pairs[at, v]
        kept = sums[v]
        for u in range(len(sums)):
            sums[u] += sign * costs[u]
        sums[v] = kept
    u = partition.first[c]
    for _ in range(partition.members[c] if len(state.own) else 0):
        state.own[u] = state.sums[0, c, u]
        u = partition.after[u]
