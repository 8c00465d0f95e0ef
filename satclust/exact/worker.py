"""One PySAT solver behind a few calls. Run as a script, it serves them over its pipes.

It imports nothing but PySAT, so that it starts quickly, and it is sent nothing but integers.
"""

import os
import pickle
import sys
from array import array
from typing import Any

from pysat.solvers import Solver


class Driver:
    """The solver for one formula at a time."""

    def __init__(self) -> None:
        self.solver: Any = None
        self.interruptible = False

    def start(self, name: str | None, interruptible: bool = False, proof: bool = False) -> None:
        """Drop the current solver, and start an empty one if it is named."""
        if self.solver is not None:
            self.solver.delete()
        self.solver = name and Solver(name=name, with_proof=proof)
        self.interruptible = interruptible

    def add(self, width: int, literals: bytes) -> None:
        """Load clauses of one width from packed 32-bit literals."""
        flat = iter(array("i", literals))
        self.solver.append_formula(zip(*[flat] * width, strict=True) if width else [[]])

    def solve(
        self, assumptions: list[int], phases: list[int], budget: int | None
    ) -> tuple[bool | None, list[int]]:
        """True and a model, False and a core, or None once the budget is spent."""
        if phases:
            self.solver.set_phases(phases)
        if budget is None and not self.interruptible:
            verdict = self.solver.solve(assumptions)
        else:
            self.solver.conf_budget(-1 if budget is None else budget)
            verdict = self.solver.solve_limited(assumptions, expect_interrupt=self.interruptible)
        if verdict is None:
            return None, []
        return verdict, (self.solver.get_model() if verdict else self.solver.get_core()) or []

    def proof(self) -> list[str]:
        """The lines of the DRAT refutation."""
        return self.solver.get_proof()


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a solver prints stays out of the replies
    driver = Driver()
    while True:  # until it is killed, or its input ends
        method, args = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(driver, method)(*args), replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
