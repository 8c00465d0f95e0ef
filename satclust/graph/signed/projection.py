"""An approximate solver for linear programmes of many short rows. Its dual bound is always valid.

Each step moves along the objective and projects back onto the rows (the proximal point method),
one row at a time (Hildreth, 1957). On clique partitioning that is tens of times quicker than the
simplex method, for which these programmes are very degenerate.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from satclust import clock
from satclust.native import Floats, Ints, ints, scan, stopped

_STEPS, _SWEEPS = 3, 10  # in one call, and over the rows in each step
_OVER_RELAXATION = 1.5


@dataclass(frozen=True)
class Projection:
    """Maximises `gains @ x`, from `lower` to `upper`, with `rows @ x` at most `limits`.

    Attributes
    ----------
    duals, reduced
        The dual value of each row, and the reduced cost of each column.
    """

    gains: Floats
    lower: Floats
    upper: Floats
    x: Floats
    reduced: Floats
    rows: Any
    limits: Floats
    duals: Floats

    @classmethod
    def starting(cls, gains: Floats, upper: Floats, x: Floats) -> "Projection":
        from scipy.sparse import csr_array

        return cls(gains, 0 * upper, upper, x, gains, csr_array((0, len(x))), *np.zeros((2, 0)))

    @property
    def bound(self) -> float:
        """No solution gains more."""
        most = np.maximum(self.reduced * self.lower, self.reduced * self.upper)
        return float(self.limits @ self.duals + most.sum())

    @property
    def work(self) -> float:
        """About the nanoseconds that `stepped` takes."""
        return 1e6 + 5.0 * _STEPS * _SWEEPS * self.rows.nnz + 80.0 * len(self.x)

    def with_rows(self, rows: Any, limits: Floats) -> "Projection":
        """With more rows, and without those whose dual value is 0."""
        from scipy.sparse import vstack

        kept = self.duals > 0
        return replace(
            self,
            rows=vstack([self.rows[kept], rows], format="csr"),
            limits=np.append(self.limits[kept], limits),
            duals=np.append(self.duals[kept], np.zeros(len(limits))),
        )

    def fixed(self, columns: Ints, values: Floats | float) -> "Projection":
        lower, upper = self.lower.copy(), self.upper.copy()
        lower[columns] = upper[columns] = values
        return replace(self, lower=lower, upper=upper)

    def stepped(self, length: float) -> "Projection":
        """After a few steps, each of `length` times the gains."""
        rows, x, duals = self.rows, self.x.copy(), length * self.duals
        arrays = ints(rows.indptr), ints(rows.indices), rows.data, self.limits, duals
        box = self.lower, self.upper, x, x + length * self.reduced
        clock.run(_project, *arrays, *box, work=self.work / 10)
        duals /= length
        return replace(self, x=x, duals=duals, reduced=self.gains - rows.T @ duals)


@scan
def _project(
    start: Ints,
    columns: Ints,
    signs: Floats,
    limits: Floats,
    duals: Floats,
    lower: Floats,
    upper: Floats,
    x: Floats,
    aim: Floats,
    stop: Ints,
) -> None:
    """`aim` is x plus the reduced gains. The projection is the nearest point to it in the box."""
    for _ in range(_STEPS):
        for _ in range(0 if stopped(stop) else _SWEEPS):
            for row in range(len(limits)):
                excess = -limits[row]
                for at in range(start[row], start[row + 1]):
                    j = columns[at]
                    excess += signs[at] * min(max(aim[j], lower[j]), upper[j])
                rise = max(_OVER_RELAXATION * excess / (start[row + 1] - start[row]), -duals[row])
                if rise:
                    duals[row] += rise
                    for at in range(start[row], start[row + 1]):
                        aim[columns[at]] -= rise * signs[at]
        for j in range(len(x)):
            new = min(max(aim[j], lower[j]), upper[j])
            aim[j], x[j] = aim[j] + new - x[j], new
