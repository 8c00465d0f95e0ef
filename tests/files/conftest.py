import os
from pathlib import Path

import pytest

from satclust.files.labels import read_labelled


@pytest.fixture
def save(tmp_path):
    """Save text or bytes exactly as given, and return the path."""

    def save(content, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def save_workbook(tmp_path):
    """Save sheets, each a list of rows, and return the path."""
    from xlsxwriter import Workbook

    def save(**sheets):
        with Workbook(tmp_path / "data.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return tmp_path / "data.xlsx"

    return save


@pytest.fixture
def published():
    """The folder of other people's data sets, which are not in the repository."""
    if "SATCLUST_DATA" not in os.environ:
        pytest.skip("SATCLUST_DATA is not set")
    return Path(os.environ["SATCLUST_DATA"])


def read_labels(path, n_points, ids=None):
    return read_labelled(path, n_points, ids).labels(blanks=False, outliers=False)
