"""The protocol that objectives follow."""

import itertools
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, NamedTuple

from satclust import clock
from satclust.constraints.distances import Measured
from satclust.costs.base import Cost
from satclust.costs.inertia import Inertia
from satclust.data.metrics import Metric
from satclust.data.points import Data, Dims
from satclust.engine.improve import improve
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.errors import InputError
from satclust.native import Ints, ints
from satclust.objectives.best import Best
from satclust.rules.base import Rules

_ENUMERATED = 5_000  # labellings up to which all are tried


class Cases(NamedTuple):
    """The ways to beat a value, for `verify` to refute.

    There are `size` cases. Labels of any case from i to j obey `rules(i, j)`, and labels that
    obey `rules(i, i)` do beat the value.
    """

    size: int
    rules: Callable[[int, int], Rules]

    @classmethod
    def one(cls, rules: Rules | None) -> "Cases":
        """A single case; or none at all, for a value that cannot be beaten."""
        return cls(0 if rules is None else 1, lambda first, last: rules or Rules())


class Objective:
    """A value of labels, and a search for the best. The search minimises `sign * value`.

    A subclass needs only `evaluate`. It then gets the local search under all constraints, and a
    proof if there are few enough labellings to try them all.
    """

    #: What the value is called in summaries.
    quantity: ClassVar[str] = "objective"
    sign: ClassVar[int] = 1
    #: The fewest clusters for which the value exists.
    least: ClassVar[int] = 1
    #: Whether the search can prove its answer best.
    exact: ClassVar[bool] = True
    #: Set to True if renaming the clusters never changes the value.
    symmetric: ClassVar[bool] = False

    def check(self, data: Data, least: int, most: int) -> None:
        """Raise `InputError` if the objective makes no sense for such a model."""

    def evaluate(self, data: Data, labels: Ints) -> float:
        """The value of `labels`, from its definition."""
        raise NotImplementedError

    def cost(self, data: Data) -> Cost:
        """What the local search lowers."""
        return EvaluatedCost(self, data)

    def tie_break(self, data: Data) -> Cost:
        """The cost, which must have prices, by which the engine picks among valid labels."""
        return Inertia(data)

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        """Improve `best`, which holds labels that obey the query `base`."""
        assert best.labels is not None
        cost, groups = self.cost(search.data), search.problem(base.rules.fast, search.most).groups
        if groups.n >= 20 or search.most**groups.n > _ENUMERATED:
            with clock.share(0.9):
                best.offer(*improve(search, base.rules, cost, best.labels, 0, spare=1))
            return
        for colours in itertools.product(range(search.most), repeat=groups.n):
            clock.check()
            if base.rules.hold(labels := ints(colours)[groups.of]):
                best.offer(labels, cost.value(labels))
        best.prove(best.value)

    def holding(self, data: Data, labels: Ints, value: float) -> Rules | None:
        """Rules that keep labels as good as these while they are made compact; None to skip it."""
        return None

    def beating(self, data: Data, value: float) -> Cases | None:
        """What labels better than `value` obey, if rules can say that."""
        return None

    def tree(self, data: Data) -> Ints | None:
        """A spanning tree for the certificate, where that is what bounds the value."""
        return None

    def centres(self, data: Data, labels: Ints) -> Ints | None:
        """The row at the centre of each cluster, where the value rests on such rows."""
        return None


@dataclass(frozen=True, eq=False)
class EvaluatedCost(Cost):
    """The cost of an objective about which nothing is known but its value."""

    objective: Objective
    data: Data
    rows: Ints | None = None

    def value(self, labels: Ints) -> float:
        value = float(self.objective.evaluate(self.data, labels.copy()))
        if value != value:
            raise InputError(f"the objective {self.objective!r} returned NaN")
        return self.objective.sign * value


@dataclass(frozen=True)
class MinimizeFunction(Objective):
    """A user's function of the labels, for which less is better."""

    function: Callable[[Ints], float]

    def evaluate(self, data: Data, labels: Ints) -> float:
        return self.function(labels.copy())


@dataclass(frozen=True, repr=False)
class DistanceObjective(Measured, Objective):
    """An objective that measures on the columns `dims`, under `metric`; by default, the model's."""

    _: KW_ONLY
    dims: Dims = None
    metric: Metric | None = None
    symmetric = True

    def check(self, data: Data, least: int, most: int) -> None:
        self.space(data)
