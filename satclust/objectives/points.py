"""Objectives that add up over single points, and so care what the clusters are called."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from satclust.constraints.statement import Statement
from satclust.data.cluster_names import note_clusters, with_clusters_matched, with_labels_numbered
from satclust.data.inputs import as_home, as_weights
from satclust.data.labelled import note_names
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.measures.chosen import PointCosts, without_bars
from satclust.modelling.constraint import as_written
from satclust.native import Floats, Ints, ints, pairs, read_only
from satclust.objectives.base import Objective, cost_table
from satclust.rules.base import Rules
from satclust.rules.links import Assigned


def by_row(data: Data, given: Sequence[float] | None, default: float, what: str) -> Floats:
    """An entry for each row. Points that were added later get the default."""
    if given is not None and not min(data.fitted, data.n) <= len(given) <= data.n:
        raise InputError(f"there are {len(given)} {what} for {data.n} points")
    return np.append(() if given is None else given, np.full(data.n, default))[: data.n]


@dataclass(frozen=True, repr=False)
class MinimizeMoves(Objective):
    """The points whose label is not the given one, or their total weight. -1 there is free."""

    labels: Iterable[int]
    _: KW_ONLY
    weights: Sequence[float] | None = None

    quantity, adds_up = "moves", True

    def __post_init__(self) -> None:
        note_names(self, "labels", "weights")
        object.__setattr__(self, "labels", as_home(self.labels, "MinimizeMoves"))
        if self.weights is not None:
            object.__setattr__(self, "weights", as_weights(self.weights, "MinimizeMoves"))

    def __repr__(self) -> str:
        return as_written(self, positional=1)

    def for_model(self, statement: Statement) -> Objective:
        return with_labels_numbered(super().for_model(statement), statement.data.cluster_names)

    def _home(self, data: Data) -> tuple[Ints, Floats]:
        home = ints(by_row(data, tuple(self.labels), -1, "labels"))
        return home, by_row(data, self.weights, 1.0, "weights")

    def _node(self, data: Data) -> PointCosts:
        return PointCosts(data.n, homes=(self._home(data),))

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        home = self._home(data)[0]
        rows = np.flatnonzero((labels == home) & (home >= 0))
        return Rules(Assigned(pairs(np.column_stack([rows, home[rows]]))))

    def restricted(self, data: Data, kept: Ints) -> Objective:
        home, weights = self._home(data)
        return MinimizeMoves(
            home[kept], weights=None if self.weights is None else weights[kept].tolist()
        )


@dataclass(frozen=True, repr=False, eq=False)
class MinimizeCost(Objective):
    """The sum of `costs[row, label]`: for distances to fixed depots, or ranked choices.

    A cost that is infinite or NaN bars that cluster to that point, as `NotInCluster` does.
    """

    costs: Any

    quantity, adds_up = "cost", True

    def __post_init__(self) -> None:
        note_names(self, "costs")
        note_clusters(self, self.costs)
        object.__setattr__(self, "costs", read_only(cost_table(self.costs, None, bars=True)))

    def __repr__(self) -> str:
        return "MinimizeCost(<{:,} by {:,}>)".format(*self.costs.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MinimizeCost) and np.array_equal(
            self.costs, other.costs, equal_nan=True
        )

    def __hash__(self) -> int:
        return hash(self.costs.shape)

    def _node(self, data: Data) -> PointCosts:
        if len(self.costs) != data.n:
            raise InputError(f"the costs have {len(self.costs):,} rows for {data.n:,} points")
        return PointCosts(data.n, without_bars(self.costs))

    def _tables(self) -> Iterable[Floats]:
        return [self.costs]

    def for_model(self, statement: Statement) -> Objective:
        by_row = super().for_model(statement)
        return with_clusters_matched(by_row, "costs", statement.data.cluster_names)

    def restricted(self, data: Data, kept: Ints) -> Objective:
        return MinimizeCost(self.costs[kept])
