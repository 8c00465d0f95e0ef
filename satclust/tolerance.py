"""When two numbers count as equal.

They do within a relative 1e-9, so that 0.1 and 0.4 are at most 0.3 apart. But the margin stops
growing at a quarter, so that whole numbers stay distinct up to 1e13, where rounding outgrows it.
"""

import math
from typing import Any

import numpy as np

TOLERANCE = 1e-9
QUARTER = 0.25
ROUNDING = 2e-14  # what a chain of float operations can lose, as a part of its terms


def margin(value: float) -> float:
    """How far from `value` a number may be and still count as equal to it."""
    size = abs(value)
    return 0.0 if size == math.inf else min(TOLERANCE * size, max(QUARTER, ROUNDING * size))


def margins(sizes: Any) -> Any:
    """`margin` for an array of absolute values."""
    found = np.minimum(TOLERANCE * sizes, np.maximum(QUARTER, ROUNDING * sizes))
    return np.where(np.isinf(sizes), 0.0, found)


def resolution(value: float, finest: float) -> float:
    """The least gain on `value` that counts, where `finest` is the smallest cost in it.

    It is the margin, but a huge cost that cannot be avoided does not hide the small ones.
    """
    return min(margin(value), max(finest / 100, 5 * ROUNDING * abs(value)))


def widened(limit: float) -> float:
    """The greatest value that counts as at most `limit`."""
    return limit + margin(limit)


def narrowed(limit: float) -> float:
    """The least value that counts as at least `limit`."""
    return limit - margin(limit)


def just_below(value: float) -> float:
    """An upper limit that shuts out `value` and whatever counts as equal to it."""
    return min(narrowed(narrowed(value)), 1e300) if value > 0 else -1.0


def just_above(value: float) -> float:
    """A lower limit that shuts out `value` and whatever counts as equal to it."""
    return max(widened(widened(value)), 1e-300)


def clearly_less(a: float, b: float) -> bool:
    """Whether `a` is below `b` by more than two searches that both allow a margin can differ."""
    return a < b and not b - a <= 3 * max(margin(a), margin(b))


def add_up_exactly(numbers: np.ndarray) -> bool:
    """Whether every sum of the numbers is a whole number that floats hold."""
    return bool(np.abs(numbers).sum() < 2**53 and (numbers == np.round(numbers)).all())


def rounding(size: float) -> float:
    """The error to allow for in a sum whose terms are of that size. It never hides a whole unit."""
    return min(ROUNDING * abs(size), QUARTER)


def cancellation(weights: np.ndarray) -> float:
    """The margin for a sum in which weights of both signs cancel, and leave their rounding."""
    cancelling = min(weights[weights > 0].sum(), -weights[weights < 0].sum())
    return min(2e-11 * float(cancelling), QUARTER)


def net(terms: np.ndarray) -> float:
    """The sum of terms of either sign. Terms that cancel but for their rounding give 0."""
    if terms.min(initial=0) >= 0 or not np.isfinite(terms).all():
        return float(terms.sum())
    total = math.fsum(terms.tolist())
    return total if abs(total) > min(np.spacing(np.abs(terms).sum()), QUARTER) else 0.0


def nearly(value: Any) -> Any:
    """A bound at which a search for less than `value` may stop, well within the margin."""
    return value - np.minimum(TOLERANCE * np.abs(value), QUARTER) / 10
