"""Clauses that bound a sum of literals."""

from functools import partial
from math import gcd, sqrt

import numpy as np

from satclust import clock
from satclust.exact.cnf import CNF
from satclust.native import Ints, ints

_UNARY = 600_000  # clauses up to which a totalizer is worth its size


def at_most(cnf: CNF, literals: Ints, whole: np.ndarray, limit: int, unless: list[int]) -> None:
    """The true `literals` weigh at most `limit`, or one of `unless` is true.

    The weights are Python integers, of any size. Small multiples of one unit get PySAT's smallest
    totalizer, and others get binary adders.
    """
    literals, whole = literals[whole != 0], whole[whole != 0]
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
