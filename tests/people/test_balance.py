"""`MinimizeImbalance`, `BalancedKFold` and `MaximizeSilhouette`."""

import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import chi2_contingency
from sklearn import config_context
from sklearn.datasets import load_diabetes, load_iris, make_blobs
from sklearn.linear_model import Ridge
from sklearn.metrics import silhouette_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, cross_validate

import satclust as sc
from benchmarks import people
from tests.conftest import without


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr("satclust.thresholds.ANNEALING_WORK", (5e4, 2e7))


def imbalance(frame, labels):
    """Chi-squared for categories, and for numbers two sums of squares between the clusters."""
    labels, value = np.array(labels), 0.0
    for _, column in frame.items():
        numeric = column.dtype.kind == "f"
        counts = pd.crosstab(labels, column.isna() if numeric else column.fillna("blank"))
        expected = chi2_contingency(counts)[3]
        value += ((counts - expected) ** 2 / expected).loc[:, counts.sum() > 1].sum().sum()
        if numeric:
            x = column.dropna()
            for own, weight in (x, 1), ((x - x.mean()) ** 2, 0.5):
                scaled = ((own - own.mean()) / own.std(ddof=0)).reindex(column.index, fill_value=0)
                value += weight * (scaled.groupby(labels).transform("mean") ** 2).sum()
    return value


def small(seed):
    q = np.random.default_rng(seed)
    x = q.normal(size=7)
    x[:2] = np.nan
    return pd.DataFrame({"x": x, "y": q.random(7), "c": q.choice(["a", "b", None], 7)})


@pytest.mark.parametrize("shares", [None, [1, 2.5]])
@pytest.mark.parametrize("enumerated", [True, False])
def test_the_least_imbalance_among_the_sizes_that_follow_the_shares(
    shares, enumerated, monkeypatch
):
    if not enumerated:
        without(monkeypatch, "AllLabellings", "AllSolutions")
    frame, sizes = small(0), (2,) if shares else (3, 4)
    every = (
        x for x in itertools.product(range(2), repeat=7) if x.count(0) in sizes and x[0] != x[6]
    )
    result = sc.Model(7, 2, [sc.CannotLink(0, 6)]).solve(sc.MinimizeImbalance(frame, shares=shares))
    assert result.value == pytest.approx(imbalance(frame, result.labels))
    assert result.value == pytest.approx(min(imbalance(frame, x) for x in every))
    assert (result.status is sc.Status.OPTIMAL) == enumerated


def test_units_and_the_kind_of_table_do_not_matter():
    frame, labels, data = small(1), np.array([0, 1, 1, 0, 2, 2, 0]), sc.Data(7)
    days = pd.to_datetime("2020-01-01", utc=True) + pd.to_timedelta(frame.x * 1e3, "D")
    tables = [
        frame.assign(x=1e9 - frame.x * 1e3, y=frame.y * 1e-200),
        frame.assign(x=days, c=frame.c.astype("category")),
        frame.assign(x=days.astype(object), y=frame.y.map(Decimal)),
        frame.convert_dtypes(),
        frame.astype(object),
        frame.assign(same=5, blank=np.nan, name=list("abcdefg")),
        pl.DataFrame(
            {
                "x": frame.x.tolist(),
                "y": frame.y.tolist(),
                "c": list(frame.c.astype(object).where(frame.c.notna(), None)),
            }
        ),
        frame.to_dict("list"),
    ]
    for table in tables:
        assert sc.MinimizeImbalance(table).evaluate(data, labels) == pytest.approx(
            imbalance(frame, labels)
        )
    weighted = sc.MinimizeImbalance(frame, weights={"x": 0, "c": 3}).evaluate(data, labels)
    assert weighted == pytest.approx(
        imbalance(frame[["y"]], labels) + 3 * imbalance(frame[["c"]], labels)
    )


def test_word_lists_of_unequal_lengths_are_exactly_alike():
    words = people.word_lists()
    model = sc.Model(180, 4, cluster_names=list("ABCD"))
    result = model.solve(sc.MinimizeImbalance(words, shares={"D": 60, "A": 40, "B": 40, "C": 40}))
    assert list(result.sizes.values()) == [40, 40, 40, 60] and result.status is sc.Status.OPTIMAL
    assert max(people.unlikeness(words, result.labels)) < 1e-12


def test_batches_are_more_alike_than_after_a_pass_of_exchanges():
    frame = people.samples(120, 2, 2)
    own = people.unlikeness(frame, sc.Model(120, 4).solve(sc.MinimizeImbalance(frame)).labels)
    assert (
        own[2] <= 1
        and np.less(own, people.unlikeness(frame, people.best_exchanges(frame, 4)))[:2].all()
    )


def test_sizes_follow_the_shares_as_far_as_the_rules_allow_and_before_any_objective():
    frame = people.samples(40, 1, 1)
    alike = sc.MinimizeImbalance(frame)
    crowded = sc.Model(40, 4, [sc.MustLink(*range(19))]).solve(alike, time_limit=1)
    assert sorted(crowded.sizes.values()) == [7, 7, 7, 19]
    together = sc.Maximize(sc.within(np.c_[0:39, 1:40]).sum())
    for objective in sc.Lexicographic(together, alike), 100 * together + alike:
        result = sc.Model(40, 4).solve(objective, time_limit=1)
        assert set(result.sizes.values()) == {10} and result.values[0] >= 33


def test_shares_that_are_given_rank_above_equal_ones_and_both_columns_are_shown():
    a, b = sc.MinimizeImbalance(np.arange(6) % 3), sc.MinimizeImbalance(np.arange(6), shares=[2, 1])
    for objective in a + b, b + a, sc.Lexicographic(a, b):
        assert sc.Model(6, 2).solve(objective).sizes == {0: 4, 1: 2}
    table = sc.Model(6, 2).cluster_table([0, 1, 1, 0, 1, 1], a + b)
    assert table["deviation of values"][0] == 0 and table["deviation of values (2)"][0] == 1.5


def test_the_seed_picks_among_folds_that_are_equally_even():
    y = np.arange(60) % 2
    first, again, other = (sc.BalancedKFold(random_state=seed).folds(y, y) for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).any()


def test_balance_follows_ids_new_points_and_saved_states(tmp_path):
    frame = pd.DataFrame({"sex": list("FFMM"), "age": [1.0, 2, 1, 2]}, list("abcd"))
    model, objective = sc.Model(4, 2, ids=list("cabd")), sc.MinimizeImbalance(frame)
    result = model.solve(objective)
    assert result.value == 0 and result.labels.tolist() == [0, 1, 0, 1]
    live = sc.IncrementalClustering(model, result, objective)
    assert live.value == 0
    live.add_points(2, ids=["e", "f"], values={"sex": ["F", "F"], "age": [3, 3]})
    live.save(tmp_path / "state")
    loaded = sc.IncrementalClustering.load(tmp_path / "state")
    assert loaded.objective == live.objective and loaded.value == live.value
    assert loaded.remove_points(["e", "f"]).after == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"columns": "sex"}, "takes a data frame"),
        ({"columns": pd.DataFrame()}, "at least one column"),
        ({"columns": {"x": [1, 2, "n/a", 4]}}, "'n/a' in row 2"),
        ({"columns": {"x": [1, 2, np.inf, 4]}}, "finite"),
        ({"columns": {"x": [1, 2, 3]}}, "3 entries for 4 points"),
        ({"columns": [1, 2, 3, 4], "shares": [1, 2, 3]}, "for 3 clusters"),
        ({"columns": [1, 2, 3, 4], "shares": [1, -2]}, "0 or more"),
        ({"columns": {"x": [1, 2, 3, 4]}, "weights": {"z": 1}}, "'z'"),
    ],
)
def test_bad_columns_are_refused(arguments, message):
    with pytest.raises(sc.InputError, match=message):
        sc.Model(4, 2).solve(sc.MinimizeImbalance(**arguments))


def test_folds_keep_groups_whole_and_are_more_even_than_scikit_learns():
    y, groups = people.grouped_classes(600, 60, 3, 0)
    marks = np.eye(3)[y]
    own = list(sc.BalancedKFold().split(marks, y, groups))
    assert sorted(np.concatenate([test for _, test in own])) == list(range(600))
    assert all(not set(groups[train]) & set(groups[test]) for train, test in own)
    peer = people.unevenness(StratifiedGroupKFold().split(marks, y, groups), marks)
    assert (people.unevenness(own, marks) < peer).all()


def test_folds_have_their_shares_of_several_labels_and_obey_constraints():
    y = np.array(list(itertools.product([0, 1], repeat=3)) * 8)
    splitter = sc.BalancedKFold(3, shares=[6, 1, 1], constraints=[sc.InCluster(0, 2)])
    folds = splitter.folds(y, y)
    assert folds[0] == 2 and [y[folds == c].sum(axis=0).tolist() for c in range(3)] == [
        [24] * 3,
        [4] * 3,
        [4] * 3,
    ]
    with pytest.raises(sc.InfeasibleError, match="together"):
        sc.BalancedKFold(2, constraints=[sc.CannotLink(0, 1)]).folds(y, y, np.arange(64) // 2)
    with pytest.raises(sc.InputError, match="2 groups, too few for 5"):
        sc.BalancedKFold().folds(y, y, y[:, 0])


def test_folds_of_a_numeric_target_work_in_scikit_learn():
    x, y = load_diabetes(return_X_y=True)
    splitter, groups = sc.BalancedKFold(3), np.arange(len(y)) // 2
    found = cross_validate(Ridge(), x, y, groups=groups, cv=splitter, return_indices=True)
    assert np.ptp([y[test].mean() for test in found["indices"]["test"]]) < 0.01 * y.std()
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(Ridge(), {"alpha": [1]}, cv=splitter).fit(x, y, groups=groups)
    assert search.best_score_ == pytest.approx(found["test_score"].mean())


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_the_silhouette_is_scikit_learns_and_is_proved_on_a_few_points(metric):
    x = np.random.default_rng(0).random((6, 2))
    result = sc.Model(x, (2, 3), [sc.MustLink(0, 1)], metric=metric).solve(sc.MaximizeSilhouette())
    every = ((0, 0, *rest) for rest in itertools.product(range(3), repeat=4) if any(rest))
    best = max(silhouette_score(x, labels, metric=metric) for labels in every)
    assert result.status is sc.Status.OPTIMAL and result.value == pytest.approx(best)


@pytest.mark.parametrize("n_clusters", [(2, 10), None])
@pytest.mark.parametrize("sampled", [100, 5_000])
def test_the_silhouette_finds_the_planted_number(n_clusters, sampled, monkeypatch):
    monkeypatch.setattr("satclust.thresholds.SILHOUETTE_POINTS", sampled)
    x, truth = make_blobs(300, centers=[[0, 0], [20, 0], [0, 20], [20, 20]], random_state=0)
    result = sc.Model(x, n_clusters).solve(sc.MaximizeSilhouette())
    assert len(result.sizes) == 4 and result.value == pytest.approx(
        silhouette_score(x, truth), abs=0.02
    )


def test_the_silhouette_obeys_constraints_and_needs_two_clusters():
    x = load_iris().data
    result = sc.Model(x, (2, 6), [sc.count() <= 70, sc.CannotLink(0, 1)]).solve(
        sc.MaximizeSilhouette()
    )
    assert len(result.sizes) == 3 and result.value == pytest.approx(
        silhouette_score(x, result.labels)
    )
    with pytest.raises(sc.InputError, match="silhouette needs two clusters"):
        sc.Model(x, 1).solve(sc.MaximizeSilhouette())


def test_a_start_with_uneven_sizes_is_first_evened_by_the_fewest_moves():
    x, start = np.random.default_rng(0).normal(size=(120, 2)), np.arange(120) % 4
    start[-1] = 0
    moves = []

    def note(progress):
        moves.append(120 - contingency_matrix(start, progress.labels).max(axis=1).sum())

    sc.Model(120, 4).solve(sc.MinimizeImbalance(x), start=start, progress=note)
    assert next(filter(None, moves)) == 1
