"""The least radius: the k-centre problem."""

from satclust import clock
from satclust.data import extent
from satclust.data.points import Data
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.native import Ints, ints
from satclust.objectives.best import Best
from satclust.objectives.threshold import ThresholdObjective, minimise
from satclust.rules.base import Rules
from satclust.rules.diameter import Diameter
from satclust.rules.frame import ClusterCount, OutlierLimit
from satclust.rules.radius import Radius


class MinimizeRadius(ThresholdObjective):
    """The least limit for which `MaxRadius` holds. `result.centres` names each cluster's centre.

    Exact. Like the diameter it is NP-hard, yet is usually settled by a few dozen points.
    """

    quantity = "radius"

    def measure(self, data: Data, approximate: bool = False) -> Radius:
        return Radius(self.space(data), data.outliers)

    def optimise(self, search: Search, best: Best, base: Query, epsilon: float) -> None:
        radius, counts = self.measure(search.data), Rules(ClusterCount(*base.rules.counts))
        counts += Rules(*[OutlierLimit(radius.spare)] * bool(radius.spare))
        if len(base.rules) > len(counts) and search.method.shortcuts:
            # Other rules may spoil every cover. The problem without them gives a bound, and the
            # least diameter, which is found well under any rules, is within twice the least radius.
            assert best.labels is not None
            alone = Best(best.labels, best.value)
            with clock.share(0.3), search.fork() as other:
                minimise(other, radius, alone, base.under(counts), epsilon)
            best.prove(alone.bound, alone.witness)
            if alone.labels is not None and base.rules.hold(alone.labels):
                best.offer(alone.labels, alone.value)
            if not best.closed(epsilon):
                diameter = Diameter(radius.space)
                narrow = Best(best.labels, diameter.value(best.labels))
                with clock.share(0.3), search.fork() as other:
                    minimise(other, diameter, narrow, base, epsilon=0.02)
                assert narrow.labels is not None
                best.offer(narrow.labels, radius.value(narrow.labels))
        minimise(search, radius, best, base, epsilon)

    def centres(self, data: Data, labels: Ints) -> Ints:
        return ints([pair.a for pair in extent.best_centres(self.space(data), labels)])
