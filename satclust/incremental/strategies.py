"""The ways to get from one valid state to the next."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.constraints.base import Constraint
from satclust.constraints.moves import MaxMoves
from satclust.constraints.statement import Statement
from satclust.costs.moves import NO_HOME, Moves
from satclust.data.extent import count_clusters
from satclust.data.inputs import is_whole
from satclust.diagnose.conflict import find_conflict
from satclust.effort import Effort
from satclust.engine.search import Search
from satclust.errors import InputError
from satclust.incremental.fewest_moves import FewestMoves, homeward
from satclust.incremental.landscape import Landscape
from satclust.incremental.nearby import NearbySearch
from satclust.incremental.scores import Score
from satclust.incremental.state import State, demands, sort_out
from satclust.incremental.teaching import Lesson
from satclust.model import Model
from satclust.native import Ints, ints
from satclust.objectives.base import Objective
from satclust.objectives.best import Best
from satclust.objectives.fewest import MinimizeClusters
from satclust.result import Conflict, Status
from satclust.rules.base import Refuted, Rules
from satclust.rules.frame import ClusterCount
from satclust.solving import Run, Settings, suited


class Outcome(NamedTuple):
    """The next state, or None for a refusal."""

    state: State | None
    method: str
    proved: bool = False
    conflict: Conflict | None = None


_TIMED_OUT = Outcome(None, "time ran out before any valid labels were found")


@dataclass
class Strategies:
    """One change, under one time limit. Optimising keeps to `kept_count` clusters, if it can."""

    objective: Objective
    time_limit: float | None
    random_state: int
    kept_count: int | None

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
        statement, objective = (
            demands(model, self.objective),
            self.objective.for_model(Statement.of(model)),
        )
        with self._search(statement, share) as search:
            repair = FewestMoves(
                search,
                statement,
                home,
                budget,
                lambda x: Score.of(model.data, objective, x).key,
            )
            try:
                repair.run(quick)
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
        self.objective.check(
            model.data, max(model.counts[0], self.objective.least), model.counts[1]
        )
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

    def learn(self, state: State, new: Sequence[Constraint], land: Landscape) -> Outcome:
        """The labels that the links teach, and then the fewest moves that make those valid."""
        after = state.constrained(new)
        if len(after.others.penalty):  # settle first which soft constraints are kept
            if (first := self.fewest_moves(state, new, 0.4)).state is None:
                return first
            after = first.state
        taught = Lesson(after, land).labels()
        if found := after.relabelled(taught):
            return Outcome(found, "learning", proved=True)
        outcome = self.repair(after.model, taught, after.penalty, quick=True)
        return outcome._replace(method="learning", proved=True) if outcome.state else outcome

    def optimal(self, state: State, new: Sequence[Constraint]) -> Outcome:
        outcome = self.fewest_moves(state, new, share=0.3)
        return outcome if outcome.state is None else self.reoptimise(outcome.state, state.labels)

    def reoptimise(self, state: State, home: Ints | None = None) -> Outcome:
        """The best objective, in labels that differ little from `home`."""
        model, objective, statement = state.model, state.score.objective, Statement.of(state.model)
        home = state.labels if home is None else home
        start, count = self._recounted(statement, state.labels)
        run = Run(
            statement, objective, Settings(0.9 * self._left(), self.random_state), extra=count
        )
        enough = count_clusters(start) >= run.statement.counts[0]
        result = run.solve(start=start if enough else None)
        proved = result.status is Status.OPTIMAL
        if result.labels is None or result.penalty is None:
            return Outcome(state, "no move")
        gain = 0 if result.value is None else objective.sign * (state.score.value - result.value)
        better = gain > 1e-9 * abs(result.value or 0) or gain == math.inf or not enough
        if not better and start is state.labels and result.penalty >= state.penalty * (1 - 1e-14):
            return Outcome(state, "optimisation", proved)
        labels = ints(result.labels)
        if objective.symmetric:
            labels = statement.matched(labels, home)
        with self._search(statement) as search:
            labels = self._homeward(search, run.statement, labels, home, result.value)
        return Outcome(State.of(model, objective, labels), "optimisation", proved)

    def _recounted(self, statement: Statement, labels: Ints) -> tuple[Ints, Rules]:
        """Valid labels with as near to `kept_count` clusters as can be, and a rule to keep it."""
        kept, count = self.kept_count, count_clusters(labels)
        if kept is None or statement.counts[0] == statement.counts[1]:
            return labels, Rules()
        best, query = Best(labels, count, check=statement.checked), statement.keeping(labels)
        with self._search(statement, share=0.4) as search:
            if count > kept:
                MinimizeClusters().optimise(search, best, query + ClusterCount(least=kept), 0)
            elif count < kept:
                near = homeward(query + ClusterCount(kept, kept), Moves(statement.data, labels))
                if (more := search.ask(near).labels) is not None:
                    best.replace(more, kept)
        assert best.labels is not None
        return best.labels, Rules(ClusterCount(int(best.value), int(best.value)))

    def _homeward(
        self, search: Search, statement: Statement, labels: Ints, home: Ints, value: float | None
    ) -> Ints:
        """Equally good labels with fewer moves, if a short search finds some."""
        rules = None if value is None else self.objective.holding(search.data, labels, value)
        if not rules:
            return labels
        moves, count = Moves(search.data, home), count_clusters(labels)
        query = statement.keeping(labels) + rules + ClusterCount(count, count)
        other = search.ask(homeward(query, moves).within(Effort())).labels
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
                if found is None or found.score.key[0] >= state.score.key[0]:
                    return Outcome(
                        None, f"no greedy move for {constraint!r} improves the objective"
                    )
            state = found
        return Outcome(state, "greedy")
