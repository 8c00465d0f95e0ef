"""Known values in the forms that measures and conditions take."""

from typing import Any

import numpy as np

import satclust as sc
from satclust.cli.text.known import Cells, Known, as_amounts
from satclust.errors import InputError
from satclust.expressions.node import Axis
from satclust.modelling.arguments import Column, Numbers, checked_numbers


def is_stated(value: Any) -> bool:
    """Whether it depends on the labels."""
    return isinstance(value, sc.Measure | sc.Constraint)


def is_known(value: Any) -> bool:
    return isinstance(value, Known | Cells)


def known_numbers(value: Any) -> Known:
    if is_stated(value):
        raise InputError("This takes a column, and not a measure or a rule.")
    if isinstance(value, list):
        raise InputError("A list cannot stand here.")
    return as_amounts(value)


def as_truths(value: Any) -> Known:
    if isinstance(value, Cells):
        return value.truths()
    if isinstance(value, Known) and value.is_truth:
        return value
    raise InputError("A comparison of columns is needed here, as in sex == 'F' or score >= 50.")


def name_of(known: Known) -> str:
    """Its text, to stand alone between brackets."""
    bracketed = known.text.startswith("(") and known.text.endswith(")")
    return known.text[1:-1] if bracketed else known.text


def as_measure(known: Known) -> sc.Measure:
    """A measure with the same entries under any labels or, if it has both axes, those chosen."""
    values, name = checked_numbers(known.complete(), known.text), name_of(known)
    if known.by_point and known.by_cluster:
        return sc.chosen(values, name=name)
    if known.by_point:
        return sc.Measure("per_point", (Column(values[:, 0], name),))
    return sc.Measure("per_cluster", (Numbers(values[0], name),))


def as_condition(value: Any) -> sc.Constraint:
    if isinstance(value, sc.Constraint):
        return value
    if isinstance(value, sc.Measure) or not is_known(value):
        raise InputError("A condition is needed here. Compare it with something, as in >= 1.")
    truths = as_truths(value)
    if truths.is_single:
        return sc.Condition("==", (1, int(truths.number())))
    return as_measure(truths) >= 1


def negated(value: Any, text: str) -> sc.Constraint | Known:
    if is_stated(value):
        return sc.Not(as_condition(value))
    return Known.of(np.logical_not, [as_truths(value)], text)


def beside_measures(*values: Any) -> list[Any]:
    """The operands of arithmetic or a comparison, of which one at least depends on the labels."""
    axes = {each._axis for each in values if is_stated(each)}
    return [each if is_stated(each) else _constant(each, axes) for each in values]


def _constant(value: Any, axes: set[Axis]) -> Any:
    if isinstance(value, list):
        if Axis.CLUSTERS not in axes:
            raise InputError("A list of numbers goes with a measure for each cluster.")
        return as_numbers(value, infinite=True)
    known = as_amounts(value)
    if known.is_single:
        return known.number()
    axis = Axis.POINTS if known.by_point else Axis.CLUSTERS
    if axes - {Axis.SINGLE, axis}:
        own, other = ("point", "cluster") if known.by_point else ("cluster", "point")
        hint = " For each cluster's own, use total, mean or the like." if known.by_point else ""
        raise InputError(
            f"{known.text} has an entry for each {own}, and the measure one for each {other}.{hint}"
        )
    if axis not in axes or (known.by_point and known.by_cluster):
        return as_measure(known)
    values = checked_numbers(known.complete().ravel(), known.text, infinite=True)
    return Column(values, known.text) if known.by_point else Numbers(values, known.text)


def as_numbers(listed: list[Any], infinite: bool = False) -> Numbers:
    """A list of single numbers. Its name is the list in full."""
    known = list(map(known_numbers, listed))
    if not known or not all(each.is_single for each in known):
        raise InputError("A list takes single numbers, as in [0, 1, 4].")
    numbers = [each.number() for each in known]
    return Numbers(
        checked_numbers(np.array(numbers, float), "a list", infinite=infinite), str(numbers)
    )
