"""Clauses that bound a sum of literals."""

from fractions import Fraction
from functools import partial
from math import floor, gcd, lcm, sqrt

import numpy as np

from satclust import clock
from satclust.native import Floats, Ints, ints
from satclust.sat.cnf import CNF

_UNARY = 600_000  # clauses up to which a totalizer is worth its size


def at_most(cnf: CNF, literals: Ints, weights: Floats, bound: float, unless: list[int]) -> None:
    """The true `literals` weigh at most `bound`, or one of `unless` is true.

    Weights that are small multiples of one unit get PySAT's smallest totalizer. Others get
    binary adders, on integers fine enough to stay within the tolerance of `bound`.
    """
    if (negative := weights < 0).any():  # a literal that lowers the sum raises it when it is false
        shift = -float(weights[negative].sum())
        if (weights == weights.round()).all() and abs(bound) < np.inf:
            bound = floor(bound)
        elif bound < 0:
            bound = min(bound, -1e-12 * shift)  # or the sum below would lose it
        literals, weights = np.where(negative, -literals, literals), np.abs(weights)
        bound += shift
    if bound < 0:
        return cnf.extend([unless])
    heavy = weights > bound
    cnf.extend([-literal, *unless] for literal in literals[heavy].tolist())
    literals, weights = literals[~heavy & (weights > 0)], weights[~heavy & (weights > 0)]
    if weights.sum() <= bound:
        return
    whole, limit = _whole_numbers(weights, bound)
    if sum(whole) <= limit:
        return
    if sum(whole) <= 20 * len(whole) and 2 * sum(whole) * sqrt(limit) <= _UNARY:
        from pysat.card import CardEnc, EncType

        terms = np.repeat(literals, whole).tolist()
        encode = partial(CardEnc.atmost, terms, limit, cnf.n_variables, None, EncType.kmtotalizer)
        counter = clock.wait([encode], None)[0]  # on the main thread PySAT would swallow Ctrl-C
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


def _whole_numbers(weights: Floats, bound: float) -> tuple[list[int], int]:
    """Integer weights and a bound that allow the same sets of literals."""
    if (weights == weights.round()).all():
        unit = gcd(*map(int, np.unique(weights)))
        return [int(weight) // unit for weight in weights.tolist()], floor(bound) // unit
    distinct, index = np.unique(weights, return_inverse=True)
    smallest, scale = float(distinct[0]), 1
    for ratio in (distinct / smallest).tolist():
        fraction = Fraction(ratio).limit_denominator(10_000)
        scale = lcm(scale, fraction.denominator)
        if abs(fraction - Fraction(ratio)) > 1e-14 * ratio or scale > 10**6:
            smallest, scale = bound, 2**44
            break
    whole = [round(weight / smallest * scale) for weight in distinct.tolist()]
    unit = gcd(*whole)
    return [whole[at] // unit for at in index.tolist()], floor(bound / smallest * scale / unit)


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
