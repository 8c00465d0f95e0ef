"""A model with valid labels, and cached arrays that make the next small change quick."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from satclust.constraints.barred import tables_in, with_bars
from satclust.constraints.links import CannotLink, Links, MustLink
from satclust.constraints.locks import Locked
from satclust.constraints.membership import InCluster, NotInCluster
from satclust.constraints.statement import Statement
from satclust.incremental.scores import Score
from satclust.model import Model
from satclust.modelling.constraint import Constraint
from satclust.native import Ints, ints
from satclust.objectives.base import Objective
from satclust.rules.forms import Forms
from satclust.rules.links import Apart, Assigned, Excluded, Together
from satclust.tolerance import rounding

_SIMPLE = (MustLink, CannotLink, Links, InCluster, NotInCluster, Locked)
_RULES: tuple[Any, ...] = (Together, Apart, Assigned, Excluded)  # in the order of `Forms`
Changes = dict[int, int]  # row -> its new cluster


@dataclass(frozen=True)
class State:
    """Never changed in place, so an error or Ctrl-C leaves the last one whole.

    Attributes
    ----------
    facts
        The hard links and memberships of the model, as arrays.
    others
        The constraints that say more than that.
    """

    model: Model
    labels: Ints
    score: Score
    facts: Forms
    others: Statement
    penalty: float

    @classmethod
    def of(cls, model: Model, objective: Objective, labels: Ints) -> State:
        objective = objective.for_model(Statement.of(model))
        facts, others = sort_out(model, demands(model, objective).constraints)
        penalty = others.broken_weight(labels)
        return cls(model, labels, Score.of(model.data, objective, labels), facts, others, penalty)

    def constrained(self, constraints: Sequence[Constraint]) -> State:
        """These labels under more constraints, which they may break."""
        model = self.model.with_constraints(*constraints)
        added = model.constraints[len(self.model.constraints) :]
        facts, others = sort_out(model, with_bars(added, tables_in(added)))
        linked = replace(self, model=model, facts=Forms.of_all([self.facts, facts]))
        if not others.constraints:
            return linked
        objective = self.score.objective.for_model(Statement.of(model))  # sizes can change its rank
        return replace(
            linked,
            score=self.score.ranked_by(objective, self.labels),
            others=others.of_only([*self.others.constraints, *others.constraints]),
        )

    def best_of(self, candidates: Iterable[Changes]) -> State | None:
        """The state after the best moves that leave the labels valid and the penalty no higher."""
        labels, ranked = self.labels.copy(), []
        for moves in candidates:
            rows, targets = ints(list(moves)), ints(list(moves.values()))
            labels[rows] = targets
            ranked.append((self.score.moved(labels, rows, self.labels[rows]), rows, targets))
            labels[rows] = self.labels[rows]
        for score, rows, targets in sorted(ranked, key=lambda each: each[0].key):
            labels[rows] = targets
            penalty = self._price(labels)
            if penalty <= self.penalty + rounding(self.penalty):
                return replace(self, labels=labels, score=score, penalty=penalty)
            labels[rows] = self.labels[rows]
        return None

    def relabelled(self, labels: Ints) -> State | None:
        """The state with other labels, if they are valid and the penalty is no higher."""
        if (penalty := self._price(labels)) > self.penalty + rounding(self.penalty):
            return None
        return self.at(labels, penalty)

    def at(self, labels: Ints, penalty: float) -> State:
        """The state with other labels, which are known to be valid and to have that penalty."""
        rows = ints(np.flatnonzero(labels != self.labels))
        score = self.score.moved(labels, rows, self.labels[rows])
        return replace(self, labels=labels, score=score, penalty=penalty)

    def _price(self, labels: Ints) -> float:
        """The penalty: infinite if anything hard is broken."""
        arrays: Any = self.facts
        simple = (kind(ends) for kind, ends in zip(_RULES, arrays, strict=False) if len(ends))
        valid = all(rule.broken(labels) is None for rule in simple) and self.others.allows(labels)
        return self.others.broken_weight(labels) if valid else math.inf


def demands(model: Model, objective: Objective) -> Statement:
    """What a repair has to meet. Soft constraints that have a price are left to the objective."""
    statement = objective.for_model(Statement.of(model)).implied(Statement.of(model))
    return statement.of_only(statement.hard) if objective.prices_soft else statement


def sort_out(model: Model, constraints: Sequence[Constraint]) -> tuple[Forms, Statement]:
    """The built-in links and memberships, whose arrays are their definition, and all the others."""
    simple = [each for each in constraints if type(each) in _SIMPLE]
    others = Statement.of(model).of_only([c for c in constraints if type(c) not in _SIMPLE])
    return others.encoded(simple).rules().lower(1), others
