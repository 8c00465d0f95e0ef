"""The state file of ``satclust feedback``.

It is what `IncrementalClustering.save` writes, which is a zip, with the user's table as one more
member. So Python reads the command's files, and the command reads Python's.
"""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

import satclust as sc
from satclust.cli.dataset import Dataset, Layout
from satclust.cli.outlines import Outlines
from satclust.cli.wishes import RANK, WISHES
from satclust.errors import InputError
from satclust.files.atomic import replacing
from satclust.files.table import TEXT, Table, id_table
from satclust.modelling.arguments import Column, Pairs
from satclust.modelling.constraint import within
from satclust.native import Ints

MEMBER = "table.json"
Rule = tuple[str, int]
"""The flag ``--together`` or ``--apart``, and the column that it names."""
Draft = dict[int, int]
"""The rows that have been moved by hand against some rule, and the cluster of each."""


class DraftStep(NamedTuple):
    """A change of the draft, made when `Session.rules` had some `length`, or came to have it."""

    length: int
    before: Draft
    with_live: bool  # whether it came with a change of the valid labels or of the model


@dataclass(eq=False)
class Session:
    """A live clustering and the table that it labels.

    Attributes
    ----------
    table
        A row for each point, and then any rows that were added and undone.
    sources
        The input files, which no output may replace.
    layout
        How to read more points, or None if that is unknown.
    rules
        The rules that new points must obey: at the start, and after each change since.
    skipped
        The pairs that a reviewer has passed over, each with the number of `steps` at the time.
    clusters
        The table with a row for each cluster, if there is one.
    earlier
        The table before each change of its rows, by the length of `rules` after that change.
    draft, drafts
        The moves that the page shows beside the valid labels, and how to undo each change of them.
    outlines
        The shapes of a map.
    origin
        A digest of the files and options that `review` started it from.
    """

    live: sc.IncrementalClustering
    table: Table
    sources: list[Path]
    layout: Layout | None = None
    rules: list[list[Rule]] = field(default_factory=list)
    earlier: dict[int, Table] = field(default_factory=dict)
    skipped: list[tuple[str, str, int]] = field(default_factory=list)
    clusters: Table | None = None
    draft: Draft = field(default_factory=dict)
    drafts: list[DraftStep] = field(default_factory=list)
    outlines: Outlines = field(default_factory=dict)
    origin: str = ""
    _written: tuple[Any, str] = None, ""

    @property
    def dataset(self) -> Dataset:
        """The points, for constraints to refer to."""
        data = self.live.model.data
        ids = None if data.ids is None else list(map(str, data.ids))
        if len(self.table) < data.n:  # a removal that Python made has been undone
            self.table = _bare_table(self.table.path, data)
        dataset = Dataset(self.table.rows(slice(data.n)), data, ids, "", self.layout)
        wishes, ranks = self.named(Pairs, WISHES), self.named(Column, RANK)
        return replace(dataset, clusters=self.clusters, wishes=wishes, ranks=ranks)

    def parts(self) -> Iterator[Any]:
        """Everything that is in the objective and the constraints."""
        stated = *self.live.objective.subparts(), *self.live.model.constraints
        return within(*stated)

    def named(self, kind: type[Pairs | Column], name: str) -> Any:
        """The data of ``--wishes`` or ``--choices``, which the objective holds; or None."""
        parts = within(*self.live.objective.subparts())
        found = (each for each in parts if isinstance(each, kind) and each.name == name)
        return next((x for x in found if isinstance(x, Pairs) or np.ndim(x.values) == 2), None)

    @property
    def row_keys(self) -> list[str]:
        """For each point, its id or else its place in the file, which no removal changes."""
        if (ids := self.live.model.data.ids) is not None:
            return list(map(str, ids))
        lines = self.dataset.table.lines
        added = np.cumsum(np.diff(lines, prepend=lines[0] - 1) <= 0)  # a later file starts again
        return [f"{file} {line}" for file, line in zip(added.tolist(), lines.tolist(), strict=True)]

    @property
    def steps(self) -> int:
        """A count of the changes that can be undone."""
        return len(self.rules) + sum(not each.with_live for each in self.drafts)

    @property
    def current_rules(self) -> list[Rule]:
        """The rules in force."""
        return self.rules[-1] if self.rules else []

    def record(self, draft: Draft, with_live: bool) -> None:
        """Take a new draft as one step, which may also be the change just made to `live`."""
        if with_live:
            self.rules.append(self.current_rules)
        if draft or self.draft:
            self.drafts.append(DraftStep(len(self.rules), self.draft, with_live))
        self.draft = draft

    def _draft_changed_last(self) -> bool:
        last = self.drafts[-1] if self.drafts else None
        return last is not None and last.length >= len(self.rules) and not last.with_live

    def undo_draft(self) -> bool:
        """Take back the last change, if it was of the draft alone."""
        if changed := self._draft_changed_last():
            self.draft = self.drafts.pop().before
        return changed

    def undo(self) -> sc.Update:
        """Take back the last change of the valid labels or of the model. A later draft stays."""
        later = {}
        if self._draft_changed_last():
            keys = self.row_keys
            later = {keys[row]: cluster for row, cluster in self.draft.items()}
        update = self.live.undo()
        while self.drafts and self.drafts[-1].length >= len(self.rules):
            self.draft = self.drafts.pop().before
        self.table = self.earlier.pop(len(self.rules), self.table)
        del self.rules[-1:]
        if later:
            self.record({row: later[x] for row, x in enumerate(self.row_keys) if x in later}, False)
        return update

    def remove_rows(self, rows: Ints) -> None:
        """Begin their removal from `live`."""
        kept = np.delete(np.arange(self.live.model.data.n), rows)
        self.keep_table()
        self.table = self.dataset.table.rows(kept)
        self.drafts.append(DraftStep(len(self.rules), self.draft, True))
        left = self.draft.keys() - set(rows.tolist())
        self.draft = {int(np.searchsorted(kept, row)): self.draft[row] for row in left}

    def keep_table(self) -> None:
        """Begin a change of rows, in a way that `undo` can take back."""
        self.rules.append(self.current_rules)
        self.earlier[len(self.rules)] = self.dataset.table

    def save(self, path: Path) -> None:
        """Write the file, completely or not at all."""
        key = self.table, self.live.model.data.n, len(self.table.numbers), self.outlines
        if self._written[0] != key:  # a large table takes longer to encode than all the rest
            large = _content(self.dataset.table) | {"outlines": self.outlines}
            self._written = key, json.dumps(large)
        content = {
            "skipped": self.skipped,
            "sources": [str(source.resolve()) for source in self.sources],
            "layout": self.layout and asdict(self.layout),
            "rules": self.rules,
            "clusters": self.clusters and _content(self.clusters),
            "earlier": [(step, _content(table)) for step, table in self.earlier.items()],
            "draft": list(self.draft.items()),
            "drafts": [(step, list(x.items()), with_live) for step, x, with_live in self.drafts],
            "origin": self.origin,
        }
        with replacing(path) as temporary:
            self.live.save(temporary)
            # The two JSON objects are joined into one.
            text = f"{self._written[1][:-1]}, {json.dumps(content)[1:]}"
            with ZipFile(
                temporary, "a", ZIP_DEFLATED, compresslevel=int(len(text) < 1e6)
            ) as archive:
                archive.writestr(MEMBER, text)

    @classmethod
    def load(cls, path: Path) -> Session:
        """Read a file. One that Python saved gets a table of its ids, or of its row numbers."""
        if not path.exists():
            raise InputError(f"There is no file {path}. Make it with: satclust feedback start")
        live, saved = sc.IncrementalClustering.load(path), path.read_bytes()
        # Damage can drop a member from the zip's index, but its name is stored twice.
        if MEMBER.encode() not in saved:
            return cls(live, _bare_table(path, live.model.data), [])
        try:
            content = json.loads(ZipFile(io.BytesIO(saved)).read(MEMBER))
        except Exception as error:  # zipfile raises a dozen kinds, by where the damage is
            raise InputError(f"{path} is cut off or damaged ({error}).") from None
        layout = Layout(**content["layout"]) if content.get("layout") else None
        rules = [[(flag, column) for flag, column in step] for step in content.get("rules", [])]
        earlier = {step: _table(table) for step, table in content.get("earlier", [])}
        skipped = [(a, b, step) for a, b, step in content.get("skipped", [])]
        sources = list(map(Path, content["sources"]))
        clusters = _table(content["clusters"]) if content.get("clusters") else None
        session = cls(live, _table(content), sources, layout, rules, earlier, skipped, clusters)
        session.draft = dict(content.get("draft", []))
        session.drafts = [DraftStep(at, dict(x), live) for at, x, live in content.get("drafts", [])]
        session.outlines, session.origin = content.get("outlines", {}), content.get("origin", "")
        return session


def with_draft(labels: Ints, draft: Draft) -> Ints:
    drafted = labels.copy()
    drafted[list(draft)] = list(draft.values())
    return drafted


def require_new(path: Path) -> None:
    """Refuse to start a state in the place of one that there is."""
    if path.exists():
        raise InputError(f"{path} exists, and may hold feedback. Delete it, or use another name.")


def _content(table: Table) -> dict[str, Any]:
    return {
        "path": str(table.path.resolve()),
        **_stored_cells(table),
        "lines": table.lines.tolist(),
        "positions": table.positions,
        "header": table.header,
        "delimiter": table.delimiter,
        "numbers": [(column, values.tolist()) for column, values in table.numbers.items()],
        "code_page": table.code_page,
        "typed": list(table.typed.items()),
    }


def _stored_cells(table: Table) -> dict[str, Any]:
    """As text or, if they came from Parquet, as that, so that they keep their types."""
    if table.in_arrow and table.delimiter is None:
        return {"parquet": base64.b64encode(table.cells.to_bytes()).decode()}
    return {"cells": table.cells.tolist()}


def _cells(content: dict[str, Any]) -> Any:
    if "parquet" not in content:
        return np.array(content["cells"], dtype=TEXT)
    from satclust.files.arrow import ArrowCells

    return ArrowCells.from_bytes(base64.b64decode(content["parquet"]))


def _table(content: dict[str, Any]) -> Table:
    return Table(
        Path(content["path"]),
        _cells(content),
        np.array(content["lines"]),
        tuple(content["positions"]),
        tuple(content["header"]),
        content["delimiter"],
        numbers={column: np.array(values) for column, values in content["numbers"]},
        code_page=content.get("code_page"),
        typed={tuple(cell): tuple(form) for cell, form in content.get("typed", [])},
    )


def _bare_table(path: Path, data: sc.Data) -> Table:
    names = [str(data.name(row)) for row in range(data.n)]
    return id_table(path, "row" if data.ids is None else "id", names)
