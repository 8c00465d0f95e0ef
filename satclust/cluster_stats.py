"""The size, the totals and the diameter of each cluster."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from satclust import clock
from satclust.data import extent
from satclust.data.space import Space
from satclust.expressions.node import Axis
from satclust.model import Model
from satclust.objectives.base import DistanceObjective, Objective

MEASURING_SECONDS = 5  # without the triangle inequality, a diameter takes every pair


@dataclass(frozen=True)
class Cluster:
    """One non-empty cluster. `diameter` and `widest_pair` are None if they were not measured."""

    cluster: int
    size: int
    diameter: float | None = None
    widest_pair: tuple[Hashable, Hashable] | None = None

    #: Its other measures, by their headings; and its name, if it has one.
    totals: dict[str, float] = field(default_factory=dict)
    name: str | None = None

    #: The text under each of those headings and that of the size, with any limits.
    shown: dict[str, str] = field(default_factory=dict)

    def cells(self) -> dict[str, str]:
        """The text under each heading."""
        cells = {"cluster": self.name or str(self.cluster)} | self.shown
        cells["diameter"] = "-" if self.diameter is None else f"{self.diameter:.7g}"
        wide = self.widest_pair if self.widest_pair and self.size > 1 else "-"
        return cells | {"widest pair": ", ".join(map(str, wide))}

    def facts(self) -> dict[str, Any]:
        """For JSON."""
        return {key: value for key, value in vars(self).items() if key != "shown"}


def as_rows(clusters: Sequence[Cluster]) -> list[tuple[str, ...]]:
    """The headings, and then each cluster's cells."""
    if not clusters:
        return []
    rows = [tuple(clusters[0].cells()), *(tuple(each.cells().values()) for each in clusters)]
    measured = any(each.diameter is not None for each in clusters)
    return rows if measured else [row[:-2] for row in rows]


def measure_clusters(
    model: Model, labels: Any, objective: Objective | None = None
) -> list[Cluster]:
    """Measure the clusters, if there are labels, by the distances that `objective` uses."""
    if labels is None:
        return []
    data, labels = model.data, model.data.labelling(labels)
    widest: dict[int, tuple[Any, Any]] = {}
    if space := _space(model, objective):
        with suppress(clock.OutOfTime), clock.limit(MEASURING_SECONDS):
            for distance, a, b in extent.wide_pairs(space, labels, -1):
                widest[int(labels[a])] = distance, (data.name(a), data.name(b))
    tables, names = model._tables(labels, objective), data.cluster_names
    readings = tables.readings(Axis.CLUSTERS, distances=False)
    texts, found = dict(each.as_text() for each in readings), []
    columns = dict(zip(texts, (each.values.tolist() for each in readings), strict=True))
    del columns[next(iter(texts))]  # the size
    for at in np.flatnonzero(tables.sizes).tolist():
        cluster = int(tables.clusters[at])
        found.append(
            Cluster(
                cluster,
                int(tables.sizes[at]),
                *widest.get(cluster, (None, None)),
                {heading: own[at] for heading, own in columns.items() if own[at] == own[at]},
                names[cluster] if names else None,
                {heading: cells[at] for heading, cells in texts.items()},
            )
        )
    return found


def _space(model: Model, objective: Objective | None) -> Space | None:
    if isinstance(objective, DistanceObjective):
        return objective.space(model.data)
    return model.data.space() if model.data.has_distances else None
