"""Points that are left out, under every constraint and objective."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import satclust as sc
from tests import oracle
from tests.engine.test_enumeration import EXACT, TWO_ONLY, assert_optimal, solve_and_compare
from tests.strategies import PAIRWISE, cases

FEW = (2, 3, (1, 2), (2, 3))
TRIMMED = st.one_of(
    cases(counts=FEW, outliers=True),
    cases(PAIRWISE, counts=FEW, outliers=True),
    cases(counts=FEW, outliers=True, softened=True),
    cases(counts=FEW, outliers=True, logic=True),
)


def assert_nobody_could_return(case, objective, result):
    labels = [] if result.labels is None else result.labels.tolist()
    for row in (row for row, label in enumerate(labels) if label < 0):
        for cluster in set(labels) - {-1}:
            other = [*labels[:row], cluster, *labels[row + 1 :]]
            if oracle.penalty(case.constraints, case.x, other) <= result.penalty + 1e-9:
                assert objective is not None
                assert (
                    objective.sign * oracle.value(objective, case.x, other)
                    > objective.sign * result.value
                )


@given(TRIMMED, EXACT)
def test_exact_objectives(case, objective):
    assert_nobody_could_return(case, objective, assert_optimal(case, objective))


@given(case=TRIMMED, objective=EXACT)
def test_the_paths_for_large_inputs(as_if_large, case, objective):
    assert_optimal(case, objective)
    solve_and_compare(case, sc.MinimizeInertia(n_init=2))


@given(cases(counts=[2], outliers=True), TWO_ONLY)
def test_two_diameters(case, objective):
    assert_nobody_could_return(case, objective, assert_optimal(case, objective))


@given(TRIMMED, st.sampled_from([None, sc.MinimizeInertia(n_init=2)]))
def test_local_search(case, objective):
    assert_nobody_could_return(case, objective, solve_and_compare(case, objective)[0])


def test_cover_most_sites():
    model = sc.Model([0, 1, 2, 50, 99], None, [sc.MaxDiameter(2)], outliers=2)
    result = model.solve(sc.MinimizeClusters())
    assert (result.labels.tolist(), result.sizes, result.n_outliers) == (
        [0, 0, 0, -1, -1],
        {0: 3},
        2,
    )
    assert "2 outliers" in str(result)
    assert "3 outliers, not at most 2" in str(model.violations([0, 0, -1, -1, -1])[0])
    with pytest.raises(sc.InputError, match="allows no outliers"):
        model.replace(outliers=0).violations(result.labels)


@pytest.fixture(scope="module")
def strays():
    rng = np.random.default_rng(3)
    blobs = rng.normal(size=(20_000, 3)) + 12 * rng.integers(0, 4, (20_000, 1))
    return np.vstack([blobs, rng.normal(size=(6, 3)) * 900])


@pytest.mark.parametrize(
    "objective", [sc.MinimizeDiameter(), sc.MinimizeRadius(), sc.MinimizeInertia(1)], ids=repr
)
def test_just_the_far_points_are_left_out(strays, objective):
    model = sc.Model(strays, 4, outliers=6)
    result, clean = model.solve(objective), sc.Model(strays[:-6], 4).solve(objective)
    assert np.flatnonzero(result.labels < 0).tolist() == list(range(20_000, 20_006))
    assert (result.status, result.value) == (clean.status, pytest.approx(clean.value))
    assert not isinstance(objective, sc.MinimizeDiameter) or sc.verify(model, result).ok


def test_leaving_out_a_bridge_widens_the_separation():
    rng = np.random.default_rng(0)
    x = np.vstack([rng.random((400, 2)), rng.random((400, 2)) + np.array([3, 0]), [[2, 0.5]]])
    result = sc.Model(x, 2, outliers=1).solve(sc.MaximizeSeparation(), time_limit=3)
    assert result.labels[-1] == -1
    assert result.value > 2


def test_sizes_say_how_many_are_left_out():
    x = np.random.default_rng(0).random((503, 2))
    result = sc.Model(x, 100, [sc.ClusterSize(5, 5)], outliers=20).solve()
    assert (result.n_outliers, set(result.sizes.values())) == (3, {5})
    refusal = sc.Model(x, 100, [sc.ClusterSize(5, 5)], outliers=2).solve()
    assert "at most 500, and only 2 may be left out" in str(refusal)


def test_the_estimator_leaves_them_out_of_centres_and_predictions(strays):
    for objective in "inertia", "diameter":
        fitted = sc.ConstrainedClustering(4, objective, outliers=6).fit(strays)
        assert (fitted.labels_[-6:] == -1).all()
        assert (fitted.n_clusters_, fitted.cluster_centers_.shape) == (4, (4, 3))
        assert np.abs(fitted.cluster_centers_).max() < 37
        assert fitted.predict(strays[-6:]).min() >= 0
