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
from satclust.tolerance import ROUNDING, margin, nearly, net

_VARIABLES = 10_000  # in a programme at level 1
_WORK = 1e9


class AssignmentRelaxation(Relaxation):
    """Pairs that are too far apart join the programme as they are met. Other rules are left out."""

    def __init__(self, search: Search, base: Query, cost: LinearCost) -> None:
        self.cost, self.rules, self.search = cost, base.rules, search
        self.bound = 0.0 if cost.table is None else net(np.minimum(cost.table.min(axis=1), 0))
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
        self._tabulate(cost.value(labels))
        if level == 1:
            yield groups.labels(self._by_tolls(cost.value(labels)))
        while not self._finished:
            counted = self.loads.kinds or problem.spare or self.table.size <= _VARIABLES
            active = ints(np.union1d(problem.linked, groups.containing(self._far)))
            if counted:
                active = ints(np.arange(groups.n))
            if not 0 < len(active) * k <= _VARIABLES * level:
                return
            found = None
            with suppress(GaveUp):
                found = self._programme(active, level)
            yield None if found is None else groups.labels(found)
            if found is None or not self._learn(found):
                return

    def _tabulate(self, value: float) -> None:
        """The costs by group and colour, with a last column for outliers, above a certain `base`.

        A choice that alone costs more than a known `value` is barred, so that its size does no harm
        to the precision of the rest.
        """
        problem, groups = self.problem, self.problem.groups
        allowed = np.column_stack([problem.allowed(ints(np.arange(groups.n))), problem.optional])
        costs = self.cost.by_label(problem.k)
        certain = costs[groups.out, -1]
        rows = groups.rows(np.arange(groups.n))
        costs = np.where(allowed[groups.of[rows]], costs[rows], np.inf)
        least = costs.min(axis=1)
        self.base = net(np.append(certain, least))
        self.table = np.add.reduceat(costs - least[:, None], np.cumsum(groups.sizes) - groups.sizes)
        self.table[self.table > 2 * (value - self.base) + margin(value)] = np.inf

    def _prove(self, bound: float, terms: float) -> None:
        """Take a bound above the base, which is a rounded sum of terms of that size."""
        bound -= ROUNDING * terms
        self.bound = max(self.bound, self.base + (np.ceil(bound) if self.cost.whole else bound))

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
            priced = table[:, :-1] + weights.T @ tolls
            colours = ints(priced.argmin(axis=1))
            paid = priced[np.arange(len(table)), colours]
            if problem.spare:
                saving = paid - table[:, -1]
                spared = np.argsort(-saving)[: problem.spare]
                spared = spared[saving[spared] > 0]
                colours[spared], paid[spared] = -1, table[spared, -1]
            limits = np.where(tolls > 0, high, np.where(tolls < 0, low, 0))
            bound = float(paid.sum() - (tolls * limits).sum())
            charges = np.abs(weights).sum(axis=1) @ np.abs(tolls).max(axis=1, initial=0)
            self._prove(bound, np.abs(paid).sum() + np.abs(tolls * limits).sum() + 2 * charges)
            rate, best = (rate, bound) if bound > best else (0.9 * rate, best)
            held = np.reshape(
                [np.bincount(colours + 1, w, problem.k + 1)[1:] for w in weights], tolls.shape
            )
            direction = 0.5 * direction + 0.5 * (
                held - np.where(tolls != 0, limits, np.clip(held, low, high))
            )
            if not direction.any() or self.bound >= nearly(target):
                break
            tolls += rate * (target - self.base - bound) / (direction**2).sum() * direction / 2
            tolls[((tolls > 0) & np.isinf(high)) | ((tolls < 0) & np.isinf(low))] = 0
        return colours

    def _programme(self, active: Ints, level: float) -> Ints | None:
        """Variables put an active group in a colour, use a colour, and leave a group out."""
        from scipy.sparse import csr_array, diags_array, eye_array, hstack, kron

        problem, table, k = self.problem, self.table[active], self.problem.k
        each, n = eye_array(k), len(active)
        costs = np.concatenate([table[:, :k].ravel(), np.zeros(k), table[:, k]])
        programme = Programme(np.where(np.isfinite(costs), costs, 0), np.isfinite(costs))

        def add(on_groups: Any, on_colours: Any, on_outliers: Any = None, **limits: Any) -> None:
            height = on_groups.shape[0]
            used = csr_array((height, k)) if on_colours is None else on_colours
            out = csr_array((height, n)) if on_outliers is None else on_outliers
            programme.add(hstack([on_groups, used, out]), **limits)

        add(kron(eye_array(n), np.ones((1, k))), None, eye_array(n), low=1, high=1)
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
            add(csr_array((1, n * k)), None, csr_array(np.ones((1, n))), high=problem.spare)
            add(csr_array((1, n * k)), csr_array(np.ones((1, k))), low=counts[0], high=counts[-1])
            add(csr_array((k, n * k)), each, low=1.0 * self.loads.needed)
            for weights, low, high in self.loads.kinds:
                far = 2 * np.abs(weights).sum() + 1
                add(kron(weights[None], each), -diags_array(np.clip(low, -far, far)), low=0)
                add(kron(weights[None], each), -diags_array(np.clip(high, -far, far)), high=0)
        chosen = programme.solve(_WORK * level)
        bound = programme.bound + np.delete(self.table, active, axis=0).min(axis=1).sum()
        self._prove(bound, 0 if self.cost.whole or chosen is None else bound)
        if chosen is None:
            return None
        self._finished = programme.finished
        colours, picked = ints(self.table[:, :k].argmin(axis=1)), chosen[: n * k].reshape(n, k)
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
