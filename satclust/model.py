"""The immutable facade: points, a number of clusters and constraints."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from satclust.audit.cross_check import CrossCheck, cross_check
from satclust.audit.export import ModelCNF
from satclust.constraint_graph import ConstraintGraph
from satclust.constraints.soft import Soft
from satclust.constraints.statement import Statement
from satclust.data.inputs import is_whole
from satclust.data.metrics import Metric
from satclust.data.paths import is_graph
from satclust.data.points import Data, Dims
from satclust.diagnose.questions import Entailment, entails, list_solutions
from satclust.engine.workspace import Deciding
from satclust.errors import InputError, counted
from satclust.exact.backend import Backend
from satclust.methods.base import Method
from satclust.modelling.constraint import Constraint, Violation, flatten, require_amount
from satclust.modelling.expression import Vector
from satclust.modelling.logic import conjunction
from satclust.objectives.base import Objective, as_objective
from satclust.objectives.clusters import AnyClustering
from satclust.objectives.combined import Lexicographic
from satclust.objectives.distances import MinimizeDiameter
from satclust.repairs import Change, find_repairs
from satclust.result import ParetoFront, Plan, Progress, Result
from satclust.solving import Run, Settings, TimeLimit, suited
from satclust.tabulation.tables import Tables
from satclust.why_not import WhyNot, why_not

Goal = Objective | Callable[[np.ndarray], float] | None
Count = int | tuple[int, int | None] | None


class Model:
    """A clustering problem. It never changes: `with_constraints` and its like make new ones.

    Parameters
    ----------
    data
        An array or a data frame with a row per point. With `metric="precomputed"`, a square or
        condensed distance matrix, or a sparse one whose absent pairs are infinitely far apart.
        Or a networkx graph, whose nodes are the ids and whose shortest paths are the distances.
        Or an integer, for that many points with no geometry.
    n_clusters
        An exact number of non-empty clusters, a range `(least, most)`, or None for any number.
    constraints
        What the clustering must obey.
    metric
        A SciPy metric's name, "haversine" (latitude and longitude in degrees; kilometres),
        "haversine_m", "haversine_ft", "precomputed", or a function of two rows. By default,
        "euclidean".
    ids
        A name for each point. Constraints then name points by id, and not by position.
    outliers
        How many points may be left out of every cluster, with the label -1. By default, none.
    cluster_names
        Text for each cluster, which may stand wherever its number does. `n_clusters` still counts
        the non-empty ones, so 10 with 45 names opens any ten.

    Examples
    --------
    >>> import satclust as sc
    >>> model = sc.Model([0, 1, 10, 12], 2, [sc.MustLink(1, 2)])
    >>> result = model.solve(sc.MinimizeDiameter())
    >>> result.status.name, result.labels.tolist(), result.value
    ('OPTIMAL', [0, 0, 0, 1], 10.0)
    """

    data: Data
    n_clusters: Count
    constraints: tuple[Constraint, ...]
    #: The least and the most non-empty clusters.
    counts: tuple[int, int]

    def __init__(
        self,
        data: Any,
        n_clusters: Count,
        constraints: Iterable[Constraint] = (),
        *,
        metric: Metric | None = None,
        ids: Iterable[Hashable] | None = None,
        outliers: int | None = None,
        cluster_names: Iterable[str] | None = None,
    ) -> None:
        points = data if isinstance(data, Data) else Data(data, metric, ids)
        if points is data and (metric is not None or ids is not None):
            points = points.replace(metric, points.ids if ids is None else ids)
        points = points if outliers is None else points.with_outliers(outliers)
        points = points if cluster_names is None else points.with_cluster_names(cluster_names)
        counts = _counts(n_clusters, points.n)
        if counts[0] > (named := points.n_labels(counts[1])):
            raise InputError(
                f"n_clusters={n_clusters} asks for more than the {named} named clusters"
            )
        counts = counts[0], min(counts[1], named)
        n_clusters = tuple(n_clusters) if isinstance(n_clusters, list) else n_clusters
        vars(self).update(data=points, n_clusters=n_clusters, counts=counts)
        vars(self).update(constraints=self._checked(constraints))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Model is immutable; with_constraints and replace make a new one")

    @property
    def outliers(self) -> int:
        """How many points may be left out."""
        return self.data.outliers

    @property
    def cluster_names(self) -> tuple[str, ...] | None:
        """The name of each cluster, by its label."""
        return self.data.cluster_names

    @property
    def n_labels(self) -> int:
        """Labels are below this."""
        return self.data.n_labels(self.counts[1])

    def __repr__(self) -> str:
        constraints = counted(len(self.constraints), "constraint")
        outliers = f", outliers={self.outliers}" if self.outliers else ""
        size = f"{self.data.n:,} points, n_clusters={self.n_clusters}{outliers}"
        return f"<Model: {size}, {constraints}>"

    def _checked(self, constraints: Iterable[Constraint]) -> tuple[Constraint, ...]:
        several = isinstance(constraints, Iterable) and not isinstance(constraints, Vector)
        listed = flatten(constraints if several else [constraints])
        checked = []
        for constraint in listed:
            try:
                checked.append(constraint.matched(self.data))
                checked[-1].check(self.data, self.n_labels)
            except InputError as error:
                raise type(error)(f"{constraint!r}: {error}") from None
        return tuple(checked)

    def with_constraints(self, *constraints: Constraint) -> Model:
        """A new model with these constraints as well."""
        return self._with_checked(self.constraints + self._checked(constraints))

    def _with_checked(self, constraints: tuple[Constraint, ...]) -> Model:
        """A new model with just these constraints, which are known to suit its points."""
        other = copy.copy(self)
        vars(other).update(constraints=constraints)
        return other

    def without_constraints(self, *constraints: Constraint) -> Model:
        """A new model without these constraints. A link is also taken out of any `Links`."""
        dropped = [each.matched(self.data) for each in flatten(constraints)]
        left = (each.without(self.data, dropped) for each in self.constraints)
        return self._with_checked(tuple(each for each in left if each is not None))

    def replace(self, **changes: Any) -> Model:
        """A new model in which some of the arguments of `Model` differ."""
        data = self.data
        own: dict[str, Any] = {"n_clusters": self.n_clusters, "constraints": self.constraints}
        if "cluster_names" in changes:
            data = data.with_cluster_names(changes.pop("cluster_names"))
        if "data" in changes:
            new, ids = changes["data"], data.ids
            renamed = is_graph(new) and set(new) != set(ids or ())  # a graph names its own points
            own |= {
                "metric": data.metric,
                "ids": None if renamed else ids,
                "outliers": data.outliers,
                "cluster_names": data.cluster_names,
            }
        elif "ids" in changes:
            data = data.replace(None, changes.pop("ids"))
        return Model(changes.pop("data", data), **own | changes)

    def violations(self, labels: Any) -> list[Violation]:
        """What `labels` breaks, from the definitions and with no solver.

        Broken soft constraints are listed too, with `hard` false.
        """
        return list(Statement.of(self).violations(self.data.labelling(labels)))

    def cluster_table(self, labels: Any, objective: Goal = None) -> Any:
        """A data frame by cluster, of each measure that the model uses, beside its limits.

        `labels` may be a `Result`. The measures of its objective, or of `objective`, are there too.
        """
        return self._tables(labels, objective).cluster_frame()

    def point_table(self, labels: Any, objective: Goal = None) -> Any:
        """The same by point: its cluster, and such measures as wishes met and rank received."""
        return self._tables(labels, objective).point_frame()

    def _tables(self, labels: Any, objective: Goal = None) -> Tables:
        goal, numbers = self._goal_of(labels, objective), self._labels_of(labels)
        if numbers.max() >= self.data.n_labels(numbers.max() + 1):
            raise InputError(f"there is a label {numbers.max()}, but {self.n_labels} are named")
        return Tables(Statement.of(self), goal, numbers)

    def _labels_of(self, given: Any) -> np.ndarray:
        if isinstance(given, Result) and given.labels is None:
            raise InputError(f"a result that is {given.status.name} has no labels")
        return self.data.labelling(given)

    def _goal_of(self, labels: Any, objective: Goal) -> Objective:
        if objective is None and isinstance(labels, Result):
            objective = labels.objective
        return AnyClustering() if objective is None else as_objective(objective)

    def why_not(
        self,
        wish: Constraint,
        result: Any,
        objective: Goal = None,
        *,
        time_limit: TimeLimit = "auto",
        random_state: Any = 0,
    ) -> WhyNot:
        """Why a result breaks some constraint: the rules that forbid it, or the price of it.

        The price is the fewest points to move, and what then gets worse for whom. `result` may be
        any valid labels. The `objective` is by default that of the result.
        """
        wishes = [x.constraint if isinstance(x, Soft) else x for x in self._checked([wish])]
        settings = Settings.of(time_limit, random_state)
        labels, goal = self._labels_of(result), self._goal_of(result, objective)
        return why_not(Statement.of(self), conjunction(wishes), labels, goal, settings)

    def solve(
        self,
        objective: Goal = None,
        *,
        start: Any = None,
        time_limit: TimeLimit = "auto",
        backend: str | Backend = "auto",
        epsilon: float = 0,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Callable[[Progress], object] | None = None,
        methods: Sequence[Method] = (),
    ) -> Result:
        """Find labels that obey every hard constraint, or the few constraints that conflict.

        Parameters
        ----------
        objective
            What to optimise, or a function of the labels to minimise. With None, any valid
            clustering, made compact.
        start
            Labels, or a `Result`. If they are valid the answer is no worse, and otherwise they are
            a hint. Its clusters keep their numbers as far as they can.
        time_limit
            Seconds, or None for no limit. The call returns within a second of it. "auto" is 60 at
            most, and ends a search that cannot be proved as soon as its gains have become small.
        backend
            "auto", "2sat", "cp-sat", the name of a PySAT solver, or a `Backend`.
        epsilon
            Stop an exact search once the value is proved within a factor of `1 + epsilon`.
        random_state
            The same seed gives the same labels, unless the time limit cuts the search short.
        n_jobs
            joblib workers for annealing, restarts and independent parts; by default all cores,
            unless the model has your own constraint types or metrics. It changes no result.
        progress
            Called with a `Progress` whenever the labels or the bound improve.
        methods
            Your own, which run before the built-in ones in each round.
        """
        require_amount("epsilon", epsilon)
        if progress is not None and not callable(progress):
            raise InputError(f"progress must be a function, such as print, not {progress!r}")
        goal = AnyClustering() if objective is None else as_objective(objective)
        settings = Settings.of(time_limit, random_state, n_jobs, Deciding(backend), methods)
        labels = None if start is None else self.starting_labels(start)
        return Run(Statement.of(self), goal, settings, progress).solve(epsilon, labels)

    def plan(
        self,
        objective: Goal = None,
        *,
        backend: str | Backend = "auto",
        methods: Sequence[Method] = (),
    ) -> Plan:
        """The methods that `solve` would use, and why. It solves nothing."""
        goal = AnyClustering() if objective is None else as_objective(objective)
        run = Run(Statement.of(self), goal, Settings(deciding=Deciding(backend), methods=methods))
        with run.search:
            return run.plan()

    def starting_labels(self, labels: Any) -> np.ndarray:
        """A `Result`, or labels of any kind, as cluster numbers with -1 for none."""
        if isinstance(labels, Result) and labels.labels is None:
            raise InputError(f"a result that is {labels.status.name} has no labels to start from")
        return self.data.rough_labelling(labels, self.n_labels)

    def solutions(
        self, limit: int | None = None, *, time_limit: float | None = 60
    ) -> Iterator[np.ndarray]:
        """All the labellings that obey the hard constraints, or the first `limit` of them.

        Each partition comes once, unless a constraint names a cluster. Only the time spent in the
        iterator counts towards `time_limit`.

        Raises
        ------
        TimeoutError
            If time runs out, so that this never looks like the end.
        """
        if limit is not None and not (is_whole(limit) and limit >= 0):
            raise InputError(f"limit must be a whole number, 0 or more, not {limit!r}")
        return list_solutions(Statement.of(self), limit, _seconds(time_limit))

    def entails(self, constraint: Constraint, *, time_limit: float | None = 60) -> Entailment:
        """Whether every valid labelling obeys a constraint, with a reason or a counterexample."""
        checked = conjunction(self._checked([constraint]))
        return entails(Statement.of(self), checked, _seconds(time_limit))

    def pareto_front(
        self,
        first: Goal = None,
        second: Goal = None,
        *,
        dims: Dims = None,
        metric: Metric | None = None,
        time_limit: float | None = 60,
        backend: str | Backend = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Callable[[Progress], object] | None = None,
    ) -> ParetoFront:
        """The best trade-offs between two objectives of any kind. Each result has both `values`.

        By default they are a small diameter and a large separation, on `dims` and under `metric`,
        which needs two clusters or more. The other arguments are those of `solve`.
        """
        settings = Settings(time_limit, random_state, n_jobs, Deciding(backend))
        statement = Statement.of(self)
        if first is None and second is None:
            goal = MinimizeDiameter(dims=dims, metric=metric)
            return Run(suited(statement, goal, 2), goal, settings, progress).staircase(goal)
        if first is None or second is None or dims is not None or metric is not None:
            raise InputError("pareto_front takes two objectives, each with its own dims and metric")
        both = Lexicographic(first, second)
        if len(both.objectives) > 2:
            raise InputError("pareto_front takes two objectives, and a Lexicographic is several")
        return Run(statement, both, settings, progress).trade_offs(*both.objectives)

    def cross_check(
        self,
        objective: Goal = None,
        backends: Sequence[str | Backend] | None = None,
        *,
        time_limit: float | None = 60,
        random_state: Any = 0,
        n_jobs: int = 1,
        dimacs: str | PathLike[str] | None = None,
    ) -> CrossCheck:
        """Solve with several backends, and on small models the plain encoding too, and compare.

        The runs share `time_limit`. If they disagree, a formula that reproduces the disagreement
        is written to the path `dimacs`, or else to a temporary file.
        """
        goal = AnyClustering() if objective is None else as_objective(objective)
        settings = Settings(time_limit, random_state, n_jobs)
        return cross_check(Statement.of(self), goal, backends, settings, dimacs)

    def repairs(
        self, objective: Goal = None, *, time_limit: float | None = 60, random_state: Any = 0
    ) -> list[Repair]:
        """Ways to make an infeasible model feasible, each with the repaired model.

        These are the fewest constraints to drop, the smallest number of clusters that works, and
        the nearest limits that work, as far as time allows. A feasible model has none. The
        `objective` matters only if its costs bar some clusters, which no repair changes.
        """
        statement = suited(Statement.of(self), self._goal_of(None, objective))
        found = find_repairs(statement, Settings(time_limit, random_state))
        return [self._repair(change) for change in found]

    def _repair(self, change: Change) -> Repair:
        if change.added:
            (old,), (new,) = change.dropped, change.added
            model = self.replace(constraints=[new if x == old else x for x in self.constraints])
        else:
            model = self.without_constraints(*change.dropped).replace(**change.arguments)
        changed = change.dropped, change.added
        return Repair(change.kind, change.description, model, change.minimal, *changed)

    def to_cnf(self) -> ModelCNF:
        """The whole model in the papers' plain encoding, with a clause for every pair."""
        return ModelCNF(Statement.of(self))

    def graph(self, *, time_limit: float | None = 60) -> ConstraintGraph:
        """The hard must-links and cannot-links as a graph, and the links that the model entails."""
        return ConstraintGraph(Statement.of(self), time_limit)


@dataclass(frozen=True)
class Repair:
    """One way out of an infeasible model. It prints as a sentence.

    Attributes
    ----------
    kind
        "drop", "n_clusters", "outliers" or "limit".
    model
        The repaired model, which is feasible.
    minimal
        Whether no smaller change of this kind works. False if time ran out before that was shown.
    dropped, added
        The constraints that `model` has lost, and gained.
    """

    kind: str
    description: str
    model: Model
    minimal: bool
    dropped: tuple[Constraint, ...] = ()
    added: tuple[Constraint, ...] = ()

    def __str__(self) -> str:
        return self.description + ("." if self.minimal else " (a smaller change may do).")


def _seconds(time_limit: float | None) -> float | None:
    return Settings(time_limit).time_limit


def _counts(n_clusters: Any, n: int) -> tuple[int, int]:
    if n_clusters is None:
        return 1, n
    ends = n_clusters if isinstance(n_clusters, tuple | list) else (n_clusters, n_clusters)
    if len(ends) == 2 and is_whole(ends[0]) and ends[1] is None:
        ends = (ends[0], max(n, ends[0]))
    if len(ends) != 2 or not all(map(is_whole, ends)) or not 1 <= ends[0] <= ends[1]:
        raise InputError(
            f"n_clusters must be a whole number from 1, a range (least, most) or None, "
            f"not {n_clusters!r}"
        )
    if ends[0] > n:
        raise InputError(f"n_clusters={n_clusters} asks for more clusters than the {n} points")
    return int(ends[0]), min(int(ends[1]), n)
