"""The data in an expression, as the user gave it: columns, points and pairs of points."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from satclust.data.cluster_names import note_clusters, with_clusters_matched
from satclust.data.edges import Edges, pair_array, pair_numbers, surviving
from satclust.data.inputs import (
    MAX_AMOUNT,
    as_list,
    as_numbers,
    as_typed,
    is_missing,
    plain,
    precision_of,
    with_nan,
)
from satclust.data.labelled import names_of, with_rows_matched
from satclust.data.paths import is_graph
from satclust.data.points import Data
from satclust.errors import InputError, first_true
from satclust.modelling.constraint import Part
from satclust.native import Floats, Ints, read_only

_SHOWN = 8  # entries up to which data is printed in full


class Argument(Part):
    """It compares and hashes by its content, and not by its name."""

    def content(self) -> Hashable:
        raise NotImplementedError

    @property
    def title(self) -> str | None:
        """Its name, if it has one, without the backticks that a text puts round a heading."""
        name = getattr(self, "name", None)
        return name and name.replace("`", "")

    def in_words(self, data: Data) -> str:
        """What sentences call it."""
        return repr(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.content() == other.content()

    def __hash__(self) -> int:
        return hash(self.content())


@dataclass(frozen=True, eq=False, repr=False)
class Column(Argument):
    """An entry for each point: an array of numbers or truth values, or a tuple of any values.

    `per_row` is the argument of `add_points` that brings the entries of new points.
    """

    values: Any
    name: str | None = None
    per_row: str = "values"

    @classmethod
    def of_numbers(cls, given: Any, owner: str, name: str | None, blanks: bool = False) -> "Column":
        """Finite numbers or, with `blanks`, NaN for none."""
        _require_list(given, owner)
        array = checked_numbers(given, owner, blanks)
        if array.ndim != 1 or not array.size:
            raise InputError(f"{owner} takes a number for each point, not shape {array.shape}")
        return cls.labelled(given, array, name, "weights" if owner == "total" else "values")

    @classmethod
    def of_table(cls, given: Any, owner: str, name: str | None) -> "Column":
        """A row of numbers for each point. One that is infinite or NaN bars that cluster."""
        _require_list(given, owner)
        array = checked_numbers(given, owner, blanks=True, infinite=True)
        if array.ndim != 2 or not array.size:
            each = "a row, with a column for each cluster, for each point"
            raise InputError(f"{owner} takes {each}, not shape {array.shape}")
        column = cls.labelled(given, array, name, "values")
        note_clusters(column, given)
        return column

    @classmethod
    def of_values(cls, given: Any, owner: str, name: str | None) -> "Column":
        return cls.labelled(given, listed(given, owner, "values"), name, "values")

    @classmethod
    def labelled(cls, given: Any, values: Any, name: str | None, per_row: str) -> "Column":
        column = cls(values, name or heading(given), per_row)
        if (names := names_of(given)) is not None:
            vars(column)["_names"] = {"values": names}
        return column

    def __repr__(self) -> str:
        if self.name:
            return self.name
        if getattr(self.values, "ndim", 1) == 2:
            return "<{:,} by {:,}>".format(*self.values.shape)
        if getattr(self.values, "dtype", None) == np.bool_:
            return f"<{np.count_nonzero(self.values):,} points>"
        return summary(self.values, "values")

    def content(self) -> Hashable:
        values = self.values
        return values if isinstance(values, tuple) else (values.shape, values.tobytes())

    @cached_property
    def entries(self) -> tuple[Any, ...]:
        """The entries as plain values, with None for a blank."""
        if isinstance(self.values, tuple):
            return self.values
        listed = self.values.tolist()
        return tuple(map(tuple, listed)) if self.values.ndim == 2 else _blanked(listed)

    def with_entries(self, entries: Iterable[Any]) -> "Column":
        given, old = list(entries), self.values
        if isinstance(old, tuple):
            return replace(self, values=listed(given, repr(self), "values"))
        array = checked_numbers(given, repr(self), self.per_row == "values", old.ndim == 2)
        if old.dtype == np.bool_ and not np.isin(array, [0, 1]).all():
            raise InputError(f"the mask {self!r} takes True or False for each point")
        return replace(self, values=read_only(array.astype(old.dtype)))

    def by_row(self, data: Data) -> Any:
        if len(self.values) != data.n:
            raise InputError(f"{self!r} has {len(self.values):,} entries for {data.n:,} points")
        return self.values

    def matched(self, data: Data) -> "Column":
        matched = with_rows_matched(self, data)
        if isinstance(matched.values, list):
            vars(matched)["values"] = tuple(matched.values)
        return with_clusters_matched(matched, "values", data.cluster_names)

    def in_words(self, data: Data) -> str:
        if getattr(self.values, "dtype", None) == np.bool_:
            return _some_points(data, np.flatnonzero(self.values), self.title)
        if self.name:
            return repr(self.title)
        return "the table" if getattr(self.values, "ndim", 1) == 2 else f"the {self.per_row}"

    def extended(self, data: Data, weights: Any) -> "Column":
        new = weights.get(id(self)) if isinstance(weights, Mapping) else weights
        if new is None:
            what = self.per_row
            raise InputError(f"{self!r} needs the {what} of the new points: pass {what}=")
        return self.with_entries([*self.entries, *new])

    def restricted(self, data: Data, kept: Ints) -> "Column":
        return self.with_entries(self.entries[row] for row in kept.tolist())


@dataclass(frozen=True, eq=False, repr=False)
class Points(Argument):
    """Some points, by name."""

    points: tuple[Hashable, ...]
    name: str | None = None

    def __repr__(self) -> str:
        return self.name or summary(self.points, "points")

    def content(self) -> Hashable:
        return frozenset(self.points)

    def rows(self, data: Data) -> Ints:
        return data.rows(self.points)

    def in_words(self, data: Data) -> str:
        listed = (self.name or "").startswith(("'", '"', "["))  # a text has listed them
        return _some_points(data, self.rows(data), None if listed else self.title)

    def restricted(self, data: Data, kept: Ints) -> "Points":
        return replace(self, points=tuple(data.names_left(self.rows(data), kept)))

    def names_any_but(self, data: Data, kept: Ints) -> bool:
        return not np.isin(self.rows(data), kept).all()


@dataclass(frozen=True, eq=False, repr=False)
class Pairs(Argument):
    """Pairs of different points, by name, each with a score."""

    ends: np.ndarray
    scores: Floats
    name: str | None = field(default=None)

    @classmethod
    def of(cls, pairs: Any, scores: Any, owner: str, name: str | None) -> "Pairs":
        """The edges of a graph score their weights, and for `mates` go both ways if undirected."""
        if is_graph(pairs):
            edges = list(pairs.edges(data="weight", default=1))
            both_ways = owner == "mates" and not pairs.is_directed()
            pairs = [edge[:2] for edge in edges] + [edge[1::-1] for edge in edges if both_ways]
            scores = [edge[2] for edge in edges] if scores is None else scores
            scores = np.tile(scores, 2) if both_ways and np.ndim(scores) else scores
        elif isinstance(pairs, Edges) or hasattr(pairs, "tocoo"):
            raise InputError(f"{owner} takes pairs of points or a networkx graph, not a matrix")
        ends = pair_array(f"{owner} takes its pairs", pairs)
        if (at := first_true(ends[:, 0] == ends[:, 1])) is not None:
            raise InputError(f"pair {at} of {owner} is of {ends[at].tolist()[0]!r} with itself")
        given = 1 if scores is None else scores
        given = given if np.ndim(given) else np.full(len(ends), given)
        return cls(ends, pair_numbers("scores", given, len(ends)), name or heading(scores))

    def __post_init__(self) -> None:
        object.__setattr__(self, "ends", pair_array("the pairs are given", self.ends))

    def __repr__(self) -> str:
        return self.name or f"<{len(self.ends):,} pair{'' if len(self.ends) == 1 else 's'}>"

    def content(self) -> Hashable:
        ends = (
            tuple(self.ends.flat) if self.ends.dtype == object else self.ends.astype(int).tobytes()
        )
        return ends, self.scores.tobytes()

    def rows(self, data: Data) -> Ints:
        return data.rows(self.ends).reshape(-1, 2)

    def in_words(self, data: Data) -> str:
        return repr(self.title) if self.name else "listed partners"

    def restricted(self, data: Data, kept: Ints) -> "Pairs":
        at, names = surviving(data, self.rows(data), kept)
        return replace(self, ends=names, scores=self.scores[at])

    def names_any_but(self, data: Data, kept: Ints) -> bool:
        return not np.isin(self.rows(data), kept).all()


@dataclass(frozen=True, eq=False, repr=False)
class Numbers(Argument):
    """A number for each cluster, or a table for `map`."""

    values: Floats
    name: str | None = None

    @classmethod
    def by_cluster(cls, given: Any, owner: str, infinite: bool = False) -> "Numbers":
        """From a list, a Series or a mapping. Their labels are matched to the clusters' names."""
        listed = list(given.values()) if isinstance(given, Mapping) else given
        numbers = cls(checked_numbers(listed, owner, infinite=infinite), heading(given))
        note_clusters(numbers, given)
        return numbers

    def __repr__(self) -> str:
        return self.name or summary(self.values, "numbers")

    def content(self) -> Hashable:
        return self.values.tobytes()

    def matched(self, data: Data) -> "Numbers":
        return with_clusters_matched(self, "values", data.cluster_names)

    def in_words(self, data: Data) -> str:
        if self.name and not self.name.startswith("["):
            return f"its {self.title!r}"
        first = enumerate(self.values[:4])
        each = [f"{value:,.10g} for {data.cluster_words(at)}" for at, value in first]
        more = ", and so on" if len(self.values) > 4 else ""
        return f"its own number ({', '.join(each)}{more})"


def require_entries(given: Any, count: int, data: Data, n_clusters: int) -> None:
    """Refuse an array whose `count` of entries is not that of the clusters."""
    if count != n_clusters and data.cluster_names:
        raise InputError(f"{given!r} is for {count:,} clusters, but {n_clusters:,} are named")
    if count != n_clusters:
        raise InputError(
            f"{given!r} is for {count:,} clusters, but labels run from 0 to {n_clusters - 1:,}; "
            f"use n_clusters={count:,}, or (1, {count:,}) if some may stay empty"
        )


def _some_points(data: Data, rows: Ints, name: str | None) -> str:
    if name:
        return f"the {len(rows):,} marked {name!r}"
    return data.listed(rows, 5) or "nobody"


def heading(given: Any) -> str | None:
    """The name of a data frame's column."""
    name = getattr(given, "name", None)
    return name if isinstance(name, str) and name else None


def summary(values: Any, noun: str) -> str:
    if len(values) > _SHOWN:
        return f"<{len(values):,} {noun}>"
    shown = (
        f"{each:.15g}" if isinstance(each, float) else repr(each) for each in map(plain, values)
    )
    return f"[{', '.join(shown)}]"


def checked_numbers(given: Any, owner: str, blanks: bool = False, infinite: bool = False) -> Floats:
    """A read-only copy, or an error that names the first entry at fault."""
    try:
        array = np.array(as_numbers(with_nan(given)))
    except InputError as error:
        raise InputError(f"{owner} takes numbers, but {error}") from None
    fine = (np.abs(array) < MAX_AMOUNT) | (blanks & np.isnan(array)) | (infinite & np.isinf(array))
    if not fine.all():
        place = np.argwhere(~fine)[0].tolist()
        raise InputError(
            f"{owner} takes finite numbers below {MAX_AMOUNT}, "
            f"but has {array[tuple(place)]} in row {place[0]}"
        )
    return read_only(as_typed(array) if precision_of(given) else array + 0.0)


def listed(given: Any, owner: str, what: str) -> tuple[Any, ...]:
    """A list or a column as a tuple of plain values, with None for a blank."""
    _require_list(given, owner, what)
    if len(getattr(given, "shape", ())) > 1:
        raise InputError(f"{owner} takes its {what} as one list or column")
    found = as_list(given) if isinstance(given, np.ndarray) else list(map(plain, given))
    try:
        return _blanked(found)
    except TypeError as error:
        raise InputError(
            f"the {what} of {owner} must be text, numbers or the like: {error}"
        ) from None


def is_mask(points: tuple[Any, ...], owner: str) -> bool:
    """Whether some entries are True or False for each row, and not the names of points."""
    kinds = set(map(type, points))
    if bool in kinds and len(kinds) > 1:
        row = next(at for at, each in enumerate(points) if not isinstance(each, bool))
        raise InputError(f"the mask of {owner} has {points[row]!r} in row {row}, not True or False")
    if len(points) > 2 and kinds <= {int, float} and set(points) <= {0, 1}:
        raise InputError(
            f"{owner} would take 0 and 1 for two points; for a mask, use .astype(bool)"
        )
    return bool in kinds


def _require_list(given: Any, owner: str, what: str = "numbers") -> None:
    if isinstance(given, str):
        raise InputError(f"{owner} takes its {what} as one list or column, as in frame[{given!r}]")
    if not np.iterable(given):
        raise InputError(f"{owner} takes its {what} as one list or column")


def _blanked(values: list[Any]) -> tuple[Any, ...]:
    missing = {each for each in set(values) if is_missing(each)}
    return tuple([None if each in missing else each for each in values] if missing else values)
