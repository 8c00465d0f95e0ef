"""The vocabulary in which a constraint states itself."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from satclust import clock
from satclust.constraints.base import Constraint, faulty_rows, require_cluster
from satclust.data.inputs import is_whole
from satclust.data.points import Data
from satclust.data.space import Space
from satclust.errors import InputError
from satclust.native import Ints, pairs, read_only
from satclust.rules.base import Rule, Rules
from satclust.rules.clauses import HELPER, MEMBER, SAME, Atom, Clauses
from satclust.rules.defined import DefinedRule
from satclust.rules.diameter import DiameterLimit
from satclust.rules.links import Apart, Together
from satclust.rules.membership import Assigned, Excluded
from satclust.rules.separation import SeparationLimit
from satclust.rules.sizes import SizeLimit


class Encoder:
    """Records what constraints state. Points are rows: `enc.data.row(point)` gives one.

    Any constraint can be written as clauses over `member` and `same`. Where one of the other
    statements says the same, prefer it: the engine has fast paths for those, whoever makes them.

    Attributes
    ----------
    data
        The model's points.
    preferred
        The constraints given to `prefer`, with their weights.
    """

    def __init__(self, data: Data, n_clusters: int) -> None:
        self.data, self._k = data, n_clusters
        self.preferred: list[tuple[Constraint, float]] = []
        self._read_count = False
        self._rules: list[Rule] = []
        self._pairs: dict[Any, list[tuple[int, int]]] = defaultdict(list)  # by class of rule
        self._blocks: dict[Any, list[Ints]] = defaultdict(list)
        self._atoms: dict[Atom, int] = {}
        self._clauses: list[list[int]] = []

    @property
    def n_clusters(self) -> int:
        """Labels run from 0 to `n_clusters - 1`. Some of these clusters may end up empty."""
        self._read_count = True
        return self._k

    def member(self, row: int, cluster: int) -> int:
        """The literal "this row is in this cluster". Negate a literal with a minus sign."""
        require_cluster(cluster)
        return self._variable(Atom(MEMBER, self._row(row), int(cluster)))

    def same(self, a: int, b: int) -> int:
        """The literal "these rows share a cluster"."""
        return self._variable(Atom(SAME, *sorted([self._row(a), self._row(b)])))

    def new_variable(self) -> int:
        """A helper variable, valid for this call of `encode` or `refine`."""
        return self._variable(Atom(HELPER, 0, len(self._atoms)))

    def _variable(self, atom: Atom) -> int:
        return self._atoms.setdefault(atom, len(self._atoms) + 1)

    def add_clause(self, literals: Iterable[int]) -> None:
        """At least one of the literals is true."""
        clock.check()
        if not isinstance(literals, Iterable):
            raise InputError(f"add_clause takes a list of literals, not {literals!r}")
        clause = list(literals)
        for literal in clause:
            if not is_whole(literal) or not 0 < abs(literal) <= len(self._atoms):
                raise InputError(f"{literal!r} is not a literal from member, same or new_variable")
        self._clauses.append([int(literal) for literal in clause])

    def together(self, a: ArrayLike, b: ArrayLike) -> None:
        """Two rows share a cluster. Two arrays of rows state that for each position."""
        self._link(Together, a, b)

    def apart(self, a: ArrayLike, b: ArrayLike) -> None:
        """Two rows, or the matching rows of two arrays, are in different clusters."""
        self._link(Apart, a, b)

    def assign(self, row: int, cluster: int) -> None:
        """The row has this label."""
        self._pairs[Assigned].append((self._row(row), cluster))

    def exclude(self, row: int, cluster: int) -> None:
        """The row does not have this label."""
        self._pairs[Excluded].append((self._row(row), cluster))

    def limit_diameter(self, space: Space, limit: float, cluster: int | None = None) -> None:
        """No two points of a cluster, or of that one, are more than `limit` apart in `space`."""
        self.add_rule(DiameterLimit(space, float(limit), cluster))

    def limit_separation(self, space: Space, limit: float) -> None:
        """No two points of different clusters are less than `limit` apart in `space`."""
        self.add_rule(SeparationLimit(space, float(limit)))

    def limit_size(
        self, weights: ArrayLike, low: float, high: float, cluster: int | None = None
    ) -> None:
        """Every non-empty cluster, or that one, weighs from `low` to `high`; weights are by row."""
        self.add_rule(SizeLimit(np.asarray(weights, float), float(low), float(high), cluster))

    def add_rule(self, rule: Rule) -> None:
        """A rule holds. This is the way in for a new kind with fast paths of its own."""
        self._rules.append(rule)

    def require(self, constraint: Constraint) -> None:
        """Another constraint holds."""
        own = Encoder(self.data, self._k)
        constraint.encode(own)
        self.preferred += own.preferred
        if own._read_count:
            state = partial(_stated, constraint, self.data)
            self.add_rule(DefinedRule(self._definition(constraint), constraint.symmetric, state))
        else:
            self._rules += own._rules + own._raw_clauses(constraint)
            for kind, listed in own._pairs.items():
                self._pairs[kind] += listed
            for kind, blocks in own._blocks.items():
                self._blocks[kind] += blocks
        if constraint.lazy:
            definition, refine = self._definition(constraint), partial(_cuts, constraint, self.data)
            self.add_rule(DefinedRule(definition, constraint.symmetric, refine=refine))

    def compiled(self, constraint: Constraint) -> Rules:
        """The rules of another constraint, which are not stated: to be negated or combined."""
        own = encoded([constraint], self.data, self._k)
        if own.preferred:
            raise InputError(f"{constraint!r} has soft parts, so it cannot be negated or combined")
        return own.rules()

    def prefer(self, constraint: Constraint, weight: float) -> None:
        """Another constraint holds, or `weight` is paid."""
        self.preferred.append((constraint, weight))

    def _definition(self, constraint: Constraint) -> "partial[Ints | None]":
        return partial(faulty_rows, constraint, self.data)

    def _raw_clauses(self, author: Constraint) -> list[Rule]:
        if not self._clauses:
            return []
        return [Clauses(self._clauses, list(self._atoms), self._definition(author))]

    def _row(self, row: Any) -> int:
        if not is_whole(row) or not 0 <= row < self.data.n:
            raise InputError(f"{row!r} is not a row; enc.data.row(point) gives the row of an id")
        return int(row)

    def _link(self, kind: type[Rule], a: ArrayLike, b: ArrayLike) -> None:
        if is_whole(a) and is_whole(b):
            self._pairs[kind].append((self._row(a), self._row(b)))
        elif (ends := np.column_stack(np.broadcast_arrays(a, b))).size:
            self._row(ends.min())
            self._row(ends.max())
            self._blocks[kind].append(pairs(ends))

    def rules(self) -> Rules:
        """What has been stated, but for raw clauses. All the pairs of one kind make one rule."""
        merged = []
        for kind in Together, Apart, Assigned, Excluded:
            blocks = self._blocks[kind] + [pairs(self._pairs[kind])] * bool(self._pairs[kind])
            if blocks:
                merged.append(kind(blocks[0] if len(blocks) == 1 else np.concatenate(blocks)))
        return Rules(*merged, *self._rules)


def encoded(constraints: Iterable[Constraint], data: Data, n_clusters: int) -> Encoder:
    """An encoder in which the constraints have stated themselves."""
    enc = Encoder(data, n_clusters)
    for constraint in constraints:
        clock.check()
        enc.require(constraint)
    return enc


def _stated(constraint: Constraint, data: Data, n_clusters: int) -> Rules:
    enc = Encoder(data, n_clusters)
    constraint.encode(enc)
    return Rules(enc.rules(), *enc._raw_clauses(constraint))


def _cuts(constraint: Constraint, data: Data, labels: Ints, n_clusters: int) -> Rules:
    enc = Encoder(data, n_clusters)
    constraint.refine(enc, read_only(labels))
    if enc.preferred:
        raise InputError(f"refine of {constraint!r} calls prefer, which only encode may")
    return Rules(enc.rules(), *enc._raw_clauses(constraint))
