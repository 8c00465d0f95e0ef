"""What an expression compiles to: nodes for its values, and for where it has any."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np

from satclust.data.points import Data
from satclust.expressions.conditions import (
    TRUE,
    Comparison,
    Enough,
    all_of,
    any_of,
    enough,
    every,
    negation,
)
from satclust.expressions.node import Axis, Global, Labelling, Node
from satclust.expressions.operators import (
    Constant,
    Entry,
    Linear,
    Maximum,
    Sum,
    Terms,
    Where,
    weighted_sum,
)
from satclust.modelling.constraint import Constraint, holds
from satclust.native import Bools


class Context(Protocol):
    """Gives the node for an ordinary constraint inside an expression."""

    @property
    def data(self) -> Data: ...

    def compiled(self, constraint: Constraint) -> Node: ...


class Definitions(NamedTuple):
    """The context for evaluating, in which a constraint is judged by its own `violations`."""

    data: Data

    def compiled(self, constraint: Constraint) -> Node:
        return _ByDefinition(constraint, self.data)


class _ByDefinition(Global):
    def __init__(self, constraint: Constraint, data: Data) -> None:
        self.constraint, self.data = constraint, data

    def values(self, at: Labelling) -> Bools:
        return np.array([holds(self.constraint, self.data, at.labels)])


class Compiled(NamedTuple):
    """A measure or a condition. An entry with no value is neither true nor false (Kleene's logic).

    Attributes
    ----------
    value
        For a measure, its entries, which mean nothing where they are not `defined`. For a
        condition, where it is true.
    unbroken
        For a condition, where it is not false.
    domain
        For `mates`, the points that have an entry. The others have the value 0, for combining.
    """

    value: Node
    defined: Node = TRUE
    unbroken: Node = TRUE
    domain: Bools | None = None

    @classmethod
    def condition(cls, node: Node, *operands: "Compiled") -> "Compiled":
        """A condition that has a value wherever all its operands have one."""
        defined, domain = _common(operands)
        node = by_entry(node, [each.value for each in operands])
        return cls(all_of(defined, node), defined, any_of(negation(defined), node), domain)

    @classmethod
    def measure(cls, node: Node, *operands: "Compiled") -> "Compiled":
        defined, domain = _common(operands)
        return cls(node, defined, TRUE, domain)

    @classmethod
    def enough(cls, count: int, operands: Sequence["Compiled"]) -> "Compiled":
        """At least so many conditions hold. If that is all, each is for its own points alone."""
        if count == len(operands) and len({_key(each.domain) for each in operands}) > 1:
            operands = [each.in_domain() for each in operands]
        true, (defined, domain) = enough(count, [x.value for x in operands]), _common(operands)
        true = by_entry(true, [each.value for each in operands])
        if defined is TRUE:
            return cls(true, TRUE, true, domain)
        unbroken = by_entry(enough(count, [each.unbroken for each in operands]), [true])
        return cls(true, any_of(true, negation(unbroken)), unbroken, domain)

    def negated(self) -> "Compiled":
        if self.defined is TRUE:
            return self._replace(value=(node := negation(self.value)), unbroken=node)
        return self._replace(value=negation(self.unbroken), unbroken=negation(self.value))

    def in_domain(self) -> "Compiled":
        """The same, with no value outside the domain."""
        if self.domain is None or self.domain.all():
            return self._replace(domain=None)
        inside = Constant(self.domain, Axis.POINTS)
        value = all_of(inside, self.value) if self.value.boolean else self.value
        return Compiled(
            value, all_of(inside, self.defined), any_of(negation(inside), self.unbroken)
        )

    def all(self) -> Node:
        """The single condition that a model's list makes of it."""
        return every(self.in_domain().unbroken)

    def failures(self) -> Node:
        """The entries that are false."""
        return negation(self.in_domain().unbroken)

    def number(self) -> Node:
        """The entries, with 0 for one that has no value."""
        own = self.in_domain()
        return (
            own.value if own.defined is TRUE or own.value.boolean else Where(own.value, own.defined)
        )

    def sum(self) -> Node:
        """Measures that have a sum of their own are recognised, since some methods need that."""
        if self.value.axis is Axis.SINGLE:
            return self.number()
        terms, offset, _ = Terms.of(self.value)
        plain = len(terms) == 1 or self.defined is TRUE
        if plain and not np.any(offset) and all(hasattr(node, "summed") for _, node in terms):
            return weighted_sum([(factor, node.summed()) for factor, node in terms])  # type: ignore[attr-defined]
        return Sum(self.number())

    def maximum(self, sign: int) -> Node:
        """The greatest entry or, with a sign of -1, the least."""
        if self.value.axis is Axis.SINGLE:
            return self.number()
        own = self.in_domain()
        present = None if own.defined is TRUE else own.defined
        return weighted_sum([(sign, Maximum(weighted_sum([(sign, own.value)]), present))])

    def entry(self, index: int) -> "Compiled":
        own = self.in_domain()
        nodes = (x if x.axis is Axis.SINGLE else Entry(x, index) for x in own[:3])
        value, defined, unbroken = nodes
        return Compiled(value, defined, value if value.boolean and defined is TRUE else unbroken)


def compared(left: Node, right: Node, tolerance: float | None = None) -> Node:
    """`left <= right`. A limit on a maximum becomes one on each entry, which is easier to solve."""
    terms, offset, _ = Terms.of(Linear([left, right], [1, -1]))
    if len(terms) == 1 and not np.ndim(offset):
        factor, node = terms[0]
        if isinstance(node, Maximum) and node.present is None and factor > 0:
            entries = weighted_sum([(factor, node.operand)])
            return every(Comparison(entries, Constant(-offset), tolerance))
    return Comparison(left, right, tolerance)


def by_entry(condition: Node, operands: Sequence[Node]) -> Node:
    """A condition that has been simplified to a single one, with its operands' entries again."""
    vectors = [each for each in operands if each.axis is not Axis.SINGLE]
    if condition.axis is not Axis.SINGLE or not vectors:
        return condition
    return Enough(1, [condition, Comparison(Constant(1), Linear(vectors[:1], [0]))])


def _common(operands: Sequence[Compiled]) -> tuple[Node, Bools | None]:
    domains = [each.domain for each in operands if each.domain is not None]
    defined = all_of(*{id(each.defined): each.defined for each in operands}.values())
    return defined, reduce(np.logical_or, domains) if domains else None


def _key(domain: Bools | None) -> bytes | None:
    return None if domain is None else domain.tobytes()
