"""Read a clustering: a table with a ``cluster`` column, or a bare list of labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from satclust.errors import InputError
from satclust.files.formulas import restore
from satclust.files.ids import locate, read_ids, signature, unknown_id
from satclust.files.maps import is_map, read_map
from satclust.files.names import Directory, Mention, full_names, own_names
from satclust.files.table import NUMERAL, Format, StrPath, Table, listing, read_table

MAX_DIGITS = 18  # What an int64 is sure to hold.


@dataclass(frozen=True, eq=False)
class Labelled:
    """A table of labels, matched to the points.

    Attributes
    ----------
    column
        That of the labels.
    rows
        For each point, its row in the table, or -1.
    gone
        The ids and names in the rows that are of no point.
    """

    table: Table
    column: int
    rows: np.ndarray
    gone: list[str]

    def by_point(self, values: np.ndarray, missing: object) -> np.ndarray:
        """An entry for each row of the table, as one for each point."""
        return np.where(self.rows < 0, missing, values[self.rows])  # type: ignore[call-overload]

    def cluster_names(self, from_one: bool) -> list[str] | None:
        """The labels as they first appear, unless they are numbers. Those `from_one` may count."""
        names = [x for x in dict.fromkeys(self.table.texts(self.column)) if x not in ("", "-1")]
        numbers = [each.removesuffix(".0") for each in names]
        if not all(each.isdecimal() and len(each) <= MAX_DIGITS for each in numbers):
            return names
        counted_from_one = from_one and numbers and min(map(int, numbers)) > 0
        return sorted(set(numbers), key=int) if counted_from_one else None

    def labels(
        self, blanks: bool, outliers: bool, cluster_names: Sequence[str] | None = None
    ) -> np.ndarray:
        """A number for each point. With `blanks` it may be -1 for none, as with `outliers`."""
        unplaced: tuple[str, ...] = ()
        if blanks or (outliers and cluster_names):
            unplaced = ("", "-1")
        elif outliers:
            unplaced = ("-1",)
        numbers = _number_labels(self.table, self.column, unplaced, cluster_names, blanks)
        labels = self.by_point(numbers, -1)
        if labels.max() < 0:
            raise InputError(f"{self.table.path} has a label for none of the points.")
        return labels


def read_labelled(
    path: StrPath,
    n_points: int,
    ids: Sequence[str] | None = None,
    *,
    column: str = "cluster",
    note: Callable[[str], object] | None = None,
    **format: Unpack[Format],
) -> Labelled:
    """Read a table with a label for each point.

    Parameters
    ----------
    ids
        The points' ids. Rows are matched by these, unless the file has only labels.
    column
        The column of labels.
    note
        If given, the labels may be out of date: a point may have no row, and a row whose id is no
        point's is skipped. This is then called with a sentence about those.
    """
    if is_map(Path(path)):
        table = read_map(Path(path), format.get("sheet"), None)
    else:
        table = read_table(path, arrow=True, **format)
    bare = len(table.header) == 1
    if bare and not any(table.header) and NUMERAL.fullmatch(table.cells[0, 0]):
        label_column = 0
    else:
        table = table.with_header()
        label_column = table.column(column, "--label-column")
    if ids is not None and not bare:
        return Labelled(table, label_column, *_rows_by_id(table, label_column, ids, note))
    if len(table) != n_points:
        raise InputError(
            f"{path} has {len(table)} labels, but there are {n_points} points. "
            "Give one row for each point, in the same order."
        )
    return Labelled(table, label_column, np.arange(n_points), [])


def _number_labels(
    table: Table,
    column: int,
    blanks: tuple[str, ...],
    cluster_names: Sequence[str] | None,
    out_of_date: bool,
) -> np.ndarray:
    """Whole numbers are kept, and other labels are numbered from 0 as they first appear.

    If the clusters have names, it goes by those. One that is `out_of_date` may have been closed.
    """
    cells = table.texts(column)
    names = {cell: cell.removesuffix(".0") for cell in dict.fromkeys(cells)}
    names = {cell: name for cell, name in names.items() if name not in blanks}
    for cell, name in names.items():
        if not name or (name[0] == "-" and name[1:].isdecimal()):
            fault = f"{cell} is negative" if cell else "the cell is empty"
            raise table.error(cells.index(cell), column, f"{fault}. Put each point in a cluster.")
    numbered = all(name.isdecimal() and len(name) <= MAX_DIGITS for name in names.values())
    known = Directory(cluster_names or ())
    found = (
        {cell: known.find(cell) or known.find(restore(cell)) for cell in names}
        if cluster_names
        else {}
    )
    if cluster_names and (any(found.values()) or not numbered):
        numbers = {cell: entries[0] for cell, entries in found.items() if len(entries) == 1}
        for cell in (each for each in found if each not in numbers):
            if found[cell] or not out_of_date or not numbers:
                fault = known.fault(Mention(cell, found[cell]))
                raise table.error(cells.index(cell), column, f"the cluster {fault}")
    elif numbered:
        numbers = {cell: int(name) for cell, name in names.items()}
    else:
        numbers = {cell: number for number, cell in enumerate(names)}
    return np.array([numbers.get(cell, -1) for cell in cells], dtype=np.int64)


def _rows_by_id(
    table: Table, label_column: int, ids: Sequence[str], note: Callable[[str], object] | None
) -> tuple[np.ndarray, list[str]]:
    """The row of each point, and what the other rows are called."""
    known = set(ids)
    others = [column for column in range(len(table.header)) if column != label_column]
    column, listed = id_column(table, known, others)
    names = [name if name in known else restore(name) for name in listed]
    rows, gone = locate(ids, names), np.flatnonzero(locate(names, ids) < 0)
    if note and len(gone):  # a new roster may spell the same people with other case or accents
        former = Directory([names[row] for row in gone])
        for point in np.flatnonzero(rows < 0).tolist():
            if len(found := former.find(ids[point])) == 1 and gone[found[0]] not in rows:
                rows[point] = gone[found[0]]
        gone = np.setdiff1d(gone, rows)
    missing = [ids[point] for point in np.flatnonzero(rows < 0).tolist()]
    respelled = set(map(signature, missing))  # If 007 is new and 7 has gone, they are one point.
    for row in gone.tolist():
        if not note or len(gone) == len(names) or signature(names[row]) in respelled:
            raise table.error(row, column, unknown_id(names[row], ids))
    if missing and not note:
        raise InputError(f"{table.path} has no row for {listing(missing)}. Label every point.")
    if len(gone) and note:
        shown = listing([names[row] for row in gone])
        note(f"{table.path}: skipped {len(gone):,} no longer among the points: {shown}.")
    called = [names, own_names(table) or names] if len(gone) else []
    return rows, [each[row] for each in called for row in gone]


def id_column(table: Table, ids: set[str], columns: Sequence[int]) -> tuple[int, list[str]]:
    """The column that has the most of some ids, and its cells; or else the rows' full names."""
    counts = [len(ids.intersection(table.strings(column))) for column in columns]
    column, whole = columns[int(np.argmax(counts))], full_names(table) or []
    if len(ids.intersection(whole)) > max(counts) and len(set(whole)) == len(whole):
        return column, whole
    return column, read_ids(table, column)
