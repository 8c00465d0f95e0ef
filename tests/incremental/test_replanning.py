"""Points that come, go and change, and objectives that count the moves."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import satclust as sc
from tests import oracle
from tests.strategies import COUNTING, TWO_SAT, cases


def reloaded(live, path):
    live.save(path / "state")
    return sc.IncrementalClustering.load(path / "state")


@pytest.mark.parametrize(
    ("moves", "expected"), [(0, [0, 0, 0, 1, 1, 1, 2, 2, 2]), (2, [0, 0, 1, 1, 1, 2, 2, 2, 0])]
)
def test_a_newcomer_in_a_full_cluster(moves, expected):
    x, old, sizes = (
        [0, 1, 2, 10, 11, 12, 100, 101],
        [0, 0, 0, 1, 1, 1, 2, 2],
        sc.ClusterSize(at_most=3),
    )
    live = sc.IncrementalClustering(sc.Model(x, 3, [sizes]), old)
    assert len(live.add_points([1.5], moves=moves).moved) == moves
    assert live.labels.tolist() == expected
    limited = sc.Model([*x, 1.5], 3, [sizes, sc.MaxMoves([*old, -1], moves)])
    assert limited.solve(sc.MinimizeInertia()).labels.tolist() == expected


@given(cases((*TWO_SAT, *COUNTING), counts=((1, 2), (1, 3)), softened=True), st.data())
def test_removing_points_moves_the_fewest_and_is_undone(tmp_path_factory, case, data):
    result = case.model().solve()
    if result.labels is None:
        return
    live = sc.IncrementalClustering(case.model(), result)
    gone = data.draw(
        st.lists(st.integers(0, len(case.x) - 1), min_size=1, max_size=len(case.x) - 3)
    )
    x, old = np.delete(case.x, gone, axis=0).tolist(), np.delete(result.labels, gone)
    if live.remove_points(gone).accepted:
        assert oracle.penalty(live.model.constraints, x, tuple(live.labels)) < np.inf
        if oracle.penalty(live.model.constraints, x, tuple(old)) <= result.penalty:
            assert live.labels.tolist() == old.tolist()
        live = reloaded(live, tmp_path_factory.mktemp("state"))
        live.undo()
    assert live.labels.tolist() == result.labels.tolist()
    assert live.model.constraints == case.model().constraints


def test_a_removed_point_takes_its_links_along():
    links = [sc.CannotLink("a", "b", "c"), sc.Soft(sc.Links([("a", "d"), ("b", "d")]), [1, 2])]
    live = sc.IncrementalClustering(sc.Model([0, 1, 2, 3], 3, links, ids="abcd"), [0, 1, 2, 1])
    live.remove_points("a")
    assert live.model.constraints == (sc.CannotLink("b", "c"), sc.Soft(sc.Links([("b", "d")]), [2]))
    assert live.model.data.ids == ("b", "c", "d")


def test_new_weights_for_old_points():
    sizes = sc.ClusterSize(at_most=3, weights=[1, 1, 1, 1])
    live = sc.IncrementalClustering(sc.Model([0, 1, 10, 12], 2, [sizes]), [0, 0, 1, 1])
    assert live.update_points([0], [3]).moved == [1]
    assert not live.update_points([1], [2]).accepted
    live.undo()
    assert live.model.constraints == (sizes,)


PATH = nx.path_graph(5)
GOALS = [
    sc.MinimizeCut(PATH) + 0.5 * sc.MinimizeMoves([0, 0, 1, 1, -1], weights=[1, 2, 3, 4, 5]),
    sc.Lexicographic(
        sc.MinimizeCost(np.eye(5, 2)), sc.MinimizeMedoidDistance(weights=[1, 1, 2, 1, 1])
    ),
    sc.MinimizeDisagreement([(0, 1), (1, 4), (2, 3)], [1, -2, 3], unlisted=-0.5),
]


@pytest.mark.parametrize("objective", GOALS, ids=repr)
def test_objectives_follow_a_removal_and_are_saved(objective, tmp_path):
    x = [[0], [1], [10], [12], [13]]
    live = sc.IncrementalClustering(sc.Model(x, 2), [0, 0, 1, 1, 1], objective)
    live.remove_points([1], moves=1)
    live = reloaded(live, tmp_path)
    assert live.value == pytest.approx(
        oracle.value(live.objective, x[:1] + x[2:], tuple(live.labels))
    )
    live.undo()
    assert live.objective == objective


LINKED, PARTED = sc.MustLink(0, 1), sc.CannotLink(1, 2)


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        (sc.MustLink(0, 4) | LINKED, LINKED),
        (~sc.MustLink(0, 1, 4), None),
        (sc.CannotLink(0, 4) | LINKED, None),
        (sc.MustLink(0, 4).implies(LINKED), None),
        (LINKED.implies(sc.InCluster(4, 0)), ~LINKED),
        (sc.AtLeast(2, sc.CannotLink(3, 4), LINKED, PARTED), sc.AtLeast(1, LINKED, PARTED)),
        (sc.AtMost(1, sc.MustLink(3, 4), LINKED, PARTED), sc.AtMost(1, LINKED, PARTED)),
        (sc.Soft(sc.Links([(0, 4)]) | PARTED, 2), sc.Soft(PARTED, 2)),
        (sc.Quota([4], 1, cluster=0) | sc.MustLink(3, 4), None),
        (sc.MustLink(0, 1, 4), LINKED),
        (sc.MustLink(0, 4) & PARTED, sc.AllOf(PARTED)),
    ],
    ids=repr,
)
def test_a_point_leaves_a_rule(rule, left):
    model = sc.Model(5, 2, [rule, sc.ClusterSize(at_most=4)])
    update = (live := sc.IncrementalClustering(model, model.solve())).remove_points([4])
    assert list(live.model.constraints[:-1]) == ([] if left is None else [left])
    assert (update.dropped, update.changed) == (
        ([rule], []) if left is None else ([], [(rule, left)])
    )
    assert repr(rule) in str(update)


@pytest.mark.parametrize(
    "move", [sc.InCluster(0, 1), sc.NotInCluster(0, 0), sc.InCluster(0, 1) & sc.MustLink(3, 4)]
)
def test_a_move_is_no_renaming_now_or_later(move):
    model = sc.Model([0, 1, 2, 10, 11, 12], 2)
    live = sc.IncrementalClustering(model, [0, 0, 0, 1, 1, 1], sc.MinimizeDiameter())
    for change in move, sc.MustLink(1, 2):
        live.add(change, strategy="optimal")
        assert live.labels.tolist()[:4] == [1, 0, 0, 1]


@pytest.mark.parametrize("rule", [~sc.OnePer(list("abcda")), ~sc.Distinct(list("aaaab"), None, 1)])
def test_a_rule_on_values_that_a_removal_settles_is_dropped(rule):
    live = sc.IncrementalClustering(sc.Model(range(5), 2, [rule]), [0, 1, 1, 1, 0])
    assert live.remove_points([4]).dropped == [rule]
