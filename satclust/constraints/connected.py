"""Clusters that hang together on a map or a graph."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from satclust.constraints.encoder import Encoder
from satclust.data.edges import Edges
from satclust.data.metrics import Metric
from satclust.data.neighbours import Neighbours, neighbours
from satclust.data.points import Data, Dims
from satclust.errors import InputError
from satclust.graph.pieces import pieces, strays
from satclust.graph.sparse import Graph
from satclust.modelling.constraint import Constraint, Violation, as_written, within
from satclust.native import Ints, pairs
from satclust.rules.connected import Connectivity

_NAMED = 12


@dataclass(frozen=True, repr=False)
class Connected(Constraint):
    """Every cluster is connected in a graph, through its own members.

    Parameters
    ----------
    graph
        A networkx graph whose nodes name points, an array of such pairs, a sparse matrix, or a
        GeoDataFrame, whose polygons are neighbours if they share a side. By default: the model's
        own graph; Delaunay's neighbours in a plane or on the globe; or else the nearest few.
    dims, metric
        What those default neighbours are found by.
    long_edges
        Whether to keep those of Delaunay's edges that run round the hull or across an empty space,
        such as a bay. By default, one stays only where nothing else joins two parts.
    """

    graph: Any = None
    _: KW_ONLY
    dims: Dims = None
    metric: Metric | None = None
    long_edges: bool = False
    symmetric = True

    def __post_init__(self) -> None:
        if isinstance(self.dims, list):
            object.__setattr__(self, "dims", tuple(self.dims))
        if self.graph is not None:
            if self.dims is not None or self.metric is not None:
                raise InputError(
                    "Connected takes a graph, or dims and metric to find one, not both"
                )
            object.__setattr__(self, "graph", Edges.of(self.graph, "Connected", weighted=False))

    def __repr__(self) -> str:
        return as_written(self, positional=int(self.graph is not None))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_found"}

    def _neighbours(self, data: Data) -> Neighbours:
        """The last ones are remembered."""
        known = vars(self).get("_found")
        if known is None or known[0] is not data:
            if self.graph is not None:
                found = Neighbours(self.graph.rows(data))
            elif data.has_distances:
                found = neighbours(data, self.dims, self.metric, self.long_edges)
            else:
                raise InputError("the points have no places to find neighbours by, so give a graph")
            once = pairs(Graph.from_edges(data.n, pairs(found.edges)).edges())
            known = vars(self)["_found"] = data, found._replace(edges=once)
        return known[1]

    def edges(self, data: Data) -> Ints:
        """The neighbours as pairs of rows."""
        return self._neighbours(data).edges

    def bridges(self, data: Data) -> Ints:
        """Those default neighbours that are far apart, and are all that joins two parts."""
        return self._neighbours(data).bridges

    def check(self, data: Data, n_clusters: int) -> None:
        self.edges(data)

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        piece = pieces(self.edges(data), labels)
        lost = strays(piece, labels)
        for cluster in np.unique(labels[lost]).tolist():
            rows = lost[labels[lost] == cluster]
            count = 1 + len(np.unique(piece[rows]))
            which = data.cluster_words(cluster)
            message = f"{which} is in {count:,} pieces; cut off: {data.listed(rows)}"
            yield Violation(self, tuple(rows.tolist()), message)

    def encode(self, enc: Encoder) -> None:
        graph = Graph.from_edges(enc.data.n, self.edges(enc.data))
        enc.add_rule(Connectivity(graph, enc.data.outliers, enc.data.listed))

    def describe(self, data: Data) -> str:
        return "each cluster must be in one piece"

    def matched(self, data: Data) -> Constraint:
        graph = self.graph and self.graph.matched(data)
        return self if graph is self.graph else replace(self, graph=graph)

    def restricted(self, data: Data, kept: Ints) -> Constraint:
        return replace(self, graph=self.graph and self.graph.restricted(data, kept))


def with_edges(constraint: Constraint, data: Data, edges: Any) -> Constraint:
    """The constraint for `data`, which has gained points, with their edges in any graph of it."""
    if not isinstance(constraint, Connected) or constraint.graph is None:
        return constraint.mapped(lambda inner: with_edges(inner, data, edges))
    if edges is None:
        raise InputError(f"{constraint!r} needs the edges of the new points: pass edges=")
    more = Edges.of(edges, "Connected", weighted=False).rows(data)
    ends = np.concatenate([constraint.graph.rows(data), more])
    return Connected(ends if data.ids is None else np.fromiter(data.ids, object)[ends])


def describe_bridges(constraints: Iterable[Constraint], data: Data) -> str:
    """A sentence that names the long edges of each `Connected`, if there are any."""
    inner = within(*constraints)
    found = [each.bridges(data) for each in inner if isinstance(each, Connected)]
    ends = np.concatenate([pairs(), *found]).tolist()
    if not ends:
        return ""
    named = [f"{data.called(a)} to {data.called(b)}" for a, b in ends[:_NAMED]]
    if len(ends) > _NAMED:
        named.append(f"and {len(ends) - _NAMED:,} more")
    return f"Far apart, but taken as neighbours since nothing else joins them: {', '.join(named)}."
