"""The objective's value, kept up to date without a pass over all the points for each move."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from satclust.data import extent
from satclust.data.centres import fit_centres, is_sparse
from satclust.data.points import Data
from satclust.data.space import Space
from satclust.native import Floats, Ints, ints, totals
from satclust.objectives.base import Objective, signed_value
from satclust.objectives.combined import Lexicographic
from satclust.objectives.distances import MinimizeDiameter
from satclust.objectives.inertia import MinimizeInertia


@dataclass(frozen=True)
class _Moments:
    """Each cluster's size and mean, and the inertia."""

    x: Floats
    sizes: Ints
    means: Floats
    inertia: float

    @classmethod
    def of(cls, x: Floats, labels: Ints) -> _Moments:
        sizes, ones = totals(labels), np.ones(len(x), np.int32)
        return cls(x, sizes, *fit_centres(x, ones, labels, max(len(sizes), 1)))

    def moved(self, rows: Ints, sources: Ints, targets: Ints) -> _Moments:
        sizes, means, inertia = self.sizes.copy(), self.means.copy(), self.inertia
        for row, source, target in zip(
            rows.tolist(), sources.tolist(), targets.tolist(), strict=True
        ):
            for cluster, step in ((target, 1), (source, -1)):  # Welford's update, both ways
                if cluster < 0:
                    continue
                offset, size = self.x[row] - means[cluster], int(sizes[cluster])
                sizes[cluster] = size + step
                if size + step:
                    inertia += step * size / (size + step) * float(offset @ offset)
                    means[cluster] += offset * (step / (size + step))
        return _Moments(self.x, sizes, means, max(inertia, 0.0))


@dataclass(frozen=True)
class Score:
    """How good some labels are. `key` sorts better ones first: by the objective, then inertia."""

    data: Data
    objective: Objective
    value: float
    moments: _Moments
    widest: dict[int, extent.Pair]  # by cluster, when the objective is the diameter
    rank: tuple[float, ...] = ()  # if more counts than the value

    @classmethod
    def of(cls, data: Data, objective: Objective, labels: Ints) -> Score:
        blank = cls(data, objective, 0.0, _Moments.of(data.embedding, labels), {})
        return blank._valued(labels, ints([]), np.unique(labels))

    @property
    def key(self) -> tuple[float, ...]:
        return *(self.rank or [self.objective.sign * self.value]), self.moments.inertia

    @property
    def _plain_inertia(self) -> bool:
        """Whether the objective is the very inertia that breaks ties."""
        plain = isinstance(self.objective, MinimizeInertia) and self.objective.weights is None
        return plain and not is_sparse(self.data.coordinates)

    @property
    def sizes(self) -> Ints:
        return self.moments.sizes

    def ranked_by(self, objective: Objective, labels: Ints) -> Score:
        """The score of the same labels, under the same objective bound to another model."""
        if objective is self.objective:
            return self
        return Score.of(self.data, objective, labels)

    def moved(self, labels: Ints, rows: Ints, sources: Ints) -> Score:
        """The score of `labels`, which differ from ours in that `rows` have left `sources`."""
        targets = labels[rows]
        if len(rows) > 200 or targets.max(initial=0) >= len(self.sizes):
            return Score.of(self.data, self.objective, labels)
        moved = replace(self, moments=self.moments.moved(rows, sources, targets))
        return moved._valued(labels, rows, np.append(sources, targets))

    def _valued(self, labels: Ints, rows: Ints, changed: Ints) -> Score:
        if self._plain_inertia:
            return replace(self, value=self.moments.inertia)
        if not isinstance(self.objective, MinimizeDiameter):
            value = self.objective.sign * signed_value(self.objective, self.data, labels)
            several = self.objective.sizes is not None or isinstance(self.objective, Lexicographic)
            rank = self.objective.rank(self.data, labels) if several else ()
            return replace(self, value=value, rank=rank)
        space = self.objective.space(self.data)
        widest = self.widest | {
            c: self._widest(space, labels, rows, c) for c in set(changed.tolist()) - {-1}
        }
        return replace(self, value=max(widest.values()).distance, widest=widest)

    def _widest(self, space: Space, labels: Ints, rows: Ints, cluster: int) -> extent.Pair:
        pair, arrivals = self.widest.get(cluster), rows[labels[rows] == cluster]
        if pair is None or not labels[pair.a] == labels[pair.b] == cluster:
            return extent.diameter(space, labels, cluster)
        members = ints(np.flatnonzero(labels == cluster))
        for row in arrivals.tolist():
            distances = space.block(ints([row]), members)[0]
            pair = max(
                pair, extent.Pair(float(distances.max()), row, int(members[distances.argmax()]))
            )
        return pair
