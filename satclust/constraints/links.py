"""Points that must, or must not, share a cluster."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np

from satclust.constraints.encoder import Encoder
from satclust.data.edges import pair_array, surviving
from satclust.data.inputs import plain
from satclust.data.points import Data
from satclust.errors import InputError, TooLargeError
from satclust.modelling.constraint import Constraint, Violation
from satclust.native import Bools, Ints, ints, pairs, shared

PRINTED_POINTS = 20
_MOST_APART = 5_000  # every pair of them becomes an edge


@dataclass(frozen=True, init=False, repr=False, eq=False)
class _Link(Constraint):
    points: tuple[Hashable, ...]
    symmetric = True

    def __init__(self, *points: Hashable) -> None:
        object.__setattr__(self, "points", tuple(map(plain, points)))
        if not points or not all(isinstance(point, Hashable) for point in points):
            name = type(self).__name__
            raise InputError(f"{self!r} takes each point as an argument, as in {name}(*points)")

    def __repr__(self) -> str:
        shown = [repr(point) for point in self.points[:PRINTED_POINTS]]
        if len(self.points) > PRINTED_POINTS:
            shown.append("...")
        return f"{type(self).__name__}({', '.join(shown)})"

    def _key(self) -> tuple[Any, ...]:
        return type(self), len(self.points), frozenset(self.points)

    def __eq__(self, other: object) -> bool:
        """The order of the points does not matter."""
        return isinstance(other, _Link) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _rows(self, data: Data) -> list[int]:
        return [data.row(point) for point in self.points]

    def check(self, data: Data, n_clusters: int) -> None:
        self._rows(data)

    def parts(self, data: Data, inside: Bools) -> Iterator[Constraint]:
        if sum(bool(inside[row]) for row in self._rows(data)) >= min(len(self.points), 2):
            yield self

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        left = data.names_left(self._rows(data), kept)
        return type(self)(*left) if len(left) >= min(len(self.points), 2) else None

    def names_any_but(self, data: Data, kept: Ints) -> bool:
        return not np.isin(self._rows(data), kept).all()


class MustLink(_Link):
    """All of the points are in one cluster."""

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        first, *others = self._rows(data)
        for row in (row for row in (first, *others) if labels[row] < 0):
            yield Violation(self, (row,), f"{data.called(row)} is an outlier")
        for row in others:
            if labels[row] != labels[first] and min(labels[row], labels[first]) >= 0:
                names = data.listed([first, row])
                yield Violation(self, (first, row), f"{names} are in different clusters")

    def encode(self, enc: Encoder) -> None:
        rows = self._rows(enc.data)
        for a, b in pairwise(rows * 2 if len(rows) == 1 and enc.data.outliers else rows):
            enc.together(a, b)

    def describe(self, data: Data) -> str:
        return f"{data.listed(self._rows(data))} must be together"

    def simplified(self, data: Data, kept: Ints) -> Constraint | bool:
        return False if self.names_any_but(data, kept) else super().simplified(data, kept)


class CannotLink(_Link):
    """No two of the points share a cluster: one per source, frame or sample."""

    def check(self, data: Data, n_clusters: int) -> None:
        super().check(data, n_clusters)
        if len(self.points) > _MOST_APART:
            raise TooLargeError(
                f"a CannotLink takes at most {_MOST_APART:,} points; solve the data in blocks"
            )

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        holder: dict[int, int] = {}
        for row in (row for row in self._rows(data) if labels[row] >= 0):
            if labels[row] in holder:
                other = holder[labels[row]]
                names = data.listed([other, row])
                where = data.cluster_words(labels[row])
                yield Violation(self, (other, row), f"{names} are both in {where}")
            holder[labels[row]] = row

    def encode(self, enc: Encoder) -> None:
        rows = self._rows(enc.data)
        if len(rows) == 2:
            return enc.apart(*rows)
        enc.apart(*ints(rows)[np.array(np.triu_indices(len(rows), 1))])

    def describe(self, data: Data) -> str:
        must = "must all" if len(self.points) > 2 else "must"
        return f"{data.listed(self._rows(data))} {must} be apart"


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Links(Constraint):
    """Must-links and cannot-links as arrays of pairs: millions, with no object per pair.

    Conflicts and violations cite a pair as a `MustLink` or a `CannotLink`.
    """

    must: np.ndarray
    cannot: np.ndarray
    symmetric = True
    separable = True

    def __init__(self, must: Any = (), cannot: Any = ()) -> None:
        object.__setattr__(self, "must", pair_array("Links takes must=", must))
        object.__setattr__(self, "cannot", pair_array("Links takes cannot=", cannot))

    def __repr__(self) -> str:
        given = {"must": self.must, "cannot": self.cannot}
        shown = [f"{name}={_show(ends)}" for name, ends in given.items() if len(ends)]
        return f"Links({', '.join(shown)})"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Links)
            and np.array_equal(self.must, other.must)
            and np.array_equal(self.cannot, other.cannot)
        )

    def __hash__(self) -> int:
        return hash((len(self.must), len(self.cannot)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Links, (self.must, self.cannot)

    def _kinds(self, data: Data) -> list[tuple[type[_Link], np.ndarray, Ints]]:
        """Each kind of link with its pairs, by name and by row."""
        known = self.__dict__.get("_located")
        if known is None or known[0] is not data.ids or known[1] != data.n:
            known = (data.ids, data.n, data.rows(self.must), data.rows(self.cannot))
            self.__dict__["_located"] = known
        return [(MustLink, self.must, known[2]), (CannotLink, self.cannot, known[3])]

    def check(self, data: Data, n_clusters: int) -> None:
        self._kinds(data)

    def broken(self, data: Data, labels: Ints) -> Bools:
        """Marks the links that `labels` breaks: the must-links, and then the cannot-links."""
        (*_, must), (*_, cannot) = self._kinds(data)
        return np.append(~shared(labels, must), shared(labels, cannot))

    def link(self, at: int) -> _Link:
        """The link at a position in that order."""
        count = len(self.must)
        return MustLink(*self.must[at]) if at < count else CannotLink(*self.cannot[at - count])

    def only(self, kept: Bools) -> "Links":
        """Those that are marked in that order."""
        return Links(self.must[kept[: len(self.must)]], self.cannot[kept[len(self.must) :]])

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        for at in np.flatnonzero(self.broken(data, labels)).tolist():
            yield from islice(self.link(at).violations(data, labels), 1)

    def describe(self, data: Data) -> str:
        if not 0 < (count := len(self.must) + len(self.cannot)) <= 3:
            return f"{len(self.must):,} pairs must be together, and {len(self.cannot):,} apart"
        return "; and ".join(self.link(at).describe(data) for at in range(count))

    def times_broken(self, data: Data, labels: Ints) -> int:
        return int(self.broken(data, labels).sum())

    def encode(self, enc: Encoder) -> None:
        (*_, must), (*_, cannot) = self._kinds(enc.data)
        enc.together(must[:, 0], must[:, 1])
        enc.apart(cannot[:, 0], cannot[:, 1])

    def parts(self, data: Data, inside: Bools) -> Iterator[Constraint]:
        for kind, names, rows in self._kinds(data):
            yield from (kind(*pair) for pair in names[inside[rows[:, 0]] & inside[rows[:, 1]]])

    def without(self, data: Data, parts: Collection[Constraint]) -> Constraint | None:
        if self in parts:
            return None
        found = self.among(data, parts)
        return self if not found.any() else None if found.all() else self.only(~found)

    def surviving(self, data: Data, kept: Ints) -> Bools:
        """Marks the links between rows that are `kept`."""
        return np.concatenate([np.isin(rows, kept).all(axis=1) for *_, rows in self._kinds(data)])

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        must, cannot = (surviving(data, rows, kept)[1] for *_, rows in self._kinds(data))
        return Links(must, cannot) if len(must) or len(cannot) else None

    def names_any_but(self, data: Data, kept: Ints) -> bool:
        return not self.surviving(data, kept).all()

    def simplified(self, data: Data, kept: Ints) -> Constraint | bool:
        if not self.surviving(data, kept)[: len(self.must)].all():
            return False
        return super().simplified(data, kept)

    def among(self, data: Data, parts: Collection[Constraint]) -> Bools:
        """Marks the links that are among some constraints."""
        found, number = [], np.array([data.n, 1])
        for kind, _, rows in self._kinds(data):
            listed = [part._rows(data) for part in parts if isinstance(part, kind)]
            keys = np.sort(pairs([ends for ends in listed if len(ends) == 2])) @ number
            found.append(np.isin(np.sort(rows) @ number, keys))
        return np.concatenate(found)


def _show(ends: np.ndarray) -> str:
    return repr(list(map(tuple, ends.tolist()))) if len(ends) < 9 else f"<{len(ends):,} pairs>"
