"""Why a problem has no solution, in terms of the points involved."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from satclust.constraints.rules import Width
from satclust.data.tolerance import widened
from satclust.engine.problem import Problem, locate
from satclust.graph.sparse import Graph, connect
from satclust.native import Ints, ints, pairs


class Splits(NamedTuple):
    """Pairs of rows that must be apart, by a diameter limit or (None) by a cannot-link."""

    ends: Ints
    width: Width | None


@dataclass(eq=False)
class Refuted(Exception):
    """A proof that no labels exist.

    Attributes
    ----------
    rows
        The only rows whose distances the proof uses.
    problem, groups
        Groups that cannot be coloured even on their own. None if the proof needs the whole model.
    reason
        A sentence, where arithmetic settled it.
    suspects
        The only rows whose links such arithmetic uses, if that is known.
    """

    rows: Ints = field(default_factory=lambda: ints([]))
    problem: Problem | None = None
    groups: Ints | None = None
    reason: str = ""
    suspects: Ints | None = None

    def splits(self) -> list[Splits]:
        """One witness for each way in which two of the groups, or one and itself, must part."""
        assert self.problem is not None and self.groups is not None
        rules, of = self.problem.rules, self.problem.groups.of
        place = locate(np.sort(self.groups), np.arange(self.problem.groups.n))[of]
        cannot = rules.cannot[(place[rules.cannot[:, 0]] >= 0)]
        options = [Splits(cannot[place[cannot[:, 1]] >= 0], None)]
        for width in rules.widths:
            far = self.rows[width.space.far_pairs(self.rows, widened(width.limit))]
            order = np.argsort(-width.space.between(far[:, 0], far[:, 1]), kind="stable")
            options.append(Splits(far[order], width))
        found, covered = [], np.zeros(0, np.int64)
        for ends, rule in options:
            keys = np.sort(place[ends], axis=1) @ np.array([len(self.groups), 1])
            keys, first = np.unique(keys, return_index=True)
            found.append(Splits(ends[first[~np.isin(keys, covered)]], rule))
            if rule is None or rule.cluster is None:
                covered = np.append(covered, keys)
        return found

    def joins(self) -> tuple[Ints, Ints]:
        """The rows that matter in the groups, and paths of must-links that connect them."""
        assert self.problem is not None and self.groups is not None
        rules, groups = self.problem.rules, self.problem.groups
        named = np.append(rules.pins[:, 0], rules.bans[:, 0])
        ends = [splits.ends.ravel() for splits in self.splits()]
        terminals = np.unique(
            np.concatenate([*ends, named[np.isin(groups.of[named], self.groups)]])
        )
        return terminals, pairs(connect(Graph.from_edges(len(groups.of), groups.joins), terminals))

    def involved(self) -> Ints | None:
        """The rows whose constraints can be to blame; None for any."""
        return self.support() if self.suspects is None else self.suspects

    def support(self) -> Ints | None:
        """Rows on which the rules already fail, in the order of their groups; None if unknown."""
        if self.problem is None or self.groups is None or self.problem.rules.opaque:
            return None
        terminals, paths = self.joins()
        rows = np.union1d(terminals, paths)
        # One row of each group comes first, so that a verifier meets the clique at once.
        rank = np.argsort(self.groups)[locate(np.sort(self.groups), self.problem.groups.of[rows])]
        leads = np.isin(np.arange(len(rows)), np.unique(rank, return_index=True)[1])
        return ints(rows[np.lexsort([rank, ~leads])])
