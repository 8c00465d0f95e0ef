"""The immutable facade: points, a number of clusters and constraints."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterable, Sequence
from os import PathLike
from typing import Any

from satclust.audit.cross_check import CrossCheck, cross_check
from satclust.audit.export import ModelCNF
from satclust.constraint_graph import ConstraintGraph
from satclust.constraints.base import Constraint, Violation, flatten, require_amount
from satclust.constraints.statement import Statement
from satclust.data.inputs import is_whole
from satclust.data.metrics import Metric
from satclust.data.paths import is_graph
from satclust.data.points import Data, Dims
from satclust.engine.search import Method
from satclust.errors import InputError
from satclust.objectives.base import Objective
from satclust.objectives.diameter import MinimizeDiameter
from satclust.objectives.fewest import AnyClustering
from satclust.repairs import Repair, find_repairs
from satclust.result import ParetoFront, Progress, Result
from satclust.sat.backend import Backend
from satclust.solving import Run, Settings, suited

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
        "precomputed", or a function of two rows. By default, "euclidean".
    ids
        A name for each point. Constraints then name points by id, and not by position.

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
    ) -> None:
        points = data if isinstance(data, Data) else Data(data, metric, ids)
        if points is data and (metric is not None or ids is not None):
            points = points.replace(metric, points.ids if ids is None else ids)
        counts = _counts(n_clusters, points.n)
        n_clusters = tuple(n_clusters) if isinstance(n_clusters, list) else n_clusters
        vars(self).update(data=points, n_clusters=n_clusters, counts=counts)
        vars(self).update(constraints=self._checked(constraints))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Model is immutable; with_constraints and replace make a new one")

    def __repr__(self) -> str:
        constraints = f"{len(self.constraints):,} constraint{'s' * (len(self.constraints) != 1)}"
        return f"<Model: {self.data.n:,} points, n_clusters={self.n_clusters}, {constraints}>"

    def _checked(self, constraints: Iterable[Constraint]) -> tuple[Constraint, ...]:
        listed = flatten(constraints if isinstance(constraints, Iterable) else [constraints])
        for constraint in listed:
            try:
                constraint.check(self.data, self.counts[1])
            except InputError as error:
                raise type(error)(f"{constraint!r}: {error}") from None
        return listed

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
        left = (each.without(self.data, constraints) for each in self.constraints)
        return self._with_checked(tuple(each for each in left if each is not None))

    def replace(self, **changes: Any) -> Model:
        """A new model with other `data`, `n_clusters`, `constraints`, `metric` or `ids`."""
        data = self.data
        own: dict[str, Any] = {"n_clusters": self.n_clusters, "constraints": self.constraints}
        if "data" in changes:
            new, ids = changes["data"], data.ids
            renamed = is_graph(new) and set(new) != set(ids or ())  # a graph names its own points
            own |= {"metric": data.metric, "ids": None if renamed else ids}
        elif "ids" in changes:
            data = data.replace(None, changes.pop("ids"))
        return Model(changes.pop("data", data), **own | changes)

    def violations(self, labels: Any) -> list[Violation]:
        """What `labels` breaks, from the definitions and with no solver.

        Broken soft constraints are listed too, with `hard` false.
        """
        return list(Statement.of(self).violations(self.data.labelling(labels)))

    def solve(
        self,
        objective: Objective | None = None,
        *,
        time_limit: float | None = 60,
        backend: str | Backend = "auto",
        epsilon: float = 0,
        random_state: Any = 0,
        n_jobs: int = 1,
        progress: Callable[[Progress], object] | None = None,
    ) -> Result:
        """Find labels that obey every hard constraint, or the few constraints that conflict.

        Parameters
        ----------
        objective
            What to optimise. With None, any valid clustering, made compact.
        time_limit
            Seconds, or None for no limit. The call returns within a second of it.
        backend
            "auto", "2sat", the name of a PySAT solver, or a `Backend`.
        epsilon
            Stop an exact search once the value is proved within a factor of `1 + epsilon`.
        random_state
            The same seed gives the same labels, unless the time limit cuts the search short.
        n_jobs
            joblib workers for restarts and independent parts. It does not change the result.
        progress
            Called with a `Progress` whenever the labels or the bound improve.
        """
        require_amount("epsilon", epsilon)
        if progress is not None and not callable(progress):
            raise InputError(f"progress must be a function, such as print, not {progress!r}")
        goal = AnyClustering() if objective is None else objective
        settings = Settings(time_limit, random_state, n_jobs, Method(backend))
        return Run(Statement.of(self), goal, settings, progress).solve(epsilon)

    def pareto_front(
        self,
        *,
        dims: Dims = None,
        metric: Metric | None = None,
        time_limit: float | None = 60,
        backend: str | Backend = "auto",
        random_state: Any = 0,
        n_jobs: int = 1,
        progress: Callable[[Progress], object] | None = None,
    ) -> ParetoFront:
        """Every best trade-off between a small diameter and a large separation.

        It needs two clusters or more. The arguments are those of `solve` and of the objectives.
        """
        goal = MinimizeDiameter(dims=dims, metric=metric)
        settings = Settings(time_limit, random_state, n_jobs, Method(backend))
        return Run(suited(Statement.of(self), goal, 2), goal, settings, progress).front(goal)

    def cross_check(
        self,
        objective: Objective | None = None,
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
        goal = AnyClustering() if objective is None else objective
        settings = Settings(time_limit, random_state, n_jobs)
        return cross_check(Statement.of(self), goal, backends, settings, dimacs)

    def repairs(self, *, time_limit: float | None = 60, random_state: Any = 0) -> list[Repair]:
        """Ways to make an infeasible model feasible, each with the repaired model.

        These are the fewest constraints to drop, the smallest number of clusters that works, and
        the nearest distance limits that work, as far as time allows. A feasible model has none.
        """
        return find_repairs(self, time_limit, random_state)

    def to_cnf(self) -> ModelCNF:
        """The whole model in the papers' plain encoding, with a clause for every pair."""
        return ModelCNF(Statement.of(self))

    def graph(self, *, time_limit: float | None = 60) -> ConstraintGraph:
        """The hard must-links and cannot-links as a graph, and the links that the model entails."""
        return ConstraintGraph(Statement.of(self), time_limit)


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
