"""Nested formulas of any constraints, against enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from pysat.solvers import Minisat22

import satclust as sc
from satclust import CannotLink, MustLink
from tests import oracle
from tests.engine.test_enumeration import EXACT, assert_optimal
from tests.strategies import COUNTING, TWO_SAT, cases


@given(cases(logic=True), EXACT)
def test_nested_formulas(case, objective):
    result = assert_optimal(case, objective)
    assert sc.verify(case.model(), result).ok


@settings(max_examples=settings().max_examples // 3)
@given(cases(counts=[2, 3, (1, 3)], logic=True, softened=True))
def test_soft_formulas(case):
    assert_optimal(case, sc.MinimizeDiameter())


@given(cases([*TWO_SAT, *COUNTING, "radius", "implies"], counts=[2, 3, (1, 3)], logic=True))
def test_the_formula_has_as_many_solutions_as_there_are(case):
    cnf, (least, most) = case.model().to_cnf(), case.model().counts
    with Minisat22(bootstrap_with=cnf.clauses) as solver:
        found = [
            labels
            for labels in itertools.product(range(most), repeat=len(case.x))
            if solver.solve(list(itertools.starmap(cnf.literal, enumerate(labels))))
        ]
    assert found == oracle.least_broken(*case, least=least)[1]


def test_one_of_two_friends():
    result = sc.Model([0, 10, 11, 30], 3, [MustLink(0, 1) | MustLink(0, 3)]).solve(
        sc.MinimizeDiameter()
    )
    assert (result.labels.tolist(), result.value) == ([0, 0, 1, 2], 10)


def test_operators_build_values_that_are_saved_and_cited(tmp_path):
    a, b, c = MustLink(0, 1), MustLink(0, 2), CannotLink(2, 3)
    assert (a | b | c, a & b, a.implies(c)) == (
        sc.AnyOf(a, b, c),
        sc.AllOf(a, b),
        sc.AnyOf(sc.Not(a), c),
    )
    rules = (a | b, sc.Soft(~c, 2), sc.AtMost(1, a, b & c))
    sc.IncrementalClustering(sc.Model(4, 2, rules), [0, 0, 1, 1]).save(tmp_path / "state")
    live = sc.IncrementalClustering.load(tmp_path / "state")
    assert live.model.constraints == rules
    refusal = str(live.add(CannotLink(0, 1), CannotLink(0, 2)))
    assert "either 0 and 1 must be together; or 0 and 2 must be together" in refusal


def test_soft_goes_outermost():
    with pytest.raises(sc.InputError, match="outermost"):
        MustLink(0, 1) | sc.Soft(MustLink(0, 2))


@pytest.mark.parametrize("rule", [~sc.MaxDiameter(1.2), ~sc.MinSeparation(0.005)])
def test_negated_distances_on_many_points(rule):
    model = sc.Model(np.random.default_rng(0).random((10_000, 2)), 6, [rule])
    assert model.violations(model.solve(sc.MinimizeInertia(1)).labels) == []
