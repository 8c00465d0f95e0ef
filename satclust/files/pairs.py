"""Find the rows that the two ends of each link name."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from satclust.errors import InputError, first_cell
from satclust.files.ids import locate, unknown_id

Complaint = Callable[[int, int, str], InputError]
"""Makes an error that points at one end (0 or 1) of one link."""


def pairs_by_id(ends: np.ndarray, ids: Sequence[str], error: Complaint) -> np.ndarray:
    """Turn ids, of shape (n_links, 2), into row positions."""
    pairs = locate(ends.ravel().tolist(), ids).reshape(-1, 2)
    if (cell := first_cell(pairs < 0)) is not None:
        link, end = cell
        name = ends[link, end]
        hint = " If these are row numbers, pass --index-base 0 or 1." if name.isdecimal() else ""
        raise error(link, end, unknown_id(name, ids) + hint)
    return pairs


def pairs_by_number(
    ends: np.ndarray, n_points: int, index_base: int | None, error: Complaint
) -> np.ndarray:
    """Turn row numbers, of shape (n_links, 2), into row positions."""
    numbers = _floats(ends)
    if (cell := first_cell(numbers != np.floor(numbers))) is not None:
        link, end = cell
        name = ends[link, end]
        message = f"{name!r} is not a row number. If it is an id, name the ids' column with --id."
        raise error(link, end, message if name else "the cell is empty. Name a point.")
    first = index_base or 0
    if (cell := first_cell((numbers < first) | (numbers >= first + n_points))) is not None:
        link, end = cell
        if index_base is None and numbers.min() >= 1 and numbers.max() == n_points:
            remedy = "These numbers look as if they count from 1: if so, pass --index-base 1."
        elif numbers.min() == 0 and first == 1:
            remedy = "These numbers look as if they count from 0: if so, pass --index-base 0."
        else:
            remedy = "Correct it, or, if it is an id, name the ids' column with --id."
        span = f"the points are numbered {first} to {first + n_points - 1}"
        raise error(link, end, f"there is no point {ends[link, end]}: {span}. {remedy}")
    return numbers.astype(np.int64) - first


def _floats(ends: np.ndarray) -> np.ndarray:
    """Convert row numbers, which NumPy and pandas often save as 3.0. Anything else is NaN."""
    with suppress(ValueError):
        return ends.astype(float)
    return np.where(np.strings.isdecimal(ends), ends, "nan").astype(float)
