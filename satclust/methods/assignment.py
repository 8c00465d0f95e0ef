"""A sum over points under links, pins and sizes: Lagrangian relaxation, and then CP-SAT."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from satclust import clock, thresholds
from satclust.effort import GaveUp
from satclust.engine.loads import Loads
from satclust.engine.patch import PATCH_POINTS, clashing
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.engine.whole import Programme
from satclust.exact.cpsat import RELAXATION_ALONE
from satclust.measures.chosen import PointCosts
from satclust.methods.relaxation import Relaxation
from satclust.native import Ints, ints
from satclust.tolerance import ROUNDING, margin, nearly, net


class AssignmentRelaxation(Relaxation):
    """Pairs that are too far apart join the programme as they are met. Other rules are left out.

    It proves a plan for 20 depots in 0.02 s, which the general methods leave open after 2 s.
    """

    quick = (
        "AssignmentBound",
        "Multipliers on the sizes split a sum over points into single choices.",
    )

    def __init__(self, search: Search, base: Query, cost: PointCosts) -> None:
        self.cost, self.rules, self.search = cost, base.rules, search
        self.bound = 0.0 if cost.table is None else net(np.minimum(cost.table.min(axis=1), 0))
        self._far, self._finished, self._begun = ints([]), False, False

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        search, cost = self.search, self.cost
        k = search.most
        if cost.table is None and self.rules.anonymous:  # names that nobody wants are all alike
            wanted = max(int(home.max()) for home, _ in cost.homes) + 1
            k = min(k, max(wanted, *self.rules.named, 0) + 1 + search.colours_needed(self.rules))
        if self._finished or search.data.n * k > thresholds.TABLE_CELLS:
            return
        self.problem = problem = search.problem(self.rules, k)
        groups, self.loads = problem.groups, Loads(problem)
        self._tabulate(cost.value(labels))
        if not self._begun:
            self._begun = True
            yield groups.labels(self._by_multipliers(cost.value(labels)))
        while self.rules.lowered and not self._finished:  # other rules go to CP-SAT whole
            counted = (
                self.loads.kinds or problem.spare or self.table.size <= thresholds.CP_SAT_CELLS
            )
            active = ints(np.union1d(problem.linked, groups.containing(self._far)))
            if counted:
                active = ints(np.arange(groups.n))
            if not 0 < problem.choices(active) <= thresholds.CP_SAT_CELLS * level:
                return
            found = None
            with suppress(GaveUp):
                found = self._programme(active, level, cost.value(labels))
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

    def _by_multipliers(self, target: float) -> Ints:
        """A Lagrangian bound, with a multiplier on each limit. Returns the colours."""
        problem, kinds, table = self.problem, self.loads.kinds, self.table
        weights = np.reshape([kind.weights / kind.unit for kind in kinds], (len(kinds), len(table)))
        low, high = (
            np.reshape([kind[i] / kind.unit for kind in kinds], (-1, problem.k)) for i in (1, 2)
        )
        needed = self.loads.needed | (self.loads.counts[0] == problem.k)
        low = np.where(needed, low, np.minimum(low, 0))
        high = np.where(needed, high, np.maximum(high, 0))
        multipliers, direction, rate, best = np.zeros_like(low), np.zeros_like(low), 1.0, -np.inf
        for _ in range(min(int(3e8 / table.size), 300) if kinds else 1):
            clock.check()
            priced = table[:, :-1] + weights.T @ multipliers
            colours = ints(priced.argmin(axis=1))
            paid = priced[np.arange(len(table)), colours]
            if problem.spare:
                saving = paid - table[:, -1]
                spared = np.argsort(-saving)[: problem.spare]
                spared = spared[saving[spared] > 0]
                colours[spared], paid[spared] = -1, table[spared, -1]
            limits = np.where(multipliers > 0, high, np.where(multipliers < 0, low, 0))
            bound = float(paid.sum() - (multipliers * limits).sum())
            charges = np.abs(weights).sum(axis=1) @ np.abs(multipliers).max(axis=1, initial=0)
            self._prove(
                bound, np.abs(paid).sum() + np.abs(multipliers * limits).sum() + 2 * charges
            )
            rate, best = (rate, bound) if bound > best else (0.9 * rate, best)
            held = np.reshape(
                [np.bincount(colours + 1, w, problem.k + 1)[1:] for w in weights], multipliers.shape
            )
            direction = 0.5 * direction + 0.5 * (
                held - np.where(multipliers != 0, limits, np.clip(held, low, high))
            )
            if not direction.any() or self.bound >= nearly(target):
                break
            multipliers += (
                rate * (target - self.base - bound) / (direction**2).sum() * direction / 2
            )
            multipliers[
                ((multipliers > 0) & np.isinf(high)) | ((multipliers < 0) & np.isinf(low))
            ] = 0
        return colours

    def _programme(self, active: Ints, level: float, ceiling: float) -> Ints | None:
        """Solve for the active groups. Each of the others takes its cheapest colour."""
        problem, search = self.problem, self.search
        rows = self._far[np.isin(problem.groups.of[self._far], active)]
        most_terms = thresholds.CP_SAT_TERMS * thresholds.CP_SAT_CELLS * level
        programme = Programme(problem, search.cuts, most_terms, self.cost, active, rows)
        search.cp_sat_calls += 1
        found = programme.solve(3 * thresholds.CP_SAT_SECONDS[0] * level, ceiling, RELAXATION_ALONE)
        self.bound, self._finished = max(self.bound, min(found.bound, ceiling)), found.finished
        if found.labels is None:
            return None
        colours = ints(self.table[:, : problem.k].argmin(axis=1))
        colours[active] = found.labels[: len(active)]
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
