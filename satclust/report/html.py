"""A result as one self-contained page."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from satclust import plots
from satclust.cluster_stats import Cluster, measure_clusters
from satclust.model import Model
from satclust.plots.canvas import render
from satclust.plots.links import link_rows
from satclust.repairs import Repair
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
) -> str:
    """One HTML page with the summary, pictures and constraints. It needs matplotlib.

    The page has no scripts and loads nothing. Save it as UTF-8.

    Parameters
    ----------
    notes
        Sentences to put under the title.
    repairs
        What `Model.repairs` returned, to list under a conflict.
    """
    return fill(
        "page.html",
        title=title,
        notes=notes,
        result=result,
        repairs=repairs,
        headings=Cluster.HEADINGS,
        clusters=[
            cluster.cells() for cluster in measure_clusters(model, result.labels, result.objective)
        ],
        pictures=dict(_pictures(model, result)),
        constraints=list(islice(outcomes(model, result), MOST_ROWS + 1)),
    )


def _pictures(model: Model, result: Result) -> Iterator[tuple[str, str]]:
    """Each picture's description and its SVG, in base 64."""

    def encoded(draw: Callable[..., object], *subjects: Any) -> str:
        return base64.b64encode(render("svg", draw, model, *subjects)).decode()

    if result.labels is not None:
        yield "The clusters", encoded(plots.clusters, result)
    if result.conflict:
        yield "The conflict", encoded(plots.conflict, result)
    if any(map(len, link_rows(model, soft=False))):
        yield "The constraint graph", encoded(plots.constraint_graph, result.labels)
