"""The least radius: the k-centre problem."""

from satclust.constraints.radius import Radius, best_centre
from satclust.data import extent
from satclust.data.points import Data
from satclust.native import Ints, ints
from satclust.objectives.threshold import ThresholdObjective


class MinimizeRadius(ThresholdObjective):
    """The least limit for which `MaxRadius` holds. `result.centres` names each cluster's centre.

    Exact. Like the diameter it is NP-hard, yet is usually settled by a few dozen points.
    """

    quantity = "radius"

    def measure(self, data: Data, approximate: bool = False) -> Radius:
        return Radius(self.space(data))

    def centres(self, data: Data, labels: Ints) -> Ints:
        return ints([best_centre(self.space(data), rows)[0].a for rows in extent.clusters(labels)])
