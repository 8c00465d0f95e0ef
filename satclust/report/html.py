"""Fill in the templates. They escape every value, so that users' text stays text."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

import satclust as sc
from satclust.report.clusters import Cluster, measure_clusters
from satclust.report.constraints import outcomes

if TYPE_CHECKING:
    from jinja2 import Environment

MOST_ROWS = 500  # of any one table


def page(
    model: sc.Model,
    result: sc.Result,
    *,
    title: str = "Clusters",
    notes: Sequence[str] = (),
    repairs: Sequence[sc.Repair] = (),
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
    return _fill(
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


def fragment(shown: sc.Result | sc.Conflict | sc.ParetoFront) -> str:
    """A result, a conflict or a Pareto front as HTML, for a notebook or a page of your own."""
    return _fill("fragment.html", kind=type(shown).__name__, shown=shown)


def _fill(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # only HTML needs it

    templates = Environment(
        loader=PackageLoader("satclust.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(most_rows=MOST_ROWS)
    return templates


def _pictures(model: sc.Model, result: sc.Result) -> Iterator[tuple[str, str]]:
    """Each picture's description and its SVG, in base 64."""
    from satclust.plots.canvas import render
    from satclust.plots.links import link_rows

    def encoded(draw: Callable[..., object], *subjects: Any) -> str:
        return base64.b64encode(render("svg", draw, model, *subjects)).decode()

    if result.labels is not None:
        yield "The clusters", encoded(sc.plots.clusters, result)
    if result.conflict:
        yield "The conflict", encoded(sc.plots.conflict, result)
    if any(map(len, link_rows(model, soft=False))):
        yield "The constraint graph", encoded(sc.plots.constraint_graph, result.labels)
