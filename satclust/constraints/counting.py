"""Limits on who is in a cluster: how many of some points, and how many different values."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from satclust.constraints.encoder import Encoder
from satclust.constraints.sizes import InRange, PerRow
from satclust.data.labelled import note_names
from satclust.data.points import Data, value_codes
from satclust.modelling.arguments import heading, is_mask, listed
from satclust.modelling.constraint import Constraint, Violation, as_written, looser_counts
from satclust.native import Ints, ints, totals


def _listed(constraint: Any, key: str) -> tuple[Any, ...]:
    """A field as a tuple of plain values. A data frame's column lends the constraint its name."""
    given = getattr(constraint, key)
    object.__setattr__(constraint, "name", constraint.name or heading(given))
    return listed(given, type(constraint).__name__, key)


def _judged(constraint: InRange, data: Data, labels: Ints, held: Ints) -> Iterator[tuple[int, int]]:
    """The clusters that hold too few or too many, each with its number."""
    (low, high), named = constraint._range, constraint._number(data)
    clusters = np.flatnonzero(totals(labels)) if named is None else ints([named])
    counts = np.append(held, 0)[np.minimum(clusters, len(held))]
    wrong = (counts < low) | (counts > high)
    return zip(clusters[wrong].tolist(), counts[wrong].tolist(), strict=True)


@dataclass(frozen=True, repr=False)
class Quota(InRange):
    """Every non-empty cluster, or that one `cluster`, has so many of `points`, bounds included.

    `points` names some points, or is a Boolean mask with an entry for each row. With `or_none`, a
    cluster may also have none of them. `name` is what messages call them.
    """

    points: Iterable[Any]
    at_least: int | None = None
    at_most: int | None = None
    _: KW_ONLY
    or_none: bool = False
    cluster: int | str | None = None
    name: str | None = field(default=None, compare=False)

    per_row = "points"

    def __post_init__(self) -> None:
        self._check_range()
        object.__setattr__(self, "points", points := _listed(self, "points"))
        if not is_mask(points, "Quota"):
            note_names(self)  # a list of points is not by row

    def __repr__(self) -> str:
        count = len(tuple(self.points)) if self.entries is None else sum(self.entries)
        short = self.entries is None and count <= 12
        return as_written(self, 1, points=None if short else f"<{count:,} points>")

    @property
    def entries(self) -> tuple[Any, ...] | None:
        points: Any = self.points
        return points if points and isinstance(points[0], bool) else None

    def _rows(self, data: Data) -> Ints:
        return self._masked if self.entries else np.unique(data.rows(self.points))

    @cached_property
    def _masked(self) -> Ints:
        return np.flatnonzero(self.entries or ())

    def check(self, data: Data, n_clusters: int) -> None:
        super().check(data, n_clusters)
        self._rows(data)

    def restricted(self, data: Data, kept: Ints) -> Constraint | None:
        if self.entries is not None:
            return super().restricted(data, kept)
        return self.with_entries(data.names_left(self._rows(data), kept))

    def names_any_but(self, data: Data, kept: Ints) -> bool:
        return not np.isin(self._rows(data), kept).all()

    def simplified(self, data: Data, kept: Ints) -> Constraint | bool:
        (low, high), left = self._range, np.count_nonzero(np.isin(self._rows(data), kept))
        if self.names_any_but(data, kept):
            if (low <= 0 and left <= high) or (self.or_none and not left):
                return True
            if left < low and not self.or_none:
                return False
        return super().simplified(data, kept)

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        rows, members = self._rows(data), defaultdict[int, list[int]](list)
        for cluster, count in _judged(self, data, labels, totals(labels[rows])):
            if count or not self.or_none:
                for row in () if members else rows.tolist():
                    members[labels[row]].append(row)
                message = f"{data.cluster_words(cluster)} has {count or 'none'} of them"
                yield Violation(self, tuple(members[cluster]), message)

    def encode(self, enc: Encoder) -> None:
        enc.limit_count(
            self._rows(enc.data), *self._range, self.cluster, self.or_none, name=self.name
        )

    def looser(self, data: Data) -> Iterator[tuple[range, Callable[[int], Constraint]]]:
        return looser_counts(self, len(self._rows(data)))

    def describe(self, data: Data) -> str:
        rows = self._rows(data)
        who = data.listed(rows, 5) or "no points"
        who = f"the {len(rows):,} points marked {self.name!r}" if self.name else who
        text = f"{self._must(data, 'hold')} of {who}"
        return f"{text}, or none of them" if self.or_none else text


class _OnValues(PerRow):
    values: Iterable[Any]
    name: str | None

    per_row = "values"

    def __repr__(self) -> str:
        return as_written(self, positional=1)

    @cached_property
    def codes(self) -> Ints:
        """A number from 0 for each row's value, or -1 for none."""
        return value_codes(self.values, len(self.entries or ()))[0]

    def value_keys(self, labels: Ints) -> tuple[Ints, Ints]:
        """The rows with a cluster and a value, and one number for each such pair."""
        rows = np.flatnonzero((labels >= 0) & (self.codes >= 0))
        return rows, labels[rows].astype(np.int64) * len(labels) + self.codes[rows]

    def _left(self, kept: Ints) -> Ints:
        """For each value, how many of the `kept` rows have it."""
        codes = self.codes[kept]
        return np.bincount(codes[codes >= 0], minlength=1)

    @property
    def _of(self) -> str:
        return f" of {self.name!r}" if self.name else ""


@dataclass(frozen=True, repr=False)
class Distinct(_OnValues, InRange):
    """Every non-empty cluster, or that one `cluster`, has so many different `values`.

    There is a value for each row; None and NaN are not counted. `name` is for messages.
    """

    values: Iterable[Any]
    at_least: int | None = None
    at_most: int | None = None
    _: KW_ONLY
    cluster: int | str | None = None
    name: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        self._check_range()
        object.__setattr__(self, "values", _listed(self, "values"))

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        held = np.bincount(np.unique(self.value_keys(labels)[1]) // len(labels))
        for cluster, count in _judged(self, data, labels, held):
            noun = "value" if count == 1 else "values"
            message = f"{data.cluster_words(cluster)} has {count} different {noun}"
            yield Violation(self, (), message)

    def encode(self, enc: Encoder) -> None:
        enc.limit_distinct(self.values, *self._range, self.cluster)

    def looser(self, data: Data) -> Iterator[tuple[range, Callable[[int], Constraint]]]:
        return looser_counts(self, int(self.codes.max()) + 1)

    def simplified(self, data: Data, kept: Ints) -> Constraint | bool:
        (low, high), left = self._range, np.count_nonzero(self._left(kept))
        if left <= self.codes.max() and (left < low or (low <= 0 and left <= high)):
            return bool(low <= 0)
        return super().simplified(data, kept)

    def describe(self, data: Data) -> str:
        return f"{self._must(data, 'have')} different values{self._of}"


@dataclass(frozen=True, repr=False)
class OnePer(_OnValues):
    """No two points with the same value share a cluster: one per source, frame or family.

    There is a value for each row; None and NaN are free. `name` is for messages.
    """

    values: Iterable[Any]
    _: KW_ONLY
    name: str | None = field(default=None, compare=False)

    symmetric = True

    def __post_init__(self) -> None:
        note_names(self, "values")
        object.__setattr__(self, "values", _listed(self, "values"))

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        rows, keys = self.value_keys(labels)
        order = np.argsort(keys, kind="stable")
        for at in np.flatnonzero(np.diff(keys[order]) == 0):
            a, b = rows[order[at : at + 2]].tolist()
            value: Hashable = (self.entries or ())[a]
            where = data.cluster_words(labels[a])
            yield Violation(self, (a, b), f"{data.listed([a, b])} both have {value!r}, in {where}")

    def encode(self, enc: Encoder) -> None:
        enc.one_per(self.values)

    def simplified(self, data: Data, kept: Ints) -> Constraint | bool:
        if self._left(kept).max() <= 1 < self._left(np.arange(data.n)).max():
            return True
        return super().simplified(data, kept)

    def describe(self, data: Data) -> str:
        return f"points with the same value{self._of} must be apart"
