"""The protocol that every cost follows. The local search lowers any cost, and knows none."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from satclust.graph.groups import Groups
from satclust.native import Floats, Ints, ints
from satclust.rules.tallies import Gate

_MAX_TABLE = 20_000_000


class PairCosts(NamedTuple):
    """What it costs for each pair of rows to share a cluster. A negative cost draws them in."""

    ends: Ints
    costs: Floats


class Terms(NamedTuple):
    """A cost as the sum of arrays that annealing can follow from move to move.

    Attributes
    ----------
    table
        The cost of each colour for each group.
    pairs
        What pairs of rows cost if they share a cluster.
    gates
        Conditions, each with the cost of failing it.
    points, squares
        Each group's mean and weight, and the factor on their inertia.
    """

    table: Floats | None = None
    pairs: PairCosts | None = None
    gates: tuple[tuple[Gate, float], ...] = ()
    points: tuple[Floats, Floats] | None = None
    squares: float = 0.0

    @property
    def flat(self) -> bool:
        """Whether all labels cost the same."""
        return self.table is None and not (self.pairs or self.gates or self.squares)

    def with_ties(self, ties: Terms, size: float) -> Terms:
        """With the table or the inertia of some other terms, scaled to about `size` per group."""
        if ties.points and self.points is None:
            x, weights = ties.points
            spread = float(x[:: 1 + len(x) // 1_000].var(axis=0).sum() * weights.mean())
            return self._replace(points=ties.points, squares=size / (2 * spread or 1))
        if ties.table is not None and self.table is None:
            return self._replace(table=ties.table * size / (np.abs(ties.table).mean() or 1))
        return self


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
        return ints(self.table(ints(np.arange(self.groups.n))).argmin(axis=1))

    @abstractmethod
    def remoteness(self, nodes: Ints | None = None) -> Floats:
        """How badly even its cheapest colour suits each of some groups; by default, of all."""

    def terms(self) -> Terms:
        """These prices for annealing, or nothing if they are too many."""
        small = self.groups.n * self.k <= _MAX_TABLE
        return Terms(self.table(ints(np.arange(self.groups.n)))) if small else Terms()

    def exact_table(self, nodes: Ints, colours: Ints) -> Floats:
        """Like `table`, but allowing for the shift of the centres that a single move causes."""
        return self.table(nodes)


class Cost(ABC):
    """A value of labels, to be lowered. It must give `value`.

    With nothing more, the local search has to evaluate every move in full. With prices or pair
    costs it moves points in compiled loops.
    """

    #: Whether `prices` gives any.
    priced = False
    #: Costs of pairs of rows, where the value has such terms.
    pair_costs: PairCosts | None = None
    #: The only rows whose labels can affect the value, if that is known.
    rows: Ints | None = None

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
