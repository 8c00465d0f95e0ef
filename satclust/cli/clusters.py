"""The clusters' names and their table, and the labels that a job starts from."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

import satclust as sc
from satclust.cli.console import note
from satclust.cli.dataset import Dataset, table_format
from satclust.cli.options import Options
from satclust.cli.wishes import chosen_names
from satclust.errors import InputError
from satclust.files.columns import read_truths
from satclust.files.ids import read_ids
from satclust.files.labels import Labelled, read_labelled
from satclust.files.names import Directory
from satclust.files.points import TOTAL
from satclust.files.rows import is_workbook, read_rows
from satclust.files.table import NUMERAL, Format, Table, caseless, listing, read_table
from satclust.report.handout import LISTS


def with_clusters(dataset: Dataset, options: Options, start: Labelled | None) -> Dataset:
    """With the names in a table, in an option, among the choices or else in some labels."""
    names, table = None, None
    if options.cluster_table and options.cluster_names:
        raise InputError("Name the clusters once: by --cluster-table or by --cluster-names.")
    if options.cluster_table:
        table = _read_cluster_table(options.cluster_table, options, dataset)
        names = read_ids(table, 0)
    elif options.cluster_names:
        names = [each.strip() for each in options.cluster_names]
    elif options.choices:
        columns = [dataset.table.column(name, "--choices") for name in options.choices]
        names = chosen_names(dataset.table, columns)
        note(f"took {len(names):,} clusters from the choices: {listing(names, 60)}.")
    elif start is not None and (isinstance(options.clusters, int) or options.about_people):
        names = _with_more(start.cluster_names(options.about_people), options.clusters)
    return replace(dataset, data=dataset.data.with_cluster_names(names), clusters=table)


def _with_more(names: list[str] | None, count: int | tuple[int, int] | None) -> list[str] | None:
    most = count[1] if isinstance(count, tuple) else count or 0
    spare = (f"new {number}" for number in range(1, 2 * most + 1))
    return (
        names and [*names, *(each for each in spare if each not in names)][: max(most, len(names))]
    )


def _read_cluster_table(path: Path, options: Options, dataset: Dataset) -> Table:
    encoding = options.encoding or dataset.table.code_page
    table = read_table(path, encoding=encoding, sheet=options.cluster_sheet)
    if any(map(NUMERAL.fullmatch, table.cells[0].tolist())):
        raise InputError(
            f"{path} needs a header, above a row for each cluster with its name first."
        )
    table = table.with_header()
    if not len(table):
        raise InputError(f"{path} has a header but no clusters.")
    if TOTAL.fullmatch(table.cells[-1, 0]):
        table = table.with_note(f"skipped row {table.lines[-1]} as a total.").rows(slice(-1))
    if not table.header[0] and all(map(str.isdecimal, table.strings(0))) and table.header[1:]:
        raise InputError(f"{path} begins with row numbers. Put the clusters' names first.")
    if len(table.header) == 1:
        table = table.with_note(f"read {table.header[0]!r} as a heading, and not as a cluster.")
    note(*table.notes)
    return table


def read_label_file(path: Path, options: Options, dataset: Dataset, dated: bool) -> Labelled:
    """The labels in a file, which may be the points' own. If they are `dated`, rows come and go."""
    column, n = options.label_column or "cluster", dataset.data.n
    if path == options.points and dataset.layout is not None:
        table = dataset.table
        return Labelled(table, table.column(column, "--label-column"), np.arange(n), [])
    own, code_page = path == options.points, options.encoding or dataset.table.code_page
    return read_labelled(
        path,
        n,
        None if own else dataset.ids,
        column=column,
        note=note if dated else None,
        **(table_format(options) if own else Format(encoding=code_page)),
    )


def former_names(start: Labelled) -> Directory:
    """Those who had labels and are gone. A workbook's lists show them even if their rows went."""
    names, path = list(start.gone), start.table.path
    if is_workbook(path):
        from satclust.files.workbook import visible_sheets

        rows = read_rows(path, False, sheet=LISTS).rows if LISTS in visible_sheets(path) else ()
        listed = (cell for _, cells in rows for cell in cells)
        names += [part for cell in listed for part in re.split(r" \((.*)\)$", cell) if part]
    return Directory(names)


def locks(
    column: str, dataset: Dataset, start: Labelled, labels: np.ndarray
) -> list[sc.Constraint]:
    """An `InCluster` for each row that a column marks, in the points' table or the labels'."""
    table, data = dataset.table, dataset.data
    if caseless(column) in map(caseless, table.names):
        locked = read_truths(table, table.column(column, "--lock"))
    else:
        marks = read_truths(start.table, start.table.column(column, "--lock"))
        locked = start.by_point(marks, False)
    if loose := [str(data.name(row)) for row in np.flatnonzero(locked & (labels < 0)).tolist()]:
        raise InputError(f"--lock marks some with no cluster to stay in: {listing(loose)}.")
    rows = np.flatnonzero(locked).tolist()
    return [sc.InCluster(data.name(row), data.cluster_name(labels[row])) for row in rows]
