"""Read a table of points: one row each, with coordinates and perhaps an id."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from satclust.errors import InputError, first_cell
from satclust.files.ids import read_ids
from satclust.files.numbers import exactly, holds_numbers, is_number, read_numbers
from satclust.files.table import (
    ERROR_VALUE,
    NUMERAL,
    Format,
    StrPath,
    Table,
    caseless,
    listing,
    read_table,
)

SAMPLE_ROWS = 50
TITLE_ROWS = 4
YEARS = range(1800, 2200)
TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
STARTS_WITH_NUMBER = re.compile(r"\W*\d")
DATE = re.compile(r"\d+[-./]\d+[-./]\d+.*")
PHONE_HEADING = re.compile(
    r"(.*[\W_])?(t[e\xe9]l([e\xe9](phone|fo+n\w*))?|phone|mobile?|cell|contact|fax)"
    r"([\W_]*(number|no\.?))?",
    re.IGNORECASE,
)
ID_HEADING = re.compile(r"(.*[\W_])?id|index", re.IGNORECASE)
LABEL_HEADING = re.compile(r"cluster(_centre)?(_previous.*)?", re.IGNORECASE)
NAME_HEADING = re.compile(r".*name|id|(person|student|pupil|member|player|guest)s?", re.IGNORECASE)
LEAVE_OUT = "leave the column out with --ignore or --columns"


@dataclass(frozen=True, eq=False)
class Points:
    """Points from a file.

    Attributes
    ----------
    table
        Every cell, used or not, and the notes to show the user.
    values
        Finite coordinates, of shape (n_points, len(used)). A roster has no columns.
    used, id_column
        Where in `table` the coordinates are, and the ids if there are any.
    ids
        One for each point, or None.
    """

    table: Table
    values: np.ndarray
    used: list[int]
    id_column: int | None
    ids: list[str] | None

    @property
    def columns(self) -> list[str]:
        """The names of the columns used."""
        names = self.table.names
        return [names[column] for column in self.used]


def read_points(
    path: StrPath,
    *,
    id: str | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    reserved: Mapping[str, str] | None = None,
    mentioned: Collection[str] = (),
    roster: bool = False,
    header: bool | None = None,
    decimal: str | None = None,
    **format: Unpack[Format],
) -> Points:
    """Read points. Columns are named by heading, or by number counted from 1.

    Parameters
    ----------
    id
        The column that names the points.
    columns
        The coordinates, in this order. By default, all columns that hold numbers, but for ids and
        cluster labels. If there are none, the table is a roster: points with no coordinates.
    ignore
        Columns to leave out.
    reserved
        Columns with another use, each with the flag that names it. They are coordinates only
        if `columns` lists them.
    mentioned
        The same for names that need not be columns of this table.
    roster
        Whether the job has no use for coordinates, so that none are read.
    header
        Whether the first row holds headings. By default, the cells must show it.
    decimal
        ``"."`` or ``","``. By default, the cells must show it.

    Raises
    ------
    InputError
        For text or an empty cell among the coordinates, an empty or repeated id, an unknown
        column, or a header or number that can be read in two ways.
    """
    table, reserved = _skip_dimensions(read_table(path, arrow=True, **format)), reserved or {}
    if header is None and not any(table.header):
        table = _skip_wide_title(table)
        header = _has_header(table, [id or "", *ignore, *reserved, *mentioned])
        if not header:
            table = table.with_note(f"read row {table.lines[0]} as a point. If not, pass --header.")
    table = table.with_header() if header else table
    if not len(table):
        raise InputError(f"{path} has a header but no points. If it has none, pass --no-header.")

    id_column = None if id is None else table.column(id, "--id")
    ignored = {table.column(name, "--ignore") for name in ignore}
    taken = {id_column, *ignored, *(table.column(name, flag) for name, flag in reserved.items())}
    words = set(map(caseless, mentioned))
    taken |= {at for at, heading in enumerate(table.header) if caseless(heading) in words}
    if columns:
        chosen = dict.fromkeys(table.column(name, "--columns") for name in columns)
        if not (used := [column for column in chosen if column not in ignored]):
            raise InputError(f"{path} has no column left to cluster. Name some with --columns.")
        return points_in(table, used, id_column, decimal)

    others = [column for column in range(len(table.header)) if column not in taken]
    for column in [column for column in others if _is_bookkeeping(table, column)]:
        others.remove(column)
        if not roster:
            table = table.with_note(f"left out {table.header[column]!r}. --columns can put it in.")
    used = [column for column in others if holds_numbers(table, column)]
    texts = [column for column in others if column not in used]
    used = [] if roster else used
    if used:
        _require_coordinates(table, used, texts)
    if id_column is None and (id_column := _naming_column(table, used, texts)) is not None:
        texts.remove(id_column)
        table = table.with_note(f"named the points by the column {table.names[id_column]!r}.")
    if used and texts:
        names = listing([repr(table.names[column]) for column in texts])
        table = table.with_note(f"left aside the text in {names}.")
    return points_in(table, used, id_column, decimal)


def _naming_column(table: Table, used: list[int], texts: list[int]) -> int | None:
    """The first column of text, if its cells all differ. Text after a coordinate may be remarks."""
    for column in texts:
        if DATE.fullmatch(table.cells[0, column]):  # a form's export begins with a timestamp
            continue
        heading = table.header[column]
        named = NAME_HEADING.fullmatch(heading) or ID_HEADING.fullmatch(heading)
        if named or not used or column < used[0]:
            return column if table.is_distinct(column) else None
    return None


def points_in(table: Table, used: list[int], id_column: int | None, decimal: str | None) -> Points:
    """Read the coordinates and the ids in these columns of a table."""
    remedy = f"Correct it, {LEAVE_OUT}, or pass --id if the column names the points."
    values = read_numbers(table, used, decimal, remedy)
    if any(TOTAL.fullmatch(cell) for cell in table.cells[-1].tolist()):
        if _ends_in_totals(values if used else _all_numbers(table, id_column, decimal)):
            table = table.with_note(f"skipped row {table.lines[-1]} as a total.").rows(slice(-1))
            values = values[:-1]
        else:
            note = f"read row {table.lines[-1]} as a point. Delete it if it is a total."
            table = table.with_note(note)
    if (cell := first_cell(~np.isfinite(values))) is not None:
        row, index = cell
        fault = "empty" if np.isnan(values[row, index]) else "infinite"
        message = f"the cell is {fault}. Enter a number, delete the row, or {LEAVE_OUT}."
        raise table.error(row, used[index], message)
    values = exactly(table, used, values)
    ids = None if id_column is None else read_ids(table, id_column)
    numbers = {column: values[:, i] for i, column in enumerate(used) if column != id_column}
    return Points(replace(table, numbers=numbers), values, used, id_column, ids)


def _all_numbers(table: Table, id_column: int | None, decimal: str | None) -> np.ndarray:
    """The columns of numbers in which the last row has one."""
    found = [np.zeros((len(table), 0))]
    for column in (at for at, cell in enumerate(table.cells[-1].tolist()) if is_number(cell)):
        with suppress(InputError):
            if column != id_column:
                found.append(read_numbers(table, [column], decimal, ""))
    return np.hstack(found)


def _ends_in_totals(values: np.ndarray) -> bool:
    """Whether each number in the last row is its column's sum or mean, allowing for rounding."""
    last, sums = values[-1], np.nansum(values[:-1], axis=0)
    if len(values) < 3 or not last.size:
        return False
    counts = np.maximum((~np.isnan(values[:-1])).sum(axis=0), 1)
    matches = np.isclose(last, [sums, sums / counts], rtol=0.01).any(axis=0)
    return bool((matches | np.isnan(last)).all())


def _skip_dimensions(table: Table) -> Table:
    """Skip a first line ``n d`` or ``n d k`` that gives the size of the space-separated rest."""
    if table.delimiter != " " or len(table) < 2:
        return table
    first, second = ([cell for cell in row if cell] for row in table.cells[:2].tolist())
    if len(first) > 3 or first[:2] != [str(len(table) - 1), str(len(second))]:
        return table
    width = int((table.cells[1:] != "").any(axis=0).sum())
    return replace(
        table.with_note(f"read row {table.lines[0]} as the numbers of rows and columns."),
        cells=table.cells[1:, :width],
        lines=table.lines[1:],
        positions=table.positions[:width],
        header=table.header[:width],
    )


def _skip_wide_title(table: Table) -> Table:
    """Skip a few rows of text above one that has a heading such as Name."""
    for at, row in enumerate(table.cells[:TITLE_ROWS].tolist()):
        if any(map(NAME_HEADING.fullmatch, row)):
            if at and all(row) and any(cell.casefold().endswith("name") for cell in row):
                note = f"skipped the rows above row {table.lines[at]} as a title."
                return table.with_note(note).rows(slice(at, None))
            break
        if (all(row) and len(row) > 2) or any(map(NUMERAL.fullmatch, row)):
            break
    return table


def _has_header(table: Table, named: list[str]) -> bool:
    """Tell a header from a point by what stands above the columns of numbers.

    Where there are none, a heading must be one of those `named` in the options, or a usual one.
    """
    first, *rest = table.cells[:SAMPLE_ROWS].tolist()
    numeric = [
        column
        for column in range(len(first))
        if 2 * sum(bool(NUMERAL.fullmatch(row[column])) for row in rest) >= len(rest)
    ]
    tops = [first[column] for column in numeric if first[column]]
    numbers = [cell for cell in tops if NUMERAL.fullmatch(cell)]
    if not numbers:
        wanted = {name.strip().casefold() for name in named if name}
        known = any(cell.casefold() in wanted or NAME_HEADING.fullmatch(cell) for cell in first)
        if known or numeric or any(map(_heads_figures, zip(first, *rest, strict=True))):
            return True
    elif len(numbers) == len(tops) and not table.titles and not _are_headings(numbers, rest):
        return False
    if table.titles:
        raise InputError(
            f"{table.path}, row {min(table.titles)} looks like a title, but row {table.lines[0]} "
            "does not look like a header. Pass --header or --no-header for that row, or name "
            "the right delimiter with --delimiter."
        )
    raise InputError(
        f"{table.path}, row {table.lines[0]} may be a header or a point. "
        "Pass --header or --no-header."
    )


def _heads_figures(column: tuple[str, ...]) -> bool:
    """Whether a word stands above cells that mostly begin with a digit, as dates and codes do."""
    first, *rest = (bool(STARTS_WITH_NUMBER.match(c) or ERROR_VALUE.fullmatch(c)) for c in column)
    return bool(column[0]) and not first and 2 * sum(rest) > len(rest)


def _are_headings(numbers: list[str], rest: list[list[str]]) -> bool:
    """Whether numbers look like years, or like the 0, 1, 2 that a data frame has by default."""
    if len(numbers) < 2 or not all(number.isdecimal() for number in numbers):
        return False
    values = [int(number) for number in numbers]
    if values == sorted(set(values)) and all(value in YEARS for value in values):
        return True
    counting = values[0] <= 1 and values == list(range(values[0], values[0] + len(values)))
    whole = all(cell.isdecimal() for row in rest for cell in row if NUMERAL.fullmatch(cell))
    return counting and (len(values) > 2 or not whole)


def _require_coordinates(table: Table, used: list[int], texts: list[int]) -> None:
    """Refuse columns of numbers that may be row numbers, or a matrix of distances."""
    headings = {table.header[column] for column in used}
    for column in texts:
        if len(used) > 1 and set(table.cells[: len(used) + 1, column].tolist()) == headings:
            raise InputError(
                f"{table.path} has the same names above its columns and beside its rows. For a "
                f"matrix of distances, pass --distances; otherwise --id {table.positions[column]}."
            )
    unnamed = [table.positions[column] for column in used if not table.header[column]]
    if unnamed and any(table.header):
        raise InputError(
            f"{table.path}, column {unnamed[0]} has no heading, so it may not be a coordinate. "
            f"Give it one, or pass --id {unnamed[0]} or --ignore {unnamed[0]}. "
            "For a matrix of distances, pass --distances."
        )


def _is_bookkeeping(table: Table, column: int) -> bool:
    """Whether a column holds serial numbers, phone numbers or an earlier run's labels."""
    heading = table.header[column]
    if ID_HEADING.fullmatch(heading) and table.cells[0, column].isdecimal():
        return table.is_distinct(column) and "".join(table.strings(column)).isdecimal()
    if PHONE_HEADING.fullmatch(heading):
        return any(len(cell) > 6 for cell in table.cells[:SAMPLE_ROWS, column].tolist())
    return bool(LABEL_HEADING.fullmatch(heading))
