"""The nodes of an expression. Points are rows here, and every entry has a value."""

import enum
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust.expressions.affine import Affine
from satclust.native import Bools, Floats, Ints, ints, totals

Interval = tuple[float, float]


class Axis(enum.Enum):
    """What the entries of a node stand for."""

    SINGLE = "a single value"
    CLUSTERS = "an entry for each cluster"
    POINTS = "an entry for each point"
    LIST = "an entry for each item of a list"


class Shape(NamedTuple):
    """The number of points, the least and the most non-empty clusters, and the most outliers."""

    n: int
    least: int
    most: int
    spare: int


class Labelling:
    """Labels below `k`, with the values that nodes take under them.

    The entries of a node lie along the last axis of its values. A subclass may put several
    labellings along a first axis.
    """

    def __init__(self, labels: Ints, k: int) -> None:
        self.labels, self.k = labels, k
        self._known: dict[int, np.ndarray] = {}

    def of(self, node: "Node") -> np.ndarray:
        if id(node) not in self._known:
            self._known[id(node)] = self._evaluate(node)
        return self._known[id(node)]

    def _evaluate(self, node: "Node") -> np.ndarray:
        return node.values(self)

    @cached_property
    def occupied(self) -> Bools:
        return totals(self.labels, k=self.k) > 0


class Algebra:
    """Turns nodes into affine terms over variables. The linear form and the network are the two."""

    k: int
    shape: Shape

    def __init__(self) -> None:
        self._terms: dict[Node, Affine] = {}

    def term(self, node: "Node") -> Affine:
        """The node's entries. Equal nodes share their variables."""
        if node not in self._terms:
            self._terms[node] = self.truth(node) if node.boolean else node.build(self)
        return self._terms[node]

    def size(self, node: "Node") -> int:
        return self.k if node.axis is Axis.CLUSTERS else node.length

    def spread(self, node: "Node", size: int) -> Affine:
        """The node's entries, or its single value so many times."""
        term = self.term(node)
        if term.size < size and len(term.variables) > 1:
            term = self.variables(term)
        return term.repeated(size)

    @property
    def filled(self) -> bool:
        """Whether no cluster is empty."""
        return self.shape.least >= self.k

    def measure(self, node: Any) -> Affine:
        raise NotImplementedError

    def truth(self, node: "Node") -> Affine:
        """1 where a condition holds, and 0 elsewhere."""
        raise NotImplementedError

    def variables(self, x: Affine) -> Affine:
        """The same values, with one variable for each entry."""
        raise NotImplementedError

    def larger(self, a: Affine, b: Affine) -> Affine:
        raise NotImplementedError

    def maximum(self, x: Affine) -> Affine:
        """The greatest entry."""
        raise NotImplementedError

    def square(self, x: Affine) -> Affine:
        raise NotImplementedError

    def lookup(self, x: Affine, table: Floats) -> Affine:
        raise NotImplementedError

    def quotient(self, a: Affine, b: Affine, interval: Interval) -> Affine:
        """`a / b`, which lies in the interval, for whole `b`. It is anything where `b` is 0."""
        raise NotImplementedError

    def where(self, x: Affine, condition: "Node") -> Affine:
        """`x` where the condition holds, and 0 elsewhere."""
        raise NotImplementedError


class Node:
    """A vector that depends on the labels. Nodes never change, and compare by structure.

    Every trait is off by default, so a node that declares nothing is slow, and never wrong.
    """

    axis = Axis.SINGLE
    #: The number of entries, unless there is one for each cluster.
    length = 1
    operands: tuple["Node", ...] = ()
    #: What messages call it.
    name = "this value"
    #: Its entries are true or false; or else they are all whole numbers.
    boolean = whole = False
    #: The rounding error of its values, beyond a small part of the values themselves.
    rounding = 0.0
    #: It reads the labels of `rows` alone.
    local = False
    #: The clusters outside `named` are interchangeable.
    anonymous = False
    named: frozenset[int] = frozenset()
    #: Its clauses say only a part of it, and cuts say the rest.
    lazy = False
    #: It has a linear form; annealing can follow it; `values` takes several labellings at once.
    linear = tracked = vectorised = False

    def values(self, at: Labelling) -> np.ndarray:
        """The definition."""
        raise NotImplementedError

    def build(self, algebra: Algebra) -> Affine:
        """The same in the variables of an algebra."""
        return algebra.measure(self)

    def parameters(self) -> tuple[Any, ...]:
        """What tells it from other nodes of its class with the same operands."""
        return (id(self),)

    def interval(self, shape: Shape) -> Interval:
        """Bounds on every entry."""
        return (0, 1) if self.boolean else (-np.inf, np.inf)

    def total_interval(self, shape: Shape) -> Interval:
        """Bounds on the sum of the entries, without those of empty clusters."""
        low, high = self.interval(shape)
        counts = (shape.least, shape.most) if self.axis is Axis.CLUSTERS else (self.length,)
        return min(low * count for count in counts), max(high * count for count in counts)

    def magnitude(self, at: Labelling) -> Floats:
        """The size of the largest term in each entry, on which the tolerance is taken."""
        return np.abs(at.of(self), dtype=float)

    @property
    def symmetric(self) -> bool:
        """Whether all clusters are interchangeable."""
        return self.anonymous and not self.named

    @property
    def finest(self) -> float:
        """The size of the small numbers in it. A search resolves a part of that."""
        return min((each.finest for each in self.operands), default=np.inf)

    @property
    def rows(self) -> Ints:
        """The rows that it names one by one, with repeats."""
        return ints(np.concatenate([ints([]), *(each.rows for each in self.operands)]))

    def evaluate(self, labels: Ints) -> np.ndarray:
        """The entries for some labels."""
        return self.labelling(labels).of(self)

    def value(self, labels: Ints) -> float:
        """The single value for some labels."""
        return float(self.evaluate(labels)[0])

    def labelling(self, labels: Ints) -> Labelling:
        return Labelling(labels, max(int(labels.max()), *self.named, 0) + 1)

    def leaves(self) -> Iterator["Node"]:
        """Each node below that has no operands, once."""
        waiting, seen = [self], set[int]()
        while waiting:
            if id(node := waiting.pop()) not in seen:
                seen.add(id(node))
                waiting += node.operands
                if not node.operands:
                    yield node

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        plain = (
            _bytes(each) if isinstance(each, np.ndarray) else each for each in self.parameters()
        )
        key = type(self), self.operands, *plain
        return hash(key), key

    def __hash__(self) -> int:
        return hash(self._key[0])

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Node) and self._key == other._key)


class Operator(Node):
    """A node that is computed from others, and has the traits that all of them have."""

    vectorised = True

    def __init__(self, *operands: Node) -> None:
        self.operands = operands
        self.whole = self.local = self.anonymous = self.linear = self.tracked = True
        for each in operands:
            if each.axis is not Axis.SINGLE:
                self.axis, self.length = each.axis, each.length
            self.whole &= each.whole or each.boolean
            self.local &= each.local
            self.anonymous &= each.anonymous
            self.linear &= each.linear
            self.tracked &= each.tracked
            self.lazy |= each.lazy
            self.rounding = max(self.rounding, each.rounding)
        self.named = frozenset().union(*(each.named for each in operands))

    def parameters(self) -> tuple[Any, ...]:
        return ()


class ClusterMeasure(Node):
    """A measure whose entry for a cluster depends on the members of that cluster alone."""

    axis, anonymous = Axis.CLUSTERS, True
    #: The entry of an empty cluster.
    empty = 0.0
    #: The numbers by row that it reads, if any. Constructive methods sort the points by them.
    column: Any = None
    #: Whether it is lowest when rows that are near in that column share a cluster.
    likes_runs = False

    def track_slope(self, network: Any) -> Affine | None:
        """If few moves lower an entry: cells that fall as the entry comes nearer to falling."""
        return None


class Global(Node):
    """A single condition with a method of its own, and perhaps a decomposition."""

    boolean = True

    @property
    def expression(self) -> Node | None:
        """The same condition in terms of measures."""
        return None

    def decomposed(self, k: int) -> Node | None:
        """The expression, when labels are below k."""
        return self.expression


class Evaluated(Node):
    """A single value about which nothing is known but its definition, `value`."""

    def values(self, at: Labelling) -> Floats:
        return np.array([self.value(at.labels)], float)

    def value(self, labels: Ints) -> float:
        raise NotImplementedError


def smallest_size(*arrays: Any) -> float:
    """The size of the small numbers other than 0: their first percentile."""
    sizes = np.abs(np.concatenate([np.ravel(each) for each in arrays]))
    sizes = sizes[sizes > 0]
    return (
        float(np.partition(sizes, len(sizes) // 100)[len(sizes) // 100]) if len(sizes) else np.inf
    )


def _bytes(array: np.ndarray) -> Hashable:
    return array.shape, array.dtype.str, array.tobytes()
