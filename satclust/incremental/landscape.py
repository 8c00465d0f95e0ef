"""A sample of the points with a kernel on its nearest-neighbour graph, for learning from links."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from satclust.data.points import Data
from satclust.errors import InputError
from satclust.native import Floats, Ints, ints

SAMPLE = 3_200
_COLUMNS = 96
_NEIGHBOURS, _INTERPOLATED = 10, 5
_DAMPING = 0.98, 0.93  # the random walk's chance of another step, below and from `_WIDE` columns
_WIDE = 24  # from this many columns, coordinates are smoothed over the graph to reduce noise
_SMOOTHING = 0.7  # the neighbours' weight in that smoothing
_BLOCK = 4_000


@dataclass(frozen=True)
class SampleGraph:
    """The sample and its graph kernel. They depend only on the points, so are computed once.

    Attributes
    ----------
    rows, x
        The sample, and its coordinates.
    near, shares
        For every point, its nearest sample points and their interpolation weights.
    closest
        Each sample point's closest neighbour in the graph.
    smoother
        A sparse matrix that averages each sample point with its neighbours, if columns are many.
    affinity
        The regularised Laplacian (random walk) kernel on the sample, scaled to a unit diagonal.
    """

    rows: Ints
    x: Floats
    near: Ints
    shares: Floats
    affinity: Floats
    smoother: Any
    closest: Ints

    @classmethod
    def of(cls, data: Data, seed: int) -> "SampleGraph":
        from scipy.linalg import inv
        from scipy.sparse import csr_array, eye_array

        rows = np.sort(np.random.default_rng(seed).permutation(data.n)[:SAMPLE])
        if not data.has_distances:
            raise InputError(
                "learning needs distances, or scored pairs in the objective MinimizeDisagreement, "
                "but the model has only a number of points"
            )
        everyone = _principal(data.embedding, rows)
        x, m = everyone[rows], len(rows)
        near, gaps = _nearest(x, x, min(_NEIGHBOURS + 1, m))
        reach = gaps[:, gaps.shape[1] // 2] + 1e-6
        graph = np.zeros((m, m), np.float32)
        np.put_along_axis(
            graph, near, np.exp(-gaps / np.sqrt(reach[:, None] * reach[near])) + 1e-3, 1
        )
        graph += graph.T
        graph.flat[:: m + 1] = 1e-6
        scale = graph.sum(axis=1) ** -0.5
        wide = x.shape[1] >= _WIDE and m > 100 * _NEIGHBOURS
        affinity = inv(
            np.eye(m, dtype=np.float32) - _DAMPING[wide] * scale[:, None] * graph * scale
        )
        scale = affinity.diagonal() ** -0.5
        near, shares = np.arange(m)[:, None], np.ones((m, 1))
        if m < data.n:
            near, gaps = _nearest(everyone, x, min(_INTERPOLATED, m))
            near[rows, 0] = np.arange(m)
            shares = (gaps[:, :1] + 1e-9) ** 2 / (gaps + 1e-9) ** 2
        shares = (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
        pull = _SMOOTHING * wide
        smoother = pull * csr_array(graph / graph.sum(axis=1)[:, None]) + (1 - pull) * eye_array(m)
        return cls(
            ints(rows),
            x,
            ints(near),
            shares,
            scale[:, None] * affinity * scale,
            smoother.astype(np.float32),
            ints(graph.argmax(axis=1)),
        )

    def scores_of(self, scores: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """For some points, or all, the weighted mean score of their nearest sample points."""
        from scipy.sparse import csr_array

        near, shares = self.near[rows], self.shares[rows]
        arrays = shares.ravel(), near.ravel(), np.arange(len(near) + 1) * near.shape[1]
        return csr_array(arrays, shape=(len(near), len(scores))) @ scores.astype(np.float32)


def squares(a: Floats, b: Floats) -> Floats:
    """The squared distances between the rows of two arrays."""
    return np.maximum((a * a).sum(axis=1)[:, None] - 2 * a @ b.T + (b * b).sum(axis=1), 0)


def _principal(x: Floats, rows: Ints) -> Floats:
    """The principal components, scaled so that the points are about 1 from their mean."""
    mean = x[rows].mean(axis=0, dtype=float)
    sample = x[rows] - mean
    axes = np.linalg.svd(sample, full_matrices=False)[2][:_COLUMNS].T
    axes /= np.linalg.norm(sample @ axes) / len(rows) ** 0.5 or 1
    blocks = np.array_split(x, 1 + len(x) // _BLOCK)
    return np.concatenate([((block - mean) @ axes).astype(np.float32) for block in blocks])


def _nearest(x: Floats, among: Floats, count: int) -> tuple[Ints, Floats]:
    from sklearn.neighbors import NearestNeighbors

    gaps, near = NearestNeighbors(n_neighbors=count).fit(among).kneighbors(x)
    return near, gaps**2
