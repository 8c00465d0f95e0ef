"""A model with valid labels, and what makes the next small change quick."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from satclust.constraints.base import Constraint
from satclust.constraints.encoder import compile_rules
from satclust.constraints.links import CannotLink, Links, MustLink
from satclust.constraints.membership import InCluster, NotInCluster
from satclust.constraints.rules import Rules
from satclust.engine.check import total_cost
from satclust.incremental.scores import Score
from satclust.model import Model
from satclust.native import Ints, ints
from satclust.objectives.base import Objective

_SIMPLE = (MustLink, CannotLink, Links, InCluster, NotInCluster)
Moves = dict[int, int]  # row -> its new cluster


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
    facts: Rules
    others: tuple[Constraint, ...]
    penalty: float

    @classmethod
    def of(cls, model: Model, objective: Objective, labels: Ints) -> State:
        facts, others = sort_out(model, model.constraints)
        penalty = total_cost(model.data, others, labels)
        return cls(model, labels, Score.of(model.data, objective, labels), facts, others, penalty)

    def constrained(self, constraints: Sequence[Constraint]) -> State:
        """These labels under more constraints, which they may break."""
        model = self.model.with_constraints(*constraints)
        facts, others = sort_out(model, constraints)
        return replace(self, model=model, facts=self.facts + facts, others=self.others + others)

    def best_of(self, candidates: Iterable[Moves]) -> State | None:
        """The state after the best moves that leave the labels valid and the penalty no higher."""
        labels, ranked = self.labels.copy(), []
        for moves in candidates:
            rows, targets = ints(list(moves)), ints(list(moves.values()))
            labels[rows] = targets
            ranked.append((self.score.moved(labels, rows, self.labels[rows]), rows, targets))
            labels[rows] = self.labels[rows]
        for score, rows, targets in sorted(ranked, key=lambda each: each[0].key):
            labels[rows] = targets
            penalty = self._price(labels, score)
            if penalty <= self.penalty * (1 + 1e-9):
                return replace(self, labels=labels, score=score, penalty=penalty)
            labels[rows] = self.labels[rows]
        return None

    def _price(self, labels: Ints, score: Score) -> float:
        """The penalty, from the definitions: infinite if anything hard is broken."""
        (least, most), facts = self.model.counts, self.facts
        must, cannot = labels.take(facts.must), labels.take(facts.cannot)
        if (
            not least <= np.count_nonzero(score.sizes) <= most
            or (must[:, 0] != must[:, 1]).any()
            or (cannot[:, 0] == cannot[:, 1]).any()
            or (labels[facts.pins[:, 0]] != facts.pins[:, 1]).any()
            or (labels[facts.bans[:, 0]] == facts.bans[:, 1]).any()
        ):
            return math.inf
        return total_cost(self.model.data, self.others, labels)


def sort_out(
    model: Model, constraints: Sequence[Constraint]
) -> tuple[Rules, tuple[Constraint, ...]]:
    """The built-in links and memberships, whose arrays are their definition, and all the others."""
    simple = [each for each in constraints if type(each) in _SIMPLE]
    others = tuple(each for each in constraints if type(each) not in _SIMPLE)
    return compile_rules(simple, model.data, model.counts[1]), others
