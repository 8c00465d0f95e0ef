"""Tables side by side, matched by id, and one below another, matched by heading."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from satclust.errors import InputError
from satclust.files.cells import TEXT
from satclust.files.ids import locate, read_ids
from satclust.files.labels import id_column
from satclust.files.names import Directory, Mention
from satclust.files.table import Table, caseless, listing


def joined(table: Table, ids: list[str] | None, more: Table, key: str | None) -> Table:
    """The columns of `table`, and then those of `more` for the same points.

    Parameters
    ----------
    ids
        The points' names. Without them, rows go by position.
    key
        The column of `more` that has them. By default, the one that has the most.
    """
    if ids is None:
        if len(more) != len(table):
            raise InputError(
                f"{more.path} has {len(more):,} rows for the {len(table):,} points of "
                f"{table.path}, which has no names to match them by."
            )
        return replace(more, notes=table.notes + more.notes).with_note("took its rows in order.")
    if key is None:
        names = id_column(more, set(ids), range(len(more.header)))[1]
    else:
        names = read_ids(more, more.column(key, "--id"))
    rows, known = locate(ids, names), Directory(names)
    found = {at: known.find(ids[at]) for at in np.flatnonzero(rows < 0).tolist()}
    if faults := [Mention(ids[at], own) for at, own in found.items() if len(own) != 1]:
        lines = "\n  ".join(known.fault(x).replace("is unknown", "has no row") for x in faults[:20])
        raise InputError(
            f"{more.path} lacks {len(faults):,} of the points of {table.path}:\n  {lines}"
        )
    rows[list(found)] = [own[0] for own in found.values()]
    if len(set(rows.tolist())) < len(rows):
        raise InputError(f"{more.path} has one row for two points of {table.path}. Add the other.")
    if spare := [names[row] for row in np.setdiff1d(np.arange(len(more)), rows)]:
        more = more.with_note(
            f"skipped {len(spare):,} that are not among the points: {listing(spare)}."
        )
    more = replace(more.rows(rows), notes=table.notes + more.notes)
    if len(table.header) == 1:
        return more
    taken = set(map(caseless, more.header))
    kept = [at for at, heading in enumerate(table.header) if caseless(heading) not in taken]
    if twice := [
        x for at, x in enumerate(table.header) if at not in kept and table.strings(at) != ids
    ]:
        raise InputError(f"{table.path} and {more.path} both have {twice[0]!r}. Rename one.")
    positions = (*more.positions, *(max(more.positions) + table.positions[at] for at in kept))
    header = (*more.header, *(table.header[at] for at in kept))
    cells = np.hstack([more.cells, table.cells[:, kept]])
    return replace(more, cells=cells, header=header, positions=positions)


def stacked(tables: Sequence[Table], heading: str) -> Table:
    """The rows of several tables, after a column that has the name of each one's file."""
    header = {caseless(name): name for table in reversed(tables) for name in table.names}
    order = list(dict.fromkeys(caseless(name) for table in tables for name in table.names))
    if added := caseless(heading) not in order:
        order.insert(0, caseless(heading))
    blocks, typed = [], dict[tuple[int, str], tuple[float, str]]()
    for table in tables:
        places = [order.index(caseless(name)) for name in table.names]
        if len(set(places)) < len(places):
            raise InputError(f"{table.path} has two columns of one name. Rename one.")
        blocks.append(np.zeros((len(table), len(order)), TEXT))
        if added:
            blocks[-1][:, 0] = table.path.name.partition(".")[0]
        blocks[-1][:, places] = np.asarray(table.cells)
        moved = dict(zip(table.positions, places, strict=True))
        typed |= {(moved[at] + 1, x): form for (at, x), form in table.typed.items() if at in moved}
    return replace(
        tables[0],
        cells=np.vstack(blocks),
        lines=np.concatenate([table.lines for table in tables]),
        positions=tuple(range(1, len(order) + 1)),
        header=tuple(header.get(name, heading) for name in order),
        delimiter=tables[0].delimiter or ",",
        notes=sum((table.notes for table in tables), ()),
        typed=typed,
    )
