"""Read a clustering: a table with a ``cluster`` column, or a bare list of labels."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from satclust.errors import InputError
from satclust.files.formulas import restore
from satclust.files.ids import locate, read_ids, signature, unknown_id
from satclust.files.maps import is_map, read_map
from satclust.files.table import NUMERAL, Format, StrPath, Table, listing, read_table

MAX_DIGITS = 18  # What an int64 is sure to hold.


def read_labels(
    path: StrPath,
    n_points: int,
    ids: Sequence[str] | None = None,
    *,
    id: str | None = None,
    column: str = "cluster",
    note: Callable[[str], object] | None = None,
    outliers: bool = False,
    **format: Unpack[Format],
) -> np.ndarray:
    """Read one integer label for each point, in the points' order.

    Whole numbers are kept. Other labels are names, numbered from 0 as they first appear.

    Parameters
    ----------
    ids
        The points' ids. Rows are matched by these, unless the file has only labels.
    id
        The column of ids. By default, the one that holds them.
    column
        The column of labels.
    note
        If given, the labels may be out of date: a point that has none gets -1, a row whose id is
        no point's is skipped, and this is called with a sentence about each of the two.
    outliers
        Whether the label -1 is allowed.

    Raises
    ------
    InputError
        If a point has no label, or several, or a label is negative.
    """
    mapped = is_map(Path(path))
    table = (
        read_map(Path(path), format.get("sheet"), None) if mapped else read_table(path, **format)
    )
    bare = len(table.header) == 1
    if bare and not mapped and NUMERAL.fullmatch(table.cells[0, 0]):
        label_column = 0
    else:
        table = table if mapped else table.with_header()
        label_column = table.column(column, "--label-column")
    unplaced: tuple[str, ...] = ()
    if note:
        unplaced = ("", "-1")
    elif outliers:
        unplaced = ("-1",)
    labels = _number_labels(table, label_column, unplaced)
    if ids is not None and not bare:
        id_column = _id_column(table, ids, label_column) if id is None else table.column(id, "--id")
        rows = _rows_by_id(table, id_column, ids, note)
        labels = np.where(rows < 0, -1, labels[rows])
    elif len(labels) != n_points:
        raise InputError(
            f"{path} has {len(labels)} labels, but there are {n_points} points. "
            "Give one row for each point, in the same order."
        )
    if labels.max() < 0:
        raise InputError(f"{path} has a label for none of the points.")
    if note and not outliers and (new := np.flatnonzero(labels < 0).tolist()):
        names = [ids[row] if ids else f"row {table.lines[row]}" for row in new]
        note(f"{path}: placed {len(new):,} with no label: {listing(names)}.")
    return labels


def _number_labels(table: Table, column: int, blanks: tuple[str, ...]) -> np.ndarray:
    cells = table.texts(column)
    names = {cell: cell.removesuffix(".0") for cell in dict.fromkeys(cells)}
    names = {cell: name for cell, name in names.items() if name not in blanks}
    for cell, name in names.items():
        if not name or (name[0] == "-" and name[1:].isdecimal()):
            fault = f"{cell} is negative" if cell else "the cell is empty"
            raise table.error(cells.index(cell), column, f"{fault}. Put each point in a cluster.")
    if all(name.isdecimal() and len(name) <= MAX_DIGITS for name in names.values()):
        numbers = {cell: int(name) for cell, name in names.items()}
    else:
        numbers = {cell: number for number, cell in enumerate(names)}
    return np.array([numbers.get(cell, -1) for cell in cells], dtype=np.int64)


def _id_column(table: Table, ids: Sequence[str], label_column: int) -> int:
    """Find the column with the most ids in it."""
    wanted = set(ids)
    columns = [column for column in range(len(table.header)) if column != label_column]
    counts = [len(wanted.intersection(table.cells[:, column].tolist())) for column in columns]
    return columns[int(np.argmax(counts))]


def _rows_by_id(
    table: Table, column: int, ids: Sequence[str], note: Callable[[str], object] | None
) -> np.ndarray:
    known = set(ids)
    names = [name if name in known else restore(name) for name in read_ids(table, column)]
    rows = locate(ids, names)
    missing = [ids[point] for point in np.flatnonzero(rows < 0).tolist()]
    gone = np.flatnonzero(locate(names, ids) < 0).tolist()
    respelled = set(map(signature, missing))  # If 007 is new and 7 has gone, they are one point.
    for row in gone:
        if not note or len(gone) == len(names) or signature(names[row]) in respelled:
            raise table.error(row, column, unknown_id(names[row], ids))
    if missing and not note:
        raise InputError(f"{table.path} has no row for {listing(missing)}. Label every point.")
    if gone and note:
        shown = listing([names[row] for row in gone])
        note(f"{table.path}: skipped {len(gone):,} no longer among the points: {shown}.")
    return rows
