"""Facts: pairs of rows that share a cluster or do not, and labels that rows have or lack."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from satclust.expressions.conditions import at_most, every
from satclust.expressions.node import Node
from satclust.measures.indicators import Indicators, memberships
from satclust.native import Ints, shared
from satclust.rules.base import Rule, Rules, any_rows
from satclust.rules.forms import Forms
from satclust.rules.formula import Formula


class Facts(Rule):
    """Each of some `atoms`, as `Indicators` defines them, has the truth value `sense`."""

    lowered = local = anonymous = binary = tracked = True
    sense: bool
    atoms: Ints

    def parameters(self) -> tuple[Any, ...]:
        return (self.atoms,)

    @cached_property
    def expression(self) -> Node:
        count = len(self.atoms)
        entries = None if count <= 1 else np.arange(count)
        true = Indicators(
            self.atoms, self.sense, not self.sense, entries=entries, length=count or 1
        )
        return every(at_most(float(min(count, 1)), true))


class _Links(Facts):
    def __init__(self, ends: Ints) -> None:
        self.ends = self.atoms = ends

    @property
    def rows(self) -> Ints:
        return self.ends.ravel()

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self.ends[np.flatnonzero(shared(labels, self.ends) != self.sense)])


class Together(_Links):
    """Each pair shares a cluster."""

    sense = True

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.together(formula.within(self.ends), unless)

    def lower(self, k: int) -> Forms:
        return Forms(joins=self.ends)

    def negation(self) -> Rule | None:
        return Apart(self.ends) if len(self.ends) == 1 else None


class Apart(_Links):
    """No pair shares a cluster."""

    sense = False

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.apart(formula.within(self.ends), unless=unless)

    def lower(self, k: int) -> Forms:
        return Forms(splits=self.ends)

    def negation(self) -> Rule | None:
        return Together(self.ends) if len(self.ends) == 1 else None


class _Memberships(Facts):
    """`facts` is pairs (row, cluster)."""

    def __init__(self, facts: Ints) -> None:
        self.facts, self.named = facts, frozenset(np.unique(facts[:, 1]).tolist())

    @cached_property
    def atoms(self) -> Ints:  # type: ignore[override]
        return memberships(*self.facts.T)

    @property
    def rows(self) -> Ints:
        return self.facts[:, 0]

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(self.rows[(labels[self.rows] == self.facts[:, 1]) != self.sense])

    def _literals(self, formula: Formula) -> tuple[Ints, bool]:
        """The facts within the formula, and whether any of those names a colour past its last."""
        nodes, clusters = formula.nodes(self.rows), self.facts[:, 1]
        known = (nodes >= 0) & (clusters < formula.k)
        return formula.member[nodes[known], clusters[known]], bool(((nodes >= 0) & ~known).any())


class Assigned(_Memberships):
    """Each row has its label."""

    sense = True

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        literals, impossible = self._literals(formula)
        formula.either(literals, unless=unless)
        if impossible:
            formula.cnf.extend([unless])

    def lower(self, k: int) -> Forms:
        return Forms(pins=self.facts)

    def negation(self) -> Rule | None:
        return Excluded(self.facts) if len(self.facts) == 1 else None


class Excluded(_Memberships):
    """No row has its label."""

    sense = False

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.either(-self._literals(formula)[0], unless=unless)

    def lower(self, k: int) -> Forms:
        return Forms(bans=self.facts)

    def negation(self) -> Rule | None:
        return Assigned(self.facts) if len(self.facts) == 1 else None


def stated(atoms: Ints, senses: np.ndarray) -> Rules:
    """The rules that give each atom its truth value."""
    member, found = atoms[:, 1] < 0, list[Rule]()
    for linked, labelled, sense in (Together, Assigned, True), (Apart, Excluded, False):
        if len(ends := atoms[~member & (senses == sense)]):
            found.append(linked(ends))
        if len(facts := atoms[member & (senses == sense)]):
            found.append(labelled(memberships(*facts.T)))
    return Rules(*found)


def links_among(rules: Rules) -> Rules:
    """Those of some rules that are listed pairs."""
    return Rules(*(rule for rule in rules if isinstance(rule, _Links)))
