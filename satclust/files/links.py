"""Read must-links and cannot-links: a table, a list, a signed matrix or PCCC's JSON."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from satclust.errors import InputError, first_cell, first_true
from satclust.files.numbers import read_numbers
from satclust.files.pairs import Complaint, pairs_by_id, pairs_by_number
from satclust.files.pccc import read_pccc
from satclust.files.square import read_square
from satclust.files.table import TEXT, Format, StrPath, Table, listing, read_table

MUST = re.compile(r"must[\W_]*(link)?|ml|together|same|\+?1([.,]0*(e\+00)?)?", re.IGNORECASE)
CANNOT = re.compile(
    r"can(\W?not|\W?t)[\W_]*(link)?|cl|apart|different|[-\u2212]1([.,]0*(e\+00)?)?", re.IGNORECASE
)
TYPE_HEADING = re.compile(r"((link|constraint)[\W_]*)?type|link|constraint|kind|relation")
LIST_WIDTHS = (3, 4)


@dataclass(frozen=True, eq=False)
class LinkTable:
    """Links from a file, in its order. Repeated and contradictory ones are kept.

    Attributes
    ----------
    pairs
        Row positions, counted from 0, of shape (n_links, 2).
    must
        True for a must-link, False for a cannot-link.
    weights
        The cost of breaking each link, or NaN for a hard one.
    lines
        Each link's row in the file, counted from 1. In JSON, its place in its list.
    notes
        Sentences to show the user, about choices made in reading.
    """

    pairs: np.ndarray
    must: np.ndarray
    weights: np.ndarray
    lines: np.ndarray
    notes: tuple[str, ...] = ()


def read_links(
    path: StrPath,
    n_points: int,
    ids: Sequence[str] | None = None,
    index_base: int | None = None,
    *,
    decimal: str | None = None,
    **format: Unpack[Format],
) -> LinkTable:
    """Read links between `n_points` points.

    Parameters
    ----------
    ids
        The points' ids, by which the file then names them.
    index_base
        0 or 1: the file names points by row number, counted from this, even if they have ids.
        By default, points without ids are counted from 0.
    decimal
        The weights' decimal mark. By default, the cells must show it.

    Raises
    ------
    InputError
        For an unknown point or type, or a weight that is not a positive number.
    """
    if index_base not in (None, 0, 1):
        raise InputError(f"--index-base takes 0 or 1, not {index_base}.")
    naming = _Naming(Path(path), n_points, ids if index_base is None else None, index_base)
    if ".json" in (suffix.lower() for suffix in naming.path.suffixes[-2:]):
        ends, must, weights, places, error = read_pccc(naming.path, format.get("encoding"))
        pairs = naming.pairs(ends, error)
        return LinkTable(pairs, must, weights, places, naming.notes(pairs))
    table = read_table(path, spaced_words=True, **format)
    first = [cell.casefold() for cell in table.cells[0].tolist()]
    if any(map(TYPE_HEADING.fullmatch, first)):
        return _read_list(*_columns_by_heading(table.with_header()), naming, decimal)
    if _is_matrix(table, n_points):
        return _read_matrix(table, naming)
    return _read_list(*_columns_by_place(table), naming, decimal)


@dataclass(frozen=True)
class _Naming:
    """How a file names points."""

    path: Path
    n_points: int
    ids: Sequence[str] | None
    index_base: int | None

    def pairs(self, ends: np.ndarray, error: Complaint) -> np.ndarray:
        if self.ids is not None:
            return pairs_by_id(ends, self.ids, error)
        return pairs_by_number(ends, self.n_points, self.index_base, error)

    def notes(self, pairs: np.ndarray) -> tuple[str, ...]:
        """Warn when no point 0 shows that the file counts from 0."""
        if self.ids is not None or self.index_base is not None or not pairs.size or 0 in pairs:
            return ()
        return (f"{self.path}: counted points from 0. To count from 1, pass --index-base 1.",)


def _columns_by_heading(table: Table) -> tuple[Table, list[int]]:
    """Find the columns a, b, type and, if there is one, weight."""
    headings = [heading.casefold() for heading in table.header]
    kind = next(c for c, heading in enumerate(headings) if TYPE_HEADING.fullmatch(heading))
    kind = headings.index("type") if "type" in headings else kind
    weight = [c for c, heading in enumerate(headings) if heading in ("weight", "weights")][:1]
    others = [c for c, heading in enumerate(headings) if heading and c not in (kind, *weight)]
    ends = [headings.index("a"), headings.index("b")] if {"a", "b"} <= set(headings) else others
    if len(ends) != 2:
        raise InputError(
            f"{table.path} has the columns {listing(table.names)}. "
            "Head the two that name points a and b."
        )
    columns = [*ends, kind, *weight]
    if unused := [name for c, name in enumerate(table.names) if c not in columns]:
        table = table.with_note(f"did not use the columns {listing(unused)}.")
    return table, columns


def _columns_by_place(table: Table) -> tuple[Table, list[int]]:
    """Tell ``ML i j`` from ``i j 1``. Either may end in a weight."""
    first = table.cells[0].tolist()
    if len(first) not in LIST_WIDTHS:
        raise InputError(
            f"{table.path}, row {table.lines[0]}: a link has two points and a type. Give the file "
            "the columns a, b and type (must-link or cannot-link), or pass --delimiter."
        )
    leading, trailing = (np.unique(table.cells[:100, column]).tolist() for column in (0, 2))
    words_lead = _is_type(first[0]) and first[0][-1].isalpha()
    words_trail = _is_type(first[2]) and first[2][-1].isalpha()
    type_first = words_lead and not words_trail
    if type_first and all(map(_is_type, trailing)):  # A point may have the id ML.
        type_first = all(map(_is_type, leading))
    return table, [*([1, 2, 0] if type_first else [0, 1, 2]), *range(3, len(first))]


def _is_type(cell: str) -> bool:
    return bool(MUST.fullmatch(cell) or CANNOT.fullmatch(cell))


def _read_list(table: Table, columns: list[int], naming: _Naming, decimal: str | None) -> LinkTable:
    must = _read_types(table, columns[2])
    pairs = naming.pairs(
        table.cells[:, columns[:2]], lambda row, end, text: table.error(row, columns[end], text)
    )
    weights = np.full(len(table), np.nan)
    if len(columns) > 3:
        remedy = "Enter a positive weight, or leave the cell empty for a hard link."
        weights = read_numbers(table, columns[3:], decimal, remedy)[:, 0]
        if (row := first_true((weights <= 0) | np.isinf(weights))) is not None:
            raise table.error(row, columns[3], f"the weight is {weights[row]:g}. {remedy}")
    return LinkTable(pairs, must, weights, table.lines, table.notes + naming.notes(pairs))


def _read_types(table: Table, column: int) -> np.ndarray:
    cells = table.cells[:, column].tolist()
    must = {}
    for cell in dict.fromkeys(cells):
        if not _is_type(cell):
            message = f"{cell!r} is not a type of link. Write must-link or cannot-link."
            if not any(table.header) and cell == cells[0]:
                message += " If this row is a header, make it: a, b, type."
            raise table.error(cells.index(cell), column, message)
        must[cell] = bool(MUST.fullmatch(cell))
    return np.array([must[cell] for cell in cells], dtype=bool)


def _is_matrix(table: Table, n_points: int) -> bool:
    """Tell a matrix from a list, whose shape it shares if there are up to four points."""
    height, width = table.cells.shape
    if width > max(LIST_WIDTHS):
        return True
    if height != width or width - n_points not in (0, 1):
        return False
    entries = table.cells[-n_points:, -n_points:]
    signs = set(entries.ravel().tolist()) <= {"1", "-1", "0", ""}
    return signs and len(set(entries.diagonal().tolist())) == 1


def _read_matrix(table: Table, naming: _Naming) -> LinkTable:
    square = read_square(table, None)
    signs = np.nan_to_num(square.values)
    if (cell := first_cell(~np.isin(signs, (-1, 0, 1)))) is not None:
        row, column = cell
        message = "write 1 for a must-link, -1 for a cannot-link, or 0 for neither."
        raise square.error(row, column, message)
    # A link may stand in either triangle or in both. A 1 on the diagonal says nothing.
    mirrored = np.tril(signs == signs.T, -1)
    trivial = np.eye(len(signs), dtype=bool) & (signs > 0)
    entries = np.argwhere((signs != 0) & ~mirrored & ~trivial)
    rows, columns = entries.T
    if square.ids is not None and naming.ids is not None:
        ends = np.array(square.ids, dtype=TEXT)[entries]
        pairs = naming.pairs(ends, lambda i, _, text: square.error(rows[i], columns[i], text))
    elif len(signs) == naming.n_points:
        pairs = entries
        numbers = [int(each) for each in square.ids or () if each.isdecimal()]
        if len(numbers) == len(signs) and min(numbers) <= 1 and np.ptp(numbers) < len(signs):
            pairs = (np.array(numbers) - min(numbers))[entries]  # row numbers, in any order
        elif square.ids is not None:
            table = table.with_note("matched the rows to the points by position, not by label.")
    else:
        raise InputError(
            f"{table.path} is a matrix for {len(signs)} points, but there are {naming.n_points}. "
            "Give it one row and one column for each point."
        )
    weights = np.full(len(pairs), np.nan)
    return LinkTable(
        pairs, signs[rows, columns] > 0, weights, square.line(rows, columns), table.notes
    )
