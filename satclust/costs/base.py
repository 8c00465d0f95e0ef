"""The protocol of costs that have prices. Lloyd's method lowers any such cost, and knows none."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from satclust import thresholds
from satclust.expressions.node import Node
from satclust.expressions.operators import Constant
from satclust.graph.groups import Groups
from satclust.measures.chosen import PointCosts
from satclust.native import Floats, Ints, ints


class Linearised(PointCosts):
    """Prices that hold only for as long as some centres stay where they are."""


class Prices(ABC):
    """What each colour costs each group, for as long as the cost's centres stay where they are.

    Attributes
    ----------
    value
        The cost, less a constant, of the colours that these prices were fitted to.
    """

    groups: Groups
    k: int
    value: float = np.inf
    #: Whether every colour costs the same, as it does for points with no geometry.
    flat = False

    @abstractmethod
    def table(self, nodes: Ints) -> Floats:
        """The price of every colour for some groups, of shape (len(nodes), k)."""

    @abstractmethod
    def refit(self, colours: Ints) -> Prices:
        """The prices once the centres have moved to suit a colouring."""

    @abstractmethod
    def regrouped(self, groups: Groups) -> Prices:
        """The prices of the same centres for other groups."""

    @cached_property
    def cheapest(self) -> Ints:
        """Each group's cheapest colour."""
        return ints(self._by_blocks(np.argmin))

    def remoteness(self, nodes: Ints | None = None) -> Floats:
        """How badly even its cheapest colour suits each of some groups; by default, of all."""
        return self._by_blocks(np.min, nodes)

    def _by_blocks(self, pick: Any, nodes: Ints | None = None) -> Floats:
        nodes = ints(np.arange(self.groups.n)) if nodes is None else nodes
        blocks = np.array_split(nodes, 1 + 4 * len(nodes) * self.k // thresholds.TABLE_CELLS)
        return np.concatenate([pick(self.table(block), axis=1) for block in blocks])

    def node(self) -> Node:
        """The cost for annealing: by default these prices, or a constant if they are too many."""
        groups = self.groups
        if len(groups.of) * self.k > thresholds.TABLE_CELLS:
            return Constant(0.0)
        table = self.table(ints(np.arange(groups.n))) / groups.sizes[:, None]
        return Linearised(len(groups.of), table[groups.of])

    def exact_table(self, nodes: Ints, colours: Ints) -> Floats:
        """Like `table`, but allowing for the shift of the centres that a single move causes."""
        return self.table(nodes)


class Cost(ABC):
    """A value of labels that is a sum over the points, once the clusters' centres are fixed."""

    @abstractmethod
    def value(self, labels: Ints) -> float:
        """The cost of labels given by row."""

    def prices(self, groups: Groups, k: int, colours: Ints) -> Prices | None:
        """Prices that are fitted to a colouring, where the value has a term for each point."""
        return None

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> Prices | None:
        """Prices to begin with, for the work of some `starts`. `pins` is pairs (row, colour)."""
        return None
