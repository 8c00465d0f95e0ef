"""The engine's loop: solve exactly on a few points, extend to all, add those that do not fit.

The few points are a true relaxation, so their refutation is a proof for the whole problem.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from satclust.data import extent
from satclust.data.space import Space
from satclust.data.tolerance import widened
from satclust.engine.colour import Hint, Painter, Uncolourable
from satclust.engine.effort import Effort
from satclust.engine.extend import Extension
from satclust.engine.formula import Found
from satclust.engine.guide import Guide, remoteness
from satclust.engine.loads import Loads
from satclust.engine.patch import PATCH_POINTS, Patch, relax
from satclust.engine.problem import Problem, locate
from satclust.engine.refutation import Refuted
from satclust.graph.moves import Scales, descend
from satclust.native import Bools, Ints, frozen, ints
from satclust.sat.backend import GaveUp

_POOL = 1_500  # points of each kind on which an extension is rehearsed


class WorkingSet:
    """The points that have proved to matter. They carry over from one question to the next.

    Attributes
    ----------
    rows
        The working points, in rising order.
    last
        By row, the colour that it had most recently, or -1.
    """

    def __init__(self, n: int, painter: Painter) -> None:
        self.painter = painter
        self.rows = ints([])
        self.last = np.full(n, -1, np.int32)
        self._pool = ints([])
        self._seeded: tuple[Space, ...] = ()

    def seed(self, space: Space, count: int) -> Ints:
        """Add, and return, points that lie far apart: each is the farthest from those before."""
        everyone = np.arange(space.n, dtype=np.int32)
        gap, chosen = space.block(everyone, everyone[:1])[:, 0], []
        for turn in range(min(count, space.n)):
            chosen.append(gap.argmax())
            distances = space.block(everyone, ints(chosen[-1:]))[:, 0]
            gap = np.minimum(gap, distances, out=gap) if turn else distances
            gap[chosen[-1]] = -1
        self._seeded += (space,)
        self.rows = ints(np.union1d(self.rows, chosen))
        return ints(chosen)

    def relax(self, problem: Problem, guide: Guide, effort: Effort) -> tuple[Patch, Ints]:
        """Colour the linked groups and the working rows, or raise `Refuted`."""
        nodes = ints(np.union1d(problem.linked, problem.groups.of[self.rows]))
        patch = relax(problem, nodes, self.rows)
        return patch, self._colour(problem, patch, self.rows, guide, effort)

    def _colour(
        self, problem: Problem, patch: Patch, rows: Ints, guide: Guide, effort: Effort
    ) -> Ints:
        firsts = problem.groups.first[patch.nodes]
        warm = self.last[firsts]
        warm[warm >= problem.k] = -1
        try:
            colours = self.painter.colour(patch, guide.cost(patch.nodes), warm, effort)
        except Uncolourable as core:
            rows = rows[locate(np.sort(core.groups), problem.groups.of[rows]) >= 0]
            raise Refuted(rows, problem, core.groups) from None
        self.last[firsts] = colours
        return colours

    def find(
        self,
        problem: Problem,
        make_guide: Callable[[Problem], Guide],
        effort: Effort,
        on_bound: Callable[[float], object] | None = None,
    ) -> Found:
        """A colour for every row. Raises `Refuted` or `GaveUp`."""
        groups, rules = problem.groups, problem.rules
        for pair in problem.split_within[:1]:
            raise Refuted(ints([]), problem, groups.of[pair[:1]])
        loads = Loads(problem)
        if rules.pairwise and problem.most >= max(groups.n, 3) and self.painter.shortcuts:
            return _each_group_alone(problem)
        for width in rules.widths:
            if width.space not in self._seeded:
                self.seed(width.space, min(problem.most, 100) + 1)
        problem.require_table(groups.n if rules.loads else len(problem.linked))
        guide = make_guide(problem)
        whole = False  # whether sizes and empty clusters have been left to SAT
        while True:
            patch, colours = self.relax(problem, guide, effort)
            rows = self.rows
            kept: Sequence[int] = ()
            if whole:
                rows = ints(np.arange(len(groups.of))) if len(groups.of) <= PATCH_POINTS else rows
                effort.afford(groups.n * problem.k * (50 if rules.loads else 1))
                patch = relax(problem, ints(np.arange(groups.n)), rows)
                colours = self.last[groups.first]
            if whole or rules.scripts or rules.has_soft or len(set(colours)) > problem.most:
                hint = Hint(colours, guide.cost(patch.nodes))
                colours, kept = self.painter.satisfy(problem, patch, rows, hint, effort, on_bound)
            wanted = _keeping(problem, kept, whole)
            if wanted.rules.widths != rules.widths:
                patch = relax(wanted, patch.nodes, rows)
            colours, misfits = self._extend(wanted, guide, patch, colours)
            if len(misfits):
                self._grow(problem, misfits, effort)
                continue
            try:
                sized = loads if wanted.rules is rules else Loads(wanted)
                if whole or sized.meet(guide, colours, effort, self.painter.rng):
                    return Found(colours[groups.of], kept)
            except Refuted:  # only of the wishes that were chosen
                pass
            if not effort.proofs:
                raise GaveUp
            loads.refute_loners()
            whole, self.last = True, colours[groups.of]

    def _extend(
        self, problem: Problem, guide: Guide, patch: Patch, local: Ints
    ) -> tuple[Ints, Ints]:
        """Colours for all groups, and the rows that do not fit among them."""
        usable = _usable(problem, local)
        board = patch.board_for(usable & ~problem.held[patch.nodes, None])
        descend(board, guide.cost(patch.nodes), local, Scales.none(*board.allowed.shape), True)
        colours = guide.nearest.copy()
        barred = ints(np.flatnonzero(~usable[colours]) if not usable.all() else [])
        colours[barred] = np.where(usable, guide.cost(barred), np.inf).argmin(axis=1)
        colours[patch.nodes] = local
        if not problem.rules.widths:
            return colours, ints([])
        extension, n = Extension(problem, guide, colours, self.rows, usable), problem.data.n
        if n > 8 * _POOL:
            misfits = extension.misfits(self._rehearsal(problem, guide), self.painter.seed())
            if len(misfits):
                return colours, misfits
        misfits = extension.misfits(None, self.painter.seed())
        if len(self._pool):
            self._pool = np.union1d(self._pool, self._sample(misfits, _POOL // 3))
        return colours, misfits

    def _rehearsal(self, problem: Problem, guide: Guide) -> Ints:
        """Rows that are quick to extend to and likely to fail: outliers, and a random few."""
        if not len(self._pool):
            squares = guide.remoteness()
            outliers = np.argpartition(squares, -min(_POOL, len(squares)))[-_POOL:]
            drawn = self.painter.rng.integers(problem.data.n, size=_POOL)
            self._pool = np.union1d(problem.groups.first[outliers], drawn)
        return ints(np.union1d(self._pool, self.rows))

    def _sample(self, rows: Ints, count: int) -> Ints:
        return rows if len(rows) <= count else self.painter.rng.choice(rows, count, replace=False)

    def _grow(self, problem: Problem, misfits: Ints, effort: Effort) -> None:
        """Add misfits that are unlike the working rows and each other."""
        misfits = self._sample(misfits[locate(self.rows, misfits) < 0], 2_000)
        assert len(misfits), "the working rows always fit each other"
        count = max(problem.most, len(self.rows) // (8 if effort.proofs else 3))
        if len(misfits) > count:
            x = frozen(problem.data.sketch[misfits])
            known = problem.data.sketch[self.rows] if len(self.rows) else x[:1]
            centre = known.mean(axis=0, keepdims=True)
            gap, chosen = remoteness(x, centre), []
            for _ in range(count):
                chosen.append(gap.argmax())
                gap = np.minimum(gap, remoteness(x, x[chosen[-1:]]))
                gap[chosen[-1]] = -1
            misfits = misfits[chosen]
        self.rows = ints(np.union1d(self.rows, misfits))


def _each_group_alone(problem: Problem) -> Found:
    """With a cluster for every group, only a group that is too wide in itself can fail."""
    of = problem.groups.of
    for space, limit, _ in problem.rules.widths:
        distance, a, b = extent.diameter(space, of)
        if distance > widened(limit):
            raise Refuted(ints([a, b]), problem, of[[a]])
    return Found(of.copy())


def _keeping(problem: Problem, kept: Sequence[int], whole: bool) -> Problem:
    """The problem to extend under: with the limits of the kept wishes, and SAT's choices held."""
    rules = problem.rules
    for wish in (problem.rules.wishes[at].rules for at in kept):
        rules = replace(rules, widths=rules.widths + wish.widths, loads=rules.loads + wish.loads)
    wanted = problem.restated(rules, problem.k)
    if whole:
        wanted.held = np.ones_like(wanted.held)
    return wanted


def _usable(problem: Problem, colours: Ints) -> Bools:
    """The colours already taken, and then the lowest others, up to the most allowed."""
    usable = np.zeros(problem.k, np.bool_)
    usable[colours] = True
    usable[np.flatnonzero(~usable)[: problem.most - usable.sum()]] = True
    return usable
