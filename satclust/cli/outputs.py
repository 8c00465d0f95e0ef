"""The files that a command writes: checked before the work, and complete or absent after it."""

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from itertools import combinations
from os import W_OK, access
from pathlib import Path
from typing import Any

from satclust.cli.options import Options
from satclust.errors import InputError
from satclust.files.atomic import replacing
from satclust.files.maps import is_map
from satclust.files.output import check_output

PICTURES = (".png", ".svg", ".pdf")


def check_outputs(options: Options, *others: Path | None, protected: Iterable[Path] = ()) -> None:
    """Refuse outputs that would replace an input or each other, or that cannot be made."""
    outputs = [path for path in (options.output, options.report, options.plot, *others) if path]
    inputs = [*options.inputs, *protected]
    for path in outputs:
        check_output(path, inputs)
        if str(path) == "-":
            raise InputError("Name a file to write, not '-'. To read labels in a pipe, use --json.")
        if not access(path if path.exists() else path.parent, W_OK):
            raise InputError(f"Cannot write {path}: permission denied.")
    if options.output and is_map(options.output) and not is_map(options.points):
        raise InputError(
            f"Only a map can be written as one. End {options.output} in .csv or .xlsx."
        )
    for first, second in combinations(outputs, 2):
        if first.resolve() == second.resolve():
            raise InputError(f"Two outputs are named {second}. Give each a name of its own.")
    if options.plot and options.plot.suffix.lower() not in PICTURES:
        raise InputError(f"End the name of --plot in one of: {', '.join(PICTURES)}.")
    if options.plot and not find_spec("matplotlib"):
        raise InputError("Pictures need matplotlib: pip install 'satclust[plot]'")


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="replace", newline="")


def write_picture(path: Path, draw: Callable[..., object], *subjects: Any) -> None:
    """Save what a function of `satclust.plots` draws."""
    from satclust.plots.canvas import render

    with replacing(path) as temporary:
        temporary.write_bytes(render(path.suffix[1:].lower(), draw, *subjects))
