"""What the page shows of a session, as values for JSON. Points go by row."""

import zlib
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import satclust as sc
from satclust.cli.handing_out import write_state
from satclust.cli.session import Session
from satclust.errors import InputError
from satclust.incremental.teaching import MOST_CLUSTERS
from satclust.native import Ints, totals
from satclust.plots.canvas import COLOURS, evenly
from satclust.plots.plane import Plane, flatten
from satclust.report.constraints import one_by_one

_PAGE, _CONSTRAINTS, _DRAWN, _MOVED = 25, 100, 2_500, 200  # the most that are sent at once
_SEARCHED = 20_000  # constraints
_DOUBT, _SUSPECTS = 0.9, 10  # hard questions have surprising answers, so few are marked
_SUMMARY = 3  # columns in a list of members


class View:
    """For as long as the points stay the same.

    Attributes
    ----------
    points
        A checksum of them, so that a page with old row numbers cannot act on the wrong ones.
    """

    def __init__(self, session: Session) -> None:
        self.session, self.live, self.data = session, session.live, session.live.model.data
        self.points = zlib.crc32(
            "\n".join(self._table.cells[:, :3].ravel().tolist()).encode(errors="replace")
        )
        self._offered: dict[str, sc.Constraint] = {}

    @property
    def _table(self) -> Any:
        return self.session.dataset.table

    @property
    def strategy(self) -> str:
        learns = self.data.has_distances and self.live.labels.max() + 2 <= MOST_CLUSTERS
        return "learn" if learns else "fewest_moves"

    def names(self, rows: Any, count: int) -> list[Hashable]:
        valid = isinstance(rows, list) and all(
            type(r) is int and 0 <= r < self.data.n for r in rows
        )
        if not valid or len(rows) != count or len(set(rows)) != count:
            raise InputError(f"That takes {count} of the {self.data.n:,} records.")
        return [self.data.name(row) for row in rows]

    def offered(self, key: Any) -> sc.Constraint:
        """A constraint that the page was given."""
        if not isinstance(key, str) or key not in self._offered:
            raise InputError("That constraint is no longer listed.")
        return self._offered[key]

    def _listed(self, constraint: sc.Constraint) -> dict[str, Any]:
        key = f"{constraint!r} {id(constraint) * ('values>' in repr(constraint))}"
        self._offered[key] = constraint
        two = (
            getattr(constraint, "points", ())
            if isinstance(constraint, sc.MustLink | sc.CannotLink)
            else ()
        )
        rows = self.data.rows(two).tolist() if len(two) == 2 else None
        return {"key": key, "text": constraint.describe(self.data), "rows": rows}

    @cached_property
    def _unlisted(self) -> np.ndarray:
        """The coordinates, if the table has only names, as for a state that Python saved."""
        x, bare = self.data.coordinates, not self.session.sources and len(self._table.header) == 1
        return x if bare and isinstance(x, np.ndarray) else np.zeros((self.data.n, 0))

    @cached_property
    def _columns(self) -> list[str]:
        count = self._unlisted.shape[1]
        more = self.data.columns or [f"column {at}" for at in range(count)]
        return [*self._table.names, *map(str, more[:count])]

    def record(self, row: int) -> dict[str, Any]:
        (name,) = self.names([row], 1)
        cells = self.session.table.cells[row].tolist()
        cells += [f"{value:.7g}" for value in self._unlisted[row]]
        return {
            "row": row,
            "name": str(name),
            "cluster": int(self.live.labels[row]),
            "cells": cells,
        }

    def overview(self) -> dict[str, Any]:
        """The clusters, and the next question."""
        passed = [(self._by_text.get(a), self._by_text.get(b)) for a, b, _ in self.session.skipped]
        pairs = self.live.suggest(skip=passed) if self.strategy == "learn" else []
        sizes = totals(self.live.labels).tolist()
        return {
            "points": self.points,
            "count": self.data.n,
            "outliers": self.data.n - sum(sizes),
            "columns": self._columns,
            "summary": self._summary,
            "clusters": [(c, size) for c, size in enumerate(sizes) if size],
            "colours": COLOURS,
            "question": [self.record(self.data.row(point)) for pair in pairs for point in pair],
        }

    @cached_property
    def _by_text(self) -> dict[str, Hashable]:
        return {str(name): name for name in self.data.ids or range(self.data.n)}

    @cached_property
    def _summary(self) -> list[int]:
        """The columns that say most about a record: text before numbers, and not its name."""
        table, name = self._table, str(self.data.name(0))
        others = [
            at
            for at in range(len(table.header))
            if not (self.data.ids and table.cells[0, at] == name)
        ]
        others += range(len(table.header), len(self._columns))
        return sorted(others, key=lambda at: at in table.numbers)[:_SUMMARY]

    def report(self, lead: str, update: sc.Update | None = None) -> dict[str, Any]:
        """What an action did, or the earlier constraints that forbid it."""
        if update and not update.accepted:
            cited, model = update.conflict.constraints if update.conflict else [], self.live.model
            old = [
                c
                for c in cited
                if any(own.without(self.data, [c]) is not own for own in model.constraints)
            ]
            why = str(update.conflict or update.method)
            return {
                "accepted": False,
                "message": lead,
                "why": why,
                "conflict": list(map(self._listed, old[:20])),
            }
        rows, labels = self.data.rows(update.moved[:_MOVED] if update else []), self.live.labels
        moved = [
            {"row": r, "name": str(self.data.name(r)), "cluster": int(labels[r])}
            for r in rows.tolist()
        ]
        return {
            "accepted": True,
            "message": lead,
            "moved": moved,
            "count": update and len(update.moved),
        }

    @cached_property
    def _texts(self) -> list[str]:
        return ["\n".join(row).casefold() for row in self._table.cells.tolist()]

    def members(
        self, cluster: int | None, search: str, doubtful: bool, offset: int
    ) -> dict[str, Any]:
        """A page of the records that match, the most typical or the most doubtful first."""
        labels, wanted = self.live.labels, search.strip().casefold()
        rows = np.arange(len(labels)) if cluster is None else np.flatnonzero(labels == cluster)
        if wanted:
            rows = rows[[wanted in self._texts[row] for row in rows.tolist()]]
        if len(rows) and self.strategy == "learn":
            keys = self.live.certainty()[rows] if doubtful else self._remoteness(labels, rows)
            rows = rows[np.argsort(keys, kind="stable")]
        return {
            "total": len(rows),
            "page": _PAGE,
            "records": list(map(self.record, rows[offset:][:_PAGE].tolist())),
        }

    def _remoteness(self, labels: Ints, rows: Ints) -> np.ndarray:
        """The squared distance of some points from the means of their clusters."""
        x, found = self.data.embedding, np.full(len(rows), np.inf)
        for cluster in np.unique(labels[rows][labels[rows] >= 0]):
            own = labels[rows] == cluster
            found[own] = ((x[rows[own]] - x[labels == cluster].mean(axis=0)) ** 2).sum(axis=1)
        return found

    def constraints(self, search: str) -> dict[str, Any]:
        """The suspects, and then the latest."""
        suspects = self.live.suspects(_DOUBT)[:_SUSPECTS] if self.strategy == "learn" else []
        doubted, wanted = set(suspects), search.strip().casefold()
        others = one_by_one(reversed(self.live.model.constraints), self.data)
        listed = islice(
            chain(suspects, (each for each in others if each not in doubted)), _SEARCHED
        )
        matching = (each for each in listed if wanted in each.describe(self.data).casefold())
        shown = [
            self._listed(c) | {"suspect": c in doubted} for c in islice(matching, _CONSTRAINTS + 1)
        ]
        return {"constraints": shown[:_CONSTRAINTS], "more": len(shown) > _CONSTRAINTS}

    @cached_property
    def _plane(self) -> Plane:
        return flatten(self.data)

    def picture(self, box: Sequence[float], marked: Sequence[int]) -> dict[str, Any]:
        """A sample of the points in a box (left, right, bottom, top), and some marked ones."""
        xy = self._plane.xy
        inside = np.arange(len(xy))
        if len(box) == 4:
            inside = np.flatnonzero(((xy >= box[::2]) & (xy <= box[1::2])).all(axis=1))
        rows = inside[evenly(len(inside), _DRAWN)]
        shown = ""
        if len(rows) < len(inside):
            shown = f"{len(rows):,} of {len(inside):,} shown; zoom in for more"
        rows = np.union1d(rows, np.array([r for r in marked if 0 <= r < len(xy)], int))
        axes = " against ".join(filter(None, [self._plane.y_label, self._plane.x_label]))
        columns = rows, *xy[rows].T, self.live.labels[rows]
        found = {
            name: each.tolist()
            for name, each in zip(("rows", "x", "y", "labels"), columns, strict=True)
        }
        return found | {"caption": ". ".join(filter(None, [axes, shown]))}

    def labelled(self) -> bytes:
        """The user's table with its clusters, as CSV."""
        with TemporaryDirectory() as folder:
            write_state(self.session, path := Path(folder, "labels.csv"))
            return path.read_bytes()
