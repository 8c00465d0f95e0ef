"""Which points are neighbours, where the user gives no graph."""

from typing import Any

import numpy as np

from satclust.data.centres import is_sparse
from satclust.data.kdtree import EUCLIDEAN
from satclust.data.metrics import Metric
from satclust.data.norms import NormSpace
from satclust.data.points import Data, Dims
from satclust.data.space import Space
from satclust.native import Floats, Ints, ints, pairs

_NEAREST = 8
_BLOCK = 4_000_000  # distances held at once


def neighbours(data: Data, dims: Dims, metric: Metric | None) -> Ints:
    """Pairs of rows: the edges of a graph, Delaunay's on a plane or the globe, or the nearest."""
    space, source = data.space(dims, metric), data.source()
    if data.coordinates is None and hasattr(source, "tocoo"):
        return pairs(np.column_stack([source.tocoo().row, source.tocoo().col]))
    if data.coordinates is None or is_sparse(data.coordinates):
        return _nearest(space)
    if (metric or data.metric) == "haversine":
        return _by_place(space.embedding, _on_the_globe)
    x = data.coordinates if dims is None else data.coordinates[:, list(data.positions(dims))]
    return _by_place(x, _in_the_plane) if x.shape[1] <= 2 else _nearest(space)


def _by_place(x: Floats, triangulate: Any) -> Ints:
    """Rows at one place are joined in a chain, and each has the neighbours of the first."""
    from scipy.sparse import csr_array

    places, first, place = np.unique(
        x.astype(float), axis=0, return_index=True, return_inverse=True
    )
    ends, place = triangulate(places), place.ravel()
    order = np.argsort(place, kind="stable")
    chain = np.column_stack([order[:-1], order[1:]])[np.diff(place[order]) == 0]
    both = np.concatenate([ends, ends[:, ::-1]]).T
    table = csr_array((np.ones(both.shape[1]), tuple(both)), shape=(len(places),) * 2)
    at, others = table[place[chain[:, 1]]].nonzero()
    return pairs(
        np.concatenate([first[ends], chain, np.column_stack([chain[at, 1], first[others]])])
    )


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
