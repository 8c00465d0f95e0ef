"""Colour a patch or prove that it cannot be done, by the cheapest means that settles it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from satclust.engine.effort import Effort
from satclust.engine.formula import Formula, Found, patch_formula
from satclust.engine.patch import Patch
from satclust.engine.problem import Problem
from satclust.engine.refutation import Refuted
from satclust.graph.cliques import large_clique
from satclust.graph.colouring import colour_in_order, dsatur, evict_and_place
from satclust.graph.sparse import inductive_order, odd_cycle
from satclust.native import Floats, Ints, ints
from satclust.sat.backend import GaveUp
from satclust.sat.solvers import Solvers


class Uncolourable(Exception):
    """These groups of a patch cannot be coloured."""

    def __init__(self, groups: Ints) -> None:
        self.groups = groups


class Hint(NamedTuple):
    """A colouring to start from, and the cost of each node's colours."""

    colours: Ints
    cost: Floats


class Painter:
    """Colours patches. Without `shortcuts`, the SAT backend decides every one."""

    def __init__(self, solvers: Solvers, rng: np.random.Generator, shortcuts: bool) -> None:
        self.solvers, self.rng, self.shortcuts = solvers, rng, shortcuts

    def seed(self) -> int:
        """A seed for a compiled loop."""
        return int(self.rng.integers(2**31))

    def colour(self, patch: Patch, cost: Floats, warm: Ints, effort: Effort) -> Ints:
        """A proper colouring, cheap if possible; `warm` is an earlier one to fall back on.

        Raises `Uncolourable` or `GaveUp`.
        """
        room = patch.allowed.sum(axis=1)
        if not room.all():
            raise Uncolourable(patch.nodes[room == 0][:1])
        k = cost.shape[1]
        if k <= 2:
            return self._by_solver(patch, warm, effort)
        if not self.shortcuts:
            return self._by_cores(patch, large_clique(patch.graph, k, effort.steps), effort)
        colours = dsatur(patch.board, cost)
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
        colour_in_order(patch.board, cost, colours, order[level < 0][::-1])
        return colours

    def satisfy(
        self,
        problem: Problem,
        patch: Patch,
        rows: Ints,
        hint: Hint,
        effort: Effort,
        on_bound: Callable[[float], object] | None,
    ) -> Found:
        """Recolour a patch under the rules that only a SAT solver understands."""
        rules, (n, k), colours = problem.rules, patch.allowed.shape, hint.colours
        effort.afford((len(patch.graph.neighbours) / 2 + len(rules.soft_pairs)) * k)
        formula = patch_formula(problem, patch, rows)
        names = np.arange(k, dtype=np.int32)  # the hint's name for each of the formula's colours
        if rules.symmetric and k > 2:
            clique = large_clique(patch.graph, k, effort.steps)
            # Limits beyond the clique speed up proofs, but can stand in the way of a cheap change.
            order = clique if rules.scripts else np.append(clique, np.setdiff1d(range(n), clique))
            formula.break_symmetry(order := ints(order), len(clique))
            names = ints(list(dict.fromkeys([*colours[order].tolist(), *range(k)])))
        cost = hint.cost[:, names] if rules.scripts or rules.wishes else None
        start = np.argsort(names)[colours]
        found = formula.solve(self.solvers, start, effort.conflicts, rules.budget, on_bound, cost)
        if found is None:
            raise Refuted(rows)
        return Found(names[found.colours], found.kept)

    def _by_search(self, patch: Patch, greedy: Ints, warm: Ints, effort: Effort) -> Ints:
        k, board = patch.allowed.shape[1], patch.board
        for colours in (greedy, warm) if (warm >= 0).any() else (greedy,):
            if evict_and_place(board, colours, 10 * board.work, self.seed()):
                return colours
        clique = large_clique(patch.graph, k + 1, effort.steps) if effort.proofs else ints([])
        if len(clique) > k:
            raise Uncolourable(patch.nodes[clique])
        steps = min(effort.steps, int(100 * effort.level * board.work))
        if evict_and_place(board, colours, steps, self.seed()):
            return colours
        if not effort.proofs:
            raise GaveUp
        return self._by_cores(patch, clique, effort)

    def _by_solver(self, patch: Patch, warm: Ints, effort: Effort) -> Ints:
        formula = Formula(*patch.allowed.shape)
        formula.colourable(patch)
        found = formula.solve(self.solvers, warm, effort.conflicts)
        if found is not None:
            return found.colours
        cycle = odd_cycle(patch.graph) if formula.k == 2 else None
        raise Uncolourable(patch.nodes if cycle is None else patch.nodes[cycle])

    def _by_cores(self, patch: Patch, clique: Ints, effort: Effort) -> Ints:
        """SAT with a switch for each node, so that a refutation names the nodes it needs."""
        n, k = patch.allowed.shape
        effort.afford(len(patch.graph.neighbours) * k / 2)
        switches = n * k + 1 + np.arange(n, dtype=np.int32)
        formula = Formula(n, k, unless=-switches)
        formula.colourable(patch)
        rest = np.setdiff1d(np.arange(n), clique)
        if patch.allowed.all() and not patch.own:
            formula.break_symmetry(np.append(clique, rest), len(clique))
        formula.cnf.add_block(switches[clique, None])
        with self.solvers.open(formula.cnf, narrow=False) as session:
            answer = session.solve(switches[rest].tolist(), None, effort.conflicts)
        if answer.values is None:
            needed = np.sort(ints(answer.core)) - switches[0]
            raise Uncolourable(patch.nodes[np.append(clique, needed)])
        return formula.read(answer.values).colours
