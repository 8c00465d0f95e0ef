"""Rules about other rules: enough of them hold, or one does not."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from satclust.effort import Effort
from satclust.native import Ints, ints
from satclust.rules.base import Negation, Rule, Rules
from satclust.rules.clauses import MEMBER, SAME, Atom, clause
from satclust.rules.defined import DefinedRule
from satclust.rules.formula import Formula
from satclust.rules.tallies import Gate
from satclust.sat.counting import at_least


class Enough(Rule):
    """At least `count` of the `options` hold. It has the traits that all of them have."""

    relaxable = True

    def __init__(self, count: int, options: Sequence[Rule]) -> None:
        self.count, self.options, self._all = count, options, Rules(*options)
        self.local, self.lazy = self._all.local, self._all.lazy
        self.anonymous, self.named = self._all.anonymous, self._all.named

    @property
    def rows(self) -> Ints:
        return self._all.rows

    def broken(self, labels: Ints) -> Ints | None:
        faults = [rows for option in self.options if (rows := option.broken(labels)) is not None]
        enough = len(self.options) - len(faults) >= self.count
        return None if enough else ints(np.concatenate([[], *faults]))

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.narrow, gate = False, self._gate
        flat = gate and not gate.inputs and (gate.facts[:, 1] >= 0).all() and gate.weights.all()
        if gate and flat and ((nodes := formula.nodes(gate.facts)) >= 0).all():
            kept = formula.links(nodes, gate.weights > 0)  # single links are stated all at once
            bound = gate.bound - gate.weights[gate.weights < 0].sum()
            return at_least(formula.cnf, kept, np.abs(gate.weights), bound, [*unless])
        switches = ints([formula.switch(option) for option in self.options])
        for excuse in unless:  # so that an option is in force only where it is needed
            formula.either(-switches, ints([-excuse]))
        at_least(formula.cnf, switches, np.ones(len(switches)), self.count, [*unless])

    def gate(self) -> Gate | None:
        return self._gate

    @cached_property
    def _gate(self) -> Gate | None:
        gates = [option.gate() for option in self.options]
        return Gate.over(gates, [1] * len(gates), self.count - 0.5)

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        """Where the options are on all the points, and quick on their own, try the first."""
        first = Rules(*self.options[: max(self.count, 0)])
        return first if not self.local and first.lowered else None

    def tightened(self, labels: Ints) -> Rules | None:
        holding = [option for option in self.options if option.broken(labels) is None]
        return Rules(*holding[: max(self.count, 0)]).tightened(labels)

    def negation(self) -> Rule:
        return Enough(len(self.options) - self.count + 1, [negated(each) for each in self.options])


class _Denied(Negation):
    """The negation of a rule that has none of its own. Each cut rules out one labelling."""

    relaxable = lazy = True

    def __init__(self, rule: Rule) -> None:
        super().__init__(rule)
        self.local = rule.local

    @property
    def rows(self) -> Ints:
        return self.rule.rows

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.narrow = False

    def cuts(self, labels: Ints, k: int) -> Rules:
        rows = np.unique(self.rows) if self.rule.local else np.arange(len(labels))
        return differing(labels, rows, self.anonymous and not self.named)


def differing(labels: Ints, rows: Ints, symmetric: bool) -> Rules:
    """Some of the rows have other labels or, if names do not matter, are grouped another way."""
    returns = [Atom(SAME, row, row) for row in rows[labels[rows] < 0].tolist()]
    rows = rows[labels[rows] >= 0]
    if not symmetric:
        return clause(returns, [Atom(MEMBER, row, int(labels[row])) for row in rows.tolist()])
    # Some row leaves the first of its cluster, or two such first rows come together.
    _, first, cluster = np.unique(labels[rows], return_index=True, return_inverse=True)
    leaders = rows[first].tolist()
    joined = [Atom(SAME, a, leaders[at]) for a, at in zip(rows.tolist(), cluster, strict=True)]
    parted = [Atom(SAME, a, b) for at, a in enumerate(leaders) for b in leaders[:at]]
    return clause(returns + parted, joined)


def negated(rule: Rule) -> Rule:
    """A rule that holds exactly when this one does not."""
    if (own := rule.negation()) is not None:
        return own
    if isinstance(rule, DefinedRule) and (own := rule.opposite(negated)) is not None:
        return own
    if len(parts := rule.conjuncts()) != 1:
        return Enough(1, [negated(each) for each in parts])
    return negated(parts[0]) if isinstance(rule, Rules) else _Denied(rule)
