"""Feedback: labels stay valid, and the moves equal enumeration's minimum."""

import itertools
import json
import math
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

import satclust as sc
from examples.new_constraint import NoLoners
from tests import oracle
from tests.strategies import COUNTING, HARD, TWO_SAT, cases, constraint, soft


def moves(old, new):
    return sum(a != b for a, b in zip(old, new, strict=False))


def nearest_valid(x, n_clusters, constraints, old, budget=math.inf, outliers=0):
    """The labellings with the fewest moves, among those within the budget or nearest to it."""
    low, high = oracle.count_range(n_clusters, len(x))
    everything = itertools.product(range(-bool(outliers), min(high, len(x))), repeat=len(x))
    everything = (each for each in everything if each.count(-1) <= outliers)
    priced = [
        (oracle.penalty(constraints, x, e), e) for e in everything if len(set(e) - {-1}) >= low
    ]
    priced = [(price, labels) for price, labels in priced if price < math.inf]
    budget = max(budget, min((price for price, _ in priced), default=0)) * (1 + 2e-16) + 1e-9
    valid = [labels for price, labels in priced if price <= budget]
    fewest = min((moves(old, labels) for labels in valid), default=0)
    return [labels for labels in valid if moves(old, labels) == fewest]


@pytest.mark.filterwarnings("ignore:the labels broke")
@given(cases(), st.data())
def test_broken_labels_are_repaired_with_the_fewest_moves(case, data):
    most = min(oracle.count_range(case.n_clusters, len(case.x))[1], len(case.x))
    labels = [data.draw(st.integers(0, most - 1)) for _ in case.x]
    if expected := nearest_valid(*case[:3], labels):
        assert tuple(sc.IncrementalClustering(case.model(), labels).labels) in expected
    else:
        with pytest.raises(ValueError, match="cannot be made valid"):
            sc.IncrementalClustering(case.model(), labels)


@given(cases(counts=[2, 3, (1, 3)], softened=True), st.data())
def test_soft_weight_rises_only_if_it_must(case, data):
    result = case.model().solve()
    if result.labels is not None:
        one = constraint(len(case.x), case.model().counts[1], HARD)
        new = data.draw((one | soft(one)).filter(lambda c: c not in case.constraints))
        live = sc.IncrementalClustering(case.model(), result)
        constraints = [*case.constraints, new]
        expected = nearest_valid(
            case.x, case.n_clusters, constraints, result.labels, result.penalty
        )
        assert tuple(live.labels) in expected if live.add(new).accepted else not expected


def on_line(x, labels, *constraints, objective=None):
    model = sc.Model(x, len(set(labels)), constraints)
    return sc.IncrementalClustering(model, labels, objective)


def test_feedback_that_contradicts_a_chain_is_refused():
    chain = [sc.MustLink(0, 1), sc.MustLink(1, 2), sc.MustLink(3, 4)]
    live = on_line(5, [0, 0, 0, 1, 1], *chain)
    update = live.add(sc.CannotLink(0, 2))
    assert not update.accepted
    assert set(update.conflict.constraints) == {*chain[:2], sc.CannotLink(0, 2)}
    assert live.model.constraints == tuple(chain)


def test_retracting_feedback_restores_the_optimum():
    live = on_line([0, 1, 10, 12], [0, 0, 1, 1], objective=sc.MinimizeDiameter())
    added, removed = live.add(sc.CannotLink(0, 1)), live.remove(sc.CannotLink(1, 0))
    assert (added.before, added.after, removed.after) == (2, 11, 2)
    assert live.labels.tolist() == [0, 0, 1, 1]


def test_labels_survive_new_data():
    live = on_line([0, 1, 10, 11], [0, 0, 1, 1])
    assert live.add_points([12]).moved == []
    assert live.labels.tolist() == [0, 0, 1, 1, 1]


def test_a_fitted_metric_is_not_refitted_to_new_points():
    live = sc.IncrementalClustering(sc.Model([0, 1, 2], 2, metric="seuclidean"), [0, 0, 1])
    live.add_points([1000])
    assert live.model.data.space().distance(0, 2) == pytest.approx(2)


def test_repairing_the_start_says_so():
    with pytest.warns(UserWarning, match="moved 1"):
        live = on_line([0, 1, 10, 12], [0, 0, 1, 1], sc.CannotLink(0, 1))
    assert live.last_update.moved == [1]


def test_a_size_cap_moves_the_nearest_points_out():
    x = np.arange(200.0)
    live = on_line(x, (x >= 150).astype(int).tolist())
    update = live.add(sc.ClusterSize(at_most=110))
    assert update.proved
    assert update.moved == list(range(110, 150))


@pytest.mark.parametrize(
    ("old", "new", "labels"),
    [
        ([], sc.MustLink(2, 3), [0, 0, 1, 1, 1, 1]),  # both pure
        ([], sc.CannotLink(1, 2), [0, 0, 1, 1, 1, 1]),
        ([sc.MustLink(3, 4)], sc.MustLink(2, 3), [0, 0, 1, 1, 1, 1]),  # one pure
        ([sc.MustLink(0, 1)], sc.CannotLink(1, 2), [0, 0, 1, 1, 1, 1]),
        ([sc.MustLink(3, 4), sc.MustLink(1, 2)], sc.MustLink(2, 3), None),  # neither pure
        ([sc.MustLink(3, 4), sc.MustLink(0, 1)], sc.MustLink(0, 5), None),  # no improvement
    ],
)
def test_greedy_cases(old, new, labels):
    live = on_line([0, 1, 10, 11, 12, 13], [0, 0, 0, 1, 1, 1], *old)
    assert live.add(new, strategy="greedy").accepted == (labels is not None)
    assert live.labels.tolist() == (labels or [0, 0, 0, 1, 1, 1])


def test_greedy_moves_must_link_partners_together():
    live = on_line([0, 1, 10, 11, 12], [0, 0, 0, 0, 1], sc.MustLink(0, 1), sc.MustLink(2, 3))
    assert live.add(sc.CannotLink(1, 2), strategy="greedy").moved == [2, 3]


def test_purity_and_functions_break_ties():
    live = on_line(4, [0, 0, 0, 1], objective=sc.MaximizePurity(["a", "b", "a", "b"]))
    update = live.add(sc.CannotLink(0, 1))
    assert (update.moved, update.before, update.after) == ([1], 0.75, 1)
    live = on_line(4, [0, 0, 0, 1], objective=lambda labels: labels[1])
    assert live.add(sc.CannotLink(0, 1)).moved == [0]


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_error_midway_changes_nothing(error):
    def fragile(labels):
        if labels.tolist() != [0, 0, 1, 1]:
            raise error
        return 0

    live = on_line(4, [0, 0, 1, 1], objective=fragile)
    with pytest.raises(error):
        live.add(sc.CannotLink(0, 1))
    assert (live.labels.tolist(), live.model.constraints) == ([0, 0, 1, 1], ())


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array])
def test_precomputed_points_grow_save_and_undo(form, tmp_path):
    x = np.array([[0.0], [1], [10], [11], [12]])
    distances, ids = cdist(x, x), ["a", ("b", 1), 3, "é"]
    limit = sc.ClusterSize(at_most=9, weights=[1, 2, 3, 4])
    links = sc.Soft(sc.Links(must=[("a", ("b", 1))]), 0.5)
    model = sc.Model(form(distances[:4, :4]), 2, [limit, links], metric="precomputed", ids=ids)
    live = sc.IncrementalClustering(model, [0, 0, 1, 1])
    live.add_points(distances[4:], ids=["new"], weights=[2])
    live.save(tmp_path / "state")
    loaded = sc.IncrementalClustering.load(tmp_path / "state")
    assert (loaded.labels.tolist(), loaded.value) == ([0, 0, 1, 1, 1], 2)
    assert loaded.undo().after == 1
    assert (loaded.model.constraints, loaded.model.data.ids) == ((limit, links), tuple(ids))


def test_bad_files_get_clear_errors(tmp_path):
    path = tmp_path / "state.npz"
    on_line([0, 1, 10], [0, 0, 1]).save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for cut in (0, 10, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:cut])
        with pytest.raises(ValueError, match="cut off"):
            sc.IncrementalClustering.load(path)
    manifest = json.loads(arrays["manifest"].tobytes()) | {"version": 99}
    np.savez(path, **arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})
    with pytest.raises(ValueError, match="newer"):
        sc.IncrementalClustering.load(path)


def test_what_the_format_cannot_hold_is_refused_before_writing(tmp_path):
    path = tmp_path / "state"
    path.write_text("precious")
    with pytest.raises(ValueError, match="cannot save NoLoners"):
        on_line([0, 1, 10, 11], [0, 0, 1, 1], NoLoners(2)).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_a_function_of_the_labels_sees_the_cluster_numbers_as_they_are():
    wanted = np.array([1, 1, 0, 0, 0])
    live = on_line(
        5, [1, 1, 1, 0, 0], sc.MustLink(1, 2), objective=lambda got: (got != wanted).sum()
    )
    assert live.remove(sc.MustLink(1, 2)).after == 0


def test_with_any_number_of_clusters_feedback_keeps_them_few():
    model = sc.Model(np.arange(3_000) // 2 * 9, None, [sc.MaxDiameter(1)])
    live = sc.IncrementalClustering(model, np.arange(3_000) // 2)
    updates = [
        live.add(sc.CannotLink(0, 1)),
        live.remove(sc.CannotLink(0, 1)),
        live.add_points([-50]),
    ]
    assert [(len(u.moved), u.after, u.proved) for u in updates] == [
        (1, 1501, True),
        (1, 1500, True),
        (0, 1501, True),
    ]


def test_equal_sizes_need_a_swap():
    live = on_line(np.arange(1_000), [0] * 500 + [1] * 500, sc.ClusterSize(500, 500))
    update = live.add(sc.CannotLink(0, 499))
    assert (update.moved, update.proved) == ([499, 500], True)


@pytest.mark.parametrize("n_clusters", [None, (2, 8), (2, None)])
def test_a_range_of_clusters_keeps_those_that_there_are(n_clusters, tmp_path):
    groups = np.arange(12) // 3
    live = sc.IncrementalClustering(sc.Model(groups * 50 + np.arange(12), n_clusters), groups)
    for link in sc.MustLink(0, 1), sc.CannotLink(0, 1, 2, 3, 4):
        live.add(link)
        live.save(tmp_path / "state")
        live = sc.IncrementalClustering.load(tmp_path / "state")
        live.remove(link)
        assert np.array_equal(live.labels[:, None] == live.labels, groups[:, None] == groups)


class PrefersApart(sc.Constraint):
    def violations(self, data, labels):
        return []

    def encode(self, enc):
        enc.prefer(sc.CannotLink(0, 1), 1)


@pytest.mark.parametrize("opinion", [sc.Soft(sc.CannotLink(0, 1)), PrefersApart()])
def test_the_same_opinion_twice_weighs_twice(opinion):
    live = on_line([0, 1, 10, 12], [0, 0, 1, 1], sc.Soft(sc.MustLink(0, 1), 1.5))
    for _ in range(3):
        live.add(opinion)
    assert len(live.model.constraints) == 4
    assert live.labels[0] != live.labels[1]


@given(cases(counts=[2, (1, 2)], outliers=True) | cases(counts=[2, 3], logic=True), st.data())
def test_counting_logic_and_outliers_take_the_fewest_moves_and_are_saved(case, data):
    if not oracle.feasible(*case):
        return
    model, kinds = case.model(), [*COUNTING, *TWO_SAT]
    live = sc.IncrementalClustering(model, model.solve(sc.MinimizeDiameter()))
    old, new = live.labels.tolist(), data.draw(constraint(len(case.x), model.counts[1], kinds))
    expected = nearest_valid(
        case.x, case.n_clusters, [*case.constraints, new], old, outliers=case.outliers
    )
    update = live.add(new)
    assert update.accepted == bool(expected)
    assert not expected or (tuple(live.labels) in expected and update.proved)
    if "Implies" not in repr(case) and "NoLoners" not in repr(case):
        with tempfile.TemporaryDirectory() as folder:
            live.save(Path(folder, "state"))
            again = sc.IncrementalClustering.load(Path(folder, "state"))
        assert (again.model.constraints, again.model.outliers) == (
            live.model.constraints,
            case.outliers,
        )
        assert again.labels.tolist() == live.labels.tolist()


def test_new_points_bring_their_values():
    rules = [
        sc.OnePer(["a", "b", "a"]),
        sc.Quota([True, False, True], at_most=1),
        sc.Quota([0, 1], at_most=2),
    ]
    live = sc.IncrementalClustering(sc.Model([0, 1, 10], 2, rules), [0, 0, 1])
    with pytest.raises(sc.InputError, match="pass values="):
        live.add_points([2])
    live.add_points([2], values={rules[0]: ["b"], rules[1]: [False]})
    assert live.labels.tolist() == [0, 0, 1, 1]


def test_a_separation_with_outliers():
    live = sc.IncrementalClustering(sc.Model([3, 7, 4, 0, 6], 2, outliers=1), [1, 0, 0, -1, 1])
    update = live.add(sc.MinSeparation(2))
    assert (len(update.moved), update.proved) == (2, True)
    assert live.model.violations(live.labels) == []


def test_a_size_limit_in_feedback_ends_the_preference_for_even_sizes():
    live = sc.IncrementalClustering(sc.Model([0, 0, 0, 1], 2), [0, 0, 1, 1], sc.MaximizeDiversity())
    update = live.add(sc.ClusterSize(1), strategy="optimal")
    assert (update.after, update.proved) == (2, True)


def test_given_labels_are_taken_only_if_they_are_valid():
    live = sc.IncrementalClustering(sc.Model([0, 1, 10, 12], 2, [sc.MustLink(0, 1)]), [0, 0, 1, 1])
    assert not live.relabel([0, 1, 1, 1]).accepted
    assert (live.relabel([0, 0, 0, 1]).moved, live.value) == ([2], pytest.approx(182 / 3))
    assert live.relabel([0, 1, 1, 1], [sc.CannotLink(0, 1)]).accepted
    assert live.model.constraints == (sc.CannotLink(0, 1),)
    live.undo()
    seen = []
    assert (live.improve(progress=seen.append).moved, live.value) == ([2], 2.5)
    assert seen[-1].value == 2.5
