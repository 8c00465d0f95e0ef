"""A rule that is known by its definition, and states itself only when asked."""

from collections.abc import Callable, Sequence

from satclust.expressions.node import Node
from satclust.native import Ints, ints
from satclust.rules.base import Rule, Rules
from satclust.rules.forms import Forms
from satclust.rules.formula import Formula


class DefinedRule(Rule):
    """What a constraint compiles to if it is lazy, or if it depends on the number of colours.

    Parameters
    ----------
    definition
        Plays the part of `broken`.
    state
        The rules for a number of colours.
    refine
        Plays the part of `cuts`.
    """

    relaxable = True

    def __init__(
        self,
        definition: Callable[[Ints], Ints | None],
        symmetric: bool,
        state: Callable[[int], Rules] | None = None,
        refine: Callable[[Ints, int], Rules] | None = None,
    ) -> None:
        self._definition, self._state, self._refine = definition, state, refine
        self.anonymous, self.lazy = symmetric, refine is not None
        self._stated: dict[int, Rules] = {}

    def _for(self, k: int) -> Rules:
        if k not in self._stated:
            self._stated[k] = self._state(k) if self._state else Rules()
        return self._stated[k]

    def broken(self, labels: Ints) -> Ints | None:
        return self._definition(labels)

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.state(self._for(formula.k), unless)

    def lower(self, k: int) -> Forms:
        return self._for(k).lower(k)

    @property
    def tracked(self) -> bool:  # type: ignore[override]
        return not self.lazy and self._for(3).tracked

    def decomposed(self, k: int) -> Node | None:
        return None if self.lazy else self._for(k)

    def reversed(self, negated: Callable[[Rule], Rule]) -> Rule | None:
        """Its negation, if `negated` gives one in full for the rules that it states."""
        if self.lazy or negated(self._for(3)).lazy:
            return None
        return DefinedRule(
            lambda labels: ints([]) if self._definition(labels) is None else None,
            self.anonymous,
            lambda k: Rules(negated(self._for(k))),
        )

    def cuts(self, labels: Ints, k: int) -> Rules:
        return self._refine(labels, k) if self._refine else Rules()
