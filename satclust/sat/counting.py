"""Clauses that bound a sum of literals."""

from fractions import Fraction
from functools import partial
from math import floor, gcd, inf, lcm, sqrt

import numpy as np

from satclust import clock
from satclust.native import Floats, Ints, ints
from satclust.sat.cnf import CNF

_UNARY = 600_000  # clauses up to which a totalizer is worth its size


def at_most(cnf: CNF, literals: Ints, weights: Floats, bound: float, unless: list[int]) -> None:
    """The true `literals` weigh at most `bound`, or one of `unless` is true.

    Weights that are small multiples of one unit get PySAT's smallest totalizer, and others get
    binary adders. An array of Python integers is taken as it is, however large they are.
    """
    if bound == inf:
        return
    if bound == -inf:
        return cnf.extend([unless])
    literals, weights = literals[weights != 0], weights[weights != 0]
    whole, limit = _whole_numbers(weights, bound)
    # A literal that lowers the sum when it is true raises it when it is false.
    limit -= whole[whole < 0].sum()
    literals, whole = np.where(whole < 0, -literals, literals), np.abs(whole)
    if limit < 0:
        return cnf.extend([unless])
    heavy = whole > limit
    cnf.extend([-literal, *unless] for literal in literals[heavy].tolist())
    literals, whole = literals[~heavy], whole[~heavy]
    if whole.sum() > limit:
        unit = gcd(*whole)
        _count(cnf, literals, (whole // unit).tolist(), limit // unit, unless)


def _count(cnf: CNF, literals: Ints, whole: list[int], limit: int, unless: list[int]) -> None:
    if sum(whole) <= 20 * len(whole) and 2 * sum(whole) * sqrt(limit) <= _UNARY:
        from pysat.card import CardEnc, EncType

        terms = np.repeat(literals, whole).tolist()
        encode = partial(CardEnc.atmost, terms, limit, cnf.n_variables, None, EncType.kmtotalizer)
        counter = clock.wait([encode])[0]  # on the main thread PySAT would swallow Ctrl-C
        cnf.n_variables = max(cnf.n_variables, counter.nv)
        cnf.extend([*clause, *unless] for clause in counter.clauses)
    else:
        cnf.make_room(14 * sum(weight.bit_count() for weight in whole))
        _compare(cnf, _add_in_binary(cnf, literals.tolist(), whole), limit, unless)


def at_least(cnf: CNF, literals: Ints, weights: Floats, bound: float, unless: list[int]) -> None:
    """The true `literals` weigh at least `bound`, or one of `unless` is true."""
    if bound > 0 and ((weights >= bound) | (weights == 0)).all():
        return cnf.extend([[*literals[weights > 0].tolist(), *unless]])
    at_most(cnf, literals, -weights, -bound, unless)


def _whole_numbers(weights: Floats, bound: float) -> tuple[np.ndarray, int]:
    """Python integers for weights other than 0, and a bound that allows the same literals."""
    distinct, index = np.unique(weights, return_inverse=True)
    exact = [Fraction(weight) for weight in distinct.tolist()]
    scale = Fraction(1) if all(each.denominator == 1 for each in exact) else _scale(exact, bound)
    whole = np.array([round(each * scale) for each in exact], object)
    return whole[index], floor(Fraction(bound) * scale)


def _scale(weights: list[Fraction], bound: float) -> Fraction:
    """A factor after which rounding the weights changes a sum by far less than its tolerance."""
    smallest, denominator = min(map(abs, weights)), 1
    step = min(max(abs(Fraction(bound)), smallest), Fraction(10**9)) / 2**48
    for weight in weights:
        multiple = (weight / smallest).limit_denominator(10_000)
        denominator = lcm(denominator, multiple.denominator)
        error = abs(multiple * smallest - weight)
        if error > 4 * step or denominator > 10**6:
            return 1 / step
    return denominator / smallest


def _add_in_binary(cnf: CNF, literals: list[int], weights: list[int]) -> list[int]:
    """The bits of the weighted sum, lowest first, from a tree of full adders."""
    zero = int(cnf.new_variables(1)[0])
    cnf.extend([[-zero]])
    digits: list[int] = []
    carries = ints([])
    while len(carries) or len(digits) < max(weights).bit_length():
        clock.check()
        own = [lit for lit, w in zip(literals, weights, strict=True) if w >> len(digits) & 1]
        column, carries = np.concatenate([ints(own), carries]), ints([])
        while len(column) > 1:
            column = np.append(column, zero) if len(column) == 2 else column
            count = len(column) // 3
            total, carry = _full_adders(cnf, column[: 3 * count].reshape(count, 3))
            column = np.concatenate([column[3 * count :], total])
            carries = np.concatenate([carries, carry])
        digits.append(int(column[0]) if len(column) else zero)
    return digits


def _full_adders(cnf: CNF, inputs: Ints) -> tuple[Ints, Ints]:
    total, carry = cnf.new_variables(len(inputs)), cnf.new_variables(len(inputs))
    for true in np.ndindex(2, 2, 2):
        signs = 1 - 2 * np.array(true)
        cnf.add_block(np.column_stack([inputs * signs, total if sum(true) % 2 else -total]))
    for two in ([0, 1], [0, 2], [1, 2]):
        cnf.add_block(np.column_stack([-inputs[:, two], carry]))
        cnf.add_block(np.column_stack([inputs[:, two], -carry]))
    return total, carry


def _compare(cnf: CNF, digits: list[int], limit: int, unless: list[int]) -> None:
    """Forbid a 1 where `limit` has a 0, if the sum also has every higher 1 of `limit`."""
    if limit >> len(digits):
        return
    for place, digit in enumerate(digits):
        if not limit >> place & 1:
            higher = [-digits[at] for at in range(place + 1, len(digits)) if limit >> at & 1]
            cnf.extend([[-digit, *higher, *unless]])
