"""The protocol that objectives follow: each is a way to write an expression to minimise."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, is_dataclass, replace
from numbers import Real
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from satclust import catalog
from satclust.constraints.barred import is_barred, tables_in, with_bars
from satclust.constraints.distances import Measured
from satclust.constraints.statement import Statement
from satclust.data.edges import pair_array, pair_numbers
from satclust.data.inputs import MAX_AMOUNT, as_numbers, is_whole, with_nan
from satclust.data.labelled import with_rows_matched
from satclust.data.metrics import Metric
from satclust.data.points import Data, Dims
from satclust.errors import InputError, first_cell
from satclust.expressions.node import Evaluated, Node
from satclust.expressions.operators import weighted_sum
from satclust.measures.chosen import PointCosts
from satclust.measures.pairs import PairCosts
from satclust.modelling.arguments import require_entries
from satclust.modelling.constraint import Part
from satclust.native import Floats, Ints
from satclust.rules.base import Rules
from satclust.rules.penalty import Penalty
from satclust.rules.separation import Narrowness
from satclust.rules.sizes import Count
from satclust.rules.threshold import Threshold
from satclust.search.stages import Stage

_WAYS = "evaluate", "_node", "point_costs", "pair_costs"  # of giving a value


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
    """A value of labels, of which `sign * value` is minimised. Most are `Minimize` of a measure.

    For what measures cannot say, a subclass defines `evaluate`. It then gets a local search under
    all constraints, and a proof if there are few enough labellings to try them all. One that gives
    `point_costs` or `pair_costs` instead gets the speed and the bounds of the built-in sums.

    Objectives add up: `a + 0.5 * b` is minimised, and a maximised term enters with a minus sign.
    """

    #: What the value is called in summaries.
    quantity: ClassVar[str] = "objective"
    sign: ClassVar[int] = 1
    #: The fewest clusters for which the value exists.
    least: ClassVar[int] = 1
    #: Whether its search gives a bound, beyond the few points whose labellings can all be tried.
    exact: ClassVar[bool] = True
    #: Set to True if renaming the clusters never changes the value.
    symmetric: ClassVar[bool] = False
    #: True for a sum, of which a bound with a gap is the usual end.
    adds_up: ClassVar[bool] = False
    #: True if it puts a price on the soft constraints, which then no longer rank before it.
    prices_soft: ClassVar[bool] = False
    #: How far the sizes are from those that it wants, which ranks just above the value. `for_model`
    #: sets it. If the `sizes_lead`, that ranks above the earlier objectives too.
    sizes: Node | None = None
    sizes_lead: ClassVar[bool] = False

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

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_last_node"}

    def check(self, data: Data, least: int, most: int) -> None:
        """Raise `InputError` if the objective makes no sense for such a model."""
        self.as_node(data)

    def evaluate(self, data: Data, labels: Ints) -> float:
        """The value of `labels`, from its definition."""
        return self._unless_barred(self.as_reported(self.as_node(data).value(labels)), labels)

    def _unless_barred(self, value: float, labels: Ints) -> float:
        barred = any(is_barred(table, labels).any() for table in self._tables())
        return self.sign * np.inf if barred else value

    def as_reported(self, minimised: Any) -> float:
        """The value for users, from that of the expression."""
        return self.sign * (minimised if type(minimised) is int else float(minimised)) + 0

    def in_words(self, data: Data) -> str:
        """The value as the subject of a sentence."""
        return f"the {self.quantity}"

    def values(self, data: Data, labels: Ints) -> tuple[float, ...]:
        """If it is made of other objectives, the value of each."""
        return ()

    def rank(self, data: Data, labels: Ints) -> tuple[float, ...]:
        """What sorts better labels first."""
        value = signed_value(self, data, labels)
        return (value,) if self.sizes is None else (self.sizes.value(labels), value)

    def point_costs(self, data: Data) -> ArrayLike | None:
        """If the value is a sum over points, or has such a part: a table by row and label."""
        return None

    def pair_costs(self, data: Data) -> tuple[ArrayLike, ArrayLike] | None:
        """The same for pairs: their rows, and what each adds if the two share a cluster."""
        return None

    def as_node(self, data: Data) -> Node:
        """The value times `sign`. A built-in objective never changes, so its last is remembered."""
        known = vars(self).get("_last_node")
        if known is None or known[0] is not data or type(self)._node is Objective._node:
            known = vars(self)["_last_node"] = data, self._node(data)
        return known[1]

    def _node(self, data: Data) -> Node:
        table, listed = self.point_costs(data), self.pair_costs(data)
        terms: list[Node] = []
        if table is not None:
            terms.append(PointCosts(data.n, self.sign * cost_table(table, data.n)))
        if listed is not None:
            ends = Data(data.n).rows(pair_array("pair_costs must give rows", listed[0]))
            costs = pair_numbers("pair costs", listed[1], len(ends := ends.reshape(-1, 2)))
            terms.append(PairCosts(data.n, ends, self.sign * costs))
        return weighted_sum([(1.0, each) for each in terms]) if terms else Defined(self, data)

    def as_stages(self, statement: Statement) -> list[Stage]:
        """What is minimised, in order of priority."""
        own = Stage(self.quantity, self.as_node(statement.data))
        return [own] if self.sizes is None else [Stage(self.sizes.name, self.sizes), own]

    def guide(self, data: Data) -> Node | None:
        """A sum of its stages to minimise before them, where that gives them a better start."""
        return None

    def for_model(self, statement: Statement) -> "Objective":
        """Itself, with whatever it needs to know of the model's points and constraints."""
        return with_rows_matched(self, statement.data)

    def implied(self, statement: Statement) -> Statement:
        """The model, with no more clusters than a table of costs has columns, and with its bars."""
        leaves = self.as_node(statement.data).leaves()
        for table in (each.table for each in leaves if isinstance(each, PointCosts)):
            (least, most), data = statement.counts, statement.data
            if table is None:
                continue
            columns = table.shape[1]
            if data.cluster_names:
                require_entries(self, columns, data, statement.n_labels)
            elif not least <= columns <= most or columns < most < data.n:
                raise InputError(
                    f"the costs have {columns:,} columns, but labels run from 0 to {most - 1:,}; "
                    f"use n_clusters={columns:,}, or (1, {columns:,}) if some may stay empty"
                )
            statement = replace(statement, counts=(least, min(columns, most)))
        return replace(statement, constraints=with_bars(statement.constraints, self._tables()))

    def _tables(self) -> Iterable[Floats]:
        """Those in it that may bar clusters."""
        return tables_in(self.subparts())

    def leaves(self) -> Iterator["Objective"]:
        """The objectives in a sum or an order, at any depth; or else itself, if it has a value."""
        if self.quantity:
            yield self

    def subparts(self) -> tuple[Part, ...]:
        """The measures that are in it."""
        return ()

    def mapped(self, change: Callable[[Any], Any]) -> "Objective":
        """The same around what `change` makes of each of those."""
        return self

    def restricted(self, data: Data, kept: Ints) -> "Objective":
        """The objective once all but the `kept` rows of `data` have been removed."""
        return self.mapped(lambda part: part.restricted(data, kept))

    def reweighted(self, change: Callable[[tuple[float, ...]], Any]) -> "Objective":
        """The objective with what `change` makes of its weights by row, if it has any."""
        own: Any = self
        weights = getattr(own, "weights", None)
        known = isinstance(weights, tuple) and is_dataclass(self)
        return replace(own, weights=change(own.weights)) if known else self

    def tidied(self, data: Data, labels: Ints, joins: Ints) -> Ints:
        """Labels that are as good and that people would prefer, and that keep the `joins`."""
        return labels

    def _threshold(self, data: Data) -> Threshold | None:
        node = self.as_node(data)
        return node if isinstance(node, Threshold) and not isinstance(node, Penalty) else None

    def holding(self, data: Data, labels: Ints, value: float) -> Rules | None:
        """Rules that keep labels as good as these while they are made compact; None to skip it."""
        node = self._threshold(data)
        if isinstance(node, Count):  # compaction keeps the number of clusters in any case
            return Rules()
        return None if node is None else node.at_most(self.sign * value)

    def beating(self, data: Data, value: float) -> Cases | None:
        """What labels better than `value` obey, if thresholds can say that."""
        node = self._threshold(data)
        return None if node is None else Cases.one(node.below(self.sign * value))

    def tree(self, data: Data) -> Ints | None:
        """A spanning tree for the certificate, where that is what bounds the value."""
        node = self._threshold(data)
        return node.space.tree.edges.copy() if type(node) is Narrowness else None

    def centres(self, data: Data, labels: Ints) -> Ints | None:
        """The row at the centre of each cluster, where the value rests on such rows."""
        return None


class Defined(Evaluated):
    """An objective about which nothing is known but its `evaluate`, and perhaps its only `rows`."""

    def __init__(self, objective: Objective, data: Data, rows: Ints | None = None) -> None:
        self.objective, self.data, self._rows = objective, data, rows
        self.name = repr(objective)
        self.anonymous = objective.symmetric
        self.local = rows is not None

    def value(self, labels: Ints) -> float:
        return signed_value(self.objective, self.data, labels)

    @property
    def rows(self) -> Ints:
        return super().rows if self._rows is None else self._rows


def signed_value(objective: Objective, data: Data, labels: Ints) -> float:
    """The value to minimise, with a clear error if a user's objective gives no number."""
    value: Any = objective.evaluate(data, labels.copy())
    if isinstance(value, np.generic | np.ndarray) and value.size == 1:
        value = value.item()
    if not isinstance(value, Real) or value != value:
        shown = "NaN" if isinstance(value, Real) else f"{value!r}, not a number"
        raise InputError(f"the objective {objective!r} returned {shown}")
    return objective.sign * (value if type(value) is int else float(value))


def cost_table(given: Any, n: int | None, bars: bool = False) -> Floats:
    """A cost for each row, of which there are `n` if that is known, and each label.

    With `bars`, it may be infinite or NaN.
    """
    table = np.array(as_numbers(with_nan(given) if bars else given))
    if table.ndim != 2 or n not in (None, len(table)) or not table.size:
        raise InputError(
            f"costs need a row per point and a column per cluster, not shape {table.shape}"
        )
    if (
        cell := first_cell(~((np.abs(table) < MAX_AMOUNT) | (bars & ~np.isfinite(table))))
    ) is not None:
        row, column = cell
        raise InputError(
            f"the cost in row {row}, column {column} is {table[row, column]}, and not below "
            f"{MAX_AMOUNT}; to bar a cluster, use inf in MinimizeCost, or NotInCluster"
        )
    return table


def as_objective(given: Any) -> Objective:
    """An objective, from one or from a function of the labels."""
    if callable(given) and not isinstance(given, Objective | type):
        return MinimizeFunction(given)
    if isinstance(given, Part):
        raise InputError(f"{given!r} is not an objective; put it in Minimize(...) or Maximize(...)")
    if not isinstance(given, Objective):
        raise InputError(f"{given!r} is not an objective, such as MinimizeDiameter()")
    if all(getattr(type(given), name) is getattr(Objective, name) for name in _WAYS):
        raise InputError(f"{type(given).__name__} must define evaluate(data, labels)")
    return given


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
