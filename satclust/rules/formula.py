"""The formula in which rules state themselves, for the whole model or for some of its points."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from satclust.errors import TooLargeError
from satclust.native import Bools, Floats, Ints, ints
from satclust.rules.base import Rule, Rules
from satclust.rules.forms import Load
from satclust.sat.cnf import holds
from satclust.sat.colouring import Colouring
from satclust.sat.counting import at_most

MAX_PLAIN_POINTS = 20_000

#: The cuts that each lazy rule has made so far, by rule and number of colours.
Lessons = Mapping[tuple[Rule, int], Rules]


class Guarded(NamedTuple):
    """A rule that holds unless one of some literals is true: a soft one, or one alternative."""

    rule: Rule
    unless: Sequence[int]


class Formula(Colouring):
    """A colouring with a node for each group that it covers.

    Whatever reaches outside those groups is left out, which only relaxes the rules.

    Attributes
    ----------
    measured
        The rows whose distances count.
    plain
        True for the papers' encoding: a node for each row, and a clause for each pair.
    soft, budget
        Literals with the integer cost of making each false, and the most that those may add up to.
    """

    def __init__(
        self, k: int, group_of: Ints, groups: Ints, measured: Ints, lessons: Lessons | None = None
    ) -> None:
        super().__init__(k)
        self.group_of, self.measured, self.lessons = group_of, measured, lessons or {}
        self.plain = False
        self.soft: list[tuple[int, int]] = []
        self.budget: float = np.inf
        self.groups = ints([])
        self._node = np.full(int(group_of.max()) + 1, -1, np.int32)
        self._stated: list[Guarded] = []
        self._same: dict[tuple[int, int], int] = {}
        self.cover(groups)
        self.whole = len(groups) == len(self._node)

    @classmethod
    def plainly(
        cls, n: int, k: int, rows: Ints | None = None, lessons: Lessons | None = None
    ) -> Self:
        """The plain encoding of some rows, or of all `n`."""
        everyone = np.arange(n, dtype=np.int32)
        rows = everyone if rows is None else ints(rows)
        formula = cls(k, everyone, rows, rows, lessons)
        formula.plain = True
        return formula

    def cover(self, groups: Ints) -> None:
        """Add a node for each of some groups that has none."""
        new = groups[self._node[groups] < 0]
        self._node[new] = len(self.groups) + np.arange(len(new))
        self.groups = ints(np.append(self.groups, new))
        self.add_nodes(len(new))

    def nodes(self, rows: Ints) -> Ints:
        """The node of each row, or -1."""
        return self._node[self.group_of[rows]]

    def within(self, edges: Ints) -> Ints:
        """Pairs of rows as pairs of nodes, without those that reach outside."""
        ends = self.nodes(edges)
        return ends[(ends >= 0).all(axis=1)]

    def state(self, rule: Rule, unless: Sequence[int] = ()) -> None:
        """Add a rule's clauses as far as they lie within this formula, and its earlier cuts."""
        if not isinstance(rule, Rules):
            self.include(rule)
            self._stated.append(Guarded(rule, unless))
        if self.whole or rule.local or rule.relaxable:
            rule.clauses(self, unless)
        if (rule, self.k) in self.lessons:
            self.state(self.lessons[rule, self.k], unless)

    def include(self, rule: Rule) -> None:
        """Hears of each rule before it is stated. A formula that grows covers its rows here."""

    def switch(self, rule: Rule, unless: Sequence[int] = ()) -> int:
        """A literal that can be true only if the rule holds."""
        literal = self.new_variable()
        self.state(rule, [*unless, -literal])
        return literal

    def in_force(self, values: Bools) -> list[Guarded]:
        """The rules that nothing excuses in a satisfying assignment."""
        return [each for each in self._stated if not holds(values, ints(each.unless)).any()]

    def same(self, a: int, b: int) -> int:
        """The literal "these nodes have one colour"."""
        key = (min(a, b), max(a, b))
        if key not in self._same:
            same = self._same[key] = self.new_variable()
            self.apart(ints([key]), unless=[same])
            self.together(ints([key]), unless=[-same])
        return self._same[key]

    def limit_load(self, load: Load, unless: Sequence[int]) -> None:
        """State a limit on sizes. The formula must be whole."""
        self.narrow = False
        weights: Floats = np.bincount(self._node[self.group_of], load.weights, len(self.member))
        if load.cluster is not None and load.cluster >= self.k and load.low > 0:
            self.cnf.extend([unless])
        for colour, inside in enumerate(self.member.T):
            if load.cluster in (None, colour):
                at_most(self.cnf, inside, weights, load.high, [*unless])
                if load.low > 0:
                    excuses = [*unless, self.empty(colour)] if load.cluster is None else [*unless]
                    at_most(self.cnf, -inside, weights, _room(weights, load.low), excuses)

    def require_few_pairs(self) -> None:
        """Refuse to look at every pair of too many rows."""
        if len(self.measured) > MAX_PLAIN_POINTS:
            raise TooLargeError(
                f"a clause per pair is limited to {MAX_PLAIN_POINTS:,} points, "
                f"not {len(self.measured):,}"
            )


def _room(weights: Floats, least: float) -> float:
    """The most weight that may lie outside a cluster that holds at least so much."""
    whole = (weights == weights.round()).all()
    total = float(weights.sum())
    return total - math.ceil(least) if whole else total - max(least, 1e-12 * total)
