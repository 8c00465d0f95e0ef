"""Objectives that are made of others: a weighted sum, and an order of priority."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np

from satclust.constraints.statement import Statement
from satclust.costs.base import Cost
from satclust.costs.linear import LinearCost
from satclust.costs.weighted import WeightedCost
from satclust.data.inputs import MAX_AMOUNT, plain
from satclust.data.points import Data
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.engine.solutions import all_if_few
from satclust.errors import InputError
from satclust.native import Ints
from satclust.objectives.base import EvaluatedCost, Objective, as_objective, signed_value
from satclust.objectives.best import Best
from satclust.objectives.front import TradeOffs, in_turn, ranked
from satclust.objectives.sums.linear import linear_relaxations
from satclust.objectives.sums.search import Relaxation, SumSearch
from satclust.rules.base import Rules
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

    def reweighted(self, change: Callable[[tuple[float, ...]], Any]) -> Objective:
        return self._remade(each.reweighted(change) for each in self.objectives)

    def centres(self, data: Data, labels: Ints) -> Ints | None:
        found = (each.centres(data, labels) for each in self.objectives)
        return next((rows for rows in found if rows is not None), None)

    def tidied(self, data: Data, labels: Ints, joins: Ints) -> Ints:
        return reduce(lambda tidy, each: each.tidied(data, tidy, joins), self.objectives, labels)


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
        vars(self).update(even_first=any(each.even_first for _, each in self._terms))

    def __repr__(self) -> str:
        terms = zip(self.factors, self.objectives, strict=True)
        return " + ".join(f"{factor!r} * " * (factor != 1) + repr(term) for factor, term in terms)

    def _remade(self, objectives: Iterable[Objective]) -> Objective:
        return WeightedSum(objectives, self.factors)

    @property
    def _terms(self) -> list[tuple[float, Objective]]:
        return [term for term in zip(self.factors, self.objectives, strict=True) if term[0]]

    def check(self, data: Data, least: int, most: int) -> None:
        super().check(data, least, most)
        with np.errstate(over="ignore", invalid="ignore"):
            largest = self._parts(data)[0].largest
        if not largest < MAX_AMOUNT:
            raise InputError(f"the costs times their factors must be below {MAX_AMOUNT}")

    def evaluate(self, data: Data, labels: Ints) -> float:
        return net(np.array([w * signed_value(each, data, labels) for w, each in self._terms]))

    def _parts(self, data: Data) -> tuple[LinearCost, list[tuple[float, Objective, Cost]]]:
        """All the costs of points and pairs as one, and the others."""
        linear, others = LinearCost(data), []
        for factor, objective in self._terms:
            for weight, cost in _leaves(objective.cost(data), factor):
                if isinstance(cost, LinearCost):
                    linear = linear.plus(cost, weight)
                else:
                    others.append((weight, objective, cost))
        return linear, others

    def cost(self, data: Data) -> Cost:
        linear, others = self._parts(data)
        return _total(linear, others)

    def tie_break(self, data: Data) -> Cost:
        linear, others = self._parts(data)
        priced = [(w, cost) for w, _, cost in others if cost.priced]
        priced += [(1.0, linear.points)] * linear.by_point
        return WeightedCost(priced) if priced else self.objectives[0].tie_break(data)

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        data, (linear, others) = search.data, self._parts(search.data)
        assert best.labels is not None
        if not others:
            return super().optimise(search, best, base, epsilon)
        limited = [
            o
            for _, o, cost in others
            if isinstance(cost, EvaluatedCost) and o.limitable(data, search.most)
        ]
        if limited:
            return self._along_the_front(search, best, base, limited[0])
        relaxations: list[tuple[float, Relaxation]] = []
        for weight, objective, cost in others:
            own = (
                [_Nothing()] if objective.prices_soft else objective.relaxations(search, base, cost)
            )
            relaxations += [(weight, each) for each in own]
        if linear.by_point or linear.by_pair:
            relaxations += [(1.0, each) for each in linear_relaxations(search, base, linear)]
        SumSearch(
            search, best, base, _total(linear, others), relaxations, symmetric=self.symmetric
        ).run(epsilon)

    def _along_the_front(self, search: Search, best: Best, base: Query, limited: Objective) -> None:
        """A diameter or the like has no price per point. The best sum is one of the trade-offs."""
        assert best.labels is not None
        at = next(at for at, (_, each) in enumerate(self._terms) if each is limited)
        rest = self._terms[:at] + self._terms[at + 1 :]
        others = WeightedSum([each for _, each in rest], [w for w, _ in rest]) if rest else limited
        others = rest[0][1] if len(rest) == 1 else others
        trade_offs = TradeOffs(search, base, others, limited)
        for labels in trade_offs.walk(best.labels):
            best.offer(labels, self.evaluate(search.data, labels))
            first, second = trade_offs.bounds
            factor = rest[0][0] if len(rest) == 1 else bool(rest)
            best.prove(min(self._terms[at][0] * second + (factor and factor * first), best.value))
        if trade_offs.complete:
            best.prove(best.value)


class _Nothing(Relaxation):
    bound = 0.0


def _leaves(cost: Cost, factor: float) -> list[tuple[float, Cost]]:
    parts = cost.parts if isinstance(cost, WeightedCost) else [(1.0, cost)]
    return [(factor * weight, part) for weight, part in parts]


def _total(linear: LinearCost, others: Sequence[tuple[float, Objective, Cost]]) -> Cost:
    parts = [(weight, cost) for weight, _, cost in others]
    return (
        WeightedCost(parts + [(1.0, linear)] * (linear.by_point or linear.by_pair))
        if parts
        else linear
    )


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
        vars(self).update(quantity=self.objectives[0].quantity, sign=self.objectives[0].sign)

    def __repr__(self) -> str:
        return f"Lexicographic({', '.join(map(repr, self.objectives))})"

    def _remade(self, objectives: Iterable[Objective]) -> Objective:
        return Lexicographic(*objectives)

    def evaluate(self, data: Data, labels: Ints) -> float:
        return self.objectives[0].evaluate(data, labels)

    def rank(self, data: Data, labels: Ints) -> tuple[float, ...]:
        return tuple(figure for each in self.objectives for figure in each.rank(data, labels))

    def cost(self, data: Data) -> Cost:
        return self.objectives[0].cost(data)

    def tie_break(self, data: Data) -> Cost:
        return self.objectives[0].tie_break(data)

    def at_most(self, data: Data, value: float, k: int, strictly: bool = False) -> Rules | None:
        return None

    def holding(self, data: Data, labels: Ints, value: float) -> Rules | None:
        values = zip(self.objectives, self.values(data, labels), strict=True)
        found = [each.holding(data, labels, own) for each, own in values]
        known = [rules for rules in found if rules is not None]
        return Rules(*known) if len(known) == len(found) else None

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        data, best.settled = search.data, False
        assert best.labels is not None
        held = (each.exact and each.limitable(data, search.most) for each in self.objectives)
        if not all(held) and (every := all_if_few(search, base, self.symmetric)) is not None:
            labels, best.settled = ranked(self, data, every)[0], True
            best.replace(labels, signed_value(self, data, labels))
            return best.prove(best.value)
        proved = True
        for turn, found in enumerate(in_turn(search, base, self.objectives, best.labels)):
            assert found.labels is not None
            best.replace(found.labels, signed_value(self, data, found.labels))
            best.prove(-np.inf if turn else min(found.bound, best.value))
            proved &= found.optimal
        best.settled = proved
