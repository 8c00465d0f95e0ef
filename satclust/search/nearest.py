"""The valid labels with the fewest moves from given ones, by the general methods."""

from collections.abc import Iterator, Sequence

import numpy as np

from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.expressions.node import Node
from satclust.expressions.operators import Linear
from satclust.measures.chosen import PointCosts
from satclust.measures.indicators import Indicators
from satclust.native import Ints, pairs
from satclust.search.stages import Stage, in_turn

ONE_ROUND = 1.5  # a level of effort


def moves_from(home: Ints) -> Stage:
    moves: Node = PointCosts(len(home), homes=((np.maximum(home, -1), np.ones(len(home))),))
    if len(outliers := np.flatnonzero(home == -1)):  # placing one is a move too
        moves = Linear([moves, Indicators(pairs(np.repeat(outliers, 2)))], [1, 1])
    return Stage("moves", moves)


def nearer(
    search: Search, query: Query, ties: Sequence[Stage], home: Ints, labels: Ints
) -> Iterator[tuple[Ints, bool]]:
    """Ever better labels, from valid ones, each with whether its moves are proved the fewest."""
    if search.hurried:
        search.last_level = ONE_ROUND
    minimal = None
    for found, _ in in_turn(search, query, [moves_from(home), *ties], labels):
        if minimal is None:  # the other stages only break ties, and get one round each
            minimal, search.last_level = found.closed(), ONE_ROUND
        yield found.labels, minimal
