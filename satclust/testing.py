"""Conformance checks for a user's own constraints and backends."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from satclust.constraints.base import Constraint, holds
from satclust.constraints.encoder import compile_rules, refine_rules
from satclust.constraints.rules import Rules
from satclust.engine.check import violations
from satclust.engine.formula import plain_formula
from satclust.errors import InputError
from satclust.model import Model
from satclust.native import Ints, ints
from satclust.sat.backend import Answer, Backend
from satclust.sat.cnf import CNF
from satclust.sat.solvers import QUICK, Solvers

MAX_LABELLINGS = 20_000


def check_constraint(
    constraint: Constraint,
    data: object,
    n_clusters: int | Sequence[int] = (2, 3),
    **options: object,
) -> None:
    """Compare a constraint's clauses with its `violations`, on every labelling of a few points.

    `data` and `options` are as for `Model`; each of `n_clusters` is tried, empty clusters and all.

    Raises
    ------
    AssertionError
        With a counter-example, if the clauses allow too much or forbid too much, or if the
        constraint wrongly claims to be symmetric.
    """
    for k in [n_clusters] if isinstance(n_clusters, int) else n_clusters:
        model = Model(data, k, [constraint], **options)  # type: ignore[arg-type]
        points = model.data
        if k**points.n > MAX_LABELLINGS:
            raise InputError(f"{points.n} points in {k} clusters are too many to enumerate")
        labellings = [ints(each) for each in itertools.product(range(k), repeat=points.n)]
        cost = [
            sum(v.weight for v in violations(points, [constraint], each)) for each in labellings
        ]
        if constraint.symmetric:
            _check_symmetry(constraint, labellings, cost, k)
        rules = compile_rules([constraint], points, k)
        for labels in labellings:
            rules = _taught(rules, model, labels)
        for labels, wanted, paid in zip(
            labellings, cost, _prices(rules, labellings, k), strict=True
        ):
            if not np.isclose(wanted, paid):
                fault = "allow too much" if paid < wanted else "forbid too much"
                verdict = "satisfy" if not wanted else "violate"
                raise AssertionError(
                    f"the clauses of {constraint!r} {fault}: with {k} clusters, labels "
                    f"{labels.tolist()} {verdict} it, but the clauses say otherwise"
                )


def _check_symmetry(
    constraint: Constraint, labellings: list[Ints], cost: list[float], k: int
) -> None:
    known = {labels.tobytes(): value for labels, value in zip(labellings, cost, strict=True)}
    for labels, renaming in itertools.product(labellings, itertools.permutations(range(k))):
        renamed = ints(renaming)[labels]
        if not np.isclose(known[renamed.tobytes()], known[labels.tobytes()]):
            raise AssertionError(
                f"{constraint!r} wrongly claims to be symmetric: it tells labels "
                f"{labels.tolist()} from {renamed.tolist()}"
            )


def _taught(rules: Rules, model: Model, labels: Ints) -> Rules:
    """Add what each lazy constraint says against `labels`, which must rule those labels out."""
    data, k = model.data, model.counts[1]
    for lazy in (each for each in rules.opaque if each.lazy and not holds(each, data, labels)):
        lesson = refine_rules(lazy, data, k, labels)
        if _prices(compile_rules([lazy], data, k) + lesson, [labels], k) == [0]:
            raise AssertionError(
                f"the clauses of {lazy!r} allow too much: with {k} clusters, labels "
                f"{labels.tolist()} violate it, but refine does not rule them out"
            )
        rules += lesson
    wishes = tuple(wish._replace(rules=_taught(wish.rules, model, labels)) for wish in rules.wishes)
    return replace(rules, wishes=wishes)


def _prices(rules: Rules, labellings: list[Ints], k: int) -> list[float]:
    """What the clauses charge for each labelling: infinite if they forbid it."""
    formula, prices = plain_formula(len(labellings[0]), rules, k), []
    with Solvers(QUICK).open(formula.cnf, narrow=False) as session:
        for labels in labellings:
            fixed = formula.member[np.arange(len(labels)), labels].tolist()
            options = [([], np.inf), *(([kept], weight) for kept, weight in formula.cnf.soft)]
            prices.append(
                sum(w for more, w in options if session.solve(fixed + more).values is None)
            )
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
        clauses = [literals(width) for width in widths] + [[]] * (rng.random() < 0.02)
        yield clauses, literals(turn)


def _satisfiable(cnf: CNF) -> bool:
    assignments = itertools.product([False, True], repeat=cnf.n_variables)
    return any(cnf.satisfied_by(np.array([False, *values])) for values in assignments)
