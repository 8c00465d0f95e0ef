"""Colour a patch or prove that it cannot be done, by the cheapest means that settles it."""

import numpy as np

from satclust.effort import Effort, GaveUp
from satclust.engine.patch import Patch
from satclust.exact.colouring import Colouring
from satclust.exact.solvers import Solvers
from satclust.graph.cliques import large_clique
from satclust.graph.colouring import colour_in_order, dsatur, evict_and_place
from satclust.graph.sparse import inductive_order, odd_cycle
from satclust.native import Floats, Ints, ints


class NoColouring(Exception):
    """These groups of a patch cannot be coloured."""

    def __init__(self, groups: Ints) -> None:
        self.groups = groups


class Colourer:
    """Colours patches. Without `shortcuts`, the SAT backend decides every one."""

    def __init__(self, solvers: Solvers, rng: np.random.Generator, shortcuts: bool) -> None:
        self.solvers, self.rng, self.shortcuts = solvers, rng, shortcuts

    def seed(self) -> int:
        """A seed for a compiled loop."""
        return int(self.rng.integers(2**31))

    def colour(self, patch: Patch, cost: Floats, warm: Ints, effort: Effort) -> Ints:
        """A proper colouring, cheap if possible; `warm` is an earlier one to fall back on.

        Raises `NoColouring` or `GaveUp`.
        """
        room = patch.allowed.sum(axis=1)
        if not room.all():
            raise NoColouring(patch.nodes[room == 0][:1])
        k = cost.shape[1]
        if k <= 2:
            return self._by_solver(patch, warm, effort)
        if not self.shortcuts:
            return self._by_cores(patch, large_clique(patch.graph, k, effort.steps), effort)
        colours = dsatur(patch.conflicts, cost)
        if (colours >= 0).all():
            return colours
        if patch.own:
            return self._by_search(patch, colours, warm, effort)
        # Nodes with more colours than neighbours can wait: that is the inductive ordering.
        order, level = inductive_order(patch.graph, room)
        core, greedy = order[level >= 0][::-1], colours
        colours = np.full_like(greedy, -1)
        if len(core):
            colours[core] = self._by_search(patch.part(core), greedy[core], warm[core], effort)
        colour_in_order(patch.conflicts, cost, colours, order[level < 0][::-1])
        return colours

    def _by_search(self, patch: Patch, greedy: Ints, warm: Ints, effort: Effort) -> Ints:
        k, conflicts = patch.allowed.shape[1], patch.conflicts
        for colours in (greedy, warm) if (warm >= 0).any() else (greedy,):
            if evict_and_place(conflicts, colours, 10 * conflicts.work, self.seed()):
                return colours
        clique = large_clique(patch.graph, k + 1, effort.steps) if effort.proofs else ints([])
        if len(clique) > k:
            raise NoColouring(patch.nodes[clique])
        steps = min(effort.steps, int(100 * effort.level * conflicts.work))
        if evict_and_place(conflicts, colours, steps, self.seed()):
            return colours
        if not effort.proofs:
            raise GaveUp
        return self._by_cores(patch, clique, effort)

    def _by_solver(self, patch: Patch, warm: Ints, effort: Effort) -> Ints:
        formula = Colouring(patch.allowed.shape[1])
        formula.add_nodes(len(patch.nodes))
        patch.state(formula)
        with self.solvers.open(formula.cnf, formula.narrow) as session:
            values = session.solve((), formula.phases(warm), effort.conflicts).values
        if values is not None:
            return formula.read(values)
        cycle = odd_cycle(patch.graph) if formula.k == 2 else None
        raise NoColouring(patch.nodes if cycle is None else patch.nodes[cycle])

    def _by_cores(self, patch: Patch, clique: Ints, effort: Effort) -> Ints:
        """SAT with a switch for each node, so that a refutation names the nodes it needs."""
        n, k = patch.allowed.shape
        effort.afford(len(patch.graph.neighbours) * k / 2)
        formula = Colouring(k)
        switches = -formula.add_nodes(n, optional=True, exclusive=False)
        patch.state(formula)
        rest = np.setdiff1d(np.arange(n), clique)
        if patch.allowed.all() and not patch.own:
            formula.break_symmetry(np.append(clique, rest), len(clique))
        formula.cnf.add_block(switches[clique, None])
        with self.solvers.open(formula.cnf, narrow=False) as session:
            answer = session.solve(switches[rest].tolist(), None, effort.conflicts)
        if answer.values is None:
            needed = np.flatnonzero(np.isin(switches, answer.core))
            raise NoColouring(patch.nodes[np.append(clique, needed)])
        return formula.read(answer.values)
