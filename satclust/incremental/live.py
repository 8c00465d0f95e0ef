"""`IncrementalClustering`: a clustering that takes feedback."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np

from satclust.constraints.connected import with_edges
from satclust.constraints.statement import Statement
from satclust.costs.moves import NO_HOME
from satclust.data.extent import count_clusters
from satclust.data.inputs import is_whole
from satclust.errors import InputError
from satclust.incremental import storage
from satclust.incremental.entries import Entries, overwritten
from satclust.incremental.landscape import SampleGraph
from satclust.incremental.scored import ScoredInference, scores_in
from satclust.incremental.state import State, demands
from satclust.incremental.strategies import Outcome, Strategies
from satclust.incremental.teaching import Inference, suspects
from satclust.incremental.update import Update
from satclust.model import Model
from satclust.modelling.constraint import Constraint, flatten, holds, within
from satclust.native import Ints, ints
from satclust.objectives.base import Objective, as_objective
from satclust.objectives.clusters import AnyClustering, MinimizeClusters
from satclust.objectives.distances import MinimizeDiameter
from satclust.objectives.inertia import MinimizeInertia
from satclust.result import Progress, Result

STRATEGIES = "fewest_moves", "learn", "greedy", "optimal"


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
        goal = _objective(model, objective)
        self.time_limit = time_limit
        self.random_state = random_state
        self._kept_count: int | None = None
        self._learnt: Inference | None = None
        home = _home(model, labels)
        outcome = self._strategies(goal).adopt(model, home)
        if outcome.state is None:
            raise InputError(
                f"the labels cannot be made valid. {outcome.conflict or outcome.method}"
            )
        if keep_count or (keep_count is None and (objective is None or not goal.exact)):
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
    def objective(self) -> Objective:
        """What breaks ties between repairs."""
        return self._now[0].score.objective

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
            "fewest_moves" moves the fewest points, ties going to the better objective. "learn"
            takes all the links as examples, so that similar points follow. "optimal" finds
            the best objective under all the constraints. "greedy" is the paper's Figure 8:
            links only, accepted only if a simple move also improves the objective.
        """
        return self._commit(self._added(self._now[0], constraints, strategy))

    def replace(
        self,
        old: Constraint | list[Constraint],
        *new: Constraint | list[Constraint],
        strategy: str = "fewest_moves",
    ) -> Update:
        """Drop some constraints and `add` others, in a single change or not at all."""
        return self._commit(self._added(self._without([old]), new, strategy))

    def _added(self, state: State, constraints: Iterable[Any], strategy: str) -> Outcome:
        if strategy not in STRATEGIES:
            raise InputError(f"strategy must be one of {STRATEGIES}, not {strategy!r}")
        checked = state.model.with_constraints(*constraints).constraints
        new = [
            each for each in checked[len(state.model.constraints) :] if not _repeats(state, each)
        ]
        if strategy == "learn":
            return self._learned(state, new)
        strategies = self._strategies(since=state if strategy == "optimal" else None)
        return getattr(strategies, strategy)(state, new)

    def _without(self, constraints: Iterable[Any]) -> State:
        model = self.model
        dropped = [each.matched(model.data) for each in flatten(constraints)]
        for constraint in dropped:
            if all(each.without(model.data, [constraint]) is each for each in model.constraints):
                raise InputError(f"{constraint!r} is not in the model, so it cannot be removed")
        return State.of(model.without_constraints(*dropped), self.objective, self._now[0].labels)

    def _learned(self, state: State, new: list[Constraint]) -> Outcome:
        inference, strategies = self._inference, self._strategies()
        if isinstance(inference, Inference):
            return strategies.learn(state, new, inference.sample)
        return strategies.relink(state, new, inference.state, inference.scored)

    @property
    def _inference(self) -> Inference | ScoredInference:
        """The inference from the present links. The sample graph is reused for the same data."""
        state, known = self._now[0], self._learnt
        if not state.model.data.has_distances and (scored := scores_in(self.objective)):
            return ScoredInference(state, scored)
        if known is None or known.state is not state:
            same = known is not None and known.state.model.data is state.model.data
            sample = (
                known.sample
                if known and same
                else SampleGraph.of(state.model.data, self.random_state)
            )
            self._learnt = known = Inference(state, sample)
        return known

    def suggest(
        self, count: int = 1, *, skip: Iterable[tuple[Hashable, Hashable]] = ()
    ) -> list[tuple[Hashable, Hashable]]:
        """The pairs that are most worth asking about, as point names; fewer if no more are open.

        None has an answer that follows from the links so far, and none is among those to `skip`.
        It goes by the distances or, without those, by the scores of a `MinimizeDisagreement`.
        """
        if not is_whole(count) or count < 0:
            raise InputError(f"count must be a whole number, 0 or more, not {count!r}")
        name, passed = self.model.data.name, set(map(frozenset, skip))
        named = ((name(a), name(b)) for a, b in self._inference.questions())
        return list(islice((pair for pair in named if frozenset(pair) not in passed), count))

    def certainty(self, points: Iterable[Hashable] | None = None) -> np.ndarray:
        """For some points, or all: how clearly each is in its cluster, from about -1 to 1."""
        rows = np.arange(self.model.data.n) if points is None else self._rows(points)
        return self._inference.margins(rows).astype(float)

    def suspects(self, doubt: float = 0.5) -> list[Constraint]:
        """The links that are most likely to be mistakes, worst first.

        Each is judged by what the other links teach, and listed if its chance of being wrong seems
        above `doubt`. With 0, all are listed.
        """
        return [link for chance, link in suspects(self._inference) if chance >= doubt]

    def remove(
        self, *constraints: Constraint | list[Constraint], strategy: str = "optimal"
    ) -> Update:
        """Drop constraints, and improve the objective as far as the freedom allows.

        With the `strategy` "learn" it learns again from the links that are left, and with
        "fewest_moves" nothing moves.
        """
        if strategy not in (known := ("optimal", "learn", "fewest_moves")):
            raise InputError(f"strategy must be one of {known}, not {strategy!r}")
        freed = self._without(constraints)
        if strategy == "learn":
            return self._commit(self._learned(freed, []))
        if strategy == "fewest_moves":
            return self._commit(Outcome(freed, "no move", proved=True))
        return self._commit(self._strategies(since=freed).improve(freed, [], freed))

    def relabel(self, labels: Any, constraints: Iterable[Constraint] | None = None) -> Update:
        """Take just these labels, and perhaps these constraints in place of all the others.

        It is refused if the labels break a hard one. Nothing is searched for.
        """
        state, model = self._now[0], self.model
        if constraints is not None:
            known = set(map(id, model.constraints))
            own = (x if id(x) in known else model._checked([x])[0] for x in flatten(constraints))
            model = model._with_checked(tuple(own))
        labels = model.data.labelling(labels).copy()
        if violation := next(demands(model, self.objective).hard_violations(labels), None):
            return self._commit(Outcome(None, f"the labels break {violation}"))
        if constraints is None:
            after = state.at(labels, state.others.broken_weight(labels))
        else:
            after = State.of(model, self.objective, labels)
        return self._commit(Outcome(after, "as given"))

    def improve(self, *, progress: Callable[[Progress], object] | None = None) -> Update:
        """Find the best objective under the present constraints, from the present labels."""
        strategies = self._strategies()
        strategies.progress = progress
        if self._kept_count is not None:  # the labels may have been given another count since
            strategies.kept_count = count_clusters(self._now[0].labels)
        return self._commit(strategies.reoptimise(self._now[0]))

    def add_points(
        self,
        rows: Any,
        ids: Iterable[Hashable] | None = None,
        weights: Any = None,
        *,
        values: Any = None,
        edges: Any = None,
        constraints: Iterable[Constraint] = (),
        moves: int = 0,
        objective: Objective | None = None,
    ) -> Update:
        """Place new points, moving old ones only if some constraint demands it or `moves` allows.

        Parameters
        ----------
        rows
            Their coordinates; for precomputed distances, each one's distances to all the points,
            old and new; for a graph, a graph of their edges; for points with no geometry, how
            many there are.
        ids
            Needed if the model has ids.
        weights
            Needed for a `total`, or a `ClusterSize` that has weights. For several, a mapping from
            each constraint, measure or name to its weights, or a list for each in turn.
        values
            The same for any other column or mask, and for the rows of `chosen`.
        edges
            Needed if a `Connected` has a graph: the edges that join the new points to it.
        constraints
            More constraints, such as links to the new points, to be met in the same step.
        moves
            Up to this many old points may move for the sake of the objective.
        objective
            The objective from now on, such as one with costs or scores for the new points.
        """
        state, data = self._now[0], self.model.data.extended(rows, ids)
        names = data.ids and data.ids[len(state.labels) :]
        measures = self.objective.subparts() if objective is None else ()
        given = Entries.of([*state.model.constraints, *measures], weights, values, names)
        entries = given.for_extending()
        old = [each.extended(data, entries) for each in state.model.constraints]
        old = [with_edges(each, data, edges) for each in old]
        model = Model(data, state.model.n_clusters, [*old, *constraints])
        home = np.append(state.labels, np.full(data.n - len(state.labels), NO_HOME, np.int32))

        def weighed(own: tuple[float, ...]) -> tuple[float, ...]:
            padded = own + (1.0,) * (data.n - len(own))
            return overwritten(padded, np.arange(len(state.labels), data.n), given.of_weights(own))

        if objective is None:
            goal = self.objective.reweighted(weighed).mapped(lambda x: x.extended(data, entries))
        else:
            goal = as_objective(objective)
        return self._commit(self._strategies(goal).replan(model, home, state.penalty, moves))

    def update_points(
        self, points: Iterable[Hashable], weights: Any = None, *, values: Any = None, moves: int = 0
    ) -> Update:
        """Give some points new `weights` or `values`, in the forms that `add_points` takes."""
        state, rows = self._now[0], self._rows(points)
        names = self.model.data.ids and tuple(map(self.model.data.name, rows.tolist()))
        given = Entries.of(
            [*state.model.constraints, *self.objective.subparts()], weights, values, names
        )
        model = state.model.replace(
            constraints=list(map(given.changing(rows), state.model.constraints))
        )
        goal = self.objective.reweighted(lambda own: overwritten(own, rows, given.of_weights(own)))
        goal = goal.mapped(given.changing(rows))
        if goal == self.objective and all(each is None for each in given.found.values()):
            raise InputError("nothing in the model takes such weights or values")
        return self._commit(
            self._strategies(goal).replan(model, state.labels, state.penalty, moves)
        )

    def remove_points(self, points: Iterable[Hashable], *, moves: int = 0) -> Update:
        """Remove points, and the constraints on them. `undo` restores both.

        Links among several points keep the others. Inside logic, a removed point is with nobody and
        in no cluster, and a rule that this settles is dropped. The update lists what has changed.
        Without ids, later points move up in position. `moves` is as in `add_points`.
        """
        state, data, gone = self._now[0], self.model.data, np.unique(self._rows(points))
        kept = ints(np.delete(np.arange(data.n), gone))
        if not len(kept):
            raise InputError("a model needs at least one point, so not all can be removed")
        forms = [(each, each.restricted(data, kept)) for each in state.model.constraints]
        left = [new for _, new in forms if new is not None]
        model = Model(data.subset(kept), state.model.n_clusters, left)
        strategies = self._strategies(self.objective.restricted(data, kept))
        update = self._commit(
            strategies.replan(model, state.labels[kept], state.penalty, moves), gone
        )
        if update.accepted:
            dropped = [old for old, new in forms if new is None]
            changed = [
                (old, new)
                for old, new in forms
                if new is not None and any(each.names_any_but(data, kept) for each in within(old))
            ]
            self.last_update = dataclasses.replace(update, dropped=dropped, changed=changed)
        return self.last_update

    def _rows(self, points: Iterable[Hashable]) -> Ints:
        one = isinstance(points, str) or not isinstance(points, Iterable)
        return self.model.data.rows([points] if one else list(points))

    def undo(self) -> Update:
        """Restore the state before the last accepted change. Call it again to go further back."""
        state, history = self._now
        if not history:
            raise InputError("there is nothing to undo")
        step = history[-1]
        model = Model(step.data, state.model.n_clusters, step.constraints)
        labels = np.full(step.data.n, NO_HOME, np.int32)
        kept = np.delete(np.arange(step.data.n), step.removed)
        labels[kept] = state.labels[: len(kept)]
        home = labels.copy()
        labels[step.rows] = step.labels
        outcome = Outcome(
            State.of(model, step.objective or AnyClustering(), labels), "undo", proved=True
        )
        assert outcome.state is not None
        update = self._describe(outcome, home, step.rows, self.value)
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

    def _strategies(
        self, objective: Objective | None = None, since: State | None = None
    ) -> Strategies:
        """They know of the feedback that has led from the first state to the state `since`."""
        feedback = []
        if since is not None and (history := self._now[1]):
            first = set(map(id, history[0].constraints))
            feedback = [each for each in since.model.constraints if id(each) not in first]
        settings = self.time_limit, self.random_state, self._kept_count
        return Strategies(objective or self.objective, *settings, feedback)

    def _describe(self, outcome: Outcome, old: Ints, rows: Ints, before: float | None) -> Update:
        if outcome.state is None:
            return Update(False, [], before, before, outcome.method, conflict=outcome.conflict)
        data, after = outcome.state.model.data, float(outcome.state.score.value)
        moved = [data.name(row) for row in rows[old[rows] != NO_HOME].tolist()]
        value = after if outcome.state.score.objective.quantity else None
        return Update(True, moved, before, value, outcome.method, outcome.proved)

    def _commit(self, outcome: Outcome, removed: Ints | None = None) -> Update:
        (state, history), removed = self._now, ints([] if removed is None else removed)
        kept = np.delete(np.arange(len(state.labels)), removed) if len(removed) else slice(None)
        rows = _differing(state.labels[kept], outcome)
        update = self._describe(outcome, state.labels[kept], rows, self.value)
        if outcome.state is not None:
            rows = (
                np.union1d(removed, np.arange(len(state.labels))[kept][rows])
                if len(removed)
                else rows
            )
            last = history[-1].objective if history else None
            goal = last if last == self.objective else self.objective  # so that it is saved once
            before = state.model.data, state.model.constraints, goal
            self._now = (
                outcome.state,
                (*history, storage.Step(*before, rows, state.labels[rows], removed)),
            )
        self.last_update = update
        return update


def _repeats(state: State, constraint: Constraint) -> bool:
    """Whether the model has it already. A soft one counts again, since weights add up."""
    if not constraint.is_hard or not holds(constraint, state.model.data, state.labels):
        return False
    if constraint not in state.model.constraints:
        return False
    return not len(Statement.of(state.model).of_only([constraint]).penalty)  # it may `prefer`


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
