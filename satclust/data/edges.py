"""Pairs of points as users give them: an array of names, a sparse matrix or a networkx graph."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from satclust.data.inputs import MAX_AMOUNT, as_list, is_whole, plain
from satclust.data.labelled import Names, mismatch, names_of, positions
from satclust.data.paths import is_graph
from satclust.data.points import Data
from satclust.data.shapes import touching
from satclust.errors import InputError, first_true
from satclust.native import Floats, Ints, pairs, read_only


def pair_array(what: str, given: Any) -> np.ndarray:
    """A read-only copy: integers as such, and any other ids as the objects that they are."""
    if (
        array := np.asarray(given) if hasattr(given, "shape") else None
    ) is not None and array.dtype.kind in "iu":
        array = array.copy()
    else:
        array = _names(given)
        if all(is_whole(point) and abs(point) < 2**63 for point in array.flat):
            array = array.astype(np.int64)
    if array.size and (array.ndim != 2 or array.shape[1] != 2):
        raise InputError(f"{what} as pairs of points, not shape {array.shape}")
    return read_only(array.reshape(-1, 2))


def _names(given: Any) -> np.ndarray:
    """An array of objects, filled by hand: NumPy would take an id that is a tuple for more rows."""
    if hasattr(given, "shape"):
        mixed = len(set(getattr(given, "dtypes", ()))) > 1  # a common type may round the ids
        shape, names = given.shape, as_list(np.asarray(given, object if mixed else None))
    else:
        listed = list(() if given is None else given)
        paired = all(np.iterable(pair) and not isinstance(pair, str) for pair in listed)
        if not paired or any(len(pair) != 2 for pair in listed):
            return np.full(len(listed), None)
        shape, names = (len(listed), 2), [plain(point) for pair in listed for point in pair]
    return np.fromiter(names, object, len(names)).reshape(shape)


def pair_numbers(what: str, given: Any, count: int) -> Floats:
    """A read-only array of one finite number for each of so many pairs."""
    try:
        array = np.array(given, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the {what} must be a number for each pair: {error}") from None
    if array.shape != (count,):
        raise InputError(f"there are {count:,} pairs, but the {what} have shape {array.shape}")
    if (at := first_true(~(np.abs(array) < MAX_AMOUNT))) is not None:
        raise InputError(
            f"the {what} must be finite and below {MAX_AMOUNT}, "
            f"but that of pair {at} is {array[at]}"
        )
    return read_only(array)


def surviving(data: Data, rows: Ints, kept: Ints) -> tuple[Ints, np.ndarray]:
    """Which pairs of rows lie among the `kept`, and their names once the others are removed."""
    at = np.flatnonzero(np.isin(rows, kept).all(axis=1))
    if data.ids is None:
        return at, np.searchsorted(kept, rows[at])
    return at, np.fromiter(data.ids, object, data.n)[rows[at]]


@dataclass(frozen=True, eq=False, repr=False)
class Edges:
    """The edges of a graph on the points, each once, with their weights.

    `size` is the side of the matrix that they came from, whose `ends` are rows and not names.
    """

    ends: np.ndarray
    weights: Floats
    size: int | None = None

    @classmethod
    def of(cls, graph: Any, owner: str, weighted: bool = True) -> "Edges":
        """Two directions make one edge, and parallel edges of a multigraph add up."""
        if isinstance(graph, Edges):
            return graph
        if hasattr(graph, "geom_type"):
            return LabelledEdges.over(cls.of(touching(graph), owner), names_of(graph), strict=False)
        if type(graph).__module__.startswith("libpysal"):
            names = graph.unique_ids if hasattr(graph, "unique_ids") else graph.id_order
            names = None if names is None else tuple(map(plain, names))
            return LabelledEdges.over(cls.of(graph.sparse, owner), names, strict=True)
        if hasattr(graph, "tocoo"):
            if graph.ndim != 2 or graph.shape[0] != graph.shape[1]:
                raise InputError(f"{owner} takes a square matrix, not shape {graph.shape}")
            table = graph.tocsr().astype(float)
            if table.nnz and not table.data.min() >= 0:
                raise InputError(f"the weights of {owner} must be 0 or more")
            table = table.maximum(table.T).tocoo()
            once = (table.row < table.col) & (table.data != 0)
            ends = read_only(pairs(np.column_stack([table.row, table.col])[once]))
            return cls(ends, pair_numbers("weights", table.data[once], len(ends)), graph.shape[0])
        if is_graph(graph):
            listed = list(
                (graph.to_undirected() if graph.is_directed() else graph).edges(
                    data="weight", default=1
                )
            )
            ends = pair_array(f"{owner} takes edges", [edge[:2] for edge in listed])
            weights = [edge[2] if weighted else 1 for edge in listed]
            return cls(ends, pair_numbers("weights", weights, len(ends)))
        ends = pair_array(f"{owner} takes a networkx graph, a sparse matrix, or edges", graph)
        if ends.dtype == object:
            first: dict[frozenset[Hashable], int] = {}
            kept = [
                at for at, pair in enumerate(ends) if first.setdefault(frozenset(pair), at) == at
            ]
        else:
            kept = np.sort(np.unique(np.sort(ends), axis=0, return_index=True)[1]).tolist()
        return cls(read_only(ends[kept]), read_only(np.ones(len(kept))))

    def __repr__(self) -> str:
        return f"<{len(self.ends):,} edges>"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )

    def __hash__(self) -> int:
        return hash(len(self.ends))

    def __post_init__(self) -> None:
        object.__setattr__(self, "ends", pair_array("a graph takes edges", self.ends))

    def restricted(self, data: Data, kept: Ints) -> "Edges":
        """The edges between the `kept` rows, once the others are removed."""
        at, names = surviving(data, self.rows(data), kept)
        return Edges(names, self.weights[at])

    def matched(self, data: Data) -> "Edges":
        """The same edges, with no names but those of the points in `data`."""
        return self

    def rows(self, data: Data) -> Ints:
        """The two rows of each edge."""
        if self.size is None:
            return data.rows(self.ends).reshape(-1, 2)
        if not data.fitted <= self.size <= data.n:
            raise InputError(f"the matrix is of {self.size:,} points, not {data.n:,}")
        return self.ends


@dataclass(frozen=True, eq=False, repr=False)
class LabelledEdges(Edges):
    """Edges between the rows of a table that have `names`, which may be the ids of a model.

    If they are not, rows go by position. But if the names are `strict`, as a weights object's are,
    and are more than row numbers, that is an error.
    """

    names: Names = None
    strict: bool = False

    @classmethod
    def over(cls, edges: Edges, names: Names, strict: bool) -> Edges:
        return edges if names is None else cls(edges.ends, edges.weights, edges.size, names, strict)

    def matched(self, data: Data) -> Edges:
        names = self.names or ()
        ids = range(data.n) if data.ids is None else data.ids
        order = positions(names, ids) if self.strict else data.positions_of(names)
        if order is not None or names == data.ids:
            return Edges(np.fromiter(names, object)[self.ends], self.weights)
        if self.strict and data.ids is not None and names != tuple(range(len(names))):
            raise mismatch("the weights object", names, data.ids)
        return Edges(self.ends, self.weights, self.size)

    def rows(self, data: Data) -> Ints:
        return self.matched(data).rows(data)
