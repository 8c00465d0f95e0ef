"""A formula in conjunctive normal form, stored as arrays."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from satclust.errors import InputError, TooLargeError
from satclust.exact.weights import whole_weights
from satclust.native import Bools, Ints, ints

MAX_CLAUSES = 30_000_000


class CNF:
    """Clauses over the variables 1 to `n_variables`. A negative literal is a negated variable.

    Attributes
    ----------
    blocks
        The hard clauses: arrays with one clause per row.
    soft
        (literal, weight) pairs. The weight is the cost of making the literal false.

    Examples
    --------
    >>> print(CNF([[1, -2], [2]]).to_dimacs(), end="")
    p cnf 2 2
    1 -2 0
    2 0
    """

    def __init__(self, clauses: Iterable[Sequence[int]] = (), n_variables: int = 0) -> None:
        self.n_variables = n_variables
        self.n_clauses, self.limit = 0, MAX_CLAUSES
        self.blocks: list[Ints] = []
        self.soft: list[tuple[int, float]] = []
        self.extend(clauses)

    def new_variables(self, count: int) -> Ints:
        """Reserve `count` unused variables."""
        self.n_variables += count
        return np.arange(self.n_variables - count + 1, self.n_variables + 1, dtype=np.int32)

    def make_room(self, count: int) -> None:
        """Refuse, before any memory is spent, `count` more clauses than a formula may hold."""
        if self.n_clauses + count > self.limit:
            raise TooLargeError(
                f"the formula needs about {self.n_clauses + count:,} clauses or more, "
                f"past the limit of {self.limit:,}"
            )

    def add_block(self, clauses: ArrayLike) -> None:
        """Add clauses of one width, given as an array with one per row."""
        block = ints(clauses)
        if not block.all():
            raise InputError(f"clause {block[block.all(axis=1).argmin()].tolist()} has literal 0")
        if len(block):
            self.make_room(len(block))
            self.blocks.append(block)
            self.n_clauses += len(block)
            largest = max(block.max(initial=0), -block.min(initial=0))
            self.n_variables = max(self.n_variables, int(largest))

    def extend(self, clauses: Iterable[Sequence[int]]) -> None:
        """Add clauses of any widths."""
        if isinstance(clauses, np.ndarray):
            return self.add_block(clauses)
        by_width = defaultdict(list)
        for clause in clauses:
            by_width[len(clause)].append(clause)
        for width, same in by_width.items():
            self.add_block(np.reshape(same, (len(same), width)))

    def assuming(self, literals: Sequence[int]) -> "CNF":
        """The hard clauses as they are now, with each of `literals` true."""
        other = CNF([[literal] for literal in literals], self.n_variables)
        other.blocks += self.blocks
        other.n_clauses += self.n_clauses
        return other

    @property
    def clauses(self) -> list[list[int]]:
        """The hard clauses as lists, which is what PySAT takes."""
        return list(self)

    def __iter__(self) -> Iterator[list[int]]:
        for block in self.blocks:
            yield from block.tolist()

    def __len__(self) -> int:
        return self.n_clauses

    def __repr__(self) -> str:
        return f"<CNF: {self.n_variables:,} variables, {self.n_clauses:,} clauses>"

    def satisfied_by(self, values: Bools) -> bool:
        """Whether every hard clause holds, given `values[v]` for each variable `v`."""
        return all(holds(values, block).any(axis=1).all() for block in self.blocks)

    def to_dimacs(self, path: str | PathLike[str] | None = None) -> str:
        """The formula as DIMACS text, also written to `path` if one is given.

        With soft clauses the format is the older WCNF, with a `p wcnf` line. See `to_wcnf`.
        """
        if not self.soft:
            return self._text(path, f"p cnf {self.n_variables} {len(self)}\n", "")
        note, soft, top = self._soft_lines()
        header = f"p wcnf {self.n_variables} {len(self) + len(self.soft)} {top}\n"
        return self._text(path, note + header + soft, f"{top} ")

    def to_wcnf(self, path: str | PathLike[str] | None = None) -> str:
        """The formula in the WCNF of the MaxSAT Evaluations since 2022, with `h` for hard clauses.

        Weights are whole numbers, so all are scaled by the factor that the first line states.
        """
        note, soft, _ = self._soft_lines()
        return self._text(path, note + soft, "h ")

    def _soft_lines(self) -> tuple[str, str, int]:
        """A comment on the weights, the soft clauses, and a weight above their total."""
        whole, scale = whole_weights([weight for _, weight in self.soft])
        if 2 * sum(whole) + 1 >= 2**63:
            weights = [weight for _, weight in self.soft]
            raise InputError(
                f"weights from {min(weights):g} to {max(weights):g} do not fit WCNF's 63 bits; "
                "round them, or make the heaviest constraints hard"
            )
        lines = (f"{w} {literal} 0\n" for w, (literal, _) in zip(whole, self.soft, strict=True))
        return f"c weights are multiplied by {scale}\n", "".join(lines), sum(whole) + 1

    def _text(self, path: str | PathLike[str] | None, start: str, prefix: str) -> str:
        text = io.StringIO()
        text.write(start)
        for block in self.blocks:
            line = prefix + "%d " * block.shape[1] + "0\n"
            for first in range(0, len(block), 100_000):
                batch = block[first : first + 100_000]
                text.write(line * len(batch) % tuple(batch.ravel().tolist()))
        if path is not None:
            Path(path).write_text(text.getvalue(), encoding="ascii")
        return text.getvalue()


def holds(values: Bools, literals: Ints) -> Bools:
    """The truth of each literal, given `values[v]` for each variable `v`."""
    return values[np.abs(literals)] == (literals > 0)
