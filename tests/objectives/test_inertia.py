"""Inertia on wide, sparse and weighted data, under tight sizes, and when time is short."""

import time

import numpy as np
import pytest
from networkx import mycielski_graph
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin

import satclust as sc
from benchmarks.embeddings import blobs
from satclust import clock

INERTIA = sc.MinimizeInertia()


def by_definition(x, labels, weights=None):
    x, weights = np.asarray(x, float), np.ones(len(x)) if weights is None else weights
    parts = [(x[labels == c], weights[labels == c]) for c in set(labels)]
    return sum(w @ ((p - np.average(p, 0, w)) ** 2).sum(axis=1) for p, w in parts if w.any())


def test_moving_centres_beats_restarts():
    x = load_iris().data
    assert (
        sc.Model(x, 10).solve(INERTIA).value < KMeans(10, n_init=10, random_state=0).fit(x).inertia_
    )


def test_a_weight_counts_as_that_many_copies():
    x, weights = load_iris().data[::3], np.random.default_rng(0).integers(0, 9, 50)
    result = sc.Model(x, 4).solve(sc.MinimizeInertia(weights=weights))
    assert result.value == pytest.approx(by_definition(x, result.labels, weights))
    assert result.value == pytest.approx(sc.Model(np.repeat(x, weights, 0), 4).solve(INERTIA).value)
    linked = sc.Model(x, 4, [sc.MustLink(0, 49), sc.ClusterSize(10)])
    result = linked.solve(sc.MinimizeInertia(weights=weights))
    assert result.value == pytest.approx(by_definition(x, result.labels, weights))


def test_mapped_embeddings_are_not_copied(tmp_path):
    x, classes = blobs(3_000, 70, width=200)
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    model = sc.Model(
        mapped, 70, [sc.ClusterSize(20, 70), sc.sample_links(classes, 300)], metric="cosine"
    )
    result = model.solve(sc.MinimizeInertia(2))
    assert np.shares_memory(model.data.embedding, mapped)
    assert result.value == pytest.approx(by_definition(x, result.labels), rel=1e-6)
    assert adjusted_rand_score(classes, result.labels) > 0.99


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_coordinates_give_what_dense_ones_do(metric, tmp_path):
    rng, topics = np.random.default_rng(0), np.arange(90) % 3
    x = rng.random((90, 300)) * (
        rng.random((90, 300)) < 0.02 + 0.5 * (np.arange(300) // 20 == topics[:, None])
    )
    dense = sc.Model(x, 3, [sc.MustLink(0, 1), sc.ClusterSize(29, 31)], metric=metric)
    model = dense.replace(data=sparse.csr_matrix(x))
    assert sparse.issparse(model.data.coordinates)
    assert model.solve(INERTIA).value == pytest.approx(dense.solve(INERTIA).value, rel=1e-3)
    for objective in sc.MinimizeDiameter(), sc.MaximizeSeparation():
        ours, theirs = (each.replace(constraints=[]).solve(objective) for each in (model, dense))
        assert ours.value == pytest.approx(theirs.value)
    live = sc.IncrementalClustering(model.replace(constraints=[]), topics)
    live.add_points(sparse.csr_array(x[:2]))
    live.save(tmp_path / "state")
    assert sc.IncrementalClustering.load(tmp_path / "state").labels[-2:].tolist() == [0, 1]
    fitted = sc.ConstrainedClustering(3, metric=metric).fit(sparse.csr_matrix(x))
    assert (
        fitted.predict(sparse.csr_matrix(x)).tolist() == fitted.labels_.tolist() == topics.tolist()
    )


@pytest.mark.parametrize("offset", [0, 1e6])
def test_products_settle_pairs_at_a_limit_exactly(offset):
    x = np.random.default_rng(0).integers(0, 2, (500, 40)) + offset
    space, distances = sc.Data(x).space(), pdist(x)
    assert len(space.close_pairs(4.0, 10**6)) == (distances <= 4).sum()
    assert len(space.far_pairs(np.arange(500), 4.0)) == (distances > 4).sum()


def test_tight_capacities_are_met_near_the_best_cost():
    q = np.random.default_rng(2)
    x = np.repeat([(0, 0), (0, 10), (10, 0), (10, 10)], 25, axis=0) + q.normal(size=(100, 2))
    model = sc.Model(x, 4, [sc.ClusterSize(at_most=1_243, weights=q.integers(1, 100, 100))])
    assert model.solve(INERTIA).value < 1.05 * 656  # which an integer programme reaches


def test_a_count_and_a_load_in_many_clusters():
    q = np.random.default_rng(0)
    x, weights = q.random((1_200, 2)) * 100, q.integers(1, 20, 1_200)
    rules = [sc.ClusterSize(10, 14), sc.ClusterSize(at_most=132, weights=weights)]
    result = sc.Model(x, 100, rules).solve(sc.MinimizeInertia(1))
    assert result.value < 1.15 * KMeans(100, n_init=1, random_state=0).fit(x).inertia_


def test_data_made_from_the_same_seed_is_sampled_fairly():
    q = np.random.default_rng(0)
    classes = q.integers(0, 5, 100_000)
    labels = sc.Model(q.normal(size=(100_000, 4)) + 4 * classes[:, None], 5).solve().labels
    assert adjusted_rand_score(classes, labels) > 0.99


def test_any_cut_off_leaves_valid_labels_and_says_so(monkeypatch):
    """The clock here ticks at each reading, so the limits fall in every stage on any machine."""
    x, classes = blobs(1_500, 30, width=32)
    model = sc.Model(x, 30, [sc.ClusterSize(40, 60), sc.sample_links(classes, 100)])
    one_pass = by_definition(
        x, pairwise_distances_argmin(x, kmeans_plusplus(x, 30, random_state=0)[0])
    )
    whole, ticks, cut = model.solve(sc.MinimizeInertia(2), time_limit=None), iter(range(10**9)), []
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    monkeypatch.setattr(clock, "BRIEF", np.inf)
    for limit in 1, 30, 100, 200, 400, 1_000, 10**7:
        result = model.solve(sc.MinimizeInertia(2), time_limit=limit)
        assert result.stats.timed_out or np.array_equal(result.labels, whole.labels)
        if result.labels is not None:
            cut.append(result.stats.timed_out)
            assert model.violations(result.labels) == []
            assert by_definition(x, result.labels) < 1.05 * one_pass
    assert (cut[0], cut[-1]) == (True, False)
    with pytest.warns(ConvergenceWarning):
        sc.ConstrainedClustering(30, time_limit=120).fit(x)


def test_a_search_that_gets_nowhere_ends_before_its_limit(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)  # so that the limit never comes
    graph = mycielski_graph(8)
    model = sc.Model(len(graph), None, [sc.Links(cannot=list(graph.edges))])
    result = model.solve(sc.MinimizeClusters(), time_limit=2)
    assert (result.value, result.status, result.stats.timed_out) == (8, sc.Status.FEASIBLE, False)
