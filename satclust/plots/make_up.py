"""What each cluster is made of: a panel for each measure, with its limits."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from satclust.errors import InputError
from satclust.expressions.node import Axis
from satclust.model import Model
from satclust.objectives.base import Objective
from satclust.plots import canvas
from satclust.plots.canvas import COLOURS, GREY, RED, literal
from satclust.result import Result
from satclust.tabulation.tables import Reading, Tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PANELS, _IN_A_ROW = 8, 4
_MOST_NAMES, _MOST_BARS = 30, 200  # clusters
_NAME_LENGTH = 16  # in a legend


def make_up(
    model: Model, clustering: Any, objective: Objective | None = None, *, ax: Axes | None = None
) -> Axes:
    """Each cluster's size, categories, totals and means against their limits, and who got what.

    It takes the place of `ax`, and returns its first panel.

    Parameters
    ----------
    clustering
        A `Result`, or a label for each point.
    objective
        Its measures are shown too. By default it is that of the result.
    """
    result = clustering if isinstance(clustering, Result) else None
    if result and result.labels is None:
        raise InputError(f"a result that is {result.status.name} has no clusters to draw")
    tables, ax = model._tables(clustering, objective), canvas.axes(ax)
    used = np.flatnonzero(tables.sizes)
    shown = used[canvas.evenly(len(used), _MOST_BARS)]
    panels = _panels(tables)
    most = _MOST_PANELS if ax.get_subplotspec() else 1  # only a subplot can be divided
    hidden, panels = max(len(panels) - most, 0), panels[:most]
    axes = _divided(ax, len(panels))
    for at, (own, (title, readings)) in enumerate(zip(axes, panels, strict=True)):
        if readings[0].quantity.axis is Axis.POINTS:
            _draw_points(own, tables, readings[0], shown)
        elif readings[0].quantity.part_of:
            parts = {
                x.quantity.heading.removeprefix(f"{title}: "): x.values[shown] for x in readings
            }
            _stack(own, parts)
        else:
            _draw_values(own, readings[0], shown)
        _frame(own, title, tables, shown, named=at % min(_IN_A_ROW, len(panels)) == 0)
    notes = [result.headline if result else f"{len(used):,} clusters"]
    if len(shown) < len(used):
        notes.append(f"{len(shown):,} of {len(used):,} clusters are shown.")
    if hidden:
        notes.append(f"The cluster table has {hidden:,} more measures.")
    ax.figure.suptitle(canvas.wrapped(" ".join(notes)), x=0.01, ha="left", fontsize=10)
    return ax


def _panels(tables: Tables) -> list[tuple[str, list[Reading]]]:
    """The size, what the points got, and the rest. The categories of a column share one."""
    size, *others = tables.readings(Axis.CLUSTERS, distances=False)
    panels = defaultdict(list)
    for each in size, *tables.readings(Axis.POINTS, distances=False), *others:
        quantity = each.quantity
        panels[quantity.axis, quantity.part_of, quantity.part_of or quantity.heading].append(each)
    return [(title, readings) for (*_, title), readings in panels.items()]


def _divided(ax: Axes, count: int) -> list[Axes]:
    place, columns = ax.get_subplotspec(), min(count, _IN_A_ROW)
    if place is None:
        return [ax]
    grid = place.subgridspec(-(-count // columns), columns)
    ax.set_subplotspec(grid[0])
    return [ax, *(ax.figure.add_subplot(grid[at]) for at in range(1, count))]


def _draw_values(ax: Axes, reading: Reading, shown: np.ndarray) -> None:
    places = np.arange(len(shown))
    ax.barh(places, np.nan_to_num(reading.values[shown]), color=COLOURS[0], height=0.7)
    for limits in reading.range:
        ax.vlines(limits[shown], places - 0.5, places + 0.5, color=RED, linewidth=1.2)


def _draw_points(ax: Axes, tables: Tables, reading: Reading, shown: np.ndarray) -> None:
    """The members of each cluster by their value or, of many values, by its quartile."""
    known = ~np.isnan(reading.values) & (tables.labels >= 0)
    values, labels = reading.values[known], tables.labels[known]
    ends, prefix = np.unique(values), ""
    if len(ends) > len(COLOURS):
        ends, prefix = np.unique(np.quantile(values, [0.25, 0.5, 0.75, 1])), "to "
    kinds, k = np.searchsorted(ends, values), int(tables.clusters.max()) + 1
    counts = (np.bincount(labels[kinds == at], minlength=k) for at in range(len(ends)))
    names = (f"{prefix}{end:.4g}" for end in ends)
    _stack(ax, {name: own[tables.clusters[shown]] for name, own in zip(names, counts, strict=True)})


def _stack(ax: Axes, parts: dict[str, np.ndarray]) -> None:
    names, left = list(parts), 0.0
    if len(parts) > len(COLOURS):
        names = sorted(names, key=lambda name: -parts[name].sum())[: len(COLOURS) - 1]
    drawn = [(name, parts[name], COLOURS[at]) for at, name in enumerate(names)]
    if others := [counts for name, counts in parts.items() if name not in names]:
        drawn.append(("others", np.sum(others, axis=0), GREY))
    bars = []
    for _, counts, colour in drawn:
        bars.append(ax.barh(np.arange(len(counts)), counts, 0.7, left, color=colour))
        left = left + counts
    labels = [literal(name, _NAME_LENGTH) for name, *_ in drawn]
    ax.legend(
        bars,
        labels,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        borderaxespad=0,
        borderpad=0,
        title=" ",
        ncols=max(24 // (max(map(len, labels), default=0) + 4), 1),
        frameon=False,
        fontsize=7,
        handlelength=0.8,
        handletextpad=0.3,
        columnspacing=0.8,
    )


def _frame(ax: Axes, title: str, tables: Tables, shown: np.ndarray, named: bool) -> None:
    ax.set_title(literal(title, 24), loc="left", fontsize=9)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    clusters = tables.clusters[shown] if named and len(shown) <= _MOST_NAMES else []
    ax.set_yticks(
        range(len(clusters)), [literal(tables.data.cluster_name(x), 20) for x in clusters]
    )
    ax.locator_params(axis="x", nbins=4)
    ax.tick_params(labelsize=8)
    ax.spines[["top", "right"]].set_visible(False)
