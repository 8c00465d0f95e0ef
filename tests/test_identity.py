"""Whatever carries the ids of the points is matched by them."""

import geopandas
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from libpysal.graph import Graph
from libpysal.weights import W
from shapely import box

import satclust as sc

CHAIN, IDS = [11, 12, 13, 16, 15, 14], [14, 11, 15, 12, 16, 13]
NEIGHBOURS = nx.to_dict_of_lists(nx.path_graph(CHAIN))
GRAPHS = {
    "W": W(NEIGHBOURS),
    "Graph": Graph.from_dicts(NEIGHBOURS),
    "frame": geopandas.GeoDataFrame(geometry=[box(x, 0, x + 1, 1) for x in range(6)], index=CHAIN),
}
PEOPLE = pd.DataFrame(
    {"x": [0, 1, 10, 12], "load": [3, 1, 1, 1], "lead": [True, True, False, False]}, list("abcd")
).assign(home=[0, 1, 1, 1], kind=list("ppqr"))
SHUFFLED = PEOPLE.loc[list("cadb")]
MODEL = sc.Model(PEOPLE[["x"]], 2, ids=PEOPLE.index)


def groups(result):
    named = pd.Series(result.ids).groupby(result.labels)
    return sorted(sorted(members) for _, members in named)


@pytest.mark.parametrize("kind", GRAPHS)
def test_a_graph_with_ids(kind, tmp_path):
    model = sc.Model(6, 2, [sc.ClusterSize(3, 3)], ids=IDS)
    joined = model.with_constraints(sc.Connected(GRAPHS[kind]))
    for result in joined.solve(), model.solve(sc.MinimizeCut(GRAPHS[kind])):
        assert groups(result) == [[11, 12, 13], [14, 15, 16]]
    sc.IncrementalClustering(joined, result, sc.MinimizeCut(GRAPHS[kind])).save(tmp_path / "state")
    assert sc.IncrementalClustering.load(tmp_path / "state").value == 1


@pytest.mark.parametrize("kind", ["W", "Graph"])
def test_a_mismatch_is_named(kind):
    with pytest.raises(sc.InputError, match=r"lacks \(16\).*points \(99\)"):
        sc.Model(6, 2, [sc.Connected(GRAPHS[kind])], ids=[11, 12, 13, 14, 15, 99])
    with pytest.raises(sc.InputError, match=r"lacks \(16\).*points \(99\)"):
        sc.Model(nx.path_graph(CHAIN), 2, ids=[11, 12, 13, 14, 15, 99])


def test_row_numbers_are_no_ids():
    rules = [sc.Connected(W(nx.to_dict_of_lists(nx.path_graph(4)))), sc.ClusterSize(2, 2)]
    assert groups(sc.Model(4, 2, rules, ids="dacb").solve()) == [["a", "d"], ["b", "c"]]
    frame = pd.DataFrame({"x": [0, 1, 10], "load": [2, 1, 1]})
    model = sc.Model(frame[["x"]], 2, [sc.ClusterSize(2, 2, weights=frame.load)], ids=[2, 0, 1])
    assert model.solve().onto(frame).cluster.tolist() == [0, 1, 1]


def test_columns_of_the_frame_that_the_ids_came_from_line_up():
    frame = pd.DataFrame({"id": [0, 1, 2], "x": [0, 1, 10], "load": [2, 1, 1]}, index=[2, 0, 1])
    model = sc.Model(frame[["x"]], 2, [sc.ClusterSize(2, 2, weights=frame.load)], ids=frame.id)
    assert model.data.coordinates.ravel().tolist() == [0, 1, 10]
    assert model.solve().labels.tolist() == [0, 1, 1]


CONSTRAINTS = [
    lambda frame: sc.ClusterSize(at_most=3, weights=frame.load),
    lambda frame: sc.Quota(frame.lead, at_least=1),
    lambda frame: sc.Soft(~sc.Distinct(frame.kind, at_least=2) | sc.OnePer(frame.kind)),
    lambda frame: sc.MaxMoves(frame.home, 0),
]


@pytest.mark.parametrize("make", CONSTRAINTS)
def test_a_series_in_a_constraint(make):
    model = MODEL.with_constraints(make(SHUFFLED))
    assert model.constraints == (make(PEOPLE),)
    assert model.without_constraints(make(SHUFFLED)).constraints == ()
    turned = model.replace(data=SHUFFLED[["x"]], ids=SHUFFLED.index)
    assert turned.constraints == (make(SHUFFLED),)


OBJECTIVES = [
    lambda frame: sc.MinimizeInertia(weights=frame.load),
    lambda frame: sc.MinimizeMedoidDistance(weights=frame.load),
    lambda frame: sc.MinimizeMoves(frame.home, weights=frame.load),
    lambda frame: sc.MinimizeCost(frame[["x", "load"]]) + sc.MaximizePurity(frame.kind),
]


@pytest.mark.parametrize("make", OBJECTIVES)
def test_a_series_or_a_table_in_an_objective(make):
    expected, found = MODEL.solve(make(PEOPLE)), MODEL.solve(make(SHUFFLED))
    assert (found.objective, groups(found)) == (make(PEOPLE), groups(expected))


def test_points_distances_and_labels():
    assert sc.Model(SHUFFLED[["x"]], 2, ids="abcd").data.coordinates[:, 0].tolist() == [
        0,
        1,
        10,
        12,
    ]
    x = SHUFFLED.x.to_numpy()
    matrix = pd.DataFrame(np.abs(x - x[:, None]), SHUFFLED.index, SHUFFLED.index)
    assert sc.Model(matrix, 2, metric="precomputed", ids="abcd").data.space().distance(0, 3) == 12
    assert MODEL.with_constraints(sc.MustLink("b", "c")).violations(SHUFFLED.home) == []
    assert sc.IncrementalClustering(MODEL, SHUFFLED.home).labels.tolist() == [0, 1, 1, 1]
    other = sc.Model(SHUFFLED[["x"]], 2, ids=SHUFFLED.index).solve()
    assert groups(MODEL.solve(sc.MinimizeMoves(other))) == [["a", "b"], ["c", "d"]]
    assert sc.IncrementalClustering(MODEL, other).labels.tolist() == [1, 1, 0, 0]


def test_new_and_changed_points():
    model = MODEL.with_constraints(sc.ClusterSize(at_most=99, weights=PEOPLE.load))
    live, new = (
        sc.IncrementalClustering(model, [0, 0, 1, 1]),
        pd.DataFrame({"x": [13, 2]}, ["f", "e"]),
    )
    live.add_points(new, ["e", "f"], weights=pd.Series({"f": 6, "e": 5}))
    live.update_points(["a", "b"], pd.Series({"b": 8, "a": 7}))
    assert live.labels.tolist() == [0, 0, 1, 1, 0, 1]
    assert live.model.constraints[0].weights == (7, 8, 1, 1, 5, 6)


def test_columns_of_two_types_keep_their_ids():
    big = 2**60
    frame = pd.DataFrame({"a": np.array([big + 1], np.uint64), "b": np.array([big + 2], np.int64)})
    model = sc.Model(3, 2, [sc.Links(must=frame)], ids=[big, big + 1, big + 2])
    assert model.solve().labels.tolist() == [0, 1, 1]


def test_weights_that_list_the_rows_in_another_order():
    from libpysal.weights import W

    chain = [0, 2, 4, 1, 3, 5]
    weights = W(nx.to_dict_of_lists(nx.path_graph(chain)), id_order=chain)
    model = sc.Model(6, 2, [sc.Connected(weights), sc.ClusterSize(3, 3)])
    assert model.solve().labels.tolist() == [0, 1, 0, 1, 0, 1]
