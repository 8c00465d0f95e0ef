"""The member of a cluster with the least sum of distances to the others, without all pairs."""

import numpy as np

from satclust import clock
from satclust.data import extent
from satclust.data.space import Space
from satclust.native import Floats, Ints, ints

_SMALL = 24  # clusters up to this size are measured all at once, pair by pair
_PAIRS = 40_000  # and this many distances make a batch


def medoids(space: Space, labels: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """For each non-empty cluster in turn, its medoid and the weighted sum of distances to that."""
    order, starts = extent.by_cluster(labels)
    sizes = np.diff(starts)
    centres, sums = np.zeros(len(sizes), np.int32), np.zeros(len(sizes))
    for size in np.unique(sizes[sizes <= _SMALL]):
        clock.check()
        members = order[starts[:-1][sizes == size, None] + np.arange(size)]
        a, b = np.repeat(members, size, axis=1), np.tile(members, size)
        distances = space.between(a.ravel(), b.ravel()).reshape(-1, size, size)
        totals = _weighed(distances, weights[members][:, None, :])
        at = np.arange(len(members)), totals.argmin(axis=1)
        centres[sizes == size], sums[sizes == size] = members[at], totals[at]
    for cluster in np.flatnonzero(sizes > _SMALL):
        rows = order[starts[cluster] : starts[cluster + 1]]
        centres[cluster], sums[cluster] = _medoid(space, rows, weights[rows])
    return centres, sums


def _weighed(distances: Floats, weights: Floats) -> Floats:
    """Sums along the last axis. A point of no weight adds nothing, however far it is."""
    return (np.where(weights > 0, distances, 0) * weights).sum(axis=-1)


def _medoid(space: Space, rows: Ints, weights: Floats) -> tuple[int, float]:
    """Evaluate members by increasing lower bound, until the bound reaches the best sum found.

    Under the triangle inequality each one measured raises the bounds (Newling and Fleuret, 2017).
    """
    batch, best = max(_PAIRS // len(rows), 1), (np.inf, int(rows[0]))
    x = space.euclidean
    bound = np.zeros(len(rows)) if x is None or batch >= len(rows) else _bounds(x[rows], weights)
    while len(candidates := np.flatnonzero(bound < best[0])):
        clock.check()
        tried = candidates[np.argsort(bound[candidates])[:batch]] if batch > 1 else [bound.argmin()]
        distances = space.table(ints(rows[tried]), rows)
        sums = _weighed(distances, weights)
        best = min(best, (float(sums.min()), int(rows[tried][sums.argmin()])))
        if space.triangular and np.isfinite(distances).all():
            gaps = np.abs(sums[:, None] - weights.sum() * distances).max(axis=0)
            bound = np.maximum(bound, gaps - 1e-12 * sums.max())
        bound[tried] = np.inf
    return best[1], best[0]


def _bounds(x: Floats, weights: Floats) -> Floats:
    """Lower bounds on each point's sum of Euclidean distances, expanded about the median.

    From a point at distance r, a step z with the part t across its direction u ends at least
    r - u.z + t^2 / (2 (r + |z|)) away.
    """
    x = x - np.average(x, axis=0, weights=weights + 1e-300)
    for _ in range(4):  # Weiszfeld's steps
        radii = np.sqrt(np.einsum("ij,ij->i", x, x))
        pull = weights / np.maximum(radii / (radii.max() or 1), 1e-6)
        x = x - pull @ x / (pull.sum() or 1)
    radii = np.sqrt(np.einsum("ij,ij->i", x, x))
    if not radii.any():
        return radii
    directions = x / np.where(radii > 0, radii, 1)[:, None]
    near = max(float(np.quantile(radii, 0.02)), 1e-6 * radii.max())
    curve = weights / (2 * (radii + near))
    along = np.einsum("ij,ij->i", x @ ((directions.T * curve) @ directions), x)
    across = (curve.sum() * radii**2 - along) * near / np.maximum(radii, near)
    return (weights @ radii - x @ (weights @ directions) + across) * (1 - 1e-9)
