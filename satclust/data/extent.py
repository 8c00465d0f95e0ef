"""Diameters, radii and separation of a labelling, without looking at every pair."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.data.space import Space
from satclust.native import Ints, ints, totals
from satclust.tolerance import widened

_SMALL = 24  # clusters up to this size are measured all at once, pair by pair


class Pair(NamedTuple):
    """Two rows and the distance between them."""

    distance: float
    a: int
    b: int


def clusters(labels: Ints) -> list[Ints]:
    """The rows of each non-empty cluster."""
    order, starts = by_cluster(labels)
    return np.split(order, starts[1:-1]) if len(order) else []


def count_clusters(labels: Ints) -> int:
    """The number of non-empty clusters."""
    return int(np.count_nonzero(totals(labels)))


def by_cluster(labels: Ints) -> tuple[Ints, Ints]:
    """The rows by cluster, without those that are left out, and where each cluster starts."""
    sizes = totals(labels)
    narrow = labels.astype(np.uint16 if len(sizes) < 2**16 else np.uint32)  # -1 sorts last
    order = np.argsort(narrow, kind="stable")[: sizes.sum()]
    return ints(order), np.append(0, np.cumsum(sizes[sizes > 0]))


def widest_pair(space: Space, rows: Ints, above: float = -1.0) -> Pair | None:
    """The two of `rows` that are farthest apart, if they are more than `above` apart."""
    best, start = None, rows[0]
    while True:
        for _ in range(2):  # the farthest from the farthest is a good guess
            distances = space.block(ints([start]), rows)[0]
            at = distances.argmax()
            if distances[at] > above:
                best = Pair(float(distances[at]), *sorted((int(start), int(rows[at]))))
                above = best.distance
            start = rows[at]
        # Keep only rows that can end a wider pair. The margin excludes this pair despite rounding.
        partner = space.beyond(rows, rows, above * (1 + 4e-15))
        rows, partner = rows[partner >= 0], partner[partner >= 0]
        if not len(rows):
            return best
        start = rows[space.between(rows, partner).argmax()]


def _small_and_large(
    space: Space, labels: Ints, cluster: int | None
) -> tuple[np.ndarray, list[Ints]]:
    """Rows (distance, a, b) for the widest pair of each small cluster, and the large clusters."""
    found = [np.zeros((0, 3))]
    if cluster is not None:
        return found[0], [ints(np.flatnonzero(labels == cluster))] if cluster in labels else []
    order, starts = by_cluster(labels)
    sizes = np.diff(starts)
    for size in np.unique(sizes[sizes <= _SMALL]):
        members = order[starts[:-1][sizes == size, None] + np.arange(size)]
        a, b = (members[:, ends] for ends in np.triu_indices(size, 1 if size > 1 else 0))
        distances = space.between(a.ravel(), b.ravel()).reshape(a.shape)
        at = np.arange(len(a)), distances.argmax(axis=1)
        found.append(np.column_stack([distances[at], a[at], b[at]]))
    large = [order[starts[c] : starts[c + 1]] for c in np.flatnonzero(sizes > _SMALL)]
    return np.concatenate(found), large


def wide_pairs(
    space: Space, labels: Ints, limit: float, cluster: int | None = None
) -> Iterator[Pair]:
    """The widest pair of each cluster, or of that one, whose diameter exceeds `limit`."""
    cutoff = widened(limit)
    small, large = _small_and_large(space, labels, cluster)
    for distance, a, b in small[small[:, 0] > cutoff]:
        yield Pair(float(distance), int(a), int(b))
    for rows in large:
        if pair := widest_pair(space, rows, cutoff):
            yield pair


def widest_pairs(space: Space, labels: Ints) -> Iterator[Pair]:
    """The widest pair of each non-empty cluster."""
    return wide_pairs(space, labels, -1.0)


def diameter(space: Space, labels: Ints, cluster: int | None = None) -> Pair:
    """The widest pair within any cluster, or within one. An empty cluster has diameter 0."""
    best = Pair(0.0, 0, 0)
    small, large = _small_and_large(space, labels, cluster)
    if len(small):
        distance, a, b = small[small[:, 0].argmax()]
        best = Pair(float(distance), int(a), int(b))
    for rows in large:
        best = widest_pair(space, rows, best.distance) or best
    return best


def cut_pairs(space: Space, labels: Ints) -> Iterator[Pair]:
    """The edges of the spanning tree that join two clusters, shortest first.

    The first is the closest of all pairs in different clusters.
    """
    edges, lengths = space.tree_without(np.flatnonzero(labels < 0))
    for at in np.flatnonzero(labels[edges[:, 0]] != labels[edges[:, 1]]):
        yield Pair(float(lengths[at]), *sorted(edges[at].tolist()))


def separation(space: Space, labels: Ints) -> float:
    """The least distance between points of different clusters; infinite for one cluster."""
    return next((pair.distance for pair in cut_pairs(space, labels)), np.inf)


def best_centre(space: Space, rows: Ints) -> tuple[Pair, Ints]:
    """The member whose farthest member is nearest, with that one; and outer members as proof.

    Each outer member found gives every row a lower bound, so few rows are measured in full.
    """
    if len(rows) == 1:
        return Pair(0.0, int(rows[0]), int(rows[0])), rows
    bound, outer, best = np.zeros(len(rows)), [], None
    while best is None or bound.min() < best.distance:
        clock.check()
        centre = int(rows[at := bound.argmin()])
        distances = space.block(ints([centre]), rows)[0]
        found = Pair(float(distances.max()), centre, int(rows[distances.argmax()]))
        best = found if best is None else min(best, found)
        outer.append(found.b)
        bound = np.maximum(bound, space.block(ints(outer[-1:]), rows)[0])
        bound[at] = found.distance
    return best, np.unique(outer)


def best_centres(space: Space, labels: Ints) -> list[Pair]:
    """For each non-empty cluster, its best centre with the member that is farthest from it."""
    return [best_centre(space, rows)[0] for rows in clusters(labels)]
