"""Extend a colouring of the working set to more points, within the limits on distances."""

import numpy as np

from satclust.costs.base import Prices
from satclust.engine.patch import PATCH_POINTS, clashing, lift, within_reach
from satclust.engine.problem import Contracted
from satclust.graph.colouring import dsatur, evict_and_place
from satclust.native import Bools, Ints, ints

_SMALL = 16  # larger groups are costly to move, and join the working set instead
_BATCH = 200_000


class Extension:
    """One attempt. `colours` holds a proposal for every group, and is mended in place.

    The `working` rows and the `held` groups keep their colours. Only `usable` ones are given.
    """

    def __init__(
        self,
        problem: Contracted,
        prices: Prices,
        colours: Ints,
        working: Ints,
        usable: Bools,
        held: Ints,
    ) -> None:
        self.problem, self.prices, self.colours = problem, prices, colours
        self.working, self.usable = working, usable
        self.movable = problem.groups.sizes <= _SMALL
        self.movable[held] = False
        self.movable[problem.groups.of[working]] = False

    def misfits(self, rows: Ints | None, seed: int) -> Ints:
        """Fit `rows` (None: all) in, or return rows that do not fit; some are not yet working."""
        problem, of = self.problem, self.problem.groups.of
        anchors = problem.by_colour(self.working, self.colours)
        parts = problem.by_colour(rows, self.colours)
        strays = clashing(problem, parts, anchors)
        if len(strays):
            misfits = self._avoid_anchors(strays, anchors)
            if len(misfits):
                return misfits
            parts = problem.by_colour(rows, self.colours)
        strays = clashing(problem, parts, parts)
        stuck = problem.by_colour(strays[~self.movable[of[strays]]], self.colours)
        misfits = clashing(problem, stuck, stuck)
        if len(misfits):
            return misfits
        return self._place(np.unique(of[strays[self.movable[of[strays]]]]), rows, seed)

    def _avoid_anchors(self, strays: Ints, anchors: list[Ints]) -> Ints:
        """Send each unlinked stray to the nearest cluster whose working rows it can join."""
        problem, groups = self.problem, self.problem.groups
        misfits = [strays[~self.movable[groups.of[strays]]]]
        loose = np.zeros(groups.n, np.bool_)
        loose[groups.of[strays]] = True
        loose[problem.linked] = False
        everyone = np.flatnonzero(loose & self.movable)
        for first in range(0, len(everyone), _BATCH):
            nodes = everyone[first : first + _BATCH]
            allowed = within_reach(problem, nodes, anchors) & self.usable
            self.colours[nodes] = np.where(allowed, self.prices.table(nodes), np.inf).argmin(axis=1)
            misfits.append(groups.rows(nodes[~allowed.any(axis=1)]))
        return np.concatenate(misfits)

    def _place(self, nodes: Ints, rows: Ints | None, seed: int) -> Ints:
        """Take the groups out and put them back, a patch at a time, the outermost first."""
        groups = self.problem.groups
        nodes = nodes[np.argsort(-self.prices.remoteness(nodes), kind="stable")]
        self.colours[nodes] = -1
        batches = np.cumsum(groups.sizes[nodes]) // (PATCH_POINTS // 2)
        for batch in np.split(nodes, np.flatnonzero(np.diff(batches)) + 1) if len(nodes) else ():
            patch = lift(self.problem, ints(np.sort(batch)), self.colours, rows)
            conflicts = patch.conflicts_for(self.usable)
            colours = dsatur(conflicts, self.prices.table(patch.nodes))
            if (colours < 0).any() and not evict_and_place(
                conflicts, colours, 5 * conflicts.work, seed
            ):
                return groups.rows(patch.nodes[colours < 0])
            self.colours[patch.nodes] = colours
        return ints([])
