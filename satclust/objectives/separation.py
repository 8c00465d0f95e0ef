"""The greatest separation."""

from satclust.data.points import Data
from satclust.native import Ints
from satclust.objectives.threshold import ThresholdObjective
from satclust.rules.separation import Closeness, closeness


class MaximizeSeparation(ThresholdObjective):
    """The greatest possible least distance between points of different clusters.

    Exact, with two clusters or more. It costs one minimum spanning tree, in linear memory.
    """

    quantity, sign, least = "separation", -1, 2

    def measure(self, data: Data, approximate: bool = False) -> Closeness:
        return closeness(self.space(data), data.outliers, geometric=approximate)

    def tree(self, data: Data) -> Ints | None:
        return None if data.outliers else self.space(data).tree.edges.copy()
