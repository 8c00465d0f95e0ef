"""2SAT in linear time, from the strongly connected components of the implication graph.

The method is that of Aspvall, Plass and Tarjan (1979). Literal v is node 2v and its negation
node 2v+1, and a clause (a or b) is the two edges not-a -> b and not-b -> a.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from satclust import clock
from satclust.errors import InputError
from satclust.exact.backend import Answer, Backend, Session
from satclust.exact.cnf import CNF, holds
from satclust.native import Bools, Ints, inlined, kernel, pairs, stopped

_START, _RANK = 0, 1  # a node's two numbers lie side by side, to share a cache line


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
        values = _satisfy(fixed, self.cnf.n_variables)
        if values is None:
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


def _satisfy(clauses: Ints, n_variables: int) -> Bools | None:
    # NumPy asks for huge pages and Numba does not, which matters for these random accesses.
    n, work = 2 * n_variables + 2, 20 * (len(clauses) + n_variables)
    nodes, target = np.zeros((n + 2, 2), np.int32), np.empty(2 * len(clauses), np.int32)
    clock.run(_link, clauses, nodes, target, work=work)
    clock.run(_tarjan, nodes, target, np.empty((n, 3), np.int32), np.empty(n, np.int32), work=work)
    # Components close sinks first, and a literal nearer the sinks than its negation is true.
    true, false = nodes[0:n:2, _RANK], nodes[1:n:2, _RANK]
    return None if (true == false).any() else true > false


@kernel
def _link(clauses: Ints, nodes: Ints, target: Ints, stop: Ints) -> None:
    """Sort the edges by their source, so that a node's targets start at its `_START`."""
    for i in range(len(clauses)):
        nodes[(_node(clauses[i, 0]) ^ 1) + 2, _START] += 1
        nodes[(_node(clauses[i, 1]) ^ 1) + 2, _START] += 1
    for node in range(2, len(nodes)):
        nodes[node, _START] += nodes[node - 1, _START]
    for i in range(len(clauses)):
        for end in range(2):
            slot = (_node(clauses[i, end]) ^ 1) + 1
            target[nodes[slot, _START]] = _node(clauses[i, 1 - end])
            nodes[slot, _START] += 1


@kernel
def _tarjan(nodes: Ints, target: Ints, path: Ints, waiting: Ints, stop: Ints) -> None:
    """Tarjan's algorithm on an explicit stack, with one number per node (Pearce, 2016).

    A `_RANK` is 0 while unseen, the least visit number reachable while open, and then the number
    of the component. A row of `path` is a node, its next edge and its visit number.
    """
    n = len(waiting)
    visits, component, n_waiting = 0, 2 * n + 1, 0
    for root in range(n):
        if nodes[root, _RANK]:
            continue
        visits += 1
        nodes[root, _RANK], depth = visits, 0
        path[0, 0], path[0, 1], path[0, 2] = root, nodes[root, _START], visits
        while depth >= 0:
            if stopped(stop):
                return
            node, edge = path[depth, 0], path[depth, 1]
            end = nodes[node + 1, _START]
            while edge < end and nodes[target[edge], _RANK]:
                nodes[node, _RANK] = min(nodes[node, _RANK], nodes[target[edge], _RANK])
                edge += 1
            if edge < end:
                path[depth, 1], child = edge, target[edge]
                visits, depth = visits + 1, depth + 1
                nodes[child, _RANK] = visits
                path[depth, 0], path[depth, 1], path[depth, 2] = child, nodes[child, _START], visits
                continue
            if nodes[node, _RANK] < path[depth, 2]:
                waiting[n_waiting] = node
                n_waiting += 1
            else:
                while n_waiting and nodes[waiting[n_waiting - 1], _RANK] >= path[depth, 2]:
                    n_waiting -= 1
                    nodes[waiting[n_waiting], _RANK] = component
                nodes[node, _RANK] = component
                component -= 1
            depth -= 1
