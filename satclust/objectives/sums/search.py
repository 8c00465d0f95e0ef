"""The loop that every sum goes through, with more effort each time round."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from satclust import clock
from satclust.costs.base import Cost, Terms
from satclust.costs.moves import NO_HOME, Moves
from satclust.effort import Effort
from satclust.engine.improve import for_annealing, improve
from satclust.engine.local_search import LocalSearch
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.engine.solutions import all_if_few
from satclust.native import Ints, ints
from satclust.objectives.best import Best
from satclust.objectives.sums.pool import ClusterPool
from satclust.rules.base import Rules

_WORK, _MOST_WORK = 6e5, 6e8  # nanoseconds of annealing at level 1: per point, and in all
_STAGES = 8  # of a run under prices that have to be refitted
_LARGE = 5_000  # points from which a gain has to be noticeable to keep the search going
_CLOSE = 2e-3  # the gap, as a part of what is paid, that is then not worth another level
_SMALL = 600  # points times clusters, up to which SAT is asked to beat the value
_MENDED = 4  # suggestions that break a rule, and are mended


class Relaxation:
    """An easier problem than the user's, whose optimum is a bound and often a good guess.

    Attributes
    ----------
    bound
        No valid labels cost less.
    """

    bound = -np.inf

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        """Work for a while, knowing of valid `labels`. Yield each guess, or None for a bound."""
        return iter(())

    def tighten(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        """The same, for slow work on the bound, which is done after the annealing."""
        return iter(())

    def settled(self, labels: Ints) -> Ints:
        """Rows that are best left where they are in `labels`."""
        return ints([])


@dataclass
class SumSearch:
    """Lowers `cost`, which is the weighted sum of what the `relaxations` bound.

    `better` gives a rule that labels below a value obey, if there is one.
    """

    search: Search
    best: Best
    base: Query
    cost: Cost
    relaxations: Sequence[tuple[float, Relaxation]]
    better: Callable[[float], Rules | None] = lambda value: None
    symmetric: bool = False

    def __post_init__(self) -> None:
        self._mended, self._turn = 0, 0
        self._pool = ClusterPool(self.cost, self.base.rules)
        self._local: tuple[LocalSearch, Terms] | None = None

    @property
    def _labels(self) -> Ints:
        assert self.best.labels is not None
        return self.best.labels

    def run(self, epsilon: float = 0) -> None:
        self._take(self._labels)
        best, latest = self.best, self._labels
        gain = max(self.cost.grain, 1e-3 * (len(latest) > _LARGE))
        # Regions improve by lucky new starts, which come after long silences.
        patience = self.search.patience / (1 if self.base.rules.maps and gain < 1e-4 else 20)
        for level in best.levels(patience, closing=0.5, gain=gain, near=0, enough=1e-4):
            for _, relaxation in self.relaxations:
                self._follow(relaxation.advance(level, latest), epsilon)
            if (
                len(latest) > _LARGE
                and patience < np.inf
                and best.closed(_CLOSE * (best.value > 0))
            ):
                return
            if not best.closed(epsilon):
                latest = self.anneal(level)
            for _, relaxation in self.relaxations:
                self._follow(relaxation.tighten(level, latest), epsilon)
            if not best.closed(epsilon):
                self._try_everything(level)
            if best.closed(epsilon):
                return

    def _follow(self, guesses: Iterator[Ints | None], epsilon: float) -> None:
        with clock.share(0.45 if len(self._labels) <= _LARGE else 0.8):
            for guess in () if self.best.closed(epsilon) else guesses:
                self._take(guess)
                if self.best.closed(epsilon):
                    return

    def _take(self, guess: Ints | None) -> None:
        """Note the bounds, and make what can be made of a guess."""
        search, base, cost = self.search, self.base, self.cost
        if guess is not None:
            guess = cost.renamed(guess, search.most) if base.rules.symmetric else guess
            if not base.rules.hold(guess):
                guess = self._mend(guess)
        if guess is not None:
            self.best.offer(guess, cost.value(guess))
        self.best.prove(min(sum(w * each.bound for w, each in self.relaxations), self.best.value))
        if guess is not None and cost.priced and not self.best.closed():
            with clock.share(0.5):
                self.best.offer(*improve(search, base.rules, cost, guess, 1e-4))

    def _mend(self, guess: Ints) -> Ints | None:
        self._mended += 1
        if self._mended > _MENDED or guess.max() >= self.search.most:
            return None
        near = Moves(self.search.data, ints(np.where(guess < 0, NO_HOME, guess)))
        query = replace(self.base, cost=self.cost if self.cost.priced else near, start=guess)
        return self.search.ask(query.within(Effort(proofs=False))).labels

    def anneal(self, level: float) -> Ints:
        """Returns where the last run ended, which may be better than the best in some parts."""
        search, labels, heats = self.search, self._labels, self.cost.heats
        settled = self.relaxations[0][1].settled(labels) if len(self.relaxations) == 1 else ints([])
        self._pool.add(labels)
        runs = (
            len(heats) * round(level ** (0.5 * bool(self._pool)))
            if len(labels) <= _LARGE and level >= 1
            else 1
        )
        work = level * min(_WORK * (len(labels) - len(settled)), _MOST_WORK) / runs
        for _ in range(runs):
            self._turn += 1
            if (
                found := self._run(work, heats[(self._turn - 1) % len(heats)], settled)
            ) is not None:
                self.best.offer(labels := found, self.cost.value(found))
                self._pool.add(found)
        with clock.share(0.5):
            self._take(self._pool.combined(search.most, level * _WORK * len(labels) / 4))
        if self._local is None:  # a cost with only a value
            with clock.share(0.8):
                self.best.offer(*improve(search, self.base.rules, self.cost, labels, 0, spare=1))
        elif self.cost.priced:
            self._take(labels)
            return self._labels
        return labels

    def _run(self, work: float, heat: tuple[float, float], settled: Ints) -> Ints | None:
        search, labels, cost = self.search, self._labels, self.cost
        k = (
            search.most
            if self.symmetric or len(labels) <= _LARGE
            else min(search.most, 2 * int(labels.max()) + 8)
        )
        guard = cost.guarded(labels) if self._turn % 2 else Rules()
        rules = for_annealing(self.base.rules + guard, labels, k)
        known = self._local
        if known is None or len(settled) or known[0].problem.rules.members != rules.members:
            problem = search.problem(rules, k)
            terms = cost.terms(groups := problem.groups, k, labels[groups.first])
            if terms is None:
                return None
            clock.check()
            known = self._local = (
                LocalSearch(problem, search.rng, groups.containing(settled)),
                terms,
            )
        local, terms = known
        groups = local.problem.groups
        if not terms.provisional:
            return local.anneal(labels[groups.first], terms, work, heat)
        for hot in np.geomspace(*heat, _STAGES):
            fitted = cost.terms(groups, k, labels[groups.first]) or terms
            found = local.anneal(labels[groups.first], fitted, work / _STAGES, (hot, hot / 2))
            labels = labels if found is None else found
        return labels

    def _try_everything(self, level: float) -> None:
        """On a small model, have SAT beat the value until it cannot; or list all labellings."""
        search, best, base = self.search, self.best, self.base
        if search.data.n * min(search.most, search.data.n) > _SMALL * level**0.5:
            return
        while not best.closed() and (rule := self.better(best.value)) is not None:
            answer = search.ask(replace(base + rule, start=best.labels, effort=Effort(level / 3)))
            if answer.labels is None:
                if answer.refutation:
                    return best.prove(best.value)
                break
            best.offer(answer.labels, self.cost.value(answer.labels))
        if level == 1 and (every := all_if_few(search, base, self.symmetric)) is not None:
            for labels in every:
                best.offer(labels, self.cost.value(labels))
            best.prove(best.value)
