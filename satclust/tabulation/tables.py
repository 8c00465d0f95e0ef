"""Tables by cluster and by point: as data frames, as rows of text, and in a few sentences."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust import clock
from satclust.constraints.statement import Statement
from satclust.errors import counted
from satclust.expressions.node import Axis
from satclust.native import Floats, Ints, totals
from satclust.objectives.base import Objective
from satclust.tabulation.quantities import Quantity, quantities

_FEW_VALUES, _NAMED = 8, 5  # values that a sentence lists, and points that it names for one


class Reading(NamedTuple):
    """A quantity's entries, and its limits on each by their kind. NaN is no value or no limit."""

    quantity: Quantity
    values: Floats
    limits: dict[str, Floats]

    @property
    def range(self) -> tuple[Floats, Floats]:
        """The lower and the upper limits: the hard ones, or where there are none the soft ones."""
        none = np.full(len(self.values), np.nan)
        found = []
        for kind in "at least", "at most":
            hard, soft = self.limits.get(kind, none), self.limits.get(f"{kind} (soft)", none)
            found.append(np.where(np.isnan(hard), soft, hard))
        return found[0], found[1]

    def as_text(self) -> tuple[str, list[str]]:
        """The heading and the cells. Limits that all entries share are in the heading."""
        heading, cells = self.quantity.heading, list(map(in_figures, self.values.tolist()))
        if not self.limits:
            return heading, cells
        spans = [limits_in_words(low, high) for low, high in zip(*self.range, strict=True)]
        if len(set(spans)) == 1:
            return heading + spans[0], cells
        return heading, [cell + span for cell, span in zip(cells, spans, strict=True)]


class Tables:
    """The quantities of a model and an objective, under some labels."""

    def __init__(self, statement: Statement, objective: Objective | None, labels: Ints) -> None:
        self.statement, self.objective, self.labels = statement, objective, labels
        self.data = data = statement.data
        self._k = max(statement.n_labels, int(labels.max()) + 1)
        sizes = totals(labels, k=self._k)
        #: The rows of the cluster table: the named clusters, or else the non-empty ones.
        self.clusters = np.arange(self._k) if data.cluster_names else np.flatnonzero(sizes)
        self.sizes = sizes[self.clusters]

    @cached_property
    def quantities(self) -> list[Quantity]:
        return quantities(self.statement, self.objective)

    def readings(self, axis: Axis, distances: bool = True) -> list[Reading]:
        """For the `clusters` or for the points; perhaps without those that need `distances`."""
        by_cluster = axis is Axis.CLUSTERS
        size, shown = (self._k, self.clusters) if by_cluster else (self.data.n, slice(None))
        found = []
        for each in self.quantities:
            if each.axis is axis and (distances or not each.by_distances):
                values = np.broadcast_to(each.values(self.data, self.labels, self._k), size)
                limits = {kind: own[shown] for kind, own in each.tightest(size).items()}
                found.append(Reading(each, values[shown], limits))
        return found

    def columns(self, axis: Axis) -> dict[str, Any]:
        """By heading, each quantity's entries and then its limits."""
        return _columns(self.readings(axis), taken=["cluster"])

    def cluster_frame(self) -> Any:
        import pandas as pd

        index = pd.Index(list(map(self.data.cluster_name, self.clusters.tolist())), name="cluster")
        return pd.DataFrame(self.columns(Axis.CLUSTERS), index)

    def point_frame(self) -> Any:
        import pandas as pd

        data, soft = self.data, np.zeros(self.data.n, np.int64)
        columns = {"cluster": data.named_labels(self.labels)}
        columns |= self.columns(Axis.POINTS)
        if len(self.statement.penalty):
            for violation in self.statement.soft_violations(self.labels):
                soft[list(violation.rows)] += 1
            columns["soft rules broken"] = soft
        index = None if data.ids is None else pd.Index(data.ids, tupleize_cols=False)
        return pd.DataFrame(columns, index)

    def overview(self) -> list[tuple[str, ...]]:
        """Headings, and cells for each non-empty cluster; or nothing, if only sizes would show."""
        with clock.suspended():
            readings = self.readings(Axis.CLUSTERS, distances=False)
        if len(readings) == 1 and not self.data.cluster_names:
            return []
        names = [str(self.data.cluster_name(each)) for each in self.clusters.tolist()]
        headings, cells = zip(("cluster", names), *(x.as_text() for x in readings), strict=True)
        rows = zip(self.sizes, zip(*cells, strict=True), strict=True)
        return [headings, *(row for size, row in rows if size)]

    def outcomes(self) -> list[str]:
        """For each quantity by point, a sentence on who has what."""
        with clock.suspended():
            readings = self.readings(Axis.POINTS, distances=False)
        return [self._distribution(x) for x in readings if not np.isnan(x.values).all()]

    def _distribution(self, reading: Reading) -> str:
        def holders(value: float) -> str:
            rows = np.flatnonzero(reading.values == value).tolist()
            who = counted(len(rows), "point")
            if len(rows) <= _NAMED:
                names = self.data.listed(rows)
                who = names if self.data.ids else f"{who} ({names})"
            return f"{in_figures(value)} for {who}"

        known, heading = reading.values[~np.isnan(reading.values)], reading.quantity.heading
        values = np.unique(known)
        if len(values) <= _FEW_VALUES:
            return f"{heading}: {'; '.join(map(holders, values))}."
        ends = f"from {holders(values[0])} to {holders(values[-1])}"
        return f"{heading}: {ends}, with a mean of {in_figures(known.mean())}."


def _columns(readings: Sequence[Reading], taken: Sequence[str]) -> dict[str, Any]:
    columns = {}
    for quantity, values, limits in readings:
        heading = quantity.heading + (" (2)" if quantity.heading in taken else "")
        columns[heading] = _typed(values)
        columns |= {f"{heading} {kind}": _typed(own) for kind, own in limits.items()}
    return columns


def _typed(values: Floats) -> np.ndarray:
    whole = (np.abs(values) < 2**53) & (values == np.round(values))
    return values.astype(np.int64) if whole.all() else values


def in_figures(amount: float) -> str:
    """A number for people to read, or a dash for none."""
    if amount != amount:
        return "-"
    return f"{amount:,.0f}" if 1e4 <= abs(amount) < 1e15 else f"{amount:,.5g}"


def limits_in_words(low: float, high: float) -> str:
    first, last = (
        f"{end:,.0f}" if 1e6 <= abs(end) < 1e15 else f"{end:,.7g}" for end in (low, high)
    )
    if np.isnan(low):
        return "" if np.isnan(high) else f" (to {last})"
    if np.isnan(high):
        return f" (from {first})"
    return f" (exactly {first})" if low == high else f" ({first} to {last})"
