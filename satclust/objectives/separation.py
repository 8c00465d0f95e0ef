"""The greatest separation."""

from satclust.data.points import Data
from satclust.native import Ints
from satclust.objectives.threshold import ThresholdObjective
from satclust.rules.separation import Closeness


class MaximizeSeparation(ThresholdObjective):
    """The greatest possible least distance between points of different clusters.

    Exact, with two clusters or more. It costs one minimum spanning tree, in linear memory.
    """

    quantity, sign, least = "separation", -1, 2

    def measure(self, data: Data, approximate: bool = False) -> Closeness:
        return Closeness(self.space(data), geometric=approximate)

    def tree(self, data: Data) -> Ints:
        return self.space(data).tree.edges.copy()
