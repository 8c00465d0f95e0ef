"""Find the fitted row that is nearest to each new one."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from satclust.data import centres as vectors
from satclust.data.kdtree import EUCLIDEAN
from satclust.data.norms import NormSpace
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.native import Ints, ints

_BLOCK = 1_000_000  # distances held at once


def nearest_row(data: Data, x: Any, rows: Ints) -> np.ndarray:
    """For each row of `x`, the nearest of some `rows` of `data`. No answer depends on another.

    If `data` has no coordinates, `x` holds the distances to its rows.
    """
    if data.coordinates is None:
        x = x if len(rows) == data.n else x[:, rows]
        if hasattr(x, "tocsr"):
            return rows[_least_stored(x.tocsr())]
        if (lost := np.isinf(x).all(axis=1)).any():
            raise InputError(f"row {lost.argmax()} has no distance to any fitted point")
        return rows[x.argmin(axis=1)]
    space = data.extended(x, None).space()
    if isinstance(space, NormSpace) and space.p == EUCLIDEAN:
        if space.x.shape[1] >= vectors.WIDE:  # a tree prunes nothing there
            return rows[vectors.nearest(space.x[data.n :], space.x[rows].astype(float))]
        return rows[KDTree(space.x[rows]).query(space.x[data.n :])[1]]
    old, new = ints(rows), ints(np.arange(data.n, space.n))
    batches = np.array_split(new, min(len(new), 1 + len(new) * len(old) // _BLOCK))
    return rows[np.concatenate([space.block(batch, old).argmin(axis=1) for batch in batches])]


def _least_stored(distances: Any) -> Ints:
    """The column of each row's least stored value. Absent pairs are infinitely far, not 0."""
    counts = np.diff(distances.indptr)
    if not counts.all():
        raise InputError(f"row {counts.argmin()} has no distance to any fitted point")
    order = np.lexsort([distances.data, np.repeat(np.arange(len(counts)), counts)])
    return distances.indices[order[distances.indptr[:-1]]]
