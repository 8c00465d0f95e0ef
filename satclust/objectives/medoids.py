"""k-medoids, or the p-median problem."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

from satclust.data.inputs import as_weights
from satclust.data.labelled import note_names
from satclust.data.medoids import medoids
from satclust.data.points import Data
from satclust.expressions.node import Node
from satclust.expressions.operators import Sum
from satclust.measures.medoids import MedoidDistances
from satclust.native import Floats, Ints
from satclust.objectives.base import DistanceObjective, Objective
from satclust.objectives.points import by_row


@dataclass(frozen=True, repr=False)
class MinimizeMedoidDistance(DistanceObjective):
    """Each point's distance, times its weight, to the best member of its cluster, summed.

    `result.centres` names those members. Up to 4,000 points there is a bound, and often a proof.
    """

    _: KW_ONLY
    weights: Sequence[float] | None = None

    quantity, adds_up = "distance to medoids", True

    def __post_init__(self) -> None:
        note_names(self, "weights")
        super().__post_init__()
        if self.weights is not None:
            object.__setattr__(self, "weights", as_weights(self.weights, "MinimizeMedoidDistance"))

    def _weights(self, data: Data) -> Floats:
        return by_row(data, self.weights, 1.0, "weights")

    def _node(self, data: Data) -> Node:
        return Sum(MedoidDistances(self.space(data), self._weights(data)))

    def centres(self, data: Data, labels: Ints) -> Ints:
        return medoids(self.space(data), labels, self._weights(data))[0]

    def restricted(self, data: Data, kept: Ints) -> Objective:
        weights = self._weights(data)[kept].tolist()
        return self if self.weights is None else replace(self, weights=weights)
