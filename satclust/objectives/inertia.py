"""The k-means objective."""

from dataclasses import dataclass

import numpy as np

from satclust import clock
from satclust.constraints.rules import Rules
from satclust.data.inputs import is_whole
from satclust.data.points import Data
from satclust.engine.best import Best
from satclust.engine.guide import fit_centres
from satclust.engine.improve import improve, restart
from satclust.engine.search import Search
from satclust.errors import InputError
from satclust.native import Ints, ints
from satclust.objectives.base import Objective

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
    exact = False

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
        ones, k = np.ones(data.n, np.int32), int(labels.max()) + 1
        return max(fit_centres(data.sketch, ones, ints(labels), k)[1], 0.0)

    def optimise(self, search: Search, best: Best, base: Rules, epsilon: float) -> None:
        assert best.labels is not None
        runs = []
        with clock.share(0.8):
            runs.append(improve(search, base, best.labels, _ROUGH))
            runs += restart(search, base, self.n_init - 1, _ROUGH)
        labels = min(runs, key=lambda run: run[1])[0] if runs else best.labels
        best.offer(labels, self.evaluate(search.data, labels))
        with clock.share(0.8):
            labels = improve(search, base, labels, 1e-7)[0]
        best.offer(labels, self.evaluate(search.data, labels))

    def holding(self, data: Data, labels: Ints, value: float) -> None:
        return None
