import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import satclust as sc

IRIS, SPECIES = load_iris(return_X_y=True)
LINE = np.array([[0.0], [1], [10], [12]])


def groups(labels):
    return sorted(np.flatnonzero(labels == each).tolist() for each in np.unique(labels))


def feeds_coordinates(estimator):
    reason = "it passes coordinates whatever the metric, so DBSCAN fails it too"
    return {"check_clustering": reason} if estimator.metric == "precomputed" else {}


@parametrize_with_checks(
    [
        sc.ConstrainedClustering(),
        sc.ConstrainedClustering(3, "diameter"),
        sc.ConstrainedClustering(3, metric="precomputed"),
    ],
    expected_failed_checks=feeds_coordinates,
)
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


def test_without_constraints_it_is_k_means():
    ours, theirs = sc.ConstrainedClustering(3).fit(IRIS), KMeans(3, n_init=10, random_state=0)
    assert groups(ours.labels_) == groups(theirs.fit_predict(IRIS))
    assert ours.result_.value == pytest.approx(theirs.inertia_)
    assert np.sort(ours.cluster_centers_, 0) == pytest.approx(np.sort(theirs.cluster_centers_, 0))
    assert ours.predict(IRIS).tolist() == ours.labels_.tolist()


def test_y_is_ignored():
    labels = sc.ConstrainedClustering(2).fit_predict(LINE, [0, 1, 0, 1])
    assert groups(labels) == [[0, 1], [2, 3]]


def test_links_where_greedy_assignment_gives_up():
    labels = sc.ConstrainedClustering(2).fit_predict([[0], [10], [5]], cannot_link=[(0, 2), (1, 2)])
    assert groups(labels) == [[0, 1], [2]]


@pytest.mark.parametrize(
    ("objective", "value"),
    [
        ("inertia", 2.5),
        ("diameter", 2),
        ("separation", 9),
        ("ratio", 2 / 9),
        ("diameter-sum", 3),
        ("diameter-difference", 1),
        ("clusters", 2),
        (sc.MinimizeDiameter(metric="sqeuclidean"), 4),
        (None, None),
    ],
)
def test_objectives_by_name_or_instance(objective, value):
    clustering = clone(sc.ConstrainedClustering(2, objective)).fit(LINE)
    assert clustering.result_.value == pytest.approx(value)


def test_a_diameter_with_no_count_gives_the_fewest_clusters():
    clustering = sc.ConstrainedClustering(None, max_diameter=3).fit([[0], [3], [5], [8]])
    assert groups(clustering.labels_) == [[0, 1], [2, 3]]
    assert sc.ConstrainedClustering(None, max_diameter=1.5).fit(IRIS).n_clusters_ == 7


def test_the_fewest_clusters_are_compact():
    x = np.array([[0], [1], [2], [6], [7], [8]])
    labels = sc.ConstrainedClustering(None, max_diameter=7.5).fit_predict(x)
    assert groups(labels) == [[0, 1, 2], [3, 4, 5]]


def test_min_separation_joins_close_points():
    labels = sc.ConstrainedClustering(2, min_separation=2).fit_predict(np.c_[[*range(9), 10]])
    assert groups(labels) == [list(range(9)), [9]]


def test_sizes_bind_the_fitted_rows_and_not_a_predicted_one():
    clustering = sc.ConstrainedClustering(2, min_size=2, max_size=2)
    assert groups(clustering.fit_predict([[0], [1], [2], [10]])) == [[0, 1], [2, 3]]
    clustering.fit([[0], [1], [10], [11]])
    assert clustering.predict([[0.5]]).tolist() == [clustering.labels_[0]]


@pytest.mark.parametrize("partial", [[1, -1, 0, -1], [1.0, np.nan, 0.0, np.nan], [1, None, -1, 0]])
def test_partial_labels_keep_their_numbers(partial):
    labels = sc.ConstrainedClustering(2).fit_predict(LINE, partial_labels=partial)
    assert labels.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("partial", [["a", "b", "b", None], [1, 2, 2, -1]])
@pytest.mark.parametrize("n_clusters", [2, None])
def test_other_partial_labels_only_group_the_rows(partial, n_clusters):
    labels = sc.ConstrainedClustering(n_clusters).fit_predict(LINE, partial_labels=partial)
    assert groups(labels) == [[0], [1, 2, 3]] and set(labels) == {0, 1}


def test_more_classes_than_clusters_is_impossible():
    with pytest.raises(sc.InfeasibleError):
        sc.ConstrainedClustering(2).fit(LINE, partial_labels=[0, 1, 2, -1])


def test_constraints_name_the_columns_of_a_frame():
    frame = pd.DataFrame({"km": [0, 1, 100, 101], "day": [0, 9, 0, 9]}, index=list("wxyz"))
    clustering = sc.ConstrainedClustering(2, constraints=[sc.MaxDiameter(1, dims="day")])
    assert groups(clone(clustering).fit_predict(frame)) == [[0, 2], [1, 3]]
    assert clustering.fit(frame).predict(frame[:1]).tolist() == [clustering.labels_[0]]
    with pytest.raises(ValueError, match="feature names"):
        clustering.predict(frame[["day", "km"]])


def test_soft_constraints_are_reported():
    wish = sc.Soft(sc.MustLink(0, 1))
    clustering = sc.ConstrainedClustering(2, constraints=[wish]).fit(LINE, cannot_link=[(0, 1)])
    assert clustering.result_.broken == [wish]


def test_a_pipeline_passes_links_to_its_steps():
    x, y = load_wine(return_X_y=True)
    links = sc.sample_links(y, 200)
    steps = Pipeline([("scale", StandardScaler()), ("cluster", sc.ConstrainedClustering(3))])
    labels = steps.fit_predict(x, cluster__must_link=links.must, cluster__cannot_link=links.cannot)
    assert not sc.Model(x, 3, [links]).violations(labels)
    assert adjusted_rand_score(y, labels) > 0.9


def test_learn_metric_is_a_learner_in_front():
    links = sc.sample_links(SPECIES, 100)
    given = {"must_link": links.must, "cannot_link": links.cannot}
    frame = pd.DataFrame(IRIS, columns=list("abcd"))
    with sklearn.config_context(enable_metadata_routing=True, transform_output="pandas"):
        steps = [sc.MetricLearner(), sc.ConstrainedClustering(3)]
        routed = [step.set_fit_request(must_link=True, cannot_link=True) for step in steps]
        pipeline = make_pipeline(*routed).fit(frame, **given)
        clustering = sc.ConstrainedClustering(3, learn_metric=True).fit(frame, **given)
        assert clustering.predict(frame).tolist() == pipeline.predict(frame).tolist()
    assert groups(clustering.labels_) == groups(pipeline[-1].labels_)
    assert clustering.cluster_centers_[0] == pytest.approx(IRIS[clustering.labels_ == 0].mean(0))


@pytest.mark.parametrize(
    "metric",
    ["euclidean", "cityblock", "cosine", "seuclidean", "mahalanobis", "canberra", np.vdot],
)
def test_predict_takes_the_nearest_fitted_row_under_the_metric(metric):
    rng = np.random.default_rng(0)
    old, new = rng.random((25, 3)) * [1, 10, 100], rng.random((30, 3)) * [50, 10, 100]
    fitted = {
        "seuclidean": {"V": old.var(axis=0)},
        "mahalanobis": {"VI": np.linalg.inv(np.cov(old.T))},
    }
    clustering = sc.ConstrainedClustering(3, "diameter", metric=metric).fit(old)
    nearest = cdist(new, old, metric, **fitted.get(metric, {})).argmin(axis=1)
    assert clustering.predict(new).tolist() == clustering.labels_[nearest].tolist()


def test_precomputed_distances():
    clustering = sc.ConstrainedClustering(2, "diameter", metric="precomputed")
    labels = clustering.fit_predict(cdist(LINE, LINE))
    assert groups(labels) == [[0, 1], [2, 3]]
    assert clustering.predict([[np.inf, 8, 1, 3]]).tolist() == [labels[2]]
    with pytest.raises(sc.InputError, match="is NaN"):
        clustering.predict([[np.nan, 8, 1, 3]])


def test_absent_sparse_distances_are_infinite():
    known = sparse.coo_array(([0.012, 0.001, 0.012], ([0, 1, 2], [1, 2, 3])), shape=(4, 4))
    clustering = sc.ConstrainedClustering(None, max_diameter=0.015, metric="precomputed")
    labels = clustering.fit_predict(known + known.T)
    assert groups(labels) == [[0, 1], [2, 3]]
    new = sparse.csr_array([[0, 5, 0, 1], [2, 0, 3, 0]])
    assert clustering.predict(new).tolist() == [labels[3], labels[0]]
    with pytest.raises(sc.InputError, match="row 0 has no distance"):
        clustering.predict(sparse.csr_array((1, 4)))


def test_an_impossible_model_raises_its_conflict():
    triangle = [(0, 1), (1, 2), (0, 2)]
    with pytest.raises(ValueError) as caught:
        sc.ConstrainedClustering(2).fit(LINE, cannot_link=[*triangle, (0, 3)])
    error = pickle.loads(pickle.dumps(caught.value))  # as it comes back from a joblib worker
    assert isinstance(error, sc.InfeasibleError) and str(error.conflict) in str(error)
    assert set(error.conflict.constraints) == {sc.CannotLink(*pair) for pair in triangle}
    assert error.model.replace(n_clusters=3).solve().labels is not None


def test_no_labels_in_time_is_not_called_impossible():
    with pytest.raises(sc.TimeLimitError, match="time_limit=0"):
        sc.ConstrainedClustering(3, time_limit=0).fit(IRIS)
    assert not issubclass(sc.TimeLimitError, ValueError)


def test_an_unproved_exact_objective_warns(monkeypatch):
    solved = sc.Model(LINE, 2).solve(sc.MinimizeDiameter())
    cut_short = replace(solved, status=sc.Status.FEASIBLE, bound=1.0)
    monkeypatch.setattr(sc.Model, "solve", lambda *args, **options: cut_short)
    with pytest.warns(ConvergenceWarning, match="diameter 2; .* at least 1"):
        labels = sc.ConstrainedClustering(2, "diameter").fit_predict(LINE)
    assert groups(labels) == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({"objective": "width"}, {}, "unknown objective 'width'"),
        ({"n_clusters": 5}, {}, "more clusters than the 4 points"),
        ({}, {"must_link": [(0, 4)]}, "unknown point 4"),
        ({}, {"partial_labels": [0, 1]}, "expected 4 labels"),
        ({}, {"X": [[0], [np.nan]]}, "row 1, column 0 is NaN"),
        ({"learn_metric": True, "max_diameter": 3}, {}, r"units of MaxDiameter\(3\)"),
        ({"learn_metric": True, "metric": "cityblock"}, {}, "would replace metric"),
    ],
)
def test_bad_input_is_named(options, given, message):
    with pytest.raises(sc.InputError, match=message):
        sc.ConstrainedClustering(**{"n_clusters": 2} | options).fit(**{"X": LINE} | given)


@pytest.mark.parametrize("alias", ["l2", "Euclidean", "sqe"])
def test_a_metrics_other_names_predict_alike(alias):
    fitted = sc.ConstrainedClustering(2, metric=alias).fit([[0], [1], [2], [3], [4], [9], [9.1]])
    assert fitted.predict([[6]]).tolist() == [fitted.labels_[-1]]  # the nearest row is 4


def test_no_seed_follows_the_global_one():
    def fit(seed):
        np.random.seed(seed)
        x = np.random.default_rng(0).random((200, 2))
        labels = sc.ConstrainedClustering(12, None, random_state=None).fit(x).labels_
        return labels.tolist(), sc.sample_links(SPECIES, 5, random_state=None)

    assert fit(1) == fit(1)
    assert all(a != b for a, b in zip(fit(1), fit(2), strict=True))


def test_a_centre_on_the_date_line():
    places = [(10, 179), (10, -179), (0, 0)]
    centres = sc.ConstrainedClustering(2, metric="haversine").fit(places).cluster_centers_
    assert np.abs(centres) == pytest.approx(np.array([[10, 180], [0, 0]]), abs=0.01)


def test_medoids_are_named_and_predict():
    x = [[0], [1], [5], [9], [20], [21], [22]]
    fitted = sc.ConstrainedClustering(2, "medoid-distance").fit(x, must_link=[(2, 3)])
    assert fitted.labels_[fitted.medoid_indices_].tolist() == [0, 1]
    assert fitted.predict([[14]]) == fitted.labels_[-1]  # though the nearest row is 9


@pytest.mark.parametrize(
    ("price", "expected"),
    [(None, [0, 0, 0, 0, 1]), ("auto", [0, 0, 0, 1, 1]), (1e3, [0, 0, 0, 0, 1])],
)
def test_a_priced_link_yields_to_clear_data(price, expected):
    clustering = sc.ConstrainedClustering(2, link_price=price)
    assert (
        clustering.fit_predict(
            [[0], [1], [2], [20], [25]], must_link=[(2, 3), (0, 1), (1, 2)]
        ).tolist()
        == expected
    )
