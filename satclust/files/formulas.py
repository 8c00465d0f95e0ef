"""Keep a spreadsheet from running text in a CSV file as a formula."""

import re

TRIGGERS = ("=", "+", "-", "@")
HARMLESS = re.compile(r".|[-+][\d.,' \xa0\u202f\u2019]+([eE][-+]?\d+)?%?")


def defuse(cells: list[str]) -> list[str]:
    """Put an apostrophe before each cell that starts like a formula and is not a number."""
    joined = "\n" + "\n".join(cells)
    if not any(each in joined and f"\n{each}" in joined for each in TRIGGERS):
        return cells
    return [
        f"'{cell}" if cell.startswith(TRIGGERS) and not HARMLESS.fullmatch(cell) else cell
        for cell in cells
    ]


def restore(cell: str) -> str:
    """Take off the apostrophe that `defuse` adds."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(TRIGGERS) else cell
