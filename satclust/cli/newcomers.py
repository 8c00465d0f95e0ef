"""``feedback add-points`` and ``update-points``: read more rows as the first were read."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import satclust as sc
from satclust.cli.console import note
from satclust.cli.constraints import from_column
from satclust.cli.dataset import Dataset, Layout, table_format
from satclust.cli.graphs import neighbours, with_edges
from satclust.cli.options import Options
from satclust.cli.session import Session
from satclust.cli.text.reader import Reader
from satclust.cli.text.syntax import Syntax
from satclust.errors import InputError, first_cell, first_true
from satclust.files.cells import stored_form
from satclust.files.distances import read_distances
from satclust.files.ids import locate, unknown_id
from satclust.files.points import Points, points_in
from satclust.files.rows import Typed
from satclust.files.table import Table, listing, read_table
from satclust.modelling.arguments import Column, Pairs
from satclust.modelling.constraint import within


def add_points(session: Session, options: Options, moves: int) -> sc.Update:
    """Add the points in `options.points`: all of them, or none if they are refused."""
    old, live = session.dataset, session.live
    new, rows, ids = (_read_distances if old.data.metric == "precomputed" else _read)(old, options)
    note(*new.notes)
    if ids is None and old.data.ids is not None:  # Rows are counted from 1.
        ids = (np.array(old.data.ids).max() + 1 + np.arange(len(new))).tolist()
    data = old.data.extended(rows, ids)
    weights, values = _entries(session, Dataset(new, data, None, ""), options.decimal)
    both = Dataset(_joined(old.table, new), data, None, "")
    links = [
        each for rule in session.current_rules for each in from_column(both, *rule, old.data.n)
    ]
    both = replace(both, ids=old.ids and list(map(str, data.ids or ())))
    graph = neighbours(options, with_edges(both, options))
    update = live.add_points(
        rows, ids, weights, values=values, edges=graph, constraints=links, moves=moves
    )
    if update.accepted:
        session.table = both.table
        session.sources.append(options.points)
    return update


def update_points(session: Session, options: Options, moves: int) -> sc.Update:
    """Take the weights and values of old points from `options.points`, which names them by id."""
    old, live = session.dataset, session.live
    layout, read = _as_the_first(old, options)
    if read.ids is None or old.ids is None or layout.id_column is None:
        raise InputError(
            "To update points, start the state with --id, so that rows can be matched."
        )
    rows = locate(read.ids, old.ids)
    if (row := first_true(rows < 0)) is not None:
        raise read.table.error(row, layout.id_column, unknown_id(read.ids[row], old.ids))
    fixed = [*layout.used, *(column for _, column in session.current_rules)]
    differs = read.table.cells[:, fixed] != old.table.cells[rows][:, fixed]
    differs[:, : len(layout.used)] &= (
        read.values != points_in(old.table.rows(rows), layout.used, None, options.decimal).values
    )
    if (cell := first_cell(differs)) is not None:
        row, at = cell
        raise read.table.error(
            row, fixed[at], "this cannot change. Remove the point, and add it again."
        )
    new = Dataset(read.table, old.data, None, "")
    weights, values = _entries(session, new, options.decimal)
    update = live.update_points(old.names(rows).tolist(), weights, values=values, moves=moves)
    order = np.arange(old.data.n)
    order[rows] = old.data.n + np.arange(len(rows))
    session.table = _joined(old.table, read.table).rows(order)
    session.sources.append(options.points)
    return update


def _as_the_first(old: Dataset, options: Options) -> tuple[Layout, Points]:
    if (layout := old.layout) is None:
        raise InputError(
            "This state does not record how its points were read, so it cannot take more. Write "
            "its labels with feedback show -o, and give them to feedback start --labels."
        )
    table = _under_columns(read_table(options.points, **table_format(options)), old.table)
    return layout, points_in(table, layout.used, layout.id_column, options.decimal)


def _read(old: Dataset, options: Options) -> tuple[Table, Any, Any]:
    """The new rows under the old columns, what `Data` needs of them, and their ids."""
    layout, read = _as_the_first(old, options)
    if read.ids and old.ids and layout.id_column is not None:
        row = first_true(locate(read.ids, old.ids) >= 0)
        if row is not None:
            message = f"the id {read.ids[row]!r} is in the state already. List only new points."
            raise read.table.error(row, layout.id_column, message)
    return read.table, layout.scaled(read.values) if layout.used else len(read.table), read.ids


def _under_columns(table: Table, old: Table) -> Table:
    """Arrange a table's columns as the old ones: by heading or, if there are none, by number."""
    table = table.with_header() if any(old.header) else table
    if not len(table):
        raise InputError(f"{table.path} has a header but no points.")
    own, wanted = ([name.casefold() for name in each.names] for each in (table, old))
    if own == wanted:
        found = list(range(len(own)))
    elif any(old.header) and (missing := [name for name in wanted if own.count(name) != 1]):
        raise InputError(
            f"{table.path} needs one column {missing[0]!r}. "
            f"Give it the columns of the first file: {listing(old.names)}."
        )
    else:  # With no heading, a column of empty cells is not in the table.
        found = [own.index(name) if name in own else -1 for name in wanted]
    if unused := [name for column, name in enumerate(table.names) if column not in found]:
        table = table.with_note(f"did not use the columns {listing(unused)}.")
    cells = np.where(np.array(found) < 0, "", table.cells[:, found])
    moved = {table.positions[at]: old.positions[to] for to, at in enumerate(found) if at >= 0}
    typed = {(moved[at], text): form for (at, text), form in table.typed.items() if at in moved}
    return replace(table, cells=cells, header=old.header, positions=old.positions, typed=typed)


def _read_distances(old: Dataset, options: Options) -> tuple[Table, Any, Any]:
    """A row for each new id, its distances to all the points, and the ids."""
    read = read_distances(
        options.points,
        symmetrize=options.symmetrize,
        decimal=options.decimal,
        **table_format(options),
    )
    if read.ids is None or old.ids is None:
        raise InputError("To add points to distances, both files must name their points.")
    places = locate(read.ids, old.ids)
    if not (fresh := np.flatnonzero(places < 0)).size:
        raise InputError(f"{options.points} names no new point.")
    places[fresh] = old.data.n + np.arange(len(fresh))
    listed = not isinstance(read.matrix, np.ndarray)
    if not listed and len(places) < old.data.n + len(fresh):
        raise InputError(f"{options.points} lacks some old points. Add them, or list pairs.")
    rows = np.full((len(fresh), old.data.n + len(fresh)), np.inf)
    space = sc.Data(read.matrix, "precomputed").space()
    rows[:, places] = space.between(*np.broadcast_arrays(fresh[:, None], np.arange(len(places))))
    return read.table.rows(fresh), rows, [read.ids[row] for row in fresh]


def _weights(
    model: sc.Model, old: Dataset, new: Dataset, decimal: str | None
) -> Iterator[tuple[sc.Constraint, list[float]]]:
    """Each limit on a column's total, with the new points' values in that column."""
    for limit in within(*model.constraints):
        if isinstance(limit, sc.ClusterSize) and limit.weights is not None:
            numbers = old.table.numbers.items()
            columns = [at for at, values in numbers if np.array_equal(values, limit.weights)]
            found = {
                tuple(new.weights(column, decimal, min(limit.weights) < 0)) for column in columns
            }
            if len(found) != 1:
                raise InputError(f"Cannot tell which column holds the weights of {limit!r}.")
            yield limit, list(found.pop())


def _values(model: sc.Model, new: Dataset) -> Iterator[tuple[sc.Constraint, list[Any]]]:
    """Each rule on a column's values, which it is named after, with those of the new points."""
    for rule in within(*model.constraints):
        if isinstance(rule, sc.Quota) and rule.entries is not None:
            yield rule, new.marked(str(rule.name), "--quota", needed=False)
        elif isinstance(rule, sc.Distinct | sc.OnePer):
            yield rule, new.values(new.table.column(str(rule.name), "--distinct"))


def _entries(session: Session, new: Dataset, decimal: str | None) -> tuple[Any, Any]:
    """The new rows' weights and values. A column in a text is named by the text that makes it."""
    model, new = session.live.model, replace(new, decimal=decimal)
    weights: dict[Any, Any] = dict(_weights(model, session.dataset, new, decimal))
    values: dict[Any, Any] = dict(_values(model, new))
    for part in session.parts():
        if isinstance(part, Pairs) or (isinstance(part, Column) and np.ndim(part.values) == 2):
            raise InputError(
                "This state has wishes, choices or the like, which new rows would change. Write "
                "its table with feedback show -o, change that, and give it to solve --start."
            )
        if isinstance(part, Column) and part.name:
            reader = Reader(Syntax(part.name, "A saved rule"), new, checked=False)
            found = weights if part.per_row == "weights" else values
            found[part.name] = reader.entries(getattr(part.values, "dtype", None))
    return weights, values


def _arrow_types(table: Table) -> Typed:
    """Those types of the cells from Parquet that a workbook has, and their text does not show."""
    columns = range(len(table.header)) if table.in_arrow and table.delimiter is None else ()
    return {
        (table.positions[at], cell): form
        for at in columns
        for cell, value in zip(table.strings(at), table.values(at), strict=True)
        if not getattr(value, "tzinfo", None) and (form := stored_form(value))
    }


def _joined(old: Table, new: Table) -> Table:
    numbers = {
        column: np.append(values, new.numbers[column])
        for column, values in old.numbers.items()
        if column in new.numbers
    }
    cells, lines = np.vstack([old.cells, new.cells]), np.append(old.lines, new.lines)
    typed = {**old.typed, **_arrow_types(old), **new.typed}
    return replace(old, cells=cells, lines=lines, numbers=numbers, typed=typed)
