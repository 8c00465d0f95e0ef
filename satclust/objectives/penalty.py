"""The soft constraints as an objective, so that they can be priced against another."""

import copy
from dataclasses import dataclass

from satclust.constraints.statement import Statement
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.expressions.node import Node
from satclust.native import Ints
from satclust.objectives.base import Objective


@dataclass(frozen=True)
class MinimizePenalty(Objective):
    """The weight of the soft constraints that are broken.

    In a sum or a `Lexicographic` it says what they are worth, and they no longer come first.
    """

    quantity = "penalty"
    adds_up = prices_soft = True

    def for_model(self, statement: Statement) -> Objective:
        bound = copy.copy(self)
        vars(bound).update(_statement=statement, symmetric=statement.penalty.everything.symmetric)
        return bound

    @property
    def _model(self) -> Statement:
        if "_statement" not in vars(self):
            raise InputError("MinimizePenalty has a value only in a model: use result.objective")
        return vars(self)["_statement"]

    def evaluate(self, data: Data, labels: Ints) -> float:
        return self._model.broken_weight(labels)

    def _node(self, data: Data) -> Node:
        return self._model.penalty
