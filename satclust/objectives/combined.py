"""Objectives that are made of others: a weighted sum, and an order of priority."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np

from satclust.constraints.statement import Statement
from satclust.data.inputs import MAX_AMOUNT, plain
from satclust.data.points import Data
from satclust.engine.annealer.objective import Parts
from satclust.errors import InputError
from satclust.expressions.node import Node
from satclust.expressions.operators import Constant, weighted_sum
from satclust.modelling.constraint import Part
from satclust.native import Ints
from satclust.objectives.base import Objective, as_objective, signed_value
from satclust.rules.base import Rules
from satclust.search.stages import Stage
from satclust.tolerance import net


class _Combined(Objective):
    """It has the traits that follow from those of its `objectives`."""

    objectives: tuple[Objective, ...]

    def _adopt(self, objectives: Sequence[Objective]) -> None:
        if not objectives:
            raise InputError(f"{type(self).__name__} needs at least one objective")
        vars(self).update(
            objectives=tuple(objectives),
            least=max(each.least for each in objectives),
            symmetric=all(each.symmetric for each in objectives),
            adds_up=any(each.adds_up for each in objectives),
            prices_soft=any(each.prices_soft for each in objectives),
        )

    def _remade(self, objectives: Iterable[Objective]) -> Objective:
        raise NotImplementedError

    def check(self, data: Data, least: int, most: int) -> None:
        for each in self.objectives:
            each.check(data, least, most)

    def values(self, data: Data, labels: Ints) -> tuple[float, ...]:
        return tuple(each.evaluate(data, labels.copy()) for each in self.objectives)

    def for_model(self, statement: Statement) -> Objective:
        return self._remade(each.for_model(statement) for each in self.objectives)

    def implied(self, statement: Statement) -> Statement:
        return reduce(lambda model, each: each.implied(model), self.objectives, statement)

    def restricted(self, data: Data, kept: Ints) -> Objective:
        return self._remade(each.restricted(data, kept) for each in self.objectives)

    def leaves(self) -> Iterator[Objective]:
        return (leaf for each in self.objectives for leaf in each.leaves())

    def subparts(self) -> tuple[Part, ...]:
        return tuple(part for each in self.objectives for part in each.subparts())

    def mapped(self, change: Callable[[Any], Any]) -> Objective:
        return self._remade(each.mapped(change) for each in self.objectives)

    def as_node(self, data: Data) -> Node:
        """It is made anew, since a user's own objective in it may have changed."""
        return self._node(data)

    def reweighted(self, change: Callable[[tuple[float, ...]], Any]) -> Objective:
        return self._remade(each.reweighted(change) for each in self.objectives)

    def centres(self, data: Data, labels: Ints) -> Ints | None:
        found = (each.centres(data, labels) for each in self.objectives)
        return next((rows for rows in found if rows is not None), None)

    def tidied(self, data: Data, labels: Ints, joins: Ints) -> Ints:
        return reduce(lambda tidy, each: each.tidied(data, tidy, joins), self.objectives, labels)


def _deciding_sizes(objectives: Sequence[Objective]) -> Objective | None:
    """The one whose sizes count: shares that were given, before any that are a default."""
    sized = [each for each in objectives if each.sizes is not None]
    given = [each for each in sized if each.sizes is not None and not each.sizes.anonymous]
    if len({each.sizes for each in given}) > 1:
        raise InputError("two objectives have different shares; give them once")
    return max(given or sized, key=lambda each: each.sizes_lead, default=None)


@dataclass(frozen=True, init=False, repr=False)
class WeightedSum(_Combined):
    """What `a + 0.5 * b` makes. It is minimised; a maximised term enters with a minus sign.

    `result.values` has the value of each term, before its weight.
    """

    objectives: tuple[Objective, ...]
    factors: tuple[float, ...]

    quantity = "weighted sum"

    def __init__(self, objectives: Iterable[Any], factors: Iterable[float] | None = None) -> None:
        given = list(map(as_objective, objectives))
        weights = [1] * len(given) if factors is None else list(map(plain, factors))
        if len(weights) != len(given):
            raise InputError(f"there are {len(weights)} factors for {len(given)} objectives")
        terms = []
        for factor, each in zip(weights, given, strict=True):
            if (
                isinstance(factor, bool)
                or not isinstance(factor, Real)
                or not 0 <= float(factor) < MAX_AMOUNT
            ):
                raise InputError(
                    f"the factor of {each!r} must be finite and 0 or more, and below {MAX_AMOUNT}, "
                    f"not {factor!r}"
                )
            if isinstance(each, Lexicographic):
                raise InputError(
                    "a Lexicographic cannot be added or scaled; put the sums inside it"
                )
            inner = (
                zip(each.factors, each.objectives, strict=True)
                if isinstance(each, WeightedSum)
                else [(1, each)]
            )
            terms += [(factor * own, term) for own, term in inner]
        self._adopt([term for _, term in terms])
        vars(self).update(factors=tuple(factor for factor, _ in terms), adds_up=True)
        if (first := _deciding_sizes([each for _, each in self._terms])) is not None:
            vars(self).update(sizes=first.sizes, sizes_lead=first.sizes_lead)

    def __repr__(self) -> str:
        terms = zip(self.factors, self.objectives, strict=True)
        return " + ".join(
            repr(term) if factor == 1 else f"{factor!r} * {term!r}" for factor, term in terms
        )

    def _remade(self, objectives: Iterable[Objective]) -> Objective:
        return WeightedSum(objectives, self.factors)

    @property
    def _terms(self) -> list[tuple[float, Objective]]:
        return [term for term in zip(self.factors, self.objectives, strict=True) if term[0]]

    def check(self, data: Data, least: int, most: int) -> None:
        super().check(data, least, most)
        with np.errstate(over="ignore", invalid="ignore"):
            points, pairs, *_ = Parts.of(self.as_node(data))
        arrays: list[Any] = (
            [points.table, *(weights for _, weights in points.homes)] if points else []
        )
        arrays += [pairs.joined, pairs.parted, pairs.any_pair] if pairs else []
        largest = max((np.abs(x).max(initial=0) for x in arrays if x is not None), default=0)
        if not largest < MAX_AMOUNT:
            raise InputError(f"the costs times their factors must be below {MAX_AMOUNT}")

    def evaluate(self, data: Data, labels: Ints) -> float:
        return net(np.array([w * signed_value(each, data, labels) for w, each in self._terms]))

    def _node(self, data: Data) -> Node:
        terms = [(factor, each.as_node(data)) for factor, each in self._terms]
        return weighted_sum(terms) if terms else Constant(0.0)


@dataclass(frozen=True, init=False, repr=False)
class Lexicographic(_Combined):
    """The best value of the first objective, then the best of the second among those, and so on.

    `result.value` is the first, and `result.values` has them all.
    """

    objectives: tuple[Objective, ...]

    def __init__(self, *objectives: Any) -> None:
        given = map(as_objective, objectives)
        self._adopt(
            [
                each
                for one in given
                for each in (one.objectives if isinstance(one, Lexicographic) else [one])
            ]
        )
        first = self.objectives[0]
        leading = _deciding_sizes([each for each in self.objectives if each.sizes_lead])
        vars(self).update(quantity=first.quantity, sign=first.sign, sizes=leading and leading.sizes)

    def __repr__(self) -> str:
        return f"Lexicographic({', '.join(map(repr, self.objectives))})"

    def _remade(self, objectives: Iterable[Objective]) -> Objective:
        return Lexicographic(*objectives)

    def evaluate(self, data: Data, labels: Ints) -> float:
        return self.objectives[0].evaluate(data, labels)

    def rank(self, data: Data, labels: Ints) -> tuple[float, ...]:
        leading = () if self.sizes is None else (self.sizes.value(labels),)
        return leading + tuple(x for each in self.objectives for x in each.rank(data, labels))

    def as_reported(self, minimised: Any) -> float:
        return self.objectives[0].as_reported(minimised)

    def _node(self, data: Data) -> Node:
        return self.objectives[0].as_node(data)

    def as_stages(self, statement: Statement) -> list[Stage]:
        stages = [stage for each in self.objectives for stage in each.as_stages(statement)]
        if self.sizes is None:
            return stages
        settled = [each.sizes for each in self.objectives]
        return [Stage(self.sizes.name, self.sizes), *(x for x in stages if x.node not in settled)]

    def _threshold(self, data: Data) -> None:
        return None

    def holding(self, data: Data, labels: Ints, value: float) -> Rules | None:
        values = zip(self.objectives, self.values(data, labels), strict=True)
        found = [each.holding(data, labels, own) for each, own in values]
        known = [rules for rules in found if rules is not None]
        return Rules(*known) if len(known) == len(found) else None


@dataclass(frozen=True, init=False, repr=False)
class Guided(Lexicographic):
    """An order of priority whose search starts from the best sum with these `factors`.

    Once several goals are held at their best, few single moves keep them all, and the later ones
    gain little. In a sum, annealing may give up one for a while.
    """

    factors: tuple[float, ...]

    def __init__(self, objectives: Iterable[Objective], factors: Iterable[float]) -> None:
        super().__init__(*objectives)
        vars(self).update(factors=tuple(factors))

    def _remade(self, objectives: Iterable[Objective]) -> Objective:
        return Guided(objectives, self.factors)

    def guide(self, data: Data) -> Node:
        return WeightedSum(self.objectives, self.factors).as_node(data)
