"""Names as people type them: in any case, spacing and accents, and several to a cell."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

from satclust.files.numbers import BLANK
from satclust.files.table import Table, caseless, nearest

# The accents of Latin, Greek and Cyrillic, and the letters whose stroke Unicode does not take off.
_PLAIN = str.maketrans(
    dict.fromkeys(map(chr, range(0x300, 0x370)))
    | {"\xf8": "o", "\u0142": "l", "\u0111": "d", "\xf0": "d", "\u0131": "i", "\xe6": "ae"}
    | {"\u0153": "oe", "\u200b": None, "\ufeff": None}
)
_GAP = re.compile(r"(?<!\d)[\s.,'\u2019\u2010-\u2014-]+|[\s.,'\u2019\u2010-\u2014-]+(?!\d)")
_SEPARATOR = re.compile(r"([,;/|&+\n\uff0c\u3001]|\s+and\s+)", re.IGNORECASE)
NOBODY = re.compile(
    rf"{BLANK.pattern}|(no|any) ?(one|body)|any|no preference|\u2013|\u2014", re.IGNORECASE
)
_LONGEST_NAME = 6  # in pieces between separators
_COMPARED = (
    30  # entries with the most letter triples in common, among which the likeliest is sought
)
_FIRST = re.compile(r"(first|given|fore|christian)[\W_]*name|first", re.IGNORECASE)
_LAST = re.compile(r"(last|family|sur)[\W_]*name|last", re.IGNORECASE)
_KEY = re.compile(
    r"(.*[\W_])?id|index|((student|pupil|member|roll)[\W_]*)?(n[or]\.?|num(ber)?|#)", re.IGNORECASE
)
_OWN_NAME = re.compile(
    r"((full|your|pupil|student|guest|member|player|person)('?s)?[\W_]*)?name"
    r"|(person|student|pupil|member|player|guest)s?",
    re.IGNORECASE,
)


def fold(name: str) -> str:
    """What is left of a name without its case, accents, spaces and hyphens. Numbers stay apart."""
    name = re.sub(r"^(\d+)\.0$", r"\1", name)  # as a column of numbers with blanks is saved
    return _GAP.sub("", normalize("NFKD", name.casefold()).translate(_PLAIN)) or name


def _in_any_order(name: str) -> str:
    """The same for "Rao, Dev" as for "Dev Rao". A name with a number keeps its order."""
    words = re.split(r"[\s,]+", name)
    return "" if re.search(r"\d", name) else " ".join(sorted(map(fold, filter(None, words))))


def key_columns(table: Table) -> list[int]:
    """Those that are headed like an id, and in which the cells all differ."""
    keys = (at for at, heading in enumerate(table.header) if _KEY.fullmatch(heading))
    return list(filter(table.is_distinct, keys))


def name_column(table: Table) -> int | None:
    """The first that is headed like a person's own name."""
    return next(
        (at for at, heading in enumerate(table.header) if _OWN_NAME.fullmatch(heading)), None
    )


def full_names(table: Table) -> list[str] | None:
    """Each row's first and last name together, if the table has a column for each."""
    found = [[x for x in table.header if form.fullmatch(x)] for form in (_FIRST, _LAST)]
    if [len(each) for each in found] != [1, 1]:
        return None
    first, last = (table.texts(table.header.index(each[0])) for each in found)
    return [f"{a} {b}".strip() for a, b in zip(first, last, strict=True)]


def own_names(table: Table) -> list[str] | None:
    """What each row's person is called, if some heading shows that."""
    column = name_column(table)
    return full_names(table) or (None if column is None else table.texts(column))


class Mention(NamedTuple):
    """A name as it was typed, and the entries that it fits."""

    text: str
    entries: list[int]


class Directory:
    """Entries that each go by one name or more.

    Parameters
    ----------
    spellings
        Lists with a name for each entry. Messages use the first.
    """

    def __init__(self, *spellings: Sequence[str]) -> None:
        self.spellings, self.names = spellings, spellings[0]
        self._indexes: dict[tuple[int, object], dict[str, list[int]]] = {}

    def find(self, text: str) -> list[int]:
        """The entries that fit best: exactly, then in any case, without accents, in any order."""
        text = text.strip()
        for form in str, caseless, fold, _in_any_order:
            for at, names in enumerate(self.spellings):
                if (at, form) not in self._indexes:
                    self._indexes[at, form] = _index(map(form, names))
                if found := self._indexes[at, form].get(form(text)):
                    return found
        return []

    def mentions(self, cell: str, former: "Directory | None" = None) -> Iterator[Mention]:
        """The names in a cell, in order. One of these, or a `former` one, may hold a comma."""

        def is_whole(text: str) -> bool:
            return bool(self.find(text) or NOBODY.fullmatch(text) or (former and former.find(text)))

        pieces, at = _SEPARATOR.split(cell), 0
        while at < len(pieces):
            ends = range(min(len(pieces), at + 2 * _LONGEST_NAME - 1), at, -2)
            texts = ((end, "".join(pieces[at:end]).strip()) for end in ends)
            known = ((end, x) for end, x in texts if is_whole(x))
            end, text = next(known, (at + 1, pieces[at].strip()))
            at, words = end + 1, text.split()
            if found := self.find(text):
                yield Mention(text, found)
            elif words and all(re.search(r"\d", word) and self.find(word) for word in words):
                yield from (Mention(word, self.find(word)) for word in words)
            elif not NOBODY.fullmatch(text):
                yield Mention(text, [])

    def fault(self, mention: Mention) -> str:
        """Why a name does not fit exactly one entry, and what it is likely to mean."""
        text, entries = mention
        if entries:
            return f"{text!r} may be {self._either(entries)}."
        likely = self._likely(text)
        return f"{text!r} is unknown." + (
            f" Did you mean {self._either(likely)}?" if likely else ""
        )

    def _either(self, entries: list[int]) -> str:
        shown = []
        for entry in entries[:4]:
            first, *others = dict.fromkeys(filter(None, (x[entry] for x in self.spellings)))
            shown.append(f"{first!r} ({others[0]})" if others else repr(first))
        return " or ".join(shown) + (f" or {len(entries) - 4:,} more" if len(entries) > 4 else "")

    @cached_property
    def _words(self) -> list[set[str]]:
        return [set().union(*map(_words, names)) for names in zip(*self.spellings, strict=True)]

    @cached_property
    def _by_trigram(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for entry, words in enumerate(self._words):
            for trigram in _trigrams(words):
                index[trigram].append(entry)
        return index

    def _likely(self, text: str) -> list[int]:
        """Those with all its words, in any order and perhaps cut short; or the nearest spelling."""
        typed = _words(text)
        sharing = Counter(x for each in _trigrams(typed) for x in self._by_trigram.get(each, ()))
        near = sorted(entry for entry, _ in sharing.most_common(_COMPARED))
        for fits in str.__eq__, str.startswith:
            found = [
                entry
                for entry in near
                if all(any(fits(own, word) for own in self._words[entry]) for word in typed)
            ]
            if found:
                return found
        entries = {fold(names[entry]): entry for entry in near for names in self.spellings}
        best = nearest(fold(text), entries)
        if best:
            return [entries[best[0]]]
        return [x for x in near if any(nearest(word, self._words[x]) for word in typed)][:1]


def _words(name: str) -> set[str]:
    return {fold(word).lstrip("0") for word in re.split(r"[\s,.()-]+", name)} - {""}


def _trigrams(words: set[str]) -> list[str]:
    padded = (f"  {word} " for word in sorted(words))
    return list(dict.fromkeys(x[at : at + 3] for x in padded for at in range(len(x) - 2)))


def _index(keys: Iterable[str]) -> dict[str, list[int]]:
    index = defaultdict(list)
    for entry, key in enumerate(keys):
        if key:
            index[key].append(entry)
    return index
