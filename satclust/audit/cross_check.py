"""Solve one model on several backends, and compare what they claim."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from os import PathLike
from pathlib import Path

from satclust import clock, parallel
from satclust.constraints.statement import Statement
from satclust.data.inputs import as_generator
from satclust.engine.workspace import Deciding
from satclust.errors import InputError, SolverError
from satclust.exact import cpsat
from satclust.exact.backend import Answer, Backend, Session
from satclust.exact.cnf import CNF
from satclust.exact.solvers import STRONG, Solvers
from satclust.native import Ints
from satclust.objectives.base import Objective
from satclust.result import Result, Status
from satclust.solving import Run, Settings, suited
from satclust.tolerance import clearly_less

DEFAULT_BACKENDS = ("minisat22", "glucose4", STRONG)
PLAIN_POINTS = 200  # up to here the plain encoding and CP-SAT get a run too


@dataclass(frozen=True)
class Entry:
    """One backend's answer: a result, or the error that it caused."""

    backend: str
    seconds: float
    result: Result | None = None
    error: str = ""

    @property
    def finished(self) -> bool:
        return self.result is not None and not self.result.stats.timed_out


@dataclass(frozen=True)
class CrossCheck:
    """The report of `Model.cross_check`. It prints as a table.

    Attributes
    ----------
    disagreements
        A sentence for each error, and for each claim that another run's labels disprove.
    dimacs
        After a disagreement, a file with a formula that reproduces it.
    """

    entries: tuple[Entry, ...]
    disagreements: tuple[str, ...]
    dimacs: Path | None = None

    @property
    def agree(self) -> bool:
        """True if nothing disagrees, and at least two runs finished in time to be compared."""
        return not self.disagreements and sum(entry.finished for entry in self.entries) > 1

    def __str__(self) -> str:
        width = max(len("backend"), *(len(entry.backend) for entry in self.entries))
        lines = [f"{'backend':{width}}  {'status':10} {'value':>12} {'bound':>12} {'seconds':>8}"]
        for entry in self.entries:
            result = entry.result
            numbers = (result.value, result.bound) if result else (None, None)
            cells = " ".join(f"{'-' if x is None else format(x, '.7g'):>12}" for x in numbers)
            status = result.status.value if result else "error"
            lines.append(f"{entry.backend:{width}}  {status:10} {cells} {entry.seconds:8.2f}")
        verdict = "The runs agree." if self.agree else "Too few runs finished to compare them."
        lines += self.disagreements or [verdict]
        if self.dimacs:
            lines.append(f"A formula that shows it: {self.dimacs}")
        return "\n".join(lines)


class _Recorder(Backend):
    """Passes work on, and keeps the formulas that were called unsatisfiable, and the last."""

    def __init__(self, backend: str | Backend) -> None:
        if backend == "auto":
            raise InputError("cross_check needs named backends, and 'auto' is not one")
        self.inner = Solvers(backend).ladder(narrow=True)[0]
        self.wide_clauses = self.inner.wide_clauses
        self.refuted: list[CNF] = []
        self.last = CNF()

    @property
    def name(self) -> str:
        return self.inner.name

    def open(self, cnf: CNF) -> Session:
        return _RecordedSession(self, cnf)

    def close(self) -> None:
        self.inner.close()


class _RecordedSession(Session):
    backend: _Recorder

    def __init__(self, backend: _Recorder, cnf: CNF) -> None:
        super().__init__(backend, cnf)
        self.inner = backend.inner.open(cnf)

    def solve(
        self, assumptions: Sequence[int] = (), phases: Ints | None = None, budget: int | None = None
    ) -> Answer:
        self.backend.last = self.cnf.assuming(assumptions)
        answer = self.inner.solve(assumptions, phases, budget)
        if answer.values is None and sum(map(len, self.backend.refuted)) < 10_000_000:
            self.backend.refuted.append(self.cnf.assuming(answer.core))
        return answer

    def close(self) -> None:
        self.inner.close()


def cross_check(
    statement: Statement,
    objective: Objective,
    backends: Sequence[str | Backend] | None,
    settings: Settings,
    dimacs: str | PathLike[str] | None,
) -> CrossCheck:
    """See `Model.cross_check`."""
    statement, time_limit = suited(statement, objective), settings.time_limit
    if backends is None:
        narrow = statement.n_labels <= 2 and statement.all_rules.binary
        backends = ["2sat", *DEFAULT_BACKENDS] if narrow else list(DEFAULT_BACKENDS)
        with suppress(InputError):  # CP-SAT is left out if something has no linear form
            if statement.data.n <= PLAIN_POINTS:
                Run(statement, objective, Settings(deciding=Deciding(cpsat.NAME))).plan()
                backends.append(cpsat.NAME)
    backends = [backends] if isinstance(backends, str | Backend) else backends
    methods = [Deciding(x if x == cpsat.NAME else _Recorder(x), shortcuts=False) for x in backends]
    if statement.data.n <= PLAIN_POINTS:
        methods.append(Deciding(_Recorder(STRONG), shortcuts=False, plain=True))
    seed = int(as_generator(settings.random_state).integers(2**31))
    each = None if time_limit is None else 0.9 * time_limit / len(methods)
    with clock.limit(None if time_limit is None else time_limit + 0.5):
        jobs = [
            partial(_run, statement, objective, Settings(each, seed, 1, method))
            for method in methods
        ]
        runs = [run for run in parallel.run_all(jobs, settings.n_jobs or 1) if run]
        found = [
            (f"{e.backend} failed: {e.error}", [*log.refuted, log.last] if log else [])
            for e, log in runs
            if e.error
        ]
        for (claimant, log), (other, _) in permutations(runs, 2):
            if claim := _disproved(claimant.result, other.result, objective.sign):
                found.append(
                    (
                        f"{claimant.backend} claims {claim}, but {other.backend} does better.",
                        log.refuted if log else [],
                    )
                )
        path = _reproduce([cnf for _, log in found for cnf in log], dimacs)
    return CrossCheck(tuple(entry for entry, _ in runs), tuple(text for text, _ in found), path)


def _run(
    statement: Statement, objective: Objective, settings: Settings
) -> tuple[Entry, _Recorder | None]:
    backend, started, result, error = settings.deciding.backend, clock.stopwatch.now(), None, ""
    log = backend if isinstance(backend, _Recorder) else None
    name = log.name if log else cpsat.NAME
    if settings.deciding.plain:
        name = f"plain encoding ({name})"
    try:
        result = Run(statement, objective, settings).solve()  # this checks the labels
    except SolverError as failure:
        error = str(failure)
    return Entry(name, clock.stopwatch.now() - started, result, error), log


def _disproved(claim: Result | None, other: Result | None, sign: int) -> str:
    """What `claim` holds to be proved, if the labels of `other` show it to be false."""
    if claim is None or other is None or other.penalty is None:
        return ""
    if claim.status is Status.INFEASIBLE:
        return "that there are no valid labels"
    if claim.penalty_bound is None or claim.penalty is None:
        return ""
    if clearly_less(other.penalty, claim.penalty_bound):
        return f"a penalty of at least {claim.penalty_bound:.7g}"
    priced = claim.objective is not None and claim.objective.prices_soft
    outranked = not priced and clearly_less(claim.penalty, other.penalty)
    if claim.bound is None or other.value is None or outranked:
        return ""
    return (
        f"a bound of {claim.bound:.7g}"
        if clearly_less(sign * other.value, sign * claim.bound)
        else ""
    )


def _reproduce(suspects: list[CNF], path: str | PathLike[str] | None) -> Path | None:
    """Write the first suspect that is in fact satisfiable; if the fault is elsewhere, the last."""
    if not suspects:
        return None
    culprit, referee = suspects[-1], Solvers(STRONG).ladder(narrow=False)[0]
    with clock.share(1):
        culprit = next((cnf for cnf in suspects if referee.solve(cnf) is not None), culprit)
    path = Path(path or Path(tempfile.mkdtemp(prefix="satclust-"), "disagreement.cnf"))
    culprit.to_dimacs(path)
    return path
