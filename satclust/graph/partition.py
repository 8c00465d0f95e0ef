"""A colouring in which a move, a random member or an empty colour takes constant time."""

from typing import Any, NamedTuple

import numpy as np

from satclust.native import Ints, draw, step

# A NumPy integer, since each function that took a plain number would be compiled once more.
NOBODY: Any = np.int64(-1)


class Partition(NamedTuple):
    """Nodes in `k` colours. Colour `k` is no cluster: it holds the nodes that are left out.

    Attributes
    ----------
    rows, sizes, members
        The rows that each node stands for, and the rows and the nodes that each colour holds.
    after, before, first
        The members of each colour as a circular linked list, and one of them or -1.
    ranked, rank, used
        The colours with the `used[0]` non-empty ones first, and the place of each.
    """

    colours: Ints
    rows: Ints
    sizes: Ints
    members: Ints
    after: Ints
    before: Ints
    first: Ints
    ranked: Ints
    rank: Ints
    used: Ints

    @classmethod
    def unplaced(cls, rows: Ints, k: int) -> "Partition":
        """Every node left out."""
        nodes, sizes, first = np.arange(len(rows)), np.zeros(k + 1), np.full(k + 1, -1)
        sizes[k], first[k] = rows.sum(), 0
        rings = np.roll(nodes, -1), np.roll(nodes, 1), first
        members = np.append(np.zeros(k), len(rows))
        arrays: Any = (
            np.full(len(rows), k),
            rows,
            sizes,
            members,
            *rings,
            np.arange(k),
            np.arange(k),
            [0],
        )
        return cls(*(np.array(each, np.int64) for each in arrays))  # so that steps compile once


@step
def place(partition: Partition, v: int, b: int) -> None:
    """Give node v the colour b."""
    a = partition.colours[v]
    after = partition.after
    before = partition.before
    first = partition.first
    after[before[v]], before[after[v]] = after[v], before[v]
    first[a] = after[v] if after[v] != v else -1
    if first[a] < 0 and a < len(partition.rank):
        partition.used[0] -= 1
        _put_at_boundary(partition, a)
    if first[b] >= 0:
        after[v], before[v] = first[b], before[first[b]]
        after[before[v]], before[after[v]] = v, v
    else:
        after[v], before[v], first[b] = v, v, v
        if b < len(partition.rank):
            _put_at_boundary(partition, b)
            partition.used[0] += 1
    partition.colours[v] = b
    partition.sizes[a] -= partition.rows[v]
    partition.sizes[b] += partition.rows[v]
    partition.members[a] -= 1
    partition.members[b] += 1


@step
def _put_at_boundary(partition: Partition, c: int) -> None:
    other = partition.ranked[partition.used[0]]
    partition.ranked[partition.rank[c]], partition.rank[other] = other, partition.rank[c]
    partition.ranked[partition.used[0]], partition.rank[c] = c, partition.used[0]


@step
def mate(partition: Partition, v: int, random: Ints) -> int:
    """Node v, or a random node of its colour that follows it closely in the linked list."""
    for _ in range(int(5 * draw(random)) if v >= 0 else 0):
        v = partition.after[v]
    return v


@step
def exchange(partition: Partition, v: int, u: int, b: int, side: int) -> tuple[int, int, int]:
    """Node v goes to colour b and u, unless it is -1, takes its place.

    Returns the colour that v leaves (side 0) or enters (side 1), who comes there and who goes.
    """
    return (b, v, u) if side else (partition.colours[v], u, v)
