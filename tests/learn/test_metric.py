import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import satclust as sc

X, Y = load_iris(return_X_y=True)
LINKS = sc.sample_links(Y, 100)


def learned(x, links=LINKS):
    return sc.MetricLearner().fit_transform(x, must_link=links.must, cannot_link=links.cannot)


def decoy(n=300):
    """Classes that differ in column 0, and a stronger, unrelated split in columns 1 and 2."""
    rng = np.random.default_rng(0)
    y, x = np.arange(n) % 2, rng.normal(size=(n, 3))
    x[:, 0] += 8 * y
    x[:, 1:] += 8 * rng.integers(2, size=(n, 1))
    return StandardScaler().fit_transform(x), y


@parametrize_with_checks([sc.MetricLearner()])
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


def test_with_no_links_it_standardises():
    assert sc.MetricLearner().fit_transform(X) == pytest.approx(StandardScaler().fit_transform(X))


def test_units_that_mislead_and_offsets_do_not_matter():
    first, second = X * [1e-9, 1e9, 1, 3] + [0, 0, 1e6, -5], X * [1, 1e3, 1, 1]
    assert learned(first) == pytest.approx(learned(second), abs=1e-6)


def test_constant_columns_change_no_distance():
    rounded = np.where(np.arange(150) % 2, 0.1 + 0.2, 0.3)
    padded = np.column_stack([np.zeros(150), X, np.full(150, 0.1), rounded])
    assert pdist(learned(padded)) == pytest.approx(pdist(learned(X)))


def test_repeated_and_reversed_links_count_once():
    twice = sc.Links(*(np.vstack([pairs, pairs[:, ::-1]]) for pairs in (LINKS.must, LINKS.cannot)))
    assert learned(X, twice) == pytest.approx(learned(X))


@pytest.mark.parametrize("shape", [(30, 5), (30, 30), (12, 2_000)])
@pytest.mark.parametrize(
    "links",
    [
        sc.Links(must=[(0, 1)]),
        sc.Links(cannot=[(0, 1)]),
        sc.Links(cannot=[(0, 1), (2, 3)]),
        sc.Links([(0, 1), (1, 2)], [(0, 3), (4, 5), (6, 7)]),
        sc.Links([(0, 0)], [(1, 1), (2, 2)]),
    ],
)
def test_a_few_links_change_distances_only_a_little(shape, links):
    x = np.random.default_rng(0).normal(size=shape)
    ratios = pdist(learned(x, links)) / pdist(x)
    assert ratios.max() < 1.8 * ratios.min()


def test_identical_rows_stay_together():
    assert not learned(np.full((4, 2), 0.1), sc.Links([(0, 1)], [(0, 2), (1, 3)])).any()


@pytest.mark.parametrize("kind", ["must", "cannot"])
def test_either_kind_of_link_favours_the_column_that_matters(kind):
    x, y = decoy()
    links = sc.sample_links(y, 200, must_share=kind == "must")
    spread = learned(x, links).std(axis=0)
    assert spread[0] > 1.1 * spread[1:].max()


@pytest.mark.parametrize("objective", ["inertia", "diameter", "separation"])
def test_the_metric_alone_finds_the_classes_under_any_objective(objective):
    x, y = decoy()
    clustering = sc.ConstrainedClustering(2, objective)
    assert adjusted_rand_score(y, clustering.fit_predict(x)) < 0.1
    assert adjusted_rand_score(y, clustering.fit_predict(learned(x, sc.sample_links(y, 300)))) == 1


def test_partial_labels_act_as_their_links():
    partial = np.full(150, -1)
    partial[[0, 1, 2, 50, 51]] = [7, 7, 7, 3, 3]
    links = sc.Links([(0, 1), (1, 2), (50, 51)], [(0, 50)])
    from_labels = sc.MetricLearner().fit_transform(X, partial_labels=partial)
    assert from_labels == pytest.approx(learned(X, links))


def test_frames_come_out_on_request():
    frame = pd.DataFrame(X, columns=list("abcd"), index=range(150, 300))
    out = sc.MetricLearner().set_output(transform="pandas").fit_transform(frame)
    assert list(out.index) == list(frame.index) and out.columns[0] == "metriclearner0"


@pytest.mark.parametrize("pair", [(0, 150), (0, -1), (0, 1.5)])
def test_an_unknown_point_is_named(pair):
    with pytest.raises(sc.InputError, match=f"unknown point {pair[1]}"):
        sc.MetricLearner().fit(X, cannot_link=[pair])


def test_learning_does_not_blow_up_columns_that_are_mostly_zero():
    x, digits = load_digits(return_X_y=True)
    links = sc.sample_links(digits, 100)
    learned = sc.MetricLearner().fit_transform(x, must_link=links.must, cannot_link=links.cannot)
    assert adjusted_rand_score(digits, sc.ConstrainedClustering(10).fit_predict(learned)) > 0.63
