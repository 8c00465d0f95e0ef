"""What a SAT solver must do to serve the engine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from satclust import clock
from satclust.exact.cnf import CNF
from satclust.native import Bools, Ints


@dataclass(frozen=True)
class Answer:
    """`values[v]` for each variable, or None with a `core` of assumptions that cannot all hold."""

    values: Bools | None
    core: Sequence[int] = ()

    @classmethod
    def of(cls, literals: Iterable[int], n_variables: int) -> "Answer":
        """The answer in which the positive `literals` are the true variables."""
        values, true = np.zeros(n_variables + 1, np.bool_), np.fromiter(literals, np.int64)
        values[true[(true > 0) & (true <= n_variables)]] = True
        return cls(values)


class Backend:
    """A SAT solver. To plug in your own, subclass this and define `solve`.

    A solver that keeps what it learns between calls, or that finds cores, overrides `open`
    instead. Test either kind with `satclust.testing.check_backend`.

    Examples
    --------
    >>> from pysat.solvers import Glucose3
    >>> class Glucose(Backend):
    ...     def solve(self, cnf):
    ...         with Glucose3(bootstrap_with=cnf.clauses) as solver:
    ...             return solver.get_model() if solver.solve() else None
    """

    #: False for a solver that is meant for clauses of two literals.
    wide_clauses = True

    @property
    def name(self) -> str:
        """What results and reports call this solver."""
        return type(self).__name__

    def solve(self, cnf: CNF) -> Iterable[int] | None:
        """The true literals of a satisfying assignment, or None if there is none."""
        session = self.open(cnf)
        if type(session) is Session:
            raise NotImplementedError(f"{self.name} must define solve(cnf)")
        try:
            values = session.solve().values
        finally:
            session.close()
            self.close()
        if values is None:
            return None
        return (np.arange(len(values)) * np.where(values, 1, -1))[1:].tolist()

    def open(self, cnf: CNF) -> "Session":
        """Start work on a formula that may grow between calls."""
        return Session(self, cnf)

    def close(self) -> None:
        """Free whatever the sessions shared. The backend may be opened again."""


class Session:
    """A backend at work on one formula. This plain kind solves it afresh at every call."""

    def __init__(self, backend: Backend, cnf: CNF) -> None:
        self.backend, self.cnf = backend, cnf

    def solve(
        self, assumptions: Sequence[int] = (), phases: Ints | None = None, budget: int | None = None
    ) -> Answer:
        """Decide the formula with `assumptions` true.

        `phases` are literals to try first, and `budget` the conflicts after which to raise
        `GaveUp`. A solver may ignore both.
        """
        clock.check()
        whole = self.cnf.assuming(assumptions)
        literals = self.backend.solve(whole)
        if literals is None:
            return Answer(None, assumptions)
        return Answer.of(literals, whole.n_variables)

    def close(self) -> None:
        """Free the solver."""

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
