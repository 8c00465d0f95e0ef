"""A model with valid labels, and what makes the next small change quick."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from satclust.constraints.base import Constraint
from satclust.constraints.encoder import compile_rules
from satclust.constraints.rules import Rules
from satclust.engine.check import violations
from satclust.incremental.scores import Score
from satclust.model import Model
from satclust.native import Ints, ints
from satclust.objectives.base import Objective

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
        facts, others = _sort(model, model.constraints)
        penalty = math.fsum(found.weight for found in violations(model.data, others, labels))
        return cls(model, labels, Score.of(model.data, objective, labels), facts, others, penalty)

    def constrained(self, constraints: Sequence[Constraint]) -> State:
        """These labels under more constraints, which they may break."""
        model = self.model.with_constraints(*constraints)
        facts, others = _sort(model, constraints)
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
        (least, most), facts, total = self.model.counts, self.facts, 0.0
        must, cannot = labels.take(facts.must), labels.take(facts.cannot)
        if (
            not least <= np.count_nonzero(score.sizes) <= most
            or (must[:, 0] != must[:, 1]).any()
            or (cannot[:, 0] == cannot[:, 1]).any()
            or (labels[facts.pins[:, 0]] != facts.pins[:, 1]).any()
            or (labels[facts.bans[:, 0]] == facts.bans[:, 1]).any()
        ):
            return math.inf
        for found in violations(self.model.data, self.others, labels):
            total += found.weight
            if found.hard:
                break
        return total


def _sort(model: Model, constraints: Sequence[Constraint]) -> tuple[Rules, tuple[Constraint, ...]]:
    """The links and memberships that the constraints state, and those that state more."""

    def stated(some: Sequence[Constraint]) -> tuple[Rules, bool]:
        rules = compile_rules(some, model.data, min(model.counts[1], 2))
        more = rules.widths or rules.gaps or rules.loads or rules.opaque or rules.has_soft
        return Rules(rules.must, rules.cannot, rules.pins, rules.bans), bool(more)

    facts, more = stated(constraints)
    return facts, tuple(each for each in constraints if more and stated([each])[1])
