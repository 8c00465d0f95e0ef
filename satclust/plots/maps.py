"""Clusters as regions on a map, beside their totals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from satclust.constraints.connected import Connected
from satclust.data.labelled import names_of
from satclust.data.metrics import GLOBE_UNITS
from satclust.data.points import Data
from satclust.data.shapes import (
    across_the_date_line,
    are_areas,
    in_degrees_if_global,
    narrowing,
    touching,
)
from satclust.errors import InputError
from satclust.expressions.node import Axis
from satclust.model import Model
from satclust.modelling.constraint import within
from satclust.native import Bools, Floats, Ints, pairs, shared, totals
from satclust.plots import canvas
from satclust.plots.canvas import COLOURS, GREY, INK, RED
from satclust.plots.plane import flatten
from satclust.result import Result
from satclust.tabulation.tables import Reading

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_EDGES, _MOST_NUMBERS, _MOST_PANELS = 20_000, 60, 4


def connections(model: Model) -> list[Connected]:
    """The model's `Connected` constraints, soft and nested ones too."""
    return [c for each in model.constraints for c in within(each) if isinstance(c, Connected)]


def regions(model: Model, clustering: Any, shapes: Any = None, *, ax: Axes | None = None) -> Axes:
    """The clusters, with neighbours in different colours, and their totals against their limits.

    Parameters
    ----------
    clustering
        A `Result`, or a label for each point.
    shapes
        A GeoDataFrame with a row for each point. Without it, points are joined to their neighbours.
    """
    result = clustering if isinstance(clustering, Result) else None
    if result and result.labels is None:
        raise InputError(f"a result that is {result.status.name} has no clusters to draw")
    if shapes is not None and len(shapes) != model.data.n:
        raise InputError(f"there are {len(shapes):,} shapes for {model.data.n:,} points")
    if (rows := model.data.positions_of(names_of(shapes))) is not None:
        shapes = shapes.iloc[rows]
    labels, ax = model.data.labelling(clustering), canvas.axes(ax)
    connected, areas = connections(model), shapes is not None and are_areas(shapes)
    edges = connected[0].edges(model.data) if connected else pairs()
    edges = np.transpose(touching(shapes).nonzero()) if areas and not connected else edges
    colours = _colours(labels, edges)
    if shapes is None:
        xy = flatten(model.data, connected[0].dims if connected else None).xy
        globe = model.data.metric in GLOBE_UNITS
    else:
        shapes = in_degrees_if_global(shapes)
        globe = shapes.crs is not None and shapes.crs.is_geographic
        shapes = across_the_date_line(shapes) if globe else shapes
        xy = shapes.representative_point().get_coordinates().to_numpy()
    if areas:
        shapes.plot(ax=ax, color=colours[labels], alpha=0.75, linewidth=0, rasterized=len(xy) > 500)
        borders = (
            shapes.make_valid().to_frame("shape").set_geometry("shape").dissolve(labels).boundary
        )
        borders.plot(ax=ax, color=INK, linewidth=0.6, rasterized=len(xy) > 500)
    else:
        _draw_points(ax, xy, labels, colours, edges)
    _number(ax, xy, labels, model.data)
    ax.set_aspect(1 / narrowing(np.median(xy[:, 1])) if globe else 1, "datalim")
    ax.set_axis_off()
    ax.margins(0.02)
    tables = model._tables(labels)
    shown = [x for x in tables.readings(Axis.CLUSTERS, distances=False) if x.limits][:_MOST_PANELS]
    if shown and (place := ax.get_subplotspec()):
        grid = place.subgridspec(max(len(shown), 2), 2, width_ratios=[2, 1])
        ax.set_subplotspec(grid[:, 0])
        for at, reading in enumerate(shown):
            panel = ax.figure.add_subplot(grid[at, 1])
            _draw_total(panel, reading, tables.clusters, tables.sizes > 0, colours)
    return canvas.finish(
        ax, result.headline if result else f"{len(np.unique(labels[labels >= 0])):,} regions"
    )


def _colours(labels: Ints, edges: Ints) -> np.ndarray:
    """A colour for each cluster, and last for the outliers. Neighbours differ where they can."""
    import networkx as nx

    ends = labels[edges]
    graph = nx.Graph(
        np.unique(ends[(ends[:, 0] != ends[:, 1]) & (ends >= 0).all(axis=1)], axis=0).tolist()
    )
    chosen, uses = np.full(labels.max() + 1, -1), np.zeros(len(COLOURS))
    for cluster in range(len(chosen)):
        taken = np.isin(range(len(COLOURS)), chosen[list(graph.adj.get(cluster, ()))])
        chosen[cluster] = (uses + len(chosen) * taken).argmin()
        uses[chosen[cluster]] += 1
    return np.append(np.array(COLOURS)[chosen], GREY)


def _draw_points(ax: Axes, xy: Floats, labels: Ints, colours: np.ndarray, edges: Ints) -> None:
    inner = edges[shared(labels, edges)][: _MOST_EDGES * (len(edges) < _MOST_EDGES)]
    many = len(xy) > 2_000
    for colour in COLOURS:
        lines = xy[inner[colours[labels[inner[:, 0]]] == colour]]
        lines = np.concatenate([lines, np.full((len(lines), 1, 2), np.nan)], axis=1).reshape(-1, 2)
        ax.plot(*lines.T, color=colour, linewidth=0.5, alpha=0.5, rasterized=many)
        size = np.clip(12_000 / len(xy) if len(inner) else 90_000 / len(xy), 1.5, 40)
        x, y = xy[colours[labels] == colour].T
        ax.scatter(x, y, color=colour, s=size, linewidths=0, rasterized=many)
    ax.scatter(xy[labels < 0, 0], xy[labels < 0, 1], color=INK, marker="x", s=30, linewidths=1)


def _number(ax: Axes, xy: Floats, labels: Ints, data: Data) -> None:
    """Write each cluster's number or name on the member nearest its middle."""
    used = np.flatnonzero(totals(labels))
    box = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.8}
    for cluster in used.tolist() if len(used) <= _MOST_NUMBERS else ():
        own = xy[labels == cluster]
        x, y = own[((own - own.mean(axis=0)) ** 2).sum(axis=1).argmin()]
        name = canvas.literal(data.cluster_name(cluster))
        ax.text(x, y, name, ha="center", va="center", fontsize=8, bbox=box)


def _draw_total(
    ax: Axes, reading: Reading, clusters: Ints, used: Bools, colours: np.ndarray
) -> None:
    places, size = clusters[used], np.clip(500 / used.sum(), 6, 30)
    ax.scatter(places, reading.values[used], color=colours[places], s=size, zorder=3)
    for limits in reading.range:
        ax.hlines(limits[used], places - 0.5, places + 0.5, color=RED, linewidth=0.8)
    title = f"{canvas.literal(reading.quantity.heading)}, and its limits"
    ax.set_title(title, loc="left", fontsize=9)
    ax.set_xlabel("cluster", fontsize=8)
    ax.locator_params(axis="x", integer=True)
    ax.yaxis.set_major_formatter("{x:,.7g}")
    ax.tick_params(labelsize=8)
    ax.margins(y=0.15)
    ax.spines[["top", "right"]].set_visible(False)
