"""The edges of the language, and what the rest of the product does with expressions."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import satclust as sc
from benchmarks.measures import JOBS, projects

OPTIMAL, INFEASIBLE = sc.Status.OPTIMAL, sc.Status.INFEASIBLE


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: sc.count() * sc.count(), "product or a quotient"),
        (lambda: 1 / sc.count(), "product or a quotient"),
        (lambda: sc.count() + sc.mates([(0, 1)]), "cannot be combined"),
        (lambda: sc.mates([(1, 1)]), "with itself"),
        (lambda: sc.total([1, np.nan]), "finite numbers"),
        (lambda: sc.Minimize(sc.count()), "single value"),
        (lambda: sc.Model(4, 2, [sc.count()]), "not a constraint"),
        (lambda: sc.Model(4, 2).solve(sc.count().max()), "Minimize"),
        (lambda: sc.Model(4, 2, [sc.total([1, 2]) <= 1]), "2 entries for 4 points"),
        (lambda: sc.Model(4, 2, [sc.count() <= [1, 2, 3]]), "is for 3 clusters"),
        (lambda: sc.Model(4, 2, [sc.count()[2] <= 1]), "no cluster 2"),
        (lambda: sc.Model(5, 2).solve(sc.Minimize(sc.count().map([0, 1, 2]).sum())), "can be 4"),
        (
            lambda: sc.Model([0, 1, 5], 2).solve(sc.MinimizeInertia(), backend="cp-sat"),
            "inertia has no",
        ),
        (lambda: sc.Model([0, 1, 5], 2, [sc.inertia() <= 1]).to_cnf(), "inertia has no"),
    ],
)
def test_bad_input_names_its_cause(write, message):
    with pytest.raises(sc.InputError, match=message):
        write()


@pytest.mark.parametrize("use", [bool, list, sum, lambda m: 1 <= m <= 2])
def test_a_measure_is_no_python_value(use):
    with pytest.raises(TypeError):
        use(sc.count())


def test_a_table_need_only_cover_what_the_limits_allow():
    model = sc.Model(6, 3, [sc.count() <= 2])
    assert model.solve(sc.Minimize(sc.count().map([0, 5, 1]).sum())).value == 3


def test_two_mates_combine_with_zero_for_a_missing_entry():
    friends, foes = sc.mates([(0, 1)]), sc.mates([(2, 3)])
    model = sc.Model(4, 2, [friends + foes >= 1])
    assert [each.tolist() for each in model.solutions()] == [[0, 0, 1, 1]]
    both = sc.Model(4, 2, [(friends >= 1) & (foes == 0)])
    assert sorted(each.tolist() for each in both.solutions()) == [[0, 0, 0, 1], [0, 0, 1, 0]]


def test_an_infinite_limit_still_has_an_entry_for_each_cluster():
    assert sc.Model(5, 3).solve(sc.Maximize((sc.count() <= np.inf).sum())).value == 3


def test_soft_charges_each_entry_and_a_named_constraint_once():
    assert sc.Model(6, 3, [sc.Soft(sc.count() >= 5, 2)]).solve().penalty == 6
    assert sc.Model(6, 3, [sc.Soft(sc.ClusterSize(5), 2)]).solve().penalty == 2


def test_a_column_is_matched_by_ids():
    hours = pd.Series([9, 1, 1], index=["c", "b", "a"], name="hours")
    model = sc.Model(3, 2, [sc.total(hours) <= 9], ids="abc")
    assert model.solve().labels.tolist() == [0, 0, 1]
    assert model.solve(sc.Minimize(sc.total(hours)[0])).labels.tolist() == [0, 0, 1]


X = np.random.default_rng(0).random((300, 2))
TABLE, PAIRS = np.arange(900).reshape(300, 3) % 7, list(itertools.pairwise(range(300)))


@pytest.mark.parametrize(
    ("named", "composed"),
    [
        (sc.MinimizeDiameter(), sc.Minimize(sc.diameter().max())),
        (sc.MinimizeInertia(), sc.Minimize(sc.inertia().sum())),
        (sc.MinimizeCost(TABLE), sc.Minimize(sc.chosen(TABLE).sum())),
        (sc.MinimizeClusters(), sc.Minimize((sc.count() >= 1).sum())),
        (sc.MaximizeClusters(), sc.Maximize((sc.count() > 0).sum())),
        (sc.MinimizeCut(PAIRS), sc.Maximize(sc.within(PAIRS).sum())),
    ],
)
def test_two_spellings_get_the_same_methods(named, composed):
    rules = [sc.ClusterSize(50, 200), sc.MaxDiameter(1.2), sc.Links(cannot=PAIRS[:5])]
    spelt = [sc.count().between(50, 200), sc.diameter() <= 1.2, sc.mates(PAIRS[:5]) == 0]
    plans = sc.Model(X, (1, 3), rules).plan(named), sc.Model(X, (1, 3), spelt).plan(composed)
    assert [step.name for step in plans[0]] == [step.name for step in plans[1]]


def test_the_statistics_say_what_ran_and_what_it_gained():
    hours = sc.total(np.random.default_rng(0).integers(800, 2_401, 2_000))
    model, spread = sc.Model(2_000, 50), sc.Minimize(hours.max() - hours.min())
    seen = []
    result = model.solve(spread, progress=lambda state: seen.append(state.value))
    assert (result.status, result.value) == (OPTIMAL, 1)
    assert {run.name for run in result.stats.methods} <= {step.name for step in model.plan(spread)}
    assert sum(run.gain for run in result.stats.methods) == max(filter(None, seen)) - 1
    assert sc.verify(model, result).ok


def test_a_method_of_ones_own_cannot_return_invalid_labels():
    class Careless(sc.Method):
        def run(self, problem, incumbent, budget):
            incumbent.offer([0] * 29 + [1])

    with pytest.raises(sc.SolverError, match="break"):
        sc.Model(30, 2, [sc.count() <= 20]).solve(
            sc.Maximize(sc.count().max()), methods=[Careless()]
        )


def test_repairs_loosen_a_limit_and_drop_a_condition_whole():
    hours = sc.total([5, 4, 3.5, 3], name="hours")
    repairs = sc.Model(4, 2, [hours.between(1, 7)]).repairs()
    assert any("the total of 'hours' must be from 1 to 8 [" in str(each) for each in repairs)
    assert all(each.model.solve().labels is not None for each in repairs)
    drop = sc.Model(4, 2, [sc.count() >= 4, hours <= 2]).repairs()[0]
    assert set(drop.dropped) == {sc.count() >= 4, hours <= 2}


def test_cp_sat_joins_the_cross_check_unless_something_has_no_linear_form():
    model = sc.Model(X[:8], 2, [sc.count() >= 3])
    for objective, joins in (sc.Minimize(sc.diameter().sum()), True), (sc.MinimizeInertia(), False):
        report = model.cross_check(objective)
        assert report.agree
        assert ("cp-sat" in [entry.backend for entry in report.entries]) == joins


def test_expressions_follow_points_that_come_and_go():
    hours, friends = sc.total([4, 4, 3, 3], name="hours"), sc.mates([(0, 2), (1, 3)])
    model = sc.Model(4, 2, [hours <= 9, friends >= 1])
    live = sc.IncrementalClustering(model, [0, 1, 0, 1], sc.Minimize(hours.max()))
    with pytest.raises(sc.InputError, match="weights="):
        live.add_points(1)
    assert live.add_points(1, weights=[2]).after == 9
    assert live.update_points([4], weights={"hours": [1]}).after == 8
    assert live.remove_points([0, 4]).after == 7
    assert live.model.constraints == (sc.total([4, 3, 3]) <= 9, sc.mates([(0, 2)]) >= 1)


def test_students_to_projects_is_proved():
    job = projects(0)
    result = job.model.solve(job.objective)
    assert (result.status, result.value) == (OPTIMAL, 67)


def test_a_split_by_classes_is_proved_and_hard_quotas_conflict(data_dir):
    job = JOBS["Banking77 split: the total miss"]()
    result = job.model.solve(job.objective)
    assert (result.status, result.value) == (OPTIMAL, 11)
    conflict = JOBS["Banking77 split: hard quotas"]().model.solve().conflict
    assert conflict.minimal and len(conflict.constraints) < 40


@pytest.mark.parametrize(
    "rules",
    [
        [sc.ClusterSize(None, 9) | sc.ClusterSize(11)],
        [(sc.count() <= 9) | (sc.count() >= 16), sc.count() >= 9],
        [sc.Connected(nx.path_graph(60)), ~sc.Connected(nx.path_graph(60))],
    ],
)
def test_contradictions_are_decided(rules):
    result = sc.Model(60, 6, rules).solve(time_limit=20)
    assert (result.status, result.conflict.constraints) == (INFEASIBLE, rules)


@pytest.mark.parametrize("k", [3_000, 3_001, 3_100])
def test_one_per_value_with_few_clusters_to_spare(k):
    values = np.random.default_rng(0).permutation(30_000) % 10
    result = sc.Model(30_000, k, [sc.OnePer(values)]).solve()
    assert len(set(zip(result.labels.tolist(), values.tolist(), strict=True))) == 30_000
    assert len(set(result.labels.tolist())) == k


def test_ten_points_are_settled_for_any_objective():
    result = sc.Model(X[:10], None).solve(sc.MinimizeInertia() + 0.05 * sc.MinimizeClusters())
    assert result.status is OPTIMAL
    assert sc.Model(X[:10], 4, outliers=1).solve(sc.MinimizeInertia()).status is OPTIMAL


def test_a_huge_cost_that_cannot_be_avoided_hides_no_small_one():
    scores = [1e9, -0.02, 0.01, -0.02, -0.07, -0.09, -0.09, -0.09, -0.07, 0.09]
    objective = sc.MinimizeDisagreement(list(itertools.combinations(range(5), 2)), scores)
    model = sc.Model(5, 2, [sc.CannotLink(0, 1)])
    least = min(objective.evaluate(model.data, each.astype(np.int32)) for each in model.solutions())
    for backend in "auto", "cp-sat":
        assert model.solve(objective, backend=backend).value == least


def test_new_points_go_where_they_cost_least():
    costs = np.random.default_rng(0).integers(1, 99, (90, 4))
    live = sc.IncrementalClustering(
        sc.Model(40, 4), costs[:40].argmin(1), sc.MinimizeCost(costs[:40])
    )
    assert live.add_points(50, objective=sc.MinimizeCost(costs)).after == costs.min(axis=1).sum()


def test_even_totals_are_proved_by_arithmetic():
    hours = sc.total(np.random.default_rng(0).integers(1, 50, 500))
    for value in (hours**2).sum(), abs(hours - 100).sum():
        assert sc.Model(500, 7).solve(sc.Minimize(value)).status is OPTIMAL
    means = sc.mean(np.random.default_rng(0).random(60))
    assert sc.Model(60, 3).solve(sc.Minimize(means.max() - means.min()), time_limit=0.2).bound == 0


@pytest.mark.parametrize(("seed", "backend"), [(248, "auto"), (235, "cp-sat"), (248, "cp-sat")])
def test_rounded_weights_cut_off_no_valid_labels(seed, backend):
    rng = np.random.default_rng(seed)
    n, spread = int(rng.choice([16, 18])), rng.choice([1, 3, 8])
    a, b = np.exp(spread * rng.normal(size=(2, n)))
    rng.integers(5, size=n)
    planted, every = (
        rng.permutation(np.arange(n) % 2),
        (np.arange(2**n)[:, None] >> np.arange(n)) & 1,
    )
    (low, high), least = sorted(np.bincount(planted, a)), np.bincount(planted, b).min()
    model = sc.Model(n, 2, [sc.total(a).between(low, high), sc.total(b) >= least])
    smaller_a, smaller_b = (np.minimum(every @ w, (1 - every) @ w) for w in (a, b))
    best = smaller_b[(smaller_a >= low * (1 - 1e-12)) & (smaller_b >= least * (1 - 1e-12))].min()
    result = model.solve(sc.Minimize(sc.total(b).min()), backend=backend, time_limit=2)
    assert result.status is not INFEASIBLE
    assert result.bound is None or result.bound <= best * (1 + 1e-9)


def test_no_worse_than_first_fit_decreasing_or_sorting():
    sizes, values = (
        np.random.default_rng(0).integers(20, 100, 1_000),
        np.random.default_rng(0).random(1_000),
    )
    bins = sc.Model(1_000, None, [sc.total(sizes) <= 150])
    assert bins.solve(sc.MinimizeClusters(), epsilon=0.02).value <= 411
    spread = sc.largest(values) - sc.smallest(values)
    assert sc.Model(1_000, 10, [spread <= 0.13]).solve().labels is not None
    assert sc.Model(1_000, 10).solve(sc.Minimize(spread.max()), time_limit=1).value <= 0.13


def test_columns_that_are_equal_so_far_get_their_own_entries():
    a, b = sc.total([1] * 6, name="a"), sc.total([1] * 6, name="b")
    model = sc.Model(6, 2, [b <= 10, a <= 100, sc.chosen(np.ones((6, 2))) <= 2])
    live, rows = sc.IncrementalClustering(model, model.solve()), [[3, 1]]
    assert not live.add_points(1, weights={"b": [50], "a": [1]}, values=rows).accepted
    assert live.add_points(1, weights={"b": [1], "a": [50]}, values=rows).accepted
    assert live.labels[6] == 1
