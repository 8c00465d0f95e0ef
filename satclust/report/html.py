"""A result as one self-contained page."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from satclust import plots
from satclust.cluster_stats import as_rows, measure_clusters
from satclust.model import Model, Repair
from satclust.plots.canvas import render
from satclust.plots.links import link_rows
from satclust.plots.maps import connections
from satclust.report.constraints import outcomes
from satclust.result import Result
from satclust.templating import MOST_ROWS, fill


def page(
    model: Model,
    result: Result,
    *,
    title: str = "Clusters",
    notes: Sequence[str] = (),
    repairs: Sequence[Repair] = (),
    shapes: Any = None,
) -> str:
    """One HTML page with the summary, pictures and constraints. It needs matplotlib.

    The page has no scripts and loads nothing. Save it as UTF-8.

    Parameters
    ----------
    notes
        Sentences to put under the title.
    repairs
        What `Model.repairs` returned, to list under a conflict.
    shapes
        A GeoDataFrame with a row for each point, to draw as a map.
    """
    return fill(
        "page.html",
        title=title,
        notes=notes,
        result=result,
        repairs=repairs,
        clusters=as_rows(measure_clusters(model, result.labels, result.objective)),
        pictures=dict(_pictures(model, result, shapes)),
        constraints=list(islice(outcomes(model, result), MOST_ROWS + 1)),
    )


def _pictures(model: Model, result: Result, shapes: Any) -> Iterator[tuple[str, str]]:
    """Each picture's description and its SVG, in base 64."""

    def encoded(draw: Callable[..., object], *subjects: Any) -> str:
        return base64.b64encode(render("svg", draw, model, *subjects)).decode()

    if result.labels is not None and (shapes is not None or connections(model)):
        yield "The regions", encoded(plots.regions, result, shapes)
    elif result.labels is not None:
        yield "The clusters", encoded(plots.clusters, result)
        if model.data.has_distances and result.overview:
            yield "Their make-up", encoded(plots.make_up, result)
    if result.conflict:
        yield "The conflict", encoded(plots.conflict, result)
    roster = result.labels is not None and not model.data.has_distances
    if not roster and any(map(len, link_rows(model, soft=False))):
        yield "The constraint graph", encoded(plots.constraint_graph, result.labels)
