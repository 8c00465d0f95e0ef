"""The k-means objective."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from satclust.data.inputs import as_weights, is_whole
from satclust.data.labelled import note_names
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.expressions.node import Node
from satclust.measures.inertia import Inertia
from satclust.modelling.constraint import as_written
from satclust.native import Ints
from satclust.objectives.base import Objective


@dataclass(frozen=True, repr=False)
class MinimizeInertia(Objective):
    """A low sum of squared Euclidean distances to the cluster means, as in k-means.

    A local search that never breaks a constraint, with about the work of `n_init` starts of
    k-means. Beyond ten points it proves nothing, so the result is `FEASIBLE`.
    Under `Connected` it is annealed, and `n_init` plays no part.

    `weights` has one for each row. With `metric="seuclidean"` or `"mahalanobis"` the columns are
    scaled first, with `"cosine"` or `"correlation"` the points are put on the unit sphere, with
    `"haversine"` on the globe, so that the value is in km², and with other metrics the columns are
    used as they are.
    """

    n_init: int = 10
    _: KW_ONLY
    weights: Sequence[float] | None = None

    quantity = "inertia"
    exact, symmetric, adds_up = False, True, True

    def __post_init__(self) -> None:
        if not is_whole(self.n_init) or not 1 <= self.n_init <= 100_000:
            raise InputError(
                f"n_init must be a whole number from 1 to 100,000, not {self.n_init!r}"
            )
        note_names(self, "weights")
        if self.weights is not None:
            object.__setattr__(self, "weights", as_weights(self.weights, "MinimizeInertia"))
            if not any(self.weights):
                raise InputError("the weights of MinimizeInertia are all 0")

    def __repr__(self) -> str:
        return as_written(self, positional=0)

    def check(self, data: Data, least: int, most: int) -> None:
        if data.coordinates is None:
            raise InputError(
                "MinimizeInertia needs coordinates; with distances try MinimizeDiameter"
            )
        if self.weights is not None and not data.fitted <= len(self.weights) <= data.n:
            raise InputError(f"there are {len(self.weights)} weights for {data.n} points")

    def _weights(self, data: Data) -> Any:
        """Points that are added later weigh 1."""
        return None if self.weights is None else np.append(self.weights, np.ones(data.n))[: data.n]

    def _node(self, data: Data) -> Node:
        node = Inertia(data, self._weights(data)).summed()
        node.starts = self.n_init
        return node

    def restricted(self, data: Data, kept: Ints) -> Objective:
        weights = self._weights(data)
        return self if weights is None else replace(self, weights=weights[kept].tolist())
