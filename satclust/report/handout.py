"""What is handed out: the clusters' members, their measures and limits, and what is not met."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np

from satclust.constraints.soft import Soft
from satclust.data.points import Data
from satclust.expressions.node import Axis
from satclust.files.sheets import SHEET_COLUMNS, SHEET_ROWS, Sheet
from satclust.files.table import listing
from satclust.model import Model
from satclust.modelling.constraint import Violation
from satclust.modelling.wording import reworded
from satclust.native import Ints, shared
from satclust.objectives.base import Objective
from satclust.tabulation.quantities import Quantity
from satclust.tabulation.tables import in_figures

LISTS, TOTALS, UNMET, SUMMARY = "lists", "totals", "not met", "summary"
_LIMIT_ON_EACH = re.compile(
    "(in each cluster|for each point), (?P<measure>.+) must be (?P<range>.+)"
)
_LIST_COLUMNS = 60  # with more clusters than this, each has a row and not a column


class Unmet(NamedTuple):
    """A rule or a wish that the labels do not meet. `who` is empty if it is nobody's own."""

    who: str
    cluster: int | str | None
    kind: str
    what: str


def violation_in_words(violation: Violation, data: Data) -> str:
    """What the rule asks and what the labels do, with the measure named once."""
    rule, found = violation.constraint, violation.message or "it is broken"
    if rule is None:
        return found
    rule = rule.constraint if isinstance(rule, Soft) else rule
    asked = rule.describe(data)
    limit = _LIMIT_ON_EACH.fullmatch(asked)
    if limit and f", {limit['measure']} is " in found:
        return f"{found}, but should be {limit['range']}"
    return f"{reworded(asked, 'must', 'should')}, but {found}"


class Handout:
    """Some labels as people read them. `names` are what the points are called, if not their ids."""

    def __init__(
        self,
        model: Model,
        labels: Any,
        objective: Objective | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.model, self.data, self.tables = model, model.data, model._tables(labels, objective)
        self.labels: Ints = self.tables.labels
        self.names = names or [str(self.data.name(row)) for row in range(self.data.n)]

    @cached_property
    def lists(self) -> dict[str, list[str]]:
        """The members of each cluster that has some, in the table's order, and any outliers."""
        order = np.argsort(self.labels, kind="stable")
        used, starts = np.unique(self.labels[order], return_index=True)
        members = zip(used.tolist(), np.split(order, starts[1:]), strict=True)
        return {
            self._title(cluster): [self.names[row] for row in rows.tolist()]
            for cluster, rows in sorted(members, key=lambda each: each[0] < 0)
        }

    def _title(self, cluster: int) -> str:
        return "no cluster" if cluster < 0 else self.data.cluster_title(cluster)

    def _where(self, row: int) -> int | str | None:
        return self.data.cluster_name(self.labels[row]) if self.labels[row] >= 0 else None

    def unmet(self) -> Iterator[Unmet]:
        """Broken rules, pairs that were to be apart, and then wishes: the worst off first."""
        wanted = [(each, each.senses - {0}) for each in self.tables.quantities]
        one_way = [(each, min(senses)) for each, senses in wanted if len(senses) == 1]
        found = [self._broken_rules()]
        if any(quantity.axis is Axis.POINTS for quantity, _ in one_way):
            left_out = np.flatnonzero(self.labels < 0).tolist()
            found.append(Unmet(self.names[row], None, "a place", "is left out") for row in left_out)
        for quantity, sense in sorted(one_way, key=lambda each: each[1]):
            if quantity.measure.operation in ("mates", "within"):
                found.append(self._pairs(quantity, sense))
            elif quantity.measure.operation == "chosen":
                found.append(self._choices(quantity, sense))
        return chain(*found)

    def _broken_rules(self) -> Iterator[Unmet]:
        for each in self.tables.statement.violations(self.labels):
            kind = "rule" if each.hard else f"soft rule, of weight {each.weight:g}"
            own = 0 < len(each.rows) <= 2
            who, where = (
                (self.names[each.rows[0]], self._where(each.rows[0])) if own else ("", None)
            )
            yield Unmet(who, where, kind, violation_in_words(each, self.data))

    def _pairs(self, quantity: Quantity, sense: int) -> Iterator[Unmet]:
        listed = quantity.measure.operands[0]
        ends, kind = listed.rows(self.data), listed.title or "pairs"
        together, wished = shared(self.labels, ends), sense * listed.scores > 0
        asked = np.bincount(ends[wished, 0], minlength=self.data.n)
        met = np.bincount(ends[wished & together, 0], minlength=self.data.n)
        for a, b in ends[together & (sense * listed.scores < 0)].tolist():
            yield Unmet(self.names[a], self._where(a), kind, f"is with {self.names[b]}")
        missed = ends[wished & ~together]
        missed = missed[np.lexsort([missed[:, 0], met[missed[:, 0]]])].tolist()
        for a, own in groupby(missed, key=lambda pair: pair[0]):
            others = [f"{self.names[b]} ({self._title(self.labels[b])})" for _, b in own]
            what = f"{met[a]} of {asked[a]} met; not with {listing(others)}"
            yield Unmet(self.names[a], self._where(a), kind, what)

    def _choices(self, quantity: Quantity, sense: int) -> Iterator[Unmet]:
        given = quantity.measure.operands[0].by_row(self.data)
        merit = np.where(np.isfinite(given), sense * given, -np.inf)
        own, best = merit[np.arange(self.data.n), self.labels], merit.argmax(axis=1)
        rows = np.flatnonzero((own < merit.max(axis=1)) & (self.labels >= 0))
        for row in rows[np.argsort(own[rows], kind="stable")].tolist():
            got, most = (in_figures(given[row, x]) for x in (self.labels[row], best[row]))
            what = f"has {got}, and would have {most} in {self._title(best[row])}"
            yield Unmet(self.names[row], self._where(row), quantity.heading, what)

    def sheets(self) -> dict[str, Sheet]:
        """Each is made only as it is written."""
        return {LISTS: self._list_rows(), TOTALS: self._total_rows(), UNMET: self._unmet_rows()}

    def _list_rows(self) -> Iterator[Sequence[Any]]:
        if len(self.lists) <= _LIST_COLUMNS or max(map(len, self.lists.values())) >= SHEET_COLUMNS:
            yield list(self.lists)
            yield from zip_longest(*self.lists.values())
        else:
            yield "cluster", "members"
            yield from ([title, *members] for title, members in self.lists.items())

    def _total_rows(self) -> Iterator[Sequence[Any]]:
        columns = self.tables.columns(Axis.CLUSTERS)
        yield ["cluster", *columns]
        names = map(self.data.cluster_name, self.tables.clusters.tolist())
        rounded = (np.where(np.abs(x) < 1, x, x.round(4)).tolist() for x in columns.values())
        yield from zip(names, *rounded, strict=True)

    def _unmet_rows(self) -> Iterator[Sequence[Any]]:
        yield "who", "cluster", "not met", "how"
        unmet = self.unmet()
        yield from islice(unmet, SHEET_ROWS - 2)
        if left := sum(1 for _ in unmet):
            yield [f"and {left:,} more"]
