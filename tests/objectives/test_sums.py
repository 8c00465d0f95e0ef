"""Each objective that adds up, each sum and each bound, against enumeration of all labellings."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import satclust as sc
from tests import oracle
from tests.engine.test_enumeration import close
from tests.strategies import DIMS, PAIRWISE, cases, labellings

CASES = cases() | cases(PAIRWISE) | cases(softened=True) | cases(outliers=True)


def simple(case):
    n, k = len(case.x), min(oracle.count_range(case.n_clusters, len(case.x))[1], len(case.x))

    def each(values, size=n):
        return st.lists(st.sampled_from(values), min_size=size, max_size=size)

    pairs = st.lists(
        st.lists(st.integers(0, n - 1), min_size=2, max_size=2, unique=True), max_size=12
    )
    weights = st.none() | each([0, 0.5, 1, 3])
    return st.one_of(
        pairs.flatmap(
            lambda ends: st.builds(
                sc.MinimizeDisagreement,
                st.just(ends),
                each([-3, -1, -0.4, 0, 0.7, 1, 2], len(ends)),
                unlisted=st.sampled_from([0, 0, -1, -0.3]),
            )
        ),
        st.builds(sc.MinimizeCut, pairs),
        st.builds(sc.MinimizeMedoidDistance, weights=weights, dims=DIMS),
        st.builds(sc.MaximizeDiversity, dims=DIMS),
        st.builds(sc.MinimizeMoves, labellings(n, k), weights=weights),
        st.builds(sc.MinimizeCost, st.lists(each([-1, 0, 1, 2.5, 4], k), min_size=n, max_size=n)),
    )


def terms(case):
    others = [sc.MinimizeInertia(2), sc.MinimizeDiameter(), sc.MinimizeClusters()]
    return simple(case) | st.sampled_from([*others, sc.MinimizePenalty(), sc.MinimizePenalty()])


def sums(case):
    return st.builds(
        lambda a, w, b: a + w * b, terms(case), st.sampled_from([0.3, 1, 2]), terms(case)
    )


def in_turn(case):
    return st.builds(sc.Lexicographic, terms(case), terms(case))


def candidates(case, objective):
    """The valid labellings that the objective chooses among."""
    hard = [c for c in case.constraints if not isinstance(c, sc.Soft)]
    priced, even = "Penalty" in repr(objective), "Diversity" in repr(objective)
    even = even and "ClusterSize" not in repr(case.constraints)
    scored = []
    for labels in oracle.least_broken(*case._replace(constraints=hard))[1]:
        sizes = [len(rows) for rows in oracle.clusters(labels)]
        if not even or max(sizes) - min(sizes) <= 1:
            scored.append(
                (0 if priced else oracle.penalty(case.constraints, case.x, labels), labels)
            )
    least = min((paid for paid, _ in scored), default=0)
    return [labels for paid, labels in scored if paid <= least + 1e-9]


def compare(case, objective, proved):
    found, result = candidates(case, objective), case.model().solve(objective)
    assert (result.status is sc.Status.INFEASIBLE) == (not found)
    if found:
        labels = tuple(result.labels.tolist())
        assert labels in found
        assert result.value == close(oracle.value(objective, case.x, labels, case.constraints))
        ranks = {each: oracle.signed(objective, case.x, each, case.constraints) for each in found}
        best = min(ranks.values())
        assert result.bound is None or objective.sign * result.bound <= best[0] + 1e-8
        assert result.status is sc.Status.OPTIMAL or not proved
        if result.status is sc.Status.OPTIMAL:
            assert ranks[labels] == pytest.approx(best, abs=1e-8)
    return result


@pytest.fixture
def by_bounds_alone(monkeypatch):
    """Takes away the listing of all labellings, and SAT, which would hide a false bound."""
    monkeypatch.setattr("satclust.objectives.sums.search._SMALL", 0)
    monkeypatch.setattr("satclust.objectives.sums.search._WORK", 1e4)
    for module in ("combined", "front"):
        monkeypatch.setattr(f"satclust.objectives.{module}.all_if_few", lambda *_: None)


@given(CASES, st.data())
def test_each_objective_is_proved(case, data):
    compare(case, data.draw(simple(case)), proved=True)


@given(CASES, st.data())
def test_sums_and_orders_are_proved_and_verify(case, data):
    result = compare(case, data.draw(sums(case) | in_turn(case)), proved=True)
    assert sc.verify(case.model(), result).ok


@given(case=CASES, data=st.data())
def test_the_bounds_are_true(by_bounds_alone, case, data):
    compare(case, data.draw(simple(case)), proved=False)


@given(case=CASES, data=st.data())
def test_the_paths_for_large_inputs(by_bounds_alone, as_if_large, case, data):
    compare(case, data.draw(simple(case) | sums(case) | in_turn(case)), proved=False)


def check_front(case, first, second):
    found = candidates(case, both := sc.Lexicographic(first, second))
    pairs = {oracle.signed(both, case.x, labels, case.constraints) for labels in found}
    pairs = {(round(a, 8), round(b, 8)) for a, b in pairs}
    expected = sorted(
        p for p in pairs if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in pairs)
    )
    front = case.model().pareto_front(first, second)
    values = [(first.sign * each.values[0], second.sign * each.values[1]) for each in front]
    for each, own in zip(front, values, strict=True):
        assert tuple(each.labels) in found
        assert oracle.signed(both, case.x, each.labels, case.constraints) == pytest.approx(own)
    if front.complete:
        assert values == [pytest.approx(pair, abs=1e-7) for pair in expected]
    return front


@given(CASES, st.data())
def test_the_front_of_any_two_objectives(case, data):
    assert check_front(case, data.draw(terms(case)), data.draw(terms(case))).complete


@given(case=CASES, data=st.data())
def test_a_front_is_complete_only_if_it_is_proved(by_bounds_alone, case, data):
    check_front(case, data.draw(terms(case)), data.draw(terms(case)))
