"""The rules in force during a search: what the constraints state, and what is learnt later."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from satclust.constraints.base import Constraint, holds
from satclust.constraints.encoder import compile_rules, refine_rules
from satclust.constraints.rules import Rules
from satclust.data.points import Data
from satclust.native import Ints

FEW = 16  # colours that are worth encoding all at once


class Rulebook:
    """Compiles constraints once for each number of colours that matters to them."""

    def __init__(
        self, data: Data, constraints: Sequence[Constraint], least: int, most: int
    ) -> None:
        self.data, self.constraints, self.least, self.most = data, constraints, least, most
        self._probe = min(most, FEW)  # the colours with which to ask what kind of rules there are
        self._kept: Ints | None = None
        self._given: dict[int, Rules] = {}
        self._in_force: dict[int, tuple[Rules, Rules]] = {}  # with the soft ones, and without

    def copy(self) -> Rulebook:
        """A book that learns on its own from here."""
        other = copy.copy(self)
        other._given, other._in_force = dict(self._given), dict(self._in_force)
        return other

    @property
    def has_soft(self) -> bool:
        return self._as_given(self._probe).has_soft

    @property
    def named(self) -> frozenset[int]:
        """The clusters that constraints single out by number."""
        return self._as_given(self._probe).named

    @property
    def beyond_2sat(self) -> bool:
        """Whether the model is known to need clauses of more than two literals."""
        if self.most > 2:
            return True
        rules = self.rules(soft=True)
        clauses = (clause for script in rules.scripts for clause in script.clauses)
        return bool(rules.loads) or rules.has_soft or any(len(set(each)) > 2 for each in clauses)

    def rules(self, k: int | None = None, soft: bool = False) -> Rules:
        """The rules for `k` colours. Only the opaque ones depend on that number."""
        k = self._probe if k is None else k
        if k not in self._in_force:
            rules = self._as_given(k)
            self._store(k, rules if self._kept is None else self._hardened(rules, self._kept))
        return self._in_force[k][not soft]

    def plus(self, extra: Rules, k: int | None = None) -> Rules:
        """The rules and `extra`. The soft ones are included if `extra` has a budget for them."""
        return self.rules(k, soft=extra.budget is not None) + extra

    def keep(self, labels: Ints | None) -> None:
        """From now on, require the soft constraints that `labels` keeps. None undoes this."""
        if self.has_soft:
            self._kept, self._in_force = labels, {}

    def colours_needed(self, extra: Rules) -> int:
        """A number of colours with which, if there is any solution, there is one."""
        rules = self.plus(extra)
        if not rules.anonymous:
            return self.most
        most = rules.most
        if most > FEW and rules.local and not rules.pairwise:
            most = min(most, max(rules.least, len(np.unique(rules.mentioned())) + 1))
        return min(self.most, most + max(rules.named, default=-1) + 1)

    def refine(self, k: int, labels: Ints, kept: Sequence[int]) -> list[Constraint]:
        """Learn from the lazy constraints that `labels` should keep but breaks, and list them."""
        objectors = []

        def taught(rules: Rules) -> Rules:
            for constraint in rules.opaque:
                if constraint.lazy and not holds(constraint, self.data, labels):
                    objectors.append(constraint)
                    rules += refine_rules(constraint, self.data, k, labels)
            return rules

        rules = taught(self.rules(k, soft=True))
        wishes = list(rules.wishes)
        for at in kept:
            wishes[at] = wishes[at]._replace(rules=taught(wishes[at].rules))
        if objectors:
            self._store(k, replace(rules, wishes=tuple(wishes)))
        return objectors

    def _as_given(self, k: int) -> Rules:
        if k not in self._given:
            rules = next(iter(self._given.values()), None)
            if rules is None or rules.opaque or rules.wishes:
                rules = compile_rules(self.constraints, self.data, k)
            self._given[k] = rules
        return self._given[k]

    def _store(self, k: int, rules: Rules) -> None:
        rules = replace(rules, least=self.least, most=self.most)
        self._in_force[k] = (rules, rules.hard())

    def _hardened(self, rules: Rules, labels: Ints) -> Rules:
        wishes = [wish for wish in rules.wishes if holds(wish.constraint, self.data, labels)]
        return rules.hard() + rules.keeping(~rules.broken_pairs(labels), wishes)
