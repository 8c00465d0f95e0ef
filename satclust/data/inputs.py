"""From what users pass to arrays of numbers, or to an error that names the value and its place."""

import math
from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from satclust.errors import InputError, TooLargeError
from satclust.native import Floats, frozen

MAX_DENSE = 50_000
_LARGEST = 1e150  # squares of anything larger overflow


def is_whole(value: object) -> bool:
    """Whether `value` is an integer of any type, other than a bool."""
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that prints and compares as the user expects."""
    return value.item() if isinstance(value, np.generic) else value


def checked_table(matrix: Any) -> Any:
    """A dense distance matrix, unless it is too large or its labels do not line up."""
    shape, names = getattr(matrix, "shape", ()), list(getattr(matrix, "columns", ()))
    if names and names != list(matrix.index) and set(names) == set(matrix.index):
        raise InputError("the distance matrix has its rows and its columns in different orders")
    if math.prod(shape) > MAX_DENSE**2 * len(shape) / 2 > 0:  # a condensed one holds half
        raise TooLargeError(
            f"a dense distance matrix is limited to {MAX_DENSE:,} points; "
            "give coordinates or a sparse matrix"
        )
    return matrix


def as_numbers(data: Any, columns: Sequence[Hashable] | None = None) -> Floats:
    """The data as floats."""
    if np.ma.is_masked(data):
        data = data.astype(float).filled(np.nan)
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("the rows of the data differ in length") from None
    if array.dtype.kind in "iufb":
        return array.astype(float, copy=False)
    try:
        if array.dtype.kind == "O":
            return array.astype(float)
    except (TypeError, ValueError):
        pass
    for (*row, column), value in np.ndenumerate(np.atleast_1d(array)):
        if not isinstance(plain(value), int | float) or array.dtype.kind in "mM":
            place = f"row {column}"
            if row:
                place = f"row {row[0]}, column {columns[column] if columns else column!r}"
            raise InputError(f"{place} holds {plain(value)!r}, which is not a number")
    raise InputError(f"the data must be numbers, not {array.dtype}")


def as_coordinates(data: Any, columns: Sequence[Hashable] | None) -> Floats:
    """The data as a read-only table of finite floats, with a row per point."""
    if hasattr(data, "tocsr"):
        raise InputError("sparse data needs metric='precomputed'; for coordinates use .toarray()")
    x = as_numbers(data, columns)
    x = x[:, None] if x.ndim == 1 else x
    if x.ndim != 2 or not x.size:
        raise InputError(f"the data must have a row per point and a column, not shape {x.shape}")
    if not -_LARGEST < x.min() <= x.max() < _LARGEST:
        row, column = np.argwhere(~(np.abs(x) < _LARGEST))[0].tolist()
        shown = "NaN" if np.isnan(x[row, column]) else x[row, column]
        raise InputError(
            f"row {row}, column {columns[column] if columns else column!r} is {shown}; "
            f"coordinates must be finite numbers below {_LARGEST}"
        )
    # A copy keeps the model safe from later edits. A mapped file may not fit, and stays in place.
    return frozen(x if isinstance(data, np.memmap) else np.array(x, order="C"))
