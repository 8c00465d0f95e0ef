"""In a list of pairs, tell a header from a pair, and the columns that name points from the rest."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from satclust.errors import InputError
from satclust.files.ids import locate
from satclust.files.numbers import holds_numbers, is_number
from satclust.files.table import Table, listing

_SAMPLE_ROWS = 1_000
_SIDES = {
    *(("l", "r"), ("left", "right"), ("a", "b"), ("1", "2"), ("x", "y"), ("i", "j"), ("u", "v")),
    *(("from", "to"), ("source", "target"), ("src", "dst"), ("first", "second")),
    *(("origin", "destination"), ("start", "end"), ("focal", "neighbor")),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ID = re.compile(r"(.* )?(id|key)")
_SOURCE = re.compile(r"(.* )?(source|src|origin|dataset|table|file|system|db)( name)?")
_ROLE = re.compile(r"(record|match(ed)?|duplicate|dup|candidate|other|parent|child|pair|\w)?")
_SCORE = re.compile(
    r"(.*[\W_])?(score|weight|sim(ilarity)?|prob(ability)?|confidence|strength)", re.IGNORECASE
)
_DOTTED = re.compile(r"\d+[.,]0")
_DEFAULT_HEADER = re.compile(r",?(0,1(,2)?|,0|level_0,level_1,0)")  # as pandas writes them


def paired_headings(headings: Sequence[str]) -> dict[tuple[int, int], str]:
    """The columns headed alike but for their side, such as id_l and id_r, with the common words."""
    words = [[] if is_number(each) else _WORD.findall(each) for each in headings]
    words = [[word.lower() for word in each] for each in words]
    found = {}
    for a, b in combinations(range(len(words)), 2):
        if len(words[a]) == len(words[b]):
            differing = [
                pair for pair in zip(words[a], words[b], strict=True) if len(set(pair)) > 1
            ]
            if len(differing) == 1 and (differing[0] in _SIDES or differing[0][::-1] in _SIDES):
                common = " ".join(x for x, y in zip(words[a], words[b], strict=True) if x == y)
                found[(a, b) if differing[0] in _SIDES else (b, a)] = common
    return found


def is_source(heading: str) -> bool:
    """Whether a column says which table a record is from."""
    return bool(_SOURCE.fullmatch(" ".join(_WORD.findall(heading)).lower()))


def source_columns(table: Table, keys: Sequence[int]) -> list[int]:
    """The column with the source of each of the two ids, if there are such."""
    for (a, b), common in paired_headings(table.header).items():
        if is_source(common) and not {a, b} & set(keys):
            reverse = (keys[1], keys[0]) in paired_headings(table.header)
            return [b, a] if reverse else [a, b]
    found = [at for at, name in enumerate(table.header) if is_source(name) and at not in keys]
    if len(found) != 2:
        return []
    return found if keys[0] < keys[1] else found[::-1]


def require_whole_keys(table: Table, keys: Sequence[int]) -> None:
    """Refuse ids that may name a record only together with the table that it is from."""
    cells = np.asarray(table.cells[:_SAMPLE_ROWS]).T.tolist()
    if not {*cells[keys[0]]} & {*cells[keys[1]]}:
        return
    words = [" ".join(_WORD.findall(table.header[at])).lower() for at in keys]
    owners = [each.removesuffix("id").strip() for each in words if _ID.fullmatch(each)]
    doubtful = len(owners) == 2 and not any(map(_ROLE.fullmatch, owners))
    doubtful = doubtful and not paired_headings([table.header[at] for at in keys])
    for step in -1, 1:
        beside = [at + step for at in keys]
        if min(beside) >= 0 and max(beside) < len(cells) and not {*beside} & {*keys}:
            sources = [cell for at in beside for cell in cells[at]]
            names = [cell for at in keys for cell in cells[at]]
            few = 2 * len({*sources}) <= len(sources) and not any(map(is_number, sources))
            doubtful |= few and len({*zip(sources, names, strict=True)}) > len({*names})
    if doubtful:
        first, second = (table.names[at] for at in keys)
        raise InputError(
            f"{table.path}: an id in column {first} and the same in column {second} may be records "
            "of two tables. If so, name the tables in columns headed source_l and source_r. If "
            "not, pass --columns."
        )


def has_header(table: Table, ids: Sequence[str] | None) -> bool:
    """Raises `InputError` if the first row can be read either way."""
    first, *rest = table.cells[:_SAMPLE_ROWS].tolist()
    below = [[row[at] for row in rest if row[at]] for at in range(len(first))]
    numeric = [bool(cells) and all(map(is_number, cells)) for cells in below]
    if _DEFAULT_HEADER.fullmatch(",".join(first)) and (
        "" in first or (not any(numeric[:2]) and rest)
    ):
        return not {"0", "1"} & {*below[0], *below[1]} or "" in first
    body = {cell for row in rest if row != first for cell in row[:2]}
    if body & {*first[:2]}:
        return False
    if first == ["0", "1", "2"] and _measures(table, 2):
        raise _header_or_pair(table)
    if any(map(is_number, first)):
        return first[:2] == ["left", "right"]
    if not first[0] and rest and all(first[1:]):
        return True  # above the row numbers of pandas or R
    if sum(numeric) == 1 and len(first) > 2 and first[numeric.index(True)]:
        return True  # a word above the scores
    if ids is not None:
        return not (locate(first, ids) >= 0).any()
    shapes = {re.sub(r"\d+", "0", cell) for cell in body}
    if any(re.sub(r"\d+", "0", cell) in shapes for cell in first[:2]):
        return False
    if body and max(map(len, [*body, *first[:2]])) == 1:
        return False
    if any(numeric) or paired_headings(first) or any(map(_SCORE.fullmatch, first)):
        return True
    if len(shapes) == 1 and "0" in min(shapes) and not re.search(r"\d", "".join(first)):
        return True
    raise _header_or_pair(table)


def _header_or_pair(table: Table) -> InputError:
    return InputError(
        f"{table.path}, row {table.lines[0]} may be a header or a pair. Pass --header or "
        "--no-header, or head the two columns left and right."
    )


def find_columns(table: Table, ids: Sequence[str] | None) -> list[int]:
    """The two columns that name points, and then that of their numbers if there is one."""
    # pandas and R put row numbers first, with no heading.
    numbered = any(table.header) and not table.header[0] and any(table.header[:2])
    columns = list(range(numbered, len(table.header)))
    scores = [at for at in columns if _SCORE.fullmatch(table.header[at])]
    keys = _by_heading(table) or _by_content(table, [c for c in columns if c not in scores], ids)
    others = [at for at in columns if at not in (*keys, *source_columns(table, keys))]
    numbers = [at for at in others if at in scores]
    if "match_weight" in table.header:  # splink's probability is a function of it
        numbers = [table.header.index("match_weight")]
    numbers = numbers or [at for at in others if holds_numbers(table, at)]
    if len(numbers) > 1:
        raise _which(table)
    return [*keys, *numbers]


def _by_heading(table: Table) -> list[int]:
    paired = paired_headings(table.header)
    named = [pair for pair, common in paired.items() if _ID.fullmatch(common)]
    plain = [pair for pair, common in paired.items() if not is_source(common)]
    if "unique id" in paired.values():
        named = [pair for pair in named if paired[pair] == "unique id"]
    found = named or plain
    if len(found) != 1:
        return []
    others = [at for at in range(len(table.header)) if not _measures(table, at)]
    return list(found[0]) if len(others) < 2 or set(found[0]) <= set(others) else []


def _by_content(table: Table, columns: list[int], ids: Sequence[str] | None) -> list[int]:
    cells = {at: table.cells[:_SAMPLE_ROWS, at].tolist() for at in columns}
    if ids is not None and len(columns) > 2:
        known = [at for at in columns if 2 * (locate(cells[at], ids) >= 0).sum() > len(cells[at])]
        columns = known if len(known) > 1 else columns
    names = [at for at in columns if not _measures(table, at)]
    if len(names) < 2:  # ids such as 1.1 and 1.2, unless the other column has none like them
        names = [at for at in columns if at not in names][:2]
    if len(names) < 2:
        raise InputError(f"{table.path} needs two columns that name points.")
    if len(names) == 2:
        return names
    undotted = [at for at in names if not all(_DOTTED.fullmatch(cell) for cell in cells[at])]
    if len(undotted) == 2:
        return undotted
    texts = [at for at in names if not all(map(is_number, filter(None, cells[at])))]
    shared = [
        pair for pair in combinations(names, 2) if {*cells[pair[0]]} & {*cells[pair[1]]} - {""}
    ]
    alike = [pair for pair in shared if (pair[0] in texts) == (pair[1] in texts)]
    if tuple(names[:2]) in shared:
        return names[:2]
    if len(texts) == 2 and len(names) == 3:
        return texts
    if texts and len(alike) == 1:
        return list(alike[0])
    first_two_alike = (names[0] in texts) == (names[1] in texts)
    spare = len(names) < len(table.header) and (names[2] in texts) == (names[1] in texts)
    if first_two_alike and all(cells[names[0]]) and not (any(table.header) and (alike or spare)):
        return names[:2]
    if not any(table.header) and len(names) == 3 and names[2] not in texts:
        return names[:2]
    raise _which(table)


def _measures(table: Table, column: int) -> bool:
    """Whether a column holds only numbers, and some with a fraction or a sign, as ids do not."""
    cells = [cell for cell in table.cells[:_SAMPLE_ROWS, column].tolist() if cell]
    if not all(map(is_number, cells)):
        return False
    return any(
        re.search(r"^-|[.,]\d*[1-9]\d*($|[eE]-)", cell) for cell in np.unique(cells).tolist()
    )


def _which(table: Table) -> InputError:
    return InputError(
        f"{table.path} has the columns {listing(table.names)}. Keep two that name points and "
        "one of numbers, or name those three with --columns."
    )
