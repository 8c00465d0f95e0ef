"""The choice of a backend for each formula, and the check on what it answers."""

from collections import Counter
from collections.abc import Sequence

from satclust.effort import GaveUp
from satclust.errors import InputError, SolverError
from satclust.exact.backend import Answer, Backend, Session
from satclust.exact.cnf import CNF, holds
from satclust.exact.pysat import PySAT
from satclust.exact.twosat import TwoSat
from satclust.native import Ints, ints

QUICK, STRONG = "minisat22", "cadical153"  # see docs/benchmarks/diameter.md
_QUICK_CONFLICTS = 3_000  # about the cost of starting a process for the strong solver


class Solvers:
    """The backends of one search, as the user's `backend` argument asks.

    "auto" gives 2SAT formulas to the native solver. Others go to a solver in this process, and
    move on to a stronger one in its own process if they prove hard.
    """

    def __init__(self, backend: str | Backend) -> None:
        self.calls: Counter[str] = Counter()
        self._narrow: list[Backend]
        self._wide: list[Backend]
        if backend == "auto":
            self._narrow, self._wide = [TwoSat()], [PySAT(QUICK), PySAT(STRONG)]
        elif isinstance(backend, str):
            self._narrow = self._wide = [TwoSat() if backend == "2sat" else PySAT(backend)]
        elif isinstance(backend, Backend):
            self._narrow = self._wide = [backend]
        else:
            raise InputError(f"backend must be a name or a Backend instance, not {backend!r}")

    def ladder(self, narrow: bool) -> list[Backend]:
        """The backends to try, in order, on a formula that is 2SAT or is not."""
        if not narrow and not self._wide[0].wide_clauses:
            raise InputError(
                f"backend {self._wide[0].name!r} needs two clusters and clauses of at most two "
                "literals, so no sizes or soft constraints; use backend='auto'"
            )
        return self._narrow if narrow else self._wide

    def open(self, cnf: CNF, narrow: bool) -> Session:
        """A session whose answers are checked. Close it, as a context manager does."""
        return _CheckedSession(self.ladder(narrow), cnf, self.calls)

    def busiest(self, two_clusters: bool) -> str:
        """The strongest backend that was called, or else the one that stood ready."""
        called = [each.name for each in self._narrow + self._wide if self.calls[each.name]]
        return called[-1] if called else (self._narrow if two_clusters else self._wide)[0].name

    def close(self) -> None:
        for backend in self._wide:
            backend.close()


class _CheckedSession(Session):
    def __init__(self, ladder: list[Backend], cnf: CNF, calls: Counter[str]) -> None:
        super().__init__(ladder[0], cnf)
        self.stronger, self.calls = ladder[1:], calls
        self.inner = self.backend.open(cnf)

    def solve(
        self, assumptions: Sequence[int] = (), phases: Ints | None = None, budget: int | None = None
    ) -> Answer:
        self.calls[self.backend.name] += 1
        brief = bool(self.stronger) and (budget is None or budget > _QUICK_CONFLICTS)
        try:
            answer = self.inner.solve(assumptions, phases, _QUICK_CONFLICTS if brief else budget)
        except GaveUp:
            if not brief:
                raise
            self.inner.close()
            self.backend, *self.stronger = self.stronger
            self.inner = self.backend.open(self.cnf)
            return self.solve(assumptions, phases, budget)
        values = answer.values
        if values is None or (
            self.cnf.satisfied_by(values) and holds(values, ints(assumptions)).all()
        ):
            return answer
        raise SolverError(f"backend {self.backend.name!r} gave an assignment that breaks a clause")

    def close(self) -> None:
        self.inner.close()
