"""Read a square matrix whose rows and columns may be labelled."""

from dataclasses import dataclass, replace

import numpy as np

from satclust.errors import InputError
from satclust.files.ids import locate, read_ids
from satclust.files.numbers import read_numbers
from satclust.files.table import NUMERAL, Table


@dataclass(frozen=True, eq=False)
class Square:
    """A matrix with NaN for its empty cells. `columns` says where in `table` each column is."""

    table: Table
    columns: list[int]
    values: np.ndarray
    ids: list[str] | None

    def error(self, row: int, column: int, message: str) -> InputError:
        """Make an error that points at an entry."""
        return self.table.error(row, self.columns[column], message)


def read_square(table: Table, decimal: str | None) -> Square:
    """Read a matrix with labels above it, to its left, in both places or in neither."""
    first = table.cells[0].tolist()
    if first[0] == str(len(table) - 1) and not any(first[1:]):  # PHYLIP starts with the count.
        table = replace(table, cells=table.cells[1:], lines=table.lines[1:])
    height, width = table.cells.shape
    above, left = _find_labels(table.cells)
    if height - above != width - left:
        raise InputError(
            f"{table.path} has {height - above} by {width - left} entries, so it is not square. "
            "Give it one row and one column for each point."
        )

    table = table.with_header() if above else table
    columns = list(range(left, width))
    ids = read_ids(table, 0) if left else None
    if above:
        headings = list(table.header[left:])
        ids = ids or headings
        columns = [columns[index] for index in _match_headings(table, ids, headings)]
    values = read_numbers(table, columns, decimal, "Correct it.")
    return Square(table, columns, values, ids)


def _find_labels(cells: np.ndarray) -> tuple[bool, bool]:
    """Whether the first row, and whether the first column, holds labels."""
    row, column = cells[0].tolist(), cells[:, 0].tolist()
    above, left = _has_words(row[1:]), _has_words(column[1:])
    if above or left:
        return above, left
    # Whole numbers may be labels too: the corner or the shape must show it.
    if len(row) == len(column):
        alike = len(row) > 1 and all(row[1:]) and set(row[1:]) == set(column[1:])
        both = alike and not NUMERAL.fullmatch(row[0]) and any(cells.diagonal()[1:].tolist())
        return both, both
    above = len(column) == len(row) + 1 and all(map(str.isdecimal, row))
    left = len(row) == len(column) + 1 and all(map(str.isdecimal, column))
    return above, left


def _has_words(cells: list[str]) -> bool:
    """Whether most cells are words, so that one bad entry does not make a label of the rest."""
    words = [c for c in cells if c and not NUMERAL.fullmatch(c) and c.lower() != "inf"]
    return 2 * len(words) > len(cells)


def _match_headings(table: Table, ids: list[str], headings: list[str]) -> np.ndarray:
    order = locate(ids, headings)
    for row, name in enumerate(ids):
        if order[row] < 0:
            message = f"no column is headed {name!r}. Label the rows and the columns alike."
            raise table.error(row, 0, message)
    if len(set(headings)) < len(headings):
        repeated = next(name for name in headings if headings.count(name) > 1)
        raise InputError(f"{table.path} has several columns headed {repeated!r}. Rename one.")
    return order
