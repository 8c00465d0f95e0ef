"""The protocol that every cost follows. The local search lowers any cost, and knows none."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust.graph.groups import Groups
from satclust.native import Floats, Ints, ints
from satclust.rules.base import Rules
from satclust.rules.tallies import Gate

MAX_TABLE = 20_000_000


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
    pairs, parted
        What pairs of rows cost if they share a cluster, and if they are in two.
    any_pair, dense
        What any two rows in a cluster cost besides, and what each two groups do.
    gates
        Conditions, each with the cost of failing it.
    points, squares
        Each group's mean and weight, and the factor on their inertia.
    medoids
        The distances between groups, and each one's weight in a sum of distances to medoids.
    provisional
        Whether the table holds only for as long as some centres stay where they are.
    ties
        Whether the table or the inertia merely breaks ties.
    """

    table: Floats | None = None
    pairs: PairCosts | None = None
    gates: tuple[tuple[Gate, float], ...] = ()
    points: tuple[Floats, Floats] | None = None
    squares: float = 0.0
    parted: Floats | None = None
    any_pair: float = 0.0
    dense: Floats | None = None
    medoids: tuple[Floats, Floats] | None = None
    provisional: bool = False
    ties: bool = False

    def scaled(self, factor: float) -> Terms:
        table, parted, dense = (
            each if each is None or factor == 1 else each * factor
            for each in (self.table, self.parted, self.dense)
        )
        return self._replace(
            table=table,
            pairs=self.pairs and PairCosts(self.pairs.ends, self.pairs.costs * factor),
            gates=tuple((gate, weight * factor) for gate, weight in self.gates),
            squares=self.squares * factor,
            parted=parted,
            any_pair=self.any_pair * factor,
            dense=dense,
            medoids=self.medoids and (self.medoids[0], self.medoids[1] * factor),
        )

    def plus(self, other: Terms) -> Terms | None:
        """The sum of two; None if both have points, or both medoids."""
        if (self.points and other.points) or (self.medoids and other.medoids):
            return None
        listed = [(each.pairs, each.parted) for each in (self, other) if each.pairs]
        parted = [np.zeros(len(own.ends)) if cut is None else cut for own, cut in listed]
        table, dense = (
            b if a is None else a if b is None else a + b
            for a, b in ((self.table, other.table), (self.dense, other.dense))
        )
        both = zip(*(own for own, _ in listed), strict=True)
        return Terms(
            table,
            PairCosts(*map(np.concatenate, both)) if listed else None,
            self.gates + other.gates,
            self.points or other.points,
            self.squares + other.squares,
            np.concatenate(parted) if listed else None,
            self.any_pair + other.any_pair,
            dense,
            self.medoids or other.medoids,
            self.provisional or other.provisional,
        )

    def merged(self, block: Ints) -> Terms | None:
        """For larger groups, with each of these in one `block`; None if there is no telling."""
        from scipy.sparse import csr_array

        if self.dense is not None or self.medoids:
            return None
        total, points = (
            csr_array((np.ones(len(block)), (block, np.arange(len(block))))),
            self.points,
        )
        if points:
            mass = total @ points[1]
            points = (
                total @ (points[0] * points[1][:, None]) / np.where(mass, mass, 1)[:, None],
                mass,
            )
        return self._replace(
            table=None if self.table is None else total @ self.table, points=points
        )

    @property
    def flat(self) -> bool:
        """Whether all labels cost the same."""
        others = self.pairs, self.gates, self.squares, self.any_pair, self.medoids
        return self.table is None and self.dense is None and not any(others)

    def with_ties(self, ties: Terms, size: float) -> Terms:
        """With the table or the inertia of some other terms, scaled to about `size` per group."""
        if ties.points and self.points is None:
            x, weights = ties.points
            spread = float(x[:: 1 + len(x) // 1_000].var(axis=0).sum() * weights.mean())
            return self._replace(points=ties.points, squares=size / (2 * spread or 1), ties=True)
        if ties.table is not None and self.table is None:
            faint = ties.table * size / (np.abs(ties.table).mean() or 1)
            return self._replace(table=faint, ties=True)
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
        return ints(self._by_blocks(np.argmin))

    def remoteness(self, nodes: Ints | None = None) -> Floats:
        """How badly even its cheapest colour suits each of some groups; by default, of all."""
        return self._by_blocks(np.min, nodes)

    def _by_blocks(self, pick: Any, nodes: Ints | None = None) -> Floats:
        nodes = ints(np.arange(self.groups.n)) if nodes is None else nodes
        blocks = np.array_split(nodes, 1 + 4 * len(nodes) * self.k // MAX_TABLE)
        return np.concatenate([pick(self.table(block), axis=1) for block in blocks])

    def terms(self) -> Terms:
        """These prices for annealing, or nothing if they are too many."""
        small = self.groups.n * self.k <= MAX_TABLE
        return Terms(
            self.table(ints(np.arange(self.groups.n))) if small else None, provisional=True
        )

    def exact_table(self, nodes: Ints, colours: Ints) -> Floats:
        """Like `table`, but allowing for the shift of the centres that a single move causes."""
        return self.table(nodes)


class Cost(ABC):
    """A value of labels, to be lowered. It must give `value`.

    With nothing more, the local search has to evaluate every move in full. With prices or
    terms it moves points in compiled loops.
    """

    #: Whether `prices` gives any.
    priced = False
    #: The temperatures between which annealing takes turns to run, for a typical move's cost of 1.
    heats: tuple[tuple[float, float], ...] = ((0.15, 0.005), (0.4, 0.01))
    #: The least gain, as a part of the value, that is worth waiting for.
    grain = 1e-3
    #: The only rows whose labels can affect the value, if that is known.
    rows: Ints | None = None

    @abstractmethod
    def value(self, labels: Ints) -> float:
        """The cost of labels given by row."""

    def by_cluster(self, labels: Ints) -> Floats | None:
        """What each cluster from 0 adds to the value, if that depends on its members alone."""
        return None

    def prices(self, groups: Groups, k: int, colours: Ints) -> Prices | None:
        """Prices that are fitted to a colouring, where the value has a term for each point."""
        return None

    def terms(self, groups: Groups, k: int, colours: Ints) -> Terms | None:
        """The cost for annealing, from these colours on; None if it has only a value."""
        prices = self.prices(groups, k, colours)
        return None if prices is None or (terms := prices.terms()).flat else terms

    def guarded(self, labels: Ints) -> Rules:
        """Rules that keep what `terms` leaves out from getting worse than in `labels`."""
        return Rules()

    def renamed(self, labels: Ints, k: int) -> Ints:
        """The same clusters, under the cheapest names below `k`."""
        return labels

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> Prices | None:
        """Prices to begin with, for the work of some `starts`. `pins` is pairs (row, colour)."""
        return None
