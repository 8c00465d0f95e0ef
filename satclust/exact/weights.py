"""Weights as integers, so that sums are exact however much the weights differ in size."""

from collections.abc import Sequence
from fractions import Fraction
from math import floor, gcd, lcm, log10

import numpy as np

_MANY = 2_000
_DIGITS = 12  # that the lightest weight keeps, if the weights have to be rounded


def whole_weights(weights: Sequence[float]) -> tuple[list[int], Fraction]:
    """Integers in the ratios of the positive `weights`, and the factor that gives them.

    A weight is read as the decimal or the simple fraction that it stands for, so 0.1 and 0.2 add
    up to 0.3, and three thirds to 1. Others are rounded far below the size of the lightest.
    """
    distinct = set(weights)
    if not distinct:
        return [], Fraction(1)
    finest = Fraction(10 ** max(_DIGITS - 1 - floor(log10(min(distinct))), 0))
    if len(distinct) > _MANY:  # too many to read one by one as fractions
        values, scale = np.array(weights), finest
        for digits in range(7):
            if values.max() < 1e9 and (np.round(values * 10**digits) / 10**digits == values).all():
                scale = Fraction(10**digits)
                break
        return list(map(round, (values * float(scale)).tolist())), scale
    exact = {weight: _as_meant(weight) for weight in distinct}
    scale = Fraction(1)
    for value in exact.values():
        scale = Fraction(lcm(scale.numerator, value.denominator))
        if scale > finest:
            scale = finest
            break
    whole = {weight: round(value * scale) for weight, value in exact.items()}
    unit = gcd(*whole.values()) if max(whole.values()) > 2**32 else 1
    return [whole[weight] // unit for weight in weights], scale / unit


def _as_meant(weight: float) -> Fraction:
    decimal = Fraction(str(weight))
    if decimal.denominator <= 10**6:
        return decimal
    simple = decimal.limit_denominator(1_000)
    return simple if abs(simple - decimal) <= 1e-15 * weight else decimal
