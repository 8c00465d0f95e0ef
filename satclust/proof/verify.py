"""Check a result without trusting the search that made it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from satclust import clock
from satclust.constraints.base import Constraint
from satclust.constraints.encoder import compile_rules
from satclust.constraints.rules import Gap, Rules
from satclust.data import extent
from satclust.data.tolerance import TOLERANCE, just_below, narrowed, widened
from satclust.engine.formula import Formula, Scope
from satclust.engine.search import NO_RULES, Method, Search
from satclust.errors import InputError, TooLargeError
from satclust.graph.sparse import components
from satclust.native import Ints, ints, pairs
from satclust.objectives.diameter import Diameter, MinimizeDiameter
from satclust.objectives.fewest import AnyClustering
from satclust.objectives.separation import Closeness
from satclust.proof.conflict import parts_within
from satclust.result import Result, Status
from satclust.solving import Run

if TYPE_CHECKING:
    from satclust.model import Model

_REFEREES = ("cadical195", "glucose4")  # the first that did not make the result


@dataclass(frozen=True)
class Check:
    """One claim, and whether it "passed", "failed" or is "unchecked"."""

    claim: str
    outcome: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.outcome:9}  {self.claim}{self.detail and ': '}{self.detail}"


@dataclass(frozen=True)
class Verification:
    """The report of `verify`. It prints one line for each check."""

    checks: tuple[Check, ...]

    @property
    def ok(self) -> bool:
        """True only if every check was made and passed."""
        return all(check.outcome == "passed" for check in self.checks)

    @property
    def unchecked(self) -> bool:
        """True if some claim was too large to check in the time limit."""
        return any(check.outcome == "unchecked" for check in self.checks)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join(map(str, self.checks))


def verify(model: Model, result: Result, *, time_limit: float | None = 60) -> Verification:
    """Check labels, value and penalty from their definitions, and proofs on another solver.

    A certificate or a conflict is put in the plain clause-per-pair encoding, with no working set,
    merging or heuristic. The bound of a `FEASIBLE` result is checked only against its value,
    and a conflict for being infeasible, not for being minimal.
    """
    if not isinstance(result, Result):
        raise InputError("verify takes a Result; to check bare labels use model.violations")
    if result.status is Status.UNKNOWN:
        return Verification((Check("result", "unchecked", "it claims nothing"),))
    referee = next(name for name in _REFEREES if name != result.stats.backend)
    objective, method = result.objective or AnyClustering(), Method(referee, False, plain=True)
    checks = []
    with model.search(objective, method, time_limit, 0) as search, clock.limit(time_limit):
        for claim, test in _Verifier(model, result, search).claims():
            try:
                fault = test()
                checks.append(Check(claim, "failed" if fault else "passed", fault))
            except (clock.OutOfTime, TooLargeError) as error:
                checks.append(Check(claim, "unchecked", str(error) or "time ran out"))
            except InputError as error:
                checks.append(Check(claim, "failed", str(error)))
            if checks[-1].outcome == "failed":
                break
    return Verification(tuple(checks))


def _same(a: float | None, b: float | None) -> bool:
    return a is not None and b is not None and math.isclose(a, b, rel_tol=4 * TOLERANCE)


@dataclass
class _Verifier:
    """Each test returns what is wrong, or nothing."""

    model: Model
    result: Result
    search: Search

    def claims(self) -> Iterator[tuple[str, Callable[[], str]]]:
        if self.result.status is Status.INFEASIBLE:
            yield "the conflict is infeasible", self.conflict
            return
        yield "the labels obey the model", self.labels
        if self.result.objective or self.result.value is not None:
            yield "the value is that of the labels", self.value
        if self.result.status is Status.OPTIMAL:
            yield "nothing is better", self.optimum

    def labels(self) -> str:
        found, result = self.model.violations(self.result.labels), self.result
        for violation in (each for each in found if each.hard):
            return str(violation)
        penalty = math.fsum(each.weight for each in found)
        if not _same(penalty, result.penalty) or [v.constraint for v in found] != list(
            result.broken
        ):
            return f"they break {len(found)} soft constraints of weight {penalty:.10g}"
        if not (result.penalty_bound or 0) <= widened(penalty):
            return f"their penalty is below the bound {result.penalty_bound}"
        return ""

    def value(self) -> str:
        result, data = self.result, self.model.data
        if result.objective is None:
            return "there is no objective"
        value = result.objective.evaluate(data, data.labelling(result.labels))
        if not _same(value, result.value):
            return f"it is {value:.10g}, not {result.value}"
        if isinstance(result.objective, MinimizeDiameter) and result.separation is not None:
            gap = extent.separation(result.objective.space(data), data.labelling(result.labels))
            if not (_same(value, result.diameter) and _same(gap, result.separation)):
                return f"the diameter is {value:.10g} and the separation {gap:.10g}"
        beyond = result.bound is not None and result.objective.sign * (result.bound - value) > 0
        if not _same(value, result.bound) and (beyond or result.status is Status.OPTIMAL):
            return f"the bound {result.bound} does not fit it"
        return ""

    def conflict(self) -> str:
        conflict = self.result.conflict
        if conflict is None:
            return "there is no conflict"
        rows = self.model.data.rows(
            [point for pair in conflict.together + conflict.apart for point in pair]
        )
        search = self.search.restated(conflict.constraints)
        if fault := self._foreign(conflict.constraints, None):
            return fault
        if len(rows) and self._impossible_on(search, NO_RULES, ints(list(dict.fromkeys(rows)))):
            return ""
        return "" if search.refute() else "its constraints can all hold"

    def optimum(self) -> str:
        result, data, search = self.result, self.model.data, self.search
        objective, certificate = result.objective, result.certificate
        if not (objective and objective.exact) or certificate is None or result.value is None:
            return "there is no certificate"
        base = Rules(budget=result.penalty) if search.book.has_soft else NO_RULES
        if result.penalty and not search.refute(Rules(budget=just_below(result.penalty))):
            return "other labels break less weight"
        # The engine closes a gap of two tolerances, so ask for labels that are better by more.
        better = objective.beating(
            data, (widened if objective.sign < 0 else narrowed)(result.value)
        )
        if better is None:
            again = Run(search, objective, clock.left()).solve()
            if again.status is not Status.OPTIMAL:
                raise clock.OutOfTime
            return "" if _same(again.value, result.value) else f"the optimum is {again.value}"
        if result.separation is not None and better.widths:  # a point of a Pareto front
            space = better.widths[0].space
            wider = Closeness(space).below(-widened(result.separation))
            if wider and not search.refute(base + Diameter(space).at_most(result.value) + wider):
                return "other labels have that diameter and a greater separation"
            base += Closeness(space).at_most(-result.separation)
        settled = result.value == (math.inf if objective.sign < 0 else 0)
        if certificate.tree is not None and better.gaps:
            settled |= self._pieces(certificate.tree, better.gaps[0]) < search.least
        if settled or better.most < search.least:
            return ""
        if certificate.points is None:
            return "" if search.refute(base + better) else "there are better labels"
        rows = data.rows(certificate.points)
        if fault := self._foreign(certificate.constraints, rows):
            return fault
        forced = self._impossible_on(search.restated(certificate.constraints), better, rows)
        return "" if forced else "the certificate's points allow better"

    def _foreign(self, constraints: Sequence[Constraint], rows: Ints | None) -> str:
        """Name a cited constraint that the model does not have."""
        own = [
            *self.model.constraints,
            *parts_within(self.model.constraints, self.model.data, rows),
        ]
        by_text = defaultdict(list)  # a user's constraint need not be hashable
        for each in own:
            by_text[repr(each)].append(each)
        foreign = (each for each in constraints if each not in by_text[repr(each)])
        return next((f"{each!r} is not in the model" for each in foreign), "")

    def _pieces(self, tree: np.ndarray, gap: Gap) -> int:
        """The groups left once the tree's edges that are shorter than the gap are joined."""
        n = self.model.data.n
        edges = pairs(tree)
        if (
            len(edges) != n - 1
            or not ((edges >= 0) & (edges < n)).all()
            or components(n, edges).any()
        ):
            raise InputError("the certificate's tree does not span the points")
        short = gap.space.between(edges[:, 0], edges[:, 1]) < narrowed(gap.limit)
        return int(components(n, edges[short]).max()) + 1

    def _impossible_on(self, search: Search, extra: Rules, rows: Ints) -> bool:
        """Whether the rules fail on `rows` alone, with as many clusters as are allowed."""
        rows, k = ints(list(dict.fromkeys(rows.tolist()))), search.book.colours_needed(extra)
        rules = compile_rules(search.constraints, search.data, k).hard() + extra
        if not rules.pairwise or not rules.widths or k < 10:
            return not _colourable(search, rules, rows, k)
        # Parts that can never share a cluster need clusters of their own, so the needs add up.
        *small, largest = sorted(_parts(search, rules, rows), key=len)
        for part in small:
            needs = (
                c
                for c in range(1, len(part) + 1)
                if len(part) == 1 or _colourable(search, rules, part, c)
            )
            k -= next(needs, k + 1)
        return k < 1 or not _colourable(search, rules, largest, k)


def _colourable(search: Search, rules: Rules, rows: Ints, k: int) -> bool:
    k = min(k, max(len(rows), 1)) if rules.symmetric else k
    formula = Formula(len(rows), k)
    formula.state(rules, Scope.of_rows(search.data.n, rows))
    formula.count(1, min(rules.most, k))
    if rules.symmetric:
        formula.break_symmetry(np.arange(len(rows)), 0)
    return formula.solve(search.solvers) is not None


def _parts(search: Search, rules: Rules, rows: Ints) -> list[Ints]:
    """Split `rows` so that no point may share a cluster with one of another part."""
    place = Scope.of_rows(search.data.n, rows).node
    joined, close = [place[rules.must][(place[rules.must] >= 0).all(axis=1)]], [pairs()]
    for space, limit in rules.gaps:
        joined += [ends[d < narrowed(limit)] for ends, d in space.all_pairs(rows)]
    for ends, distances in rules.widths[0].space.all_pairs(rows):
        close.append(ends[distances <= widened(rules.widths[0].limit)])
    near = np.concatenate(close)
    for space, limit, _ in rules.widths[1:]:
        near = near[space.between(rows[near[:, 0]], rows[near[:, 1]]) <= widened(limit)]
    group = components(len(rows), pairs(np.concatenate(joined)))
    number, sizes = np.array([len(rows), 1]), np.bincount(group)
    keys, counts = np.unique(np.sort(group[near]) @ number, return_counts=True)
    cannot = group[place[rules.cannot][(place[rules.cannot] >= 0).all(axis=1)]]
    a, b = np.divmod(keys, len(rows))
    mates = (counts == sizes[a] * sizes[b]) & ~np.isin(keys, np.sort(cannot) @ number)
    part = components(len(sizes), pairs(np.column_stack([a, b])[mates]))[group]
    return [rows[members] for members in extent.clusters(part)]
