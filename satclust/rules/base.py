"""The protocol that every rule follows. Points are rows here, and clusters are colours."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from satclust import clock
from satclust.effort import Effort
from satclust.graph.sparse import Graph
from satclust.native import Bools, Floats, Ints, ints
from satclust.rules.forms import Forms
from satclust.rules.tallies import Gate, Tallies


@dataclass(eq=False)
class Refuted(Exception):
    """A proof that no labels exist.

    Attributes
    ----------
    rows
        The only rows whose distances the proof uses.
    reason
        A sentence, where counting settled it.
    suspects
        The only rows whose links such counting uses, if that is known.
    local
        Whether it is of the working set alone, where the next limit is quick to try.
    """

    rows: Ints = field(default_factory=lambda: ints([]))
    reason: str = ""
    suspects: Ints | None = None
    local: bool = False

    def involved(self) -> Ints | None:
        """The rows whose constraints can be to blame; None for any."""
        return self.suspects

    def support(self) -> Ints | None:
        """Rows on which the rules fail even with all others removed; None if unknown."""
        return None


class Rule(ABC):
    """A condition on labels. It must give `broken` and `clauses`.

    All else is optional, and opens a faster path. Every trait is off by default, so a rule that
    declares nothing is slow on large data, and never wrong.
    """

    #: `lower` says all of it. Any other rule is asked about each labelling that the engine finds.
    lowered = False
    #: It reads the labels of `rows` alone.
    local = False
    #: `clauses` may be called on a formula that leaves some rows out. Local rules always may.
    relaxable = False
    #: The clusters outside `named` are interchangeable.
    anonymous = False
    named: frozenset[int] = frozenset()
    #: With two clusters, none of its clauses has more than two literals.
    binary = False
    #: `clauses` says only a part of it, and `cuts` the rest.
    lazy = False
    #: The fewest and the most non-empty clusters that it allows.
    counts = (1, 2**31)
    #: A sentence on why it allows no others.
    why_counts = ""

    def __add__(self, other: Rule) -> Rules:
        return Rules(self, other)

    @abstractmethod
    def broken(self, labels: Ints) -> Ints | None:
        """None if `labels` obeys the rule. Otherwise the rows at fault, if it can name any."""

    @abstractmethod
    def clauses(self, formula: Any, unless: Sequence[int]) -> None:
        """Add to a `Formula` clauses that say the rule, each excused by the literals `unless`."""

    @property
    def rows(self) -> Ints:
        """The rows that it names one by one, with repeats."""
        return ints([])

    def lower(self, k: int) -> Forms:
        """Arrays that the rule implies with `k` colours."""
        return Forms()

    def conjuncts(self) -> Sequence[Rule]:
        """Rules that all hold exactly when this one does."""
        return [self]

    def may_share(self, ends: Ints) -> Bools | None:
        """If all that it does is keep some pairs of rows apart: which of these it does not."""
        return None

    def gate(self) -> Gate | None:
        """The rule as logic over links and memberships, if it is that."""
        return None

    def tallies(self, k: int) -> Tallies | None:
        """What it says beyond `lower`, in forms that annealing can mend; None if it cannot."""
        if self.lowered:
            return Tallies()
        gates = [gate for rule in self.conjuncts() if (gate := rule.gate()) is not None]
        return Tallies(gates=tuple(gates)) if len(gates) == len(self.conjuncts()) else None

    def cuts(self, labels: Ints, k: int) -> Rules:
        """Rules that follow from this one, and that `labels`, which breaks it, breaks too."""
        return Rules()

    def tightened(self, labels: Ints) -> Rules | None:
        """Lowered rules that imply this one, and that its valid `labels` obey too."""
        return None

    def fitted(self, prices: Floats, labels: Ints, rng: np.random.Generator) -> Rules | None:
        """Lowered rules that imply this one, and leave cheap labels at these prices by row.

        It serves a rule that single moves cannot improve under. `labels` may break the rule.
        """
        return None

    def negation(self) -> Rule | None:
        """A rule that holds exactly when this one does not. It makes `~` quick."""
        return None

    def given(self, out: Ints) -> Rule:
        """The same rule, in a quicker form, once it is settled that these rows are the outliers."""
        return self

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        """Use a method of its own: raise `Refuted`, or suggest simpler rules that imply it."""
        return None

    def measure(self) -> Any:
        """The `Measure` that this rule is one limit on, so that repairs can loosen it."""
        return None

    def renumbered(self, place: Ints) -> Rule | None:
        """A local rule for a subset of the points, in which each row stands at `place[row]`."""
        return None


class Rules(Rule):
    """A conjunction, which is a rule too. It never changes: `a + b` makes a new one."""

    def __init__(self, *members: Rule) -> None:
        flat = (each for rule in members for each in (rule if isinstance(rule, Rules) else [rule]))
        self.members: tuple[Rule, ...] = tuple(flat)
        self.local, self.lowered, self.anonymous, self.binary = (
            all(getattr(rule, trait) for rule in self.members)
            for trait in ("local", "lowered", "anonymous", "binary")
        )
        self.relaxable, self.lazy = True, any(rule.lazy for rule in self.members)
        self.named = frozenset().union(*(rule.named for rule in self.members))
        lows, highs = zip(Rule.counts, *(rule.counts for rule in self.members), strict=True)
        self.counts = max(lows), min(highs)
        self._forms: dict[int, Forms] = {}

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    @property
    def symmetric(self) -> bool:
        """Whether all clusters are interchangeable."""
        return self.anonymous and not self.named

    @cached_property
    def rows(self) -> Ints:
        return _joined(rule.rows for rule in self)

    def broken(self, labels: Ints) -> Ints | None:
        found = []
        for rule in self:
            clock.check()
            if (rows := rule.broken(labels)) is not None:
                found.append(rows)
        return _joined(found) if found else None

    def hold(self, labels: Ints) -> bool:
        """Whether `labels` obeys them all. This stops at the first that is broken."""
        return all(rule.broken(labels) is None for rule in self)

    def clauses(self, formula: Any, unless: Sequence[int]) -> None:
        for rule in self:
            formula.state(rule, unless)

    def lower(self, k: int) -> Forms:
        if k not in self._forms:
            self._forms[k] = Forms.of_all(rule.lower(k) for rule in self)
        return self._forms[k]

    def conjuncts(self) -> Sequence[Rule]:
        return self.members

    def gate(self) -> Gate | None:
        gates = [rule.gate() for rule in self]
        return gates[0] if len(gates) == 1 else Gate.over(gates, [1] * len(self), len(self) - 0.5)

    def tallies(self, k: int) -> Tallies | None:
        known = [found for rule in self if (found := rule.tallies(k)) is not None]
        return Tallies.of_all(known) if len(known) == len(self) else None

    @cached_property
    def maps(self) -> tuple[Graph, ...]:
        """The graphs in which each cluster has to be connected."""
        found = (rule.tallies(1) for rule in self if not (rule.lowered or rule.local))
        return tuple(graph for each in found if each for graph in each.connected)

    @cached_property
    def fast(self) -> Rules:
        """The members that are lowered in full."""
        return self if self.lowered else Rules(*(rule for rule in self if rule.lowered))

    @cached_property
    def checked(self) -> Rules:
        """The other members."""
        return Rules(*(rule for rule in self if not rule.lowered))

    def tightened(self, labels: Ints) -> Rules:
        """Each member that can be tightened is; the others stay as they are."""
        found = ((rule, None if rule.lowered else rule.tightened(labels)) for rule in self)
        return Rules(*(rule if tighter is None else tighter for rule, tighter in found))

    def given(self, out: Ints) -> Rules:
        return Rules(*(rule.given(out) for rule in self))

    def renumbered(self, place: Ints) -> Rule | None:
        known = [new for rule in self if (new := rule.renumbered(place)) is not None]
        return Rules(*known) if len(known) == len(self) else None


class Negation(Rule):
    """The base for a rule that says: this other one fails."""

    def __init__(self, rule: Any) -> None:
        self.rule, self.anonymous, self.named = rule, rule.anonymous, rule.named

    def broken(self, labels: Ints) -> Ints | None:
        return self.rows if self.rule.broken(labels) is None else None

    def negation(self) -> Rule:
        return self.rule


def _joined(lists: Iterable[Ints]) -> Ints:
    return ints(np.concatenate([ints([]), *lists]))


def any_rows(rows: Ints) -> Ints | None:
    """What `broken` returns, for a rule whose every fault has rows."""
    return rows.ravel() if len(rows) else None
