"""What the links say about all the other points.

Each group of must-linked points takes a cluster, and so becomes a set of examples. The clusters'
centres, in a metric that those examples teach, give every point first odds. A Gaussian process on
near neighbours then corrects those where the examples disagree, so a cluster need not be convex.
"""

from functools import cached_property

import numpy as np

from satclust.incremental.answers import Answers
from satclust.incremental.landscape import Landscape, squares
from satclust.native import Bools, Floats, Ints, totals

_ROUNDS = 2  # of giving the groups clusters, and fitting to those
_MOST_EXAMPLES = 700  # in the process. Of more, an even share teaches as much.
_NOISE = 0.1  # how far an example may be from what the process says of it
_BY_GRAPH = 0.7  # the graph's part in the kernel; the rest is by distance
_WIDTH = 0.5  # of that rest, in the spread of a cluster
_SHARPNESS, _TRUST = 3.0, 0.4  # of the first odds, and what they add up to
_ROUNDNESS = 10  # examples' worth of belief that clusters are round, beside one for each column
_CROWD = 10  # and what a cluster's other points are worth in its centre, beside its own examples
_STAY, _UNCLAIMED = 0.05, 0.1  # a group's liking for its cluster, and for one with no examples


class Beliefs:
    """Scores for `k` clusters, at least `least` in use, from labels that need not obey the answers.

    Attributes
    ----------
    scores
        For the sample: about the chance of each cluster.
    colours
        The cluster of each group. Rivals share one only if that could not be helped.
    at, unaided
        Each linked row's place in the sample, and its scores if its own cluster were not known.
    """

    def __init__(
        self, land: Landscape, answers: Answers, labels: Ints, least: int, k: int, exempt: Bools
    ) -> None:
        """The groups that are marked `exempt` are no examples."""
        self.land, self.answers, self.least, self.k = land, answers, least, k
        self.at, teaching = land.near[answers.rows, 0], ~exempt[answers.group]
        self.colours = np.zeros(answers.apart.n, np.int32)
        self.colours[answers.group] = np.maximum(labels[answers.rows], 0)
        self.colours[answers.pins[:, 0]] = answers.pins[:, 1]
        pinned = np.isin(answers.group, answers.pins[:, 0])
        known = np.where(pinned, self.colours[answers.group], labels[answers.rows])
        examples = np.flatnonzero(teaching)
        count = min(len(examples), _MOST_EXAMPLES)
        self._used = examples[np.linspace(0, len(examples) - 1, count, dtype=int)]
        self._fit_kernel(labels := labels[land.rows])
        self._fit(labels, np.where(teaching, known, -1))
        for _ in range(_ROUNDS):
            before = self.colours
            self._assign()
            # A cluster whose examples have all left follows the largest group, which frees it.
            follows, order = np.append(np.arange(k), -1), np.argsort(answers.sizes, kind="stable")
            follows[before[order]], stayed = self.colours[order], before[before == self.colours]
            follows[stayed], known = stayed, np.where(teaching, self.colours[answers.group], -1)
            self._fit(self._refilled(follows[labels], known), known)
            self._fit(labels := self._refilled(self.scores.argmax(axis=1), known), known)

    @cached_property
    def doubt(self) -> Floats:
        """For the sample: how little the examples tell, up to 1."""
        return np.maximum(1 - ((self._kernel @ self._inverse) * self._kernel).sum(axis=1), 0)

    @cached_property
    def discredited(self) -> Bools:
        """The lone points that a group has refused, though it took their nearest neighbour."""
        answers, group_at = self.answers, np.full(len(self.land.x), -1)
        group_at[self.at], found = answers.group, np.zeros(answers.apart.n, np.bool_)
        lone = ((answers.sizes == 1) & (answers.apart.degrees == 1))[answers.group]
        apart = answers.apart.neighbours[answers.apart.start[answers.group[lone]]]
        found[answers.group[lone]] = group_at[self.land.twins[self.at[lone]]] == apart
        return found

    @property
    def overlap(self) -> Floats:
        """For each two clusters, how closely their members are kin, against their own kinship."""
        members = (self.scores.argmax(axis=1)[:, None] == np.arange(self.k)).astype(np.float32)
        table = members.T @ self.land.kinship @ members
        own = np.sqrt(table.diagonal()) + 1e-9
        return table / own / own[:, None] * (1 - np.eye(self.k))

    def _fit_kernel(self, labels: Ints) -> None:
        """Shrink the directions in which must-linked points differ, as `MetricLearner` does."""
        land, at, group = self.land, self.at[self._used], self.answers.group[self._used]
        offsets, d = (
            land.x[at] - _means(land.x[at], group, len(self.colours))[group],
            land.x.shape[1],
        )
        scatter, freedom = offsets.T @ offsets, len(at) - len(np.unique(group))
        trust = freedom / (freedom + d + _ROUNDNESS) if scatter.trace() > 1e-9 else 0
        shape = trust * d * scatter / (scatter.trace() or 1) + (1 - trust) * np.eye(d)
        values, axes = np.linalg.eigh(shape)
        plain = land.x @ (axes * values**-0.5).astype(np.float32)
        self.x = land.blur @ plain
        self._spread = float((self._offsets(labels) ** 2).sum(axis=1).mean()) or 1.0
        by_distance = np.exp(-np.sqrt(squares(plain, plain[at]) / self._spread) / _WIDTH)
        self._kernel = _BY_GRAPH * land.kinship[at].T + (1 - _BY_GRAPH) * by_distance
        self._inverse = np.linalg.inv(self._kernel[at] + _NOISE * np.eye(len(at))).astype(
            np.float32
        )

    def _offsets(self, labels: Ints) -> Floats:
        return (self.x - _means(self.x, labels, self.k)[labels]) * (labels >= 0)[:, None]

    def _fit(self, labels: Ints, known: Ints) -> None:
        x, own = np.concatenate([self.x, self.x[self.at]]), np.append(labels, known)
        weights = np.repeat(
            [1, len(labels) / (len(known) + _CROWD * max(self.k, 5))], [len(labels), len(known)]
        )
        gaps = squares(self.x, _means(x, own, self.k, weights)) / self._spread
        gaps[:, totals(own, k=self.k) == 0] = 1e30
        odds = np.exp(-_SHARPNESS * (gaps - gaps.min(axis=1, keepdims=True)))
        first = _TRUST * odds / odds.sum(axis=1, keepdims=True)
        wanted = (known[self._used, None] == np.arange(self.k)).astype(np.float32)
        pulls = self._inverse @ (wanted - first[self.at[self._used]])
        self.scores = first + self._kernel @ pulls
        self.unaided = self.scores[self.at]
        self.unaided[self._used] = wanted - pulls / self._inverse.diagonal()[:, None]

    def _refilled(self, labels: Ints, known: Ints) -> Ints:
        """Halve the widest clusters, until there are enough. Examples keep their side."""
        empty = np.setdiff1d(np.arange(self.k), np.append(labels, known))
        for cluster in empty[: max(self.least - self.k + len(empty), 0)].tolist():
            offsets = self._offsets(labels)
            widest = totals(labels, (offsets**2).sum(axis=1) * self.doubt + 1e-12).argmax()
            side = offsets @ np.linalg.svd(offsets[labels == widest], full_matrices=False)[2][0]
            side *= -1 if side[self.at[known == widest]].sum() > 0 else 1
            labels[(labels == widest) & (side > 0)] = cluster
        return labels

    def _assign(self) -> None:
        """The largest groups choose their clusters first."""
        answers, old = self.answers, self.colours
        wishes, taken = _means(self.unaided, answers.group, len(old)), np.zeros(self.k, np.bool_)
        wishes[np.arange(len(old)), old] += _STAY
        wishes[answers.pins[:, 0], answers.pins[:, 1]] += 1e6
        wishes[tuple(answers.bans[answers.bans[:, 1] < self.k].T)] -= 1e6
        self.colours, pinned = np.full(len(old), -1, np.int32), wishes.max(axis=1) > 1e5
        # A group that needs a new cluster should take one that is little more than half of another.
        spare = np.maximum(_UNCLAIMED + 0.7 * (self.overlap.max(axis=1) - 0.2), 0)
        for group in np.lexsort([-answers.apart.degrees, -answers.sizes, ~pinned]).tolist():
            theirs = self.colours[answers.apart_from(group)]
            colour = (wishes[group] + spare * ~taken - 9 * totals(theirs, k=self.k)).argmax()
            if colour in theirs and (freed := self._make_room()) is not None:
                colour = freed
            self.colours[group] = colour
            taken[colour] |= not self.discredited[group]

    def _make_room(self) -> int | None:
        """Merge the two likeliest clusters that no link parts. Returns the one now free."""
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
