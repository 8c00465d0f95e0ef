"""Rows merged into groups. The engine colours groups, so must-links need no further thought."""

import numpy as np

from satclust.graph.sparse import Graph, components
from satclust.native import Floats, Ints, frozen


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
        self._means: tuple[Floats, Floats] | None = None

    def rows(self, groups: Ints) -> Ints:
        """All the rows of some groups."""
        return self._members.around(groups)[1]

    def total(self, weights: Floats) -> Floats:
        """Each group's sum of a value given by row."""
        return np.bincount(self.of, weights, self.n)

    def means(self, x: Floats) -> Floats:
        """Each group's mean of coordinates given by row."""
        if self.n == len(x):
            return x
        if self._means is None or self._means[0] is not x:
            means = np.empty((self.n, x.shape[1]))
            for column, values in enumerate(x.T):
                means[:, column] = self.total(values - values[0]) / self.sizes + values[0]
            self._means = x, frozen(means)
        return self._means[1]
