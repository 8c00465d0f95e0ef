"""The picture of the constraint graph."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from satclust.model import Model
from satclust.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from networkx import Graph

MOST_NODES = 300


def constraint_graph(model: Model, labels: Any = None, *, ax: Axes | None = None) -> Axes:
    """A node for each group of must-linked points, and a line for each cannot-link.

    Soft links, and points under no link, are left out. With `labels`, nodes take the colours
    of their clusters.
    """
    import networkx as nx  # slow to import

    links, data = model.graph(), model.data
    whole = links.to_networkx()
    groups = {points[0]: points for points in links.components}
    linked = whole.subgraph(node for node in whole if whole.degree[node] or len(groups[node]) > 1)
    parts = sorted(nx.connected_components(linked), key=len, reverse=True)
    nearby = (node for part in parts for node in nx.bfs_tree(linked, next(iter(part))))
    nodes = list(islice(nearby, MOST_NODES))
    graph = nx.relabel_nodes(linked.subgraph(nodes), {node: at for at, node in enumerate(nodes)})
    ax = canvas.axes(ax)
    ax.set_axis_off()
    if not nodes:
        return canvas.finish(ax, "There are no hard links")
    xy, members = _layout(graph), [list(groups[node]) for node in nodes]
    edges = np.array(graph.edges)
    canvas.draw_lines(ax, xy, edges, "cannot-link", **canvas.APART, zorder=0.5)
    size = np.clip(4_000 / len(nodes), 20, 110)
    if labels is None:
        ax.scatter(xy[:, 0], xy[:, 1], s=size, color=canvas.INK, linewidths=0)
    else:
        leaders = data.rows([points[0] for points in members])
        canvas.draw_clusters(ax, xy, data.labelling(labels)[leaders], data.cluster_names, s=size)
    canvas.draw_names(ax, xy, [_name(points) for points in members])
    cut = f" ({len(nodes):,} of {len(linked):,})" if len(nodes) < len(linked) else ""
    return canvas.finish(
        ax, f"Groups of must-linked points{cut}, and the cannot-links between them"
    )


def _layout(graph: Graph) -> np.ndarray:
    """Give each connected part a square that suits its size, and shelve the squares in rows."""
    import networkx as nx

    parts = sorted(nx.connected_components(graph), key=len, reverse=True)
    width = 1.25 * math.sqrt(len(graph))
    xy, left, top, shelf = np.zeros((len(graph), 2)), 0.0, 0.0, 0.0
    for part in parts:
        side = math.sqrt(len(part))
        if left + side > width:
            left, top, shelf = 0, top - shelf, 0
        centre = left + side / 2, top - side / 2
        places = nx.spring_layout(graph.subgraph(part), scale=0.35 * side, center=centre, seed=0)
        xy[list(places)] = list(places.values())
        left, shelf = left + side, max(shelf, side)
    return xy


def _name(points: Sequence[Hashable]) -> str:
    return ", ".join(map(str, points)) if len(points) <= 2 else f"{points[0]} +{len(points) - 1}"
