"""Rules about other rules: enough of them hold, or one does not."""

from collections.abc import Sequence

import numpy as np

from satclust.native import Ints, ints
from satclust.rules.base import Rule, Rules
from satclust.rules.clauses import MEMBER, SAME, Atom, Clauses
from satclust.rules.formula import Formula
from satclust.sat.counting import at_most


class _Composite(Rule):
    """It has the traits that all its members have."""

    relaxable = True

    def __init__(self, *members: Rule) -> None:
        self._all = every = Rules(*members)
        self.local, self.lazy = every.local, every.lazy
        self.anonymous, self.named = every.anonymous, every.named

    @property
    def rows(self) -> Ints:
        return self._all.rows


class Enough(_Composite):
    """At least `count` of the `options` hold."""

    def __init__(self, count: int, options: Sequence[Rule]) -> None:
        super().__init__(*options)
        self.count, self.options = count, options

    def broken(self, labels: Ints) -> Ints | None:
        faults = [rows for option in self.options if (rows := option.broken(labels)) is not None]
        enough = len(self.options) - len(faults) >= self.count
        return None if enough else ints(np.concatenate([[], *faults]))

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        switches = ints([formula.switch(option) for option in self.options])
        formula.narrow = False
        for excuse in unless:  # so that an option is in force only where it is needed
            formula.either(-switches, ints([-excuse]))
        if self.count == 1:
            formula.add(switches[None], unless)
        else:
            at_most(
                formula.cnf,
                -switches,
                np.ones(len(switches)),
                len(switches) - self.count,
                [*unless],
            )

    def tightened(self, labels: Ints) -> Rules | None:
        holding = [option for option in self.options if option.broken(labels) is None]
        return Rules(*holding[: max(self.count, 0)]).tightened(labels)

    def negation(self) -> Rule:
        return Enough(len(self.options) - self.count + 1, [negated(each) for each in self.options])


class _Denied(_Composite):
    """The negation of a rule that has none of its own. Each cut rules out one labelling."""

    def __init__(self, rule: Rule) -> None:
        super().__init__(rule)
        self.rule, self.lazy = rule, True

    def broken(self, labels: Ints) -> Ints | None:
        return self.rows if self.rule.broken(labels) is None else None

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.narrow = False

    def cuts(self, labels: Ints, k: int) -> Rules:
        rows = np.unique(self.rows) if self.local else np.arange(len(labels))
        if not self._all.symmetric:
            atoms = [Atom(MEMBER, row, int(labels[row])) for row in rows.tolist()]
            return Rules(Clauses([list(range(-1, -len(atoms) - 1, -1))], atoms))
        # Some row leaves the first of its cluster, or two such first rows come together.
        _, first, cluster = np.unique(labels[rows], return_index=True, return_inverse=True)
        leaders = rows[first].tolist()
        pairs = zip(rows.tolist(), rows[first][cluster].tolist(), strict=True)
        joined = [Atom(SAME, a, b) for a, b in pairs if a != b]
        parted = [Atom(SAME, a, b) for at, a in enumerate(leaders) for b in leaders[:at]]
        signs = np.repeat([-1, 1], [len(joined), len(parted)])
        return Rules(Clauses([(signs * np.arange(1, len(signs) + 1)).tolist()], joined + parted))

    def negation(self) -> Rule:
        return self.rule


def negated(rule: Rule) -> Rule:
    """A rule that holds exactly when this one does not."""
    if isinstance(rule, Rules):
        members = [negated(each) for each in rule]
        return members[0] if len(members) == 1 else Enough(1, members)
    own = rule.negation()
    return _Denied(rule) if own is None else own
