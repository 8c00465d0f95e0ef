"""From a command's options to the model, objective and labels that they describe."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

import satclust as sc
from satclust import catalog, thresholds
from satclust.cli.console import warn
from satclust.cli.constraints import from_flags
from satclust.cli.dataset import Dataset, read_dataset, table_format
from satclust.cli.graphs import edges_to_cut
from satclust.cli.options import Options
from satclust.cli.spec import Spec
from satclust.data.metrics import GLOBE_UNITS
from satclust.errors import InputError
from satclust.files.labels import read_labels
from satclust.files.table import Format

# The metrics that inertia measures by. Under any other it would ignore the user's choice.
_SQUARED = {
    *("euclidean", "sqeuclidean", "seuclidean", "mahalanobis"),
    *("cosine", "correlation", *GLOBE_UNITS),
}


@dataclass(frozen=True, eq=False)
class Job:
    """A model read from files. `objective` is None unless the user named one."""

    options: Options
    dataset: Dataset
    model: sc.Model
    objective: sc.Objective | None
    _started: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def read(cls, options: Options, dataset: Dataset | None = None) -> Job:
        """Read every input, but for the points if they are given. Labels are read on demand."""
        if options.label_column and not options.labels:
            options = replace(options, labels=options.points)
        spec = Spec.read(options)
        dataset = dataset or read_dataset(options, _reserved(options, spec))
        constraints = [*from_flags(options, dataset), *spec.constraints(dataset)]
        model = sc.Model(dataset.data, options.clusters, constraints, outliers=spec.outliers)
        job = cls(options, dataset, model, None)
        flags = ("Minimize", options.minimize), ("Maximize", options.maximize)
        objectives = [job.named(name, sense) for sense, name in flags if name]
        objectives += spec.objectives(dataset)
        if len(objectives) > 1:
            raise InputError("Give one objective: --minimize, --maximize or the one in --spec.")
        return replace(job, objective=next(iter(objectives), None))._replanning()

    def _replanning(self) -> Job:
        """With the flags that say how far to stray from ``--start``, and with ``--then``."""
        options, job = self.options, self
        if (
            options.max_moves is not None
            or options.move_cost is not None
            or options.minimize == "moves"
        ):
            home = self._home
            if options.clusters is None:
                job = replace(
                    job, model=job.model.replace(n_clusters=len(set(home) - {-1}) or None)
                )
            if options.max_moves is not None:
                job = replace(
                    job, model=job.model.with_constraints(sc.MaxMoves(home, options.max_moves))
                )
            if options.move_cost is not None:
                goal, price = job.natural_objective(), options.move_cost * sc.MinimizeMoves(home)
                job = replace(job, objective=price if goal is None else goal + price)
        if options.then:
            if job.objective is None:
                raise InputError("--then follows an objective: --minimize or --maximize.")
            job = replace(
                job, objective=sc.Lexicographic(job.objective, *map(job.named, options.then))
            )
        return job

    def named(self, name: str, sense: str = "") -> sc.Objective:
        """The objective with a short name."""
        if name == "cut":
            return sc.MinimizeCut(edges_to_cut(self.options, self.dataset))
        if name == "moves":
            return sc.MinimizeMoves(self._home)
        return catalog.by_default(catalog.objective_names(sense)[name])

    @property
    def _home(self) -> list[int]:
        if self.start is None:
            raise InputError("Moves are counted from some labels. Give them with --start.")
        return self.start.tolist()

    @property
    def start(self) -> np.ndarray | None:
        """The labels to begin from, if there are any. They are read once."""
        if self.options.labels and not self._started:
            self._started.append(self.labels(gaps=True))
        return next(iter(self._started), None)

    @property
    def seconds(self) -> float:
        """The most that a search may take."""
        given = self.options.time_limit
        return thresholds.DEFAULT_SECONDS if given is None else given

    @property
    def effort(self) -> dict[str, Any]:
        """The arguments that every search takes."""
        limit = None if self.seconds == np.inf else self.seconds
        return {"time_limit": limit, "random_state": self.options.seed, "n_jobs": self.options.jobs}

    @property
    def solving(self) -> dict[str, Any]:
        """The same for `solve`, which ends early unless it is given a time limit."""
        if self.options.time_limit is None:
            return self.effort | {"time_limit": "auto"}
        return self.effort

    def natural_objective(self) -> sc.Objective | None:
        """The user's objective, or else the one that the rest of their command suggests."""
        if self.objective:
            return self.objective
        if self.model.n_clusters is None and not self.model.constraints:
            raise InputError(
                "Say how many clusters you want, as in -k 3, or give a limit such as "
                "--max-diameter to get the fewest that meet it."
            )
        if not isinstance(self.model.n_clusters, int):
            return sc.MinimizeClusters()
        if not self.model.data.has_distances:
            return None
        squared = self.model.data.metric in _SQUARED
        return sc.MinimizeInertia() if squared else sc.MinimizeDiameter()

    def labels(self, gaps: bool = False) -> np.ndarray:
        """The labels in ``--labels``, which may be the points' own file.

        With `gaps`, they may be out of date, and a point that has none gets -1.
        """
        options, n, ids = self.options, self.model.data.n, self.dataset.ids
        assert options.labels is not None
        tell = partial(warn, prefix="Note: ")
        own = options.labels == options.points
        code_page = options.encoding or self.dataset.table.code_page
        labels = read_labels(
            options.labels,
            n,
            None if own else ids,
            column=options.label_column or "cluster",
            note=tell if gaps else None,
            outliers=bool(self.model.outliers),
            **(table_format(options) if own else Format(encoding=code_page)),
        )
        used = np.unique(labels[labels >= 0])
        most = len(used) if gaps and options.clusters is None else self.model.counts[1]
        nameless = all(constraint.symmetric for constraint in self.model.constraints)
        if nameless and 0 < len(used) <= most <= used[-1]:  # as R counts them
            tell(f"{options.labels}: renumbered the clusters from 0, in order.")
            return np.where(labels < 0, -1, np.searchsorted(used, labels))
        return labels


def _reserved(options: Options, spec: Spec) -> dict[str, str]:
    """The columns that say something other than where a point is, each with its flag."""
    uses = {
        "--together": options.together,
        "--apart": options.apart,
        "--quota": [condition.partition("=")[0].strip() for condition, _ in options.quota],
        "--distinct": [name for name, _ in options.distinct],
        "--one-per": options.one_per,
        "--size-column": [options.size_column],
        "--size": [name for name, _ in options.size],
        "weights": spec.columns,
    }
    if options.labels == options.points:
        uses["--label-column"] = [options.label_column or "cluster"]
    return {column: flag for flag, columns in uses.items() for column in columns if column}
