"""Semi-supervised cluster scores for all points, learned from the links.

Each must-link group is assigned a cluster, which makes its points labelled examples. Distances to
the cluster centres, in a metric learned from the examples, give a prior mean. Gaussian process
regression with a graph kernel then fits the residuals, so a cluster need not be convex.
"""

from functools import cached_property

import numpy as np

from satclust.incremental.answers import Answers
from satclust.incremental.landscape import SampleGraph, squares
from satclust.native import Bools, Floats, Ints, totals

_ROUNDS = 2  # alternations between assigning groups to clusters and refitting
_MOST_EXAMPLES = 700  # more examples than this are subsampled evenly for the Gaussian process
_NOISE = 0.1  # the variance of the observation noise
_GRAPH_WEIGHT = (
    0.7  # the weight of the graph kernel; an exponential kernel on distance has the rest
)
_WIDTH = 0.5  # the length scale of the exponential kernel, relative to a cluster's spread
_SHARPNESS, _PRIOR_TOTAL = 3.0, 0.4  # the inverse temperature of the prior's softmax, and its total
_SHRINKAGE = 10  # the prior of spherical clusters counts as this many examples, plus one per column
_UNLABELLED_WEIGHT = (
    10  # in a centre, the cluster's unlabelled points count as about this many examples
)
_STAY = 0.05  # a group's bonus for staying in its cluster
_UNCLAIMED = 0.1  # a group's bonus for a cluster with no examples


class Beliefs:
    """Scores for `k` clusters, at least `least` in use, from labels that need not obey the answers.

    Attributes
    ----------
    scores
        For the sample: about the chance of each cluster.
    colours
        The cluster of each group. Cannot-linked groups share one only as a last resort.
    at, leave_one_out
        Each linked row's position in the sample, and its leave-one-out scores.
    """

    def __init__(
        self, sample: SampleGraph, answers: Answers, labels: Ints, least: int, k: int, exempt: Bools
    ) -> None:
        """The groups that are marked `exempt` are not used as examples."""
        self.sample, self.answers, self.least, self.k = sample, answers, least, k
        self.at, is_example = sample.near[answers.rows, 0], ~exempt[answers.group]
        self.colours = np.zeros(answers.apart.n, np.int32)
        self.colours[answers.group] = np.maximum(labels[answers.rows], 0)
        self.colours[answers.pins[:, 0]] = answers.pins[:, 1]
        pinned = np.isin(answers.group, answers.pins[:, 0])
        known = np.where(pinned, self.colours[answers.group], labels[answers.rows])
        examples = np.flatnonzero(is_example)
        count = min(len(examples), _MOST_EXAMPLES)
        self._used = examples[np.linspace(0, len(examples) - 1, count, dtype=int)]
        self._fit_kernel(labels := labels[sample.rows])
        self._fit(labels, np.where(is_example, known, -1))
        for _ in range(_ROUNDS):
            before = self.colours
            self._assign()
            # A cluster whose examples have all left follows the largest group, which frees it.
            follows, order = np.append(np.arange(k), -1), np.argsort(answers.sizes, kind="stable")
            follows[before[order]], stayed = self.colours[order], before[before == self.colours]
            follows[stayed], known = stayed, np.where(is_example, self.colours[answers.group], -1)
            self._fit(self._refilled(follows[labels], known), known)
            self._fit(labels := self._refilled(self.scores.argmax(axis=1), known), known)

    @cached_property
    def variance(self) -> Floats:
        """The posterior variance at each sample point, from 0 to 1."""
        return np.maximum(1 - ((self._kernel @ self._inverse) * self._kernel).sum(axis=1), 0)

    @cached_property
    def suspect(self) -> Bools:
        """Singleton groups whose only cannot-link is to the group of their nearest neighbour."""
        answers, group_at = self.answers, np.full(len(self.sample.x), -1)
        group_at[self.at], found = answers.group, np.zeros(answers.apart.n, np.bool_)
        lone = ((answers.sizes == 1) & (answers.apart.degrees == 1))[answers.group]
        apart = answers.apart.neighbours[answers.apart.start[answers.group[lone]]]
        found[answers.group[lone]] = group_at[self.sample.closest[self.at[lone]]] == apart
        return found

    @property
    def overlap(self) -> Floats:
        """The cosine similarity of each two clusters under the graph kernel; 0 on the diagonal."""
        members = (self.scores.argmax(axis=1)[:, None] == np.arange(self.k)).astype(np.float32)
        table = members.T @ self.sample.affinity @ members
        own = np.sqrt(table.diagonal()) + 1e-9
        return table / own / own[:, None] * (1 - np.eye(self.k))

    def _fit_kernel(self, labels: Ints) -> None:
        """Shrink the directions in which must-linked points differ, as `MetricLearner` does."""
        sample, at, group = self.sample, self.at[self._used], self.answers.group[self._used]
        offsets = sample.x[at] - _means(sample.x[at], group, len(self.colours))[group]
        d = sample.x.shape[1]
        scatter, freedom = offsets.T @ offsets, len(at) - len(np.unique(group))
        data_weight = freedom / (freedom + d + _SHRINKAGE) if scatter.trace() > 1e-9 else 0
        shape = data_weight * d * scatter / (scatter.trace() or 1) + (1 - data_weight) * np.eye(d)
        values, axes = np.linalg.eigh(shape)
        plain = sample.x @ (axes * values**-0.5).astype(np.float32)
        self.x = sample.smoother @ plain
        self._spread = float((self._offsets(labels) ** 2).sum(axis=1).mean()) or 1.0
        by_distance = np.exp(-np.sqrt(squares(plain, plain[at]) / self._spread) / _WIDTH)
        self._kernel = _GRAPH_WEIGHT * sample.affinity[at].T + (1 - _GRAPH_WEIGHT) * by_distance
        self._inverse = np.linalg.inv(self._kernel[at] + _NOISE * np.eye(len(at))).astype(
            np.float32
        )

    def _offsets(self, labels: Ints) -> Floats:
        return (self.x - _means(self.x, labels, self.k)[labels]) * (labels >= 0)[:, None]

    def _fit(self, labels: Ints, known: Ints) -> None:
        x, own = np.concatenate([self.x, self.x[self.at]]), np.append(labels, known)
        weights = np.repeat(
            [1, len(labels) / (len(known) + _UNLABELLED_WEIGHT * max(self.k, 5))],
            [len(labels), len(known)],
        )
        gaps = squares(self.x, _means(x, own, self.k, weights)) / self._spread
        gaps[:, totals(own, k=self.k) == 0] = 1e30
        odds = np.exp(-_SHARPNESS * (gaps - gaps.min(axis=1, keepdims=True)))
        prior = _PRIOR_TOTAL * odds / odds.sum(axis=1, keepdims=True)
        wanted = (known[self._used, None] == np.arange(self.k)).astype(np.float32)
        coefficients = self._inverse @ (wanted - prior[self.at[self._used]])
        self.scores = prior + self._kernel @ coefficients
        self.leave_one_out = self.scores[self.at]
        self.leave_one_out[self._used] = wanted - coefficients / self._inverse.diagonal()[:, None]

    def _refilled(self, labels: Ints, known: Ints) -> Ints:
        """Bisect the widest clusters until there are enough. The half with examples stays."""
        empty = np.setdiff1d(np.arange(self.k), np.append(labels, known))
        for cluster in empty[: max(self.least - self.k + len(empty), 0)].tolist():
            offsets = self._offsets(labels)
            widest = totals(labels, (offsets**2).sum(axis=1) * self.variance + 1e-12).argmax()
            side = offsets @ np.linalg.svd(offsets[labels == widest], full_matrices=False)[2][0]
            side *= -1 if side[self.at[known == widest]].sum() > 0 else 1
            labels[(labels == widest) & (side > 0)] = cluster
        return labels

    def _assign(self) -> None:
        """Assign groups to clusters greedily: pinned groups first, and then by decreasing size."""
        answers, old = self.answers, self.colours
        preferences = _means(self.leave_one_out, answers.group, len(old))
        taken = np.zeros(self.k, np.bool_)
        preferences[np.arange(len(old)), old] += _STAY
        preferences[answers.pins[:, 0], answers.pins[:, 1]] += 1e6
        preferences[tuple(answers.bans[answers.bans[:, 1] < self.k].T)] -= 1e6
        self.colours, pinned = np.full(len(old), -1, np.int32), preferences.max(axis=1) > 1e5
        # A group that needs a new cluster should prefer one that overlaps much with another.
        spare = np.maximum(_UNCLAIMED + 0.7 * (self.overlap.max(axis=1) - 0.2), 0)
        for group in np.lexsort([-answers.apart.degrees, -answers.sizes, ~pinned]).tolist():
            theirs = self.colours[answers.apart_from(group)]
            colour = (preferences[group] + spare * ~taken - 9 * totals(theirs, k=self.k)).argmax()
            if colour in theirs and (freed := self._make_room()) is not None:
                colour = freed
            self.colours[group] = colour
            taken[colour] |= not self.suspect[group]

    def _make_room(self) -> int | None:
        """Merge the two most similar clusters with no cannot-link. Returns the one now free."""
        apart, mergeable = self.colours[self.answers.apart.edges()], 1 - np.eye(self.k)
        a, b = apart[(apart >= 0).all(axis=1)].T
        mergeable[a, b] = mergeable[b, a] = mergeable[:, self.answers.pins[:, 1]] = 0
        if not mergeable.any():
            return None
        kept, freed = np.unravel_index((mergeable * (1 + self.overlap)).argmax(), mergeable.shape)
        self.colours[self.colours == freed] = kept
        self.scores[:, kept] += self.scores[:, freed]
        self.scores[:, freed] = 0
        return int(freed)


def _means(x: Floats, labels: Ints, k: int, weights: Floats | None = None) -> Floats:
    from scipy.sparse import csr_array

    weights = (labels >= 0) * (1.0 if weights is None else weights)
    table = csr_array((weights, (np.maximum(labels, 0), np.arange(len(x)))), shape=(k, len(x)))
    return (table @ x / np.maximum(table.sum(axis=1), 1e-30)[:, None]).astype(np.float32)
