"""The protocol that objectives follow."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from satclust import clock
from satclust.constraints.distances import Measured
from satclust.costs.base import Cost
from satclust.costs.inertia import Inertia
from satclust.costs.moves import NO_HOME, Moves
from satclust.data.metrics import Metric
from satclust.data.points import Data, Dims
from satclust.effort import Effort
from satclust.engine.improve import improve
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.engine.solutions import all_if_few
from satclust.errors import InputError
from satclust.native import Ints, ints
from satclust.objectives.best import Best
from satclust.rules.base import Rules

_EVALUATIONS = 150_000  # of a user's objective, for which the search goes on from new starts
_MOST_STARTS = 30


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
        cost, data = self.cost(search.data), search.data
        if (every := all_if_few(search, base, self.symmetric)) is not None:
            for labels in every:
                best.offer(labels, cost.value(labels))
            return best.prove(best.value)
        with clock.share(0.9):
            best.offer(*improve(search, base.rules, cost, best.labels, 0, spare=1))
            k = int(best.labels.max()) + 1
            trials = 4 * data.n * (min(data.n, 30 * k) if base.rules.lower(k).loads else k)
            for _ in range(min(_EVALUATIONS // trials, _MOST_STARTS)):
                shaken = np.where(
                    search.rng.random(data.n) < 0.3,
                    search.rng.integers(k, size=data.n),
                    best.labels,
                )
                near = replace(
                    base,
                    cost=Moves(data, ints(np.where(shaken < 0, NO_HOME, shaken))),
                    colours=k + 1,
                )
                if (start := search.ask(near.within(Effort(proofs=False))).labels) is not None:
                    best.offer(*improve(search, base.rules, cost, start, 0, spare=1))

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


def signed_value(objective: Objective, data: Data, labels: Ints) -> float:
    """The value to minimise, with a clear error if a user's objective gives no number."""
    value: Any = objective.evaluate(data, labels.copy())
    value = (
        value.item() if isinstance(value, np.generic | np.ndarray) and value.size == 1 else value
    )
    if not isinstance(value, Real) or value != value:
        shown = "NaN" if isinstance(value, Real) else f"{value!r}, not a number"
        raise InputError(f"the objective {objective!r} returned {shown}")
    return objective.sign * (value if type(value) is int else float(value))


def as_objective(given: Any) -> Objective:
    """An objective, from one or from a function of the labels."""
    if callable(given) and not isinstance(given, Objective | type):
        return MinimizeFunction(given)
    if not isinstance(given, Objective):
        raise InputError(f"{given!r} is not an objective, such as MinimizeDiameter()")
    if type(given).evaluate is Objective.evaluate:
        raise InputError(f"{type(given).__name__} must define evaluate(data, labels)")
    return given


@dataclass(frozen=True, eq=False)
class EvaluatedCost(Cost):
    """The cost of an objective about which nothing is known but its value."""

    objective: Objective
    data: Data
    rows: Ints | None = None

    def value(self, labels: Ints) -> float:
        return signed_value(self.objective, self.data, labels)


@dataclass(frozen=True)
class MinimizeFunction(Objective):
    """A user's function of the labels, for which less is better."""

    function: Callable[[Ints], float]

    def evaluate(self, data: Data, labels: Ints) -> float:
        return self.function(labels.astype(np.int64))


@dataclass(frozen=True, repr=False)
class DistanceObjective(Measured, Objective):
    """An objective that measures on the columns `dims`, under `metric`; by default, the model's."""

    _: KW_ONLY
    dims: Dims = None
    metric: Metric | None = None
    symmetric = True

    def check(self, data: Data, least: int, most: int) -> None:
        self.space(data)
