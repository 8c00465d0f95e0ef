"""A model's constraints as a list for people, with what became of each."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from satclust.constraints.soft import Soft
from satclust.data.points import Data
from satclust.diagnose.explain import by_kind
from satclust.model import Model
from satclust.modelling.constraint import Constraint
from satclust.result import Result

_ONE_BY_ONE = 30  # with more constraints than this, those of one kind are summed up


def outcomes(model: Model, result: Result) -> Iterator[tuple[str, str, str]]:
    """Each constraint's outcome, its meaning and its code. Those in trouble come first."""
    data, troubled = model.data, result.conflict.constraints if result.conflict else result.broken
    trouble = "in conflict" if result.conflict else "given up"
    yield from ((trouble, *each) for each in by_kind(troubled, data))
    parts = list(islice(one_by_one(model.constraints, data), _ONE_BY_ONE + 1))
    listed, outcome = set(map(repr, troubled)), "" if result.labels is None else "holds"
    if len(parts) <= _ONE_BY_ONE:
        others = [each for each in parts if repr(each) not in listed]
        yield from ((outcome, each.describe(data), repr(each)) for each in others)
        return
    for hard in True, False:
        others = [x for x in model.constraints if x.is_hard == hard and repr(x) not in listed]
        partly = "holds, but for those above" if troubled and outcome and not hard else outcome
        yield from ((partly, *each) for each in by_kind(others, data))


def one_by_one(constraints: Iterable[Constraint], data: Data) -> Iterator[Constraint]:
    """The constraints, with bundles of links taken apart."""
    everyone = np.ones(data.n, bool)
    for each in constraints:
        if isinstance(each, Soft):
            yield from each.pieces(data)
        else:
            yield from each.parts(data, everyone) if each.separable else [each]
