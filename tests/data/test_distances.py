"""Metrics and pruned scans, against SciPy's full matrices."""

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics.pairwise import haversine_distances

import satclust as sc
from satclust.data import extent

METRICS = [
    *("euclidean", "cityblock", "chebyshev", "sqeuclidean", "seuclidean", "mahalanobis"),
    *("cosine", "correlation", "canberra", "hamming"),
]


def cloud(n, width=3, seed=0):
    rng = np.random.default_rng(seed)
    return np.round(rng.normal(size=(n, width)) + 3 * rng.integers(3, size=(n, 1)), 2)


@pytest.mark.parametrize("metric", METRICS)
def test_scans_agree_with_the_full_matrix(metric):
    x = cloud(400)
    space, full = sc.Data(x, metric).space(), squareform(pdist(x, metric))
    labels, rows = (x[:, 0] > 2).astype(np.int32), np.arange(400, dtype=np.int32)
    same, cutoff = labels[:, None] == labels, np.quantile(full, 0.2) * (1 - 1e-7)
    assert space.block(rows, rows) == pytest.approx(full, abs=1e-9)
    assert extent.diameter(space, labels).distance == pytest.approx(full[same].max())
    assert space.tree.lengths == pytest.approx(linkage(squareform(full), "single")[:, 2], abs=1e-9)
    assert len(space.close_pairs(cutoff, 10**6)) == (squareform(full) <= cutoff).sum()
    assert len(space.far_pairs(rows, cutoff)) == (squareform(full) > cutoff).sum()


@pytest.mark.parametrize("width", [1, 2, 8])
def test_pruning_on_large_clusters_with_duplicates(width):
    x = np.round(cloud(4_000, width), 1)
    space, distances = sc.Data(x).space(), pdist(x)
    assert extent.diameter(space, np.zeros(len(x), int)).distance == pytest.approx(distances.max())
    assert space.tree.lengths == pytest.approx(linkage(distances, "single")[:, 2])


def test_haversine_is_in_kilometres():
    places = np.random.default_rng(0).uniform([-90, -180], [90, 180], (50, 2))
    rows = np.arange(50)
    expected = haversine_distances(np.radians(places)) * 6371.0088
    assert sc.Data(places, "haversine").space().block(rows, rows) == pytest.approx(expected)


@pytest.mark.parametrize("objective", [sc.MinimizeDiameter(), sc.MaximizeSeparation()])
def test_every_form_of_the_same_distances_gives_the_same_optimum(objective):
    x = np.vstack([cloud(60), cloud(5)])  # with duplicates: sparse zeros are distances too
    condensed, (a, b) = pdist(x), np.triu_indices(len(x), 1)
    upper = sparse.coo_array((condensed, (a, b)), shape=(len(x),) * 2)
    forms = [(form, "precomputed") for form in (condensed, squareform(condensed), upper, upper.T)]
    forms += [(x, lambda u, v: np.linalg.norm(u - v))]
    expected = sc.Model(x, 3).solve(objective).value
    for data, metric in forms:
        assert sc.Model(data, 3, metric=metric).solve(objective).value == pytest.approx(expected)


def test_infinite_distances():
    matrix = np.where(np.eye(3), 0, np.inf)
    matrix[0, 1] = matrix[1, 0] = 1
    model = sc.Model(matrix, 2, metric="precomputed")
    assert model.solve(sc.MinimizeDiameter()).value == 1
    assert model.solve(sc.MaximizeSeparation()).value == np.inf
    assert model.solve(sc.MinimizeRatio()).value == 0
    assert model.solve(sc.MinimizeDiameterSum()).value == 1
    assert model.solve(sc.MinimizeDiameterDifference()).value == 1
    result = model.with_constraints(sc.CannotLink(0, 1)).solve(sc.MinimizeDiameter())
    assert (result.status, result.value) == (sc.Status.OPTIMAL, np.inf)


@pytest.mark.parametrize(("factor", "offset"), [(1e-6, 0), (1e7, 0), (1, 2.0**40)])
def test_units_and_offsets_change_no_answer(factor, offset):
    x = np.round(4 * cloud(300))
    for objective in (sc.MinimizeDiameter(), sc.MaximizeSeparation(), sc.MinimizeInertia()):
        plain = sc.Model(x, 3, [sc.MaxDiameter(30)]).solve(objective)
        moved = sc.Model(x * factor + offset, 3, [sc.MaxDiameter(30 * factor)]).solve(objective)
        assert moved.value == pytest.approx(plain.value * factor ** (1 if objective.exact else 2))
        assert np.array_equal(moved.labels, plain.labels)


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_parallel_rows_are_at_distance_zero(metric):
    x = [*np.outer([1, 3, 7, 0.1], [1, 2, 4]), [3, 2, 1]]
    result = sc.Model(x, 2, [sc.MaxDiameter(0)], metric=metric).solve(sc.MinimizeDiameter())
    assert (result.labels.tolist(), result.value) == ([0, 0, 0, 0, 1], 0)
