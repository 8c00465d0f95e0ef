"""Limits on what a cluster holds, and the values that are made of the clusters' sizes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from satclust.data import extent
from satclust.effort import Effort
from satclust.expressions.conditions import all_of, any_of, at_most, every, exactly_between
from satclust.expressions.node import Axis, Interval, Node, Shape
from satclust.expressions.operators import (
    OCCUPIED,
    Absolute,
    Constant,
    Entry,
    Linear,
    Maximum,
    Square,
    Sum,
)
from satclust.measures.total import Total
from satclust.native import Floats, Ints, ints, totals
from satclust.rules.base import Holds, Refuted, Rules
from satclust.rules.forms import Forms, Load
from satclust.rules.frame import ClusterCount
from satclust.rules.logic import alternatives
from satclust.rules.threshold import Threshold


class SizeLimit(Holds):
    """A condition that is all said by some `loads` on one kind of weight."""

    lowered = True

    def __init__(self, node: Node, loads: Sequence[Load]) -> None:
        super().__init__(node)
        self.loads = tuple(map(_binding, loads))

    @classmethod
    def of(cls, weights: Floats, low: float, high: float) -> "SizeLimit":
        """For every non-empty cluster, with limits that are exact."""
        total, load = Total(weights), Load(weights, low, high)
        return cls(every(exactly_between(total, low, high)), [load])

    def lower(self, k: int) -> Forms:
        return Forms(loads=self.loads)


def _binding(load: Load) -> Load:
    """The same, without a lower limit that always holds."""
    return load._replace(low=-np.inf) if load.low <= 0 <= load.weights.min(initial=0) else load


def merged(first: SizeLimit, second: SizeLimit) -> SizeLimit | None:
    """Two limits as one, if they are on the same weights in the same clusters."""
    if len(first.loads) != len(second.loads):
        return None
    loads = []
    for a, b in zip(first.loads, second.loads, strict=True):
        if a.weights is not b.weights or a[3:] != b[3:]:
            return None
        loads.append(a._replace(low=max(a.low, b.low), high=min(a.high, b.high)))
    return SizeLimit(all_of(first.node, second.node), loads)


class SizeOrNone(Holds):
    """Every cluster, or that one, has none of some rows or at least `low`; and at most `high`.

    `spare` of the rows may be left out.
    """

    def __init__(self, marked: Total, low: float, high: float, cluster: int | None, spare: int):
        count = marked if cluster is None else Entry(marked, cluster)
        super().__init__(every(any_of(at_most(count, 0.0), at_most(float(low), count))))
        self.total, self.low, self.high = int(marked.weights.sum()), low, high
        self.which = f"marked {marked.heading!r}" if marked.heading else "of those points"
        self.spare = spare if cluster is None else self.total

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        holders = min(self.total // math.ceil(self.low), most)
        if self.total - self.spare > holders * math.floor(min(self.high, self.total)):
            there = "There is 1" if self.total == 1 else f"There are {self.total:,}"
            reason = f"{there} {self.which}, which do not divide into such numbers."
            raise Refuted(reason=reason, suspects=ints([]))
        return None


@dataclass(frozen=True)
class Count(Threshold):
    """The number of non-empty clusters."""

    name, whole, linear, tracked = "the number of clusters", True, True, True
    expression = Sum(OCCUPIED)

    def value(self, labels: Ints) -> float:
        return extent.count_clusters(labels)

    def at_most(self, limit: float) -> Rules:
        return Rules(ClusterCount(most=int(limit)))

    def below(self, value: float) -> Rules | None:
        return self.at_most(math.ceil(value) - 1) if value > 1 else None

    def interval(self, shape: Shape) -> Interval:
        return shape.least, shape.most

    def floor(self, least: int, most: int, spare: int) -> tuple[float, Ints | None]:
        return least, None

    def next_above(self, limit: float, refuted: Refuted) -> float:
        return limit + 1

    def between(self, low: float, high: float) -> float:
        return (low + high) // 2

    def within_reach(self, low: float, high: float) -> float:
        return high - max(1, (high - low) // 8)


@dataclass(frozen=True)
class SizeSpread(Threshold):
    """The largest size less the smallest, where 0 counts as 1: points need not divide exactly."""

    shape: Shape

    name, whole, linear, tracked, bisected = "the spread of the sizes", True, True, True, False

    @cached_property
    def spread(self) -> Node:
        sizes = Total(np.ones(self.shape.n))
        return Linear([Maximum(sizes), Maximum(Linear([sizes], [-1]))], [1, 1])

    @cached_property
    def expression(self) -> Node:  # type: ignore[override]
        beyond = Absolute(Linear([self.spread, Constant(1)], [1, -1]))
        return Linear([self.spread, beyond, Constant(1)], [0.5, 0.5, 0.5])

    def value(self, labels: Ints) -> int:
        sizes = totals(labels)
        return max(int(np.ptp(sizes[sizes > 0])), 1)

    def interval(self, shape: Shape) -> Interval:
        return 1, shape.n

    def at_most(self, limit: float) -> Rules:
        """The sizes are in one of the ranges that could hold all the points."""
        (n, least, most, spare), spread = self.shape, int(limit)
        counts = np.arange(least, min(most, n) + 1)
        # The smallest size is from `firsts` to `lasts`. A range that starts at the mean will do for
        # equal sizes too.
        lasts, largest = n // counts, -(-np.maximum(n - spare, counts) // counts)
        firsts = lasts if spread == 1 and not spare else np.maximum(largest - spread, 1)
        starts = {size for a, b in set(zip(firsts, lasts, strict=True)) for size in range(a, b + 1)}
        ranges = [SizeLimit.of(np.ones(n), size, size + spread) for size in sorted(starts)[::-1]]
        return Rules(alternatives(1, ranges))

    def below(self, value: float) -> Rules | None:
        return self.at_most(value - 1) if value > 1 else None


class SizeMiss(Threshold):
    """The sum of the squares of twice how far each size is outside a range, which is whole.

    The ends of the range are numbers, or else arrays by cluster, and then empty clusters count too.
    """

    name, whole, linear, tracked, bisected = "the miss of the shares", True, True, True, False

    def __init__(self, n: int, low: Any, high: Any) -> None:
        self.n, self.low, self.high, self.anonymous = n, low, high, not np.ndim(low)
        axis = Axis.SINGLE if self.anonymous else Axis.CLUSTERS
        self._sizes = sizes = Total(np.ones(n))
        gaps = [Absolute(Linear([sizes, Constant(end, axis)], [1, -1])) for end in (low, high)]
        squares = Square(Linear([*gaps, Constant(high - low, axis)], [1, 1, -1]))
        if self.anonymous:
            self.expression = Sum(squares)
        else:  # a sum passes over the empty clusters, so each starts from what it has when empty
            beyond = Sum(Linear([squares, Constant(4 * low**2, axis)], [1, -1]))
            self.expression = Linear([beyond, Constant(4 * low @ low)], [1, 1])

    @classmethod
    def of_shares(cls, shape: Shape, shares: Any) -> "SizeMiss":
        """For one share of the points that all clusters have, or for relative ones by cluster."""
        shares = shares / shares.sum() if np.ndim(shares) else shares
        placed = max(shape.n - shape.spare, 0)
        return cls(shape.n, np.floor(placed * shares + 1e-9), np.ceil(shape.n * shares - 1e-9))

    def parameters(self) -> tuple[Any, ...]:
        return self.n, self.low, self.high

    def value(self, labels: Ints) -> int:
        assert self.expression is not None
        return int(self.expression.value(labels))

    def interval(self, shape: Shape) -> Interval:
        return 0, 8 * self.n**2

    def at_most(self, limit: float) -> Rules:
        assert self.expression is not None
        slack, ones = math.isqrt(int(limit)) // 2, self._sizes.weights
        if self.anonymous:
            limits = [SizeLimit.of(ones, self.low - slack, self.high + slack)]
        else:
            ranges = enumerate(zip(self.low - slack, self.high + slack, strict=True))
            limits = [
                SizeLimit(exactly_between(Entry(self._sizes, c), a, b), [Load(ones, a, b, c)])
                for c, (a, b) in ranges
            ]
        exact = [Holds(at_most(self.expression, float(limit)))] if slack else []
        return Rules(*limits, *exact)

    def below(self, value: float) -> Rules | None:
        return self.at_most(value - 1) if value > 0 else None
