"""The protocol that objectives follow."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from satclust.constraints.distances import Measured
from satclust.constraints.rules import Rules
from satclust.data.metrics import Metric
from satclust.data.points import Data, Dims
from satclust.engine.best import Best
from satclust.engine.search import NO_RULES, Search
from satclust.native import Ints


class Objective:
    """A value of labels, and a search for the best. The search minimises `sign * value`."""

    #: What the value is called in summaries.
    quantity: ClassVar[str]
    sign: ClassVar[int] = 1
    #: The fewest clusters for which the value exists.
    least: ClassVar[int] = 1
    #: Whether the search can prove its answer best.
    exact: ClassVar[bool] = True
    #: Whether renaming the clusters never changes the value.
    symmetric: ClassVar[bool] = True

    def check(self, data: Data, least: int, most: int) -> None:
        """Raise `InputError` if the objective makes no sense for such a model."""

    def evaluate(self, data: Data, labels: Ints) -> float:
        """The value of `labels`, from its definition."""
        raise NotImplementedError

    def optimise(self, search: Search, best: Best, base: Rules, epsilon: float) -> None:
        """Improve `best`, which holds valid labels, under the extra rules `base`."""
        raise NotImplementedError

    def holding(self, data: Data, labels: Ints, value: float) -> Rules | None:
        """Rules that keep labels as good as these while they are made compact; None to skip it."""
        return NO_RULES

    def beating(self, data: Data, value: float) -> Rules | None:
        """Rules that hold exactly for labels better than `value`, if rules can say that."""
        return None

    def tree(self, data: Data) -> Ints | None:
        """A spanning tree for the certificate, where that is what bounds the value."""
        return None


@dataclass(frozen=True, repr=False)
class DistanceObjective(Measured, Objective):
    """An objective that measures on the columns `dims`, under `metric`; by default, the model's."""

    _: KW_ONLY
    dims: Dims = None
    metric: Metric | None = None

    def check(self, data: Data, least: int, most: int) -> None:
        self.space(data)
