"""A linear map, learned from links, after which Euclidean distance reflects them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.covariance import ledoit_wolf
from sklearn.utils.validation import check_is_fitted, validate_data

from satclust.constraints.links import Links
from satclust.data.points import Data
from satclust.learn.partial import label_links
from satclust.native import Bools, Floats, Ints

# The prior of spherical clusters weighs as much as this many must-links, plus one per column.
_PRIOR_LINKS = 20
_STRENGTHS = (0.0, 0.5, 1.0)
_FOLDS, _SCORED = 4, 4_000  # cross-validation folds, and the most links to score
_SIGNIFICANCE = 0.5  # standard errors by which learning must beat not learning


class MetricLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Shrink the directions in which must-linked rows differ, and stretch those of cannot-links.

    A link then affects the rows around it too, under any objective. Links that are held out in
    turn decide whether to scale the columns to one range, and how far to go beyond that; if nothing
    clearly helps, the map only centres them. With no links this is `StandardScaler`. There is
    nothing to tune, and the cost is that of a few principal component analyses.

    Attributes
    ----------
    mean_, components_
        The map is `(X - mean_) @ components_.T`. It keeps the number of columns, unless they
        outnumber the rows.

    Examples
    --------
    >>> import satclust as sc
    >>> X = [[x, y] for x in range(6) for y in range(6)]
    >>> learner = sc.MetricLearner().fit(X, must_link=[(i, i + 3) for i in range(36) if i % 6 < 3])
    >>> first, second = learner.components_.diagonal()
    >>> bool(first > second)
    True
    """

    def fit(
        self,
        X: Any,
        y: Any = None,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
    ) -> Self:
        """Learn the map. The arguments are those of `ConstrainedClustering.fit`; `y` is ignored."""
        x = validate_data(self, X, dtype=np.float64)
        must, cannot = _rows(len(x), Links(must_link, cannot_link), partial_labels)
        self.mean_ = x.mean(axis=0)
        spread = x.std(axis=0)
        # A column that varies only by rounding is constant.
        spread[np.ptp(x, axis=0) <= 4 * np.spacing(np.abs(x).max(axis=0))] = np.inf
        centred, strength = x - self.mean_, 0.0
        if len(must) + len(cannot):
            # Ranges, since a variance would blow up the noise in a column that is mostly 0.
            scales = (np.where(spread < np.inf, unit, np.inf) for unit in (1, np.ptp(x, axis=0)))
            frame, strength = _choose([_Frame.of(centred, scale) for scale in scales], must, cannot)
        else:
            frame = _Frame.of(centred, spread)
        linear_map = frame.axes.T * frame.spanned
        if strength:
            learned = _maps(frame.z, must, cannot, [strength])[0]
            linear_map[:, frame.spanned] = frame.axes[frame.spanned].T @ learned
        if x.shape[1] <= len(x):
            linear_map = linear_map @ frame.axes  # rotate back to the original columns
        self.components_ = linear_map.T / frame.scale
        self._n_features_out = len(self.components_)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The rows of `X` in the learned coordinates."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, dtype=np.float64)
        return (x - self.mean_) @ self.components_.T


class _Frame(NamedTuple):
    """The centred columns divided by `scale`, as coordinates `z` on the `axes` that they span.

    The columns' mean variance is 1, whatever the ratios between their scales.
    """

    scale: Floats
    axes: Floats
    spanned: Bools
    z: Floats

    @classmethod
    def of(cls, centred: Floats, scale: Floats) -> "_Frame":
        scale = scale * (
            np.sqrt((centred / scale).var(axis=0).sum() / max((scale < np.inf).sum(), 1)) or 1
        )
        scaled = centred / scale
        _, lengths, axes = np.linalg.svd(scaled, full_matrices=False)
        spanned = lengths > 1e-7 * lengths[0]
        return cls(scale, axes, spanned, scaled @ axes[spanned].T)


def _choose(frames: list[_Frame], must: Ints, cannot: Ints) -> tuple[_Frame, float]:
    """The frame and strength that make held-out must-links shortest and cannot-links longest.

    Lengths are ranked among those of random pairs. The first frame at strength 0 is the
    baseline, and is kept unless another choice is significantly better.
    """
    if not frames[0].spanned.any():
        return frames[0], 0.0
    rng, links = np.random.default_rng(0), np.vstack([must, cannot])
    apart, fold = np.arange(len(links)) >= len(must), rng.permutation(len(links)) % _FOLDS
    scored = np.sort(rng.permutation(len(links))[:_SCORED])
    random, scores = rng.integers(len(frames[0].z), size=(_SCORED // 2, 2)), []
    for z in (frame.z for frame in frames):
        ranks = np.zeros((len(_STRENGTHS), len(scored)))
        for turn in range(_FOLDS):
            held, training = fold[scored] == turn, fold != turn
            maps = _maps(z, links[training & ~apart], links[training & apart], _STRENGTHS)
            steps = [z[ends[:, 0]] - z[ends[:, 1]] for ends in (random, links[scored[held]])]
            for at, linear_map in enumerate(maps):
                usual, own = (np.linalg.norm(each @ linear_map, axis=1) for each in steps)
                ranks[at, held] = np.searchsorted(np.sort(usual), own) / len(usual)
        # The root weighs short lengths more, since those decide who is together.
        scores += list(np.sqrt(ranks) * np.where(apart[scored], 1, -1))
    gains = np.array(scores) - scores[0]
    kinds = [gains[:, apart[scored] == kind] for kind in np.unique(apart[scored])]
    gain = sum(each.mean(axis=1) for each in kinds)
    standard_error = np.sqrt(sum(each.var(axis=1) / max(each.shape[1] - 1, 1e-9) for each in kinds))
    best = int(np.argmax(np.where(gain > _SIGNIFICANCE * standard_error, gain, 0)))
    return frames[best // len(_STRENGTHS)], _STRENGTHS[best % len(_STRENGTHS)]


def _maps(z: Floats, must: Ints, cannot: Ints, strengths: Sequence[float]) -> list[Floats]:
    """The linear map learned from the links, for each strength from 0 (the identity) to 1."""
    within = _within(z, must)
    stretch = _stretch(z @ _power(within, -0.5), cannot)
    maps = (_power(within, -s / 2) @ _power(stretch, s) for s in strengths)
    return [
        m @ _signal(z @ m, must, 0.75 * s) if s else m for m, s in zip(maps, strengths, strict=True)
    ]


def _signal(z: Floats, must: Ints, exponent: float) -> Floats:
    """Shrink each principal direction by the share of its variance that lies within clusters."""
    variances, axes = np.linalg.eigh(z.T @ z / len(z))
    within = (((z[must[:, 0]] - z[must[:, 1]]) @ axes) ** 2).sum(axis=0) / max(2 * len(must), 1)
    noise = np.minimum(within / np.maximum(variances, 1e-300), 1)
    return axes * (1 - noise * len(must) / (len(must) + _PRIOR_LINKS)) ** exponent @ axes.T


def _rows(n: int, links: Links, partial_labels: Any) -> tuple[Ints, Ints]:
    """The must-links and the cannot-links, checked, each pair once."""
    given = [links] if partial_labels is None else [links, label_links(partial_labels, n)]
    must = np.vstack([Data(n).rows(each.must) for each in given])
    cannot = np.vstack([Data(n).rows(each.cannot) for each in given])
    return np.unique(np.sort(must), axis=0), np.unique(np.sort(cannot), axis=0)


def _within(z: Floats, must: Ints) -> Floats:
    """The shape of a cluster: the scatter within must-link components, shrunk towards a sphere."""
    rows, must = np.unique(must, return_inverse=True)
    z, n, d = z[rows], len(rows), z.shape[1]
    if not n:
        return np.eye(d)
    graph = coo_array((np.ones(must.size // 2), tuple(must.reshape(-1, 2).T)), shape=(n, n))
    count, component = connected_components(graph, directed=False)
    sums = np.column_stack([np.bincount(component, column) for column in z.T])
    residuals = z - (sums / np.bincount(component)[:, None])[component]
    scatter = residuals.T @ residuals
    if scatter.trace() < 1e-12:
        return np.eye(d)
    trust = (n - count) / (n - count + d + _PRIOR_LINKS)
    return trust * scatter * d / scatter.trace() + (1 - trust) * np.eye(d)


def _stretch(z: Floats, cannot: Ints) -> Floats:
    """Scale each direction by how much more cannot-linked rows differ in it than any two rows.

    With many clusters nearly every pair is a cannot-link, and the difference is mostly noise.
    Ledoit and Wolf's shrinkage takes that out.
    """
    d = z.shape[1]
    steps = (z[cannot[:, 0]] - z[cannot[:, 1]]) @ _power(z.T @ z / len(z), -0.5)
    if len(steps) < 2 or np.abs(steps).max() < 1e-9:
        return np.eye(d)
    excess = ledoit_wolf(steps, assume_centered=True)[0]
    trust = len(steps) / (len(steps) + d + _PRIOR_LINKS)
    return _power(trust * excess * d / excess.trace() + (1 - trust) * np.eye(d), 0.5)


def _power(matrix: Floats, exponent: float) -> Floats:
    """A power of a positive definite matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 1e-12 * values[-1]) ** exponent @ vectors.T
