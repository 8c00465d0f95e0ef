"""Read distances: a matrix, a triangle, SciPy's condensed form or a list of pairs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Unpack

import numpy as np

from satclust.errors import InputError, first_true
from satclust.files.numbers import read_floats
from satclust.files.pair_list import as_pair_list, read_ends
from satclust.files.square import Square, is_noise, read_square
from satclust.files.table import NUMERAL, TEXT, Format, StrPath, Table, read_table

MERGES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "larger": np.maximum,
    "mean": lambda there, back: (there + back) / 2,
    "smaller": np.minimum,
}
SINGLE_ROUNDING = 4 * float(np.finfo(np.float32).eps)
Complaint = Callable[[int, str], InputError]
"""Makes an error that points at one of some distances."""


@dataclass(frozen=True, eq=False)
class Distances:
    """Distances from a file.

    Attributes
    ----------
    table
        One column to write labels beside: ``id``, or ``row`` counted from 0. It has the notes.
    matrix
        Of shape (n_points, n_points). Either a symmetric array with a zero diagonal or, for a
        list of pairs, a sparse upper triangle whose absent pairs are infinitely far apart.
    ids
        The points' names in the file, or None.
    """

    table: Table
    matrix: Any
    ids: list[str] | None


def read_distances(
    path: StrPath,
    *,
    columns: Sequence[str] = (),
    symmetrize: str | None = None,
    decimal: str | None = None,
    **format: Unpack[Format],
) -> Distances:
    """Read distances, in whichever form the file has them.

    Parameters
    ----------
    columns
        In a list of pairs, the columns from, to and distance.
    symmetrize
        Which to take of two distances that differ by direction: a key of `MERGES`.

    Raises
    ------
    InputError
        If the form is unknown, the two directions differ by more than rounding, or a distance is
        missing, negative, or not 0 from a point to itself.
    """
    table = read_table(path, ragged=True, **format)
    ids: list[str] | None
    if listed := as_pair_list(table, columns):
        table = listed[0]
        matrix, ids = _read_pairs(*listed, decimal, symmetrize)
    else:
        square = _read_condensed(table, decimal) or read_square(table, decimal)
        table, matrix, ids = square.table, _symmetric(square, symmetrize), square.ids
    names = ids or [str(row) for row in range(matrix.shape[0])]
    table = replace(
        table,
        cells=np.array(names, dtype=TEXT)[:, None],
        lines=np.arange(1, len(names) + 1),
        positions=(1,),
        header=("id" if ids else "row",),
    )
    return Distances(table, matrix, ids)


def _read_condensed(table: Table, decimal: str | None) -> Square | None:
    """Read one row or column of n(n-1)/2 numbers, in the order of SciPy's pdist and R's dist."""
    count = table.cells.size
    size = (1 + math.isqrt(1 + 8 * count)) // 2
    if 1 not in table.cells.shape or size < 3 or math.comb(size, 2) != count:
        return None
    if not NUMERAL.fullmatch(table.cells[0, 0]):
        return None
    values, places = np.full((size, size), np.nan), np.full((size, size), -1)
    upper = np.triu_indices(size, 1)
    values[upper] = read_floats(table, range(len(table.header)), decimal).ravel()
    places[upper] = range(count)
    return Square(table, values, places, None)


def _symmetric(square: Square, symmetrize: str | None) -> np.ndarray:
    size = len(square.values)

    def error(entry: int, message: str) -> InputError:
        return square.error(*divmod(entry, size), message)

    diagonal = np.eye(size, dtype=bool)
    values = _checked(square.values.ravel(), diagonal.ravel(), error).reshape(size, size)
    values[diagonal] = 0
    lower = np.tri(size, k=-1, dtype=bool)
    for triangle in (lower, lower.T):  # NumPy's triu and tril leave zeros in the other one.
        if size > 2 and not values[triangle].any() and (values.T[triangle] > 0).all():
            values[triangle] = np.nan
    there = np.where(np.isnan(values), values.T, values)
    if (entry := first_true(np.isnan(there))) is not None:
        raise error(entry, "the cell is empty. Enter a distance, or inf.")
    merged = _merged(
        there.ravel(),
        there.T.ravel(),
        symmetrize,
        error,
        lambda at: square.line(at % size, at // size),
    )
    return _at_own_precision(merged).reshape(size, size)


def _read_pairs(
    table: Table, columns: list[int], decimal: str | None, symmetrize: str | None
) -> tuple[Any, list[str]]:
    from scipy.sparse import coo_array

    def error(row: int, message: str) -> InputError:
        return table.error(row, columns[2], message)

    ids, ends = read_ends(table, columns)
    values = read_floats(table, columns[2:], decimal)[:, 0]
    if (row := first_true(np.isnan(values))) is not None:
        raise error(row, "the cell is empty. Enter a distance, or delete the row.")
    values = _checked(values, ends[:, 0] == ends[:, 1], error)
    keys, first, same = np.unique(ends @ [len(ids), 1], return_index=True, return_inverse=True)
    if (row := first_true(values != values[first[same]])) is not None:
        other = table.lines[first[same[row]]]
        raise error(row, f"row {other} gives this pair another distance. Delete one of them.")
    mirrors = ends @ [1, len(ids)]
    found = np.searchsorted(keys, mirrors).clip(max=len(keys) - 1)
    back = np.where(keys[found] == mirrors, values[first[found]], values)
    merged = _merged(values, back, symmetrize, error, lambda at: table.lines[first[found[at]]])
    merged = _at_own_precision(merged)
    pairs, rows = np.unique(np.sort(ends), axis=0, return_index=True)
    kept = (pairs[:, 0] != pairs[:, 1]) & np.isfinite(merged[rows])
    return coo_array((merged[rows[kept]], pairs[kept].T), shape=(len(ids), len(ids))), ids


def _checked(values: np.ndarray, own: np.ndarray, error: Complaint) -> np.ndarray:
    """Make 0 of rounding errors around 0. `own` marks the distances from a point to itself."""
    values = np.where((own | (values < 0)) & is_noise(values, values), 0, values)
    if (at := first_true(values < 0)) is not None:
        raise error(at, f"{values[at]} is negative. Enter a distance.")
    if (at := first_true(own & (values > 0))) is not None:
        raise error(
            at,
            f"a point is at distance 0 from itself, not {values[at]}. "
            "If these are similarities, turn them into distances.",
        )
    return values


def _merged(
    there: np.ndarray,
    back: np.ndarray,
    symmetrize: str | None,
    error: Complaint,
    line_back: Callable[[int], int],
) -> np.ndarray:
    """Make one distance of each pair's two."""
    if symmetrize:
        return MERGES[symmetrize](there, back)
    whole = (there == there.round()) & (back == back.round())
    close = np.isclose(there, back, SINGLE_ROUNDING, 0) & ~whole
    for at in map(int, np.flatnonzero((there != back) & ~close)):
        if not _differ_by_rounding(float(there[at]), float(back[at])):
            raise error(
                at,
                f"the distance is {there[at]} here but {back[at]} in row {line_back(at)}. "
                "Say which to use: --symmetrize larger, --symmetrize mean or --symmetrize smaller.",
            )
    return np.minimum(there, back)


def _differ_by_rounding(*values: float) -> bool:
    """Whether two numbers are one number as printed: 0.3333 and 0.3334, but not 4.1 and 4.2."""
    if math.inf in values:
        return False
    short, long = sorted((Decimal(repr(value)).normalize() for value in values), key=_decimals)
    if _decimals(short) >= 2 and 2 * abs(short - long) <= Decimal(10) ** -_decimals(short):
        return True
    decimals, digits = _decimals(long), len(long.as_tuple().digits)
    fine = min(decimals, digits) >= 3 or (decimals > 0 and digits >= 6)
    return fine and abs(short - long) <= Decimal(10) ** -decimals


def _decimals(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)


def _at_own_precision(values: np.ndarray) -> np.ndarray:
    """Give back single precision if that is what was printed, as 0.30000001192092896 for 0.3."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    if not np.allclose(single, values, 1e-14, 0):
        return values
    fractions = values[values != values.round()][:1000].tolist()
    return single if any(float(f"{value:.13g}") != value for value in fractions) else values
