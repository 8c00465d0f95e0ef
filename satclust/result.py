"""What a search returns. These are plain frozen values."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from satclust.data.cluster_names import named_labels
from satclust.data.inputs import plain
from satclust.data.labelled import names_of
from satclust.data.paths import is_graph
from satclust.errors import InputError, counted
from satclust.methods.base import MethodRun
from satclust.modelling.constraint import Constraint
from satclust.native import totals
from satclust.objectives.base import Objective
from satclust.templating import aligned, fragment

VALID = "Valid: the labels obey every hard constraint."
_PRINTED = 12, 8  # the clusters and the measures that a result prints


class Status(enum.Enum):
    """How much has been proved."""

    OPTIMAL = "optimal"  #: valid labels, proved best: `value == bound`
    FEASIBLE = "feasible"  #: valid labels; `bound` is what is proved about the optimum, if anything
    INFEASIBLE = "infeasible"  #: proved impossible; `conflict` says why
    UNKNOWN = "unknown"  #: time ran out with neither labels nor a proof


class LazyList(Sequence[Any]):
    """A list that is made on first use. A million objects cannot be made within a deadline."""

    def __init__(self, make: Callable[[], list[Any]]) -> None:
        self._make = make

    @cached_property
    def _items(self) -> list[Any]:
        return self._make()

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._items == list(other)

    def __repr__(self) -> str:
        return repr(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._items,)


@dataclass(frozen=True)
class Stats:
    """What a search did.

    Attributes
    ----------
    backend
        The SAT solver that did the work, or that stood ready if heuristics settled everything.
    sat_calls
        How often it was called.
    threshold_tests
        Questions of the form "are there labels at least this good?".
    working_set
        The points whose distances were solved exactly.
    timed_out
        Whether the time limit cut any part of the search short.
    methods
        Those that ran, each with its `goal`, `name`, `seconds`, `gain` and `bound_gain`.
    """

    backend: str
    seconds: float
    sat_calls: int
    threshold_tests: int
    working_set: int
    timed_out: bool
    methods: tuple[MethodRun, ...] = ()


class Step(NamedTuple):
    """A method, what it is run for, and why it suits."""

    goal: str
    name: str
    reason: str


class Plan(tuple[Step, ...]):
    """The report of `Model.plan`: its steps, in order. It prints as a list by goal."""

    def __str__(self) -> str:
        lines = []
        for goal, steps in groupby(self, key=lambda step: step.goal):
            lines += [f"{goal}:", *(f"  {step.name}: {step.reason}" for step in steps)]
        return "\n".join(lines)


@dataclass(frozen=True)
class Progress:
    """The state of a running search. `labels` is valid, or None until some are found."""

    seconds: float
    labels: np.ndarray | None
    value: float | None
    bound: float | None
    penalty: float | None = None


@dataclass(frozen=True)
class Conflict:
    """Constraints that cannot hold together. It prints as an explanation.

    Attributes
    ----------
    constraints
        Ordinary constraints that are infeasible in the same model.
    minimal
        True once it is shown that dropping any one of them leaves the rest feasible.
    together, apart
        The pairs of points that the explanation says must be joined, and split.
    rules, reasons
        The explanation in words alone: what the constraints ask, and why that cannot be.
    """

    constraints: list[Constraint]
    minimal: bool
    explanation: str
    together: tuple[tuple[Hashable, Hashable], ...] = ()
    apart: tuple[tuple[Hashable, Hashable], ...] = ()
    rules: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.explanation

    def _repr_html_(self) -> str:
        return fragment(self)


@dataclass(frozen=True, eq=False)
class Certificate:
    """What forces an optimum. `satclust.verify` checks it.

    Attributes
    ----------
    points
        Points that allow no better value even on their own; None for the whole model.
    constraints
        The constraints that they need for that.
    tree
        For separation, a minimum spanning tree as pairs of rows.
    """

    points: tuple[Hashable, ...] | None = None
    constraints: tuple[Constraint, ...] = ()
    tree: np.ndarray | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of `Model.solve`. It prints as a summary.

    Attributes
    ----------
    labels
        A read-only array of cluster numbers by row, checked against every hard constraint, with -1
        for an outlier. None if the status is `INFEASIBLE` or `UNKNOWN`.
    value, bound
        The objective's value for `labels`, and the best that any labels could reach. Each is
        None where there is none, or where time ran out before it was known.
    broken, penalty, penalty_bound
        The soft constraints given up, their weight, and the least that any labels could break.
    centres
        For each non-empty cluster, its point at the centre, if the objective has such points.
    values
        The value of each objective in a sum, a `Lexicographic` or a front; or else just `value`.
    ids, cluster_names
        Those of the model.
    overview, outcomes
        The main part of the cluster table, as headings and rows of text; and a sentence for each
        measure by point, on who has what.
    notes
        Sentences on what the model took for granted, such as neighbours that are far apart.
    diameter, separation
        Set on the points of the default Pareto front.
    """

    status: Status
    stats: Stats
    labels: np.ndarray | None = None
    value: float | None = None
    bound: float | None = None
    conflict: Conflict | None = None
    broken: Sequence[Constraint] = field(default_factory=list)
    penalty: float | None = None
    penalty_bound: float | None = None
    certificate: Certificate | None = None
    objective: Objective | None = None
    diameter: float | None = None
    separation: float | None = None
    centres: dict[int, Hashable] | None = None
    values: tuple[float, ...] | None = None
    ids: tuple[Hashable, ...] | None = None
    notes: tuple[str, ...] = ()
    cluster_names: tuple[str, ...] | None = None
    overview: Sequence[tuple[str, ...]] = ()
    outcomes: Sequence[str] = ()

    def onto(self, target: Any, name: str = "cluster") -> Any:
        """A copy of a networkx graph or a data frame, with the labels as an attribute or a column.

        Nodes name points. A frame's rows are matched by index if that holds the model's ids, and
        by position if it does not, or is the default one. Clusters that have names go by those.
        """
        if self.labels is None:
            raise InputError(f"a result that is {self.status.name} has no labels")
        labels = named_labels(self.cluster_names, self.labels)
        by_name = dict(zip(self.ids or range(len(labels)), labels.tolist(), strict=True))
        if is_graph(target):
            graph = target.copy()
            for node, attributes in graph.nodes(data=True):
                if node not in by_name:
                    raise InputError(f"the node {node!r} is no point of the model")
                attributes[name] = by_name[node]
            return graph
        names = list(map(plain, getattr(target, "index", ())))
        numbered = names_of(target) is None and len(target) == len(self.labels)
        if self.ids and names and not numbered and all(each in by_name for each in names):
            return target.assign(**{name: [by_name[each] for each in names]})
        if len(target) != len(self.labels):
            raise InputError(f"the frame has {len(target):,} rows for {len(self.labels):,} points")
        add = getattr(target, "assign", None) or target.with_columns
        return add(**{name: labels})

    @property
    def sizes(self) -> dict[int, int]:
        """The number of points in each non-empty cluster."""
        counts = () if self.labels is None else totals(self.labels).tolist()
        return {cluster: count for cluster, count in enumerate(counts) if count}

    @property
    def n_outliers(self) -> int:
        """The number of points that are in no cluster."""
        return 0 if self.labels is None else int(np.count_nonzero(self.labels < 0))

    @property
    def headline(self) -> str:
        """The status, value and bound in one sentence."""
        if self.labels is None:
            impossible = self.status is Status.INFEASIBLE
            return "Impossible." if impossible else "Time ran out with neither labels nor a proof."
        if self.objective is None or self.value is None:
            return VALID
        value = f"{self.objective.quantity} {self.value:.7g}"
        if self.status is Status.OPTIMAL:
            return f"Optimal: {value}, and nothing better exists."
        if self.bound is None:
            return f"Valid: {value}, not proved best."
        if self.bound == self.value and len(self.values or ()) > 1:
            return f"Valid: {value}, which is the best; what ranks below it is not proved best."
        side = "least" if self.objective.sign > 0 else "most"
        return f"Valid: {value}; the optimum is at {side} {self.bound:.7g}."

    @property
    def summary(self) -> str:
        """All that it prints, but for the table."""
        lines, sizes = [self.headline], [f"{size:,}" for size in self.sizes.values()]
        if self.conflict:
            lines = [f"{self.headline} {self.conflict}"]
        if sizes:
            shown = ", ".join(sizes[:12])
            if len(sizes) > 12:
                shown += " and so on"
            lines.append(f"{counted(len(sizes), 'cluster')} of size {shown}.")
        if self.values and (parts := getattr(self.objective, "objectives", ())):
            named = (f"{each.quantity} {v:.7g}" for each, v in zip(parts, self.values, strict=True))
            lines.append(f"By objective: {', '.join(named)}.")
        if count := self.n_outliers:
            lines.append(f"{counted(count, 'outlier')}, labelled -1.")
        if self.broken:
            proved = self.penalty == self.penalty_bound
            lines.append(
                f"Soft constraints given up: {len(self.broken):,}, of weight {self.penalty:.7g} "
                + (
                    "(the least possible)."
                    if proved
                    else f"(at least {self.penalty_bound:.7g} must go)."
                )
            )
        return "\n".join([*lines, *self.outcomes, *self.notes])

    def __str__(self) -> str:
        rows, columns = _PRINTED
        if not self.overview:
            return self.summary
        lines = [self.summary, aligned([row[: columns + 1] for row in self.overview[: rows + 1]])]
        more = {
            "cluster": len(self.overview) - 1 - rows,
            "column": len(self.overview[0]) - 1 - columns,
        }
        if left := [counted(count, f"more {noun}") for noun, count in more.items() if count > 0]:
            lines.append(f"The cluster table has {' and '.join(left)}.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Result {self.status.name}: value={self.value}, bound={self.bound}>"

    def _repr_html_(self) -> str:
        return fragment(self)


@dataclass(frozen=True)
class ParetoFront(Sequence[Result]):
    """The best trade-offs between two objectives, from the best value of the first to the worst.

    Attributes
    ----------
    complete
        Whether they are proved to be the whole front. If not, those that are `OPTIMAL` are on it,
        and the others are the best that were found.
    conflict
        Why the front is empty, if the model is infeasible.
    """

    results: tuple[Result, ...]
    complete: bool
    conflict: Conflict | None
    objectives: tuple[Objective, Objective]

    @property
    def table(self) -> list[tuple[str, ...]]:
        """A heading, and then both values and the number of clusters of each trade-off."""
        rows = ((*(f"{v:.7g}" for v in r.values or ()), str(len(r.sizes))) for r in self)
        return [(*(each.quantity for each in self.objectives), "clusters"), *rows]

    @property
    def caveat(self) -> str:
        """A sentence, if the front is not complete."""
        if self.complete:
            return ""
        if all(each.status is Status.OPTIMAL for each in self):
            return "Time ran out before the front was complete."
        return "These are the best trade-offs that were found; there may be better ones."

    def __getitem__(self, index: Any) -> Any:
        return self.results[index]

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __str__(self) -> str:
        widths = [max(map(len, column)) + 2 for column in zip(*self.table, strict=True)]
        lines = ["".join(map(str.rjust, row, widths)) for row in self.table]
        if not self.complete:
            lines.append(self.caveat)
        return str(self.conflict) if self.conflict else "\n".join(lines)

    def _repr_html_(self) -> str:
        return fragment(self)
