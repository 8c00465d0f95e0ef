"""Linear search on the objective with a SAT solver."""

from dataclasses import replace

from satclust import thresholds
from satclust.effort import Effort
from satclust.methods.base import Method, Problem
from satclust.methods.incumbent import Incumbent
from satclust.rules.recognise import as_good_as


class SatDescent(Method):
    """The SAT solver is asked for better labels until it refutes that there are any."""

    share = 0.5

    def applies(self, problem: Problem) -> bool:
        return problem.objective.linear

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        search = problem.search
        if problem.data.n * search.most > thresholds.WEAK_RELAXATION_CELLS * budget.level**0.5:
            return
        while not incumbent.closed(problem.epsilon):
            better = as_good_as(problem.objective, incumbent.value, problem.data, strictly=True)
            query = replace(problem.query + better, start=incumbent.labels)
            answer, before = search.ask(query.within(Effort(budget.level / 3))), incumbent.value
            if answer.refutation:
                incumbent.prove(incumbent.value)
            elif answer.labels is not None:
                incumbent.offer(answer.labels)
            if incumbent.value == before:
                return
