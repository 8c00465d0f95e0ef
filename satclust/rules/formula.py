"""The formula in which rules state themselves, for the whole model or for some of its points."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from satclust.data.points import Data
from satclust.errors import TooLargeError
from satclust.exact.cnf import holds
from satclust.exact.form import LinearForm
from satclust.exact.writer import Writer
from satclust.expressions.node import Shape
from satclust.native import Bools, Ints, ints
from satclust.rules.base import Rule, Rules

MAX_PLAIN_POINTS = 20_000
#: The cuts that each lazy rule has made so far, by rule and number of colours.
Cuts = Mapping[tuple[Rule, int], Rules]


class Guarded(NamedTuple):
    """A rule that holds unless one of some literals is true: a soft one, or one alternative."""

    rule: Rule
    unless: Sequence[int]


class Formula(LinearForm):
    """A linear form that knows which rules it states.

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
        self,
        k: int,
        shape: Shape,
        group_of: Ints,
        groups: Ints,
        measured: Ints,
        cuts: Cuts | None = None,
        writer: type[Writer] = Writer,
        allowed: Bools | None = None,
    ) -> None:
        super().__init__(k, shape, group_of, groups, writer, allowed)
        self.measured, self.cuts, self.plain = measured, {} if cuts is None else cuts, False
        self.soft: list[tuple[int, int]] = []
        self.budget: float = np.inf
        self._stated: list[Guarded] = []

    @classmethod
    def plainly(
        cls, data: Data, k: int, rows: Ints | None = None, cuts: Cuts | None = None
    ) -> Self:
        """The plain encoding of some rows, or of all."""
        everyone = np.arange(data.n, dtype=np.int32)
        rows = everyone if rows is None else ints(rows)
        formula = cls(k, Shape(data.n, 1, k, data.outliers), everyone, rows, rows, cuts)
        formula.plain = True
        return formula

    def state(self, rule: Rule, unless: Sequence[int] = ()) -> None:
        """Add a rule's clauses as far as they lie within this formula, and its earlier cuts."""
        self.include(rule)
        if isinstance(rule, Rules):
            return rule.clauses(self, unless)
        self._stated.append(Guarded(rule, unless))
        if self.whole or rule.local or rule.relaxable:
            rule.clauses(self, unless)
        if self.cuts and (rule.lazy or rule.approximate or not rule.lowered):
            self.state(self.cuts.get((rule, self.k), Rules()), unless)

    def state_global(self, node: Any, sense: bool, unless: list[int]) -> None:
        self.state(node if sense else node.opposite, unless)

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

    def limit_weight(
        self, soft: Sequence[tuple[int, int]], limit: float, unless: Sequence[int] = ()
    ) -> None:
        """The false ones of some literals weigh at most `limit`."""
        if limit < np.inf:
            broken, weights = [-literal for literal, _ in soft], [weight for _, weight in soft]
            self.writer.linear(broken, weights, None, int(limit), unless)

    def limit_penalty(self) -> None:
        """State the budget as a constraint, so that nothing is left to minimise."""
        self.limit_weight(self.soft, self.budget)
        self.soft, self.budget = [], np.inf

    def require_few_pairs(self) -> None:
        """Refuse to look at every pair of too many rows."""
        if len(self.measured) > MAX_PLAIN_POINTS:
            raise TooLargeError(
                f"a clause per pair is limited to {MAX_PLAIN_POINTS:,} points, "
                f"not {len(self.measured):,}"
            )
