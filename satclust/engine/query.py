"""What goes into the engine, and what comes out."""

from __future__ import annotations

from dataclasses import dataclass, replace

from satclust.costs.base import Cost
from satclust.effort import Effort
from satclust.native import Ints
from satclust.rules.base import Refuted, Rule, Rules


@dataclass(frozen=True, eq=False)
class Query:
    """Are there labels under these rules? `query + rule` asks with one rule more.

    Attributes
    ----------
    cost
        Breaks ties between valid labels. It must have prices.
    start
        Labels to begin from, which need not be valid.
    colours
        If many clusters are allowed, how many to try first.
    effort
        When to give up. With None, never.
    """

    rules: Rules
    cost: Cost
    start: Ints | None = None
    colours: int = 0
    effort: Effort | None = None

    def __add__(self, rule: Rule) -> Query:
        return replace(self, rules=self.rules + rule)

    def under(self, rules: Rules) -> Query:
        """The same question under other rules."""
        return replace(self, rules=rules)

    def within(self, effort: Effort) -> Query:
        """The same question, to be given up after so much effort."""
        return replace(self, effort=effort)


@dataclass(frozen=True, eq=False)
class Answer:
    """Labels that obey the rules, or a refutation. With neither, the search gave up.

    Attributes
    ----------
    floor
        If the rules have soft literals, an integer cost that every labelling was shown to pay.
    """

    labels: Ints | None = None
    refutation: Refuted | None = None
    floor: float = 0

    @property
    def undecided(self) -> bool:
        return self.labels is None and self.refutation is None
