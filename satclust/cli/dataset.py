"""The user's points, read as the options say, and the ways to refer to them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from satclust.cli.console import warn
from satclust.cli.options import Options
from satclust.cli.progress import activity
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.files.distances import read_distances
from satclust.files.ids import locate, unknown_id
from satclust.files.numbers import read_numbers
from satclust.files.points import Points, read_points
from satclust.files.table import Format, Table, listing

_NO_COORDINATE = re.compile(r"(.*[\W_])?id|index|row|class|label|target|cluster(_previous.*)?")


@dataclass(frozen=True, eq=False)
class Frame:
    """Named columns, which is all that a model needs of a data frame. pandas is slow to import."""

    values: np.ndarray
    columns: Sequence[str]

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        return self.values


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
    """

    table: Table
    data: Data
    ids: list[str] | None
    description: str

    def point(self, name: object, index_base: int | None, where: str) -> Hashable:
        """The point that the user calls `name`: by id, unless they count rows."""
        text, first = str(name).strip(), index_base or 0
        if self.ids is not None and index_base is None:
            if (row := int(locate([text], self.ids)[0])) < 0:
                raise InputError(f"{where}: {unknown_id(text, self.ids)}")
            return self.data.name(row)
        if not text.isdecimal() or not 0 <= float(text) - first < self.data.n:
            raise InputError(
                f"{where}: there is no point {text!r}. Rows run from {first} to "
                f"{self.data.n - 1 + first}. See --index-base, or name the points with --id."
            )
        return self.data.name(int(text) - first)

    def names(self, rows: np.ndarray) -> np.ndarray:
        """The model's names for an array of rows."""
        return rows if self.data.ids is None else np.array(self.data.ids, dtype=object)[rows]

    def groups(self, column: str, flag: str) -> list[list[int]]:
        """The sets of two rows or more with equal text in a column. Empty cells are in none."""
        rows: dict[str, list[int]] = {}
        for row, cell in enumerate(self.table.cells[:, self.table.column(column, flag)].tolist()):
            rows.setdefault(normalize("NFC", cell), []).append(row)
        return [group for cell, group in rows.items() if cell and len(group) > 1]

    def weights(self, column: str, flag: str, decimal: str | None) -> list[float]:
        """A column of numbers from 0 upwards."""
        at, remedy = self.table.column(column, flag), "Enter a size: a number, 0 or more."
        weights = read_numbers(self.table, [at], decimal, remedy)[:, 0]
        for row in np.flatnonzero(~(weights >= 0) | np.isinf(weights))[:1].tolist():
            raise self.table.error(row, at, f"the cell is {self.table.cells[row, at]!r}. {remedy}")
        return weights.tolist()


def table_format(options: Options) -> Format:
    """How the file of points was saved."""
    return Format(delimiter=options.delimiter, encoding=options.encoding, sheet=options.sheet)


def read_dataset(options: Options, reserved: Mapping[str, str]) -> Dataset:
    """Read the points and print the notes on them. See `read_points` for `reserved`."""
    matrix = options.distances or options.metric == "precomputed"
    with activity(f"Reading {options.points}"):
        dataset = _read_matrix(options) if matrix else _read_coordinates(options, reserved)
    for note in dataset.table.notes:
        warn(note, "Note: ")
    return dataset


def _read_matrix(options: Options) -> Dataset:
    for flag in ("id", "columns", "ignore", "standardize"):
        if getattr(options, flag):
            raise InputError(f"--{flag} is for a table of points, not a matrix of distances.")
    if options.metric not in ("euclidean", "precomputed"):
        raise InputError("--metric is for a table of points, not a matrix of distances.")
    read = read_distances(options.points, decimal=options.decimal, **table_format(options))
    data = Data(read.matrix, "precomputed", _names(read.ids, len(read.matrix), options))
    description = f"Distances between {data.n:,} points from {options.points}."
    return Dataset(read.table, data, read.ids, description)


def _read_coordinates(options: Options, reserved: Mapping[str, str]) -> Dataset:
    read = read_points(
        options.points,
        id=options.id,
        columns=options.columns,
        ignore=options.ignore,
        reserved=reserved,
        header=options.header,
        decimal=options.decimal,
        **table_format(options),
    )
    if options.standardize and options.metric.lower() == "haversine":
        raise InputError("--metric haversine needs degrees. Leave out --standardize.")
    table = read.table if options.columns else _with_doubts(read)
    values = _standardized(read.values) if options.standardize else read.values
    data = Data(Frame(values, read.columns), options.metric, _names(read.ids, len(values), options))
    description = (
        f"{data.n:,} point{'s' * (data.n > 1)} from {options.points}; {options.metric} distance on "
        f"{len(read.columns):,}{' standardized' * options.standardize} "
        f"column{'s' * (len(read.columns) > 1)}: {listing(read.columns, 60)}."
    )
    return Dataset(table, data, read.ids, description)


def _with_doubts(read: Points) -> Table:
    """Note the signs that the user did not mean every column as a coordinate."""
    table, values = read.table, read.values
    for name in read.columns:
        if _NO_COORDINATE.fullmatch(name.casefold()):
            table = table.with_note(f"clustered on {name!r}. If it is no coordinate, --ignore it.")
    if np.array_equal(values, values.T) and not values.diagonal().any():
        table = table.with_note("read the rows as points. If they are distances, pass --distances.")
    return table


def _standardized(values: np.ndarray) -> np.ndarray:
    """Each column with mean 0 and variance 1, or all 0 if it is constant."""
    ranges = np.ptp(values, axis=0)
    unit = (values - values.mean(axis=0)) / np.where(ranges, ranges, np.inf)  # safe to square
    return unit / np.where(ranges, unit.std(axis=0), 1)


def _names(ids: list[str] | None, n: int, options: Options) -> Sequence[Hashable] | None:
    """Someone who counts rows from 1 is answered in the same numbers."""
    return range(1, n + 1) if ids is None and options.index_base == 1 else ids
