"""Starting labels, lists of solutions and entailment, against enumeration."""

import itertools
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satclust as sc
from tests import oracle
from tests.strategies import HARD, cases, constraint

SMALL = (2, 3, (1, 2), (2, 3))
ANY = (
    cases(counts=SMALL) | cases(counts=SMALL, logic=True) | cases(counts=[2, (1, 2)], outliers=True)
)


def partition(labels):
    return frozenset(map(frozenset, oracle.clusters(list(labels))))


def assert_lists_them_all(case):
    expected, model = oracle.least_broken(*case)[1], case.model()
    found = [tuple(labels.tolist()) for labels in model.solutions()]
    assert set(found) <= set(expected)
    if all(each.symmetric for each in case.constraints):
        assert len(found) == len(set(map(partition, found))) == len(set(map(partition, expected)))
    else:
        assert len(found) == len(set(found))
        assert set(map(partition, found)) == set(map(partition, expected))
        assert len(found) in (len(expected), len(set(map(partition, expected))))


@settings(max_examples=settings().max_examples // 2)
@given(ANY)
def test_solutions(case):
    assert_lists_them_all(case)


@settings(max_examples=settings().max_examples // 6)
@given(case=cases(counts=[2]) | cases(counts=[2], outliers=True))
def test_solutions_on_the_path_for_large_models(as_if_large, case):
    assert_lists_them_all(case)


def test_named_clusters_count_as_different():
    assert len(list(sc.Model(4, 3).solutions())) == 6
    assert len(list(sc.Model(4, 3, [sc.InCluster(0, 0)]).solutions())) == 12
    assert len(list(sc.Model(50_000, 3).solutions(5))) == 5
    assert list(sc.Model(4, 3).solutions(0)) == []


def test_only_its_own_time_counts_and_running_out_raises():
    slowly = [time.sleep(0.3) for _ in sc.Model(3, 2).solutions(time_limit=0.5)]
    assert len(slowly) == 3
    with pytest.raises(TimeoutError, match="ran out after"):
        list(sc.Model(40, 3).solutions(time_limit=0.2))


@given(ANY, st.data())
def test_entails(case, data):
    model = case.model()
    asked = data.draw(constraint(len(case.x), model.counts[1], HARD))

    def follows(constraints):
        valid = oracle.least_broken(*case._replace(constraints=constraints))[1]
        return not any(oracle.breaks(asked, case.x, labels) for labels in valid)

    report = model.entails(asked)
    assert report.holds == bool(report) == follows(case.constraints)
    if report.holds:
        assert follows(report.because)
        assert (
            not any(
                map(
                    follows, itertools.combinations(report.because, max(len(report.because) - 1, 0))
                )
            )
            or not report.because
        )
    else:
        assert oracle.penalty(case.constraints, case.x, report.counterexample.tolist()) == 0
        assert oracle.breaks(asked, case.x, report.counterexample.tolist())


def test_an_entailment_in_words_and_out_of_time():
    links = [sc.CannotLink(0, 1), sc.CannotLink(1, 2), sc.MustLink(3, 4)]
    report = sc.Model(5, 2, links).entails(sc.MustLink(0, 2))
    assert (report.because, report.minimal) == (links[:2], True)
    assert "follows from:\n  0 and 1 must be apart [CannotLink(0, 1)]" in str(report)
    undecided = sc.Model(5, 2, links).entails(sc.MustLink(0, 2), time_limit=0)
    assert undecided.holds is None
    with pytest.raises(TimeoutError):
        bool(undecided)


@given(
    cases() | cases(softened=True),
    st.sampled_from([sc.MinimizeInertia(1), sc.MinimizeDiameter()]),
    st.data(),
)
def test_a_valid_start_is_never_made_worse(case, objective, data):
    if valid := oracle.least_broken(*case)[1]:
        start = data.draw(st.sampled_from(valid))
        result = case.model().solve(
            objective, start=start, time_limit=data.draw(st.sampled_from([0, 60]))
        )
        assert tuple(result.labels) in valid
        assert result.value <= oracle.value(objective, case.x, start) + 1e-9


def test_a_start_keeps_its_numbers_and_an_invalid_one_is_a_hint():
    start = np.repeat([2, 0, 1], 20)
    result = sc.Model(60, 3, [sc.CannotLink(0, 1)]).solve(start=start)
    assert np.count_nonzero(result.labels != start) == 1
    assert sc.Model([0, 1, 9], 2).solve(
        sc.MinimizeInertia(), start=["b", "b", "a"]
    ).labels.tolist() == [1, 1, 0]
