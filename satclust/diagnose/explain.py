"""Put a conflict into plain sentences."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from satclust import clock
from satclust.constraints.barred import Barred
from satclust.constraints.membership import NotInCluster
from satclust.constraints.statement import Statement
from satclust.data.points import Data
from satclust.engine.refutation import Uncolourable
from satclust.errors import counted
from satclust.modelling.constraint import Constraint
from satclust.native import Ints, pairs
from satclust.result import Conflict
from satclust.rules.base import Refuted
from satclust.rules.separation import SeparationLimit
from satclust.tolerance import narrowed

_SHOWN, _FEW_OF_A_KIND = 12, 3


def explain(
    statement: Statement,
    constraints: list[Constraint],
    minimal: bool,
    refuted: Refuted,
    told: list[Constraint] | None = None,
) -> Conflict:
    """The conflict, as its constraints and then the argument that `refuted` makes.

    It is `told` by parts of those constraints, if they are known to be enough.
    """
    data, told = statement.data, constraints if told is None else told
    subject = "This rule cannot" if len(told) == 1 else f"These {len(told):,} rules cannot all"
    rules, reasons = by_kind(told, data), []
    together = apart = pairs()
    if isinstance(refuted, Uncolourable) and minimal:
        with suppress(clock.OutOfTime):
            argument = _Argument(refuted)
            reasons += argument.sentences()
            together, apart = argument.joins, argument.apart
    reasons += _counting(statement.of_only(constraints)) if minimal else []
    if refuted.reason:
        reasons.append(refuted.reason)
    if not reasons:
        reasons.append("No way of placing the points meets all that.")
    reasons += _bars(statement, constraints)
    if not minimal:
        reasons.append("Some of these rules may play no part in that.")
    lines = [f"{subject} hold{_with_clusters(statement)}{_with_outliers(data)}:"]
    lines += [f"  {words} [{code}]" for words, code in rules]
    in_words = tuple(words for words, _ in rules), tuple(reasons)
    named = _named(data, together), _named(data, apart)
    return Conflict(constraints, minimal, "\n".join(lines + reasons), *named, *in_words)


def _bars(statement: Statement, cited: Sequence[Constraint]) -> list[str]:
    """A sentence, if some cited rule is one that nobody wrote."""
    data, bars = statement.data, [x.cells for x in statement.constraints if isinstance(x, Barred)]
    first = next((each for each in cited if isinstance(each, NotInCluster)), None)
    if first is None or not bars:
        return []
    if not (bars[0] == (data.row(first.point), data.cluster(first.cluster))).all(axis=1).any():
        return []
    where = f"{data.called(data.row(first.point))} and {data.cluster_words(first.cluster)}"
    return [f"A choice is barred where the table has no number, as for {where}."]


def by_kind(constraints: Sequence[Constraint], data: Data) -> list[tuple[str, str]]:
    """Each constraint in words and in code. Of many, those of one kind are summed up."""
    if len(constraints) <= _SHOWN:
        return [(each.describe(data), repr(each)) for each in constraints]
    kinds = defaultdict(list)
    for each in constraints:
        kinds[type(each).__name__].append(each)
    found = []
    for kind, own in kinds.items():
        if len(own) <= _FEW_OF_A_KIND:
            found += by_kind(own, data)
        else:
            summary = f"{len(own):,} rules like this one: {own[0].describe(data)}"
            found.append((summary, kind))
    return found


def _counting(statement: Statement) -> list[str]:
    """Why the rules allow fewer numbers of clusters than the model does."""
    least, most = statement.counts
    binding = (r for r in statement.rules if r.counts[0] > least or r.counts[1] < most)
    return [rule.why_counts for rule in binding if rule.why_counts]


def _with_outliers(data: Data) -> str:
    return f", even leaving out {counted(data.outliers, 'point')}" if data.outliers else ""


def _with_clusters(statement: Statement) -> str:
    least, most = statement.counts
    if least == most:
        return f" with {most} clusters" if most > 1 else f" with {most} cluster"
    if most < statement.data.n:
        return f" with {least} to {most} clusters"
    return f" with {least} clusters or more" if least > 1 else ""


def _named(data: Data, edges: Ints) -> tuple[tuple[Hashable, Hashable], ...]:
    return tuple((data.name(a), data.name(b)) for a, b in edges.tolist())


class _Argument:
    """Reads the shape of a refutation: a chain, an odd cycle, a clique, or none of these."""

    def __init__(self, refuted: Uncolourable) -> None:
        self.problem, self.groups, self.data = refuted.problem, refuted.groups, refuted.problem.data
        self.splits = refuted.splits()
        self.terminals, self.joins = refuted.joins()
        self.apart = np.concatenate([splits.ends for splits in self.splits])

    def sentences(self) -> list[str]:
        of, k, count = self.problem.groups.of, self.problem.k, len(self.groups)
        lines = self._chains() + self._distances()
        own = [self.terminals[of[self.terminals] == group] for group in self.groups[: _SHOWN + 1]]
        leads = [rows[0] for rows in own if len(rows)]
        unnamed = self.groups[len(leads) if count > _SHOWN else count :]
        names = self.data.listed([*leads, *self.problem.groups.first[unnamed]], _SHOWN)
        if spare := self.problem.spare:
            return [
                *lines,
                f"So of the {count:,} points {names}, more than {spare:,} would be outliers.",
            ]
        if self.problem.rules.named or not len(self.apart):
            if not len(self.terminals):
                return lines
            who = f"one of {names}" if count > 1 else names
            return [*lines, f"That leaves no cluster for {who}."]
        if count == 1:
            a, b = map(self.data.called, self.apart[0])
            if a == b:
                return [f"{a} cannot be apart from itself."]
            return [*lines, f"So {a} and {b} must be both together and apart."]
        if len(self.apart) == count * (count - 1) // 2:
            must = "must all" if count > 2 else "must"
            return [*lines, f"So {names} {must} be apart, which takes {count} clusters."]
        if k == 2 and len(self.apart) == count:
            return [
                *lines,
                f"So around the cycle {names}, each must be apart from the next.",
                f"Two clusters cannot alternate around a cycle of odd length {count:,}.",
            ]
        return [
            *lines,
            f"The {count:,} points {names} cannot be shared among {k} clusters under these rules.",
        ]

    def _chains(self) -> list[str]:
        paths: list[list[int]] = []
        for a, b in self.joins.tolist():
            if not paths or paths[-1][-1] != a:
                paths.append([a])
            paths[-1].append(b)
        lines = [self._chain(path) for path in paths[:_SHOWN]]
        return [line for line in lines if line]

    def _chain(self, path: Sequence[int]) -> str:
        steps = [self._step(a, b) for a, b in pairwise(path[: _SHOWN + 1])]
        first, last = (self.data.called(row) for row in (path[0], path[-1]))
        if len(path) == 2:
            return steps[0] and f"{first} and {last} are only{steps[0]}, so they must be together."
        walk = [
            self.data.called(row) + (step and f" ({step.strip()})")
            for row, step in zip(path[1:], steps, strict=False)
        ]
        if len(path) > _SHOWN + 1:
            walk += ["...", last]
        return f"A chain joins {first} to {last}: {' to '.join([first, *walk])}."

    def _step(self, a: int, b: int) -> str:
        """The distance that joins two rows, if it is a separation limit that does."""
        for rule in (each for each in self.problem.rules if isinstance(each, SeparationLimit)):
            if (distance := rule.space.distance(a, b)) < narrowed(rule.limit):
                return f" {distance:.6g} apart"
        return ""

    def _distances(self) -> list[str]:
        lines = []
        for ends, limit in self.splits:
            if limit is None or not len(ends):
                continue
            distances = limit.space.between(ends[:, 0], ends[:, 1])
            for at in np.argsort(distances)[:6]:
                names = self.data.listed(ends[at])
                lines.append(
                    f"{names} are {distances[at]:.6g} apart, more than {limit.cutoff:.6g}."
                )
            if len(ends) > 6:
                lines.append(f"{len(ends) - 6:,} more pairs are farther apart still.")
        return lines
