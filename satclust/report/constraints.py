"""A model's constraints as a list for people, with what became of each."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from satclust.constraints.locks import SwitchedOff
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
    for hard, word in (True, "broken"), (False, "given up"):
        own = [each for each in troubled if each.is_hard == hard]
        yield from (("in conflict" if result.conflict else word, *x) for x in by_kind(own, data))
    off = [each.constraint for each in model.constraints if isinstance(each, SwitchedOff)]
    yield from (("switched off", *each) for each in by_kind(off, data))
    stated = [each for each in model.constraints if not isinstance(each, SwitchedOff)]
    parts = list(islice(one_by_one(stated, data), _ONE_BY_ONE + 1))
    listed, outcome = set(map(repr, troubled)), "" if result.labels is None else "holds"
    if len(parts) <= _ONE_BY_ONE:
        others = [each for each in parts if repr(each) not in listed]
        yield from ((outcome, each.describe(data), repr(each)) for each in others)
        return
    for hard in True, False:
        others = [x for x in stated if x.is_hard == hard and repr(x) not in listed]
        partly = outcome and any(each.is_hard == hard for each in troubled)
        word = "holds, but for those above" if partly else outcome
        yield from ((word, *each) for each in by_kind(others, data))


def one_by_one(constraints: Iterable[Constraint], data: Data) -> Iterator[Constraint]:
    """The constraints, with bundles of links taken apart."""
    everyone = np.ones(data.n, bool)
    for each in constraints:
        if isinstance(each, Soft):
            yield from each.pieces(data)
        else:
            yield from each.parts(data, everyone) if each.separable else [each]
