"""Learning from the links: labels that generalise them, the next questions, and likely mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, combinations

import numpy as np

from satclust.constraints.links import CannotLink, Links, MustLink
from satclust.constraints.soft import Soft
from satclust.costs.inertia import InertiaCost
from satclust.data.points import Data
from satclust.effort import Effort
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.engine.workspace import Deciding
from satclust.errors import InputError
from satclust.incremental.answers import Answers
from satclust.incremental.beliefs import Beliefs
from satclust.incremental.landscape import SampleGraph
from satclust.incremental.questions import Pair, Questions, error_probabilities
from satclust.incremental.scored import ScoredInference
from satclust.incremental.state import State, sort_out
from satclust.modelling.constraint import Constraint
from satclust.native import Bools, Floats, Ints, ints, pairs, shared, totals
from satclust.rules.base import Rules
from satclust.rules.forms import Forms
from satclust.rules.frame import ClusterCount
from satclust.rules.links import Apart, Assigned, Excluded, Together

MOST_CLUSTERS = 1_000
_NEIGHBOURS = 10
_FOLLOWING = 0.2  # the part of a cluster that may leave it with a point that is moved
_LAST_RESORT = 300  # points among which every pair is offered, once no other is left


@dataclass(frozen=True)
class Inference:
    """What can be learned from a state's links. Its labels need not obey them yet."""

    state: State
    sample: SampleGraph

    @cached_property
    def facts(self) -> Forms:
        """The hard links and memberships, and the soft ones that the labels obey."""
        state = self.state
        if not self._obeyed:
            return state.facts
        soft = [each.constraint for each in state.others.constraints if isinstance(each, Soft)]
        joins, splits = sort_out(state.model, soft)[0][:2]
        kept = Forms(joins[shared(state.labels, joins)], splits[~shared(state.labels, splits)])
        return Forms.of_all([state.facts, kept])

    @property
    def _obeyed(self) -> bool:
        """Whether the labels obey the hard links, so that the soft ones they keep agree."""
        labels, facts = self.state.labels, self.state.facts
        return bool(shared(labels, facts.joins).all() and not shared(labels, facts.splits).any())

    @cached_property
    def beliefs(self) -> Beliefs:
        """The fitted scores, with a spare cluster, if allowed, for a point that fits no other."""
        model, labels, facts = self.state.model, self.state.labels, self.facts
        k = min(max(int(labels.max()) + 2, facts.pins[:, 1].max(initial=0) + 1), model.n_labels)
        if k > MOST_CLUSTERS:
            raise InputError(f"learning is for up to {MOST_CLUSTERS:,} clusters, not {k:,}")
        answers = Answers.of(facts, model.counts[1] + model.outliers * model.data.n)
        fitted = partial(Beliefs, self.sample, answers, labels, model.counts[0], k)
        beliefs, strays = fitted(np.zeros(answers.apart.n, np.bool_)), self._strays(answers)
        if strays.any():  # ignore them as examples if they would move much of a cluster
            old = labels[self.sample.rows]
            leaving = totals(old[old != beliefs.scores.argmax(axis=1)], k=k)
            if (leaving > _FOLLOWING * totals(old, k=k)).any():
                return fitted(strays)
        return beliefs

    def _strays(self, answers: Answers) -> Bools:
        """The groups that are pinned to a cluster in which most of their neighbours are not."""
        strays, sampled = np.zeros(answers.apart.n, np.bool_), self.state.labels[self.sample.rows]
        for group, cluster in answers.pins.tolist():
            affinity = self.sample.affinity[
                self.sample.near[answers.rows[answers.group == group], 0]
            ]
            nearest = np.argsort(-affinity, axis=1)[:, 1 : 1 + _NEIGHBOURS]
            strays[group] = 2 * np.count_nonzero(sampled[nearest] == cluster) <= nearest.size
        return strays

    def labels(self) -> Ints:
        """Each point's likeliest cluster. Outliers stay out, unless a link names them."""
        beliefs, old = self.beliefs, self.state.labels
        labels = np.where(old < 0, old, ints(self.sample.scores_of(beliefs.scores).argmax(axis=1)))
        labels[beliefs.answers.rows] = beliefs.colours[beliefs.answers.group]
        from scipy.optimize import linear_sum_assignment

        k, placed = beliefs.k, old >= 0  # each cluster takes the number that most of its points had
        common = np.bincount(labels[placed] * k + old[placed], minlength=k * k).reshape(k, k)
        numbers = linear_sum_assignment(-common - np.eye(k) / 2 / k)[1]
        labels, answers = ints(np.append(numbers, -1))[labels], beliefs.answers
        pinned = np.isin(answers.group, answers.pins[:, 0])
        labels[answers.rows[pinned]] = beliefs.colours[answers.group[pinned]]
        return labels

    def margins(self, rows: Ints) -> Floats:
        """By how much its own cluster is the likeliest, for each of some points."""
        scores, at = self.sample.scores_of(self.beliefs.scores, rows), np.arange(len(rows))
        own = scores[at, self.state.labels[rows]]
        scores[at, self.state.labels[rows]] = 0
        return own - scores.max(axis=1)

    def questions(self) -> Iterator[Pair]:
        """Pairs whose answers do not follow from the links and the count, best first."""
        answers, seen = self.beliefs.answers, set[frozenset[int]]()
        firsts = answers.rows[np.unique(answers.group, return_index=True)[1]]
        rest = np.append(np.setdiff1d(self.sample.rows, answers.rows), firsts)[:_LAST_RESORT]
        for a, b in chain(Questions(self.beliefs), combinations(rest.tolist(), 2)):
            if (
                frozenset((a, b)) not in seen
                and not answers.settle(a, b)
                and not self._follows(a, b)
            ):
                yield a, b
            seen.add(frozenset((a, b)))

    def _follows(self, a: int, b: int) -> bool:
        """Ask the engine, on the groups alone, whether they could be other than the labels say."""
        model, answers = self.state.model, self.beliefs.answers
        if not np.isin([a, b], answers.rows).all() or model.outliers:
            return model.counts[1] == 1 and not model.outliers
        ends = pairs(answers.group[np.searchsorted(answers.rows, [a, b])])
        other = Apart(ends) if self.state.labels[a] == self.state.labels[b] else Together(ends)
        named = [
            kind(pairs(each))
            for kind, each in ((Assigned, answers.pins), (Excluded, answers.bans))
            if len(each)
        ]
        rules = Rules(
            ClusterCount(1, model.counts[1]), Apart(pairs(answers.apart.edges())), other, *named
        )
        data = Data(answers.apart.n)
        most = model.n_labels if named else min(model.counts[1], data.n)
        with Search(data, most, Deciding(), 0) as search:
            return search.ask(Query(rules, InertiaCost(data), effort=Effort(3))).labels is None

    def error_chances(self, links: Ints, together: Bools) -> Floats:
        """For each link, about the chance that it is wrong."""
        return error_probabilities(self.beliefs, links, together)


def suspects(inference: Inference | ScoredInference) -> list[tuple[float, Constraint]]:
    """Each link of two points with the chance that it is wrong, highest first."""
    model = inference.state.model
    data, everyone = model.data, np.ones(model.data.n, np.bool_)
    simple = (c for c in model.constraints if type(c) in (MustLink, CannotLink, Links))
    parts = [part for c in simple for part in (c.parts(data, everyone) if c.separable else [c])]
    links = [x for x in parts if isinstance(x, MustLink | CannotLink) and len(x.points) == 2]
    ends = ints([data.rows(each.points) for each in links]).reshape(-1, 2)
    together = np.array([isinstance(each, MustLink) for each in links], np.bool_)
    chances = inference.error_chances(ends, together)
    return [(float(chances[at]), links[at]) for at in np.argsort(-chances, kind="stable")]
