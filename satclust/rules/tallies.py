"""Array forms that annealing can measure a labelling against, and the other operators cannot."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from satclust.graph.sparse import Graph
from satclust.native import Floats, Ints, ints
from satclust.rules.forms import Load


class ValueCount(NamedTuple):
    """Every non-empty cluster, or that one, has from `low` to `high` different `values`.

    Values are numbers from 0 by row, with -1 for none. With `repeats`, what is counted is the rows
    beyond the first of each value.
    """

    values: Ints
    low: float
    high: float
    cluster: int | None = None
    repeats: bool = False


class Gate(NamedTuple):
    """True if the weights of its true facts and inputs, which may be negative, reach `bound`.

    A fact is two rows that share a cluster, or a row and `-1 - cluster` for being in that one.
    """

    bound: float
    facts: Ints
    weights: Floats
    inputs: tuple[tuple[Gate, float], ...] = ()

    @classmethod
    def counting(cls, facts: Ints, wanted: bool, count: int) -> Gate:
        """At least `count` of the facts are true or, if they are not `wanted`, false."""
        bound = count - 0.5 - (0 if wanted else len(facts))
        return cls(bound, facts, np.full(len(facts), 1.0 if wanted else -1.0))

    @classmethod
    def over(
        cls, gates: Sequence[Gate | None], weights: Iterable[float], bound: float
    ) -> Gate | None:
        """A gate over others, if all of them exist. One of a single fact becomes that fact."""
        facts, own, inputs = [], [], []
        for gate, weight in zip(gates, weights, strict=True):
            if gate is None:
                return None
            if len(gate.facts) != 1 or gate.inputs:
                inputs.append((gate, weight))
                continue
            when_false, when_true = int(gate.bound <= 0), int(gate.bound <= gate.weights[0])
            facts.append(gate.facts[0])
            own.append(weight * (when_true - when_false))
            bound -= weight * when_false
        return cls(bound, ints(facts).reshape(-1, 2), np.array(own, float), tuple(inputs))


class Tallies(NamedTuple):
    """Conditions that must all hold. The `or_none` loads may be 0 as well.

    Each cluster is in one piece in each of the graphs on the rows that are listed as `connected`.
    """

    or_none: tuple[Load, ...] = ()
    values: tuple[ValueCount, ...] = ()
    gates: tuple[Gate, ...] = ()
    connected: tuple[Graph, ...] = ()

    @classmethod
    def of_all(cls, several: Iterable[Tallies]) -> Tallies:
        fields = zip(cls(), *several, strict=True)
        return cls(*(tuple(each for part in parts for each in part) for parts in fields))
