"""Points that must, or must not, share a cluster."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np

from satclust.constraints.base import Constraint, Violation, listing
from satclust.constraints.encoder import Encoder
from satclust.data.inputs import as_list, is_whole, plain
from satclust.data.points import Data
from satclust.errors import InputError, TooLargeError
from satclust.native import Bools, Ints, ints, pairs, shared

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
        shown = [*map(repr, self.points[:20]), *["..."] * (len(self.points) > 20)]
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


class MustLink(_Link):
    """All of the points are in one cluster."""

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        first, *others = self._rows(data)
        for row in (row for row in (first, *others) if labels[row] < 0):
            yield Violation(self, (row,), f"{data.name(row)!r} is an outlier")
        for row in others:
            if labels[row] != labels[first] and min(labels[row], labels[first]) >= 0:
                names = listing([data.name(first), data.name(row)])
                yield Violation(self, (first, row), f"{names} are in different clusters")

    def encode(self, enc: Encoder) -> None:
        rows = self._rows(enc.data)
        for a, b in pairwise(rows * 2 if len(rows) == 1 and enc.data.outliers else rows):
            enc.together(a, b)

    def describe(self, data: Data) -> str:
        return f"{listing(self.points)} must be together"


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
                names = listing([data.name(other), data.name(row)])
                yield Violation(self, (other, row), f"{names} are both in cluster {labels[row]}")
            holder[labels[row]] = row

    def encode(self, enc: Encoder) -> None:
        rows = self._rows(enc.data)
        if len(rows) == 2:
            return enc.apart(*rows)
        enc.apart(*ints(rows)[np.array(np.triu_indices(len(rows), 1))])

    def describe(self, data: Data) -> str:
        return f"{listing(self.points)} must {'all ' * (len(self.points) > 2)}be apart"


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
        object.__setattr__(self, "must", _pair_array("must", must))
        object.__setattr__(self, "cannot", _pair_array("cannot", cannot))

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

    def _broken(self, data: Data, labels: Ints) -> Iterator[tuple[type[_Link], np.ndarray]]:
        for kind, names, rows in self._kinds(data):
            yield kind, names[np.flatnonzero(shared(labels, rows) == (kind is CannotLink))]

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        for kind, broken in self._broken(data, labels):
            for pair in broken:
                yield from islice(kind(*pair).violations(data, labels), 1)

    def times_broken(self, data: Data, labels: Ints) -> int:
        return sum(len(broken) for _, broken in self._broken(data, labels))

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
        left, number = [], np.array([data.n, 1])
        for kind, names, rows in self._kinds(data):
            dropped = [part._rows(data) for part in parts if isinstance(part, kind)]
            keys = np.sort(pairs([ends for ends in dropped if len(ends) == 2])) @ number
            left.append(names[~np.isin(np.sort(rows) @ number, keys)])
        count = len(left[0]) + len(left[1])
        return (
            self if count == len(self.must) + len(self.cannot) else Links(*left) if count else None
        )


def _pair_array(name: str, given: Any) -> np.ndarray:
    """A read-only copy: integers as such, and any other ids as the objects that they are."""
    if isinstance(given, np.ndarray) and given.dtype.kind in "iu":
        array = given.copy()
    else:
        array = _names(given)
        if all(is_whole(point) and abs(point) < 2**63 for point in array.flat):
            array = array.astype(np.int64)
    if array.size and (array.ndim != 2 or array.shape[1] != 2):
        raise InputError(f"Links takes {name}= as pairs of points, not shape {array.shape}")
    array = array.reshape(-1, 2)
    array.flags.writeable = False
    return array


def _names(given: Any) -> np.ndarray:
    """An array of objects, filled by hand: NumPy would take an id that is a tuple for more rows."""
    if hasattr(given, "shape"):
        shape, names = given.shape, as_list(np.asarray(given))
    else:
        listed = list(() if given is None else given)
        paired = all(np.iterable(pair) and not isinstance(pair, str) for pair in listed)
        if not paired or any(len(pair) != 2 for pair in listed):
            return np.full(len(listed), None)
        shape, names = (len(listed), 2), [plain(point) for pair in listed for point in pair]
    return np.fromiter(names, object, len(names)).reshape(shape)


def _show(ends: np.ndarray) -> str:
    return repr(list(map(tuple, ends.tolist()))) if len(ends) < 9 else f"<{len(ends):,} pairs>"
