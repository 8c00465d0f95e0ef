"""Weighted MaxSAT by cores (the OLL algorithm), on any backend.

PySAT's RC2 does the same, but it runs only PySAT's solvers and has no bound to give when it
is killed. This one yields a bound after every core and a model after every stratum.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from satclust.native import Bools, Ints, ints
from satclust.sat.backend import Session
from satclust.sat.counting import totalizer

_DUST = 1e-12  # what is left of a weight, in parts of it, once rounding is all that remains


class MaxSAT:
    """Minimises the weight of the false literals among `session.cnf.soft`.

    Attributes
    ----------
    bound
        No assignment costs less. It is infinite if the hard clauses cannot hold.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.bound = 0.0
        self.weights: dict[int, float] = defaultdict(float)
        self._next: dict[int, int] = {}  # "at most j of a core are false" -> "at most j+1"
        for literal, weight in session.cnf.soft:
            self.weights[literal] += weight

    def steps(self, phases: Ints | None, budget: int | None) -> Iterator[Bools | None]:
        """Yield each model found, and None whenever the bound rises. The last model is optimal.

        Once it is, the optimal models are exactly those that make all of `weights` true.
        """
        level = max(self.weights.values(), default=0.0) / 2
        cores: list[tuple[list[int], float]] = []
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
            level = level if cores else max(lighter) / 2
            while cores:
                self._relax(*cores.pop())

    def _pay(self, core: list[int]) -> tuple[list[int], float]:
        core = sorted(set(core))
        cost = min(self.weights[literal] for literal in core)
        self.bound += cost
        for literal in core:
            self.weights[literal] -= cost
            if self.weights[literal] <= _DUST * cost:
                del self.weights[literal]
        return core, cost

    def _relax(self, core: list[int], cost: float) -> None:
        """One false literal of the core is paid for. Charge for each further one."""
        for literal in core:
            if literal in self._next:
                self.weights[self._next[literal]] += cost
        self.session.cnf.extend([[-literal for literal in core]])
        if len(core) > 1:
            terms = [ints([-literal]) for literal in core]
            within = (-totalizer(self.session.cnf, terms, len(core))).tolist()
            self.weights[within[1]] += cost
            self._next.update(pairwise(within[1:]))
