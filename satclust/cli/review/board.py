"""The board: each cluster with its totals and its members, and one person in full."""

from typing import Any

import numpy as np

from satclust.cli.review.checks import Checked, Checks
from satclust.cli.review.view import View
from satclust.incremental.scored import scores_in
from satclust.native import Ints, totals
from satclust.tabulation.tables import in_figures

CARDS, MEMBERS = 48, 40  # the clusters on a page, and the members of one that are sent at once
_BROKEN, _TARGETS = 40, 2_000


def status(view: View, checks: Checks) -> dict[str, Any]:
    """What the page shows whichever part of it is open."""
    checked, locked = checks.of(view.labels), view.locked
    sizes, clusters = totals(checked.labels), _clusters(view, checked.labels)
    empty = np.setdiff1d(clusters, checked.labels).tolist()
    offered = sorted({*clusters[:_TARGETS], *empty[:1]})
    return {
        "count": view.data.n,
        "used": int(np.count_nonzero(sizes)),
        "outliers": view.data.n - int(sizes.sum()),
        "locked": len(locked),
        "draft": bool(view.session.draft),
        "broken": checked.broken[:_BROKEN],
        "goals": [[goal.quantity, in_figures(value)] for goal, value in checked.goals],
        "targets": [[c, view.title(c) + (" (empty)" if c in empty else "")] for c in offered],
    }


def _clusters(view: View, labels: Ints) -> list[int]:
    """Those that a person can be put in: the named or used ones, a spare one, and the outliers."""
    model, sizes = view.live.model, totals(labels, k=int(view.live.labels.max()) + 1)
    if model.cluster_names:
        found = list(range(model.n_labels))
    else:
        found = np.flatnonzero(sizes).tolist()
        spare = int(np.append(sizes, 0).argmin())
        found += [spare] if spare < model.n_labels else []
    found.sort()
    if len(found) > CARDS and scores_in(view.live.objective):  # most entities have one record
        sizes = np.append(sizes, 0)
        found.sort(key=lambda cluster: -sizes[min(cluster, len(sizes) - 1)])
    return [-1, *found] if model.outliers else found


def cards(view: View, checks: Checks, given: dict[str, Any]) -> dict[str, Any]:
    """A page of the clusters. Under a search, only those with a member who matches."""
    checked = checks.of(view.labels)
    labels, search = checked.labels, str(given.get("search") or "")
    rows = view.matching(search) if search.strip() else np.arange(len(labels))
    clusters = np.unique(labels[rows]).tolist() if search.strip() else _clusters(view, labels)
    first = min(max(int(given.get("offset") or 0), 0), max(len(clusters) - 1, 0) // CARDS * CARDS)
    shown, lengths = clusters[first : first + CARDS], given.get("lengths") or {}
    rows = _in_order(view, labels, rows[np.isin(labels[rows], shown)], given.get("order"))
    locked, found = np.isin(np.arange(len(labels)), view.locked), []
    for cluster in shown:
        own, members = rows[labels[rows] == cluster], labels == cluster
        listed = own[: int(lengths.get(str(cluster), MEMBERS))].tolist()
        found.append(
            {
                "cluster": cluster,
                "title": view.title(cluster),
                "size": int(members.sum()),
                "locked": bool(members.any() and locked[members].all()),
                "totals": checked.totals(cluster),
                "members": [_member(view, checked, row, bool(locked[row])) for row in listed],
                "more": len(own) - len(listed),
            }
        )
    return {"cards": found, "offset": first, "page": CARDS, "total": len(clusters)}


def _member(view: View, checked: Checked, row: int, locked: bool) -> dict[str, Any]:
    """`own` is their first measure, such as the wishes met."""
    own = [[x.quantity.heading, in_figures(x.values[row])] for x in checked.by_point[:1]]
    return {
        "row": row,
        "name": view.names[row],
        "words": view.words(row),
        "locked": locked,
        "marked": row in checked.marked,
        "drafted": row in view.session.draft,
        "own": next(iter(own), None),
    }


def _in_order(view: View, labels: Ints, rows: Ints, order: Any) -> Ints:
    """As the table has them, or the most typical or the most doubtful first."""
    if order not in ("typical", "doubtful") or not view.learns or not len(rows):
        return rows
    if order == "doubtful" or not view.data.has_distances:
        keys = view.live.certainty()[rows] * (1 if order == "doubtful" else -1)
    else:
        x, keys = view.data.embedding, np.full(len(rows), np.inf)
        for cluster in np.unique(labels[rows][labels[rows] >= 0]):
            own = labels[rows] == cluster
            keys[own] = ((x[rows[own]] - x[labels == cluster].mean(axis=0)) ** 2).sum(axis=1)
    return rows[np.argsort(keys, kind="stable")]


def person(view: View, checks: Checks, row: int) -> dict[str, Any]:
    """A record with its measures, and those whom it names."""
    checked, named = checks.of(view.labels), {}
    for quantity in checks.quantities:
        if quantity.measure.operation in ("mates", "within"):
            pairs = quantity.measure.operands[0]
            ends = pairs.rows(view.data)
            others = ends[ends[:, 0] == row, 1].tolist()
            if quantity.measure.operation == "within":
                others += ends[ends[:, 1] == row, 0].tolist()
            where = [[x, view.names[x], view.title(checked.labels[x])] for x in others[:20]]
            if where:
                named[pairs.title or "pairs"] = where
    measures = [[x.quantity.heading, in_figures(x.values[row])] for x in checked.by_point]
    more = {"locked": row in view.locked, "measures": measures, "named": list(named.items())}
    return view.record(row, checked.labels) | more
