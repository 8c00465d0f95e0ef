"""How unlike the whole each cluster is: the sum of squares between clusters, on scaled features.

For a column of categories that is Pearson's chi-squared statistic. For numbers it is the k-plus
criterion of anticlustering (Papenberg, 2024), which has a feature for the spread too.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from satclust.data.points import value_codes
from satclust.errors import TooLargeError
from satclust.expressions.affine import Affine
from satclust.expressions.network import Network
from satclust.expressions.node import ClusterMeasure, Interval, Labelling, Shape
from satclust.measures.inertia import Moments
from satclust.native import Floats, Ints, totals

MOST_CELLS = 50_000_000  # points times features, which take 400 MB
_NOISE = 1e-9  # a feature, or a sum of some, is only rounding below this
_SORTED = 12  # features by which the rows are ranked


def features_of(columns: Sequence[tuple[str, Any, float]], n: int) -> Floats:
    """A row for each point, with a mean of 0, from columns as (name, values, weight).

    Values are an array of numbers with NaN for a blank, or else a tuple of categories.
    """
    blocks = [np.zeros((n, 0))]
    for name, values, weight in columns:
        if not weight:
            continue
        if isinstance(values, tuple):
            codes = value_codes(values, n)[0] + 1
        else:
            codes = np.isnan(values).astype(int)
            blocks += [weight**0.5 * each[:, None] for each in _moments(values)]
        counts = np.bincount(codes)
        # A category of one point adds the same wherever that goes, and one of all adds nothing.
        shared = np.flatnonzero((counts > 1) & (counts < n))
        if n * (len(shared) + sum(each.shape[1] for each in blocks)) > MOST_CELLS:
            raise TooLargeError(
                f"{name} has {len(shared):,} categories; with {n:,} points, all the columns "
                f"together are limited to {MOST_CELLS // n:,}, where a column of numbers takes two"
            )
        shares = counts[shared] / n
        blocks.append(((codes[:, None] == shared) - shares) * (weight / shares) ** 0.5)
    return np.hstack(blocks)


def _moments(values: Floats) -> Iterator[Floats]:
    """The standard scores and their squares, with 0 for a blank.

    The squares are scaled so that, in a normal column, errors in mean and deviation count alike.
    """
    known = ~np.isnan(values)
    scores = values[known] - np.median(values[known]) if known.any() else values[known]
    if not scores.any():
        return
    scores = scores / np.abs(scores).max()
    scores = (scores - scores.mean()) / scores.std()
    for feature, deviation in (scores, 1), (scores**2 - 1, 0.5**0.5):
        if feature.std() > _NOISE:
            padded = np.zeros(len(values))
            padded[known] = feature * deviation / feature.std()
            yield padded


class Imbalance(ClusterMeasure):
    """The squared length of the sum of the members' features, over their number."""

    name, tracked = "imbalance", True

    def __init__(self, features: Floats) -> None:
        self.features = features

    @cached_property
    def column(self) -> Ints:
        """The rank of each row among the different rows, so that like ones can be dealt out."""
        order = np.lexsort([np.zeros(len(self.features)), *self.features.T[:_SORTED][::-1]])
        ranks = np.cumsum(np.diff(self.features[order, :_SORTED], axis=0, prepend=0).any(axis=1))
        return ranks[np.argsort(order)]

    def values(self, at: Labelling) -> Floats:
        from scipy.sparse import csr_array

        rows = np.flatnonzero(at.labels >= 0)
        members = csr_array((np.ones(len(rows)), (at.labels[rows], rows)), (at.k, len(at.labels)))
        sums = members @ self.features
        sums[np.abs(sums) < _NOISE] = 0
        return (sums**2).sum(axis=1) / np.maximum(totals(at.labels, k=at.k), 1)

    def interval(self, shape: Shape) -> Interval:
        return 0.0, self._squares * (1 + _NOISE)

    @cached_property
    def _squares(self) -> float:
        return float(np.einsum("ij,ij->", self.features, self.features))

    @property
    def by_chance(self) -> float:
        """About the entry of a cluster that is drawn at random."""
        return self._squares / len(self.features)

    def track(self, network: Network) -> Affine:
        """It is the negated inertia, without the squared lengths of the members."""
        groups = network.groups
        sums = np.reshape([groups.total(each) for each in self.features.T], (-1, groups.n))
        instance = 1.0 * groups.sizes, np.zeros(groups.n), sums.T
        return -network.leaves(Moments, instance, np.zeros(network.k))
