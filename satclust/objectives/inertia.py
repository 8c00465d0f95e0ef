"""The k-means objective."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from satclust import clock, parallel
from satclust.constraints.base import as_written
from satclust.costs.inertia import Inertia
from satclust.data.inputs import as_weights, is_whole
from satclust.data.labelled import note_names
from satclust.data.points import Data
from satclust.effort import Effort
from satclust.engine.improve import Outcome, annealed, improve, needs_annealing, restart
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.errors import InputError
from satclust.native import Ints
from satclust.objectives.base import Objective
from satclust.objectives.best import Best
from satclust.rules.frame import leaving_out

_ROUGH, _FINE = 1e-4, 1e-6  # the relative gains at which a restart stops, and the last descent
_CHAIN = 10  # starts' worth of work in one search for centres
_HARMLESS = 1.002  # rules that raise the inertia less than this leave the best centres as they are
_ANNEALING, _MOST_ANNEALING = 1e5, 2e8  # nanoseconds for each start: per point, and in all
_HEATS = (0.3, 0.01), (0.1, 0.003)  # for regions
_RESTART_WORK = 2e6  # points times clusters times columns, up to which every restart is made
_RESTART_COLOURS = 30  # with more clusters, good and bad luck even out within each start


@dataclass(frozen=True, repr=False)
class MinimizeInertia(Objective):
    """A low sum of squared Euclidean distances to the cluster means, as in k-means.

    A local search that never breaks a constraint, with about the work of `n_init` starts of
    k-means. It proves nothing about the value, so the result is `FEASIBLE`. `weights` has one for
    each row. With `metric="seuclidean"` or `"mahalanobis"` the columns are scaled first, with
    `"cosine"` or `"correlation"` the points are put on the unit sphere, with `"haversine"` on the
    globe, so that the value is in km², and with other metrics the columns are used as they are.
    """

    n_init: int = 10
    _: KW_ONLY
    weights: Sequence[float] | None = None

    quantity = "inertia"
    exact, symmetric, adds_up, floor = False, True, True, 0.0

    def __post_init__(self) -> None:
        if not is_whole(self.n_init) or not 1 <= self.n_init <= 100_000:
            raise InputError(
                f"n_init must be a whole number from 1 to 100,000, not {self.n_init!r}"
            )
        note_names(self, "weights")
        if self.weights is not None:
            object.__setattr__(self, "weights", as_weights(self.weights, "MinimizeInertia"))
            if not any(self.weights):
                raise InputError("the weights of MinimizeInertia are all 0")

    def __repr__(self) -> str:
        return as_written(self, positional=0)

    def check(self, data: Data, least: int, most: int) -> None:
        if data.coordinates is None:
            raise InputError(
                "MinimizeInertia needs coordinates; with distances try MinimizeDiameter"
            )
        if self.weights is not None and not data.fitted <= len(self.weights) <= data.n:
            raise InputError(f"there are {len(self.weights)} weights for {data.n} points")

    def cost(self, data: Data) -> Inertia:
        """Points that are added later weigh 1."""
        given: Any = self.weights
        if given is not None:
            given = np.append(given, np.ones(data.n))[: data.n]
        return Inertia(data, given, exact=True)

    def restricted(self, data: Data, kept: Ints) -> Objective:
        weights = self.cost(data).weights
        return self if weights is None else replace(self, weights=weights[kept].tolist())

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        assert best.labels is not None
        cost = base.cost
        assert isinstance(cost, Inertia)
        if (
            base.rules.maps
        ):  # new centres are of no use to regions, whose annealing has its own starts
            work = self.n_init * min(_ANNEALING * max(search.data.n, 150), 1.5 * _MOST_ANNEALING)
            for turn, length in enumerate(best.lengths(tries=3, gain=3e-3)):
                best.offer(
                    *annealed(
                        search, base, best.labels, work * min(length / 16, 1), _HEATS[turn % 2]
                    )
                )
            return
        with clock.share(0.5):
            best.offer(*improve(search, base.rules, cost, best.labels, 10 * _ROUGH))
        chains = -(-self.n_init // _CHAIN)
        jobs = [
            partial(_from_best_centres, search.fork(), base, best.labels, self.n_init / chains)
            for _ in range(chains)
        ]
        with clock.share(0.8):
            found = [each for each in parallel.run_all(jobs, search.n_jobs) if each]
            for outcome, _ in sorted(found, key=lambda each: each[0][1])[:1]:
                best.offer(*outcome)
            # Where the rules pull the clusters out of shape, only restarts under them can help.
            pulled = best.value > _HARMLESS * min((free for _, free in found), default=0)
            if pulled or search.data.outliers:
                k = int(best.labels.max()) + 1
                share = min(
                    1, _RESTART_WORK / (search.data.embedding.size * k), _RESTART_COLOURS / k
                )
                count = max(
                    int((self.n_init - 1) * share), min(search.data.outliers, self.n_init, 2)
                )
                for outcome in restart(search, base, count, _ROUGH)[:1]:
                    best.offer(*outcome)
            if pulled and needs_annealing(base.rules, int(best.labels.max()) + 1):
                work = self.n_init * min(_ANNEALING * search.data.n, _MOST_ANNEALING)
                best.offer(*annealed(search, base, best.labels, work, (0.15, 2e-3)))
        with clock.share(0.8):
            best.offer(*improve(search, base.rules, cost, best.labels, _FINE))


def _from_best_centres(
    search: Search, query: Query, labels: Ints, starts: float
) -> tuple[Outcome, float] | None:
    """Valid labels from the best centres that there are without rules, and the inertia there."""
    cost = query.cost
    assert isinstance(cost, Inertia)
    with search:
        rules = query.rules
        if search.chooses_outliers(rules):
            rules = leaving_out(rules, np.flatnonzero(labels < 0))
        groups = search.problem(rules.fast, int(labels.max()) + 1).groups
        free = groups.labels(cost.searched(groups, labels[groups.first], search.rng, starts))
        value = cost.value(free)
        near = replace(query, start=free, effort=Effort(proofs=False))
        valid = free if query.rules.hold(free) else search.ask(near).labels
        if valid is None:
            return None
        return improve(search, query.rules, cost, valid, _ROUGH), value
