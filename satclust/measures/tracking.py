"""How annealing follows measures. Each kind has a named tuple of arrays, and compiled functions.

The tuple's `of(instances, n, k)` makes it from what the instances gave to `Network.leaves`. If it
changes during a run, its `fresh()` copies the arrays that do.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from satclust.expressions.cells import Cells, add
from satclust.expressions.network import Network
from satclust.graph.partition import Partition, place
from satclust.native import step
from satclust.references import Calls, call_each

_COSTS: dict[type, Any] = {}
_COUNTS: dict[type, Any] = {}
_COMMITS: dict[type, Any] = {}


def _registering(table: dict[type, Any], kind: type) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        table[kind] = step(function)
        return table[kind]

    return register


def changes(kind: type, cost: bool = False) -> Callable[[Any], Any]:
    """Marks `change(state, cells, partition, v, u, b)`, which gives the cells a trial move.

    Group v would go to cluster b and group u, unless it is -1, would take its place. A `cost` is a
    measure that objectives are usually made of. Those are evaluated first, to reject a move early.
    """
    return _registering(_COSTS if cost else _COUNTS, kind)


def commits(kind: type) -> Callable[[Any], Any]:
    """Marks `commit(state, partition, v, c, sign)`, for a measure that keeps sums of its own.

    Group v has entered cluster c or, with a sign of -1, has left it.
    """
    return _registering(_COMMITS, kind)


class Measures(dict[type, Any]):
    """The arrays of each kind of measure in a network. Any other kind has empty ones."""

    def __init__(self, network: Network) -> None:
        self._sizes = network.groups.n, network.k
        self.used = [kind for kind, instances in network.tracked.items() if instances]
        super().__init__((x, x.of(network.tracked[x], *self._sizes)) for x in self.used)

    def __missing__(self, kind: Any) -> Any:
        self[kind] = kind.of([], *self._sizes)
        return self[kind]

    def fresh(self, cells: Cells, partition: Partition) -> tuple["Tracked", dict[type, Any]]:
        """The calls for a new run, and the arrays that they work on."""
        states = {x: self[x].fresh() if hasattr(x, "fresh") else self[x] for x in self.used}

        def calls(table: dict[type, Any], *examples: Any) -> Calls:
            return Calls([(table[x], states[x]) for x in self.used if x in table], *examples)

        trial = cells, partition, 0, 0, 0
        commit = calls(_COMMITS, partition, 0, 0, 0)
        return Tracked(calls(_COSTS, *trial), calls(_COUNTS, *trial), commit), states


class Tracked(NamedTuple):
    costs: Calls
    counts: Calls
    commits: Calls


def counts_anything(network: Network) -> bool:
    """Whether a network has a measure that `change_counts` follows."""
    return network.counts_members or any(network.tracked.get(kind) for kind in _COUNTS)


@step
def change_costs(
    state: Tracked, cells: Cells, partition: Partition, v: int, u: int, b: int
) -> None:
    call_each(state.costs, (cells, partition, v, u, b))


@step
def change_counts(
    state: Tracked, cells: Cells, partition: Partition, v: int, u: int, b: int
) -> None:
    if cells.sizes >= 0:
        a, k = partition.colours[v], len(partition.rank)
        moved = float(partition.rows[v] - (partition.rows[u] if u >= 0 else 0))
        add(cells, cells.sizes + a, -moved if a < k else 0.0)
        add(cells, cells.sizes + b, moved if b < k else 0.0)
    call_each(state.counts, (cells, partition, v, u, b))


@step
def move(state: Tracked, partition: Partition, v: int, b: int) -> None:
    """Put v in cluster b."""
    a = partition.colours[v]
    place(partition, v, b)
    for side in range(2):
        c, sign = (b, 1) if side else (a, -1)
        if c < len(partition.rank):
            call_each(state.commits, (partition, v, c, sign))
