"""Nodes that are true or false: comparisons, and logic on them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from satclust.expressions.node import Axis, Labelling, Node, Operator, Shape
from satclust.expressions.operators import Constant, Fold, Linear, Terms
from satclust.native import Bools, Floats, ints
from satclust.tolerance import margins

TRUE, FALSE = Constant(True), Constant(False)


class Comparison(Operator):
    """`left <= right`, within the tolerance on the largest term or else within a given one."""

    boolean = True

    def __init__(self, left: Node, right: Node, tolerance: float | None = None) -> None:
        self.gap = Linear([left, right], [1, -1])
        super().__init__(self.gap)
        self.tolerance, self.rounding = 0.0 if self.gap.whole else tolerance, 0.0

    def values(self, at: Labelling) -> Bools:
        if self.tolerance is not None:
            return at.of(self.gap) <= self.tolerance
        return at.of(self.gap) <= margins(self.gap.magnitude(at)) + self.gap.rounding

    def parameters(self) -> tuple[Any, ...]:
        return (self.tolerance,)

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(self.gap)

    def least_tolerance(self, k: int) -> Any:
        """The tolerance that the constants give, by entry. It is all of it for a single measure."""
        if self.tolerance is not None:
            return self.tolerance
        found = margins(self.terms.largest) + self.gap.rounding
        return found[:k] if np.ndim(found) and self.axis is Axis.CLUSTERS else found

    def most_tolerance(self, shape: Shape, k: int) -> Any:
        """The tolerance under any labels is at most this."""
        terms = self.terms.weighted
        if self.tolerance is not None or (len(terms) == 1 and not terms[0][1].operands):
            return self.least_tolerance(k)
        largest = self.gap.magnitude(_Extremes(shape, max(k, *self.named, 0) + 1)).max()
        return np.maximum(margins(largest) + self.gap.rounding, self.least_tolerance(k))


class _Extremes(Labelling):
    """Every node takes the greatest size that it can have."""

    def __init__(self, shape: Shape, k: int) -> None:
        super().__init__(ints([]), k)
        self.shape, self.occupied = shape, np.ones(k, np.bool_)

    def _evaluate(self, node: Node) -> Floats:
        size = self.k if node.axis is Axis.CLUSTERS else node.length
        largest = np.abs(node.interval(self.shape)).max()
        return np.ones(size, np.bool_) if node.boolean else np.full(size, largest)


class Not(Operator):
    boolean = True

    def values(self, at: Labelling) -> Bools:
        return ~at.of(self.operands[0])


class Enough(Operator):
    """At least `count` of the operands hold, entry by entry."""

    boolean = True

    def __init__(self, count: int, operands: Sequence[Node]) -> None:
        super().__init__(*operands)
        self.count = count

    def values(self, at: Labelling) -> Bools:
        return sum(map(at.of, self.operands), np.zeros(1, np.int32)) >= self.count

    def needed(self, sense: bool) -> int:
        """How many operands must have a truth value, for this to have it."""
        return self.count if sense else len(self.operands) - self.count + 1

    def parameters(self) -> tuple[Any, ...]:
        return (self.count,)


class Every(Fold):
    """Each entry of a condition holds."""

    boolean = True

    def values(self, at: Labelling) -> Bools:
        return (at.of(self.operand) | np.logical_not(self._counted(at))).all(-1, keepdims=True)

    def magnitude(self, at: Labelling) -> Floats:
        return np.ones(1)


def at_most(left: Node | float, right: Node | float) -> Node:
    """`left <= right`. An infinite limit settles it."""
    if isinstance(right, float) and np.isinf(right):
        return TRUE if right > 0 else FALSE
    if isinstance(left, float) and np.isinf(left):
        return TRUE if left < 0 else FALSE
    first, second = (each if isinstance(each, Node) else Constant(each) for each in (left, right))
    return Comparison(first, second)


def between(node: Node, low: float, high: float) -> Node:
    return all_of(at_most(float(low), node), at_most(node, float(high)))


def negation(node: Node) -> Node:
    if isinstance(node, Constant):
        return (
            _SINGLE[not node.array[0]]
            if node.axis is Axis.SINGLE
            else Constant(~node.array, node.axis)
        )
    return node.operands[0] if isinstance(node, Not) else Not(node)


_SINGLE = {True: TRUE, False: FALSE}


def enough(count: int, operands: Sequence[Node]) -> Node:
    """`Enough`, without the operands that are known to be true or false."""
    left = [each for each in operands if each is not TRUE and each is not FALSE]
    count -= sum(each is TRUE for each in operands)
    if not 0 < count <= len(left):
        return _SINGLE[count <= 0]
    return left[0] if len(left) == 1 else Enough(count, left)


def all_of(*operands: Node) -> Node:
    return enough(len(operands), operands)


def any_of(*operands: Node) -> Node:
    return enough(1, operands)


def every(node: Node) -> Node:
    return node if node.axis is Axis.SINGLE else Every(node)


def exactly_between(node: Node, low: float, high: float) -> Node:
    """`between` with no tolerance."""
    sides = [Comparison(Constant(low), node, 0.0)] if low > -np.inf else []
    return all_of(*sides, *([Comparison(node, Constant(high), 0.0)] if high < np.inf else []))
