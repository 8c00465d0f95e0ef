"""The engine's loop, for one number of colours: solve a few points exactly, and extend to all.

Whatever spoils the extension joins the exact part: a point that does not fit joins the working
set, a rule that is broken is stated in clauses, and at the last the sizes are too.
"""

from contextlib import ExitStack

import numpy as np

from satclust import clock, thresholds
from satclust.costs.base import Prices
from satclust.effort import Effort, GaveUp
from satclust.engine.cuts import CutPool, stuck
from satclust.engine.encoding import Decision, Encoding
from satclust.engine.loads import Loads
from satclust.engine.local_search import LocalSearch
from satclust.engine.patch import PATCH_POINTS, Patch, relax
from satclust.engine.problem import Contracted
from satclust.engine.working_set import WorkingSet
from satclust.graph.cliques import large_clique
from satclust.graph.moves import SizeTracker, descend
from satclust.native import Bools, Ints, ints
from satclust.rules.base import Refuted, Rule, Rules
from satclust.rules.forms import Forms
from satclust.rules.formula import Guarded


class Attempt(ExitStack):
    """Colours every group of a problem. It is a context manager, which closes its solver.

    Parameters
    ----------
    engaged
        The checked rules to state in clauses. Others are added to it once they are broken.
    escalates
        Whether all the groups go to SAT if the heuristics fail. Otherwise it gives up.
    """

    def __init__(
        self,
        problem: Contracted,
        prices: Prices,
        working: WorkingSet,
        cuts: CutPool,
        engaged: set[Rule],
        effort: Effort,
        escalates: bool = True,
    ) -> None:
        super().__init__()
        self.escalates = escalates
        self.problem, self.prices, self.working, self.effort = problem, prices, working, effort
        self.cuts, self.engaged = cuts, engaged
        self.whole = False  # whether every group, and the sizes, have been left to SAT
        self.floor: float = 0
        self._decision: Decision | None = None
        self._encoding: Encoding | None = None
        self._in_force: list[Guarded] = []
        self._rejected: set[int] = set()

    def run(self) -> Ints:
        """A colour for every row. Raises `Refuted` or `GaveUp`."""
        problem, working = self.problem, self.working
        while True:
            clock.check()
            self._prepare()
            patch, local = working.colour(problem, self.prices, self.effort)
            colours = self.prices.cheapest.copy()
            colours[patch.nodes] = local
            held = self._decide(patch, colours)
            # Rules that the solver chose to keep, such as soft ones, now bind every point.
            kept = Forms.of_all(each.rule.lower(problem.k) for each in self._in_force)
            wanted = problem.limited(kept)
            usable = self._settle(wanted, patch, colours, held)
            if self._objections(colours, local_only=True):
                continue
            misfits = working.extend(wanted, self.prices, colours, usable, held)
            if len(misfits):
                working.grow(problem, misfits, self.effort)
                self._encoding = None
            elif not self.whole and not self._meet_sizes(wanted, colours, held):
                self._escalate(colours)
            elif not self._objections(colours):
                return problem.groups.labels(colours)

    def relaxed(self) -> None:
        """Raise `Refuted` if the working set alone fails, under the engaged rules too."""
        self._prepare()
        patch, local = self.working.colour(self.problem, self.prices, self.effort)
        if len(rules := self._engaged_rules()):
            colours = np.zeros(self.problem.groups.n, np.int32)
            colours[patch.nodes] = local
            encoding = self._encode(patch, rules, colours)
            assert self._decision is not None
            if encoding.recolour(self._decision, colours, None, self.effort) is None:
                raise Refuted(encoding.measured, local=True)

    def _prepare(self) -> None:
        """The rows of engaged rules join the working set, or SAT would meet them one by one."""
        rows, known = self._engaged_rules().rows, len(self.working.rows)
        if self.problem.forms.far and not self.whole and len(rows) <= thresholds.FEW_RULED_ROWS:
            self.working.add(rows)
        self.working.prepare(self.problem)
        if len(self.working.rows) != known:
            self._encoding = None

    def _decide(self, patch: Patch, colours: Ints) -> Ints:
        """Have SAT mend `colours` under the engaged rules. Returns the groups that it has fixed."""
        problem, rules = self.problem, self._engaged_rules()
        if not (self.whole or len(rules) or len(np.unique(colours[patch.nodes])) > problem.most):
            return ints([])
        if self.whole:
            colours[:] = np.maximum(self.working.last[problem.groups.first], 0)
        encoding = self._encoding or self._encode(patch, rules, colours)
        assert self._decision is not None
        prices = self.prices.table(np.maximum(encoding.groups, 0)) if len(rules) else None
        try:
            values = encoding.recolour(self._decision, colours, prices, self.effort)
        finally:
            self.floor = max(self.floor, self._decision.floor)
        if values is None:
            raise Refuted(encoding.measured, local=not (self.whole or encoding.soft))
        self._in_force = encoding.in_force(values)
        if self.whole:
            return encoding.groups[encoding.groups >= 0]
        return problem.groups.containing(Rules(*(each.rule for each in self._in_force)).rows)

    def _engaged_rules(self) -> Rules:
        return Rules(*(rule for rule in self.problem.rules.checked if rule in self.engaged))

    def _encode(self, patch: Patch, rules: Rules, colours: Ints) -> Encoding:
        problem, rows, effort = self.problem, self.working.rows, self.effort
        if problem.most < problem.k:  # SAT is slow to count pigeons
            clique = patch.nodes[large_clique(patch.graph, problem.most + 1, effort.steps)]
            if len(clique) > problem.most:
                raise Refuted(rows)
        if self.whole:
            effort.afford(problem.groups.n * problem.k * (50 if problem.forms.loads else 1))
            small = problem.data.n <= PATCH_POINTS
            rows = ints(np.flatnonzero(problem.groups.of >= 0)) if small else rows
            patch = relax(problem, ints(np.arange(problem.groups.n)), rows)
        effort.afford((len(patch.graph.neighbours) + len(rules.rows)) / 2 * problem.k)
        self.close()
        self._encoding = encoding = Encoding(problem, patch, rows, self.cuts, self.whole)
        self._decision = self.enter_context(Decision(encoding, self.working.colourer.solvers))
        encoding.state(rules)
        if problem.rules.symmetric and problem.k > 2:
            encoding.rename(colours, effort, pin_all=not len(rules) or bool(encoding.soft))
        return encoding

    def _settle(self, problem: Contracted, patch: Patch, colours: Ints, held: Ints) -> Bools:
        """Make the colours cheap where they are free. Returns the colours that may be used."""
        prices = self.prices
        if len(held) or problem is not self.problem:
            patch = relax(problem, ints(np.union1d(patch.nodes, held)), self.working.rows)
        local, usable = colours[patch.nodes], np.zeros(problem.k, np.bool_)
        usable[local] = True
        usable[np.flatnonzero(~usable)[: problem.most - usable.sum()]] = True
        conflicts = patch.conflicts_for(usable & ~np.isin(patch.nodes, held)[:, None])
        descend(
            conflicts,
            prices.table(patch.nodes),
            local,
            SizeTracker.none(*patch.allowed.shape),
            True,
        )
        barred = ints(np.flatnonzero(~usable[colours]) if not usable.all() else [])
        colours[barred] = np.where(usable, prices.table(barred), np.inf).argmin(axis=1)
        colours[patch.nodes] = local
        return usable

    def _meet_sizes(self, problem: Contracted, colours: Ints, held: Ints) -> bool:
        try:
            search = LocalSearch(problem, self.working.colourer.rng, held)
        except Refuted:  # only of the rules that the solver chose to keep
            return False
        if (
            problem.forms.far and self.working.sizes_have_failed
        ):  # this is quicker than another failure
            Loads(self.problem).refute_loners()
        met = search.meet_sizes(colours, self.prices, self.effort)
        self.working.sizes_have_failed |= not met and problem.data.n <= PATCH_POINTS
        return met

    def _escalate(self, colours: Ints) -> None:
        """Leave every group to SAT."""
        if self.whole:
            raise stuck()
        if not (self.effort.proofs and self.escalates):
            raise GaveUp
        Loads(self.problem).refute_loners()
        self.whole, self._encoding = True, None
        self.working.last = self.problem.groups.labels(colours)

    def _objections(self, colours: Ints, local_only: bool = False) -> bool:
        """Whether a checked rule is broken, in which case the next round will know more.

        Local rules are quick to ask, so they get a say before the costly extension too.
        """
        asked = [rule for rule in self.problem.rules.checked if rule.local or not local_only]
        if not asked:
            return False
        labels = self.problem.groups.labels(colours)
        fresh = [r for r in asked if r not in self.engaged and r.broken(labels) is not None]
        self.engaged.update(fresh)
        if fresh and self._encoding:
            self._encoding.state(Rules(*fresh))
        if fresh or local_only:
            return bool(fresh)
        broken = [each for each in self._in_force if each.rule.broken(labels) is not None]
        if not broken or self.problem.rules.checked.hold(labels):  # an unneeded option may fail
            return False
        assert self._encoding is not None
        labels = self._encoding.as_named_here(labels)
        key = hash((labels.tobytes(), *(tuple(each.unless) for each in broken)))
        if key in self._rejected or not self.cuts.learn(self._encoding, broken, labels):
            self._escalate(colours)
            self._rejected.clear()
        else:
            self._rejected.add(key)
        return True
