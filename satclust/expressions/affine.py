"""A vector of affine functions of numbered variables, as coordinate lists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from satclust.native import Floats, Ints, ints


@dataclass(frozen=True)
class Affine:
    """Entry i is `constant[i]`, plus `factors[t]` times `variables[t]` wherever `entries[t]` is i.

    It differs from the quantity that it stands for by at most `error`. SciPy's sparse arrays take
    too long to make for the thousands of small terms in a model.
    """

    constant: Floats
    entries: Ints
    variables: Ints
    factors: Floats
    error: float = 0.0

    @classmethod
    def of(cls, variables: Any) -> "Affine":
        """Each entry is one variable."""
        count = len(variables)
        return cls(np.zeros(count), np.arange(count), ints(variables), np.ones(count))

    @classmethod
    def fixed(cls, values: Any) -> "Affine":
        return cls(np.array(values, float, ndmin=1), ints([]), ints([]), np.zeros(0))

    @classmethod
    def sum(cls, terms: Sequence["Affine"]) -> "Affine":
        """The sum of some that have the same size."""
        lists = zip(*((each.entries, each.variables, each.factors) for each in terms), strict=True)
        entries, variables, factors = map(np.concatenate, lists)
        constant = np.sum([each.constant for each in terms], axis=0)
        return cls(constant, entries, variables, factors, sum(each.error for each in terms))

    @classmethod
    def stack(cls, first: "Affine", second: "Affine") -> "Affine":
        """The entries of one, and then those of the other."""
        return cls(
            np.append(first.constant, second.constant),
            np.append(first.entries, second.entries + first.size),
            np.append(first.variables, second.variables),
            np.append(first.factors, second.factors),
            max(first.error, second.error),
        )

    @property
    def size(self) -> int:
        return len(self.constant)

    def __add__(self, other: Any) -> "Affine":
        if isinstance(other, Affine):
            return Affine.sum([self, other])
        return replace(self, constant=self.constant + other)

    def __mul__(self, factor: Any) -> "Affine":
        """Times a number, or times a number for each entry."""
        factors = self.factors * (factor[self.entries] if np.ndim(factor) else factor)
        error = self.error and self.error * float(np.abs(factor).max())
        return Affine(self.constant * factor, self.entries, self.variables, factors, error)

    def __neg__(self) -> "Affine":
        return self * -1.0

    def __sub__(self, other: Any) -> "Affine":
        return self + -other

    def repeated(self, size: int) -> "Affine":
        """Itself if it has that size, or else its single entry so many times."""
        if size == self.size:
            return self
        entries = np.repeat(np.arange(size), len(self.variables))
        variables, factors = np.tile(self.variables, size), np.tile(self.factors, size)
        return Affine(np.repeat(self.constant, size), entries, variables, factors, self.error)

    def total(self) -> "Affine":
        constant, entries = self.constant.sum(keepdims=True), np.zeros_like(self.entries)
        return Affine(constant, entries, self.variables, self.factors, self.error * self.size)

    def take(self, chosen: Any) -> "Affine":
        """Some different entries."""
        place = np.full(self.size, -1)
        place[chosen] = np.arange(len(chosen))
        entries = place[self.entries]
        kept = entries >= 0
        lists = entries[kept], self.variables[kept], self.factors[kept]
        return Affine(self.constant[chosen], *lists, self.error)

    def by_entry(self) -> Iterator[tuple[Ints, Floats, float]]:
        """The variables, the factors and the constant of each entry."""
        order = np.argsort(self.entries, kind="stable")
        order = order[self.factors[order] != 0]
        variables, factors = self.variables[order], self.factors[order]
        ends = np.searchsorted(self.entries[order], np.arange(self.size + 1)).tolist()
        for (first, last), constant in zip(pairwise(ends), self.constant.tolist(), strict=True):
            yield variables[first:last], factors[first:last], constant
