"""The protocol that objectives follow."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, is_dataclass, replace
from numbers import Real
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from satclust import catalog, clock
from satclust.constraints.distances import Measured
from satclust.constraints.statement import Statement
from satclust.costs.base import Cost
from satclust.costs.inertia import Inertia
from satclust.costs.linear import LinearCost
from satclust.costs.moves import NO_HOME, Moves
from satclust.data.edges import pair_array, pair_numbers
from satclust.data.inputs import MAX_AMOUNT, as_numbers, is_whole
from satclust.data.labelled import with_rows_matched
from satclust.data.metrics import Metric
from satclust.data.points import Data, Dims
from satclust.effort import Effort
from satclust.engine.improve import improve
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.engine.solutions import all_if_few
from satclust.errors import InputError
from satclust.native import Floats, Ints, ints
from satclust.objectives.best import Best
from satclust.objectives.evenness import SizeSpread
from satclust.objectives.sums.linear import linear_relaxations, minimise_linear
from satclust.objectives.sums.search import Relaxation
from satclust.rules.base import Rules

_EVALUATIONS = 150_000  # of a user's objective, for which the search goes on from new starts
_MOST_STARTS = 30
_WAYS = "evaluate", "cost", "point_costs", "pair_costs"  # of giving a value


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
    proof if there are few enough labellings to try them all. One that gives `point_costs` or
    `pair_costs` instead gets the speed and the bounds of the built-in sums.

    Objectives add up: `a + 0.5 * b` is minimised, and a maximised term enters with a minus sign.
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

    #: What `sign * value` is never below.
    floor: ClassVar[float] = -np.inf
    #: True for a sum, of which a bound with a gap is the usual end.
    adds_up: ClassVar[bool] = False
    #: True if it puts a price on the soft constraints, which then no longer rank before it.
    prices_soft: ClassVar[bool] = False
    #: True if even sizes of clusters rank just above the value.
    even_first: ClassVar[bool] = False

    def __add__(self, other: Any) -> "Objective":
        if is_whole(other) and other == 0:  # as `sum` starts
            return self
        return catalog.find("WeightedSum", Objective)([self, other])

    __radd__ = __add__

    def __mul__(self, weight: float) -> "Objective":
        return catalog.find("WeightedSum", Objective)([self], [weight])

    __rmul__ = __mul__

    def __sub__(self, other: Any) -> NoReturn:
        raise InputError(
            "write a + b: an objective that is maximised gets its minus sign by itself"
        )

    def check(self, data: Data, least: int, most: int) -> None:
        """Raise `InputError` if the objective makes no sense for such a model."""

    def evaluate(self, data: Data, labels: Ints) -> float:
        """The value of `labels`, from its definition."""
        return self.sign * self.cost(data).value(labels)

    def values(self, data: Data, labels: Ints) -> tuple[float, ...]:
        """If it is made of other objectives, the value of each."""
        return ()

    def rank(self, data: Data, labels: Ints) -> tuple[float, ...]:
        """What sorts better labels first."""
        value = signed_value(self, data, labels)
        return (SizeSpread(data).value(labels), value) if self.even_first else (value,)

    def point_costs(self, data: Data) -> ArrayLike | None:
        """If the value is a sum over points, or has such a part: a table by row and label."""
        return None

    def pair_costs(self, data: Data) -> tuple[ArrayLike, ArrayLike] | None:
        """The same for pairs: their rows, and what each adds if the two share a cluster."""
        return None

    def cost(self, data: Data) -> Cost:
        """What the local search lowers."""
        table, listed = self.point_costs(data), self.pair_costs(data)
        if table is None and listed is None:
            return EvaluatedCost(self, data)
        rows = pair_array("pair_costs must give rows", () if listed is None else listed[0])
        costs = self.sign * pair_numbers(
            "pair costs", () if listed is None else listed[1], len(rows)
        )
        table = None if table is None else self.sign * cost_table(table, data.n)
        ends = Data(data.n).rows(rows).reshape(-1, 2)
        return LinearCost(data, table, (), ends, costs, 0 * costs, 0 * costs)

    def tie_break(self, data: Data) -> Cost:
        """The cost, which must have prices, by which the engine picks among valid labels."""
        return cost if (cost := self.cost(data)).priced else Inertia(data)

    def for_model(self, statement: Statement) -> "Objective":
        """Itself, with whatever it needs to know of the model's points and constraints."""
        return with_rows_matched(self, statement.data)

    def implied(self, statement: Statement) -> Statement:
        """The model, with no more clusters than a table of costs has columns."""
        cost = self.cost(statement.data)
        if not isinstance(cost, LinearCost) or cost.table is None:
            return statement
        (least, most), columns = statement.counts, cost.table.shape[1]
        if not least <= columns <= most or (columns < most < statement.data.n):
            raise InputError(
                f"the costs have {columns:,} columns, but labels run from 0 to {most - 1:,}; "
                f"use n_clusters={columns:,}, or (1, {columns:,}) if some may stay empty"
            )
        return replace(statement, counts=(least, columns))

    def restricted(self, data: Data, kept: Ints) -> "Objective":
        """The objective once all but the `kept` rows of `data` have been removed."""
        return self

    def reweighted(self, change: Callable[[tuple[float, ...]], Any]) -> "Objective":
        """The objective with what `change` makes of its weights by row, if it has any."""
        own: Any = self
        weights = getattr(own, "weights", None)
        known = isinstance(weights, tuple) and is_dataclass(self)
        return replace(own, weights=change(own.weights)) if known else self

    def relaxations(self, search: Search, base: Query, cost: Cost) -> list[Relaxation]:
        """What bounds its `cost`, and suggests labels, in a sum. By default, its own search."""
        if isinstance(cost, LinearCost):
            return linear_relaxations(search, base, cost)
        return [_OwnSearch(self, search, base)]

    def at_most(self, data: Data, value: float, k: int, strictly: bool = False) -> Rules | None:
        """Rules for labels below `k` that are as good as `value` or, `strictly`, better; if any."""
        cost = self.cost(data)
        return (
            cost.at_most(self.sign * value, k, strictly) if isinstance(cost, LinearCost) else None
        )

    def limitable(self, data: Data, k: int) -> bool:
        """Whether `at_most` gives rules."""
        return self.at_most(data, 1, k) is not None

    def tidied(self, data: Data, labels: Ints, joins: Ints) -> Ints:
        """Labels that are as good and that people would prefer, and that keep the `joins`."""
        return labels

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        """Improve `best`, which holds labels that obey the query `base`."""
        assert best.labels is not None
        cost, data = self.cost(search.data), search.data
        if isinstance(cost, LinearCost):
            if not np.isclose(cost.value(best.labels), best.value, rtol=1e-7, atol=1e-7):
                raise InputError(f"the costs of {self!r} do not add up to what evaluate gives")
            return minimise_linear(search, best, base, cost, epsilon)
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


def optimise(objective: Objective, search: Search, best: Best, base: Query, epsilon: float) -> None:
    """An objective's own search. If even sizes rank above it, they are settled first."""
    if objective.even_first:
        assert best.labels is not None
        spread = SizeSpread(search.data)
        even = spread.minimised(search, base, best.labels)
        assert even.labels is not None
        best.replace(even.labels, signed_value(objective, search.data, even.labels))
        best.settled = even.closed()
        base += spread.at_most(int(even.value), *base.rules.counts)
    objective.optimise(search, best, base, epsilon)


def optimised(
    objective: Objective, search: Search, base: Query, labels: Ints, share: float
) -> Best:
    """An objective's own search from valid labels, for a share of the time or until it stalls."""
    found = Best(labels, signed_value(objective, search.data, labels))
    with clock.share(share), search.impatient():
        optimise(objective, search, found, replace(base, cost=objective.tie_break(search.data)), 0)
    return found


class _OwnSearch(Relaxation):
    def __init__(self, objective: Objective, search: Search, base: Query) -> None:
        self.objective, self.search, self.base = objective, search, base
        self.bound = objective.floor

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        if level == 1:
            found = optimised(self.objective, self.search, self.base, labels, 0.8)
            self.bound = max(self.bound, min(found.bound, found.value))
            yield found.labels


def cost_table(given: Any, n: int | None) -> Floats:
    """A finite cost for each row, of which there are `n` if that is known, and each label."""
    table = np.array(as_numbers(given))
    if table.ndim != 2 or n not in (None, len(table)) or not table.size:
        raise InputError(
            f"costs need a row per point and a column per cluster, not shape {table.shape}"
        )
    for row, column in np.argwhere(~(np.abs(table) < MAX_AMOUNT))[:1].tolist():
        raise InputError(
            f"the cost in row {row}, column {column} is {table[row, column]}, and not below "
            f"{MAX_AMOUNT}; to bar a cluster, use NotInCluster"
        )
    return table


def as_objective(given: Any) -> Objective:
    """An objective, from one or from a function of the labels."""
    if callable(given) and not isinstance(given, Objective | type):
        return MinimizeFunction(given)
    if not isinstance(given, Objective):
        raise InputError(f"{given!r} is not an objective, such as MinimizeDiameter()")
    ways = ((getattr(type(given), name), getattr(Objective, name)) for name in _WAYS)
    if all(own is inherited for own, inherited in ways):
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
