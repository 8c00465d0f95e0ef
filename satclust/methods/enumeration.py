"""Complete enumeration, which proves the optimum of any objective under any rules."""

from satclust.effort import Effort
from satclust.engine.enumeration import Enumeration
from satclust.engine.solutions import all_if_few
from satclust.methods.base import Method, Problem
from satclust.methods.incumbent import Incumbent


def enumeration_of(problem: Problem) -> Enumeration:
    contracted = problem.search.problem(problem.rules, problem.search.most)
    return Enumeration(contracted, problem.objective)


def enumerable(problem: Problem) -> bool:
    return problem.data.n <= _MOST_POINTS and enumeration_of(problem).colours is not None


_MOST_POINTS = 200  # that few groups may have, since each labelling is laid out by row


class AllLabellings(Method):
    """The points are so few that every labelling is tried."""

    share = 0.8

    def applies(self, problem: Problem) -> bool:
        return enumerable(problem)

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        self.finished = True
        if (labellings := enumeration_of(problem).best()) is not None:
            for labels in labellings:
                incumbent.offer(labels)
            incumbent.prove(incumbent.value)


class AllSolutions(Method):
    """If the rules leave few labellings, a SAT solver lists them all."""

    def applies(self, problem: Problem) -> bool:
        return not problem.objective.linear and not enumerable(problem)

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        self.finished = True
        if (every := all_if_few(problem.search, problem.query, problem.objective)) is not None:
            for labels in every:
                incumbent.offer(labels)
            incumbent.prove(incumbent.value)
