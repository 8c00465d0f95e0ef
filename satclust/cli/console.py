"""What a command hands back: text or JSON on stdout, notes on stderr, and an exit status."""

import enum
import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import click

from satclust.errors import first_few

# Text from a file must not move the cursor or recolour the terminal.
_CONTROLS = {code: "\ufffd" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


class Exit(enum.IntEnum):
    """The exit statuses."""

    OK = 0
    FAILED = 1  # labels break a constraint, or solvers disagree
    BAD_INPUT = 2
    INFEASIBLE = 3
    UNKNOWN = 4
    INTERRUPTED = 130


def show(paragraphs: Iterable[str], facts: dict[str, Any], as_json: bool) -> None:
    """Print the paragraphs that are not empty or, for a program, the facts."""
    if as_json:
        print_json(facts)
    else:
        click.echo("\n\n".join(filter(None, paragraphs)).translate(_CONTROLS))


def warn(message: str, prefix: str = "") -> str:
    """Print a message on stderr, and return it."""
    click.echo(prefix + message.translate(_CONTROLS), err=True)
    return message


def note(*sentences: str) -> None:
    """Tell the user, on stderr, what was taken for granted."""
    for each in sentences:
        warn(each, "Note: ")


def print_json(facts: dict[str, Any]) -> None:
    """Print one object. It always has a value and a bound, and infinity is null."""
    always = dict.fromkeys(["status", "value", "bound"])
    click.echo(json.dumps(_finite(always | facts), allow_nan=False))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def in_flags(message: str) -> str:
    """A message of the library, with the number of clusters as the flag that sets it."""
    ranged = re.sub(r"n_clusters=\((\d+), (\d+)\)", r"-k \1-\2", message)
    return (
        ranged.replace("n_clusters=", "-k ")
        .replace("pass edges=", "add --edges")
        .replace("[outliers=", "[--outliers ")
    )


def itemise(heading: str, items: Sequence[object], most: int = 10) -> str:
    """The first items under a heading, or nothing if there are none."""
    return "\n  ".join([heading, *first_few(items, most)]) if items else ""
