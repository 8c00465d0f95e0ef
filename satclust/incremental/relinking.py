"""After an answer about scored records: solving the clusters around it again."""

import numpy as np

from satclust.constraints.statement import Statement
from satclust.incremental.scored import ScoredInference
from satclust.incremental.state import State
from satclust.model import Model
from satclust.native import Floats, Ints, ints, totals
from satclust.objectives.pairs import MinimizeDisagreement
from satclust.solving import Run, Settings


def relinked(state: State, last: State, scored: MinimizeDisagreement, settings: Settings) -> State:
    """The state with new clusters around where it differs from `last`, by calibrated scores."""
    data = state.model.data
    changed = np.union1d(_newly_linked(state, last), np.flatnonzero(state.labels != last.labels))
    kept = _around(state.labels, changed, scored.ends(data), scored.scores)
    if not len(kept):
        return state
    constraints = (each.restricted(data, kept) for each in state.model.constraints)
    part = Model(data.subset(kept), None, [each for each in constraints if each is not None])
    found = (
        Run(Statement.of(part), ScoredInference(state, scored).calibrated(kept), settings)
        .solve()
        .labels
    )
    other = None if found is None else state.relabelled(_spliced(state.labels, kept, ints(found)))
    return other or state


def _newly_linked(state: State, last: State) -> Ints:
    """The rows of the links that one state has and the other lacks."""
    place, found = np.array([len(state.labels), 1]), list[Ints]()
    for new, old in zip(state.facts[:2], last.facts[:2], strict=True):
        found += np.divmod(np.setxor1d(new @ place, old @ place), place[0])
    return np.concatenate(found)


def _around(labels: Ints, rows: Ints, ends: Ints, scores: Floats) -> Ints:
    """The members of the clusters of some rows, and of those that a positive score ties to them."""
    tied = labels[ends[scores > 0]]
    near = tied[np.isin(tied, labels[rows]).any(axis=1)]
    return ints(np.flatnonzero(np.isin(labels, np.append(near, labels[rows])) & (labels >= 0)))


def _spliced(labels: Ints, kept: Ints, found: Ints) -> Ints:
    """The labels with other clusters for the `kept` rows, numbered so that most keep theirs."""
    from scipy.optimize import linear_sum_assignment

    old, position = np.unique(labels[kept], return_inverse=True)
    count, placed = int(found.max()) + 1, found >= 0
    unused = np.flatnonzero(totals(labels, k=len(labels) + count) == 0)[:count]
    common = np.zeros((count, len(old) + count))
    np.add.at(common, (found[placed], position[placed]), 1)
    numbers = np.append(old, unused)[linear_sum_assignment(-common)[1]]
    spliced = labels.copy()
    spliced[kept] = np.where(placed, numbers[found], -1)
    return spliced
