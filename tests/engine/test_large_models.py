"""Models too large to enumerate, where the shortcuts matter, against independent methods."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import LinearConstraint, linear_sum_assignment, milp
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import satclust as sc
from examples.new_constraint import Implies, NoLoners
from satclust.constraints.statement import Statement
from satclust.engine.workspace import Deciding
from satclust.exact.pysat import PySAT
from satclust.solving import Settings

WINE, CLASSES = scale(load_wine().data), load_wine().target


def links_from(classes, count, rng):
    ends = rng.integers(len(classes), size=(count, 2))
    same = classes[ends[:, 0]] == classes[ends[:, 1]]
    return sc.Links(ends[same], ends[~same])


def random_model(seed, n):
    rng = np.random.default_rng(seed)
    k = int(rng.integers(2, 5))
    x, classes = make_blobs(n, 2, centers=k, cluster_std=3, random_state=seed)
    options = [
        links_from(classes, 25, rng),
        sc.MaxDiameter(0.8 * np.ptp(x[:, 0]), dims=0),
        sc.MaxDiameter(12, cluster=1),
        sc.MinSeparation(0.5),
        sc.InCluster(3, 0),
        sc.ClusterSize(at_least=n // (2 * k)) if n < 100 else sc.MustLink(*range(20, 45)),
        Implies(0, 1, 2, 3),
    ]
    return sc.Model(x, k, [option for option in options if rng.random() < 0.4])


@pytest.mark.parametrize("seed", range(30))
def test_the_engine_agrees_with_the_plain_encoding(seed):
    objective = [sc.MinimizeDiameter(), sc.MaximizeSeparation()][seed % 2]
    model = random_model(seed, 50)
    report, own = model.cross_check(objective, ["minisat22"]), model.solve(objective)
    assert report.agree
    assert own.value == pytest.approx(report.entries[-1].result.value)


@pytest.mark.parametrize("seed", range(8))
def test_large_models_verify(seed):
    model = random_model(seed, 15_000)
    model = model.without_constraints(sc.MinSeparation(0.5), Implies(0, 1, 2, 3))
    result = model.solve(sc.MinimizeDiameter())
    assert result.status in (sc.Status.OPTIMAL, sc.Status.INFEASIBLE)
    assert sc.verify(model, result).ok


@pytest.mark.parametrize("seed", range(4))
def test_fewest_clusters_is_never_worse_than_linkage_or_dsatur(seed):
    x, limit = np.random.default_rng(seed).random((110, 2)), 0.08 + 0.08 * seed
    model = sc.Model(x, None, [sc.MaxDiameter(limit)])
    result = model.solve(sc.MinimizeClusters(), time_limit=3)
    dsatur = nx.greedy_color(nx.from_numpy_array(squareform(pdist(x) > limit)), "DSATUR")
    complete = fcluster(linkage(x, "complete"), limit, "distance")
    assert result.bound <= result.value <= min(complete.max(), max(dsatur.values()) + 1)


def test_many_small_groups_are_solved_and_certified_part_by_part():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.random((800, 2)) * 500, 5, axis=0) + rng.normal(size=(4_000, 2)) * 0.6
    model = sc.Model(x, None, [sc.MaxDiameter(1.5), sc.CannotLink(0, 1, 2), sc.MustLink(5, 5)])
    result = model.solve(sc.MinimizeClusters())
    assert result.status is sc.Status.OPTIMAL
    assert sc.verify(model, result).ok


@pytest.mark.parametrize("epsilon", [0.001, 0.05, 0.5])
@pytest.mark.parametrize("objective", [sc.MinimizeDiameter(), sc.MaximizeSeparation()])
def test_epsilon_needs_no_more_tests_than_the_theorem_allows(objective, epsilon):
    links = links_from(CLASSES, 40, np.random.default_rng(0))
    result, distances = sc.Model(WINE, 3, [links]).solve(objective, epsilon=epsilon), pdist(WINE)
    grid = math.ceil(math.log(distances.max() / distances.min(), 1 + epsilon))
    assert result.stats.threshold_tests <= math.ceil(math.log2(grid + 1))
    assert 1 / (1 + epsilon) <= result.value / result.bound <= 1 + epsilon


@pytest.mark.parametrize(("objective", "least"), [(None, 0.85), (sc.MinimizeDiameter(), 0.65)])
def test_answers_are_compact(objective, least):
    assert adjusted_rand_score(CLASSES, sc.Model(WINE, 3).solve(objective).labels) > least


def test_inertia_matches_kmeans_even_when_rare_outliers_need_centres():
    outliers = np.random.default_rng(0).normal(size=(3, 2)) * 1e4
    for x, k in (WINE, 3), (np.vstack([make_blobs(30_000, random_state=0)[0], outliers]), 6):
        peer = KMeans(k, n_init=10, random_state=0).fit(x).inertia_
        assert sc.Model(x, k).solve(sc.MinimizeInertia()).value <= peer * 1.001


def test_equal_sizes_are_an_optimal_assignment_to_their_own_centres():
    x = make_blobs([150, 30, 20, 40], random_state=0, cluster_std=2)[0]
    result = sc.Model(x, 4, [sc.ClusterSize(60, 60)]).solve(sc.MinimizeInertia())
    centres = [x[result.labels == cluster].mean(axis=0) for cluster in range(4)]
    cost = np.repeat(cdist(x, centres, "sqeuclidean"), 60, axis=1)
    assert result.value == pytest.approx(cost[linear_sum_assignment(cost)].sum())


def test_inertia_stays_good_under_a_users_constraints():
    model = sc.Model(WINE, 3, [NoLoners(4.1), Implies(0, 1, 70, 170)])
    assert adjusted_rand_score(CLASSES, model.solve(sc.MinimizeInertia()).labels) > 0.8


def test_noisy_soft_links_cost_no_more_than_the_truth():
    rng = np.random.default_rng(0)
    ends = rng.integers(len(WINE), size=(600, 2))
    same = (CLASSES[ends[:, 0]] == CLASSES[ends[:, 1]]) ^ (rng.random(600) < 0.05)
    model = sc.Model(WINE, 3, [sc.Soft(sc.Links(ends[same], ends[~same]))])
    result = model.solve(sc.MinimizeInertia(), time_limit=5)
    assert result.penalty_bound <= result.penalty == len(result.broken)
    assert result.penalty <= len(model.violations(CLASSES))


@dataclass(frozen=True)
class Below(sc.Constraint):
    """What this states depends on the number of clusters."""

    row: int
    cluster: int

    def violations(self, data, labels):
        return [sc.Violation(self, (self.row,))] * int(labels[self.row] >= self.cluster)

    def encode(self, enc):
        for cluster in range(self.cluster, enc.n_clusters):
            enc.exclude(self.row, cluster)


def test_a_constraint_is_restated_for_each_number_of_clusters():
    labels = sc.Model(np.arange(40), 20, [Below(row, 2) for row in range(0, 40, 4)]).solve().labels
    assert labels[::4].max() == 1
    live = sc.IncrementalClustering(sc.Model([0, 1, 10, 11, 20, 21], 3), [0, 0, 1, 1, 2, 2])
    assert live.add(Below(5, 2)).moved == [5]


def test_any_number_of_clusters_with_nothing_in_the_working_set():
    model = sc.Model([0, 1, 10, 15, 30], None, [sc.MustLink(0, 1), sc.MustLink(2, 3)])
    assert model.solve(sc.MinimizeDiameter()).value == 5
    assert [(r.diameter, r.separation) for r in model.pareto_front()] == [(5, 9), (15, 15)]


def test_any_number_of_clusters_does_not_mean_a_colour_per_point():
    model = sc.Model(np.arange(20_000), None)
    assert (
        model.with_constraints(sc.InCluster(0, 0), sc.NotInCluster(0, 0)).solve().conflict.minimal
    )
    result = model.with_constraints(sc.Soft(sc.MustLink(0, 1)), sc.Soft(sc.CannotLink(0, 1))).solve(
        time_limit=5
    )
    assert result.penalty == result.penalty_bound == 1


SITES = np.random.default_rng(0).random((3_000, 2))
CHAIN = sc.Links(cannot=list(pairwise(range(3_000))))


@pytest.mark.parametrize(
    ("model", "fewest"),
    [
        (sc.Model(SITES, None, [sc.ClusterSize(5, 10)]), 300),
        (sc.Model(3_000, None, [sc.ClusterSize(4, 6), CHAIN]), 500),
        (sc.Model(SITES, None, [sc.ClusterSize(3, 30), sc.MaxDiameter(0.5)]), 100),
        (
            sc.Model(
                np.arange(3_000) // 5 * 9, None, [sc.ClusterSize(at_most=3), sc.MaxDiameter(1)]
            ),
            1_200,
        ),
        (sc.Model(np.arange(3_000) // 5 * 9, None, [Implies(0, 1, 5, 6), sc.MaxDiameter(1)]), 600),
    ],
)
def test_very_many_clusters(model, fewest):
    result = model.solve(sc.MinimizeClusters())
    assert (result.status, result.value) == (sc.Status.OPTIMAL, fewest)


@pytest.mark.parametrize("seed", range(6))
def test_capacities_in_parts_agree_with_the_plain_encoding(seed):
    rng = np.random.default_rng(seed)
    limits = [sc.MaxDiameter(0.5), sc.ClusterSize(at_most=10, weights=rng.integers(1, 6, 14))]
    model = sc.Model(rng.random((14, 2)), None, limits)
    assert sc.verify(model, model.solve(sc.MinimizeClusters())).ok


def test_a_point_with_too_few_neighbours_for_the_least_size_is_named():
    model = sc.Model([*SITES, (9, 9)], None, [sc.MaxDiameter(0.1), sc.ClusterSize(2)])
    assert "within 0.1 of 3000 has size 1" in str(model.solve().conflict)


def test_raw_clauses_move_only_what_they_must():
    x, rng = make_blobs(2_000, centers=8, random_state=0)[0], np.random.default_rng(0)
    free = sc.Model(x, 8)
    rules = [Implies(*rng.integers(2_000, size=4).tolist()) for _ in range(100)]
    labels = free.with_constraints(rules).solve().labels
    assert (
        sc.MinimizeInertia().evaluate(free.data, labels)
        < 1.1 * free.solve(sc.MinimizeInertia(1)).value
    )


@pytest.mark.parametrize("seed", [13, 16])
def test_threads_do_not_share_a_working_set(seed):
    model = sc.Model(np.random.default_rng(seed).normal(size=(120, 2)), None, [sc.MaxDiameter(1.8)])
    alone, together = (model.solve(sc.MinimizeClusters(), n_jobs=n).labels for n in (1, 2))
    assert np.array_equal(alone, together)


@dataclass(frozen=True)
class WithOneOf(sc.Constraint):
    row: int
    others: tuple
    symmetric = True

    def violations(self, data, labels):
        return [sc.Violation(self)] * (labels[self.row] not in labels[list(self.others)])

    def encode(self, enc):
        enc.add_clause(enc.same(self.row, other) for other in self.others)


@pytest.mark.parametrize(
    ("rule", "fewest"),
    [(WithOneOf(0, (7, 1)), 1_000), (Implies(0, 1, 4, 7), 1_001), (WithOneOf(0, (4, 7)), None)],
)
def test_one_raw_clause_among_a_thousand_clusters(rule, fewest):
    model = sc.Model(np.arange(3_000) // 3 * 9, None, [sc.MaxDiameter(1), rule])
    result = model.solve(sc.MinimizeClusters())
    assert (result.value, result.bound, result.stats.timed_out) == (fewest, fewest, False)


def test_a_lazy_rule_that_holds_is_asked_only_a_few_times():
    asked = []

    class Counted(NoLoners):
        def violations(self, data, labels):
            asked.append(labels)
            return super().violations(data, labels)

    free = sc.Model(WINE, 3)
    result = free.with_constraints(Counted(100)).solve(sc.MinimizeInertia())
    assert result.value == pytest.approx(free.solve(sc.MinimizeInertia()).value)
    assert len(asked) <= 6


def test_one_solver_serves_every_lazy_round():
    class Counting(PySAT):
        opened = 0

        def open(self, cnf):
            self.opened += 1
            return super().open(cnf)

    model, backend = sc.Model(np.arange(12), 6, [NoLoners(1)]), Counting("minisat22")
    with Settings(deciding=Deciding(backend)).search(statement := Statement.of(model)) as search:
        assert (
            model.violations(search.ask(replace(statement.query, start=np.arange(12) % 6)).labels)
            == []
        )
    assert backend.opened <= 2 < search.solvers.calls.total() / 5  # the second has every point


@pytest.mark.parametrize("k", [3, 8])
def test_the_least_radius_agrees_with_a_set_cover(k):
    x = np.random.default_rng(k).random((400, 2))
    result, distances = sc.Model(x, k).solve(sc.MinimizeRadius()), cdist(x, x)
    centres = [result.centres[label] for label in result.labels]
    assert result.status is sc.Status.OPTIMAL
    assert distances[range(400), centres].max() == pytest.approx(result.value)
    covers = LinearConstraint(distances < result.value * (1 - 1e-9), lb=1)
    assert milp(np.ones(400), constraints=covers, integrality=1).fun > k + 0.5


@pytest.mark.parametrize(("most", "fewest"), [(2_000, 16), (50, 40)])
def test_limits_on_each_column_are_cut_into_strips(most, fewest):
    x = np.random.default_rng(0).random((2_000, 2)) * 20
    rules = [sc.MaxDiameter(5, dims=0), sc.MaxDiameter(5, dims=1), sc.ClusterSize(at_most=most)]
    assert sc.Model(x, None, rules).solve(sc.MinimizeClusters()).value == fewest
