"""Conformance checks for a user's own constraints, objectives and backends."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from satclust.constraints.statement import Statement
from satclust.data.extent import count_clusters
from satclust.data.points import Data
from satclust.engine.cuts import CutPool
from satclust.errors import InputError
from satclust.exact.backend import Answer, Backend
from satclust.exact.cnf import CNF
from satclust.exact.solvers import QUICK, Solvers
from satclust.model import Model
from satclust.modelling.constraint import Constraint
from satclust.modelling.logic import Not
from satclust.native import Ints, ints
from satclust.objectives.base import Objective, as_objective, signed_value
from satclust.rules.formula import Formula, Guarded
from satclust.solving import suited

MAX_LABELLINGS = 20_000


def check_constraint(
    constraint: Constraint,
    data: object,
    n_clusters: int | Sequence[int] = (2, 3),
    **options: Any,
) -> None:
    """Compare a constraint's clauses with its `violations`, on every labelling of a few points.

    `data` and `options` are as for `Model`; each of `n_clusters` is tried, empty clusters and all.
    Its negation is checked too. Pass `outliers=1` to try labels of -1.

    Raises
    ------
    AssertionError
        With a counter-example, if the clauses allow too much or forbid too much, or if the
        constraint wrongly claims to be symmetric.
    """
    for k in [n_clusters] if isinstance(n_clusters, int) else n_clusters:
        model = Model(data, k, [constraint], **options)
        points = model.data
        labellings = _labellings(points, k)
        cost = _check_clauses(Statement(points, [constraint], (1, k)), labellings)
        if constraint.symmetric:
            _check_symmetry(constraint, labellings, cost, k)
        if not len(Statement(points, [constraint], (1, k)).penalty):
            _check_clauses(Statement(points, [Not(constraint)], (1, k)), labellings)


def _labellings(data: Data, k: int) -> list[Ints]:
    options = range(-bool(data.outliers), k)
    if len(options) ** data.n > MAX_LABELLINGS:
        raise InputError(f"{data.n} points in {k} clusters are too many to enumerate")
    every = itertools.product(options, repeat=data.n)
    return [ints(each) for each in every if each.count(-1) <= min(data.outliers, data.n - 1)]


def _check_clauses(statement: Statement, labellings: list[Ints]) -> list[float]:
    """Returns what each labelling costs by the definition."""
    cost = [sum(found.weight for found in statement.violations(each)) for each in labellings]
    for labels, wanted, paid in zip(labellings, cost, _prices(statement, labellings), strict=True):
        if not np.isclose(wanted, paid):
            fault = "allow too much" if paid < wanted else "forbid too much"
            verdict = "satisfy" if not wanted else "violate"
            raise AssertionError(
                f"the clauses of {statement.constraints[0]!r} {fault}: with {statement.n_labels} "
                f"clusters, labels {labels.tolist()} {verdict} it, but the clauses say otherwise"
            )
    return cost


def check_objective(
    objective: Objective | Callable[[np.ndarray], float],
    data: object,
    n_clusters: int | Sequence[int] = (2, 3),
    constraints: Sequence[Constraint] = (),
    **options: Any,
) -> None:
    """Compare all that an objective claims with its `evaluate`, on every labelling of a few points.

    `data`, `constraints` and `options` are as for `Model`; each of `n_clusters` is tried.

    Raises
    ------
    AssertionError
        With a counter-example, if its value is not repeatable, if it wrongly claims to be
        symmetric, or if its costs differ from its value.
    """
    goal = as_objective(objective)
    for k in [n_clusters] if isinstance(n_clusters, int) else n_clusters:
        model = Model(data, k, constraints, **options)
        statement = Statement.of(model)
        goal = goal.for_model(statement)
        suited(statement, goal)
        every = [each for each in _labellings(model.data, k) if count_clusters(each) == k]
        values = [signed_value(goal, model.data, each) for each in every]
        cost = goal.as_node(model.data)
        for labels, value in zip(every, values, strict=True):
            for what, other in (
                ("value", signed_value(goal, model.data, labels)),
                ("costs", cost.value(labels)),
            ):
                if not np.isclose(value, other):
                    raise AssertionError(
                        f"{goal!r} gives {labels.tolist()} the value {goal.sign * value:.10g}, "
                        f"but then by its {what} {goal.sign * other:.10g}"
                    )
        if goal.symmetric:
            _check_symmetry(goal, every, values, k)


def _check_symmetry(
    constraint: Constraint | Objective, labellings: list[Ints], cost: list[float], k: int
) -> None:
    known = {labels.tobytes(): value for labels, value in zip(labellings, cost, strict=True)}
    for labels, renaming in itertools.product(labellings, itertools.permutations(range(k))):
        renamed = ints([*renaming, -1])[labels]
        if not np.isclose(known[renamed.tobytes()], known[labels.tobytes()]):
            raise AssertionError(
                f"{constraint!r} wrongly claims to be symmetric: it tells labels "
                f"{labels.tolist()} from {renamed.tolist()}"
            )


def _prices(statement: Statement, labellings: list[Ints]) -> list[float]:
    """What the clauses charge for each labelling, once lazy rules have had their say on all."""
    k, scale = statement.n_labels, statement.penalty.scale
    formula, cuts = Formula.plainly(statement.data, k), CutPool()
    formula.state(statement.all_rules)
    with Solvers(QUICK).open(formula.cnf, narrow=False) as session:

        def allowed(labels: Ints, *kept: int) -> bool:
            fixed, taught = [*formula.literals(labels).tolist(), *kept], list[Guarded]()
            while (values := session.solve(fixed).values) is not None:
                in_force = formula.in_force(values)
                broken = [
                    g
                    for g in in_force
                    if (g.rule.lazy or g.rule.approximate) and g.rule.broken(labels) is not None
                ]
                if not broken or (not kept and statement.rules.hold(labels)):
                    return True
                if all(each in taught for each in broken):
                    raise AssertionError(
                        f"the clauses of {statement.constraints[0]!r} allow too much: with {k} "
                        f"clusters, labels {labels.tolist()} violate it, but refine does not rule "
                        "them out"
                    )
                cuts.learn(formula, broken, labels)
                taught += broken
            return False

        for _ in range(
            1 + statement.all_rules.lazy
        ):  # a cut must also spare the labellings that came before it
            prices = [
                sum(float(w / scale) for kept, w in formula.soft if not allowed(labels, kept))
                if allowed(labels)
                else np.inf
                for labels in labellings
            ]
    return prices


def check_backend(backend: Backend | str, *, formulas: int = 200, random_state: int = 0) -> None:
    """Compare a backend with enumeration on small random formulas, with assumptions and growth.

    Raises
    ------
    AssertionError
        With the formula, if the backend's verdict, assignment or core is wrong.
    """
    solver = Solvers(backend).ladder(narrow=True)[0]
    rng = np.random.default_rng(random_state)
    try:
        for _ in range(formulas):
            n = int(rng.integers(1, 8))
            cnf = CNF(n_variables=n)
            session = solver.open(cnf)
            for clauses, assumptions in _rounds(rng, n, 4 if solver.wide_clauses else 2):
                cnf.extend(clauses)
                if fault := _fault(cnf, assumptions, session.solve(assumptions)):
                    formula = cnf.assuming(assumptions).clauses
                    raise AssertionError(f"{solver.name} {fault} formula {formula}")
            session.close()
    finally:
        solver.close()


def _fault(cnf: CNF, assumptions: list[int], answer: Answer) -> str:
    if answer.values is not None:
        right = cnf.assuming(assumptions).satisfied_by(answer.values)
        return "" if right else "gave an assignment that breaks a clause of"
    if _satisfiable(cnf.assuming(assumptions)):
        return "found no assignment for the satisfiable"
    right = set(answer.core) <= set(assumptions) and not _satisfiable(cnf.assuming(answer.core))
    return "" if right else f"gave the wrong core {answer.core} for"


def _rounds(
    rng: np.random.Generator, n: int, widest: int
) -> Iterator[tuple[list[list[int]], list[int]]]:
    def literals(count: int) -> list[int]:
        return (rng.integers(1, n + 1, count) * rng.choice([-1, 1], count)).tolist()

    for turn in range(3):
        widths = rng.integers(1, widest + 1, rng.integers(0, 2 * n))
        clauses = [literals(width) for width in widths]
        if rng.random() < 0.02:
            clauses.append([])
        yield clauses, literals(turn)


def _satisfiable(cnf: CNF) -> bool:
    assignments = itertools.product([False, True], repeat=cnf.n_variables)
    return any(cnf.satisfied_by(np.array([False, *values])) for values in assignments)
