"""`within` and `mates`, and the sum over pairs that both come to when they are summed."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust.data.points import Data
from satclust.exact.form import LinearForm
from satclust.expressions.affine import Affine
from satclust.expressions.cells import Cells, add
from satclust.expressions.network import Network
from satclust.expressions.node import (
    Algebra,
    Axis,
    ClusterMeasure,
    Interval,
    Labelling,
    Node,
    Shape,
    smallest_size,
)
from satclust.expressions.operators import Linear, Square, Sum
from satclust.graph.partition import Partition
from satclust.graph.sparse import Graph
from satclust.measures.indicators import Indicators
from satclust.measures.total import Total
from satclust.measures.tracking import changes
from satclust.modelling.arguments import Pairs
from satclust.modelling.compiled import Compiled
from satclust.modelling.expression import Measure
from satclust.modelling.operations import defines
from satclust.native import Floats, Ints, ints, shared
from satclust.tolerance import add_up_exactly, cancellation


def within(pairs: Any, scores: Any = None, *, name: str | None = None) -> Measure:
    """For each cluster, the sum of the scores of the pairs inside it, each 1 by default."""
    return Measure("within", (Pairs.of(pairs, scores, "within", name),))


def mates(pairs: Any, scores: Any = None, *, name: str | None = None) -> Measure:
    """For each `a` that begins a pair `(a, b)`: how many of its `b`s share its cluster.

    With `scores`, it is their total score. Other points have no entry, and an outlier has no mates.
    """
    return Measure("mates", (Pairs.of(pairs, scores, "mates", name),))


@defines("within", Axis.CLUSTERS, "the total for {} inside it")
def _within(data: Data, folded: bool, pairs: Pairs) -> Compiled:
    return Compiled(Within(data.n, pairs.rows(data), pairs.scores))


@defines("mates", Axis.POINTS, "the number of {} in the same cluster")
def _mates(data: Data, folded: bool, pairs: Pairs) -> Compiled:
    ends = pairs.rows(data)
    node = Mates(ends, pairs.scores, entries=ends[:, 0], length=data.n, axis=Axis.POINTS)
    return Compiled(node, domain=np.isin(np.arange(data.n), ends[:, 0]))


class Mates(Indicators):
    name = "mates"

    def summed(self) -> Node:
        return PairCosts(self.length, self.atoms, self.if_true)


class Within(ClusterMeasure):
    name, linear, tracked = "within", True, True

    def __init__(self, n: int, ends: Ints, scores: Floats) -> None:
        self.n, self.ends, self.scores, self.whole = n, ends, scores, add_up_exactly(scores)
        self.rounding = 0.0 if self.whole else cancellation(scores)

    def parameters(self) -> tuple[Any, ...]:
        return self.ends, self.scores

    def values(self, at: Labelling) -> Floats:
        inside = shared(at.labels, self.ends)
        return np.bincount(at.labels[self.ends[inside, 0]], self.scores[inside], at.k)

    def summed(self) -> Node:
        return PairCosts(self.n, self.ends, self.scores)

    def interval(self, shape: Shape) -> Interval:
        return float(self.scores.clip(max=0).sum()), float(self.scores.clip(min=0).sum())

    @property
    def finest(self) -> float:
        return smallest_size(self.scores)

    def linear_form(self, form: LinearForm) -> Affine:
        first, second = form.member[form.nodes(self.ends).T]
        return form.by_cluster(form.both(first, second), self.scores)

    def track(self, network: Network) -> Affine:
        ends = network.groups.of[self.ends]
        kept = (ends >= 0).all(axis=1)
        return network.leaves(InnerPairs, (ends[kept], self.scores[kept]), np.zeros(network.k))


class InnerPairs(NamedTuple):
    """Each group's pairs, from `start`: the other group, the instance's first cell, the score."""

    start: Ints
    others: Ints
    firsts: Ints
    scores: Floats

    @classmethod
    def of(cls, instances: list[tuple[Any, int]], n: int, k: int) -> "InnerPairs":
        ends = np.concatenate([np.zeros((0, 2), np.int32), *(own for (own, _), _ in instances)])
        scores = np.concatenate([[], *(own for (_, own), _ in instances)])
        counts = [len(own) for (own, _), _ in instances]
        firsts = np.repeat(np.array([first for _, first in instances], np.int64), counts)
        start, order = Graph.by_key(ends.ravel(), n)
        scores = np.where(ends[:, 0] == ends[:, 1], scores / 2, scores)  # it is listed twice
        return cls(
            start, ints(ends[:, ::-1].ravel()[order]), firsts[order // 2], scores[order // 2]
        )


@changes(InnerPairs)
def change(state: InnerPairs, cells: Cells, partition: Partition, v: int, u: int, b: int) -> None:
    k, here = len(partition.rank), partition.colours[v]
    for turn in range(2 if u >= 0 else 1):
        node, partner, source, target = (u, v, b, here) if turn else (v, u, here, b)
        for at in range(state.start[node], state.start[node + 1]):
            other = state.others[at]
            c = partition.colours[other]
            if c == source < k:
                add(cells, state.firsts[at] + source, -state.scores[at])
            if target < k and (other == node or (c == target and other != partner)):
                add(cells, state.firsts[at] + target, state.scores[at])


class PairCosts(Node):
    """A sum over pairs of the n rows. Such sums add up to one of their own kind.

    Attributes
    ----------
    ends, joined, parted, absent
        Pairs of rows, with what they cost in one cluster, in two, and if either is an outlier.
    unlisted
        Pairs of a cost and some positions in `ends`. Any two rows in one cluster cost that, but for
        those at these positions, which are all different pairs.
    """

    name = "a sum over pairs"
    anonymous = linear = tracked = vectorised = True

    def __init__(
        self,
        n: int,
        ends: Ints,
        joined: Floats,
        parted: Floats | None = None,
        absent: Floats | None = None,
        unlisted: tuple[tuple[float, Ints], ...] = (),
    ) -> None:
        self.n, self.ends, self.joined, self.unlisted = n, ends, joined, unlisted
        self.parted = np.zeros(len(ends)) if parted is None else parted
        self.absent = np.zeros(len(ends)) if absent is None else absent
        self.local = self.by_point = not unlisted
        #: What two rows that are not listed cost in one cluster.
        self.any_pair = sum(cost for cost, _ in unlisted)
        sizes = np.array([[cost, cost * math.comb(n, 2)] for cost, _ in unlisted]).ravel()
        self.whole = all(map(add_up_exactly, (joined, self.parted, self.absent, sizes)))

    @cached_property
    def _expression(self) -> Node:
        listed = Indicators(self.ends, self.joined, self.parted, self.absent)
        others = [
            Linear([pairs_within(self.n), Indicators(self.ends[positions])], [1, -1])
            for _, positions in self.unlisted
        ]
        return Linear([listed, *others], [1, *(cost for cost, _ in self.unlisted)])

    @cached_property
    def joined_beyond(self) -> Floats:
        """What each listed pair costs in one cluster, beyond `any_pair`."""
        beyond = self.joined.copy()
        for cost, positions in self.unlisted:
            beyond[positions] -= cost
        return beyond

    @property
    def attraction(self) -> Floats:
        """What it costs to part each listed pair, beyond `any_pair`."""
        return self.parted - self.joined_beyond

    def scaled(self, factor: float) -> "PairCosts":
        if factor == 1:
            return self
        costs = factor * self.joined, factor * self.parted, factor * self.absent
        unlisted = tuple((factor * cost, positions) for cost, positions in self.unlisted)
        return PairCosts(self.n, self.ends, *costs, unlisted=unlisted)

    def __add__(self, other: "PairCosts") -> "PairCosts":
        names = "ends", "joined", "parted", "absent"
        ends, joined, parted, absent = (
            np.concatenate([getattr(self, x), getattr(other, x)]) for x in names
        )
        later = tuple((cost, len(self.ends) + positions) for cost, positions in other.unlisted)
        return PairCosts(self.n, ends, joined, parted, absent, self.unlisted + later)

    def values(self, at: Labelling) -> Floats:
        return at.of(self._expression)

    def build(self, algebra: Algebra) -> Affine:
        return self._expression.build(algebra)

    def interval(self, shape: Shape) -> Interval:
        cases = [self.joined, self.parted, self.absent if shape.spare else self.parted]
        others = self.any_pair * math.comb(self.n, 2)
        low, high = np.min(cases, axis=0).sum(), np.max(cases, axis=0).sum()
        return float(low + min(others, 0)), float(high + max(others, 0))

    @property
    def rows(self) -> Ints:
        return self.ends.ravel()

    @property
    def finest(self) -> float:
        return smallest_size(self.joined, self.parted, np.array([self.any_pair]))


def pairs_within(n: int) -> Node:
    """The number of pairs of rows that share a cluster."""
    sizes = Total(np.ones(n))
    return Sum(Linear([Square(sizes), sizes], [0.5, -0.5]))
