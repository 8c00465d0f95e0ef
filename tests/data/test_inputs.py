"""Numbers, names and graphs as people hold them."""

import dataclasses

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial import distance
from sklearn.metrics import pairwise_distances

import satclust as sc
from satclust.data import paths

NOW = 1_700_000_000_000_000_000


def fewest(data, limit, **options):
    model = sc.Model(data, None, [sc.MaxDiameter(limit)], **options)
    return "".join(map(str, model.solve(sc.MinimizeClusters()).labels))


@pytest.mark.parametrize(
    "names",
    [("longitude", "latitude"), ("LNG", "Lat"), ("long", "y"), ("pickup_lon", "pickup_lat")],
)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_longitude_first(names, frame):
    sites = frame(dict(zip(names, [[10.0, 10.1], [60.0, 60.0]], strict=True)))
    assert fewest(sites, 8, metric="haversine") == "00"
    assert fewest(sites, 5, metric="haversine") == "01"


def test_longitude_first_in_one_constraint():
    sites = pd.DataFrame({"day": [0, 9], "lon": [10, 10.1], "lat": [60, 60]})
    near = sc.MaxDiameter(8, dims=["lon", "lat"], metric="haversine")
    assert sc.Model(sites, 1, [near]).violations([0, 0]) == []


@pytest.mark.parametrize(
    "places", [[(0, 180), (0, -180)], [(90, 0), (90, 77)], [(12, 350.1), (12, -9.9)]]
)
def test_one_place_with_two_spellings(places):
    assert fewest(places, 0, metric="haversine") == "00"


def test_inertia_on_the_globe_is_in_square_kilometres():
    model = sc.Model([(60, 10), (60, 10.1)], 1, metric="haversine")
    assert model.solve(sc.MinimizeInertia()).value == pytest.approx(2 * 2.7799**2, rel=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame, pl.DataFrame])
def test_a_single_precision_matrix(form):
    matrix = np.float32([[0, 0.3], [0.3, 0]])
    assert fewest(form(matrix), 0.3, metric="precomputed") == "00"
    assert fewest(form(matrix), 0.29999, metric="precomputed") == "01"
    matrix[0, 1] = np.nextafter(matrix[0, 1], np.float32(1))
    assert fewest(form(matrix), 0.3, metric="precomputed") == "00"


def test_a_matrix_from_dot_products_is_read_as_meant():
    x = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32)
    model = sc.Model(pairwise_distances(x, x.copy()), 3, metric="precomputed")
    expected = sc.Model(x, 3).solve(sc.MinimizeDiameter()).value
    assert model.solve(sc.MinimizeDiameter()).value == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "x",
    [
        np.float32([0.1, 0.4]),
        np.float32([1000.1, 1000.4]),
        pd.DataFrame({"a": np.float32([100.1, 100.4]), "b": [1.0, 1.0]}),
        [1_700_000_000.1, 1_700_000_000.4],
    ],
)
def test_coordinates_are_judged_at_their_precision(x):
    assert (fewest(x, 0.3), fewest(x, 0.2999)) == ("00", "01")
    assert sc.Model(x, 2, [sc.MinSeparation(0.3)]).violations([0, 1]) == []


def test_single_precision_limits_and_weights():
    assert fewest([0, 0.7], np.float32(0.7)) == "00"
    limit = sc.ClusterSize(at_most=0.3, weights=np.float32([0.1, 0.2]))
    assert sc.Model(2, 1, [limit]).violations([0, 0]) == []


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        lambda times: [(time, 0.5) for time in times],
        lambda times: pd.DataFrame({"x": 0.5, "time": times}),
        lambda times: pl.DataFrame({"x": [0.5] * 3, "time": times}),
    ],
)
def test_nanosecond_timestamps(form, tmp_path):
    data = form([NOW, NOW + 50, NOW + 100])
    assert sc.Model(data, 1, [sc.MaxDiameter(10)]).solve().status is sc.Status.INFEASIBLE
    live = sc.IncrementalClustering(sc.Model(data, 1), [0, 0, 0], sc.MinimizeDiameter())
    live.save(tmp_path / "state")
    live = sc.IncrementalClustering.load(tmp_path / "state")
    assert live.add_points(form([NOW + 101] * 3)).after == 101


def test_whole_numbers_are_exact():
    assert (fewest([0, 10**12 + 1], 10**12), fewest([0, 10**12], 10**12)) == ("01", "00")
    weights = [10**12 + extra for extra in (0, 1000, -1000, 0)]
    model = sc.Model([0, 1, 10, 11], 2, [sc.ClusterSize(at_most=2 * 10**12, weights=weights)])
    assert model.solve(sc.MinimizeDiameter()).value == 11  # only {0, 3} {1, 2} weigh so little


def test_tiny_differences_are_not_lost():
    result = sc.Model([0, 1e-170, 3e-170, 1], 3).solve(sc.MinimizeDiameter())
    assert result.value == pytest.approx(1e-170, abs=0)
    assert fewest([(1e-200, 0), (0, 1e-200), (1, 0)], 0.1, metric="cosine") == "010"


@pytest.mark.parametrize(
    ("alias", "name"),
    [("cos", "cosine"), ("sqe", "sqeuclidean"), ("L2", "euclidean"), (distance.cosine, "cosine")],
)
def test_a_metrics_other_names(alias, name):
    x = np.random.default_rng(0).random((30, 3))
    first, second = (sc.Model(x, 3, metric=m).solve(sc.MinimizeInertia()) for m in (alias, name))
    assert first.value == second.value


def test_replacing_any_field():
    model = sc.Model([(0, 0), (3, 4)], 1)
    assert model.replace(metric="cityblock").solve(sc.MinimizeDiameter()).value == 7
    assert model.replace(data=[0, 2]).solve(sc.MinimizeDiameter()).value == 2
    named = model.replace(ids="ab", constraints=[sc.MustLink("a", "b")])
    assert named.replace(metric="chebyshev").data.ids == ("a", "b")
    assert named.replace(ids=None, constraints=[]).data.ids is None
    with pytest.raises(TypeError, match="colour"):
        model.replace(colour=2)


def test_tuples_and_dates_as_ids(tmp_path):
    ids = [("a", 1), ("a", 2), ("b", 1)]
    model = sc.Model([0, 10, 11], 2, [sc.Links(must=[ids[:2]])], ids=ids)
    assert model.solve().labels.tolist() == [0, 0, 1]
    days = np.array(["2024-01-01", "2024-01-02", "2024-01-03"], "datetime64[ns]")
    for ids in days, pd.DatetimeIndex(days):
        model = sc.Model([0, 10, 11], 2, [sc.Links(must=days[None, :2])], ids=ids)
        assert "2024-01-02" in str(model.violations([0, 1, 1])[0])
        sc.IncrementalClustering(model, [0, 0, 1]).save(tmp_path / "state")
        live = sc.IncrementalClustering.load(tmp_path / "state")
        assert live.add(sc.CannotLink(days[1], days[0])).conflict
        assert live.model.data.ids == tuple(pd.DatetimeIndex(days))


@pytest.mark.parametrize("remembered", [0, 100])
def test_a_graph_is_clustered_by_its_shortest_paths(remembered, monkeypatch):
    monkeypatch.setattr(paths, "_REMEMBERED", remembered)
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"n{33 - node}")
    graph.add_edge("far", "away", weight=0)
    given = sc.Model(graph, (3, 9), [sc.MaxDiameter(7)])
    matrix = given.replace(data=nx.floyd_warshall_numpy(graph), metric="precomputed")
    assert given.data.ids == tuple(graph)
    for objective in sc.MinimizeDiameter(), sc.MaximizeSeparation(), sc.MinimizeClusters():
        assert given.solve(objective).value == matrix.solve(objective).value


def test_a_graph_is_saved_and_grows(tmp_path):
    live = sc.IncrementalClustering(sc.Model(nx.path_graph("abcd"), 2), [0, 0, 1, 1])
    assert live.add_points(nx.Graph([("d", "e", {"weight": 3})])).after == 4
    live.save(tmp_path / "state")
    assert sc.IncrementalClustering.load(tmp_path / "state").undo().after == 1


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[0, 4, 9], [6, 0, 9], [9, 9, 0]], {"metric": "precomputed"}, "larger.*mean.*smaller"),
        ([0, 1e-170, 3e-170], {}, "too small"),
        (np.array([1, NOW + 1, 2 * NOW]), {}, "too many digits"),
        (np.array([NOW, NOW + 1]), {"metric": "hamming"}, "more digits"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), {}, "2 columns are named 'a'"),
        ([0, 1], {"ids": pd.array(["a", None])}, "row 1 is <NA>"),
        ([0, 1], {"ids": pd.to_datetime(["2024-01-01", None])}, "row 1 is NaT"),
        ([0, 1], {"metric": lambda a, b: np.nan}, "gives NaN"),
        ([0, 1], {"metric": lambda a, b: None}, "gives None"),
        ([(0, 0), (1, 2)], {"metric": "jensenshannon"}, "NaN for row 0"),
        (nx.DiGraph([(0, 1)]), {}, "to_undirected"),
        (nx.Graph([(0, 1, {"weight": -1})]), {}, "weight -1"),
        (nx.path_graph(2), {"metric": "cosine"}, "shortest paths"),
    ],
)
def test_bad_data_names_its_cause(data, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.Model(data, 2, **options)


@pytest.mark.parametrize(
    ("x", "limit"),
    [
        (pd.DataFrame({"a": np.float16([0.5, 0.25]), "t": [0, 100.1]}), 100),
        (pd.DataFrame({"a": np.float32([0, 0]), "t": [0, 10**7 + 2]}), 10**7),
        (np.float32([0, 10**7 + 1]), 10**7),
    ],
)
def test_low_precision_loosens_neither_other_columns_nor_whole_numbers(x, limit):
    assert fewest(x, limit) == "01"


@pytest.mark.parametrize("weight", [10**14, 10**15])
def test_whole_weights_are_exact_as_far_as_floats_go(weight):
    weights = [weight + extra for extra in (0, 1, -1, 0)]
    for limit in sc.ClusterSize(at_most=2 * weight), sc.ClusterSize(at_least=2 * weight):
        model = sc.Model([0, 1, 10, 11], 2, [dataclasses.replace(limit, weights=weights)])
        assert model.solve(sc.MinimizeDiameter()).value == 11


@pytest.mark.parametrize(
    ("x", "cause"), [([0, 1e-170], "too small"), ([17 * 10**17, 17 * 10**17 + 50], "digits")]
)
def test_sparse_coordinates_that_floats_would_lose_are_refused(x, cause):
    with pytest.raises(sc.InputError, match=cause):
        sc.Model(sparse.csr_array(np.array(x)[:, None]), 1)


def test_ids_follow_the_nodes_of_a_graph():
    graph = nx.Graph([("a", "c", {"weight": 9}), ("b", "d", {"weight": 9}), "ab", "cd"])
    for model in (
        sc.Model(graph, 2, ids=list("abcd")),
        sc.Model(nx.path_graph("abcd"), 2).replace(data=graph),
        sc.Model(nx.path_graph("wxyz"), 2).replace(data=graph),
    ):
        label = dict(zip(model.data.ids, model.solve(sc.MinimizeDiameter()).labels, strict=True))
        assert label["a"] == label["b"] != label["c"] == label["d"]
