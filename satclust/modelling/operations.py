"""What each operation of the language compiles to, and how it is printed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from satclust.data.inputs import MAX_AMOUNT
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.expressions.conditions import FALSE, all_of, at_most, every, negation
from satclust.expressions.node import Axis, Node
from satclust.expressions.operators import (
    OCCUPIED,
    Absolute,
    Constant,
    Linear,
    Lookup,
    Scaled,
    Square,
)
from satclust.modelling.arguments import Column, Numbers, Points
from satclust.modelling.compiled import Compiled, compared

F = TypeVar("F", bound=Callable[..., Compiled])
GIVEN = "per_cluster", "per_point"
COMPARISONS = "<=", ">=", "==", "!=", "<", ">", "between"
# How tightly printed forms bind, as in Python.
_COMPARISON, _LOGIC, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(7)


class Leaf(NamedTuple):
    """A measure. `compile` takes the points, whether it is folded, and then its arguments.

    `words` is what sentences call it, around its arguments; and `alone`, if it was given none.
    """

    compile: Callable[..., Compiled]
    axis: Axis
    words: str
    alone: str
    symmetric: bool


class Operation(NamedTuple):
    """`compile` takes the points and the operands. A `single` one makes a vector a single value."""

    compile: Callable[..., Compiled]
    template: str
    binding: int = _ATOM
    single: bool = False


LEAVES: dict[str, Leaf] = {}


def defines(
    name: str, axis: Axis, words: str, alone: str = "", symmetric: bool = True
) -> Callable[[F], F]:
    """Make a function the way that the measure of that name is compiled."""

    def register(function: F) -> F:
        LEAVES[name] = Leaf(function, axis, words, alone or words, symmetric)
        return function

    return register


def _constant(data: Data, operand: Any) -> Compiled:
    """Any operand as nodes. An infinite entry of an array becomes one that nothing reaches."""
    if isinstance(operand, Compiled):
        return operand
    if isinstance(operand, Numbers):
        return Compiled(Constant(operand.values.clip(-MAX_AMOUNT, MAX_AMOUNT), Axis.CLUSTERS))
    if isinstance(operand, Column):
        return Compiled(Constant(operand.by_row(data).clip(-MAX_AMOUNT, MAX_AMOUNT), Axis.POINTS))
    return Compiled(Constant(float(operand)))


@defines("per_cluster", Axis.CLUSTERS, "{}", symmetric=False)
@defines("per_point", Axis.POINTS, "{}")
def _given(data: Data, folded: bool, values: Column | Numbers) -> Compiled:
    """Constants as a measure, so that a condition on them can stand in logic."""
    return _constant(data, values)


def _linear(first: int, others: int, data: Data, *operands: Any) -> Compiled:
    terms = [_constant(data, each) for each in operands]
    factors = [first] + [others] * (len(terms) - 1)
    return Compiled.measure(Linear([each.value for each in terms], factors), *terms)


def _scaled(power: int, data: Data, first: Any, second: Any) -> Compiled:
    operand, factor = (first, second) if isinstance(first, Compiled) else (second, first)
    constant: Any = _constant(data, factor).value
    if constant.axis is Axis.SINGLE:
        return Compiled.measure(Linear([operand.value], constant.array**power), operand)
    factors = Constant(constant.array**power, constant.axis)
    return Compiled.measure(Scaled(operand.value, factors), operand)


def _applied(kind: Callable[[Node], Node], data: Data, operand: Compiled) -> Compiled:
    return Compiled.measure(kind(operand.value), operand)


def _mapped(data: Data, operand: Compiled, table: Numbers) -> Compiled:
    if not (operand.value.whole or operand.value.boolean):
        raise InputError("map needs a measure of whole numbers, such as a count")
    return Compiled.measure(Lookup(operand.value, table.values), operand)


def _at_most(left: Node, right: Node) -> Node:
    """`count() >= 1` is recognised, so that its sum is the number of clusters."""
    for constant, counted, limit in (left, right, 1), (right, left, 0):
        if isinstance(constant, Constant) and constant.axis is Axis.SINGLE:
            number = float(constant.array[0])
            if np.isinf(number):
                return at_most(*((number, right) if limit else (left, number)))
            if number == limit and getattr(counted, "counts_everyone", False):
                return OCCUPIED if limit else negation(OCCUPIED)
    return compared(left, right)


def _comparison(symbol: str, data: Data, *operands: Any) -> Compiled:
    terms = [_constant(data, each) for each in operands]
    value, *limits = (each.value for each in terms)
    if symbol in ("<=", ">"):
        node = _at_most(value, limits[0])
    elif symbol in (">=", "<"):
        node = _at_most(limits[0], value)
    else:
        node = all_of(_at_most(limits[0], value), _at_most(value, limits[-1]))
    return Compiled.condition(negation(node) if symbol in ("<", ">", "!=") else node, *terms)


def _entry(data: Data, operand: Compiled, index: int | str | Points) -> Compiled:
    if not isinstance(index, Points):
        return operand.entry(data.cluster(index))
    if not index.points:  # the point has been removed
        return Compiled.condition(FALSE, Compiled(FALSE, FALSE))
    return operand.entry(int(index.rows(data)[0]))


def _fold(fold: Callable[[Compiled], Node], data: Data, operand: Compiled) -> Compiled:
    node = fold(operand)
    return Compiled.condition(node) if node.boolean else Compiled(node)


def _any(operand: Compiled) -> Node:
    return negation(every(negation(operand.in_domain().value)))


OPERATIONS = {
    "+": Operation(partial(_linear, 1, 1), " + ", _SUM),
    "-": Operation(partial(_linear, 1, -1), " - ", _SUM),
    "*": Operation(partial(_scaled, 1), " * ", _PRODUCT),
    "/": Operation(partial(_scaled, -1), " / ", _PRODUCT),
    "negative": Operation(partial(_linear, -1, 0), "-{}", _SIGN),
    "square": Operation(partial(_applied, Square), "{} ** 2", _POWER),
    "abs": Operation(partial(_applied, Absolute), "abs({})"),
    "map": Operation(_mapped, "{}.map({})"),
    **{x: Operation(partial(_comparison, x), f" {x} ", _COMPARISON) for x in COMPARISONS[:-1]},
    "between": Operation(partial(_comparison, "between"), "{}.between({}, {})"),
    "sum": Operation(partial(_fold, Compiled.sum), "{}.sum()", single=True),
    "max": Operation(partial(_fold, partial(Compiled.maximum, sign=1)), "{}.max()", single=True),
    "min": Operation(partial(_fold, partial(Compiled.maximum, sign=-1)), "{}.min()", single=True),
    "all": Operation(partial(_fold, Compiled.all), "{}.all()", single=True),
    "any": Operation(partial(_fold, _any), "{}.any()", single=True),
    "entry": Operation(_entry, "{}[{}]", single=True),
}


def show(name: str, operands: Sequence[Any]) -> str:
    """An operation as it is written in Python."""
    if name in LEAVES:
        return f"{name}({', '.join(map(repr, operands))})"
    _, template, binding, _ = OPERATIONS[name]
    if "{}" not in template:
        first = bracketed(operands[0], max(binding, _LOGIC))
        return template.join([first, *(bracketed(each, binding + 1) for each in operands[1:])])
    first = repr(operands[0]) if name == "abs" else bracketed(operands[0], _ATOM)
    if name == "entry" and isinstance(operands[1], Points):
        return template.format(first, ", ".join(map(repr, operands[1].points)) or "<removed>")
    return template.format(first, *map(repr, operands[1:]))


def bracketed(operand: Any, least: int = _SUM) -> str:
    """An operand as text, in brackets if it binds less tightly than that."""
    known = OPERATIONS.get(getattr(operand, "operation", ""))
    binding = known.binding if known else _ATOM
    if getattr(operand, "_infix", False):
        binding = _LOGIC
    elif getattr(operand, "_prefix", False):
        binding = _SIGN
    return f"({operand!r})" if binding < least else repr(operand)
