"""Starts for graph partitioning from METIS (Karypis and Kumar, 1998), through pymetis."""

from collections.abc import Iterator

import numpy as np

from satclust import clock, thresholds
from satclust.engine.islands import bands
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.measures.pairs import PairCosts
from satclust.methods.relaxation import Relaxation
from satclust.native import Floats, Ints, ints

_WORK = 1e6  # nodes and edges, times the depth of bisection, in all the calls at level 1
_MOST_CALLS = 20  # at level 1, for two clusters
_PRECISION = 2**24  # the total of the weights, which METIS takes as whole numbers


class MetisStart(Relaxation):
    """It knows of the attracting pairs and of one kind of size. It gives guesses, and no bound."""

    bound = 0.0  # it adds nothing to that of the pairs, which is counted apart
    quick = "Metis", "Multilevel partitioning of the attracting pairs gives a start."

    def __init__(self, search: Search, base: Query, cost: PairCosts) -> None:
        self.search, self.rules, self.cost = search, base.rules, cost

    @staticmethod
    def suits(search: Search, base: Query, cost: PairCosts) -> bool:
        weights, rules = cost.parted - cost.joined_beyond, base.rules
        attracting = weights.clip(min=0).sum() > 10 * -weights.clip(max=0).sum()
        limited = any(band.high < band.weights.sum() or band.low > 0 for band in bands(rules))
        sized = search.data.n >= thresholds.METIS_POINTS and len(weights) <= thresholds.METIS_PAIRS
        return bool(attracting and limited and sized and not (cost.any_pair or rules.adjacency))

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        import pymetis
        from scipy.sparse import coo_array

        groups, k = (
            self.search.problem(self.rules.fast, self.search.most).groups,
            int(labels.max()) + 1,
        )
        if not 1 < k <= groups.n / 8:
            return
        ends, weights = groups.of[self.cost.ends], self.cost.parted - self.cost.joined_beyond
        kept = (weights > 0) & (ends >= 0).all(axis=1) & (ends[:, 0] != ends[:, 1])
        ends, weights = ends[kept], weights[kept]
        graph = coo_array((_whole(weights), ends.T), (groups.n,) * 2)
        graph = (graph + graph.T).tocsr()
        band = bands(self.rules)[0]
        mean = band.weights.sum() / k
        slack = min(band.high / mean - 1, (k - 1) * (1 - band.low / mean), 0.5)
        arrays = {"vweights": _whole(groups.total(band.weights)), "eweights": graph.data}
        adjacency, best, least = pymetis.CSRAdjacency(graph.indptr, graph.indices), None, np.inf
        calls = level**0.5 * min(
            _WORK / (groups.n + len(ends)) / np.log2(k), _MOST_CALLS / np.log2(k)
        )
        with clock.share(0.7):
            for seed in self.search.rng.integers(2**31, size=max(int(calls), 1)).tolist():
                clock.check()
                options = pymetis.Options(ufactor=max(int(1_000 * slack), 1), seed=seed)
                cut, parts = pymetis.part_graph(
                    k, adjacency, options=options, recursive=False, **arrays
                )
                if cut < least:
                    best, least = ints(parts), cut
        yield None if best is None else groups.labels(best)


def _whole(weights: Floats) -> Ints:
    if (weights == np.round(weights)).all() and weights.sum() <= _PRECISION:
        return weights.astype(np.int64)
    return np.ceil(weights * (_PRECISION / weights.sum())).astype(np.int64)
