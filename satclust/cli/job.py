"""From a command's options to the model, objective and labels that they describe."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

import satclust as sc
from satclust.cli.console import warn
from satclust.cli.constraints import from_flags
from satclust.cli.dataset import Dataset, read_dataset, table_format
from satclust.cli.options import MAXIMIZE, MINIMIZE, Options
from satclust.cli.spec import Spec
from satclust.errors import InputError
from satclust.files.labels import read_labels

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
        model = sc.Model(dataset.data, options.clusters, constraints)
        names = MINIMIZE.get(options.minimize or ""), MAXIMIZE.get(options.maximize or "")
        objectives = [getattr(sc, name)() for name in names if name]
        objectives += filter(None, [spec.objective(dataset)])
        if len(objectives) > 1:
            raise InputError("Give one objective: --minimize, --maximize or the one in --spec.")
        return cls(options, dataset, model, next(iter(objectives), None))

    @property
    def effort(self) -> dict[str, Any]:
        """The arguments that every search takes."""
        options = self.options
        limit = None if options.time_limit == np.inf else options.time_limit
        return {"time_limit": limit, "random_state": options.seed, "n_jobs": options.jobs}

    def natural_objective(self) -> sc.Objective:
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
        squared = str(self.model.data.metric).lower() in _SQUARED
        return sc.MinimizeInertia() if squared else sc.MinimizeDiameter()

    def labels(self) -> np.ndarray:
        """The labels in ``--labels``, which may be the points' own file."""
        options, n, ids = self.options, self.model.data.n, self.dataset.ids
        column = options.label_column or "cluster"
        assert options.labels is not None
        if options.labels == options.points:
            labels = read_labels(options.points, n, column=column, **table_format(options))
        else:
            labels = read_labels(options.labels, n, ids, column=column)
        distinct, ranks = np.unique(labels, return_inverse=True)
        nameless = all(constraint.symmetric for constraint in self.model.constraints)
        if nameless and len(distinct) <= self.model.counts[1] <= distinct[-1]:  # as R counts them
            warn(f"{options.labels}: renumbered the clusters from 0, in order.", "Note: ")
            return ranks
        return labels


def _reserved(options: Options, spec: Spec) -> dict[str, str]:
    """The columns that say something other than where a point is, each with its flag."""
    uses = {
        "--together": options.together,
        "--apart": options.apart,
        "--size-column": [options.size_column],
        "weights": spec.columns,
    }
    if options.labels == options.points:
        uses["--label-column"] = [options.label_column or "cluster"]
    return {column: flag for flag, columns in uses.items() for column in columns if column}
