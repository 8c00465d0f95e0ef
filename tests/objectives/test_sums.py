"""Each objective that adds up, each sum and each bound, against enumeration of all labellings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import satclust as sc
from tests import oracle
from tests.conftest import CP_SAT, without
from tests.strategies import (
    PAIRWISE,
    cases,
    combined_objectives,
    simple_objectives,
    single_objectives,
)

CASES = st.one_of(
    cases(), cases(PAIRWISE), cases(softened=True), cases(outliers=True), cases(logic=True)
)


def shape(case):
    return len(case.x), min(oracle.count_range(case.n_clusters, len(case.x))[1], len(case.x))


def simple(case):
    return simple_objectives(*shape(case))


def terms(case):
    return single_objectives(*shape(case))


def combined(case):
    return combined_objectives(*shape(case))


def candidates(case, objective):
    """The valid labellings that the objective chooses among."""
    if "Penalty" in repr(objective):
        case = case._replace(constraints=[c for c in case.constraints if c.is_hard])
    return oracle.least_broken(*case, oracle.least_clusters(objective))[1]


def compare(case, objective, proved):
    found, result = candidates(case, objective), case.model().solve(objective)
    assert (result.status is sc.Status.INFEASIBLE) == (not found)
    if found:
        labels = tuple(result.labels.tolist())
        assert labels in found
        assert oracle.equal(result.value, oracle.value(objective, case.x, labels, case.constraints))
        ranks = {each: oracle.rank(objective, case.x, each, case.constraints) for each in found}
        if result.bound is not None:
            best = min(ranks, key=ranks.get)
            optimum = objective.sign * oracle.value(objective, case.x, best, case.constraints)
            assert not oracle.clearly_below(optimum, objective.sign * result.bound)
        assert result.status is sc.Status.OPTIMAL or not (proved and objective.exact)
        if result.status is sc.Status.OPTIMAL:
            assert not [each for each in found if oracle.outranks(ranks[each], ranks[labels])]
    return result


@pytest.fixture
def by_bounds_alone(monkeypatch):
    """Takes away the listing of all labellings, and SAT, which would hide a false bound."""
    monkeypatch.setattr("satclust.thresholds.ANNEALING_WORK", (1e4, 1e8))
    without(monkeypatch, "AllLabellings", "AllSolutions", *CP_SAT, "SatDescent")
    monkeypatch.setattr("satclust.search.fronts.all_if_few", lambda *_: None)


@given(CASES, st.data())
def test_each_objective_is_proved(case, data):
    compare(case, data.draw(terms(case)), proved=True)


@given(CASES, st.data())
def test_sums_and_orders_are_proved_and_verify(case, data):
    result = compare(case, data.draw(combined(case)), proved=True)
    assert sc.verify(case.model(), result).ok


@given(case=CASES, data=st.data())
def test_the_bounds_are_true(by_bounds_alone, case, data):
    compare(case, data.draw(simple(case)), proved=False)


@given(case=CASES, data=st.data())
def test_the_paths_for_large_inputs(by_bounds_alone, as_if_large, case, data):
    compare(case, data.draw(simple(case) | combined(case)), proved=False)


def check_front(case, *pair):
    found = candidates(case, sc.Lexicographic(*pair))
    ranks = {
        labels: [oracle.rank(each, case.x, labels, case.constraints) for each in pair]
        for labels in found
    }
    front = case.model().pareto_front(*pair)
    listed = [ranks[tuple(each.labels)] for each in front]
    for each, own in zip(front, listed, strict=True):
        for objective, value, rank in zip(pair, each.values, own, strict=True):
            assert oracle.equal(objective.sign * value, rank[-1])
    if front.complete:
        for a, b in {tuple(each) for each in ranks.values()}:
            assert any(not (oracle.outranks(a, x) or oracle.outranks(b, y)) for x, y in listed)
            for x, y in listed:
                assert not (oracle.outranks(a, x) and b <= y)
                assert not (oracle.outranks(b, y) and a <= x)
    return front


@given(CASES, st.data())
def test_the_front_of_any_two_objectives(case, data):
    assert check_front(case, data.draw(terms(case)), data.draw(terms(case))).complete


@given(case=CASES, data=st.data())
def test_a_front_is_complete_only_if_it_is_proved(by_bounds_alone, case, data):
    check_front(case, data.draw(terms(case)), data.draw(terms(case)))


@pytest.mark.parametrize("seed", range(3))
def test_a_sum_with_a_diameter_is_least_along_the_front(seed):
    rng = np.random.default_rng(seed)
    x, costs = rng.integers(30, size=(16, 1)), rng.integers(9, size=(16, 2))
    objective = sc.MinimizeCost(costs) + 2 * sc.MinimizeDiameter()
    model = sc.Model(x, 2)
    assert "Front" in [step.name for step in model.plan(objective)]
    second = (np.arange(1, 2**16 - 1)[:, None] >> np.arange(16)) & 1 == 1
    widths = [
        np.where(side, x.T, 0).max(axis=1) - np.where(side, x.T, 30).min(axis=1)
        for side in (second, ~second)
    ]
    least = (np.where(second, costs[:, 1], costs[:, 0]).sum(axis=1) + 2 * np.maximum(*widths)).min()
    result = model.solve(objective)
    assert (result.status, result.value) == (sc.Status.OPTIMAL, least)
