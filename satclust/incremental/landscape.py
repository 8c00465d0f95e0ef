"""The shape of the data, as far as learning needs it: a few thousand points stand for all."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from satclust.data.points import Data
from satclust.errors import InputError
from satclust.native import Floats, Ints, ints

SAMPLE = 3_200
_COLUMNS = 96
_NEIGHBOURS, _STAND_INS = 10, 5
_ONWARD = 0.98, 0.93  # the chance that a walk on the graph takes another step: in few columns, many
_WIDE, _BLUR = 24, 0.7  # columns from which neighbours average out noise, and their part in that
_BLOCK = 4_000


@dataclass(frozen=True)
class Landscape:
    """It depends on the points alone, so it is made once.

    Attributes
    ----------
    rows, x
        The sample, and its coordinates.
    near, shares
        For every point, its nearest in the sample, and how much each of those speaks for it.
    twins
        The nearest to each of the sample.
    blur
        A sparse matrix that draws each of the sample towards its neighbours, if columns are many.
    kinship
        How readily a walk along near neighbours leads from one of the sample to another, up to 1.
    """

    rows: Ints
    x: Floats
    near: Ints
    shares: Floats
    kinship: Floats
    blur: Any
    twins: Ints

    @classmethod
    def of(cls, data: Data, seed: int) -> "Landscape":
        from scipy.linalg import inv
        from scipy.sparse import csr_array, eye_array

        rows = np.sort(np.random.default_rng(seed).permutation(data.n)[:SAMPLE])
        if not data.has_distances:
            raise InputError("learning needs distances, but the model has only a number of points")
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
        kinship = inv(np.eye(m, dtype=np.float32) - _ONWARD[wide] * scale[:, None] * graph * scale)
        scale = kinship.diagonal() ** -0.5
        near, shares = np.arange(m)[:, None], np.ones((m, 1))
        if m < data.n:
            near, gaps = _nearest(everyone, x, min(_STAND_INS, m))
            near[rows, 0] = np.arange(m)
            shares = (gaps[:, :1] + 1e-9) ** 2 / (gaps + 1e-9) ** 2
        shares = (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
        pull = _BLUR * wide
        blur = pull * csr_array(graph / graph.sum(axis=1)[:, None]) + (1 - pull) * eye_array(m)
        return cls(
            ints(rows),
            x,
            ints(near),
            shares,
            scale[:, None] * kinship * scale,
            blur.astype(np.float32),
            ints(graph.argmax(axis=1)),
        )

    def scores_of(self, scores: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """For some points, or all, the mean of the scores that their stand-ins have."""
        from scipy.sparse import csr_array

        near, shares = self.near[rows], self.shares[rows]
        arrays = shares.ravel(), near.ravel(), np.arange(len(near) + 1) * near.shape[1]
        return csr_array(arrays, shape=(len(near), len(scores))) @ scores.astype(np.float32)


def squares(a: Floats, b: Floats) -> Floats:
    """The squared distances between the rows of two arrays."""
    return np.maximum((a * a).sum(axis=1)[:, None] - 2 * a @ b.T + (b * b).sum(axis=1), 0)


def _principal(x: Floats, rows: Ints) -> Floats:
    """The main axes, on a scale at which the points are about 1 from their mean."""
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
