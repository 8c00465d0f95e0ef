"""Arithmetic on nodes, and the folds that make a single value of a vector."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from satclust.errors import InputError
from satclust.expressions.affine import Affine
from satclust.expressions.node import (
    Algebra,
    Axis,
    ClusterMeasure,
    Interval,
    Labelling,
    Node,
    Operator,
    Shape,
    smallest_size,
)
from satclust.native import Bools, Floats, Ints, ints
from satclust.tolerance import add_up_exactly, net


class Constant(Node):
    """A number or a truth value, or one for each entry along an axis."""

    local = linear = tracked = vectorised = True

    def __init__(self, values: Any, axis: Axis = Axis.SINGLE) -> None:
        self.array, self.axis = np.array(values, ndmin=1), axis
        self.length, self.boolean = len(self.array), self.array.dtype == np.bool_
        self.array = self.array if self.boolean else self.array.astype(float)
        self.whole = self.boolean or add_up_exactly(self.array)
        self.anonymous = axis is not Axis.CLUSTERS

    def first(self, k: int) -> np.ndarray:
        """The entries, when labels are below k."""
        if self.axis is not Axis.CLUSTERS:
            return self.array
        if k > self.length:
            raise InputError(f"there is a label {k - 1}, but an array has {self.length} entries")
        return self.array[:k]

    def values(self, at: Labelling) -> np.ndarray:
        return self.first(at.k)

    def build(self, algebra: Algebra) -> Affine:
        return Affine.fixed(self.first(algebra.k))

    def parameters(self) -> tuple[Any, ...]:
        return self.array, self.axis

    def interval(self, shape: Shape) -> Interval:
        return float(self.array.min()), float(self.array.max())


class Occupied(ClusterMeasure):
    """Whether each cluster has a member."""

    boolean = linear = tracked = vectorised = True

    def values(self, at: Labelling) -> Bools:
        return at.occupied

    def parameters(self) -> tuple[Any, ...]:
        return ()


OCCUPIED = Occupied()


class Linear(Operator):
    """The sum of some nodes, each times a number."""

    def __init__(self, operands: Sequence[Node], factors: Sequence[float]) -> None:
        super().__init__(*operands)
        self.factors = tuple(map(float, factors))
        self.whole &= all(factor.is_integer() for factor in self.factors)
        self.rounding = sum(abs(factor) * each.rounding for factor, each in self._terms)

    @property
    def _terms(self) -> list[tuple[float, Node]]:
        return [term for term in zip(self.factors, self.operands, strict=True) if term[0]]

    def values(self, at: Labelling) -> Floats:
        terms = [factor * at.of(each) for factor, each in self._terms]
        if len(terms) > 2 and all(term.shape == (1,) for term in terms):
            return np.array([net(np.concatenate(terms))])
        with np.errstate(invalid="ignore"):
            return sum(terms, np.zeros(at.k if self.axis is Axis.CLUSTERS else self.length))

    def magnitude(self, at: Labelling) -> Floats:
        largest = np.zeros(1)
        for factor, each in self._terms:
            largest = np.maximum(largest, abs(factor) * each.magnitude(at))
        return largest

    def build(self, algebra: Algebra) -> Affine:
        size = algebra.size(self)
        terms = [algebra.spread(each, size) * factor for factor, each in self._terms]
        return Affine.sum([Affine.fixed(np.zeros(size)), *terms])

    def parameters(self) -> tuple[Any, ...]:
        return self.factors

    def interval(self, shape: Shape) -> Interval:
        low, high = _weighted([(factor, each.interval(shape)) for factor, each in self._terms])
        return (max(low, 0), high) if len(self.operands) == 2 and _is_range(self) else (low, high)

    def total_interval(self, shape: Shape) -> Interval:
        counts = (shape.least, shape.most) if self.axis is Axis.CLUSTERS else (self.length,)

        def total(each: Node) -> Interval:
            if each.axis is not Axis.SINGLE:
                return each.total_interval(shape)
            ends = np.outer(each.interval(shape), counts)
            return float(ends.min()), float(ends.max())

        return _weighted([(factor, total(each)) for factor, each in self._terms])

    @property
    def finest(self) -> float:
        return min((abs(factor) * each.finest for factor, each in self._terms), default=np.inf)


class Terms(NamedTuple):
    """A node as a weighted sum of nodes that are no sums, and a constant.

    `largest` is the size of the largest number that went into that constant, by entry.
    """

    weighted: list[tuple[float, Node]]
    offset: Any
    largest: Any

    @classmethod
    def of(cls, node: Node, factor: float = 1.0) -> "Terms":
        if isinstance(node, Constant):
            values = factor * (float(node.array[0]) if node.axis is Axis.SINGLE else node.array)
            return cls([], values, abs(values))
        if not isinstance(node, Linear):
            return cls([(factor, node)], 0.0, 0.0)
        weighted, offset, largest = [], 0.0, 0.0
        for own, each in node._terms:
            inner = cls.of(each, factor * own)
            weighted += inner.weighted
            offset, largest = offset + inner.offset, np.maximum(largest, inner.largest)
        return cls(weighted, offset, largest)


def weighted_sum(terms: Sequence[tuple[float, Node]]) -> Node:
    if len(terms) == 1 and terms[0][0] == 1:
        return terms[0][1]
    return Linear([node for _, node in terms], [factor for factor, _ in terms])


class Scaled(Operator):
    """A node times a constant for each entry."""

    def __init__(self, operand: Node, factors: Constant) -> None:
        super().__init__(operand, factors)
        self.operand, self.factors = operand, factors
        self.rounding *= float(np.abs(factors.array).max())

    def values(self, at: Labelling) -> Floats:
        return at.of(self.operand) * at.of(self.factors).astype(float)

    def magnitude(self, at: Labelling) -> Floats:
        return self.operand.magnitude(at) * self.factors.magnitude(at)

    def build(self, algebra: Algebra) -> Affine:
        return algebra.spread(self.operand, algebra.size(self)) * self.factors.first(algebra.k)

    def interval(self, shape: Shape) -> Interval:
        products = np.nan_to_num(
            np.outer(self.operand.interval(shape), self.factors.interval(shape))
        )
        return float(products.min()), float(products.max())

    def total_interval(self, shape: Shape) -> Interval:
        if self.operand != OCCUPIED or self.factors.axis is not Axis.CLUSTERS:
            return super().total_interval(shape)
        ranked, counts = np.sort(self.factors.array), slice(shape.least - 1, shape.most)
        slack = 0.0 if self.whole else 1e-12 * np.abs(ranked).sum()
        return ranked.cumsum()[counts].min() - slack, ranked[::-1].cumsum()[counts].max() + slack

    @property
    def finest(self) -> float:
        return self.operand.finest * smallest_size(self.factors.array)


class Absolute(Operator):
    def values(self, at: Labelling) -> Floats:
        return np.abs(at.of(self.operands[0]), dtype=float)

    def magnitude(self, at: Labelling) -> Floats:
        return self.operands[0].magnitude(at)

    def build(self, algebra: Algebra) -> Affine:
        x = algebra.term(self.operands[0])
        return algebra.larger(x, -x)

    def interval(self, shape: Shape) -> Interval:
        return _absolute(self.operands[0].interval(shape))

    def total_interval(self, shape: Shape) -> Interval:
        low, high = super().total_interval(shape)
        return max(low, _absolute(self.operands[0].total_interval(shape))[0]), high


class Positive(Operator):
    """The operand, or 0 where that is less."""

    def values(self, at: Labelling) -> Floats:
        return np.maximum(at.of(self.operands[0]), 0.0)

    def magnitude(self, at: Labelling) -> Floats:
        return self.operands[0].magnitude(at)

    def build(self, algebra: Algebra) -> Affine:
        x = algebra.term(self.operands[0])
        return algebra.larger(x, x * 0)

    def interval(self, shape: Shape) -> Interval:
        low, high = self.operands[0].interval(shape)
        return max(low, 0.0), max(high, 0.0)


class Square(Operator):
    def values(self, at: Labelling) -> Floats:
        return np.square(at.of(self.operands[0]), dtype=float)

    def magnitude(self, at: Labelling) -> Floats:
        return np.abs(at.of(self.operands[0]), dtype=float) * self.operands[0].magnitude(at)

    def build(self, algebra: Algebra) -> Affine:
        return algebra.square(algebra.term(self.operands[0]))

    def interval(self, shape: Shape) -> Interval:
        low, high = _absolute(self.operands[0].interval(shape))
        return low * low, high * high

    def total_interval(self, shape: Shape) -> Interval:
        """The sum of the squares is least when the entries are as even as can be."""
        (low, high), operand = super().total_interval(shape), self.operands[0]
        total = _absolute(operand.total_interval(shape))[0]
        count = shape.most if self.axis is Axis.CLUSTERS else self.length
        if operand.whole and total < 2**26:
            each, more = divmod(math.ceil(total), count)
            return max(low, count * each**2 + more * (2 * each + 1)), high
        return max(low, total * total / count * (1 - 1e-12)), high


class Lookup(Operator):
    """`table[operand]`. An index outside the table takes its nearer end."""

    def __init__(self, operand: Node, table: Floats) -> None:
        super().__init__(operand)
        self.table, self.whole, self.rounding = table, add_up_exactly(table), 0.0

    def values(self, at: Labelling) -> Floats:
        return self.table.take(at.of(self.operands[0]).astype(np.int64), mode="clip")

    def build(self, algebra: Algebra) -> Affine:
        return algebra.lookup(algebra.term(self.operands[0]), self.table)

    def parameters(self) -> tuple[Any, ...]:
        return (self.table,)

    def interval(self, shape: Shape) -> Interval:
        return float(self.table.min()), float(self.table.max())

    @property
    def finest(self) -> float:
        return smallest_size(self.table)


class Quotient(Operator):
    """A total over a count, which lies within `limits`. Where the count is 0 it means nothing."""

    def __init__(self, total: Node, count: Node, limits: Interval) -> None:
        super().__init__(total, count)
        self.whole, self.limits = False, limits

    def values(self, at: Labelling) -> Floats:
        total, count = map(at.of, self.operands)
        return total / np.maximum(count, 1)

    def build(self, algebra: Algebra) -> Affine:
        total, count = map(algebra.term, self.operands)
        return algebra.quotient(total, count, self.limits)

    def interval(self, shape: Shape) -> Interval:
        return self.limits


class Where(Operator):
    """The operand where a condition holds, and 0 elsewhere."""

    def __init__(self, operand: Node, condition: Node) -> None:
        super().__init__(operand, condition)
        self.operand, self.condition = operand, condition

    def values(self, at: Labelling) -> Floats:
        return np.where(at.of(self.condition), at.of(self.operand), 0.0)

    def magnitude(self, at: Labelling) -> Floats:
        return np.where(at.of(self.condition), self.operand.magnitude(at), 0.0)

    def build(self, algebra: Algebra) -> Affine:
        x = algebra.spread(self.operand, algebra.size(self))
        if isinstance(self.condition, Constant):
            return x * self.condition.first(algebra.k).astype(float)
        return algebra.where(x, self.condition)

    def interval(self, shape: Shape) -> Interval:
        low, high = self.operand.interval(shape)
        return min(low, 0), max(high, 0)


class Fold(Operator):
    """A single value from the entries of a vector. It passes over empty clusters."""

    def __init__(self, operand: Node, *others: Node) -> None:
        super().__init__(operand, *others)
        self.operand, self.axis, self.length = operand, Axis.SINGLE, 1
        self.by_cluster = operand.axis is Axis.CLUSTERS
        self.local &= not self.by_cluster

    def _counted(self, at: Labelling) -> Any:
        return at.occupied if self.by_cluster else True

    def magnitude(self, at: Labelling) -> Floats:
        entries = np.where(self._counted(at), self.operand.magnitude(at), 0)
        return np.maximum(entries.max(axis=-1, keepdims=True), super().magnitude(at))


class Sum(Fold):
    def values(self, at: Labelling) -> Floats:
        entries = np.where(self._counted(at), at.of(self.operand), 0.0)
        return np.array([net(entries)]) if entries.ndim == 1 else entries.sum(-1, keepdims=True)

    def build(self, algebra: Algebra) -> Affine:
        x = algebra.term(self.operand)
        if self.by_cluster and not algebra.filled:
            empty = when_empty(self.operand, algebra.k)
            if empty is None:
                x = algebra.where(x, OCCUPIED)
            elif empty.any():
                x += (algebra.term(OCCUPIED) - 1) * empty.astype(float)
        return x.total()

    def interval(self, shape: Shape) -> Interval:
        return self.operand.total_interval(shape)


class Maximum(Fold):
    """The greatest of the entries that are `present`, by default all; 0 if there is none."""

    def __init__(self, operand: Node, present: Node | None = None) -> None:
        super().__init__(operand, *([] if present is None else [present]))
        self.present = present

    def _counted(self, at: Labelling) -> Any:
        counted = super()._counted(at)
        return counted if self.present is None else counted & at.of(self.present)

    def values(self, at: Labelling) -> Floats:
        entries, counted = np.broadcast_arrays(at.of(self.operand), self._counted(at))
        greatest = np.where(counted, entries, -np.inf).max(axis=-1, keepdims=True)
        return np.where(counted.any(axis=-1, keepdims=True), greatest, 0.0)

    def entries(self, labels: Ints) -> Floats:
        """Those that it takes the greatest of."""
        at = self.labelling(labels)
        entries, counted = np.broadcast_arrays(at.of(self.operand), self._counted(at))
        return entries[counted].astype(float)

    def masked(self, algebra: Algebra, x: Affine) -> Affine:
        """`x`, with 0 for each entry that the fold passes over."""
        if self.by_cluster and not algebra.filled:
            x = algebra.where(x, OCCUPIED)
        return x if self.present is None else algebra.where(x, self.present)

    def build(self, algebra: Algebra) -> Affine:
        x = algebra.term(self.operand)
        if self.present is None and (algebra.filled or not self.by_cluster):
            return algebra.maximum(x)
        low = self.operand.interval(algebra.shape)[0]
        greatest = algebra.maximum(self.masked(algebra, x - low))
        if self.present is None or not low:
            return greatest + low
        ones = Affine.fixed(np.ones(x.size))
        return greatest + algebra.maximum(self.masked(algebra, ones)) * low

    def interval(self, shape: Shape) -> Interval:
        low, high = self.operand.interval(shape)
        if self.present is not None:
            return min(low, 0), max(high, 0)
        if self.by_cluster and np.isfinite(total := self.operand.total_interval(shape)[0]):
            mean = total / (shape.most if total > 0 else shape.least)
            low = max(low, math.ceil(mean) if self.whole else mean)
        return low, high


class Entry(Operator):
    """One entry of a vector."""

    def __init__(self, operand: Node, index: int) -> None:
        super().__init__(operand)
        self.operand, self.index, self.boolean = operand, index, operand.boolean
        self.axis, self.length = Axis.SINGLE, 1
        if operand.axis is Axis.CLUSTERS:
            self.named |= {index}

    def values(self, at: Labelling) -> np.ndarray:
        return at.of(self.operand)[..., self.index : self.index + 1]

    def magnitude(self, at: Labelling) -> Floats:
        sizes = self.operand.magnitude(at)
        return sizes if sizes.shape[-1] == 1 else sizes[..., self.index : self.index + 1]

    def build(self, algebra: Algebra) -> Affine:
        if self.index >= algebra.size(self.operand):  # a cluster past the last one is empty
            return Affine.fixed(self.evaluate(np.full(algebra.shape.n, -1, np.int32)))
        return algebra.term(self.operand).take([self.index])

    def parameters(self) -> tuple[Any, ...]:
        return (self.index,)

    def interval(self, shape: Shape) -> Interval:
        return self.operand.interval(shape)


class _AllEmpty(Labelling):
    def _evaluate(self, node: Node) -> np.ndarray:
        if isinstance(node, ClusterMeasure):
            return np.full(self.k, node.empty, np.bool_ if node.boolean else float)
        return node.values(self)


def when_empty(node: Node, k: int) -> np.ndarray | None:
    """The entries of k empty clusters; None if those depend on the other clusters."""
    return _AllEmpty(_NO_LABELS, k).of(node) if _separable(node) else None


_NO_LABELS: Ints = ints([])


def _separable(node: Node) -> bool:
    if isinstance(node, Constant | ClusterMeasure):
        return True
    if isinstance(node, Quotient):
        return False
    return node.axis is Axis.CLUSTERS and all(map(_separable, node.operands))


def _is_range(node: Node) -> bool:
    """Whether it is a multiple of the greatest entry of some vector less the least."""
    terms, offset, _ = Terms.of(node)
    if len(terms) != 2 or np.any(offset) or not terms[0][0] == terms[1][0] > 0:
        return False
    (_, first), (_, second) = terms
    if not (isinstance(first, Maximum) and isinstance(second, Maximum)):
        return False
    orders = (first.operand, second.operand), (second.operand, first.operand)
    return first.present == second.present and any(b == Linear([a], [-1]) for a, b in orders)


def _weighted(intervals: Sequence[tuple[float, Interval]]) -> Interval:
    ends = [sorted([factor * low, factor * high]) for factor, (low, high) in intervals]
    return sum(low for low, _ in ends), sum(high for _, high in ends)


def _absolute(interval: Interval) -> Interval:
    low, high = interval
    return max(low, -high, 0), max(-low, high)
