"""From what users pass to arrays of numbers, or to an error that names the value and its place."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from satclust.errors import InputError, TooLargeError, first_true
from satclust.native import Floats, frozen

MAX_DENSE = 50_000
_SMALLEST, _LARGEST = 1e-150, 1e150  # beyond these, squares underflow or overflow
MAX_AMOUNT = 1e300  # of a cost, a score or a weight. Sums of larger ones overflow.
_LARGE = 500_000  # numbers from which single precision is kept, to halve memory and time
_EXACT = 2**53  # floats hold every whole number up to here


def is_whole(value: object) -> bool:
    """Whether `value` is an integer of any type, other than a bool."""
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def is_result(value: object) -> bool:
    """Whether `value` is a `Result`, which is defined in a higher layer."""
    return type(value).__name__ == "Result" and hasattr(value, "labels")


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that prints and compares as the user expects."""
    if not isinstance(value, np.generic):
        return value
    if value.dtype.kind in "mM":  # `item` would turn nanoseconds into an integer
        import pandas as pd

        return pd.Timestamp(value) if value.dtype.kind == "M" else pd.Timedelta(value)
    return float(str(value)) if value.dtype in (np.float16, np.float32) else value.item()


def as_list(array: np.ndarray) -> list[Any]:
    """The `plain` values of an array, flattened."""
    quick = array.dtype.kind in "iuUT"
    return array.ravel().tolist() if quick else list(map(plain, array.flat))


def as_generator(random_state: Any) -> np.random.Generator:
    """A generator for a seed. None draws on NumPy's global state, as in scikit-learn."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = (random_state or np.random).randint(2**31 - 1)
    try:
        if is_whole(random_state):
            # Data is often made by default_rng with the same seed. On that same stream, a sample
            # would be drawn by the very numbers that chose each point's class.
            random_state = np.random.SeedSequence(random_state, spawn_key=(0x5A7C,))
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(f"random_state must be a seed from 0, not {random_state!r}") from None


def column_names(data: Any) -> tuple[Hashable, ...] | None:
    """The labels of a data frame's columns; None for anything else."""
    if not hasattr(data, "columns"):
        return None
    names = tuple(map(plain, data.columns))
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r}; give each a name of its own")
    return names


def checked_table(matrix: Any) -> Any:
    """A dense distance matrix, unless it is too large or its labels do not line up."""
    shape, columns = getattr(matrix, "shape", ()), list(column_names(matrix) or ())
    rows = list(getattr(matrix, "index", columns)) if columns else []
    if columns != rows and set(columns) == set(rows):
        raise InputError("the distance matrix has its rows and its columns in different orders")
    if math.prod(shape) > MAX_DENSE**2 * len(shape) / 2 > 0:  # a condensed one holds half
        raise TooLargeError(
            f"a dense distance matrix is limited to {MAX_DENSE:,} points; "
            "give coordinates or a sparse matrix"
        )
    return matrix


def _precisions(data: Any) -> list[float]:
    """For each column's type, the relative error of a few roundings; 0 from double precision up."""
    types = [data.dtype] if hasattr(data, "dtype") else getattr(data, "dtypes", [])
    narrow = [re.search("float(16|32)", str(kind).lower()) for kind in types]
    return [2 * float(np.finfo(kind[0]).eps) if kind else 0.0 for kind in narrow]


def precision_of(data: Any) -> float:
    """The precision of the finest column, since a coarse one must not loosen limits on the rest."""
    return min(_precisions(data), default=0.0)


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
        if not isinstance(plain(value), int | float):
            place = f"row {column}"
            if row:
                place = f"row {row[0]}, column {columns[column] if columns else column!r}"
            raise InputError(f"{place} holds {plain(value)!r}, which is not a number")
    raise InputError(f"the data must be numbers, not {array.dtype}")


def as_typed(values: Floats) -> Floats:
    """Single-precision values as the short decimals that they stand for, if they all do.

    In single precision 100.1 and 100.4 are 0.300003 apart. Computed values are left as they are.
    """
    for part in (values[:64], values):  # a short prefix usually rules out computed values
        with np.errstate(all="ignore"):
            scale = 10 ** (6 - np.floor(np.log10(np.abs(part))))
            decimals = np.where(part == np.round(part), part, np.round(part * scale) / scale)
            if (decimals.astype(np.float32) != part).any():
                return values
    return decimals


def as_weights(weights: Any, owner: str, signed: bool = False) -> tuple[float, ...]:
    """A finite number for each point: from 0 upwards, unless they may be `signed`."""
    try:
        array = np.asarray(weights, float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the weights of {owner} must be a number for each point: {error}"
        ) from None
    if array.ndim != 1:
        raise InputError(f"{owner} takes one weight per point, not shape {array.shape}")
    wrong = ~(np.abs(array) < MAX_AMOUNT) | ((array < 0) & (not signed))
    if (row := first_true(wrong)) is not None:
        wanted = (
            f"finite and below {MAX_AMOUNT}"
            if signed
            else f"finite, 0 or more, and below {MAX_AMOUNT}"
        )
        raise InputError(f"the weight in row {row} is {array[row]}; it must be {wanted}")
    return tuple((as_typed(array) if precision_of(weights) else array).tolist())


def as_home(labels: Any, owner: str) -> tuple[Any, ...]:
    """A cluster or -1 for each point, from those or from a `Result`. NaN is -1 too."""
    given = labels.labels if is_result(labels) else labels
    if np.ndim(given) == 1 and np.asarray(given).dtype.kind in "UO":
        listed = as_list(np.asarray(given, object))
        if any(isinstance(each, str) for each in listed):
            return tuple(-1 if is_missing(each) else each for each in listed)
    try:
        array = np.array(given, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{owner} takes a cluster number for each point: {error}") from None
    if array.ndim != 1:
        raise InputError(f"{owner} takes one label per point, not shape {array.shape}")
    array[np.isnan(array)] = -1
    if (row := first_true(~((array >= -1) & (array < 2**31) & (array % 1 == 0)))) is not None:
        raise InputError(f"the label in row {row} is {array[row]:g}, not a cluster number or -1")
    return tuple(array.astype(int).tolist())


def as_coordinates(
    data: Any, columns: Sequence[Hashable] | None, origin: Sequence[int] | None = None
) -> tuple[Floats, tuple[int, ...]]:
    """The data as a read-only table of finite floats with a row per point, and its origin.

    The origin is 0, except in a column of integers too large for floats, such as timestamps in
    nanoseconds. Those are measured from one of their own.
    """
    if hasattr(data, "tocsr"):
        return _sparse_coordinates(data, first=origin is None), ()
    x = data if _stays_single(data) else as_numbers(data, columns)
    x = x[:, None] if x.ndim == 1 else x
    if x.ndim != 2 or not x.size:
        raise InputError(f"the data must have a row per point and a column, not shape {x.shape}")
    largest = float(max(-x.min(), x.max()))
    if not largest < _LARGEST:
        row, column = np.argwhere(~(np.abs(x) < _LARGEST))[0].tolist()
        shown = "NaN" if np.isnan(x[row, column]) else x[row, column]
        raise InputError(
            f"row {row}, column {columns[column] if columns else column!r} is {shown}; "
            f"coordinates must be finite numbers below {_LARGEST}"
        )
    if origin is None:
        _require_no_underflow(largest)
    # A copy keeps the model safe from later edits. A mapped file may not fit, and stays in place.
    x = x if isinstance(data, np.memmap) and data.dtype == x.dtype else np.array(x, order="C")
    if any(_precisions(data)) and x.dtype == float:
        for values in x.T:
            values[:] = as_typed(values)
    found = list(origin or [0] * x.shape[1])
    for at in range(x.shape[1]) if largest >= _EXACT or any(found) else ():
        given = as_list(_column(data, at))
        if origin is None and any(type(value) is int and value != float(value) for value in given):
            found[at] = (int(min(given)) + int(max(given))) // 2
        if found[at] or (origin is not None and x.flags.writeable):
            x[:, at] = _measured_from(found[at], given, columns[at] if columns else at)
    return frozen(x), tuple(found)


def _require_no_underflow(largest: float) -> None:
    if 0 < largest < _SMALLEST:
        raise InputError(f"every coordinate is below {_SMALLEST}, too small to square; scale them")


def _stays_single(data: Any) -> bool:
    """Whether the data is a large table of computed single-precision values, like embeddings."""
    if type(data) not in (np.ndarray, np.memmap) or data.dtype != np.float32 or data.ndim != 2:
        return False
    if data.size < _LARGE:
        return False
    sample = data[:: 1 + len(data) // 64].astype(float)
    typed = any(not np.array_equal(as_typed(column), column) for column in sample.T)
    return not typed and 1e-9 < np.abs(sample).max() < 1e9  # squares must fit too


def _sparse_coordinates(data: Any, first: bool) -> Any:
    from scipy.sparse import csr_array

    x = csr_array(data, dtype=float, copy=True)
    x.sum_duplicates()
    if x.ndim != 2 or not x.shape[1]:
        raise InputError(f"the data must have a row per point and a column, not shape {x.shape}")
    if (at := first_true(~(np.abs(x.data) < _LARGEST))) is not None:
        row, shown = np.searchsorted(x.indptr, at, side="right") - 1, x.data[at]
        raise InputError(
            f"row {row}, column {x.indices[at]} is {'NaN' if np.isnan(shown) else shown}; "
            f"coordinates must be finite numbers below {_LARGEST}"
        )
    largest = float(np.abs(x.data).max(initial=0))
    if first:
        _require_no_underflow(largest)
    given = data.tocsr().data.tolist() if largest >= _EXACT else ()
    for value in (value for value in given if value != float(value)):
        raise InputError(f"{value} has too many digits for a sparse matrix; give a dense array")
    return x


def _column(data: Any, at: int) -> np.ndarray:
    """A column in its own type. A whole table would be converted to floats for all its columns."""
    if hasattr(data, "dtypes") and hasattr(data, "columns"):
        return np.asarray(data[data.columns[at]])
    table = np.asarray(data, None if hasattr(data, "__array__") else object)
    return table.reshape(len(table), -1)[:, at]


def _measured_from(origin: int, values: list[Any], name: Hashable) -> list[Any]:
    offsets = [value - origin for value in values]
    for row, offset in enumerate(offsets):
        if offset != float(offset):
            raise InputError(
                f"row {row}, column {name!r} holds {values[row]}, and the column spans too many "
                "digits to be measured exactly; use a larger unit, or convert it to floats"
            )
    return offsets


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, NaT or pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def with_nan(given: Any) -> Any:
    """A list or a table of numbers, with NaN for each None or NA."""
    try:
        array = np.asarray(given)
    except ValueError:  # its rows differ in length, which `as_numbers` reports
        return given
    if array.dtype != object or array.ndim not in (1, 2):
        return given
    return np.where(np.frompyfunc(is_missing, 1, 1)(array).astype(bool), np.nan, array).tolist()


def listing(names: Sequence[Hashable], most: int = 12, count: int | None = None) -> str:
    """Names as English lists them, cut short if there are many: in all, `count`."""
    shown = [repr(name) for name in names[:most]]
    if more := (count or len(names)) - len(shown):
        shown.append(f"{more:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
