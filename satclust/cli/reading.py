"""Read POINTS as the options say: a table, a map, distances or a graph."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from satclust.cli.console import note
from satclust.cli.dataset import Dataset, EdgeList, Layout, Uses, table_format
from satclust.cli.options import Options
from satclust.cli.progress import activity
from satclust.data.metrics import GLOBE_UNITS, canonical
from satclust.data.paths import SHORTEST_PATH
from satclust.data.points import Data
from satclust.data.shapes import places
from satclust.errors import InputError, counted
from satclust.files.distances import read_distances
from satclust.files.graphs import is_graph_file, read_graph
from satclust.files.ids import read_ids
from satclust.files.joining import joined
from satclust.files.maps import is_map, read_map
from satclust.files.names import full_names, key_columns, name_column, own_names
from satclust.files.output import check_fits_sheet, check_map_output
from satclust.files.points import Points, points_in, read_points
from satclust.files.rows import is_workbook
from satclust.files.table import Table, caseless, listing, read_table

_NO_COORDINATE = re.compile(r"(.*[\W_])?id|index|row|class|label|target")


def read_dataset(options: Options, uses: Uses) -> Dataset:
    """Read the points, and print the notes on them."""
    options = replace(options, metric=str(canonical(options.metric)))
    matrix = options.distances or options.metric == "precomputed"
    if options.table and not (matrix or is_graph_file(options.points)):
        raise InputError("--table adds columns to a graph, or to a matrix with --distances.")
    with activity(f"Reading {options.points}"):
        if is_map(options.points):
            dataset = _read_map(options)
        elif is_graph_file(options.points):
            dataset = _read_graph(options, uses)
        else:
            dataset = _read_matrix(options) if matrix else _read_coordinates(options, uses)
    note(*dataset.table.notes)
    if options.output and is_workbook(options.output):
        check_fits_sheet(dataset.table)
    return replace(dataset, decimal=options.decimal, index_base=options.index_base)


def _with_table(table: Table, ids: list[str] | None, options: Options) -> Table:
    """The rows of ``--table`` beside those of a matrix or a graph, if it is given."""
    if options.table is None:
        return table
    more = read_table(options.table, encoding=options.encoding).with_header()
    own = options.id is not None and options.id in table.header
    return joined(table, ids, more, None if own else options.id)


def _read_graph(options: Options, uses: Uses) -> Dataset:
    """The coordinates are the attributes in ``--columns``. Else distances are shortest paths."""
    from scipy.sparse import coo_array

    graph = read_graph(options.points, options.encoding, options.edge_weight)
    table, edges = graph.nodes, EdgeList.of(graph.pairs, graph.weights)
    key = 0
    if options.id is not None and (options.id in table.header or not options.table):
        key = table.column(options.id, "--id")
    table = _with_table(table, table.strings(key), options)
    used = [table.column(name, "--columns") for name in options.columns]
    read, n = points_in(table, used, key, options.decimal), len(table)
    if used:
        return replace(_of_points(read, options), edges=edges)
    if options.standardize or options.distances or options.metric != "euclidean":
        raise InputError("In a graph, distances are shortest paths, unless --columns names some.")
    description = (
        f"{counted(n, 'node')} and {counted(len(edges.pairs), 'edge')} from {options.points}"
    )
    data = Data(n, ids=read.ids)
    if uses.distances:
        lengths = coo_array((edges.weights, tuple(np.sort(edges.pairs).T)), shape=(n, n))
        data = Data(lengths, SHORTEST_PATH, read.ids)
        description += "; distance along the edges, whose weights are their lengths"
    return Dataset(read.table, data, read.ids, f"{description}.", edges=edges)


def _read_map(options: Options) -> Dataset:
    """The coordinates are the fields in ``--columns``, or else the middle of each shape."""
    table = read_map(options.points, options.sheet, options.encoding)
    used = [table.column(name, "--columns") for name in options.columns]
    id_column = None if options.id is None else table.column(options.id, "--id")
    if options.output and is_map(options.output):
        table = replace(table, notes=(*table.notes, *check_map_output(table, options.output)))
    read = points_in(table, used, id_column, ".")
    if options.id is None and (options.about_people or options.lock):
        read = _named_as_people(read, options)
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
        if getattr(options, flag) and not (flag == "id" and options.table):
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
    return Dataset(_with_table(read.table, read.ids, options), data, read.ids, description)


def _read_coordinates(options: Options, uses: Uses) -> Dataset:
    if options.symmetrize:
        raise InputError("--symmetrize is for distances. Add --distances.")
    roster = uses.goal and not uses.distances
    read = read_points(
        options.points,
        id=options.id,
        columns=options.columns,
        ignore=options.ignore,
        reserved=uses.reserved,
        mentioned=uses.mentioned,
        roster=roster,
        header=options.header,
        decimal=options.decimal,
        **table_format(options),
    )
    if options.id is None and (options.about_people or options.lock):
        read = _named_as_people(read, options)
    dataset = _of_points(read, options)
    if roster and not read.used:
        return replace(
            dataset, description=f"{counted(len(read.table), 'point')} from {options.points}."
        )
    return dataset


def _named_as_people(read: Points, options: Options) -> Points:
    """With ids: the rows' own names if they all differ, or else a column that is headed like an id.

    Rows are sorted and come and go between two runs, so their positions must not stand for them.
    """
    table, whole, column = read.table, full_names(read.table), name_column(read.table)
    table = replace(table, notes=tuple(x for x in table.notes if "named the points" not in x))
    if whole and len(set(whole) - {""}) == len(whole):
        table = table.with_note("named the points by first and last name.")
        return _with_twins_noted(replace(read, table=table, ids=whole, id_column=None))
    own = [] if column is None or not table.is_distinct(column) else [column]
    key = next((at for at in (*own, *key_columns(table), read.id_column) if at is not None), None)
    if key is not None:
        table = table.with_note(f"named the points by the column {table.names[key]!r}.")
        return _with_twins_noted(
            replace(read, table=table, ids=read_ids(table, key), id_column=key)
        )
    names = own_names(table)
    if names and (options.wishes or options.avoid or options.choices):
        row = next(at for at, name in enumerate(names) if not name or names.index(name) < at)
        fault = f"{names[row]!r} is also in row {table.lines[names.index(names[row])]}"
        fault = fault if names[row] else "the name is empty"
        raise InputError(
            f"{table.path}, row {table.lines[row]}: {fault}. "
            "Give every row a name of its own, or add a column of ids and pass --id."
        )
    if options.index_base is None and options.labels not in (None, options.points):
        raise InputError(f"Say which column of {table.path} names its rows, with --id.")
    return read


def _with_twins_noted(read: Points) -> Points:
    """A form that is sent in twice may give one name in two spellings."""
    counts = Counter(map(caseless, read.ids or ()))
    twins = [repr(name) for name in read.ids or () if counts[caseless(name)] > 1]
    note = f"took {listing(twins)} for different people."
    return replace(read, table=read.table.with_note(note)) if twins else read


def _of_points(read: Points, options: Options) -> Dataset:
    if options.standardize and options.metric in GLOBE_UNITS:
        raise InputError(f"--metric {options.metric} needs degrees. Leave out --standardize.")
    table = read.table if options.columns else _with_doubts(read)
    if options.distances is None and not options.columns and _may_be_distances(read.values):
        raise InputError(
            f"{options.points} is square and symmetric, with zeros on its diagonal. "
            "Pass --distances, or --no-distances if its rows are points."
        )
    names = _names(read.ids, len(table), options)
    scales = _scales(read.values) if options.standardize else []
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
