"""Random expressions from the whole grammar, each beside its meaning in exact fractions."""

import itertools
import math
import operator
import random
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

import satclust as sc
from tests import oracle

COMPARISONS = [operator.le, operator.ge, operator.eq, operator.lt, operator.gt, operator.ne]
WHOLE, DECIMAL = [-2, 0, 1, 1, 2, 3, 5], ["-0.3", "0", "0.1", "0.2", "0.5", "1.25", "2"]


class Term(NamedTuple):
    """`meaning` gives the entries for some labels, with None for no value.

    If it is `limited`, only the points that begin a pair have an entry.
    """

    written: Any
    axis: str
    meaning: Callable
    limited: bool = False


def entrywise(written, function, *terms):
    """An operation that has no value where some operand has none."""

    def known(*values):
        return None if None in values else function(*values)

    return with_gaps(written, known, *terms)


def with_gaps(written, function, *terms):
    def meaning(labels):
        columns = [term.meaning(labels) for term in terms]
        size = max(map(len, columns))
        return list(map(function, *(each * (size // len(each)) for each in columns)))

    axis = next((term.axis for term in terms if term.axis != "single"), "single")
    return Term(written, axis, meaning, any(term.limited for term in terms))


def at_least(count, *truths):
    """Kleene's logic."""
    true, unknown = truths.count(True), truths.count(None)
    return True if true >= count else None if true + unknown >= count else False


class Grammar:
    """Draws a small model. The points lie on a line, so that every distance is whole."""

    def __init__(self, seed, linear=False, n=None):
        self.rng = rng = random.Random(seed)
        self.n, self.k, self.linear = n or rng.randint(4, 6), rng.randint(2, 3), linear
        self.least, self.outliers = rng.choice([self.k, 1]), rng.choice([0, 0, 1])
        self.x = [rng.randint(0, 6) for _ in range(self.n)]
        self.askers = rng.sample(range(self.n), rng.randint(2, self.n))

    def model(self, constraints):
        return sc.Model(self.x, (self.least, self.k), constraints, outliers=self.outliers)

    def labellings(self):
        every = itertools.product(range(-self.outliers, self.k), repeat=self.n)
        return [x for x in every if x.count(-1) <= self.outliers and len({*x} - {-1}) >= self.least]

    def numbers(self, count, blanks=False):
        pool = self.rng.choice([WHOLE, WHOLE, DECIMAL])
        exact = [Fraction(self.rng.choice(pool)) for _ in range(count)]
        exact = [None if blanks and self.rng.random() < 0.3 else each for each in exact]
        return [None if each is None else float(each) for each in exact], exact

    def by_cluster(self, written, function):
        def meaning(labels):
            return [function([r for r in range(self.n) if labels[r] == c]) for c in range(self.k)]

        return Term(written, "clusters", meaning)

    def pairs(self):
        firsts = [*self.askers, self.rng.choice(self.askers)]
        pairs = [(a, self.rng.choice([b for b in range(self.n) if b != a])) for a in firsts]
        return pairs, *self.numbers(len(pairs))

    def cluster_measure(self):
        kinds = ["count", "some", "total", "mean", "largest", "smallest", "distinct", "within"]
        kind = self.rng.choice([*kinds, "diameter", "map", "count" if self.linear else "inertia"])
        given, exact = self.numbers(self.n, blanks=kind != "total")

        def known(rows):
            return [exact[row] for row in rows if exact[row] is not None]

        def inertia(rows):
            squares = ((self.x[a] - self.x[b]) ** 2 for a, b in itertools.combinations(rows, 2))
            return Fraction(sum(squares), len(rows) or 1)

        match kind:
            case "count":
                return self.by_cluster(sc.count(), len)
            case "some":
                return self.by_cluster(
                    sc.count([x is not None for x in given]), lambda r: len(known(r))
                )
            case "total":
                return self.by_cluster(sc.total(given), lambda rows: sum(known(rows)))
            case "mean":
                return self.by_cluster(
                    sc.mean(given), lambda r: sum(known(r)) / len(known(r)) if known(r) else None
                )
            case "largest":
                return self.by_cluster(sc.largest(given), lambda r: max(known(r), default=None))
            case "smallest":
                return self.by_cluster(sc.smallest(given), lambda r: min(known(r), default=None))
            case "distinct":
                return self.by_cluster(sc.distinct(given), lambda rows: len(set(known(rows))))
            case "within":
                pairs, given, scores = self.pairs()
                scored = list(zip(pairs, scores, strict=True))
                return self.by_cluster(
                    sc.within(pairs, given), lambda r: sum(s for p, s in scored if {*p} <= {*r})
                )
            case "diameter":
                return self.by_cluster(
                    sc.diameter(),
                    lambda r: max((self.x[a] - self.x[b] for a in r for b in r), default=0),
                )
            case "map":
                given, table = self.numbers(self.n + 1)
                return self.by_cluster(sc.count().map(given), lambda rows: table[len(rows)])
        return self.by_cluster(sc.inertia(), inertia)

    def point_measure(self):
        if self.rng.random() < 0.5:
            given, table = zip(*(self.numbers(self.k) for _ in range(self.n)), strict=True)

            def chosen(labels):
                return [table[row][c] if c >= 0 else None for row, c in enumerate(labels)]

            return Term(sc.chosen(given), "points", chosen)
        pairs, given, scores = self.pairs()

        def mates(labels):
            met = [
                (a, s)
                for (a, b), s in zip(pairs, scores, strict=True)
                if oracle.together(labels, a, b)
            ]
            return [sum(s for a, s in met if a == row) for row in range(self.n)]

        return Term(sc.mates(pairs, given), "points", mates, limited=True)

    def constant(self, axis):
        if axis != "single" and self.rng.random() < 0.2:
            given, exact = self.numbers(self.k if axis == "clusters" else self.n)
            return Term(np.array(given), axis, lambda labels: exact)
        (given,), exact = self.numbers(1)
        return Term(given, "single", lambda labels: exact)

    def entries(self, term, labels):
        """Those that folds count."""
        found = enumerate(term.meaning(labels))
        kept = (
            set(labels)
            if term.axis == "clusters"
            else self.askers
            if term.limited
            else range(self.n)
        )
        return [value for at, value in found if at in kept and value is not None]

    def folded(self, term, name, function):
        return Term(
            getattr(term.written, name)(), "single", lambda x: [function(self.entries(term, x))]
        )

    def entry(self, term):
        at = self.rng.randrange(self.k if term.axis == "clusters" else self.n)
        absent = term.limited and at not in self.askers
        return Term(term.written[at], "single", lambda x: [None if absent else term.meaning(x)[at]])

    def measure(self, axis, depth):
        rng = self.rng
        if axis == "single" and (depth <= 0 or rng.random() < 0.7):
            inner = rng.choice(["clusters", "clusters", "points"])
            if rng.random() < 0.15:
                return self.folded(self.condition(inner, depth - 1), "sum", sum)
            term, name = self.measure(inner, depth - 1), rng.choice(["sum", "max", "min", "entry"])
            if name == "entry":
                return self.entry(term)
            extreme = {"max": lambda v: max(v, default=0), "min": lambda v: min(v, default=0)}
            return self.folded(term, name, extreme.get(name, sum))
        if axis != "single" and (depth <= 0 or rng.random() < 0.4):
            return self.cluster_measure() if axis == "clusters" else self.point_measure()
        first = self.measure(axis, depth - 1)
        match rng.choice(["+", "-", "abs", "square", "*", "/", "truth"]):
            case "abs":
                return entrywise(abs(first.written), abs, first)
            case "square":
                return entrywise(first.written**2, lambda value: value**2, first)
            case "/":
                return entrywise(first.written / 4, lambda value: value / Fraction(4), first)
            case "*":
                function, second = operator.mul, self.constant(axis)
            case "truth":
                function, second = operator.add, self.condition(axis, depth - 1)
            case sign:
                function, second = (
                    {"+": operator.add, "-": operator.sub}[sign],
                    self.operand(axis, depth),
                )
        terms = rng.sample([first, second], 2)
        return entrywise(function(*(each.written for each in terms)), function, *terms)

    def operand(self, axis, depth):
        if self.rng.random() < 0.6:
            return self.constant(axis)
        return self.measure(self.rng.choice([axis, "single"]), depth - 1)

    def link(self):
        kind, (a, b) = (
            self.rng.choice([sc.MustLink, sc.CannotLink]),
            self.rng.sample(range(self.n), 2),
        )
        return Term(
            kind(a, b), "single", lambda x: [oracle.together(x, a, b) == (kind is sc.MustLink)]
        )

    def both(self, a, b):
        """Each side is for its own points."""

        def own(term):
            if not term.limited or (a.limited and b.limited) or len(self.askers) == self.n:
                return term
            return term._replace(
                meaning=lambda x: [
                    v if r in self.askers else None for r, v in enumerate(term.meaning(x))
                ],
                limited=False,
            )

        return with_gaps(a.written & b.written, lambda *v: at_least(2, *v), own(a), own(b))

    def condition(self, axis, depth):
        rng, luck = self.rng, self.rng.random()
        if depth > 0 and luck < 0.3:
            others = (
                self.link() if rng.random() < 0.3 else self.condition(axis, depth - 1) for _ in "ab"
            )
            a, b, c = terms = [self.condition(axis, depth - 1), *others]
            written = [each.written for each in terms]
            return rng.choice(
                [
                    entrywise(~a.written, operator.not_, a),
                    with_gaps(a.written | b.written, lambda *v: at_least(1, *v), a, b),
                    self.both(a, b),
                    with_gaps(sc.AtLeast(2, *written), lambda *v: at_least(2, *v), a, b, c),
                ]
            )
        if depth > 0 and axis == "single" and luck < 0.6:
            term = self.condition(rng.choice(["clusters", "points"]), depth - 1)
            return rng.choice(
                [self.folded(term, "all", all), self.folded(term, "any", any), self.entry(term)]
            )
        value, limit = self.measure(axis, depth - 1), self.operand(axis, depth)
        if rng.random() < 0.15:
            written = value.written.between(limit.written, 3)
            return entrywise(written, lambda v, low: low <= v <= 3, value, limit)
        compare = rng.choice(COMPARISONS)
        return entrywise(compare(value.written, limit.written), compare, value, limit)

    def failures(self, term, labels):
        return (
            self.entries(term, labels).count(False)
            if term.axis != "single"
            else term.meaning(labels).count(False)
        )


class Job(NamedTuple):
    """A model and an objective, with the penalty and the value of each valid labelling."""

    model: sc.Model
    objective: sc.Objective
    ranks: dict

    @classmethod
    def drawn(cls, seed, linear=False, depth=2):
        grammar = Grammar(seed, linear)
        rng, every, hard, soft = grammar.rng, grammar.labellings(), [], []
        for _ in range(rng.randint(1, 3)):
            term = grammar.condition(
                rng.choice(["clusters", "clusters", "points", "single"]), depth
            )
            left = [labels for labels in every if not grammar.failures(term, labels)]
            if rng.random() < 0.3:
                soft.append((term, rng.choice([1, 2, 0.5])))
            elif left or rng.random() < 0.15:
                hard.append(term)
                every = left
        value, kind = grammar.measure("single", depth), rng.choice([sc.Minimize, sc.Maximize])
        ranks = {
            labels: (
                sum(weight * grammar.failures(term, labels) for term, weight in soft),
                kind.sign * (value.meaning(labels)[0] or 0),
            )
            for labels in every
        }
        stated = [term.written for term in hard] + [sc.Soft(term.written, w) for term, w in soft]
        return cls(grammar.model(stated), kind(value.written), ranks)

    def check(self, result, proved):
        """Every claim of a result is true and, if it is to be `proved`, it is optimal."""
        if not self.ranks:
            assert result.status is sc.Status.INFEASIBLE
            return
        assert result.labels is not None
        (penalty, value), best = self.ranks[tuple(result.labels)], min(self.ranks.values())
        sign = self.objective.sign
        assert result.penalty_bound <= best[0] <= penalty == result.penalty
        assert math.isclose(sign * result.value, value, abs_tol=1e-9)
        assert result.bound is None or sign * result.bound <= best[1] + 1e-9
        assert result.status is sc.Status.OPTIMAL or not proved
        assert result.status is not sc.Status.OPTIMAL or (penalty, value) == best
