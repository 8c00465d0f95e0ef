"""Cells that name other rows, or clusters: wishes, avoids and choices."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from satclust.cli.console import note
from satclust.cli.dataset import Dataset
from satclust.errors import InputError, counted, first_few
from satclust.files.columns import read_amounts
from satclust.files.names import NOBODY, Directory, fold
from satclust.files.numbers import BLANK
from satclust.files.table import Table, listing

#: What the measures of ``--wishes``, ``--avoid`` and ``--choices`` call their data.
WISHES, AVOIDS, RANK = "wishes", "avoids", "rank"
_ORDINAL = re.compile(r"first|second|third|choice|pref|option|wish|wahl|choix|\d", re.IGNORECASE)
_LISTED = 1_000  # cells at fault


class Naming(NamedTuple):
    """A row names an entry of a directory. `place` counts its names and empty cells, from 1."""

    row: int
    entry: int
    place: int


class UnknownNames(InputError):
    """Names that fit nothing or several. It lists them all, so that one pass mends them."""

    def __init__(self, table: Table, faults: list[str]) -> None:
        self.faults = faults
        opening = f"{table.path} has {counted(len(faults), 'name')} to correct:"
        super().__init__("\n  ".join([opening, *first_few(faults, _LISTED)]))


def _namings(
    table: Table, columns: Sequence[int], known: Directory, former: Directory | None = None
) -> list[Naming]:
    """What each row names. The `former` names are skipped, with a note."""
    found, faults, gone = [], list[str](), list[str]()
    texts = [table.texts(column) for column in columns]
    mentions = {cell: list(known.mentions(cell, former)) for cell in set().union(*texts)}
    for row, cells in enumerate(zip(*texts, strict=True)):
        place = 0
        for column, cell in zip(columns, cells, strict=True):
            for at, each in enumerate(mentions[cell], start=1):
                if len(each.entries) == 1:
                    found.append(Naming(row, each.entries[0], place + at))
                elif not each.entries and former and former.find(each.text):
                    gone.append(each.text)
                else:
                    fault = known.fault(each) if len(faults) < _LISTED else ""
                    faults.append(
                        f"row {table.lines[row]}, column {table.names[column]!r}: {fault}"
                    )
            place += max(len(mentions[cell]), 1)
    if faults:
        raise UnknownNames(table, faults)
    if gone:
        names = listing(list(dict.fromkeys(gone)))
        note(f"{table.path}: skipped {counted(len(gone), 'mention')} of those gone: {names}.")
    return found


def read_wishes(dataset: Dataset, columns: Sequence[int]) -> np.ndarray:
    """Each row with each other row that its cells name, once."""
    table = dataset.table
    found = _namings(table, columns, dataset.directory, dataset.former)
    if own := [str(table.lines[each.row]) for each in found if each.row == each.entry]:
        note(f"{table.path}: skipped the row's own name in row {listing(own)}.")
    pairs = dict.fromkeys((each.row, each.entry) for each in found if each.row != each.entry)
    return np.array(list(pairs), np.int64).reshape(-1, 2)


def read_ranks(dataset: Dataset, columns: Sequence[int]) -> np.ndarray:
    """By point and cluster, the place among its choices; for any other, one after the last.

    A row with no choice has no preference, so every cluster counts as its first.
    """
    table, names, known = dataset.table, dataset.data.cluster_names or (), dataset.cluster_directory
    headed = [known.find(_project(table.names[column])) for column in columns]
    if all(len(each) == 1 for each in headed) and _holds_ranks(table, columns):
        cells = (enumerate(read_amounts(table, column, ".").tolist()) for column in columns)
        by_cluster = zip(headed, cells, strict=True)
        found = [Naming(row, c, int(x)) for (c,), own in by_cluster for row, x in own if x == x]
    else:
        found = _namings(table, columns, known)
    rows, clusters, places = np.array(found, np.int64).reshape(-1, 3).T
    ranks = np.full((len(table), len(names)), max(places.max(initial=0), len(columns)) + 1.0)
    np.minimum.at(ranks, (rows, clusters), places)
    if len(silent := np.setdiff1d(np.arange(len(table)), rows)):
        ranks[silent] = 1
        who = listing([str(dataset.data.name(row)) for row in silent[:13].tolist()])
        note(f"{table.path}: any cluster counts as the first choice of {who}, who gave none.")
    return ranks


def _holds_ranks(table: Table, columns: Sequence[int]) -> bool:
    """Whether the cells are places from 1, as in a grid with a column for each cluster."""
    cells = {fold(x) for column in columns for x in table.texts(column) if not BLANK.fullmatch(x)}
    return bool(cells) and cells <= set(map(str, range(1, len(columns) + 1)))


def _project(heading: str) -> str:
    """A form heads the columns of a grid as in "Rank the projects [Robots]"."""
    return re.sub(r".*\[(.+)\]$", r"\1", heading)


def chosen_names(table: Table, columns: Sequence[int]) -> list[str]:
    """The clusters that head a grid, or that some row chooses, each as it is most often spelled."""
    headings = [_project(table.names[column]) for column in columns]
    if _holds_ranks(table, columns) and not any(map(_ORDINAL.search, headings)):
        return headings
    spellings = Counter(_mentioned(table, columns))
    names = {fold(text): text for text, _ in reversed(spellings.most_common())}
    if not names:
        raise InputError(f"{table.path} has no choice in the columns of --choices.")
    counts = Counter(map(fold, spellings.elements()))
    common = [key for key, count in counts.items() if count > 2]
    for key in (key for key, count in counts.items() if count == 1 and not re.search(r"\d", key)):
        if near := get_close_matches(key, common, 1, 0.85):
            raise InputError(
                f"{table.path}: only one row chooses {names[key]!r}. Did they mean "
                f"{names[near[0]]!r}? If not, list the clusters with --cluster-names or a table."
            )
    return sorted(names.values())


def _mentioned(table: Table, columns: Sequence[int]) -> Iterator[str]:
    """With no list of the clusters, only a comma, a semicolon or a new line parts two names."""
    for column in columns:
        for cell in table.texts(column):
            names = (each.strip() for each in re.split(r"[,;\n]", cell))
            yield from (each for each in names if not NOBODY.fullmatch(each))
