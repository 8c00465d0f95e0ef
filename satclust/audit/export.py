"""A whole model as one formula, for other people's solvers."""

from collections.abc import Hashable, Iterable

import numpy as np

from satclust.constraints.statement import Statement
from satclust.errors import InputError
from satclust.exact.backend import Answer
from satclust.exact.cnf import CNF
from satclust.rules.formula import Formula
from satclust.search.plan import without_linear_form


class ModelCNF(CNF):
    """A formula whose solutions are exactly the model's valid labellings.

    Attributes
    ----------
    variables
        `variables[row, cluster]` is the literal "this point is in this cluster". With two
        clusters and no outliers, point i has the one variable i + 1, true for cluster 1.
    """

    def __init__(self, statement: Statement) -> None:
        if not statement.all_rules.linear:
            raise InputError(
                f"{without_linear_form(statement.all_rules)} has no linear form to encode"
            )
        if statement.all_rules.lazy:
            lazy = (c for c in statement.constraints if statement.of_only([c]).all_rules.lazy)
            raise InputError(f"{next(lazy)!r} is lazy, so it has no complete encoding")
        self._formula = formula = Formula.plainly(statement.data, statement.n_labels)
        formula.state(statement.all_rules)
        self._data, self.variables = statement.data, formula.member
        vars(self).update(vars(formula.cnf))
        scale = statement.penalty.scale
        self.soft = [(literal, float(weight / scale)) for literal, weight in formula.soft]

    def literal(self, point: Hashable, cluster: int) -> int:
        """The literal "this point is in this cluster"; for -1, "is an outlier"."""
        row = self._data.row(point)
        return int(self._formula.out[row] if cluster == -1 else self.variables[row, cluster])

    def decode(self, literals: Iterable[int]) -> np.ndarray:
        """The labels in a solver's satisfying assignment."""
        values = Answer.of(literals, self.n_variables).values
        assert values is not None
        return self._formula.read(values).astype(np.int64)
