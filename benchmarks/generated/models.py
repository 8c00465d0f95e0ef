"""A seeded generator of whole models, each with a planted labelling that obeys its rules."""

from typing import NamedTuple

import numpy as np

import satclust as sc
from benchmarks.generated import terms
from benchmarks.generated.terms import FAR, Evaluation, Rule, Term

MOST_CELLS = 40_000  # points times clusters, so that the peer's model can be built in seconds


class Instance(NamedTuple):
    """The objective is minimised. `order` is the points by falling weight, for the greedy."""

    n: int
    least: int
    k: int
    rules: list[Rule]
    objective: Term
    planted: np.ndarray
    order: np.ndarray

    @property
    def model(self):
        return sc.Model(self.n, (self.least, self.k), [rule.written for rule in self.rules])


class Generator:
    """Each limit is drawn just outside what the planted labelling has, so most of them bind."""

    def __init__(self, seed):
        self.q = q = np.random.default_rng(seed)
        self.n = n = round(50 * 100 ** q.random())
        most = min(n // 4, MOST_CELLS // n, 60)
        self.k = k = round(2 * (most / 2) ** q.random())
        self.least = 1 if q.random() < 0.2 else k
        self.planted = q.permutation(n) % k
        self.weights = q.integers(1, q.choice([10, 100, 1_000]), n)
        self.size = terms.total(sc.count(), np.ones(n, int))
        self.load = terms.total(sc.total(self.weights), self.weights)

    def instance(self):
        q = self.q
        kinds = [self.limit] * 4 + [self.none_or_some, self.implication, self.friends, self.foes]
        kinds += [self.choices, self.links, self.holders, self.spread, self.mean]
        rules = [self.in_range(self.size if q.random() < 0.7 else self.load, both=True)]
        rules += [q.choice(kinds)() for _ in range(q.integers(4))]
        goals = [self.goal() for _ in range(q.choice([1, 1, 2, 3]))]
        sizes = [max(abs(self.entries(goal)[0]), 1) for goal in goals]
        factors = [int(np.clip(max(sizes) / size * q.uniform(0.3, 3), 1, 1_000)) for size in sizes]
        objective = goals[0] if len(goals) == 1 else terms.weighted_sum(factors, goals)
        order = np.argsort(-self.weights, kind="stable")
        return Instance(self.n, self.least, self.k, rules, objective, self.planted, order)

    def entries(self, term):
        return term.value(Evaluation(self.planted, self.k))[0].astype(int)

    def mask(self):
        """Some points, which may all be in some of the planted clusters."""
        q = self.q
        open_ = q.random(self.k) < q.choice([0.6, 1])
        open_[q.integers(self.k)] = True
        return open_[self.planted] & (q.random(self.n) < q.uniform(0.15, 0.6))

    def some(self):
        mask = self.mask()
        return terms.total(sc.count(mask), 1 * mask)

    def pairs(self, inside, each=None):
        """Up to three pairs begin at each point. The share `inside` is within planted clusters."""
        q, n = self.q, self.n
        first = np.repeat(np.arange(n), each or q.integers(1, 4))
        by_cluster = np.argsort(self.planted, kind="stable")
        sizes = np.bincount(self.planted)
        own = self.planted[first]
        mate = by_cluster[(np.cumsum(sizes) - sizes)[own] + q.integers(sizes[own])]
        second = np.where(q.random(len(first)) < inside, mate, q.integers(n, size=len(first)))
        return np.column_stack([first, second])[first != second]

    def scores(self, count):
        q = self.q
        heavy = np.where(q.random(count) < 0.1, 50, 1)
        return q.choice([np.ones(count, int), q.integers(1, 10, count), heavy])

    def costs(self):
        """A table in which the planted cluster is often among the cheap ones."""
        q = self.q
        appeal = q.random((self.n, self.k)) * q.lognormal(0, 0.4, self.k)
        appeal[np.arange(self.n), self.planted] *= 0.5
        ranks = appeal.argsort(axis=1).argsort(axis=1)
        return q.choice([ranks, ranks**2, (100 * appeal).astype(int)])

    def measure(self):
        q, n = self.q, self.n
        match q.integers(7):
            case 0:
                return self.load
            case 1:
                weights = q.integers(-20, 100, n)
                return terms.total(sc.total(weights), weights)
            case 2 | 3:
                return self.some()
            case 4:
                values = max(self.k // 2, 4) * 2
                near = (2 * self.planted + q.integers(4, size=n)) % values
                return terms.distinct(q.choice([near, q.integers(values, size=n)]))
            case 5:
                return terms.largest(q.integers(1, 200, n))
        pairs = self.pairs(0.5, each=1)
        return terms.within(pairs, self.scores(len(pairs)))

    def in_range(self, term, both=False):
        entries = self.entries(term)
        slack = int(self.q.choice([0, 0.02, 0.1, 0.3]) * np.abs(entries).mean())
        low, high = int(entries.min() - slack), int(entries.max() + slack)
        side = self.q.integers(2) if both else self.q.integers(3)
        return terms.one_of((term, -FAR if side == 1 else low, FAR if side == 2 else high))

    def limit(self):
        return self.in_range(self.measure())

    def none_or_some(self):
        entries = self.entries(some := self.some())
        return terms.one_of((some, -FAR, 0), (some, int(entries[entries > 0].min(initial=9)), FAR))

    def implication(self):
        first, second = self.some(), self.measure()
        needed = self.entries(second)[self.entries(first) > 0].min(initial=FAR // 2)
        return terms.one_of((first, -FAR, 0), (second, int(needed), FAR))

    def friends(self):
        pairs = self.pairs(0.6, each=3)
        met = self.planted[pairs[:, 0]] == self.planted[pairs[:, 1]]
        pairs = pairs[np.isin(pairs[:, 0], pairs[met, 0])]
        return terms.one_of((terms.mates(pairs, np.ones(len(pairs), int)), 1, FAR))

    def foes(self):
        pairs = self.pairs(0)
        pairs = pairs[self.planted[pairs[:, 0]] != self.planted[pairs[:, 1]]]
        return terms.one_of((terms.mates(pairs, np.ones(len(pairs), int)), -FAR, 0))

    def links(self):
        pairs = self.pairs(1, each=1)[:: self.q.integers(4, 20)]
        return terms.one_of((terms.mates(pairs, np.ones(len(pairs), int)), 1, FAR))

    def choices(self):
        barred = self.q.random((self.n, self.k)) < self.q.uniform(0.2, 0.8)
        barred[np.arange(self.n), self.planted] = False
        return terms.one_of((terms.chosen(1 * barred), -FAR, 0))

    def at_most_planted(self, term):
        return terms.one_of((term, -FAR, int(self.entries(term)[0])))

    def holders(self):
        return self.at_most_planted(terms.summed(terms.reaches(self.some(), 1)))

    def spread(self):
        return self.at_most_planted(self.range_of(self.measure()))

    def mean(self):
        """The peer and the greedy get the linear form of a limit on a mean."""
        values = self.q.integers(100, size=self.n)
        means = np.bincount(self.planted, values) / np.bincount(self.planted)
        most = int(np.ceil(means.max()))
        rule = terms.one_of((terms.total(sc.total(values - most), values - most), -FAR, 0))
        return rule._replace(written=sc.mean(values) <= most)

    def range_of(self, term):
        return terms.weighted_sum([1, -1], [terms.greatest(term), terms.least(term)])

    def goal(self):
        q = self.q
        kind, measure = q.integers(12), self.measure()
        target = int(self.entries(measure).mean())
        if kind == 0:
            return terms.greatest(measure)
        if kind == 1:
            return terms.negative(terms.least(measure))
        if kind == 2:
            return self.range_of(measure)
        if kind == 3:
            return terms.summed(terms.miss(measure, target))
        if kind == 4:
            return terms.summed(terms.squared_miss(measure, target))
        if kind == 5:
            return terms.summed(terms.largest(q.integers(1, 200, self.n)))
        if kind == 6:
            step = int(q.integers(3, 8))
            return terms.summed(terms.mapped(self.some(), -np.arange(self.n + 1) % step))
        if kind == 7:
            return terms.summed(terms.distinct(q.integers(3 * self.k, size=self.n)))
        if kind in (8, 9):
            costs = terms.chosen(self.costs())
            return terms.summed(costs) if q.random() < 0.75 else terms.greatest(costs)
        pairs = self.pairs(q.choice([0, 0.6]))
        friends = terms.mates(pairs, self.scores(len(pairs)))
        return terms.negative(terms.summed(friends if kind == 10 else terms.reaches(friends, 1)))
