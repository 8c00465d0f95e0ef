"""Pictures of the points themselves: their clusters, a conflict, and what an update moved."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from satclust.cluster_stats import measure_clusters
from satclust.data.points import Dims
from satclust.errors import InputError, counted
from satclust.incremental.live import IncrementalClustering
from satclust.incremental.update import Update
from satclust.model import Model
from satclust.plots import canvas
from satclust.plots.canvas import APART, GREY, INK, TOGETHER
from satclust.plots.links import link_rows
from satclust.plots.make_up import make_up
from satclust.plots.plane import flatten
from satclust.result import Conflict, Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 20_000


def clusters(model: Model, clustering: Any, *, dims: Dims = None, ax: Axes | None = None) -> Axes:
    """The clusters, their links, and the pair of points that sets the diameter.

    Points with no geometry, as in a roster, get the picture of `make_up`.

    Parameters
    ----------
    clustering
        A `Result`, or a label for each point.
    dims
        The columns to show. More than two are projected on their principal components.
    """
    if not model.data.has_distances:
        return make_up(model, clustering, ax=ax)
    result = clustering if isinstance(clustering, Result) else None
    if result and result.labels is None:
        raise InputError(f"a result that is {result.status.name} has no clusters to draw")
    labels = model.data.labelling(result.labels if result else clustering)
    ax, xy = _scatter(model, labels, dims, ax)
    _draw_links(ax, xy, *link_rows(model))
    measured = measure_clusters(model, labels, result.objective if result else None)
    widest = max(measured, key=lambda each: each.diameter or 0, default=None)
    if (
        widest
        and widest.diameter
        and widest.widest_pair
        and all(each.widest_pair for each in measured)
    ):
        ends = xy[model.data.rows(widest.widest_pair)]
        label = f"diameter {widest.diameter:.6g}"
        ax.plot(*ends.T, "o:", color=INK, markersize=9, fillstyle="none", label=label)
        canvas.draw_names(ax, ends, widest.widest_pair)
    return canvas.finish(ax, result.headline if result else f"{len(measured):,} clusters")


def conflict(
    model: Model, cause: Result | Conflict, *, dims: Dims = None, ax: Axes | None = None
) -> Axes:
    """The points of a conflict, with the pairs that must be together and apart.

    Parameters
    ----------
    cause
        An infeasible `Result`, or its `conflict`.
    dims
        The columns to show.
    """
    found = cause.conflict if isinstance(cause, Result) else cause
    if found is None:
        raise InputError("this result has no conflict to draw")
    data = model.data
    together, apart = (
        data.rows([point for pair in pairs for point in pair]).reshape(-1, 2)
        for pairs in (found.together, found.apart)
    )
    if not len(together) + len(apart):  # sizes, for one, leave the explanation no pairs to name
        together, apart = link_rows(model, found.constraints)
    ax, xy = _scatter(model, None, dims, ax)
    _draw_links(ax, xy, together, apart, ("must be together", "must be apart"))
    _highlight(ax, xy, np.union1d(together, apart), model, "in the conflict", color=INK, s=24)
    heading, *_ = str(found).splitlines()
    named = ", ".join(canvas.literal(repr(each)) for each in found.constraints[:2])
    if len(found.constraints) > 2:
        named += ", ..."
    return canvas.finish(ax, f"{heading}\n{named}")


def moves(
    live: IncrementalClustering, update: Update, *, dims: Dims = None, ax: Axes | None = None
) -> Axes:
    """The clusters after `update`, the latest to `live`, with a ring on each point that moved."""
    model, rows = live.model, live.model.data.rows(update.moved)
    ax, xy = _scatter(model, live.labels, dims, ax)
    _draw_links(ax, xy, *link_rows(model))
    _highlight(ax, xy, rows, model, "moved", s=130, facecolors="none", edgecolors=INK)
    return canvas.finish(ax, f"{counted(len(rows), 'point')} moved")


def _scatter(
    model: Model, labels: np.ndarray | None, dims: Dims, ax: Axes | None
) -> tuple[Axes, np.ndarray]:
    """Draw the points, grey if they have no labels. Return the axes and every point's place."""
    plane, n = flatten(model.data, dims), model.data.n
    ax, rows = canvas.axes(ax), canvas.evenly(n, MOST_POINTS)
    if labels is not None:  # outliers are few, and a sample would miss them
        out = np.flatnonzero(labels < 0)
        rows = np.union1d(rows, out[canvas.evenly(len(out), MOST_POINTS)])
    style: dict[str, Any] = {"s": np.clip(8_000 / len(rows), 3, 28), "rasterized": n > 2_000}
    if labels is None:
        ax.scatter(*plane.xy[rows].T, color=GREY, linewidths=0, **style)
    else:
        names, sizes = model.cluster_names, np.bincount(labels + 1)
        canvas.draw_clusters(ax, plane.xy[rows], labels[rows], names, sizes, **style)
    sampled = f"\n{len(rows):,} of {n:,} points shown" if len(rows) < n else ""
    ax.set_xlabel(plane.x_label + sampled)
    ax.set_ylabel(plane.y_label)
    if plane.to_scale:
        ax.set_aspect("equal", adjustable="datalim")
    if not plane.y_label:
        ax.set(xticks=[], yticks=[])
    return ax, plane.xy


def _draw_links(
    ax: Axes,
    xy: np.ndarray,
    must: np.ndarray,
    cannot: np.ndarray,
    legend: tuple[str, str] = ("must-link", "cannot-link"),
) -> None:
    canvas.draw_lines(ax, xy, must, legend[0], **TOGETHER)
    canvas.draw_lines(ax, xy, cannot, legend[1], **APART)


def _highlight(
    ax: Axes, xy: np.ndarray, rows: np.ndarray, model: Model, label: str, **style: Any
) -> None:
    if len(rows):
        ax.scatter(*xy[rows].T, label=label, zorder=3, **style)
        canvas.draw_names(ax, xy[rows], [model.data.name(row) for row in rows])
