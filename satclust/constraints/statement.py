"""A model's constraints in both forms: as rules for the engine, and as definitions for checking."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Protocol

import numpy as np

from satclust import clock
from satclust.constraints.barred import tables_in, with_bars
from satclust.constraints.encoder import Encoder, encoded
from satclust.constraints.soft import Soft
from satclust.costs.inertia import InertiaCost
from satclust.data.points import Data
from satclust.engine.query import Query
from satclust.engine.solutions import in_order
from satclust.errors import InputError, SolverError
from satclust.expressions.node import Axis, Shape
from satclust.modelling.constraint import Constraint, Violation, violations_of, within
from satclust.modelling.expression import compiled
from satclust.native import Ints, ints, pairs, totals
from satclust.rules.base import Rules
from satclust.rules.frame import ClusterCount, OutlierLimit
from satclust.rules.links import Apart, Together
from satclust.rules.penalty import Budget, Penalty, SoftRule

_PROBE = 16  # clusters with which a constraint is first asked to state itself


class Stated(Protocol):
    """A `Model`, as the layers below it see one."""

    data: Data
    constraints: tuple[Constraint, ...]
    counts: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Statement:
    """Constraints that are known to suit the points, and the least and the most clusters."""

    data: Data
    constraints: Sequence[Constraint]
    counts: tuple[int, int]

    @classmethod
    def of(cls, model: Stated) -> Statement:
        constraints = with_bars(model.constraints, tables_in(model.constraints))
        return cls(model.data, constraints, model.counts)

    @property
    def n_labels(self) -> int:
        """Labels are below this. With named clusters it can be more than may be in use at once."""
        return self.data.n_labels(self.counts[1])

    def of_only(self, constraints: Sequence[Constraint]) -> Statement:
        """The statement of other constraints."""
        return Statement(self.data, constraints, self.counts)

    @property
    def hard(self) -> list[Constraint]:
        return [each for each in self.constraints if each.is_hard]

    @property
    def shape(self) -> Shape:
        return Shape(self.data.n, *self.counts, self.data.outliers)

    def encoded(self, constraints: Iterable[Constraint]) -> Encoder:
        return encoded(constraints, self.data, min(self.n_labels, _PROBE))

    @cached_property
    def _encoder(self) -> Encoder:
        return self.encoded(self.hard)

    @cached_property
    def rules(self) -> Rules:
        """The hard constraints, and the numbers of clusters and of outliers."""
        outliers = [OutlierLimit(self.data.outliers)] if self.data.outliers else []
        return Rules(ClusterCount(*self.counts), *outliers, self._encoder.rules())

    @cached_property
    def _soft(self) -> list[Soft]:
        """The soft constraints, and those that hard ones state through `Encoder.prefer`."""
        nested = self._encoder.preferred
        if nested and self.n_labels > _PROBE:  # there may be one for each cluster
            nested = encoded(self.hard, self.data, self.n_labels).preferred
        given = [each for each in self.constraints if isinstance(each, Soft)]
        return given + [Soft(constraint, weight) for constraint, weight in nested]

    @cached_property
    def penalty(self) -> Penalty:
        """The soft constraints. Links become pair costs, which the local search can anneal."""
        ends, costs, others = [pairs()], [np.zeros(0)], []
        for soft in self._soft:
            enc = self.encoded([soft.constraint])
            if enc.preferred:
                raise InputError(f"{soft.constraint!r} is soft already")
            rules = enc.rules()
            if soft.constraint._axis is not Axis.SINGLE:
                entries = compiled(soft.constraint, enc).in_domain().unbroken
                others.append(SoftRule(rules, soft.weight, entries))
                continue
            links = [rule for rule in rules if isinstance(rule, Together | Apart)]
            count = sum(len(rule.ends) for rule in links)
            if len(links) < len(rules) or not (soft.constraint.separable or count == 1):
                others.append(SoftRule(rules, soft.weight))
                continue
            ends += [rule.ends for rule in links]
            signs = [
                np.full(len(rule.ends), 1.0 if isinstance(rule, Apart) else -1.0) for rule in links
            ]
            costs.append(np.concatenate([[], *signs]) * soft.weight)
        return Penalty(self.data.n, np.concatenate(ends), np.concatenate(costs), others)

    @cached_property
    def all_rules(self) -> Rules:
        """The hard rules and the soft ones, for questions about their traits."""
        return self.rules + Budget(self.penalty, math.inf) if len(self.penalty) else self.rules

    @cached_property
    def query(self) -> Query:
        """Asks for any labels that obey the hard constraints, compact ones if possible."""
        homes = (
            home
            for each in self.constraints
            for part in within(each)
            if (home := part.home) is not None
        )
        return Query(self.rules, InertiaCost(self.data), start=next(homes, None))

    def within(self, budget: float) -> Query:
        """`query`, with the integer penalty at most `budget`."""
        if not len(self.penalty):
            return self.query
        return self.query + (Budget(self.penalty, budget) if budget else self.penalty.everything)

    def keeping(self, labels: Ints) -> Query:
        """`query`, with the soft constraints that `labels` obeys as hard ones."""
        return self.query + self.penalty.keeping(labels)

    def violations(self, labels: Ints) -> Iterator[Violation]:
        """What `labels` breaks, from the definitions: first what is hard, then what is soft."""
        return chain(self.hard_violations(labels), self.soft_violations(labels))

    def hard_violations(self, labels: Ints) -> Iterator[Violation]:
        yield from self._count_violations(labels)
        for constraint in self.hard:
            clock.check()
            yield from (v for v in violations_of(constraint, self.data, labels) if v.hard)

    def soft_violations(self, labels: Ints) -> Iterator[Violation]:
        for soft in self._soft:
            clock.check()
            yield from violations_of(soft, self.data, labels)

    def _count_violations(self, labels: Ints) -> Iterator[Violation]:
        (least, most), sizes = self.counts, totals(labels)
        if (out := len(labels) - int(sizes.sum())) > self.data.outliers:
            yield Violation(
                None, (), f"there are {out:,} outliers, not at most {self.data.outliers:,}"
            )
        count = np.count_nonzero(sizes)
        if not least <= count <= most:
            wanted = f"{least}" if least == most else f"{least} to {most}"
            yield Violation(None, (), f"the number of non-empty clusters is {count}, not {wanted}")
        elif len(sizes) > self.n_labels:
            last = self.n_labels - 1
            message = f"there is a label {len(sizes) - 1}, but labels run from 0 to {last}"
            yield Violation(None, (int(labels.argmax()),), message)

    def allows(self, labels: Ints) -> bool:
        """Whether `labels` obeys every hard constraint."""
        return next(self.hard_violations(labels), None) is None

    def broken_weight(self, labels: Ints) -> float:
        """The weight of the soft constraints that `labels` breaks, from the definitions."""
        return math.fsum(soft.paid(self.data, labels) for soft in self._soft)

    def checked(self, labels: Ints, renumber: bool = False) -> Ints:
        """The labels, after the check that all must pass before anyone sees them."""
        labels = self._renumbered(labels) if renumber else ints(labels)
        if violation := next(self.hard_violations(labels), None):
            message = (
                f"the solver's labels break {violation}. If that constraint is your own, its "
                "clauses allow too much: test it with satclust.testing.check_constraint"
            )
            if labels.min() < 0:
                message += ", with outliers=1: two labels of -1 share no cluster"
            raise SolverError(message)
        return labels

    def _renumbered(self, labels: Ints) -> Ints:
        """Number clusters from 0 by first appearance, unless some constraint would notice."""
        if self.all_rules.named:
            return labels
        if self.all_rules.anonymous:
            return in_order(labels)
        # A user's constraint may name clusters without saying so. Then only close the gaps.
        tidy = ints(np.append(np.cumsum(totals(labels) > 0) - 1, -1))[labels]
        same = np.array_equal(tidy, labels) or (
            self.allows(tidy) and self.broken_weight(tidy) == self.broken_weight(labels)
        )
        return tidy if same else labels

    def matched(self, labels: Ints, home: Ints) -> Ints:
        """Rename the clusters that no constraint names, so that most points keep their label."""
        from scipy.sparse import coo_array, csgraph, eye_array, hstack

        named, size = self.all_rules.named, int(max(labels.max(), home.max())) + 1
        free = ints([cluster for cluster in range(size) if cluster not in named])
        both = (labels >= 0) & (home >= 0)
        ends = labels[both], home[both]
        shared = coo_array((np.ones(both.sum()), ends), shape=(size, size)).tocsr()
        # Each cluster also gets a stand-in name of little worth, so that a full matching exists.
        options = hstack([shared[free][:, free], eye_array(len(free)) / (size + 1)], format="csr")
        chosen = csgraph.min_weight_full_bipartite_matching(options, maximize=True)[1]
        unmatched = chosen >= len(free)
        chosen[unmatched] = np.setdiff1d(np.arange(len(free)), chosen)
        renaming = ints([*range(size), -1])
        renaming[free] = free[chosen]
        renamed, weight = renaming[labels], self.broken_weight
        return renamed if self.allows(renamed) and weight(renamed) <= weight(labels) else labels
