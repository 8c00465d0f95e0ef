"""Connected clusters, against enumeration on small graphs and on real maps."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import satclust as sc
from satclust.graph.carving import Carving
from tests import oracle
from tests.engine.test_enumeration import EXACT, assert_optimal, solve_and_compare
from tests.objectives.test_sums import by_bounds_alone, compare, simple  # noqa: F401
from tests.strategies import cases, constraint

KINDS = "connected", "size", "must", "cannot", "in", "diameter", "quota"


@st.composite
def regions(draw, **options):
    case = draw(cases(KINDS, **options))
    connected = draw(constraint(len(case.x), 2, ["connected"]))
    return case._replace(constraints=[connected, *case.constraints[-2:]])


SOME = regions() | regions(outliers=True, counts=[2, (1, 3)])


@given(SOME | cases(KINDS[:2], logic=True) | cases(KINDS[:2], softened=True), EXACT)
def test_hard_negated_and_soft(case, objective):
    assert_optimal(case, objective)


@given(case=SOME, data=st.data())
def test_annealing_and_its_bounds(as_if_large, by_bounds_alone, case, data):  # noqa: F811
    solve_and_compare(case, sc.MinimizeInertia(n_init=1))
    cut = sc.MinimizeCut(case.constraints[0].graph)
    compare(case, data.draw(st.just(cut) | simple(case)), proved=False)


@pytest.mark.parametrize("edges", [[(0, 2), (2, 3), (3, 1), (1, 4)], [(0, 1), (1, 2), (2, 0)], []])
def test_the_clauses_and_their_negation(edges):
    sc.testing.check_constraint(sc.Connected(edges), 5, outliers=1)


@pytest.mark.parametrize("seed", range(25))
def test_carving_finds_the_least_cut(seed):
    rng, k = np.random.default_rng(seed), 2 + seed % 3
    edges = [pair for pair in itertools.combinations(range(7), 2) if rng.random() < 0.45]
    weights, lengths = rng.integers(6, size=7), rng.integers(4, size=len(edges))
    low, high = weights.sum() / k * np.array([0.6, 1.4])
    cuts = [
        sum(length for length, (a, b) in zip(lengths, edges, strict=True) if labels[a] != labels[b])
        for labels in itertools.product([0], *[range(k)] * 6)
        if len(parts := oracle.clusters(labels)) == k
        and all(low <= weights[p].sum() <= high and oracle.in_one_piece(p, edges) for p in parts)
    ]
    search = Carving.of(np.array(edges), lengths, weights, low, high)
    search.steps = 1e9
    assert (search.plan(k) is None) == (not cuts)
    if cuts:
        assert not min(cuts) or search.plan(k, min(cuts) - 1) is None
        assert search.plan(k, min(cuts))[1] == min(cuts)


def test_near_but_across_the_river():
    model = sc.Model(
        [0, 1, 2, 3], 2, [sc.Connected([(0, 2), (2, 3), (3, 1)]), sc.ClusterSize(2, 2)]
    )
    assert model.solve(sc.MinimizeInertia()).labels.tolist() == [0, 1, 0, 1]


def test_islands_are_named():
    graph = nx.Graph([("a", "b"), ("b", "c"), ("c", "d")])
    graph.add_nodes_from(["Skye", "Mull"])
    model = sc.Model(6, 2, [sc.Connected(graph)], ids=graph)
    assert "Cut off from the largest: 'Skye' and 'Mull'" in str(model.solve())
    assert model.replace(outliers=1).solve().n_outliers == 1
    sized = model.replace(n_clusters=3).with_constraints(sc.ClusterSize(at_least=2))
    assert "'Skye' is an island of size 1" in str(sized.solve())


@pytest.mark.parametrize(
    ("x", "metric", "expected"),
    [
        ([3, 0, 2, 1], None, {(1, 3), (2, 3), (0, 2)}),
        ([[0, 0], [2, 2], [1, 1], [1, 1]], None, {(0, 2), (1, 2), (2, 3), (0, 3), (1, 3)}),
        ([[0, 0], [9, 0], [4, 1], [4, -1]], None, {(0, 2), (0, 3), (1, 2), (1, 3), (2, 3)}),
        (
            [[0, 175], [0, -175], [1, 180], [-1, 180]],
            "haversine",
            {(0, 2), (0, 3), (1, 2), (1, 3), (2, 3)},
        ),
    ],
)
def test_default_neighbours(x, metric, expected):
    assert set(map(tuple, sc.Connected().edges(sc.Data(x, metric)).tolist())) == expected


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "haversine"])
def test_default_neighbours_leave_no_island(metric):
    x = np.random.default_rng(0).uniform(-90, 90, (60, 2 if metric == "haversine" else 5))
    x[:30] = x[:30] / 100
    assert nx.is_connected(graph := nx.Graph(sc.Connected().edges(sc.Data(x, metric)).tolist()))
    assert len(graph) == 60


def test_labels_go_back_onto_a_graph_and_a_frame():
    graph = nx.relabel_nodes(nx.barbell_graph(3, 0), dict(enumerate("abcdef")))
    result = sc.Model(graph, 2, [sc.Connected()]).solve(sc.MinimizeCut(graph))
    assert dict(result.onto(graph).nodes(data="cluster")) == dict(
        zip("abcdef", [0, 0, 0, 1, 1, 1], strict=True)
    )
    assert result.onto(pd.DataFrame(index=list("fa")), "side").side.tolist() == [1, 0]
    assert "cluster" not in graph.nodes["a"]


@pytest.mark.parametrize(("name", "cut"), [("ME", 16), ("WV", 23), ("NH", None)])
def test_counties(data_dir, name, cut):
    folder = data_dir / "regions"
    state = pd.read_csv(folder / "best.csv", index_col="name").loc[f"{name}-county"]
    people = pd.read_csv(folder / f"{name}-county.nodes.csv").population
    edges = pd.read_csv(folder / f"{name}-county.edges.csv")
    rules = [sc.Connected(edges), sc.ClusterSize(state.lower, state.upper, weights=people)]
    result = sc.Model(len(people), int(state.k), rules).solve(sc.MinimizeCut(edges))
    assert result.value == result.bound == cut
    assert cut or "each connected set around" in str(result)


def test_a_large_grid_with_links_and_two_balances():
    x, rng = np.argwhere(np.ones((60, 60))), np.random.default_rng(0)
    sizes = [
        sc.ClusterSize(0.97 * w.sum() / 6, 1.03 * w.sum() / 6, weights=w)
        for w in rng.random((2, 3_600))
    ]
    links = [sc.MustLink(0, 610), sc.CannotLink(1_830, 1_831)]
    model = sc.Model(x, 6, [sc.Connected(), *sizes, *links])
    result = model.solve(sc.MinimizeInertia(1))
    assert model.violations(result.labels) == []
    assert result.value < 1.4 * model.replace(constraints=[]).solve(sc.MinimizeInertia(1)).value


def test_territories_stay_near_their_depots_under_two_balances(monkeypatch):
    """Annealing alone leaves the travel at 1.33 times the bound."""
    monkeypatch.setattr("satclust.methods.base.rising_levels", lambda first: [first])
    x, rng = np.argwhere(np.ones((60, 60))), np.random.default_rng(7)
    town = np.exp(-((x / 60 - 0.3) ** 2).sum(axis=1) / 0.08)
    people = (1 + 20 * town * rng.random(3_600)).astype(int)
    sizes = [
        sc.ClusterSize(0.97 * w.sum() / 10, 1.03 * w.sum() / 10, weights=w)
        for w in (np.ones(3_600, dtype=int), people)
    ]
    travel = np.linalg.norm(x[:, None] - 60 * rng.random((10, 2)), axis=2)
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(60, 60))
    model = sc.Model(x, 10, [sc.Connected(grid), *sizes])
    result = model.solve(sc.MinimizeCost(travel))
    assert model.violations(result.labels) == []
    assert result.value < 1.25 * result.bound


def test_feedback_keeps_regions_whole(tmp_path):
    model = sc.Model([0, 1, 2, 3, 4], 2, [sc.Connected(nx.path_graph(5))])
    live = sc.IncrementalClustering(model, [0, 0, 0, 0, 1])
    assert live.add(sc.MustLink(2, 4)).moved == [2, 3]
    live.save(tmp_path / "state")
    live = sc.IncrementalClustering.load(tmp_path / "state")
    with pytest.raises(sc.InputError, match="pass edges="):
        live.add_points([5])
    live.add_points([5], edges=[(5, 0)])
    assert live.labels.tolist() == [0, 0, 1, 1, 1, 0]
    assert not live.remove_points([3]).accepted


@pytest.mark.parametrize("change", [sc.CannotLink(65, 66), sc.InCluster(65, 1)])
def test_a_point_deep_in_a_region_leaves_by_a_corridor(change):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(20, 20))
    model = sc.Model(400, 2, [sc.Connected(grid), sc.ClusterSize(190, 210)])
    live = sc.IncrementalClustering(model, np.arange(400) // 200)
    assert 7 <= len(live.add(change).moved) <= 10


def test_no_neighbours_across_a_bay():
    """Towns round three sides of a bay, and an island in it."""
    rng = np.random.default_rng(0)
    grid = np.array([(x, y) for x in range(20) for y in range(20) if not (4 < x < 15 and y > 4)])
    x = np.vstack([grid, [(9.5, 11)]])
    x = x + rng.normal(scale=0.05, size=x.shape)
    model = sc.Model(x, 2, [rule := sc.Connected()])
    edges = rule.edges(model.data)
    long = edges[np.linalg.norm(x[edges[:, 0]] - x[edges[:, 1]], axis=1) > 4.5]
    assert len(long) == 1 and long.max() >= len(grid)
    assert "nothing else joins them: {} to {}".format(*rule.bridges(model.data)[0]) in str(
        model.solve()
    )
    assert len(sc.Connected(long_edges=True).edges(model.data)) > len(edges) + 20


def test_inertia_on_a_small_map_ends_with_no_time_limit_and_no_sat():
    x = np.random.default_rng(0).normal(size=(60, 2))
    result = sc.Model(x, 4, [sc.Connected()]).solve(sc.MinimizeInertia(), time_limit=None)
    assert result.value <= 1.001 * sc.Model(x, 4).solve(sc.MinimizeInertia()).value
    assert result.stats.sat_calls == 0
