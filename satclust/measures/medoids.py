"""Each cluster's weighted sum of distances to its best member. This measure is private."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from satclust import thresholds
from satclust.data.medoids import medoids
from satclust.data.space import Space
from satclust.expressions.affine import Affine
from satclust.expressions.cells import Cells, assign
from satclust.expressions.network import Network
from satclust.expressions.node import ClusterMeasure, Interval, Labelling, Shape
from satclust.graph.partition import Partition, exchange
from satclust.measures.tracking import changes, commits
from satclust.native import Floats, Ints, ints


def finite(distances: Floats) -> Floats:
    """The same table, in which being out of reach costs more than all else."""
    if np.isinf(distances).any():
        reached = np.isfinite(distances)
        distances[~reached] = 10 * len(distances) * (distances[reached].max(initial=0) or 1)
    return distances


class MedoidDistances(ClusterMeasure):
    name = "the distance to medoids"

    def __init__(self, space: Space, weights: Floats) -> None:
        self.space, self.weights = space, weights
        self.tracked = space.n <= thresholds.TABULATED_MEDOIDS

    def parameters(self) -> tuple[Any, ...]:
        return self.space, self.weights

    @cached_property
    def distances(self) -> Floats:
        """Between all the points, if they are few."""
        everyone = ints(np.arange(self.space.n))
        return finite(self.space.table(everyone, everyone))

    def values(self, at: Labelling) -> Floats:
        found = np.zeros(at.k)
        centres, sums = medoids(self.space, at.labels, self.weights)
        found[at.labels[centres]] = sums
        return found

    def interval(self, shape: Shape) -> Interval:
        return 0.0, np.inf

    def track(self, network: Network) -> Affine:
        groups, table = network.groups, self.distances
        if groups.n < self.space.n:  # a group stands at its first row
            table = table[np.ix_(groups.first, groups.first)]
        return network.leaves(Service, (table, groups.total(self.weights)), np.zeros(network.k))


class Service(NamedTuple):
    """For each instance: its first cell, the distances and the weights of the groups, and what
    each group's cluster would cost with that group as the medoid."""

    firsts: Ints
    distances: Floats
    demand: Floats
    served: Floats

    @classmethod
    def of(cls, instances: list[tuple[Any, int]], n: int, k: int) -> "Service":
        count, firsts = len(instances), np.array([first for _, first in instances], np.int64)
        tables = np.array([table for (table, _), _ in instances], np.float32).reshape(count, n, n)
        demand = np.array([own for (_, own), _ in instances], float).reshape(count, n)
        return cls(firsts, tables, demand, np.zeros((count, n)))

    def fresh(self) -> "Service":
        return self._replace(served=self.served.copy())


@changes(Service, cost=True)
def change(state: Service, cells: Cells, partition: Partition, v: int, u: int, b: int) -> None:
    for at in range(len(state.firsts)):
        demand, served = state.demand[at], state.served[at]
        for side in range(2):
            c, comes, goes = exchange(partition, v, u, b, side)
            if c == len(partition.rank):
                continue
            arriving = state.distances[at, max(comes, 0)]
            leaving = state.distances[at, max(goes, 0)]
            more, less = demand[comes] * (comes >= 0), demand[goes] * (goes >= 0)
            least, newcomer, w = math.inf, 0.0, partition.first[c]
            for _ in range(partition.members[c]):
                if w != goes:
                    least = min(least, served[w] + more * arriving[w] - less * leaving[w])
                    newcomer += demand[w] * arriving[w]
                w = partition.after[w]
            if comes >= 0 or least == math.inf:
                least = min(least, newcomer)
            assign(cells, state.firsts[at] + c, least)


@commits(Service)
def commit(state: Service, partition: Partition, v: int, c: int, sign: int) -> None:
    for at in range(len(state.firsts)):
        own, w = 0.0, partition.first[c]
        for _ in range(partition.members[c]):
            if w != v:
                state.served[at, w] += sign * state.demand[at, v] * state.distances[at, v, w]
                own += state.demand[at, w] * state.distances[at, v, w]
            w = partition.after[w]
        state.served[at, v] = own
