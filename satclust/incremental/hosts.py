"""Sending a point to a cluster means joining its members, and not only taking its number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from satclust.constraints.membership import InCluster, NotInCluster
from satclust.constraints.moves import MaxMoves
from satclust.constraints.soft import Soft
from satclust.incremental.state import State
from satclust.modelling.constraint import Constraint
from satclust.modelling.logic import AllOf
from satclust.native import Ints, pairs, totals
from satclust.rules.base import Rules
from satclust.rules.links import Assigned


@dataclass(frozen=True)
class TargetMembers:
    """The members of the clusters that points are sent to.

    Attributes
    ----------
    home
        The label of each such member, and -1 for every other row.
    """

    home: Ints

    @classmethod
    def of(
        cls, state: State, new: Sequence[Constraint], held: Sequence[Constraint] = ()
    ) -> "TargetMembers":
        """Also the members of the clusters that the `held` constraints name, whoever moves."""
        data, labels = state.model.data, state.labels
        sent, kept = list(_memberships(new)), list(_memberships(held))
        targets = [data.cluster(each.cluster) for each in kept]
        for each in sent:
            target = data.cluster(each.cluster)
            if isinstance(each, InCluster) and labels[data.row(each.point)] != target:
                targets.append(target)
        if not targets:
            return cls(labels[:0])
        home = np.where(np.isin(labels, targets), labels, -1)
        placed = sent + [each for each in kept if isinstance(each, InCluster)]
        home[[data.row(each.point) for each in placed]] = -1
        joining = data.rows([each.point for each in sent if isinstance(each, InCluster)])
        a, b = state.facts.splits.T  # a member who must be apart from one that joins cannot stay
        home[b[np.isin(a, joining)]] = home[a[np.isin(b, joining)]] = -1
        return cls(home)

    def __bool__(self) -> bool:
        return bool((self.home >= 0).any())

    def stay_in(self, labels: Ints) -> bool:
        """Whether most of the members of each cluster are still in it."""
        if not self:
            return True
        sizes = totals(self.home)
        staying = totals(self.home[self.home == labels], k=len(sizes))
        return bool((2 * staying > sizes)[sizes > 0].all())

    def limits(self) -> Iterator[list[Constraint]]:
        """Constraints under which most members of each cluster stay; and then, at least one."""
        sizes = {cluster: size for cluster, size in enumerate(totals(self.home).tolist()) if size}
        homes = {cluster: np.where(self.home == cluster, cluster, -1) for cluster in sizes}
        yield [MaxMoves(homes[cluster], (size - 1) // 2) for cluster, size in sizes.items()]
        yield [MaxMoves(homes[cluster], size - 1) for cluster, size in sizes.items()]

    def pins(self, labels: Ints) -> Rules:
        """A rule that holds the members who are still in their clusters there."""
        rows = np.flatnonzero((self.home == labels) & (self.home >= 0))
        return Rules(Assigned(pairs(np.column_stack([rows, labels[rows]]))))


def _memberships(constraints: Sequence[Constraint]) -> Iterator[InCluster | NotInCluster]:
    for each in constraints:
        if isinstance(each, InCluster | NotInCluster):
            yield each
        elif isinstance(each, Soft):
            yield from _memberships([each.constraint])
        elif isinstance(each, AllOf):
            yield from _memberships(each.constraints)
