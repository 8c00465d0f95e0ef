"""Rules and an objective: as text in options and sheets, or as the library's types in TOML."""

from __future__ import annotations

import inspect
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import satclust as sc
from satclust import catalog
from satclust.cli.console import note
from satclust.cli.dataset import Dataset, Uses
from satclust.cli.goals import ORDER
from satclust.cli.graphs import edges_to_cut, neighbours
from satclust.cli.objectives import named_objective, parsed, with_sense
from satclust.cli.options import OBJECTIVES, Options
from satclust.cli.text.functions import BY_DISTANCES
from satclust.cli.text.reader import read_condition
from satclust.cli.text.syntax import Syntax, TextError
from satclust.errors import InputError
from satclust.files.graphs import is_graph_file
from satclust.files.numbers import read_floats
from satclust.files.rules import Listed, read_rules
from satclust.files.text import read_text

_COLUMN_KEYS = ("weights", "classes", "values", "where", "labels", "costs")
_SENSES = "minimize", "maximize"
_WITHOUT_DISTANCES = {"clusters", "cut", "moves", "penalty"}
_TYPES_BY_DISTANCES = re.compile(
    "diameter|radius|separation|inertia|medoid|ratio|diversity|silhouette", re.IGNORECASE
)
Entry = dict[str, Any]


@dataclass(frozen=True)
class Spec:
    """Tables as a spec file has them, each with its place for messages. A rule's text is parsed.

    Attributes
    ----------
    order
        The goals that are to come first.
    texts
        Every text that has been parsed, those of the options for the objective too.
    """

    options: Options
    entries: list[tuple[str, Entry]] = field(default_factory=list)
    goals: list[tuple[str, Entry]] = field(default_factory=list)
    allowances: list[Any] = field(default_factory=list)  # of outliers
    order: list[str] = field(default_factory=list)
    texts: list[Syntax] = field(default_factory=list)

    @classmethod
    def read(cls, options: Options) -> Spec:
        """Read ``--rule``, ``--rules`` and the files that ``--spec`` names."""
        spec = cls(options, allowances=[] if options.outliers is None else [options.outliers])
        spec.entries.extend(("--rule", {"rule": text}) for text in options.rule)
        if options.rules:
            listed = read_rules(options.rules, options.rules_sheet, options.encoding)
            if not listed:
                note(f"{options.rules}: found no rule.")
            spec._add_listed(listed)
        for path in options.spec:
            spec._add_file(path)
        for place, entry in spec.entries + spec.goals:
            for each in _nested(entry):
                spec._parse(each, place)
        given = [
            (options.minimize, "Minimize", "--minimize"),
            (options.maximize, "Maximize", "--maximize"),
        ]
        given += [(text, "", "--then") for text in options.then]
        given += [(text, "", "--between") for text in options.between or () if text not in ORDER]
        spec.texts.extend(
            filter(None, (parsed(text, *rest) for text, *rest in given if text is not None))
        )
        return spec

    def _add_listed(self, rules: Iterable[Listed]) -> None:
        """Rows that begin with "minimize" or "maximize" are objectives, in order of priority."""
        goals = []
        for place, text, weight in rules:
            value, sense = with_sense(text)
            if sense and weight is not None:
                raise InputError(f"{place}: an objective takes no weight. Multiply within it.")
            if sense:
                goals.append({sense.lower(): value, "place": place})
            else:
                soft = {} if weight is None else {"weight": weight}
                self.entries.append((place, {"rule": text} | soft))
        if goals:
            several = {"type": "Lexicographic", "objectives": goals}
            self.goals.append((goals[0]["place"], goals[0] if len(goals) == 1 else several))

    def _add_file(self, path: Path) -> None:
        with _at(path):
            tables = tomllib.loads(read_text(path, self.options.encoding)[0])
            entries, goal = tables.pop("constraint", []), tables.pop("objective", None)
            rules, order = _listed(tables.pop("rules", [])), _listed(tables.pop("order", []))
            self.allowances.extend([tables.pop("outliers")] if "outliers" in tables else [])
            if senses := {key: tables.pop(key) for key in _SENSES if key in tables}:
                self.goals.append((str(path), senses))
            listed = isinstance(entries, list) and all(isinstance(e, dict) for e in entries)
            if tables or not listed or not isinstance(goal, dict | None):
                text = "a spec holds only [[constraint]] tables, one [objective] and outliers"
                text += f", not {next(iter(tables))!r}" if tables else ""
                raise InputError(
                    f"{text}. Above the tables it may have rules, minimize, maximize and order."
                )
        self.order.extend(map(str, order))
        self.entries.extend((f"{path}, rule {n}", {"rule": x}) for n, x in enumerate(rules, 1))
        self.entries.extend((f"{path}, constraint {n}", e) for n, e in enumerate(entries, 1))
        if goal is not None:
            self.goals.append((f"{path}, objective", goal))

    def _parse(self, entry: Entry, place: str) -> None:
        keys = [key for key in ("rule", *_SENSES) if key in entry]
        if not keys:
            return
        key = keys[0]
        others = entry.keys() - {keys[0], "place", *(["weight"] if "rule" in entry else [])}
        if others or not isinstance(entry[key], str):
            raise InputError(
                f"{place}: {key} takes text, and stands alone or with a rule's weight."
            )
        place = entry.setdefault("place", place)
        if key == "rule":
            entry[key] = Syntax(entry[key], place)
        syntax = entry[key] if key == "rule" else parsed(entry[key], key.title(), place)
        self.texts.extend([syntax] if syntax else [])

    def mentions(self, word: str) -> bool:
        """Whether some text has a word where a column could stand."""
        return any(word in each.columns() for each in self.texts)

    def uses(self) -> Uses:
        """What the whole job wants of the points' table."""
        options = self.options
        mentioned = {word for each in self.texts for word in each.columns()}
        calls = {name for each in self.texts for name in each.calls()}
        tables = [each for _, entry in self.entries + self.goals for each in _nested(entry)]
        names = [options.minimize, options.maximize, *options.then, *(options.between or ())]
        names += [each.get(key) for each in tables for key in _SENSES]
        objectives = {with_sense(each)[0] for each in names if each}
        kinds = " ".join(str(each.get("type", "")) for each in tables)
        by_place = options.connected or "cut" in objectives or re.search("(?i)connected|cut", kinds)
        distances = (
            options.asks_for_distances
            or calls & BY_DISTANCES
            or objectives & set(OBJECTIVES) - _WITHOUT_DISTANCES
            or _TYPES_BY_DISTANCES.search(kinds)
            or (by_place and not (options.edges or is_graph_file(options.points)))
        )
        goal = options.about_people or bool(objectives - set(OBJECTIVES))
        reserved = options.reserved | dict.fromkeys(self._columns(tables), "weights")
        mentioned |= {options.lock} if options.lock else set()
        return Uses(reserved, mentioned, bool(distances), goal)

    @property
    def outliers(self) -> Any:
        """How many points may be left out, by the flag or a file."""
        if len(self.allowances) > 1:
            raise InputError("Give the number of outliers once: by --outliers, or in one --spec.")
        return next(iter(self.allowances), None)

    def _columns(self, entries: list[Entry]) -> list[str]:
        """The columns that hold something other than coordinates."""
        given = ((key, entry[key]) for entry in entries for key in _COLUMN_KEYS if key in entry)
        named = ((key, str(each)) for key, value in given for each in _listed(value))
        return [text.partition("=")[0].strip() if key == "where" else text for key, text in named]

    def constraints(self, dataset: Dataset) -> Iterator[sc.Constraint]:
        """A constraint for each ``[[constraint]]``, which is soft if it has a weight."""
        for place, entry in self.entries:
            with _at(place):
                hard = {key: value for key, value in entry.items() if key != "weight"}
                constraint = self._build(hard, sc.Constraint, dataset)
                count = self.options.clusters or dataset.data.n
                most = count if isinstance(count, int) else count[1]
                constraint.check(dataset.data, dataset.data.n_labels(most))
                yield sc.Soft(constraint, entry["weight"]) if "weight" in entry else constraint

    def objectives(self, dataset: Dataset) -> Iterator[sc.Objective]:
        """An objective for each ``[objective]``."""
        for place, goal in self.goals:
            with _at(place):
                yield self._build(goal, sc.Objective, dataset)

    def _build(self, entry: Entry, base: type, dataset: Dataset) -> Any:
        if base is sc.Constraint and "rule" in entry:
            return read_condition(entry["rule"], dataset)
        if base is sc.Objective and (key := next((x for x in _SENSES if x in entry), None)):
            return named_objective(entry[key], key.title(), entry["place"], self.options, dataset)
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
            path = Path(str(entry["graph"])) if "graph" in entry else None
            entry = entry | {"graph": None}
            ready["graph"] = (neighbours if kind is sc.Connected else edges_to_cut)(
                self.options, dataset, path
            )
        elif "values" in entry and "name" in known:
            entry = {"name": str(entry["values"])} | entry
        if unknown := entry.keys() - {"type", *known}:
            takes = ", ".join(known) or "nothing"
            raise InputError(f"{name} has no {min(unknown)!r}. It takes: {takes}.")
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
            case "cluster":
                return dataset.find_cluster(value) if isinstance(value, str) else value
            case "points":
                if len(listed) < 2:
                    raise InputError("points takes a list of two points or more.")
                return [dataset.point(name, self.options.index_base, key) for name in listed]
            case "constraint" | "constraints":
                if not all(isinstance(each, dict) for each in listed):
                    raise InputError(f"{key} takes tables, as in {{ type = 'MustLink', ... }}.")
                built = [self._build(each, sc.Constraint, dataset) for each in listed]
                if key == "constraints":
                    return built
                return built[0] if len(built) == 1 else sc.AllOf(*built)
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


def _nested(entry: Entry) -> Iterator[Entry]:
    """A table, and all those in it."""
    inner = [each for value in entry.values() for each in _listed(value) if isinstance(each, dict)]
    yield entry
    for each in inner:
        yield from _nested(each)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@contextmanager
def _at(place: str | Path) -> Iterator[None]:
    """Say where in the file an error stands."""
    try:
        yield
    except TextError:
        raise
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{place}: {error}") from None
