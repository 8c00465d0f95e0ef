from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import satclust as sc
from satclust.plots.canvas import render

POINTS = np.array([[0, 0], [1, 0], [0, 2], [6, 0], [9, 0]])
LABELS = [0, 0, 0, 1, 1]


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn(ax):
    """The places of each thing in the legend."""
    lines = {line.get_label(): line.get_xydata() for line in ax.lines}
    marks = {each.get_label(): np.array(each.get_offsets()) for each in ax.collections}
    return {name: xy[~np.isnan(xy[:, 0])].tolist() for name, xy in (lines | marks).items()}


def test_clusters_show_links_and_the_widest_pair(ax):
    model = sc.Model(POINTS, 2, [sc.MustLink(0, 1), sc.Soft(sc.CannotLink(2, 3))])
    assert drawn(sc.plots.clusters(model, LABELS, ax=ax)) == {
        "cluster 0 (3)": [[0, 0], [1, 0], [0, 2]],
        "cluster 1 (2)": [[6, 0], [9, 0]],
        "must-link": [[0, 0], [1, 0]],
        "cannot-link": [[0, 2], [6, 0]],
        "diameter 3": [[6, 0], [9, 0]],
    }


def test_the_diameter_is_that_of_the_objective(ax):
    model = sc.Model(POINTS, 1)
    result = model.solve(sc.MinimizeDiameter(dims=1))
    assert "diameter 2" in drawn(sc.plots.clusters(model, result, ax=ax))


def test_a_projection_keeps_the_distances_of_flat_data(ax):
    model = sc.Model(np.column_stack([POINTS, np.ones(5)])[:, ::-1], 2)
    first, second = drawn(sc.plots.clusters(model, LABELS, ax=ax))["diameter 3"]
    assert np.linalg.norm(np.subtract(first, second)) == pytest.approx(3)


@pytest.mark.parametrize(
    ("data", "metric"),
    [
        (POINTS[:, 0], "euclidean"),
        (POINTS, "haversine"),
        (np.zeros((5, 3)), "euclidean"),
        (np.zeros((5, 5)), "precomputed"),
        (np.where(np.eye(5), 0, np.inf), "precomputed"),
    ],
)
def test_every_kind_of_data_has_a_place_for_each_point(ax, data, metric):
    shown = drawn(sc.plots.clusters(sc.Model(data, 2, metric=metric), LABELS, ax=ax))
    assert (len(shown["cluster 0 (3)"]), len(shown["cluster 1 (2)"])) == (3, 2)


def test_a_sample_says_that_it_is_one(ax):
    model = sc.Model(np.random.default_rng(0).random((30_000, 2)), 1)
    sc.plots.clusters(model, np.zeros(30_000), ax=ax)
    assert "20,000 of 30,000 points shown" in ax.get_xlabel()


def test_a_conflict_shows_only_its_own_points(ax):
    links = [sc.MustLink(0, 1), sc.MustLink(1, 2), sc.CannotLink(0, 2), sc.CannotLink(3, 4)]
    model = sc.Model(POINTS, 2, links)
    result = model.solve()
    shown = drawn(sc.plots.conflict(model, result, ax=ax))
    assert shown["in the conflict"] == POINTS[:3].tolist()
    assert sorted(shown["must be apart"]) == [[0, 0], [0, 2]]
    with pytest.raises(sc.InputError, match="no clusters"):
        sc.plots.clusters(model, result)


def test_the_graph_merges_must_links_and_leaves_out_free_points(ax):
    model = sc.Model(5, 2, [sc.MustLink(0, 1), sc.CannotLink(1, 3)], ids=range(5))
    shown = drawn(sc.plots.constraint_graph(model, LABELS, ax=ax))
    assert sorted(text.get_text() for text in ax.texts) == ["0, 1", "3"]
    assert sorted(shown["cannot-link"]) == sorted(shown["cluster 0"] + shown["cluster 1"])


def test_the_front_is_a_staircase(ax):
    sc.plots.pareto_front(sc.Model([0, 3, 5, 7, 8], 2).pareto_front(), ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[3, 2], [5, 3]]


def test_moves_ring_the_points_that_moved(ax):
    live = sc.IncrementalClustering(sc.Model(POINTS, 2), LABELS)
    assert drawn(sc.plots.moves(live, live.add(sc.MustLink(2, 3)), ax=ax))["moved"] == [[6, 0]]


def test_users_text_is_not_mathematics_or_markup():
    names = [r"$\oops{$", "<b>東京</b>"]
    model = sc.Model(pd.DataFrame({"$x^$": [0, 1], "a\x01b": [0, 1]}), 1, ids=names)
    svg = ElementTree.fromstring(render("svg", sc.plots.clusters, model, [0, 0]))
    assert {*names, "$x^$", "a b"} <= set(svg.itertext())
