"""Read a square matrix, or one triangle of it, whose rows and columns may be labelled."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np

from satclust.errors import InputError, first_true
from satclust.files.ids import locate, read_ids
from satclust.files.numbers import read_floats
from satclust.files.table import ERROR_VALUE, NUMERAL, TEXT, Table

ABSENT = ("", "NA", "nan", "-")  # What stands on the diagonal, or in the unused triangle.
NOISE = 1e-6  # What single precision may leave of a 0, relative to the largest entry.


@dataclass(frozen=True, eq=False)
class Square:
    """A matrix with NaN for the entries that the file lacks.

    `places` has each entry's place among the table's cells, counted row by row.
    """

    table: Table
    values: np.ndarray
    places: np.ndarray
    ids: list[str] | None

    def line(self, row: Any, column: Any) -> Any:
        """The row of the file that holds an entry, or each of an array of them."""
        return self.table.lines[self.places[row, column] // len(self.table.header)]

    def error(self, row: int, column: int, message: str) -> InputError:
        """Make an error that points at an entry, or at its mirror image if only that has a cell."""
        place = self.places[row, column]
        place = self.places[column, row] if place < 0 else place
        row, column = divmod(int(place), len(self.table.header))
        return self.table.error(row, column, message)


def read_square(table: Table, decimal: str | None) -> Square:
    """Read a matrix with labels above it, to its left, in both places or in neither."""
    table, count = _take_count(table)
    if count and table.delimiter == " ":
        table = _join_phylip_rows(table, count)
    above, left = _find_labels(table.cells, count)
    table = table.with_header() if above else table
    headings = [heading for heading in table.header if heading]
    names = read_ids(table, 0) if left else []
    if left and table.header[0] and table.header[-1] and table.header[0] not in names:
        headings = headings[1:]  # The corner.
    absent = np.logical_or.reduce([table.cells == mark for mark in ABSENT])
    body = replace(table, cells=np.where(absent, "", table.cells))
    entries = read_floats(body, range(left, len(table.header)), decimal)
    ids = _all_labels(table, names, headings, entries)
    size = len(ids) or count or _unlabelled_size(table, entries)
    if count and count != size:
        raise InputError(f"{table.path} starts with the count {count}, but names {size} points.")

    cells = np.arange(table.cells.size, dtype=np.min_scalar_type(-table.cells.size - 1))
    cells = cells.reshape(table.cells.shape)[:, left:]
    filled = ~np.isnan(entries)
    if (triangle := _triangle(filled, size)) is not None:
        values, places = np.full((size, size), np.nan), np.full((size, size), -1, cells.dtype)
        values[triangle], places[triangle] = entries[filled], cells[filled]
    elif entries.shape == (size, size):
        values, places = entries, cells
    else:
        raise InputError(
            f"{table.path} has {len(entries)} by {entries.shape[1]} entries, which is no square or "
            f"triangle for {size} points. Give it one row and one column for each point."
        )
    if headings and len(headings) == len(entries) == size:
        order = _match_headings(table, ids, headings)
        values, places = values[:, order], places[:, order]
    if table.titles and ids and not above and len(ids) > len(names):  # It was no title after all.
        table = replace(table, notes=table.notes[:-1])
    return Square(table, values, places, ids or None)


def has_words(cells: list[str]) -> bool:
    """Whether most cells are words, so that one bad entry does not make a label of the rest."""
    return 2 * sum(map(_is_word, cells)) > sum(cell not in ABSENT for cell in cells)


def is_noise(values: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """Which values are 0 but for rounding, in a matrix of these entries."""
    scale = np.abs(entries).max(initial=0, where=np.isfinite(entries))
    # Distances that are 1 minus a similarity have the rounding of 1, however small they are.
    return np.abs(values) <= min(NOISE * max(scale, 1), scale / 1000, 0.01)


def _is_word(cell: str) -> bool:
    number = NUMERAL.fullmatch(cell) or ERROR_VALUE.fullmatch(cell)
    return not number and cell not in ABSENT and cell.lower() not in ("inf", "infinity")


def _take_count(table: Table) -> tuple[Table, int | None]:
    """Take off a first line ``n`` or ``n n``, unless it is the first row of a triangle."""
    first = [cell for cell in table.cells[0].tolist() if cell]
    if len(table) < 2 or len(first) > 2 or len(set(first)) > 1 or not first[0].isdecimal():
        return table, None
    count, rest = int(first[0]), table.rows(slice(1, None))
    lengths = (table.cells != "").sum(axis=1).tolist()
    if count < 2 or not table.cells[0, 0] or (len(first) == 2 and lengths == [2, 1]):
        return table, None
    if lengths == list(range(1, len(table) + 1)) and not _is_word(rest.cells[0, 0]):
        numbered = count == len(rest) and set(rest.cells.diagonal(1).tolist()) <= {"0", "0.0"}
        if not numbered:
            return table, None
    width = int((rest.cells != "").any(axis=0).nonzero()[0][-1]) + 1
    return _with_cells(rest, rest.cells[:, :width]), count


def _with_cells(table: Table, cells: np.ndarray) -> Table:
    width, first = cells.shape[1], table.positions[0]
    positions = (*table.positions, *range(first + len(table.positions), first + width))
    return replace(table, cells=cells, positions=positions[:width], header=("",) * width)


def _join_phylip_rows(table: Table, count: int) -> Table:
    """PHYLIP lets a name hold spaces, and a long row run on over several lines."""
    starts = [_is_word(cell) for cell in table.cells[:, 0].tolist()]
    if sum(starts) != count or not starts[0] or not any(map(NUMERAL.fullmatch, table.cells[1])):
        return table
    rows: list[list[str]] = []
    for start, row in zip(starts, table.cells, strict=True):
        cells = [cell for cell in row.tolist() if cell]
        if start:
            name = list(takewhile(_is_word, cells))
            rows.append([" ".join(name), *cells[len(name) :]])
        else:
            rows[-1] += cells
    width = max(map(len, rows))
    joined = np.array([row + [""] * (width - len(row)) for row in rows], dtype=TEXT)
    return _with_cells(replace(table, lines=table.lines[starts]), joined)


def _find_labels(cells: np.ndarray, count: int | None) -> tuple[bool, bool]:
    """Whether the first row, and whether the first column, holds labels."""
    row, column = cells[0].tolist(), cells[:, 0].tolist()
    above, left = has_words(row[1:]), has_words(column[1:] or column)
    if above or left:
        return above, left
    # Whole numbers may be labels too: the corner, the shape or the count must show it.
    if _labels_repeat(cells):
        return True, True
    above = len(column) == len(row) + 1 and all(map(str.isdecimal, row))
    triangle = count == len(column) == len(row) and not (row[-1] and cells[-1, -1])
    diagonal = triangle and _is_zero(row[0]) and (_is_zero(cells[-1, -1]) or row[-1])
    spare_column = len(row) == len(column) + 1 or (triangle and not diagonal)
    return above, spare_column and all(map(str.isdecimal, column)) and len(set(column)) == len(
        column
    )


def _labels_repeat(cells: np.ndarray) -> bool:
    """Whether the first row and column list the same points, other than by being symmetric."""
    row, sides = cells[0].tolist(), cells[1:, 0].tolist()
    tops = [cell for cell in row[_is_word(row[0]) :] if cell]
    if len(tops) < 2 or not all(sides) or np.array_equal(cells == "", np.eye(*cells.shape)):
        return False
    if len(tops) == len(row):  # There is no corner.
        return tops == sides and not _is_zero(row[0])
    offset = tops[1:] == sides[:-1] or tops[:-1] == sides[1:]
    return set(tops) == set(sides) or (offset and all(map(str.isdecimal, tops)))


def _is_zero(cell: str) -> bool:
    return bool(cell) and not cell.strip("0.,")


def _all_labels(
    table: Table, names: list[str], headings: list[str], entries: np.ndarray
) -> list[str]:
    """List the points. Without the diagonal, the first or the last may have no row."""
    if names and headings and set(names) != set(headings):
        if headings[1:] == names[:-1] and np.isnan(entries[0, 1:]).all():  # As R prints a dist.
            return [headings[0], *names]
        if headings[:-1] == names[1:] and (~np.isnan(entries[-1])).sum() == 1:
            return [*names, headings[-1]]
        if names in (headings[1:], headings[:-1]):
            return headings
    # A name with no distances beside it looks like a title.
    if names and not headings and _lacks_diagonal(entries) and np.isnan(entries[0, 1:]).all():
        return [*list(table.titles.values())[-1:], *names]
    return names or headings


def _lacks_diagonal(entries: np.ndarray) -> bool:
    """Whether the entries are a triangle, in which the place of the diagonal has distances."""
    filled = ~np.isnan(entries)
    if _triangle(filled, len(entries) + 1) is None:
        return False
    packed_upper = filled[0].all() and filled[:, 0].all()
    edge = entries[:, 0] if packed_upper else entries.diagonal()
    similarities = (
        len(edge) > 1 and (edge == 1).all() and np.nanmax(entries) == 1 > np.nanmin(entries)
    )
    return 2 * is_noise(edge, entries).sum() <= len(edge) and not similarities


def _unlabelled_size(table: Table, entries: np.ndarray) -> int:
    size = len(entries)
    if not _lacks_diagonal(entries):
        return size
    if size > 2 and (np.diff(entries[:, 0]) == 1).all() and np.nansum(entries % 1):
        raise InputError(
            f"{table.path}, column {table.positions[0]} may hold labels or distances. "
            "Add a first line with the number of points."
        )
    return size + 1


def _triangle(filled: np.ndarray, size: int) -> np.ndarray | None:
    """Find the part of a square that has as many entries in each row as the file has."""
    lengths, columns = filled.sum(axis=1), np.arange(filled.shape[1])
    flush_left, flush_right = columns < lengths[:, None], columns[::-1] < lengths[:, None]
    flush = np.array_equal(filled, flush_left) or np.array_equal(filled, flush_right)
    if not flush or not size - 1 <= len(filled) <= size:
        return None
    lower = np.tri(size, dtype=bool)
    for triangle in (lower, lower.T, ~lower.T, ~lower):
        wanted = triangle.sum(axis=1)
        if np.array_equal(lengths, wanted if len(filled) == size else wanted[wanted > 0]):
            return triangle
    return None


def _match_headings(table: Table, ids: list[str], headings: list[str]) -> np.ndarray:
    if len(set(headings)) < len(headings):
        repeated = next(name for name in headings if headings.count(name) > 1)
        raise InputError(f"{table.path} has several columns headed {repeated!r}. Rename one.")
    spell = str.casefold if len(set(map(str.casefold, ids))) == len(ids) else str
    order = locate(list(map(spell, ids)), list(map(spell, headings)))
    if (row := first_true(order < 0)) is not None:
        message = f"no column is headed {ids[row]!r}. Label the rows and the columns alike."
        raise table.error(row, 0, message)
    return order
