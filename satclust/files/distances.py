"""Read a matrix of distances."""

from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from satclust.files.square import Square, read_square
from satclust.files.table import TEXT, Format, StrPath, Table, read_table

RELATIVE_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Distances:
    """Distances from a file.

    Attributes
    ----------
    table
        One column to write labels beside: ``id``, or ``row`` counted from 0. It has the notes.
    matrix
        Symmetric, of shape (n_points, n_points), with a zero diagonal.
    ids
        The matrix's labels, or None.
    """

    table: Table
    matrix: np.ndarray
    ids: list[str] | None


def read_distances(
    path: StrPath, *, decimal: str | None = None, **format: Unpack[Format]
) -> Distances:
    """Read a square matrix, labelled or not. One triangle and the diagonal may be empty.

    Raises
    ------
    InputError
        If the matrix is not square or not symmetric, or an entry is missing, negative, or
        non-zero on the diagonal.
    """
    square = read_square(read_table(path, **format), decimal)
    matrix = np.where(np.isnan(square.values), square.values.T, square.values)
    np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal()))
    _check(square, matrix)
    names = square.ids or [str(row) for row in range(len(matrix))]
    table = replace(
        square.table,
        cells=np.array(names, dtype=TEXT)[:, None],
        positions=(1,),
        header=("id" if square.ids else "row",),
    )
    return Distances(table, matrix, square.ids)


def _check(square: Square, matrix: np.ndarray) -> None:
    for row, column in np.argwhere(np.isnan(matrix))[:1]:
        raise square.error(row, column, "the cell is empty. Enter a distance, or inf.")
    for row, column in np.argwhere(square.values < 0)[:1]:
        raise square.error(row, column, f"{matrix[row, column]} is negative. Enter a distance.")
    for row in np.flatnonzero(matrix.diagonal())[:1]:
        raise square.error(
            row,
            row,
            f"a point is at distance 0 from itself, not {matrix[row, row]}. "
            "If these are similarities, turn them into distances.",
        )
    for row, column in np.argwhere(~np.isclose(matrix, matrix.T, RELATIVE_TOLERANCE, 0))[:1]:
        raise square.error(
            row,
            column,
            f"the distance is {matrix[row, column]} here but {matrix[column, row]} in row "
            f"{square.table.lines[column]}. Make the two equal, or empty one triangle.",
        )
