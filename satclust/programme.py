"""Programmes in Boolean variables, on CP-SAT. The time limit and Ctrl-C stop them.

CP-SAT computes in whole numbers, so no tolerance decides a bound. Other numbers are scaled, and
rounded so that costs fall and rows loosen. The bound is then true, but a solution may break a row
by a little, so callers check it.
"""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from satclust import clock
from satclust.effort import GaveUp
from satclust.native import Bools, Floats
from satclust.tolerance import add_up_exactly

_COST_BITS, _ROW_BITS = 52, 44  # in the total of the scaled costs, and of a scaled row

# The linear relaxation of these programmes is nearly exact. Solving it in full at once, with no
# presolve or probing, is ten times quicker than CP-SAT's defaults.
_SETTINGS = {
    "num_workers": 1,
    "linearization_level": 2,
    "add_lp_constraints_lazily": False,
    "root_lp_iterations": 100_000,
    "cp_model_presolve": False,
    "cp_model_probing_level": 0,
    "symmetry_level": 0,
    "absolute_gap_limit": 0.0,
    "catch_sigint_signal": False,
}


def _scale(numbers: Floats, bits: int) -> float:
    """A power of two that gives the numbers a total of about so many bits, or 1 for whole ones."""
    if add_up_exactly(numbers):
        return 1.0
    return math.ldexp(1.0, min(bits - math.frexp(np.abs(numbers).sum())[1], 1_000))


class Programme:
    """Minimises `costs @ x`, where x is 1 only in places that are `allowed`.

    Attributes
    ----------
    bound
        After `solve`, a value that no solution is below; infinite if there is none.
    finished
        After `solve`, whether more work would change nothing.
    """

    def __init__(self, costs: Floats, allowed: Bools | bool = True) -> None:
        from ortools.sat.python.cp_model import CpModel

        self.bound, self.finished = -np.inf, False
        self._model, self._scale = CpModel(), _scale(costs, _COST_BITS)
        proto = self._model.proto
        for upper in np.broadcast_to(allowed, len(costs)).tolist():
            proto.variables.add().domain.extend([0, int(upper)])
        proto.objective.vars.extend(range(len(costs)))
        proto.objective.coeffs.extend(np.floor(costs * self._scale).astype(np.int64).tolist())

    def add(self, rows: Any, low: Any = -np.inf, high: Any = np.inf) -> None:
        """Keep each row of a matrix, times x, from `low` to `high`."""
        from scipy.sparse import csr_array

        rows = csr_array(rows, dtype=float)
        scale = _scale(rows.data, _ROW_BITS)
        scaled = rows.data * scale
        whole = np.round(scaled).astype(np.int64)
        errors = csr_array((np.abs(scaled - whole), rows.indices, rows.indptr), shape=rows.shape)
        slack, far = np.ceil(errors.sum(axis=1)), np.abs(whole).sum() + 1
        lows = np.clip(np.ceil(low * scale) - slack, -far, far).astype(np.int64).tolist()
        highs = np.clip(np.floor(high * scale) + slack, -far, far).astype(np.int64).tolist()
        columns, coefficients = rows.indices.tolist(), whole.tolist()
        for (first, last), *limits in zip(pairwise(rows.indptr), lows, highs, strict=True):
            clock.check()
            row = self._model.proto.constraints.add().linear
            row.vars.extend(columns[first:last])
            row.coeffs.extend(coefficients[first:last])
            row.domain.extend(limits)

    def start_from(self, x: Bools) -> None:
        """Tell it of a solution, which it then has to beat."""
        hint = self._model.proto.solution_hint
        hint.vars.extend(range(len(x)))
        hint.values.extend(x.astype(int).tolist())

    def solve(self, work: float) -> Bools | None:
        """The best solution that about so many nanoseconds find, or None if there is none at all.

        Raises `GaveUp` if it has neither a solution nor a proof.
        """
        from ortools.sat.python import cp_model

        solver = cp_model.CpSolver()
        for name, value in _SETTINGS.items():
            setattr(solver.parameters, name, value)
        solver.parameters.max_deterministic_time = work / 1e9
        (status,) = clock.wait([partial(solver.solve, self._model)], solver.stop_search)
        self.finished = status in (cp_model.OPTIMAL, cp_model.INFEASIBLE)
        if status == cp_model.INFEASIBLE:
            self.bound = np.inf
            return None
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            raise GaveUp
        self.bound = solver.response_proto.inner_objective_lower_bound / self._scale
        return np.array(list(solver.response_proto.solution), np.bool_)
