"""The state file of ``satclust feedback``.

It is what `IncrementalClustering.save` writes, which is a zip, with the user's table as one more
member. So Python reads the command's files, and the command reads Python's.
"""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

import satclust as sc
from satclust.cli.dataset import Dataset
from satclust.errors import InputError
from satclust.files.atomic import replacing
from satclust.files.table import TEXT, Table

MEMBER = "table.json"


@dataclass(frozen=True, eq=False)
class Session:
    """A live clustering, the table that it labels, and the input files that it came from."""

    live: sc.IncrementalClustering
    table: Table
    sources: list[Path]

    @property
    def dataset(self) -> Dataset:
        """The points, for constraints to refer to."""
        data = self.live.model.data
        return Dataset(self.table, data, None if data.ids is None else list(map(str, data.ids)), "")

    def save(self, path: Path) -> None:
        """Write the file, completely or not at all."""
        table = self.table
        content = {
            "sources": [str(source.resolve()) for source in self.sources],
            "path": str(table.path.resolve()),
            "cells": table.cells.tolist(),
            "lines": table.lines.tolist(),
            "positions": table.positions,
            "header": table.header,
            "delimiter": table.delimiter,
            "numbers": [(column, values.tolist()) for column, values in table.numbers.items()],
        }
        with replacing(path) as temporary:
            self.live.save(temporary)
            with ZipFile(temporary, "a", ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(MEMBER, json.dumps(content))

    @classmethod
    def load(cls, path: Path) -> Session:
        """Read a file. One that Python saved gets a table of its ids, or of its row numbers."""
        if not path.exists():
            raise InputError(f"There is no file {path}. Make it with: satclust feedback start")
        live = sc.IncrementalClustering.load(path)
        with ZipFile(path) as archive:
            if MEMBER not in archive.namelist():
                return cls(live, _bare_table(path, live.model.data), [])
            try:
                content = json.loads(archive.read(MEMBER))
            except (BadZipFile, zlib.error) as error:
                raise InputError(f"{path} is damaged ({error}).") from None
        table = Table(
            Path(content["path"]),
            np.array(content["cells"], dtype=TEXT),
            np.array(content["lines"]),
            tuple(content["positions"]),
            tuple(content["header"]),
            content["delimiter"],
            numbers={column: np.array(values) for column, values in content["numbers"]},
        )
        return cls(live, table, list(map(Path, content["sources"])))


def _bare_table(path: Path, data: sc.Data) -> Table:
    cells = np.array([[str(data.name(row))] for row in range(data.n)], dtype=TEXT)
    return Table(path, cells, np.arange(data.n), (1,), ("row" if data.ids is None else "id",), ",")
