"""The user's points, read as the options say, and the ways to refer to them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np

from satclust.cli.console import warn
from satclust.cli.options import Options
from satclust.cli.progress import activity
from satclust.data.metrics import GLOBE_UNITS, canonical
from satclust.data.points import Data
from satclust.data.shapes import places
from satclust.errors import InputError, counted
from satclust.files.distances import read_distances
from satclust.files.ids import locate, unknown_id
from satclust.files.maps import is_map, read_map
from satclust.files.numbers import read_floats
from satclust.files.output import check_map_output
from satclust.files.points import Points, points_in, read_points
from satclust.files.table import Format, Table, listing

_NO_COORDINATE = re.compile(r"(.*[\W_])?id|index|row|class|label|target")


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
        None for distances.
    """

    table: Table
    data: Data
    ids: list[str] | None
    description: str
    layout: Layout | None = None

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
        for row in np.flatnonzero(~np.isfinite(weights) | ((weights < 0) & (not signed)))[
            :1
        ].tolist():
            raise table.error(row, column, f"the cell is {table.cells[row, column]!r}. {remedy}")
        return [int(weight) if weight % 1 == 0 else weight for weight in weights.tolist()]


def table_format(options: Options) -> Format:
    """How the file of points was saved."""
    return Format(delimiter=options.delimiter, encoding=options.encoding, sheet=options.sheet)


def read_dataset(options: Options, reserved: Mapping[str, str]) -> Dataset:
    """Read the points and print the notes on them. See `read_points` for `reserved`."""
    options = replace(options, metric=str(canonical(options.metric)))
    matrix = options.distances or options.metric == "precomputed"
    with activity(f"Reading {options.points}"):
        if is_map(options.points):
            dataset = _read_map(options)
        else:
            dataset = _read_matrix(options) if matrix else _read_coordinates(options, reserved)
    for note in dataset.table.notes:
        warn(note, "Note: ")
    return dataset


def _read_map(options: Options) -> Dataset:
    """The coordinates are the fields in ``--columns``, or else the middle of each shape."""
    table = read_map(options.points, options.sheet, options.encoding)
    used = [table.column(name, "--columns") for name in options.columns]
    id_column = None if options.id is None else table.column(options.id, "--id")
    if options.output and is_map(options.output):
        table = replace(table, notes=(*table.notes, *check_map_output(table, options.output)))
    read = points_in(table, used, id_column, ".")
    if used:
        return _of_points(read, options)
    if options.standardize or options.distances or options.metric not in ("euclidean", "haversine"):
        raise InputError(
            "On a map, distances are between the shapes, unless --columns names fields."
        )
    if options.metric == "haversine" and table.shapes.crs is None:
        raise InputError(f"{options.points} has no coordinate system. Leave out --metric.")
    xy, columns, metric, unit = places(table.shapes, in_km=options.metric == "haversine")
    data = Data(xy, metric, _names(read.ids, len(table), options), columns)
    description = (
        f"{data.n:,} shapes from {options.points}; distance between their middles, in {unit}."
    )
    return Dataset(read.table, data, read.ids, description)


def _read_matrix(options: Options) -> Dataset:
    for flag in ("id", "ignore", "standardize"):
        if getattr(options, flag):
            raise InputError(f"--{flag} is for a table of points, not a matrix of distances.")
    if options.metric not in ("euclidean", "precomputed"):
        raise InputError("--metric is for a table of points, not a matrix of distances.")
    read = read_distances(
        options.points,
        columns=options.columns,
        symmetrize=options.symmetrize,
        decimal=options.decimal,
        **table_format(options),
    )
    data = Data(read.matrix, "precomputed", _names(read.ids, len(read.table), options))
    description = f"Distances between {data.n:,} points from {options.points}."
    if not isinstance(read.matrix, np.ndarray):
        description += " Pairs that it does not list are infinitely far apart."
    return Dataset(read.table, data, read.ids, description)


def _read_coordinates(options: Options, reserved: Mapping[str, str]) -> Dataset:
    if options.symmetrize:
        raise InputError("--symmetrize is for distances. Add --distances.")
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
    return _of_points(read, options)


def _of_points(read: Points, options: Options) -> Dataset:
    if options.standardize and options.metric in GLOBE_UNITS:
        raise InputError(f"--metric {options.metric} needs degrees. Leave out --standardize.")
    table = read.table if options.columns else _with_doubts(read)
    if options.distances is None and not options.columns and _may_be_distances(read.values):
        raise InputError(
            f"{options.points} is square and symmetric, with zeros on its diagonal. "
            "Pass --distances, or --no-distances if its rows are points."
        )
    names, scales = (
        _names(read.ids, len(table), options),
        _scales(read.values) if options.standardize else [],
    )
    layout = Layout(read.used, read.id_column, scales)
    if read.used:
        data = Data(layout.scaled(read.values), options.metric, names, read.columns)
    elif options.metric != "euclidean" or options.standardize:
        raise InputError(f"{options.points} has no column of numbers to measure distances on.")
    else:
        data = Data(len(table), ids=names)
    source = f"{counted(data.n, 'point')} from {options.points}"
    return Dataset(table, data, read.ids, f"{source}; {_geometry(data, read, options)}.", layout)


def _geometry(data: Data, read: Points, options: Options) -> str:
    columns = read.columns
    if not columns:
        return "no column holds numbers, so there are no distances"
    if data.metric in GLOBE_UNITS:
        latitude, longitude = (columns[at] for at in data.globe_columns())
        unit = GLOBE_UNITS[data.metric][0]
        return (
            f"haversine distance in {unit}, with latitude {latitude!r} and longitude {longitude!r}"
        )
    noun = "standardized column" if options.standardize else "column"
    return f"{data.metric} distance on {counted(len(columns), noun)}: {listing(columns, 60)}"


def _with_doubts(read: Points) -> Table:
    """Note the signs that the user did not mean every column as a coordinate."""
    table = read.table
    for name in read.columns:
        if _NO_COORDINATE.fullmatch(name.casefold()):
            table = table.with_note(f"clustered on {name!r}. If it is no coordinate, --ignore it.")
    return table


def _may_be_distances(values: np.ndarray) -> bool:
    return len(values) > 2 and np.array_equal(values, values.T) and not values.diagonal().any()


def _scales(values: np.ndarray) -> list[tuple[float, float, float]]:
    """What gives each column mean 0 and variance 1, or makes it all 0 if it is constant."""
    offsets = (values - values[0]).astype(float)  # Large whole numbers are subtracted exactly.
    ranges = np.ptp(offsets, axis=0)
    units = np.where(ranges, ranges, 1)  # in which the values are safe to square
    deviations = np.where(ranges, (offsets / units).std(axis=0) * units, 1)
    parts = values[0], offsets.mean(axis=0), deviations
    return list(zip(*(part.tolist() for part in parts), strict=True))


def _names(ids: list[str] | None, n: int, options: Options) -> Sequence[Hashable] | None:
    """Someone who counts rows from 1 is answered in the same numbers."""
    return range(1, n + 1) if ids is None and options.index_base == 1 else ids
