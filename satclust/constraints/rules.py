"""What constraints state, in the few forms that the engine knows. Points are rows here."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust.constraints.base import Constraint
from satclust.data.space import Space
from satclust.data.tolerance import narrowed
from satclust.native import Bools, Floats, Ints, ints, pairs


class Width(NamedTuple):
    """No two points of a cluster, or of that one cluster, are more than `limit` apart."""

    space: Space
    limit: float
    cluster: int | None = None


class Gap(NamedTuple):
    """Points less than `limit` apart share a cluster."""

    space: Space
    limit: float

    def joins(self) -> Ints:
        """Must-links with the same effect: the short edges of the spanning tree."""
        edges, lengths = self.space.tree
        return edges[: np.searchsorted(lengths, narrowed(self.limit))]


class Load(NamedTuple):
    """Every non-empty cluster, or that one cluster, has a total weight in range."""

    weights: Floats
    low: float
    high: float
    cluster: int | None = None


class Script(NamedTuple):
    """Raw clauses. Variable `1 + row * k + c` puts a row in cluster c; the rest are helpers."""

    clauses: list[list[int]]
    n: int
    k: int

    def rows(self) -> Ints:
        variables = {abs(literal) - 1 for clause in self.clauses for literal in clause}
        return ints([v // self.k for v in variables if v < self.n * self.k])


class Wish(NamedTuple):
    """Rules that may be broken, as a whole, at a cost."""

    constraint: Constraint
    rules: Rules
    weight: float


@dataclass(frozen=True, eq=False)
class Rules:
    """A conjunction. `a + b` requires both.

    Soft rules count only when there is a `budget`: the most weight that may be broken.
    """

    must: Ints = field(default_factory=pairs)
    cannot: Ints = field(default_factory=pairs)
    pins: Ints = field(default_factory=pairs)  # (row, cluster)
    bans: Ints = field(default_factory=pairs)
    widths: tuple[Width, ...] = ()
    gaps: tuple[Gap, ...] = ()
    loads: tuple[Load, ...] = ()
    scripts: tuple[Script, ...] = ()
    opaque: tuple[Constraint, ...] = ()  # those with scripts, lazy ones, and any that read k
    wishes: tuple[Wish, ...] = ()
    soft_pairs: Ints = field(default_factory=pairs)
    soft_costs: Floats = field(default_factory=lambda: np.zeros(0))  # negative for a must-link
    least: int = 1  # non-empty clusters
    most: int = 2**31
    budget: float | None = None

    def __add__(self, other: Rules) -> Rules:
        merged: dict[str, Any] = {}
        for name in _COLLECTIONS:
            a, b = getattr(self, name), getattr(other, name)
            if len(a) and len(b):
                merged[name] = a + b if isinstance(a, tuple) else np.concatenate([a, b])
            else:
                merged[name] = b if len(b) else a
        budget = self.budget if other.budget is None else other.budget
        least, most = max(self.least, other.least), min(self.most, other.most)
        return Rules(**merged, least=least, most=most, budget=budget)

    @property
    def has_soft(self) -> bool:
        return bool(self.wishes or len(self.soft_pairs))

    def hard(self) -> Rules:
        """These rules without the soft ones."""
        return replace(self, wishes=(), soft_pairs=pairs(), soft_costs=np.zeros(0), budget=None)

    def broken_pairs(self, labels: Ints) -> Bools:
        """Which of the soft pairs `labels` breaks."""
        together = labels[self.soft_pairs[:, 0]] == labels[self.soft_pairs[:, 1]]
        return together == (self.soft_costs > 0)

    def keeping(self, kept: Bools, wishes: Iterable[Wish]) -> Rules:
        """The soft pairs marked `kept`, and some wishes, as hard rules."""
        apart = self.soft_costs > 0
        links = Rules(must=self.soft_pairs[kept & ~apart], cannot=self.soft_pairs[kept & apart])
        return sum((wish.rules for wish in wishes), links)

    @cached_property
    def named(self) -> frozenset[int]:
        """The clusters that are singled out by number."""
        limits = [width.cluster for width in self.widths] + [load.cluster for load in self.loads]
        own = frozenset(
            [
                *self.pins[:, 1].tolist(),
                *self.bans[:, 1].tolist(),
            ]
        )
        own |= {cluster for cluster in limits if cluster is not None}
        return own.union(*(wish.rules.named for wish in self.wishes))

    @cached_property
    def anonymous(self) -> bool:
        """Whether the clusters outside `named` are known to be interchangeable."""
        own = all(constraint.symmetric for constraint in self.opaque)
        return own and all(wish.rules.anonymous for wish in self.wishes)

    @property
    def symmetric(self) -> bool:
        """Whether all clusters are interchangeable."""
        return self.anonymous and not self.named

    @property
    def pairwise(self) -> bool:
        """Whether only pairs are joined or split, so that dividing a cluster does no harm."""
        return self.divisible and not self.loads

    @property
    def divisible(self) -> bool:
        """Whether the rules are pairwise but for common sizes, so each cluster stands alone."""
        return not (self.named or self.opaque or self.has_soft)

    @property
    def local(self) -> bool:
        """Whether these rules leave the points that they do not mention entirely free."""
        own = not (self.widths or self.gaps or self.loads or self.opaque)
        return own and all(wish.rules.local for wish in self.wishes)

    def mentioned(self) -> Ints:
        """The rows that the rules name one by one, with repeats."""
        lists = [self.must, self.cannot, self.pins[:, 0], self.bans[:, 0], self.soft_pairs]
        lists += [gap.joins() for gap in self.gaps] + [script.rows() for script in self.scripts]
        lists += [wish.rules.mentioned() for wish in self.wishes]
        return ints(np.concatenate([rows.ravel() for rows in lists]))


_COLLECTIONS = [f.name for f in fields(Rules) if f.name not in ("least", "most", "budget")]
