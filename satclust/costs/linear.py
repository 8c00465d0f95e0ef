"""A sum of costs of single points and of pairs. Such costs add up to one of their own kind."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from satclust.costs.base import MAX_TABLE, Cost, PairCosts, Prices, Terms
from satclust.data.points import Data
from satclust.graph.groups import Groups
from satclust.native import Floats, Ints, ints, pairs, shared, totals
from satclust.rules.base import Rules
from satclust.rules.clauses import MEMBER, SAME, Clauses, Sum
from satclust.tolerance import add_up_exactly, margin, net, rounding

_MOST_FACTS = 2_000_000  # in a rule that limits the cost
_MOST_RENAMED = 2_000  # clusters


@dataclass(frozen=True, eq=False)
class LinearCost(Cost):
    """An outlier pays nothing from the table, but it has left its home.

    No cost is stored as the difference of larger ones, which would lose small costs in rounding.

    Attributes
    ----------
    table
        What each label costs each row.
    homes
        Pairs of arrays by row: a label or -1, and what it costs to have any other.
    ends, joined, parted, absent
        Pairs of rows, with what they cost in one cluster, in two, and if either is an outlier.
    unlisted
        Pairs of a cost and some positions in `ends`. Any two rows in one cluster cost that, but for
        those at these positions, which are all different pairs.
    """

    data: Data
    table: Floats | None = None
    homes: tuple[tuple[Ints, Floats], ...] = ()
    ends: Ints = field(default_factory=pairs)
    joined: Floats = field(default_factory=lambda: np.zeros(0))
    parted: Floats = field(default_factory=lambda: np.zeros(0))
    absent: Floats = field(default_factory=lambda: np.zeros(0))
    unlisted: tuple[tuple[float, Ints], ...] = ()

    grain, heats = 1e-7, ((0.25, 0.04), (0.5, 0.06), (0.12, 0.02))

    @property
    def any_pair(self) -> float:
        """What two rows that are not listed cost in one cluster."""
        return sum(cost for cost, _ in self.unlisted)

    @cached_property
    def joined_beyond(self) -> Floats:
        """What each listed pair costs in one cluster, beyond `any_pair`."""
        beyond = self.joined.copy()
        for cost, listed in self.unlisted:
            beyond[listed] -= cost
        return beyond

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
        """Whether every value is a whole number that floats hold."""
        costs = [self.joined, self.parted, self.absent, *(weights for _, weights in self.homes)]
        costs += [np.array([cost, cost * math.comb(self.data.n, 2)]) for cost, _ in self.unlisted]
        if self.table is not None:
            if (self.table != np.round(self.table)).any():
                return False
            costs.append(np.abs(self.table).max(axis=1))
        return add_up_exactly(np.concatenate(costs))

    @property
    def largest(self) -> float:
        """The size of the largest single cost."""
        costs = [self.joined, self.parted, np.array([self.any_pair]), *(w for _, w in self.homes)]
        if self.table is not None:
            costs.append(self.table.ravel())
        return float(np.abs(np.concatenate(costs)).max())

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
            np.append(self.absent, factor * other.absent),
            self.unlisted
            + tuple((factor * cost, len(self.ends) + listed) for cost, listed in other.unlisted),
        )

    def value(self, labels: Ints) -> float:
        first, second = labels[self.ends].T
        placed, together = np.minimum(first, second) >= 0, shared(labels, self.ends)
        paid = [np.where(together, self.joined, np.where(placed, self.parted, self.absent))]
        paid += [weights[(labels != home) & (home >= 0)] for home, weights in self.homes]
        for cost, listed in self.unlisted:
            sizes = totals(labels)
            paid.append(np.array([cost * (sizes @ (sizes - 1) // 2 - together[listed].sum())]))
        if self.table is not None:
            paid.append(self.table[labels >= 0, labels[labels >= 0]])
        return net(np.concatenate(paid))

    def by_label(self, k: int) -> Floats:
        """What each of `k` labels costs each row, and in a last column what -1 does."""
        costs = np.zeros((self.data.n, k + 1))
        if self.table is not None:
            costs[:, :k] = self.table[:, :k]
        for home, weights in self.homes:
            away = np.append(np.arange(k), -1) != home[:, None]
            costs += away * np.where(home >= 0, weights, 0)[:, None]
        return costs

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
        listed = PairCosts(self.ends, self.joined_beyond - self.absent) if len(self.ends) else None
        return Terms(table, listed, parted=self.parted - self.absent, any_pair=self.any_pair)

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
        """A rule that limits the value; None if it is too large or too fine to state."""
        n, spare = self.data.n, self.data.outliers
        size = len(self.ends) + n * (k * (self.table is not None) + n * bool(self.any_pair))
        if size > _MOST_FACTS or (spare and (self.parted != self.absent).any()):
            return None
        # Each fact is an atom with its costs if true and if false, of which the lesser is certain.
        facts, rows = [self._pair_facts()], np.arange(n)
        for home, weights in self.homes:
            facts.append((MEMBER, rows[home >= 0], home[home >= 0], 0.0, weights[home >= 0]))
        least = np.zeros(0)
        if self.table is not None:  # each row's least cost is taken out, to keep the numbers small
            least = self.table[:, :k].min(axis=1, initial=0 if spare else np.inf)
            rest = (self.table[:, :k] - least[:, None]).ravel()
            facts.append((MEMBER, *np.divmod(np.arange(n * k), k), rest, 0.0))
            facts.append((SAME, rows, rows, 0.0, -least * bool(spare)))
        columns = zip(*(np.broadcast_arrays(*each) for each in facts), strict=True)
        *atoms, if_true, if_false = map(np.concatenate, columns)
        room = math.fsum([limit, *-least, *-np.minimum(if_true, if_false)])
        used = if_true != if_false
        extra = np.abs(if_true - if_false)[used]
        if self.whole:
            room = np.ceil(room) - 1 if strictly else room
        elif strictly:
            # The step down must outweigh what `Sum` allows for rounding, yet be of no account.
            error = 2 * rounding(np.minimum(extra, 2 * max(room, extra.min(initial=np.inf))).sum())
            if error > 2 * max(margin(limit), margin(extra.min(initial=np.inf))):
                return None
            room -= max(margin(limit), error, 1e-300)
        else:
            room += margin(limit)
        dearer = (np.arange(len(extra)) + 1) * np.where(if_true > if_false, 1, -1)[used]
        within = Sum.at_least(ints(dearer), -extra, -room)
        return Rules(Clauses([within], np.column_stack(atoms)[used]))

    def _pair_facts(self) -> tuple[Any, ...]:
        """Each pair once, with what it costs in one cluster and otherwise."""
        n = self.data.n
        keys, joined, parted = np.sort(self.ends) @ np.array([n, 1]), self.joined, self.parted
        for cost, listed in self.unlisted:
            every = np.array([n, 1]) @ np.triu_indices(n, 1)
            others = np.setdiff1d(every, keys[listed])
            keys = np.append(keys, others)
            joined = np.append(joined, np.full(len(others), cost))
            parted = np.append(parted, np.zeros(len(others)))
        keys, at = np.unique(keys, return_inverse=True)
        return SAME, *np.divmod(keys, n), np.bincount(at, joined), np.bincount(at, parted)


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
