"""The formula in which rules state themselves, for the whole model or for some of its points."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from satclust.data.points import Data
from satclust.errors import TooLargeError
from satclust.native import Bools, Floats, Ints, ints
from satclust.rules.base import Rule, Rules
from satclust.rules.forms import Load
from satclust.sat.cnf import holds
from satclust.sat.colouring import Colouring
from satclust.sat.counting import at_least, at_most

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
    optional
        Whether its nodes may be outliers. The group -1 is of rows that are known to be.
    plain
        True for the papers' encoding: a node for each row, and a clause for each pair.
    soft, budget
        Literals with the integer cost of making each false, and the most that those may add up to.
    """

    def __init__(
        self,
        k: int,
        group_of: Ints,
        groups: Ints,
        measured: Ints,
        lessons: Lessons | None = None,
        optional: bool = False,
    ) -> None:
        super().__init__(k)
        self.group_of, self.measured, self.lessons = group_of, measured, lessons or {}
        self.plain, self.optional = False, optional
        self.soft: list[tuple[int, int]] = []
        self.budget: float = np.inf
        self.groups = ints([])
        self._node = np.full(int(group_of.max()) + 2, -1, np.int32)
        self._stated: list[Guarded] = []
        self._same: dict[tuple[int, int], int] = {}
        self.cover(groups)
        self.whole = len(groups) == len(self._node) - 1
        if group_of.min() < 0:
            self._node[-1], self.groups = len(self.groups), ints(np.append(self.groups, -1))
            self.either(self.add_nodes(1, optional=True))

    @classmethod
    def plainly(
        cls, data: Data, k: int, rows: Ints | None = None, lessons: Lessons | None = None
    ) -> Self:
        """The plain encoding of some rows, or of all."""
        everyone = np.arange(data.n, dtype=np.int32)
        rows = everyone if rows is None else ints(rows)
        formula = cls(k, everyone, rows, rows, lessons, optional=bool(data.outliers))
        formula.plain = True
        return formula

    def cover(self, groups: Ints) -> None:
        """Add a node for each of some groups that has none."""
        new = groups[self._node[groups] < 0]
        self._node[new] = len(self.groups) + np.arange(len(new))
        self.groups = ints(np.append(self.groups, new))
        self.add_nodes(len(new), self.optional)

    def nodes(self, rows: Ints) -> Ints:
        """The node of each row, or -1."""
        return self._node[self.group_of[rows]]

    def within(self, edges: Ints) -> Ints:
        """Pairs of rows as pairs of nodes, without those that reach outside."""
        ends = self.nodes(edges)
        return ends[(ends >= 0).all(axis=1)]

    def state(self, rule: Rule, unless: Sequence[int] = ()) -> None:
        """Add a rule's clauses as far as they lie within this formula, and its earlier cuts."""
        self.include(rule)
        if not isinstance(rule, Rules):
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

    def weigh(self, weights: Floats, colour: int) -> tuple[Ints, Floats]:
        """Literals with weights that add up to what a colour holds. The formula must be whole."""
        by_node = np.bincount(self._node[self.group_of], weights, len(self.member))
        return self.member[by_node != 0, colour], by_node[by_node != 0]

    def bound_sum(
        self, literals: Ints, weights: Floats, low: float, high: float, unless: Sequence[int]
    ) -> None:
        """The true literals weigh from `low` to `high`."""
        self.narrow = False
        at_most(self.cnf, literals, weights, high, [*unless])
        at_least(self.cnf, literals, weights, low, [*unless])

    def limit_clusters(
        self,
        amount: Callable[[int], tuple[Ints, Floats]],
        low: float,
        high: float,
        cluster: int | None,
        unless: Sequence[int],
    ) -> None:
        """Keep the `amount` of every non-empty colour, or of that one, from `low` to `high`."""
        if cluster is not None and cluster >= self.k and not low <= 0 <= high:
            self.cnf.extend([unless])
        for colour in range(self.k) if cluster is None else range(cluster, self.k)[:1]:
            empty = [self.empty(colour)] if cluster is None and not low <= 0 <= high else []
            self.bound_sum(*amount(colour), low, high, [*unless, *empty])

    def limit_load(self, load: Load, unless: Sequence[int]) -> None:
        """State a limit on sizes."""
        self.limit_clusters(partial(self.weigh, load.weights), *load[1:], unless)

    def limit_penalty(self) -> None:
        """State the budget in clauses, so that nothing is left to minimise."""
        if self.soft:
            kept, weights = zip(*self.soft, strict=True)
            at_most(self.cnf, -ints(kept), np.array(weights, object), self.budget, [])
        self.soft, self.budget = [], np.inf

    def require_few_pairs(self) -> None:
        """Refuse to look at every pair of too many rows."""
        if len(self.measured) > MAX_PLAIN_POINTS:
            raise TooLargeError(
                f"a clause per pair is limited to {MAX_PLAIN_POINTS:,} points, "
                f"not {len(self.measured):,}"
            )
