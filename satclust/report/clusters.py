"""The size and the diameter of each cluster."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from satclust import clock
from satclust.data import extent
from satclust.data.space import Space
from satclust.model import Model
from satclust.objectives.base import DistanceObjective
from satclust.result import Result

MEASURING_SECONDS = 5  # without the triangle inequality, a diameter takes every pair


@dataclass(frozen=True)
class Cluster:
    """One non-empty cluster. `diameter` and `widest_pair` are None if they were not measured."""

    HEADINGS: ClassVar = ("cluster", "size", "diameter", "widest pair")

    cluster: int
    size: int
    diameter: float | None = None
    widest_pair: tuple[Hashable, Hashable] | None = None

    def cells(self) -> tuple[str, ...]:
        """The text under each of `HEADINGS`."""
        diameter = "-" if self.diameter is None else f"{self.diameter:.7g}"
        pair = ", ".join(map(str, self.widest_pair)) if self.widest_pair and self.size > 1 else "-"
        return str(self.cluster), f"{self.size:,}", diameter, pair


def measure_clusters(model: Model, clustering: Any) -> list[Cluster]:
    """Measure a `Result`, by the distances of its objective, or an array of labels."""
    labels = clustering.labels if isinstance(clustering, Result) else clustering
    if labels is None:
        return []
    data, labels = model.data, model.data.labelling(labels)
    widest: dict[int, tuple[Any, ...]] = {}
    if space := _space(model, clustering):
        with suppress(clock.OutOfTime), clock.limit(MEASURING_SECONDS):
            for distance, a, b in extent.wide_pairs(space, labels, -1):
                widest[int(labels[a])] = distance, (data.name(a), data.name(b))
    sizes = enumerate(np.bincount(labels).tolist())
    return [Cluster(label, size, *widest.get(label, ())) for label, size in sizes if size]


def _space(model: Model, clustering: Any) -> Space | None:
    if isinstance(clustering, Result) and isinstance(clustering.objective, DistanceObjective):
        return clustering.objective.space(model.data)
    return model.data.space() if model.data.has_distances else None
