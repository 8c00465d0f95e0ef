"""Check a result without trusting the search that made it."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from satclust import clock
from satclust.audit.obligations import Obligation
from satclust.constraints.statement import Stated, Statement
from satclust.data import extent
from satclust.data.points import Data
from satclust.diagnose.conflict import parts_within
from satclust.engine.encoding import Decision
from satclust.engine.enumeration import Enumeration
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.engine.whole import next_labels
from satclust.engine.workspace import Deciding
from satclust.errors import InputError, TooLargeError
from satclust.expressions.operators import weighted_sum
from satclust.graph.sparse import components
from satclust.modelling.constraint import Constraint
from satclust.native import Ints, ints, pairs
from satclust.objectives.base import Cases, Objective
from satclust.objectives.clusters import AnyClustering
from satclust.objectives.distances import MinimizeDiameter
from satclust.result import Result, Status
from satclust.rules.base import Rules
from satclust.rules.diameter import Diameter
from satclust.rules.formula import Formula
from satclust.rules.frame import ClusterCount
from satclust.rules.links import Together
from satclust.rules.recognise import as_good_as
from satclust.rules.separation import SeparationLimit, narrowness
from satclust.search.stages import outranks
from satclust.solving import Settings, suited
from satclust.tolerance import clearly_less, narrowed, widened

_ENUMERATED = 20_000  # labellings up to which all are tried, for want of a better check
_IMPOSSIBLE = "the constraints of the conflict cannot all hold"
_UNBEATEN = "no valid labels have a better value"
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


def verify(model: Stated, result: Result, *, time_limit: float | None = 60) -> Verification:
    """Check labels, value and penalty from their definitions, and proofs on another solver.

    A certificate or a conflict is put in the plain clause-per-pair encoding, with no working set,
    merging or heuristic. The bound of a `FEASIBLE` result is checked only against its value,
    and a conflict for being infeasible, not for being minimal.
    """
    if not isinstance(result, Result):
        raise InputError("verify takes a Result; to check bare labels use model.violations")
    if result.status is Status.UNKNOWN:
        return Verification((Check("result", "unchecked", "it claims nothing"),))
    checks = []
    with checking(model, result, time_limit) as verifier:
        for claim, test in verifier.claims():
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


@contextmanager
def checking(model: Stated, result: Result, time_limit: float | None) -> Iterator[Verifier]:
    """A verifier with a solver of its own, under the time limit."""
    referee = next(name for name in _REFEREES if name != result.stats.backend)
    statement = suited(Statement.of(model), result.objective or AnyClustering())
    settings = Settings(time_limit, deciding=Deciding(referee, False, plain=True))
    with settings.search(statement) as search, clock.limit(time_limit):
        yield Verifier(statement, result, search)


def _same(a: float | None, b: float | None) -> bool:
    return a is not None and b is not None and not (clearly_less(a, b) or clearly_less(b, a))


@dataclass
class Verifier:
    """Each test returns what is wrong, or nothing. `refuted` collects what their proofs rest on."""

    statement: Statement
    result: Result
    search: Search
    refuted: list[Obligation] = field(default_factory=list)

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
        result, labels = self.result, self.statement.data.labelling(self.result.labels)
        found = list(self.statement.violations(labels))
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
        result, data = self.result, self.statement.data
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
        rows = self.statement.data.rows(
            [point for pair in conflict.together + conflict.apart for point in pair]
        )
        cited = self.statement.of_only(conflict.constraints).query
        if fault := self._foreign(conflict.constraints, None):
            return fault
        if len(rows) and self._impossible_on(cited.rules, rows, _IMPOSSIBLE):
            return ""
        return "" if self._refuted(cited, _IMPOSSIBLE) else "its constraints can all hold"

    def _refuted(self, query: Query, claim: str = _UNBEATEN) -> bool:
        k = max(self.search.colours_needed(query.rules), self.statement.counts[0])
        return self._discharged(Obligation(claim, query.rules, k))

    def _discharged(self, obligation: Obligation) -> bool:
        formula = obligation.formula(self.statement.data, self.search.cuts)
        with Decision(formula, self.search.solvers) as decision:
            if next_labels(decision, obligation.rules, self.search.cuts) is not None:
                return False
        self.refuted.append(obligation)
        return True

    def optimum(self) -> str:
        result, statement, data = self.result, self.statement, self.statement.data
        objective, certificate = result.objective, result.certificate
        if objective is None or certificate is None or result.value is None:
            return "there is no certificate"
        if objective.prices_soft:
            return self._enumerated(objective)
        paid = statement.penalty.units(data.labelling(result.labels))
        if paid and not self._refuted(
            statement.within(paid - 1), "no valid labels break less soft weight"
        ):
            return "other labels break less weight"
        # The engine closes a gap of two tolerances, so ask for labels that are better by more.
        base, margin = statement.within(paid), widened if objective.sign < 0 else narrowed
        cases = objective.beating(data, margin(result.value))
        if cases is None:
            stages, value = objective.as_stages(statement), objective.sign * result.value
            if len(stages) == 1 and not clearly_less(
                stages[0].node.interval(statement.shape)[0], value
            ):
                return ""  # no labels at all have less
            if self._few or len(stages) > 1 or not stages[0].limitable:
                return self._enumerated(objective)
            cases = Cases.one(as_good_as(stages[0].node, value, data, strictly=True))
        if result.separation is not None and isinstance(objective, MinimizeDiameter):  # on a front
            space = objective.space(data)
            apart = narrowness(space, data.outliers)
            wider = apart.below(-widened(result.separation))
            if wider and not self._refuted(base + Diameter(space).at_most(result.value) + wider):
                return "other labels have that diameter and a greater separation"
            base += apart.at_most(-result.separation)
        if cases.size != 1:
            return (
                "" if self._none_of(base, cases, 0, cases.size - 1) else "there are better labels"
            )
        better, least = cases.rules(0, 0), statement.counts[0]
        gaps = [rule for rule in better if isinstance(rule, SeparationLimit)]
        if (
            certificate.tree is not None
            and gaps
            and self._too_few_pieces(certificate.tree, gaps[0])
        ):
            return ""
        if certificate.points is None or better.counts[1] < least:
            return "" if self._refuted(base + better) else "there are better labels"
        rows = data.rows(certificate.points)
        if fault := self._foreign(certificate.constraints, rows):
            return fault
        forced = self._impossible_on(
            statement.of_only(certificate.constraints).rules + better, rows, _UNBEATEN
        )
        return "" if forced else "the certificate's points allow better"

    def _none_of(self, base: Query, cases: Cases, first: int, last: int) -> bool:
        """Refute a range of cases at once if possible, and else each half of it."""
        if first > last or self._refuted(base + cases.rules(first, last)):
            return True
        halves = (first, (first + last) // 2), ((first + last) // 2 + 1, last)
        return first < last and all(self._none_of(base, cases, *half) for half in halves)

    @property
    def _few(self) -> bool:
        data, k = self.statement.data, self.statement.n_labels
        return data.n <= 20 and (k + bool(data.outliers)) ** data.n <= _ENUMERATED

    def _enumerated(self, objective: Objective) -> str:
        """For an objective that rules cannot express: try every labelling, if they are few."""
        statement, data = self.statement, self.statement.data
        best = objective.rank(data, data.labelling(self.result.labels))
        paid = math.inf if objective.prices_soft else self.result.penalty or 0
        for labels in self._labellings(objective):
            if not statement.allows(labels) or clearly_less(paid, statement.broken_weight(labels)):
                continue
            if outranks(objective.rank(data, labels), best):
                found = objective.evaluate(data, labels)
                return f"labels {labels.tolist()} are better, with the value {found:.10g}"
        return ""

    def _labellings(self, objective: Objective) -> Iterator[Ints]:
        """All of them or, past a few, one for each way to name the clusters that matters."""
        statement, data, k = self.statement, self.statement.data, self.statement.n_labels
        if self._few:
            return map(ints, itertools.product(range(-bool(data.outliers), k), repeat=data.n))
        nodes = [statement.penalty, *(stage.node for stage in objective.as_stages(statement))]
        both = weighted_sum([(1.0, node) for node in nodes])
        enumeration = Enumeration(self.search.problem(statement.rules, k), both)
        if enumeration.colours is None:
            raise TooLargeError(f"{objective!r} has no check but to try every labelling")
        return enumeration.valid()

    def _foreign(self, constraints: Sequence[Constraint], rows: Ints | None) -> str:
        """Name a cited constraint that the model does not have."""
        own = [
            *self.statement.constraints,
            *parts_within(self.statement.constraints, self.statement.data, rows),
        ]
        by_text = defaultdict(list)  # a user's constraint need not be hashable
        for each in own:
            by_text[repr(each)].append(each)
        foreign = (each for each in constraints if each not in by_text[repr(each)])
        return next((f"{each!r} is not in the model" for each in foreign), "")

    def _too_few_pieces(self, tree: np.ndarray, gap: SeparationLimit) -> bool:
        """Whether joining the tree's edges that are shorter than the gap leaves too few groups."""
        n = self.statement.data.n
        edges = pairs(tree)
        if (
            len(edges) != n - 1
            or not ((edges >= 0) & (edges < n)).all()
            or components(n, edges).any()
        ):
            raise InputError("the certificate's tree does not span the points")
        short = gap.space.between(edges[:, 0], edges[:, 1]) < narrowed(gap.limit)
        first = np.unique(components(n, edges[short]), return_index=True)[1]
        least = self.statement.counts[0]
        if len(first) < least:  # so it is for any more clusters, which could be merged
            claim = f"points that a better separation would join cannot form {least} clusters"
            rules = ClusterCount(least, least) + Together(edges[short])
            self.refuted.append(Obligation(claim, rules, least, first=first))
        return len(first) < least

    def _impossible_on(self, rules: Rules, rows: Ints, claim: str) -> bool:
        """Whether the rules fail on `rows` alone, with as many clusters as are allowed."""
        rows = ints(list(dict.fromkeys(rows.tolist())))
        k = max(self.search.colours_needed(rules), 1)
        forms, data = rules.fast.lower(k), self.statement.data
        if not (rules.lowered and forms.pairwise and forms.far) or k < 10 or data.outliers:
            return self._uncolourable(
                rules, rows, k, f"{claim}, even on {len(rows):,} of the points"
            )
        # Parts that can never share a cluster need clusters of their own, so the needs add up.
        *small, largest = sorted(_parts(rules, rows, data), key=len)
        before, total = len(self.refuted), k

        def needs_more(part: Ints, count: int) -> bool:
            share = f"{len(part):,} points need over {count:,} of the {total:,} clusters"
            reason = f"they are one of {len(small) + 1:,} parts too far apart to share any"
            return self._uncolourable(rules, part, count, f"{claim}: {share}; {reason}")

        for part in small:
            k -= next(
                (c for c in range(1, len(part) + 1) if len(part) == 1 or not needs_more(part, c)),
                k + 1,
            )
        if k < 1 or needs_more(largest, k):
            return True
        del self.refuted[before:]
        return False

    def _uncolourable(self, rules: Rules, rows: Ints, k: int, claim: str) -> bool:
        k = min(k, max(len(rows), 1)) if rules.symmetric else k
        return self._discharged(Obligation(claim, rules, k, rows))


def _parts(rules: Rules, rows: Ints, data: Data) -> list[Ints]:
    """Split `rows` so that no point may share a cluster with one of another part."""
    within, forms = Formula.plainly(data, 1, rows).within, rules.lower(1)
    first, *others = forms.far
    near = first.space.all_pairs(rows)
    close = np.concatenate(
        [pairs(), *(ends[distances <= first.cutoff] for ends, distances in near)]
    )
    for space, cutoff, _ in others:
        close = close[space.between(rows[close[:, 0]], rows[close[:, 1]]) <= cutoff]
    group = components(len(rows), pairs(within(forms.joins)))
    number, sizes = np.array([len(rows), 1]), np.bincount(group)
    keys, counts = np.unique(np.sort(group[close]) @ number, return_counts=True)
    a, b = np.divmod(keys, len(rows))
    split = np.sort(group[within(forms.splits)]) @ number
    mates = (counts == sizes[a] * sizes[b]) & ~np.isin(keys, split)
    part = components(len(sizes), pairs(np.column_stack([a, b])[mates]))[group]
    return [rows[members] for members in extent.clusters(part)]
