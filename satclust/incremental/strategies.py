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
from satclust.engine.check import is_valid, require_valid
from satclust.engine.effort import Effort
from satclust.engine.refutation import Refuted
from satclust.engine.search import Method, Search
from satclust.errors import InputError, TooLargeError
from satclust.incremental.nearby import Neighbourhood
from satclust.incremental.repair import Repair, count_moves, steer_home
from satclust.incremental.scores import Score
from satclust.incremental.state import State, sort_out
from satclust.model import Model
from satclust.native import Ints, ints
from satclust.objectives.base import Objective
from satclust.objectives.fewest import AnyClustering
from satclust.proof.conflict import find_conflict
from satclust.result import Conflict, Status
from satclust.sat.backend import GaveUp
from satclust.solving import Run


class Outcome(NamedTuple):
    """The next state, or None for a refusal."""

    state: State | None
    method: str
    proved: bool = False
    conflict: Conflict | None = None


_TIMED_OUT = Outcome(None, "time ran out before any valid labels were found")


@dataclass
class Strategies:
    """One change, under one time limit."""

    objective: Objective
    time_limit: float | None
    random_state: int

    def __post_init__(self) -> None:
        self._deadline = clock.Deadline.after(self.time_limit)

    def _left(self) -> float:
        return max(self._deadline.left(), 0)

    @contextmanager
    def _search(self, model: Model, share: float = 1) -> Iterator[Search]:
        search = model.search(AnyClustering(), Method(), None, self.random_state)
        with search, clock.limit(self._left() * share), suppress(clock.OutOfTime):
            yield search

    def adopt(self, model: Model, home: Ints) -> Outcome:
        """Start from any labels."""
        search = model.search(self.objective, Method(), self.time_limit, self.random_state)
        search.least = model.counts[0]  # the objective may want more clusters than the model
        if home.min() >= 0 and is_valid(search, home, math.inf):
            return Outcome(State.of(model, self.objective, home), "no move", proved=True)
        return self.repair(model, home, math.inf)

    def fewest_moves(self, state: State, new: Sequence[Constraint], share: float = 1) -> Outcome:
        after = state.constrained(new)
        with clock.limit(self._left()), suppress(clock.OutOfTime):
            candidates = Neighbourhood(state).cheapest_moves(sort_out(state.model, new)[0])
            if found := after.best_of(candidates):
                return Outcome(found, "nearby search" if candidates[0] else "no move", proved=True)
        return self.repair(after.model, state.labels, state.penalty, share)

    def repair(self, model: Model, home: Ints, budget: float, share: float = 1) -> Outcome:
        """The fewest moves from `home` by the engine, or the conflict that forbids any."""
        with self._search(model, share) as search:
            repair = Repair(search, home, budget)
            try:
                repair.run(lambda labels: Score.of(model.data, self.objective, labels).key)
            except Refuted as refuted:
                return Outcome(None, "impossible", True, find_conflict(search, refuted))
        if repair.labels is None:
            return _TIMED_OUT
        require_valid(search, repair.labels)
        return Outcome(State.of(model, self.objective, repair.labels), repair.method, repair.proved)

    def optimal(self, state: State, new: Sequence[Constraint]) -> Outcome:
        outcome = self.fewest_moves(state, new, share=0.3)
        return outcome if outcome.state is None else self.reoptimise(outcome.state, state.labels)

    def reoptimise(self, state: State, home: Ints | None = None) -> Outcome:
        """The best objective, in labels that differ little from `home`."""
        model, objective, limit = state.model, self.objective, 0.9 * self._left()
        home = state.labels if home is None else home
        with model.search(objective, Method(), limit, self.random_state) as search:
            start = state.labels if np.count_nonzero(state.score.sizes) >= search.least else None
            result = Run(search, objective, limit).solve(start=start)
        proved = result.status is Status.OPTIMAL
        if result.labels is None or result.penalty is None:
            return Outcome(state, "no move")
        gain = 0 if result.value is None else objective.sign * (state.score.value - result.value)
        better = gain > 1e-9 * abs(result.value or 0) or gain == math.inf or start is None
        if not better and result.penalty >= state.penalty * (1 - 1e-9):
            return Outcome(state, "optimisation", proved)
        labels = ints(result.labels)
        if objective.symmetric:
            labels = self._matched(search, labels, home, result.penalty)
        with self._search(model) as search:
            labels = self._homeward(search, labels, home, result.value)
        return Outcome(State.of(model, objective, labels), "optimisation", proved)

    def _matched(self, search: Search, labels: Ints, home: Ints, penalty: float) -> Ints:
        """Rename the clusters that no constraint names, so that most points keep their label."""
        from scipy.sparse import coo_array, csgraph, eye_array, hstack

        named, size = search.book.named, int(max(labels.max(), home.max())) + 1
        free = ints([cluster for cluster in range(size) if cluster not in named])
        shared = coo_array((np.ones(len(home)), (labels, home)), shape=(size, size)).tocsr()
        # Each cluster also gets a stand-in name of little worth, so that a full matching exists.
        options = hstack([shared[free][:, free], eye_array(len(free)) / (size + 1)], format="csr")
        chosen = csgraph.min_weight_full_bipartite_matching(options, maximize=True)[1]
        unmatched = chosen >= len(free)
        chosen[unmatched] = np.setdiff1d(np.arange(len(free)), chosen)
        renaming = np.arange(size, dtype=np.int32)
        renaming[free] = free[chosen]
        return renaming[labels] if is_valid(search, renaming[labels], penalty) else labels

    def _homeward(self, search: Search, labels: Ints, home: Ints, value: float | None) -> Ints:
        """Equally good labels with fewer moves, if a short search finds some."""
        rules = None if value is None else self.objective.holding(search.data, labels, value)
        if rules is None or not rules.widths + rules.gaps:
            return labels
        search.book.keep(labels)
        steer_home(search, home)
        with suppress(Refuted, GaveUp, TooLargeError):
            other = search.find(rules, Effort())
            require_valid(search, other)
            return min(labels, other, key=lambda each: count_moves(home, each))
        return labels

    def greedy(self, state: State, new: Sequence[Constraint]) -> Outcome:
        """The paper's Figure 8, with must-link partners moving together and refusals undone."""
        for constraint in new:
            facts = sort_out(state.model, [constraint])[0]
            links = np.concatenate([facts.must, facts.cannot])
            if len(links) != 1:
                raise InputError(f"strategy='greedy' takes links of two points, not {constraint!r}")
            after, graph = state.constrained([constraint]), state.model.graph()
            found = after.best_of([{}])
            if found is None:
                (a, b), must = links[0].tolist(), bool(len(facts.must))
                if graph.entailed(state.model.data.name(a), state.model.data.name(b)) is not None:
                    return self.repair(after.model, state.labels, state.penalty)  # the conflict
                moves = Neighbourhood(state).greedy_moves(a, b, must)
                if moves is None or graph.easy_because(constraint) is None:
                    return Outcome(None, f"the greedy strategy has no easy move for {constraint!r}")
                found = after.best_of(moves)
                if found is None or found.score.key[0] >= state.score.key[0]:
                    return Outcome(
                        None, f"no greedy move for {constraint!r} improves the objective"
                    )
            state = found
        return Outcome(state, "greedy")
