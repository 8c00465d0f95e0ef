"""The constraints of a linear form that are no clauses, and their translation into CNF."""

from collections.abc import Sequence

import numpy as np

from satclust.exact.cnf import CNF
from satclust.exact.counting import at_most
from satclust.native import Ints, ints

_PAIRWISE = 6  # literals up to which "at most one" is a clause for each two


class Writer:
    """Writes whole-number constraints into a `CNF`, with each integer in binary.

    A variable is a literal of the formula, or an integer from 0 that has a number there too. A
    constraint holds unless one of the literals `unless` is true.
    """

    def __init__(self, cnf: CNF) -> None:
        self.cnf = cnf
        self._highs = np.ones(1, np.int64)
        self._bits: dict[int, Ints] = {}

    def highs(self, variables: Ints) -> Ints:
        """The greatest value of each variable."""
        return self._highs.take(np.abs(variables), mode="clip")

    def integer(self, high: int) -> int:
        """A new variable from 0 to `high`."""
        variable = int(self.cnf.new_variables(1)[0])
        if variable + 1 >= len(self._highs):
            self._highs = np.append(self._highs, np.ones(2 * variable, np.int64))
        self._highs[variable] = high
        if high != 1:
            self._declare(variable, high)
        return variable

    def _declare(self, variable: int, high: int) -> None:
        self._bits[variable] = self.cnf.new_variables(high.bit_length())
        self.linear([variable], [1], None, high)

    def _binary(self, variable: int) -> list[tuple[int, int]]:
        bits = self._bits[variable].tolist() if variable in self._bits else [variable]
        return [(bit, 1 << place) for place, bit in enumerate(bits)]

    def exactly_one(self, choices: Ints) -> None:
        """One literal is true in each row."""
        cnf = self.cnf
        cnf.add_block(choices)
        if choices.shape[1] <= _PAIRWISE:
            two = np.column_stack(np.triu_indices(choices.shape[1], 1))
            return cnf.add_block(-choices[:, two].reshape(-1, 2))
        # A sequential counter keeps the number of clauses linear.
        seen = cnf.new_variables(choices.size).reshape(choices.shape)
        for a, b in (
            (-choices, seen),
            (-seen[:, :-1], seen[:, 1:]),
            (-seen[:, :-1], -choices[:, 1:]),
        ):
            cnf.add_block(np.column_stack([a.ravel(), b.ravel()]))

    def linear(
        self,
        variables: Sequence[int],
        factors: Sequence[int],
        low: int | None,
        high: int | None,
        unless: Sequence[int] = (),
    ) -> None:
        """The weighted sum is from `low` to `high`, where None is no limit."""
        terms = zip(variables, factors, strict=True)
        bits = [
            (bit, factor * worth) for each, factor in terms for bit, worth in self._binary(each)
        ]
        literals = ints([bit for bit, _ in bits])
        weights = np.array([weight for _, weight in bits], object)
        if high is not None:
            at_most(self.cnf, literals, weights, high, [*unless])
        if low is not None:
            at_most(self.cnf, literals, -weights, -low, [*unless])

    def maximum(self, target: int, variables: Sequence[int], offsets: Sequence[int]) -> None:
        """The target is the greatest of the variables, each plus its offset."""
        reached = self.cnf.new_variables(len(variables))
        self.cnf.add_block(reached[None])
        for variable, offset, equal in zip(variables, offsets, reached.tolist(), strict=True):
            self.linear([target, variable], [1, -1], offset, None)
            self.linear([target, variable], [1, -1], None, offset, [-equal])

    def product(self, target: int, first: int, second: int) -> None:
        variables, factors = [target], [-1]
        for a, worth in self._binary(first):
            for b, other in self._binary(second):
                both = self.integer(1)
                self.cnf.extend([[-both, a], [-both, b], [both, -a, -b]])
                variables.append(both)
                factors.append(worth * other)
        self.linear(variables, factors, 0, 0)
