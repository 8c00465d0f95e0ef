"""The vocabulary in which a constraint states itself."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from satclust import clock
from satclust.data.inputs import as_weights, is_whole
from satclust.data.points import Data, value_codes
from satclust.data.space import Space
from satclust.errors import InputError
from satclust.expressions.conditions import at_most, between, every
from satclust.expressions.node import Axis, Node
from satclust.expressions.operators import Constant, Entry, Scaled, weighted_sum
from satclust.measures.distinct import Distinct
from satclust.measures.indicators import HELPER, Indicators
from satclust.measures.total import Total
from satclust.modelling.constraint import Constraint, faulty_rows, require_cluster
from satclust.native import Ints, ints, pairs, read_only
from satclust.rules.base import Rule, Rules
from satclust.rules.clauses import Clauses
from satclust.rules.defined import DefinedRule
from satclust.rules.diameter import DiameterLimit
from satclust.rules.links import Apart, Assigned, Excluded, Together
from satclust.rules.logic import holding
from satclust.rules.recognise import rules_of
from satclust.rules.separation import separation_limit
from satclust.rules.sizes import SizeOrNone
from satclust.rules.values import DistinctLimit, NoRepeats
from satclust.tolerance import add_up_exactly, cancellation, margins

Cluster = int | str  # its number, or its name
_INNER = -2  # the first entry of an atom that stands for another constraint


class _Sum(NamedTuple):
    """The true ones of some literals weigh at least `bound`."""

    literals: Ints
    weights: np.ndarray
    bound: float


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
        self._atoms: dict[tuple[int, int], int] = {}
        self._meanings: list[tuple[int, int]] = []
        self._sums: list[_Sum] = []
        self._inner: list[Rule] = []

    @property
    def n_clusters(self) -> int:
        """Labels run from 0 to `n_clusters - 1`. Some of these clusters may end up empty."""
        self._read_count = True
        return self._k

    def member(self, row: int, cluster: Cluster) -> int:
        """The literal "this row is in this cluster". Negate a literal with a minus sign."""
        require_cluster(cluster)
        return self._variable(self._row(row), -1 - self.data.cluster(cluster))

    def same(self, a: int, b: int) -> int:
        """The literal "these rows share a cluster". An outlier shares none, even with itself."""
        return self._variable(*sorted([self._row(a), self._row(b)]))

    def new_variable(self) -> int:
        """A helper variable, valid for this call of `encode` or `refine`."""
        return self._variable(HELPER, len(self._atoms))

    def literal(self, constraint: Constraint) -> int:
        """The literal "this constraint holds"."""
        self._inner.append(self.compiled(constraint))
        return self._variable(_INNER, len(self._inner) - 1)

    def _variable(self, first: int, second: int) -> int:
        atom = first, second
        if atom not in self._atoms:
            self._meanings.append(atom)
            self._atoms[atom] = len(self._meanings)
        return self._atoms[atom]

    def _literals(self, literals: Iterable[int]) -> list[int]:
        clock.check()
        if not isinstance(literals, Iterable):
            raise InputError(f"expected a list of literals, not {literals!r}")
        listed = list(literals)
        for literal in listed:
            if not is_whole(literal) or not 0 < abs(literal) <= len(self._atoms):
                raise InputError(f"{literal!r} is not a literal from member, same or new_variable")
        return listed

    def add_clause(self, literals: Iterable[int]) -> None:
        """At least one of the literals is true."""
        listed = ints(self._literals(literals))
        self._sums.append(_Sum(listed, np.ones(len(listed)), 1))

    def at_least(self, literals: Iterable[int], count: float, weights: Any = None) -> None:
        """At least `count` of the literals are true or, with `weights`, they weigh that."""
        self._count(literals, count, weights, 1)

    def at_most(self, literals: Iterable[int], count: float, weights: Any = None) -> None:
        """At most `count` of the literals are true or, with `weights`, they weigh that."""
        self._count(literals, count, weights, -1)

    def _count(self, literals: Iterable[int], count: Any, weights: Any, sign: int) -> None:
        listed = ints(self._literals(literals))
        if not isinstance(count, Real) or count != count:
            raise InputError(f"the literals come first and then a number, not {count!r}")
        given = np.ones(len(listed)) if weights is None else weights
        each = np.array(as_weights(given, "a sum of literals", signed=True))
        if len(each) != len(listed):
            raise InputError(f"there are {len(each)} weights for {len(listed)} literals")
        rows, others = pairs([self._meanings[abs(v) - 1] for v in listed]).T
        if len(set(others)) == 1 and others[0] < 0 and (listed > 0).all():  # a size is quicker
            low, high = (float(count), np.inf) if sign > 0 else (-np.inf, float(count))
            by_row = np.bincount(rows, each, self.data.n)
            return self.limit_size(by_row, low, high, -1 - int(others[0]))
        reach = 2 * np.abs(each).sum() + 1
        self._sums.append(_Sum(listed, sign * each, min(max(sign * float(count), -reach), reach)))

    def together(self, a: ArrayLike, b: ArrayLike) -> None:
        """Two rows share a cluster. Two arrays of rows state that for each position."""
        self._link(Together, a, b)

    def apart(self, a: ArrayLike, b: ArrayLike) -> None:
        """Two rows, or the matching rows of two arrays, are in different clusters."""
        self._link(Apart, a, b)

    def assign(self, row: int, cluster: Cluster) -> None:
        """The row has this label."""
        self._pairs[Assigned].append((self._row(row), self.data.cluster(cluster)))

    def exclude(self, row: int, cluster: Cluster) -> None:
        """The row does not have this label."""
        self._pairs[Excluded].append((self._row(row), self.data.cluster(cluster)))

    def limit_diameter(self, space: Space, limit: float, cluster: Cluster | None = None) -> None:
        """No two points of a cluster, or of that one, are more than `limit` apart in `space`."""
        self.add_rule(DiameterLimit(space, float(limit), self._number(cluster)))

    def limit_separation(self, space: Space, limit: float) -> None:
        """No two points of different clusters are less than `limit` apart in `space`."""
        self.add_rule(separation_limit(space, float(limit), self.data.outliers))

    def limit_size(
        self,
        weights: ArrayLike,
        low: float,
        high: float,
        cluster: Cluster | None = None,
        *,
        name: str | None = None,
    ) -> None:
        """Every non-empty cluster, or that one, weighs from `low` to `high`; weights are by row.

        `name` is what messages call them.
        """
        if np.shape(weights) != (self.data.n,):
            raise InputError(
                f"there are {np.size(weights):,} weights for {self.data.n:,} points; a constraint "
                "that has something for each point needs `extended` and `restricted` to follow them"
            )
        self.state(
            in_range(Total(np.asarray(weights, float), name), low, high, self._number(cluster))
        )

    def limit_count(
        self,
        rows: ArrayLike,
        low: float,
        high: float,
        cluster: Cluster | None = None,
        or_none: bool = False,
        *,
        name: str | None = None,
    ) -> None:
        """Every non-empty cluster, or that one, has `low` to `high` of these rows, `or_none`."""
        marked = np.zeros(self.data.n)
        marked[ints(rows)] = 1
        if or_none and low > 1:
            counted, number = Total(marked, name), self._number(cluster)
            self.add_rule(SizeOrNone(counted, low, high, number, self.data.outliers))
        self.limit_size(marked, 0 if or_none else low, high, cluster, name=name)

    def limit_distinct(
        self, values: Any, low: float, high: float, cluster: Cluster | None = None
    ) -> None:
        """Every non-empty cluster, or that one, has so many different values; they are by row."""
        codes, number = value_codes(values, self.data.n)[0], self._number(cluster)
        node = in_range(Distinct(codes), low, high, number)
        self.add_rule(DistinctLimit(node, codes, low, high, number, self.data.outliers))

    def one_per(self, values: Any) -> None:
        """No two rows with the same value share a cluster."""
        codes, names = value_codes(values, self.data.n)
        self.add_rule(NoRepeats(codes, self.data.outliers, names))

    def add_rule(self, rule: Rule) -> None:
        """For the built-in constraints: a rule holds."""
        self._rules.append(rule)

    def state(self, node: Node) -> None:
        """For expressions: a single condition holds."""
        self._rules += rules_of(node, self.data)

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
        own = Encoder(self.data, self._k)
        own.require(constraint)
        if own.preferred:
            raise InputError(f"{constraint!r} has soft parts, so it cannot be negated or combined")
        return own.rules()

    def prefer(self, constraint: Constraint, weight: float) -> None:
        """Another constraint holds, or `weight` is paid."""
        self.preferred.append((constraint, weight))

    def _definition(self, constraint: Constraint) -> "partial[Ints | None]":
        return partial(faulty_rows, constraint, self.data)

    def _raw_clauses(self, author: Constraint) -> list[Rule]:
        if not self._sums:
            return []
        literals, weights, bounds = zip(*self._sums, strict=True)
        entries = np.repeat(np.arange(len(bounds)), list(map(len, literals)))
        literals, weights = ints(np.concatenate(literals)), np.concatenate(weights)
        atoms = pairs(self._meanings)[np.abs(literals) - 1]
        definition = self._definition(author) if HELPER in atoms[:, 0] else None
        inner, count = atoms[:, 0] == _INNER, len(bounds)
        if not inner.any():
            needed, kept = bounds - np.bincount(entries, weights.clip(max=0), count), weights != 0
            if not add_up_exactly(weights):
                needed -= margins(np.abs(bounds)) + cancellation(weights)
            senses = (literals > 0) == (weights > 0)
            own = atoms[kept], senses[kept], np.abs(weights[kept]), entries[kept]
            return [Clauses(*own, needed, definition)]
        if_true, if_false = weights * (literals > 0), weights * (literals < 0)
        sums = Indicators(
            atoms[~inner], if_true[~inner], if_false[~inner], None, entries[~inner], count
        )
        terms: list[Node] = [
            sums,
            Constant(np.bincount(entries, if_false * inner, count), Axis.LIST),
        ]
        for at, rule in enumerate(self._inner):
            gains = np.bincount(
                entries, (if_true - if_false) * (inner & (atoms[:, 1] == at)), count
            )
            terms.append(Scaled(rule, Constant(gains, Axis.LIST)))
        total = weighted_sum([(1.0, each) for each in terms])
        return [holding(every(at_most(Constant(bounds, Axis.LIST), total)), definition)]

    def _number(self, cluster: Cluster | None) -> int | None:
        return None if cluster is None else self.data.cluster(cluster)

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
            blocks = list(self._blocks.get(kind, ()))
            if kind in self._pairs:
                blocks.append(pairs(self._pairs[kind]))
            if blocks:
                merged.append(kind(blocks[0] if len(blocks) == 1 else np.concatenate(blocks)))
        return Rules(*merged, *self._rules)


def in_range(measure: Node, low: float, high: float, cluster: int | None) -> Node:
    """A measure of clusters is from `low` to `high`: in every non-empty cluster, or in that one."""
    return every(between(measure if cluster is None else Entry(measure, cluster), low, high))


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
