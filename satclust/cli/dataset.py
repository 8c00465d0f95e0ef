"""The user's points and what else the files say of them, and the ways to refer to them."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from satclust.cli.options import Options
from satclust.data.points import Data
from satclust.errors import InputError, first_true
from satclust.files.ids import unknown_id
from satclust.files.names import Directory, Mention, key_columns, own_names
from satclust.files.numbers import holds_numbers, read_floats
from satclust.files.table import Format, Table, listing
from satclust.modelling.arguments import Column, Pairs


class Uses(NamedTuple):
    """What a job wants of the points' table, which decides its coordinates.

    Attributes
    ----------
    reserved, mentioned
        As `read_points` takes them.
    distances
        Whether some rule or objective needs distances.
    goal
        Whether the job has a goal of its own, so that distances are not its default one.
    """

    reserved: Mapping[str, str]
    mentioned: Collection[str]
    distances: bool
    goal: bool


class EdgeList(NamedTuple):
    """Pairs of rows with weights. Those that are `directed` are one point's score for another."""

    pairs: np.ndarray
    weights: np.ndarray
    directed: bool = False

    @classmethod
    def of(cls, pairs: np.ndarray, weights: np.ndarray) -> EdgeList:
        """An edge that is listed again counts once."""
        once = np.unique(np.sort(pairs) @ [pairs.max(initial=0) + 1, 1], return_index=True)[1]
        return cls(pairs[once], weights[once])

    def undirected(self) -> tuple[np.ndarray, np.ndarray]:
        """Each edge once. Two directions make one with their mean, in which a missing one is 0."""
        if not self.directed:
            return self.pairs, self.weights
        pairs, edge = np.unique(np.sort(self.pairs), axis=0, return_inverse=True)
        return pairs, np.bincount(edge.ravel(), self.weights) / 2

    def listed(self, both_ways: bool) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of different points, and their weights."""
        proper = self.pairs[:, 0] != self.pairs[:, 1]
        pairs, weights = self.pairs[proper], self.weights[proper]
        if self.directed or not both_ways:
            return pairs, weights
        return np.vstack([pairs, pairs[:, ::-1]]), np.tile(weights, 2)


@dataclass(frozen=True)
class Layout:
    """Where a table has its coordinates and ids, and how ``--standardize`` scaled them.

    Attributes
    ----------
    scales
        For each coordinate: its first value, how far its mean is from that, and its deviation.
    """

    used: list[int]
    id_column: int | None
    scales: list[tuple[float, float, float]]

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Coordinates from a file, in the model's units."""
        if not self.scales:
            return values
        first, mean, deviation = map(np.array, zip(*self.scales, strict=True))
        return (values - first - mean) / deviation


@dataclass(frozen=True, eq=False)
class Dataset:
    """Points from a file.

    Attributes
    ----------
    table
        The cells to write labels beside.
    ids
        The ids in the file. Without them `data` names points by row, counted from `index_base`.
    description
        A sentence that names the columns used.
    layout
        None for distances and graphs.
    decimal, index_base
        As the options give them.
    clusters
        The table with a row for each cluster.
    wishes, avoids, ranks
        What the cells of ``--wishes``, ``--avoid`` and ``--choices`` say. The avoids are rows.
    former
        The names of those who have gone since the starting labels were made.
    """

    table: Table
    data: Data
    ids: list[str] | None
    description: str
    layout: Layout | None = None
    decimal: str | None = None
    index_base: int | None = None
    edges: EdgeList | None = None
    clusters: Table | None = None
    wishes: Pairs | None = None
    avoids: np.ndarray | None = None
    ranks: Column | None = None
    former: Directory | None = None

    @cached_property
    def directory(self) -> Directory:
        """The points by their ids, by their own names, and by any other column of ids."""
        table = self.table
        found = [self.ids, own_names(table), *map(table.texts, key_columns(table))]
        spellings = [x for at, x in enumerate(found) if x is not None and x not in found[:at]]
        if not spellings and self.index_base is None:
            raise InputError(f"Say which column of {table.path} names its rows, with --id.")
        first = self.index_base or 0
        return Directory(*spellings or [[str(row + first) for row in range(len(table))]])

    @cached_property
    def cluster_directory(self) -> Directory:
        """The clusters by their names, and by any other column of text in which they all differ."""
        table, titles = self.clusters, []
        if table is not None and len(table) > 2:
            distinct = filter(table.is_distinct, range(1, len(table.header)))
            titles = [table.texts(at) for at in distinct if not holds_numbers(table, at)]
        return Directory(self.data.cluster_names or (), *titles)

    @cached_property
    def shown_names(self) -> list[str]:
        """What a list calls each point: its own name, with its id if that says more."""
        ids = [str(self.data.name(row)) for row in range(self.data.n)]
        names = zip(own_names(self.table) or ids, ids, strict=True)
        return [f"{name} ({key})" if name and name != key else key for name, key in names]

    def find_point(self, name: str, index_base: int | None) -> Hashable:
        """The point that a name means, however it is spelled; or the one in a row."""
        if index_base is not None or (self.ids is None and name.isdecimal()):
            if index_base is None and (keys := key_columns(self.table)):
                heading = self.table.header[keys[0]]
                raise InputError(
                    f"{name} may be a row or an id. Pass --id {heading}, or --index-base 0."
                )
            return self.point(name, index_base, "As a row")
        if len(found := self.directory.find(name) or Directory(self.shown_names).find(name)) != 1:
            raise InputError(self.directory.fault(Mention(name, found)))
        return self.data.name(found[0])

    def find_cluster(self, name: str) -> int | str:
        """The cluster that a name means, however it is spelled; or else the one with a number."""
        known = self.cluster_directory
        if len(found := known.find(name)) == 1:
            return known.names[found[0]]
        if (
            not found
            and name.lstrip("-").isdecimal()
            and not all(map(str.isdecimal, known.names or [""]))
        ):
            return int(name)
        if not known.names:
            raise InputError(f"The clusters have numbers from 0, and no names such as {name!r}.")
        raise InputError(f"The cluster {known.fault(Mention(name, found))}")

    def point(self, name: object, index_base: int | None, where: str) -> Hashable:
        """The point that the user calls `name`: by id, unless they count rows."""
        text, first = str(name).strip(), index_base or 0
        if self.ids is not None and index_base is None:
            if len(found := self.directory.find(text)) != 1:
                raise InputError(f"{where}: {unknown_id(text, self.ids)}")
            return self.data.name(found[0])
        if not text.isdecimal() or not 0 <= float(text) - first < self.data.n:
            raise InputError(
                f"{where}: there is no point {text!r}. Rows run from {first} to "
                f"{self.data.n - 1 + first}. See --index-base, or name the points with --id."
            )
        return self.data.name(int(text) - first)

    def names(self, rows: np.ndarray) -> np.ndarray:
        """The model's names for an array of rows."""
        return rows if self.data.ids is None else np.array(self.data.ids, dtype=object)[rows]

    def values(self, column: int) -> list[str | None]:
        """A column's text, with None for an empty cell."""
        return [normalize("NFC", cell) or None for cell in self.table.texts(column)]

    def groups(self, column: int) -> list[list[int]]:
        """The sets of two rows or more with equal text in a column. Empty cells are in none."""
        rows: dict[str | None, list[int]] = {}
        for row, cell in enumerate(self.values(column)):
            rows.setdefault(cell, []).append(row)
        return [group for cell, group in rows.items() if cell and len(group) > 1]

    def marked(self, condition: str, where: str, needed: bool = True) -> list[bool]:
        """Whether each row meets ``COLUMN=VALUE``, in any case. If `needed`, some row must."""
        name, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"{where} takes COLUMN=VALUE, as in role=leader, not {condition!r}.")
        cells = [cell or "" for cell in self.values(self.table.column(name.strip(), where))]
        wanted = normalize("NFC", value.strip()).casefold()
        found = [cell.casefold() == wanted for cell in cells]
        if needed and not any(found):
            known = listing(list(dict.fromkeys(cells)))
            raise InputError(f"{where}: no row has {value!r} in {name!r}, which holds {known}.")
        return found

    def weights(self, column: int, decimal: str | None, signed: bool = False) -> list[float]:
        """A column of numbers, from 0 upwards unless `signed`. The table remembers them as such."""
        table = self.table
        remedy = "Enter a number." if signed else "Enter a size: a number, 0 or more."
        if column not in table.numbers:
            table.numbers[column] = read_floats(table, [column], decimal)[:, 0]
        weights = table.numbers[column]
        wrong = ~np.isfinite(weights) | ((weights < 0) & (not signed))
        if (row := first_true(wrong)) is not None:
            raise table.error(row, column, f"the cell is {table.cells[row, column]!r}. {remedy}")
        return [int(weight) if weight % 1 == 0 else weight for weight in weights.tolist()]


def table_format(options: Options) -> Format:
    """How the file of points was saved."""
    return Format(delimiter=options.delimiter, encoding=options.encoding, sheet=options.sheet)
