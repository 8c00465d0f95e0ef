"""Starts for graph partitioning from METIS (Karypis and Kumar, 1998), through pymetis."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from satclust import clock, thresholds
from satclust.data.extent import count_clusters
from satclust.engine.islands import Band, bands
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.measures.pairs import PairCosts
from satclust.methods.relaxation import Relaxation
from satclust.native import Floats, Ints, ints
from satclust.rules.base import Rules

_WORK = 1e6  # nodes and edges, times the depth of bisection, in all the calls at level 1
_MOST_CALLS = 20  # at level 1, for two clusters
_FINE = 8  # heaviest groups that a cluster must be able to hold, or METIS fails and prints why
_MOST_SLACK = 0.2  # above the mean size
_PRECISION = 2**24  # the total of the weights, which METIS takes as whole numbers


class MetisStart(Relaxation):
    """It knows of the attracting pairs and of one kind of size. It gives guesses, and no bound.

    With it a cut of t60k has 69 edges after 6 s, and without it 108.
    """

    bound = 0.0  # it adds nothing to that of the pairs, which is counted apart
    quick = "Metis", "Multilevel partitioning of the attracting pairs gives a start."

    def __init__(self, search: Search, base: Query, cost: PairCosts) -> None:
        self.search, self.rules, self.cost = search, base.rules, cost

    @staticmethod
    def suits(search: Search, base: Query, cost: PairCosts) -> bool:
        weights, rules = cost.attraction, base.rules
        attracting = weights.clip(min=0).sum() > 10 * -weights.clip(max=0).sum()
        sized = search.data.n >= thresholds.METIS_POINTS and len(weights) <= thresholds.METIS_PAIRS
        plain = not (cost.any_pair or rules.adjacency)
        return bool(attracting and sized and plain) and _balanced(rules) is not None

    def advance(self, level: float, labels: Ints) -> Iterator[Ints | None]:
        import pymetis
        from scipy.sparse import coo_array

        groups = self.search.problem(self.rules.fast, self.search.most).groups
        band, k = _balanced(self.rules), count_clusters(labels)
        assert band is not None
        sizes = groups.total(band.weights)
        mean = sizes.sum() / k
        if k < 2 or _FINE * sizes.max() > mean:
            return
        ends, weights = groups.of[self.cost.ends], self.cost.attraction
        kept = (weights > 0) & (ends >= 0).all(axis=1) & (ends[:, 0] != ends[:, 1])
        graph = coo_array((_whole(weights[kept]), ends[kept].T), (groups.n,) * 2)
        graph = (graph + graph.T).tocsr()
        slack = min(band.high / mean - 1, (k - 1) * (1 - band.low / mean), _MOST_SLACK)
        partition = partial(
            pymetis.part_graph,
            k,
            pymetis.CSRAdjacency(graph.indptr, graph.indices),
            vweights=_whole(sizes),
            eweights=graph.data,
            recursive=False,
        )
        calls = level**0.5 * min(_WORK / (groups.n + len(ends)), _MOST_CALLS) / np.log2(k)
        best, least = None, np.inf
        with clock.share(0.7):
            for seed in self.search.rng.integers(2**31, size=max(int(calls), 1)).tolist():
                clock.check()
                options = pymetis.Options(ufactor=max(int(1_000 * slack), 1), seed=seed)
                cut, parts = partition(options=options)
                if cut < least:
                    best, least = ints(parts), cut
        yield None if best is None else groups.labels(best)


def _balanced(rules: Rules) -> Band | None:
    """The tightest limit on a weight that most points have."""
    for band in bands(rules):
        binds = band.low > 0 or band.high < band.weights.sum()
        if binds and 2 * np.count_nonzero(band.weights) > len(band.weights):
            return band
    return None


def _whole(weights: Floats) -> Ints:
    if (weights == np.round(weights)).all() and weights.sum() <= _PRECISION:
        return weights.astype(np.int64)
    return np.ceil(weights * (_PRECISION / weights.sum())).astype(np.int64)
