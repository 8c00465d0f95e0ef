"""Objectives that users write."""

import itertools

import numpy as np
import pytest

import satclust as sc

WANTED = np.array([1, 0, 1, 0, 0, 1])


class Disagreement(sc.Objective):
    def evaluate(self, data, labels):
        return (labels != np.resize(WANTED, data.n)).sum()


class Exhaustive(Disagreement):
    def optimise(self, search, best, base, epsilon):
        for labels in map(np.array, itertools.product(range(2), repeat=search.data.n)):
            if len(set(labels)) == 2:
                best.offer(labels, self.evaluate(search.data, labels))
        best.prove(best.value)


def test_the_labels_of_an_exact_search_are_returned_as_they_are():
    model = sc.Model([0, 1, 2, 10, 11, 12], 2)
    for objective in Exhaustive(), Disagreement():
        result = model.solve(objective)
        assert (result.status, result.labels.tolist()) == (sc.Status.OPTIMAL, WANTED.tolist())
        assert sc.verify(model, result).ok


def test_evaluate_alone_gets_swaps_under_equal_sizes_and_claims_no_proof():
    result = sc.Model(np.arange(60), 2, [sc.ClusterSize(30, 30)]).solve(Disagreement())
    assert (result.status, result.value, result.bound) == (sc.Status.FEASIBLE, 0, None)


def test_a_function_is_an_objective_under_constraints():
    grades = np.random.default_rng(0).integers(50, 100, 40)
    rules = [sc.ClusterSize(10, 10), sc.CannotLink(0, 1, 2)]
    result = sc.Model(40, 4, rules).solve(lambda labels: np.ptp(np.bincount(labels, grades)))
    assert (result.status, result.value <= 1) == (sc.Status.FEASIBLE, True)
    with pytest.raises(sc.InputError, match="None, not a number"):
        sc.Model(4, 2).solve(lambda labels: None)


def test_a_function_may_use_outliers_and_is_proved_where_solutions_are_few():
    largest = sc.Model(7, 2, outliers=1).solve(lambda labels: np.bincount(labels + 1)[1:].max())
    assert (largest.status, largest.value, largest.n_outliers) == (sc.Status.OPTIMAL, 3, 1)
    chain = [sc.CannotLink(row, row + 1) for row in range(27)]
    assert sc.Model(30, 2, chain).solve(lambda labels: labels.sum()).bound == 14


class FirstSize(sc.Objective):
    def evaluate(self, data, labels):
        return np.count_nonzero(labels == 0)


class Nameless(FirstSize):
    symmetric = True


def test_check_objective():
    for sound in FirstSize(), sc.MinimizeDiameter(), sc.MinimizeInertia(), sc.MaximizeSeparation():
        sc.testing.check_objective(sound, [0, 1, 3, 7, 8], outliers=1)
    with pytest.raises(AssertionError, match="wrongly claims to be symmetric"):
        sc.testing.check_objective(Nameless(), 4)
    with pytest.raises(AssertionError, match="but then by its value"):
        sc.testing.check_objective(lambda labels: np.random.default_rng().random(), 4)
