"""The state of the engine: what it remembers from one question to the next."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from satclust.costs.base import Cost, Prices
from satclust.data.points import Data
from satclust.engine.colour import Colourer
from satclust.engine.cuts import CutPool
from satclust.engine.problem import Contracted
from satclust.engine.query import Query
from satclust.engine.working_set import WorkingSet
from satclust.exact import cpsat
from satclust.exact.backend import Backend
from satclust.exact.solvers import Solvers
from satclust.rules.base import Rule, Rules

FEW_COLOURS = 16  # colours that are worth trying all at once


@dataclass(frozen=True)
class Deciding:
    """How questions are decided.

    Attributes
    ----------
    shortcuts
        False to have the backend decide every working set, with no heuristic before it.
    plain
        True, with no shortcuts, to have it decide the clause-per-pair encoding of the whole model.
    """

    backend: str | Backend = "auto"
    shortcuts: bool = True
    plain: bool = False

    @property
    def cp_sat(self) -> bool:
        """Whether the whole model goes to CP-SAT."""
        return self.backend == cpsat.NAME

    @property
    def automatic(self) -> bool:
        return self.backend == "auto" and self.shortcuts


class Workspace:
    """What the searches on some points share, with labels below `most`. Close it after use.

    It keeps no rules. What it remembers only makes later answers quicker: the working set, the
    centres, the cuts of lazy rules, and which checked rules have been in the way (`engaged`).
    """

    def __init__(
        self,
        data: Data,
        most: int,
        deciding: Deciding,
        seed: int | np.random.Generator,
        n_jobs: int = 1,
    ) -> None:
        self.data, self.most, self.deciding, self.n_jobs = data, most, deciding, n_jobs
        self.solvers, self.rng = self._solvers(), np.random.default_rng(seed)
        self.working = WorkingSet(data.n, Colourer(self.solvers, self.rng, deciding.shortcuts))
        self.cuts, self.engaged = CutPool(), set[Rule]()
        self.questions = 0
        #: The seconds of the time limit, from which `Stopping` reckons when a search may end.
        self.patience = np.inf
        #: Whether a search is to end once its gains are small, since no time limit was given.
        self.hurried = False
        #: The level of effort past which no search goes on.
        self.last_level = np.inf
        self._starts = 1.0  # the work behind the centres, in runs of k-means
        self._problem: Contracted | None = None
        self._prices: dict[tuple[Cost, int], Prices] = {}
        #: The calls of CP-SAT, and what each method has done.
        self.cp_sat_calls, self.log = 0, list[Any]()
        #: The user's own methods, which every plan starts with.
        self.methods: tuple[Any, ...] = ()

    def _solvers(self) -> Solvers:
        return Solvers("auto" if self.deciding.cp_sat else self.deciding.backend)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.solvers.close()
        self._prices = {}  # they hold arrays by row, and forks are many

    def fork(self) -> Self:
        """An independent search with what this one knows so far, and centres of its own."""
        other = copy.copy(self)
        other.solvers, other.rng = self._solvers(), self.rng.spawn(1)[0]
        other.working = self.working.fork(
            Colourer(other.solvers, other.rng, self.deciding.shortcuts)
        )
        other.cuts, other.engaged = CutPool(self.cuts), set(self.engaged)
        other._prices, other._starts = {}, 0.0
        return other

    @contextmanager
    def impatient(self) -> Iterator[None]:
        """For a part of a search, which is to end as soon as it stalls."""
        patience, self.patience = self.patience, 0
        try:
            yield
        finally:
            self.patience = patience

    @contextmanager
    def up_to(self, level: float) -> Iterator[None]:
        """For a part of a search, which is to end after some level of effort."""
        last, self.last_level = self.last_level, min(level, self.last_level)
        try:
            yield
        finally:
            self.last_level = last

    def problem(self, rules: Rules, k: int) -> Contracted:
        """The rules as groups to be given `k` colours."""
        self._problem = Contracted(self.data, rules, k, self._problem)
        return self._problem

    def prices(self, problem: Contracted, query: Query) -> Prices:
        """What breaks ties: the query's cost, fitted to its start if it has one."""
        groups, k, start = problem.groups, problem.k, query.start
        found = None
        if start is not None and start.max() < k:  # rows that were left out do not count
            found = query.cost.prices(groups, k, start[groups.first])
        if found is None:
            found = self._prices.get((query.cost, k)) or query.cost.first_prices(
                groups, k, problem.forms.pins, self.rng, self._starts
            )
            assert found is not None, "a query's cost has prices"
            found = found if found.groups is groups else found.regrouped(groups)
            self._prices = {(query.cost, k): found}
        return found

    def chooses_outliers(self, rules: Rules) -> bool:
        """Whether there may be outliers, and the rules do not say which."""
        return bool(self.data.outliers) and not rules.fast.lower(1).left_out

    def colours_needed(self, rules: Rules) -> int:
        """A number of colours with which, if there is any solution, there is one."""
        if not rules.anonymous:
            return self.most
        (least, most), forms = rules.counts, rules.fast.lower(1)
        local = rules.checked.local and not (forms.far or forms.loads)
        if most > FEW_COLOURS and local and not (rules.lowered and forms.pairwise):
            most = min(most, max(least, len(np.unique(rules.rows)) + 1))
        # The clusters that pins fill count towards `most`, which leaves that many fewer unnamed.
        pinned = len(np.unique(forms.pins[:, 1]))
        return min(self.most, max(most - pinned, 0) + max(rules.named, default=-1) + 1)
