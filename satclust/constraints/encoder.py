"""The vocabulary in which a constraint states itself."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from satclust import clock
from satclust.constraints.base import Constraint, require_cluster
from satclust.constraints.rules import Gap, Load, Rules, Script, Width, Wish
from satclust.data.inputs import is_whole
from satclust.data.points import Data
from satclust.data.space import Space
from satclust.errors import InputError
from satclust.native import Ints, pairs


class Encoder:
    """Records what constraints state. Points are rows: `enc.data.row(point)` gives one.

    Any constraint can be written as clauses over `member` and `same`. Where one of the other
    statements says the same, prefer it: the engine has fast paths for those, whoever makes them.

    Attributes
    ----------
    data
        The model's points.
    """

    def __init__(self, data: Data, n_clusters: int) -> None:
        self.data, self._k = data, n_clusters
        self._reads = 0  # of n_clusters
        self._n_variables = data.n * n_clusters
        self._clauses: list[list[int]] = []
        self._same: dict[tuple[int, int], int] = {}
        self._items: dict[str, list[Any]] = defaultdict(list)  # by field of Rules
        self._blocks: dict[str, list[Any]] = defaultdict(list)

    @property
    def n_clusters(self) -> int:
        """Labels run from 0 to `n_clusters - 1`. Some of these clusters may end up empty."""
        self._reads += 1
        return self._k

    def member(self, row: int, cluster: int) -> int:
        """The literal "this row is in this cluster". Negate a literal with a minus sign."""
        require_cluster(cluster)
        if cluster < self._k:
            return 1 + self._row(row) * self._k + int(cluster)
        never = self.new_variable()
        self.add_clause([-never])
        return never

    def same(self, a: int, b: int) -> int:
        """The literal "these rows share a cluster"."""
        key = (min(a, b), max(a, b))
        if key not in self._same:
            same = self._same[key] = self.new_variable()
            for cluster in range(self._k):
                first, second = self.member(a, cluster), self.member(b, cluster)
                self._clauses += [[-first, -second, same], [-same, -first, second]]
        return self._same[key]

    def new_variable(self) -> int:
        """A helper variable, valid for this call of `encode` or `refine`."""
        self._n_variables += 1
        return self._n_variables

    def add_clause(self, literals: Iterable[int]) -> None:
        """At least one of the literals is true."""
        clock.check()
        if not isinstance(literals, Iterable):
            raise InputError(f"add_clause takes a list of literals, not {literals!r}")
        clause = list(literals)
        for literal in clause:
            if not is_whole(literal) or not 0 < abs(literal) <= self._n_variables:
                raise InputError(f"{literal!r} is not a literal from member, same or new_variable")
        self._clauses.append([int(literal) for literal in clause])

    def together(self, a: ArrayLike, b: ArrayLike) -> None:
        """Two rows share a cluster. Two arrays of rows state that for each position."""
        self._link("must", a, b)

    def apart(self, a: ArrayLike, b: ArrayLike) -> None:
        """Two rows, or the matching rows of two arrays, are in different clusters."""
        self._link("cannot", a, b)

    def assign(self, row: int, cluster: int) -> None:
        """The row has this label."""
        self._items["pins"].append((self._row(row), cluster))

    def exclude(self, row: int, cluster: int) -> None:
        """The row does not have this label."""
        self._items["bans"].append((self._row(row), cluster))

    def limit_diameter(self, space: Space, limit: float, cluster: int | None = None) -> None:
        """No two points of a cluster, or of that one, are more than `limit` apart in `space`."""
        self._items["widths"].append(Width(space, float(limit), cluster))

    def limit_separation(self, space: Space, limit: float) -> None:
        """No two points of different clusters are less than `limit` apart in `space`."""
        self._items["gaps"].append(Gap(space, float(limit)))

    def limit_size(
        self, weights: ArrayLike, low: float, high: float, cluster: int | None = None
    ) -> None:
        """Every non-empty cluster, or that one, weighs from `low` to `high`; weights are by row."""
        load = Load(np.asarray(weights, float), float(low), float(high), cluster)
        self._items["loads"].append(load)

    def require(self, constraint: Constraint) -> None:
        """Another constraint holds."""
        before = len(self._clauses) + self._reads
        constraint.encode(self)
        if constraint.lazy or len(self._clauses) + self._reads > before:
            self._items["opaque"].append(constraint)

    def prefer(self, constraint: Constraint, weight: float) -> None:
        """Another constraint holds, or `weight` is paid."""
        rules = compile_rules([constraint], self.data, self._k)
        if rules.has_soft:
            raise InputError(f"{constraint!r} is soft already")
        links = np.concatenate([rules.must, rules.cannot])
        only_links = rules.pairwise and not rules.widths and not rules.gaps
        if only_links and (constraint.separable or len(links) == 1):
            counts = [len(rules.must), len(rules.cannot)]
            self._blocks["soft_pairs"].append(links)
            self._blocks["soft_costs"].append(np.repeat([-float(weight), weight], counts))
        else:
            self._items["wishes"].append(Wish(constraint, rules, float(weight)))

    def _row(self, row: Any) -> int:
        if not is_whole(row) or not 0 <= row < self.data.n:
            raise InputError(f"{row!r} is not a row; enc.data.row(point) gives the row of an id")
        return int(row)

    def _link(self, kind: str, a: ArrayLike, b: ArrayLike) -> None:
        if is_whole(a) and is_whole(b):
            self._items[kind].append((self._row(a), self._row(b)))
        elif (ends := np.column_stack(np.broadcast_arrays(a, b))).size:
            self._row(ends.min())
            self._row(ends.max())
            self._blocks[kind].append(pairs(ends))

    def rules(self) -> Rules:
        """Everything recorded so far."""
        found: dict[str, Any] = {name: tuple(items) for name, items in self._items.items()}
        for name in ("must", "cannot", "pins", "bans"):
            found[name] = pairs(found.get(name, ()))
        for name, blocks in self._blocks.items():
            found[name] = np.concatenate([found[name], *blocks] if name in found else blocks)
        if self._clauses:
            found["scripts"] = (Script(self._clauses, self.data.n, self._k),)
        return Rules(**found)


def compile_rules(constraints: Iterable[Constraint], data: Data, n_clusters: int) -> Rules:
    """What the constraints state up front."""
    enc = Encoder(data, n_clusters)
    for constraint in constraints:
        clock.check()
        enc.require(constraint)
    return enc.rules()


def refine_rules(constraint: Constraint, data: Data, n_clusters: int, labels: Ints) -> Rules:
    """What a lazy constraint states against `labels`."""
    enc = Encoder(data, n_clusters)
    constraint.refine(enc, labels)
    return enc.rules()
