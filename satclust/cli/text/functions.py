"""The functions that a text may call: the measures, the folds, and the named constraints."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import satclust as sc
from satclust.cli import wishes
from satclust.cli.dataset import Dataset
from satclust.cli.text import operands
from satclust.cli.text.known import Cells, Known
from satclust.cli.text.operands import as_condition, as_truths, is_stated, known_numbers, name_of
from satclust.cli.text.syntax import quoted
from satclust.constraints.links import PRINTED_POINTS
from satclust.errors import InputError
from satclust.expressions.node import Axis
from satclust.files.table import caseless, listing
from satclust.modelling.arguments import Points
from satclust.modelling.logic import PRINTED_OPERANDS

_MANY = 10_000


@dataclass(frozen=True)
class Call:
    """The arguments of a function, as nodes, and the `Reader` that gives their values."""

    reader: Any
    arguments: list[ast.expr]
    keywords: dict[str, ast.expr]

    @property
    def dataset(self) -> Dataset:
        return self.reader.dataset

    @property
    def text(self) -> str:
        """What stands between its brackets."""
        source = self.reader.syntax.source
        named = (f"{key}={source(node)}" for key, node in self.keywords.items())
        return ", ".join([*map(source, self.arguments), *named])

    @property
    def flat(self) -> list[ast.expr]:
        """The arguments, or the items of the one list among them."""
        return [item for each in self.arguments for item in _items(each)]

    def read(self, node: ast.expr, form: Callable[[Any], Any] = lambda value: value) -> Any:
        """An argument's value in some form. An error points at the argument."""
        with self.reader.at(node):
            return form(self.reader.value(node))

    def only(self, form: Callable[[Any], Any] = lambda value: value) -> Any:
        return self.read(self.arguments[0], form)


def _items(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.List | ast.Tuple) else [node]


def _of_points(form: Callable[[Any], Known], value: Any) -> Known:
    known = form(value)
    if known.by_cluster or not known.by_point:
        raise InputError("This takes a column of the points' table.")
    return known


def _cells_of_points(value: Any) -> Cells:
    if not isinstance(value, Cells) or value.by_cluster:
        raise InputError("This takes a column of the points' table.")
    return value


def _number(value: Any) -> float:
    if not (known := known_numbers(value)).is_single:
        raise InputError("This takes one number.")
    return known.number()


def _count(call: Call) -> Any:
    if not call.arguments:
        return sc.count()
    if all(isinstance(each, ast.Constant) for each in call.flat):
        points = dict.fromkeys(map(call.reader.point, call.flat))
        return sc.Measure("count", (Points(tuple(points), call.text),))
    if len(call.arguments) > 1:
        raise InputError("count takes one condition. Join several with 'and' or 'or'.")
    if is_stated(value := call.only()):
        raise InputError("count takes a condition on columns. To count cases of this, use sum.")
    marked = _of_points(as_truths, value)
    return sc.count(marked.array[:, 0], name=name_of(marked))


def _total(call: Call) -> Any:
    known = call.only(partial(_of_points, known_numbers))
    return sc.total(known.complete()[:, 0], name=name_of(known))


def _over_values(measure: Callable[..., sc.Measure], call: Call) -> Any:
    known = call.only(partial(_of_points, known_numbers))
    return measure(known.array[:, 0].astype(float), name=name_of(known))


def _distinct(call: Call) -> Any:
    value = call.only()
    if isinstance(value, Cells):
        return sc.distinct(_cells_of_points(value).categories(), name=quoted(value.heading))
    known = _of_points(known_numbers, value)
    return sc.distinct(known.array[:, 0], name=name_of(known))


def _on_pairs(measure: Callable[..., sc.Measure], call: Call) -> Any:
    dataset, text = call.dataset, call.text
    if text in ("", wishes.WISHES) and dataset.wishes is not None:
        return measure(dataset.wishes.ends, name=wishes.WISHES)
    if not text:
        raise InputError("Say who wishes for whom with --wishes, or name a column in the brackets.")
    if text == "edges" and dataset.edges is not None:
        edges, weights = dataset.edges.listed(both_ways=measure is sc.mates)
        return measure(dataset.names(edges), weights, name=text)
    if not call.arguments:
        raise InputError("Name the column whose cells name the other points.")
    columns = [call.read(each, _cells_of_points).column for each in call.flat]
    pairs, scores = wishes.read_wishes(dataset, columns), None
    if "scores" in call.keywords:
        known = call.read(call.keywords["scores"], partial(_of_points, known_numbers))
        scores = replace(known, array=known.array[pairs[:, 0]]).complete()[:, 0]
    return measure(dataset.names(pairs), scores, name=text)


def _rank(call: Call) -> Any:
    if call.dataset.ranks is None:
        raise InputError("rank() needs --choices, the columns that name clusters.")
    return sc.Measure("chosen", (call.dataset.ranks,))


def _chosen(call: Call) -> Any:
    """A table by point and cluster: given whole, or as a column of the points for each cluster."""
    if call.text == wishes.RANK and call.dataset.ranks is not None:
        return _rank(call)
    if not (values := list(map(call.read, call.flat))):
        raise InputError("The list is empty. Give a column for each cluster.")
    if len(values) == 1 and (known := known_numbers(values[0])).by_cluster:
        shape = call.dataset.data.n, known.array.shape[1]
        return sc.chosen(np.broadcast_to(known.array, shape).astype(float), name=call.text)
    table = np.hstack([_of_points(known_numbers, each).array for each in values]).astype(float)
    headings = [caseless(each.heading) for each in values if isinstance(each, Cells)]
    names = list(map(caseless, call.dataset.data.cluster_names or ()))
    if set(headings) & set(names):
        if sorted(headings) != sorted(names):
            raise InputError(f"This needs one column for each of {listing(names)}.")
        table = table[:, list(map(headings.index, names))]
    return sc.chosen(table, name=call.text)


def _diameter(call: Call) -> Any:
    given = call.flat + (_items(call.keywords["dims"]) if "dims" in call.keywords else [])
    table, dims = call.dataset.table, []
    for value in map(call.read, given):
        name = value if isinstance(value, str) else _cells_of_points(value).heading
        dims.append(table.names[table.column(name, "diameter")])
        if dims[-1] not in (call.dataset.data.columns or ()):
            raise InputError(f"{name!r} is not among the coordinates. List it in --columns.")
    metric = call.read(call.keywords["metric"]) if "metric" in call.keywords else None
    if not isinstance(metric, str | None):
        raise InputError("metric takes a name in quotation marks, such as 'cityblock'.")
    return sc.diameter(dims or None, metric)


def _fold(name: str, of_array: Callable[[np.ndarray], Any], call: Call) -> Any:
    """Of a column it is one number, in which blank cells play no part."""
    if len(call.arguments) == 2:
        return _extreme(1 if name == "max" else -1, *map(call.read, call.arguments))
    value = call.only()
    if isinstance(value, Known) and value.by_point and value.by_cluster:
        value = as_condition(value) if value.is_truth else operands.as_measure(value)
    if is_stated(value):
        if value._axis is Axis.SINGLE:
            raise InputError(f"{name} takes a value for each cluster or point, and this is one.")
        return getattr(value, name)()
    array = (as_truths(value) if name in ("all", "any") else known_numbers(value)).array
    present = array[~np.isnan(array)]
    found = of_array(present) if len(present) else 0
    return Known.single(found if name in ("all", "any") else float(found), "")


def _extreme(sign: int, first: Any, second: Any) -> Any:
    """The larger of two, entry by entry, is their mean plus half their distance."""
    if not (is_stated(first) or is_stated(second)):
        known = [known_numbers(first), known_numbers(second)]
        return Known.of(np.maximum if sign > 0 else np.minimum, known, "")
    a, b = operands.beside_measures(first, second)
    total, gap = sc.Measure.of("+", a, b), abs(sc.Measure.of("-", a, b))
    return (total + gap if sign > 0 else total - gap) / 2


def _abs(call: Call) -> Any:
    value = call.only()
    if is_stated(value):
        return sc.Measure("abs", (value,))
    return Known.of(lambda x: np.abs(1.0 * x), [known_numbers(value)], "")


def _between(call: Call) -> Any:
    values = list(map(call.read, call.arguments))
    if is_stated(values[0]):
        return sc.Condition.of("between", *operands.beside_measures(*values))
    return Known.of(lambda x, a, b: (a <= x) & (x <= b), list(map(known_numbers, values)), "")


def _map(call: Call) -> Any:
    measure, listed = map(call.read, call.arguments)
    if not is_stated(measure) or not isinstance(listed, list):
        raise InputError(f"Write it as {FUNCTIONS['map'].usage}.")
    return sc.Measure("map", (measure, operands.as_numbers(listed)))


def _not(call: Call) -> Any:
    return operands.negated(call.only(), f"(not ({call.reader.syntax.source(call.arguments[0])}))")


def _implies(call: Call) -> Any:
    unless, second = _not(call), call.read(call.arguments[1])
    if is_stated(unless) or is_stated(second):
        return sc.AnyOf(as_condition(unless), as_condition(second))
    return Known.of(np.logical_or, [unless, as_truths(second)], "")


def _of_conditions(kind: Callable[..., Any], counted: bool, call: Call) -> Any:
    count = [call.only(_number)] if counted else []
    return kind(*count, *(call.read(each, as_condition) for each in call.arguments[len(count) :]))


def _soft(call: Call) -> Any:
    weights = [*call.arguments[1:], *call.keywords.values()]
    return sc.Soft(call.only(as_condition), *(call.read(each, _number) for each in weights[:1]))


def _link(kind: Callable[..., Any], call: Call) -> Any:
    return kind(*map(call.reader.point, call.arguments))


def _membership(kind: Callable[..., Any], call: Call) -> Any:
    return kind(call.reader.point(call.arguments[0]), call.reader.cluster(call.arguments[1]))


def _limit(kind: Callable[..., Any], call: Call) -> Any:
    return kind(call.only(_number))


def _given(call: Call) -> Any:
    if (known := call.only(known_numbers)).is_single:
        raise InputError("This takes a column.")
    return operands.as_measure(known)


class Function(NamedTuple):
    """`usage` is an example, and `arguments` the least and the most that it takes."""

    usage: str
    make: Callable[[Call], Any]
    arguments: tuple[int, int] = (1, 1)
    keywords: tuple[str, ...] = ()

    @property
    def written(self) -> str:
        return self.usage.partition("(")[0]


_PAIR, _POINTS, _LOGIC = (2, 2), (1, PRINTED_POINTS), (1, PRINTED_OPERANDS)
_ALL = [
    Function("count() or count(sex == 'F')", _count, (0, _MANY)),
    Function("total(column)", _total),
    Function("mean(column)", partial(_over_values, sc.mean)),
    Function("largest(column)", partial(_over_values, sc.largest)),
    Function("smallest(column)", partial(_over_values, sc.smallest)),
    Function("distinct(column)", _distinct),
    Function("mates(column, scores=column)", partial(_on_pairs, sc.mates), (0, _MANY), ("scores",)),
    Function(
        "within(column, scores=column)", partial(_on_pairs, sc.within), (0, _MANY), ("scores",)
    ),
    Function("rank()", _rank, (0, 0)),
    Function("chosen(column, column, ...)", _chosen, (1, _MANY)),
    Function("diameter(x, y, metric='cityblock')", _diameter, (0, _MANY), ("dims", "metric")),
    Function("inertia()", lambda call: sc.inertia(), (0, 0)),
    Function("sum(measure)", partial(_fold, "sum", np.sum)),
    Function("max(measure) or max(a, b)", partial(_fold, "max", np.max), (1, 2)),
    Function("min(measure) or min(a, b)", partial(_fold, "min", np.min), (1, 2)),
    Function("all(condition)", partial(_fold, "all", np.all)),
    Function("any(condition)", partial(_fold, "any", np.any)),
    Function("abs(value)", _abs),
    Function("between(value, low, high)", _between, (3, 3)),
    Function("map(count(), [0, 1, 4])", _map, _PAIR),
    Function("Not(condition)", _not),
    Function("implies(condition, condition)", _implies, _PAIR),
    Function("AtLeast(2, a, b, c)", partial(_of_conditions, sc.AtLeast, True), _LOGIC),
    Function("AtMost(2, a, b, c)", partial(_of_conditions, sc.AtMost, True), _LOGIC),
    Function("AllOf(a, b, c)", partial(_of_conditions, sc.AllOf, False), _LOGIC),
    Function("AnyOf(a, b, c)", partial(_of_conditions, sc.AnyOf, False), _LOGIC),
    Function("Soft(condition, 2.5)", _soft, (1, 2), ("weight",)),
    Function(
        f"together('Ann', 'Bo'), of up to {PRINTED_POINTS}", partial(_link, sc.MustLink), _POINTS
    ),
    Function(
        f"apart('Ann', 'Bo'), of up to {PRINTED_POINTS}", partial(_link, sc.CannotLink), _POINTS
    ),
    Function("InCluster('Ann', 'Oak')", partial(_membership, sc.InCluster), _PAIR),
    Function("NotInCluster('Ann', 'Oak')", partial(_membership, sc.NotInCluster), _PAIR),
    Function("MaxDiameter(5)", partial(_limit, sc.MaxDiameter)),
    Function("MaxRadius(5)", partial(_limit, sc.MaxRadius)),
    Function("MinSeparation(5)", partial(_limit, sc.MinSeparation)),
    Function("per_point(column)", _given),
    Function("per_cluster(column)", _given),
]
#: By their names in lower case, with no underscores.
FUNCTIONS = {each.written.casefold().replace("_", ""): each for each in _ALL}
FUNCTIONS |= {"mustlink": FUNCTIONS["together"], "cannotlink": FUNCTIONS["apart"]}
BY_DISTANCES = {"diameter", "inertia", "maxdiameter", "maxradius", "minseparation"}
