"""From a command's options to the model, objective and labels that they describe."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

import satclust as sc
from satclust import thresholds
from satclust.cli import goals as goal_list
from satclust.cli.clusters import former_names, locks, read_label_file, with_clusters
from satclust.cli.console import note
from satclust.cli.constraints import from_flags
from satclust.cli.dataset import Dataset
from satclust.cli.goals import Goal
from satclust.cli.graphs import with_edges
from satclust.cli.objectives import named_objective
from satclust.cli.options import Options
from satclust.cli.reading import read_dataset
from satclust.cli.spec import Spec
from satclust.cli.workbook import with_sheets
from satclust.constraints.sizes import limits_sizes
from satclust.data.metrics import GLOBE_UNITS
from satclust.errors import InputError
from satclust.files.graphs import is_graph_file
from satclust.files.labels import Labelled
from satclust.files.numbers import holds_numbers
from satclust.files.table import caseless, listing

# The metrics that inertia measures by. Under any other it would ignore the user's choice.
_SQUARED = {
    *("euclidean", "sqeuclidean", "seuclidean", "mahalanobis"),
    *("cosine", "correlation", *GLOBE_UNITS),
}


@dataclass(frozen=True, eq=False)
class Job:
    """A model read from files.

    Attributes
    ----------
    objective
        None unless the user named one, or some goals.
    goals
        In order, if the job is about people.
    labelled
        The file of ``--start`` or ``--labels``, if there is one.
    """

    options: Options
    dataset: Dataset
    model: sc.Model
    objective: sc.Objective | None = None
    goals: tuple[Goal, ...] = ()
    labelled: Labelled | None = None

    @classmethod
    def read(cls, options: Options, dataset: Dataset | None = None, dated: bool = True) -> Job:
        """Read every input, but for the points if they are given.

        If the labels are `dated`, points may have come and gone since.
        """
        if options.label_column and not (options.labels or options.result):
            options = replace(options, labels=options.points)
        options = options if dataset else with_sheets(options)
        spec = Spec.read(options)
        dataset = with_edges(dataset or read_dataset(options, spec.uses()), options)
        labelled = options.labels and read_label_file(options.labels, options, dataset, dated)
        if labelled and (options.about_people or spec.texts):
            dataset = replace(dataset, former=former_names(labelled))
        named = labelled or (
            options.result and read_label_file(options.result, options, dataset, False)
        )
        dataset = with_clusters(dataset, options, named or None)
        dataset = goal_list.with_named_cells(dataset, options)
        constraints = [
            *from_flags(options, dataset, spec.mentions("edges")),
            *spec.constraints(dataset),
        ]
        count = options.clusters or len(options.cluster_names) or None
        if (
            options.result
            and options.about_people
            and not (options.cluster_table or options.choices)
        ):
            assert named
            count = count or len(set(named.table.texts(named.column)) - {"", "-1"})
        table = dataset.clusters
        if (
            table is not None
            and not spec.texts
            and any(map(partial(holds_numbers, table), range(1, len(table.header))))
        ):
            note(f'{table.path}: no rule uses its columns, as "count() <= places" would.')
        model = sc.Model(dataset.data, count, constraints, outliers=spec.outliers)
        job = cls(options, dataset, model, labelled=labelled or None)._replanning()
        return job._with_objective(spec, dated)

    def _replanning(self) -> Job:
        """With the flags that say how far to stray from ``--start``."""
        options, model = self.options, self.model
        moves = options.max_moves is not None or options.move_cost is not None
        moves = moves or options.minimize == "moves" or options.lock is not None
        fixed = moves or (options.about_people and self.labelled is not None)
        if fixed and model.n_clusters is None and not (options.cluster_table or options.choices):
            model = model.replace(n_clusters=len(set(self._home) - {-1}) or None)
        if options.max_moves is not None:
            model = model.with_constraints(sc.MaxMoves(self._home, options.max_moves))
        if options.lock is not None:
            home = np.array(self._home)
            assert self.labelled is not None
            model = model.with_constraints(*locks(options.lock, self.dataset, self.labelled, home))
        elif self.labelled and "locked" in map(caseless, self.labelled.table.names):
            note("to keep the rows marked 'locked' where they are, add --lock locked.")
        return self._changed(model=model)

    def _changed(self, **changes: Any) -> Job:
        """`replace`, which keeps the labels if they have been read."""
        other = replace(self, **changes)
        vars(other).update({"start": self.start} if "start" in vars(self) else {})
        return other

    def _with_objective(self, spec: Spec, dated: bool) -> Job:
        options = self.options
        flags = ("Minimize", options.minimize), ("Maximize", options.maximize)
        given = [self.named(text, sense) for sense, text in flags if text]
        given += spec.objectives(self.dataset)
        if len(given) > 1:
            raise InputError("Give one objective: --minimize, --maximize or the one in --spec.")
        then = [self.named(text, flag="--then") for text in options.then]
        price = (
            None if options.move_cost is None else options.move_cost * sc.MinimizeMoves(self._home)
        )
        if options.about_people or (is_graph_file(options.points) and not (given or price)):
            return self._with_goals([*given, *then], price, spec.order, dated)
        if spec.order:
            raise InputError(
                "An order is for the goals of --wishes, --avoid, --choices or --balance."
            )
        objective = next(iter(given), None)
        if price is not None:
            objective = objective or self.natural_objective()
            objective = price if objective is None else objective + price
        if then and objective is None:
            raise InputError("--then follows an objective: --minimize or --maximize.")
        return self._changed(objective=sc.Lexicographic(objective, *then) if then else objective)

    def _with_goals(
        self, given: list[sc.Objective], price: sc.Objective | None, order: list[str], dated: bool
    ) -> Job:
        options, model = self.options, self.model
        goals = [*goal_list.about_people(self.dataset, options, model.outliers)]
        if not goals and (model.data.has_distances or not isinstance(model.n_clusters, int)):
            return self
        if not goals:  # the points are a graph's nodes
            given = [self.named("cut"), *given]
        goals += [goal for each in given for goal in goal_list.of_objective(each)]
        budgeted = options.max_moves is not None or price is not None
        stated = budgeted or any(goal.key == "moves" for goal in goals)
        if options.about_people and self.labelled and dated and not stated:
            goals += goal_list.of_objective(sc.MinimizeMoves(self._home))
        goals = goal_list.in_order(goals, order)
        goals = goals if price is None else goal_list.priced(goals, price)
        if self._wants_even_sizes(bool(given)):
            goals.insert(0, goal_list.even_sizes())
        size = model.data.n / min(model.counts[1], max(model.data.n // 5, 1))
        return self._changed(objective=goal_list.as_objective(goals, size), goals=tuple(goals))

    def _wants_even_sizes(self, has_objective: bool) -> bool:
        """Without that, wishes or a cut would put nearly all the points in one cluster."""
        options = self.options
        if options.choices or options.balance:
            return not options.choices
        if options.avoid and not options.wishes and has_objective:
            return False
        return not limits_sizes(self.model.constraints)

    def named(self, text: str, sense: str = "", flag: str = "") -> sc.Objective:
        """The objective with a short name, or that a text states."""
        if text == "moves" and sense != "Maximize":
            return sc.MinimizeMoves(self._home)
        return named_objective(
            text, sense, flag or f"--{sense.lower()}", self.options, self.dataset
        )

    @property
    def _home(self) -> list[int]:
        if self.start is None:
            raise InputError("Moves and locks go by some labels. Give them with --start.")
        return self.start.tolist()

    @cached_property
    def start(self) -> np.ndarray | None:
        """The labels to begin from, if there are any, with -1 for a point that has none."""
        if self.labelled is None:
            return None
        labels, data = self.labels(self.labelled, gaps=True), self.model.data
        if not data.outliers and (new := np.flatnonzero(labels < 0).tolist()):
            lines = self.dataset.table.lines
            names = [str(data.name(x)) if self.dataset.ids else f"row {lines[x]}" for x in new[:13]]
            note(
                f"{self.labelled.table.path}: placed {len(new):,} with no label: {listing(names)}."
            )
        return labels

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
        unlimited = self.model.n_clusters is None and not self.model.constraints
        if unlimited and not (self.objective and (not self.goals or self.model.cluster_names)):
            limit = "--max-size" if self.goals else "--max-diameter to get the fewest that meet it"
            raise InputError(
                f"Say how many clusters you want, as in -k 3, or give a limit such as {limit}."
            )
        if self.objective:
            return self.objective
        if not isinstance(self.model.n_clusters, int):
            return sc.MinimizeClusters()
        if not self.model.data.has_distances:
            return None
        squared = self.model.data.metric in _SQUARED
        return sc.MinimizeInertia() if squared else sc.MinimizeDiameter()

    def labels(self, labelled: Labelled, gaps: bool = False) -> np.ndarray:
        """The labels in a file. With `gaps`, a point that has none gets -1."""
        model = self.model
        labels = labelled.labels(gaps, bool(model.outliers), model.cluster_names)
        used = np.unique(labels[labels >= 0])
        unlimited = gaps and self.options.clusters is None and not model.cluster_names
        most = len(used) if unlimited else model.n_labels
        nameless = all(constraint.symmetric for constraint in model.constraints)
        if nameless and 0 < len(used) <= most <= used[-1]:  # as R counts them
            note(f"{labelled.table.path}: renumbered the clusters from 0, in order.")
            return np.where(labels < 0, -1, np.searchsorted(used, labels))
        return labels

    def read_labels(self, path: Path) -> np.ndarray:
        """The labels in another file, which has one for every point."""
        return self.labels(read_label_file(path, self.options, self.dataset, dated=False))
