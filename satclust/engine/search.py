"""The engine as objectives see it: a query goes in, and an answer comes out."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from satclust import clock, thresholds
from satclust.effort import Effort, GaveUp, rising_levels
from satclust.engine.attempt import Attempt
from satclust.engine.encoding import Decision
from satclust.engine.enumeration import Enumeration
from satclust.engine.guesses import each_group_alone, guess
from satclust.engine.loads import Loads
from satclust.engine.matching import refute_choices
from satclust.engine.problem import Contracted
from satclust.engine.query import Answer, Query
from satclust.engine.refutation import Uncolourable
from satclust.engine.repair import RelaxAndRepair
from satclust.engine.trimming import Trimming
from satclust.engine.whole import Programme, leading_rows, next_labels, relates_pairs
from satclust.engine.workspace import FEW_COLOURS, Workspace
from satclust.errors import TooLargeError
from satclust.native import Ints, ints
from satclust.rules.base import Refuted, Rules
from satclust.rules.formula import Formula
from satclust.rules.penalty import Budget

_VERY_MANY, _FLAT = 2_000, 8
_REASONS = {
    "Trimming": "Some points may be outliers, and the likeliest are left out first.",
    "RelaxAndRepair": "Some rules are left out at first, and annealing then repairs them.",
    "WorkingSet": "Colouring, 2SAT or SAT decides the hardest points, and the others follow.",
    "CpSat": "Some rules count, so enumeration or CP-SAT decides what annealing cannot.",
    "AllLabellings": "A rule has no linear form, so only a model of a few points can be refuted.",
}


class Search(Workspace):
    """Answers queries: with labels that obey some rules, with a refutation, or with neither."""

    _floor: float = 0
    #: Which of its `ways` it took last.
    last_way = "WorkingSet"

    @cached_property
    def trimming(self) -> Trimming:
        return Trimming()

    def fork(self) -> Search:
        other = super().fork()
        vars(other).pop("trimming", None)
        return other

    def ask(self, query: Query) -> Answer:
        """Labels or a refutation; or neither, if the query's effort is not enough."""
        self.questions, self._floor = self.questions + 1, 0
        for effort in [query.effort] if query.effort else map(Effort, rising_levels()):
            try:
                return Answer(self._find(query, effort), floor=self._floor)
            except Refuted as refutation:
                return Answer(refutation=refutation)
            except GaveUp:
                pass
            except TooLargeError:
                if not query.effort and effort.level > 5:  # the heuristics have had their chance
                    raise
            except clock.OutOfTime:
                if not self._floor:
                    raise
                break  # to hand over the floor. The caller's next step meets the deadline again.
        return Answer(floor=self._floor)

    def relax(self, query: Query, effort: Effort) -> Answer | None:
        """Decide on the working set alone. None if that can be coloured, which shows nothing."""
        if self.chooses_outliers(query.rules):
            return Answer()
        problem = self.problem(query.rules, self.colours_needed(query.rules))
        knowledge = self.working, self.cuts, self.engaged
        try:
            with Attempt(problem, self.prices(problem, query), *knowledge, effort) as attempt:
                attempt.relaxed()
        except Refuted as refutation:
            return Answer(refutation=refutation)
        except (GaveUp, TooLargeError):
            return Answer()
        return None

    def ways(self, rules: Rules) -> list[tuple[str, str]]:
        """How `ask` would look for labels: the name of each way in turn, and the reason."""
        if self.deciding.cp_sat:
            return [("CpSat", "It was asked for.")]
        names = ["Trimming"] if self.chooses_outliers(rules) else []
        if not rules.lowered:
            names.append("RelaxAndRepair")
        if not self._beyond_sat(rules) or (rules.checked.local and not rules.checked.counting):
            names.append("WorkingSet")
        if self._beyond_sat(rules):
            names.append("CpSat" if rules.linear else "AllLabellings")
        return [(name, _REASONS[name]) for name in names]

    def _find(self, query: Query, effort: Effort) -> Ints:
        rules = query.rules
        if rules.counts[0] > min(rules.counts[1], self.most):
            raise Refuted()
        if self.deciding.shortcuts and rules.contradictory:
            raise Refuted(reason="One of them says the opposite of another.")
        if self.deciding.plain:
            return self._by_sat(rules)
        if self.deciding.cp_sat:
            return self._by_cp_sat(rules, effort, np.inf)
        if self.chooses_outliers(rules):
            try:
                labels = self.trimming.find(self, self._find, query, effort)
            finally:
                self._floor = 0  # it was for one choice of outliers
            self.last_way = "Trimming"
            return self._exactly(rules, effort) if labels is None else labels
        if not self.deciding.shortcuts:
            self.engaged.update(rules.checked)
        elif not rules.lowered:
            labels = RelaxAndRepair(self, self._find, query, effort).labels()
            if labels is not None:
                self.last_way = "RelaxAndRepair"
                return labels
        if not self._beyond_sat(rules):
            return self._by_working_set(query, effort, escalates=True)
        if rules.checked.local and not rules.checked.counting:
            with suppress(GaveUp):
                return self._by_working_set(query, effort, escalates=False)
        return self._exactly(rules, effort)

    def _beyond_sat(self, rules: Rules) -> bool:
        """Whether enumeration or CP-SAT is to decide the whole model, since SAT counts badly.

        SAT keeps the models with limits on distances, connectedness, lazy cuts or MaxSAT.
        """
        if not self.deciding.shortcuts or not rules.linear:
            return self.deciding.shortcuts
        k = min(self.most, rules.counts[1])
        suits_sat = rules.spatial or rules.lazy
        suits_sat = suits_sat or any(isinstance(x, Budget) and not x.fixed for x in rules.checked)
        tiny = self.data.n * k <= thresholds.TINY_CELLS and not rules.checked.counting
        return self.deciding.automatic and rules.counting and not (suits_sat or tiny)

    def _exactly(self, rules: Rules, effort: Effort) -> Ints:
        if not self._beyond_sat(rules):
            return self._by_sat(rules, effort)
        problem = self.problem(rules, self.colours_needed(rules))
        if problem.groups.n <= thresholds.ENUMERATED_GROUPS or not rules.linear:
            enumeration = Enumeration(problem)
            if enumeration.colours is not None:
                self.last_way = "AllLabellings"
                if (labels := next(enumeration.valid(), None)) is not None:
                    return labels
                raise Refuted(ints(np.arange(self.data.n)))
        if not effort.proofs:
            raise GaveUp
        weak = any(map(relates_pairs, rules.checked.batched))
        cells = thresholds.WEAK_RELAXATION_CELLS if weak else thresholds.CP_SAT_CELLS
        return self._by_cp_sat(rules, effort, cells * effort.level)

    def _by_cp_sat(self, rules: Rules, effort: Effort, cells: float) -> Ints:
        problem = self.problem(rules, self.colours_needed(rules))
        if problem.choices() > cells:
            raise GaveUp
        most_terms = thresholds.CP_SAT_TERMS * max(cells, thresholds.CP_SAT_CELLS * effort.level)
        programme = Programme(problem, self.cuts, most_terms)
        self.cp_sat_calls, self.last_way = self.cp_sat_calls + 1, "CpSat"
        found = programme.solve(thresholds.CP_SAT_SECONDS[0] / 3 * effort.level)
        if found.labels is not None:
            return found.labels
        raise Refuted(ints(np.arange(self.data.n))) if found.finished else GaveUp

    def _by_working_set(self, query: Query, effort: Effort, escalates: bool) -> Ints:
        rules, self.last_way = query.rules, "WorkingSet"
        *smaller, needed = self._colour_counts(query)
        if smaller and self._suits_guesses(query, needed):
            loads = Loads(self._consistent(rules, needed))
            if (labels := guess(loads)) is not None:
                return labels
        for k in smaller:
            try:
                return self._attempt(query, k, effort, escalates)
            except Uncolourable as refutation:
                if rules.anonymous and len(refutation.groups) == 1:
                    raise  # a group that fits no colour, not even a spare one, fits no others
            except (Refuted, GaveUp):
                self._floor = 0  # what holds for too few colours holds no further
        return self._attempt(query, needed, effort, escalates)

    def _suits_guesses(self, query: Query, k: int) -> bool:
        plain = query.rules.lowered and query.rules.symmetric and not query.colours
        return plain and k > thresholds.MANY_CLUSTERS and self.deciding.shortcuts

    def _colour_counts(self, query: Query) -> Iterator[int]:
        """The numbers of colours to try. Only the last can refute."""
        rules, needed = query.rules, self.colours_needed(query.rules)
        k = max(query.colours or FEW_COLOURS // 2, rules.counts[0], max(rules.named, default=0) + 2)
        direct = rules.lowered and rules.lower(1).pairwise and self.deciding.shortcuts
        while k < needed and (query.colours or (needed > FEW_COLOURS and not direct)):
            yield k
            k *= 2
        yield needed

    def _consistent(self, rules: Rules, k: int) -> Contracted:
        problem = self.problem(rules, k)
        if len(problem.split_within):
            pair = problem.split_within[0]
            raise Uncolourable(problem=problem, groups=problem.groups.of[pair[:1]])
        return problem

    def _attempt(self, query: Query, k: int, effort: Effort, escalates: bool) -> Ints:
        problem, rules = self._consistent(query.rules, k), query.rules
        loads, forms = Loads(problem), problem.forms
        refute_choices(loads)
        if loads.crowding and rules.symmetric:  # sizes leave fewer colours, which a clique may beat
            try:
                return self._attempt(query, int(loads.counts[-1]), effort, escalates)
            except Uncolourable as refutation:
                raise replace(refutation, reason=loads.crowding) from None
        alone = forms.pairwise and problem.most >= max(problem.groups.n, 3)
        if alone and self.deciding.shortcuts and rules.lowered and not query.colours:
            return each_group_alone(problem)
        # Recursive bisection gives a good start in few columns. In many, it is used only if the
        # search fails.
        guesses = bool(forms.loads) and self._suits_guesses(query, k) and query.start is None
        flat = guesses and (self.data.embedding.shape[1] <= _FLAT or k > _VERY_MANY)
        if flat and (labels := guess(loads)) is not None:
            return labels
        problem.require_table(len(problem.linked))
        if query.start is not None:
            self.working.last = query.start.copy()
        prices = self.prices(problem, query)
        with Attempt(
            problem, prices, self.working, self.cuts, self.engaged, effort, escalates
        ) as attempt:
            try:
                return attempt.run()
            except (GaveUp, TooLargeError):
                if guesses and not flat and (labels := guess(loads)) is not None:
                    return labels
                raise
            finally:
                self._floor = attempt.floor

    def _by_sat(self, rules: Rules, effort: Effort | None = None) -> Ints:
        n, k = self.data.n, self.colours_needed(rules)
        if effort:
            pairwise = rules.lower(k).far or not rules.checked.local
            effort.afford(n * k * max(n / 8 if pairwise else 0, 20) if effort.proofs else np.inf)
        formula = Formula.plainly(self.data, k, cuts=self.cuts)
        formula.state(rules)
        if rules.symmetric:
            formula.number_in_order(leading_rows(rules, n))
        with Decision(formula, self.solvers) as decision:
            labels = next_labels(decision, rules, self.cuts, effort.conflicts if effort else None)
        if labels is None or rules.counts[0] > k:
            raise Refuted(ints(np.arange(n)))
        return labels
