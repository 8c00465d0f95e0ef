"""The k-means objective."""

from dataclasses import dataclass

from satclust import clock
from satclust.costs.inertia import Inertia
from satclust.data.inputs import is_whole
from satclust.data.points import Data
from satclust.engine.improve import improve, restart
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.errors import InputError
from satclust.native import Ints
from satclust.objectives.base import Objective
from satclust.objectives.best import Best

_ROUGH = 1e-4  # restarts stop at this relative gain, and only the best is finished


@dataclass(frozen=True)
class MinimizeInertia(Objective):
    """A low sum of squared Euclidean distances to the cluster means, as in k-means.

    A local search from `n_init` starts that never breaks a constraint. It proves nothing about
    the value, so the result is `FEASIBLE`. With `metric="seuclidean"` or `"mahalanobis"` the
    columns are scaled first, with `"cosine"` or `"correlation"` the points are put on the unit
    sphere, with `"haversine"` on the globe, so that the value is in km², and with other metrics
    the columns are used as they are.
    """

    n_init: int = 10

    quantity = "inertia"
    exact, symmetric = False, True

    def __post_init__(self) -> None:
        if not is_whole(self.n_init) or self.n_init < 1:
            raise InputError(f"n_init must be a whole number, 1 or more, not {self.n_init!r}")

    def __repr__(self) -> str:
        return f"MinimizeInertia({'' if self.n_init == 10 else f'n_init={self.n_init}'})"

    def check(self, data: Data, least: int, most: int) -> None:
        if data.coordinates is None:
            raise InputError(
                "MinimizeInertia needs coordinates; with distances try MinimizeDiameter"
            )

    def evaluate(self, data: Data, labels: Ints) -> float:
        return Inertia(data).value(labels)

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        assert best.labels is not None
        with clock.share(0.8):
            best.offer(*improve(search, base.rules, base.cost, best.labels, _ROUGH))
            for run in restart(search, base, self.n_init - 1, _ROUGH)[:1]:
                best.offer(*run)
        with clock.share(0.8):
            best.offer(*improve(search, base.rules, base.cost, best.labels, 1e-7))
