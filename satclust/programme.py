"""Linear and integer programmes on HiGHS, which the time limit and Ctrl-C stop."""

from typing import Any

import numpy as np

from satclust import clock
from satclust.effort import GaveUp
from satclust.native import Floats, Ints, ints


class Programme:
    """Minimises `costs @ x`, for x from 0 to `upper`, under rows that can be added at any time.

    Attributes
    ----------
    bound
        After `solve`, a value that no solution is below; infinite if there is none.
    work
        About the nanoseconds that it has taken, counted in steps.
    """

    def __init__(self, costs: Floats, upper: Floats | float = 1.0, integral: bool = False) -> None:
        from highspy import Highs
        from scipy.sparse import csr_array

        n, self._highs, self._integral = len(costs), Highs(), integral
        self._scale = 2.0 ** np.round(np.log2(np.abs(costs).max(initial=0) or 1)) / 64
        self._costs, self._lower, self._upper = (
            costs / self._scale,
            np.zeros(n),
            np.zeros(n) + upper,
        )
        self._rows, self._low, self._high = csr_array((0, n)), np.zeros(0), np.zeros(0)
        self.bound, self.work = -np.inf, 0.0
        self._set(output_flag=False, mip_rel_gap=0.0, mip_abs_gap=1e-10)
        self._set(presolve="on" if integral else "off", simplex_dual_edge_weight_strategy=1)
        self._highs.HandleUserInterrupt = True
        self._highs.addCols(n, self._costs, self._lower, self._upper, 0, ints([]), ints([]), [])
        if integral:
            self._highs.changeColsIntegrality(n, ints(np.arange(n)), np.ones(n, np.uint8))

    def _set(self, **options: Any) -> None:
        for name, value in options.items():
            self._highs.setOptionValue(name, value)

    def add(self, rows: Any, low: Any = -np.inf, high: Any = np.inf) -> None:
        """Keep each row of a matrix, times x, from `low` to `high`."""
        from scipy.sparse import csr_array, vstack

        rows = csr_array(rows, dtype=float)
        low, high = (np.zeros(rows.shape[0]) + each for each in (low, high))
        arrays = ints(rows.indptr[:-1]), ints(rows.indices), rows.data
        self._highs.addRows(len(low), low, high, rows.nnz, *arrays)
        self._rows = vstack([self._rows, rows], format="csr")
        self._low, self._high = np.append(self._low, low), np.append(self._high, high)

    def drop_slack(self, x: Floats) -> None:
        """Remove the rows that a solution leaves well inside their limits."""
        values = self._rows @ x
        slack = np.minimum(values - self._low, self._high - values) > 0.1
        self._highs.deleteRows(int(slack.sum()), ints(np.flatnonzero(slack)))
        self._rows, self._low, self._high = (
            self._rows[~slack],
            self._low[~slack],
            self._high[~slack],
        )

    def limit(self, columns: Ints, lower: Floats, upper: Floats) -> None:
        """Give some variables other limits."""
        self._lower[columns], self._upper[columns] = lower, upper
        self._highs.changeColsBounds(len(columns), ints(columns), lower, upper)

    def solve(self, work: float) -> Floats | None:
        """The best solution, or None if there is none. Raises `GaveUp` after about that `work`.

        A linear programme then resumes at the next call. An integer one returns its best so far.
        """
        highs, rows = self._highs, self._rows
        step = 2e4 + 3 * rows.nnz + 5 * sum(rows.shape)
        steps = int(min(work / step / (100 if self._integral else 1), 2e9)) + 1
        self._set(**{"mip_max_nodes" if self._integral else "simplex_iteration_limit": steps})
        clock.wait([highs.run], highs.cancelSolve)
        info, solution, status = highs.getInfo(), highs.getSolution(), highs.getModelStatus().name
        self.work += step * (max(info.simplex_iteration_count, 0) + 10)
        if status == "kInfeasible":
            self.bound = np.inf
            return None
        if self._integral:
            self.bound = info.mip_dual_bound * self._scale
        elif solution.dual_valid:
            self.bound = self._dual_bound(np.array(solution.row_dual)) * self._scale
        if status != "kOptimal" and not (self._integral and solution.value_valid):
            raise GaveUp
        return np.array(solution.col_value)

    def _dual_bound(self, duals: Floats) -> float:
        """Any multipliers give a true bound, so the solver's tolerances do not come into it."""
        sides = np.where(duals > 0, self._low, self._high)
        duals, sides = (np.where(np.isfinite(sides), each, 0) for each in (duals, sides))
        reduced = self._costs - self._rows.T @ duals
        return float(duals @ sides + np.minimum(reduced * self._lower, reduced * self._upper).sum())
