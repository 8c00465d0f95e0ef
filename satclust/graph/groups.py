"""Rows merged into groups. The engine colours groups, so must-links need no further thought."""

import numpy as np

from satclust.graph.sparse import Graph, components
from satclust.native import Floats, Ints


class Groups:
    """The components of some pairs of rows, the `joins`.

    Attributes
    ----------
    of
        Each row's group.
    first, sizes
        Each group's first row, and its number of rows.
    """

    def __init__(self, n_rows: int, joins: Ints) -> None:
        self.joins = joins
        if len(joins):
            self.of = components(n_rows, joins)
            self._members = Graph.by_key(self.of, int(self.of.max()) + 1)
            self.first = self._members.neighbours[self._members.start[:-1]]
        else:  # one array serves for all, which counts at ten million points
            start = np.arange(n_rows + 1, dtype=np.int32)
            self.of = self.first = start[:-1]
            self._members = Graph(start, self.of)
        self.n, self.sizes = self._members.n, self._members.degrees

    def rows(self, groups: Ints) -> Ints:
        """All the rows of some groups."""
        return self._members.around(groups)[1]

    def total(self, weights: Floats) -> Floats:
        """Each group's sum of a value given by row."""
        return np.bincount(self.of, weights, self.n)
