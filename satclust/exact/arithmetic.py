"""Affine terms with real factors, as constraints on whole numbers.

Whole numbers, decimals and simple fractions are scaled exactly. Other numbers are rounded, and the
error is carried along, so that constraints loosen and bounds fall. Every claim is then true, but a
solution may break a constraint by a little, so callers check it.
"""

import math
import operator
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.exact.writer import Writer
from satclust.expressions.affine import Affine
from satclust.expressions.node import Interval
from satclust.native import Floats, Ints, ints

# The bits in the total of a row of literals, of a row with integers, and of one integer.
_LITERAL_BITS, _ROW_BITS, _INTEGER_BITS = 46, 58, 42
_FACTOR_BITS = 26  # of an integer that is multiplied by another
_TABULATED = 200  # values up to which a square is looked up, which has the tightest relaxation


class Scaling(NamedTuple):
    """Whole factors that are `scale` times some real ones. Any sum is off by at most `error`."""

    scale: float
    whole: Ints
    error: float

    @classmethod
    def of(cls, factors: Floats, highs: Ints) -> "Scaling":
        """For variables from 0 to `highs`."""
        sizes = np.abs(factors)
        total = float(sizes @ np.maximum(highs, 1))
        if not total:
            return cls(1.0, np.zeros(len(factors), np.int64), 0.0)
        smallest = float(sizes[sizes > 0].min())
        for scale in (*10.0 ** np.arange(7), 1 / smallest, 2520 / smallest):
            scaled = factors * scale
            error = np.abs(scaled - np.round(scaled))
            if total * scale < 2**53 and (error <= np.minimum(1e-15 * sizes * scale, 0.01)).all():
                return cls(float(scale), np.round(scaled).astype(np.int64), 0.0)
        bits = _ROW_BITS if highs.max() > 1 else _LITERAL_BITS
        scale = math.ldexp(1.0, min(bits - math.frexp(total)[1], 1_000))
        whole = np.round(factors * scale)
        error = np.abs(factors * scale - whole) @ highs / scale + 1e-15 * total
        return cls(scale, whole.astype(np.int64), float(error))


class Integers(NamedTuple):
    """Entry i is `step * (bases[i] + variables[i])`, to within `error`."""

    variables: list[int]
    bases: list[int]
    highs: list[int]
    step: float
    error: float

    def affine(self) -> Affine:
        x = (Affine.of(self.variables) + np.array(self.bases, float)) * self.step
        return Affine(x.constant, x.entries, x.variables, x.factors, self.error)


class Arithmetic:
    """States comparisons and nonlinear functions through a writer."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer

    def at_most(
        self, variables: Ints, factors: Floats, room: float, strictly: bool, unless: list[int]
    ) -> None:
        """A weighted sum is at most `room`, or below it.

        Literals that decide the matter alone go into clauses, so that their size does not round
        the other factors away.
        """
        clock.check()
        fits, cnf = operator.lt if strictly else operator.le, self.writer.cnf
        highs = self.writer.highs(variables)
        lowering = np.where(factors > 0, -variables, variables)
        reach, left = factors * highs, np.ones(len(variables), np.bool_)
        if fits(reach[reach > 0].sum(), room):
            return
        if not fits(least := reach[reach < 0].sum(), room):
            return cnf.extend([unless])
        forced = (highs == 1) & ~fits(least + np.abs(reach), room)
        cnf.extend([literal, *unless] for literal in lowering[forced].tolist())
        room, left = room - reach[forced & (reach < 0)].sum(), ~forced
        if fits(most := reach[left & (reach > 0)].sum(), room):
            return
        enough = left & (highs == 1) & fits(most - np.abs(reach), room)
        unless = [*dict.fromkeys(lowering[enough].tolist()), *unless]
        room, left = room - reach[enough & (reach > 0)].sum(), left & ~enough
        if not fits(reach[left & (reach < 0)].sum(), room):
            return cnf.extend([unless])
        scale, whole, error = Scaling.of(factors[left], highs[left])
        limit = (room + error) * scale
        limit = math.ceil(limit) - 1 if strictly else math.floor(limit)
        self.writer.linear(variables[left].tolist(), whole.tolist(), None, limit, unless)

    def integers(self, x: Affine, bits: int = _INTEGER_BITS) -> Integers:
        """An integer variable for each entry, all with one step."""
        factors = np.append(x.factors, x.constant)
        ranges = np.append(self.writer.highs(x.variables), np.ones(x.size, np.int64))
        scale, whole, error = Scaling.of(factors, ranges)
        whole, constants = np.split(whole, [len(x.factors)])
        ends = np.zeros((2, x.size), np.int64) + constants
        np.add.at(ends, ((whole > 0).astype(int), x.entries), whole * ranges[: len(whole)])
        divisor = 1 << max(int(np.abs(ends).max()).bit_length() - bits, 0)
        bases, highs = (ends[0] // divisor).tolist(), np.diff(ends // divisor, axis=0)[0].tolist()
        variables = [self.writer.integer(high) for high in highs]
        order = np.argsort(x.entries, kind="stable")
        by_entry = np.split(order, np.searchsorted(x.entries[order], np.arange(1, x.size)))
        for entry, terms in enumerate(by_entry):
            clock.check()
            low = divisor * bases[entry] - int(constants[entry])
            listed = [*x.variables[terms].tolist(), variables[entry]]
            self.writer.linear(listed, [*whole[terms].tolist(), -divisor], low, low + divisor - 1)
        error += x.error + (divisor - 1) / scale
        return Integers(variables, bases, highs, divisor / scale, error)

    def maxima(self, x: Affine, groups: Ints) -> Affine:
        """For each row of `groups`, the greatest of the entries that it lists."""
        found, targets, bases, highs = self.integers(x), [], [], []
        for group in groups.tolist():
            bases.append(base := max(found.bases[at] for at in group))
            highs.append(max(found.bases[at] + found.highs[at] for at in group) - base)
            targets.append(self.writer.integer(highs[-1]))
            offsets = [found.bases[at] - base for at in group]
            self.writer.maximum(targets[-1], [found.variables[at] for at in group], offsets)
        return Integers(targets, bases, highs, found.step, found.error).affine()

    def where(self, x: Affine, literals: Ints) -> Affine:
        found, gated = self.integers(x), []
        for variable, high, literal in zip(
            found.variables, found.highs, literals.tolist(), strict=True
        ):
            gated.append(self.writer.integer(high))
            self.writer.linear([gated[-1], variable], [1, -1], 0, 0, [-literal])
            self.writer.linear([gated[-1]], [1], 0, 0, [literal])
        above = found._replace(variables=gated, bases=[0] * x.size).affine()
        return above + Affine.of(literals) * (found.step * np.array(found.bases, float))

    def square(self, x: Affine) -> Affine:
        found = self.integers(x, _FACTOR_BITS)
        bases, parts = np.array(found.bases, float), []
        for variable, high in zip(found.variables, found.highs, strict=True):
            if high <= _TABULATED:
                parts.append(self._looked_up(variable, high, np.arange(high + 1.0) ** 2, 0))
            else:
                self.writer.product(target := self.writer.integer(high * high), variable, variable)
                parts.append(Affine.of([target]))
        squares = _stacked(parts) + Affine.of(found.variables) * (2 * bases) + bases**2
        largest = found.step * (np.abs(bases) + found.highs).max()
        return _with_error(squares * found.step**2, found.error * (2 * largest + found.error))

    def lookup(self, x: Affine, table: Floats) -> Affine:
        found = self.integers(x)
        listed = zip(found.variables, found.highs, found.bases, strict=True)
        return _stacked([self._looked_up(each, high, table, base) for each, high, base in listed])

    def _looked_up(self, variable: int, high: int, table: Floats, base: int) -> Affine:
        """A literal for each index. The first and the last stand for all beyond them as well."""
        first, last = (min(max(end, 0), len(table) - 1) for end in (base, base + high))
        choices = self.writer.cnf.new_variables(last - first + 1)
        self.writer.exactly_one(choices[None])
        values = list(range(first - base, last - base + 1))
        listed = [variable, *choices.tolist()]
        self.writer.linear(listed, [-1, 0, *values[1:]], None, 0)
        self.writer.linear(listed, [-1, *values[:-1], high], 0, None)
        return (Affine.of(choices) * table[first : last + 1]).total()

    def quotient(self, a: Affine, b: Affine, interval: Interval) -> Affine:
        """The number of steps above the interval's lower end, rounded down."""
        low, width = interval[0], interval[1] - interval[0]
        if not width:
            return Affine.fixed(np.full(a.size, low))
        step, counts = math.ldexp(1.0, math.frexp(width)[1] - _FACTOR_BITS), self.integers(b)
        most = math.ceil(width / step)
        steps = [self.writer.integer(most) for _ in range(a.size)]
        products = [self.writer.integer(most * high) for high in counts.highs]
        for target, first, second in zip(products, steps, counts.variables, strict=True):
            self.writer.product(target, first, second)
        rounded = Affine.of(products) + Affine.of(steps) * np.array(counts.bases, float)
        rest = a - counts.affine() * low - rounded * step
        for side in -rest, rest - counts.affine() * step:
            for variables, factors, constant in side.by_entry():
                self.at_most(variables, factors, side.error + step / 2 - constant, False, [])
        return _with_error(Affine.of(steps) * step + low, 2 * step + rest.error)


def _stacked(parts: list[Affine]) -> Affine:
    """A vector of some single values."""
    entries = np.repeat(np.arange(len(parts)), [len(each.variables) for each in parts])
    variables = ints(np.concatenate([each.variables for each in parts]))
    factors = np.concatenate([each.factors for each in parts])
    return Affine(np.zeros(len(parts)), entries, variables, factors)


def _with_error(x: Affine, error: float) -> Affine:
    return Affine(x.constant, x.entries, x.variables, x.factors, error)
