"""The records of ``satclust link``: from their own tables, or from the keys of the scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from satclust.cli.options import Options
from satclust.errors import InputError
from satclust.files.ids import read_ids
from satclust.files.joining import stacked
from satclust.files.key_columns import is_source
from satclust.files.scores import Listed, joined_key
from satclust.files.table import Table, id_table, new_table, read_table

_SOURCE = "source_dataset"  # as splink heads it


class Records(NamedTuple):
    """A row for each record, its name, and the columns that make up its key."""

    table: Table
    ids: list[str]
    keys: list[int]


def read_records(paths: Sequence[Path], options: Options) -> Records:
    """Ids that repeat in other sources are named with the source."""
    tables = [read_table(x, arrow=True, encoding=options.encoding).with_header() for x in paths]
    source = next(filter(is_source, tables[0].header), _SOURCE)
    table = tables[0] if len(tables) == 1 else stacked(tables, source)
    usual = [heading for heading in table.header if heading.casefold() in ("id", "unique_id")]
    if options.id is None and len(usual) != 1:
        raise InputError(f"Say which column of {table.path} the scores refer to, with --id.")
    column = table.column(options.id or usual[0], "--id")
    sources = [at for at, heading in enumerate(table.header) if is_source(heading) and at != column]
    names = table.texts(column)
    if len(sources) != 1 or len(set(names)) == len(names) or "" in names:
        return Records(table, read_ids(table, column), [*sources[:1], column])
    alone = table.in_place_of(column, list(map(joined_key, table.texts(sources[0]), names)))
    return Records(table, read_ids(alone, 0), [*sources, column])


def table_of_keys(listed: Listed) -> Table:
    """A row for each record, with its id and any source.

    splink's keys keep their headings and their types, so that the output joins back to its input.
    """
    table, left = listed.table, listed.keys[-1][0] if listed.keys else 0
    by_splink = table.header[left].endswith("_l") and listed.heading.startswith("match_")
    if not listed.keys or not (by_splink or len(listed.keys) > 1):
        return id_table(table.path, "id", listed.ids)
    headings = ["source", "id"][-len(listed.keys) :]
    if by_splink:
        headings = [table.header[sides[0]].removesuffix("_l") for sides in listed.keys]
    first = np.unique(listed.pairs.T, return_index=True)[1]  # among the left, and then the right
    if table.in_arrow:
        cells = table.cells.end_to_end(listed.keys)[first]
    else:
        cells = np.column_stack([table.cells[:, list(x)].T.ravel()[first] for x in listed.keys])
    return new_table(table.path, headings, cells, table.delimiter and ",")
