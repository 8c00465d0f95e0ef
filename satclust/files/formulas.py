"""Keep a spreadsheet from running text in a CSV file as a formula."""

import re

import numpy as np

TRIGGERS = ("=", "+", "-", "@")
HARMLESS = re.compile(r".|[-+][\d.,' \xa0\u202f\u2019]+([eE][-+]?\d+)?%?")


def defuse(cells: np.ndarray) -> list[str]:
    """Put an apostrophe before each cell that starts like a formula and is not a number."""
    return [
        f"'{cell}" if cell.startswith(TRIGGERS) and not HARMLESS.fullmatch(cell) else cell
        for cell in cells.tolist()
    ]


def restore(cell: str) -> str:
    """Take off the apostrophe that `defuse` adds."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(TRIGGERS) else cell
