"""A linear map, learned from links, after which Euclidean distance reflects them."""

from typing import Any, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.covariance import ledoit_wolf
from sklearn.utils.validation import check_is_fitted, validate_data

from satclust.constraints.links import Links
from satclust.data.points import Data
from satclust.learn.partial import label_links
from satclust.native import Floats, Ints

# The belief that clusters are round weighs as much as this many must-links, plus one per column.
_PRIOR_LINKS = 20


class MetricLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Shrink the directions in which must-linked rows differ, and stretch those of cannot-links.

    A link then affects the rows around it too, under any objective. The columns are first
    standardised, so their units do not matter. Each further step goes only as far as the links
    support it: with none, this is `StandardScaler`. There is nothing to tune and nothing random,
    and the cost is that of a principal component analysis.

    Attributes
    ----------
    mean_, components_
        The map is `(X - mean_) @ components_.T`. It keeps the number of columns, unless they
        outnumber the rows.

    Examples
    --------
    >>> import satclust as sc
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> learner = sc.MetricLearner().fit(X, must_link=[(0, 1), (2, 3)])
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
        standard = (x - self.mean_) / spread
        _, lengths, axes = np.linalg.svd(standard, full_matrices=False)
        spanned = lengths > 1e-6 * lengths[0]
        linear_map = axes.T * spanned
        if spanned.any():
            z = standard @ axes[spanned].T
            shrink = _power(_within(z, must), -0.5)
            linear_map[:, spanned] = axes[spanned].T @ shrink @ _stretch(z @ shrink, cannot)
        if x.shape[1] <= len(x):
            linear_map = linear_map @ axes  # each column stays as near its old self as it can
        self.components_ = linear_map.T / spread
        self._n_features_out = len(self.components_)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The rows of `X` in the learned coordinates."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, dtype=np.float64)
        return (x - self.mean_) @ self.components_.T


def _rows(n: int, links: Links, partial_labels: Any) -> tuple[Ints, Ints]:
    """The must-links and the cannot-links, checked, each pair once."""
    given = [links] if partial_labels is None else [links, label_links(partial_labels, n)]
    must = np.vstack([Data(n).rows(each.must) for each in given])
    cannot = np.vstack([Data(n).rows(each.cannot) for each in given])
    return must, np.unique(np.sort(cannot), axis=0)


def _within(z: Floats, must: Ints) -> Floats:
    """The shape of a cluster: the scatter within must-link components, shrunk towards a sphere."""
    n, d = z.shape
    graph = coo_array((np.ones(len(must)), tuple(must.T)), shape=(n, n))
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
