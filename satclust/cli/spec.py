"""A TOML file of constraints and an objective, with the names and arguments of the library."""

from __future__ import annotations

import inspect
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import satclust as sc
from satclust import catalog
from satclust.cli.dataset import Dataset
from satclust.cli.graphs import edges_to_cut, graph_of
from satclust.cli.options import Options
from satclust.errors import InputError
from satclust.files.numbers import read_floats
from satclust.files.text import read_text

_COLUMN_KEYS = ("weights", "classes", "values", "where", "labels", "costs")
Entry = dict[str, Any]


@dataclass(frozen=True)
class Spec:
    """The tables of the spec files, each with its place for messages."""

    options: Options
    entries: list[tuple[str, Entry]] = field(default_factory=list)
    goals: list[tuple[str, Entry]] = field(default_factory=list)
    allowances: list[Any] = field(default_factory=list)  # of outliers

    @classmethod
    def read(cls, options: Options) -> Spec:
        """Read the files that ``--spec`` names."""
        spec = cls(options, allowances=[] if options.outliers is None else [options.outliers])
        for path in options.spec:
            with _at(path):
                tables = tomllib.loads(read_text(path, options.encoding)[0])
                entries, goal = tables.pop("constraint", []), tables.pop("objective", None)
                spec.allowances.extend([tables.pop("outliers")] if "outliers" in tables else [])
                listed = isinstance(entries, list) and all(isinstance(e, dict) for e in entries)
                if tables or not listed or not isinstance(goal, dict | None):
                    text = "a spec holds only [[constraint]] tables, one [objective] and outliers"
                    if tables:
                        text += f", not {next(iter(tables))!r}"
                    raise InputError(text)
            spec.entries.extend((f"{path}, constraint {n}", e) for n, e in enumerate(entries, 1))
            if goal is not None:
                spec.goals.append((f"{path}, objective", goal))
        return spec

    @property
    def outliers(self) -> Any:
        """How many points may be left out, by the flag or a file."""
        if len(self.allowances) > 1:
            raise InputError("Give the number of outliers once: by --outliers, or in one --spec.")
        return next(iter(self.allowances), None)

    @property
    def columns(self) -> list[str]:
        """The columns that hold something other than coordinates."""
        entries = [entry for _, entry in self.entries + self.goals]
        for entry in entries:  # grows by the tables nested in each
            nested = (each for v in entry.values() for each in _listed(v))
            entries += [each for each in nested if isinstance(each, dict)]
        given = ((key, entry[key]) for entry in entries for key in _COLUMN_KEYS if key in entry)
        named = ((key, str(each)) for key, value in given for each in _listed(value))
        return [text.partition("=")[0].strip() if key == "where" else text for key, text in named]

    def constraints(self, dataset: Dataset) -> Iterator[sc.Constraint]:
        """A constraint for each ``[[constraint]]``, which is soft if it has a weight."""
        for place, entry in self.entries:
            with _at(place):
                hard = {key: value for key, value in entry.items() if key != "weight"}
                constraint = self._build(hard, sc.Constraint, dataset)
                constraint.check(dataset.data, dataset.data.n)
                yield sc.Soft(constraint, entry["weight"]) if "weight" in entry else constraint

    def objectives(self, dataset: Dataset) -> Iterator[sc.Objective]:
        """An objective for each ``[objective]``."""
        for place, goal in self.goals:
            with _at(place):
                yield self._build(goal, sc.Objective, dataset)

    def _build(self, entry: Entry, base: type, dataset: Dataset) -> Any:
        kind = catalog.find(str(entry.get("type")), base)
        if kind is None or kind is sc.Soft:
            kinds = ", ".join(name for name in catalog.names(base) if name != "Soft")
            raise InputError(f"type is {entry.get('type')!r}. Use one of: {kinds}.")
        name = kind.__name__
        known, ready = inspect.signature(kind).parameters, dict[str, Any]()
        if kind is sc.Quota and "where" in entry and "points" not in entry:
            entry = {"name": str(entry["where"])} | entry | {"points": None}
            ready["points"] = dataset.marked(str(entry.pop("where")), "where")
        elif kind is sc.Quota and isinstance(entry.get("points"), list):
            ready["points"] = [self._value("point", each, dataset) for each in entry["points"]]
        elif kind is sc.ClusterSize and "weights" in entry:
            column = dataset.table.column(str(entry["weights"]), "weights")
            entry = {"name": str(entry["weights"])} | entry
            ready["weights"] = dataset.weights(column, self.options.decimal, signed=True)
        elif (
            "graph" in known
            and not entry.keys() & {"dims", "metric"}
            and not isinstance(entry.get("graph"), list)
        ):
            path, entry = (
                Path(str(entry["graph"])) if "graph" in entry else None,
                entry | {"graph": None},
            )
            ready["graph"] = (graph_of if kind is sc.Connected else edges_to_cut)(
                self.options, dataset, path
            )
        elif "values" in entry and "name" in known:
            entry = {"name": str(entry["values"])} | entry
        for key in sorted(entry.keys() - {"type", *known}):
            raise InputError(f"{name} has no {key!r}. It takes: {', '.join(known) or 'nothing'}.")
        for key, parameter in known.items():
            if parameter.default is parameter.empty and key not in entry:
                raise InputError(f"{name} needs {key!r}.")
        arguments = {
            key: self._value(key, entry[key], dataset)
            for key in known
            if key in entry.keys() - ready
        }
        return catalog.build(kind, arguments | ready)

    def _value(self, key: str, value: Any, dataset: Dataset) -> Any:
        listed = _listed(value)
        match key:
            case "point":
                return dataset.point(value, self.options.index_base, key)
            case "points":
                if len(listed) < 2:
                    raise InputError("points takes a list of two points or more.")
                return [dataset.point(name, self.options.index_base, key) for name in listed]
            case "constraint" | "constraints":
                if not all(isinstance(each, dict) for each in listed):
                    raise InputError(f"{key} takes tables, as in {{ type = 'MustLink', ... }}.")
                built = [self._build(each, sc.Constraint, dataset) for each in listed]
                return (
                    built
                    if key == "constraints"
                    else sc.AllOf(*built)
                    if len(built) != 1
                    else built[0]
                )
            case "objectives":
                if not all(isinstance(each, dict) for each in listed):
                    raise InputError("objectives takes tables, as in { type = 'MinimizeInertia' }.")
                return [self._build(each, sc.Objective, dataset) for each in listed]
            case "labels":
                column = dataset.table.column(str(value), key)
                numbers = read_floats(dataset.table, [column], self.options.decimal)[:, 0]
                return [
                    int(each) if each % 1 == 0 else each for each in np.nan_to_num(numbers, nan=-1)
                ]
            case "costs":
                columns = (dataset.table.column(str(name), key) for name in listed)
                return np.transpose(
                    [dataset.weights(at, self.options.decimal, True) for at in columns]
                )
            case "must" | "cannot" | "pairs" | "graph":
                return [self._value("points", pair, dataset) for pair in listed]
            case "classes":
                cells = dataset.table.cells[:, dataset.table.column(str(value), key)]
                return [cell or None for cell in cells.tolist()]
            case "values":
                return dataset.values(dataset.table.column(str(value), key))
            case "weights":
                return dataset.weights(dataset.table.column(str(value), key), self.options.decimal)
            case "dims":
                table = dataset.table
                return [table.names[table.column(str(name), key)] for name in listed]
        return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@contextmanager
def _at(place: str | Path) -> Iterator[None]:
    """Say where in the file an error stands."""
    try:
        yield
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{place}: {error}") from None
