"""Which points are neighbours, where the user gives no graph."""

from typing import Any, NamedTuple

import numpy as np

from satclust.data.centres import is_sparse
from satclust.data.kdtree import EUCLIDEAN
from satclust.data.metrics import GLOBE_UNITS, Metric
from satclust.data.norms import NormSpace
from satclust.data.points import Data, Dims
from satclust.data.space import Space
from satclust.native import Floats, Ints, ints, pairs

_NEAREST = 8
_SPACING = 6  # the local spacing is the distance to the neighbour of this rank
# An edge is long if it is so many times the lesser spacing at its ends. Among places spread at
# random, under 1% of the edges are.
_LONG = 2.25
_BLOCK = 4_000_000  # distances held at once


class Neighbours(NamedTuple):
    """Pairs of rows. `bridges` are those that are long, and stay since nothing else joins parts."""

    edges: Ints
    bridges: Ints = pairs()


def neighbours(data: Data, dims: Dims, metric: Metric | None, long_edges: bool) -> Neighbours:
    """The edges of a graph, Delaunay's on a plane or the globe, or those to the nearest."""
    space, source = data.space(dims, metric), data.source()
    if data.coordinates is None and hasattr(source, "tocoo"):
        return Neighbours(pairs(np.column_stack([source.tocoo().row, source.tocoo().col])))
    if data.coordinates is None or is_sparse(data.coordinates):
        return Neighbours(_nearest(space))
    if (metric or data.metric) in GLOBE_UNITS:
        return _by_place(space.embedding, _on_the_globe, long_edges)
    x = data.coordinates if dims is None else data.coordinates[:, list(data.positions(dims))]
    if x.shape[1] > 2:
        return Neighbours(_nearest(space))
    return _by_place(x, _in_the_plane, long_edges)


def _by_place(x: Floats, triangulate: Any, long_edges: bool) -> Neighbours:
    """Rows at one place are joined in a chain, and each has the neighbours of the first."""
    from scipy.sparse import csr_array

    places, first, place = np.unique(
        x.astype(float), axis=0, return_index=True, return_inverse=True
    )
    ends, bridges, place = triangulate(places), pairs(), place.ravel()
    if not long_edges:
        ends, bridges = _without_long_edges(places, ends)
    order = np.argsort(place, kind="stable")
    chain = np.column_stack([order[:-1], order[1:]])[np.diff(place[order]) == 0]
    both = np.concatenate([ends, ends[:, ::-1]]).T
    table = csr_array((np.ones(both.shape[1]), tuple(both)), shape=(len(places),) * 2)
    at, others = table[place[chain[:, 1]]].nonzero()
    shared = np.column_stack([chain[at, 1], first[others]])
    return Neighbours(pairs(np.concatenate([first[ends], chain, shared])), pairs(first[bridges]))


def _without_long_edges(places: Floats, ends: Ints) -> Neighbours:
    """Drop long edges, as along the convex hull, except those needed to stay connected."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial import KDTree

    if len(places) <= _SPACING:
        return Neighbours(ends)
    n = len(places)
    ends = np.column_stack(np.divmod(np.unique(np.sort(ends) @ np.array([n, 1])), n))
    spacings = KDTree(places).query(places, [_SPACING + 1])[0][ends, 0]
    lengths = np.linalg.norm(places[ends[:, 0]] - places[ends[:, 1]], axis=1)
    long = lengths > _LONG * spacings.min(axis=1)
    # All short edges count as equal, so the tree takes a long one only to join two parts.
    costs = np.where(long, 2 + lengths / lengths.max(), 1.0)
    tree = minimum_spanning_tree(csr_array((costs, tuple(ints(ends).T)), shape=(n, n))).tocoo()
    bridges = np.column_stack([tree.row, tree.col])[tree.data > 1]
    return Neighbours(np.concatenate([ends[~long], bridges]), bridges)


def _in_the_plane(x: Floats) -> Ints:
    from scipy.spatial import Delaunay

    x = (x - x.mean(axis=0)) / (np.ptp(x, axis=0).max() or 1)
    _, spread, axes = np.linalg.svd(x, full_matrices=False)
    if len(x) < 3 or x.shape[1] < 2 or spread[1] <= 1e-9 * spread[0]:
        order = np.argsort(x @ axes[0])
        return np.column_stack([order[:-1], order[1:]])
    found = Delaunay(x)  # it leaves out a point that all but coincides with another
    return np.concatenate([_sides(found.simplices), found.coplanar[:, [0, 2]]])


def _on_the_globe(x: Floats) -> Ints:
    """The stereographic map keeps circles, and so Delaunay's triangles."""
    x = x / np.linalg.norm(x, axis=1, keepdims=True)
    middle = x.mean(axis=0)
    if np.linalg.norm(middle) > 0 and (x @ middle).min() > 0:  # all are on one side
        axes = np.linalg.svd(middle[None])[2]
        return _in_the_plane(x @ axes[1:].T / (1 + np.abs(x @ axes[:1].T)))
    from scipy.spatial import ConvexHull

    few = np.column_stack(np.triu_indices(min(len(x), 4), 1))
    return few if len(x) < 5 else _sides(ConvexHull(x, qhull_options="QJ").simplices)


def _sides(triangles: Ints) -> Ints:
    return triangles[:, [0, 1, 1, 2, 0, 2]].reshape(-1, 2)


def _nearest(space: Space) -> Ints:
    """Each point's nearest few, and a spanning tree so that no part is cut off."""
    everyone, count = ints(np.arange(space.n)), min(_NEAREST + 1, space.n)
    if isinstance(space, NormSpace) and space.p == EUCLIDEAN:
        from sklearn.neighbors import NearestNeighbors

        near = NearestNeighbors(n_neighbors=count).fit(space.x).kneighbors(space.x)[1]
    else:
        blocks = np.array_split(everyone, min(1 + space.n**2 // _BLOCK, space.n))
        tables = (space.table(rows, everyone) for rows in blocks)
        near = np.concatenate([np.argpartition(each, count - 1)[:, :count] for each in tables])
    listed = np.column_stack([np.repeat(everyone, count), near.ravel()])
    ends = pairs(np.concatenate([listed, space.tree.edges]))
    return ends[np.isfinite(space.between(ends[:, 0], ends[:, 1]))]
