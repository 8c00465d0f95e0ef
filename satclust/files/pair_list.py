"""Recognise distances that are listed pair by pair, and find the points that they name."""

import re
from collections.abc import Sequence
from decimal import Decimal
from unicodedata import normalize

import numpy as np

from satclust.errors import InputError
from satclust.files.key_columns import paired_headings
from satclust.files.square import has_words
from satclust.files.table import NUMERAL, Table

WHOLE = re.compile(r"\d+(\.0*|\.\d+e\+\d\d)?")  # NumPy saves 3 as 3.000000000000000000e+00.
DISTANCE_HEADING = re.compile(r"dist(ance)?(\W.*|_.*)?", re.IGNORECASE)
PANDAS_STACK = re.compile(r",,0|,?level_0,level_1,0")  # The header of a stacked matrix.
SAMPLE_ROWS = 50


def as_pair_list(table: Table, names: Sequence[str]) -> tuple[Table, list[int]] | None:
    """Return the rows of pairs and the columns from, to and distance; or None for a matrix.

    Parameters
    ----------
    names
        Those three columns, if the user has named them.
    """
    first = [cell for cell in table.cells[0].tolist() if cell]
    stacked = PANDAS_STACK.fullmatch(",".join(table.cells[0].tolist()))
    counted = not stacked and len(table) > 1 and len(first) < 3 and all(map(str.isdecimal, first))
    table = table.rows(slice(counted, None))
    if stacked or all(has_words([cell]) for cell in table.cells[0, 1:].tolist()):
        table = table.with_header()
    if names:
        if len(names) != 3:
            raise InputError("With --distances, --columns takes three: from, to and distance.")
        return table, [table.column(name, "--columns") for name in names]
    # pandas and R put row numbers first, with no heading.
    numbered = len(table.header) > 3 and any(table.header) and not table.header[0]
    columns = list(range(numbered, len(table.header)))
    if len(columns) != 3 or not len(table):
        return None
    if not stacked and any(table.header) and not table.header[columns[0]]:  # A matrix's corner.
        return None
    columns.sort(key=lambda column: bool(DISTANCE_HEADING.fullmatch(table.header[column])))
    if paired := paired_headings(table.header):
        pair = next(iter(paired))
        columns.sort(key=lambda column: column not in pair)
    if not _holds_pairs(table.cells[:SAMPLE_ROWS, columns]):
        return None
    if counted and not {len(table), len(read_ends(table, columns)[0])} & set(map(int, first)):
        raise InputError(f"{table.path} starts with a count of neither its pairs nor its points.")
    return table, columns


def _holds_pairs(cells: np.ndarray) -> bool:
    """Tell a list from a matrix of a few points, which may have three columns too."""
    if len(cells) <= 4 and (cells == "").any():
        return False
    if has_words(cells[:, 1].tolist()):
        return True
    ends = cells[:, :2].ravel().tolist()
    if any(NUMERAL.fullmatch(end) and not WHOLE.fullmatch(end) for end in ends):
        return False
    if len(cells) > 4:
        return True
    square = cells[-3:]
    zeros = not any(re.search("[1-9]", cell) for cell in square.diagonal().tolist())
    matrix = len(square) == 3 and (zeros or np.array_equal(square, square.T))
    return not matrix and all(map(WHOLE.fullmatch, ends))


def _has_lost_digits(name: str) -> bool:
    """Whether a long id has been through a float or a spreadsheet, as 6.177E+17 has."""
    found = re.fullmatch(r"\d[.,](\d+)[eE]\+(\d\d)", name)
    return found is not None and int(found[2]) > min(len(found[1]), 15)


def read_ends(table: Table, columns: list[int]) -> tuple[list[str], np.ndarray]:
    """Return the ids, as they first appear or in numerical order, and each pair's positions."""
    ends = [""] * (2 * len(table))
    ends[0::2], ends[1::2] = table.texts(columns[0]), table.texts(columns[1])
    if "" in ends:
        row, side = divmod(ends.index(""), 2)
        raise table.error(row, columns[side], "the cell is empty. Name a point.")
    names = {end: normalize("NFC", end) for end in dict.fromkeys(ends)}
    for end in filter(_has_lost_digits, names):
        row, side = divmod(ends.index(end), 2)
        message = f"{end} is an id that has lost its last digits. Save the ids as text."
        raise table.error(row, columns[side], message)
    if all(
        "." in end and WHOLE.fullmatch(end) and Decimal(end) == int(Decimal(end)) for end in names
    ):
        names = {end: str(int(Decimal(end))) for end in names}
    ids = list(dict.fromkeys(names.values()))
    if all(map(str.isdecimal, ids)):
        ids.sort(key=int)
    positions = {name: position for position, name in enumerate(ids)}
    places = {end: positions[name] for end, name in names.items()}
    return ids, np.fromiter(map(places.__getitem__, ends), np.int64, len(ends)).reshape(-1, 2)
