"""The pieces that labels cut a graph into."""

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
