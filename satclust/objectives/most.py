"""The most clusters: with a least size and `Connected`, the max-p regions problem."""

import math
from dataclasses import dataclass, replace

from satclust.data.extent import count_clusters
from satclust.data.points import Data
from satclust.effort import Effort
from satclust.engine.loads import Loads
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.native import Ints
from satclust.objectives.base import Cases, Objective
from satclust.objectives.best import Best
from satclust.rules.base import Rules
from satclust.rules.frame import ClusterCount

_SMALL = 200  # points times clusters, up to which a count is worth trying to refute


@dataclass(frozen=True)
class MaximizeClusters(Objective):
    """The most clusters that obey the constraints, within the model's `n_clusters`.

    Exact, but for large data expect labels and a bound.
    """

    quantity, symmetric, sign = "clusters", True, -1

    def evaluate(self, data: Data, labels: Ints) -> float:
        return count_clusters(labels)

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        """Bisect, from the top down. A count that stays undecided waits for the next level."""
        best.prove(-int(Loads(search.problem(base.rules.fast, search.most)).counts[-1]))
        for level in best.levels(search.patience / 30, first=0.3, near=0):
            ceiling = count = int(-best.bound)
            count = count if level < 1 else int(-best.value) + 1
            while -best.value < count and not best.closed(epsilon):
                small = search.data.n * count <= _SMALL * max(level, 1) ** 0.5
                effort = Effort(level, proofs=small or (level > 1 and search.patience == math.inf))
                most = count if count < -best.bound and not effort.proofs else search.most
                query = replace(base + ClusterCount(count, most), start=best.labels, effort=effort)
                answer = search.ask(query)
                if answer.labels is not None:
                    best.offer(answer.labels, -count_clusters(answer.labels))
                elif answer.refutation and most == search.most:
                    best.prove(1 - count)
                ceiling = ceiling if answer.labels is not None else count - 1
                step = (ceiling + int(best.value) + 1) // 2
                count = min(int(-best.value) + (step if level < 1 else (step + 3) // 4), ceiling)
            if best.closed(epsilon):
                return

    def holding(self, data: Data, labels: Ints, value: float) -> Rules:
        return Rules()

    def at_most(self, data: Data, value: float, k: int, strictly: bool = False) -> Rules:
        return Rules(ClusterCount(least=math.floor(value) + 1 if strictly else math.ceil(value)))

    def beating(self, data: Data, value: float) -> Cases:
        return Cases.one(self.at_most(data, value, data.n, strictly=True))
