"""Integer programmes on HiGHS, which the time limit and Ctrl-C stop."""

from typing import Any

import numpy as np

from satclust import clock
from satclust.effort import GaveUp
from satclust.native import Floats, ints


class Programme:
    """Minimises `costs @ x`, for whole x from 0 to `upper`.

    Attributes
    ----------
    bound
        After `solve`, a value that no solution is below; infinite if there is none.
    """

    def __init__(self, costs: Floats, upper: Floats | float = 1.0) -> None:
        from highspy import Highs

        n, self._highs, self.bound = len(costs), Highs(), -np.inf
        self._scale = 2.0 ** np.round(np.log2(np.abs(costs).max(initial=0) or 1)) / 64
        self._set(output_flag=False, mip_rel_gap=0.0, mip_abs_gap=1e-10)
        self._highs.HandleUserInterrupt = True
        limits = np.zeros(n), np.zeros(n) + upper
        self._highs.addCols(n, costs / self._scale, *limits, 0, ints([]), ints([]), [])
        self._highs.changeColsIntegrality(n, ints(np.arange(n)), np.ones(n, np.uint8))

    def _set(self, **options: Any) -> None:
        for name, value in options.items():
            self._highs.setOptionValue(name, value)

    def add(self, rows: Any, low: Any = -np.inf, high: Any = np.inf) -> None:
        """Keep each row of a matrix, times x, from `low` to `high`."""
        from scipy.sparse import csr_array

        rows = csr_array(rows, dtype=float)
        low, high = (np.zeros(rows.shape[0]) + each for each in (low, high))
        arrays = ints(rows.indptr[:-1]), ints(rows.indices), rows.data
        self._highs.addRows(len(low), low, high, rows.nnz, *arrays)

    def start_from(self, x: Floats) -> None:
        """Tell it of a solution, which it then has to beat."""
        self._highs.setSolution(len(x), ints(np.arange(len(x))), 1.0 * x)

    def solve(self, work: float) -> Floats | None:
        """The best solution that about so many nanoseconds find, or None if there is none at all.

        Raises `GaveUp` if it has neither a solution nor a proof.
        """
        highs = self._highs
        node = 2e6 + 300 * highs.getNumNz() + 500 * (highs.getNumRow() + highs.getNumCol())
        self._set(mip_max_nodes=int(min(work / node, 2e9)) + 1)
        clock.wait([highs.run], highs.cancelSolve)
        solution = highs.getSolution()
        if highs.getModelStatus().name == "kInfeasible":
            self.bound = np.inf
            return None
        self.bound = highs.getInfo().mip_dual_bound * self._scale
        if not solution.value_valid:
            raise GaveUp
        return np.array(solution.col_value)
