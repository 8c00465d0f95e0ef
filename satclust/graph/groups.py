"""Rows merged into groups. The engine colours groups, so must-links hold by construction."""

import numpy as np

from satclust.graph.sparse import Graph, components
from satclust.native import Floats, Ints, ints, totals


class Groups:
    """The components of some pairs of rows, the `joins`, without the rows that are left `out`.

    Attributes
    ----------
    of
        Each row's group, or -1.
    first, sizes
        Each group's first row, and its number of rows.
    """

    def __init__(self, n_rows: int, joins: Ints, out: Ints | None = None) -> None:
        self.joins, self.out = joins, ints([] if out is None else out)
        if len(joins) or len(self.out):
            self.of = components(n_rows, joins)
            if len(self.out):
                kept = np.ones(self.of.max() + 1, np.bool_)
                kept[self.of[self.out]] = False
                self.of = ints(np.cumsum(kept) * kept - 1)[self.of]
            start, members = Graph.by_key(self.of + 1, int(self.of.max()) + 2)
            self._members, self.first = Graph(start[1:], members), members[start[1:-1]]
        else:  # sharing one array saves memory at ten million points
            start = np.arange(n_rows + 1, dtype=np.int32)
            self.of = self.first = start[:-1]
            self._members = Graph(start, self.of)
        self.n, self.sizes = self._members.n, self._members.degrees

    def rows(self, groups: Ints) -> Ints:
        """All the rows of some groups."""
        return self._members.around(groups)[1]

    def total(self, weights: Floats) -> Floats:
        """Each group's sum of a value given by row."""
        return totals(self.of, weights, self.n)

    def labels(self, colours: Ints, rows: Ints | None = None) -> Ints:
        """The colour of each row's group, for all rows or for some."""
        colours = np.append(colours, np.int32(-1)) if len(self.out) else colours
        return colours[self.of if rows is None else self.of[rows]]

    def containing(self, rows: Ints) -> Ints:
        """The groups of some rows, in rising order."""
        found = np.unique(self.of[rows])
        return found[found >= 0]
