"""The natural number of clusters."""

from satclust.data.points import Data
from satclust.measures.silhouette import Silhouette
from satclust.objectives.base import DistanceObjective


class MaximizeSilhouette(DistanceObjective):
    """The mean silhouette, from -1 to 1: over a range of clusters it finds the natural number.

    Up to 5,000 points it is scikit-learn's `silhouette_score`. On more, it is that of a fixed
    sample of 5,000. Beyond ten points it proves nothing.
    """

    quantity, sign, least, exact = "silhouette", -1, 2, False

    def _node(self, data: Data) -> Silhouette:
        return Silhouette(self.space(data))
