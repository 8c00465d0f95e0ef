"""The compiled measures together. The set is closed, since Numba must know every type.

A measure's `change` tells the cells what its entries would be if group v went to cluster b and
group u, unless it is -1, took its place. One that keeps sums of its own also has a `commit`.
"""

from typing import Any, NamedTuple

from satclust.expressions.cells import Cells, add
from satclust.expressions.network import Network
from satclust.graph.partition import Partition, place
from satclust.measures import (
    chosen,
    dense,
    diameter,
    distinct,
    indicators,
    inertia,
    largest,
    medoids,
    pairs,
    total,
)
from satclust.native import step


class Tracked(NamedTuple):
    totals: total.Totals
    values: distinct.ValueCounts
    atoms: indicators.Atoms
    tables: chosen.Tables
    dense: dense.PairTables
    inner: pairs.InnerPairs
    maxima: largest.Maxima
    moments: inertia.Moments
    widths: diameter.Widths
    service: medoids.Service

    @classmethod
    def of(cls, network: Network) -> "Tracked":
        kinds: Any = cls.__annotations__.values()
        return cls(*(kind.of(network.tracked[kind], network.groups.n, network.k) for kind in kinds))

    def fresh(self) -> "Tracked":
        """A copy for a new run, which shares the arrays that never change."""
        kinds: Any = self
        return Tracked(*(each.fresh() if hasattr(each, "fresh") else each for each in kinds))


def counts_anything(network: Network) -> bool:
    """Whether a network has a measure that `change_counts` follows."""
    kinds = total.Totals, distinct.ValueCounts, pairs.InnerPairs, largest.Maxima, diameter.Widths
    return network.counts_members or any(network.tracked[kind] for kind in kinds)


@step
def change_costs(
    state: Tracked, cells: Cells, partition: Partition, v: int, u: int, b: int
) -> None:
    """The measures that objectives are usually made of."""
    if len(state.atoms.feeds):
        indicators.change(state.atoms, cells, partition, v, u, b)
    chosen.change(state.tables, cells, partition, v, u, b)
    dense.change(state.dense, cells, partition, v, u, b)
    inertia.change(state.moments, cells, partition, v, u, b)
    medoids.change(state.service, cells, partition, v, u, b)


@step
def change_counts(
    state: Tracked, cells: Cells, partition: Partition, v: int, u: int, b: int
) -> None:
    """All the others. A move whose cost is already too high need not get this far."""
    if cells.sizes >= 0:
        a, k = partition.colours[v], len(partition.rank)
        moved = float(partition.rows[v] - (partition.rows[u] if u >= 0 else 0))
        add(cells, cells.sizes + a, -moved if a < k else 0.0)
        add(cells, cells.sizes + b, moved if b < k else 0.0)
    total.change(state.totals, cells, partition, v, u, b)
    if len(state.values.firsts):
        distinct.change(state.values, cells, partition, v, u, b)
    if len(state.inner.firsts):
        pairs.change(state.inner, cells, partition, v, u, b)
    largest.change(state.maxima, cells, partition, v, u, b)
    diameter.change(state.widths, cells, partition, v, u, b)


@step
def move(state: Tracked, partition: Partition, v: int, b: int) -> None:
    """Put v in cluster b."""
    a = partition.colours[v]
    place(partition, v, b)
    for side in range(2):
        c, sign = (b, 1) if side else (a, -1)
        if c < len(partition.rank):
            distinct.commit(state.values, partition, v, c, sign)
            dense.commit(state.dense, partition, v, c, sign)
            inertia.commit(state.moments, partition, v, c, sign)
            medoids.commit(state.service, partition, v, c, sign)
