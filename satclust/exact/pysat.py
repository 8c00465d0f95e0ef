"""PySAT's solvers, run so that the time limit and Ctrl-C always stop them."""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import groupby, takewhile
from typing import Any

import numpy as np

from satclust import clock
from satclust.effort import GaveUp
from satclust.errors import InputError, SolverError
from satclust.exact import worker
from satclust.exact.backend import Answer, Backend, Session
from satclust.exact.cnf import CNF
from satclust.native import Ints

_BATCH = 50_000  # clauses loaded between two looks at the clock
_IN_PROCESS = "minisat22"  # stops promptly when told to; the others can only be killed
_PROVER = "cadical153"
_NO_PHASES = ("cadical103",)
_REFUSED = {
    "kissat404": "it ignores assumptions and aborts when it is called twice",
    "lingeling": "it has no conflict budget, and its licence forbids commercial use",
    "cryptosat": "it is not bundled with python-sat",
}
# A busy solver holds the GIL, so it cannot notice that its parent has died. This program can: it
# reads a pipe from the parent, which ends when the parent does, and then kills the solver.
_GUARD = "import os, signal, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), signal.SIGTERM)"


class PySAT(Backend):
    """A solver of python-sat, by any name that PySAT knows."""

    def __init__(self, name: str) -> None:
        from pysat.solvers import SolverNames

        names = {key: known for key, known in vars(SolverNames).items() if key[0] != "_"}
        matches = [key for key, known in names.items() if name.lower() in (key, *known)]
        if not matches:
            usable = ", ".join(sorted(names.keys() - _REFUSED.keys()))
            raise InputError(f"unknown backend {name!r}; use 'auto', '2sat' or one of {usable}")
        if matches[0] in _REFUSED:
            raise InputError(f"backend {name!r} cannot be used: {_REFUSED[matches[0]]}")
        self._name, self._key, self._alias = name, matches[0], names[matches[0]][0]
        self._idle: list[_Process] = []

    @property
    def name(self) -> str:
        return self._name

    def open(self, cnf: CNF) -> Session:
        return _PySATSession(self, cnf)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()


def refutation(cnf: CNF) -> str | None:
    """A DRAT proof that a formula has no solution, or None if it has one."""
    with closing(PySAT(_PROVER)) as backend, _PySATSession(backend, cnf, proof=True) as session:
        assert isinstance(session, _PySATSession)
        if session.solve().values is not None:
            return None
        lines = [line.strip() for line in session.host.call("proof")]
    return "\n".join([*takewhile(lambda line: line != "0", lines), "0", ""])


class _Thread:
    """A driver in this process. On the main thread PySAT would swallow Ctrl-C."""

    def __init__(self) -> None:
        self.driver = worker.Driver()

    def call(self, method: str, *args: Any) -> Any:
        job = partial(getattr(self.driver, method), *args)
        return clock.wait([job], self.driver.solver.interrupt)[0] if method == "solve" else job()


class _Process:
    """A driver in a process of its own, outside the terminal's process group."""

    def __init__(self) -> None:
        start: Any = partial(
            subprocess.Popen,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        search_path = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        self.process = start([sys.executable, "-P", worker.__file__], env=os.environ | search_path)
        self.guard = start([sys.executable, "-I", "-S", "-c", _GUARD, str(self.process.pid)])

    def call(self, method: str, *args: Any) -> Any:
        try:
            return clock.wait([partial(self._exchange, method, args)], self.process.kill)[0]
        except BaseException as error:
            self.kill()
            if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise SolverError(
                    f"the SAT solver's process died with exit status {self.process.returncode}; "
                    "it may have been killed, or have run out of memory"
                ) from None
            raise

    def _exchange(self, method: str, args: tuple[Any, ...]) -> Any:
        assert self.process.stdin and self.process.stdout
        pickle.dump((method, args), self.process.stdin)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def kill(self) -> None:
        for process in (self.guard, self.process):
            process.kill()
            with suppress(OSError), process:  # closes the pipes and reaps the process
                pass
            process.wait()


def _width(block: Ints) -> int:
    return block.shape[1]


class _PySATSession(Session):
    backend: PySAT

    def __init__(self, backend: PySAT, cnf: CNF, proof: bool = False) -> None:
        super().__init__(backend, cnf)
        self.loaded = 0
        local = backend._key == _IN_PROCESS
        idle = backend._idle
        self.host = _Thread() if local else idle.pop() if idle else _Process()
        self.host.call("start", backend._alias, local, proof)

    def solve(
        self, assumptions: Sequence[int] = (), phases: Ints | None = None, budget: int | None = None
    ) -> Answer:
        if not len(self.cnf) and not assumptions:  # maplesat crashes on an empty formula
            return Answer.of([], self.cnf.n_variables)
        for _, blocks in groupby(sorted(self.cnf.blocks[self.loaded :], key=_width), _width):
            block = np.concatenate(list(blocks))
            for first in range(0, len(block), _BATCH):
                clock.check()
                self.host.call("add", _width(block), block[first : first + _BATCH].tobytes())
        self.loaded = len(self.cnf.blocks)
        hints = [] if phases is None or self.backend._key in _NO_PHASES else phases.tolist()
        verdict, literals = self.host.call("solve", list(assumptions), hints, budget)
        if verdict is None:
            raise GaveUp
        return Answer.of(literals, self.cnf.n_variables) if verdict else Answer(None, literals)

    def close(self) -> None:
        # A solver in this process is freed with its last reference: its thread may outlive us.
        if isinstance(self.host, _Process) and self.host.process.returncode is None:
            self.backend._idle.append(self.host)
