"""Measures and conditions in ordinary words, with the names of points, columns and clusters."""

import re
from typing import Any

import numpy as np

from satclust.data.points import Data
from satclust.expressions.node import Axis
from satclust.modelling.arguments import Argument, Pairs, Points
from satclust.modelling.constraint import Constraint, within
from satclust.modelling.operations import COMPARISONS, GIVEN, LEAVES

_RELATIONS = {
    "<=": "at most {}",
    ">=": "at least {}",
    "==": "exactly {}",
    "!=": "other than {}",
    "<": "less than {}",
    ">": "more than {}",
    "between": "from {} to {}",
}
_BETWEEN_OPERANDS = {"+": " plus ", "-": " minus ", "*": " times ", "/": " divided by "}
_AROUND_OPERANDS = {
    "negative": "minus {}",
    "square": "the square of {}",
    "abs": "the size of {}",
    "map": "the table's entry for {}",
    "sum": "{}, summed over the {among}",
    "max": "{}, at its highest among the {among}",
    "min": "{}, at its lowest among the {among}",
}


def everywhere(axis: Axis) -> str:
    """How a sentence about each entry begins."""
    return {Axis.CLUSTERS: "in each cluster, ", Axis.POINTS: "for each point, "}.get(axis, "")


def place(data: Data, axis: Axis, at: int | str) -> str:
    """One entry: a cluster, or a row."""
    return (
        f"in {data.cluster_words(at)}" if axis is Axis.CLUSTERS else f"for {data.called(int(at))}"
    )


def phrase(value: Any, data: Data) -> str:
    """A measure, some data or a number, as the subject of a sentence."""
    if isinstance(value, Argument):
        return value.in_words(data)
    if isinstance(value, Constraint):
        return f"whether {statement(value, data)}"
    if not hasattr(value, "operation"):
        return f"{value:,.10g}"
    operation, operands = value.operation, value.operands
    if operation in LEAVES:
        leaf = LEAVES[operation]
        given = [each.in_words(data) for each in operands]
        return leaf.words.format(*given) if any(given) else leaf.alone
    if operation in _BETWEEN_OPERANDS:
        return _BETWEEN_OPERANDS[operation].join(_operand(each, data) for each in operands)
    first = operands[0]
    if operation == "entry":
        return f"{_operand(first, data)} {_entry(value, data)}"
    among = "clusters" if first._axis is Axis.CLUSTERS else "points"
    if operation == "sum" and isinstance(first, Constraint):
        return f"the number of {among} where {statement(first, data)}"
    return _AROUND_OPERANDS[operation].format(_operand(first, data), among=among)


def _operand(value: Any, data: Data) -> str:
    simple = getattr(value, "operation", "entry") in (*LEAVES, "entry")
    return phrase(value, data) if simple else f"({phrase(value, data)})"


def _entry(entry: Any, data: Data) -> str:
    vector, index = entry.operands
    if not isinstance(index, Points):
        return place(data, Axis.CLUSTERS, index)
    if not index.points:
        return "for a point that has been removed"
    row = index.rows(data)[0]
    where = place(data, Axis.POINTS, row)
    listed = [each.rows(data) for each in within(vector) if isinstance(each, Pairs)]
    if len(listed) != 1:
        return where
    partners = np.unique(listed[0][listed[0][:, 0] == row, 1])
    return f"{where}, who lists {data.listed(partners) or 'nobody'}"


def statement(condition: Any, data: Data) -> str:
    """What is so if a condition holds at some entry."""
    text = condition.describe(data).removeprefix(everywhere(condition._axis))
    return reworded(text, "must be ", "is ")


def reworded(text: str, old: str, new: str) -> str:
    """The text with some words replaced, but not within the names that it quotes."""
    quoted = r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
    return re.sub(rf"({quoted})|\b{old}", lambda found: found[1] or new, text)


def _is_given_truth(condition: Any) -> bool:
    """Whether it only asks that a comparison of columns, which a text has made, is true."""
    first, *others = condition.operands
    given = (
        getattr(first, "operation", "") in GIVEN and np.isin(first.operands[0].values, [0, 1]).all()
    )
    return bool(
        given and condition.operation == ">=" and isinstance(others[0], int) and others[0] == 1
    )


def requirement(condition: Any, data: Data) -> str:
    """What a `Condition` asks."""
    first, *others = condition.operands
    if _is_given_truth(condition):
        return f"{everywhere(condition._axis)}{first.operands[0].title} must be true"
    if condition.operation in COMPARISONS:
        relation = _RELATIONS[condition.operation].format(*(phrase(x, data) for x in others))
        return f"{everywhere(condition._axis)}{phrase(first, data)} must be {relation}"
    text = first.describe(data)
    at_one_entry = text.removeprefix(everywhere(first._axis))
    if condition.operation == "entry":
        return f"{_entry(condition, data)}, {at_one_entry}"
    if condition.operation == "any" and first._axis is not Axis.SINGLE:
        return everywhere(first._axis).replace("each", "some") + at_one_entry
    return text
