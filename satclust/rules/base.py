"""Rules: the single conditions that constraints compile to. Points are rows here.

A rule is a node, like a global constraint in constraint programming. Its `expression` says it in
terms of measures, and that is enough for annealing and for the linear form. The other members open
the engine's faster paths.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from satclust import clock
from satclust.effort import Effort
from satclust.expressions.conditions import Every, all_of, negation
from satclust.expressions.network import Network
from satclust.expressions.node import Axis, Global, Labelling, Node
from satclust.graph.sparse import Graph
from satclust.native import Bools, Floats, Ints, ints
from satclust.rules.forms import Forms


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


class Rule(Global):
    """A condition on labels. It must give its `expression`, or else `broken` and `clauses`."""

    linear = True
    #: `lower` says all of it. Any other rule is checked on each labelling that the engine finds.
    lowered = False
    #: `clauses` may be called on a formula that leaves some rows out. Local rules always may.
    relaxable = False
    #: With two clusters, none of its clauses has more than two literals.
    binary = False
    #: It limits sums, which SAT solvers are slow to reason about.
    counting = False
    #: Its clauses may have been rounded, so labels that break it are to be cut off one by one.
    approximate = False
    #: The fewest and the most non-empty clusters that it allows.
    counts = (1, 2**31)
    #: A sentence on why it allows no others.
    why_counts = ""
    #: The graphs in which it has each cluster connected.
    adjacency: tuple[Graph, ...] = ()
    #: The rule of which it is the negation, if it was made so.
    denies: "Rule | None" = None

    #: Whether `joined` can make one rule of it and others of its class.
    joinable = False

    @classmethod
    def joined(cls, rules: Sequence[Any]) -> "Rule":
        """The conjunction of some that are `joinable`."""
        raise NotImplementedError

    def __add__(self, other: "Rule") -> "Rules":
        return Rules(self, other)

    def values(self, at: Labelling) -> Bools:
        return np.array([self.broken(at.labels) is None])

    def parameters(self) -> tuple[Any, ...]:
        return (id(self) if self.expression is None else self.expression,)

    def broken(self, labels: Ints) -> Ints | None:
        """None if `labels` obeys the rule. Otherwise the rows at fault, if it can name any."""
        node = self.expression
        assert node is not None
        if isinstance(node, Every) and node.operand.axis is Axis.POINTS:
            return any_rows(np.flatnonzero(~node.operand.evaluate(labels)))
        return None if node.value(labels) else self.rows

    def clauses(self, formula: Any, unless: Sequence[int]) -> None:
        """State the rule in a `Formula`, excused by the literals `unless`."""
        formula.require(self.expression, unless)

    def penalise(self, network: Network) -> None:
        """Have annealing pay for breaking it. This is for a rule that is `tracked`."""
        network.require(self)

    def lower(self, k: int) -> Forms:
        """Arrays that the rule implies with `k` colours."""
        return Forms()

    def conjuncts(self) -> Sequence["Rule"]:
        """Rules that all hold exactly when this one does."""
        return [self]

    def may_share(self, ends: Ints) -> Bools | None:
        """If all that it does is keep some pairs of rows apart: which of these it does not."""
        return None

    def cuts(self, labels: Ints, k: int) -> "Rules":
        """Rules that follow from this one, and that `labels`, which breaks it, breaks too."""
        return Rules()

    def tightened(self, labels: Ints) -> "Rules | None":
        """Lowered rules that imply this one, and that its valid `labels` obey too."""
        return None

    def fitted(self, prices: Floats, labels: Ints, rng: np.random.Generator) -> "Rules | None":
        """Lowered rules that imply this one, and leave cheap labels at these prices by row.

        It serves a rule that single moves cannot improve under. `labels` may break the rule.
        """
        return None

    def negation(self) -> "Rule | None":
        """A rule that holds exactly when this one does not, if one beats negating `expression`."""
        return None

    @property
    def opposite(self) -> "Rule":
        """Its negation, once `negated` has made it."""
        return vars(self)["_negated"]

    def given(self, out: Ints) -> "Rule":
        """The same rule, in a quicker form, once it is settled that these rows are the outliers."""
        return self

    def solve_alone(self, least: int, most: int, effort: Effort) -> "Rules | None":
        """Use a method of its own: raise `Refuted`, or suggest simpler rules that imply it."""
        return None

    def threshold(self) -> Any:
        """The `Threshold` that this rule is one limit on, so that repairs can loosen it."""
        return None

    def renumbered(self, place: Ints) -> "Rule | None":
        """A local rule for a subset of the points, in which each row stands at `place[row]`."""
        return None


class Holds(Rule):
    """Any single condition.

    Labels do not settle helper variables, so one that has some is judged by `definition`.
    """

    relaxable = counting = True

    def __init__(self, node: Node, definition: Any = None) -> None:
        self.node, self.definition, self.approximate = node, definition, definition is None
        for trait in "local", "anonymous", "named", "linear", "tracked":
            setattr(self, trait, getattr(node, trait))
        self.lazy = node.lazy or not node.linear

    @property
    def expression(self) -> Node | None:
        return None if self.definition else self.node

    @cached_property
    def rows(self) -> Ints:
        return self.node.rows

    def broken(self, labels: Ints) -> Ints | None:
        return self.definition(labels) if self.definition else super().broken(labels)

    def clauses(self, formula: Any, unless: Sequence[int]) -> None:
        formula.require(self.node, unless)


class Rules(Rule):
    """A conjunction, which is a rule too. It never changes: `a + b` makes a new one."""

    relaxable = True

    def __init__(self, *members: Rule) -> None:
        flat: list[Rule] = []
        for rule in members:
            flat += rule.members if isinstance(rule, Rules) else [rule]
        self.members: tuple[Rule, ...] = tuple(flat)
        self.local = self.lowered = self.anonymous = self.binary = self.linear = True
        least, most = Rule.counts
        for rule in members:  # a conjunction among them has the traits of its own members
            self.local &= rule.local
            self.lowered &= rule.lowered
            self.anonymous &= rule.anonymous
            self.binary &= rule.binary
            self.linear &= rule.linear
            self.lazy |= rule.lazy
            self.counting |= rule.counting
            self.adjacency += rule.adjacency
            least, most = max(least, rule.counts[0]), min(most, rule.counts[1])
        self.named = frozenset().union(*[rule.named for rule in members if rule.named])
        self.counts, self._forms = (least, most), dict[int, Forms]()

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def parameters(self) -> tuple[Any, ...]:
        return self.members

    @property
    def spatial(self) -> bool:
        """Whether some rule limits distances, or keeps clusters connected."""
        return bool(self.adjacency or self.fast.lower(1).far)

    @property
    def tracked(self) -> bool:  # type: ignore[override]
        return all(rule.tracked for rule in self)

    @cached_property
    def expression(self) -> Node:
        return all_of(*self.members)

    @cached_property
    def rows(self) -> Ints:
        return _joined(rule.rows for rule in self)

    @cached_property
    def contradictory(self) -> bool:
        """Whether one member is the negation of some others."""
        denied = (rule.denies for rule in self if rule.denies is not None)
        return any(all(part in self.members for part in each.conjuncts()) for each in denied)

    def broken(self, labels: Ints) -> Ints | None:
        found = []
        for rule in self.batched:
            clock.check()
            if (rows := rule.broken(labels)) is not None:
                found.append(rows)
        return _joined(found) if found else None

    def hold(self, labels: Ints) -> bool:
        """Whether `labels` obeys them all. This stops at the first that is broken."""
        return all(rule.broken(labels) is None for rule in self.batched)

    def clauses(self, formula: Any, unless: Sequence[int]) -> None:
        for rule in self.batched:
            formula.state(rule, unless)

    @cached_property
    def batched(self) -> list[Rule]:
        """The same in fewer rules, since thousands of small ones are slow to lay out."""
        kinds = defaultdict(list)
        for rule in self:
            kinds[type(rule) if rule.joinable else None].append(rule)
        alone = kinds.pop(None, [])
        return alone + [kind.joined(rules) for kind, rules in kinds.items() if kind]

    def lower(self, k: int) -> Forms:
        if k not in self._forms:
            self._forms[k] = Forms.of_all(rule.lower(k) for rule in self)
        return self._forms[k]

    def conjuncts(self) -> Sequence[Rule]:
        return self.members

    @cached_property
    def fast(self) -> "Rules":
        """The members that are lowered in full."""
        return self if self.lowered else Rules(*(rule for rule in self if rule.lowered))

    @cached_property
    def checked(self) -> "Rules":
        """The other members."""
        return Rules(*(rule for rule in self if not rule.lowered))

    def tightened(self, labels: Ints) -> "Rules":
        """Each member that can be tightened is; the others stay as they are."""
        found = ((rule, None if rule.lowered else rule.tightened(labels)) for rule in self)
        return Rules(*(rule if tighter is None else tighter for rule, tighter in found))

    def given(self, out: Ints) -> "Rules":
        return Rules(*(rule.given(out) for rule in self))

    def renumbered(self, place: Ints) -> Rule | None:
        known = [new for rule in self if (new := rule.renumbered(place)) is not None]
        return Rules(*known) if len(known) == len(self) else None


class Negation(Rule):
    """The base for a rule that says: this other one fails."""

    def __init__(self, rule: Any) -> None:
        self.rule, self.anonymous, self.named = rule, rule.anonymous, rule.named
        self.tracked = rule.tracked

    def parameters(self) -> tuple[Any, ...]:
        return (self.rule,)

    @cached_property
    def expression(self) -> Node | None:
        return None if self.rule.expression is None else negation(self.rule.expression)

    def broken(self, labels: Ints) -> Ints | None:
        return self.rows if self.rule.broken(labels) is None else None

    def negation(self) -> Rule:
        return self.rule


def annealable(rule: Rule) -> bool:
    """Whether annealing can keep a rule: by its moves, or by a penalty."""
    return rule.lowered or rule.tracked or bool(rule.adjacency)


def _joined(lists: Iterable[Ints]) -> Ints:
    return ints(np.concatenate([ints([]), *lists]))


def any_rows(rows: Ints) -> Ints | None:
    """What `broken` returns, for a rule whose every fault has rows."""
    return rows.ravel() if len(rows) else None
