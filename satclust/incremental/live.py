"""`IncrementalClustering`: a clustering that takes feedback."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from satclust.constraints.base import Constraint, flatten, holds, listing, within
from satclust.constraints.sizes import PerRow
from satclust.constraints.soft import Soft
from satclust.constraints.statement import Statement
from satclust.costs.moves import NO_HOME
from satclust.data.extent import count_clusters
from satclust.errors import InputError
from satclust.incremental import storage
from satclust.incremental.state import State
from satclust.incremental.strategies import Outcome, Strategies
from satclust.model import Model
from satclust.native import Ints
from satclust.objectives.base import Objective, as_objective
from satclust.objectives.diameter import MinimizeDiameter
from satclust.objectives.fewest import AnyClustering, MinimizeClusters
from satclust.objectives.inertia import MinimizeInertia
from satclust.result import Conflict, Result


@dataclass(frozen=True)
class Update:
    """What one change did. It prints as a sentence.

    Attributes
    ----------
    accepted
        False if the change was refused, in which case nothing has changed.
    moved
        The points that were in another cluster before.
    before, after
        The objective's value, or None if there is no objective.
    method
        How the labels were found, or why the change was refused.
    proved
        Whether the moves are proved fewest; for "optimal" and `remove`, the value proved best.
    conflict
        Why a change is impossible.
    """

    accepted: bool
    moved: list[Hashable] = field(default_factory=list)
    before: float | None = None
    after: float | None = None
    method: str = ""
    proved: bool = False
    conflict: Conflict | None = None

    def __str__(self) -> str:
        if not self.accepted:
            return f"Refused. {self.conflict}" if self.conflict else f"Refused: {self.method}."
        count = len(self.moved)
        moved = f"moved {count:,} point{'s' * (count > 1)} ({listing(self.moved)})"
        text = f"Accepted: {moved if count else 'nothing moved'}"
        text += f"; method: {self.method}{'' if self.proved else ', not proved best'}."
        return text + (
            f" Objective {self.before:.7g} to {self.after:.7g}." if self.before is not None else ""
        )


class IncrementalClustering:
    """Labels that stay valid, and keep their cluster numbers, as constraints come and go.

    Parameters
    ----------
    model
        The points and the constraints so far.
    labels
        A `Result`, or any labels, with -1 for a point to be placed, or for an outlier if the model
        allows that many. If they break the model they are repaired with the fewest moves, with a
        warning; `last_update` has the details.
    objective
        Breaks ties between repairs, and is what "greedy", "optimal" and `remove` improve. Any
        objective, `MaximizePurity`, or a function of the labels to minimise. The default is
        inertia given coordinates, else the diameter; with `n_clusters=None`, the fewest clusters.
    keep_count
        Whether "optimal" and `remove` keep to the number of clusters in `labels`, as far as the
        constraints allow, where the model gives a range. By default they do, unless you name an
        exact objective: inertia would split every cluster, and the fewest clusters merge them.
    time_limit
        Seconds for each change, or None. At the limit, the best repair is kept, unproved.

    Examples
    --------
    >>> import satclust as sc
    >>> live = sc.IncrementalClustering(sc.Model([0, 1, 10, 12], 2), [0, 0, 1, 1])
    >>> live.add(sc.CannotLink(0, 1)).moved, live.labels.tolist()
    ([1], [0, 1, 1, 1])
    """

    def __init__(
        self,
        model: Model,
        labels: Result | Any,
        objective: Objective | Callable[[Ints], float] | None = None,
        *,
        keep_count: bool | None = None,
        time_limit: float | None = 60,
        random_state: int = 0,
    ) -> None:
        self.objective, self.time_limit = _objective(model, objective), time_limit
        self.random_state = random_state
        self._kept_count: int | None = None
        home = _home(model, labels)
        outcome = self._strategies().adopt(model, home)
        if outcome.state is None:
            raise InputError(
                f"the labels cannot be made valid. {outcome.conflict or outcome.method}"
            )
        if keep_count or (keep_count is None and (objective is None or not self.objective.exact)):
            self._kept_count = count_clusters(outcome.state.labels)
        # One attribute holds all that changes, so that a change is a single assignment.
        self._now: tuple[State, tuple[storage.Step, ...]] = (outcome.state, ())
        self.last_update = self._describe(outcome, home, _differing(home, outcome), None)
        if count := len(self.last_update.moved):
            warnings.warn(f"the labels broke the model; moved {count:,} to mend them", stacklevel=2)

    @property
    def model(self) -> Model:
        """The model with all the constraints and points accepted so far."""
        return self._now[0].model

    @property
    def labels(self) -> np.ndarray:
        """A copy of the current labels."""
        return self._now[0].labels.astype(np.int64)

    @property
    def value(self) -> float | None:
        """The objective's current value."""
        return float(self._now[0].score.value) if self.objective.quantity else None

    def __repr__(self) -> str:
        return f"<IncrementalClustering of {self.model!r}, {len(self._now[1]):,} changes>"

    def add(
        self, *constraints: Constraint | list[Constraint], strategy: str = "fewest_moves"
    ) -> Update:
        """Add constraints: all of them, or none if they are refused.

        Parameters
        ----------
        strategy
            "fewest_moves" moves the fewest points, ties going to the better objective. "optimal"
            finds the best objective under all the constraints. "greedy" is the paper's Figure 8:
            links only, accepted only if a simple move also improves the objective.
        """
        if strategy not in ("fewest_moves", "greedy", "optimal"):
            raise InputError(
                f"strategy must be 'fewest_moves', 'greedy' or 'optimal', not {strategy!r}"
            )
        state = self._now[0]
        new = [each for each in flatten(constraints) if not self._repeats(each)]
        return self._commit(getattr(self._strategies(), strategy)(state, new))

    def remove(self, *constraints: Constraint | list[Constraint]) -> Update:
        """Drop constraints, and improve the objective as far as the freedom allows."""
        model, dropped = self.model, flatten(constraints)
        for constraint in dropped:
            if all(each.without(model.data, [constraint]) is each for each in model.constraints):
                raise InputError(f"{constraint!r} is not in the model, so it cannot be removed")
        freed = State.of(model.without_constraints(*dropped), self.objective, self._now[0].labels)
        return self._commit(self._strategies().reoptimise(freed))

    def add_points(
        self,
        rows: Any,
        ids: Iterable[Hashable] | None = None,
        weights: Any = None,
        *,
        values: Any = None,
        constraints: Iterable[Constraint] = (),
    ) -> Update:
        """Place new points, moving old ones only if some constraint demands it.

        Parameters
        ----------
        rows
            Their coordinates; for precomputed distances, each one's distances to all the points,
            old and new; for a graph, a graph of their edges; for points with no geometry, how
            many there are.
        ids
            Needed if the model has ids.
        weights
            Needed if a `ClusterSize` has weights. If sizes are limited in several measures, a
            mapping from each such constraint to its weights, or a list for each measure in turn.
        values
            The same for a `Distinct`, a `OnePer`, or a `Quota` that has a mask.
        constraints
            More constraints, such as links to the new points, to be met in the same step.
        """
        state, data = self._now[0], self.model.data.extended(rows, ids)
        given = _new_entries(state.model.constraints, weights, values)
        old = [each.extended(data, given) for each in state.model.constraints]
        model = Model(data, state.model.n_clusters, [*old, *constraints])
        home = np.append(state.labels, np.full(data.n - len(state.labels), NO_HOME, np.int32))
        return self._commit(self._strategies().repair(model, home, state.penalty))

    def undo(self) -> Update:
        """Restore the state before the last accepted change. Call it again to go further back."""
        state, history = self._now
        if not history:
            raise InputError("there is nothing to undo")
        data, constraints, rows, old = history[-1]
        model = Model(data, state.model.n_clusters, constraints)
        labels = state.labels[: model.data.n].copy()
        labels[rows] = old
        outcome = Outcome(State.of(model, self.objective, labels), "undo", proved=True)
        assert outcome.state is not None
        update = self._describe(outcome, state.labels, rows, self.value)
        self._now, self.last_update = (outcome.state, history[:-1]), update
        return update

    def save(self, path: str | PathLike[str]) -> None:
        """Write everything, the undo history too, atomically. The format is in docs/feedback.md."""
        state, history = self._now
        settings = self.time_limit, self.random_state, self._kept_count
        storage.save(
            path, storage.Saved(state.model, state.labels, self.objective, history, *settings)
        )

    @classmethod
    def load(cls, path: str | PathLike[str]) -> IncrementalClustering:
        """Read what `save` wrote."""
        saved = storage.load(path)
        settings: dict[str, Any] = {
            "time_limit": saved.time_limit,
            "random_state": saved.random_state,
        }
        live = cls(saved.model, saved.labels, saved.objective, **settings)
        live._now, live._kept_count = (live._now[0], saved.history), saved.kept_count
        return live

    def _strategies(self) -> Strategies:
        return Strategies(self.objective, self.time_limit, self.random_state, self._kept_count)

    def _repeats(self, constraint: Constraint) -> bool:
        """Whether the model has it already. A soft one counts again, since weights add up."""
        state = self._now[0]
        state.model.with_constraints(constraint)  # checks it
        if not constraint.is_hard or not holds(constraint, state.model.data, state.labels):
            return False
        if constraint not in state.model.constraints:
            return False
        return not len(Statement.of(state.model).of_only([constraint]).penalty)  # it may `prefer`

    def _describe(self, outcome: Outcome, old: Ints, rows: Ints, before: float | None) -> Update:
        if outcome.state is None:
            return Update(False, [], before, before, outcome.method, conflict=outcome.conflict)
        data, after = outcome.state.model.data, float(outcome.state.score.value)
        moved = [data.name(row) for row in rows[old[rows] != NO_HOME].tolist()]
        value = after if self.objective.quantity else None
        return Update(True, moved, before, value, outcome.method, outcome.proved)

    def _commit(self, outcome: Outcome) -> Update:
        state, history = self._now
        rows = _differing(state.labels, outcome)
        update = self._describe(outcome, state.labels, rows, self.value)
        if outcome.state is not None:
            step = storage.Step(state.model.data, state.model.constraints, rows, state.labels[rows])
            self._now = (outcome.state, (*history, step))
        self.last_update = update
        return update


def _new_entries(constraints: Sequence[Constraint], weights: Any, values: Any) -> Any:
    """What new points weigh and are, told apart by constraint unless one list of weights serves."""
    inner = (each for constraint in constraints for each in within(constraint))
    needy = [each for each in inner if isinstance(each, PerRow) and each.entries is not None]
    sizes = [each for each in needy if each.per_row == "weights"]
    others = [each for each in needy if each.per_row != "weights"]
    by_size = _by_constraint(sizes, weights, "weights")
    if not others and (weights is None or np.ndim(weights) == 1):
        return weights
    return by_size | _by_constraint(others, values, "values")


def _by_constraint(needy: list[PerRow], given: Any, what: str) -> dict[Constraint, Any]:
    measures = list(dict.fromkeys(each.entries for each in needy))
    if isinstance(given, Mapping):
        found = {_unwrapped(key).entries: value for key, value in given.items()}
    elif given is None or (np.ndim(given) == 1 and len(measures) < 2):
        found = dict.fromkeys(measures, given)
    elif np.ndim(np.array(given, object)) == 2 and len(given) == len(measures):
        found = dict(zip(measures, given, strict=True))
    else:
        raise InputError(
            f"the constraints have {what} in {len(measures)} measures, so give a list of {what} "
            "for each, or a mapping from each constraint to its own"
        )
    return {each: found.get(each.entries) for each in needy}


def _unwrapped(constraint: Any) -> Any:
    return constraint.constraint if isinstance(constraint, Soft) else constraint


def _differing(old: Ints, outcome: Outcome) -> Ints:
    new = old if outcome.state is None else outcome.state.labels
    count = min(len(old), len(new))
    return np.flatnonzero(old[:count] != new[:count])


def _objective(model: Model, objective: Any) -> Objective:
    if objective is None:
        if model.n_clusters is None:  # inertia would put every point in a cluster of its own
            return MinimizeClusters()
        if model.data.coordinates is not None:
            return MinimizeInertia()
        return MinimizeDiameter() if model.data.has_distances else AnyClustering()
    return as_objective(objective)


def _home(model: Model, labels: Any) -> Ints:
    """Labels as cluster numbers. Those of -1 are outliers if there may be so many, or else new."""
    home = model.starting_labels(labels)
    if np.count_nonzero(home < 0) > model.outliers:
        home[home < 0] = NO_HOME
    return home
