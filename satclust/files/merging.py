"""One record for each entity, by a rule for each column. Empty cells take no part."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from satclust.errors import InputError
from satclust.files.cells import TEXT, spell
from satclust.files.columns import holds_dates, read_amounts
from satclust.files.numbers import decimal_mark
from satclust.files.table import Table, caseless, hint_for

RULES = {
    "commonest": "the commonest value, with ties to the best record",
    "best": "the value of the best record that has one",
    "longest": "the longest value",
    "first": "the first value",
    "last": "the last value",
    "min": "the least value",
    "max": "the greatest value",
    "sum": "the sum",
    "mean": "the mean",
    "all": "all the different values",
}
DEFAULT_RULE, JOINER = "commonest", "; "


def read_rules(table: Table, given: Sequence[str], decimal: str | None) -> dict[int, str]:
    """The rule for each column that some ``COLUMN=RULE`` names."""
    rules = {}
    for each in given:
        name, _, rule = (part.strip() for part in each.rpartition("="))
        if not name or rule not in RULES:
            hint = hint_for(rule, RULES, f"The rules are {', '.join(RULES)}.", str)
            raise InputError(f"--keep takes COLUMN=RULE, and not {each!r}. {hint}")
        column = table.column(name, "--keep")
        if column in rules:
            raise InputError(f"--keep is given twice for {name!r}.")
        if rule in ("sum", "mean") and holds_dates(table, column):
            raise InputError(f"--keep {each}: that column holds dates. Use min or max.")
        if rule in ("min", "max", "sum", "mean"):
            read_amounts(table, column, decimal)  # so that a bad cell shows before the search
        rules[column] = rule
    return rules


def merged(
    table: Table,
    entities: np.ndarray,
    merit: np.ndarray,
    rules: Mapping[int, str],
    decimal: str | None,
) -> Table:
    """A row for each entity, which are numbered from 0. The best record has the most `merit`."""
    standing = np.argsort(np.argsort(-merit, kind="stable"))
    columns, numbers = [], {}
    for column in range(len(table.header)):
        rule, cells = rules.get(column, DEFAULT_RULE), table.strings(column)
        if rule == "all":
            found = joined_by_entity(cells, entities)
        elif rule in ("sum", "mean"):
            numbers[column] = _total(read_amounts(table, column, decimal), entities, rule == "mean")
            found = [spell(float(f"{each:.15g}")) for each in numbers[column].tolist()]
            if _has_decimal_comma(table, column, decimal):
                found = [each.replace(".", ",") for each in found]
        else:
            keys = standing, _preference(table, column, rule, entities, decimal)
            order = np.lexsort([*keys, np.array([not cell for cell in cells]), entities])
            rows = order[np.unique(entities[order], return_index=True)[1]]
            found = (
                table.cells.columns[column].take(rows)
                if table.in_arrow
                else [cells[x] for x in rows.tolist()]
            )
        columns.append(found)
    count = int(entities.max()) + 1
    return replace(
        table, cells=_cells(table, columns, numbers), lines=np.arange(count), numbers=numbers
    )


def _has_decimal_comma(table: Table, column: int, decimal: str | None) -> bool:
    """A column of whole numbers goes by the delimiter."""
    if decimal or table.containing(column, ",").any() or table.containing(column, ".").any():
        return (decimal or decimal_mark(table, [column])) == ","
    return table.delimiter == ";"


def _cells(table: Table, columns: list[Any], numbers: Mapping[int, np.ndarray]) -> Any:
    if not table.in_arrow:
        return np.array(columns, TEXT).T
    import pyarrow as pa

    arrays = [pa.array(x) if isinstance(x, list) else x for x in columns]
    for column, values in numbers.items():
        arrays[column] = pa.array(values, from_pandas=True)
    return type(table.cells)(arrays, len(arrays[0]))


def _preference(
    table: Table, column: int, rule: str, entities: np.ndarray, decimal: str | None
) -> np.ndarray:
    """A number for each row, of which the least in an entity gives its value."""
    cells = table.strings(column)
    if rule in ("min", "max"):
        values = read_amounts(table, column, decimal)
        return values if rule == "min" else -values
    if rule in ("first", "last"):
        return np.arange(len(cells)) * (1 if rule == "first" else -1)
    if rule == "longest":
        return -np.array(list(map(len, cells)))
    if rule == "best":
        return np.zeros(len(cells))
    kinds: dict[str, int] = {}
    codes = {cell: kinds.setdefault(caseless(cell), len(kinds)) for cell in set(cells)}
    keys = entities.astype(np.int64) * len(kinds) + [codes[cell] for cell in cells]
    _, same, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return -counts[same]


def _total(values: np.ndarray, entities: np.ndarray, mean: bool) -> np.ndarray:
    known = ~np.isnan(values)
    counts, sums = np.bincount(entities, known), np.bincount(entities, np.where(known, values, 0))
    return np.where(counts > 0, sums / (np.maximum(counts, 1) if mean else 1), np.nan)


def joined_by_entity(cells: Sequence[str], entities: np.ndarray) -> list[str]:
    """For each entity, the different cells of its rows in one."""
    own: list[list[str]] = [[] for _ in range(int(entities.max()) + 1)]
    for cell, entity in zip(cells, entities.tolist(), strict=True):
        if cell:
            own[entity].append(cell)
    return [JOINER.join(dict.fromkeys(each)) for each in own]
