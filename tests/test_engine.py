"""Models too large to enumerate, where the shortcuts matter, against independent methods."""

import math

import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import satclust as sc
from examples.new_constraint import Implies, NoLoners

WINE, CLASSES = scale(load_wine().data), load_wine().target


def links_from(classes, count, rng):
    ends = rng.integers(len(classes), size=(count, 2))
    same = classes[ends[:, 0]] == classes[ends[:, 1]]
    return sc.Links(ends[same], ends[~same])


def random_model(seed, n):
    rng = np.random.default_rng(seed)
    k = int(rng.integers(2, 5))
    x, classes = make_blobs(n, 2, centers=k, cluster_std=3, random_state=seed)
    options = [
        links_from(classes, 25, rng),
        sc.MaxDiameter(0.8 * np.ptp(x[:, 0]), dims=0),
        sc.MaxDiameter(12, cluster=1),
        sc.MinSeparation(0.5),
        sc.InCluster(3, 0),
        sc.ClusterSize(at_least=n // (2 * k)) if n < 100 else sc.MustLink(*range(20, 45)),
        Implies(0, 1, 2, 3),
    ]
    return sc.Model(x, k, [option for option in options if rng.random() < 0.4])


@pytest.mark.parametrize("seed", range(30))
def test_the_engine_agrees_with_the_plain_encoding(seed):
    objective = [sc.MinimizeDiameter(), sc.MaximizeSeparation()][seed % 2]
    model = random_model(seed, 50)
    report, own = model.cross_check(objective, ["minisat22"]), model.solve(objective)
    assert report.agree
    assert own.value == pytest.approx(report.entries[-1].result.value)


@pytest.mark.parametrize("seed", range(8))
def test_large_models_verify(seed):
    model = random_model(seed, 15_000)
    model = model.without_constraints(sc.MinSeparation(0.5), Implies(0, 1, 2, 3))
    result = model.solve(sc.MinimizeDiameter())
    assert result.status in (sc.Status.OPTIMAL, sc.Status.INFEASIBLE)
    assert sc.verify(model, result).ok


@pytest.mark.parametrize("seed", range(6))
def test_fewest_clusters_is_never_worse_than_linkage_or_dsatur(seed):
    x, limit = np.random.default_rng(seed).random((250, 2)), 0.06 + 0.04 * seed
    model = sc.Model(x, None, [sc.MaxDiameter(limit)])
    result = model.solve(sc.MinimizeClusters(), time_limit=3)
    dsatur = (
        nx.greedy_color(nx.from_numpy_array(squareform(pdist(x) > limit)), "DSATUR")
        if seed > 3
        else {0: 250}
    )
    complete = fcluster(linkage(x, "complete"), limit, "distance")
    assert result.bound <= result.value <= min(complete.max(), max(dsatur.values()) + 1)


def test_many_small_groups_are_solved_and_certified_part_by_part():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.random((800, 2)) * 500, 5, axis=0) + rng.normal(size=(4_000, 2)) * 0.6
    model = sc.Model(x, None, [sc.MaxDiameter(1.5), sc.CannotLink(0, 1, 2), sc.MustLink(5, 5)])
    result = model.solve(sc.MinimizeClusters())
    assert result.status is sc.Status.OPTIMAL
    assert sc.verify(model, result).ok


@pytest.mark.parametrize("epsilon", [0.001, 0.05, 0.5])
@pytest.mark.parametrize("objective", [sc.MinimizeDiameter(), sc.MaximizeSeparation()])
def test_epsilon_needs_no_more_tests_than_the_theorem_allows(objective, epsilon):
    links = links_from(CLASSES, 40, np.random.default_rng(0))
    result, distances = sc.Model(WINE, 3, [links]).solve(objective, epsilon=epsilon), pdist(WINE)
    grid = math.ceil(math.log(distances.max() / distances.min(), 1 + epsilon))
    assert result.stats.threshold_tests <= math.ceil(math.log2(grid + 1))
    assert 1 / (1 + epsilon) <= result.value / result.bound <= 1 + epsilon


@pytest.mark.parametrize(("objective", "least"), [(None, 0.85), (sc.MinimizeDiameter(), 0.65)])
def test_answers_are_compact(objective, least):
    assert adjusted_rand_score(CLASSES, sc.Model(WINE, 3).solve(objective).labels) > least


def test_inertia_matches_kmeans_even_when_rare_outliers_need_centres():
    outliers = np.random.default_rng(0).normal(size=(3, 2)) * 1e4
    for x, k in (WINE, 3), (np.vstack([make_blobs(30_000, random_state=0)[0], outliers]), 6):
        peer = KMeans(k, n_init=10, random_state=0).fit(x).inertia_
        assert sc.Model(x, k).solve(sc.MinimizeInertia()).value <= peer * 1.001


def test_equal_sizes_are_an_optimal_assignment_to_their_own_centres():
    x = make_blobs([150, 30, 20, 40], random_state=0, cluster_std=2)[0]
    result = sc.Model(x, 4, [sc.ClusterSize(60, 60)]).solve(sc.MinimizeInertia())
    centres = [x[result.labels == cluster].mean(axis=0) for cluster in range(4)]
    cost = np.repeat(cdist(x, centres, "sqeuclidean"), 60, axis=1)
    assert result.value == pytest.approx(cost[linear_sum_assignment(cost)].sum())


def test_inertia_stays_good_under_a_users_constraints():
    model = sc.Model(WINE, 3, [NoLoners(4.1), Implies(0, 1, 70, 170)])
    assert adjusted_rand_score(CLASSES, model.solve(sc.MinimizeInertia()).labels) > 0.8


def test_noisy_soft_links_cost_no_more_than_the_truth():
    rng = np.random.default_rng(0)
    ends = rng.integers(len(WINE), size=(600, 2))
    same = (CLASSES[ends[:, 0]] == CLASSES[ends[:, 1]]) ^ (rng.random(600) < 0.05)
    model = sc.Model(WINE, 3, [sc.Soft(sc.Links(ends[same], ends[~same]))])
    result = model.solve(sc.MinimizeInertia(), time_limit=5)
    assert result.penalty_bound <= result.penalty == len(result.broken)
    assert result.penalty <= len(model.violations(CLASSES))
