"""A limit on the distance from the members of a cluster to the best centre among them."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np

from satclust import clock
from satclust.constraints.base import Constraint, Violation, require_amount
from satclust.constraints.distances import DistanceLimit
from satclust.constraints.encoder import Encoder
from satclust.data import extent
from satclust.data.metrics import Metric
from satclust.data.points import Data, Dims
from satclust.data.space import Space
from satclust.data.tolerance import widened
from satclust.effort import Effort, GaveUp
from satclust.graph.covering import cover_by_swaps, cover_exactly
from satclust.native import Bools, Floats, Ints, ints, pairs
from satclust.rules.base import Refuted, Rule, Rules, any_rows
from satclust.rules.clauses import SAME, Atom, Clauses
from satclust.rules.diameter import DistanceMeasure
from satclust.rules.formula import Formula
from satclust.rules.measure import Measure
from satclust.rules.membership import Assigned, Excluded
from satclust.rules.sizes import ClusterCount

_FEW = 60  # points up to which the clauses are stated in full from the start
_MAX_TABLE = 20_000_000  # points times centres


@dataclass(frozen=True, repr=False)
class MaxRadius(DistanceLimit):
    """Every cluster has a member within `limit` of all its members."""

    limit: float
    _: KW_ONLY
    dims: Dims = None
    metric: Metric | None = None
    symmetric = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_amount("the limit of MaxRadius", self.limit)

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        for rows in extent.clusters(labels):
            (distance, centre, row), _ = best_centre(self.space(data), rows)
            if distance > widened(self._at_most(data, self.limit)):
                where = f"{distance:.10g} from {data.name(row)!r}{self._where(data)}"
                message = (
                    f"the best centre of cluster {labels[row]}, {data.name(centre)!r}, is {where}"
                )
                yield Violation(self, (centre, row), message)

    def encode(self, enc: Encoder) -> None:
        enc.add_rule(RadiusLimit(Radius(self.space(enc.data)), self._at_most(enc.data, self.limit)))

    def describe(self, data: Data) -> str:
        return (
            f"each cluster needs a member within {self.limit:.10g} of the rest{self._where(data)}"
        )

    def with_limit(self, limit: float, cluster: int | None) -> Constraint:
        return replace(self, limit=limit)


def best_centre(space: Space, rows: Ints) -> tuple[extent.Pair, Ints]:
    """The member whose farthest member is nearest, with that one; and outer members as proof.

    Each outer member found gives every row a lower bound, so few rows are measured in full.
    """
    if len(rows) == 1:
        return extent.Pair(0.0, int(rows[0]), int(rows[0])), rows
    bound, outer, best = np.zeros(len(rows)), [], None
    while best is None or bound.min() < best.distance:
        clock.check()
        centre = int(rows[at := bound.argmin()])
        distances = space.block(ints([centre]), rows)[0]
        found = extent.Pair(float(distances.max()), centre, int(rows[distances.argmax()]))
        best = found if best is None else min(best, found)
        outer.append(found.b)
        bound = np.maximum(bound, space.block(ints(outer[-1:]), rows)[0])
        bound[at] = found.distance
    return best, np.unique(outer)


class Uncovered(Refuted):
    """Too few centres reach these rows, wherever they stand."""


@dataclass(frozen=True)
class Radius(DistanceMeasure):
    """The largest radius of any cluster. `clients` is the rows that have proved hard to reach."""

    space: Space
    clients: set[int] = field(default_factory=set, compare=False)

    def value(self, labels: Ints) -> float:
        return max(best_centre(self.space, rows)[0].distance for rows in extent.clusters(labels))

    def at_most(self, limit: float) -> Rules:
        return Rules(RadiusLimit(self, limit))

    def floor(self, least: int, most: int) -> tuple[float, Ints | None]:
        return 0.0, None

    def next_above(self, limit: float, refuted: Refuted) -> float:
        everyone, found = ints(np.arange(self.space.n)), np.inf
        for row in refuted.rows if isinstance(refuted, Uncovered) else everyone:
            clock.check()
            distances = self.space.block(ints([row]), everyone)
            found = min(found, distances[distances > widened(limit)].min(initial=np.inf))
        return float(found)

    def between(self, low: float, high: float) -> float:
        return super().between(max(low, high / 4) if high < np.inf else low, high)


class RadiusLimit(Rule):
    """The rule behind `MaxRadius`. On its own it is a covering problem, which it solves as one."""

    anonymous = True

    def __init__(self, radius: Radius, limit: float) -> None:
        self.radius, self.space, self.cutoff = radius, radius.space, widened(limit)

    def measure(self) -> Measure:
        return self.radius

    def _reach(self, rows: Ints) -> Bools:
        """For each of `rows`, the points that are near enough to be its centre."""
        everyone = ints(np.arange(self.space.n))
        return np.array([self.space.block(ints([row]), everyone)[0] <= self.cutoff for row in rows])

    def _too_wide(self, labels: Ints) -> Iterator[Ints]:
        """For each cluster with no centre, some members that no one member reaches."""
        for rows in extent.clusters(labels):
            pair, outer = best_centre(self.space, rows)
            if pair.distance > self.cutoff:
                yield outer

    def broken(self, labels: Ints) -> Ints | None:
        return any_rows(np.concatenate([ints([]), *self._too_wide(labels)]))

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        """A variable for each row and colour says that the row is that colour's centre."""
        formula.require_few_pairs()
        everyone = ints(np.arange(self.space.n))
        member = formula.member[formula.nodes(everyone)]
        centre = formula.cnf.new_variables(member.size).reshape(member.shape)
        formula.either(-centre, member)
        for row in everyone:
            far = ~self._reach(everyone[[row]])[0]
            formula.cnf.make_room(int(far.sum()) * formula.k)
            formula.either(-centre[row], -member[far])
        empty = [formula.empty(colour) for colour in range(formula.k)]
        formula.add(np.column_stack([centre.T, empty]), unless)

    def cuts(self, labels: Ints, k: int) -> Rules:
        """If some outer members stay together, a point that reaches them all must join them."""
        found = []
        for first, *others in self._too_wide(labels) if self.space.n > _FEW else ():
            centres = np.flatnonzero(self._reach(ints([first, *others])).all(axis=0))
            atoms = [Atom(SAME, first, row) for row in (*others, *centres)]
            signs = np.where(np.arange(len(atoms)) < len(others), -1, 1)
            found.append(Clauses([(signs * np.arange(1, len(atoms) + 1)).tolist()], atoms))
        return Rules(*found)

    def tightened(self, labels: Ints) -> Rules | None:
        centres = ints([best_centre(self.space, rows)[0].a for rows in extent.clusters(labels)])
        return self._around(centres, labels[centres])

    def _around(self, centres: Ints, clusters: Ints) -> Rules | None:
        """Rules that give these clusters these centres, and allow no others."""
        if len(centres) * self.space.n > _MAX_TABLE:
            return None
        at, rows = np.nonzero(~self._reach(centres))
        pins, bans = np.column_stack([centres, clusters]), np.column_stack([rows, clusters[at]])
        return Rules(Assigned(pairs(pins)), Excluded(pairs(bans)), ClusterCount(most=len(centres)))

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        """Cover a few hard rows, and add those that are left out (Chen and Chen, 2009)."""
        if most >= self.space.n or self.cutoff < 0:
            return None
        clients, everyone = self.radius.clients, ints(np.arange(self.space.n))
        clients.update(self.space.farthest_first(most + 1).tolist())
        centres: list[int] = []
        programmes = int(2 * effort.level) if effort.proofs else 0  # they are dear, so counted
        while True:
            reach = self._reach(rows := ints(sorted(clients)))
            found = cover_by_swaps(reach, centres, most, effort)
            if found is None and (programmes := programmes - 1) < 0:
                raise GaveUp
            if not (found := found or cover_exactly(reach, most, effort)):
                reason = f"Yet no {most:,} points reach all of {len(rows):,} that lie far apart."
                raise Uncovered(rows, reason, suspects=ints([]))
            centres = self._recentred(found) or found
            gap = self._from(centres).min(axis=0)
            covered = gap.max() <= self.cutoff
            for _ in range(least - len(centres) if covered else max(most, len(clients) // 8)):
                gap[centres] = -1
                row = int(gap.argmax())
                if covered:
                    centres.append(row)
                elif gap[row] > self.cutoff:
                    clients.add(row)
                gap = np.minimum(gap, self.space.block(ints([row]), everyone)[0])
            if covered:
                return self._around(ints(centres), ints(range(len(centres))))

    def _recentred(self, centres: list[int]) -> list[int] | None:
        """Move each centre to the middle of its nearest points, if that ends in a full cover."""
        last = np.inf
        while (radius := (table := self._from(centres)).min(axis=0).max()) > self.cutoff:
            if radius >= last:
                return None
            cells, last = extent.clusters(ints(table.argmin(axis=0))), radius
            centres = [best_centre(self.space, rows)[0].a for rows in cells]
        return centres

    def _from(self, centres: list[int]) -> Floats:
        everyone = ints(np.arange(self.space.n))
        return np.array([self.space.block(ints([row]), everyone)[0] for row in centres])
