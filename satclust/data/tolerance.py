"""When two numbers count as equal.

They do within a relative 1e-9, so that 0.1 and 0.4 are at most 0.3 apart. But the margin stops
growing at a quarter, so that whole numbers stay distinct up to 1e13, where rounding outgrows it.
"""

import math

TOLERANCE = 1e-9
QUARTER = 0.25
_ROUNDING = 2e-14  # what a chain of float operations can lose


def margin(value: float) -> float:
    """How far from `value` a number may be and still count as equal to it."""
    size = abs(value)
    return 0.0 if size == math.inf else min(TOLERANCE * size, max(QUARTER, _ROUNDING * size))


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
