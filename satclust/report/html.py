"""A result as one self-contained page."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from itertools import islice
from typing import Any

from satclust import plots
from satclust.cluster_stats import as_rows, measure_clusters
from satclust.model import Model, Repair
from satclust.plots.canvas import render
from satclust.plots.links import link_rows
from satclust.plots.maps import connections
from satclust.report.constraints import outcomes
from satclust.report.handout import Handout
from satclust.result import Result
from satclust.templating import MOST_ROWS, fill

_MOST_NAMES = 5_000


def page(
    model: Model,
    result: Result,
    *,
    title: str = "Clusters",
    notes: Sequence[str] = (),
    repairs: Sequence[Repair] = (),
    shapes: Any = None,
    names: Sequence[str] | None = None,
    summary: str | None = None,
) -> str:
    """One HTML page: the clusters' members and measures, what is not met, and the constraints.

    It has pictures if matplotlib is installed, but no scripts, and loads nothing. Save it as UTF-8.

    Parameters
    ----------
    notes
        Sentences to put under the title.
    repairs
        What `Model.repairs` returned, to list under a conflict.
    shapes
        A GeoDataFrame with a row for each point, to draw as a map.
    names
        What to call each point in the lists, in place of its id.
    summary
        Text in place of the result's own summary.
    """
    clusters = as_rows(measure_clusters(model, result.labels, result.objective))
    handout = None if result.labels is None else Handout(model, result, names=names)
    return fill(
        "page.html",
        title=title,
        notes=notes,
        result=result,
        repairs=repairs,
        clusters=clusters,
        turned=list(zip(*clusters, strict=True)),
        summary=summary or result.summary,
        lists=_lists(handout) if handout else [],
        unmet=list(islice(handout.unmet(), MOST_ROWS + 1)) if handout else [],
        pictures=dict(_pictures(model, result, shapes)) if find_spec("matplotlib") else {},
        constraints=list(outcomes(model, result)),
    )


def _lists(handout: Handout) -> list[tuple[str, int, list[str]]]:
    """Each cluster's title and size, and as many members as a page can show."""
    shown = list(islice(handout.lists.items(), MOST_ROWS))
    most = (
        None
        if sum(len(members) for _, members in shown) <= _MOST_NAMES
        else _MOST_NAMES // len(shown)
    )
    return [(title, len(members), members[:most]) for title, members in shown]


def _pictures(model: Model, result: Result, shapes: Any) -> Iterator[tuple[str, str]]:
    """Each picture's description and its SVG, in base 64."""

    def encoded(draw: Callable[..., object], *subjects: Any) -> str:
        svg = render("svg", draw, model, *subjects).decode()
        return base64.b64encode(_shortened(svg[svg.index("<svg") :]).encode()).decode()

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


def _shortened(svg: str) -> str:
    """The same picture without metadata, indentation, the names of groups and needless decimals."""

    def tag(found: re.Match[str]) -> str:
        text = re.sub(r'^<g id="[^"]*"', "<g", " ".join(found[0].split()))
        return (
            text if "scale(" in text or "matrix(" in text else re.sub(r"(\d\.\d\d)\d+", r"\1", text)
        )

    svg = re.sub(r"<metadata>.*?</metadata>", "", svg, count=1, flags=re.DOTALL)
    return re.sub(r">\s*\n\s*<", "><", re.sub(r"<[^>]*>", tag, svg))
