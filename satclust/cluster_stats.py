"""The size and the diameter of each cluster."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from satclust import clock
from satclust.data import extent
from satclust.data.space import Space
from satclust.model import Model
from satclust.native import totals
from satclust.objectives.base import DistanceObjective, Objective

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


def measure_clusters(
    model: Model, labels: Any, objective: Objective | None = None
) -> list[Cluster]:
    """Measure the clusters, if there are labels, by the distances that `objective` uses."""
    if labels is None:
        return []
    data, labels = model.data, model.data.labelling(labels)
    widest: dict[int, tuple[Any, ...]] = {}
    if space := _space(model, objective):
        with suppress(clock.OutOfTime), clock.limit(MEASURING_SECONDS):
            for distance, a, b in extent.wide_pairs(space, labels, -1):
                widest[int(labels[a])] = distance, (data.name(a), data.name(b))
    sizes = enumerate(totals(labels).tolist())
    return [Cluster(label, size, *widest.get(label, ())) for label, size in sizes if size]


def _space(model: Model, objective: Objective | None) -> Space | None:
    if isinstance(objective, DistanceObjective):
        return objective.space(model.data)
    return model.data.space() if model.data.has_distances else None
