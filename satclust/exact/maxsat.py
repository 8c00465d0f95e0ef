"""Weighted MaxSAT by cores (the OLL algorithm), on any backend.

PySAT's RC2 does the same, but it runs only PySAT's solvers and has no bound to give when it
is killed. This one yields a bound after every core and a model after every stratum.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from satclust import clock
from satclust.exact.backend import Session
from satclust.native import Bools, Ints


class MaxSAT:
    """Minimises the weight of the false literals among `soft`, whose weights are integers.

    Hard clauses may be added to the formula between two searches.

    Attributes
    ----------
    bound
        No assignment costs less. It is infinite if the hard clauses cannot hold.
    """

    def __init__(self, session: Session, soft: Iterable[tuple[int, int]]) -> None:
        self.session = session
        self.bound: float = 0
        self.weights: dict[int, int] = defaultdict(int)
        self._counters: dict[int, tuple[Any, int]] = {}  # by the literal "at most j are false"
        for literal, weight in soft:
            self.weights[literal] += weight

    def steps(self, phases: Ints | None, budget: int | None) -> Iterator[Bools | None]:
        """Yield each model found, and None whenever the bound rises. The last model is optimal.

        Once it is, the optimal models are exactly those that make all of `weights` true.
        """
        level = max(self.weights.values(), default=0) // 2
        cores: list[tuple[list[int], int]] = []
        while True:
            assumed = [literal for literal, weight in self.weights.items() if weight >= level]
            answer = self.session.solve(assumed, phases, budget)
            if answer.values is None:
                if not answer.core:
                    self.bound = float("inf")
                    return
                cores.append(self._pay(list(answer.core)))
                yield None
                continue
            yield answer.values
            # Disjoint cores are cheap to find, so counters wait until there are no more.
            lighter = [weight for weight in self.weights.values() if weight < level]
            if not cores and not lighter:
                return
            level = level if cores else max(lighter) // 2
            while cores:
                self._relax(*cores.pop())

    def _pay(self, core: list[int]) -> tuple[list[int], int]:
        core = sorted(set(core))
        cost = min(self.weights[literal] for literal in core)
        self.bound += cost
        for literal in core:
            self.weights[literal] -= cost
            if not self.weights[literal]:
                del self.weights[literal]
        return core, cost

    def _relax(self, core: list[int], cost: int) -> None:
        """One false literal of the core is paid for. Charge for each further one."""
        from pysat.card import ITotalizer

        cnf = self.session.cnf
        for literal in core:
            if literal in self._counters:
                counter, allowed = self._counters[literal]
                self._charge(counter, allowed + 1, cost)
        cnf.extend([[-literal for literal in core]])
        if len(core) > 1:
            make = partial(ITotalizer, [-literal for literal in core], 1, cnf.n_variables)
            counter = clock.wait([make])[0]  # on the main thread PySAT would swallow Ctrl-C
            self._load(counter, counter.cnf.clauses)
            self._charge(counter, 1, cost)

    def _charge(self, counter: Any, allowed: int, cost: int) -> None:
        """Charge `cost` if more than `allowed` of a counter's literals are true."""
        if allowed >= len(counter.lits):
            return
        if allowed > counter.ubound:
            clock.wait([partial(counter.increase, allowed, self.session.cnf.n_variables)])
            self._load(counter, counter.cnf.clauses[len(counter.cnf.clauses) - counter.nof_new :])
        self.weights[-counter.rhs[allowed]] += cost
        self._counters[-counter.rhs[allowed]] = counter, allowed

    def _load(self, counter: Any, clauses: list[list[int]]) -> None:
        cnf = self.session.cnf
        cnf.n_variables = max(cnf.n_variables, counter.top_id)
        cnf.extend(clauses)
