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


def nearest_row(data: Data, x: Any) -> np.ndarray:
    """For each row of `x`, the nearest row of `data`. No row's answer depends on another's.

    If `data` has no coordinates, `x` holds the distances to its rows.
    """
    if data.coordinates is None:
        if hasattr(x, "tocsr"):
            return _least_stored(x.tocsr())
        if (lost := np.isinf(x).all(axis=1)).any():
            raise InputError(f"row {lost.argmax()} has no distance to any fitted point")
        return x.argmin(axis=1)
    space = data.extended(x, None).space()
    if isinstance(space, NormSpace) and space.p == EUCLIDEAN:
        if space.x.shape[1] >= vectors.WIDE:  # a tree prunes nothing there
            return vectors.nearest(space.x[data.n :], space.x[: data.n].astype(float))
        return KDTree(space.x[: data.n]).query(space.x[data.n :])[1]
    old, new = np.split(ints(np.arange(space.n)), [data.n])
    batches = np.array_split(new, min(len(new), 1 + len(new) * len(old) // _BLOCK))
    return np.concatenate([space.block(rows, old).argmin(axis=1) for rows in batches])


def _least_stored(distances: Any) -> Ints:
    """The column of each row's least stored value. Absent pairs are infinitely far, not 0."""
    counts = np.diff(distances.indptr)
    if not counts.all():
        raise InputError(f"row {counts.argmin()} has no distance to any fitted point")
    order = np.lexsort([distances.data, np.repeat(np.arange(len(counts)), counts)])
    return distances.indices[order[distances.indptr[:-1]]]
