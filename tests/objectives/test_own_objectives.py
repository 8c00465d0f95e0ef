"""Objectives that users write."""

import itertools

import numpy as np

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
