"""A session's records and labels as the page knows them. Points go by row."""

import re
import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import satclust as sc
from satclust.cli.dataset import Dataset
from satclust.cli.session import Session, with_draft
from satclust.constraints.locks import Locked
from satclust.data.metrics import LATITUDE, LONGITUDE
from satclust.errors import InputError
from satclust.files.names import fold, own_names
from satclust.incremental.scored import scores_in
from satclust.incremental.teaching import MOST_CLUSTERS
from satclust.native import Ints, ints
from satclust.plots.maps import connections

_OWN_WORDS = 70  # characters of a record's text that stand for it in a list
_WORD = re.compile(r"[^\W\d]{2}")


def is_lock(constraint: sc.Constraint) -> bool:
    return isinstance(constraint, Locked | sc.InCluster)


def identical(first: Sequence[sc.Constraint], second: Sequence[sc.Constraint]) -> bool:
    """Whether they are the same objects, which is far quicker to tell than equality."""
    return list(map(id, first)) == list(map(id, second))


def _start_of(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _OWN_WORDS else f"{text[: _OWN_WORDS - 1]}\u2026"


class View:
    """A session as the page reads it. It is good for as long as the points stay the same.

    Attributes
    ----------
    checksum
        That of the points, so that a page with old row numbers cannot act on the wrong ones.
    """

    def __init__(self, session: Session) -> None:
        self.session, self.live, self.data = session, session.live, session.live.model.data
        self.dataset: Dataset = session.dataset
        table = self.dataset.table
        if own_names(table):
            self.data.titles = self.names
        cells = ("\n".join(table.strings(at)) for at in range(min(len(table.header), 3)))
        self.checksum = zlib.crc32("\n".join(cells).encode(errors="replace"))

    @property
    def labels(self) -> Ints:
        """Those that are shown: the last valid ones, with any draft's moves."""
        return with_draft(ints(self.live.labels), self.session.draft)

    @property
    def rules(self) -> tuple[sc.Constraint, ...]:
        """The constraints, but for the locks."""
        return tuple(each for each in self.live.model.constraints if not is_lock(each))

    @property
    def locked(self) -> Ints:
        """The rows that are locked, on the page or by an `InCluster`."""
        locks = [each for each in self.live.model.constraints if isinstance(each, Locked)]
        rows = self.data.rows([each.point for each in self.pins])
        return ints(np.unique(np.concatenate([rows, *(each.cells[:, 0] for each in locks)])))

    @property
    def pins(self) -> list[sc.InCluster]:
        return [each for each in self.live.model.constraints if isinstance(each, sc.InCluster)]

    def model_with(self, constraints: Sequence[sc.Constraint]) -> sc.Model:
        """The model with just these constraints, which it has checked before."""
        return self.live.model._with_checked(tuple(constraints))

    @property
    def learns(self) -> bool:
        """Whether there is something to ask questions by."""
        if self.data.has_distances:
            return bool(self.live.labels.max() + 2 <= MOST_CLUSTERS)
        return scores_in(self.live.objective) is not None

    @cached_property
    def is_map(self) -> bool:
        """Whether the points are places. Their clusters are drawn, and have no kinds to learn."""
        x = self.data.coordinates
        flat = x is not None and x.shape[1] == 2
        return bool(flat or self.has_places or connections(self.live.model))

    @property
    def has_places(self) -> bool:
        return bool(self.session.outlines) or self.degrees is not None

    @cached_property
    def degrees(self) -> np.ndarray | None:
        """Each row's longitude and latitude, if the table has columns of those with no gaps."""
        table, found = self.dataset.table, []
        for headings in LONGITUDE, LATITUDE:
            named = [at for at, name in enumerate(table.names) if name.casefold() in headings]
            if not named:
                return None
            found.append(pd.to_numeric(table.strings(named[0]), errors="coerce"))
        degrees = np.column_stack(found).astype(float)
        return degrees if (np.abs(degrees) <= [360, 90]).all() else None

    def rows(self, given: Any, count: int | None = None) -> list[int]:
        """Different rows that the page has sent, and perhaps just so many."""
        valid = isinstance(given, list) and all(
            type(row) is int and 0 <= row < self.data.n for row in given
        )
        if (
            not valid
            or not given
            or len(set(given)) != len(given)
            or count not in (None, len(given))
        ):
            raise InputError(f"That takes {count or 'some'} of the {self.data.n:,} records.")
        return given

    def cluster(self, given: Any) -> int:
        """A cluster that the page has sent."""
        least = -1 if self.data.outliers else 0
        if type(given) is not int or not least <= given < self.live.model.n_labels:
            raise InputError("There is no such cluster.")
        return given

    def placing(self, row: int, cluster: int) -> sc.Constraint:
        """The constraint that a row is in a cluster, or that it is an outlier."""
        name = self.data.name(row)
        if cluster < 0:
            return ~sc.MustLink(name)
        return sc.InCluster(name, self.data.cluster_name(cluster))

    def title(self, cluster: int) -> str:
        return "outliers" if cluster < 0 else self.data.cluster_title(cluster)

    @cached_property
    def full_names(self) -> list[str]:
        return self.dataset.shown_names

    @cached_property
    def names(self) -> list[str]:
        """A long text may be a record's name."""
        return [_start_of(x) if len(x) > _OWN_WORDS else x for x in self.full_names]

    @cached_property
    def _bare_coordinates(self) -> np.ndarray:
        """The coordinates, if the table has only names, as for a state that Python saved."""
        bare = not self.session.sources and len(self.dataset.table.header) == 1
        x = self.data.coordinates
        return x if bare and isinstance(x, np.ndarray) else np.zeros((self.data.n, 0))

    @cached_property
    def columns(self) -> list[dict[str, Any]]:
        """Each one's heading, and whether it is only a coordinate."""
        table, count = self.dataset.table, self._bare_coordinates.shape[1]
        used = self.dataset.layout.used if self.dataset.layout else ()
        more = (self.data.columns or [f"column {at}" for at in range(count)])[:count]
        own = [{"name": name, "coordinate": at in used} for at, name in enumerate(table.names)]
        return own + [{"name": str(name), "coordinate": True} for name in more]

    @cached_property
    def _text_column(self) -> int | None:
        """The column of text that says most about a record, if its cells are long enough to."""
        table = self.dataset.table
        sample = np.asarray(table.cells[:200]).T.tolist()
        lengths = {
            at: np.mean(list(map(len, set(cells))))
            for at, cells in enumerate(sample)
            if 2 * len(set(cells)) > len(cells) and _WORD.search(" ".join(cells))
        }
        called = self.dataset.wishes is not None or own_names(table) is not None
        best = max(lengths, key=lambda at: lengths[at], default=None)
        if called or best is None or sample[best] == self.full_names[:200]:
            return None
        return best if lengths[best] > 8 else None

    def words(self, row: int) -> str:
        """The start of a record's own text, if its name does not tell what it is."""
        if self._text_column is None:
            return ""
        return _start_of(self.dataset.table.cells[row, self._text_column])

    def record(self, row: int, labels: Ints) -> dict[str, Any]:
        cells = self.dataset.table.cells[row].tolist()
        cells += [f"{value:.7g}" for value in self._bare_coordinates[row]]
        cluster = int(labels[row])
        where = {"cluster": cluster, "title": self.title(cluster)}
        return {
            "row": row,
            "name": self.names[row],
            "words": self.words(row),
            "cells": cells,
        } | where

    @cached_property
    def _searched(self) -> tuple[list[str], list[str]]:
        """Each record's name, and all its text but for coordinates, without case and accents."""
        table = self.dataset.table
        columns = [at for at in range(len(table.header)) if not self.columns[at]["coordinate"]]
        texts = map("\0".join, zip(self.full_names, *map(table.strings, columns), strict=True))
        return list(map(fold, self.full_names)), list(map(fold, texts))

    def matching(self, search: str) -> Ints:
        """The rows whose names have some text or, if none has, those with it in any cell."""
        wanted = fold(search.strip())
        for texts in self._searched:
            if found := [row for row, text in enumerate(texts) if wanted in text]:
                return ints(found)
        return ints([])

    def question(self) -> list[dict[str, Any]]:
        """The next pair to ask about, if there is one."""
        if not self.learns:
            return []
        passed = [(self._by_text.get(a), self._by_text.get(b)) for a, b, _ in self.session.skipped]
        pairs, labels = self.live.suggest(skip=passed), self.labels
        return [self.record(self.data.row(point), labels) for pair in pairs for point in pair]

    @cached_property
    def _by_text(self) -> dict[str, Any]:
        return {str(name): name for name in self.data.ids or range(self.data.n)}
