"""Objectives on the largest and the smallest distances. All have exact searches."""

import numpy as np

from satclust.data import extent
from satclust.data.points import Data
from satclust.errors import InputError, TooLargeError
from satclust.expressions.node import Node
from satclust.expressions.operators import Sum
from satclust.measures.diameter import Diameters
from satclust.methods.difference import DiameterDifference
from satclust.methods.staircase import Ratio
from satclust.native import Ints, ints, pairs
from satclust.objectives.base import Cases, DistanceObjective
from satclust.rules.base import Rules
from satclust.rules.diameter import Diameter
from satclust.rules.links import Assigned
from satclust.rules.radius import Radius
from satclust.rules.separation import narrowness
from satclust.rules.threshold import Threshold
from satclust.tolerance import just_below

_MOST_CASES = 5_000


class MinimizeDiameter(DistanceObjective):
    """The least possible largest distance between two points of one cluster.

    Exact. It is NP-hard from three clusters up, yet real data usually needs only a few dozen
    points in the proof, and then costs about as much as k-means.
    """

    quantity = "diameter"

    def _node(self, data: Data) -> Node:
        return Diameter(self.space(data))


class MaximizeSeparation(DistanceObjective):
    """The greatest possible least distance between points of different clusters.

    Exact, with two clusters or more. It costs one minimum spanning tree, in linear memory.
    """

    quantity, sign, least = "separation", -1, 2

    def _node(self, data: Data) -> Node:
        return narrowness(self.space(data), data.outliers)


class MinimizeRadius(DistanceObjective):
    """The least limit for which `MaxRadius` holds. `result.centres` names each cluster's centre.

    Exact. Like the diameter it is NP-hard, yet is usually settled by a few dozen points.
    """

    quantity = "radius"

    def as_node(self, data: Data) -> Node:
        """It is made anew, since a `Radius` learns from each search."""
        return self._node(data)

    def _node(self, data: Data) -> Node:
        return Radius(self.space(data), data.outliers)

    def centres(self, data: Data, labels: Ints) -> Ints:
        return ints([pair.a for pair in extent.best_centres(self.space(data), labels)])


class MinimizeRatio(DistanceObjective):
    """The least diameter divided by separation, which is infinite when the separation is 0.

    Exact, with two clusters or more. It costs part of the Pareto front.
    """

    quantity, least = "ratio", 2

    def _node(self, data: Data) -> Node:
        return Ratio(self.space(data))

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        return _held(
            labels, Diameter(self.space(data)), narrowness(self.space(data), data.outliers)
        )

    def beating(self, data: Data, value: float) -> Cases:
        """A case for each possible separation, which leaves room for a certain diameter."""
        space = self.space(data)
        if data.outliers:
            _require_few(data)
        apart = narrowness(space, data.outliers)
        gaps = [gap for gap in np.unique(apart.lengths()).tolist() if gap]

        def rules(first: int, last: int) -> Rules:
            narrow = Diameter(space).at_most(just_below(value * gaps[last]))
            return narrow + apart.at_most(-gaps[first])

        return Cases(len(gaps) if value else 0, rules)


class _TwoDiameters(DistanceObjective):
    """For objectives on the actual diameters of exactly two clusters."""

    def check(self, data: Data, least: int, most: int) -> None:
        super().check(data, least, most)
        if not least == most == 2:
            raise InputError(f"{type(self).__name__} needs exactly two clusters: n_clusters=2")

    def _both(self, data: Data) -> tuple[Diameter, Diameter]:
        return Diameter(self.space(data), 0), Diameter(self.space(data), 1)

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        return _held(labels, *self._both(data))


class MinimizeDiameterSum(_TwoDiameters):
    """The least sum of the two clusters' diameters. Exact, for two clusters."""

    quantity = "sum of diameters"

    def _node(self, data: Data) -> Node:
        return Sum(Diameters(self.space(data)))

    def beating(self, data: Data, value: float) -> Cases:
        """A case for each possible diameter of cluster 0, which leaves the rest to cluster 1."""
        _require_few(data)
        first, second = self._both(data)
        batches = self.space(data).all_pairs(ints(np.arange(data.n)))
        widths = np.unique(np.concatenate([[0.0], *(distances for _, distances in batches)]))
        reach = just_below(just_below(value))  # each of the two limits has a margin of its own
        widths = widths[widths <= reach]
        return Cases(
            len(widths), lambda i, j: first.at_most(widths[j]) + second.at_most(reach - widths[i])
        )


class MinimizeDiameterDifference(_TwoDiameters):
    """The least absolute difference of the two clusters' diameters. Exact, for two clusters.

    It sorts all pairs of points, so it proves a difference above 0 only up to 3,000 points.
    """

    quantity = "difference of diameters"

    def _node(self, data: Data) -> Node:
        return DiameterDifference(self.space(data))

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        widest = [extent.diameter(self.space(data), labels, cluster) for cluster in (0, 1)]
        pins = [(row, c) for c, pair in enumerate(widest) if pair.distance for row in pair[1:]]
        return super().holding(data, labels, value) + Assigned(pairs(pins))


def _held(labels: Ints, *thresholds: Threshold) -> Rules:
    return Rules(*(each.at_most(each.value(labels)) for each in thresholds))


def _require_few(data: Data) -> None:
    if data.n > _MOST_CASES:
        raise TooLargeError(f"the pairs of over {_MOST_CASES:,} points are too many to list")
