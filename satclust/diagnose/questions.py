"""Questions about a model: which labellings are valid, and what all of them obey."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from satclust import clock
from satclust.constraints.barred import tables_in, with_bars
from satclust.constraints.statement import Statement
from satclust.diagnose.conflict import find_conflict
from satclust.diagnose.explain import by_kind
from satclust.engine.search import Search
from satclust.engine.solutions import solutions
from satclust.engine.workspace import Deciding
from satclust.errors import InputError
from satclust.modelling.constraint import Constraint
from satclust.modelling.logic import Not, as_single, conjunction


@dataclass(frozen=True, eq=False)
class Entailment:
    """The report of `Model.entails`. It prints as an explanation.

    Attributes
    ----------
    holds
        Whether every valid labelling obeys `constraint`; None if time ran out.
    because
        If it holds, those of the model's constraints that it follows from.
    minimal
        Whether each of them is shown to be needed.
    counterexample
        If it does not hold, valid labels that break it.
    """

    constraint: Constraint
    holds: bool | None
    explanation: str
    because: list[Constraint] | None = None
    minimal: bool = False
    counterexample: np.ndarray | None = None

    def __bool__(self) -> bool:
        if self.holds is None:
            raise TimeoutError(self.explanation)
        return self.holds

    def __str__(self) -> str:
        return self.explanation


def entails(statement: Statement, constraint: Constraint, time_limit: float | None) -> Entailment:
    """A constraint follows exactly if the model is impossible with its negation."""
    if not constraint.is_hard:
        raise InputError(f"{constraint!r} may always be broken; ask about the constraint inside it")
    data, own = statement.data, with_bars([constraint], tables_in([constraint]))
    denial = Not(as_single(conjunction(own)))
    doubting = statement.of_only([*statement.hard, denial])
    search = Search(data, statement.n_labels, Deciding(), 0)
    with search, clock.limit(time_limit), suppress(clock.OutOfTime):
        answer = search.ask(doubting.query)
        if answer.labels is not None:
            labels = doubting.checked(answer.labels, renumber=True).astype(np.int64)
            faults = (found for each in own for found in each.violations(data, labels))
            fault = next(faults).message or "it is broken"
            text = f"{constraint!r} does not follow: in one valid labelling, {fault}."
            return Entailment(constraint, False, text, counterexample=labels)
        if answer.refutation:
            found = find_conflict(
                search, statement.of_only(statement.hard), answer.refutation, denial
            )
            lines = [f"  {words} [{code}]" for words, code in by_kind(found.constraints, data)]
            source = "from:" if lines else "with no constraint at all."
            text = "\n".join([f"{constraint!r} follows {source}", *lines])
            return Entailment(constraint, True, text, found.constraints, found.minimal)
    return Entailment(constraint, None, f"Time ran out before {constraint!r} was settled.")


def list_solutions(
    statement: Statement, limit: int | None, time_limit: float | None
) -> Iterator[np.ndarray]:
    """See `Model.solutions`. The clock runs only while the next one is being looked for."""
    hard = statement.of_only(statement.hard)
    left, count = np.inf if time_limit is None else time_limit, 0
    with Search(hard.data, hard.n_labels, Deciding(), 0) as search:
        symmetric = hard.rules.symmetric or all(each.symmetric for each in hard.constraints)
        found: Any = solutions(search, hard.query, symmetric)
        with closing(found):
            while count != limit:
                try:
                    with clock.limit(left):
                        labels, left = next(found, None), clock.left()
                except clock.OutOfTime:
                    message = f"time_limit={time_limit} ran out after {count:,} solutions"
                    raise TimeoutError(message) from None
                if labels is None:
                    return
                count += 1
                yield hard.checked(labels).astype(np.int64)
