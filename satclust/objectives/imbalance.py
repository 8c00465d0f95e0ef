"""Clusters that are each like the whole."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from satclust.constraints.statement import Statement
from satclust.data.inputs import MAX_AMOUNT, listing, plain
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.expressions.node import Node
from satclust.expressions.operators import Sum
from satclust.measures.imbalance import Imbalance, features_of
from satclust.modelling.arguments import Column, Numbers, checked_numbers, heading, require_entries
from satclust.modelling.constraint import Part
from satclust.objectives.base import Objective
from satclust.rules.sizes import SizeMiss, SizeSpread


@dataclass(frozen=True, init=False, repr=False)
class MinimizeImbalance(Objective):
    """Makes every cluster like the whole. docs/objectives.md has the formula.

    Parameters
    ----------
    columns
        A data frame, a mapping from names to columns, or one column. Categories are matched by
        their proportions, and numbers by their mean and spread. Being blank is one more category.
    shares
        The relative size of each cluster, by default equal. Sizes follow these as far as the
        constraints allow, before any objective counts.
    weights
        How much each column counts, by default 1: a list, or a mapping from some of their names.
    """

    columns: tuple[Column, ...]
    shares: Numbers | None
    weights: tuple[float, ...]

    quantity, adds_up, sizes_lead = "imbalance", True, True

    def __init__(self, columns: Any, *, shares: Any = None, weights: Any = None) -> None:
        found = as_columns(columns)
        shares = as_shares(shares)
        vars(self).update(columns=found, shares=shares, weights=_weights(weights, found))
        vars(self).update(symmetric=shares is None)

    def __repr__(self) -> str:
        shown = [", ".join(map(repr, self.columns[:8]))]
        if len(self.columns) > 8:
            shown.append("...")
        if self.shares is not None:
            shown.append(f"shares={self.shares!r}")
        return f"MinimizeImbalance({', '.join(shown)})"

    def subparts(self) -> tuple[Part, ...]:
        return self.columns

    def mapped(self, change: Callable[[Any], Any]) -> Objective:
        columns = tuple(map(change, self.columns))
        if all(new is old for new, old in zip(columns, self.columns, strict=True)):
            return self
        return type(self)(columns, shares=self.shares, weights=self.weights)

    def reweighted(self, change: Callable[[tuple[float, ...]], Any]) -> Objective:
        return self  # its weights are by column

    def for_model(self, statement: Statement) -> Objective:
        data, most = statement.data, statement.counts[1]
        matched = self.mapped(lambda column: column.matched(data))
        bound = copy.copy(matched)
        vars(bound).update(vars(matched))  # with the node, which takes long to make
        if self.shares is not None:
            shares = self.shares.matched(data)
            require_entries(shares, len(shares.values), data, statement.n_labels)
            if (wanted := np.count_nonzero(shares.values)) > most:
                raise InputError(
                    f"shares is for {wanted:,} clusters, but only {most:,} may be open"
                )
            sizes: Node = SizeMiss.of_shares(statement.shape, shares.values)
            vars(bound).update(shares=shares)
        else:
            sizes = even_sizes(statement)
        vars(bound).update(sizes=sizes)
        return bound

    def _node(self, data: Data) -> Node:
        weighted = zip(self.columns, self.weights, strict=True)
        listed = [(repr(column), column.by_row(data), weight) for column, weight in weighted]
        return Sum(Imbalance(features_of(listed, data.n)))


def even_sizes(statement: Statement) -> Node:
    """How far the sizes are from even."""
    least, most = statement.counts
    if least == most:
        return SizeMiss.of_shares(statement.shape, 1 / most)
    return SizeSpread(statement.shape)


def as_columns(given: Any) -> tuple[Column, ...]:
    """Each column as numbers or as categories, with a name."""
    if isinstance(given, tuple) and given and all(isinstance(each, Column) for each in given):
        return given
    if isinstance(given, Mapping):
        named = list(given.items())
    elif hasattr(given, "columns"):
        if len(set(given.columns)) < len(given.columns):
            raise InputError(f"two of the columns {listing(list(given.columns))} have one name")
        named = [(name, given[name]) for name in given.columns]
    elif isinstance(given, str) or not hasattr(given, "__len__"):
        raise InputError(f"MinimizeImbalance takes a data frame, not {given!r}")
    elif isinstance(given, list) and given and all(map(heading, given)):
        named = [(each.name, each) for each in given]
    elif np.ndim(given) == 2:
        table = given if isinstance(given, np.ndarray) else np.array(given, object)
        named = [(f"column {at}", column) for at, column in enumerate(table.T)]
    else:
        named = [(heading(given) or "values", given)]
    if not named:
        raise InputError("MinimizeImbalance needs at least one column")
    return tuple(_column(str(name), values) for name, values in named)


def _column(name: str, given: Any) -> Column:
    owner, dtype = f"the column {name!r}", getattr(given, "dtype", None)
    kind = getattr(dtype, "kind", "")
    if kind in ("M", "m"):  # dates and durations count in days
        times = given.dt.tz_convert(None) if getattr(dtype, "tz", None) else given
        since = np.asarray(times) - (np.datetime64(0, "s") if kind == "M" else np.timedelta64(0))
        return Column.labelled(given, since / np.timedelta64(1, "D"), name, "values")
    if isinstance(dtype, np.dtype) and kind in "iuf":
        return Column.of_numbers(given, owner, name, blanks=True)
    column = Column.of_values(given, owner, name)
    present = {each: _as_number(each) for each in set(column.values) - {None}}
    others = {x for x, own in present.items() if isinstance(own, bool) or not isinstance(own, Real)}
    if len(others) == len(present) or str(dtype).lower().startswith("categor"):
        return column
    if others:
        row = next(row for row, each in enumerate(column.values) if each in others)
        raise InputError(
            f"{owner} has numbers, and also {column.values[row]!r} in row {row}; "
            "make that blank, or make the column one of categories with .astype('category')"
        )
    values = checked_numbers([present.get(each, np.nan) for each in column.values], owner, True)
    return Column.labelled(given, values, name, "values")


def _as_number(value: Any) -> Any:
    """A decimal as a float, and a date or a duration in days. Anything else is as it was."""
    if isinstance(value, datetime):
        value = (
            value.replace(tzinfo=None) - (value.utcoffset() or timedelta()) - datetime(1970, 1, 1)
        )
    elif isinstance(value, date):
        value = value - date(1970, 1, 1)
    if isinstance(value, timedelta):
        return value / timedelta(days=1)
    return float(value) if isinstance(value, Decimal) else value


def as_shares(given: Any) -> Numbers | None:
    """Relative sizes, as they were given."""
    if given is None or isinstance(given, Numbers):
        return given
    if not isinstance(given, Mapping) and np.ndim(given) != 1:
        raise InputError(f"shares takes a number for each cluster, not {given!r}")
    shares = Numbers.by_cluster(given, "shares")
    if not len(shares.values) or shares.values.min() < 0 or not shares.values.any():
        raise InputError(f"shares must be 0 or more, and not all 0, but are {shares!r}")
    return shares


def _weights(given: Any, columns: tuple[Column, ...]) -> tuple[float, ...]:
    names = [column.name for column in columns]
    if given is None:
        return (1.0,) * len(columns)
    if hasattr(given, "items"):
        by_name = {str(name): weight for name, weight in given.items()}
        if unknown := [name for name in by_name if name not in names]:
            raise InputError(
                f"weights has {listing(unknown)}, but the columns are {listing(names)}"
            )
        given = [by_name.get(name or "", 1) for name in names]
    if np.ndim(given) != 1 or len(given) != len(columns):
        raise InputError(f"weights takes a number for each of the {len(columns)} columns")
    for name, weight in zip(names, map(plain, given), strict=True):
        if not isinstance(weight, Real) or not 0 <= float(weight) < MAX_AMOUNT:
            raise InputError(f"the weight of {name!r} must be a number, 0 or more, not {weight!r}")
    return tuple(map(float, given))
