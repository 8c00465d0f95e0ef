"""The changes that a person makes: moves by hand, locks, mending, and new rules.

Each is one step of the session's history. Work that may be refused is done on a copy.
"""

import copy
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

import satclust as sc
from satclust.cli.review.view import View, is_lock
from satclust.cli.session import Draft, with_draft
from satclust.constraints.locks import Locked
from satclust.incremental.state import demands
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
    def none(cls, view: View) -> "Change":
        return cls(view.rules, ints(view.live.labels), view.locked, view.session.draft)

    @property
    def shown(self) -> Ints:
        return with_draft(self.labels, self.draft)

    def constraints(self, labels: Ints) -> list[sc.Constraint]:
        """The rules, and the locks at some labels. An outlier has no cluster to be locked in."""
        rows = self.locked[labels[self.locked] >= 0]
        return [*self.rules, *([Locked.at(rows, labels)] if len(rows) else [])]


def closed(view: View) -> list[sc.Constraint]:
    """The rules that a cluster in which everyone is locked takes nobody new from a search."""
    labels = view.labels
    sizes = totals(labels)
    full = (totals(labels[view.locked], k=len(sizes)) == sizes) & (sizes > 0)
    return [
        sc.ClusterSize(at_most=int(sizes[cluster]), cluster=view.data.cluster_name(cluster))
        for cluster in np.flatnonzero(full).tolist()
    ]


def commit(view: View, change: Change) -> None:
    """A draft that breaks no rule becomes the valid labels, and any other is kept beside them."""
    live, session, shown = view.live, view.session, change.shown
    draft = {row: own for row, own in change.draft.items() if own != change.labels[row]}
    unlocked = live.model._with_checked(tuple(change.rules))
    if draft and demands(unlocked, live.objective).allows(shown):
        change, draft = change._replace(labels=shown), {}
    same_rules = list(map(id, change.rules)) == list(map(id, view.rules))
    same_locks = np.array_equal(change.locked, view.locked)
    moved = change.labels != live.labels
    changes = not (same_rules and same_locks) or bool(moved.any())
    if same_rules and same_locks and not moved[change.locked].any():
        constraints = None
    else:
        constraints = change.constraints(change.labels)
    if changes:
        live.relabel(change.labels, constraints)
    session.record(draft, changes)


def moved(view: View, targets: dict[int, int], lock: bool) -> Change:
    """Only these rows move. A lock goes with its row."""
    now = Change.none(view)
    locked = ints(np.union1d(now.locked, list(targets))) if lock else now.locked
    return now._replace(draft=now.draft | targets, locked=locked)


def locking(view: View, rows: Sequence[int], on: bool) -> Change:
    now = Change.none(view)
    return now._replace(locked=ints((np.union1d if on else np.setdiff1d)(now.locked, rows)))


def trial(view: View, seconds: float | None = SECONDS) -> sc.IncrementalClustering:
    """A copy to try a change on."""
    other = copy.copy(view.live)
    other.time_limit = seconds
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
    now, other = Change.none(view), trial(view)
    known = set(map(id, now.rules))
    kept, new = ([x for x in rules if (id(x) in known) == old] for old in (True, False))
    if len(kept) < len(now.rules):
        other.relabel(now.labels, now._replace(rules=kept).constraints(now.labels))
    update = other.add(*new, strategy=strategy)
    labels = _outcome(other, update, now._replace(rules=rules).constraints(now.labels))
    added = [each for each in other.model.constraints if not is_lock(each)][len(kept) :]
    if len(added) != len(new):  # one of them was there already
        return now._replace(rules=[*kept, *added], labels=labels)
    checked = iter(added)
    return now._replace(
        rules=[x if id(x) in known else next(checked) for x in rules], labels=labels
    )


def mended(view: View, placed: dict[int, int]) -> Change:
    """Valid labels with the draft's moves, in which the fewest others move.

    Those that were `placed` by hand, and are still there, move only if they must.
    """
    now = Change.none(view)
    held = [row for row, cluster in placed.items() if now.labels[row] == cluster]
    if set(held) - now.draft.keys():
        with suppress(Refused):
            return _mended(view, ints(np.union1d(now.locked, held)))
    return _mended(view, now.locked)


def _mended(view: View, held: Ints) -> Change:
    now, other = Change.none(view), trial(view)
    staying = now._replace(locked=np.setdiff1d(held, ints(list(now.draft))))
    other.relabel(now.labels, staying.constraints(now.labels))
    moves = [view.placing(row, cluster) for row, cluster in now.draft.items()]
    return now._replace(labels=_outcome(other, other.add(*moves, *closed(view)), []), draft={})
