"""The exceptions that satclust raises, and helpers that locate a fault and word a message."""

from collections.abc import Sequence
from typing import Any


class InputError(ValueError):
    """Data, a constraint or an option that cannot be used. The message names the cause."""


class TooLargeError(InputError):
    """A job past one of the limits in docs/limits.md."""


class SolverError(RuntimeError):
    """A SAT solver died or answered wrongly, or a constraint's clauses contradict its check."""


def first_true(mask: Any) -> int | None:
    """The index of the first true entry of a Boolean array, flattened by rows, or None."""
    return int(mask.argmax()) if mask.any() else None


def first_cell(mask: Any) -> tuple[int, int] | None:
    """The row and column of the first true entry of a Boolean matrix, or None."""
    at = first_true(mask)
    return None if at is None else divmod(at, mask.shape[1])


def first_few(items: Sequence[object], most: int) -> list[str]:
    """The first items as text, and then a count of any others."""
    lines = list(map(str, items[:most]))
    if len(items) > most:
        lines.append(f"and {len(items) - most:,} more")
    return lines


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 point" or "1,200 points"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
