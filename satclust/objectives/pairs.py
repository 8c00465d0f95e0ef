"""Objectives that add up over pairs: scores that are overruled, and edges that are cut."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from satclust import clock
from satclust.constraints.statement import Statement
from satclust.data.edges import Edges, pair_array, pair_numbers, surviving
from satclust.data.inputs import MAX_AMOUNT
from satclust.data.points import Data
from satclust.errors import InputError, first_true
from satclust.graph.sparse import components
from satclust.measures.pairs import PairCosts
from satclust.native import Floats, Ints, ints, pairs, shared
from satclust.objectives.base import Objective


class _OnPairs(Objective):
    symmetric = adds_up = True

    def ends(self, data: Data) -> Ints:
        """The two rows of each pair."""
        return self.as_node(data).ends  # type: ignore[attr-defined]


@dataclass(frozen=True, init=False, repr=False, eq=False)
class MinimizeDisagreement(_OnPairs):
    """Correlation clustering: the scores that the clusters overrule.

    That is the positive scores of parted pairs, and the sizes of the negative scores of joined
    ones. Any other pair scores `unlisted`, which is 0 or less. Points that no chain of positive
    scores links stay apart, unless a constraint joins them. `result.centres` names the member of
    each cluster that scores highest with the others.
    """

    pairs: np.ndarray
    scores: Floats
    unlisted: float

    quantity = "disagreement"

    def __init__(self, pairs: Any, scores: Any, *, unlisted: float = 0) -> None:
        if (
            isinstance(unlisted, bool)
            or not isinstance(unlisted, Real)
            or not -MAX_AMOUNT < unlisted <= 0
        ):
            raise InputError(f"unlisted must be a finite number, 0 or less, not {unlisted!r}")
        ends = pair_array("MinimizeDisagreement takes pairs", pairs)
        scores = np.full(len(ends), scores) if isinstance(scores, Real) else scores
        vars(self).update(
            pairs=ends, scores=pair_numbers("scores", scores, len(ends)), unlisted=unlisted
        )
        if (at := first_true(ends[:, 0] == ends[:, 1])) is not None:
            raise InputError(f"pair {at} is of the point {ends[at].tolist()[0]!r} with itself")

    def __repr__(self) -> str:
        unlisted = f", unlisted={self.unlisted}" if self.unlisted else ""
        return f"MinimizeDisagreement(<{len(self.pairs):,} pairs>{unlisted})"

    def __eq__(self, other: object) -> bool:
        names = "pairs", "scores", "unlisted"
        return type(other) is type(self) and all(
            np.array_equal(vars(self)[x], vars(other)[x]) for x in names
        )

    def __hash__(self) -> int:
        return hash(len(self.pairs))

    def _node(self, data: Data) -> PairCosts:
        ends = data.rows(self.pairs).reshape(-1, 2)
        costs = np.maximum(-self.scores, 0), np.maximum(self.scores, 0), np.zeros(len(ends))
        if not self.unlisted:
            return PairCosts(data.n, ends, *costs)
        listed = np.unique(np.sort(ends) @ np.array([data.n, 1]), return_index=True)[1]
        return PairCosts(data.n, ends, *costs, unlisted=((-float(self.unlisted), listed),))

    def restricted(self, data: Data, kept: Ints) -> Objective:
        at, names = surviving(data, self.ends(data), kept)
        return MinimizeDisagreement(names, self.scores[at], unlisted=self.unlisted)

    def tidied(self, data: Data, labels: Ints, joins: Ints) -> Ints:
        ends = np.concatenate([self.ends(data)[self.scores > 0], joins])
        clock.check()
        pieces = components(data.n, pairs(ends[shared(labels, ends)]))
        ranks = np.unique(pieces[labels >= 0], return_inverse=True)[1]
        if ranks.max() + 1 == len(np.unique(labels[labels >= 0])):
            return labels
        pieces[labels >= 0], pieces[labels < 0] = ranks, -1
        return pieces

    def centres(self, data: Data, labels: Ints) -> Ints:
        ends = self.ends(data)
        inside = shared(labels, ends)
        backing = np.bincount(
            ends[inside].ravel(), np.repeat(self.scores[inside] - self.unlisted, 2), data.n
        )
        most = np.full(labels.max() + 2, -np.inf)
        np.maximum.at(most, labels, backing)
        best = np.flatnonzero((backing == most[labels]) & (labels >= 0))
        return ints(best[np.unique(labels[best], return_index=True)[1]])


@dataclass(frozen=True)
class MinimizeCut(_OnPairs):
    """The total `weight` of a graph's edges between clusters, each 1 by default.

    The graph is a networkx graph whose nodes name points, a sparse matrix, or an array of pairs.
    """

    graph: Any

    quantity = "cut"

    def __post_init__(self) -> None:
        object.__setattr__(self, "graph", Edges.of(self.graph, "MinimizeCut"))
        if self.graph.weights.min(initial=0) < 0:
            raise InputError(
                "MinimizeCut takes weights from 0; for others use MinimizeDisagreement"
            )

    def for_model(self, statement: Statement) -> Objective:
        graph = self.graph.matched(statement.data)
        return self if graph is self.graph else MinimizeCut(graph)

    def _node(self, data: Data) -> PairCosts:
        weights = self.graph.weights
        return PairCosts(data.n, self.graph.rows(data), 0 * weights, weights, 0 * weights)

    def restricted(self, data: Data, kept: Ints) -> Objective:
        return MinimizeCut(self.graph.restricted(data, kept))
