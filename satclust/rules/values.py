"""Limits on the values that a cluster's rows have. Values are numbers from 0, with -1 for none."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from satclust.data import extent
from satclust.effort import Effort
from satclust.expressions.conditions import at_most, every
from satclust.expressions.network import Network
from satclust.expressions.node import Node
from satclust.graph.openings import open_colours
from satclust.measures.distinct import Distinct, ValueCounts
from satclust.native import Bools, Floats, Ints, ints, pairs
from satclust.rules.base import Holds, Refuted, Rule, Rules, any_rows
from satclust.rules.forms import Forms
from satclust.rules.formula import Formula
from satclust.rules.links import Excluded, Together

_DEALT = 1_000  # clusters, among which annealing is slow to find the last free place
_FEW_SPARE = 1.05  # times the clusters that are needed, up to which that is so
_MOST_PAIRS = 50_000, 3  # of equal values that are listed as splits: in all, or else per row


class DistinctLimit(Holds):
    """A limit on the number of different values, where `spare` rows may be left out."""

    def __init__(
        self, node: Node, values: Ints, low: float, high: float, cluster: int | None, spare: int
    ) -> None:
        super().__init__(node)
        self.low, self.high, self.cluster = low if low > 0 else -np.inf, high, cluster
        self.codes, self._sizes = values, np.bincount(values[values >= 0])
        if cluster is None:
            self._count_clusters(spare)

    def _count_clusters(self, spare: int) -> None:
        """A value serves no more clusters than it has rows, and needs one unless all are spared."""
        n, sizes = len(self.codes), self._sizes
        most = bisect_left(
            range(1, n + 1), True, key=lambda k: np.minimum(sizes, k).sum() < k * self.low
        )
        needy = int(np.count_nonzero(np.cumsum(np.sort(sizes)) > spare))
        least = -int(-needy // self.high) if self.high >= 1 else n + 1 if needy else 1
        self.counts = max(least, 1), most if most < n else Rule.counts[1]
        reasons = []
        if 1 < least <= n:
            reasons.append(f"{needy:,} values need at least {least:,} clusters")
        if most < n:
            reasons.append(f"there are enough different values for at most {most:,} clusters")
        if least > n:
            reasons.append("some point has a value")
        self.why_counts = f"{' and '.join(reasons).capitalize()}." if reasons else ""

    def penalise(self, network: Network) -> None:
        if network.smooth and self.high < len(self._sizes):
            return super().penalise(network)
        limited = (
            np.full(network.k, True)
            if self.cluster is None
            else np.arange(network.k) == self.cluster
        )
        low, high = np.where(limited, self.low, -np.inf), np.where(limited, self.high, np.inf)
        instance = Distinct(self.codes).by_group(network.groups)
        network.limit(ValueCounts, instance, low, high, self.cluster is not None)

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        if self.low > self.high:
            raise Refuted(suspects=ints([]))
        if self.low > len(self._sizes):
            reason = f"There are only {len(self._sizes):,} different values."
            raise Refuted(reason=reason, suspects=ints([]))
        return None

    def fitted(self, prices: Floats, labels: Ints, rng: np.random.Generator) -> Rules | None:
        """Choose the values that each cluster is open to. Moving one row seldom frees a value.

        With six sites to a cluster, the inertia of 5,000 points ends 7% below annealing's.
        """
        if not 1 <= self.high < len(self._sizes):
            return None
        k, values = prices.shape[1], np.where(labels < 0, -1, self.codes)
        limited = np.full(k, True) if self.cluster is None else np.arange(k) == self.cluster
        room = np.where(limited, int(self.high), len(self._sizes))
        opened = open_colours(values, prices, labels, room, rng)
        rows = np.flatnonzero(values >= 0)
        at, colours = np.nonzero(~opened[values[rows]])
        return Rules(Excluded(pairs(np.column_stack([rows[at], colours]))))


class NoRepeats(Holds):
    """No cluster has a value twice, where `spare` rows may be left out. `name` tells a value."""

    def __init__(self, values: Ints, spare: int, names: Sequence[object] = ()) -> None:
        self._repeats = Distinct(values, repeats=True)
        super().__init__(every(at_most(self._repeats, 0.0)))
        self.local, self.approximate = True, False
        self.codes, sizes = values, np.bincount(values[values >= 0], minlength=1)
        self._rows = ints(np.flatnonzero((values >= 0) & (sizes[values] > 1)))
        self.lowered = bool(
            sizes @ (sizes - 1.0) / 2 <= max(_MOST_PAIRS[0], _MOST_PAIRS[1] * len(values))
        )
        self.binary, self.counting = bool(sizes.max() <= 2), not self.lowered
        self._commonest = int(sizes.max())  # how many rows have the commonest value
        ks = range(self._commonest + 1)
        least = bisect_left(ks, True, key=lambda k: np.maximum(sizes - k, 0).sum() <= spare)
        if least > 1:
            value = f"the value {names[int(sizes.argmax())]!r}" if len(names) else "the same value"
            self.counts = least, Rule.counts[1]
            self.why_counts = (
                f"{self._commonest:,} points have {value}, so {least:,} clusters are needed."
            )

    @property
    def rows(self) -> Ints:
        return self._rows

    def repeats(self, labels: Ints) -> Ints:
        """Pairs of rows with the same value and cluster."""
        rows = np.flatnonzero((self.codes >= 0) & (labels >= 0))
        keys = labels[rows].astype(np.int64) * len(labels) + self.codes[rows]
        _, first, same = np.unique(keys, return_index=True, return_inverse=True)
        firsts = rows[first][same]
        return pairs(np.column_stack([firsts, rows])[rows != firsts])

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self.repeats(labels))

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        """With very many clusters and few to spare, deal the rows out in the order of values."""
        if self.lowered or not _DEALT < self._commonest <= most <= _FEW_SPARE * self._commonest:
            return None
        rows = self.rows[np.argsort(self.codes[self.rows], kind="stable")]
        leaders = rows[np.arange(len(rows)) % most]
        return Rules(Together(pairs(np.column_stack([rows, leaders]))))

    def may_share(self, ends: Ints) -> Bools:
        first, second = self.codes[ends].T
        return (first != second) | (first < 0)

    def penalise(self, network: Network) -> None:
        limits = np.full(network.k, -np.inf), np.zeros(network.k)
        network.limit(ValueCounts, self._repeats.by_group(network.groups), *limits, True)

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        if self.lowered:
            return formula.apart(formula.within(self._splits), unless=unless)
        formula.cnf.make_room(3 * len(self.rows) * formula.k)
        formula.narrow = False
        for at in extent.clusters(self.codes[self.rows]):
            nodes = formula.nodes(self.rows[at])
            for inside in formula.member[nodes[nodes >= 0]].T:
                formula.count_at_most(inside, 1, unless)

    @cached_property
    def _splits(self) -> Ints:
        rows = self.rows[np.argsort(self.codes[self.rows], kind="stable")]
        values, place = self.codes[rows], np.arange(len(rows))
        later = np.searchsorted(values, values, side="right") - place - 1
        first = np.repeat(place, later)
        second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
        return pairs(np.column_stack([rows[first], rows[second]]))

    def lower(self, k: int) -> Forms:
        return Forms(splits=self._splits) if self.lowered else Forms()
