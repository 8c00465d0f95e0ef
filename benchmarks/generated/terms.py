"""Expressions in three forms at once: for satclust, for CP-SAT, and for the greedy.

A term is a vector with an entry for each cluster or each point, or a single value. All values are
whole numbers, and conditions are terms whose value is by how much they fail.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from ortools.sat.python import cp_model

import satclust as sc

FAR = 10**11  # beyond any value of a term


class Term(NamedTuple):
    """`peer` takes a `Peer` and gives a list of expressions. `value` takes an `Evaluation`."""

    written: Any
    peer: Callable
    value: Callable
    by_cluster: bool = False


class Peer:
    """A CP-SAT model with a Boolean for each point and cluster."""

    def __init__(self, n, least, k):
        self.m, self.filled = cp_model.CpModel(), least == k
        m = self.m
        self.x = np.array([[m.new_bool_var("") for _ in range(k)] for _ in range(n)])
        self.used, self._known = [m.new_bool_var("") for _ in range(k)], {}
        for row in self.x:
            m.add_exactly_one(row)
        for used, members in zip(self.used, self.x.T, strict=True):
            if least == k:
                m.add(used == 1)
                m.add_bool_or(members)
            else:
                m.add_max_equality(used, members)

    def of(self, term):
        if id(term) not in self._known:
            self._known[id(term)] = term.peer(self)
        return self._known[id(term)]

    def integer(self, expression=None):
        variable = self.m.new_int_var(-FAR, FAR, "")
        if expression is not None:
            self.m.add(variable == expression)
        return variable

    def maximum(self, expressions):
        self.m.add_max_equality(variable := self.integer(), expressions)
        return variable

    def both(self, a, b):
        both = self.m.new_bool_var("")
        self.m.add_bool_and([a, b]).only_enforce_if(both)
        self.m.add_bool_or([~a, ~b, both])
        return both

    def same(self, a, b):
        same = self.m.new_bool_var("")
        for first, second in zip(self.x[a], self.x[b], strict=True):
            self.m.add_bool_or([~same, ~first, second])
            self.m.add_bool_or([same, ~first, ~second])
        return same


class Evaluation(NamedTuple):
    """Labels with -1 for a point not yet placed, and a `point` that is tried in each cluster.

    A term's value has a row for each such trial. With no point, there is one row.
    """

    labels: np.ndarray
    k: int
    point: int | None = None

    def tried(self, now, after):
        """Entries by cluster, from those as they are and those once the point has joined."""
        if self.point is None:
            return now[None]
        return np.where(np.eye(self.k, dtype=bool), after(self.point), now)

    def totals(self, weights):
        return np.bincount(self.labels + 1, weights, self.k + 1)[1:]

    @property
    def used(self):
        sizes = self.totals(None)
        return self.tried(sizes, lambda point: sizes + 1) > 0


def weighted(variables, weights):
    rows = np.flatnonzero(weights)
    return cp_model.LinearExpr.weighted_sum(list(variables[rows]), weights[rows].tolist())


def total(written, weights):
    def value(at):
        now = at.totals(weights)
        return at.tried(now, lambda point: now + weights[point])

    return Term(written, lambda p: [weighted(own, weights) for own in p.x.T], value, True)


def largest(values):
    def peer(p):
        return [p.maximum([int(v) * x for v, x in zip(values, own, strict=True)]) for own in p.x.T]

    def value(at):
        now = np.zeros(at.k + 1)
        np.maximum.at(now, at.labels, values)
        return at.tried(now[:-1], lambda point: np.maximum(now[:-1], values[point]))

    return Term(sc.largest(values), peer, value, True)


def distinct(codes):
    def present(p, members):
        p.m.add_max_equality(found := p.m.new_bool_var(""), members)
        return found

    def peer(p):
        return [sum(present(p, own[codes == v]) for v in np.unique(codes)) for own in p.x.T]

    def value(at):
        held = np.zeros((at.k + 1, codes.max() + 1), bool)
        held[at.labels, codes] = True
        now = held[:-1].sum(axis=1)
        return at.tried(now, lambda point: now + ~held[:-1, codes[point]])

    return Term(sc.distinct(codes), peer, value, True)


def within(pairs, scores):
    def peer(p):
        inside = (np.array([p.both(own[a], own[b]) for a, b in pairs]) for own in p.x.T)
        return [weighted(each, scores) for each in inside]

    def value(at):
        a, b = at.labels[pairs.T]
        now = np.bincount(a + 1, scores * (a == b), at.k + 1)[1:]

        def after(point):
            own = (pairs == point).any(axis=1)
            return now + np.bincount(np.maximum(a, b)[own] + 1, scores[own], at.k + 1)[1:]

        return at.tried(now, after)

    return Term(sc.within(pairs, scores), peer, value, True)


def mates(pairs, scores):
    """When a point is tried, its entry is the only one. It then counts pairs in both directions."""
    askers = np.unique(pairs[:, 0])

    def peer(p):
        same = np.array([p.same(a, b) for a, b in pairs])
        return [weighted(same, scores * (pairs[:, 0] == asker)) for asker in askers]

    def value(at):
        a, b = at.labels[pairs.T]
        if at.point is None:
            return np.bincount(pairs[:, 0], scores * (a == b))[None, askers]
        own = (pairs == at.point).any(axis=1)
        return np.bincount(np.maximum(a, b)[own] + 1, scores[own], at.k + 1)[1:, None]

    return Term(sc.mates(pairs, scores), peer, value)


def chosen(costs):
    def value(at):
        if at.point is None:
            return costs[np.arange(len(costs)), at.labels][None]
        return costs[at.point][:, None]

    return Term(sc.chosen(costs), lambda p: list(map(weighted, p.x, costs)), value)


def entrywise(term, written, peer, value):
    def entries(p):
        return [peer(p, each) for each in p.of(term)]

    return Term(written, entries, lambda at: value(term.value(at)), term.by_cluster)


def negative(term):
    return entrywise(term, -term.written, lambda p, x: -x, np.negative)


def miss(term, target):
    return entrywise(
        term,
        abs(term.written - target),
        lambda p, x: p.maximum([x - target, target - x]),
        lambda v: np.abs(v - target),
    )


def squared_miss(term, target):
    def peer(p, x):
        p.m.add((gap := p.m.new_int_var(-(10**6), 10**6, "")) == x - target)
        p.m.add_multiplication_equality(square := p.integer(), [gap, gap])
        return square

    return entrywise(term, (term.written - target) ** 2, peer, lambda v: (v - target) ** 2)


def mapped(term, table):
    def peer(p, x):
        p.m.add((index := p.m.new_int_var(0, len(table) - 1, "")) == x)
        p.m.add_element(index, table.tolist(), found := p.integer())
        return found

    written = term.written.map(table)
    return entrywise(term, written, peer, lambda v: table.take(v.astype(int), mode="clip"))


def reaches(term, least):
    """1 where the entry is at least that, and else 0."""

    def peer(p, x):
        p.m.add(x >= least).only_enforce_if(truth := p.m.new_bool_var(""))
        p.m.add(x < least).only_enforce_if(~truth)
        return truth

    return entrywise(term, 1 * (term.written >= least), peer, lambda v: 1 * (v >= least))


def _counted(p, term, otherwise):
    """The entries, with another value for an empty cluster."""
    if p.filled or not term.by_cluster:
        return p.of(term)
    found = [p.integer() for _ in p.used]
    for variable, entry, used in zip(found, p.of(term), p.used, strict=True):
        p.m.add(variable == entry).only_enforce_if(used)
        p.m.add(variable == otherwise).only_enforce_if(~used)
    return found


def _masked(at, term, otherwise):
    return np.where(at.used, term.value(at), otherwise) if term.by_cluster else term.value(at)


def summed(term):
    return Term(
        term.written.sum(),
        lambda p: [sum(_counted(p, term, 0))],
        lambda at: _masked(at, term, 0).sum(axis=1, keepdims=True),
    )


def greatest(term):
    return Term(
        term.written.max(),
        lambda p: [p.maximum(_counted(p, term, -FAR))],
        lambda at: _masked(at, term, -FAR).max(axis=1, keepdims=True),
    )


def least(term):
    return negative(greatest(negative(term)))._replace(written=term.written.min())


def weighted_sum(factors, terms):
    listed = list(zip(factors, terms, strict=True))
    return Term(
        sum(factor * term.written for factor, term in listed),
        lambda p: [sum(factor * p.of(term)[0] for factor, term in listed)],
        lambda at: sum(factor * term.value(at) for factor, term in listed),
    )


class Rule(NamedTuple):
    """`state` takes a `Peer`, and `failure` an `Evaluation`."""

    written: Any
    state: Callable
    failure: Callable


def one_of(*ranges):
    """For each entry, one of one or two terms is in its range. A range is (term, low, high)."""
    first = ranges[0][0]

    def state(p):
        for at, entries in enumerate(zip(*(p.of(term) for term, *_ in ranges), strict=True)):
            used = [p.used[at]] if first.by_cluster and not p.filled else []
            choice = (
                [[]] if len(ranges) == 1 else [[first_one := p.m.new_bool_var("")], [~first_one]]
            )
            for entry, option, (_, low, high) in zip(entries, choice, ranges, strict=True):
                p.m.add_linear_constraint(entry, low, high).only_enforce_if(option + used)

    def failure(at):
        values = ((term.value(at), low, high) for term, low, high in ranges)
        gaps = (np.maximum(np.maximum(low - v, v - high), 0) for v, low, high in values)
        return functools.reduce(np.minimum, gaps).sum(axis=1)

    def written(term, low, high):
        if low == -FAR:
            return term.written <= high
        return term.written >= low if high == FAR else term.written.between(low, high)

    return Rule(functools.reduce(lambda a, b: a | b, (written(*x) for x in ranges)), state, failure)
