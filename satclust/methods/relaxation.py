"""Relaxations of single terms of a sum. Their bounds add up, and their solutions are guesses."""

from collections.abc import Callable, Iterator

import numpy as np

from satclust import clock, thresholds
from satclust.costs.points import renamed
from satclust.costs.weighted import cost_of
from satclust.effort import Effort
from satclust.engine.improve import improve
from satclust.expressions.node import Node
from satclust.methods.base import Method, Problem, repaired
from satclust.methods.incumbent import Incumbent
from satclust.native import Ints, ints
from satclust.tolerance import net

Steps = Callable[[float, Ints], Iterator[Ints | None]]
_MENDED = 4  # guesses that break a rule, and are repaired


class Relaxation:
    """An easier problem than that of one term, whose optimum is a bound and often a good guess.

    Attributes
    ----------
    bound
        The term is no less under any valid labels.
    """

    bound = -np.inf
    #: The names of the methods that `advance` and `tighten` are, each with its reason, or None.
    quick: tuple[str, str] | None = None
    slow: tuple[str, str] | None = None

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        """Work for a while, knowing of valid `labels`. Yield each guess, or None for a bound."""
        return iter(())

    def tighten(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        """The same, for slow work on the bound, which is done after annealing."""
        return iter(())

    def settled(self, labels: Ints) -> Ints:
        """Rows that are best left where they are in `labels`."""
        return ints([])


class Relaxations:
    """The relaxations of an objective's terms, each with its factor, and bounds on the others."""

    def __init__(self, relaxed: list[tuple[float, Relaxation]], rest: list[float]) -> None:
        self.relaxed, self.rest, self._mended = relaxed, rest, 0

    def quick(self) -> list[Method]:
        return [_Step(self, *x.quick, x.advance) for _, x in self.relaxed if x.quick]

    def slow(self) -> list[Method]:
        return [_Step(self, *x.slow, x.tighten) for _, x in self.relaxed if x.slow]

    def settled(self, labels: Ints) -> Ints:
        alone = len(self.relaxed) == len(self.rest) == 1  # the constant is always among the rest
        return self.relaxed[0][1].settled(labels) if alone else ints([])

    def take(self, problem: Problem, incumbent: Incumbent, guess: Ints | None) -> None:
        """Note the bounds, and make what can be made of a guess."""
        cost = cost_of(problem.objective, problem.data)
        if guess is not None and problem.rules.symmetric:
            guess = renamed(problem.parts.points, guess, problem.search.most)
        if guess is not None and not problem.allows(guess):
            guess = self._repaired(problem, guess)
        if guess is not None:
            incumbent.offer(guess)
        bounds = [factor * each.bound for factor, each in self.relaxed]
        incumbent.prove(min(net(np.array(bounds + self.rest)), incumbent.value))
        if guess is not None and cost and not incumbent.closed():
            with clock.share(0.5):
                incumbent.offer(improve(problem.search, problem.rules, cost, guess, 1e-4)[0])

    def _repaired(self, problem: Problem, guess: Ints) -> Ints | None:
        self._mended += 1
        if self._mended > _MENDED or guess.max() >= problem.search.most:
            return None
        return repaired(problem, guess, cost_of(problem.objective, problem.data))


class _Step(Method):
    name = reason = ""

    def __init__(self, relaxations: Relaxations, name: str, reason: str, steps: Steps) -> None:
        self.relaxations, self.name, self.reason, self.steps = relaxations, name, reason, steps

    def run(self, problem: Problem, incumbent: Incumbent, budget: Effort) -> None:
        with clock.share(0.45 if problem.data.n <= thresholds.LARGE_SUM else 0.8):
            for guess in self.steps(budget.level, incumbent.latest):
                self.relaxations.take(problem, incumbent, guess)
                if incumbent.closed(problem.epsilon):
                    return


def least(problem: Problem, factor: float, term: Node) -> float:
    """What a term's interval says of it."""
    return min(factor * end for end in term.interval(problem.shape))
