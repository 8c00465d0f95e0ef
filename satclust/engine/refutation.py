"""A refutation that names groups which cannot be coloured, and so can be told and certified."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from satclust.engine.problem import Contracted
from satclust.graph.sparse import Graph, connect, locate
from satclust.native import Ints, ints, pairs
from satclust.rules.base import Refuted
from satclust.rules.forms import FarApart


class Splits(NamedTuple):
    """Pairs of rows that must be apart: for their distance or, with None, as listed."""

    ends: Ints
    limit: FarApart | None


@dataclass(eq=False, kw_only=True)
class Uncolourable(Refuted):
    """Some `groups` of a problem cannot be coloured, even on their own.

    If there is a `reason`, it says why there were no more colours to be had.
    """

    problem: Contracted
    groups: Ints
    local: bool = True

    def splits(self) -> list[Splits]:
        """One witness for each way in which two of the groups, or one and itself, must part."""
        forms, of = self.problem.forms, self.problem.groups.of
        place = locate(np.sort(self.groups), of)
        listed = forms.splits[(place[forms.splits[:, 0]] >= 0)]
        options = [Splits(listed[place[listed[:, 1]] >= 0], None)]
        for far in forms.far:
            ends = self.rows[far.space.far_pairs(self.rows, far.cutoff)]
            order = np.argsort(-far.space.between(ends[:, 0], ends[:, 1]), kind="stable")
            options.append(Splits(ends[order], far))
        found, covered = [], np.zeros(0, np.int64)
        for ends, limit in options:
            keys = np.sort(place[ends], axis=1) @ np.array([len(self.groups), 1])
            keys, first = np.unique(keys, return_index=True)
            found.append(Splits(ends[first[~np.isin(keys, covered)]], limit))
            if limit is None or limit.cluster is None:
                covered = np.append(covered, keys)
        return found

    def joins(self) -> tuple[Ints, Ints]:
        """The rows that matter in the groups, and paths of joins that connect them."""
        forms, groups = self.problem.forms, self.problem.groups
        named = np.append(forms.pins[:, 0], forms.bans[:, 0])
        ends = [splits.ends.ravel() for splits in self.splits()]
        terminals = np.unique(
            np.concatenate([*ends, named[np.isin(groups.of[named], self.groups)]])
        )
        return terminals, pairs(connect(Graph.from_edges(len(groups.of), groups.joins), terminals))

    def involved(self) -> Ints | None:
        return self.support()

    def support(self) -> Ints | None:
        if self.reason or not self.problem.rules.anonymous:
            return None
        terminals, paths = self.joins()
        rows = np.union1d(terminals, paths)
        # One row of each group comes first, so that a verifier meets the clique at once.
        rank = np.argsort(self.groups)[locate(np.sort(self.groups), self.problem.groups.of[rows])]
        leads = np.isin(np.arange(len(rows)), np.unique(rank, return_index=True)[1])
        return ints(rows[np.lexsort([rank, ~leads])])
