"""Clauses and weighted sums over atoms, such as "these two rows share a cluster"."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from satclust.effort import Effort
from satclust.expressions.conditions import at_most, every
from satclust.expressions.node import Node
from satclust.expressions.operators import Constant
from satclust.measures.indicators import Indicators, literals_of, memberships, truths
from satclust.native import Bools, Floats, Ints, ints, pairs
from satclust.rules.base import Rule, Rules
from satclust.rules.formula import Formula
from satclust.rules.links import stated

_LONG = 100  # literals in a clause, from which one is tried alone before all go into a formula


class Clauses(Rule):
    """For each entry, the atoms that have their `senses` weigh at least `needed`.

    A model may have thousands of small ones, so the expression is made only when it is asked for.
    Labels do not settle helper variables, so with any of those it is judged by `definition`.
    """

    local = anonymous = relaxable = True

    def __init__(
        self,
        atoms: Ints,
        senses: Bools,
        weights: Floats,
        entries: Ints,
        needed: Floats,
        definition: Callable[[Ints], Ints | None] | None = None,
    ) -> None:
        self.atoms, self.senses, self.weights = atoms, senses, weights
        self.entries, self.needed, self.definition = entries, needed, definition
        self.counting = bool((weights < needed[entries]).any())
        self.tracked, self.approximate = definition is None, self.counting and definition is None
        others = atoms[:, 1]
        if others.min(initial=0) < 0:
            self.named = frozenset((-1 - np.unique(others[others < 0])).tolist())
        unary = (self.named or definition or not len(atoms)) and (atoms.min(axis=1) < 0).all()
        self.binary = bool(unary and not self.counting and np.bincount(entries).max(initial=0) <= 2)

    @property
    def joinable(self) -> bool:  # type: ignore[override]
        return not (self.counting or self.definition)

    @classmethod
    def joined(cls, rules: Sequence["Clauses"]) -> Rule:
        if len(rules) == 1:
            return rules[0]
        firsts = np.cumsum([0, *(len(rule.needed) for rule in rules[:-1])])
        lists = [
            (x.atoms, x.senses, x.weights, x.entries + first, x.needed)
            for x, first in zip(rules, firsts, strict=True)
        ]
        atoms, senses, weights, entries, needed = map(np.concatenate, zip(*lists, strict=True))
        return cls(atoms, senses, weights, entries, needed)

    def parameters(self) -> tuple[Any, ...]:
        return self.atoms, self.senses, self.weights, self.entries, self.needed, self.definition

    @cached_property
    def _node(self) -> Node:
        single, count = len(self.needed) == 1, len(self.needed)
        true, false = self.weights * self.senses, self.weights * ~self.senses
        sums = Indicators(self.atoms, true, false, None, None if single else self.entries, count)
        return every(at_most(Constant(self.needed, sums.axis), sums))

    @property
    def expression(self) -> Node | None:
        return None if self.definition else self._node

    @cached_property
    def rows(self) -> Ints:
        named = self.atoms[self.atoms[:, 0] >= 0]
        return named[named >= 0]

    def broken(self, labels: Ints) -> Ints | None:
        if self.definition:
            return self.definition(labels)
        if self.counting:
            holds = (self._node.operands[0] if len(self.needed) > 1 else self._node).evaluate(
                labels
            )
        else:
            met = self.entries[truths(self.atoms, labels)[0] == self.senses]
            holds = np.bincount(met, minlength=len(self.needed)) >= (self.needed > 0)
        if holds.all():
            return None
        named = self.atoms[~holds[self.entries]]
        return named[named >= 0]

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        if self.counting:
            return formula.require(self._node, unless)
        literals = literals_of(self.atoms, formula) * np.where(self.senses, 1, -1)
        excuses, order = ints(unless)[None], np.argsort(self.entries, kind="stable")
        widths = np.bincount(self.entries, minlength=len(self.needed))
        firsts, open_ = np.cumsum(widths) - widths, self.needed > 0
        for width in np.unique(widths[open_]).tolist():
            at = firsts[open_ & (widths == width), None] + np.arange(width)
            formula.add_any(ints(literals[order[at]]), np.repeat(excuses, len(at), axis=0))

    def tightened(self, labels: Ints) -> Rules | None:
        """Enough of the atoms that help each sum. False ones are preferred, as they bind less."""
        if self.definition:
            return None
        true = truths(self.atoms, labels)[0]
        helping = np.flatnonzero(true == self.senses)
        helping = helping[np.lexsort([true[helping], self.entries[helping]])]
        gains, entries = self.weights[helping], self.entries[helping]
        before = np.cumsum(gains) - gains
        chosen = helping[before - before[np.searchsorted(entries, entries)] < self.needed[entries]]
        return stated(self.atoms[chosen], true[chosen])

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        if self.counting or self.definition or len(self.needed) > 1 or len(self.atoms) <= _LONG:
            return None
        return stated(self.atoms[-1:], self.senses[-1:])

    def renumbered(self, place: Ints) -> Rule | None:
        if self.definition:
            return None
        atoms = pairs(np.where(self.atoms >= 0, place[np.maximum(self.atoms, 0)], self.atoms))
        return Clauses(atoms, self.senses, self.weights, self.entries, self.needed)


def at_least(count: float, atoms: Ints, senses: Bools) -> Clauses:
    """So many of the atoms have their truth values."""
    entries, needed = np.zeros(len(atoms), np.int32), np.array([count], float)
    return Clauses(atoms, senses, np.ones(len(atoms)), entries, needed)


def clause(true: Sequence[Any], false: Sequence[Any]) -> Rules:
    """One of some atoms is true, or one of some others is false."""
    senses = np.repeat([True, False], [len(true), len(false)])
    return Rules(at_least(1, pairs([*true, *false]), senses))


def differing(labels: Ints, rows: Ints, symmetric: bool) -> Rules:
    """Some of the rows have other labels or, if names do not matter, are grouped another way."""
    returns = [(row, row) for row in rows[labels[rows] < 0].tolist()]
    rows = rows[labels[rows] >= 0]
    if not symmetric:
        return clause(returns, memberships(rows, labels[rows]).tolist())
    # Some row leaves the first of its cluster, or two such first rows come together.
    _, first, cluster = np.unique(labels[rows], return_index=True, return_inverse=True)
    leaders = rows[first].tolist()
    joined = [(a, leaders[at]) for a, at in zip(rows.tolist(), cluster, strict=True)]
    parted = [(a, b) for at, a in enumerate(leaders) for b in leaders[:at]]
    return clause(returns + parted, joined)


def no_good(rule: Rule, labels: Ints) -> Rules:
    """The cut that rules out these labels, on as few rows as the rule reads."""
    rows = np.unique(rule.rows) if rule.local else np.arange(len(labels))
    return differing(labels, rows, rule.symmetric)
