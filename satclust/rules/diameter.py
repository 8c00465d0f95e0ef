"""A limit on the distances within a cluster."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from satclust import thresholds
from satclust.data import extent
from satclust.data.space import Space
from satclust.effort import Effort
from satclust.expressions.conditions import every, exactly_between
from satclust.expressions.node import Interval, Node, Shape
from satclust.expressions.operators import Entry, Maximum
from satclust.measures.diameter import Diameters
from satclust.native import Floats, Ints, ints, pairs
from satclust.rules.base import Negation, Refuted, Rule, Rules, any_rows
from satclust.rules.forms import FarApart, Forms
from satclust.rules.formula import Formula
from satclust.rules.links import Assigned, Together
from satclust.rules.threshold import Threshold
from satclust.tolerance import just_below, widened


class DiameterLimit(Rule):
    """No two points of a cluster, or of that one cluster, are more than `limit` apart."""

    lowered = relaxable = anonymous = binary = True

    def __init__(self, space: Space, limit: float, cluster: int | None = None) -> None:
        self.space, self.limit, self.cluster = space, limit, cluster
        self.named = frozenset(() if cluster is None else [cluster])

    @property
    def tracked(self) -> bool:  # type: ignore[override]
        return self.space.n <= thresholds.TRACKED_DIAMETERS and self.expression.tracked

    @cached_property
    def expression(self) -> Node:
        widths = Diameters(self.space)
        own = widths if self.cluster is None else Entry(widths, self.cluster)
        return every(exactly_between(own, -np.inf, widened(self.limit)))

    def parameters(self) -> tuple[Any, ...]:
        return self.space, self.limit, self.cluster

    def broken(self, labels: Ints) -> Ints | None:
        found = extent.wide_pairs(self.space, labels, self.limit, self.cluster)
        return any_rows(pairs([(pair.a, pair.b) for pair in found]))

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        formula.require_few_pairs()
        for ends, distances in self.space.all_pairs(formula.measured):
            far = formula.measured[ends[distances > widened(self.limit)]]
            formula.apart(formula.nodes(far), self.cluster, unless)

    def lower(self, k: int) -> Forms:
        return Forms(far=(FarApart(self.space, widened(self.limit), self.cluster),))

    def negation(self) -> Rule:
        return _TooWide(self)

    def threshold(self) -> Threshold:
        return Diameter(self.space, self.cluster)


class _TooWide(Negation):
    """Some cluster, or that one, has two points more than the limit apart."""

    rule: DiameterLimit

    def clauses(self, formula: Formula, unless: Sequence[int]) -> None:
        """A variable for each row and colour says that the row is there with a far one."""
        formula.require_few_pairs()
        rows, cluster = ints(np.arange(self.rule.space.n)), self.rule.cluster
        member = formula.member[formula.nodes(rows)]
        member = member if cluster is None else member[:, cluster : cluster + 1]
        chosen = formula.cnf.new_variables(member.size).reshape(member.shape)
        formula.either(-chosen, member)
        for row in rows:
            far = self.rule.space.block(rows[[row]], rows)[0] > widened(self.rule.limit)
            formula.add(np.column_stack([-chosen[row], member[far].T]))
        formula.add(chosen.reshape(1, -1), unless)

    def _joining(self, ends: Ints) -> Rules:
        if self.rule.cluster is None:
            return Rules(Together(pairs(ends)))
        return Rules(Assigned(pairs([(row, self.rule.cluster) for row in ends])))

    def tightened(self, labels: Ints) -> Rules | None:
        rows = self.rule.broken(labels)
        return None if rows is None else self._joining(rows[:2])

    def solve_alone(self, least: int, most: int, effort: Effort) -> Rules | None:
        """Suggest a pair that is only just too far apart, since that disturbs the least."""
        space, cutoff = self.rule.space, widened(self.rule.limit)
        rows = ints(np.arange(space.n))
        widest = extent.widest_pair(space, rows, cutoff)
        if widest is None:
            raise Refuted(rows, "Yet no two points are that far apart.", suspects=ints([]))
        distances = space.block(ints([widest.a]), rows)[0]
        far = np.flatnonzero(distances > cutoff)
        nearest = far[distances[far].argmin()]
        return self._joining(ints([widest.a, nearest]))


class DistanceThreshold(Threshold):
    """A value that is one of the distances, and so is 0 or more."""

    def interval(self, shape: Shape) -> Interval:
        return 0.0, np.inf

    def below(self, value: float) -> Rules | None:
        return self.at_most(just_below(value)) if value > 0 else None

    def between(self, low: float, high: float) -> float:
        if low == 0:  # the optimum can be 0, which no geometric step would reach
            return 0.0
        return max(low, min(math.sqrt(low) * math.sqrt(high), just_below(high)))


@dataclass(frozen=True)
class Diameter(DistanceThreshold):
    """The largest diameter of any cluster, or the diameter of one."""

    space: Space
    cluster: int | None = None

    name = "diameter"

    def __post_init__(self) -> None:
        widths = Diameters(self.space)
        expression = Maximum(widths) if self.cluster is None else Entry(widths, self.cluster)
        traits = {name: getattr(expression, name) for name in ("named", "linear", "tracked")}
        vars(self).update(expression=expression, **traits)

    def value(self, labels: Ints) -> float:
        return extent.diameter(self.space, labels, self.cluster).distance

    def at_most(self, limit: float) -> Rules:
        return Rules(DiameterLimit(self.space, limit, self.cluster))

    def floor(self, least: int, most: int, spare: int) -> tuple[float, Ints | None]:
        """Of k+1 points that lie far apart, and are not outliers, two share a cluster."""
        most += spare
        if self.cluster is not None or most >= min(self.space.n, 2_500, 2e8 / self.space.n):
            return 0.0, None
        rows = self.space.farthest_first(most + 1)
        return self.next_above(-1, Refuted(rows)), rows

    def next_above(self, limit: float, refuted: Refuted) -> float:
        """The proof stands until the limit admits one of the pairs that it uses."""
        batches = self.space.all_pairs(refuted.rows)
        return min(
            (float(d[d > widened(limit)].min(initial=np.inf)) for _, d in batches), default=np.inf
        )

    def given(self, out: Ints) -> Threshold:
        return self

    def steps(self, rows: Ints) -> Floats:
        return np.unique(np.concatenate([[], *(d for _, d in self.space.all_pairs(rows))]))
