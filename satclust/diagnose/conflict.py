"""Shrink an infeasible model to a minimal set of the user's own constraints."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from satclust import clock
from satclust.constraints.barred import Barred
from satclust.constraints.links import CannotLink, MustLink
from satclust.constraints.statement import Statement
from satclust.data.points import Data
from satclust.diagnose.explain import explain
from satclust.effort import Effort
from satclust.engine.search import Search
from satclust.errors import TooLargeError
from satclust.expressions.node import Axis
from satclust.graph.sparse import components
from satclust.modelling.arguments import Pairs
from satclust.modelling.constraint import Constraint, within
from satclust.native import Ints, pairs
from satclust.result import Conflict
from satclust.rules.base import Refuted
from satclust.rules.links import Together, links_among

_MANY = 200
_FEW_POINTS = 30  # whose entries are tested one by one


def parts_within(
    constraints: Sequence[Constraint], data: Data, rows: Ints | None
) -> list[Constraint]:
    """The smallest citable pieces of the constraints that bear on `rows` (None: on any row)."""
    inside = np.full(data.n, rows is None)
    inside[[] if rows is None else rows] = True
    found = []
    for constraint in constraints:
        for part in constraint.parts(data, inside):
            clock.check()
            found.append(part)
    return found


def find_conflict(
    search: Search, statement: Statement, refuted: Refuted, *assumed: Constraint
) -> Conflict:
    """Drop whatever is not needed for the model to be infeasible, for as long as time allows.

    The `assumed` constraints hold throughout, and are not cited.
    """
    whole, told = _Shrinking(search, statement, assumed, statement.hard, refuted), None
    seconds = max(clock.left() - 0.2, clock.left() / 2)
    with suppress(clock.OutOfTime, TooLargeError), clock.limit(seconds):
        whole.run()
        told = _by_points(whole)
    cited = [*whole.needed, *whole.untested]
    if bars := [each for each in cited if isinstance(each, Barred)]:
        with clock.suspended():
            cited = [each for each in cited if not isinstance(each, Barred)]
            cited += parts_within(bars, search.data, whole.refuted.involved())
    return explain(statement, cited, not (whole.untested or bars), whole.refuted, told)


@dataclass
class _Shrinking:
    """The `needed` and the `untested` constraints are `refuted` at every step.

    Each refutation names the points that it used, which usually drops nearly everything at once.
    """

    search: Search
    statement: Statement
    assumed: Sequence[Constraint]
    untested: list[Constraint]
    refuted: Refuted
    needed: list[Constraint] = field(default_factory=list)

    def refutation(
        self, constraints: list[Constraint], effort: Effort | None = None
    ) -> Refuted | None:
        query = self.statement.of_only([*self.assumed, *constraints]).query
        return self.search.ask(replace(query, effort=effort)).refutation

    def _parts(self, constraints: list[Constraint], refuted: Refuted) -> list[Constraint]:
        """Many bars stay in one piece, since nearly all of them are needed."""
        data, rows, found = self.search.data, refuted.involved(), list[Constraint]()
        for each in constraints:
            if isinstance(each, Barred):
                each = each if rows is None else each.among(np.isin(np.arange(data.n), rows))
                found += [each] if len(each.cells) > _MANY else parts_within([each], data, rows)
        others = [each for each in constraints if not isinstance(each, Barred)]
        return parts_within(others, data, rows) + found

    def run(self) -> None:
        self.untested, batch = self._parts(self.untested, self.refuted), 1
        if len(self.untested) > _MANY:  # each test of a link is quick once few other rules are left
            self.untested.sort(key=lambda part: isinstance(part, MustLink | CannotLink))
        while untested := self.untested:
            if smaller := self.refutation(self.needed + untested[batch:]):
                self.untested = self._parts(untested[batch:], smaller)
                self.refuted, batch = smaller, 2 * batch
            elif batch > 1:
                batch = max(1, min(batch, len(untested)) // 2)
            else:
                kept = [*self.assumed, *self.needed]
                alike = _interchangeable(self.statement, kept + untested, len(kept))[len(kept) :]
                marked = list(zip(untested, alike, strict=True))
                self.needed += [part for part, same in marked if same]
                self.untested = [part for part, same in marked if not same]
        self.refuted = self.refutation(self.needed) or self.refuted


def _by_points(whole: _Shrinking) -> list[Constraint] | None:
    """The conflict with each condition for all points cut down to the few points at fault.

    Those are sought among the points that the other rules name, and then among their partners.
    """
    vectors: Any = [each for each in whole.needed if each._axis is Axis.POINTS]
    others, data = [x for x in whole.needed if x._axis is not Axis.POINTS], whole.search.data
    if not vectors or any(isinstance(each, Barred) for each in others):
        return None
    rows = np.unique(whole.statement.encoded([*whole.assumed, *others]).rules().rows)
    listed = [x.rows(data) for each in vectors for x in within(each) if isinstance(x, Pairs)]
    ends, tried = np.concatenate([pairs(), *listed]), 0
    while tried < len(rows) <= _FEW_POINTS:
        entries = [each[data.name(row)] for each in vectors for row in rows.tolist()]
        if refuted := whole.refutation(others + entries, Effort(3)):
            assumed = [*whole.assumed, *others]
            narrow = _Shrinking(whole.search, whole.statement, assumed, entries, refuted)
            narrow.run()
            return others + narrow.needed
        tried, rows = len(rows), np.union1d(rows, ends[np.isin(ends[:, 0], rows), 1])
    return None


def _interchangeable(statement: Statement, parts: list[Constraint], at: int) -> list[bool]:
    """Marks the parts whose removal has the same effect as that of `parts[at]`.

    Two links in series, at a point that nothing else mentions, stand or fall together. So a
    chain of any length costs one test.
    """
    only = [index == at for index in range(len(parts))]
    if len(parts) < 4 or statement.data.outliers:
        return only
    rules = statement.encoded(parts).rules()
    if len(links_among(rules)) < len(rules):
        return only
    # Two colours carry across any link.
    alternate = statement.n_labels == 2 and len(rules.lower(1).splits) > 1
    meetings, mentions = defaultdict(list), np.bincount(rules.rows)
    for index, part in enumerate(parts):
        own = statement.encoded([part]).rules()
        if len(own.rows) == 2 and (alternate or isinstance(own.members[0], Together)):
            for row in own.rows.tolist():
                meetings[row].append(index)
    series = [met for row, met in meetings.items() if len(met) == mentions[row] == 2]
    chain = components(len(parts), pairs(series))
    return (chain == chain[at]).tolist()
