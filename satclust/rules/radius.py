"""A limit on the distance from the members of a cluster to the best centre among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from satclust.data import extent
from satclust.data.space import Space
from satclust.effort import Effort, GaveUp
from satclust.native import Bools, Floats, Ints, ints, pairs
from satclust.rules.base import Negation, Refuted, Rule, Rules, any_rows
from satclust.rules.clauses import clause
from satclust.rules.covering import cover_by_swaps, cover_exactly
from satclust.rules.diameter import DistanceThreshold
from satclust.rules.formula import Formula
from satclust.rules.frame import ClusterCount, LeftOut
from satclust.rules.links import Assigned, Excluded, Together
from satclust.rules.threshold import Threshold
from satclust.tolerance import widened

_FEW = 60  # points up to which the clauses are stated in full from the start
_MAX_TABLE = 20_000_000  # points times centres


class Uncovered(Refuted):
    """Too few centres reach these rows, wherever they stand."""


@dataclass(frozen=True)
class Radius(DistanceThreshold):
    """The largest radius of any cluster, where `spare` points may be outliers.

    `clients` is the rows that have proved hard to reach.
    """

    space: Space
    spare: int
    clients: set[int] = field(default_factory=set, compare=False)

    name = "radius"

    def value(self, labels: Ints) -> float:
        return max(extent.best_centres(self.space, labels)).distance

    def at_most(self, limit: float) -> Rules:
        return Rules(RadiusLimit(self, limit))

    def floor(self, least: int, most: int, spare: int) -> tuple[float, Ints | None]:
        return 0.0, None

    def next_above(self, limit: float, refuted: Refuted) -> float:
        rows = refuted.rows if isinstance(refuted, Uncovered) else range(self.space.n)
        tables = (self.space.from_rows([row]) for row in rows)
        return min(float(d[d > widened(limit)].min(initial=np.inf)) for d in tables)

    def between(self, low: float, high: float) -> float:
        return super().between(max(low, high / 4) if high < np.inf else low, high)


class RadiusLimit(Rule):
    """The rule behind `MaxRadius`. On its own it is a covering problem, which it solves as one."""

    anonymous = True

    def __init__(self, radius: Radius, limit: float) -> None:
        self.radius, self.space, self.cutoff = radius, radius.space, widened(limit)

    def parameters(self) -> tuple[Any, ...]:
        return self.space, self.cutoff

    def threshold(self) -> Threshold:
        return self.radius

    def reach(self, rows: Sequence[int] | Ints) -> Bools:
        """For each of `rows`, the points that are near enough to be its centre."""
        found = [self.space.from_rows([row])[0] <= self.cutoff for row in rows]
        return np.array(found).reshape(-1, self.space.n)

    def too_wide(self, labels: Ints) -> Iterator[Ints]:
        """For each cluster with no centre, some members that no one member reaches."""
        for rows in extent.clusters(labels):
            pair, outer = extent.best_centre(self.space, rows)
            if pair.distance > self.cutoff:
                yield outer

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(np.concatenate([ints([]), *self.too_wide(labels)]))

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        """A variable for each row and colour says that the row is that colour's centre."""
        formula.require_few_pairs()
        member = formula.member[formula.nodes(np.arange(self.space.n))]
        centre = formula.cnf.new_variables(member.size).reshape(member.shape)
        formula.either(-centre, member)
        for row in range(self.space.n):
            far = ~self.reach([row])[0]
            formula.cnf.make_room(int(far.sum()) * formula.k)
            formula.either(-centre[row], -member[far])
        empty = [formula.empty(colour) for colour in range(formula.k)]
        formula.add(np.column_stack([centre.T, empty]), unless)

    def negation(self) -> Rule:
        return _NoCentre(self)

    def cuts(self, labels: Ints, k: int) -> Rules:
        """If some outer members stay together, a point that reaches them all must join them."""
        found = []
        for first, *others in self.too_wide(labels) if self.space.n > _FEW else ():
            centres = np.flatnonzero(self.reach([first, *others]).all(axis=0)).tolist()
            found.append(clause(*([(first, r) for r in rows] for rows in (centres, others))))
        return Rules(*found)

    def tightened(self, labels: Ints) -> Rules | None:
        centres = [pair.a for pair in extent.best_centres(self.space, labels)]
        return self._around(centres, labels[centres])

    def _around(self, centres: list[int], clusters: Ints) -> Rules | None:
        """Rules that give these clusters these centres, and allow no others."""
        if len(centres) * self.space.n > _MAX_TABLE:
            return None
        at, rows = np.nonzero(~self.reach(centres))
        pins, bans = np.column_stack([centres, clusters]), np.column_stack([rows, clusters[at]])
        return Rules(Assigned(pairs(pins)), Excluded(pairs(bans)), ClusterCount(most=len(centres)))

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        """Cover a few hard rows, and add those that are not reached (Chen and Chen, 2009)."""
        clients, spare = self.radius.clients, self.radius.spare
        if most >= self.space.n or self.cutoff < 0:
            return None
        clients.update(self.space.farthest_first(most + spare + 1).tolist())
        centres: list[int] = []
        programmes = int(2 * effort.level) if effort.proofs else 0  # they are dear, so counted
        while True:
            reach = self.reach(rows := ints(sorted(clients)))
            found = cover_by_swaps(reach, centres, most, spare, effort)
            if found is None and (programmes := programmes - 1) < 0:
                raise GaveUp
            if found is None and (found := cover_exactly(reach, most, spare, effort)) is None:
                which = f"all but {spare:,}" if spare else "all"
                reason = f"No {most:,} points reach {which} of {len(rows):,} that lie far apart."
                raise Uncovered(rows, reason, suspects=ints([]))
            centres, gap = self._recentred(found or [0])
            if np.count_nonzero(gap > self.cutoff) <= spare:
                return self._suggestion(centres, gap, least)
            gap[rows] = -1
            for _ in range(max(most + spare // 2, len(clients) // 8)):
                if gap[row := int(gap.argmax())] > self.cutoff:
                    clients.add(row)
                    gap = np.minimum(gap, self.space.from_rows([row])[0])

    def _suggestion(self, centres: list[int], gap: Floats, least: int) -> Rules | None:
        """Rules from a cover, which gets more centres if it has too few."""
        while len(centres) < least:
            centres.append(int(np.where(np.isin(range(len(gap)), centres), -1, gap).argmax()))
            gap = np.minimum(gap, self.space.from_rows(centres[-1:])[0])
        rules = self._around(centres, np.arange(len(centres)))
        if rules is None or not self.radius.spare:
            return rules
        return rules + LeftOut(np.flatnonzero(gap > self.cutoff))

    def _recentred(self, centres: list[int]) -> tuple[list[int], Floats]:
        """Move each centre to the middle of its nearest points, if that ends in a full cover.

        Returns the centres, and each row's distance to the nearest.
        """
        last, moved, first = np.inf, centres, None
        while True:
            gap = (table := self.space.from_rows(moved)).min(axis=0)
            first = first or (centres, gap)
            radius = np.partition(gap, at := max(len(gap) - 1 - self.radius.spare, 0))[at]
            if radius <= self.cutoff or radius >= last:
                return (moved, gap) if radius <= self.cutoff else first
            cells, last = ints(np.where(gap > radius, -1, table.argmin(axis=0))), radius
            moved = [pair.a for pair in extent.best_centres(self.space, cells)]


class _NoCentre(Negation):
    """In some cluster, each member has another that it does not reach."""

    rule: RadiusLimit

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.require_few_pairs()
        member = formula.member[formula.nodes(np.arange(self.rule.space.n))]
        chosen = formula.cnf.new_variables(formula.k)
        for row, own in enumerate(member):
            formula.add(np.column_stack([-chosen, -own, member[~self.rule.reach([row])[0]].T]))
        formula.add(np.column_stack([-chosen, member.T]))
        formula.add(chosen[None], unless)

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        """Suggest two points that no one point reaches, as near each other as can be."""
        space = self.rule.space
        outer = int(space.farthest_first(2)[0])
        distances, around = space.from_rows([outer])[0], self.rule.reach([outer])[0]
        order = np.argsort(distances, kind="stable")
        for row in order[np.linspace(0, len(order) - 1, min(len(order), 50), dtype=int)]:
            if not (self.rule.reach([row])[0] & around).any():
                return Rules(Together(pairs([outer, row])))
        return None

    def tightened(self, labels: Ints) -> Rules | None:
        for outer in self.rule.too_wide(labels):
            if not self.rule.reach(outer).all(axis=0).any():
                return Rules(Together(pairs([(outer[0], row) for row in outer[1:]])))
        return None
