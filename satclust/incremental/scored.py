"""Active learning from scored pairs alone, for a state whose objective is `MinimizeDisagreement`.

A question tests one change: two clusters merge, a record leaves its cluster, or it joins another.
Its worth is the expected number of pairs that the answer changes: the chance that the change is
right, going by the scores, times the number of pairs that it joins or parts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from satclust.constraints.counting import OnePer
from satclust.data.edges import surviving
from satclust.graph.sparse import locate
from satclust.incremental.answers import Answers
from satclust.incremental.questions import Pair
from satclust.incremental.state import State
from satclust.model import Model
from satclust.native import Bools, Floats, Ints, shared, totals
from satclust.objectives.base import Objective
from satclust.objectives.pairs import MinimizeDisagreement

_LOG_ODDS = (
    4.0  # of a score of the mean size, on either side of 0. An unlisted pair has minus that.
)
_DISPLACING = 2.0  # the log odds against a change of cluster, which the solver has weighed already
_SAMPLE = 20_000  # negative pairs


def scores_in(objective: Objective) -> MinimizeDisagreement | None:
    """The scored pairs of an objective, or of the first of its parts that has some."""
    return next((x for x in objective.leaves() if isinstance(x, MinimizeDisagreement)), None)


def rivals(model: Model, labels: Ints, rows: Ints, clusters: Ints) -> Ints:
    """For each row and cluster, a member that a `OnePer` keeps apart from that row; or -1."""
    found = np.full(len(rows), -1)
    for rule in (each for each in model.constraints if isinstance(each, OnePer)):
        members, keys = rule.value_keys(labels)
        order, codes = np.argsort(keys), rule.codes[rows]
        at = locate(keys[order], clusters.astype(np.int64) * len(labels) + codes)
        clashing = (at >= 0) & (codes >= 0)
        found[clashing] = members[order[at[clashing]]]
    return found


def _chance(log_odds: Floats) -> Floats:
    return (1 + np.tanh(log_odds / 2)) / 2


class _Candidates(NamedTuple):
    """Pairs of rows to ask about, and what each answer is expected to change."""

    ends: Ints
    worth: Floats


@dataclass(frozen=True)
class ScoredInference:
    """What the scores say about a state's labels."""

    state: State
    scored: MinimizeDisagreement

    @cached_property
    def _evidence(self) -> tuple[Ints, Floats]:
        """Each pair in both directions, the highest first, with its score as log odds.

        The two signs are scaled apart, since a threshold seldom lies in the middle of the scores.
        """
        scores = self.scored.scores.copy()
        for side in scores > 0, scores < 0:
            if side.any():
                scores[side] *= _LOG_ODDS / np.abs(scores[side]).mean()
        ends = self.scored.ends(self.state.model.data)
        kept = np.flatnonzero((self.state.labels[ends] >= 0).all(axis=1))
        kept = kept[np.argsort(-scores[kept], kind="stable")]
        return np.hstack([ends[kept], ends[kept, ::-1]]).reshape(-1, 2), np.repeat(scores[kept], 2)

    @cached_property
    def _sizes(self) -> Ints:
        """For each row, the size of its cluster."""
        return totals(self.state.labels)[self.state.labels]

    @cached_property
    def _support(self) -> Floats:
        """For each row, its mean log odds with the others in its cluster; 0 if it is alone."""
        ends, log_odds = self._evidence
        inside, others = shared(self.state.labels, ends), self._sizes - 1
        sums = np.bincount(ends[inside, 0], log_odds[inside] + _LOG_ODDS, len(others))
        return np.where(others > 0, sums / np.maximum(others, 1) - _LOG_ODDS, 0)

    @cached_property
    def _answers(self) -> Answers:
        return Answers.of(self.state.facts, self.state.model.data.n)

    @cached_property
    def _confirmed(self) -> Bools:
        """The rows that a must-link already holds in their clusters."""
        return np.isin(np.arange(len(self._sizes)), self.state.facts.joins)

    @cached_property
    def _offset(self) -> float:
        """The log odds that two records are one entity, if they score 0 and no rule parts them.

        The threshold is seldom at even odds. The first estimate is from the share of the weakest
        positive pairs that are joined, and from how rarely a false pair passes `OnePer`. The
        answers then correct it, by logistic regression.
        """
        from scipy.optimize import brentq

        labels, (ends, log_odds) = self.state.labels, self._evidence
        positive, prior = ends[log_odds > 0], 0.0
        against = ends[(log_odds < 0) & ~shared(labels, ends)]
        if len(positive) and len(against):
            joined = shared(labels, positive[-(len(positive) // 10 + 1) :])
            free = ~blocked(self.state.model, labels, against[:: len(against) // _SAMPLE + 1])
            prior = np.log((joined.sum() + 1) / ((~joined).sum() + 1))
            prior -= np.log((free.sum() + 1) / (len(free) + 1))
        joins, splits = self.state.facts[:2]
        answered = self._log_odds_of(np.concatenate([joins, splits]))

        def slope(offset: float) -> float:
            return len(joins) - _chance(answered + offset).sum() - (offset - prior)

        return brentq(slope, prior - len(answered) - 1, prior + len(answered) + 1)

    def calibrated(self, kept: Ints) -> MinimizeDisagreement:
        """The objective on the `kept` rows alone, with higher scores if the threshold is high."""
        (ends, log_odds), data = self._evidence, self.state.model.data
        at, names = surviving(data, ends[::2], kept)
        unlisted = -_LOG_ODDS if self.scored.unlisted else 0
        return MinimizeDisagreement(
            names, log_odds[::2][at] + max(self._offset, 0), unlisted=unlisted
        )

    def _log_odds_of(self, pairs: Ints) -> Floats:
        (ends, log_odds), place = self._evidence, np.array([len(self._sizes), 1])
        keys, first = np.unique(ends @ place, return_index=True)
        return np.append(log_odds[first], -_LOG_ODDS)[locate(keys, pairs @ place)]

    def _departures(self) -> _Candidates:
        """Each record beside its likeliest mate, to test whether it is in the right cluster."""
        ends = self._evidence[0]
        ends = ends[shared(self.state.labels, ends) & ~self._confirmed[ends[:, 0]]]
        ends = ends[np.unique(ends[:, 0], return_index=True)[1]]
        rows = ends[:, 0]
        return _Candidates(
            ends, _chance(-self._support[rows] - self._offset) * (self._sizes[rows] - 1)
        )

    def _between_clusters(self) -> Iterator[_Candidates]:
        """The best pair of two clusters that may merge, or else of a record that may change."""
        labels, sizes, n = self.state.labels.astype(np.int64), self._sizes, len(self._sizes)
        ends, log_odds = self._evidence
        keys = labels[ends] @ np.array([n, 1])
        parted = labels[self.state.facts.splits]
        kept = ~shared(labels, ends) & ~np.isin(keys, [parted @ [n, 1], parted @ [1, n]])
        ends, log_odds, keys = ends[kept], log_odds[kept], keys[kept]
        a, b = ends.T

        first = np.unique(keys, return_index=True)[1]
        free = ~blocked(self.state.model, self.state.labels, ends[first])
        best = first[free]
        chance = _chance(log_odds[best] + self._offset)
        yield _Candidates(ends[best], chance * sizes[a[best]] * sizes[b[best]])

        rival = rivals(self.state.model, self.state.labels, a, labels[b])
        kept = np.isin(keys, keys[first[~free]]) & (rival != b) & ~self._confirmed[a]
        kept &= (rival < 0) | ~self._confirmed[rival]
        (a, b), rival = ends[kept].T, rival[kept]
        mates = sizes[b] - (rival >= 0)
        moves = a.astype(np.int64) * n + labels[b]
        _, first, move = np.unique(moves, return_index=True, return_inverse=True)
        mean = np.bincount(move, log_odds[kept] + _LOG_ODDS) / mates[first] - _LOG_ODDS
        a, b, rival, mates = a[first], b[first], rival[first], mates[first]
        held = np.maximum(self._support, 0)
        chance = _chance(mean - _DISPLACING - held[a] - np.where(rival >= 0, held[rival], 0))
        changed = sizes[a] - 1 + mates * (1 + (rival >= 0))
        yield _Candidates(np.column_stack([a, b]), chance * changed)

    def questions(self) -> Iterator[Pair]:
        """Pairs whose answers do not follow from the links, best first.

        One that touches the cluster of a better one comes late, since that answer may settle it.
        """
        found = [self._departures(), *self._between_clusters()]
        ends, worth = (np.concatenate(each) for each in zip(*found, strict=True))
        seen, touched, late = set[frozenset[int]](), set[int](), list[Pair]()

        def early() -> Iterator[Pair]:
            for at in np.argsort(-worth, kind="stable"):
                a, b = ends[at].tolist()
                clusters = self.state.labels[[a, b]].tolist()
                if frozenset((a, b)) in seen or self._answers.settle(a, b):
                    continue
                seen.add(frozenset((a, b)))
                if touched.isdisjoint(clusters):
                    touched.update(clusters)
                    yield a, b
                else:
                    late.append((a, b))

        return chain(early(), late)

    def margins(self, rows: Ints) -> Floats:
        """For some rows, from -1 to 1, how far the scores are for their clusters and no other."""
        ends, log_odds = self._evidence
        outside, best = ~shared(self.state.labels, ends), np.full(len(self._sizes), -_LOG_ODDS)
        np.maximum.at(best, ends[outside, 0], log_odds[outside])
        own = np.where(self._sizes > 1, _chance(self._support), 1)
        return (own - _chance(best))[rows]

    def error_chances(self, links: Ints, together: Bools) -> Floats:
        """For each link, about the chance that it is wrong, going by the score of its pair."""
        own = self._log_odds_of(links) + self._offset
        return _chance(np.where(together, -own, own))


def blocked(model: Model, labels: Ints, ends: Ints) -> Bools:
    """For pairs of rows in different clusters, whether a `OnePer` forbids merging those."""
    from scipy.sparse import csr_array

    found = np.zeros(len(ends), np.bool_)
    for rule in (each for each in model.constraints if isinstance(each, OnePer)):
        rows = rule.value_keys(labels)[0]
        shape = int(labels.max()) + 1, len(labels)
        held = csr_array((np.ones(len(rows)), (labels[rows], rule.codes[rows])), shape)
        first, second = labels[ends].T
        found |= held[first].multiply(held[second]).sum(axis=1) > 0
    return found
