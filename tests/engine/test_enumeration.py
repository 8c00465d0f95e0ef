"""Every objective, under every mix of constraints, against enumeration of all labellings."""

import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pysat.solvers import Minisat22

import satclust as sc
from tests import oracle
from tests.conftest import without
from tests.strategies import COUNTING, DIMS, PAIRWISE, TWO_SAT, cases

ANY_COUNT = st.one_of(
    st.builds(sc.MinimizeDiameter, dims=DIMS),
    st.builds(sc.MaximizeSeparation, dims=DIMS),
    st.builds(sc.MinimizeRatio, dims=DIMS),
)
TWO_ONLY = st.sampled_from([sc.MinimizeDiameterSum(), sc.MinimizeDiameterDifference()])
EXACT = ANY_COUNT | st.sampled_from(
    [sc.MinimizeClusters(), sc.MaximizeClusters(), sc.MinimizeRadius()]
)


def close(value):
    return pytest.approx(value, rel=1e-8, abs=1e-12)


def solve_and_compare(case, objective, **options):
    """Check status, validity and penalty. Returns the result and the true optimum."""
    least = 2 if isinstance(objective, sc.MaximizeSeparation | sc.MinimizeRatio) else 1
    penalty, labellings = oracle.least_broken(*case, least)
    result = case.model().solve(objective, **options)
    if not labellings:
        assert result.status is sc.Status.INFEASIBLE
        assert result.labels is None
        return result, None
    assert tuple(result.labels) in labellings
    assert result.penalty == result.penalty_bound == close(penalty)
    if objective is None:
        return result, None
    assert result.value == close(oracle.value(objective, case.x, result.labels.tolist()))
    best = max if "Maximize" in repr(objective) else min
    return result, best(oracle.value(objective, case.x, labels) for labels in labellings)


def assert_optimal(case, objective, **options):
    result, optimum = solve_and_compare(case, objective, **options)
    if optimum is not None:
        assert result.status is sc.Status.OPTIMAL
        assert result.value == result.bound == close(optimum)
    return result


@given(cases(), EXACT)
def test_any_hard_constraints(case, objective):
    assert_optimal(case, objective)


@given(case=cases() | cases(PAIRWISE) | cases(softened=True), objective=EXACT)
def test_the_paths_for_large_inputs(as_if_large, case, objective):
    assert_optimal(case, objective)
    solve_and_compare(case, sc.MinimizeInertia(n_init=2))


@given(cases(PAIRWISE), EXACT)
def test_pairwise_constraints_take_every_shortcut(case, objective):
    assert_optimal(case, objective)


@given(cases(TWO_SAT, counts=[2]), ANY_COUNT | TWO_ONLY, st.sampled_from(["2sat", "minisat22"]))
def test_two_clusters_on_each_backend(case, objective, backend):
    assert assert_optimal(case, objective, backend=backend).stats.backend == backend


@given(cases(counts=[2]), TWO_ONLY)
def test_two_diameter_objectives(case, objective):
    assert_optimal(case, objective)


@given(cases([*COUNTING, "cannot", "must", "diameter"]), EXACT)
def test_sizes(case, objective):
    assert_optimal(case, objective)


@given(cases(softened=True), EXACT)
def test_soft_constraints_come_before_the_objective(case, objective):
    assert_optimal(case, objective)


@given(cases(counts=[2], softened=True), TWO_ONLY)
def test_soft_constraints_with_two_diameters(case, objective):
    assert_optimal(case, objective)


@given(
    case=cases() | cases(softened=True), objective=st.sampled_from([None, sc.MinimizeInertia(3)])
)
def test_local_search_never_gives_up_or_breaks_a_constraint(monkeypatch, case, objective):
    without(monkeypatch, "AllLabellings")
    result, _ = solve_and_compare(case, objective)
    assert result.status in (sc.Status.FEASIBLE, sc.Status.INFEASIBLE) or result.value == 0


@given(cases(), EXACT, st.sampled_from([0.01, 0.3, 2]))
def test_epsilon_answers_are_within_their_factor(case, objective, epsilon):
    result, optimum = solve_and_compare(case, objective, epsilon=epsilon)
    if optimum is not None:
        low, high = sorted([result.value, result.bound])
        assert low * (1 - 1e-8) <= optimum <= high * (1 + 1e-8)
        assert high <= low * (1 + epsilon) * (1 + 1e-8)


@given(cases() | cases(softened=True) | cases(outliers=True))
def test_pareto_front(case):
    labellings = oracle.least_broken(*case, least=2)[1]
    pairs = {
        (oracle.diameter(case.x, each), oracle.separation(case.x, each)) for each in labellings
    }
    expected = sorted(
        p for p in pairs if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in pairs)
    )
    front = case.model().pareto_front()
    assert front.complete
    assert [(r.diameter, r.separation) for r in front] == [close(pair) for pair in expected]
    for point in front:
        assert tuple(point.labels) in labellings
        assert oracle.diameter(case.x, point.labels) == close(point.diameter)
        assert oracle.separation(case.x, point.labels) == close(point.separation)


@given(cases() | cases(softened=True), st.data())
def test_violations_follow_the_definitions(case, data):
    least, most = oracle.count_range(case.n_clusters, len(case.x))
    labels = [data.draw(st.integers(0, min(most, len(case.x)) - 1)) for _ in case.x]
    expected = oracle.penalty(case.constraints, case.x, labels)
    expected = expected if least <= len(set(labels)) <= most else math.inf
    assert sum(found.weight for found in case.model().violations(labels)) == close(expected)


@given(cases([*TWO_SAT, *COUNTING, "radius", "implies"], counts=[1, 2, 3, (1, 2), (2, 3)]))
def test_the_exported_formula_has_exactly_the_valid_labellings(case):
    cnf, found = case.model().to_cnf(), []
    with Minisat22(bootstrap_with=cnf.clauses) as solver:
        for labels in itertools.product(range(cnf.variables.shape[1]), repeat=len(case.x)):
            if solver.solve([cnf.literal(point, label) for point, label in enumerate(labels)]):
                found.append(tuple(cnf.decode(solver.get_model())))
    assert found == oracle.least_broken(*case)[1]


@given(cases() | cases(outliers=True))
def test_conflicts_are_infeasible_and_minimal(case):
    conflict = case.model().solve().conflict
    if conflict:
        cited = conflict.constraints
        assert conflict.minimal
        assert not oracle.feasible(*case._replace(constraints=cited))
        for at in range(len(cited)):
            assert oracle.feasible(*case._replace(constraints=cited[:at] + cited[at + 1 :]))


@given(cases(counts=[2, 3, (2, 3)]) | cases(counts=[2], outliers=True))
def test_repairs_are_feasible_and_drop_the_fewest(case):
    repairs = case.model().repairs()
    assert bool(repairs) != oracle.feasible(*case)
    for repair in repairs:
        assert repair.minimal
        if repair.kind == "n_clusters" and repair.model.counts[1] > 4:  # too many to enumerate
            labels = repair.model.solve().labels.tolist()
            assert oracle.penalty(case.constraints, case.x, labels) == 0
        else:
            model = repair.model
            assert oracle.feasible(case.x, model.n_clusters, model.constraints, model.outliers)
    if repairs:
        softened = [sc.Soft(constraint) for constraint in case.constraints]
        assert (
            len(repairs[0].dropped) <= oracle.least_broken(*case._replace(constraints=softened))[0]
        )


@given(cases() | cases(PAIRWISE) | cases(softened=True) | cases(outliers=True), EXACT)
def test_every_result_verifies(case, objective):
    model = case.model()
    report = sc.verify(model, model.solve(objective))
    assert report.ok, str(report)


@given(cases() | cases(softened=True) | cases(outliers=True), EXACT)
def test_backends_and_encodings_agree(case, objective):
    report = case.model().cross_check(objective, ["minisat22"])
    assert report.agree, str(report)
