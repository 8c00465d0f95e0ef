"""One call of `solve` or `pareto_front`, stage by stage: labels, penalty, objective, compaction."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from satclust import clock, thresholds
from satclust.constraints.connected import describe_bridges
from satclust.constraints.statement import Statement
from satclust.constraints.tables import check_tables
from satclust.costs.moves import NO_HOME, Moves
from satclust.costs.weighted import cost_of, tie_break
from satclust.data.extent import count_clusters
from satclust.data.inputs import as_generator, is_whole
from satclust.diagnose.conflict import find_conflict, parts_within
from satclust.engine.improve import compact
from satclust.engine.query import Query
from satclust.engine.readmit import readmissions
from satclust.engine.search import Search
from satclust.engine.workspace import Deciding
from satclust.errors import InputError, SolverError
from satclust.exact import cpsat
from satclust.expressions.node import Node
from satclust.methods.base import Method, MethodRun, Problem
from satclust.methods.fewest import few_clusters
from satclust.methods.incumbent import Incumbent
from satclust.methods.staircase import Staircase
from satclust.modelling.constraint import Constraint, require_amount, within
from satclust.native import Ints, read_only
from satclust.objectives.base import DistanceObjective, Objective, as_objective, signed_value
from satclust.objectives.distances import MaximizeSeparation
from satclust.objectives.penalty import MinimizePenalty
from satclust.result import (
    Certificate,
    Conflict,
    LazyList,
    ParetoFront,
    Plan,
    Progress,
    Result,
    Stats,
    Status,
    Step,
)
from satclust.rules.base import Rules
from satclust.rules.diameter import Diameter
from satclust.rules.frame import ClusterCount
from satclust.rules.separation import narrowness
from satclust.rules.sizes import SizeMiss, SizeSpread
from satclust.search.fronts import TradeOffs, along_the_front, split_for_front
from satclust.search.nearest import ONE_ROUND, moves_from
from satclust.search.plan import minimise, plan, require_linear
from satclust.search.stages import Stage, in_turn, no_worse, outranks, rank
from satclust.tabulation.tables import Tables

TimeLimit = float | Literal["auto"] | None
GRACE = 0.35  # seconds past the limit, in which the best labels are made compact and described
_CONCLUDING = 12  # that takes about as long as so many evaluations of the objective


@dataclass(frozen=True)
class Settings:
    """The options that every call takes, checked."""

    time_limit: float | None = 60
    random_state: Any = 0
    n_jobs: int | None = None
    deciding: Deciding = field(default_factory=Deciding)
    methods: Sequence[Method] = ()
    #: Whether the time limit was "auto", so that a search ends once its gains are small.
    hurried: bool = False

    @classmethod
    def of(cls, time_limit: TimeLimit, *others: Any) -> "Settings":
        """From a time limit that may be "auto"."""
        if not isinstance(time_limit, str):
            return cls(time_limit, *others)
        if time_limit != "auto":
            raise InputError(f"time_limit must be a number, 'auto' or None, not {time_limit!r}")
        return replace(cls(thresholds.DEFAULT_SECONDS, *others), hurried=True)

    def workers(self, statement: Statement) -> int:
        """By default all cores, but one where a user's own code would be called from threads."""
        if self.n_jobs is not None:
            return self.n_jobs
        parts = list(within(*statement.constraints))
        own_types = any(not x.__module__.startswith("satclust.") for x in set(map(type, parts)))
        metrics = (getattr(each, "metric", None) for each in [statement.data, *parts])
        return 1 if own_types or any(map(callable, metrics)) else -1

    def __post_init__(self) -> None:
        if self.time_limit is not None:
            require_amount("time_limit", self.time_limit)
        if self.n_jobs is not None and (not is_whole(self.n_jobs) or self.n_jobs == 0):
            raise InputError(f"n_jobs must be a whole number other than 0, not {self.n_jobs!r}")
        if not isinstance(self.methods, Sequence) or not all(
            isinstance(x, Method) for x in self.methods
        ):
            raise InputError(f"methods must be a list of Method instances, not {self.methods!r}")

    def search(self, statement: Statement) -> Search:
        """Start the engine. A 2SAT solver that the model is beyond is refused at once."""
        rng = as_generator(self.random_state)
        search = Search(
            statement.data, statement.n_labels, self.deciding, rng, self.workers(statement)
        )
        search.patience = math.inf if self.time_limit is None else self.time_limit
        search.methods, search.hurried = tuple(self.methods), self.hurried
        if self.deciding.cp_sat:
            require_linear(statement.all_rules)
        elif (
            self.deciding.backend != "auto"
            and not search.solvers.ladder(narrow=True)[0].wide_clauses
        ):
            known = (rule.binary or rule.lazy for rule in statement.all_rules)
            search.solvers.ladder(narrow=search.most <= 2 and all(known))
        return search


def suited(statement: Statement, objective: Objective, least: int = 1) -> Statement:
    """The statement with as many clusters as the objective needs, if it makes sense there."""
    objective = as_objective(objective).for_model(statement)
    least, most = max(statement.counts[0], objective.least, least), statement.counts[1]
    if least > most:
        what = objective.quantity if objective.least > most else "separation"
        raise InputError(f"{what} needs two clusters or more, but the model allows {most}")
    objective.check(statement.data, least, statement.n_labels)
    if least > statement.counts[0]:
        statement = replace(statement, counts=(least, most))
    check_tables(statement, [*statement.constraints, *objective.subparts()])
    return objective.implied(statement)


class Run:
    """The state of one call. Whatever stage the deadline interrupts, `best` holds valid labels.

    `extra` rules narrow the search, and need a start that obeys them.
    """

    def __init__(
        self,
        statement: Statement,
        objective: Objective,
        settings: Settings,
        progress: Callable[[Progress], object] | None = None,
        extra: Rules | None = None,
    ) -> None:
        self.started = clock.stopwatch.now()
        self.deadline = clock.Deadline.after(settings.time_limit)
        objective = as_objective(objective).for_model(statement)
        self.statement = statement = suited(statement, objective)
        self.objective, self.progress, self.extra = objective, progress, extra or Rules()
        self.search, self.stages = settings.search(statement), objective.as_stages(statement)
        # The stage whose value is the result's.
        on_sizes = [isinstance(stage.node, SizeSpread | SizeMiss) for stage in self.stages]
        self._valued_at = on_sizes.index(False)
        node = self.stages[self._valued_at].node
        self._ties = tie_break(node, statement.data)
        check = partial(statement.checked, renumber=objective.symmetric)
        self.best = Incumbent(node, check=check, changed=self._report)
        self.soft = Incumbent(statement.penalty, check=check, changed=self._report)
        self._settled = True  # whether every other stage is proved best
        self.conflict: Conflict | None = None
        self.timed_out = False
        self._start: Ints | None = None
        self._ranked: tuple[Ints | None, tuple[float, ...]] = None, ()
        self._valued = False  # whether best.value belongs to best.labels
        self._bounded = True  # whether best.bound holds for the model as the user gave it
        self._reserve = 0.0  # seconds that the search leaves for describing its result

    @contextmanager
    def _stage(self, share: float = 1, grace: float = 0) -> Iterator[None]:
        try:
            with clock.limit((self.deadline.left() + grace) * share) as deadline:
                yield
            self.timed_out |= deadline.cut_short
        except clock.OutOfTime:
            self.timed_out = True

    def solve(self, epsilon: float = 0, start: Ints | None = None) -> Result:
        """Optimise the objective, from `start`: valid labels, or else a hint."""
        self._start = start
        if self.search.deciding.cp_sat:
            self.plan()  # it refuses what has no linear form
        with self.search:
            if self._begin():
                with self._stage(grace=-self._reserve):
                    self._optimise(epsilon)
            return self._conclude()

    def plan(self) -> Plan:
        """The methods that `solve` would use."""
        statement, search = self.statement, self.search
        steps = [Step("valid labels", *each) for each in search.ways(statement.rules)]
        stages = list(self.stages) if self._named() else []
        if len(statement.penalty) and not self.objective.prices_soft:
            stages.insert(0, Stage("penalty", statement.penalty))
        for stage in stages:
            problems = [stage.problem(search, statement.query)]
            if len(self.stages) == 1 and (split := split_for_front(problems[0])):
                reason = "A limit on one term is stepped, and the others are minimised under each."
                steps.append(Step(stage.goal, "Front", reason))
                problems = [each.problem(search, statement.query) for _, each in split]
            steps += [Step(x.goal, each.name, each.reason) for x in problems for each in plan(x)]
        return Plan(tuple(steps))

    def _conclude(self) -> Result:
        best, objective, data = self.best, self.objective, self.statement.data
        if best.labels is None:
            status = Status.UNKNOWN if self.conflict is None else Status.INFEASIBLE
            named, notes = self._named(), self._notes()
            return Result(
                status, self._stats(), conflict=self.conflict, objective=named, notes=notes
            )
        optimal = self._bounded and self._settled and bool(self._named()) and best.closed()
        certificate = Certificate() if optimal else None
        with self._stage(grace=GRACE):
            certificate = self._certificate() if optimal else None
            rules = (
                objective.holding(data, best.labels, objective.sign * best.value)
                if self._valued
                else None
            )
            if rules is not None:
                self._prefer(self._compact(best.labels, rules))
        with self._stage(grace=1.2 * GRACE):
            self._readmit()
            joins = self._keeping(best.labels).rules.fast.lower(1).joins
            tidy = objective.tidied(data, best.labels, joins) if self._valued else best.labels
            if tidy is not best.labels and self._keeping(best.labels).rules.hold(tidy):
                self._prefer(tidy)
            if self._start is not None and objective.symmetric:
                best.labels = self.statement.matched(best.labels, self._start)
        return replace(self._describe(best.labels, optimal), certificate=certificate)

    def _prefer(self, labels: Ints) -> None:
        """Take labels that people would rather have, unless they are worse."""
        assert self.best.labels is not None
        if labels is not self.best.labels and no_worse(
            self._rank(labels), self._rank(self.best.labels)
        ):
            self.best.replace(labels)

    def _rank(self, labels: Ints) -> tuple[float, ...]:
        if labels is not self._ranked[0]:
            self._ranked = labels, self.objective.rank(self.statement.data, labels)
        return self._ranked[1]

    def _readmit(self, *kept: Rules) -> None:
        """No point stays an outlier that can join a cluster at no cost."""
        best, objective, statement = self.best, self.objective, self.statement
        if best.labels is None or best.labels.min() >= 0 or not self._valued:
            return
        valid, before = Rules(self._within().rules, *kept), self._rank(best.labels)
        holding = objective.holding(statement.data, best.labels, objective.sign * best.value)
        query = self._keeping(best.labels) + Rules(holding or Rules(), *kept)
        count = count_clusters(best.labels)

        def free(labels: Ints) -> bool:
            new_cluster = not objective.quantity and count_clusters(labels) > count
            return not new_cluster and valid.hold(labels) and no_worse(self._rank(labels), before)

        priced = holding is None and cost_of(best.objective, statement.data) is not None
        for labels in readmissions(self.search, query, best.labels, free, priced):
            best.replace(labels)

    def trade_offs(self, first: Objective, second: Objective) -> ParetoFront:
        """The front of any two objectives, for a run whose own objective is those two in turn."""
        pair = (first.for_model(self.statement), second.for_model(self.statement))
        found = []
        proved = False
        with self.search:
            if self._begin():
                assert self.best.labels is not None
                least = self.soft.closed() or self.objective.prices_soft
                base = self._within() if least else self._keeping(self.best.labels)
                stages = [each.as_stages(self.statement) for each in pair]
                front = TradeOffs(self.search, base, stages[0], stages[1])
                with self._stage():
                    for labels in front.walk(self.best.labels):
                        self.best.replace(labels)
                for values, _, labels in front.found:
                    with clock.suspended():
                        self.best.replace(labels, values[-1])
                    with self._stage(grace=GRACE):
                        self._readmit()
                    found.append(self._describe(self.best.labels, optimal=False))
                proved = front.complete and least
        return ParetoFront(tuple(found), proved or bool(self.conflict), self.conflict, pair)

    def staircase(self, objective: DistanceObjective) -> ParetoFront:
        """The front of diameter and separation, which has a much quicker method of its own."""
        found, complete, space = [], False, objective.space(self.search.data)
        diameter, apart = Diameter(space), narrowness(space, self.search.data.outliers)
        with self.search:
            if self._begin() and self.soft.closed():
                with self._stage():
                    base = self.statement.within(self._units)
                    for labels, width, gap in Staircase(self.search, base, diameter, apart).walk():
                        rules = diameter.at_most(width) + apart.at_most(gap)
                        self.best.replace(self._compact(labels, rules), width)
                        self._readmit(rules)
                        assert self.best.labels is not None
                        result = self._describe(self.best.labels, optimal=True)
                        found.append(
                            replace(result, diameter=width, separation=-gap, values=(width, -gap))
                        )
                    complete = True
        pair = objective, MaximizeSeparation(dims=objective.dims, metric=objective.metric)
        return ParetoFront(tuple(found), complete or bool(self.conflict), self.conflict, pair)

    def _begin(self) -> bool:
        """Find valid labels that break the least soft weight, or else a conflict."""
        statement, search, best, soft = self.statement, self.search, self.best, self.soft
        refutation = None
        with self._stage(grace=GRACE * (self._start is not None)):
            started = clock.stopwatch.now()
            labels, query = self._start, self._priced(statement.query)
            if labels is None or not statement.allows(labels):
                if labels is not None:
                    near = Moves(statement.data, np.where(labels < 0, np.int32(NO_HOME), labels))
                    query = replace(query, cost=near, colours=int(labels.max()) + 2)
                labels, refutation = (answer := search.ask(query)).labels, answer.refutation
                search.log.append(
                    MethodRun(
                        "valid labels", search.last_way, clock.stopwatch.now() - started, 0, 0
                    )
                )
            if labels is not None:
                soft.offer(labels)
        if refutation:
            with self._stage(grace=GRACE):
                self.conflict = find_conflict(search, statement, refutation)
                self.timed_out |= not self.conflict.minimal
        if soft.labels is None:
            return False
        soft.prove(0)
        ranks_first = bool(soft.value) and not self.objective.prices_soft
        if ranks_first:
            with self._stage(share=0.8):
                minimise(
                    Problem(search, self._priced(statement.query), statement.penalty, 0, "penalty"),
                    soft,
                )
        best.labels, self._bounded = soft.labels, not (ranks_first and soft.value)
        before = clock.stopwatch.now()
        with self._stage(grace=GRACE / 2):
            best.value, self._valued = best.objective.value(soft.labels), True
            self._check_costs()
        needed = _CONCLUDING * (clock.stopwatch.now() - before) - GRACE
        self._reserve = max(min(needed, self.deadline.left() / 10), 0)
        self._report()
        return self._valued

    def _check_costs(self) -> None:
        """A user's objective that states costs as well as `evaluate` must say the same twice."""
        objective, best = self.objective, self.best
        stated = (
            getattr(type(objective), x) is not getattr(Objective, x)
            for x in ("point_costs", "pair_costs")
        )
        if any(stated):
            defined = signed_value(objective, self.search.data, best.labels)
            if not np.isclose(defined, best.value, rtol=1e-7, atol=1e-7):
                raise InputError(f"the costs of {objective!r} do not add up to what evaluate gives")

    def _optimise(self, epsilon: float) -> None:
        """First keep the very soft constraints that are kept now; then any that weigh as much."""
        search, best, soft = self.search, self.best, self.soft
        search.questions, query = 0, self._keeping(soft.labels)
        if not self._named():
            if query.rules.counts[0] < query.rules.counts[1] == search.data.n:
                best.replace(few_clusters(search, query, best.labels, 0.9))
            return
        if self._start is not None and self._valued_at:
            self._even_the_start(query)
        if (guide := self.objective.guide(search.data)) is not None:
            self._from_guide(guide, query, epsilon)
        else:
            self._by_stages(query, epsilon)
        if not self._bounded and soft.closed() and (self.objective.exact or best.closed()):
            best.bound, best.witness, self._bounded = -math.inf, None, True
            self._by_stages(self._within(), epsilon)

    def _even_the_start(self, query: Query) -> None:
        """Where sizes rank first, they are evened by a few moves, which keeps what else is good."""
        search, first = self.search, self.best.labels
        stages = [*self.stages[: self._valued_at], moves_from(first)]
        with search.up_to(ONE_ROUND):
            *_, (near, _) = in_turn(search, query, stages, first, 0.2)
        if near.labels is not first:
            self.best.replace(near.labels)

    def _from_guide(self, guide: Node, query: Query, epsilon: float) -> None:
        """The guide may lead away from a good start, which is then kept."""
        best, first = self.best, self.best.labels
        leading = [*self.stages[: self._valued_at], Stage("all the goals at once", guide)]
        try:
            with self.search.up_to(thresholds.GUIDE_LEVEL if self.search.hurried else math.inf):
                for found, _ in in_turn(self.search, query, leading, first, 0.5):
                    best.replace(found.labels)
            self._by_stages(query, epsilon)
        finally:
            with clock.suspended():
                if outranks(rank(self.stages, first), rank(self.stages, best.labels)):
                    best.replace(first)

    def _by_stages(self, query: Query, epsilon: float) -> None:
        search, best, stages, at = self.search, self.best, self.stages, self._valued_at
        alone, proved = len(stages) == at + 1, True  # whether no stage comes after the value
        self._settled = len(stages) == 1
        in_order = in_turn(
            search, query, stages[:at] if alone else stages, best.labels, 0.5 if alone else 1
        )
        for turn, (found, held) in enumerate(in_order):
            best.replace(found.labels)
            if turn == at:
                best.prove(min(found.bound, best.value))
            query, proved = held, proved and found.closed()
        self._settled = proved
        if alone:
            problem = stages[at].problem(search, query, epsilon)
            if split := split_for_front(problem):
                along_the_front(problem, best, split)
            else:
                minimise(problem, best)

    @property
    def _units(self) -> float:
        return self.statement.penalty.in_units(self.soft.value)

    def _keeping(self, labels: Ints) -> Query:
        """Labels that keep the soft constraints that these keep, unless those have a price."""
        statement = self.statement
        return self._priced(
            statement.query if self.objective.prices_soft else statement.keeping(labels)
        )

    def _within(self) -> Query:
        """Labels that break no more soft weight than is needed, unless that has a price."""
        statement = self.statement
        return self._priced(
            statement.query if self.objective.prices_soft else statement.within(self._units)
        )

    def _priced(self, query: Query) -> Query:
        return replace(query + self.extra, cost=self._ties)

    def _compact(self, labels: Ints, rules: Rules) -> Ints:
        count = count_clusters(labels)
        with clock.share(0.5):
            same_count = Rules(ClusterCount(count, count))
            query = self._priced(self.statement.keeping(labels)) + rules
            labels = compact(
                self.search, replace(query, cost=self.statement.query.cost), labels, same_count
            )
        return labels

    def _named(self) -> Objective | None:
        return self.objective if self.objective.quantity else None

    def _value_and_bound(self) -> tuple[float | None, float | None]:
        if not self._valued or not self._named():
            return None, None
        best, reported = self.best, self.objective.as_reported
        known = self._bounded and self.objective.exact and best.bound > -math.inf
        return reported(best.value), reported(min(best.bound, best.value)) if known else None

    def _describe(self, labels: Ints, optimal: bool) -> Result:
        value, bound = self._value_and_bound()
        if bound is not None and self.best.witness and self.best.contradicts_bound():
            raise SolverError("the backend refuted a threshold that valid labels then met")
        statement, objective = self.statement, self.objective
        with clock.suspended():  # labels are never returned without this
            paid = statement.broken_weight(labels)
        least = paid if self.soft.closed() else min(paid, float(self.soft.bound))
        if objective.prices_soft:
            least = bound or 0.0 if isinstance(objective, MinimizePenalty) else 0.0
        values, centres, data = None, None, statement.data
        with self._stage(grace=1.5 * GRACE):
            if value is not None:
                values = objective.values(data, labels) or (value,)
            clock.check()
            if (rows := objective.centres(data, labels)) is not None:
                centres = dict(
                    zip(labels[rows].tolist(), map(data.name, rows.tolist()), strict=True)
                )
        tables = Tables(statement, self._named(), labels)
        return Result(
            Status.OPTIMAL if optimal else Status.FEASIBLE,
            self._stats(),
            read_only(labels.astype(np.int64)),
            value,
            value if optimal else bound,
            broken=LazyList(partial(_given_up, statement, labels)) if paid else [],
            penalty=paid,
            penalty_bound=min(least, paid),
            certificate=Certificate() if optimal else None,
            objective=self._named(),
            centres=centres,
            values=values,
            ids=data.ids,
            notes=self._notes(),
            cluster_names=data.cluster_names,
            overview=LazyList(tables.overview),
            outcomes=LazyList(tables.outcomes),
        )

    def _notes(self) -> tuple[str, ...]:
        sentences = [describe_bridges(self.statement.constraints, self.statement.data)]
        sizes, labels = self.objective.sizes, self.best.labels
        if isinstance(sizes, SizeMiss) and labels is not None and sizes.value(labels):
            sentences.append("The rules or the time limit keep the sizes from their shares.")
        return tuple(filter(None, sentences))

    def _certificate(self) -> Certificate:
        data, witness = self.search.data, self.best.witness
        tree = self.objective.tree(data)
        rows = witness() if witness else None
        if rows is None or len(self.statement.penalty):
            return Certificate(tree=tree)
        constraints = parts_within(self.statement.constraints, data, rows) if len(rows) else ()
        return Certificate(tuple(map(data.name, rows.tolist())), tuple(constraints), tree)

    def _stats(self) -> Stats:
        search = self.search
        return Stats(
            backend=cpsat.NAME
            if search.deciding.cp_sat
            else search.solvers.busiest(two_clusters=search.most <= 2),
            seconds=clock.stopwatch.now() - self.started,
            sat_calls=search.solvers.calls.total() + search.cp_sat_calls * search.deciding.cp_sat,
            threshold_tests=search.questions,
            working_set=len(search.working.rows),
            timed_out=self.timed_out or self.deadline.left() < 0,
            methods=_summed(search.log),
        )

    def _report(self) -> None:
        if self.progress:
            labels = self.soft.labels if self.best.labels is None else self.best.labels
            seconds = clock.stopwatch.now() - self.started
            shown = None if labels is None else read_only(labels.astype(np.int64))
            paid = self.soft.value
            if labels is not None and self.objective.prices_soft:
                paid = self.statement.penalty.value(labels)
            broken = None if labels is None else float(paid)
            self.progress(Progress(seconds, shown, *self._value_and_bound(), broken))


def _given_up(statement: Statement, labels: Ints) -> list[Constraint | None]:
    with clock.suspended():
        return [found.constraint for found in statement.soft_violations(labels)]


def _summed(calls: Sequence[MethodRun]) -> tuple[MethodRun, ...]:
    """One entry for each method and goal, in the order of their first calls."""
    totals: dict[tuple[str, str], Any] = {}
    for goal, name, *figures in calls:
        totals[goal, name] = totals.get((goal, name), 0) + np.array(figures)
    return tuple(MethodRun(*key, *figures.tolist()) for key, figures in totals.items())
