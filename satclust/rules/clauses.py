"""Raw clauses and sums, about which rows are in which clusters and which rows share one."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.native import Bools, Floats, Ints, ints, pairs
from satclust.rules.base import Rule, Rules
from satclust.rules.formula import Formula
from satclust.rules.links import Apart, Together
from satclust.rules.membership import Assigned, Excluded
from satclust.rules.tallies import Gate
from satclust.sat.counting import at_least
from satclust.tolerance import add_up_exactly, rounding

MEMBER, SAME, HELPER, RULE = range(4)


class Atom(NamedTuple):
    """What a variable means: `row` is in cluster `other`, or with row `other`; or nothing; or
    the inner rule number `other` holds."""

    kind: int
    row: int = 0
    other: int = 0


class Sum(NamedTuple):
    """The true literals weigh at least `bound`. No weight is negative; no sum is on the bound."""

    literals: Ints
    weights: Floats
    bound: float

    @classmethod
    def at_least(cls, literals: Ints, weights: Floats, bound: float) -> "Sum":
        """For any weights, and a bound that is inclusive but for rounding."""
        if not add_up_exactly(weights):
            # A weight that settles the matter alone is reduced, or its rounding would hide others.
            lightest = np.abs(weights[weights != 0]).min()
            spare = weights[weights > 0].sum() - bound
            weights = np.maximum(weights, -max(2 * spare, lightest))
            needed = bound - weights[weights < 0].sum()
            weights = np.minimum(weights, max(2 * needed, lightest))
            bound -= rounding(np.abs(weights).sum())
        else:
            bound = np.ceil(bound) - 0.5
        total, shift = float(np.abs(weights).sum()), -float(weights[weights < 0].sum())
        bound = float(np.clip(bound + shift, -1, 2 * total + 1))
        return cls(np.where(weights < 0, -literals, literals), np.abs(weights), bound)

    @classmethod
    def any_of(cls, literals: Sequence[int]) -> "Sum":
        """A clause."""
        return cls(ints(literals), np.ones(len(literals)), 0.5)


class Clauses(Rule):
    """Each sum holds. Variable v stands for `atoms[v - 1]`.

    Labels do not settle helper variables, so clauses that have some are judged by `definition`.
    `inner` holds the rules that atoms stand for, each with its negation.
    """

    relaxable = True

    def __init__(
        self,
        sums: Sequence[Sum],
        atoms: Sequence[Atom] | Ints,
        definition: Callable[[Ints], Ints | None] | None = None,
        inner: Sequence[tuple[Rule, Rule]] = (),
    ) -> None:
        self._sums, self._atoms, self._inner = sums, ints(atoms).reshape(-1, 3), inner
        self._literals = ints(np.concatenate([each.literals for each in sums]))
        self._weights = np.concatenate([each.weights for each in sums])
        self._bounds = np.array([each.bound for each in sums])
        self._owner = np.repeat(np.arange(len(sums)), [len(each.literals) for each in sums])
        self._kind, self._row, self._other = self._atoms[np.abs(self._literals) - 1].T
        self._definition = definition if HELPER in self._kind else None
        used = np.unique(self._other[self._kind == RULE]).tolist()
        self._nested = nested = Rules(*(rule for at in used for rule in inner[at]))
        self.local, self.anonymous, self.lazy = nested.local, nested.anonymous, nested.lazy
        self.named = nested.named.union(self._other[self._kind == MEMBER].tolist())
        self._plain = (
            np.bincount(self._owner, self._weights < self._bounds[self._owner], len(sums)) == 0
        )
        short = np.bincount(self._owner).max(initial=0) <= 2 and self._plain.all()
        self.binary = bool(short) and not np.isin(self._kind, [SAME, RULE]).any()

    @cached_property
    def rows(self) -> Ints:
        return self._rows_of(np.ones(len(self._kind), np.bool_))

    def _rows_of(self, literals: Bools) -> Ints:
        nested = self._nested.rows if RULE in self._kind[literals] else ints([])
        own = (
            self._row[literals & (self._kind <= SAME)],
            self._other[literals & (self._kind == SAME)],
        )
        return np.concatenate([*own, nested])

    def _truth(self, labels: Ints) -> Bools:
        same, own = self._kind == SAME, labels[self._row]
        true = (own == np.where(same, labels[self._other * same], self._other)) & (own >= 0)
        for at in np.flatnonzero(self._kind == RULE):
            true[at] = self._inner[self._other[at]][0].broken(labels) is None
        return true == (self._literals > 0)

    def broken(self, labels: Ints) -> Ints | None:
        if self._definition:
            return self._definition(labels)
        reached = np.bincount(self._owner, self._weights * self._truth(labels), len(self._sums))
        false = reached < self._bounds
        return self._rows_of(false[self._owner]) if false.any() else None

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        variables, at = np.unique(np.abs(self._literals), return_inverse=True)
        known = [
            self._literal(formula, Atom(*atom)) for atom in self._atoms[variables - 1].tolist()
        ]
        literals, stated = ints(known)[at] * np.sign(self._literals), []
        ends = np.searchsorted(self._owner, np.arange(len(self._sums) + 1)).tolist()
        for each, plain, (first, last) in zip(self._sums, self._plain, pairwise(ends), strict=True):
            clock.check()
            own = literals[first:last]
            bound = each.bound - each.weights[own == 0].sum()  # what reaches outside may be true
            if bound > 0 and plain:
                stated.append([*sorted(set(own.tolist())), *unless])
                formula.narrow &= len(stated[-1]) <= 2
            elif bound > 0:
                at_least(formula.cnf, own[own != 0], each.weights[own != 0], bound, [*unless])
                formula.narrow = False
        formula.cnf.extend(stated)

    def _literal(self, formula: Formula, atom: Atom) -> int:
        """An atom's literal in the formula, or 0 if it reaches outside."""
        clock.check()
        if atom.kind == HELPER:
            return formula.new_variable()
        if atom.kind == RULE:
            holds, fails = self._inner[atom.other]
            formula.state(fails, [literal := formula.switch(holds)])
            return literal
        a, b = formula.nodes(ints([atom.row, atom.other if atom.kind == SAME else atom.row]))
        if a < 0 or b < 0:
            return 0
        if atom.kind == SAME:
            return formula.same(int(a), int(b))
        if atom.other < formula.k:
            return int(formula.member[a, atom.other])
        formula.cnf.extend([[-(never := formula.new_variable())]])
        return never

    def conjuncts(self) -> Sequence[Rule]:
        return [self] if self._definition or len(self._sums) == 1 else self._one_by_one

    @cached_property
    def _one_by_one(self) -> list[Rule]:
        return [Clauses([each], self._atoms, None, self._inner) for each in self._sums]

    def gate(self) -> Gate | None:
        if self._definition:
            return None
        if len(self._sums) > 1:
            return Rules(*self.conjuncts()).gate()
        weights, nested = self._weights * np.sign(self._literals), self._kind == RULE
        bound = self._bounds[0] + weights[weights < 0].sum()
        gates = [self._inner[at][0].gate() for at in self._other[nested]]
        if (gate := Gate.over(gates, weights[nested], bound)) is None:
            return None
        others = np.where(self._kind == SAME, self._other, -1 - self._other)
        facts = np.concatenate([gate.facts, np.column_stack([self._row, others])[~nested]])
        return gate._replace(facts=facts, weights=np.append(gate.weights, weights[~nested]))

    def tightened(self, labels: Ints) -> Rules | None:
        """Enough true literals of each sum. Negative ones are preferred, as they bind less."""
        if self._definition or RULE in self._kind:
            return None
        true = np.flatnonzero(self._truth(labels))
        true = true[np.lexsort([self._literals[true] > 0, self._owner[true]])]
        before, owner = np.cumsum(self._weights[true]) - self._weights[true], self._owner[true]
        before -= before[np.searchsorted(owner, owner)]
        return self._facts(true[before < self._bounds[owner]])

    def _facts(self, chosen: Ints) -> Rules:
        """The literals at some positions, as links and memberships."""
        ends, found = pairs(np.column_stack([self._row, self._other])[chosen]), []
        for kind, sign, rule in _FACTS:
            own = (self._kind[chosen] == kind) & (np.sign(self._literals[chosen]) == sign)
            found += [rule(ends[own])] if own.any() else []
        return Rules(*found)

    def negation(self) -> Rule | None:
        if self._definition or len(self._sums) > 1:
            return None
        opposite = Sum(-self._literals, self._weights, self._weights.sum() - self._bounds[0])
        return Clauses([opposite], self._atoms, None, self._inner)

    def renumbered(self, place: Ints) -> Rule | None:
        if self._definition or RULE in self._kind:
            return None
        kind, row, other = self._atoms.T
        other = np.where(kind == SAME, place[other * (kind == SAME)], other)
        return Clauses(self._sums, np.column_stack([kind, place[row], other]))


def clause(true: Sequence[Atom], false: Sequence[Atom]) -> Rules:
    """One of some atoms is true, or one of some others is false."""
    signs = np.repeat([1, -1], [len(true), len(false)])
    literals = signs * np.arange(1, len(signs) + 1)
    return Rules(Clauses([Sum.any_of(literals.tolist())], [*true, *false]))


_FACTS: list[tuple[int, int, Callable[[Ints], Rule]]] = [
    (SAME, 1, Together),
    (SAME, -1, Apart),
    (MEMBER, 1, Assigned),
    (MEMBER, -1, Excluded),
]
