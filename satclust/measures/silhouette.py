"""The mean silhouette (Rousseeuw, 1987), which is known by its value alone."""

from typing import Any

import numpy as np

from satclust import clock, thresholds
from satclust.data.space import Space
from satclust.errors import InputError
from satclust.expressions.node import Evaluated, Interval, Shape
from satclust.native import Floats, Ints, ints

_BLOCK = 2_000_000  # distances at a time


class Silhouette(Evaluated):
    """The negated mean over the points that are in a cluster; on many, over a fixed sample.

    A point that is alone in its cluster scores 0, as does every point if there is only one cluster.
    """

    name, anonymous = "silhouette", True

    def __init__(self, space: Space) -> None:
        self.space = space
        drawn = np.random.default_rng(0).permutation(space.n)[: thresholds.SILHOUETTE_POINTS]
        self._sample = ints(np.sort(drawn))

    def parameters(self) -> tuple[Any, ...]:
        return (self.space,)

    def interval(self, shape: Shape) -> Interval:
        return -1.0, 1.0

    def value(self, labels: Ints) -> float:
        scores = self.by_row(labels)[1]
        return -float(scores.mean()) if len(scores) else 0.0

    def by_row(self, labels: Ints) -> tuple[Ints, Floats, Ints]:
        """The rows that count, the silhouette of each, and the other cluster nearest to it."""
        rows = self._sample[labels[self._sample] >= 0]
        rows = rows[np.argsort(labels[rows], kind="stable")]
        used, starts, own, sizes = np.unique(labels[rows], True, True, True)
        scores, nearest = np.zeros(len(rows)), labels[rows]
        if len(used) < 2:
            return rows, scores, nearest
        for block in np.array_split(np.arange(len(rows)), 1 + len(rows) ** 2 // _BLOCK):
            clock.check()
            sums = np.add.reduceat(self.space.table(rows[block], rows), starts, axis=1)
            if not np.isfinite(sums).all():
                raise InputError("MaximizeSilhouette needs every distance, but some are infinite")
            cells, mates = (np.arange(len(block)), own[block]), sizes[own[block]] - 1
            inside, means = sums[cells] / np.maximum(mates, 1), sums / sizes
            means[cells] = np.inf
            outside, nearest[block] = means.min(axis=1), used[means.argmin(axis=1)]
            larger = np.maximum(inside, outside)
            scores[block] = np.where(mates > 0, outside - inside, 0) / np.where(larger, larger, 1)
        return rows, scores, nearest
