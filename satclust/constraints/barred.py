"""The clusters that a table of costs bars to some points, by an entry that is infinite or NaN."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from satclust.constraints.encoder import Encoder
from satclust.constraints.membership import NotInCluster
from satclust.constraints.memberships import Memberships
from satclust.constraints.soft import Soft
from satclust.modelling.arguments import Column
from satclust.modelling.constraint import Constraint, Part, within
from satclust.modelling.expression import Composed
from satclust.native import Bools, Floats, Ints, pairs
from satclust.rules.links import Excluded


class Barred(Memberships):
    """A `NotInCluster` for each of some `cells`, which are pairs of a row and a cluster."""

    kind = NotInCluster

    def __repr__(self) -> str:
        return f"<{len(self.cells):,} barred choices>"

    def broken(self, at_cluster: Bools) -> Bools:
        return at_cluster

    def encode(self, enc: Encoder) -> None:
        enc.add_rule(Excluded(self.cells))


def is_barred(table: Floats, labels: Ints) -> Bools:
    """Marks the rows whose cluster a table bars."""
    return (labels >= 0) & ~np.isfinite(table[np.arange(len(labels)), labels])


def tables_in(parts: Iterable[Part]) -> Iterator[Floats]:
    """The tables of `chosen` in some constraints or measures."""
    for whole in parts:
        if isinstance(whole, Composed | Soft) or not isinstance(whole, Constraint):
            columns = (each for each in within(whole) if isinstance(each, Column))
            yield from (each.values for each in columns if getattr(each.values, "ndim", 1) == 2)


def with_bars(constraints: Sequence[Constraint], tables: Iterable[Floats]) -> Sequence[Constraint]:
    """The constraints, and last of them one `Barred` for all that some tables bar, if anything."""
    distinct = {id(table): table for table in tables}.values()
    found = [np.argwhere(~np.isfinite(table)) for table in distinct]
    if not any(map(len, found)):
        return constraints
    found += [each.cells for each in constraints if isinstance(each, Barred)]
    rows, clusters = np.concatenate(found).astype(np.int64).T
    width = int(clusters.max()) + 1
    cells = pairs(np.column_stack(np.divmod(np.unique(rows * width + clusters), width)))
    return (*(each for each in constraints if not isinstance(each, Barred)), Barred(cells))
