"""k-medoids, or the p-median problem."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

from satclust.costs.base import Cost
from satclust.costs.medoids import MedoidDistance
from satclust.data.inputs import as_weights
from satclust.data.labelled import note_names
from satclust.data.medoids import medoids
from satclust.data.points import Data
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.native import Ints
from satclust.objectives.base import DistanceObjective, Objective
from satclust.objectives.best import Best
from satclust.objectives.points import by_row
from satclust.objectives.sums.medians import MedianRelaxation
from satclust.objectives.sums.search import Relaxation, SumSearch


@dataclass(frozen=True, repr=False)
class MinimizeMedoidDistance(DistanceObjective):
    """Each point's distance, times its weight, to the best member of its cluster, summed.

    `result.centres` names those members. Up to 4,000 points there is a bound, and often a proof.
    """

    _: KW_ONLY
    weights: Sequence[float] | None = None

    quantity, adds_up = "distance to medoids", True

    def __post_init__(self) -> None:
        note_names(self, "weights")
        super().__post_init__()
        if self.weights is not None:
            object.__setattr__(self, "weights", as_weights(self.weights, "MinimizeMedoidDistance"))

    def check(self, data: Data, least: int, most: int) -> None:
        self.cost(data)

    def cost(self, data: Data) -> MedoidDistance:
        return MedoidDistance(data, self.space(data), by_row(data, self.weights, 1.0, "weights"))

    def relaxations(self, search: Search, base: Query, cost: Cost) -> list[Relaxation]:
        assert isinstance(cost, MedoidDistance)
        return [MedianRelaxation(search, base, cost)]

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        relaxations = [(1.0, each) for each in self.relaxations(search, base, base.cost)]
        SumSearch(search, best, base, base.cost, relaxations, symmetric=True).run(epsilon)

    def centres(self, data: Data, labels: Ints) -> Ints:
        return medoids(self.space(data), labels, self.cost(data).weights)[0]

    def restricted(self, data: Data, kept: Ints) -> Objective:
        weights = self.cost(data).weights[kept].tolist()
        return self if self.weights is None else replace(self, weights=weights)
