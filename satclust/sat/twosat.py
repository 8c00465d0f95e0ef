"""2SAT in linear time, from the strongly connected components of the implication graph.

The method is that of Aspvall, Plass and Tarjan (1979). Literal v is node 2v and its negation
node 2v+1, and a clause (a or b) is the two edges not-a -> b and not-b -> a.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from satclust import clock
from satclust.errors import InputError
from satclust.native import Bools, Ints, inlined, kernel, pairs, stopped
from satclust.sat.backend import Answer, Backend, Session
from satclust.sat.cnf import CNF, holds


def solve_2sat(clauses: Iterable[Sequence[int]], n_variables: int = 0) -> Ints | None:
    """Satisfy clauses of at most two literals, in O(variables + clauses) and without recursion.

    Parameters
    ----------
    clauses
        DIMACS literals: lists, a `CNF`, or an array of shape (m, 2).
    n_variables
        The number of variables, if some appear in no clause.

    Returns
    -------
    The true literal of each variable from 1 upwards, or None if there is no such assignment.

    Examples
    --------
    >>> solve_2sat([[1, 2], [-1, 2], [-2, -3]])[1:].tolist()
    [2, -3]
    """
    cnf = clauses if isinstance(clauses, CNF) else CNF(clauses, n_variables)
    for block in cnf.blocks:
        if block.shape[1] > 2:
            raise InputError(f"clause {block[0].tolist()} has more than two literals")
    values = _TwoSatSession(TwoSat(), cnf).solve().values
    return None if values is None else (np.arange(len(values)) * np.where(values, 1, -1))[1:]


class TwoSat(Backend):
    """The native solver. It branches on the few wide clauses, such as "no cluster is empty"."""

    name = "2sat"
    wide_clauses = False

    def open(self, cnf: CNF) -> Session:
        return _TwoSatSession(self, cnf)


class _TwoSatSession(Session):
    def solve(
        self, assumptions: Sequence[int] = (), phases: Ints | None = None, budget: int | None = None
    ) -> Answer:
        blocks = self.cnf.blocks
        if any(block.shape[1] == 0 for block in blocks):
            return Answer(None)
        narrow = [b if b.shape[1] == 2 else b[:, [0, 0]] for b in blocks if b.shape[1] <= 2]
        wide = [clause for block in blocks if block.shape[1] > 2 for clause in block]
        clauses = narrow[0] if len(narrow) == 1 else np.concatenate([pairs(), *narrow])
        values = self._branch(pairs(clauses), wide, list(assumptions))
        return Answer(values, assumptions if values is None else ())

    def _branch(self, clauses: Ints, wide: list[Ints], units: list[int]) -> Bools | None:
        """Try each way to mend the first broken wide clause; the depth is their number."""
        fixed = np.concatenate([clauses, pairs(np.repeat(units, 2))]) if units else clauses
        values = np.zeros(self.cnf.n_variables + 1, np.bool_)
        if not clock.run(_solve, fixed, values, work=20 * (len(fixed) + len(values))):
            return None
        broken = next((clause for clause in wide if not holds(values, clause).any()), None)
        if broken is None:
            return values
        for literal in broken.tolist():
            found = self._branch(clauses, wide, [*units, literal])
            if found is not None:
                return found
            units = [*units, -literal]
        return None


@inlined
def _node(literal: int) -> int:
    return 2 * abs(literal) + (literal < 0)


@kernel
def _solve(clauses: Ints, values: Bools, stop: Ints) -> bool:
    """Tarjan's algorithm on an explicit stack, with one number per node (Pearce, 2016)."""
    n = 2 * len(values)
    start = np.zeros(n + 2, np.int32)
    for i in range(len(clauses)):
        start[(_node(clauses[i, 0]) ^ 1) + 2] += 1
        start[(_node(clauses[i, 1]) ^ 1) + 2] += 1
    for node in range(n):
        start[node + 2] += start[node + 1]
    target = np.empty(2 * len(clauses), np.int32)
    for i in range(len(clauses)):
        a, b = _node(clauses[i, 0]), _node(clauses[i, 1])
        target[start[(a ^ 1) + 1]] = b
        start[(a ^ 1) + 1] += 1
        target[start[(b ^ 1) + 1]] = a
        start[(b ^ 1) + 1] += 1

    # rank: 0 if unseen, the least visit number reachable while open, then the component's number.
    rank = np.zeros(n, np.int32)
    path = np.empty((n, 3), np.int32)  # node, next edge, visit number
    waiting = np.empty(n, np.int32)
    visits, component, n_waiting = 0, 2 * n + 1, 0
    for root in range(n):
        if rank[root]:
            continue
        visits += 1
        rank[root], depth = visits, 0
        path[0, 0], path[0, 1], path[0, 2] = root, start[root], visits
        while depth >= 0:
            if stopped(stop):
                return False
            node, edge = path[depth, 0], path[depth, 1]
            while edge < start[node + 1] and rank[target[edge]]:
                rank[node] = min(rank[node], rank[target[edge]])
                edge += 1
            if edge < start[node + 1]:
                path[depth, 1], child = edge, target[edge]
                visits, depth = visits + 1, depth + 1
                rank[child] = visits
                path[depth, 0], path[depth, 1], path[depth, 2] = child, start[child], visits
                continue
            if rank[node] < path[depth, 2]:
                waiting[n_waiting] = node
                n_waiting += 1
            else:
                while n_waiting and rank[waiting[n_waiting - 1]] >= path[depth, 2]:
                    n_waiting -= 1
                    rank[waiting[n_waiting]] = component
                rank[node] = component
                component -= 1
            depth -= 1

    # Components close sinks first, and a literal nearer the sinks than its negation is true.
    for variable in range(len(values)):
        if rank[2 * variable] == rank[2 * variable + 1]:
            return False
        values[variable] = rank[2 * variable] > rank[2 * variable + 1]
    return True
