"""Costs of single points under links, pins and sizes: an integer programme."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from satclust import clock
from satclust.costs.base import MAX_TABLE
from satclust.costs.linear import LinearCost
from satclust.effort import GaveUp
from satclust.engine.loads import Loads
from satclust.engine.patch import PATCH_POINTS, clashing, relax
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.native import Ints, ints
from satclust.objectives.sums.search import Relaxation
from satclust.programme import Programme

_VARIABLES = 10_000  # in a programme at level 1
_WORK = 1e9


class AssignmentRelaxation(Relaxation):
    """Pairs that are too far apart join the programme as they are met. Other rules are left out."""

    def __init__(self, search: Search, base: Query, cost: LinearCost) -> None:
        self.cost, self.rules, self.search = cost, base.rules, search
        self.bound = (
            0.0 if cost.table is None else float(np.minimum(cost.table.min(axis=1), 0).sum())
        )
        self._far, self._finished = ints([]), False

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        search, cost = self.search, self.cost
        k = search.most
        if cost.table is None and self.rules.anonymous:  # names that nobody wants are all alike
            wanted = max(int(home.max()) for home, _ in cost.homes) + 1
            k = min(k, max(wanted, *self.rules.named, 0) + 1 + search.colours_needed(self.rules))
        if self._finished or search.data.n * k > MAX_TABLE:
            return
        self.problem = problem = search.problem(self.rules, k)
        groups, self.loads = problem.groups, Loads(problem)
        nodes = ints(np.arange(groups.n))
        self.table = np.where(problem.allowed(nodes), cost.point_table(groups, nodes, k), np.inf)
        self.base = cost.value(np.full(search.data.n, -1, np.int32))
        if level == 1:
            yield groups.labels(self._by_tolls(cost.value(labels)))
        while not self._finished:
            counted = self.loads.kinds or problem.spare or self.table.size <= _VARIABLES
            active = (
                nodes if counted else ints(np.union1d(problem.linked, groups.containing(self._far)))
            )
            if not 0 < len(active) * k <= _VARIABLES * level:
                return
            found = None
            with suppress(GaveUp):
                found = self._programme(active, level)
            yield None if found is None else groups.labels(found)
            if found is None or not self._learn(found):
                return

    def _prove(self, bound: float) -> None:
        bound += self.base
        self.bound = max(self.bound, np.ceil(bound - 1e-6) if self.cost.whole else bound)

    def _by_tolls(self, target: float) -> Ints:
        """A Lagrangian bound, with a toll on each limit of each colour. Returns the colours."""
        problem, kinds, table = self.problem, self.loads.kinds, self.table
        weights = np.reshape([kind.weights / kind.unit for kind in kinds], (len(kinds), len(table)))
        low, high = (
            np.reshape([kind[i] / kind.unit for kind in kinds], (-1, problem.k)) for i in (1, 2)
        )
        needed = self.loads.needed | (self.loads.counts[0] == problem.k)
        low, high = (
            np.where(needed, low, np.minimum(low, 0)),
            np.where(needed, high, np.maximum(high, 0)),
        )
        tolls, direction, rate, best = np.zeros_like(low), np.zeros_like(low), 1.0, -np.inf
        for _ in range(min(int(3e8 / table.size), 300) if kinds else 1):
            clock.check()
            priced = table + weights.T @ tolls
            colours = ints(priced.argmin(axis=1))
            paid = priced[np.arange(len(table)), colours]
            spared = (
                np.argsort(-np.where(problem.optional, paid, 0))[: problem.spare]
                if problem.spare
                else ints([])
            )
            colours[spared[(paid[spared] > 0) & problem.optional[spared]]] = -1
            limits = np.where(tolls > 0, high, np.where(tolls < 0, low, 0))
            bound = float(paid[colours >= 0].sum() - (tolls * limits).sum())
            self._prove(bound)
            rate, best = (rate, bound) if bound > best else (0.9 * rate, best)
            held = np.reshape(
                [np.bincount(colours + 1, w, problem.k + 1)[1:] for w in weights], tolls.shape
            )
            direction = 0.5 * direction + 0.5 * (
                held - np.where(tolls != 0, limits, np.clip(held, low, high))
            )
            if not direction.any() or self.bound >= target:
                break
            tolls += rate * (target - self.base - bound) / (direction**2).sum() * direction / 2
            tolls[((tolls > 0) & np.isinf(high)) | ((tolls < 0) & np.isinf(low))] = 0
        return colours

    def _programme(self, active: Ints, level: float) -> Ints | None:
        """A variable for each active group and colour, and then one for each colour in use."""
        from scipy.sparse import csr_array, diags_array, eye_array, hstack, kron

        problem, table, k = self.problem, self.table[active], self.problem.k
        allowed, each, n = np.isfinite(table), eye_array(k), len(active)
        costs = np.append(np.where(allowed, table, 0), np.zeros(k))
        programme = Programme(costs, np.append(allowed, np.ones(k)))

        def add(on_groups: Any, on_colours: Any, **limits: Any) -> None:
            used = csr_array((on_groups.shape[0], k)) if on_colours is None else on_colours
            programme.add(hstack([on_groups, used]), **limits)

        add(kron(eye_array(n), np.ones((1, k))), None, low=1.0 * ~problem.optional[active], high=1)
        rows = self._far[np.isin(problem.groups.of[self._far], active)]
        edges = relax(problem, active, rows).graph.edges()
        if len(edges) * k > 10 * _VARIABLES * level:
            raise GaveUp
        at = np.repeat(np.arange(len(edges)), 2), edges.ravel()
        add(kron(csr_array((np.ones(edges.size), at), shape=(len(edges), n)), each), None, high=1)
        if n == problem.groups.n:
            members, counts = kron(np.ones((1, n)), each), self.loads.counts
            add(members, -each, low=0)
            add(members, -n * each, high=0)
            add(csr_array(np.ones((1, n * k))), None, low=n - problem.spare)
            add(csr_array((1, n * k)), csr_array(np.ones((1, k))), low=counts[0], high=counts[-1])
            add(csr_array((k, n * k)), each, low=1.0 * self.loads.needed)
            for kind in self.loads.kinds:
                (weights, low, high), far = (
                    (x / kind.unit for x in kind),
                    np.abs(kind.weights / kind.unit).sum() + 1,
                )
                add(kron(weights[None], each), -diags_array(np.clip(low, -far, far)), low=0)
                add(kron(weights[None], each), -diags_array(np.clip(high, -far, far)), high=0)
        chosen = programme.solve(_WORK * level)
        others = np.delete(self.table, active, axis=0)
        self._prove(programme.bound + others.min(axis=1).sum())
        if chosen is None:
            return None
        self._finished = float(costs @ chosen) <= programme.bound + 1e-9 * abs(programme.bound)
        colours, picked = ints(self.table.argmin(axis=1)), chosen[: n * k].reshape(n, k) > 0.5
        colours[active] = np.where(picked.any(axis=1), picked.argmax(axis=1), -1)
        return colours

    def _learn(self, colours: Ints) -> bool:
        """Take in the rows that are too far from a mate. False if there are none that are new."""
        problem = self.problem
        parts = problem.by_colour(None, colours) if problem.forms.far else [ints([])]
        far = ints(np.union1d(self._far, clashing(problem, parts, parts)))
        if len(self._far) < len(far) <= PATCH_POINTS:
            self._far, self._finished = far, False
            return True
        return False
