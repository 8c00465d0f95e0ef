"""A whole model as one formula, for other people's solvers."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from satclust.constraints.base import Constraint
from satclust.constraints.encoder import compile_rules
from satclust.data.points import Data
from satclust.engine.formula import plain_formula
from satclust.errors import InputError
from satclust.sat.backend import Answer
from satclust.sat.cnf import CNF


class ModelCNF(CNF):
    """A formula whose solutions are exactly the model's valid labellings.

    Attributes
    ----------
    variables
        `variables[row, cluster]` is the literal "this point is in this cluster". With two
        clusters, point i has the one variable i + 1, true for cluster 1.
    """

    def __init__(
        self, data: Data, constraints: Sequence[Constraint], counts: tuple[int, int]
    ) -> None:
        least, most = counts
        rules = compile_rules(constraints, data, most)
        for own in (rules, *(wish.rules for wish in rules.wishes)):
            for constraint in (each for each in own.opaque if each.lazy):
                raise InputError(f"{constraint!r} is lazy, so it has no complete encoding")
        self._formula = plain_formula(data.n, replace(rules, least=least, most=most), most)
        self._data, self.variables = data, self._formula.member
        vars(self).update(vars(self._formula.cnf))

    def literal(self, point: Hashable, cluster: int) -> int:
        """The literal "this point is in this cluster"."""
        return int(self.variables[self._data.row(point), cluster])

    def decode(self, literals: Iterable[int]) -> np.ndarray:
        """The labels in a solver's satisfying assignment."""
        values = Answer.of(literals, self.n_variables).values
        assert values is not None
        return self._formula.read(values).colours.astype(np.int64)
