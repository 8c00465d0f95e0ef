"""The ways to get from one valid state to the next."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.constraints.moves import MaxMoves
from satclust.constraints.statement import Statement
from satclust.costs.moves import NO_HOME, Moves
from satclust.data.extent import count_clusters
from satclust.data.inputs import is_whole
from satclust.diagnose.conflict import find_conflict
from satclust.effort import Effort
from satclust.engine.annealer.objective import Parts
from satclust.engine.search import Search
from satclust.errors import InputError
from satclust.incremental.fewest_moves import FewestMoves, with_move_cost
from satclust.incremental.hosts import TargetMembers
from satclust.incremental.landscape import SampleGraph
from satclust.incremental.nearby import NearbySearch
from satclust.incremental.relinking import relinked
from satclust.incremental.scores import Score
from satclust.incremental.state import State, demands, sort_out
from satclust.incremental.teaching import Inference
from satclust.methods.base import Problem
from satclust.methods.incumbent import Incumbent
from satclust.model import Model
from satclust.modelling.constraint import Constraint
from satclust.native import Ints, ints
from satclust.objectives.base import Objective
from satclust.objectives.pairs import MinimizeDisagreement
from satclust.result import Conflict, Progress, Status
from satclust.rules.base import Refuted, Rules
from satclust.rules.frame import ClusterCount
from satclust.rules.sizes import Count
from satclust.search.plan import minimise
from satclust.search.stages import outranks
from satclust.solving import Run, Settings, suited
from satclust.tolerance import rounding


class Outcome(NamedTuple):
    """The next state, or None for a refusal."""

    state: State | None
    method: str
    proved: bool = False
    conflict: Conflict | None = None


_TIMED_OUT = Outcome(None, "time ran out before any valid labels were found")


@dataclass
class Strategies:
    """One change, under one time limit. Optimising keeps to `kept_count` clusters, if it can.

    `feedback` is the constraints that earlier changes have added.
    """

    objective: Objective
    time_limit: float | None
    random_state: int
    kept_count: int | None
    feedback: Sequence[Constraint] = ()
    progress: Callable[[Progress], object] | None = None

    def __post_init__(self) -> None:
        self._settings = Settings(self.time_limit, self.random_state)
        self._deadline = clock.Deadline.after(self.time_limit)

    def _left(self) -> float:
        return max(self._deadline.left(), 0)

    @contextmanager
    def _search(self, statement: Statement, share: float = 1) -> Iterator[Search]:
        search = self._settings.search(statement)
        with search, clock.limit(self._left() * share), suppress(clock.OutOfTime):
            yield search

    def adopt(self, model: Model, home: Ints) -> Outcome:
        """Start from any labels."""
        suited(Statement.of(model), self.objective)
        if NO_HOME not in home and demands(model, self.objective).allows(home):
            return Outcome(State.of(model, self.objective, home), "no move", proved=True)
        return self.repair(model, home, math.inf)

    def fewest_moves(self, state: State, new: Sequence[Constraint], share: float = 1) -> Outcome:
        """The fewest moves, but a point that is sent to a cluster joins its members if it can."""
        outcome = self._fewest_moves(state, new, share)
        members = TargetMembers.of(state, new)
        if outcome.state is None or members.stay_in(outcome.state.labels):
            return outcome
        model, moves = outcome.state.model, Moves(state.model.data, state.labels)
        for limits in members.limits():
            found = self._fewest_moves(state, [*new, *limits], share / 2).state
            if found is not None and found.penalty <= max(outcome.state.penalty, state.penalty):
                as_few = moves.value(found.labels) == moves.value(outcome.state.labels)
                joined = State.of(model, self.objective, found.labels)
                return Outcome(joined, outcome.method, outcome.proved and as_few)
        return outcome

    def _fewest_moves(self, state: State, new: Sequence[Constraint], share: float) -> Outcome:
        after = state.constrained(new)
        if self.objective.prices_soft and not all(each.is_hard for each in new):
            outcome = self.repair(after.model, state.labels, 0, 0.3)
            return (
                outcome if outcome.state is None else self.reoptimise(outcome.state, state.labels)
            )
        with clock.limit(self._left()), suppress(clock.OutOfTime):
            candidates = NearbySearch(state).cheapest_moves(sort_out(state.model, new)[0])
            if found := after.best_of(candidates):
                return Outcome(found, "nearby search" if candidates[0] else "no move", proved=True)
        return self.repair(after.model, state.labels, state.penalty, share)

    def repair(
        self, model: Model, home: Ints, budget: float, share: float = 1, quick: bool = False
    ) -> Outcome:
        """The fewest moves from `home` by the engine, or the conflict that forbids any."""
        statement = demands(model, self.objective)
        objective = self.objective.for_model(Statement.of(model))
        with self._search(statement, share) as search:
            repair = FewestMoves(
                search,
                statement,
                home,
                budget,
                lambda x: Score.of(model.data, objective, x).key,
                Parts.of(objective.as_node(model.data)).points,
            )
            try:
                repair.run(quick)
                if not quick:
                    repair.polish(objective)
            except Refuted as refuted:
                return Outcome(None, "impossible", True, find_conflict(search, statement, refuted))
        if repair.labels is None:
            return _TIMED_OUT
        state = State.of(model, self.objective, statement.checked(repair.labels))
        return Outcome(state, repair.method, repair.proved)

    def replan(self, model: Model, home: Ints, budget: float, moves: int) -> Outcome:
        """After a change of points: a repair, and then the best objective within some `moves`."""
        if not is_whole(moves) or moves < 0:
            raise InputError(f"moves must be a whole number, 0 or more, not {moves!r}")
        suited(Statement.of(model), self.objective)
        outcome = self.repair(model, home, budget, 0.5 if moves else 1)
        if outcome.state is None or not moves:
            return outcome
        limit = MaxMoves(
            np.maximum(home, -1), max(moves, Moves(model.data, home).value(outcome.state.labels))
        )
        limited = State.of(model.with_constraints(limit), self.objective, outcome.state.labels)
        found = self.reoptimise(limited)
        assert found.state is not None
        return found._replace(state=State.of(model, self.objective, found.state.labels))

    def learn(self, state: State, new: Sequence[Constraint], sample: SampleGraph) -> Outcome:
        """The labels learned from the links, and then the fewest moves that make those valid."""
        after = state.constrained(new)
        if len(after.others.penalty):  # settle first which soft constraints are kept
            if (first := self.fewest_moves(state, new, 0.4)).state is None:
                return first
            after = first.state
        taught = Inference(after, sample).labels()
        if found := after.relabelled(taught):
            outcome = Outcome(found, "learning")
        else:
            outcome = self.repair(after.model, taught, after.penalty, quick=True)
        if outcome.state and not TargetMembers.of(state, new).stay_in(outcome.state.labels):
            outcome = self.fewest_moves(state, new)
        return outcome._replace(method="learning", proved=False) if outcome.state else outcome

    def relink(
        self, state: State, new: Sequence[Constraint], last: State, scored: MinimizeDisagreement
    ) -> Outcome:
        """The fewest moves, and then new clusters around whatever differs from `last`."""
        first = self.fewest_moves(state, new, 0.4)
        if first.state is None:
            return first
        settings = Settings(0.5 * self._left(), self.random_state, hurried=True)
        return Outcome(relinked(first.state, last, scored, settings), "learning")

    def optimal(self, state: State, new: Sequence[Constraint]) -> Outcome:
        """The best objective under the new constraints too."""
        repaired = self.fewest_moves(state, new, share=0.3)
        return repaired if repaired.state is None else self.improve(state, new, repaired.state)

    def improve(self, before: State, new: Sequence[Constraint], valid: State) -> Outcome:
        """Reoptimise. If that displaces the members of a target cluster, pin them and repeat."""
        members = TargetMembers.of(before, new, [*self.feedback, *new])
        outcome = self.reoptimise(valid, before.labels, share=0.45 if members else 0.9)
        assert outcome.state is not None
        if members.stay_in(outcome.state.labels):
            return outcome
        held = self.reoptimise(valid, before.labels, members.pins(valid.labels))
        assert held.state is not None
        ranks = ((x.penalty, *x.score.key[:-1]) for x in (outcome.state, held.state))
        return held._replace(proved=outcome.proved and not outranks(*ranks))

    def reoptimise(
        self, state: State, home: Ints | None = None, held: Rules | None = None, share: float = 0.9
    ) -> Outcome:
        """The best objective under the `held` rules, in labels that differ little from `home`."""
        model, objective, statement = state.model, state.score.objective, Statement.of(state.model)
        home = state.labels if home is None else home
        start, count = self._recounted(statement, state.labels)
        if held is not None and not held.hold(start):
            start, count = state.labels, Rules(ClusterCount(*[count_clusters(state.labels)] * 2))
        settings = Settings(
            share * self._left(), self.random_state, hurried=self.time_limit is not None
        )
        run = Run(statement, objective, settings, self.progress, count + (held or Rules()))
        enough = count_clusters(start) >= run.statement.counts[0]
        result = run.solve(start=start if enough else None)
        proved = result.status is Status.OPTIMAL
        if result.labels is None or result.penalty is None:
            return Outcome(state, "no move")
        ranks = (objective.rank(model.data, ints(x)) for x in (result.labels, state.labels))
        better = not enough or (result.value is not None and outranks(*ranks))
        lighter = result.penalty < state.penalty - rounding(state.penalty)
        if not better and start is state.labels and not lighter:
            return Outcome(state, "optimisation", proved)
        labels = ints(result.labels)
        if objective.symmetric:
            labels = statement.matched(labels, home)
        with self._search(statement) as search:
            nearer = self._with_fewer_moves(search, run.statement, labels, home, result.value)
            labels = nearer if held is None or held.hold(nearer) else labels
        return Outcome(State.of(model, objective, labels), "optimisation", proved)

    def _recounted(self, statement: Statement, labels: Ints) -> tuple[Ints, Rules]:
        """Valid labels with as near to `kept_count` clusters as can be, and a rule to keep it."""
        kept, count = self.kept_count, count_clusters(labels)
        if kept is None or statement.counts[0] == statement.counts[1]:
            return labels, Rules()
        best = Incumbent.at(Count(), labels, check=statement.checked)
        query = statement.keeping(labels)
        with self._search(statement, share=0.4) as search:
            if count > kept:
                minimise(Problem(search, query + ClusterCount(least=kept), Count()), best)
            elif count < kept:
                near = with_move_cost(
                    query + ClusterCount(kept, kept), Moves(statement.data, labels)
                )
                if (more := search.ask(near).labels) is not None:
                    best.replace(more, kept)
        assert best.labels is not None
        return best.labels, Rules(ClusterCount(int(best.value), int(best.value)))

    def _with_fewer_moves(
        self, search: Search, statement: Statement, labels: Ints, home: Ints, value: float | None
    ) -> Ints:
        """Equally good labels with fewer moves, if a short search finds some."""
        rules = None if value is None else self.objective.holding(search.data, labels, value)
        if not rules:
            return labels
        moves, count = Moves(search.data, home), count_clusters(labels)
        query = statement.keeping(labels) + rules + ClusterCount(count, count)
        other = search.ask(with_move_cost(query, moves).within(Effort())).labels
        return labels if other is None else min(labels, statement.checked(other), key=moves.value)

    def greedy(self, state: State, new: Sequence[Constraint]) -> Outcome:
        """The paper's Figure 8, with must-link partners moving together and refusals undone."""
        for constraint in new:
            facts = sort_out(state.model, [constraint])[0]
            links = np.concatenate([facts.joins, facts.splits])
            if len(links) != 1:
                raise InputError(f"strategy='greedy' takes links of two points, not {constraint!r}")
            after, graph = state.constrained([constraint]), state.model.graph()
            found = after.best_of([{}])
            if found is None:
                (a, b), must = links[0].tolist(), bool(len(facts.joins))
                if graph.linked(state.model.data.name(a), state.model.data.name(b)) is not None:
                    return self.repair(after.model, state.labels, state.penalty)  # the conflict
                moves = NearbySearch(state).greedy_moves(a, b, must)
                if moves is None or graph.easy_because(constraint) is None:
                    return Outcome(None, f"the greedy strategy has no easy move for {constraint!r}")
                found = after.best_of(moves)
                if found is None or found.score.key[:-1] >= state.score.key[:-1]:
                    return Outcome(
                        None, f"no greedy move for {constraint!r} improves the objective"
                    )
            state = found
        return Outcome(state, "greedy")
