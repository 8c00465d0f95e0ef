"""A linear form on OR-Tools' CP-SAT. The time limit and Ctrl-C stop it.

CP-SAT computes in whole numbers, so no tolerance decides a bound. It has one worker and a limit on
its deterministic time, so its results repeat.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from satclust import clock
from satclust.effort import GaveUp
from satclust.exact.cnf import CNF
from satclust.exact.writer import Writer
from satclust.native import Bools, Floats, Ints, ints

NAME = "cp-sat"
_FAR = 2**62
#: With larger factors, the presolve of OR-Tools 9.15 has been seen to cut off valid solutions.
_PRESOLVED = 2**26
_NO_PRESOLVE = {"cp_model_presolve": False, "presolve_inclusion_work_limit": 0}
_SETTINGS = {
    "num_workers": 1,
    "linearization_level": 2,  # sums over points have a strong linear relaxation
    "absolute_gap_limit": 0.0,
    "catch_sigint_signal": False,
}
#: Where the linear relaxation is strong, solving it in full at once is three times quicker.
RELAXATION_FIRST = {
    "add_lp_constraints_lazily": False,
    "root_lp_iterations": 100_000,
    "cp_model_probing_level": 0,
    "symmetry_level": 0,
}
#: For assignment and covering it is nearly exact, and presolve would take most of the time.
RELAXATION_ALONE = RELAXATION_FIRST | {"cp_model_presolve": False}
#: For a neighbourhood, in which most variables are fixed and the search takes milliseconds.
BRIEF = {
    "linearization_level": 1,
    "cp_model_probing_level": 0,
    "symmetry_level": 0,
    "max_presolve_iterations": 1,
}


class Outcome(NamedTuple):
    """What a call found.

    Attributes
    ----------
    values
        For each variable, whether it is other than 0 in the best solution; None if there is none.
    bound
        No solution has a lower objective. It is infinite if there is no solution at all.
    finished
        Whether more work would change nothing.
    """

    values: Bools | None
    bound: float
    finished: bool


class CpSat(Writer):
    """Takes the constraints as they come, and the clauses of the `CNF` when it solves."""

    def __init__(self, cnf: CNF) -> None:
        from ortools.sat.python.cp_model import CpModel

        super().__init__(cnf)
        self._model = CpModel()
        self._proto: Any = self._model.proto
        self._loaded = self._terms = self._largest = 0

    @property
    def widest(self) -> int:
        """The greatest value of any variable."""
        return int(self._highs.max())

    def _declare(self, variable: int, high: int) -> None:
        pass

    def _constraint(self, terms: int) -> Any:
        self._terms += terms
        self.cnf.make_room(self._terms)
        return self._proto.constraints.add()

    def exactly_one(self, choices: Ints) -> None:
        clock.check()
        for row in _references(choices).tolist():
            self._constraint(len(row)).exactly_one.literals.extend(row)

    def linear(
        self,
        variables: Sequence[int],
        factors: Sequence[int],
        low: int | None,
        high: int | None,
        unless: Sequence[int] = (),
    ) -> None:
        constraint = self._constraint(len(variables))
        self._largest = max(self._largest, max(map(abs, factors), default=0))
        constraint.enforcement_literal.extend(_references(-ints(unless)).tolist())
        offset = _fill(constraint.linear, variables, factors)
        limits = -_FAR if low is None else low - offset, _FAR if high is None else high - offset
        constraint.linear.domain.extend([max(min(each, _FAR), -_FAR) for each in limits])

    def maximum(self, target: int, variables: Sequence[int], offsets: Sequence[int]) -> None:
        constraint = self._constraint(len(variables)).lin_max
        _fill(constraint.target, [target], [1])
        for variable, offset in zip(variables, offsets, strict=True):
            operand = constraint.exprs.add()
            operand.offset = offset + _fill(operand, [variable], [1])

    def product(self, target: int, first: int, second: int) -> None:
        constraint = self._constraint(2).int_prod
        _fill(constraint.target, [target], [1])
        for variable in first, second:
            _fill(constraint.exprs.add(), [variable], [1])

    def minimise(self, variables: Sequence[int], factors: Sequence[int]) -> int:
        """Set the objective. Returns the constant that its bounds leave out."""
        self._proto.clear_objective()
        return _fill(self._proto.objective, variables, factors)

    def suggest(self, literals: Ints) -> None:
        """The literals that are true in a known solution."""
        self._proto.clear_solution_hint()
        hint, literals = self._proto.solution_hint, np.unique(literals)
        hint.vars.extend((np.abs(literals) - 1).tolist())
        hint.values.extend((literals > 0).astype(int).tolist())

    def solve(
        self, seconds: float, settings: dict[str, Any] | None = None, fixed: Ints | None = None
    ) -> Outcome:
        """Search for about so many seconds as CP-SAT counts them, with `fixed` literals true."""
        from ortools.sat.python import cp_model

        self._load()
        solver, model = cp_model.CpSolver(), self._model
        if fixed is not None:  # presolve removes these, which it would not do for assumptions
            model = model.clone()
            model.proto.constraints.add().bool_and.literals.extend(_references(fixed).tolist())
        careful = _NO_PRESOLVE if max(self._largest, self.widest) > _PRESOLVED else {}
        for name, value in (_SETTINGS | (settings or {}) | careful).items():
            setattr(solver.parameters, name, value)
        solver.parameters.max_deterministic_time = seconds
        solver.parameters.max_time_in_seconds = max(min(0.95 * clock.left(), 1e9), 0)
        (status,) = clock.wait([partial(solver.solve, model)], solver.stop_search)
        assert status != cp_model.MODEL_INVALID, self._model.validate()
        if status == cp_model.INFEASIBLE:
            return Outcome(None, np.inf, True)
        if solver.wall_time >= solver.parameters.max_time_in_seconds * 0.99:
            clock.note_cut()
        if status == cp_model.UNKNOWN:
            return Outcome(None, -np.inf, False)
        values = np.array([0, *solver.response_proto.solution]) != 0
        bound = solver.response_proto.inner_objective_lower_bound
        return Outcome(values, bound, status == cp_model.OPTIMAL)

    def _load(self) -> None:
        new = np.arange(len(self._proto.variables), self.cnf.n_variables) + 1
        for high in self.highs(new).tolist():
            self._proto.variables.add().domain.extend([0, high])
        for block in self.cnf.blocks[self._loaded :]:
            for first in range(0, len(block), 20_000):
                clock.check()
                for clause in _references(block[first : first + 20_000]).tolist():
                    self._proto.constraints.add().bool_or.literals.extend(clause)
        self._loaded = len(self.cnf.blocks)


def choose(
    costs: Floats,
    rows: Sequence[tuple[Ints, int | None, int | None]],
    seconds: float,
    start: Bools | None = None,
) -> Bools | None:
    """Cheap items, of which each row has from a least to a most; None if there is no such choice.

    A row lists some items, and then those two limits. Raises `GaveUp`.
    """
    solver = CpSat(CNF(n_variables=len(costs)))
    items = np.arange(len(costs)) + 1
    for listed, low, high in rows:
        solver.linear(items[listed].tolist(), [1] * len(listed), low, high)
    solver.minimise(
        items.tolist(), np.round(costs * 2**40 / (costs.sum() or 1)).astype(int).tolist()
    )
    if start is not None:
        solver.suggest(np.where(start, items, -items))
    values, _, finished = solver.solve(seconds, RELAXATION_ALONE)
    if values is None and not finished:
        raise GaveUp
    return None if values is None else values[1:]


def _references(literals: Ints) -> Ints:
    """CP-SAT numbers its variables from 0, and negates variable i as -1 - i."""
    return np.where(literals > 0, literals - 1, literals)


def _fill(message: Any, variables: Sequence[int], factors: Sequence[int]) -> int:
    """Write a weighted sum over variables. Returns the constant that negated literals leave."""
    signed, weights = np.array(variables, np.int64), np.array(factors, np.int64)
    distinct, at = np.unique(np.abs(signed), return_inverse=True)
    merged = np.zeros(len(distinct), np.int64)
    np.add.at(merged, at, np.sign(signed) * weights)
    message.vars.extend((distinct - 1).tolist())
    message.coeffs.extend(merged.tolist())
    return int(weights[signed < 0].sum())
