"""The size, the totals and the diameter of each cluster."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from satclust import clock
from satclust.data import extent
from satclust.data.space import Space
from satclust.expressions.node import Axis
from satclust.model import Model
from satclust.objectives.base import DistanceObjective, Objective
from satclust.tabulation.tables import in_figures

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

    def cells(self) -> dict[str, str]:
        """The text under each heading."""
        cells = {"cluster": self.name or str(self.cluster), "size": f"{self.size:,}"}
        cells |= {heading: in_figures(total) for heading, total in self.totals.items()}
        cells["diameter"] = "-" if self.diameter is None else f"{self.diameter:.7g}"
        wide = self.widest_pair if self.widest_pair and self.size > 1 else "-"
        return cells | {"widest pair": ", ".join(map(str, wide))}


def as_rows(clusters: Sequence[Cluster]) -> list[tuple[str, ...]]:
    """The headings, and then each cluster's cells."""
    cells = [cluster.cells() for cluster in clusters]
    fullest_first = sorted(cells, key=len, reverse=True)
    headings = tuple(dict.fromkeys(chain.from_iterable(fullest_first)))
    rows = [tuple(each.get(heading, "-") for heading in headings) for each in cells]
    return [headings, *rows] if rows else []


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
    tables, names = model._tables(labels, objective), data.cluster_names
    readings = {x.as_text()[0]: x.values for x in tables.readings(Axis.CLUSTERS, False)[1:]}
    return [
        replace(
            Cluster(c, size, *widest.get(c, ())),
            totals={
                heading: float(x[at]) for heading, x in readings.items() if not np.isnan(x[at])
            },
            name=names[c] if names else None,
        )
        for at, (c, size) in enumerate(
            zip(tables.clusters.tolist(), tables.sizes.tolist(), strict=True)
        )
        if size
    ]


def _space(model: Model, objective: Objective | None) -> Space | None:
    if isinstance(objective, DistanceObjective):
        return objective.space(model.data)
    return model.data.space() if model.data.has_distances else None
