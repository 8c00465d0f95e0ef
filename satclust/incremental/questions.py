"""Active learning: which pairs to ask about, and which answers are likely to be wrong."""

from collections.abc import Iterator

import numpy as np

from satclust.incremental.beliefs import Beliefs
from satclust.incremental.landscape import squares
from satclust.native import Floats, Ints, ints

Pair = tuple[int, int]

_LIKELY = 0.03  # the score from which another cluster is worth asking about
_MERGE_OVERLAP = 0.07  # the overlap from which two clusters may be one
_FEW = 20  # up to this many clusters, an extra question checks a point that would start a new one
_MARGIN = 0.25  # uncertainty decays exponentially with the top-two margin, on this scale
_EXPLORE = 0.7  # the weight of exploration, which favours points far from all examples


class Questions:
    """Pairs of rows, best first. Some may follow from the links, or come again.

    A doubtful point is asked against an example of its likeliest cluster, then of the next, and so
    on. One or two answers so place it for good, and a wrong one misplaces that point alone.

    Attributes
    ----------
    leaders
        Each cluster's largest group, or -1.
    """

    def __init__(self, beliefs: Beliefs) -> None:
        self.beliefs, self.answers = beliefs, beliefs.answers
        order = np.lexsort([self.answers.apart.degrees, self.answers.sizes])
        self.order, self.leaders = order[~beliefs.suspect[order]], np.full(beliefs.k, -1)
        self.leaders[beliefs.colours[self.order]] = self.order

    def __iter__(self) -> Iterator[Pair]:
        for group in self.order[::-1].tolist():
            yield from self._to_settle(group)
        yield from self._between_clusters(_MERGE_OVERLAP)
        for at in self._most_uncertain():
            row = int(self.beliefs.sample.rows[at])
            found = (self._example(c, at) for c in np.argsort(-self.beliefs.scores[at])[:2])
            if others := [other for other in found if other != row]:
                yield row, others[0]

    def _example(self, cluster: int, near: int) -> int:
        """The row that is most surely in a cluster: of its leader, or else in its middle."""
        beliefs = self.beliefs
        if self.leaders[cluster] >= 0:
            members = np.flatnonzero(self.answers.group == self.leaders[cluster])
            return int(self.answers.rows[members[beliefs.leave_one_out[members, cluster].argmax()]])
        at = np.flatnonzero(beliefs.scores.argmax(axis=1) == cluster)
        if len(at):
            near = at[squares(beliefs.x[at], beliefs.x[at].mean(axis=0, keepdims=True)).argmin()]
        return int(beliefs.sample.rows[near])

    def _to_settle(self, group: int) -> Iterator[Pair]:
        """Pairs that would confirm a group's cluster, or confirm that it starts a new one."""
        beliefs, leaders, apart = self.beliefs, self.leaders, self.answers.apart_from(group)
        members, cluster = np.flatnonzero(self.answers.group == group), beliefs.colours[group]
        preferences, leads = beliefs.leave_one_out[members].mean(axis=0), leaders[cluster] == group
        best = members[beliefs.leave_one_out[members, cluster].argmax()]
        row, at = int(self.answers.rows[best]), int(beliefs.at[best])
        neighbour, likeliest = beliefs.sample.closest[at], np.argsort(-preferences)[:3]
        # A singleton that is cannot-linked to its likeliest cluster starts a new one, or the link
        # is wrong. Asking about its nearest neighbour is cheaper than trying every other cluster.
        rejected = len(members) == 1 and leaders[likeliest[0]] in apart
        if (
            rejected
            and beliefs.k <= _FEW
            and (len(apart) == 1 if leads else preferences[cluster] < _LIKELY)
        ):
            if neighbour not in beliefs.at:
                yield int(beliefs.sample.rows[neighbour]), self._example(likeliest[0], neighbour)
            elif np.isin(self.answers.group[beliefs.at == neighbour], apart).any():
                return
        if not leads:
            # It is cannot-linked to all clusters but one. Another "no" would force a merge.
            if np.isin(leaders, apart).sum() == len(leaders) - 1:
                yield from self._between_clusters(-1)
            yield row, self._example(cluster, at)
        elif len(members) <= 2:
            for other in likeliest[(leaders[likeliest] >= 0) & (preferences[likeliest] > _LIKELY)]:
                yield row, self._example(other, at)

    def _between_clusters(self, least: float) -> Iterator[Pair]:
        """Pairs across clusters that overlap by more than `least` and have no cannot-link."""
        leaders, overlap = self.leaders, self.beliefs.overlap
        first, second = np.nonzero(
            np.triu((overlap > least) & (np.minimum.outer(leaders, leaders) >= 0), 1)
        )
        for at in np.argsort(-overlap[first, second], kind="stable"):
            if leaders[second[at]] not in self.answers.apart_from(leaders[first[at]]):
                yield self._example(first[at], 0), self._example(second[at], 0)

    def _most_uncertain(self) -> Iterator[int]:
        """Sample positions by density-weighted uncertainty. Each pick discounts similar points."""
        beliefs, affinity = self.beliefs, self.beliefs.sample.affinity
        top = np.sort(np.pad(beliefs.scores, ((0, 0), (1, 0))), axis=1)[:, -2:]
        unsure = beliefs.variance * (
            np.exp((top[:, 0] - top[:, 1]) / _MARGIN) + _EXPLORE * beliefs.variance
        )
        worth = unsure * (affinity @ unsure.astype(np.float32)) + 1e-12
        worth[beliefs.at] = 0
        while worth.max() > 0:
            yield (at := int(worth.argmax()))
            worth *= np.clip(1 - affinity[at], 0.01, 1) ** 2
            worth[at] = 0


def error_probabilities(beliefs: Beliefs, ends: Ints, together: Ints) -> Floats:
    """For each link, about the chance that it is wrong, going by the other examples alone."""
    chances = np.maximum(beliefs.leave_one_out, 1e-3) ** 2
    chances /= chances.sum(axis=1, keepdims=True)
    a, b = chances[np.searchsorted(beliefs.answers.rows, ints(ends)).T]
    same = (a * b).sum(axis=1)
    return np.where(together, 1 - same, same)
