"""From a parsed text to a condition or a measure over the columns of a job's tables."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

import satclust as sc
from satclust.cli.dataset import Dataset
from satclust.cli.text import operands
from satclust.cli.text.functions import FUNCTIONS, Call
from satclust.cli.text.known import Cells, Known, as_amounts, compared
from satclust.cli.text.operands import as_condition, as_truths, is_known, is_stated
from satclust.cli.text.syntax import Syntax, TextError, is_sum, quoted, terms
from satclust.errors import InputError
from satclust.expressions.node import Axis
from satclust.files.table import caseless, hint_for, listing, nearest
from satclust.modelling.logic import PRINTED_OPERANDS

_ARITHMETIC: dict[type, tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.Pow: ("**", operator.pow),
}
_COMPARISONS: dict[type, str] = {
    ast.LtE: "<=",
    ast.GtE: ">=",
    ast.Lt: "<",
    ast.Gt: ">",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_REVERSED = {"<=": ">=", ">=": "<=", "<": ">", ">": "<"}
_CONSTANTS = {"true": True, "false": False, "inf": np.inf}
_CONSTANT_HINT = (
    "This does not depend on the clusters. For each cluster's own, use count(...), total(...), "
    "mean(...), largest(...) or smallest(...)."
)


def read_condition(syntax: Syntax, dataset: Dataset) -> sc.Constraint:
    """The rule that a text states."""
    reader = Reader(syntax, dataset)
    with reader.at(syntax.tree):
        value = reader.value(syntax.tree)
        if is_known(value) and not value.by_cluster:
            raise InputError(_CONSTANT_HINT)
        return as_condition(value)


def read_value(syntax: Syntax, dataset: Dataset) -> Any:
    """The single value that a text states, for an objective."""
    reader = Reader(syntax, dataset)
    with reader.at(syntax.tree):
        if not is_stated(value := reader.value(syntax.tree)):
            raise InputError(_CONSTANT_HINT)
        if value._axis is not Axis.SINGLE:
            raise InputError(
                f"This has {value._axis.value}, and an objective is a single value. Put it in "
                "sum(...), max(...) or min(...)."
            )
        return value


class Reader:
    """Gives each node its value: a measure, a constraint, `Known`, `Cells`, text or a list.

    If it is `checked`, a comparison with text that no cell has is an error.
    """

    def __init__(self, syntax: Syntax, dataset: Dataset, checked: bool = True) -> None:
        self.syntax, self.dataset, self.checked = syntax, dataset, checked

    @contextmanager
    def at(self, node: ast.expr | ast.keyword) -> Iterator[None]:
        """Point at a node, in an error that does not point yet."""
        try:
            yield
        except TextError:
            raise
        except InputError as error:
            message = str(error)
            raise self.syntax.error(
                node, message if message[-1] in ".?" else f"{message}."
            ) from None

    def value(self, node: ast.expr) -> Any:
        with self.at(node):
            return self._value(node)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant():
                found = self.syntax.constant(node)
                return found if isinstance(found, str) else Known.single(found, self._text(node))
            case ast.Name():
                return self._name(node)
            case ast.List() | ast.Tuple():
                return list(map(self.value, node.elts))
            case ast.BinOp() if is_sum(node):
                (_, first), *others = terms(node)
                total = self.value(first)
                for partial, term in others:
                    with self.at(partial):
                        total = self._arithmetic(partial, total, self.value(term))
                return total
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                return self._arithmetic(node, self.value(node.left), self.value(node.right))
            case ast.UnaryOp():
                return self._unary(node)
            case ast.BoolOp():
                return self._logic(
                    node, isinstance(node.op, ast.And), [*map(self.value, node.values)]
                )
            case ast.Compare():
                return self._comparison(node)
            case ast.Subscript():
                return self._entry(node)
            case ast.Call(func=ast.Name() | ast.Attribute()):
                return self._call(node)
            case ast.Attribute():
                name = quoted(self.syntax.source(node))
                raise InputError(f"A function needs brackets, and a column is written {name}.")
        raise InputError("This is not something that a rule can say.")

    def _text(self, node: ast.expr) -> str:
        """The text of a known value, such that it can be an operand of anything."""
        text = self.syntax.source(node)
        compound = isinstance(node, ast.BinOp | ast.BoolOp | ast.Compare | ast.UnaryOp)
        return f"({text})" if compound or text.startswith("(") else text

    def _name(self, node: ast.Name) -> Cells | Known:
        word, dataset = self.syntax.word(node), self.dataset
        tables = [(dataset.table, False)]
        tables += [] if dataset.clusters is None else [(dataset.clusters, True)]
        found = [x for x in tables if caseless(word) in map(caseless, x[0].names)]
        if len(found) > 1:
            raise InputError(
                f"{word!r} is a column of both the points and the clusters. Rename one of them."
            )
        if found:
            table, by_cluster = found[0]
            return Cells(table, table.column(word, "the rule"), by_cluster, dataset.decimal)
        if word.casefold() in _CONSTANTS:
            return Known.single(_CONSTANTS[word.casefold()], word)
        headings = [name for table, _ in tables for name in table.names]
        raise InputError(f"There is no column {word!r}. {self._hint(word, headings)}")

    def _hint(self, word: str, headings: list[str]) -> str:
        if word.casefold() in FUNCTIONS:
            return f"For the measure, write {word.casefold()}()."
        if near := nearest(word, headings):
            return f"Did you mean {quoted(near[0])}?"
        starts = (x for x in headings if caseless(word) in caseless(x).split())
        if (longer := next(starts, None)) is not None:
            return f"Did you mean {quoted(longer)}?"
        hint = f"The columns are {listing(headings)}. Text goes in quotation marks, as in {word!r}."
        if self.dataset.clusters is None:
            hint += " The clusters' own columns come with --cluster-table or --cluster-sheet."
        return hint

    def _arithmetic(self, node: Any, left: Any, right: Any) -> Any:
        symbol, function = _ARITHMETIC[type(node.op)]
        if not (is_stated(left) or is_stated(right)):
            known = [operands.known_numbers(each) for each in (left, right)]
            return Known.of(lambda a, b: function(1.0 * a, 1.0 * b), known, self._text(node))
        first, second = operands.beside_measures(left, right)
        if symbol != "**":
            return sc.Measure.of(symbol, first, second)
        if not is_stated(first) or is_stated(second) or second != 2:
            raise InputError("The only power of a measure is 2. For others, use map.")
        return sc.Measure("square", (first,))

    def _unary(self, node: ast.UnaryOp) -> Any:
        operand = self.value(node.operand)
        if isinstance(node.op, ast.Not | ast.Invert):
            return operands.negated(operand, self._text(node))
        if isinstance(node.op, ast.UAdd):
            return operand
        if is_stated(operand):
            return sc.Measure("negative", (operand,))
        return Known.of(lambda x: -1.0 * x, [operands.known_numbers(operand)], self._text(node))

    def _logic(self, node: ast.expr, every: bool, values: list[Any]) -> Any:
        if any(map(is_stated, values)):
            if len(values) > PRINTED_OPERANDS:
                raise InputError(f"One level of logic takes at most {PRINTED_OPERANDS} conditions.")
            return (sc.AllOf if every else sc.AnyOf)(*map(as_condition, values))
        function = np.logical_and if every else np.logical_or
        truths = list(map(as_truths, values))
        return Known.of(lambda *arrays: reduce(function, arrays), truths, self._text(node))

    def _comparison(self, node: ast.Compare) -> Any:
        values = [self.value(each) for each in (node.left, *node.comparators)]
        symbols = [_COMPARISONS.get(type(each)) for each in node.ops]
        if symbols in (["<=", "<="], [">=", ">="]) and is_stated(values[1]):
            low, measure, high = values if symbols[0] == "<=" else values[::-1]
            return sc.Condition.of("between", *operands.beside_measures(measure, low, high))
        links = zip(node.ops, pairwise(values), strict=True)
        found = [self._compared(node, symbol, *sides) for symbol, sides in links]
        return found[0] if len(found) == 1 else self._logic(node, True, found)

    def _compared(self, node: ast.expr, sign: ast.cmpop, left: Any, right: Any) -> Any:
        if isinstance(sign, ast.In | ast.NotIn):
            if not isinstance(right, list) or not right:
                raise InputError("After 'in' comes a list, as in ['a', 'b'].")
            inner = ast.Eq() if isinstance(sign, ast.In) else ast.NotEq()
            found = [self._compared(node, inner, left, each) for each in right]
            return self._logic(node, isinstance(sign, ast.NotIn), found)
        symbol = _COMPARISONS[type(sign)]
        if is_stated(left):
            return sc.Condition.of(symbol, *operands.beside_measures(left, right))
        if is_stated(right):
            reverse = _REVERSED.get(symbol, symbol)
            return sc.Condition.of(reverse, *operands.beside_measures(right, left))
        if isinstance(left, list) or isinstance(right, list):
            raise InputError("To compare with a list, write 'in'.")
        return compared(symbol, left, right, self._text(node), self.checked)

    def _entry(self, node: ast.Subscript) -> Any:
        vector = self.value(node.value)
        if not is_stated(vector) or vector._axis is Axis.SINGLE:
            raise InputError("Only a measure for each cluster, or each point, has entries.")
        find = self.point if vector._axis is Axis.POINTS else self.cluster
        return vector[find(node.slice)]

    def _named(self, node: ast.expr) -> tuple[str, bool]:
        """A point's or a cluster's name or number, and whether it is in quotation marks."""
        if not isinstance(node, ast.Constant):
            name = self.syntax.source(node)[:40].strip("`")
            raise InputError(f"A name goes in quotation marks, as in {name!r}.")
        found = self.syntax.constant(node)
        return (found, True) if isinstance(found, str) else (self.syntax.source(node), False)

    def point(self, node: ast.expr) -> Any:
        with self.at(node):
            name, is_text = self._named(node)
            by_id = is_text and self.dataset.ids is not None
            return self.dataset.find_point(name, None if by_id else self.dataset.index_base)

    def cluster(self, node: ast.expr) -> int | str:
        with self.at(node):
            return self.dataset.find_cluster(self._named(node)[0])

    def _call(self, node: ast.Call) -> Any:
        name, arguments = self.syntax.called(node), list(node.args)
        if name not in FUNCTIONS:
            with self.at(node.func):
                written = [each.written for each in FUNCTIONS.values()]
                hint = hint_for(name, written, f"There are {', '.join(written)}.", str)
                raise InputError(f"There is no function {self.syntax.word(node.func)!r}. {hint}")
        if isinstance(node.func, ast.Attribute):
            arguments.insert(0, node.func.value)
        function, keywords = FUNCTIONS[name], {self.syntax.word(x): x.value for x in node.keywords}
        least, most = function.arguments
        if not least <= len(arguments) <= most or not keywords.keys() <= set(function.keywords):
            raise InputError(f"Write it as {function.usage}.")
        found = function.make(Call(self, arguments, keywords))
        return replace(found, text=self._text(node)) if isinstance(found, Known) else found

    def entries(self, kind: np.dtype | None) -> Any:
        """The whole text as an entry for each point: truth values, numbers, or else categories."""
        value = self.value(self.syntax.tree)
        if kind is None and isinstance(value, Cells):
            return value.categories()
        return (as_truths(value) if kind == np.bool_ else as_amounts(value)).array[:, 0].tolist()
