"""Anticlustering: groups that are each as mixed as the whole."""

import copy

import numpy as np

from satclust.constraints.sizes import limits_sizes
from satclust.constraints.statement import Statement
from satclust.data.points import Data
from satclust.data.tables import SparseSpace
from satclust.errors import InputError
from satclust.measures.dense import Closeness
from satclust.objectives.base import DistanceObjective, Objective
from satclust.rules.sizes import SizeSpread


class MaximizeDiversity(DistanceObjective):
    """The sum of the distances over pairs within clusters.

    Unless the model limits sizes or totals, even sizes rank just above that sum: the largest and
    the smallest cluster differ by at most 1, or else by as little as the constraints allow.
    """

    quantity, sign, adds_up = "diversity", -1, True

    def check(self, data: Data, least: int, most: int) -> None:
        space = self.space(data)
        if (
            isinstance(space, SparseSpace)
            and np.isinf(space.tree.lengths if space.triangular else space.from_rows([0])).any()
        ):
            raise InputError("MaximizeDiversity needs every distance, but some are infinite")

    def _node(self, data: Data) -> Closeness:
        return Closeness(self.space(data))

    def for_model(self, statement: Statement) -> Objective:
        bound = copy.copy(self)
        limited = limits_sizes(statement.constraints)
        vars(bound).update(sizes=None if limited else SizeSpread(statement.shape))
        return bound
