"""The check that each table of `map` has an entry for every value that valid labels can give."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from satclust.constraints.statement import Statement
from satclust.errors import InputError
from satclust.expressions.conditions import Comparison, Enough, Every, Not
from satclust.expressions.node import Interval, Node
from satclust.expressions.operators import Entry
from satclust.modelling.constraint import Part, within
from satclust.modelling.expression import Measure
from satclust.rules.base import Holds


def check_tables(statement: Statement, parts: Iterable[Part]) -> None:
    """Raise `InputError` if a table in some parts is too short for the model's hard limits."""
    for part in within(*parts):
        if isinstance(part, Measure) and part.operation == "map":
            measure, table = part.operands
            low, high = _range(statement, measure.by_definition(statement.data).value)
            if low <= high and (low < 0 or high >= len(table.values)):
                raise InputError(
                    f"the table of {part!r} is for the values 0 to {len(table.values) - 1:,}, but "
                    f"{measure!r} can be {low if low < 0 else high:,.0f}; give a longer table, or "
                    "limit the measure with a constraint"
                )


def _range(statement: Statement, node: Node) -> Interval:
    low, high = node.interval(statement.shape)
    limited = [node, node.operand] if isinstance(node, Entry) else [node]
    if getattr(limited[-1], "counts_everyone", False):  # each other cluster takes a point
        high -= statement.counts[0] - 1
    for rule in (each for each in statement.rules if isinstance(each, Holds)):
        for comparison, sense in _comparisons(rule.node, True):
            weighted, offset, _ = comparison.terms
            if len(weighted) == 1 and weighted[0][1] in limited:
                factor = weighted[0][0]
                limits: Any = -np.asarray(offset) / factor
                if (factor > 0) == sense:
                    high = min(
                        high, math.floor(limits.max()) if sense else math.ceil(limits.max()) - 1
                    )
                else:
                    own = math.ceil(limits.min()) if sense else math.floor(limits.min()) + 1
                    low = max(low, own if weighted[0][1] == node else min(own, 0))
    return low, high


def _comparisons(node: Node, sense: bool) -> Iterator[tuple[Comparison, bool]]:
    """Those that must have a truth value at each entry, if a condition is to have one."""
    if isinstance(node, Comparison):
        yield node, sense
    elif isinstance(node, Not):
        yield from _comparisons(node.operands[0], not sense)
    elif (isinstance(node, Every) and sense) or (
        isinstance(node, Enough) and node.needed(sense) == len(node.operands)
    ):
        for each in node.operands:
            yield from _comparisons(each, sense)
