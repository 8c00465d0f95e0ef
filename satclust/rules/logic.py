"""Rules about other rules: enough of them hold, or one does not."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from satclust.effort import Effort
from satclust.expressions.conditions import enough, negation
from satclust.expressions.node import Node
from satclust.native import Ints, ints
from satclust.rules.base import Holds, Negation, Rule, Rules
from satclust.rules.clauses import at_least, no_good
from satclust.rules.defined import DefinedRule
from satclust.rules.formula import Formula
from satclust.rules.links import Facts


class Alternatives(Rule):
    """At least `count` of the `options` hold. It has the traits that all of them have."""

    relaxable = True

    def __init__(self, count: int, options: Sequence[Rule]) -> None:
        self.count, self.options, self._all = count, options, Rules(*options)
        for trait in "local", "lazy", "anonymous", "named", "linear", "tracked", "counting":
            setattr(self, trait, getattr(self._all, trait))

    @cached_property
    def expression(self) -> Node:
        return enough(self.count, self.options)

    @property
    def rows(self) -> Ints:
        return self._all.rows

    def broken(self, labels: Ints) -> Ints | None:
        faults = [rows for option in self.options if (rows := option.broken(labels)) is not None]
        holds = len(self.options) - len(faults) >= self.count
        return None if holds else ints(np.concatenate([[], *faults]))

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        switches, formula.narrow = ints([formula.switch(each) for each in self.options]), False
        for excuse in unless:  # so that an option is in force only where it is needed
            formula.either(-switches, ints([-excuse]))
        if self.count == 1:
            return formula.add(switches[None], unless)
        formula.count_at_most(-switches, len(switches) - self.count, unless)

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        """Where the options are on all the points, and quick on their own, try the first."""
        first = Rules(*self.options[: self.count])
        return first if not self.local and first.lowered else None

    def tightened(self, labels: Ints) -> Rules | None:
        holding = [option for option in self.options if option.broken(labels) is None]
        return Rules(*holding[: self.count]).tightened(labels)

    def negation(self) -> Rule:
        return alternatives(len(self.options) - self.count + 1, list(map(negated, self.options)))


def alternatives(count: int, options: Sequence[Rule]) -> Rule:
    """At least `count` of the options hold. If each is a single fact, that is one sum."""
    if count <= 0 or count == len(options):
        return Rules(*options[: max(count, 0)])
    facts: list[Any] = [part for each in options for part in each.conjuncts()]
    single = all(len(each.conjuncts()) == 1 for each in options)
    if options and single and all(isinstance(x, Facts) and len(x.atoms) == 1 for x in facts):
        atoms = np.concatenate([each.atoms for each in facts])
        return at_least(count, atoms, np.array([each.sense for each in facts]))
    return Alternatives(count, options)


class _Denied(Negation):
    """The negation of a rule that has none of its own. Each cut rules out one labelling."""

    relaxable = lazy = True

    def __init__(self, rule: Rule) -> None:
        super().__init__(rule)
        self.local, self.tracked = rule.local, False

    @property
    def rows(self) -> Ints:
        return self.rule.rows

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.narrow = False

    def cuts(self, labels: Ints, k: int) -> Rules:
        return no_good(self, labels)


def negated(rule: Rule) -> Rule:
    """A rule that holds exactly when this one does not."""
    if "_negated" not in vars(rule):
        found = vars(rule)["_negated"] = _negated(rule)
        if found is not getattr(rule, "rule", None) and not isinstance(found, Rules):
            vars(found).setdefault("denies", rule)
    return vars(rule)["_negated"]


def _negated(rule: Rule) -> Rule:
    if len(parts := rule.conjuncts()) != 1:
        return alternatives(1, list(map(negated, parts)))
    if isinstance(rule, Rules):
        return negated(parts[0])
    if (own := rule.negation()) is not None:
        return own
    if isinstance(rule, Facts):
        return at_least(1, rule.atoms, np.full(len(rule.atoms), not rule.sense))
    if isinstance(rule, DefinedRule):
        return rule.reversed(negated) or _Denied(rule)
    return _Denied(rule) if rule.expression is None else holding(negation(rule.expression))


def holding(node: Node, definition: Any = None) -> Holds:
    """The general rule for a condition. A rule inside it may be needed as true or as false."""
    found = Holds(node, definition)
    found.lazy |= Rules(*(negated(x) for x in node.leaves() if isinstance(x, Rule))).lazy
    return found
