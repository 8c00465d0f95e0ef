"""A sum of costs of single points and of pairs. Such costs add up to one of their own kind."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from satclust.costs.base import MAX_TABLE, Cost, PairCosts, Prices, Terms
from satclust.data.points import Data
from satclust.graph.groups import Groups
from satclust.native import Floats, Ints, ints, pairs, totals
from satclust.rules.base import Rules
from satclust.rules.clauses import MEMBER, SAME, Clauses, Sum
from satclust.rules.sizes import add_up_exactly

_MOST_FACTS = 2_000_000  # in a rule that limits the cost
_MOST_RENAMED = 2_000  # clusters


@dataclass(frozen=True, eq=False)
class LinearCost(Cost):
    """An outlier is in no pair and pays nothing from the table, but it has left its home.

    Attributes
    ----------
    table
        What each label costs each row.
    homes
        Pairs of arrays by row: a label or -1, and what it costs to have any other.
    ends, joined, parted
        Pairs of rows, with what they cost in one cluster and in two.
    any_pair
        What any two rows in one cluster cost besides.
    """

    data: Data
    table: Floats | None = None
    homes: tuple[tuple[Ints, Floats], ...] = ()
    ends: Ints = field(default_factory=pairs)
    joined: Floats = field(default_factory=lambda: np.zeros(0))
    parted: Floats = field(default_factory=lambda: np.zeros(0))
    any_pair: float = 0.0
    constant: float = 0.0

    grain, heats = 1e-7, ((0.25, 0.04), (0.5, 0.06), (0.12, 0.02))

    @property
    def by_point(self) -> bool:
        return self.table is not None or bool(self.homes)

    @property
    def by_pair(self) -> bool:
        return bool(len(self.ends) or self.any_pair)

    @property
    def priced(self) -> bool:  # type: ignore[override]
        return self.by_point and not self.by_pair

    @cached_property
    def points(self) -> LinearCost:
        """The costs of single points alone."""
        return LinearCost(self.data, self.table, self.homes)

    @cached_property
    def pairs(self) -> LinearCost:
        """All the rest."""
        return replace(self, table=None, homes=())

    @cached_property
    def whole(self) -> bool:
        """Whether every value is a whole number."""
        arrays = [self.joined, self.parted, np.array([self.any_pair, self.constant])]
        arrays += [weights for _, weights in self.homes] + (
            [] if self.table is None else [self.table]
        )
        return all(map(add_up_exactly, arrays))

    def plus(self, other: LinearCost, factor: float) -> LinearCost:
        """This and a multiple of another."""
        table = None if other.table is None else factor * other.table
        if self.table is not None:
            table = self.table if table is None else self.table + table
        return LinearCost(
            self.data,
            table,
            self.homes + tuple((home, factor * weights) for home, weights in other.homes),
            np.concatenate([self.ends, other.ends]),
            np.append(self.joined, factor * other.joined),
            np.append(self.parted, factor * other.parted),
            self.any_pair + factor * other.any_pair,
            self.constant + factor * other.constant,
        )

    def value(self, labels: Ints) -> float:
        first, second = labels[self.ends].T
        paid = np.where(first == second, self.joined, self.parted)[np.minimum(first, second) >= 0]
        total, sizes = self.constant + paid.sum(), totals(labels) if self.any_pair else np.zeros(0)
        total += sum(weights[(labels != home) & (home >= 0)].sum() for home, weights in self.homes)
        if self.table is not None:
            total += self.table[labels >= 0, labels[labels >= 0]].sum()
        return float(total + self.any_pair * (sizes @ (sizes - 1) // 2))

    def point_table(self, groups: Groups, nodes: Ints, k: int) -> Floats:
        """What each colour costs some groups, beyond what it costs to leave them out."""
        rows, sizes = groups.rows(nodes), groups.sizes[nodes]
        table = np.zeros((len(rows), k)) if self.table is None else self.table[rows, :k]
        for home, weights in self.homes:
            housed = np.flatnonzero((home[rows] >= 0) & (home[rows] < k))
            table[housed, home[rows[housed]]] -= weights[rows[housed]]
        return (
            table if len(rows) == len(nodes) else np.add.reduceat(table, np.cumsum(sizes) - sizes)
        )

    def prices(self, groups: Groups, k: int, colours: Ints) -> Prices | None:
        return _FixedPrices(self.points, groups, k).refit(colours) if self.priced else None

    def first_prices(
        self, groups: Groups, k: int, pins: Ints, rng: np.random.Generator, starts: float
    ) -> Prices:
        return _FixedPrices(self.points, groups, k)

    def terms(self, groups: Groups, k: int, colours: Ints) -> Terms | None:
        if self.by_point and groups.n * k > MAX_TABLE:
            return None
        table = self.point_table(groups, np.arange(groups.n), k) if self.by_point else None
        listed = PairCosts(self.ends, self.joined) if len(self.ends) else None
        return Terms(table, listed, parted=self.parted, any_pair=self.any_pair)

    def renamed(self, labels: Ints, k: int) -> Ints:
        from scipy.optimize import linear_sum_assignment

        k = (
            min(
                k,
                max([2 * int(labels.max()) + 2, *(int(home.max()) + 1 for home, _ in self.homes)]),
            )
            if self.table is None
            else k
        )
        if not self.by_point or not labels.max() < k <= _MOST_RENAMED:
            return labels
        costs, kept = np.zeros((int(labels.max()) + 1, k)), labels >= 0
        if self.table is not None:
            np.add.at(costs, labels[kept], self.table[kept, :k])
        for home, weights in self.homes:
            housed = kept & (home >= 0) & (home < k)
            np.add.at(costs, (labels[housed], home[housed]), -weights[housed])
        return ints(np.append(linear_sum_assignment(costs)[1], -1))[labels]

    def at_most(self, limit: float, k: int, strictly: bool = False) -> Rules | None:
        """A rule that keeps the value within a limit; None if it would be too large to state."""
        n, spare = self.data.n, self.data.outliers
        size = len(self.ends) + n * (k * (self.table is not None) + n * bool(self.any_pair))
        if size > _MOST_FACTS or (spare and self.parted.any()):
            return None
        ends, costs, rows = self.ends, self.joined - self.parted, np.arange(n)
        if self.any_pair:
            ends = np.concatenate([ends, np.column_stack(np.triu_indices(n, 1))])
            costs = np.append(costs, np.full(len(ends) - len(costs), self.any_pair))
        keys, at = np.unique(np.sort(ends) @ np.array([n, 1]), return_inverse=True)
        facts = [(SAME, *np.divmod(keys, n), np.bincount(at, costs, len(keys)))]
        base = self.constant + self.parted.sum()
        for home, weights in self.homes:
            facts.append((MEMBER, rows[home >= 0], home[home >= 0], -weights[home >= 0]))
            base += weights[home >= 0].sum()
        if self.table is not None:  # each row's least cost is taken out, to keep the numbers small
            least = self.table[:, :k].min(axis=1)
            rest = (self.table[:, :k] - least[:, None]).ravel()
            facts += [
                (MEMBER, *np.divmod(np.arange(n * k), k), rest),
                (SAME, rows, rows, least * bool(spare)),
            ]
            base += 0 if spare else least.sum()
        *atoms, weights = (
            np.concatenate(each)
            for each in zip(*(np.broadcast_arrays(*f) for f in facts), strict=True)
        )
        room, used = limit - base, weights != 0
        if strictly:  # by more than the margin that a sum is given
            room -= 0.5 if self.whole else 2e-9 * abs(room) + 2e-11 * np.abs(weights).sum() + 1e-300
        within = Sum.at_least(ints(np.arange(used.sum()) + 1), -weights[used], -room)
        return Rules(Clauses([within], np.column_stack(atoms)[used]))


class _FixedPrices(Prices):
    def __init__(self, cost: LinearCost, groups: Groups, k: int) -> None:
        self.cost, self.groups, self.k = cost, groups, k

    def table(self, nodes: Ints) -> Floats:
        return self.cost.point_table(self.groups, nodes, self.k)

    def refit(self, colours: Ints) -> Prices:
        fitted, table = _FixedPrices(self.cost, self.groups, self.k), self.cost.table
        least = 0 if table is None else np.minimum(table.min(axis=1), 0).sum()
        fitted.value = self.cost.value(self.groups.labels(colours)) - least
        return fitted

    def regrouped(self, groups: Groups) -> Prices:
        return _FixedPrices(self.cost, groups, self.k)
