"""Read a file that lists pairs of points, with a number for each: scores, or a graph's edges."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Unpack

import numpy as np

from satclust.errors import InputError
from satclust.files.ids import locate, unknown_id
from satclust.files.numbers import read_floats
from satclust.files.pair_list import SAMPLE_ROWS, read_ends
from satclust.files.table import NUMERAL, Format, StrPath, Table, listing, read_table

_NUMBER_HEADING = re.compile(r"(.*[\W_])?(score|weight|similarity|prob(ability)?)", re.IGNORECASE)


class Listed(NamedTuple):
    """The two positions in `ids` of each pair, and its number, which is 1 if the file has none."""

    table: Table
    ids: list[str]
    pairs: np.ndarray
    numbers: np.ndarray


def read_listed(
    path: StrPath,
    ids: Sequence[str] | None = None,
    *,
    columns: Sequence[str] = (),
    decimal: str | None = None,
    **format: Unpack[Format],
) -> Listed:
    """Read two columns of names, and perhaps one of numbers.

    Parameters
    ----------
    ids
        The points that the names must be among. By default, those that the file names.
    columns
        Those two or three columns, if the file has others.
    """
    table = read_table(path, spaced_words=True, **format)
    if _has_header(table, ids):
        table = table.with_header()
    if sum(not _NUMBER_HEADING.fullmatch(heading) for heading in table.header) < 2 and not columns:
        raise InputError(f"{path} needs two columns that name points.")
    if not len(table):
        raise InputError(f"{path} has a header but no pairs.")
    used = [table.column(name, "--columns") for name in columns] or _columns(table)
    if len(used) not in (2, 3):
        raise InputError("--columns takes three: two that name points, and then their number.")
    names, pairs = read_ends(table, used)
    if ids is not None:
        found = locate(names, ids)[pairs]
        for row, end in np.argwhere(found < 0)[:1]:
            raise table.error(row, used[end], unknown_id(names[pairs[row, end]], ids))
        names, pairs = list(ids), found
    numbers = read_floats(table, used[2:], decimal)[:, 0] if used[2:] else np.ones(len(table))
    for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
        raise table.error(
            row, used[2], f"the cell is {table.cells[row, used[2]]!r}. Enter a number."
        )
    return Listed(table, names, pairs, numbers)


def _has_header(table: Table, ids: Sequence[str] | None) -> bool:
    first, *others = table.cells[:SAMPLE_ROWS].tolist()
    if ids is not None and np.count_nonzero(locate(first, ids) >= 0) >= 2:
        return False
    numeric = [bool(NUMERAL.fullmatch(cell)) for cell in first]
    above_numbers = (
        not numeric[at] and all(NUMERAL.fullmatch(row[at]) for row in others)
        for at in range(len(first) if others else 0)
    )
    return any(above_numbers) or (not any(numeric) and (ids is not None or len(first) > 2))


def _columns(table: Table) -> list[int]:
    """All of them, but for the row numbers that pandas and R put first with no heading."""
    used = list(range(any(table.header) and not table.header[0], len(table.header)))
    if len(used) > 3:
        raise InputError(
            f"{table.path} has the columns {listing(table.names)}. Keep two that name points and "
            "one of numbers, or name those three with --columns."
        )
    return sorted(used, key=lambda column: bool(_NUMBER_HEADING.fullmatch(table.header[column])))
