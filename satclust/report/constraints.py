"""A model's constraints as a list for people, with what became of each."""

from collections.abc import Iterable, Iterator

import numpy as np

from satclust.constraints.soft import Soft
from satclust.data.points import Data
from satclust.model import Model
from satclust.modelling.constraint import Constraint
from satclust.result import Result


def outcomes(model: Model, result: Result) -> Iterator[tuple[str, str, str]]:
    """Each constraint's outcome, its meaning and its code. Those in trouble come first."""
    troubled = result.conflict.constraints if result.conflict else result.broken
    trouble = "in conflict" if result.conflict else "given up"
    yield from ((trouble, each.describe(model.data), repr(each)) for each in troubled)
    listed, outcome = set(map(repr, troubled)), "" if result.labels is None else "holds"
    for each in one_by_one(model.constraints, model.data):
        if repr(each) not in listed:
            yield outcome, each.describe(model.data), repr(each)


def one_by_one(constraints: Iterable[Constraint], data: Data) -> Iterator[Constraint]:
    """The constraints, with bundles of links taken apart."""
    everyone = np.ones(data.n, bool)
    for each in constraints:
        if isinstance(each, Soft):
            yield from each.pieces(data)
        else:
            yield from each.parts(data, everyone) if each.separable else [each]
