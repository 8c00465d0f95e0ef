"""The changes that a person makes: moves by hand, locks, mending, and new rules.

Each is one step of the session's history. Work that may be refused is done on a copy.
"""

import copy
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

import satclust as sc
from satclust.cli.review.view import View, identical
from satclust.cli.session import Draft, with_draft
from satclust.constraints.locks import Locked
from satclust.incremental.state import demands
from satclust.modelling.constraint import holds
from satclust.native import Ints, ints, totals

SECONDS = 15  # for a change that the person waits for


class Refused(Exception):
    """No valid labels were found. Any `constraints` are those of a model to seek repairs for."""

    def __init__(self, update: sc.Update, constraints: Sequence[sc.Constraint]) -> None:
        self.update, self.constraints = update, constraints


class Change(NamedTuple):
    """The state after a change. The rows in `draft` are shown in other clusters than `labels`."""

    rules: Sequence[sc.Constraint]
    labels: Ints
    locked: Ints
    draft: Draft

    @classmethod
    def present(cls, view: View) -> "Change":
        """The state as it is now."""
        return cls(view.rules, ints(view.live.labels), view.locked, view.session.draft)

    @property
    def shown(self) -> Ints:
        return with_draft(self.labels, self.draft)

    def constraints(self, view: View) -> list[sc.Constraint]:
        """The rules and the locks, at the valid labels. An `InCluster` that still holds stays."""
        data, rows = view.data, self.locked[self.labels[self.locked] >= 0]
        pinned, locked = {}, set(rows.tolist())
        for pin in view.pins:
            row = data.row(pin.point)
            if row in locked and self.labels[row] == data.cluster(pin.cluster):
                pinned[row] = pin
        rows = ints(np.setdiff1d(rows, ints(list(pinned))))
        locks = [Locked.at(rows, self.labels)] if len(rows) else []
        return [*self.rules, *pinned.values(), *locks]

    def draft_unlocked(self) -> "Change":
        """A search starts from the valid labels, where the rows of a draft must not be held."""
        return self._replace(locked=ints(np.setdiff1d(self.locked, ints(list(self.draft)))))

    def is_valid(self, view: View) -> bool:
        """Whether the labels that are shown obey the rules."""
        return demands(view.model_with(self.rules), view.live.objective).allows(self.shown)


def closed_clusters(view: View) -> list[sc.Constraint]:
    """The rules that a cluster in which everyone is locked takes nobody new from a search."""
    labels = view.labels
    sizes = totals(labels)
    full = (totals(labels[view.locked], k=len(sizes)) == sizes) & (sizes > 0)
    return [
        sc.ClusterSize(at_most=int(sizes[cluster]), cluster=view.data.cluster_name(cluster))
        for cluster in np.flatnonzero(full).tolist()
    ]


def commit(view: View, change: Change) -> bool:
    """Make the change, and say whether there was any.

    A draft that breaks no rule becomes the valid labels, and any other is kept beside them.
    """
    live, session = view.live, view.session
    draft = {row: to for row, to in change.draft.items() if to != change.labels[row]}
    if draft and change.is_valid(view):
        change, draft = change._replace(labels=change.shown), {}
    same = identical(change.rules, view.rules) and np.array_equal(change.locked, view.locked)
    moved = change.labels != live.labels
    if same and not moved.any():
        if draft == session.draft:
            return False
        session.record(draft, with_live=False)
        return True
    restate = not same or moved[change.locked].any()
    update = live.relabel(change.labels, change.constraints(view) if restate else None)
    assert update.accepted, update
    session.record(draft, with_live=True)
    return True


def moved(view: View, targets: dict[int, int]) -> Change:
    """Only these rows move. A lock goes with its row."""
    now = Change.present(view)
    return now._replace(draft=now.draft | targets)


def locking(view: View, rows: Sequence[int], on: bool) -> Change:
    now = Change.present(view)
    return now._replace(locked=ints((np.union1d if on else np.setdiff1d)(now.locked, rows)))


def trial(
    view: View, start: Change, closed: Sequence[sc.Constraint] = (), seconds: float = SECONDS
) -> sc.IncrementalClustering:
    """A copy to search on, at the valid labels of `start` and under its constraints.

    Clusters stay `closed` unless they have more members there than are shown.
    """
    other = copy.copy(view.live)
    other.time_limit = seconds
    constraints = start.constraints(view)
    constraints += [each for each in closed if holds(each, view.data, start.labels)]
    if not identical(constraints, other.model.constraints) or (start.labels != other.labels).any():
        update = other.relabel(start.labels, constraints)
        assert update.accepted, update
    return other


def _outcome(
    other: sc.IncrementalClustering, update: sc.Update, wanted: list[sc.Constraint]
) -> Ints:
    if not update.accepted:
        raise Refused(update, wanted)
    return ints(other.labels)


def with_rules(
    view: View, rules: Sequence[sc.Constraint], strategy: str = "fewest_moves"
) -> Change:
    """Other rules, and the valid labels that follow from them. Any draft stays beside those."""
    now = Change.present(view)
    known = set(map(id, now.rules))
    kept = [each for each in rules if id(each) in known]
    new = [each for each in rules if id(each) not in known]
    start = now.draft_unlocked()
    closed = closed_clusters(view)
    for attempt in [closed, []] if closed else [[]]:  # locked clusters grow only if they must
        other = trial(view, start._replace(rules=kept), attempt)
        first = len(other.model.constraints)
        if (update := other.add(*new, strategy=strategy)).accepted:
            break
    labels = _outcome(other, update, start._replace(rules=rules).constraints(view))
    added = other.model.constraints[first:]
    if len(added) != len(new):  # one of them was there already
        return now._replace(rules=[*kept, *added], labels=labels)
    checked = iter(added)
    return now._replace(
        rules=[x if id(x) in known else next(checked) for x in rules], labels=labels
    )


def mended(view: View, placed: Draft, more: Draft | None = None) -> Change:
    """Valid labels with the draft's moves and any `more`, in which the fewest others move.

    Only if they must, those that were `placed` by hand move again, and then locked clusters grow.
    """
    now, closed = moved(view, more or {}), closed_clusters(view)
    moves = [view.placing(row, cluster) for row, cluster in now.draft.items()]
    staying = [
        view.placing(row, cluster)
        for row, cluster in placed.items()
        if now.labels[row] == cluster and row not in now.draft
    ]

    def attempt(*rules: sc.Constraint) -> Change:
        other = trial(view, now.draft_unlocked())
        return now._replace(labels=_outcome(other, other.add(*moves, *rules), []), draft={})

    if staying:
        with suppress(Refused):
            return attempt(*staying, *closed)
    if closed:
        with suppress(Refused):
            return attempt(*closed)
    return attempt()
