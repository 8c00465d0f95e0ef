"""From a command's options to the model, objective and labels that they describe."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import satclust as sc
from satclust import catalog
from satclust.cli.console import warn
from satclust.cli.constraints import from_flags
from satclust.cli.dataset import Dataset, read_dataset, table_format
from satclust.cli.options import MAXIMIZE, MINIMIZE, Options
from satclust.cli.spec import Spec
from satclust.errors import InputError
from satclust.files.labels import read_labels
from satclust.files.table import Format

# The metrics that inertia measures by. Under any other it would ignore the user's choice.
_SQUARED = {
    *("euclidean", "sqeuclidean", "seuclidean", "mahalanobis"),
    *("cosine", "correlation", "haversine"),
}


@dataclass(frozen=True, eq=False)
class Job:
    """A model read from files. `objective` is None unless the user named one."""

    options: Options
    dataset: Dataset
    model: sc.Model
    objective: sc.Objective | None

    @classmethod
    def read(cls, options: Options) -> Job:
        """Read every input but the labels."""
        spec = Spec.read(options)
        dataset = read_dataset(options, _reserved(options, spec))
        constraints = [*from_flags(options, dataset), *spec.constraints(dataset)]
        model = sc.Model(dataset.data, options.clusters, constraints, outliers=spec.outliers)
        names = MINIMIZE.get(options.minimize or ""), MAXIMIZE.get(options.maximize or "")
        objectives = [catalog.by_default(name) for name in names if name]
        objectives += spec.objectives(dataset)
        if len(objectives) > 1:
            raise InputError("Give one objective: --minimize, --maximize or the one in --spec.")
        return cls(options, dataset, model, next(iter(objectives), None))

    @property
    def effort(self) -> dict[str, Any]:
        """The arguments that every search takes."""
        options = self.options
        limit = None if options.time_limit == np.inf else options.time_limit
        return {"time_limit": limit, "random_state": options.seed, "n_jobs": options.jobs}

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
        "weights": spec.columns,
    }
    if options.labels == options.points:
        uses["--label-column"] = [options.label_column or "cluster"]
    return {column: flag for flag, columns in uses.items() for column in columns if column}
