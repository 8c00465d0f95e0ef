"""Read a square table of who likes whom: each row's scores for those who head the columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from satclust.errors import InputError, first_cell
from satclust.files.cells import TEXT
from satclust.files.columns import YES
from satclust.files.ids import read_ids
from satclust.files.names import Directory, Mention, fold
from satclust.files.numbers import BLANK, is_number, read_floats
from satclust.files.points import TOTAL
from satclust.files.table import Table


def is_square(table: Table) -> bool:
    """Whether the first row and the first column name the same points."""
    headed = any(table.header)
    corner, *above = table.header if headed else table.cells[0].tolist()
    if not 2 <= len(table) - (not headed) <= 2 * len(above) or (corner and len(above) < 3):
        return False
    beside = list(map(fold, table.cells[0 if headed else 1 :, 0].tolist()))
    common = set(beside) & set(map(fold, above))
    if all(map(is_number, above)):
        return len(common) == len(beside) == len(above)
    return 2 * len(common) > max(len(beside), len(above) / 2)


def read_square_scores(
    table: Table, ids: Sequence[str] | None, decimal: str | None
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The points' names, the pairs that have a score, and those.

    A tick scores 1, and totals are skipped.
    """
    table = table.with_header()
    beside, above = read_ids(table, 0), list(table.header[1:])
    if TOTAL.fullmatch(beside[-1]):
        table, beside = table.rows(slice(-1)), beside[:-1]
    above = above[:-1] if TOTAL.fullmatch(above[-1]) else above
    known = Directory(ids or (beside if len(beside) >= len(above) else above))
    found = [[Mention(name, known.find(name)) for name in names] for names in (beside, above)]
    if faults := [known.fault(x) for side in found for x in side if len(x.entries) != 1]:
        lines = "\n  ".join(dict.fromkeys(faults))
        raise InputError(f"{table.path} must name the same points above and beside:\n  {lines}")
    rows, columns = (np.array([each.entries[0] for each in side]) for side in found)
    if len(set(rows)) < len(rows) or len(set(columns)) < len(columns):
        raise InputError(f"{table.path} names a point twice above, or twice beside. Keep one.")
    cells = np.array(table.cells, TEXT)
    scores = cells[:, 1 : len(above) + 1]
    scores[rows[:, None] == columns] = ""
    for cell in set(scores.ravel().tolist()):
        if not is_number(cell) and (YES.fullmatch(cell) or BLANK.fullmatch(cell)):
            scores[scores == cell] = "1" if YES.fullmatch(cell) else ""
    values = read_floats(replace(table, cells=cells), range(1, len(above) + 1), decimal)
    if (cell_at := first_cell(np.isinf(values))) is not None:
        raise table.error(cell_at[0], cell_at[1] + 1, "the cell is infinite. Enter a number.")
    row, column = np.nonzero(~np.isnan(values))
    return list(known.names), np.column_stack([rows[row], columns[column]]), values[row, column]
