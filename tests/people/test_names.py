"""Named clusters and barred choices, against enumeration of all labellings."""

import itertools
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import satclust as sc
from benchmarks import people
from tests.conftest import without

NAMES = ["Art", "Bees", "Chess", "Drama", "Eco"]


def drawn(seed):
    """A few points that open some of more clusters, with the value of each valid labelling."""
    q = np.random.default_rng(seed)
    n, k, spare = q.integers(3, 6), q.integers(3, 6), int(q.random() < 0.3)
    least, most = sorted(q.integers(1, 4, 2).tolist())
    costs = np.where(
        q.random((n, k)) < 0.25, q.choice([np.inf, np.nan]), q.integers(9, size=(n, k))
    )
    places, rents, names = q.integers(1, 4, k), q.integers(4, size=k), NAMES[:k]
    order = q.permutation(k)
    rules = [sc.count() <= pd.Series(places, names).iloc[order], sc.CannotLink(0, 1)]
    model = sc.Model(n, (least, most), rules, outliers=spare, cluster_names=names)
    frame = pd.DataFrame(costs, columns=names).iloc[:, order]
    rent = sc.Minimize((dict(zip(names, rents, strict=True)) * (sc.count() >= 1)).sum())
    cost = sc.MinimizeCost(frame) if seed % 2 else sc.Minimize(sc.chosen(frame).sum())
    values = {}
    for labels in itertools.product(range(-spare, k), repeat=n):
        sizes = np.array([labels.count(c) for c in range(k)])
        value = sum(costs[row, c] for row, c in enumerate(labels) if c >= 0) + rents @ (sizes > 0)
        counted = least <= np.count_nonzero(sizes) <= most and labels.count(-1) <= spare
        apart = labels[0] != labels[1] or labels[0] < 0
        if counted and apart and (sizes <= places).all() and np.isfinite(value):
            values[labels] = value
    return model, cost + rent, values


@pytest.mark.parametrize("way", ["auto", "no enumeration", "cp-sat", "minisat22"])
def test_any_few_of_the_named_clusters_open_and_bars_hold(way, monkeypatch):
    if way == "no enumeration":
        without(monkeypatch, "AllLabellings")
    for seed in range(10):
        model, objective, values = drawn(seed)
        result = model.solve(objective, backend="auto" if " " in way else way)
        if values:
            assert result.status is sc.Status.OPTIMAL
            assert result.value == values[tuple(result.labels)] == min(values.values())
        else:
            assert result.status is sc.Status.INFEASIBLE
        assert way != "auto" or sc.verify(model, result).ok


def test_solutions_and_cnf_range_over_all_the_names():
    model = sc.Model(2, 1, [sc.NotInCluster(0, "Art")], cluster_names=NAMES)
    assert sorted(each.tolist() for each in model.solutions()) == [[c, c] for c in range(1, 5)]
    assert not model.entails(sc.InCluster(1, "Bees")) and model.entails(sc.NotInCluster(1, "Art"))
    assert model.with_constraints(sc.InCluster(1, "Eco")).cross_check().agree


@pytest.mark.parametrize(
    "rule",
    [
        lambda c: sc.InCluster(0, c),
        lambda c: sc.NotInCluster(0, c),
        lambda c: sc.ClusterSize(2, cluster=c),
        lambda c: sc.Quota([0, 1], 2, cluster=c),
        lambda c: sc.Quota([0, 1, 2], 2, or_none=True, cluster=c),
        lambda c: sc.Distinct(list("abab"), 2, cluster=c),
        lambda c: sc.MaxDiameter(1, cluster=c),
        lambda c: sc.count()[c] == 1,
        lambda c: ~(sc.count() >= 2)[c],
        lambda c: sc.MaxMoves([c, c, -1, c], 1),
    ],
)
def test_a_name_stands_wherever_a_number_does(rule):
    named, numbered = (
        sc.Model([0, 1, 5, 9], 2, [rule(c)], cluster_names=NAMES[:3]) for c in ("Bees", 1)
    )
    found, expected = (sorted(map(tuple, model.solutions())) for model in (named, numbered))
    assert found == expected and 0 < len(found) < 42
    for labels in itertools.product(range(3), repeat=4):
        assert (labels in found) == (not named.violations([NAMES[c] for c in labels]))


def test_names_show_in_messages_frames_graphs_and_saved_states(tmp_path):
    rules = [sc.InCluster("Ann", "Chess"), sc.CannotLink("Ann", "Bo"), sc.count() <= 1]
    model = sc.Model(3, 2, rules, ids=["Ann", "Bo", "Cy"], outliers=1, cluster_names=NAMES)
    assert "'Ann' and 'Bo' are both in 'Chess'" in str(model.violations([2, 2, 0])[0])
    result = model.solve(sc.MinimizeMoves(["Chess", "Eco", None]))
    assert result.labels.tolist() == [2, 4, -1]
    frame = result.onto(pd.DataFrame(index=["Bo", "Ann", "Cy"]))
    assert frame.cluster[:2].tolist() == ["Eco", "Chess"] and pd.isna(frame.cluster["Cy"])
    assert result.onto(nx.Graph([("Ann", "Bo")])).nodes["Bo"]["cluster"] == "Eco"
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    live = sc.IncrementalClustering(model, frame.cluster)
    assert live.add(sc.InCluster("Bo", "Art")).moved == ["Bo"]
    live.save(tmp_path / "state")
    loaded = sc.IncrementalClustering.load(tmp_path / "state")
    assert loaded.model.cluster_names == tuple(NAMES) and loaded.labels.tolist() == [2, 0, -1]
    assert model.replace(n_clusters=3).cluster_names == tuple(NAMES)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sc.Model(4, 2, cluster_names=["a", "a"]), "2 clusters are named 'a'"),
        (lambda: sc.Model(4, 2, cluster_names=[1, 2]), "must be text"),
        (lambda: sc.Model(4, 2, cluster_names="ab"), "a list"),
        (lambda: sc.Model(4, 3, cluster_names=["a", "b"]), "more than the 2 named"),
        (lambda: sc.Model(4, 2, [sc.InCluster(0, "Art")]), "no cluster_names"),
        (lambda: sc.Model(4, 2, [sc.count() <= {"a": 1, "b": 3}]), "no cluster_names"),
        (lambda: sc.Model(4, 2, [sc.InCluster(0, "chess")], cluster_names=NAMES), "mean 'Chess'"),
        (lambda: sc.Model(4, 2, [sc.count() <= [2, 2]], cluster_names=NAMES), "but 5 are named"),
        (
            lambda: sc.Model(4, 2, [sc.count() <= {"a": 2, "B": 2}], cluster_names=["a", "b"]),
            r"lacks \('B'\), and lacks some of the model's clusters \('b'\)",
        ),
        (lambda: sc.Model(2, 2, cluster_names=NAMES).violations(["Art", "Zoo"]), "'Zoo'"),
    ],
)
def test_bad_names_are_refused(make, message):
    with pytest.raises(sc.InputError, match=message):
        make()


def test_a_bar_is_cited_and_kept_as_a_not_in_cluster():
    costs = sc.MinimizeCost([[1, np.inf], [1, np.nan], [5, 1]])
    model = sc.Model(3, 2, [sc.CannotLink(0, 1)], cluster_names=["a", "b"])
    cited = model.solve(costs).conflict.constraints
    assert set(cited) == {sc.CannotLink(0, 1), sc.NotInCluster(0, "b"), sc.NotInCluster(1, "b")}
    assert [x.dropped for x in model.repairs(costs) if x.kind == "drop"] == [(sc.CannotLink(0, 1),)]
    live = sc.IncrementalClustering(sc.Model(3, 2), [0, 0, 1], costs)
    assert not live.add(sc.CannotLink(0, 1)).accepted
    plain = sc.IncrementalClustering(sc.Model(3, 2), [0, 0, 1])
    assert plain.add(sc.chosen([[np.nan, 0], [0, 0], [0, 0]]) <= 9).moved == [0]
    ruled = sc.Model(3, 2, [sc.chosen(costs.costs) <= 9])
    assert [each.constraint for each in ruled.violations([1, 0, 0])] == [sc.NotInCluster(0, 1)]


def test_a_barred_cell_has_no_rank_and_a_nullable_blank_is_one():
    ranks = pd.DataFrame({"a": [1, 1], "b": [None, 2]}, dtype="Int64")
    rank, model = sc.chosen(ranks, name="rank"), sc.Model(2, None, cluster_names=["a", "b"])
    for objective in sc.Minimize(rank.sum()), sc.MinimizeCost(ranks):
        assert model.point_table([1, 1], objective).iloc[:, 1].isna().tolist() == [True, False]
        assert objective.evaluate(model.data, np.array([1, 1])) == np.inf
    assert model.why_not(rank <= 2, [1, 1]).moved == [0]
    assert not model.entails(rank <= 2)
    refusal = model.why_not(sc.InCluster(0, "b"), [0, 0], sc.MinimizeCost(ranks))
    assert "the table has no number, as for 0 and 'b'" in str(refusal)


def test_too_many_who_want_the_same_projects_are_told_in_a_sentence():
    ranks, limits = people.projects(400, 40)
    ranks.iloc[:60, 2:], ranks.iloc[:60, :2] = np.nan, [1, 2]
    model, objective = people.allotment(ranks, limits)
    conflict = model.solve(objective).conflict
    room = int(limits.most.iloc[:2].sum())
    assert "can go only to 'Project 0' and 'Project 1'" in str(conflict)
    assert f"there is room for {room}." in str(conflict) and len(str(conflict).splitlines()) < 8
    cited = model.replace(constraints=conflict.constraints)
    assert cited.solve(time_limit=0.5).status is sc.Status.INFEASIBLE


def test_the_worst_rank_and_then_the_sum_are_proved():
    from scipy.optimize import linear_sum_assignment

    ranks, limits = people.projects(300, 20)
    model, objective = people.allotment(ranks, limits.assign(least=0))
    seats = ranks.fillna(1e6).to_numpy()[:, np.repeat(range(20), limits.most.astype(int))]
    for worst in range(1, 6):
        limited = np.where(seats <= worst, seats, 1e6)
        if (total := limited[linear_sum_assignment(limited)].sum()) < 1e6:
            break
    result = model.solve(objective)
    assert (result.status, result.values) == (sc.Status.OPTIMAL, (worst, total))
