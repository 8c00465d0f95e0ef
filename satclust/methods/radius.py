"""Two relaxations of the k-centre problem under other rules, which bisection then starts from."""

from satclust import clock
from satclust.effort import Effort
from satclust.methods.base import Method, Problem
from satclust.methods.bisection import bisect
from satclust.methods.incumbent import Incumbent
from satclust.rules.base import Rules
from satclust.rules.diameter import Diameter
from satclust.rules.frame import ClusterCount, OutlierLimit
from satclust.rules.radius import Radius


class RadiusStart(Method):
    """The least radius with no other rule is a bound, and the least diameter is a good start.

    Other rules may spoil every cover, whereas a diameter is found well under any rules and is
    within twice the radius.
    """

    def applies(self, problem: Problem) -> bool:
        ruled = len(problem.rules) > 1 + bool(problem.data.outliers)
        return isinstance(problem.objective, Radius) and ruled and problem.search.deciding.shortcuts

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        radius, counts = problem.objective, Rules(ClusterCount(*problem.rules.counts))
        assert isinstance(radius, Radius)
        self.finished = True
        if radius.spare:
            counts += OutlierLimit(radius.spare)
        alone = Incumbent(radius, incumbent.labels, incumbent.value)
        with clock.share(0.3), problem.search.fork() as other:
            bisect(other, alone, problem.query.under(counts), problem.epsilon)
        incumbent.prove(alone.bound, alone.witness)
        if problem.rules.hold(alone.labels):
            incumbent.offer(alone.labels, alone.value)
        if not incumbent.closed(problem.epsilon):
            narrow = Incumbent.at(Diameter(radius.space), incumbent.labels)
            with clock.share(0.3), problem.search.fork() as other:
                bisect(other, narrow, problem.query, epsilon=0.02)
            incumbent.offer(narrow.labels)
