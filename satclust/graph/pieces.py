"""The connected components of each cluster, here called pieces."""

import numpy as np

from satclust.graph.sparse import components
from satclust.native import Floats, Ints, ints, pairs, shared


def pieces(edges: Ints, labels: Ints) -> Ints:
    """A number for each node's piece. A node labelled -1 is a piece of its own."""
    return components(len(labels), pairs(edges[shared(labels, edges)]))


def strays(piece: Ints, labels: Ints, weights: Floats | None = None) -> Ints:
    """The nodes outside the heaviest piece of their cluster."""
    owner = np.empty(piece.max() + 1, np.int32)
    owner[piece] = labels
    order = np.lexsort([-np.bincount(piece, weights), owner])
    main = owner < 0
    main[order[np.diff(owner[order], prepend=-2) > 0]] = True
    return ints(np.flatnonzero(~main[piece]))


def depths(arcs: Ints, colours: Ints, most: int) -> Ints:
    """Each node's steps from one that touches another colour, up to `most`. Arcs go both ways."""
    (a, b), depth = arcs.T, np.full(len(colours), most)
    depth[a[colours[a] != colours[b]]] = 0
    for far in range(1, most):
        depth[a[(depth[b] == far - 1) & (depth[a] > far)]] = far
    return depth
