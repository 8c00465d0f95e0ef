"""Tables, `why_not`, and the sentences of conflicts."""

import itertools

import numpy as np
import pandas as pd
import pytest

import satclust as sc
from tests.grammar import Grammar, Job

PUPILS = pd.DataFrame(
    {"sex": list("FFFMMM"), "score": [90, 60, np.nan, 80, 50, 70]},
    ["Ann", "Bea", "Cat", "Dan", "Eli", "Fox"],
)
WISHES = [
    ("Ann", "Bea"),
    ("Bea", "Ann"),
    ("Bea", "Cat"),
    ("Cat", "Dan"),
    ("Eli", "Fox"),
    ("Dan", "Eli"),
]
FRIENDS = sc.mates(WISHES, name="wishes")
LABELS = ["Oak", "Oak", "Oak", "Elm", "Elm", "Elm"]


def school(*rules, names=("Oak", "Elm")):
    return sc.Model(6, 2, rules, ids=PUPILS.index, cluster_names=names)


def test_the_cluster_table_has_every_measure_beside_its_limits():
    girls = sc.count(PUPILS.sex == "F", name="girls")
    model = school(
        sc.count() < {"Elm": 5, "Oak": 4, "Yew": 3},
        sc.ClusterSize(2, cluster="Oak"),
        (girls == 0) | (girls >= 2),
        sc.Soft(sc.mean(PUPILS.score).between(60, 70)),
        sc.Distinct(PUPILS.sex, at_most=2),
        names=["Oak", "Elm", "Yew"],
    )
    table = model.cluster_table(LABELS, sc.MinimizeImbalance(PUPILS))
    assert table.index.tolist() == ["Oak", "Elm", "Yew"]
    expected = {
        "size": [3, 3, 0],
        "size at least": [2, np.nan, np.nan],
        "size at most": [3, 4, 2],
        "girls": [3, 0, 0],
        "mean score": [75, 200 / 3, np.nan],
        "mean score at least (soft)": [60] * 3,
        "mean score at most (soft)": [70] * 3,
        "distinct sex": [1, 1, 0],
        "distinct sex at most": [2] * 3,
        "sex: F": [3, 0, 0],
        "sex: M": [0, 3, 0],
        "deviation of score": [15, np.std([80, 50, 70]), np.nan],
        "score: (blank)": [1, 0, 0],
    }
    assert list(table) == list(expected)
    np.testing.assert_allclose(table.to_numpy(float).T, list(expected.values()))


def test_the_point_table_and_the_summary_show_who_got_least():
    ranks = pd.DataFrame({"Elm": [2, 2, 1, 1, 1, 1], "Oak": [1, 1, 2, 2, 2, 2]}, PUPILS.index)
    model = school(sc.Soft(FRIENDS >= 1), sc.MaxMoves(LABELS, 0))
    result = model.solve(sc.Minimize(sc.chosen(ranks, name="rank").sum()))
    table = model.point_table(result)
    assert table.loc["Cat"].tolist() == ["Oak", 0, 1, 2, 1]
    assert list(table) == [
        "cluster",
        "wishes met",
        "wishes met at least (soft)",
        "rank",
        "soft rules broken",
    ]
    assert np.isnan(table["wishes met"]["Fox"])
    assert "wishes met: 0 for 'Cat'; 1 for 'Ann', 'Dan' and 'Eli'; 2 for 'Bea'." in str(result)
    assert "Oak     3" in str(result) and "<td>Oak</td>" in result._repr_html_()


def test_names_stay_text_in_a_notebook():
    model = school(sc.count() == 3, names=["<b>", "$x$"])
    result = model.solve()
    for shown in result, model.why_not(sc.InCluster("Ann", 1 - result.labels[0]), result):
        assert "<b>" not in shown._repr_html_() and "&lt;b&gt;" in shown._repr_html_()


@pytest.mark.parametrize("seed", range(25))
def test_any_model_has_tables_and_words(seed):
    job = Job.drawn(seed)
    labels = next(iter(job.ranks), [0] * job.model.data.n)
    assert job.model.cluster_table(labels, job.objective)["size"].sum() == sum(
        x >= 0 for x in labels
    )
    assert job.model.point_table(labels, job.objective).cluster.tolist() == list(labels)
    for text in (each.describe(job.model.data) for each in job.model.constraints):
        assert not any(code in text for code in ("()", "<", ">", "**", "{"))


@pytest.mark.parametrize("seed", range(12))
def test_why_not_agrees_with_enumeration(seed):
    job = next(filter(lambda job: job.ranks, map(Job.drawn, itertools.count(100 * seed))))
    home, n = min(job.ranks, key=job.ranks.get), job.model.data.n
    a, b = Grammar(seed).rng.sample(range(n), 2)
    together = home[a] == home[b] >= 0
    wish = (sc.CannotLink if together else sc.MustLink)(a, b)
    granting = [x for x in job.ranks if (x[a] == x[b] >= 0) != together]
    answer = job.model.why_not(wish, home, job.objective)
    if not granting:
        cited = job.model.replace(constraints=[*answer.conflict.constraints, wish])
        assert answer.labels is None and cited.solve().status is sc.Status.INFEASIBLE
        return
    keys = {x: (np.not_equal(x, home).sum(), *job.ranks[x]) for x in granting}
    assert answer.minimal and keys[tuple(answer.labels)] == min(keys.values())
    assert answer.moved == np.flatnonzero(answer.labels != home).tolist()


def test_why_not_says_who_moves_and_who_loses():
    model = school(
        sc.count() == 3,
        sc.Soft(sc.CannotLink("Cat", "Fox")),
        sc.InCluster("Ann", "Oak"),
        sc.MustLink("Ann", "Bea"),
    )
    answer = model.why_not(sc.MustLink("Cat", "Eli"), LABELS, sc.Maximize(FRIENDS.sum()))
    assert str(answer).splitlines() == [
        "The wish that 'Cat' and 'Eli' be together can be granted "
        "by moving 2 points, and no fewer:",
        "  'Cat' from 'Oak' to 'Elm'",
        "  'Fox' from 'Elm' to 'Oak'",
        "That has a price:",
        "  for 'Eli', the number of 'wishes' in the same cluster falls from 1 to 0",
        "  for 'Bea', the number of 'wishes' in the same cluster falls from 2 to 1",
        "  the number of 'wishes' in the same cluster, summed over the points, falls from 5 to 4",
    ]
    assert [each.points for each in answer.worse] == [("Eli",), ("Bea",), ()]
    assert "granted already" in str(model.why_not(sc.MustLink("Ann", "Cat"), LABELS))
    with pytest.raises(sc.InputError, match="needs valid labels"):
        model.why_not(sc.MustLink("Ann", "Dan"), ["Oak"] * 5 + ["Elm"])


def test_why_not_names_the_pupil_whose_only_friend_stands_in_the_way():
    friends = sc.mates(
        [("Ann", "Bea"), ("Ann", "Cat"), ("Bea", "Ann"), ("Eli", "Fox")], name="wishes"
    )
    model = school(friends >= 1, sc.CannotLink("Bea", "Dan"), sc.count() >= 2)
    answer = model.why_not(sc.MustLink("Ann", "Dan"), ["Oak"] * 2 + ["Elm"] * 4)
    assert set(answer.conflict.constraints) == {friends >= 1, sc.CannotLink("Bea", "Dan")}
    assert str(answer).splitlines()[:3] == [
        "The wish that 'Ann' and 'Dan' be together cannot be granted, because of these rules:",
        "  'Bea' and 'Dan' must be apart",
        "  for 'Bea', who lists 'Ann', "
        "the number of 'wishes' in the same cluster must be at least 1",
    ]


def test_questions_are_about_every_entry_and_every_item_of_a_list():
    model = sc.Model(4, 2)
    assert not model.entails(sc.count() <= 2) and model.entails(sc.count() <= 3)
    assert not model.entails([sc.count() <= 3, sc.MustLink(0, 1)])
    answer = model.why_not([sc.Links([(0, 2)]), sc.count() == 2], [0, 0, 1, 1])
    assert len(answer.moved) == 2 and "that 0 and 2 be together; and in each" in str(answer)


def test_why_not_counts_outliers_and_only_the_soft_rules_that_cost_more():
    costs = [[np.inf, 0, 5], [4, 4, 0], [5, np.inf, 1], [3, 0, 3], [4, np.inf, np.inf]]
    model = sc.Model(5, (2, 3), [sc.CannotLink(2, 3)], outliers=1)
    answer = model.why_not(sc.count() <= [2, 2, 0], [1, 2, 2, 1, -1], sc.MinimizeCost(costs))
    assert len(answer.moved) == 2
    pinned = sc.Model(4, 2, [sc.count() <= 2, sc.InCluster(0, 0), sc.InCluster(2, 1)], outliers=1)
    assert pinned.why_not(sc.count()[0] <= 1, [0, 0, 1, 1]).worse[0].points == (1,)
    soft = sc.Model(
        8, 2, [sc.Soft(sc.Quota(range(5), at_most=2))], cluster_names=["a", "we must go"]
    )
    eased = soft.why_not(sc.InCluster(0, 1), [0, 0, 0, 0, 1, 1, 1, 1])
    assert not eased.worse and "that 0 be in 'we must go'" in str(eased)
    linked = sc.Model(4, 2, [sc.Soft(sc.Links([(0, 1), (0, 3)]))])
    assert [x.points for x in linked.why_not(sc.InCluster(0, 1), [0, 0, 1, 1]).worse] == [(0, 1)]


def test_tables_keep_like_measures_apart_and_reach_empty_clusters():
    mask = [True, True, False, False]
    rules = [sc.count(mask, name="a") <= 2, sc.count(mask, name="b") >= 1]
    model = sc.Model(4, (1, 4), [*rules, sc.count() - sc.count()[3] <= 4])
    assert {"a at most", "b at least"} <= set(model.cluster_table([0, 1, 0, 1]))


def test_a_misspelt_id_in_a_shuffled_table_is_refused():
    ranks = pd.DataFrame(np.eye(3), ["Ada", "Ben", "Cai "])
    with pytest.raises(sc.InputError, match="'Cai '"):
        sc.Model(3, 3, ids=["Ben", "Ada", "Cai"]).solve(sc.MinimizeCost(ranks))


def test_thousands_of_rules_are_summed_up_by_kind():
    chain = sc.Links(np.c_[0:2_999, 1:3_000], [(0, 2_999)])
    conflict = sc.Model(3_000, None, [chain]).solve().conflict
    assert len(conflict.constraints) == 3_000 and len(str(conflict).splitlines()) == 5
    assert "2,999 rules like this one: 0 and 1 must be together" in conflict.rules


def test_a_roster_is_drawn_by_its_make_up():
    from matplotlib.figure import Figure

    model, figure = school(sc.count() == 3, sc.CannotLink("Ann", "Dan")), Figure()
    result = model.solve(sc.Maximize(FRIENDS.sum()) + sc.MinimizeImbalance(PUPILS))
    ax = sc.plots.clusters(model, result, ax=figure.subplots())
    assert [each.get_text() for each in ax.get_yticklabels()] == ["Oak", "Elm"]
    titles = [each.get_title("left") for each in figure.axes]
    assert titles[:4] == ["size", "wishes met", "sex", "mean score"]
    girls = [bar.get_width() for bar in figure.axes[2].containers[0]]
    assert girls == model.cluster_table(result)["sex: F"].tolist()
