"""Raw clauses about which rows are in which clusters, and which rows share one."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.native import Bools, Ints, ints, pairs
from satclust.rules.base import Rule, Rules
from satclust.rules.formula import Formula
from satclust.rules.links import Apart, Together
from satclust.rules.membership import Assigned, Excluded

MEMBER, SAME, HELPER = range(3)


class Atom(NamedTuple):
    """What a variable means: `row` is in cluster `other`, or with row `other`; or nothing."""

    kind: int
    row: int = 0
    other: int = 0


class Clauses(Rule):
    """Each clause has a true literal. Variable v stands for `atoms[v - 1]`.

    Labels do not settle helper variables, so clauses that have some are judged by `definition`.
    """

    local = anonymous = True

    def __init__(
        self,
        clauses: Sequence[Sequence[int]],
        atoms: Sequence[Atom],
        definition: Callable[[Ints], Ints | None] | None = None,
    ) -> None:
        self._clauses, self._atoms = clauses, ints(atoms).reshape(-1, 3)
        self._literals = ints([literal for clause in clauses for literal in clause])
        self._owner = np.repeat(np.arange(len(clauses)), list(map(len, clauses)))
        self._kind, self._row, self._other = self._atoms[np.abs(self._literals) - 1].T
        self._definition = definition if HELPER in self._kind else None
        self.named = frozenset(self._other[self._kind == MEMBER].tolist())
        self.binary = SAME not in self._kind and all(len(set(each)) <= 2 for each in clauses)

    @cached_property
    def rows(self) -> Ints:
        return self._rows_of(self._kind != HELPER)

    def _rows_of(self, literals: Bools) -> Ints:
        return np.append(self._row[literals], self._other[literals & (self._kind == SAME)])

    def _truth(self, labels: Ints) -> Bools:
        same = self._kind == SAME
        wanted = np.where(same, labels[self._other * same], self._other)
        return (labels[self._row] == wanted) == (self._literals > 0)

    def broken(self, labels: Ints) -> Ints | None:
        if self._definition:
            return self._definition(labels)
        false = np.bincount(self._owner, self._truth(labels), len(self._clauses)) == 0
        return self._rows_of(false[self._owner]) if false.any() else None

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        known: dict[int, int] = {}
        stated = []
        for clause in self._clauses:
            clock.check()
            for variable in set(map(abs, clause)).difference(known):
                known[variable] = self._literal(formula, Atom(*self._atoms[variable - 1].tolist()))
            literals = {known[literal] if literal > 0 else -known[-literal] for literal in clause}
            if 0 not in literals:
                stated.append([*sorted(literals), *unless])
                formula.narrow &= len(stated[-1]) <= 2
        formula.cnf.extend(stated)

    @staticmethod
    def _literal(formula: Formula, atom: Atom) -> int:
        """An atom's literal in the formula, or 0 if it reaches outside."""
        if atom.kind == HELPER:
            return formula.new_variable()
        a, b = formula.nodes(ints([atom.row, atom.other if atom.kind == SAME else atom.row]))
        if a < 0 or b < 0:
            return 0
        if atom.kind == SAME:
            return formula.same(int(a), int(b))
        if atom.other < formula.k:
            return int(formula.member[a, atom.other])
        formula.cnf.extend([[-(never := formula.new_variable())]])
        return never

    def tightened(self, labels: Ints) -> Rules | None:
        """One true literal of each clause. A negative one is preferred, as it binds less."""
        if self._definition:
            return None
        true = np.flatnonzero(self._truth(labels))
        true = true[np.argsort(self._literals[true] > 0, kind="stable")]
        return self._facts(true[np.unique(self._owner[true], return_index=True)[1]])

    def _facts(self, chosen: Ints) -> Rules:
        """The literals at some positions, as links and memberships."""
        ends, found = pairs(np.column_stack([self._row, self._other])[chosen]), []
        for kind, sign, rule in _FACTS:
            own = (self._kind[chosen] == kind) & (np.sign(self._literals[chosen]) == sign)
            found += [rule(ends[own])] if own.any() else []
        return Rules(*found)

    def negation(self) -> Rule | None:
        """Some clause has every literal false. A new helper variable chooses which."""
        if self._definition:
            return None
        count = len(self._atoms)
        chosen = range(count + 1, count + 1 + len(self._clauses))
        implied = [
            [-v, -literal]
            for v, each in zip(chosen, self._clauses, strict=True)
            for literal in each
        ]
        atoms = [*map(Atom._make, self._atoms.tolist()), *[Atom(HELPER)] * len(chosen)]
        if len(chosen) == 1:
            return Clauses([clause[1:] for clause in implied], atoms[:count])
        return Clauses([[*chosen], *implied], atoms, self._holding)

    def _holding(self, labels: Ints) -> Ints | None:
        return self.rows if self.broken(labels) is None else None

    def renumbered(self, place: Ints) -> Rule | None:
        if self._definition:
            return None
        atoms = [
            Atom(kind, place[row], place[other] if kind == SAME else other)
            for kind, row, other in self._atoms.tolist()
        ]
        return Clauses(self._clauses, atoms)


_FACTS: list[tuple[int, int, Callable[[Ints], Rule]]] = [
    (SAME, 1, Together),
    (SAME, -1, Apart),
    (MEMBER, 1, Assigned),
    (MEMBER, -1, Excluded),
]
