"""A limit on the distance from the members of a cluster to the best centre among them."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace

from satclust.constraints.distances import DistanceLimit
from satclust.constraints.encoder import Encoder
from satclust.data import extent
from satclust.data.metrics import Metric
from satclust.data.points import Data, Dims
from satclust.modelling.constraint import Constraint, Violation
from satclust.native import Ints
from satclust.rules.radius import Radius, RadiusLimit
from satclust.tolerance import widened


@dataclass(frozen=True, repr=False)
class MaxRadius(DistanceLimit):
    """Every cluster has a member within `limit` of all its members."""

    limit: float
    _: KW_ONLY
    dims: Dims = None
    metric: Metric | None = None
    symmetric = True

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        for distance, centre, row in extent.best_centres(self.space(data), labels):
            if distance > widened(self._at_most(data, self.limit)):
                where = f"{distance:.10g} from {data.called(row)}{self._where(data)}"
                which = data.cluster_words(labels[row])
                message = f"the best centre of {which}, {data.called(centre)}, is {where}"
                yield Violation(self, (centre, row), message)

    def encode(self, enc: Encoder) -> None:
        radius = Radius(self.space(enc.data), enc.data.outliers)
        enc.add_rule(RadiusLimit(radius, self._at_most(enc.data, self.limit)))

    def describe(self, data: Data) -> str:
        return (
            f"each cluster needs a member within {self.limit:.10g} of the rest{self._where(data)}"
        )

    def with_limit(self, limit: float, cluster: int | None) -> Constraint:
        return replace(self, limit=limit)
