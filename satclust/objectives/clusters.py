"""Objectives on the number of clusters, and the default when there is no objective."""

import math
from dataclasses import dataclass
from typing import Any

from satclust.data.points import Data
from satclust.expressions.node import Node
from satclust.expressions.operators import Constant, Linear
from satclust.native import Ints
from satclust.objectives.base import Cases, Objective
from satclust.rules.base import Rules
from satclust.rules.recognise import as_good_as
from satclust.rules.sizes import Count


class _OnCount(Objective):
    quantity, symmetric = "clusters", True

    def in_words(self, data: Data) -> str:
        return "the number of clusters"

    def as_reported(self, minimised: Any) -> float:
        return self.sign * int(minimised)

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        return Rules()


@dataclass(frozen=True)
class MinimizeClusters(_OnCount):
    """The fewest clusters that obey the constraints, within the model's `n_clusters`.

    Exact. This is graph colouring, so a hard instance ends with labels and a bound.
    """

    def _node(self, data: Data) -> Node:
        return Count()


@dataclass(frozen=True)
class MaximizeClusters(_OnCount):
    """The most clusters that obey the constraints, within the model's `n_clusters`.

    Exact, but for large data expect labels and a bound.
    """

    sign = -1

    def _node(self, data: Data) -> Node:
        return Linear([Count()], [-1])

    def beating(self, data: Data, value: float) -> Cases:
        return Cases.one(as_good_as(self.as_node(data), -value, data, strictly=True))


@dataclass(frozen=True)
class AnyClustering(Objective):
    """No objective. Where any number of clusters is allowed, a solve looks briefly for few."""

    quantity = ""
    exact, symmetric = False, True

    def evaluate(self, data: Data, labels: Ints) -> float:
        return math.inf

    def _node(self, data: Data) -> Node:
        return Constant(0.0)

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        return Rules()
