"""The size, the totals and the diameter of each cluster."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from satclust import clock
from satclust.constraints.sizes import ClusterSize
from satclust.constraints.soft import Soft
from satclust.data import extent
from satclust.data.space import Space
from satclust.model import Model
from satclust.native import Floats, Ints, totals
from satclust.objectives.base import DistanceObjective, Objective

MEASURING_SECONDS = 5  # without the triangle inequality, a diameter takes every pair


@dataclass(frozen=True)
class Cluster:
    """One non-empty cluster. `diameter` and `widest_pair` are None if they were not measured."""

    cluster: int
    size: int
    diameter: float | None = None
    widest_pair: tuple[Hashable, Hashable] | None = None

    #: By the heading of each `Total`.
    totals: dict[str, float] = field(default_factory=dict)

    def cells(self) -> dict[str, str]:
        """The text under each heading."""
        diameter = "-" if self.diameter is None else f"{self.diameter:.7g}"
        pair = ", ".join(map(str, self.widest_pair)) if self.widest_pair and self.size > 1 else "-"
        totals = {heading: _in_figures(total) for heading, total in self.totals.items()}
        sized = {"cluster": str(self.cluster), "size": f"{self.size:,}"}
        return sized | totals | {"diameter": diameter, "widest pair": pair}


class Total(NamedTuple):
    """What each cluster, from 0, holds of something that a `ClusterSize` limits for all of them."""

    name: str
    held: Floats
    limit: ClusterSize

    @property
    def heading(self) -> str:
        low, high = (
            each and _in_figures(each) for each in (self.limit.at_least, self.limit.at_most)
        )
        span = (
            f"to {high}" if low is None else f"from {low}" if high is None else f"{low} to {high}"
        )
        return f"{self.name} ({span})"


def _in_figures(amount: float) -> str:
    return f"{amount:,.0f}" if 1e6 <= abs(amount) < 1e15 else f"{amount:,.7g}"


def limited_totals(model: Model, labels: Ints) -> list[Total]:
    """One for each such limit, hard or soft."""
    inner = (each.constraint if isinstance(each, Soft) else each for each in model.constraints)
    limits = (each for each in inner if isinstance(each, ClusterSize) and each.cluster is None)
    return [
        Total(each.name or "weight", totals(labels, np.array(each.weights)), each)
        if each.weights
        else Total("points", totals(labels), each)
        for each in limits
    ]


def as_rows(clusters: Sequence[Cluster]) -> list[tuple[str, ...]]:
    """The headings, and then each cluster's cells."""
    cells = [cluster.cells() for cluster in clusters]
    return [tuple(each) for each in cells[:1]] + [tuple(each.values()) for each in cells]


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
    weighed = {
        each.heading: each.held for each in limited_totals(model, labels) if each.limit.weights
    }
    return [
        replace(
            Cluster(c, size, *widest.get(c, ())),
            totals={name: float(held[c]) for name, held in weighed.items()},
        )
        for c, size in sizes
        if size
    ]


def _space(model: Model, objective: Objective | None) -> Space | None:
    if isinstance(objective, DistanceObjective):
        return objective.space(model.data)
    return model.data.space() if model.data.has_distances else None
