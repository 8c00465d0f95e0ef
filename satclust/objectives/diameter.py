"""The least diameter."""

from satclust.data.points import Data
from satclust.objectives.threshold import ThresholdObjective
from satclust.rules.diameter import Diameter


class MinimizeDiameter(ThresholdObjective):
    """The least possible largest distance between two points of one cluster.

    Exact. It is NP-hard from three clusters up, yet real data usually needs only a few dozen
    points in the proof, and then costs about as much as k-means.
    """

    quantity = "diameter"

    def measure(self, data: Data, approximate: bool = False) -> Diameter:
        return Diameter(self.space(data))
