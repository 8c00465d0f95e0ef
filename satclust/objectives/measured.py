"""`Minimize` and `Maximize`: any single value that is composed of measures."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from satclust.constraints.encoder import Encoder
from satclust.constraints.statement import Statement
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.expressions.node import Axis, Node
from satclust.expressions.operators import Linear, Terms, weighted_sum
from satclust.modelling.constraint import Constraint, Part
from satclust.modelling.expression import Measure, compiled
from satclust.modelling.wording import phrase
from satclust.native import Ints
from satclust.objectives.base import Objective
from satclust.rules.base import Rule
from satclust.rules.logic import negated
from satclust.rules.recognise import recognised
from satclust.rules.threshold import Threshold


@dataclass(frozen=True, repr=False, eq=False)
class _OfMeasure(Objective):
    value: Any
    _: KW_ONLY
    name: str | None = None

    def __post_init__(self) -> None:
        name, value = type(self).__name__, self.value
        if isinstance(value, Constraint):
            value = 1 * value
        if not isinstance(value, Measure):
            raise InputError(f"{name} takes a measure, such as count().max(), not {value!r}")
        if value._axis is not Axis.SINGLE:
            raise InputError(
                f"{name} takes a single value, but {value!r} has {value._axis.value}; fold it, as "
                "with .sum() or .max()"
            )
        vars(self).update(value=value, quantity=self.name or repr(value), symmetric=value.symmetric)
        vars(self).update(adds_up=True)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r})"

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self.value._structure() == other.value._structure()

    def __hash__(self) -> int:
        return hash(self.value)

    def in_words(self, data: Data) -> str:
        if self.name and "(" not in self.name:
            return f"the {self.name}"
        text = phrase(self.value, data)
        return f"{text}," if "," in text.rpartition(")")[2] else text

    def subparts(self) -> tuple[Part, ...]:
        return (self.value,)

    def mapped(self, change: Callable[[Any], Any]) -> Objective:
        value = change(self.value)
        return self if value is self.value else replace(self, value=value)

    def for_model(self, statement: Statement) -> Objective:
        return self.mapped(lambda value: value.matched(statement.data))

    def check(self, data: Data, least: int, most: int) -> None:
        try:
            self.value.check(data, most)
        except InputError as error:
            raise type(error)(f"{self!r}: {error}") from None
        vars(self).update(adds_up=not isinstance(self.as_node(data), Threshold))

    def evaluate(self, data: Data, labels: Ints) -> float:
        return self._unless_barred(self.value.by_definition(data).number().value(labels), labels)

    def _node(self, data: Data) -> Node:
        node = compiled(self.value, Encoder(data, 2)).number()
        for rule in (leaf for leaf in node.leaves() if isinstance(leaf, Rule)):
            negated(rule)  # the linear form will ask for it
        terms, offset, _ = Terms.of(node, self.sign)
        node = (
            weighted_sum(terms) if len(terms) == 1 and not offset else Linear([node], [self.sign])
        )
        return recognised(Linear([node], [1]) if node.boolean else node)


class Minimize(_OfMeasure):
    """The least of a single value, as in `Minimize(total(hours).max())`. No value counts as 0.

    `name` is what summaries call it.
    """


class Maximize(_OfMeasure):
    """The greatest of a single value, as in `Maximize(mates(wishes).sum())`."""

    sign = -1
