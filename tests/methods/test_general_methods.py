"""Each general method on a job that needs it, beside a planted value, a bound or a greedy."""

import threading

import networkx as nx
import numpy as np
import pytest

import satclust as sc
from benchmarks import partitions
from benchmarks.generated import by_satclust, greedy, judged
from benchmarks.generated.models import Generator
from benchmarks.own_rules import NoSingletons
from tests.conftest import CP_SAT, without
from tests.grammar import Job


@pytest.fixture
def brief(monkeypatch):
    """Short runs of annealing and no CP-SAT, so that a search ends by itself at once."""
    without(monkeypatch, *CP_SAT)
    monkeypatch.setattr("satclust.thresholds.ANNEALING_WORK", (2e4, 2e7))


def names(result):
    return {run.name for run in result.stats.methods if run.gain}


@pytest.mark.parametrize("density", [0, 0.2])
def test_bins_are_emptied_down_to_the_bound(density):
    job = partitions.uniform_bins(250, density=density)
    result = job.model.solve(job.objective)
    assert (result.value, result.status) == (job.known, sc.Status.OPTIMAL)
    assert result.value < job.peer() and "Emptying" in names(result)


@pytest.mark.parametrize(("kinds", "density"), [(1, 0.5), (2, 0), (2, 0.3)])
def test_the_first_packing_is_no_worse_than_first_fit_decreasing(monkeypatch, kinds, density):
    without(monkeypatch, "Emptying")
    job = partitions.uniform_bins(200, kinds, density)
    assert job.model.solve(job.objective, epsilon=10).value <= job.peer()


def test_heavy_pairs_move_together():
    rings = nx.ring_of_cliques(8, 6)
    nx.set_edge_attributes(rings, 1, "weight")
    for first in range(0, 48, 2):
        rings[first][first + 1]["weight"] = 1_000
    scattered = np.repeat(np.random.default_rng(0).permutation(24) % 8, 2)
    result = sc.Model(48, 8, [sc.count() == 6]).solve(sc.MinimizeCut(rings), start=scattered)
    assert result.value == 8


def test_a_long_grid_is_cut_across(brief, capfd):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(12, 100))
    model = sc.Model(1_200, 2, [sc.count() <= 630])
    result = model.solve(sc.MinimizeCut(grid))
    assert result.value == 12 and "Metis" in names(result)
    assert capfd.readouterr() == ("", "")


def test_the_worst_choice_is_tightened():
    q = np.random.default_rng(0)
    ranks = 1 + q.random((600, 20)).argsort(axis=1)
    ranks[np.arange(600), q.permutation(600) % 20] = 0
    result = sc.Model(600, 20, [sc.count() == 30]).solve(sc.Minimize(sc.chosen(ranks).max()))
    assert (result.value, result.status) == (0, sc.Status.OPTIMAL)


def test_greedy_insertion_gathers_the_longest_jobs(monkeypatch):
    without(monkeypatch, "Annealing", *CP_SAT)
    minutes = np.random.default_rng(0).permutation(400)
    model = sc.Model(400, (1, 12), [sc.count() <= 40])
    result = model.solve(sc.Minimize(sc.largest(minutes).sum()))
    assert result.value == sum(range(399, 0, -40))


@pytest.mark.parametrize("seed", range(6))
def test_neighbourhoods_and_slope_scaling_change_no_claim(monkeypatch, seed):
    without(monkeypatch, "AllLabellings", "AllSolutions", "CpSat", "Annealing")
    job = Job.drawn(200 + seed)
    job.check(job.model.solve(job.objective), proved=False)


def test_neighbourhoods_alone_even_out_the_totals(monkeypatch):
    without(monkeypatch, "Annealing", "CpSat", "Greedy", "Tightening")
    weights = np.random.default_rng(0).integers(1, 30, 36)
    result = sc.Model(36, 6, [sc.count() == 6]).solve(sc.Minimize(sc.total(weights).max()))
    assert result.value == np.ceil(weights.sum() / 6) and names(result) == {"LargeNeighbourhoods"}


def test_a_light_term_is_minimised_beside_a_heavy_flat_one(brief):
    q = np.random.default_rng(0)
    values, costs = q.integers(2, size=200), q.integers(10, size=(200, 4))
    result = sc.Model(200, 4).solve(
        sc.Minimize(1_000 * sc.largest(values).max() + sc.chosen(costs).sum())
    )
    assert result.value == 1_000 + costs.min(axis=1).sum()


def test_the_clusters_that_are_cheapest_for_their_size_are_opened(brief):
    job = partitions.priced_bins(300, 40)
    result = job.model.solve(job.objective)
    assert job.known <= result.value <= job.peer() and "SlopeScaling" in names(result)


def test_no_single_cluster_is_worth_opening_or_closing(monkeypatch):
    without(monkeypatch, "Annealing", *CP_SAT)
    q = np.random.default_rng(0)
    costs, rents = q.integers(20, size=(500, 30)), q.integers(50, 300, 30)
    rent = (rents * (sc.count() >= 1)).sum()
    result = sc.Model(500, (1, 30)).solve(sc.Minimize(rent + sc.chosen(costs).sum()))
    for opened in np.isin(range(30), result.labels) ^ np.eye(30, dtype=bool):
        assert result.value <= rents[opened].sum() + costs[:, opened].min(axis=1).sum()
    assert sc.Model(500, (3, 30)).solve(sc.Minimize(rent)).bound == np.sort(rents)[:3].sum()


def test_flat_rules_are_met_in_large_clusters():
    q = np.random.default_rng(0)
    latin, weights = sc.count(q.random(2_000) < 0.1), q.integers(1, 50, 2_000)
    rules = [(latin >= 1).sum() <= 2, sc.total(weights) <= 1.02 * weights.sum() / 6]
    assert sc.Model(2_000, 6, rules).solve(time_limit=10).labels is not None


@pytest.mark.parametrize("seed", range(8))
def test_smooth_stand_ins_and_blocks_change_no_claim(monkeypatch, seed):
    without(monkeypatch, "AllLabellings", "AllSolutions", *CP_SAT, "Exchange")
    for name, value in {"SMOOTHED_SIZE": 0, "LARGE_PART": 1, "ANNEALING_WORK": (1e4, 1e8)}.items():
        monkeypatch.setattr(f"satclust.thresholds.{name}", value)
    job = Job.drawn(100 + seed)
    job.check(job.model.solve(job.objective), proved=False)


@pytest.mark.parametrize("seed", [3, 8, 20, 25, 29, 34])
def test_generated_models_end_valid_and_no_worse_than_the_greedy(brief, seed):
    instance = Generator(seed).instance()
    result = by_satclust(instance, "auto")
    assert result.bound <= result.value <= judged(instance, greedy(instance))
    assert result.bound <= judged(instance, instance.planted)


def test_two_threads_give_the_labels_of_one(brief, monkeypatch):
    monkeypatch.setattr("satclust.thresholds.THREADED_WORK", 0)
    model, objective, *_ = partitions.seating()
    one, two = (model.solve(objective, n_jobs=count) for count in (1, 2))
    assert not one.stats.timed_out and one.labels.tolist() == two.labels.tolist()


class Creeping(sc.Method):
    """Each call gains one part in a thousand."""

    def __init__(self):
        self.levels = []

    def run(self, problem, incumbent, budget):
        self.levels.append(budget.level)
        incumbent.offer(1 * (np.arange(2_000) >= len(self.levels)))
        self.finished = len(self.levels) == 8


@pytest.mark.parametrize(("time_limit", "calls"), [("auto", 2), (60, 8)])
def test_only_the_default_limit_ends_on_small_gains(monkeypatch, time_limit, calls):
    without(monkeypatch, "Annealing", *CP_SAT, "Greedy")
    creeping, start = Creeping(), 1 * (np.arange(2_000) < 1_999)
    objective = sc.Minimize(sc.count(np.arange(2_000) < 1_000)[1])
    sc.Model(2_000, 2).solve(objective, start=start, methods=[creeping], time_limit=time_limit)
    assert len(creeping.levels) == calls


@pytest.mark.parametrize(
    "rules",
    [
        [sc.count(range(10)) <= 1],
        [sc.count(np.zeros(1_000, bool)) <= 1, sc.count() >= 2],
        [sc.total([5_000] + [1] * 999) <= 5_000],
        [sc.MustLink(*range(800)), sc.count() <= 900],
    ],
)
def test_metis_is_not_given_weights_that_it_cannot_balance(brief, capfd, recwarn, rules):
    sc.Model(1_000, 30, rules).solve(sc.MinimizeCut(np.c_[0:999, 1:1_000]), time_limit=0.3)
    assert capfd.readouterr() == ("", "") and not recwarn.list


def test_a_maximum_takes_as_many_clusters_as_the_sizes_allow(brief):
    weights = np.random.default_rng(0).integers(1, 100, 1_500)
    dealt = np.sort(weights).reshape(3, -1).sum(axis=0).max()
    model = sc.Model(1_500, None, [sc.count() >= 3])
    assert model.solve(sc.Minimize(sc.total(weights).max())).value <= dealt


def test_too_few_bins_are_refuted_beside_outliers():
    weights = np.random.default_rng(0).integers(20, 100, 300)
    model = sc.Model(300, None, [sc.total(weights) <= 200], outliers=10)
    result = model.solve(sc.MinimizeClusters())
    assert result.value == result.bound == np.ceil(np.sort(weights)[:290].sum() / 200)


def test_one_cluster_leaves_nothing_to_search():
    values = np.random.default_rng(0).normal(size=1_200)
    result = sc.Model(1_200, 1).solve(sc.Minimize(sc.largest(values).sum()))
    assert (result.status, result.value) == (sc.Status.OPTIMAL, values.max())


def test_rooms_are_filled_from_sorted_guests(brief):
    q = np.random.default_rng(0)
    sex, smokes, age = q.integers(2, size=300), q.integers(2, size=300), q.integers(18, 70, 300)
    rules = [sc.count() <= q.choice([2, 4, 6], 100), sc.distinct(sex) <= 1]
    rules += [sc.largest(age) - sc.smallest(age) <= 15, sc.Soft(sc.distinct(smokes) <= 1)]
    assert sc.Model(300, (1, 100), rules).solve().penalty == 0


def test_a_users_constraint_is_called_from_one_thread_by_default(brief, monkeypatch):
    monkeypatch.setattr("satclust.thresholds.THREADED_WORK", 0)
    threads = set()

    class Watched(NoSingletons):
        def violations(self, data, labels):
            threads.add(threading.get_ident())
            return super().violations(data, labels)

    model = sc.Model(100, 4, [sc.count() <= 26, Watched()])
    model.solve(sc.MinimizeCut(np.c_[0:99, 1:100]), time_limit=0.5)
    assert threads == {threading.get_ident()}
